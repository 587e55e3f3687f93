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
from ringlab.cluster.folder import POWER_LOSS, READY, ClusterFolder, NodeFolder

_START_TIMEOUT = 120.0
_POLL = 0.005
_MARK = "RINGLAB_NODE_MARK"  # In a node's environment: which pid file it was started for.
_PROOF_TIMEOUT = 2.0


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
            for name in names:
                self._reap(name)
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
            if process := self._process(name):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)  # Which refuses if the id has since passed to another.

    def _process(self, name: str) -> psutil.Process | None:
        """The lock shows that the node lives, but not that the id is its own: in a container it is not."""
        node = self._folder.node(name)
        deadline = time.monotonic() + _PROOF_TIMEOUT
        while pid := node.pid():
            with suppress(psutil.Error, FileNotFoundError):
                process = psutil.Process(pid)
                if process.environ().get(_MARK) == _mark(node):
                    return process
            if (
                time.monotonic() > deadline
            ):  # One that is starting or exiting has no environment for a moment.
                raise ClusterError(f"{node.pid_file} names process {pid}, which is not provably {name}")
            time.sleep(_POLL)
        return None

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
                # Or gRPC logs each peer's goodbye.
                env={"GRPC_VERBOSITY": "ERROR"} | os.environ | {_MARK: _mark(node)},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                process_group=0 if self._tethered else None,  # Ctrl-C is for the owner alone.
                start_new_session=not self._tethered,
            )
            pid_file.write(str(child.pid))
        assert child.stdin is not None
        with suppress(BrokenPipeError):  # It has died, and `_await_ready` will say why.
            child.stdin.write(b"\n")  # Only now may it begin: until its id is written, no one could end it.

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


def _mark(node: NodeFolder) -> str:
    """Unlike a path, it holds when the folder is renamed."""
    file = node.pid_file.stat()
    return f"{file.st_dev}:{file.st_ino}"


def _wait_until_none(laggards: Callable[[], list[str]]) -> list[str]:
    deadline = time.monotonic() + STOP_TIMEOUT
    while (left := laggards()) and time.monotonic() < deadline:
        time.sleep(_POLL)
    return left
