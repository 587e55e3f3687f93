"""Measures how well the clients were served: their availability and latency."""

from collections.abc import Callable, Mapping, Sequence

from ringlab.lab.checks.findings import Finding
from ringlab.lab.history import History, Op
from ringlab.util.rounding import percentage, span

PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99, "max": 1.0}
_MOST_NAMED = 4


def availability(
    history: History, groups: Mapping[str, str] | None = None, bounds: Sequence[float] = ()
) -> Finding:
    """The share of operations that succeeded.

    A client that is waiting skips the operations that fall due. Those count as successes
    if the operation that it waited for succeeded, and otherwise as failures.
    """
    figures = _by_group(history, groups, lambda ops: {"share": served_share(ops)})
    if not figures[""]:
        return Finding("no operation ran", unknown=True, figures=figures)
    shares = {group: percentage(each["share"], bounds) for group, each in figures.items()}
    overall = shares.pop("")
    if len(set(shares.values())) <= 1:
        return Finding(overall, figures=figures)
    if len(shares) <= _MOST_NAMED:
        parts = ", ".join(f"{group} {share}" for group, share in shares.items())
    else:
        worst, *_, best = sorted(shares, key=lambda group: figures[group]["share"])
        parts = f"from {shares[worst]} for {worst} to {shares[best]} for {best}"
    return Finding(f"{overall} ({parts})", figures=figures)


def served_share(ops: list[Op]) -> float:
    return sum(1 + op.skipped for op in ops if op.status == "ok") / sum(1 + op.skipped for op in ops)


def latency(
    history: History, groups: Mapping[str, str] | None = None, bounds: Sequence[float] = ()
) -> Finding:
    """Percentiles of the time that successful operations took, with their retries.

    The operations that a waiting client skipped count too, so that a long stall is not one slow sample.
    """
    figures = _by_group(history, groups, lambda ops: percentiles(_waits(ops)))
    if not figures[""]:
        return Finding("no operation succeeded", unknown=True, figures=figures)
    return Finding(
        ", ".join(f"{name} {span(figures[''][name], bounds)}" for name in ("p50", "p99", "max")),
        figures=figures,
    )


def _waits(ops: list[Op]) -> list[float]:
    """Skipped operations are taken to fall due evenly during a wait, and to wait for the rest of it."""
    return [
        (op.end - op.start) * (1 - position / (op.skipped + 1))
        for op in ops
        if op.status == "ok"
        for position in range(op.skipped + 1)
    ]


def percentiles(samples: list[float]) -> dict[str, float]:
    """Returns each of `PERCENTILES`, by the nearest-rank method."""
    ordered = sorted(samples)
    ranks = {
        name: max(1, -(-round(share * 100) * len(ordered) // 100)) for name, share in PERCENTILES.items()
    }
    return {name: round(ordered[rank - 1], 6) for name, rank in ranks.items()} if ordered else {}


def _by_group(
    history: History, groups: Mapping[str, str] | None, measure: Callable[[list[Op]], dict[str, float]]
) -> dict[str, dict[str, float]]:
    members: dict[str, list[Op]] = {"": history.workload}
    for op in history.workload:
        members.setdefault((groups or {}).get(op.client, op.client), []).append(op)
    return {group: measure(ops) if ops else {} for group, ops in members.items()}
