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
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            if callable(handler := signal.getsignal(number)):
                patches.callback(signal.signal, number, handler)
                signal.signal(number, partial(_handle, scheduler, handler))


def _handle(scheduler: Scheduler, handler: Any, number: int, frame: FrameType) -> None:
    """An exception that comes at a bad moment is kept until the next wait. A second one is raised at once."""
    is_safe = _may_raise(scheduler, frame)
    try:
        handler(number, frame)
    except BaseException as error:
        if is_safe or type(scheduler.failure) is type(error):
            raise
        scheduler.failure = error


def _may_raise(scheduler: Scheduler, frame: FrameType) -> bool:
    """Whether the main thread runs the program's code or waits for its turn."""
    if scheduler.running is not scheduler.main:
        return frame.f_code is Scheduler._switch.__code__
    return bool(scheduler.ident) and frame.f_globals.get("__package__") != __package__
