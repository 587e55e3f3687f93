"""Says what limited a run, from the samples of its nodes and from what its clients skipped."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import floor
from typing import Final, NamedTuple

from ringlab.lab.load.series import Load, NodeInterval
from ringlab.model.capacity.usage import RESOURCES, STAGES, Resource, StageName, Work
from ringlab.util.rounding import Bounds, busy_share, percentage

SATURATED: Final = 0.9  # A resource that is this busy for a whole interval is at its limit.
NONE: Final = "none"
KINDS: Final = (*RESOURCES, "stage", "hint_throttle", "clients", NONE)
RESOURCE_NAMES: Final[dict[Resource, str]] = {
    "cpu": "cores",
    "disk": "disk",
    "network": "network link",
    "link": "link to another rack or datacenter",
    "gc": "garbage collection",
}

_NEAR = 0.7
_LASTING_S = 2.0
_LONG_PAUSES = 0.25  # Garbage collection is the limit of a node that it stops for this share of the time.
_THROTTLED = 0.5  # The throttle is the limit of hints that wait for it for this share of the time.
_SKIPPED = 0.05  # Clients hold the load back if they skip this share of it.
_MOST_NAMED = 6
_MOST_PERIODS = 3
_WORK_NAMES: dict[Work, str] = {"coordination": "coordinating requests", "tombstones": "reading tombstones"}

# The positions of some intervals, for each node that has any.
_Cells = dict[str, list[int]]


class Bottleneck(NamedTuple):
    """One limit that a run reached, or else that it reached none."""

    kind: str  # One of `KINDS`.
    nodes: list[str]
    periods: list[tuple[float, float]]  # When it held on any of these nodes.
    words: str


def utilisation(share: float, bounds: Bounds = ()) -> str:
    """Writes a utilisation so that it looks saturated only if it is."""
    return busy_share(share, [SATURATED, *bounds])


def bottlenecks(load: Load, bounds: Bounds = ()) -> list[Bottleneck]:
    """Returns the limits that were reached, resources first and the most widespread of those first.

    Queues and waiting clients also follow from a saturated resource, so they count only at other times.
    Without samples of the nodes, nothing is known and the list is empty. `bounds` are those that
    utilisation is held against.
    """
    if not load.nodes:
        return []
    full = {resource: cells for resource in RESOURCES if (cells := _saturated(load, resource))}
    ranked = sorted(full, key=lambda resource: -sum(map(len, full[resource].values())))
    found = [_of_resource(load, resource, full[resource]) for resource in ranked]
    explained = {at + lag for cells in full.values() for at in _positions(cells) for lag in (-1, 0, 1)}
    for stage in STAGES:
        if cells := _waiting(load, stage, explained):
            most = max(load.nodes[node][at].pending[stage] for node in cells for at in cells[node])
            words = f"every thread of {stage} on {_where(load, cells)}, with up to {most:,} requests queued"
            found.append(_found(load, "stage", cells, f"{words} though no resource was saturated"))
    for stage in STAGES:
        if cells := _too_few_threads(load, stage, explained):
            words = (
                f"the threads of {stage} on {_where(load, cells)}, which would be too few at full size. "
                "This scale hides that, so the figures are too good: run it again at a smaller scale"
            )
            found.append(_found(load, "stage", cells, words))
    explained |= {at for at in range(len(load.offered)) if _is_during(load.time(at), found)}
    if cells := _cells(load, lambda each: each.hints_throttled >= _THROTTLED and each.hints > 0):
        left = sum(intervals[-1].hints for intervals in load.nodes.values())
        words = f"hinted_handoff_throttle, which held back only hints: those of {_where(load, cells)}"
        found.append(_found(load, "hint_throttle", cells, words + (f"; {left:,} were left" if left else "")))
    return [*found, *_of_clients(load, explained)] or [_of_nothing(load, bounds)]


def _saturated(load: Load, resource: Resource) -> _Cells:
    """Chance may fill a resource for one short interval. That counts only if it leaves a queue."""
    if resource == "gc":
        return _cells(load, lambda each: each.utilisation["gc"] >= _LONG_PAUSES)
    cells = {
        node: [
            at
            for at in full
            if load.interval >= _LASTING_S or at - 1 in full or at + 1 in full or load.nodes[node][at].queued
        ]
        for node, full in _cells(load, lambda each: each.utilisation[resource] >= SATURATED).items()
    }
    return {node: positions for node, positions in cells.items() if positions}


def _of_resource(load: Load, resource: Resource, cells: _Cells) -> Bottleneck:
    name = RESOURCE_NAMES[resource] + ("s" if resource in ("disk", "network") and len(cells) > 1 else "")
    words = {"gc": f"{name} on", "link": f"the {name} that carries the messages of"}.get(
        resource, f"the {name} of"
    )
    words += f" {_where(load, cells)}"
    if resource == "cpu":
        words += _work(load, cells)
    positions = _positions(cells)
    others = {node: intervals for node, intervals in load.nodes.items() if node not in cells}
    running = [[each[at].fullness for at in positions if each[at].is_running] for each in others.values()]
    if peaks := [max(each) for each in running if each]:
        bound = (floor(max(peaks) * 10) + 1) / 10
        if bound <= SATURATED:
            words += f"; the other {'nodes' if len(peaks) > 1 else 'running node'} stayed under {bound:.0%}"
    return _found(load, resource, cells, words)


def _work(load: Load, cells: _Cells) -> str:
    """Names the largest kinds of work, until they make up two thirds of it."""
    work: Counter[Work] = Counter()
    for node, positions in cells.items():
        for at in positions:
            work.update(load.nodes[node][at].work)
    total, named, share = sum(work.values()), [], 0.0
    for kind, seconds in work.most_common() if total > 0 else ():
        if share < 2 / 3:
            named.append(f"{_WORK_NAMES.get(kind, kind)} ({seconds / total:.0%})")
            share += seconds / total
    return f", mostly {_listed(named)}" if named else ""


def _waiting(load: Load, stage: StageName, explained: set[int]) -> _Cells:
    """An interval counts if there was a queue at both of its ends, since one sample may catch a burst."""
    cells = {
        node: [
            at
            for at in range(1, len(intervals))
            if at not in explained and all(each.pending[stage] for each in intervals[at - 1 : at + 1])
        ]
        for node, intervals in load.nodes.items()
    }
    return {node: positions for node, positions in cells.items() if positions}


def _too_few_threads(load: Load, stage: StageName, explained: set[int]) -> _Cells:
    """It takes three intervals in a row, since one slow request stands for many under a scale."""
    short = _cells(load, lambda each: stage in each.too_few_threads and not each.pending[stage])
    cells = {
        node: [at for at in each if at not in explained and at - 1 in each and at + 1 in each]
        for node, each in short.items()
    }
    return {node: positions for node, positions in cells.items() if positions}


def _of_clients(load: Load, explained: set[int]) -> Iterator[Bottleneck]:
    free = [at for at in range(len(load.offered)) if at not in explained and load.offered[at]]
    held = [at for at in free if load.skipped[at] >= _SKIPPED * load.offered[at]]
    if held and sum(load.skipped[at] for at in held) >= _SKIPPED * sum(load.offered):
        share = sum(load.skipped[at] for at in held) / sum(load.offered[at] for at in held)
        periods = _periods(load, held)
        words = (
            f"the clients themselves {_when(periods)}: waiting for answers, they never sent "
            f"{percentage(share, decimals=0)} of what fell due, and no node was saturated"
        )
        silent = sorted(load.unanswered) if load.unanswered.total() > sum(load.skipped) / 2 else []
        if silent:
            words += f"; mostly they waited in vain for {_listed(silent[:_MOST_NAMED])}"
        yield Bottleneck("clients", silent, periods, words)


def _of_nothing(load: Load, bounds: Bounds) -> Bottleneck:
    top = max(load.totals(), key=lambda totals: totals.peak)
    verb = "came near" if top.peak < _NEAR else "reached" if top.peak < SATURATED else "stayed at"
    peak = f"at most {utilisation(top.peak, [_NEAR, *bounds])}" if top.peak >= 0.01 else "under 1%"
    words = f"none; nothing {verb} its limit ({peak}, for the {RESOURCE_NAMES[top.resource]}"
    return Bottleneck(NONE, [], [], f"{words} of {top.node})")


def _found(load: Load, kind: str, cells: _Cells, words: str) -> Bottleneck:
    return Bottleneck(kind, list(cells), _periods(load, _positions(cells)), words)


def _is_during(moment: float, found: list[Bottleneck]) -> bool:
    return any(start <= moment < end for each in found for start, end in each.periods)


def _cells(load: Load, test: Callable[[NodeInterval], bool]) -> _Cells:
    cells = {node: [at for at, one in enumerate(each) if test(one)] for node, each in load.nodes.items()}
    return {node: positions for node, positions in cells.items() if positions}


def _positions(cells: _Cells) -> list[int]:
    return sorted({at for positions in cells.values() for at in positions})


def _periods(load: Load, positions: list[int]) -> list[tuple[float, float]]:
    runs = [[at for _, at in run] for _, run in groupby(enumerate(positions), lambda at: at[1] - at[0])]
    return [(load.time(run[0]), load.time(run[-1] + 1)) for run in runs]


def _where(load: Load, cells: _Cells) -> str:
    """Names the nodes and the times. Unless each was affected for most of those times, it says so."""
    names, positions = list(cells), _positions(cells)
    if len(names) == len(load.nodes) > 3:
        nodes = f"all {len(names):,} nodes"
    elif len(names) > _MOST_NAMED:
        nodes = _listed([*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1:,} more"])
    else:
        nodes = _listed(names)
    together = min(map(len, cells.values())) >= 0.7 * len(positions)
    return f"{nodes}{'' if together else ', not all at once,'} {_when(_periods(load, positions))}"


def _when(periods: list[tuple[float, float]]) -> str:
    if len(periods) > _MOST_PERIODS:
        total = sum(end - start for start, end in periods)
        return (
            f"for {_seconds(total)} in all between {_seconds(periods[0][0])} and {_seconds(periods[-1][1])}"
        )
    return _listed([f"from {_seconds(start)} to {_seconds(end)}" for start, end in periods])


def _seconds(seconds: float) -> str:
    return f"{round(seconds, 2 if seconds < 10 else 1):,g} s"


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
