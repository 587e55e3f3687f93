"""An asyncio event loop in virtual time."""

import asyncio
import heapq
import itertools
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


class Call:
    __slots__ = ("args", "callback")

    def __init__(self, callback: Callable[..., object], args: tuple[object, ...]) -> None:
        self.callback: Callable[..., object] | None = callback
        self.args = args

    def cancel(self) -> None:
        self.callback, self.args = None, ()


if TYPE_CHECKING:
    _Base = Any  # Type checkers would demand sockets and subprocesses too.
else:
    _Base = asyncio.AbstractEventLoop


class VirtualLoop(_Base):  # type: ignore[misc]
    """Just what tasks and futures need. Timers due together fire in the order in which they were set."""

    def __init__(self) -> None:
        self._now = 0.0
        self._ready: deque[Call] = deque()
        self._timers: list[tuple[float, int, Call]] = []
        self._sequence = itertools.count()
        self._failure: BaseException | None = None

    def run(self, work: Awaitable[T]) -> T:
        """Advance until `work` is done. A bug in any task or callback is raised here."""
        result = asyncio.ensure_future(work, loop=self)
        ready, timers = self._ready, self._timers
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            while ready or not result.done():
                if ready:
                    call = ready.popleft()
                elif timers:
                    self._now, _, call = heapq.heappop(timers)
                else:
                    raise RuntimeError("the simulation is waiting for something that can never happen")
                if call.callback is not None:
                    call.callback(*call.args)
                if self._failure is not None:
                    failure, self._failure = self._failure, None
                    raise failure
        finally:
            asyncio._set_running_loop(outer)
        return result.result()

    def time(self) -> float:
        return self._now

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        call = Call(callback, args) if context is None else Call(context.run, (callback, *args))
        self._ready.append(call)
        return call

    def call_at(
        self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        call = Call(callback, args)
        heapq.heappush(self._timers, (max(when, self._now), next(self._sequence), call))
        return call

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        return self.call_at(self._now + delay, callback, *args)

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coro, loop=self)

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # The garbage collector reports abandoned futures at moments that no seed decides.
        if "future" not in context and "task" not in context:
            self._failure = context["exception"]

    def get_debug(self) -> bool:
        return False

    def is_closed(self) -> bool:
        return False

    def is_running(self) -> bool:
        return asyncio._get_running_loop() is self
