"""Signals that reach a node's process, and never a stranger's."""

import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ringlab.cluster.processes import forkserver
from ringlab.cluster.processes.folder import NodeFolder
from ringlab.util.user_errors import ClusterError

_POLL = 0.005
_PROOF_TIMEOUT = 2.0


def send(node: NodeFolder, number: signal.Signals) -> None:
    if process := _process(node):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)  # Which refuses if the id has since passed to another.


def is_stopped(node: NodeFolder) -> bool:
    with suppress(psutil.NoSuchProcess):
        pid = node.pid()
        return pid is not None and psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _process(node: NodeFolder) -> psutil.Process | None:
    """The lock shows that the node lives, but not that the id is its own: in a container it is not."""
    deadline = time.monotonic() + _PROOF_TIMEOUT
    while pid := node.pid():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            is_a_node = forkserver.__name__ in process.cmdline()  # Others open the file too, to read it.
            if is_a_node and any(_is_same(file.path, node.pid_file) for file in process.open_files()):
                return process
        if time.monotonic() > deadline:  # One that is exiting shows no files for a moment.
            raise ClusterError(f"{node.pid_file} names process {pid}, which is not provably {node.path.name}")
        time.sleep(_POLL)
    return None


def _is_same(path: str, file: Path) -> bool:
    with suppress(FileNotFoundError):  # A node deletes files as it goes.
        return file.samefile(path)
    return False
