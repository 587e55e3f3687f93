"""Lends ccm's names to one command, and clears up after it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ringlab.cluster.processes.helper import start_helper, wait_for_owner
from ringlab.cluster.processes.lifecycle import ClusterLifecycle
from ringlab.cluster.real.tools import on_path, write_tools
from ringlab.util.user_errors import ClusterError

# This variable names a folder, in which each cluster that the command starts leaves a link to itself.
STARTED_CLUSTERS = "RINGLAB_CCM_STARTED"


@contextmanager
def ccm_environment(inherited: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yields the command's variables. Its clusters are temporary, unless it names a folder of its own."""
    root = Path(tempfile.mkdtemp(prefix="ringlab-ccm-")).resolve()
    # This process clears up in our place if we are killed.
    with start_helper(__name__, str(root), variables={}, stdin=subprocess.PIPE) as watchdog:
        try:
            for name in "clusters", "python", "started":
                (root / name).mkdir()
            (root / "python/ccmlib").symlink_to(Path(__file__).with_name("ccmlib"))
            tools = write_tools(root / "bin", {"ccm": ["ccm"]}, None)
            python_path = filter(None, [str(root / "python"), inherited.get("PYTHONPATH")])
            yield {
                **inherited,
                "PATH": on_path(tools, inherited.get("PATH", os.defpath)),
                "PYTHONPATH": os.pathsep.join(python_path),
                "CCM_CONFIG_DIR": str(root / "clusters"),
                STARTED_CLUSTERS: str(root / "started"),
            }
        finally:
            _clear_up(root)
            watchdog.kill()


def _clear_up(root: Path) -> None:
    for folder in {link.resolve() for link in root.glob("started/*")}:
        lifecycle = ClusterLifecycle(None, folder, detached=True, keys={})
        with suppress(ClusterError):  # The command may have removed the cluster.
            if lifecycle.folder.has_nodes():
                lifecycle.down(wipe=folder.is_relative_to(root))
    shutil.rmtree(root)


if __name__ == "__main__":
    wait_for_owner()  # The owner writes nothing, so this returns only when it has gone.
    _clear_up(Path(sys.argv[1]))
