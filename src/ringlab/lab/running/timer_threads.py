"""Runs a timeline's actions in real time, on threads, because a command to real processes blocks."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event


class TimerThreads:
    """Timers whose actions may block, and may set further timers."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(32)
        self._cancelled = Event()

    def later(self, seconds: float, action: Callable[[], None]) -> Future[None]:
        """Raises RuntimeError after `close`."""
        return self._threads.submit(self._after, seconds, action)

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        """No further action begins."""
        self._cancelled.set()

    def close(self) -> None:
        """Cancels, and waits for the actions that are under way."""
        self.cancel()
        self._threads.shutdown()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        if not self._cancelled.wait(seconds):
            action()
