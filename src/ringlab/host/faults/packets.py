"""What TCP makes of lost packets: it sends them again after ever longer waits, and keeps the order.

The node that applies the fault keeps the data, and passes it on when a retransmission would get through.
"""

from collections.abc import Callable, Hashable
from itertools import count
from random import Random
from typing import Literal, NamedTuple

from ringlab.host.faults.kinds import CLIENT, StandingFault
from ringlab.host.timers import Timer

Delivery = Literal["delivered", "lost", "reset"]

FIRST_RETRANSMISSION_S = 0.2  # Linux waits at least this long, and then twice as long each time.
_LONGEST_WAIT_S = 120.0
_RECONNECT_S = 1.0  # The time between attempts to replace a connection that was given up.
_MOST_WAITING = 100_000  # On one connection.
_MOST_WAITING_BYTES = 64 << 20  # Likewise.


class Route(NamedTuple):
    """One direction of one TCP connection."""

    source: str
    target: str
    connection: Hashable  # Tells the connections between these two apart.
    user_timeout_s: float  # The connection is given up when data has gone unacknowledged for this long.


class _Segment(NamedTuple):
    arrive: Callable[[Delivery], None]
    size: int


class Packets:
    """The TCP connections of one node that lose packets, or have yet to recover from it."""

    def __init__(
        self,
        call_later: Callable[[float, Callable[[], None]], Timer],
        random: Random,
        on_recovery: Callable[[], None],
    ) -> None:
        self.call_later = call_later
        self.random = random
        self._on_recovery = on_recovery
        self._faults: dict[int, StandingFault] = {}  # By number.
        self._senders: dict[Route, _Sender] = {}
        self._is_orphaned = False

    @property
    def is_active(self) -> bool:
        return bool(self._faults or self._senders)

    @property
    def recovering(self) -> int:
        """How many connections lose packets no more, and still wait for their next retransmission."""
        return sum(not self._standing(route) for route in self._senders)

    def apply(self, faults: dict[int, StandingFault]) -> None:
        self._faults = faults
        for sender in list(self._senders.values()):
            self.tidy(sender)

    def send(
        self, route: Route, arrive: Callable[[Delivery], None], size: int = 0, lifetime_s: float = 0.0
    ) -> None:
        """Calls `arrive` once, now or later. The lifetime, if any, limits the wait for a new connection."""
        if self._is_orphaned:
            return
        if not (sender := self._senders.get(route)):
            if not self._standing(route):
                arrive("delivered")
                return
            sender = self._senders[route] = _Sender(self, route)
        sender.culprits.update(self._standing(route))
        sender.send(_Segment(arrive, size), lifetime_s)

    def close(self, route: Route) -> None:
        """Forgets a connection that has ended, with what it had yet to deliver."""
        if sender := self._senders.pop(route, None):
            sender.stop_timers()
            self._on_recovery()

    def orphan(self, has_power: bool) -> None:
        """The process has ended. Its kernel goes on sending what it had taken for other nodes."""
        self._is_orphaned = True
        for route, sender in list(self._senders.items()):
            if not (has_power and sender.is_connected) or CLIENT in (route.source, route.target):
                self.close(route)

    def culprits(self, route: Route) -> list[int]:
        """The numbers of the faults that may hold up what is sent now. Some may have been healed."""
        sender = self._senders.get(route)
        return sorted({*self._standing(route), *(sender.culprits if sender and sender.is_stalled else ())})

    def loss(self, source: str, target: str) -> float:
        """The share of packets that all the faults together lose."""
        passing = 1.0
        for fault in self._faults.values():
            passing *= 1 - fault.packets_lost(source, target)
        return 1 - passing

    def tidy(self, sender: "_Sender") -> None:
        if not sender.is_stalled and not self._standing(sender.route):
            self.close(sender.route)

    def _standing(self, route: Route) -> list[int]:
        return [
            number
            for number, fault in self._faults.items()
            if fault.packets_lost(route.source, route.target)
            or fault.packets_lost(route.target, route.source) == 1
        ]


class _Sender:
    """The sending end of a connection, with the data that the other end has yet to get."""

    def __init__(self, packets: Packets, route: Route) -> None:
        self.route = route
        self.culprits: set[int] = set()
        self._packets = packets
        self._waiting: dict[int, _Segment] = {}  # In the order of sending.
        self._waiting_bytes = 0
        self._numbers = count()
        self.is_connected = True
        self._failures = 0  # Of retransmissions in a row.
        self._retry: Timer | None = None
        self._user_timeout: Timer | None = None

    @property
    def is_stalled(self) -> bool:
        return self._retry is not None

    def send(self, segment: _Segment, lifetime_s: float) -> None:
        if len(self._waiting) >= _MOST_WAITING or self._waiting_bytes >= _MOST_WAITING_BYTES:
            segment.arrive("lost")
            return
        is_first = not self._waiting
        self._waiting[number := next(self._numbers)] = segment
        self._waiting_bytes += segment.size
        if not self.is_connected:
            if lifetime_s:
                self._packets.call_later(lifetime_s, lambda: self._end(number, "lost"))
            if not self.is_stalled:
                self._try_again()
        elif not self._failures:  # After a timeout, TCP sends nothing new until the old is acknowledged.
            # A packet that gets through reveals an earlier loss, which TCP then repairs without waiting.
            if self._passes() and (is_first or self._passes()):
                self._deliver()
            elif not self.is_stalled:
                self._start_timers()

    def stop_timers(self) -> None:
        for timer in filter(None, (self._retry, self._user_timeout)):
            timer.cancel()
        self._retry = self._user_timeout = None
        self._failures = 0

    def _passes(self) -> bool:
        loss = self._packets.loss(self.route.source, self.route.target)
        return loss == 0 or (loss < 1 and self._packets.random.random() >= loss)

    def _is_acknowledged(self) -> bool:
        """An acknowledgement covers all earlier ones, so only the loss of every one of them matters."""
        return self._packets.loss(self.route.target, self.route.source) < 1

    def _start_timers(self) -> None:
        self._retry = self._packets.call_later(FIRST_RETRANSMISSION_S, self._try_again)
        self._user_timeout = self._packets.call_later(self.route.user_timeout_s, self._give_up)

    def _try_again(self) -> None:
        if self._passes() and self._is_acknowledged():
            self.is_connected = True
            self._deliver()
        elif self.is_connected:
            self._failures += 1
            wait_s = min(FIRST_RETRANSMISSION_S * 2 ** min(self._failures, 16), _LONGEST_WAIT_S)
            self._retry = self._packets.call_later(wait_s, self._try_again)
        else:
            self._retry = self._packets.call_later(_RECONNECT_S, self._try_again) if self._waiting else None

    def _deliver(self) -> None:
        if self._is_acknowledged():
            self.stop_timers()
            self.culprits.clear()
        elif not self.is_stalled:
            self._start_timers()
        self._end_all("delivered")

    def _give_up(self) -> None:
        self.stop_timers()
        self.is_connected = False
        self._end_all("reset")

    def _end_all(self, delivery: Delivery) -> None:
        for number in list(self._waiting):
            self._end(number, delivery)
        self._packets.tidy(self)

    def _end(self, number: int, delivery: Delivery) -> None:
        if segment := self._waiting.pop(number, None):
            self._waiting_bytes -= segment.size
            segment.arrive(delivery)
