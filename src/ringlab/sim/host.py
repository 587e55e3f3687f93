"""The host of a simulated node."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from random import Random

from ringlab.host.capacity.node import NodeCapacity
from ringlab.host.capacity.resources import ClusterResources
from ringlab.host.clock import Clock
from ringlab.host.disk import Disk
from ringlab.host.host import Host, T
from ringlab.host.timers import Timer
from ringlab.model.settings import Settings
from ringlab.ring.ring import Member
from ringlab.sim.loop import TASK_GATE, NodeGate, ScheduledCall, VirtualLoop
from ringlab.sim.network import Network, SimulatedTransport

EPOCH_US = 1_735_689_600_000_000  # Every simulation starts on 1 January 2025, UTC.
SYNC_TIME = 0.000_2  # Long enough for a crash to fall between a write and its sync.


class SimulatedHost(Host):
    """A host that can be paused and killed. A node that restarts gets a new one, with the same disk."""

    transport: SimulatedTransport

    def __init__(
        self, loop: VirtualLoop, name: str, disk: Disk, seed: object, network: Network | None = None
    ) -> None:
        self._virtual_loop = loop
        self._seed = seed
        self._gate = NodeGate()
        # Tasks have a gate of their own, which opens when the node is killed, so that they can be cancelled.
        self._task_gate = NodeGate()
        clock = Clock(lambda: EPOCH_US + int(loop.now * 1e6), partial(getattr, loop, "now"))
        transport = SimulatedTransport(network or Network(loop, seed), name, self._gate)
        log = logging.Logger(name)  # `getLogger` would share one logger among all simulations.
        log.addHandler(logging.NullHandler())
        super().__init__(name, loop, clock, disk, transport, Random(f"{seed}/{name}"), log)
        self.delay_messages = transport.delay
        self.links.packets.call_later = self._call_later_in_kernel
        self._is_killed = False
        self.paused = False  # By a fault. A collection of garbage closes the same gates.
        self._is_frozen = False
        self.disk.sync_delay = SYNC_TIME
        self._context.run(TASK_GATE.set, self._task_gate)

    async def compute(self, work: Callable[[], T]) -> T:
        """It takes no virtual time. A thread would end at a moment that no seed decides."""
        return work()

    def call_soon(self, callback: Callable[[], object]) -> None:
        self._virtual_loop.schedule(0, ScheduledCall(callback, (), self._gate))

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        loop = self._virtual_loop
        return loop.schedule(loop.now + seconds, ScheduledCall(callback, (), self._gate))

    def let_messages_leave(self) -> None:
        """They have left already."""

    def sleep(self, seconds: float) -> Awaitable[None]:
        """A bare future is quicker than a coroutine, and every request that the model holds sleeps once."""
        loop = self._virtual_loop
        woken = loop.create_future()
        loop.schedule(loop.now + seconds, ScheduledCall(_wake, (woken,), self._gate))
        return woken

    def _call_later_in_kernel(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """TCP's timers outlive the node's process."""

        def fire() -> None:
            if self._is_killed:
                with self.transport.reconnected():
                    callback()
            elif self._gate.held is not None:
                self._gate.stop(ScheduledCall(fire, ()))
            else:
                callback()

        return self._virtual_loop.schedule(self._virtual_loop.now + seconds, ScheduledCall(fire, ()))

    def call_at(self, moment: float, callback: Callable[[], object]) -> None:
        self._virtual_loop.schedule(moment, ScheduledCall(callback, (), self._gate))

    def limit(self, cluster: ClusterResources, member: Member, settings: Settings, is_cold: bool) -> None:
        """Gives the host a model of capacity. Call it before the node is built."""
        random = Random(f"{self._seed}/{self.name}/capacity")
        self.capacity = NodeCapacity(self, cluster, member, settings, random, is_cold)
        self.disk.sync_delay = cluster.of(member).hardware.disk_latency
        self.transport.latency_to = partial(cluster.latency, member)

    def freeze(self, seconds: float) -> None:
        def thaw() -> None:
            self._is_frozen = False
            self._set_gates()

        self._is_frozen = True
        self._set_gates()
        self._virtual_loop.call_later(seconds, thaw)

    def pause(self) -> None:
        self.paused = not self._is_killed
        self._set_gates()

    def resume(self) -> None:
        self.paused = False
        self._set_gates()

    def _set_gates(self) -> None:
        if self.paused or self._is_frozen:
            if self._gate.is_open:
                self._gate.is_open = self._task_gate.is_open = False
                self._gate.held = self._task_gate.held = []  # One list keeps all the calls in order.
        elif self._gate.held is not None:
            self._virtual_loop.release(self._gate.held)
            self._gate.is_open = self._task_gate.is_open = True
            self._gate.held = self._task_gate.held = None

    def on_resume(self, callback: Callable[..., object], *args: object) -> None:
        """Calls back when this paused node resumes, after the calls that are already waiting for it."""
        self._gate.stop(ScheduledCall(callback, args, self._gate))

    def kill(self, power_loss: bool = False) -> None:
        """Closes the gate for good, and cancels every task.

        A cancelled task still runs its `finally` blocks. The disk, the network and the listeners are
        disconnected first, so that nothing done there has any effect.
        """
        self._is_frozen = False
        self.resume()  # Of the calls that were held, only those that end a task will now pass a gate.
        self._gate.is_open = False
        self._is_killed = True
        self.links.packets.orphan(has_power=not power_loss)
        self.disk.disconnect()
        self.transport.disconnect()
        self.listeners = []
        for task in list(self._tasks):
            task.cancel()


def _wake(woken: asyncio.Future[None]) -> None:
    if not woken.cancelled():
        woken.set_result(None)
