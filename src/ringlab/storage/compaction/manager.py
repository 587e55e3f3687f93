"""Keeps a table's repaired, unrepaired and pending SSTables apart, with a strategy for each set.

An incremental repair skips what is marked as repaired, so no compaction may mix that with other data. The
price is that a repaired tombstone never meets unrepaired data, nor the reverse, until both are repaired.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ringlab.model.schema.compaction_options import StrategyName, compaction_options
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.leveled import LeveledCompaction
from ringlab.storage.compaction.size_tiered import SizeTieredCompaction
from ringlab.storage.compaction.strategy import CompactionStrategy, CompactionTask
from ringlab.storage.compaction.time_window import TimeWindowCompaction
from ringlab.storage.compaction.unified import UnifiedCompaction
from ringlab.storage.files.manifest import RepairStatus, SSTableState
from ringlab.storage.sstable import SSTable

_STRATEGIES: dict[StrategyName, type[CompactionStrategy]] = {
    "SizeTiered": SizeTieredCompaction,
    "TimeWindow": TimeWindowCompaction,
    "Leveled": LeveledCompaction,
    "Unified": UnifiedCompaction,
}
_UNREPAIRED = SSTableState().repair_status


def by_repair_status(sstables: Iterable[SSTable]) -> dict[RepairStatus, list[SSTable]]:
    sets = defaultdict(list)
    for sstable in sstables:
        sets[sstable.state.repair_status].append(sstable)
    return sets


class CompactionManager:
    """Chooses one table's compactions. A table gets a new one whenever its `compaction` option changes."""

    def __init__(self, table: Table, settings: Settings, now_us: int) -> None:
        options = compaction_options(table.options.compaction)
        if (
            options.unsafe_aggressive_sstable_expiration
            and not settings.allow_unsafe_aggressive_sstable_expiration
        ):
            options = replace(options, unsafe_aggressive_sstable_expiration=False)
        self.options = options
        self.unrepaired = _STRATEGIES[options.strategy](options, now_us)
        self._strategies = {_UNREPAIRED: self.unrepaired}

    def next_task(self, view: TableView) -> CompactionTask | None:
        """Damaged SSTables are passed over."""
        sound = [each for each in view.sstables if not each.damaged_at]
        tasks = (strategy.next_task(sstables, view) for strategy, sstables in self._sets(sound, view))
        return next(filter(None, tasks), None)

    def major_tasks(self, view: TableView) -> list[CompactionTask]:
        sets = self._sets(view.sstables, view)
        return [task for strategy, sstables in sets for task in strategy.major_tasks(sstables, view)]

    def _sets(
        self, sstables: Sequence[SSTable], view: TableView
    ) -> list[tuple[CompactionStrategy, list[SSTable]]]:
        sets = by_repair_status(sstables)
        self._strategies = {_UNREPAIRED: self.unrepaired} | {
            status: self._strategies.get(status) or type(self.unrepaired)(self.options, view.now_us)
            for status in sets
        }
        return [(self._strategies[status], members) for status, members in sets.items()]
