"""Leveled compaction: each level is `fanout_size` times the one before, and its SSTables do not overlap.

Flushes land in level 0, where SSTables are merged as soon as there are two. Once they hold more than
`sstable_size_in_mb`, they are merged into level 1. A level that is too large pushes one SSTable at a time
into the next. So a read needs at most one SSTable of each level above 0.

A tombstone meets old data only when it has been pushed to that data's level. In a table that gets few writes,
that may never happen. In a busy one, the highest level may be *starved*: nothing is pushed into it any more,
so its SSTables are pulled down into the compactions of lower levels.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.storage.compaction.expiry import TableView, overlapping
from ringlab.storage.compaction.output import OutputLayout, total_size
from ringlab.storage.compaction.size_tiered import full_bucket
from ringlab.storage.compaction.strategy import CompactionStrategy, CompactionTask
from ringlab.storage.sstable import SSTable

_LEVELS = 9
_CROWDED = 32  # With more SSTables than this, level 0 is size-tiered before any other level is served.
_STARVED_AFTER = 25  # The highest level is starved once more pushes than this have gone to other levels.


class LeveledCompaction(CompactionStrategy):
    """Serves the highest level that is too large, then level 0, and then SSTables with many tombstones."""

    def __init__(self, options: CompactionOptions, now_us: int) -> None:
        super().__init__(options, now_us)
        self._sstable_bytes = options.sstable_size_in_mb << 20
        self._last_pushed = [b""] * _LEVELS  # A level's SSTables are pushed in turn, around the ring.
        self._pushes_since = [0] * _LEVELS  # For each level, the pushes since the last one into it.

    def next_task(self, sstables: Sequence[SSTable], view: TableView) -> CompactionTask | None:
        levels: list[list[SSTable]] = [[] for _ in range(_LEVELS)]
        for sstable in sorted(sstables, key=attrgetter("first_key")):
            levels[sstable.state.level].append(sstable)
        if view.place.is_joining():  # Streams fill the levels, so a joining node only tidies level 0.
            bucket = full_bucket(levels[0], self.options)
            return CompactionTask(bucket) if bucket else None
        crowd = full_bucket(levels[0], self.options) if len(levels[0]) > _CROWDED else []
        for number in reversed(range(1, _LEVELS - 1)):
            if total_size(levels[number]) > 1.001 * _capacity(number, self.options):
                return CompactionTask(crowd) if crowd else self._push(number, levels)
        return self._merge_level_0(levels) or self._drop_tombstones(levels, view)

    def major_tasks(self, sstables: Sequence[SSTable], view: TableView) -> list[CompactionTask]:
        """`compact` merges everything, and fills the levels with the result from level 1 on."""
        return [CompactionTask(sstables, _FillingLevels(self.options, sstables))]

    def anticompaction_groups(self, sstables: Sequence[SSTable]) -> list[Sequence[SSTable]]:
        groups: list[Sequence[SSTable]] = []
        for level in range(_LEVELS):
            groups += super().anticompaction_groups([each for each in sstables if each.state.level == level])
        return groups

    def level_of(self, sstable: SSTable, view: TableView) -> int:
        return sstable.state.level

    def _push(self, number: int, levels: list[list[SSTable]]) -> CompactionTask:
        """Merges the level's next SSTable with those that it overlaps in the level above."""
        following = (each for each in levels[number] if each.first_key > self._last_pushed[number])
        pushed = next(following, levels[number][0])
        inputs = [pushed, *overlapping([pushed], levels[number + 1])]
        self._last_pushed[number] = max(each.last_key for each in inputs)
        self._pushes_since = [count + 1 for count in self._pushes_since]
        self._pushes_since[number + 1] = 0
        inputs += self._starved_within(inputs, levels)
        only_moves = self.options.single_sstable_uplevel and len(inputs) == 1
        return CompactionTask(inputs, _EqualSizes(number + 1, self.options, inputs), only_moves=only_moves)

    def _starved_within(self, inputs: Sequence[SSTable], levels: list[list[SSTable]]) -> list[SSTable]:
        """If the highest level is starved, returns one of its SSTables that the inputs span."""
        highest = max(number for number, level in enumerate(levels) if level)
        if self._pushes_since[highest] <= _STARVED_AFTER:
            return []
        first, last = min(each.first_key for each in inputs), max(each.last_key for each in inputs)
        spanned = (each for each in levels[highest] if first <= each.first_key < each.last_key <= last)
        return [each for each in list(spanned)[:1] if each not in inputs]

    def _merge_level_0(self, levels: list[list[SSTable]]) -> CompactionTask | None:
        inputs = sorted(levels[0], key=attrgetter("max_timestamp"))[: self.options.max_threshold]
        level = int(total_size(inputs) > self._sstable_bytes)
        if level:
            first, last = min(each.first_key for each in inputs), max(each.last_key for each in inputs)
            inputs += [each for each in levels[1] if each.first_key <= last and first <= each.last_key]
        return CompactionTask(inputs, _EqualSizes(level, self.options, inputs)) if len(inputs) >= 2 else None

    def _drop_tombstones(self, levels: list[list[SSTable]], view: TableView) -> CompactionTask | None:
        for number in reversed(range(_LEVELS)):
            if worthwhile := [each for each in levels[number] if self._worth_dropping_tombstones(each, view)]:
                inputs = [max(worthwhile, key=lambda each: each.droppable_share(view.gc_before))]
                return CompactionTask(
                    inputs, _EqualSizes(number, self.options, inputs), is_for_tombstones=True
                )
        return None


def _capacity(level: int, options: CompactionOptions) -> int:
    return int((options.sstable_size_in_mb << 20) * options.fanout_size**level)


class _EqualSizes(OutputLayout):
    """Begins a new SSTable at the first partition after `sstable_size_in_mb`."""

    def __init__(self, level: int, options: CompactionOptions, inputs: Iterable[SSTable]) -> None:
        self._options = options
        self._sstable_bytes = options.sstable_size_in_mb << 20
        super().__init__(level, expected_count=max(total_size(inputs) // self._sstable_bytes, 1))

    def begins_another(self, size: int, first_token: int, token: int) -> bool:
        return size > self._sstable_bytes


class _FillingLevels(_EqualSizes):
    """Moves on to the next level whenever one is full."""

    def __init__(self, options: CompactionOptions, inputs: Iterable[SSTable]) -> None:
        super().__init__(1, options, inputs)
        self._level_bytes = 0

    def begins_another(self, size: int, first_token: int, token: int) -> bool:
        if is_full := super().begins_another(size, first_token, token):
            self._level_bytes += size
            if self._level_bytes > _capacity(self.level, self._options) and self.level < _LEVELS - 1:
                self.level, self._level_bytes = self.level + 1, 0
        return is_full
