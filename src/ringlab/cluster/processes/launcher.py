"""Starting and ending node processes."""

import fcntl
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ringlab.cluster.processes.folder import POWER_LOSS, READY, RELOAD, STOP_TIMEOUT, ClusterFolder
from ringlab.cluster.processes.forkserver import ForkServer
from ringlab.cluster.processes.pid_file import PidFile
from ringlab.util.user_errors import ClusterError

_START_TIMEOUT = 120.0
_POLL = 0.005

# Kept from the collector, which would close their lines and so stop the nodes.
_open: set["Launcher"] = set()


class Launcher:
    def __init__(self, folder: ClusterFolder, tethered: bool) -> None:
        self._folder = folder
        self._tethered = tethered  # Nodes end with this process.
        self._nursery: ForkServer | None = None  # That of tethered nodes stays, so they restart at once.
        self._lines: dict[str, socket.socket] = {}  # To each node that was started here.

    def start(self, names: Sequence[str], founding: bool = False) -> None:
        """Side by side. If one cannot start, none is left running."""
        _open.add(self)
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
            if not (self._tethered and self._lines):
                self.close()

    def close(self) -> None:
        """Let go of the nodes. Any that are tethered stop."""
        _open.discard(self)
        while self._lines:
            self._lines.popitem()[1].close()
        self._close_nursery()

    def kill(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGKILL)
        if survivors := self._await_exit(names):
            raise ClusterError(f"{', '.join(survivors)} did not exit when killed")

    def stop(self, names: Sequence[str]) -> None:
        self._ask_to_exit(names, signal.SIGTERM)

    def cut_power(self, names: Sequence[str]) -> None:
        self._ask_to_exit(names, POWER_LOSS)

    def pause(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGSTOP)
        _wait_until_none(
            lambda: [name for name in names if self._folder.node(name).pid() and not self.is_paused(name)]
        )
        self._watch_paused(names)

    def resume(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGCONT)

    def reload(self, names: Sequence[str]) -> None:
        self._signal(names, RELOAD)

    def is_paused(self, name: str) -> bool:
        from ringlab.cluster.processes import signals

        return signals.is_stopped(self._folder.node(name))

    def _watch_paused(self, names: Sequence[str]) -> None:
        from ringlab.cluster.processes import pause_watchdog

        nodes = map(self._folder.node, names)
        if paused := [(pid, PidFile.at(node.pid_file)) for node in nodes if (pid := node.pid())]:
            pause_watchdog.watch(paused)

    def _ask_to_exit(self, names: Sequence[str], number: signal.Signals) -> None:
        self._signal(names, number)
        self.resume([name for name in names if self.is_paused(name)])  # Or it could not act on it.
        self.kill(self._await_exit(names))

    def _signal(self, names: Sequence[str], number: signal.Signals) -> None:
        from ringlab.cluster.processes import (
            signals,  # psutil is slow to import, and a start needs none of it.
        )

        for name in names:
            signals.send(self._folder.node(name), number)

    def _fork(self, name: str, deadline: float) -> int:
        """Returns where this life begins in the node's log."""
        self._hang_up(name)
        node = self._folder.node(name)
        node.path.mkdir(exist_ok=True)
        if not (self._nursery and self._nursery.is_running()):
            self._close_nursery()
            self._nursery = ForkServer.of(str(self._folder.path))
        self._lines[name], theirs = socket.socketpair()
        with theirs, node.pid_file.open("w") as pid_file, node.log.open("ab") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)  # The node inherits the lock.
            log_size = log.tell()
            with _in_time(name):  # If the nursery has died, the line will be silent.
                self._nursery.fork(theirs.fileno(), log.fileno(), pid_file.fileno(), _left_until(deadline))
        return log_size

    def _begin(self, name: str, founding: bool, deadline: float) -> None:
        """A node waits until its id is written, since no one could end it before."""
        if not (said := self._hear(name, deadline)).isdecimal():
            raise ClusterError(f"{name} cannot start: {said or 'the process that forks nodes has exited'}")
        self._folder.node(name).pid_file.write_text(said)
        orders = [name, *["founding"] * founding, *["tethered"] * self._tethered]
        with suppress(ConnectionError):  # It has died, and `_await_ready` will say why.
            self._lines[name].sendall(" ".join(orders).encode())

    def _await_ready(self, name: str, log_size: int, deadline: float) -> None:
        if (said := self._hear(name, deadline)) != READY:
            logged = self._folder.node(name).log.read_bytes()[log_size:].decode(errors="replace")
            last_words = "".join(logged.splitlines()[-1:])
            raise ClusterError(f"{name} cannot start: {said or last_words or 'it exited'}")

    def _hear(self, name: str, deadline: float) -> str:
        """What the node says next, or nothing if it has gone."""
        self._lines[name].settimeout(_left_until(deadline))
        try:
            with _in_time(name), self._lines[name].makefile(errors="replace") as lines:
                return lines.readline().strip()
        except ConnectionError:
            return ""

    def _await_exit(self, names: Sequence[str]) -> list[str]:
        """Those still running when patience ran out."""
        running = _wait_until_none(lambda: [name for name in names if self._folder.node(name).pid()])
        for name in names:
            if name not in running:
                self._hang_up(name)
        return running

    def _hang_up(self, name: str) -> None:
        if line := self._lines.pop(name, None):
            line.close()

    def _close_nursery(self) -> None:
        if nursery := self._nursery:
            self._nursery = None
            nursery.close()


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
