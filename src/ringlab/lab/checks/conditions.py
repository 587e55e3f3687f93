"""Conditions that a history must meet before a checker may pass it. An empty history proves nothing."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from ringlab.lab.checks.findings import Finding
from ringlab.lab.checks.missed_writes import REMOVALS, successful_reads
from ringlab.lab.history import FINAL, History, Op, grouped

P = ParamSpec("P")
Checker = Callable[Concatenate[History, P], Finding]


def needs(condition: Callable[[list[Op]], bool], lack: str) -> Callable[[Checker[P]], Checker[P]]:
    """Makes a checker's verdict `unknown` if it finds nothing and no key's operations meet the condition.

    `lack` tells the user what the history was missing.
    """

    def decorate(checker: Checker[P]) -> Checker[P]:
        @wraps(checker)
        def check(history: History, /, *args: P.args, **keywords: P.kwargs) -> Finding:
            finding = checker(history, *args, **keywords)
            if finding.anomalies or finding.unknown or any(map(condition, history.by_key.values())):
                return finding
            return nothing_to_judge(lack)

        return check

    return decorate


def nothing_to_judge(lack: str) -> Finding:
    return Finding(f"nothing to judge: {lack}", unknown=True)


def acknowledged_write(ops: list[Op]) -> bool:
    return any(op.f not in REMOVALS for op in _acknowledged(ops))


def read_after_change(ops: list[Op]) -> bool:
    return _follows(successful_reads(ops), _acknowledged(ops))


def client_read_after_change(ops: list[Op]) -> bool:
    return read_after_change([op for op in ops if op.client != FINAL])


def read_after_own_change(ops: list[Op]) -> bool:
    return any(map(read_after_change, grouped(ops, "client").values()))


def read_after_removal(ops: list[Op]) -> bool:
    return _follows(successful_reads(ops), [op for op in _acknowledged(ops) if op.f in REMOVALS])


def read_of_data(ops: list[Op]) -> bool:
    return any(read.value not in (None, []) for read in successful_reads(ops))


def second_read(ops: list[Op]) -> bool:
    """Whether some client read the key again after it had seen data there."""
    return any(
        read_of_data([read for read in reads[:-1] if read.end <= reads[-1].start])
        for reads in grouped(successful_reads(ops), "client").values()
    )


def read_of_two_writes(ops: list[Op]) -> bool:
    return read_of_data(ops) and sum(op.f == "write" and op.status != "failed" for op in ops) > 1


def something_to_order(ops: list[Op]) -> bool:
    """Whether a client read data, or there is both an acknowledged change and a read or a condition."""
    changes = _acknowledged(ops)
    is_observed = bool(successful_reads(ops)) or any(op.is_conditional for op in changes)
    return (bool(changes) and is_observed) or read_of_data([op for op in ops if op.client != FINAL])


def something_stored(ops: list[Op]) -> bool:
    held = [op.value for op in ops if op.f == "inspect" and isinstance(op.value, dict)]
    return bool(_acknowledged(ops)) or any(any(replicas.values()) for replicas in held)


def _acknowledged(ops: list[Op]) -> list[Op]:
    return [op for op in ops if op.status == "ok" and op.f not in ("read", "inspect")]


def _follows(reads: list[Op], changes: list[Op]) -> bool:
    first_end = min((op.end for op in changes), default=math.inf)
    return any(read.start > first_end for read in reads)
