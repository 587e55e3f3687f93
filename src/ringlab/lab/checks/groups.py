"""Runs a check for one group of clients, or for one datacenter."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ringlab.lab.checks import conditions, judge, safety, service_level
from ringlab.lab.checks.conditions import nothing_to_judge
from ringlab.lab.checks.counters import miscounts
from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.checks.linearizability import linearizability
from ringlab.lab.checks.sstables import blocked_sstables
from ringlab.lab.checks.views import view_drift
from ringlab.lab.history import FINAL, History, Op
from ringlab.util.text import counted

GroupKind = Literal["clients", "datacenter"]

_OF_OWN_READS = (
    safety.stale_reads,
    safety.read_your_writes,
    safety.monotonic_reads,
    safety.phantom_reads,
    safety.mixed_rows,
    linearizability,
    miscounts,
)


class CheckedGroup(NamedTuple):
    """A group of clients, or a datacenter with its nodes and the clients that use only those."""

    name: str
    kind: GroupKind
    clients: frozenset[str]
    nodes: frozenset[str] = frozenset()


def group_kinds(check: object) -> tuple[GroupKind, ...]:
    """Says by what the check can be split. Some checks look at nodes and not at clients."""
    if check is view_drift:
        return ()
    return ("datacenter",) if check in (safety.convergence, blocked_sstables) else ("clients", "datacenter")


def judge_group(
    check: Any, history: History, whole: Finding, group: CheckedGroup, bounds: Iterable[float]
) -> Finding:
    """`whole` is what the check found in the whole history."""
    own = [op for op in history.workload if op.client in group.clients]

    def rerun(ops: Iterable[Op]) -> Finding:
        part = History(ops, history.model, history.window)
        return judge(check, part, dict.fromkeys(group.clients, group.name), bounds)

    if check in (service_level.availability, service_level.latency):
        return rerun(own)
    if check is blocked_sstables:
        listings = [op for op in history.ops if op.is_listing and not op.compares_views]
        return rerun(
            replace(op, value=[each for each in op.value if each["node"] in group.nodes]) for op in listings
        )
    if check is safety.convergence:
        return _convergence(history, group, rerun)
    if not any(op.status == "ok" for op in own):
        return nothing_to_judge("none of its operations succeeded" if own else "it ran no operation")
    if check in _OF_OWN_READS:
        return rerun(op for op in history.workload if op.f != "read" or op.client in group.clients)
    if check in (safety.lost_writes, safety.zombies):
        return _undone(check is safety.zombies, history, whole, group)
    return _of_users_check(whole, group)


def _convergence(history: History, group: CheckedGroup, rerun: Callable[[list[Op]], Finding]) -> Finding:
    """Compares the datacenter's replicas with each other."""
    inspections = [op for op in history.ops if op.f == "inspect" and not op.is_listing]
    if any(isinstance(op.value, int) for op in inspections):
        return Finding("a repair does not tell in which datacenter replicas differed", unknown=True)
    inspections = [
        replace(op, value={node: held for node, held in op.value.items() if node in group.nodes})
        if op.value
        else op
        for op in inspections
    ]
    if all(op.status == "ok" and len(op.value) < 2 for op in inspections):
        return nothing_to_judge("no key has two replicas there")
    return rerun([*history.workload, *inspections])


def _undone(are_deletions: bool, history: History, whole: Finding, group: CheckedGroup) -> Finding:
    """A lost write belongs to the client that wrote it, and a zombie to the client that deleted it."""
    anomalies = [each for each in whole.anomalies if each.missed and each.missed.client in group.clients]
    condition = conditions.read_after_removal if are_deletions else conditions.acknowledged_write
    noun = "deletion" if are_deletions else "write"
    keys = (
        [op for op in ops if op.f == "read" or op.client in group.clients] for ops in history.by_key.values()
    )
    if not anomalies and not any(map(condition, keys)):
        return nothing_to_judge(f"no {noun} of its own could be checked")
    doubt = "; some keys could not be read at the end" if whole.unknown else ""
    return Finding(f"{len(anomalies) or 'none'} of its {noun}s{doubt}", anomalies, whole.unknown)


def _of_users_check(whole: Finding, group: CheckedGroup) -> Finding:
    """An anomaly that belongs to no client may be any group's, so it leaves each group's verdict open."""
    if "count" not in whole.figures[""]:
        return nothing_to_judge("the check counts no anomalies")
    anomalies = [each for each in whole.anomalies if _client(each) in group.clients]
    summary = counted(len(anomalies), "case") if anomalies else "none"
    if strays := sum(_client(each) == FINAL for each in whole.anomalies):
        summary += f"; {counted(strays, 'case')} of no client"
    return Finding(summary, anomalies, whole.unknown or strays > 0)


def _client(anomaly: Anomaly) -> str:
    return anomaly.missed.client if anomaly.op.client == FINAL and anomaly.missed else anomaly.op.client
