"""Runs the user's command for `ringlab exec`, passing signals to it and its exit status back."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

_CALLER = os.getppid()  # Our parent is noted at import, since it may die while the cluster starts.
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP)
_POLL_S = 0.1
_GRACE_S = 5.0  # How long the command has to end after our parent has died.


def run_command(
    command: Sequence[str], environment: Mapping[str, str], meanwhile: AbstractContextManager[None]
) -> int:
    """Returns the exit status as a shell would. The command shares our files, terminal and process group.

    `meanwhile` is entered once the command has started, and left when it has ended.
    """
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        elif not (number in _FROM_KEYBOARD and _in_foreground()):
            # The terminal itself sends a keyboard's signal to every process in the foreground.
            child.send_signal(number)

    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # An ignored signal stays ignored, as nohup needs.
            signal.signal(number, pass_on)
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) or not command[0]
        print(f"ringlab: {command[0]}: {'command not found' if missing else error.strerror}", file=sys.stderr)
        return 127 if missing else 126
    for missed in early:
        child.send_signal(missed)
    with meanwhile:
        status = _wait(child)
    return status if status >= 0 else 128 - status


def _wait(child: subprocess.Popen[bytes]) -> int:
    while os.getppid() == _CALLER:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(_POLL_S)
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        return child.wait(_GRACE_S)
    child.kill()
    return child.wait()


def _in_foreground() -> bool:
    with suppress(OSError), Path(os.ctermid()).open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
