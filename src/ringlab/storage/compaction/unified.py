"""Unified compaction: one strategy that `scaling_parameters` makes tiered (`T4`) or leveled (`L10`).

An SSTable's level follows from its *density*: its size, divided by the share of the node's ranges that it
spans. Each level holds densities that are a *fanout* times those of the level before. A level is compacted
where a *threshold* number of its SSTables overlap. `Tn` has n for both, and `Ln` has a threshold of 2.

Large results are cut into *shards*, equal parts of the node's ranges, so that later compactions need only one
shard at a time.

Expired SSTables are dropped whole, as in time-window compaction. No SSTable is rewritten alone for its
tombstones.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.local_ranges import LocalRanges
from ringlab.storage.compaction.output import OutputLayout, total_size
from ringlab.storage.compaction.strategy import CompactionStrategy, CompactionTask
from ringlab.storage.sstable import SSTable

_RING_SIZE = 1 << 64
_FEWEST_TOKENS = 1 << 16  # An SSTable that spans fewer, such as one partition, counts as spanning the ring.
_MOST_DOUBLINGS = 20


class UnifiedCompaction(CompactionStrategy):
    """Compacts the level in which the most SSTables overlap."""

    def __init__(self, options: CompactionOptions, now_us: int) -> None:
        super().__init__(options, now_us)
        self._scaling = [_fanout_and_threshold(each) for each in options.scaling_parameters.split(",")]

    def next_task(self, sstables: Sequence[SSTable], view: TableView) -> CompactionTask | None:
        expired = self._expired_if_check_is_due(sstables, view)
        levels: dict[int, list[SSTable]] = defaultdict(list)
        for sstable in sstables:
            if sstable not in expired:
                levels[self.level_of(sstable, view)].append(sstable)
        sets_by_level = {level: _overlap_sets(levels[level]) for level in sorted(levels)}
        chosen: list[SSTable] = []
        if sets_by_level:
            level = max(sets_by_level, key=lambda level: max(map(len, sets_by_level[level])))
            chosen = self._choose(level, sets_by_level[level])
        return self._task(chosen + expired, view) if chosen or expired else None

    def major_tasks(self, sstables: Sequence[SSTable], view: TableView) -> list[CompactionTask]:
        """`compact` merges each run of SSTables that overlap one another, whatever their levels."""
        runs: list[list[SSTable]] = []
        for sstable in sorted(sstables, key=attrgetter("first_key")):
            if runs and any(map(sstable.overlaps, runs[-1])):
                runs[-1].append(sstable)
            else:
                runs.append([sstable])
        return [self._task(run, view) for run in runs]

    def flush_layout(self, view: TableView) -> OutputLayout:
        return _Shards(view.local_ranges, self._shard_count(view.flush_bytes), 1.0)

    def level_of(self, sstable: SSTable, view: TableView) -> int:
        flush_bytes = self.options.flush_size_override or max(math.ceil(view.flush_bytes / 2**20), 1) << 20
        # Level 0 ends a little below the density that a fanout of flushes have when they are merged.
        level, limit = 0, flush_bytes * (self._scaling[0][0] - 0.9)
        while sstable.size / _share_spanned([sstable], view.local_ranges) >= limit:
            level += 1
            limit *= self._scaling_at(level)[0]
        return level

    def _scaling_at(self, level: int) -> tuple[int, int]:
        return self._scaling[min(level, len(self._scaling) - 1)]

    def _choose(self, level: int, sets: list[list[SSTable]]) -> list[SSTable]:
        """Returns the largest set if it reaches the threshold, with the sets that share SSTables with it."""
        fanout, threshold = self._scaling_at(level)
        largest = max(sets, key=len)
        if len(largest) < threshold:
            return []
        chosen = dict.fromkeys(largest)
        rounds = {"NONE": 0, "SINGLE": 1, "TRANSITIVE": len(sets)}[self.options.overlap_inclusion_method]
        for _ in range(rounds):
            wider = dict.fromkeys(each for one in sets if not chosen.keys().isdisjoint(one) for each in one)
            if len(wider) == len(chosen):
                break
            chosen = wider
        oldest_first = sorted(chosen, key=attrgetter("max_timestamp"))
        if self.options.max_sstables_to_compact > 0:
            most = max(self.options.max_sstables_to_compact, fanout)
            while any(sum(each in one for each in oldest_first) > most for one in sets):
                oldest_first.pop()
        return oldest_first

    def _task(self, inputs: Sequence[SSTable], view: TableView) -> CompactionTask:
        share = _share_spanned(inputs, view.local_ranges)
        count = self._shard_count(total_size(inputs) / share)
        return CompactionTask(inputs, _Shards(view.local_ranges, count, share))

    def _shard_count(self, density: float) -> int:
        """There are more shards as data grows, which keeps SSTables near `target_sstable_size`."""
        options = self.options
        base = options.base_shard_count
        if options.min_sstable_size and (count := int(density / options.min_sstable_size)) < base:
            return min(1 << (count | 1).bit_length() - 1, base & -base)  # Both are powers of two.
        excess = math.log2(max(density, 1) / (options.target_sstable_size * base))
        doublings = int(excess * (1 - options.sstable_growth) + 0.5)
        return base << min(max(doublings, 0), _MOST_DOUBLINGS)


def _fanout_and_threshold(parameter: str) -> tuple[int, int]:
    """Reads `Tn`, `Ln`, `N`, or a number that is positive for tiered and negative for leveled."""
    parameter = parameter.strip().replace("N", "0")
    fanout = int(parameter[1:]) if parameter[0] in "TL" else abs(int(parameter)) + 2
    return fanout, 2 if parameter[0] in "L-" else fanout


def _share_spanned(sstables: Sequence[SSTable], local: LocalRanges) -> float:
    first, last = min(each.first_token for each in sstables), max(each.last_token for each in sstables)
    tokens = local.up_to(last) - local.up_to(first)
    return (tokens if tokens >= _FEWEST_TOKENS else _RING_SIZE) / local.size


def _overlap_sets(sstables: Sequence[SSTable]) -> list[list[SSTable]]:
    """Returns, in ring order, each largest set of SSTables that all span some one key."""
    sets: list[list[SSTable]] = [[]]
    for sstable in sorted(sstables, key=attrgetter("first_key")):
        if len(spanning := list(filter(sstable.overlaps, sets[-1]))) < len(sets[-1]):
            sets.append(spanning)
        sets[-1].append(sstable)
    return sets


class _Shards(OutputLayout):
    """Cuts at the tokens that divide the node's ranges into `count` equal parts."""

    def __init__(self, local: LocalRanges, count: int, share_spanned: float) -> None:
        super().__init__(expected_count=max(int(count * min(share_spanned, 1)), 1))
        self._local = local
        self._count = count

    def begins_another(self, size: int, first_token: int, token: int) -> bool:
        return self._shard(first_token) != self._shard(token)

    def _shard(self, token: int) -> int:
        return max(self._local.up_to(token) - 1, 0) * self._count // self._local.size
