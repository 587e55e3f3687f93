"""Describes the tables, their running jobs and their snapshots, without changing anything."""

from contextlib import suppress

from ringlab.host.disk import Disk
from ringlab.model.reports.histogram import merged_histogram
from ringlab.model.reports.storage import CompactionReport, SnapshotReport, TableActivity, TableReport
from ringlab.model.schema.system_rows import timeuuid
from ringlab.storage.compaction.output import total_size
from ringlab.storage.files.snapshots import Snapshot, Snapshots
from ringlab.storage.sstable import FOOTER_SIZE
from ringlab.storage.store.tables import HIDDEN_KEYSPACE, Tables
from ringlab.storage.table import TableStore

_TAIL_SIZE = FOOTER_SIZE + 4  # An SSTable ends with the checksum of its summary, and then the footer.


class StoreReports:
    """Makes the reports on one node's storage."""

    def __init__(self, disk: Disk, tables: Tables, snapshots: Snapshots) -> None:
        self._disk = disk
        self._tables = tables
        self._snapshots = snapshots
        self.totals = tables.totals

    def activity(self, table_id: bytes) -> TableActivity:
        """Returns the table's counts, to be added to. What is added for a dropped table is lost."""
        table = self._tables.get(table_id)
        return table.activity if table else TableActivity()

    def load(self) -> int:
        """The bytes in all SSTables."""
        return self.totals.load

    def pending_flushes(self) -> int:
        return sum(len(table.memtables) - 1 for table in self._tables.values())

    def tables(self) -> list[TableReport]:
        shown = (each for each in self._tables.values() if each.table.keyspace != HIDDEN_KEYSPACE)
        return sorted(map(_table_report, shown), key=lambda each: (each.keyspace, each.name))

    def compactions(self) -> list[CompactionReport]:
        return [
            CompactionReport(
                timeuuid(job.started_us * 10, int.from_bytes(table_id)),
                job.kind,
                each.table.keyspace,
                each.table.name,
                len(job.inputs),
                job.completed_bytes,
                total_size(job.inputs),
            )
            for table_id, each in self._tables.items()
            if (job := each.tracker.running)
        ]

    def snapshots(self) -> list[SnapshotReport]:
        return [
            SnapshotReport(
                each.tag, each.keyspace, each.table, each.size, self._true_size(each), each.created_us
            )
            for each in self._snapshots.finished
        ]

    def _true_size(self, snapshot: Snapshot) -> int:
        """A link does not tell its original's name, so a shared file is known by its size and checksum."""
        table = self._tables.get(snapshot.table_id)
        live = {self._identity(sstable.name) for sstable in table.sstables} if table else set()
        return sum(size for size, _ in set(map(self._identity, snapshot.sstables)) - live)

    def _identity(self, name: str) -> tuple[int, bytes]:
        with suppress(OSError):
            size = self._disk.size(name)
            return size, self._disk.read(name, max(size - _TAIL_SIZE, 0))
        return 0, b""


def _table_report(table: TableStore) -> TableReport:
    sstables, strategy, gc_before = table.sstables, table.compaction.options.strategy, table.view().gc_before
    options = table.table.options.compaction
    window = f"{options.get('compaction_window_size', 1)} {options.get('compaction_window_unit', 'DAYS')}"
    runs = [each.partition_run for each in sstables if each.partition_run]
    weights = [max(each.statistics.cells, each.partition_count) for each in sstables]
    droppable = sum(each.droppable_share(gc_before) * n for each, n in zip(sstables, weights, strict=True))
    spans_us = (min(each.max_timestamp, 2**63 - 1) - each.min_timestamp for each in sstables)
    return TableReport(
        keyspace=table.table.keyspace,
        name=table.table.name,
        activity=table.activity,
        sstable_sizes=[each.size for each in sstables],
        sstable_levels=[each.state.level for each in sstables] if strategy == "Leveled" else None,
        time_window=window if strategy == "TimeWindow" else None,
        longest_sstable_ms=max([0, *spans_us]) // 1_000,
        repaired_bytes=total_size([each for each in sstables if each.state.repaired_at]),
        pending_repair_bytes=total_size([each for each in sstables if each.state.pending_repair]),
        partitions=sum(source.partition_count for source in table.sources),
        partition_sizes=merged_histogram(each.statistics.partition_sizes for each in sstables),
        cell_counts=merged_histogram(each.statistics.cell_counts for each in sstables),
        droppable_tombstones=droppable / max(sum(weights), 1),
        memtable_bytes=table.heap_bytes,
        pending_flushes=len(table.memtables) - 1,
        bloom_filter_bytes=sum(run.bloom_size for run in runs),
        bloom_filter_lookups=sum(run.lookups for run in runs),
        bloom_filter_false_positives=sum(run.false_positives for run in runs),
        compacts_automatically=table.compacts_automatically,
    )
