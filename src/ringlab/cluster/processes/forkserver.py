"""A process that imports a node's code once, and forks each node that it is asked for.

Importing takes many times longer than all the rest of a node's start, and forks share the memory that it
fills. The nursery starts no thread and makes no use of gRPC, so it is safe to fork. The command line starts
one before its own imports, so this file imports little.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ringlab.cluster.processes.helper import start_helper, wait_for_owner


class ForkServer:
    def __init__(self, folder: str) -> None:
        self._requests = 0
        self._line, theirs = socket.socketpair()
        quiet = {
            "GRPC_VERBOSITY": os.environ.get("GRPC_VERBOSITY", "ERROR")
        }  # By default it logs every hang-up.
        with theirs:
            self._process = start_helper(
                __name__, folder, variables=quiet, stdin=theirs.fileno(), stderr=None
            )

    @staticmethod
    def of(folder: str) -> "ForkServer":
        return _started_early.pop(folder, None) or ForkServer(folder)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def fork(self, line: int, log: int, pid_file: int, timeout: float) -> None:
        """Returns once the nursery has the descriptors, or has exited. Raises TimeoutError.

        The caller must keep them open until then: macOS can discard a socket that is closed in transit.
        If there can be no new node, the reason is sent on its line.
        """
        self._requests += 1
        number = bytes([self._requests % 256])  # An interrupted request may have left its receipt unread.
        self._line.settimeout(timeout)
        with suppress(ConnectionError):
            socket.send_fds(self._line, [number], [line, log, pid_file])
            while self._line.recv(1) not in (number, b""):
                pass

    def close(self) -> None:
        """The nodes live on, unless they are paused."""
        with self._line, self._process:
            self._process.kill()


_started_early: dict[str, ForkServer] = {}


@contextmanager
def started_early(folder: str) -> Iterator[None]:
    """Within the block, this folder's nodes find a nursery that is already at its imports."""
    _started_early[folder] = ForkServer(folder)
    try:
        yield
    finally:
        if unused := _started_early.pop(folder, None):
            unused.close()


def _fork_on_request() -> None:
    """Returns only in a node. The nursery ends with its owner."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the nodes.
    for descriptors in _requests():
        try:
            pid = os.fork()
        except OSError as error:
            with suppress(OSError):
                os.write(descriptors[0], f"{error}\n".encode())
        else:
            if pid == 0:
                _become_node(*descriptors)
                return
        for descriptor in descriptors:
            os.close(descriptor)
    sys.exit()


def _requests() -> Iterator[list[int]]:
    with socket.socket(fileno=os.dup(sys.stdin.fileno())) as line, suppress(ConnectionError):
        while wait_for_owner():
            request, descriptors, _, _ = socket.recv_fds(line, 1, 3)
            if not request:
                return
            line.send(request)  # The receipt.
            yield descriptors


def _become_node(line: int, log: int, pid_file: int) -> None:
    """The pid file stays open, and so locked, for life."""
    # A group of its own, which the kernel hangs up on if the node is paused when the nursery ends.
    os.setpgid(0, 0)
    os.set_blocking(line, True)  # It is not, if the owner has called `socket.setdefaulttimeout`.
    for descriptor, stream in (line, sys.stdin), (log, sys.stderr):
        os.dup2(descriptor, stream.fileno())
        os.close(descriptor)


def _main() -> None:
    if sys.stderr is None:  # The owner's is closed. This takes its number, which a node's log will need.
        sys.stderr = Path(os.devnull).open("w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    gc.disable()  # Imports make little garbage, and a collection would only walk what they have built.
    from ringlab.cluster.processes import node_main

    gc.freeze()  # Or each node's collector would write to every page, and so copy it.
    _fork_on_request()
    node_main.main(sys.argv[1])


if __name__ == "__main__":
    _main()
