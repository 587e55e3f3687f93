"""Scripts that put ringlab's commands on a PATH under the names of Cassandra's own tools."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from ringlab.cluster.processes.folder.files import write_private

# Each tool's name, with the arguments of `ringlab` that it stands for.
TOOLS: Final[Mapping[str, Sequence[str]]] = {"nodetool": ["nodetool"], "cqlsh": ["cqlsh"]}


def write_tools(folder: Path, tools: Mapping[str, Sequence[str]], cluster_dir: Path | None) -> Path:
    """Returns `folder`. The scripts act on the cluster in `cluster_dir`, or else find one as ringlab does."""
    folder.mkdir(parents=True, exist_ok=True)
    aim = f"export RINGLAB_DIR={shlex.quote(str(cluster_dir))}\n" if cluster_dir else ""
    for name, words in tools.items():
        command = shlex.join([sys.executable, "-P", "-m", "ringlab", *words])
        script, text = folder / name, os.fsencode(f'#!/bin/sh\n{aim}exec {command} "$@"\n')
        if not (script.exists() and script.read_bytes() == text):
            write_private(script, text)
        script.chmod(0o755)
    return folder


def on_path(folder: Path, path: str) -> str:
    """Returns a value for PATH in which `folder` comes first, and only once."""
    return os.pathsep.join([str(folder), *(each for each in path.split(os.pathsep) if each != str(folder))])


if __name__ == "__main__":  # The image's build runs this.
    write_tools(Path(sys.argv[1]), TOOLS, None)
