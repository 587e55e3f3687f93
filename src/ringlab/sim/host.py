"""One life of a simulated node, from its start to its death."""

import logging
from collections.abc import Callable
from random import Random

from ringlab.host.clock import Clock
from ringlab.host.disk import Disk
from ringlab.host.host import Host, Timer
from ringlab.sim.loop import VirtualLoop
from ringlab.sim.network import Network, SimulatedTransport

EPOCH_US = 1_735_689_600_000_000  # Every simulation starts on 1 January 2025, UTC.
SYNC_TIME = 0.000_2  # Long enough for a crash to fall between a write and its sync.


class _Timer:
    """Can still be cancelled while it waits for a paused node."""

    __slots__ = ("callback",)

    def __init__(self, callback: Callable[[], object]) -> None:
        self.callback: Callable[[], object] | None = callback

    def cancel(self) -> None:
        self.callback = None

    def fire(self) -> None:
        if self.callback is not None:
            self.callback()


class SimulatedHost(Host):
    transport: SimulatedTransport

    def __init__(
        self, loop: VirtualLoop, name: str, disk: Disk, seed: object, network: Network | None = None
    ) -> None:
        clock = Clock(lambda: EPOCH_US + int(loop.time() * 1e6), loop.time)
        transport = SimulatedTransport(network or Network(loop, seed), name, self.enter)
        log = logging.Logger(name)  # Outside logging's registry, which simulations would share.
        log.addHandler(logging.NullHandler())
        super().__init__(name, loop, clock, disk, transport, Random(f"{seed}/{name}"), log)
        self.disk.sync_delay = SYNC_TIME
        self.alive = True
        self._held: list[tuple[Callable[..., object], tuple[object, ...]]] | None = None

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        timer = _Timer(callback)
        self.loop.call_later(seconds, self.enter, timer.fire)
        return timer

    def enter(self, callback: Callable[..., object], *args: object) -> None:
        """The only way in: every timer, message and request passes here."""
        if self._held is not None:
            self._held.append((callback, args))
        elif self.alive:
            callback(*args)

    @property
    def paused(self) -> bool:
        return self._held is not None

    def pause(self) -> None:
        self._held = self._held or []

    def resume(self) -> None:
        held, self._held = self._held or [], None
        for callback, args in held:
            self.loop.call_soon(self.enter, callback, *args)

    def kill(self) -> None:
        """The disk and the network go first, so that nothing done in a `finally` is seen."""
        self.alive, self._held = False, None
        self.disk.disconnect()
        self.transport.disconnect()
        self.listeners = []
        for task in list(self._tasks):
            task.cancel()
