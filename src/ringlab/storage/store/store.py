"""Starts and stops the storage engine, follows the schema, and serves reads and streams."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

from ringlab.host.host import Host
from ringlab.model.cells import PartitionUpdate
from ringlab.model.read_command import KeyWindow, ReadCommand
from ringlab.model.schema.tables import ColumnMetadata, Schema
from ringlab.model.settings import Settings
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.storage.commitlog import CommitLog
from ringlab.storage.compaction.local_ranges import PlaceInRing
from ringlab.storage.compaction.output import NewSSTables
from ringlab.storage.errors import TombstoneOverwhelming, UnknownColumn
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.files.counter_ids import leave_counter_ids, take_counter_ids
from ringlab.storage.files.header import require_this_version
from ringlab.storage.files.names import TABLE_FILE
from ringlab.storage.files.repair_sessions import RepairSessionsFile
from ringlab.storage.files.snapshots import Snapshot, Snapshots
from ringlab.storage.finding.kept_orders import KeptOrders
from ringlab.storage.finding.key_windows import KeysByPrefix
from ringlab.storage.gathering.row_by_row import LocalRead
from ringlab.storage.reader import read_sources
from ringlab.storage.scan import PinnedSSTables, ScanBatch, scan
from ringlab.storage.scheduler import FlushAndCompactScheduler
from ringlab.storage.sstable import SSTable
from ringlab.storage.store.reports import StoreReports
from ringlab.storage.store.tables import HIDDEN_KEYSPACE, Companion, Tables
from ringlab.storage.store.upkeep import TableUpkeep
from ringlab.storage.store.writes import ViewSender, Write, Writes
from ringlab.storage.table import Abandoned, TableStore
from ringlab.storage.views.builds import ViewBuilds

_COUNTER_ID_SIZE = 16


class Store:
    """All the tables of one node, and their commit log. Call `open` before anything else."""

    def __init__(
        self,
        host: Host,
        settings: Settings,
        place: PlaceInRing | None = None,
        companion: Companion | None = None,
    ) -> None:
        self._host = host
        self._schema = Schema({})
        self._settings = settings
        self.failures = failures = FailurePolicies(host, settings)
        self._tables = tables = Tables(host, settings, failures, place or PlaceInRing(), companion)
        self.repairs = RepairSessionsFile(host.disk)
        self.view_builds = ViewBuilds(host.disk)
        self.snapshots = Snapshots(host, tables.report)
        self._log: CommitLog[Write | None] = CommitLog(
            host, settings, failures, lambda *batch: self._writes.apply(*batch)
        )
        self._scheduler: FlushAndCompactScheduler = FlushAndCompactScheduler(
            host,
            settings,
            failures,
            tables,
            self._log,
            self.repairs,
            lambda failure: self._writes.admit_held(failure),
        )
        self._writes: Writes = Writes(host, settings, tables, self._log, self._scheduler)
        self.write, self.require_writable = self._writes.write, self._writes.require_writable
        self.sync = self._log.sync
        self._orders = KeptOrders(host.clock.monotonic)
        self.upkeep = TableUpkeep(host, failures, tables, self.repairs, self._scheduler)
        self.reports = StoreReports(host.disk, tables, self.snapshots)

    def open(self, schema: Schema) -> None:
        """Opens the tables' files, and replays the commit log into the memtables.

        Raises StorageError for a later version's files, and for damage with which Cassandra would not start.
        """
        require_this_version(self._host.disk)
        files: dict[bytes, list[str]] = defaultdict(list)
        for name in self._host.disk.names():
            if match := TABLE_FILE.fullmatch(name):
                files[bytes.fromhex(match[1])].append(name)
        self._tables.add_and_alter(schema, schema.diff_from(self._schema), files)
        self._schema = schema
        first_free = max((table.manifest.replay_from for table in self._tables.values()), default=0)
        for segment, record in self._log.replay(first_free, self._tables.report):
            self._writes.replay(record, segment)
        counter_ids = take_counter_ids(self._host.disk)
        if not self._tables.met_damage:
            for table_id, table in self._tables.items():
                table.counter_id = counter_ids.get(table_id)
        for names in files.values():  # These belong to dropped tables: a crash interrupted their deletion.
            for name in names:
                self._host.disk.delete(name)
        self.repairs.load(self._tables.report)
        self.view_builds.load(self._tables.report)
        self.snapshots.open()
        self._tables.are_serving = True
        self._scheduler.start()

    def connect_views(self, send: ViewSender) -> list[PartitionUpdate]:
        """Sets what sends the updates of views. Returns those that the commit log's replay has made."""
        self._writes.send_to_views = send
        replayed, self._writes.replayed_view_updates = self._writes.replayed_view_updates, []
        return replayed

    def set_schema(self, schema: Schema) -> None:
        """Adds, alters and drops tables to match the schema."""
        before, self._schema = self._schema, schema
        diff, freed = schema.diff_from(before), 0
        concerned = self._tables.add_and_alter(schema, diff, {})
        for dropped in [*diff.dropped, *self._tables.companions(diff.dropped, before)]:
            self._writes.log_drop(dropped.id)
            table = self._tables.pop(dropped.id)
            freed += table.heap_bytes
            if tag := self._automatic_tag("dropped", table, self._host.clock.now_us()):
                try:
                    self.snapshots.take(tag, table, table.memtables)
                except OSError as error:
                    self._host.log.error("The snapshot %s failed: %s", tag, error)
            try:
                table.drop()
            except OSError as error:
                self._host.log.error("A dropped table's files stay until the next start: %s", error)
        self._scheduler.review_only(concerned, freed)

    async def close(self) -> None:
        """Puts every accepted write on disk."""
        await self._scheduler.stop()
        await self.snapshots.saved()
        await self._writes.close()
        if unlogged := [table for table in self._tables.values() if table.took_unlogged_write]:
            await self._scheduler.flush(unlogged)
        # Cassandra flushes when it stops. Otherwise the next start would update the views again.
        await self.flush_if_dirty([table_id for table_id, table in self._tables.items() if table.views])
        ids = {table_id: table.counter_id for table_id, table in self._tables.items() if table.counter_id}
        await leave_counter_ids(self._host.disk, ids)

    async def drain(self) -> None:
        """Flushes every table, and ends the flushes and compactions in the background."""
        await self._scheduler.flush(list(self._tables.values()))
        await self._scheduler.stop()

    def require_columns(self, table_id: bytes, cell_names: Iterable[str]) -> None:
        """Raises UnknownTable or UnknownColumn unless this node's schema has these columns."""
        table = self._tables.get_known(table_id).table
        if name := table.unknown_column(cell_names):
            raise UnknownColumn(f"{table.keyspace}.{table.name}", name)

    def read(
        self,
        command: ReadCommand,
        keep_encoded: bool = False,
        columns: Sequence[ColumnMetadata] | None = None,
    ) -> LocalRead:
        """With `keep_encoded`, rows may stay as stored bytes, for a reply, a digest or `decoded_result`.

        With `columns`, live rows may come as ColumnRows that have only those.
        """
        table, max_tombstones = (
            self._tables.get_known(command.table_id),
            self._settings.tombstone_failure_threshold,
        )
        capacity = self._host.capacity
        if command.nearest:
            from ringlab.storage.vectors.search import search  # Only a search pays for importing NumPy.

            read = search(table, command, command.nearest)
            if capacity:
                capacity.read(read.live_rows, read.tombstones, len(table.sstables))
            return read
        if not isinstance(command.span, bytes):
            table.count_scan(command.span)
        activity, monotonic = table.activity, self._host.clock.monotonic
        began, earlier_hits = monotonic(), activity.sstable_hits
        try:
            read = read_sources(
                table.table,
                table.sources,
                command,
                max_tombstones,
                keep_encoded,
                table.gc_grace_of,
                self._orders,
                columns,
            )
        except TombstoneOverwhelming:
            if capacity:
                capacity.read(0, max_tombstones, activity.sstable_hits - earlier_hits)
            raise
        is_by_key = isinstance(command.span, bytes)
        sstables = activity.sstable_hits - earlier_hits if is_by_key else len(table.sstables)
        seconds = (
            capacity.read(read.live_rows, read.tombstones, sstables) if capacity else monotonic() - began
        )
        if is_by_key:
            activity.local_reads.add(seconds * 1e6)
            activity.sstables_per_read.add(sstables)
        else:
            activity.local_scans.add(seconds * 1e6)
        activity.rows_per_read.add(read.live_rows)
        activity.tombstones_per_read.add(read.tombstones)
        return read

    def window_of(
        self, table_id: bytes, span: TokenRange, columns: int, after: bytes, count: int
    ) -> KeyWindow:
        """Returns the window after a key prefix that has `count` of this node's prefixes in the range."""
        table = self._tables.get_known(table_id)
        return KeysByPrefix(table.table, table.sources, span, self._orders).window_of(columns, after, count)

    def scan(
        self, table_id: bytes, span: TokenRange, now: int, resume: bytes = b"", repair_session: bytes = b""
    ) -> ScanBatch:
        """Returns a batch of partitions from a range that does not wrap, and the `resume` for the next batch.

        That is empty at the end. Each partition comes with its token, and a wide one comes in several chunks.
        Given an incremental repair's session, it reads only the SSTables that are pending in it.
        """
        table = self._tables.get_known(table_id)
        sources = _pending_in(repair_session, table) if repair_session else table.sources
        # With this option a Merkle tree includes every tombstone, as in Cassandra.
        keeps_all = table.compaction.options.only_purge_repaired_tombstones
        return scan(
            table.table,
            sources,
            span,
            now,
            resume,
            now if keeps_all else table.table.options.gc_grace_seconds,
        )

    async def pin(self, table_id: bytes, ranges: TokenRanges, repair_session: bytes) -> PinnedSSTables:
        """Returns the SSTables that a stream of these ranges sends. A full one flushes first."""
        if not repair_session:
            await self.flush_if_dirty([table_id])
        table = self._tables.get_known(table_id)
        sstables = _pending_in(repair_session, table) if repair_session else table.sstables
        return PinnedSSTables(
            table, [each for each in sstables if ranges.meets(each.first_token, each.last_token)]
        )

    @asynccontextmanager
    async def receiving(self, table_id: bytes) -> AsyncIterator[NewSSTables]:
        """Adds the SSTables that the block writes, durably and all at once, unless a TRUNCATE intervenes."""
        with suppress(Abandoned):
            async with self._tables.get_known(table_id).replacing([]) as new:
                yield new
        self._scheduler.review()

    async def truncate(self, table_id: bytes, time_us: int) -> None:
        """Empties the table and its views, and records this time for `was_truncated`."""
        table = self._tables.get_known(table_id)
        await self._log.drain()
        tag = self._automatic_tag("truncated", table, time_us)
        if tag and not any(
            (each.tag, each.table_id) == (tag, table_id) for each in await self.snapshots.all()
        ):
            await self.snapshot(tag, table_id)
        await self._scheduler.truncate(table, time_us)
        for view in table.views:
            await self._scheduler.truncate(self._tables.get_known(view.id), time_us)

    def live_sstables(self, table_id: bytes) -> list[SSTable]:
        table = self._tables.get(table_id)
        return table.sstables if table else []

    def has_data(self, table_id: bytes) -> bool:
        return any(source.partition_count for source in self._tables.get_known(table_id).sources)

    def truncated_at(self, table_id: bytes) -> int:
        """When this node last emptied the table, in microseconds, or 0 for never."""
        table = self._tables.get(table_id)
        return table.manifest.truncated_at if table else 0

    def was_truncated(self, table_id: bytes, written_us: int) -> bool:
        """Whether a write that is replayed was made before this node last emptied its table."""
        return written_us <= self.truncated_at(table_id)

    def counter_id(self, table_id: bytes) -> bytes:
        """The id of this node's shards in the table's counters."""
        table = self._tables.get_known(table_id)
        table.counter_id = table.counter_id or self._host.random.randbytes(_COUNTER_ID_SIZE)
        return table.counter_id

    async def flush(self, table_ids: Iterable[bytes]) -> None:
        await self._scheduler.flush(list(map(self._tables.get_known, table_ids)))

    async def flush_if_dirty(self, table_ids: Iterable[bytes]) -> None:
        tables = map(self._tables.get_known, table_ids)
        if dirty := [table for table in tables if any(each.partition_count for each in table.memtables)]:
            await self._scheduler.flush(dirty)

    async def snapshot(self, tag: str, table_id: bytes) -> None:
        await self.flush_if_dirty([table_id])
        if error := await asyncio.shield(self.snapshots.take(tag, self._tables.get_known(table_id))):
            raise error

    async def restore(self, snapshot: Snapshot, table_id: bytes, is_replica: Callable[[int], bool]) -> None:
        await self.snapshots.restore(snapshot, self._tables.get_known(table_id), is_replica)
        self._scheduler.review()

    def _automatic_tag(self, reason: str, table: TableStore, time_us: int) -> str | None:
        """Returns the tag that Cassandra gives the snapshot before a TRUNCATE or a DROP, if one is due."""
        is_due = self._settings.auto_snapshot and table.table.options.allow_auto_snapshot
        is_hidden = table.table.keyspace == HIDDEN_KEYSPACE
        return f"{reason}-{time_us // 1000}-{table.table.name}" if is_due and not is_hidden else None


def _pending_in(repair_session: bytes, table: TableStore) -> list[SSTable]:
    return [each for each in table.sstables if each.state.pending_repair == repair_session]
