"""The kinds of fault that can strike at a statement.

Some are aimed at the statement's own request or nodes. The others are the `random` kinds of an experiment,
which begin as it is sent. Adding a kind, or changing what one draws, changes the faults of every seed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from ringlab.cluster.commands.faults.clock import ClockCommand
from ringlab.cluster.commands.faults.outages import KillCommand
from ringlab.host.faults.kinds import CLIENT, LinkFault, MessageKind
from ringlab.lab.experiment import random_faults
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.exploration.shapes import StatementShape
from ringlab.util.quantities import spell
from ringlab.util.text import suggestion
from ringlab.util.user_errors import UsageError

_LONGEST = 30.0
# A fault's duration falls in each of these ranges equally often. They reach from less than any timeout,
# past the coordinator's 2 s and the driver's 10 s, to the conviction of a node.
_DURATIONS = ((0.01, 0.1), (0.1, 2.0), (2.0, 10.0), (10.0, 15.0), (15.0, _LONGEST))
_SMALL_GAPS = (0.02, 0.5)  # By so many seconds a clock is wrong, or a replica lags.
_WHOLE_REQUEST = 6.0  # A coordinator has given up on a read or a write after this many seconds.
_REQUESTS: tuple[MessageKind, ...] = ("mutation", "read", "counter", "paxos")
_REPLIES: tuple[MessageKind, ...] = ("ack", "read_reply")


@dataclass(frozen=True)
class Aim:
    """The request at which a fault is drawn."""

    trace: int
    coordinator: str
    nodes: list[str]

    @property
    def others(self) -> tuple[str, ...]:
        return tuple(node for node in self.nodes if node != self.coordinator)


@dataclass(frozen=True)
class DrawnFault:
    """What is to be done at a statement, and how a report says it."""

    words: str  # A sentence, with places for the statement's `{number}` and for how long it `{lasts}`.
    action: LinkFault | TimelineStep
    lasts: float
    delay: float = 0.0  # The seconds between the sending of the statement and the fault.
    awaits_answer: bool = False  # If so, it strikes once the statement has been answered.


@dataclass(frozen=True)
class FaultKind:
    """One kind of fault: how it is drawn, and which statements it can strike."""

    draw: Callable[[Random, Aim], DrawnFault]
    fits: Callable[[StatementShape], bool] = lambda shape: True
    needs_two_nodes: bool = False


def _duration(random: Random) -> float:
    return random.uniform(*random.choice(_DURATIONS))


def _link(aim: Aim, sources: Sequence[str], targets: Sequence[str], **effects: Any) -> LinkFault:
    return LinkFault(tuple(sources), tuple(targets), trace=aim.trace, **effects)


def _lost_request(random: Random, aim: Aim) -> DrawnFault:
    fault = _link(aim, [CLIENT], [aim.coordinator], loss=1.0)
    return DrawnFault(f"Statement {{number}} was lost on its way to {aim.coordinator}.", fault, _LONGEST)


def _lost_reply(random: Random, aim: Aim) -> DrawnFault:
    fault = _link(aim, [aim.coordinator], [CLIENT], loss=1.0)
    return DrawnFault(f"The reply of {aim.coordinator} to statement {{number}} was lost.", fault, _LONGEST)


def _reset(random: Random, aim: Aim) -> DrawnFault:
    words = f"The connection to {aim.coordinator} was reset after statement {{number}} ran, with no reply."
    return DrawnFault(words, _link(aim, [aim.coordinator], [CLIENT], reset=True), _LONGEST)


def _late_request(random: Random, aim: Aim) -> DrawnFault:
    lasts = _duration(random)
    words = f"Statement {{number}} was held up {{lasts}} on its way to {aim.coordinator}."
    return DrawnFault(words, _link(aim, [CLIENT], [aim.coordinator], hold=True), lasts)


def _late_reply(random: Random, aim: Aim) -> DrawnFault:
    lasts = _duration(random)
    words = f"The reply of {aim.coordinator} to statement {{number}} was held up {{lasts}}."
    return DrawnFault(words, _link(aim, [aim.coordinator], [CLIENT], hold=True), lasts)


def _lost_acks(random: Random, aim: Aim) -> DrawnFault:
    words = f"The other replicas' answers to {aim.coordinator} about statement {{number}} were lost."
    fault = _link(aim, aim.others, [aim.coordinator], kinds=_REPLIES, loss=1.0)
    return DrawnFault(words, fault, _WHOLE_REQUEST)


def _lost_votes(random: Random, aim: Aim) -> DrawnFault:
    phase, answers = random.choice(
        [("paxos_propose", "votes on the proposal"), ("paxos_commit", "acknowledgements of the commit")]
    )
    words = (
        f"The other replicas' {answers} of statement {{number}} were lost on their way to {aim.coordinator}."
    )
    fault = _link(aim, aim.others, [aim.coordinator], kinds=(phase,), loss=1.0)
    return DrawnFault(words, fault, _WHOLE_REQUEST)


def _missed_replicas(random: Random, aim: Aim) -> DrawnFault:
    missed = sorted(random.sample(aim.others, random.randint(1, len(aim.others))))
    words = f"What {aim.coordinator} sent to {' and '.join(missed)} for statement {{number}} was lost."
    return DrawnFault(words, _link(aim, [aim.coordinator], missed, kinds=_REQUESTS, loss=1.0), _WHOLE_REQUEST)


def _lagging_replica(random: Random, aim: Aim) -> DrawnFault:
    """This seldom causes an error, so it shows stale reads in a program that catches none."""
    replica, lag = random.choice(aim.others), spell(random.choice(_SMALL_GAPS))
    fault = LinkFault(tuple(aim.nodes), (replica,), kinds=("mutation",), delay=lag)
    words = f"From statement {{number}} on, writes reached {replica} {lag} late, {{lasts}}."
    return DrawnFault(words, fault, _duration(random))


def _kill_coordinator(random: Random, aim: Aim) -> DrawnFault:
    step, lasts = TimelineStep(0, KillCommand(targets=[aim.coordinator])), _duration(random)
    # A plain write takes about a millisecond, and a transaction or a logged batch a few.
    delay = round(0.000_2 * 20 ** random.random(), 5)
    moment, delay, awaits_answer = random.choice(
        [
            ("just before statement {number} reached it", 0.0, False),
            (f"{spell(delay)} after statement {{number}} was sent to it", delay, False),
            ("just after it answered statement {number}", 0.0, True),
        ]
    )
    words = f"{aim.coordinator} was killed {moment}, {{lasts}}."
    return DrawnFault(words, step, lasts, delay, awaits_answer)


def _skew(random: Random, aim: Aim) -> DrawnFault:
    skew, lasts = random.choice(_SMALL_GAPS) * random.choice([1, -1]), _duration(random)
    wrong = f"{spell(abs(skew))} {'ahead' if skew > 0 else 'behind'}"
    words = f"The clock of {aim.coordinator} was {wrong} from statement {{number}} on, {{lasts}}."
    return DrawnFault(words, TimelineStep(0, ClockCommand(targets=[aim.coordinator], skew=skew)), lasts)


def _of_experiments(kind: str, random: Random, aim: Aim) -> DrawnFault:
    command = random_faults.KINDS[kind]
    fields = command.draws[kind].fields(random, aim.nodes)
    step = TimelineStep(0, command(**fields), frozenset(fields))
    if not step.command.can_be_undone:
        return DrawnFault(f"As statement {{number}} was sent: {step}.", step, 0.0)
    lasts = _duration(random)
    return DrawnFault(f"As statement {{number}} was sent: {step}, {{lasts}}.", step, lasts)


AIMED_KINDS = {
    "lost_request": FaultKind(_lost_request),
    "lost_reply": FaultKind(_lost_reply),
    "reset": FaultKind(_reset),
    "late_request": FaultKind(_late_request),
    "late_reply": FaultKind(_late_reply),
    "lost_acks": FaultKind(_lost_acks, lambda shape: not shape.is_conditional, needs_two_nodes=True),
    "lost_votes": FaultKind(_lost_votes, lambda shape: shape.is_conditional, needs_two_nodes=True),
    "missed_replicas": FaultKind(_missed_replicas, needs_two_nodes=True),
    "lagging_replica": FaultKind(_lagging_replica, needs_two_nodes=True),
    "kill_coordinator": FaultKind(_kill_coordinator),
    "skew": FaultKind(_skew),
}
KINDS = AIMED_KINDS | {
    kind: FaultKind(partial(_of_experiments, kind), needs_two_nodes=command.draws[kind].needs_two_nodes)
    for kind, command in random_faults.KINDS.items()
    if kind not in AIMED_KINDS
}


def chosen_kinds(names: Sequence[str] | None, node_count: int) -> tuple[str, ...]:
    """Checks the names that a user gave. By default, no kind destroys data or changes the ring."""
    possible = [name for name, kind in KINDS.items() if node_count > 1 or not kind.needs_two_nodes]
    if names is None:
        return tuple(name for name in possible if name in AIMED_KINDS or name in random_faults.DEFAULT_KINDS)
    for name in names:
        if name not in KINDS:
            raise UsageError(f"faults: {name!r:.60} is no kind of fault; {suggestion(name, KINDS)}")
        if name not in possible:
            raise UsageError(f"faults: {name} needs two nodes or more")
    return tuple(name for name in possible if name in names)
