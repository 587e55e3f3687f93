"""Sends signals to a node's process, after making sure that the process really is that node."""

import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ringlab.cluster.processes import forkserver
from ringlab.cluster.processes.folder.node import NodeFolder
from ringlab.util.user_errors import ClusterError

_POLL = 0.005
_PROOF_TIMEOUT = 2.0


def send(node: NodeFolder, number: signal.Signals) -> None:
    if process := _process(node):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)  # psutil refuses if another process has since taken the id.


def is_stopped(node: NodeFolder) -> bool:
    with suppress(psutil.NoSuchProcess):
        pid = node.pid()
        return pid is not None and psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _process(node: NodeFolder) -> psutil.Process | None:
    """Finds the node's process, and checks that it is a fork that holds the pid file open.

    The lock on the pid file shows that the node lives, but the id in it may be another process's here. That
    happens when the node runs in a container.
    """
    deadline = time.monotonic() + _PROOF_TIMEOUT
    while pid := node.pid():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            # Other programs open the pid file too, to read it.
            is_a_node = forkserver.__name__ in process.cmdline()
            if is_a_node and any(_is_same(file.path, node.pid_file) for file in process.open_files()):
                return process
        # A process that is exiting shows no open files for a moment, hence the retries.
        if time.monotonic() > deadline:
            raise ClusterError(f"{node.pid_file} names process {pid}, which is not provably {node.path.name}")
        time.sleep(_POLL)
    return None


def _is_same(path: str, file: Path) -> bool:
    with suppress(FileNotFoundError):  # A node deletes files as it goes.
        return file.samefile(path)
    return False
