"""One statement's events, retold as the steps of a diagram. No I/O.

No node reports the client's request or its answer, so those two are timed by the client.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from ringlab.host.events import Event
from ringlab.host.faults.kinds import CLIENT
from ringlab.util.text import counted
from ringlab.web.console import Answer

MOST_STEPS = 30  # Past this, steps of one name are drawn as one.

_REQUESTS = {"mutation": "write", "mutations": "write", "fold": "scatter"}
_REPLIES = {"fold": "gather", "read": "reply", "paxos_prepare": "promise", "paxos_propose": "vote"}
_NOTES = {  # The step's name, and what is written on the node's line.
    "failed": ("fails", "error"),
    "speculated": ("speculates", "asks {replica}"),
    "digest_mismatch": ("answers differ", "mismatch"),
    "read_repaired": ("repairs", "{replica}"),
    "hint_stored": ("keeps a hint", "for {target}"),
    "hint_skipped": ("keeps no hint", "for {target}"),
    "hint_expired": ("hint expires", "for {target}"),
    "paxos_refused": ("refuses ballot", "too old"),
    "paxos_contended": ("contends", "retries"),
}
_TALLIES = {"served": ("serves rows", "rows"), "folded": ("folds groups", "groups")}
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

    lost = {event.details["to"] for event in events if event.kind == "dropped" and "source" in event.details}
    request = SequenceArrow(CLIENT, coordinator, "arrived" if answer.heard or events else "unheard")
    reply = SequenceArrow(coordinator, CLIENT, "arrived" if answer.heard else "unheard")
    for arrow in (request, reply):
        if arrow.target in lost:
            arrow.fate = "lost"
    last = SequenceStep(answer.error or _result(answer), at(answer.ended_us), True, [reply])
    if not answer.heard and reply.fate != "lost":
        last = SequenceStep(last.label, last.at_ms, marks=[Mark(CLIENT, "gives up")])

    events = sorted(events, key=lambda event: event.time_us)
    inner = [*_notes(events, answer.began_us), *_messages(events, answer.began_us)]
    inner.sort(key=lambda step: step.at_ms)
    before = _condensed([step for step in inner if step.at_ms <= last.at_ms])
    after = _condensed([step for step in inner if step.at_ms > last.at_ms])
    return [SequenceStep(consistency, 0.0, arrows=[request]), *before, last, *after]


def _result(answer: Answer) -> str:
    return counted(len(answer.rows), "row") if answer.columns else "done"


def _messages(events: Sequence[Event], began_us: int) -> list[SequenceStep]:
    """A request is placed where it is sent, and a reply where it arrives: then it counts."""
    sent: dict[tuple[str, str, int], tuple[Event, SequenceStep]] = {}
    for event in events:
        details = event.details
        if event.kind == "sent":
            asked = sent.get((details["to"], event.node, details["id"]))
            verb = (asked[0] if asked else event).details["verb"]
            label = _REPLIES.get(verb, "ack") if asked else _REQUESTS.get(verb, verb.replace("_", " "))
            label = "failure" if details["verb"] == "failure" else label
            step = SequenceStep(
                label,
                (event.time_us - began_us) / 1e3,
                bool(asked),
                [SequenceArrow(event.node, details["to"])],
            )
            sent[event.node, details["to"], details["id"]] = event, step
        elif event.kind in ("received", "expired", "dropped") and "id" in details:
            ends = (event.node, details["to"]) if event.kind == "dropped" else (details["source"], event.node)
            if (found := sent.get((*ends, details["id"]))) and found[1].arrows[0].fate == "unheard":
                sending, step = found
                [arrow] = step.arrows
                arrow.fate = "arrived" if event.kind == "received" else "lost"
                arrow.took_ms = (event.time_us - sending.time_us) / 1e3
                if step.reply:
                    step.at_ms = (event.time_us - began_us) / 1e3
    return [step for _, step in sent.values()]


def _notes(events: Sequence[Event], began_us: int) -> Iterator[SequenceStep]:
    for event in events:
        at_ms, details = (event.time_us - began_us) / 1e3, event.details
        if event.kind == "coordinated":
            yield SequenceStep(
                "finds replicas", at_ms, marks=[Mark(name, "replica") for name in details["replicas"]]
            )
        elif event.kind in _TALLIES:
            label, things = _TALLIES[event.kind]
            yield SequenceStep(
                label, at_ms, marks=[Mark(event.node, things.removesuffix("s"), details[things])]
            )
        elif event.kind in _NOTES:
            label, text = _NOTES[event.kind]
            yield SequenceStep(label, at_ms, marks=[Mark(event.node, text.format(**details))])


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
