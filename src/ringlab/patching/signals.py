"""Lets Ctrl-C, or the alarm of a test's timeout, end a run without leaving Python half changed."""

import signal
import threading
from functools import partial
from types import FrameType
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler


def install(patches: Patches, scheduler: Scheduler) -> None:
    """This also keeps `asyncio.run` from setting its own handler, which needs the main thread's turn."""
    if threading.current_thread() is threading.main_thread():
        is_over = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            if callable(handler := signal.getsignal(number)):
                patches.callback(signal.signal, number, handler)
                signal.signal(number, partial(_handle, scheduler, is_over, handler))
        # One signal may interrupt the restoring of another's handler. That one must then hold nothing back.
        patches.callback(is_over.set)


def _handle(
    scheduler: Scheduler, is_over: threading.Event, handler: Any, number: int, frame: FrameType
) -> None:
    """An exception that comes at a bad moment is kept until the next wait."""
    is_safe = is_over.is_set() or _may_raise(scheduler, frame)
    try:
        handler(number, frame)
    except BaseException as error:
        # A second Ctrl-C does not wait, unless the patches are going in or out.
        if is_safe or (Scheduler.active and type(scheduler.failure) is type(error)):
            raise
        scheduler.failure = error


def _may_raise(scheduler: Scheduler, frame: FrameType) -> bool:
    """Whether the main thread runs the program's code or waits for its turn."""
    if scheduler.running is not scheduler.main:
        return frame.f_code is Scheduler._switch.__code__
    return bool(scheduler.ident) and frame.f_globals.get("__package__") != __package__
