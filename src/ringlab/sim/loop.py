"""An asyncio event loop in virtual time."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import Context, ContextVar
from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_FEW_TIMERS = 32


class NodeGate:
    """The only way into a node. Its calls wait here while it is paused, and are dropped once it is dead."""

    def __init__(self) -> None:
        self.is_open = True
        self.held: list[ScheduledCall] | None = None  # The calls that wait. None unless the node is paused.

    def stop(self, call: "ScheduledCall") -> None:
        if self.held is not None:
            self.held.append(call)


# The gate of the node that owns a task. The loop looks for it in the task's context at every step.
TASK_GATE: ContextVar[NodeGate] = ContextVar("gate")


class ScheduledCall(Struct, eq=False):
    """A callback that waits in the loop. If it belongs to a node, it runs only while the gate is open."""

    callback: Callable[..., object] | None
    args: tuple[object, ...]
    gate: NodeGate | None = None

    def cancel(self) -> None:
        self.callback, self.args = None, ()


def set_running_loop(loop: Any) -> tuple[Any, Any]:
    """Returns the loop and the task that were running. From Python 3.14, a thread runs one task at a time."""
    outer = asyncio._get_running_loop()
    if task := outer and asyncio.current_task(outer):
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(loop)
    return outer, task


def restore_running_loop(loop: Any, task: Any) -> None:
    asyncio._set_running_loop(loop)
    if task:
        asyncio._enter_task(loop, task)


if TYPE_CHECKING:
    _Base = Any  # Type checkers would demand sockets and subprocesses too.
else:
    _Base = asyncio.AbstractEventLoop


class VirtualLoop(_Base):  # type: ignore[misc]
    """An event loop whose clock jumps to the next timer when nothing is ready to run.

    It has only what tasks and futures need. Timers that are due together fire in the order they were set in.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self._ready: deque[ScheduledCall] = deque()
        self._timers: list[tuple[float, int, ScheduledCall]] = []
        # When this many timers have been set, the cancelled ones are thrown out.
        self._next_sweep = _FEW_TIMERS
        self._sequence = 0
        self._failure: BaseException | None = None

    def run(self, work: Awaitable[T]) -> T:
        """Runs the loop until `work` is done. A bug in any task or callback is raised here."""
        result = work if isinstance(work, asyncio.Future) else asyncio.ensure_future(work, loop=self)
        self.wait_for(result)
        return result.result()

    def wait_for(self, future: asyncio.Future[Any]) -> None:
        """While a user's program runs, its scheduler replaces this, so that other threads go on meanwhile."""
        self.run_until(future.done)

    def run_until(self, is_done: Callable[[], object]) -> None:
        ready, timers = self._ready, self._timers
        outer, outer_task = set_running_loop(self)
        try:
            while ready or not is_done():
                if ready:
                    call = ready.popleft()
                elif timers:
                    self.now, _, call = heappop(timers)
                else:
                    raise RuntimeError("the simulation is waiting for something that can never happen")
                callback, gate = call.callback, call.gate
                if callback is None:
                    continue
                if gate is None or gate.is_open:
                    callback(*call.args)
                else:
                    gate.stop(call)
        finally:
            restore_running_loop(outer, outer_task)

    def has_due_timer(self) -> bool:
        return bool(self._timers) and self._timers[0][0] <= self.now

    def schedule(self, when: float, call: ScheduledCall) -> ScheduledCall:
        timers = self._timers
        self._sequence = sequence = self._sequence + 1
        if sequence > self._next_sweep:
            # Most timers are timeouts, cancelled long before they are due. They would slow the heap down.
            timers[:] = [timer for timer in timers if timer[2].callback is not None]
            heapify(timers)
            self._next_sweep = sequence + len(timers) + _FEW_TIMERS
        heappush(timers, (when if when > self.now else self.now, sequence, call))
        return call

    def release(self, calls: list[ScheduledCall]) -> None:
        self._ready += calls

    def time(self) -> float:
        return self.now

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        call = (
            ScheduledCall(callback, args)
            if context is None
            else ScheduledCall(context.run, (callback, *args), context.get(TASK_GATE))
        )
        self._ready.append(call)
        return call

    def call_at(
        self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        return self.schedule(when, ScheduledCall(callback, args))

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        return self.schedule(self.now + delay, ScheduledCall(callback, args))

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Any, *, context: Context | None = None, **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coro, loop=self, context=context)

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # Reports of abandoned futures are ignored, since no seed decides when the garbage collector runs.
        if "future" not in context and "task" not in context:
            if self._failure is None:
                self._ready.appendleft(ScheduledCall(self._raise_failure, ()))
            self._failure = context["exception"]

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        assert failure
        raise failure

    def get_debug(self) -> bool:
        return False

    def is_closed(self) -> bool:
        return False

    def is_running(self) -> bool:
        return asyncio._get_running_loop() is self
