"""Running a user's command as if nothing stood between it and whoever started us."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_CALLER = os.getppid()  # Noted early, since it may die while the cluster starts.
_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP)
_POLL = 0.1
_GRACE = 5.0  # Seconds for a command to end, once no one waits for it.


def run_command(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Its exit status, as a shell gives it. The command shares our files, terminal and process group."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if child is None:
            early.append(number)
        elif not (number in _FROM_KEYBOARD and _in_foreground()):  # Or the terminal has told it already.
            child.send_signal(number)

    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup, which the command must inherit.
            signal.signal(number, pass_on)
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) or not command[0]
        print(f"ringlab: {command[0]}: {'command not found' if missing else error.strerror}", file=sys.stderr)
        return 127 if missing else 126
    for missed in early:
        child.send_signal(missed)
    status = _wait(child)
    return status if status >= 0 else 128 - status


def _wait(child: subprocess.Popen[bytes]) -> int:
    while os.getppid() == _CALLER:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(_POLL)
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        return child.wait(_GRACE)
    child.kill()
    return child.wait()


def _in_foreground() -> bool:
    with suppress(OSError), Path(os.ctermid()).open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
