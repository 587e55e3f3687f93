"""Reports on a node's tables, compactions and snapshots."""

from typing import Literal
from uuid import UUID

from msgspec import Struct, field

from ringlab.model.reports.histogram import Histogram


class TableActivity(Struct, gc=False):
    """What has been done to one table on one node. Latencies are in microseconds."""

    local_reads: Histogram = field(default_factory=Histogram)  # These are reads by key.
    local_scans: Histogram = field(default_factory=Histogram)
    local_writes: Histogram = field(default_factory=Histogram)  # The time to apply a write to the memtable.
    coordinator_reads: Histogram = field(default_factory=Histogram)
    coordinator_scans: Histogram = field(default_factory=Histogram)
    coordinator_writes: Histogram = field(default_factory=Histogram)
    rows_per_read: Histogram = field(default_factory=Histogram)
    tombstones_per_read: Histogram = field(default_factory=Histogram)
    sstables_per_read: Histogram = field(default_factory=Histogram)
    sstable_hits: int = 0  # How often an SSTable has held the key that it was asked for.
    memtable_writes: int = 0  # The writes since the last switch.
    memtable_switches: int = 0
    speculative_retries: int = 0


class TableReport(Struct, frozen=True, kw_only=True):
    """One table on one node. Sizes are in bytes."""

    keyspace: str
    name: str
    activity: TableActivity
    sstable_sizes: list[int]
    sstable_levels: list[int] | None  # In the same order. Only leveled compaction has them.
    time_window: str | None  # Such as `1 DAYS`, under time-window compaction.
    longest_sstable_ms: int  # The widest span of write timestamps in one SSTable.
    repaired_bytes: int
    pending_repair_bytes: int
    partitions: int  # A partition counts once for each memtable and SSTable that holds it.
    partition_sizes: Histogram
    cell_counts: Histogram  # The cells in each partition.
    droppable_tombstones: float  # As a share of the cells.
    memtable_bytes: int
    pending_flushes: int
    bloom_filter_bytes: int
    bloom_filter_lookups: int
    bloom_filter_false_positives: int
    compacts_automatically: bool

    @property
    def disk_bytes(self) -> int:
        return sum(self.sstable_sizes)


class SnapshotReport(Struct, frozen=True):
    """One table's part of a snapshot."""

    tag: str
    keyspace: str
    table: str
    size: int
    true_size: int  # The bytes that it does not share with the table's live SSTables.
    created_us: int


class CompactionReport(Struct, frozen=True):
    """A job that is rewriting SSTables."""

    id: UUID
    kind: str  # As Cassandra names it.
    keyspace: str
    table: str
    sstables: int
    completed: int  # The bytes of its inputs that it has read.
    total: int


class SSTableInfo(Struct, frozen=True):
    """One SSTable of one node."""

    node: str
    table: str  # KEYSPACE.TABLE.
    generation: int  # It rises with each SSTable that this node writes for the table.
    bytes: int
    partitions: int
    min_timestamp: int
    max_timestamp: int
    repair: Literal["unrepaired", "pending", "repaired"]
    level: int | None  # Under leveled and unified compaction.
    window: int | None  # Under time-window compaction: the second at which its window begins.
    droppable_tombstones: float  # Its tombstones and expired cells that are past gc_grace, for each cell.
    expired: bool  # All of it is past gc_grace.
    blocked_by: list[str]  # If it is expired, what keeps it: other generations, or "memtable".


class StorageTotals(Struct):
    """The flushes and compactions of all a node's tables, including those that have been dropped."""

    load: int = 0  # The bytes in the SSTables that are live now.
    flushes: int = 0
    compactions: int = 0
    compacted_bytes: int = 0
    aborted_compactions: int = 0
    recent_compactions: list[float] = []  # When those of the last 15 minutes ended, on the monotonic clock.


class StorageReport(Struct, frozen=True):
    """All the tables and snapshots of one node."""

    tables: list[TableReport]
    snapshots: list[SnapshotReport]
