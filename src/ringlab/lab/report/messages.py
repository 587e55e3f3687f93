"""An anomaly's events, retold as messages between parties and notes on what each party did."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from ringlab.cluster.commands.effects import Effect
from ringlab.host.events import Event, MessageDropped, MessageSent, ReadServed, WriteCoordinated, WriteStored
from ringlab.host.faults.kinds import CLIENT
from ringlab.host.hops import hops
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.explain.explainer import Explanation
from ringlab.lab.history import Op
from ringlab.lab.running.record import RunRecord
from ringlab.util.text import counted

_REPLIES = {"ack": "ack", "read_reply": "reply"}
_UNANSWERED = ("ClientTimeout", "ConnectionLost", "NoHostAvailable", "ConnectionBusy")


class Party(NamedTuple):
    """A node or a client. Each has a vertical line in the diagram."""

    name: str
    is_client: bool = False  # The name cannot tell, since a user may name a client `n1`.


@dataclass
class Message:
    """An arrow from one party to another."""

    at: float
    op: object  # The operation or statement that it belongs to.
    source: Party
    target: Party
    label: str
    arrives: float | None  # None if the message never arrives.
    is_reply: bool = False


@dataclass
class Note:
    """A few words on one party's line, about something that it did."""

    at: float
    op: object
    party: Party
    label: str
    kind: Literal["stored", "other"] = "other"


class Narrator:
    """Chooses what the diagram of an anomaly shows. `Diagram` then decides where it goes."""

    def __init__(self, outcome: RunRecord) -> None:
        self._began_us = outcome.began_us
        self._evidence = outcome.evidence
        self._time = outcome.evidence.time
        self._one_cell = outcome.experiment.workload.one_cell

    def tell(self, explanation: Explanation) -> list[Message | Note]:
        """Returns the messages and notes in order of time. Within one instant, causes come first."""
        requests: list[Message | Note] = [*self._timestamp_notes(explanation)]
        notes: list[Message | Note] = [*self._storings(explanation)]
        messages: list[Message | Note] = []
        for op in explanation.ops:
            events = sorted(self._evidence.trace(op), key=self._time)
            if op.f == "inspect":
                notes += _holdings(op)
                continue
            requests += self._requests(op, events)
            notes += self._notes(op, events)
            messages += [*between_nodes(op, events, self._time), *self._answers(op, events)]
        return sorted([*requests, *notes, *messages], key=lambda each: each.at)

    def faults(self, explanation: Explanation) -> list[Incident]:
        """Returns the faults to draw. It omits those on uninvolved nodes, and a heal that ended nothing."""
        incidents = self._evidence.incidents
        nodes = {event.node for event in explanation.events}
        nodes |= {event.to for event in explanation.events if isinstance(event, MessageSent | MessageDropped)}
        return [
            each
            for each in incidents
            if not each.does(Effect.HEALS) or any(other.end == each.start for other in incidents)
            if each.concerns(nodes)
        ]

    def _timestamp_notes(self, explanation: Explanation) -> Iterator[Note]:
        """Notes each write's timestamp, if the timestamps are not in the order in which the writes began."""
        writes = list(filter(None, map(self._evidence.write_trace, explanation.ops)))
        if any(first.timestamp >= second.timestamp for first, second in pairwise(writes)):
            for write in writes:
                op, label = write.op, f"stamp {(write.timestamp - self._began_us) / 1e6:.4f} s"
                if op.timestamp is None:
                    yield Note(self._time(write.attempt) + 1e-9, op, Party(write.attempt.node), label)
                else:
                    yield Note(op.start - 1e-6, op, Party(op.client, True), label)

    def _requests(self, op: Op, events: list[Event]) -> Iterator[Message]:
        """No node reports a client's request, so each attempt is inferred from what its node did first."""
        client, label = Party(op.client, True), f"{op.name} at {op.consistency}"
        again = "another attempt" if op.speculative else "retry"
        attempts: dict[str, Event] = {}
        for event in events:
            match event:
                case MessageSent(message="read") | WriteCoordinated():
                    attempts.setdefault(event.node, event)
                case MessageDropped() if event.source == CLIENT:
                    attempts.setdefault(event.node, event)
        for number, (node, event) in enumerate(attempts.items()):
            at = self._time(event) if number else min(op.start, self._time(events[0]))
            arrives = None if isinstance(event, MessageDropped) else at
            yield Message(at, op, client, Party(node), again if number else label, arrives)
        if op.node and not attempts:
            yield Message(op.start, op, client, Party(op.node), label, op.start)

    def _answers(self, op: Op, events: list[Event]) -> Iterator[Message | Note]:
        client = Party(op.client, True)
        for event in events:
            if isinstance(event, MessageDropped) and event.to == CLIENT:
                yield Message(self._time(event), op, Party(event.node), client, "answer", None, True)
        if op.error in _UNANSWERED or not op.node:
            yield Note(op.end, op, client, str(op.error))
        else:
            yield Message(op.end, op, Party(op.node), client, op.error or _result(op), op.end, True)

    def _notes(self, op: Op, events: list[Event]) -> Iterator[Note]:
        for event in events:
            if isinstance(event, ReadServed):
                yield Note(self._time(event), op, Party(event.node), f"serves {self._served(op, event)}")
            elif event.note:
                yield Note(self._time(event), op, Party(event.node), event.note.format_map(event.details))

    def _served(self, read: Op, event: ReadServed) -> str:
        if event.timestamp is None:
            return "nothing"
        writes = self._evidence.stamped(read.key).get(event.timestamp, [])
        if not self._one_cell or not writes:
            return counted(event.rows, "row")
        return writes[0].name if len(writes) == 1 else "tied writes"

    def _storings(self, explanation: Explanation) -> Iterator[Note]:
        key = explanation.ops[-1].key
        for event in explanation.events:
            for timestamp in dict.fromkeys(event.timestamps) if isinstance(event, WriteStored) else ():
                # A replica reports only timestamps. If writes share one, the last to begin gets the note.
                at, writes = self._time(event), self._evidence.stamped(key).get(timestamp, [])
                op = next((op for op in reversed(writes) if op.start <= at), None)
                if op and op in explanation.ops:
                    yield Note(at, op, Party(event.node), f"stores {op.name}", "stored")


def between_nodes(op: object, events: list[Event], time: Callable[[Event], float]) -> Iterator[Message]:
    """Yields the messages among one operation's events. `time` gives an event's time in seconds."""
    for hop in hops(events):
        sent = hop.sent
        # The acknowledgement of a hint or a read repair has the same kind as the request it answers.
        reply = _REPLIES.get(sent.message, "ack" if hop.request else "")
        label = reply or (sent.verb if sent.message == "paxos" else sent.message).replace("_", " ")
        arrives = time(hop.arrival) if hop.arrival else None
        yield Message(time(sent), op, Party(sent.node), Party(sent.to), label, arrives, bool(reply))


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
