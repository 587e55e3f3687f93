"""One statement's events, retold as the steps of a diagram. No I/O.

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

MOST_STEPS = 30  # Past this, steps of one name are drawn as one.

_REQUESTS = {"mutation": "write", "mutations": "write", "fold": "scatter"}
_REPLIES = {"fold": "gather", "read": "reply", "paxos_prepare": "promise", "paxos_propose": "vote"}
# Ranges go out in waves, which overlap. Drawn as one, a scatter comes first and its gather last.
_PHASES = {"scatter": 1, "folds groups": 3, "gather": 4}


@dataclass
class SequenceArrow:
    source: str
    target: str
    fate: Literal["arrived", "lost", "unheard"] = "unheard"  # Unheard: on its way, or sent to a dead node.
    took_ms: float = 0.0
    count: int = 1


@dataclass
class Mark:
    node: str
    text: str
    count: int | None = None  # Of the things that `text` names.


@dataclass
class SequenceStep:
    label: str
    at_ms: float
    reply: bool = False
    arrows: list[SequenceArrow] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)


def build_sequence_diagram(
    coordinator: str, consistency: str, answer: Answer, events: Sequence[Event]
) -> list[SequenceStep]:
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
    after = _condensed([step for step in inner if step.at_ms > last.at_ms])
    return [SequenceStep(consistency, 0.0, arrows=[request]), *before, last, *after]


def _result(answer: Answer) -> str:
    return counted(len(answer.rows), "row") if answer.columns else "done"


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
    """Neighbours of one name become one step; in a long story or a scatter, all of one name do."""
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
    """One for each node."""
    sums: dict[str, Mark] = {}
    for mark in marks:
        total = sums.setdefault(mark.node, Mark(mark.node, mark.text))
        if mark.count is not None:
            total.count = (total.count or 0) + mark.count
        elif mark.text not in total.text.split(", "):
            total.text += f", {mark.text}"
    return list(sums.values())
