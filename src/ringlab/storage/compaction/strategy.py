"""What every compaction strategy does, and the compaction of a single SSTable for its tombstones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct, field

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.storage.compaction.expiry import TableView, overlapping
from ringlab.storage.compaction.output import OutputLayout
from ringlab.storage.sstable import SSTable

KEYS_PER_SAMPLE = 128  # Cassandra makes its estimates from every 128th key of an SSTable.
_KEYS_FOR_AN_ESTIMATE = 2 * KEYS_PER_SAMPLE  # For that of an overlap, it needs more than two samples.


class CompactionTask(Struct, frozen=True):
    """SSTables to merge, and how to divide the result."""

    inputs: Sequence[SSTable]
    layout: OutputLayout = field(default_factory=OutputLayout)
    is_for_tombstones: bool = False
    ignores_overlaps: bool = False  # Expired inputs are dropped even if they still hide older data.
    only_moves: bool = False  # The input is given the layout's level, and is not rewritten.


class CompactionStrategy(ABC):
    """Chooses compactions among those of a table's SSTables that have one repair status."""

    def __init__(self, options: CompactionOptions, now_us: int) -> None:
        self.options = options
        self._last_expiry_check_us = now_us

    @abstractmethod
    def next_task(self, sstables: Sequence[SSTable], view: TableView) -> CompactionTask | None:
        """Returns the compaction that is due in the background, if one is."""

    def major_tasks(self, sstables: Sequence[SSTable], view: TableView) -> list[CompactionTask]:
        """Returns what `compact` does. By default it merges all the SSTables into one."""
        return [CompactionTask(sstables)]

    def flush_layout(self, view: TableView) -> OutputLayout:
        return OutputLayout()

    def anticompaction_groups(self, sstables: Sequence[SSTable]) -> list[Sequence[SSTable]]:
        """Returns the SSTables that an incremental repair merges as it splits them. By default, pairs."""
        ordered = sorted(sstables, key=attrgetter("first_key"))
        return [ordered[start : start + 2] for start in range(0, len(ordered), 2)]

    def level_of(self, sstable: SSTable, view: TableView) -> int | None:
        return None

    def window_of(self, sstable: SSTable) -> int | None:
        return None

    def _expired_if_check_is_due(self, sstables: Sequence[SSTable], view: TableView) -> list[SSTable]:
        frequency_us = self.options.expired_sstable_check_frequency_seconds * 1_000_000
        if view.now_us - self._last_expiry_check_us < frequency_us:
            return []
        self._last_expiry_check_us = view.now_us
        return view.fully_expired(sstables, self.options.unsafe_aggressive_sstable_expiration)

    def _worth_dropping_tombstones(self, sstable: SSTable, view: TableView) -> bool:
        """Whether to rewrite an SSTable alone. A strategy asks this only when it has nothing to merge."""
        options = self.options
        age = view.now_us // 1_000_000 - sstable.statistics.created_at
        if not options.has_tombstone_compactions or age < options.tombstone_compaction_interval:
            return False
        droppable = sstable.droppable_share(view.gc_before)
        if droppable <= options.tombstone_threshold or sstable.was_just_purged:
            return False
        others = overlapping([sstable], view.sstables)
        if options.unchecked_tombstone_compaction or not others or view.fully_expired([sstable]):
            return True
        # A tombstone may have to stay wherever another SSTable overlaps, so only the rest are counted.
        if sstable.partition_count <= _KEYS_FOR_AN_ESTIMATE:
            return False
        return droppable * _share_outside(sstable, others) > options.tombstone_threshold


def _share_outside(sstable: SSTable, others: Sequence[SSTable]) -> float:
    """Estimates the share of its partitions that the others do not span. Tokens are spread evenly."""
    outside, reached = 0, sstable.first_token
    for other in sorted(others, key=attrgetter("first_key")):
        outside += max(other.first_token - reached, 0)
        reached = max(reached, other.last_token)
    outside += max(sstable.last_token - reached, 0)
    return outside / (sstable.last_token - sstable.first_token + 1)
