"""The share of the ring that each consistency level can still serve while nodes are down.

Widths of ranges are whole numbers of tokens, so every sum is exact. The mean over all sets of k nodes is
counted, not enumerated. The worst such set is a hard problem: it is searched by branch and bound, and if the
search runs out of steps, the answer says between which two shares the truth lies.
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
_SEARCH_STEPS = 250_000  # Ranges looked at, for one level.
_RING = 1 << 64

# Replicas that count toward one need, and how many of them must fail for it to go unmet.
_Need = tuple[frozenset[str], int]
_Wanted = tuple[tuple[str, int], ...]  # How many replicas a level requires, and where.

# One layout is usually asked about several failures, and building its ranges is most of the work.
_built: WeakKeyDictionary[Layout, dict[_Wanted, "_Ranges"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Available:
    level: str
    datacenter: str | None  # The coordinator's, for a LOCAL_ level.
    worst: float  # The share that is served while `down` are down.
    mean: float  # Over every way for the failure to happen.
    down: tuple[str, ...]  # The nodes, the rack or the datacenter of the worst case.
    exact: bool  # If not, a worse case may exist...
    floor: float  # ...but none worse than this.


@checked
def availability(
    layout: Layout, fail: str | Sequence[str] = (), fail_any: int | str | None = None
) -> list[Available]:
    """With the nodes, racks or datacenters in `fail` down; or any "rack", "datacenter" or number of nodes."""
    if fail and fail_any is not None:
        raise UsageError("give either the nodes that fail, or how many")
    failure: int | dict[tuple[str, ...], list[str]]
    if fail_any is None:
        down = layout.named(*([fail] if isinstance(fail, str) else fail))
        failure = {tuple(down): down}
    elif fail_any in ("rack", "datacenter"):
        failure = defaultdict(list)
        for member in layout.members:
            place = f"{member.datacenter}/{member.rack}" if fail_any == "rack" else member.datacenter
            failure[(place,)].append(member.name)
    else:
        most = min(len(layout.members), MAX_FAILURES)
        if str(fail_any) not in map(str, range(1, most + 1)):
            raise UsageError(
                f"{fail_any!r:.80} is not rack, datacenter or a number of nodes from 1 to {most}"
            )
        failure = int(fail_any)

    answers = []
    built = _built.setdefault(layout, {})
    known: dict[_Wanted, Available] = {}  # Levels often need the same.
    for level, datacenter in _levels(layout):
        wanted = tuple(block_for_by_dc(level, layout.strategy, datacenter or "").items())
        if wanted not in known:
            ranges = built[wanted] = built.get(wanted) or _Ranges(layout, wanted)
            known[wanted] = ranges.any_of(failure) if isinstance(failure, int) else ranges.one_of(failure)
        answers.append(replace(known[wanted], level=level.name, datacenter=datacenter))
    return answers


def _levels(layout: Layout) -> Iterator[tuple[Consistency, str | None]]:
    """ANY needs no replica, SERIAL needs what QUORUM does, and in one datacenter LOCAL_ changes nothing."""
    fixed = (Consistency.ONE, Consistency.TWO, Consistency.THREE)[: layout.strategy.replication_factor]
    for level in (*fixed, Consistency.QUORUM, Consistency.ALL):
        yield level, None
    if len(layout.datacenters) > 1:
        yield Consistency.EACH_QUORUM, None
        for level in (Consistency.LOCAL_ONE, Consistency.LOCAL_QUORUM):
            for datacenter in filter(layout.strategy.factor_in, layout.datacenters):
                yield level, datacenter


class _Ranges:
    """The ring as one level sees it: ranges that fail together are merged."""

    def __init__(self, layout: Layout, wanted: _Wanted) -> None:
        self.nodes = [member.name for member in layout.members]
        counted = [
            (frozenset(m.name for m in layout.members if place in (ANYWHERE, m.datacenter)), required)
            for place, required in wanted
        ]
        widths: Counter[tuple[_Need, ...]] = Counter()
        for owned in layout.ownership.ranges:
            held = [(nodes.intersection(owned.replicas), required) for nodes, required in counted]
            its_needs = tuple([(replicas, len(replicas) - required + 1) for replicas, required in held])
            widths[its_needs] += (owned.right - owned.left) % _RING or _RING
        self.ranges = list(widths.items())
        self.touching: dict[str, list[int]] = {name: [] for name in self.nodes}
        self.fatal_at: defaultdict[int, list[int]] = defaultdict(list)  # By the fewest failures that lose it.
        for index, (its_needs, _) in enumerate(self.ranges):
            self.fatal_at[min(fatal for _, fatal in its_needs)].append(index)
            for replicas, _ in its_needs:
                for name in replicas:
                    self.touching[name].append(index)

    def at_risk(self, down: Iterable[str], more: int) -> list[tuple[tuple[_Need, ...], int]]:
        """The ranges that may be lost if these nodes and so many more fail."""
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
        # Any nodes can make up the number, since a further failure never helps.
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
    """How many sets of `count` nodes leave a range served, given each need's replicas and fatal number."""
    ways = Counter({0: 1})  # By the number of the range's replicas that have failed.
    for size, fatal in shape:
        earlier, ways = ways, Counter()
        for failed, number in earlier.items():
            for more in range(min(fatal, count - failed + 1)):
                ways[failed + more] += number * comb(size, more)
    others = nodes - sum(size for size, _ in shape)
    return sum(number * comb(others, count - failed) for failed, number in ways.items())


class _Search:
    """For the nodes whose failure loses most.

    A range that is d failures from being lost lays 1/d of its width on each of its live replicas. Whatever r
    more nodes lose, they carry at least as much blame: so the r most blamed bound a branch from above.
    """

    def __init__(self, ranges: _Ranges) -> None:
        self._ranges = ranges
        self._steps = 0
        self._most_lost = -1
        self.worst: frozenset[str] = frozenset()
        self.unexplored = 0  # The most that a branch which was given up could lose.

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
            if more == 1:  # Then the blame is the loss.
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
