"""Starting and ending node processes."""

import fcntl
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.node import POWER_LOSS, READY, RELOAD, STOP_TIMEOUT
from ringlab.cluster.processes.forkserver import ForkServer
from ringlab.cluster.processes.pid_file import PidFile
from ringlab.util.user_errors import ClusterError

_START_TIMEOUT = 120.0
_POLL = 0.005

# Open launchers are kept here, since the garbage collector would close their sockets and so stop the nodes.
_open_launchers: set["Launcher"] = set()


class Launcher:
    """Starts nodes through the fork server, and ends, pauses and resumes them by signals.

    It keeps a socket to each node that it starts. With `exit_with_parent`, a node stops when that socket
    closes, and so when this process ends.
    """

    def __init__(self, folder: ClusterFolder, exit_with_parent: bool) -> None:
        self._folder = folder
        self._exit_with_parent = exit_with_parent
        # With `exit_with_parent` this stays, so that restarts are quick.
        self._fork_server: ForkServer | None = None
        self._sockets: dict[str, socket.socket] = {}

    def start(self, names: Sequence[str], founding: bool = False) -> None:
        """Starts the nodes side by side, and waits until they serve. If one fails, all are killed."""
        _open_launchers.add(self)
        self.reset_sockets(names)
        try:
            deadline = time.monotonic() + _START_TIMEOUT
            log_sizes = {name: self._fork(name, deadline) for name in names}
            for name in names:
                self._begin(name, founding, deadline)
            for name in names:
                self._await_ready(name, log_sizes[name], deadline)
        except BaseException:
            self.kill(names)
            raise
        finally:
            if not (self._exit_with_parent and self._sockets):
                self.close()

    def close(self) -> None:
        """Closes the sockets and the fork server. With `exit_with_parent`, the nodes then stop."""
        _open_launchers.discard(self)
        while self._sockets:
            self._sockets.popitem()[1].close()
        self._close_fork_server()

    def kill(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGKILL)
        if survivors := self._await_exit(names):
            raise ClusterError(f"{', '.join(survivors)} did not exit when killed")
        self.reset_sockets(names)

    def stop(self, names: Sequence[str]) -> None:
        self.reset_sockets(names)  # Otherwise the nodes that stop would wait for those without power.
        self._ask_to_exit(names, signal.SIGTERM)
        self.kill(self._await_exit(names))

    def cut_power(self, names: Sequence[str]) -> None:
        """The socket to each node stays open, so that its hanging sockets too end with this process."""
        self._ask_to_exit(names, POWER_LOSS)
        self.kill(self._still_running(names))

    def reset_sockets(self, names: Sequence[str]) -> None:
        """Resets the sockets that a power loss has left hanging on any of these nodes."""
        for name in names:
            self._folder.node(name).reset_sockets()

    def pause(self, names: Sequence[str]) -> None:
        from ringlab.cluster.processes import pause_watchdog

        self._signal(names, signal.SIGSTOP)
        _wait_until_none(
            lambda: [name for name in names if self._folder.node(name).pid() and not self.is_paused(name)]
        )
        nodes = map(self._folder.node, names)
        if paused := [(pid, PidFile.at(node.pid_file)) for node in nodes if (pid := node.pid())]:
            pause_watchdog.watch(paused)

    def resume(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGCONT)

    def reload(self, names: Sequence[str]) -> None:
        self._signal(names, RELOAD)

    def is_paused(self, name: str) -> bool:
        from ringlab.cluster.processes import signals

        return signals.is_stopped(self._folder.node(name))

    def _ask_to_exit(self, names: Sequence[str], number: signal.Signals) -> None:
        self._signal(names, number)
        # A paused node cannot act on the signal.
        self.resume([name for name in names if self.is_paused(name)])

    def _signal(self, names: Sequence[str], number: signal.Signals) -> None:
        # psutil is slow to import, and starting a node does not need it.
        from ringlab.cluster.processes import signals

        for name in names:
            signals.send(self._folder.node(name), number)

    def _fork(self, name: str, deadline: float) -> int:
        """Forks the node's process. Returns the size of its log, so that older lines can be told apart."""
        self._close_socket(name)
        node = self._folder.node(name)
        node.path.mkdir(exist_ok=True)
        if not (self._fork_server and self._fork_server.is_running()):
            self._close_fork_server()
            self._fork_server = ForkServer.of(str(self._folder.path))
        self._sockets[name], theirs = socket.socketpair()
        with theirs, node.pid_file.open("w") as pid_file, node.log.open("ab") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)  # The node inherits the lock.
            log_size = log.tell()
            with _in_time(name):  # If the fork server has died, `_begin` finds the socket closed and says so.
                self._fork_server.fork(
                    theirs.fileno(), log.fileno(), pid_file.fileno(), _left_until(deadline)
                )
        return log_size

    def _begin(self, name: str, founding: bool, deadline: float) -> None:
        """Writes the node's id to its pid file, and only then lets it run, so that it can always be ended."""
        if not (said := self._read_line(name, deadline)).isdecimal():
            raise ClusterError(f"{name} cannot start: {said or 'the process that forks nodes has exited'}")
        self._folder.node(name).pid_file.write_text(said)
        flags = {"founding": founding, "exit_with_parent": self._exit_with_parent}
        orders = [name, *(flag for flag, is_set in flags.items() if is_set)]
        with suppress(ConnectionError):  # The node has died, and `_await_ready` will say why.
            self._sockets[name].sendall(" ".join(orders).encode())

    def _await_ready(self, name: str, log_size: int, deadline: float) -> None:
        if (said := self._read_line(name, deadline)) != READY:
            logged = self._folder.node(name).log.read_bytes()[log_size:].decode(errors="replace")
            last_words = "".join(logged.splitlines()[-1:])
            raise ClusterError(f"{name} cannot start: {said or last_words or 'it exited'}")

    def _read_line(self, name: str, deadline: float) -> str:
        """Returns the next line that the node sends, or an empty string if the node has gone."""
        self._sockets[name].settimeout(_left_until(deadline))
        try:
            with _in_time(name), self._sockets[name].makefile(errors="replace") as lines:
                return lines.readline().strip()
        except ConnectionError:
            return ""

    def _still_running(self, names: Sequence[str]) -> list[str]:
        """Waits for the nodes to end. Returns those that are still running after STOP_TIMEOUT."""
        return _wait_until_none(lambda: [name for name in names if self._folder.node(name).pid()])

    def _await_exit(self, names: Sequence[str]) -> list[str]:
        """Like `_still_running`, and closes the sockets to the nodes that have ended."""
        running = self._still_running(names)
        for name in names:
            if name not in running:
                self._close_socket(name)
        return running

    def _close_socket(self, name: str) -> None:
        if connection := self._sockets.pop(name, None):
            connection.close()

    def _close_fork_server(self) -> None:
        if fork_server := self._fork_server:
            self._fork_server = None
            fork_server.close()


def _left_until(deadline: float) -> float:
    return max(_POLL, deadline - time.monotonic())


@contextmanager
def _in_time(name: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise ClusterError(f"{name} did not start within {_START_TIMEOUT:.0f} s") from None


def _wait_until_none(laggards: Callable[[], list[str]]) -> list[str]:
    deadline = time.monotonic() + STOP_TIMEOUT
    while (left := laggards()) and time.monotonic() < deadline:
        time.sleep(_POLL)
    return left
