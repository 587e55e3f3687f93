"""Checks that each read of a counter lies between the acknowledged increments and the attempted ones."""

from bisect import bisect_left, bisect_right

from ringlab.lab.checks import conditions
from ringlab.lab.checks.conditions import needs
from ringlab.lab.checks.findings import Anomaly, Finding, in_order
from ringlab.lab.checks.missed_writes import successful_reads
from ringlab.lab.history import History, Op
from ringlab.util.text import counted


class Bounds:
    """The least and the most that a read of one counter may return. A retried increment counts once."""

    def __init__(self, ops: list[Op]) -> None:
        increments = [op for op in ops if op.f == "increment"]
        self._acknowledged = sorted(op.end for op in increments if op.status == "ok")
        self._attempted = sorted(op.start for op in increments if op.status != "failed")

    def least(self, read: Op) -> int:
        return bisect_left(self._acknowledged, read.start)

    def most(self, read: Op) -> int:
        return bisect_right(self._attempted, read.end)


@needs(conditions.read_after_change, "no counter was read after an increment was acknowledged")
def miscounts(history: History) -> Finding:
    anomalies, errors = [], []
    for key, ops in history.by_key.items():
        bounds = Bounds(ops)
        for read in successful_reads(ops):
            least, most = bounds.least(read), bounds.most(read)
            if read.value > most:
                errors.append(read.value - most)
                truth = f"only {counted(most, 'increment')} had been attempted"
            elif read.value < least:
                errors.append(read.value - least)
                truth = f"{counted(least, 'increment')} had been acknowledged"
            else:
                continue
            anomalies.append(Anomaly(read, f"{read} of key {key} returned {read.value}, when {truth}"))
    parts = [
        f"{counted(len(gaps), 'read')} too {way}, by up to {max(gaps):,}"
        for way, sign in (("high", 1), ("low", -1))
        if (gaps := [sign * error for error in errors if sign * error > 0])
    ]
    reads = len(successful_reads(history.ops))
    summary = "; ".join(parts) or f"none of {counted(reads, 'read')}"
    return Finding(summary, in_order(anomalies))
