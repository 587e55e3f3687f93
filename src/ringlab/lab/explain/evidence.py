"""What the nodes' events say of each operation: where a write got to, and who answered a read."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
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
    """The events and faults of one run, indexed so that an explanation can look up any operation."""

    def __init__(
        self, history: History, events: list[Event], began_us: int, incidents: list[Incident]
    ) -> None:
        self._began_us = began_us
        self.incidents = [incident for incident in incidents if incident.status != "failed"]
        self._traces: dict[int, list[Event]] = defaultdict(list)
        self._storings: dict[tuple[str, int], list[WriteStored]] = defaultdict(list)  # By key and timestamp.
        self._stamped: dict[Any, dict[int, list[Op]]] = defaultdict(dict)  # By key, then timestamp.
        self._storage_events: dict[str, list[Event]] = defaultdict(list)  # By node.
        self._write_traces: dict[int, WriteTrace | None] = {}
        self._nudges: dict[int, float] = {}  # By the event's identity.
        for before, event in pairwise(events):
            if event.time_us == before.time_us:
                self._nudges[id(event)] = self._nudges.get(id(before), 0.0) + 1e-4
        ops = {op.id: op for op in history.ops}
        for event in events:
            if isinstance(event, WriteStored):
                for timestamp in event.timestamps:
                    self._storings[event.key, timestamp].append(event)
            elif isinstance(event, (MemtableFlushed, CorruptionFound, FailurePolicyActed)):
                self._storage_events[event.node].append(event)
            elif op := ops.get(event.trace):
                self._traces[op.id].append(event)
                if isinstance(event, WriteCoordinated):
                    tied = self._stamped[op.key].setdefault(_timestamp(event), [])
                    if not any(other is op for other in tied):
                        tied.append(op)

    def time(self, event: Event) -> float:
        """Returns the event's time in the history's seconds.

        Events of the same microsecond are nudged apart, so that sorting by time keeps their order.
        """
        return (event.time_us - self._began_us + self._nudges.get(id(event), 0.0)) / 1e6

    def trace(self, op: Op) -> list[Event]:
        return self._traces[op.id]

    def find(self, op: Op, kind: type[E], node: str | None = None) -> list[E]:
        """Returns the operation's events of one kind, from one node or from all."""
        return [each for each in self._traces[op.id] if isinstance(each, kind) and node in (None, each.node)]

    def mutations(self, op: Op, kind: type[M], node: str | None = None) -> list[M]:
        """Like `find`, but only for the messages that carry the write itself."""
        return [each for each in self.find(op, kind, node) if each.message == "mutation"]

    def arrivals(self, op: Op, node: str | None = None) -> list[Event]:
        """Returns the events in which a write reached a node: as its coordinator, or in a message."""
        return [*self.find(op, WriteCoordinated, node), *self.mutations(op, MessageReceived, node)]

    def in_storage(self, node: str, kind: type[E], start: float, end: float) -> list[E]:
        """Returns the node's storage events of this kind between these moments."""
        events = self._storage_events[node]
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
        storings = self._storings[attempt.key, _timestamp(attempt)]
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
