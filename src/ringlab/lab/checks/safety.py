"""Checks that reads returned what they should have: nothing lost, stale, revived or made up."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from heapq import heappop, heappush
from statistics import median
from typing import Any

from sortedcontainers import SortedSet

from ringlab.lab.checks import conditions
from ringlab.lab.checks.conditions import needs
from ringlab.lab.checks.findings import Anomaly, Finding, in_order
from ringlab.lab.checks.missed_writes import (
    REMOVALS,
    RegisterReads,
    SetReads,
    check_reads,
    check_reads_of_key,
    successful_reads,
)
from ringlab.lab.history import FINAL, History, Op, grouped
from ringlab.util.rounding import percentage, span
from ringlab.util.text import counted


@needs(conditions.acknowledged_write, "no write was acknowledged")
def lost_writes(history: History) -> Finding:
    """Acknowledged writes that a final read at ALL does not show. For a register, only the last counts."""
    anomalies = [
        Anomaly(read, f"{op} to key {op.key} was acknowledged, and is gone", op, seen)
        for ops in history.by_key.values()
        for read, missed, _, seen in check_reads_of_key(
            history, [op for op in ops if op.f != "read" or op.client == FINAL]
        )
        for op in (missed[-1:] if history.model == "register" else missed)
        if op.f not in REMOVALS
    ]
    written = sum(op.f in ("write", "add") and op.status == "ok" for op in history.ops)
    count = f"{len(anomalies):,}" if anomalies else "none"
    return _unless_unread(history, Finding(f"{count} of {written:,} acknowledged", anomalies))


def _unless_unread(history: History, finding: Finding) -> Finding:
    """Makes the finding `unknown` if some key could not be read at the end, as it may hide an anomaly."""
    used = {op.key for op in history.workload}
    if unread := used - {op.key for op in successful_reads(history.ops) if op.client == FINAL}:
        finding.summary += f"; {counted(len(unread), 'key')} could not be read at the end"
        finding.unknown = True
    return finding


@needs(conditions.client_read_after_change, "no client read a key after a write to it was acknowledged")
def stale_reads(history: History) -> Finding:
    """Reads that miss a write acknowledged before they began. Staleness counts from the first such write."""
    reads = [each for each in check_reads(history) if each.read.client != FINAL]
    anomalies, ages = [], []
    for read, missed, _, seen in reads:
        if missed:
            first = min(missed, key=lambda op: op.end)
            ages.append(read.start - first.end)
            anomalies.append(
                Anomaly(read, f"{_shows(read)}, {span(ages[-1])} after {first} was acknowledged", first, seen)
            )
    if not anomalies:
        return Finding(f"none of {counted(len(reads), 'read')}", figures={"": {"count": 0, "share": 0.0}})
    summary = f"{len(ages):,} of {len(reads):,} ({percentage(len(ages) / len(reads))}), "
    summary += f"{span(median(ages))} stale at the median and {span(max(ages))} at most"
    figures = {"count": len(ages), "share": len(ages) / len(reads), "median": median(ages), "max": max(ages)}
    return Finding(summary, in_order(anomalies), figures={"": figures})


@needs(conditions.read_after_own_change, "no client read a key that it had written")
def read_your_writes(history: History) -> Finding:
    """Reads that miss an acknowledged write of the same client."""
    anomalies = [
        Anomaly(read, f"{_shows(read)}, after its own {own.f} (#{own.id}) was acknowledged", own, seen)
        for read, _, own, seen in check_reads(history)
        if own
    ]
    return _finding(anomalies, "read", "missed the client's own write")


@needs(conditions.second_read, "no client read a key again after it had seen data there")
def monotonic_reads(history: History) -> Finding:
    """A client's reads of a key never go back in time. A read is held only to those that ended before it."""
    anomalies: list[Anomaly] = []
    for ops in history.by_key.values():
        reads = grouped(successful_reads(ops), "client")
        if history.model == "register":
            register = RegisterReads(ops)
            anomalies += [each for own in reads.values() for each in _regressions(register, own)]
        else:
            elements = SetReads(ops, history.window)
            anomalies += [each for own in reads.values() for each in _vanishings(elements, own)]
    return _finding(anomalies, "read", "went back in time")


def _regressions(register: RegisterReads, reads: list[Op]) -> Iterator[Anomaly]:
    newest: Op | None = None  # The last to begin among the writes that this client has seen.
    successors: dict[int, Op | None] = {}  # By a write's id, the write that was seen to replace it.
    previous: Op | None = None
    # For each read that is under way and did not go back: the write shown before it, its source, and its own.
    lessons: dict[int, tuple[Op | None, Op | None, Op | None]] = {}
    for read, ended in _with_those_ended(reads):
        for before, seen, shown in (lessons.pop(each.id) for each in ended if each.id in lessons):
            if before and before is not shown:
                successors[before.id] = seen
            if shown and (newest is None or shown.start > newest.start):
                newest = shown
            previous = shown
        seen, over = register.source(read)
        shown = seen if read.value is not None else None
        later = newest if newest and over < newest.start else successors.get(shown.id) if shown else None
        if later:
            yield Anomaly(read, f"{_shows(read)}, having already seen {later}", later, seen)
        else:
            lessons[read.id] = previous, seen, shown


def _with_those_ended(reads: list[Op]) -> Iterator[tuple[Op, list[Op]]]:
    """Yields each read with those that ended since the last began. Overlapping reads have no order."""
    under_way: list[tuple[float, int, Op]] = []
    for read in reads:
        ended = []
        while under_way and under_way[0][0] <= read.start:
            ended.append(heappop(under_way)[2])
        yield read, ended
        heappush(under_way, (read.end, read.id, read))


def _vanishings(elements: SetReads, reads: list[Op]) -> Iterator[Anomaly]:
    known: SortedSet[Any] = SortedSet()
    for read, ended in _with_those_ended(reads):
        for earlier in ended:
            for element in set(earlier.value) & elements.adds.keys():
                known.add(element)
        for add in elements.lacking(read, known, 1):
            yield Anomaly(read, f"{_shows(read)}, without {add.value}, which it had already seen", add)


@needs(conditions.read_after_removal, "no key was read after a deletion was acknowledged")
def zombies(history: History) -> Finding:
    """Deleted data that comes back: after a read had shown it gone, or at the very end. Each counts once."""
    anomalies = []
    for ops in history.by_key.values():
        if any(op.f in REMOVALS for op in ops):
            anomalies += _revivals(history, ops)
    return _unless_unread(history, _finding(anomalies, "deleted value", "came back"))


def _revivals(history: History, ops: list[Op]) -> list[Anomaly]:
    is_register, reads = history.model == "register", successful_reads(ops)
    sources = {op.value: op for op in ops if op.f in ("write", "add")}
    revived: dict[object, Anomaly] = {}
    # By removal: how many reads were examined, and the earliest end of a read that showed the data gone.
    witnessed: dict[int, tuple[int, float]] = {}
    for position, (read, missed, _, _) in enumerate(check_reads_of_key(history, ops)):
        for removal in missed[-1:] if is_register else missed:
            datum = read.value if is_register else removal.value
            if removal.f not in REMOVALS or datum in revived:
                continue
            looked, gone_at = witnessed.get(removal.id) or (
                bisect_right(reads, removal.end, key=lambda op: op.start),
                math.inf,
            )
            while looked < position and gone_at >= read.start:
                witness, looked = reads[looked], looked + 1
                if witness.value is None if is_register else datum not in witness.value:
                    gone_at = min(gone_at, witness.end)
            witnessed[removal.id] = looked, gone_at
            if read.client == FINAL or gone_at < read.start:
                summary = f"{datum} is back in key {read.key} after {removal}"
                revived[datum] = Anomaly(read, summary, removal, sources[datum])
    return list(revived.values())


@needs(conditions.read_of_data, "no read showed any data")
def phantom_reads(history: History) -> Finding:
    """Reads of what nobody wrote, or of a write that was refused or had not begun."""
    anomalies = []
    for ops in history.by_key.values():
        writes = {op.value: op for op in ops if op.f in ("write", "add")}
        for read in (op for op in successful_reads(ops) if op.value is not None):
            for value in read.value if isinstance(read.value, list) else [read.value]:
                write = writes.get(value)
                if write is None or write.status == "failed" or write.start > read.end:
                    anomalies.append(
                        Anomaly(read, f"{read} shows {value}, which was not written", seen=write)
                    )
                    break
    return _finding(anomalies, "read", "showed what was not written")


@needs(conditions.read_of_two_writes, "no key was written twice and read")
def mixed_rows(history: History) -> Finding:
    """Rows whose columns come from different writes."""
    anomalies = []
    for ops in history.by_key.values():
        writes = RegisterReads(ops).writes
        for read in ops:
            if read.f == "read" and isinstance(read.value, list):
                first, second = read.value
                summary = (
                    f"{read} of key {read.key} has one column of write {first} and one of write {second}"
                )
                anomalies.append(Anomaly(read, summary, writes.get(second), writes.get(first)))
    return _finding(anomalies, "read", "mixed two writes")


@needs(conditions.something_stored, "nothing was stored")
def convergence(history: History) -> Finding:
    """At the end, before any read could repair them, all replicas hold the same live data."""
    inspections = [op for op in history.ops if op.f == "inspect" and not op.is_listing]
    anomalies = []
    for op in (op for op in inspections if op.status == "ok"):
        if isinstance(op.value, int) and op.value:
            anomalies.append(Anomaly(op, f"a repair had to stream {counted(op.value, 'partition')}"))
        elif isinstance(op.value, dict) and len({frozenset(data) for data in op.value.values()}) > 1:
            anomalies.append(Anomaly(op, f"the replicas of key {op.key} differ: {', '.join(op.value)}"))
    problems = (
        [op.error for op in inspections if op.status != "ok" or op.error]
        if inspections
        else ["nothing was inspected"]
    )
    summary = (
        f"replicas differ on {len(anomalies):,} of {counted(len(inspections), 'key')}"
        if anomalies
        else "all replicas agree"
    )
    if inspections and inspections[0].key is None and anomalies:
        summary = anomalies[0].summary
    return Finding(str(problems[0]) if problems and not anomalies else summary, anomalies, bool(problems))


def _shows(read: Op) -> str:
    shown = counted(len(read.value), "element") if isinstance(read.value, list) else read.value
    return f"{read} of key {read.key} returned {'nothing' if shown is None else shown}"


def _finding(anomalies: list[Anomaly], noun: str, what: str) -> Finding:
    return Finding(f"{counted(len(anomalies), noun)} {what}" if anomalies else "none", in_order(anomalies))
