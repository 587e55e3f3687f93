"""Runs a new cluster's CQL scripts. cqlsh runs them, since they may use its COPY or SOURCE."""

import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ringlab.cluster.real.base import RealCluster
from ringlab.util.user_errors import ClusterError, UsageError


def find_scripts(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its .cql files in order of name, in which 2 comes before 10."""
    scripts = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"there is no script or folder {path}")
        found = (
            [each for each in path.iterdir() if each.suffix.lower() == ".cql"] if path.is_dir() else [path]
        )
        if not found:
            raise UsageError(f"{path} has no .cql file")
        scripts += sorted(found, key=_in_natural_order)
    return scripts


def _in_natural_order(path: Path) -> list[str | int]:
    parts = re.split("([0-9]+)", path.name.lower())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def run_scripts(cluster: RealCluster, scripts: Sequence[Path]) -> None:
    """Raises ClusterError with the first mistake. A script's output is dropped."""
    cluster.folder.init_marker.touch()
    for script in scripts:
        command = cluster.cqlsh_command("--encoding=utf-8", f"--file={script}")
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise ClusterError(f"{_first_mistake(script, done.stderr)}; the new cluster was discarded")
    cluster.folder.init_marker.unlink()


@contextmanager
def discarding_on_failure(discard: Callable[[], object]) -> Iterator[None]:
    """Discards a new cluster whose scripts fail or are interrupted, so that the next start runs them."""
    try:
        yield
    except BaseException:
        discard()
        raise


def _first_mistake(script: Path, printed: str) -> str:
    if found := re.search(rf"^{re.escape(str(script))}:([0-9]+):(?!Warning)(.*)", printed, re.MULTILINE):
        return f"{script}:{int(found[1]) - 1}: {found[2]}"  # cqlsh names the line after the statement's last.
    return f"{script}: {(printed.splitlines() or ['cqlsh failed'])[-1]}"
