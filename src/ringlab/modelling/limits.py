"""Limits on a data model, which fail a CI run."""

from collections.abc import Callable, Sequence
from typing import Final, get_args

from msgspec import Struct

from ringlab.cluster.targets import words_of
from ringlab.modelling.queries.verdict import QueryVerdict, TombstoneKind
from ringlab.util.text import clipped, suggestion
from ringlab.util.user_errors import UsageError

_Test = Callable[[QueryVerdict], object]


class LimitCheck(Struct, frozen=True):
    """One limit, spelled as its option, and a sentence for each thing that breaks it."""

    limit: str
    breaches: list[str]


def _reads(kind: str) -> _Test:
    return lambda verdict: verdict.reads == kind


def _leaves(kind: str) -> _Test:
    return lambda verdict: any(each.kind == kind for each in verdict.tombstones)


FORBIDDABLE: Final[dict[str, _Test]] = {
    **{kind: _reads(kind) for kind in ("refused", "scan", "index", "partitions")},
    "filtering": lambda verdict: verdict.filters,
    "read-before-write": lambda verdict: verdict.reads_before_write,
    "tombstones": lambda verdict: verdict.tombstones,
    **{f"{kind}-tombstones": _leaves(kind) for kind in get_args(TombstoneKind)},
}


def check_queries(
    verdicts: Sequence[QueryVerdict], forbid: str | Sequence[str], max_nodes: int | None
) -> list[LimitCheck]:
    checks = []
    for kind in dict.fromkeys(words_of(forbid)):
        if kind not in FORBIDDABLE:
            raise UsageError(f"--forbid does not know {kind!r:.60}; {suggestion(kind, FORBIDDABLE)}")
        checks.append(LimitCheck(f"--forbid {kind}", list(map(_named, filter(FORBIDDABLE[kind], verdicts)))))
    if max_nodes is not None:
        over = [f"{_named(v)} ({v.nodes})" for v in verdicts if v.nodes and v.nodes.contacted > max_nodes]
        checks.append(LimitCheck(f"--max-nodes {max_nodes}", over))
    if checks and not verdicts:
        raise UsageError(f"{checks[0].limit} has no query to check; give some with --queries")
    return checks


def _named(verdict: QueryVerdict) -> str:
    return f"{verdict.place}: {clipped(verdict.one_line, 120)}"
