"""Starting and ending node processes."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from ringlab.cluster.backend import STOP_TIMEOUT
from ringlab.cluster.errors import ClusterError
from ringlab.cluster.folder import POWER_LOSS, READY, ClusterFolder

_START_TIMEOUT = 120.0
_POLL = 0.005


class Launcher:
    def __init__(self, folder: ClusterFolder, tethered: bool) -> None:
        self._folder = folder
        self._tethered = tethered  # Nodes end with this process.
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, names: Sequence[str], founding: bool = False) -> None:
        """Side by side. If one cannot start, none is left running."""
        try:
            for name in names:
                self._spawn(name, founding)
            deadline = time.monotonic() + _START_TIMEOUT
            for name in names:
                self._await_ready(name, deadline)
        except BaseException:
            self.kill(names)
            raise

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

    def resume(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGCONT)

    def is_paused(self, name: str) -> bool:
        with suppress(psutil.NoSuchProcess):
            pid = self._folder.node(name).pid()
            return pid is not None and psutil.Process(pid).status() == psutil.STATUS_STOPPED
        return False

    def _ask_to_exit(self, names: Sequence[str], number: signal.Signals) -> None:
        self._signal(names, number)
        self.resume([name for name in names if self.is_paused(name)])  # Or it could not act on it.
        self.kill(self._await_exit(names))

    def _signal(self, names: Sequence[str], number: signal.Signals) -> None:
        for name in names:
            if pid := self._folder.node(name).pid():
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    def _spawn(self, name: str, founding: bool) -> None:
        self._reap(name)
        node = self._folder.node(name)
        node.path.mkdir(exist_ok=True)
        command = [sys.executable, "-P", "-m", "ringlab.cluster.node_process", str(self._folder.path), name]
        command += ["--founding"] * founding + ["--tethered"] * self._tethered
        with node.pid_file.open("w") as pid_file, node.log.open("ab") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)  # The child inherits the lock.
            self._children[name] = child = subprocess.Popen(
                command,
                env={"GRPC_VERBOSITY": "ERROR"} | os.environ,  # Or gRPC logs each peer's goodbye.
                stdin=subprocess.PIPE if self._tethered else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                # A group that loses its parent while it is paused is hung up on, so even that one ends.
                process_group=0 if self._tethered else None,
                start_new_session=not self._tethered,
            )
            pid_file.write(str(child.pid))

    def _await_ready(self, name: str, deadline: float) -> None:
        output = self._children[name].stdout
        assert output is not None
        waiting = select.poll()
        waiting.register(output)
        if not waiting.poll(max(0.0, deadline - time.monotonic()) * 1_000):
            raise ClusterError(f"{name} did not start within {_START_TIMEOUT:.0f} s")
        line = output.readline().decode().strip()
        if line != READY:
            last_words = self._folder.node(name).log.read_text().splitlines()[-1:]
            raise ClusterError(f"{name} cannot start: {line or ''.join(last_words) or 'it exited'}")

    def _await_exit(self, names: Sequence[str]) -> list[str]:
        """Those still running when patience ran out."""
        running = _wait_until_none(lambda: [name for name in names if self._folder.node(name).pid()])
        for name in names:
            if name not in running:
                self._reap(name)
        return running

    def _reap(self, name: str) -> None:
        if child := self._children.pop(name, None):
            with child:  # Closes its pipes, and waits.
                child.kill()


def _wait_until_none(laggards: Callable[[], list[str]]) -> list[str]:
    deadline = time.monotonic() + STOP_TIMEOUT
    while (left := laggards()) and time.monotonic() < deadline:
        time.sleep(_POLL)
    return left
