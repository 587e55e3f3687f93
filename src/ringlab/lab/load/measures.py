"""The figures of load that an experiment may have expectations of, each as a `Finding`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Final, NamedTuple

from ringlab.lab.checks.findings import Finding
from ringlab.lab.load.bottleneck import KINDS, bottlenecks, utilisation
from ringlab.lab.load.series import Load
from ringlab.util.rounding import percentage

# A measure's figures by name, and the same in words. It has no figures if the run does not tell.
_Measured = tuple[dict[str, float], str]
_Measurer = Callable[[Load, Sequence[float]], _Measured]
_NO_MODEL: Final[_Measured] = ({}, "only a simulation with a model of capacity can tell")


class LoadScope(NamedTuple):
    """The part of a run that an expectation is about."""

    label: str  # Such as `n1 from 5s`. It is empty for the whole run.
    node: str  # It is empty for all nodes.
    start: float
    end: float


def _served(load: Load, bounds: Sequence[float]) -> _Measured:
    share = load.served_share
    return ({}, "nothing was offered") if share is None else ({"share": share}, percentage(share, bounds))


def _utilisation(load: Load, bounds: Sequence[float]) -> _Measured:
    if not (totals := load.totals()):
        return _NO_MODEL
    peak, mean = max(each.peak for each in totals), max(each.mean for each in totals)
    return {"peak": peak, "mean": mean}, f"peak {utilisation(peak, bounds)}, mean {utilisation(mean, bounds)}"


def _amount(field: str, combine: Callable[[Iterable[int]], int]) -> _Measurer:
    def measure(load: Load, bounds: Sequence[float]) -> _Measured:
        if not (totals := load.totals()):
            return _NO_MODEL
        amount = combine(getattr(each, field) for each in totals)
        return {"amount": amount}, f"{amount:,}"

    return measure


def _bottleneck(load: Load, bounds: Sequence[float]) -> _Measured:
    if not (kinds := dict.fromkeys(each.kind for each in bottlenecks(load))):
        return _NO_MODEL
    return {kind: int(kind in kinds) for kind in KINDS}, ", ".join(kinds)


MEASURES: Final[dict[str, _Measurer]] = {
    "served": _served,
    "utilisation": _utilisation,
    "queued": _amount("queued", max),
    "dropped": _amount("dropped", sum),
    "shed": _amount("shed", sum),
    "pending_hints": _amount("hints", sum),
    "bottleneck": _bottleneck,
}


def measured(name: str, load: Load, scopes: Iterable[LoadScope], bounds: Sequence[float] = ()) -> Finding:
    """The finding has figures for the whole run, and for each scope under its label."""
    whole, summary = MEASURES[name](load, bounds)
    parts = {
        scope.label: MEASURES[name](load.part(scope.start, scope.end, scope.node), bounds)
        for scope in scopes
        if scope.label and whole
    }
    if parts:
        summary += f" ({'; '.join(f'{label}: {words}' for label, (_, words) in parts.items())})"
    figures = {"": whole} | {label: part for label, (part, _) in parts.items()}
    return Finding(summary, unknown=not whole, figures=figures)
