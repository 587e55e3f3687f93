"""An anomaly's events, retold as messages between parties and notes on what each party did."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from ringlab.host.events import Event
from ringlab.host.faults.kinds import CLIENT
from ringlab.lab.experiment.timeline import Incident
from ringlab.lab.explain.explainer import Explanation
from ringlab.lab.history import Op
from ringlab.lab.running.record import RunRecord
from ringlab.util.text import counted

_REPLIES = {"ack": "ack", "read_reply": "reply"}
_ON_NODES = ("kill", "stop", "start", "pause", "resume", "disk", "clock")
_UNANSWERED = ("ClientTimeout", "ConnectionLost", "NoHostAvailable")
_NOTES = {
    "expired": "too late: drops it",
    "failed": "could not store it",
    "speculated": "tries {replica} too",
    "digest_mismatch": "answers differ",
    "read_repaired": "repairs {replica}",
    "counter_led": "adds it to its shard",
    "paxos_promised": "promises",
    "paxos_accepted": "accepts",
    "paxos_refused": "refuses",
    "paxos_repaired": "finishes an earlier cas",
    "hint_stored": "keeps hint for {target}",
    "hint_skipped": "no hint for {target}",
    "hint_expired": "hint for {target} expired",
}


class Party(NamedTuple):
    name: str
    is_client: bool = False  # A user may well name a client `n1`.


@dataclass
class Message:
    at: float
    op: Op
    source: Party
    target: Party
    label: str
    arrives: float | None  # None if it never does.
    is_reply: bool = False


@dataclass
class Note:
    at: float
    op: Op
    party: Party
    label: str
    kind: Literal["stored", "other"] = "other"


class Narrator:
    def __init__(self, outcome: RunRecord) -> None:
        self._began_us = outcome.began_us
        self._evidence = outcome.evidence
        self._time = outcome.evidence.time
        self._one_cell = outcome.experiment.workload.one_cell

    def tell(self, explanation: Explanation) -> list[Message | Note]:
        """In order of time. What happens at one instant is in order of cause."""
        requests: list[Message | Note] = [*self._stampings(explanation)]
        notes: list[Message | Note] = [*self._storings(explanation)]
        messages: list[Message | Note] = []
        for op in explanation.ops:
            events = sorted(self._evidence.trace(op), key=self._time)
            if op.f == "inspect":
                notes += _holdings(op)
                continue
            requests += self._requests(op, events)
            notes += self._notes(op, events)
            messages += [*self._between_nodes(op, events), *self._answers(op, events)]
        return sorted([*requests, *notes, *messages], key=lambda each: each.at)

    def faults(self, explanation: Explanation) -> list[Incident]:
        """Without those on nodes that play no part, or a healing that found nothing to heal."""
        incidents = self._evidence.incidents
        nodes = {
            name for event in explanation.events for name in (event.node, event.details.get("to")) if name
        }
        return [
            each
            for each in incidents
            if each.step.command != "heal" or any(other.end == each.start for other in incidents)
            if each.step.command not in _ON_NODES or any(self._evidence.strikes(each.step, n) for n in nodes)
        ]

    def _stampings(self, explanation: Explanation) -> Iterator[Note]:
        """Timestamps, on the run's clock, if they do not follow the order in which the writes began."""
        writes = list(filter(None, map(self._evidence.journey, explanation.ops)))
        if any(first.timestamp >= second.timestamp for first, second in pairwise(writes)):
            for write in writes:
                op, label = write.op, f"stamp {(write.timestamp - self._began_us) / 1e6:.4f} s"
                if op.timestamp is None:
                    yield Note(self._time(write.stamping) + 1e-9, op, Party(write.stamping.node), label)
                else:
                    yield Note(op.start - 1e-6, op, Party(op.client, True), label)

    def _requests(self, op: Op, events: list[Event]) -> Iterator[Message]:
        """No node reports a client's request, so each attempt is told from what its coordinator did first."""
        client, label = Party(op.client, True), f"{op.name} at {op.consistency}"
        attempts: dict[str, Event] = {}
        for event in events:
            asks = event.kind == "sent" and event.details["message"] == "read"
            if asks or event.kind == "coordinated" or event.details.get("source") == CLIENT:
                attempts.setdefault(event.node, event)
        for number, (node, event) in enumerate(attempts.items()):
            at = self._time(event) if number else min(op.start, self._time(events[0]))
            arrives = None if event.kind == "dropped" else at
            yield Message(at, op, client, Party(node), "retry" if number else label, arrives)
        if op.node and not attempts:
            yield Message(op.start, op, client, Party(op.node), label, op.start)

    def _answers(self, op: Op, events: list[Event]) -> Iterator[Message | Note]:
        client = Party(op.client, True)
        for event in events:
            if event.kind == "dropped" and event.details["to"] == CLIENT:
                yield Message(self._time(event), op, Party(event.node), client, "answer", None, True)
        if op.error in _UNANSWERED or not op.node:
            yield Note(op.end, op, client, str(op.error))
        else:
            yield Message(op.end, op, Party(op.node), client, op.error or _result(op), op.end, True)

    def _between_nodes(self, op: Op, events: list[Event]) -> list[Message]:
        sent: dict[tuple[str, str, int], Message] = {}
        for event in events:
            details = event.details
            if event.kind == "sent":
                kind, target = details["message"], details["to"]
                # The acknowledgement of a hint or a read repair goes by the name of what it answers.
                reply = _REPLIES.get(kind, "ack" if (target, event.node, details["id"]) in sent else "")
                label = reply or kind.replace("_", " ")
                sent[event.node, target, details["id"]] = Message(
                    self._time(event), op, Party(event.node), Party(target), label, None, bool(reply)
                )
            elif event.kind in ("received", "expired"):
                message = sent.get((details["source"], event.node, details["id"]))
                if message and message.arrives is None:
                    message.arrives = self._time(event)
        return list(sent.values())

    def _notes(self, op: Op, events: list[Event]) -> Iterator[Note]:
        for event in events:
            if event.kind == "served":
                yield Note(self._time(event), op, Party(event.node), f"serves {self._served(op, event)}")
            elif event.kind in _NOTES:
                yield Note(
                    self._time(event), op, Party(event.node), _NOTES[event.kind].format(**event.details)
                )

    def _served(self, read: Op, event: Event) -> str:
        writes = self._evidence.stamped(read.key).get(event.details["timestamp"], [])
        if event.details["timestamp"] is None:
            return "nothing"
        if not self._one_cell or not writes:
            return counted(event.details["rows"], "row")
        return writes[0].name if len(writes) == 1 else "tied writes"

    def _storings(self, explanation: Explanation) -> Iterator[Note]:
        key = explanation.ops[-1].key
        for event in explanation.events:
            for timestamp in dict.fromkeys(event.details["timestamps"]) if event.kind == "stored" else ():
                # A replica reports only timestamps. Of tied writes, this is taken for the last to begin.
                at, writes = self._time(event), self._evidence.stamped(key).get(timestamp, [])
                op = next((op for op in reversed(writes) if op.start <= at), None)
                if op and op in explanation.ops:
                    yield Note(at, op, Party(event.node), f"stores {op.name}", "stored")


def _holdings(inspection: Op) -> Iterator[Note]:
    for node, items in inspection.value.items() if isinstance(inspection.value, dict) else ():
        held = items[0].rpartition(" @")[0] if len(items) == 1 else counted(len(items), "item")
        yield Note(inspection.start, inspection, Party(node), f"ends with {held if items else 'nothing'}")


def _result(op: Op) -> str:
    if op.f != "read":
        return "ok"
    if isinstance(op.value, list) and len(op.value) > 3:
        return f"returns {len(op.value):,} elements"
    return f"returns {'nothing' if op.value is None else op.value}"
