"""A node's one way to reach time, its disk, the network and randomness."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from logging import Logger
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar

from ringlab.host.clock import Clock
from ringlab.host.disk import Disk
from ringlab.host.events import FIRST_TRACED, Event, Listener
from ringlab.host.faults.disk import FaultyDisk
from ringlab.host.faults.kinds import Faults, NodeConditions
from ringlab.host.faults.network import Links
from ringlab.host.timers import Timer, Timers
from ringlab.host.transport import Transport

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity

T = TypeVar("T")


class Host:
    """The world as one node sees it.

    A node starts all its tasks and timers here, so that a simulation can pause or kill all of its work.
    """

    def __init__(
        self,
        name: str,
        loop: asyncio.AbstractEventLoop,
        clock: Clock,
        disk: Disk,
        transport: Transport,
        random: Random,
        log: Logger,
    ) -> None:
        self.name = name
        self.loop = loop
        self.clock = clock
        self.disk = FaultyDisk(disk, self.call_later)
        self.transport = transport
        self.random = random
        self.log = log
        self.links = Links(self.call_later, random)
        self.conditions = NodeConditions(name)  # What the standing faults do to this node now.
        self.listeners: list[Listener] = []  # Hot paths build an event only if this is not empty.
        self.tracer: Listener | None = None  # Hears only the events of query tracing.
        self.on_advance: list[Callable[[], None]] = []  # These are called when `advance` moves the clock on.
        self.capacity: NodeCapacity | None = None  # Only a simulation has a model of capacity.
        self._timers = Timers(loop, clock.monotonic)
        self._tasks: dict[asyncio.Task[Any], None] = {}  # A dict, because it keeps its order.
        # All of the node's tasks share this context. A simulation marks it, and so can tell whose task is
        # about to run, and hold that task back while its node is paused.
        self._context = Context()

    def apply(self, faults: Faults) -> None:
        """Replaces the faults that affect this node."""
        advanced_before = self.conditions.advanced_us
        self.conditions = conditions = faults.conditions_of(self.name)
        self.clock.distort(conditions.advanced_us, conditions.clock)
        self.disk.apply(conditions)
        self.links.apply(conditions)
        if conditions.advanced_us > advanced_before:
            for callback in self.on_advance:
                self.call_later(0, callback)

    @property
    def scale(self) -> int:
        """How many requests and rows each simulated one stands for."""
        return self.capacity.scale if self.capacity else 1

    def is_refusing(self, node: str) -> bool:
        """Whether this is another node, and it refuses connections. No refusal gets through a black hole."""
        return (
            node != self.name
            and self.transport.is_refusing(node)
            and self.links.packets.loss(node, self.name) < 1
        )

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts a task of this node. If the task raises an exception, that is reported as a bug."""
        task = self.loop.create_task(work, context=self._context)
        self._tasks[task] = None
        task.add_done_callback(self._finished, context=self._context)
        return task

    async def compute(self, work: Callable[[], T]) -> T:
        """Runs slow work that releases the interpreter's lock, on a thread, so that other requests go on."""
        return await self.loop.run_in_executor(None, work)

    def call_soon(self, callback: Callable[[], object]) -> None:
        """Calls back after everything that is ready to run now."""
        self.loop.call_soon(callback)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return self._timers.set(seconds, callback)

    def let_messages_leave(self) -> Awaitable[None] | None:
        """Returns what to await before long work, if sent messages would otherwise wait for its end.

        A process writes its messages in the loop's next turn, so that they share a batch.
        """
        return asyncio.sleep(0)

    def sleep(self, seconds: float) -> Awaitable[None]:
        return self.wait(seconds)

    async def wait(self, seconds: float) -> None:
        """The same as `sleep`, as a coroutine that can be spawned."""
        woken = self.loop.create_future()
        timer = self.call_later(seconds, lambda: None if woken.cancelled() else woken.set_result(None))
        try:
            await woken
        finally:
            timer.cancel()

    def every(self, seconds: float, callback: Callable[[], object]) -> None:
        def tick() -> None:
            self.call_later(seconds, tick)
            callback()

        self.call_later(seconds, tick)

    def emit(self, event: Event) -> None:
        """Stamps the event with the time and this node's name, and passes it to whoever is listening."""
        if event.trace < FIRST_TRACED and not self.listeners:
            return
        event.time_us, event.node = self.clock.true_us(), self.name
        if self.tracer and event.trace >= FIRST_TRACED:
            self.tracer(event)
        for listener in self.listeners:
            listener(event)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        del self._tasks[task]
        if not task.cancelled() and (error := task.exception()):
            self.loop.call_exception_handler({"message": f"A task of {self.name} failed", "exception": error})
