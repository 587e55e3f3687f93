"""A process that imports a node's code once, and forks each node that it is asked for.

Importing takes many times longer than all the rest of a node's start, and the forks share the memory that it
fills. The fork server starts no thread and makes no use of gRPC, so it is safe to fork. The command line
starts one before its own imports, so this file imports little.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ringlab.cluster.processes.helper import start_helper, wait_for_owner


class ForkServer:
    """The launcher's end of a fork server. Making one starts the process."""

    def __init__(self, folder: str) -> None:
        self._requests = 0
        self._socket, theirs = socket.socketpair()
        # By default, gRPC logs a line whenever a peer disconnects.
        quiet = {"GRPC_VERBOSITY": os.environ.get("GRPC_VERBOSITY", "ERROR")}
        with theirs:
            self._process = start_helper(
                __name__, folder, variables=quiet, stdin=theirs.fileno(), stderr=None
            )

    @staticmethod
    def of(folder: str) -> "ForkServer":
        """Returns the fork server that `started_early` made for this folder, or else a new one."""
        from pathlib import Path  # It is slow to import, and the fork server should start before that.

        early = [spelled for spelled in list(_started_early) if Path(spelled) == Path(folder)]
        return _started_early.pop(early[0]) if early else ForkServer(folder)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def fork(self, connection: int, log: int, pid_file: int, timeout: float) -> None:
        """Asks for a new node. Returns once the server has the descriptors or has exited, or times out.

        The caller must keep the descriptors open until then, since macOS can discard a socket that is closed
        in transit. If the fork fails, the reason is sent on `connection`.
        """
        self._requests += 1
        # Requests are numbered, since an interrupted one may have left its receipt unread.
        number = bytes([self._requests % 256])
        self._socket.settimeout(timeout)
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [number], [connection, log, pid_file])
            while self._socket.recv(1) not in (number, b""):
                pass

    def close(self) -> None:
        """Ends the fork server. Its nodes live on, except that the kernel sends SIGHUP to a paused one."""
        with self._socket, self._process:
            self._process.kill()


_started_early: dict[str, ForkServer] = {}


@contextmanager
def started_early(folder: str) -> Iterator[None]:
    """Starts a fork server now, so that its imports run side by side with those of the caller."""
    _started_early[folder] = ForkServer(folder)
    try:
        yield
    finally:
        if unused := _started_early.pop(folder, None):
            unused.close()


def _fork_on_request() -> None:
    """Returns only in a newly forked node. The fork server itself exits when its owner does."""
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
    with socket.socket(fileno=os.dup(sys.stdin.fileno())) as connection, suppress(ConnectionError):
        while wait_for_owner():
            request, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
            if not request:
                return
            connection.send(request)  # This is the receipt that `fork` waits for.
            yield descriptors


def _become_node(connection: int, log: int, pid_file: int) -> None:
    """Sets up a new fork. Its pid file stays open, and therefore locked, for as long as it lives."""
    # The node gets its own process group. If it is paused when the fork server ends, the kernel sends it
    # SIGHUP.
    os.setpgid(0, 0)
    # The socket is non-blocking if the owner has called `socket.setdefaulttimeout`.
    os.set_blocking(connection, True)
    for descriptor, stream in (connection, sys.stdin), (log, sys.stderr):
        os.dup2(descriptor, stream.fileno())
        os.close(descriptor)


def _main() -> None:
    # The owner has closed its standard error. This takes descriptor 2, which a node's log needs.
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", buffering=1, errors="backslashreplace")  # noqa: PTH123, SIM115
    gc.disable()  # Imports make little garbage, and a collection would only walk what they have built.
    from ringlab.cluster.processes import node_main

    gc.freeze()  # Otherwise each node's collector would write to every shared page, and so copy it.
    _fork_on_request()
    node_main.main(sys.argv[1])


if __name__ == "__main__":
    _main()
