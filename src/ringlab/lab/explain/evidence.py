"""What the nodes' events say of each operation: where a write got to, and who answered a read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ringlab.host.events import Event
from ringlab.lab.experiment.timeline import Incident, TimelineStep
from ringlab.lab.history import History, Op
from ringlab.ring.ring import Member

_ROUNDING = 2e-6  # The history's clock and the events' are rounded apart.
_ACKNOWLEDGING = 0.005  # More than a real node takes from storing a write to saying so.


@dataclass(frozen=True)
class WriteTrace:
    """Of one write."""

    op: Op
    stamping: Event  # Of its attempts, the one with the highest timestamp that was stored.
    replicas: list[str]
    stored: dict[str, list[float]]  # When, by replica.
    events: list[Event]

    @property
    def timestamp(self) -> int:
        return int(self.stamping.details["timestamp"])

    def stored_by(self, node: str, moment: float) -> float | None:
        """The last time before this moment that the node stored it."""
        return max((at for at in self.stored.get(node, ()) if at <= moment), default=None)


class Evidence:
    def __init__(
        self,
        history: History,
        events: list[Event],
        began_us: int,
        incidents: list[Incident],
        members: Iterable[Member],
    ) -> None:
        self._began_us = began_us
        self.incidents = [incident for incident in incidents if incident.status != "failed"]
        self._places = {each.name: {each.datacenter, each.rack} for each in members}
        self._traces: dict[int, list[Event]] = defaultdict(list)
        self._storings: dict[tuple[str, int], list[Event]] = defaultdict(list)  # By key and timestamp.
        self._stamped: dict[Any, dict[int, list[Op]]] = defaultdict(dict)  # By key, then timestamp.
        self._upkeep: dict[tuple[str, str], list[Event]] = defaultdict(list)  # By node and kind.
        self._journeys: dict[int, WriteTrace | None] = {}
        self._nudges: dict[int, float] = {}  # By the event's identity.
        for before, event in pairwise(events):
            if event.time_us == before.time_us:
                self._nudges[id(event)] = self._nudges.get(id(before), 0.0) + 1e-4
        ops = {op.id: op for op in history.ops}
        for event in events:
            details = event.details
            if event.kind == "stored":
                for timestamp in details["timestamps"]:
                    self._storings[details["key"], timestamp].append(event)
            elif event.kind in ("flushed", "corruption"):
                self._upkeep[event.node, event.kind].append(event)
            elif op := ops.get(details.get("trace", 0)):
                self._traces[op.id].append(event)
                if event.kind == "coordinated":
                    twins = self._stamped[op.key].setdefault(details["timestamp"], [])
                    twins += [] if any(twin is op for twin in twins) else [op]

    def time(self, event: Event) -> float:
        """In the history's seconds. Events of one microsecond are nudged apart, to keep their order."""
        return (event.time_us - self._began_us + self._nudges.get(id(event), 0.0)) / 1e6

    def trace(self, op: Op) -> list[Event]:
        return self._traces[op.id]

    def find(self, op: Op, kind: str, node: str | None = None, **details: object) -> list[Event]:
        return [
            event
            for event in self._traces[op.id]
            if event.kind == kind and node in (None, event.node) and details.items() <= event.details.items()
        ]

    def upkeep(self, node: str, kind: str, start: float, end: float) -> list[Event]:
        """The node's `flushed` or `corruption` events between these moments."""
        return [each for each in self._upkeep[node, kind] if start <= self.time(each) <= end]

    def stamped(self, key: object) -> dict[int, list[Op]]:
        """The writes to a key, by timestamp."""
        return self._stamped[key]

    def answers(self, read: Op) -> dict[str, Event]:
        """Each replica's last serving of the read that the last coordinator heard of in time."""
        received = [
            each for each in self.find(read, "received", read.node) if self.time(each) <= read.end + _ROUNDING
        ]
        replies = [each for each in received if each.details["message"] != "read"]
        heard = {each.details["source"]: self.time(each) for each in replies}
        # An earlier coordinator's request is served or fails. What else it served, it served for itself.
        owed = 0
        for event in self.trace(read):
            if event.node != read.node or self.time(event) > read.end + _ROUNDING:
                continue
            if event.kind == "received" and event.details["message"] == "read":
                owed += 1
            elif owed and event.kind in ("served", "failed"):
                owed -= 1
            elif event.kind == "served":
                heard[read.node] = self.time(event)
        servings = sorted(self.find(read, "served"), key=lambda each: each.node)
        return {each.node: each for each in servings if self.time(each) <= heard.get(each.node, -1)}

    def journey(self, op: Op | None) -> WriteTrace | None:
        """None if no coordinator sent it anywhere."""
        if op and op.id not in self._journeys:
            self._journeys[op.id] = self._follow(op)
        return self._journeys[op.id] if op else None

    def _follow(self, op: Op) -> WriteTrace | None:
        attempts = self.find(op, "coordinated")
        if not attempts:
            return None
        storings = {attempt.details["timestamp"]: self._storings_of(op, attempt) for attempt in attempts}
        stamping = max(
            attempts, key=lambda each: (bool(storings[each.details["timestamp"]]), each.details["timestamp"])
        )
        events = sorted((each for some in storings.values() for each in some), key=self.time)
        stored: dict[str, list[float]] = {}
        for event in events:
            stored.setdefault(event.node, []).append(self.time(event))
        replicas = sorted({node for attempt in attempts for node in attempt.details["replicas"]})
        return WriteTrace(op, stamping, replicas, stored, events)

    def _storings_of(self, op: Op, attempt: Event) -> list[Event]:
        """A storing names only a timestamp. If writes share it, this one's follow its arrivals."""
        storings = self._storings[attempt.details["key"], attempt.details["timestamp"]]
        if len(self._stamped[op.key][attempt.details["timestamp"]]) == 1:
            return storings
        arrivals = [*self.find(op, "coordinated"), *self.find(op, "received", message="mutation")]
        arrivals = [each for each in arrivals if not self.find(op, "failed", each.node)]
        own = []
        for arrival in [*arrivals, *self.find(op, "received", message="hint")]:
            node, at = arrival.node, self.time(arrival)
            # A replica acknowledges as it stores, so on a slow disk this skips the writes that were ahead.
            replies = self.find(op, "sent", node, id=arrival.details.get("id"))
            if arrival.kind == "received" and not replies:
                continue
            at = max(at, self.time(replies[0]) - _ACKNOWLEDGING) if replies else at
            first = next((each for each in storings if each.node == node and self.time(each) >= at), None)
            if first and not any(
                each.step.command == "kill" and at <= each.start and self.strikes(each.step, node)
                for each in self.during(at, self.time(first))
            ):
                own.append(first)
        return own

    def during(self, start: float, end: float) -> list[Incident]:
        return [
            each for each in self.incidents if each.start <= end and (each.end is None or start <= each.end)
        ]

    def strikes(self, step: TimelineStep, node: str) -> bool:
        return any(self._includes(target, node) for target in step.arguments)

    def lies_between(self, step: TimelineStep, source: str, target: str) -> bool:
        """Whether this partition or link fault touches a mutation from the one node to the other."""
        sides = step.arguments
        if step.command == "link":
            ways = [sides, sides[::-1]] if step.options.get("both_ways") else [sides]
            return "mutation" in ",".join(step.options.get("kind", ["mutation"])).lower() and any(
                self._includes(near, source) and self._includes(far, target) for near, far in ways
            )
        if step.command != "partition":
            return False
        near, far = (
            next((at for at, side in enumerate(sides) if self._includes(side, node)), len(sides))
            for node in (source, target)
        )
        on_sides = len(sides) == 1 or max(near, far) < len(sides)
        return on_sides and (near < far if step.options.get("one_way") else near != far)

    def _includes(self, targets: str, node: str) -> bool:
        names = {node, "all", *self._places.get(node, ())}
        return any(set(word.strip().split("/")) <= names for word in targets.split(","))
