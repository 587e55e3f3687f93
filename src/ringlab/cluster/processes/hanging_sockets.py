"""What is left of a node's process after a power loss: a small program that keeps its sockets open.

A machine without power closes no connection and refuses none, while a process that exits does both. So the
node replaces its program with this one, which reads nothing and answers nothing. It locks a file in the
node's folder. When that file is deleted, it resets every connection and exits.
"""

import fcntl
import os
import select
import socket
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ringlab.cluster.processes.pid_file import PidFile

_POLL = 0.05
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def take_over(lock_file: Path, client_port: int, exit_with_parent: bool) -> NoReturn:
    """Ends the node at once, with all its threads, and closes every file but its network sockets."""
    lock = os.open(lock_file, os.O_CREAT | os.O_WRONLY, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    kept = [lock]
    for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
        with suppress(OSError):  # Another thread may have closed it.
            if _is_network_socket(descriptor):
                kept.append(descriptor)
            os.set_inheritable(descriptor, descriptor in kept or descriptor <= 2)
    owner = "owned" if exit_with_parent else "detached"
    arguments = map(str, [lock_file, owner, client_port, *kept])
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, *arguments])


def release(lock_file: Path) -> None:
    """Resets the node's hanging sockets, if it has any, and waits until its ports are free."""
    with suppress(FileNotFoundError, NotADirectoryError), lock_file.open() as lock:
        lock_file.unlink()
        fcntl.flock(lock, fcntl.LOCK_SH)


def _is_network_socket(descriptor: int) -> bool:
    if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
        return False
    with socket.socket(fileno=os.dup(descriptor)) as duplicate:
        return duplicate.family in (socket.AF_INET, socket.AF_INET6)


def _fill_backlog(sockets: list[socket.socket], port: int) -> socket.socket:
    """The kernel ignores a new connection if the backlog is full, so that `connect` hangs."""
    filler = socket.socket()
    filler.setblocking(False)
    for each in sockets:
        with suppress(OSError):  # Only the listening socket takes `listen`.
            if each.getsockname()[1] == port:
                each.listen(0)
                filler.connect_ex(each.getsockname())
    return filler


def _main(lock_path: str, owner: str, client_port: str, lock: str, *descriptors: str) -> None:
    status = os.fstat(int(lock))
    lock_file = PidFile(Path(lock_path), (status.st_dev, status.st_ino))
    sockets = []
    for descriptor in descriptors:
        with suppress(OSError):
            sockets.append(socket.socket(fileno=int(descriptor)))
    sockets.append(_fill_backlog(sockets, int(client_port)))
    launcher = [sys.stdin] if owner == "owned" else []  # That socket closes however the owner dies.
    while not lock_file.is_gone() and not select.select(launcher, [], [], _POLL)[0]:
        pass
    for each in sockets:
        with each, suppress(OSError):
            each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)


if __name__ == "__main__":
    _main(*sys.argv[1:])
