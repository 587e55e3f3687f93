"""Turns one statement's events into the steps of a sequence diagram. It does no I/O.

No node reports the client's request or its answer, so those two are timed by the client.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from ringlab.host.events import (
    Event,
    MessageDropped,
    MessageReceived,
    RangeAggregated,
    ReadServed,
    WriteCoordinated,
)
from ringlab.host.faults.kinds import CLIENT
from ringlab.host.hops import Hop, hops
from ringlab.util.text import counted
from ringlab.web.console import Answer

MOST_STEPS = 30  # In a longer diagram, all the steps with the same label are drawn as one.

_REQUESTS = {"mutation": "write", "mutations": "write", "fold": "scatter"}
_REPLIES = {"fold": "gather", "read": "reply", "paxos_prepare": "promise", "paxos_propose": "vote"}
# An aggregate's ranges go out in overlapping waves. This orders the merged steps; all others count as 2.
_PHASES = {"scatter": 1, "folds groups": 3, "gather": 4}


@dataclass
class SequenceArrow:
    """`count` messages from one party to another that met the same fate."""

    source: str
    target: str
    fate: Literal["arrived", "lost", "unheard"] = "unheard"  # Unheard means late, or sent to a dead node.
    took_ms: float = 0.0
    count: int = 1


@dataclass
class Mark:
    """A few words on one node's line."""

    node: str
    text: str
    count: int | None = None  # How many there are of the thing that `text` names.


@dataclass
class SequenceStep:
    """One row of the diagram."""

    label: str
    at_ms: float
    reply: bool = False
    arrows: list[SequenceArrow] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)


def build_sequence_diagram(
    coordinator: str, consistency: str, answer: Answer, events: Sequence[Event]
) -> list[SequenceStep]:
    """Returns the client's request, what the nodes did, the answer, and then whatever happened later."""

    def at(time_us: int) -> float:
        return (time_us - answer.began_us) / 1e3

    lost = {event.to for event in events if isinstance(event, MessageDropped) and event.source}
    request = SequenceArrow(CLIENT, coordinator, "arrived" if answer.heard or events else "unheard")
    reply = SequenceArrow(coordinator, CLIENT, "arrived" if answer.heard else "unheard")
    for arrow in (request, reply):
        if arrow.target in lost:
            arrow.fate = "lost"
    last = SequenceStep(answer.error or _result(answer), at(answer.ended_us), True, [reply])
    if not answer.heard and reply.fate != "lost":
        last = SequenceStep(last.label, last.at_ms, marks=[Mark(CLIENT, "gives up")])

    events = sorted(events, key=lambda event: event.time_us)
    inner = [*_notes(events, at), *(_message(hop, at) for hop in hops(events))]
    inner.sort(key=lambda step: step.at_ms)
    before = _condensed([step for step in inner if step.at_ms <= last.at_ms])
    if answer.believed_down:
        marks = [Mark(node, "down") for node in answer.believed_down]
        before.append(SequenceStep("believes down", last.at_ms, marks=marks))
    after = _condensed([step for step in inner if step.at_ms > last.at_ms])
    return [SequenceStep(consistency, 0.0, arrows=[request]), *before, last, *after]


def _result(answer: Answer) -> str:
    return counted(len(answer.rows), "row") if answer.columns and not answer.text else "done"


def _message(hop: Hop, at: Callable[[int], float]) -> SequenceStep:
    """Places a request when it is sent, and a reply when it arrives, since only then does a reply count."""
    sent, end = hop.sent, hop.arrival or hop.drop
    if sent.verb == "failure":
        label = "failure"
    elif hop.request:
        label = _REPLIES.get(hop.request.verb, "ack")
    else:
        label = _REQUESTS.get(sent.verb, sent.verb.replace("_", " "))
    arrow = SequenceArrow(sent.node, sent.to)
    if end:
        arrow.fate = "arrived" if isinstance(end, MessageReceived) else "lost"
        arrow.took_ms = (end.time_us - sent.time_us) / 1e3
    moment = end if end and hop.request else sent
    return SequenceStep(label, at(moment.time_us), hop.request is not None, [arrow])


def _notes(events: Sequence[Event], at: Callable[[int], float]) -> Iterator[SequenceStep]:
    """Yields a step for each thing that a node did by itself."""
    for event in events:
        match event:
            case WriteCoordinated():
                label, marks = "finds replicas", [Mark(name, "replica") for name in event.replicas]
            case ReadServed():
                label, marks = "serves rows", [Mark(event.node, "row", event.rows)]
            case RangeAggregated():
                label, marks = "folds groups", [Mark(event.node, "group", event.groups)]
            case Event(step=(label, template)):
                marks = [Mark(event.node, template.format_map(event.details))]
            case _:
                continue
        yield SequenceStep(label, at(event.time_us), marks=marks)


def _condensed(steps: list[SequenceStep]) -> list[SequenceStep]:
    """Merges adjacent steps with the same label. In a long diagram or a scatter, it merges all such steps."""
    labels = [step.label for step in steps]
    changes = sum(a != b for a, b in pairwise(labels))
    if changes >= MOST_STEPS or not _PHASES.keys().isdisjoint(labels):
        order = list(dict.fromkeys(labels))
        steps = sorted(steps, key=lambda step: (_PHASES.get(step.label, 2), order.index(step.label)))
    merged: list[SequenceStep] = []
    for step in steps:
        if merged and merged[-1].label == step.label:
            merged[-1].arrows += step.arrows
            merged[-1].marks += step.marks
        else:
            merged.append(step)
    for step in merged:
        step.arrows, step.marks = _bundled(step.arrows), _summed(step.marks)
    return merged


def _bundled(arrows: list[SequenceArrow]) -> list[SequenceArrow]:
    bundles: dict[tuple[str, str, str], SequenceArrow] = {}
    for arrow in arrows:
        bundle = bundles.setdefault((arrow.source, arrow.target, arrow.fate), arrow)
        if bundle is not arrow:
            bundle.count += 1
            bundle.took_ms = max(bundle.took_ms, arrow.took_ms)
    return list(bundles.values())


def _summed(marks: list[Mark]) -> list[Mark]:
    """Merges the marks into one for each node, adding up their counts."""
    sums: dict[str, Mark] = {}
    for mark in marks:
        total = sums.setdefault(mark.node, Mark(mark.node, mark.text))
        if mark.count is not None:
            total.count = (total.count or 0) + mark.count
        elif mark.text not in total.text.split(", "):
            total.text += f", {mark.text}"
    return list(sums.values())
