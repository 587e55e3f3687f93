"""What the nodes' events say of each operation: where a write got to, and who answered a read."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ringlab.cluster.commands.effects import Effect
from ringlab.host.events import (
    CorruptionFound,
    Event,
    FailurePolicyActed,
    MemtableFlushed,
    MessageDropped,
    MessageExpired,
    MessageReceived,
    MessageSent,
    ReadServed,
    ReplicaFailed,
    WriteCoordinated,
    WriteStored,
)
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.history import History, Op

_ROUNDING = 2e-6  # In seconds. The history's times and the events' times are rounded separately.
_ACKNOWLEDGING = 0.005  # In seconds: more than a real node takes to acknowledge a write that it stored.
_NUDGE_US, _MOST_NUDGES = 1e-4, 9_999
_OF_STORAGE = (MemtableFlushed, CorruptionFound, FailurePolicyActed)

E = TypeVar("E", bound=Event)
M = TypeVar("M", MessageSent, MessageReceived, MessageDropped, MessageExpired)


@dataclass(frozen=True)
class WriteTrace:
    """Where one write went: its timestamp, its replicas, and when each of them stored it."""

    op: Op
    attempt: WriteCoordinated  # Among the attempts that were stored, the one with the highest timestamp.
    replicas: list[str]
    stored: dict[str, list[float]]  # By replica, the times at which it stored the write.
    events: list[WriteStored]

    @property
    def timestamp(self) -> int:
        return _timestamp(self.attempt)

    def stored_by(self, node: str, moment: float) -> float | None:
        """The last time before this moment that the node stored it."""
        return max((at for at in self.stored.get(node, ()) if at <= moment), default=None)


class Evidence:
    """The events and faults of one run, indexed so that an explanation can look up any operation.

    The indexes hold positions in `events`. An event is loaded when it is first asked for, so a long run has
    in memory only those that its explanations need.
    """

    def __init__(
        self, history: History, events: Sequence[Event], began_us: int, incidents: list[Incident]
    ) -> None:
        self._events = events
        self._began_us = began_us
        self.incidents = [incident for incident in incidents if incident.status != "failed"]
        self._stamped: dict[Any, dict[int, list[Op]]] = defaultdict(dict)  # By key, then timestamp.
        # An operation's events form a chain. It begins at the last, and each names the one before, or -1.
        self._last = array("i", [-1]) * (max((op.id for op in history.ops), default=0) + 1)
        self._previous = array("i", [-1]) * len(events)
        self._storings: dict[str, dict[int, array[int]]] = defaultdict(dict)  # By key, then timestamp.
        self._storage_events: dict[str, array[int]] = defaultdict(partial(array, "i"))  # By node.
        self._ranks = array("H", [0]) * len(events)  # How many events came before it in its microsecond.
        self._index(history)

        self._loaded: dict[int, Event] = {}  # By position.
        self._nudges: dict[int, float] = {}  # By a loaded event's identity.
        self._traces: dict[int, list[Event]] = {}
        self._write_traces: dict[int, WriteTrace | None] = {}

    def _index(self, history: History) -> None:
        ops, time_us, rank = {op.id: op for op in history.ops}, None, 0
        for position, event in enumerate(self._events):
            if event.time_us == time_us:
                self._ranks[position] = rank = min(rank + 1, _MOST_NUDGES)
            else:
                time_us, rank = event.time_us, 0
            if isinstance(event, WriteStored):
                for timestamp in event.timestamps:
                    self._storings[event.key].setdefault(timestamp, array("i")).append(position)
            elif isinstance(event, _OF_STORAGE):
                self._storage_events[event.node].append(position)
            elif op := ops.get(event.trace):
                self._previous[position], self._last[op.id] = self._last[op.id], position
                if isinstance(event, WriteCoordinated):
                    tied = self._stamped[op.key].setdefault(_timestamp(event), [])
                    if not any(other is op for other in tied):
                        tied.append(op)

    def _load(self, position: int) -> Any:
        if position not in self._loaded:
            self._loaded[position] = event = self._events[position]
            self._nudges[id(event)] = self._ranks[position] * _NUDGE_US
        return self._loaded[position]

    @contextmanager
    def briefly(self) -> Iterator[None]:
        """Unloads what the block has loaded. The block must not keep any event or `WriteTrace`."""
        caches: list[dict[int, Any]] = [self._loaded, self._nudges, self._traces, self._write_traces]
        sizes = list(map(len, caches))
        try:
            yield
        finally:
            for cache, size in zip(caches, sizes, strict=True):
                while len(cache) > size:
                    cache.popitem()

    def time(self, event: Event) -> float:
        """Returns the event's time in the history's seconds.

        Events of the same microsecond are nudged apart, so that sorting by time keeps their order.
        """
        return (event.time_us - self._began_us + self._nudges.get(id(event), 0.0)) / 1e6

    def trace(self, op: Op) -> list[Event]:
        if op.id not in self._traces:
            events, position = [], self._last[op.id] if op.id < len(self._last) else -1
            while position >= 0:
                events.append(self._load(position))
                position = self._previous[position]
            self._traces[op.id] = events[::-1]
        return self._traces[op.id]

    def find(self, op: Op, kind: type[E], node: str | None = None) -> list[E]:
        """Returns the operation's events of one kind, from one node or from all."""
        return [each for each in self.trace(op) if isinstance(each, kind) and node in (None, each.node)]

    def mutations(self, op: Op, kind: type[M], node: str | None = None) -> list[M]:
        """Like `find`, but only for the messages that carry the write itself."""
        return [each for each in self.find(op, kind, node) if each.message == "mutation"]

    def arrivals(self, op: Op, node: str | None = None) -> list[Event]:
        """Returns the events in which a write reached a node: as its coordinator, or in a message."""
        return [*self.find(op, WriteCoordinated, node), *self.mutations(op, MessageReceived, node)]

    def in_storage(self, node: str, kind: type[E], start: float, end: float) -> list[E]:
        """Returns the node's storage events of this kind between these moments."""
        events = map(self._load, self._storage_events[node])
        return [each for each in events if isinstance(each, kind) and start <= self.time(each) <= end]

    def stamped(self, key: object) -> dict[int, list[Op]]:
        """The writes to a key, by timestamp."""
        return self._stamped[key]

    def answers(self, read: Op) -> dict[str, ReadServed]:
        """Returns, by replica, its last answer that reached the read's last coordinator in time."""
        received = [
            each
            for each in self.find(read, MessageReceived, read.node)
            if self.time(each) <= read.end + _ROUNDING
        ]
        replies = [each for each in received if each.message != "read"]
        heard = {each.source: self.time(each) for each in replies}
        # The coordinator may be a replica too, and its own answer comes in no message. It may also have
        # served requests from an earlier attempt's coordinator. `owed` counts those, so as to skip them.
        owed = 0
        for event in self.trace(read):
            if event.node != read.node or self.time(event) > read.end + _ROUNDING:
                continue
            if isinstance(event, MessageReceived) and event.message == "read":
                owed += 1
            elif owed and isinstance(event, ReadServed | ReplicaFailed):
                owed -= 1
            elif isinstance(event, ReadServed):
                heard[read.node] = self.time(event)
        servings = sorted(self.find(read, ReadServed), key=lambda each: each.node)
        return {each.node: each for each in servings if self.time(each) <= heard.get(each.node, -1)}

    def write_trace(self, op: Op | None) -> WriteTrace | None:
        """Returns where a write went, or None if no coordinator sent it anywhere."""
        if op and op.id not in self._write_traces:
            self._write_traces[op.id] = self._follow(op)
        return self._write_traces[op.id] if op else None

    def _follow(self, op: Op) -> WriteTrace | None:
        attempts = self.find(op, WriteCoordinated)
        if not attempts:
            return None
        storings = {_timestamp(attempt): self._storings_of(op, attempt) for attempt in attempts}
        best = max(attempts, key=lambda each: (bool(storings[_timestamp(each)]), _timestamp(each)))
        events = sorted((each for some in storings.values() for each in some), key=self.time)
        stored: dict[str, list[float]] = {}
        for event in events:
            stored.setdefault(event.node, []).append(self.time(event))
        replicas = sorted({node for attempt in attempts for node in attempt.replicas})
        return WriteTrace(op, best, replicas, stored, events)

    def _storings_of(self, op: Op, attempt: WriteCoordinated) -> list[WriteStored]:
        """Returns the events in which replicas stored this attempt.

        Such an event names only a key and a timestamp. If several writes share both, this write's event on
        a node is taken to be the first one after the write arrived there.
        """
        storings = list(map(self._load, self._storings[attempt.key].get(_timestamp(attempt), ())))
        if len(self._stamped[op.key][_timestamp(attempt)]) == 1:
            return storings
        arrivals = self.arrivals(op)
        arrivals = [each for each in arrivals if not self.find(op, ReplicaFailed, each.node)]
        own = []
        hints = [each for each in self.find(op, MessageReceived) if each.message == "hint"]
        for arrival in [*arrivals, *hints]:
            node, at = arrival.node, self.time(arrival)
            if isinstance(arrival, MessageReceived):
                replies = [each for each in self.find(op, MessageSent, node) if each.id == arrival.id]
                if not replies:
                    continue
                # A replica acknowledges as it stores. On a slow disk, this skips the writes queued ahead.
                at = max(at, self.time(replies[0]) - _ACKNOWLEDGING)
            first = next((each for each in storings if each.node == node and self.time(each) >= at), None)
            if first and not any(
                at <= each.start and each.strikes(node, Effect.CRASHES)
                for each in self.during(at, self.time(first))
            ):
                own.append(first)
        return own

    def during(self, start: float, end: float) -> list[Incident]:
        return [
            each for each in self.incidents if each.start <= end and (each.end is None or start <= each.end)
        ]


def _timestamp(attempt: WriteCoordinated) -> int:
    """An update that holds nothing has no timestamp. It is filed under zero."""
    return attempt.timestamp or 0
