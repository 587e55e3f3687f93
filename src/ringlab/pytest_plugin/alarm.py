"""Makes sure that pytest-timeout ends an exploration."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Alarm:
    """Keeps what the handler of SIGALRM raised, until it is safe to raise it.

    The handler raises wherever the main thread happens to be. A node's task would swallow the exception, and
    a fixture that pytest is halfway through setting up would stay broken for all later tests.
    """

    error: BaseException | None = None
    _may_interrupt = False

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """During the block, the exception is raised at once as well."""
        self._may_interrupt = True
        try:
            yield
        finally:
            self._may_interrupt = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        handler = signal.getsignal(signal.SIGALRM)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def remember(number: int, frame: FrameType | None) -> None:
            try:
                handler(number, frame)
            except BaseException as error:
                self.error = error
                if self._may_interrupt:
                    raise

        signal.signal(signal.SIGALRM, remember)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGALRM) is remember:
                signal.signal(signal.SIGALRM, handler)
            self.check()

    def check(self) -> None:
        if self.error:
            raise self.error
