"""Why an anomaly happened, from the nodes' events: where the write got to, and what the read was told."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ringlab.host.events import Event
from ringlab.lab.checks.findings import Anomaly, span
from ringlab.lab.history import History, Op
from ringlab.lab.timeline import Incident


@dataclass(frozen=True)
class Explanation:
    lines: list[str]  # The last names the cause.
    ops: list[Op]  # Those that take part, in order of time.
    events: list[Event]  # Theirs, and each storing of their writes: all that a diagram needs.


@dataclass(frozen=True)
class _Journey:
    """Of one write."""

    op: Op
    timestamps: list[int]  # One, unless coordinators stamped each attempt.
    replicas: list[str]
    stored: dict[str, list[Event]]  # By replica.


class Explainer:
    def __init__(
        self,
        history: History,
        events: list[Event],
        began_us: int,
        incidents: list[Incident],
        skews: Mapping[str, float],
        one_cell: bool,
    ) -> None:
        self._history = history
        self._began_us = began_us
        self._incidents = [incident for incident in incidents if not incident.error]
        self._skews = skews
        self._one_cell = one_cell
        self._traces: dict[Any, list[Event]] = defaultdict(list)
        self._storings: dict[tuple[Any, Any], list[Event]] = defaultdict(list)  # By key and timestamp.
        self._stamped: dict[tuple[Any, Any], list[Op]] = defaultdict(list)  # By an op's key, and timestamp.
        ops = {op.id: op for op in history.ops}
        for event in events:
            details: Mapping[str, Any] = event.details
            if event.kind == "stored":
                for timestamp in details["timestamps"]:
                    self._storings[details["key"], timestamp].append(event)
            elif op := ops.get(details.get("trace", 0)):
                self._traces[op.id].append(event)
                if event.kind == "coordinated":
                    self._stamped[op.key, details["timestamp"]].append(op)

    def explain(self, anomaly: Anomaly) -> Explanation:
        read = anomaly.op
        missed = self._journey(anomaly.missed or (self._unshared(read) if read.f == "inspect" else None))
        seen = self._journey(anomaly.seen or (self._winner(read, missed) if missed else None))
        lines = list(self._tell(missed, read)) if missed else []
        if read.f == "inspect":
            lines += ["No hint, read or repair brought it to the others."] if missed else []
        else:
            lines += self._answers(read)
            lines += (
                self._cause(read, missed, seen) if missed else list(self._tell(seen, read)) if seen else []
            )
        journeys = [journey for journey in (seen, missed) if journey]
        ops = sorted(
            {op.id: op for op in [*(each.op for each in journeys), read]}.values(), key=lambda op: op.id
        )
        events = [event for op in ops for event in self._traces[op.id]]
        events += [event for each in journeys for stored in each.stored.values() for event in stored]
        unique = {id(event): event for event in events}.values()
        return Explanation(lines, ops, sorted(unique, key=lambda event: event.time_us))

    def _time(self, event: Event) -> float:
        return (event.time_us - self._began_us) / 1e6

    def _of(self, op: Op, kind: str, **details: object) -> list[Event]:
        matching = (event for event in self._traces[op.id] if event.kind == kind)
        return [event for event in matching if details.items() <= event.details.items()]

    def _journey(self, op: Op | None) -> _Journey | None:
        attempts: list[Any] = [event.details for event in self._of(op, "coordinated")] if op else []
        if op is None or not attempts:
            return None
        timestamps = list(dict.fromkeys(attempt["timestamp"] for attempt in attempts))
        stored: dict[str, list[Event]] = {
            replica: [] for attempt in attempts for replica in attempt["replicas"]
        }
        replicas = list(stored)
        for timestamp in timestamps:
            for event in self._storings[attempts[0]["key"], timestamp]:
                stored.setdefault(event.node, []).append(event)
        return _Journey(op, timestamps, replicas, stored)

    def _tell(self, write: _Journey, read: Op) -> Iterator[str]:
        op = write.op
        fate = f"was acknowledged at {op.consistency}" if op.status == "ok" else f"ended in {op.error}"
        yield f"{op}, stamped {write.timestamps[-1]}, went through {op.node} and {fate} at {op.end:.3f} s."
        holders = [node for node in sorted(write.stored) if self._held_at(write, node, read)]
        if holders:
            yield f"{_listed(holders)} had stored it by the time of the {read.f}."
        for node in write.replicas:
            if node not in holders:
                yield f"{node} had not: {self._why_not(write, node, read)}."

    def _held_at(self, write: _Journey, node: str, read: Op) -> Event | None:
        """Its last storing before the node answered the read."""
        answers = [self._time(event) for event in self._of(read, "served") if event.node == node]
        moment = answers[0] if answers else read.start
        return next((e for e in reversed(write.stored.get(node, [])) if self._time(e) <= moment), None)

    def _why_not(self, write: _Journey, node: str, read: Op) -> str:
        op = write.op
        if lost := self._of(op, "dropped", to=node, message="mutation"):
            why = f"the mutation from {lost[0].node} was lost{self._during(lost[0], 'partition', 'link')}"
        elif not (sent := self._of(op, "sent", to=node, message="mutation")) and node != op.node:
            why = f"{op.node} had marked it down, and sent it nothing"
        elif failures := [event for event in self._of(op, "failed") if event.node == node]:
            why = f"it could not store it ({failures[0].details['error']})"
        elif not sent:
            why = "its disk had not synced it"
        elif not (arrivals := [e for e in self._of(op, "received", message="mutation") if e.node == node]):
            during = self._during(sent[0], "kill", "stop", "pause", "link")
            why = f"the mutation from {sent[0].node} never arrived{during}"
        elif self._time(arrivals[0]) > read.start:
            during = self._during(sent[0], "link", "pause")
            why = f"the mutation from {sent[0].node} was still on its way{during}"
        else:
            why = f"its disk had not synced it{self._during(arrivals[0], 'disk')}"
        if hints := self._of(op, "hint_stored", target=node):
            expired = self._of(op, "hint_expired", target=node)
            why += f"; {hints[0].node} kept a hint" + (", which expired" if expired else "")
        elif skipped := self._of(op, "hint_skipped", target=node):
            why += f"; no hint was kept, as {skipped[0].details['reason']}"
        later = write.stored[node]
        return why + (f"; it got there at {self._time(later[0]):.3f} s" if later else "")

    def _during(self, event: Event, *commands: str) -> str:
        at = self._time(event)
        standing = [
            str(each.step)
            for each in self._incidents
            if each.step.command in commands and each.start <= at and (each.end is None or at <= each.end)
        ]
        return f" during {_listed(standing)}" if standing else ""

    def _answers(self, read: Op) -> list[str]:
        first = {event.node: event for event in reversed(self._of(read, "served"))}
        if not first:
            return []
        answers = [
            f"{node} had {self._version(read, event.details['timestamp'])}" if self._one_cell else node
            for node, event in sorted(first.items())
        ]
        asked = f"{read} at {read.start:.3f} s went through {read.node} at {read.consistency}"
        return [
            f"{asked}: {_listed(answers)}." if self._one_cell else f"{asked}, which asked {_listed(answers)}."
        ]

    def _version(self, read: Op, timestamp: object) -> str:
        writes = self._stamped[read.key, timestamp]
        return (
            "nothing"
            if timestamp is None
            else " or ".join(dict.fromkeys(map(str, writes))) or f"timestamp {timestamp}"
        )

    def _winner(self, read: Op, missed: _Journey) -> Op | None:
        """In a cell that holds a whole set: the first write to replace the missed one."""
        if not self._one_cell or read.f == "inspect":
            return None
        later = [
            (stamp, ops[0])
            for (key, stamp), ops in self._stamped.items()
            if key == read.key and ops and stamp > missed.timestamps[-1]
        ]
        return min(later, key=lambda each: each[0])[1] if later and self._history.model == "set" else None

    def _cause(self, read: Op, missed: _Journey, seen: _Journey | None) -> list[str]:
        asked = sorted({event.node for event in self._of(read, "served")})
        holders = [node for node in asked if self._held_at(missed, node, read)]
        if (
            seen
            and seen.timestamps[-1] >= missed.timestamps[-1]
            and (holders or self._history.model == "register")
        ):
            return [self._outranked(missed, seen)]
        if not holders:
            return (
                [f"Cause: the read asked only {_listed(asked)}, where the {missed.op.f} had not arrived."]
                if asked
                else []
            )
        since = min(self._time(missed.stored[node][0]) for node in holders)
        culprits = [each for each in self._incidents if since <= each.start <= read.end and _can_forget(each)]
        faults = _listed([f"{each.step} at {each.start:.3f} s" for each in culprits])
        if missed.op.f in ("delete", "remove") and not culprits:
            return [f"Cause: the tombstone on {_listed(holders)} was past gc_grace, and hid nothing."]
        if not culprits:
            return [f"Cause: {_listed(holders)} had stored it, but the answer used lacked it."]
        return [f"Cause: {_listed(holders)} had stored it, and lost it to {faults}."]

    def _outranked(self, missed: _Journey, seen: _Journey) -> str:
        lead = (seen.timestamps[-1] - missed.timestamps[-1]) / 1e6
        if not lead:
            return f"Cause: {seen.op} has the same timestamp, and in each cell the greater bytes win a tie."
        cause = f"Cause: the timestamp of {seen.op}, {seen.timestamps[-1]}, is {span(lead)} higher, so it won"
        if seen.op.start >= missed.op.start:
            return (
                f"{cause}. It was computed from a read that lacked the other."
                if self._history.model == "set"
                else f"{cause}."
            )
        if seen.op.timestamp is None or missed.op.timestamp is None:
            return (
                f"{cause} though it began first: {seen.op.node} stamped it, and {missed.op.node} the other."
            )
        ahead = self._skews.get(seen.op.client, 0.0) - self._skews.get(missed.op.client, 0.0)
        clocks = f"{seen.op.client}'s clock is {span(ahead)} ahead of {missed.op.client}'s"
        return f"{cause} though it began first: {clocks}."

    def _unshared(self, inspection: Op) -> Op | None:
        """The last write to the key that some replica stored and another never did."""
        for op in reversed(self._history.by_key[inspection.key]):
            journey = self._journey(op)
            if journey and any(journey.stored.values()) and not all(journey.stored.values()):
                return op
        return None


def _can_forget(incident: Incident) -> bool:
    return (
        bool(incident.step.options.keys() & {"power_loss", "wipe", "corrupt"})
        or incident.step.command == "remove"
    )


def _listed(words: list[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
