"""Describes a table's SSTables, as Cassandra's `sstablemetadata` and `sstableexpiredblockers` do."""

from ringlab.model.reports.storage import SSTableInfo
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.manager import CompactionManager, by_repair_status
from ringlab.storage.files.names import generation_of
from ringlab.storage.sstable import SSTable


def list_sstables(node: str, table: str, view: TableView, compaction: CompactionManager) -> list[SSTableInfo]:
    sets, strategy = by_repair_status(view.sstables), compaction.unrepaired

    def describe(sstable: SSTable) -> SSTableInfo:
        state, is_expired = sstable.state, view.is_expired(sstable)
        is_blockable = is_expired and not compaction.options.unsafe_aggressive_sstable_expiration
        blockers = view.blockers(sstable, sets[state.repair_status]) if is_blockable else []
        names = (
            str(generation_of(each.name)) if isinstance(each, SSTable) else "memtable" for each in blockers
        )
        return SSTableInfo(
            node=node,
            table=table,
            generation=generation_of(sstable.name),
            bytes=sstable.size,
            partitions=sstable.partition_count,
            min_timestamp=sstable.min_timestamp,
            max_timestamp=min(sstable.max_timestamp, 2**63 - 1),
            repair="pending" if state.pending_repair else "repaired" if state.repaired_at else "unrepaired",
            level=strategy.level_of(sstable, view),
            window=strategy.window_of(sstable),
            droppable_tombstones=sstable.droppable_share(view.gc_before),
            expired=is_expired,
            blocked_by=list(dict.fromkeys(names)),
        )

    return sorted(map(describe, view.sstables), key=lambda each: each.generation)
