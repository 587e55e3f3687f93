"""The share of the ring that each consistency level can still serve while nodes are down.

The width of a range is a whole number of tokens, so every sum is exact. The mean over all sets of k failed
nodes is computed by combinatorics, without listing the sets. Finding the worst set is a hard problem, which
is solved by branch and bound. If that search runs out of steps, the answer gives an upper and a lower bound.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb
from weakref import WeakKeyDictionary

from ringlab.config.arguments import checked
from ringlab.model.consistency import ANYWHERE, Consistency, block_for_by_dc
from ringlab.placement.layout import Layout
from ringlab.util.user_errors import UsageError

MAX_FAILURES = 100
_SEARCH_STEPS = 250_000  # The most ranges that the search examines for one consistency level.
_RING = 1 << 64

# One requirement of a level on one range: the replicas that count, and how many must fail to break it.
_Need = tuple[frozenset[str], int]
_Wanted = tuple[tuple[str, int], ...]  # Each datacenter, with the replicas that a level requires there.

# Building a layout's ranges is most of the work, and a layout is usually asked about several failures.
_ranges_cache: WeakKeyDictionary[Layout, dict[_Wanted, "_Ranges"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Available:
    """The share of the ring that one consistency level can serve during one kind of failure."""

    level: str
    datacenter: str | None  # The coordinator's datacenter, for a LOCAL_ level.
    worst: float  # The share that is served in the worst case.
    mean: float  # The mean share over every way in which the failure can happen.
    down: tuple[str, ...]  # The nodes, the rack or the datacenter of the worst case.
    exact: bool  # False if the search gave up, so that a worse case may exist.
    floor: float  # No case serves a smaller share than this.


@checked
def availability(
    layout: Layout, fail: str | Sequence[str] = (), fail_any: int | str | None = None
) -> list[Available]:
    """Returns the share of the ring that each consistency level can serve during a failure.

    `fail` names the nodes, racks or datacenters that are down. Alternatively, `fail_any` considers every
    failure of one "rack", of one "datacenter", or of a number of nodes.
    """
    if fail and fail_any is not None:
        raise UsageError("give either the nodes that fail, or how many")
    failure: int | dict[tuple[str, ...], list[str]]
    if fail_any is None:
        down = layout.named(*([fail] if isinstance(fail, str) else fail))
        failure = {tuple(down): down}
    elif fail_any in ("rack", "datacenter"):
        failure = defaultdict(list)
        for member in layout.members:
            location = f"{member.datacenter}/{member.rack}" if fail_any == "rack" else member.datacenter
            failure[(location,)].append(member.name)
    else:
        most = min(len(layout.members), MAX_FAILURES)
        if str(fail_any) not in map(str, range(1, most + 1)):
            raise UsageError(
                f"{fail_any!r:.80} is not rack, datacenter or a number of nodes from 1 to {most}"
            )
        failure = int(fail_any)

    answers = []
    built = _ranges_cache.setdefault(layout, {})
    known: dict[_Wanted, Available] = {}  # Different levels often require the same replicas.
    for level, datacenter in _levels(layout):
        wanted = tuple(block_for_by_dc(level, layout.strategy, datacenter or "").items())
        if wanted not in known:
            ranges = built[wanted] = built.get(wanted) or _Ranges(layout, wanted)
            known[wanted] = ranges.any_of(failure) if isinstance(failure, int) else ranges.one_of(failure)
        answers.append(replace(known[wanted], level=level.name, datacenter=datacenter))
    return answers


def _levels(layout: Layout) -> Iterator[tuple[Consistency, str | None]]:
    """Yields the levels worth reporting, each with the coordinator's datacenter if that matters.

    ANY needs no replica, SERIAL needs the same as QUORUM, and with one datacenter the LOCAL_ levels add
    nothing.
    """
    fixed = (Consistency.ONE, Consistency.TWO, Consistency.THREE)[: layout.strategy.replication_factor]
    for level in (*fixed, Consistency.QUORUM, Consistency.ALL):
        yield level, None
    if len(layout.datacenters) > 1:
        yield Consistency.EACH_QUORUM, None
        for level in (Consistency.LOCAL_ONE, Consistency.LOCAL_QUORUM):
            for datacenter in filter(layout.strategy.factor_in, layout.datacenters):
                yield level, datacenter


class _Ranges:
    """The ring's ranges under one consistency level. Ranges that always fail together are merged."""

    def __init__(self, layout: Layout, wanted: _Wanted) -> None:
        self.nodes = [member.name for member in layout.members]
        counted = [
            (frozenset(m.name for m in layout.members if location in (ANYWHERE, m.datacenter)), required)
            for location, required in wanted
        ]
        widths: Counter[tuple[_Need, ...]] = Counter()
        for owned in layout.ownership.ranges:
            held = [(nodes.intersection(owned.replicas), required) for nodes, required in counted]
            its_needs = tuple([(replicas, len(replicas) - required + 1) for replicas, required in held])
            widths[its_needs] += (owned.right - owned.left) % _RING or _RING
        self.ranges = list(widths.items())
        self.touching: dict[str, list[int]] = {name: [] for name in self.nodes}
        # Indexes of ranges, by the fewest failures that make them unavailable.
        self.fatal_at: defaultdict[int, list[int]] = defaultdict(list)
        for index, (its_needs, _) in enumerate(self.ranges):
            self.fatal_at[min(fatal for _, fatal in its_needs)].append(index)
            for replicas, _ in its_needs:
                for name in replicas:
                    self.touching[name].append(index)

    def at_risk(self, down: Iterable[str], more: int) -> list[tuple[tuple[_Need, ...], int]]:
        """Returns the ranges that could be lost if the nodes in `down`, and `more` others, fail."""
        indexes = {index for name in down for index in self.touching[name]}
        indexes.update(*(each for fatal, each in self.fatal_at.items() if fatal <= more))
        return [self.ranges[index] for index in indexes]

    def served(self, down: Collection[str]) -> int:
        failed = frozenset(down)
        return _RING - sum(
            width
            for its_needs, width in self.at_risk(failed, 0)
            if any(len(replicas & failed) >= fatal for replicas, fatal in its_needs)
        )

    def one_of(self, cases: dict[tuple[str, ...], list[str]]) -> Available:
        served = {label: self.served(down) for label, down in cases.items()}
        label = min(served, key=served.__getitem__)
        worst = served[label] / _RING
        return Available("", None, worst, sum(served.values()) / (len(served) * _RING), label, True, worst)

    def any_of(self, count: int) -> Available:
        search = _Search(self)
        search.extend(frozenset(), frozenset(), count)
        # If the search chose fewer than `count`, any others will do: a further failure never helps.
        chosen = sorted(self.nodes, key=lambda name: name not in search.worst)[:count]
        served = self.served(chosen)
        floor = min(served, _RING - search.unexplored)
        down = tuple(name for name in self.nodes if name in chosen)
        return Available("", None, served / _RING, self._mean(count), down, floor == served, floor / _RING)

    def _mean(self, count: int) -> float:
        shapes: Counter[tuple[tuple[int, int], ...]] = Counter()
        for its_needs, width in self.ranges:
            shapes[tuple([(len(replicas), fatal) for replicas, fatal in its_needs])] += width
        served = sum(width * _survivable(shape, len(self.nodes), count) for shape, width in shapes.items())
        return served / (comb(len(self.nodes), count) * _RING)


def _survivable(shape: Sequence[tuple[int, int]], nodes: int, count: int) -> int:
    """Counts the sets of `count` failed nodes that leave a range available.

    For each of the range's needs, `shape` has the number of replicas and the number of failures that breaks
    it.
    """
    ways = Counter({0: 1})  # By the number of the range's replicas that have failed.
    for size, fatal in shape:
        earlier, ways = ways, Counter()
        for failed, number in earlier.items():
            for more in range(min(fatal, count - failed + 1)):
                ways[failed + more] += number * comb(size, more)
    others = nodes - sum(size for size, _ in shape)
    return sum(number * comb(others, count - failed) for failed, number in ways.items())


class _Search:
    """A branch-and-bound search for the nodes whose failure makes the most of the ring unavailable.

    A range that is d failures from being lost adds 1/d of its width to the *blame* of each of its live
    replicas. Any r further failures lose no more than the sum of their blame. So the r nodes with most blame
    give an upper bound for a branch.
    """

    def __init__(self, ranges: _Ranges) -> None:
        self._ranges = ranges
        self._steps = 0
        self._most_lost = -1
        self.worst: frozenset[str] = frozenset()
        self.unexplored = 0  # The most that any abandoned branch could have lost.

    def extend(self, down: frozenset[str], spared: frozenset[str], more: int) -> None:
        lost, blame = self._assess(down, more)
        if lost > self._most_lost:
            self._most_lost, self.worst = lost, down
        suspects = sorted(blame.keys() - spared, key=lambda name: (-blame[name], name))
        for index, name in enumerate(suspects):
            leading = suspects[index : index + more]
            bound = min(lost + sum(blame[each] for each in leading), _RING)
            if bound <= self._most_lost:
                return
            if more == 1:  # With one failure to go, a node's blame is exactly what it loses.
                self._most_lost, self.worst = bound, down | {name}
                return
            if self._steps > _SEARCH_STEPS:
                self.unexplored = max(self.unexplored, bound)
                if (lost := _RING - self._ranges.served([*down, *leading])) > self._most_lost:
                    self._most_lost, self.worst = lost, down.union(leading)
                return
            self.extend(down | {name}, spared.union(suspects[:index]), more - 1)

    def _assess(self, down: frozenset[str], more: int) -> tuple[int, dict[str, int]]:
        lost = 0
        blame: defaultdict[str, int] = defaultdict(int)
        at_risk = self._ranges.at_risk(down, more)
        self._steps += len(at_risk) + 1
        for its_needs, width in at_risk:
            margins = [fatal - len(replicas & down) for replicas, fatal in its_needs]
            if min(margins) <= 0:
                lost += width
                continue
            for (replicas, _), margin in zip(its_needs, margins, strict=True):
                if margin <= more:
                    part = -(-width // margin)
                    for name in replicas - down:
                        blame[name] += part
        return lost, blame
