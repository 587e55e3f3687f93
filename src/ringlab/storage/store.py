"""The storage engine's interface: the rest of a node reads and writes only through `Store`."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec import DecodeError, Struct

from ringlab.host.events import CorruptionFound, WriteStored
from ringlab.host.host import Host
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import decode_update, encode, encoded_partition
from ringlab.model.read_command import ReadCommand
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.settings import Settings
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.storage.commitlog import CommitLog
from ringlab.storage.compaction import jobs
from ringlab.storage.compaction.listing import SSTableInfo, list_sstables
from ringlab.storage.compaction.output import NewSSTables
from ringlab.storage.errors import (
    Backlogged,
    CorruptionError,
    Inapplicable,
    UnknownColumn,
    UnknownTable,
)
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.files.counter_ids import leave_counter_ids, take_counter_ids
from ringlab.storage.files.header import require_this_version
from ringlab.storage.files.names import TABLE_FILE
from ringlab.storage.files.repair_sessions import RepairSessionsFile
from ringlab.storage.files.snapshots import Snapshot, Snapshots
from ringlab.storage.reader import LocalRead, read_partitions, read_sources
from ringlab.storage.scan import PinnedSSTables, ScanBatch, scan
from ringlab.storage.scheduler import FlushAndCompactScheduler
from ringlab.storage.sstable import SSTable
from ringlab.storage.table import Abandoned, TableStore

__all__ = ["HIDDEN_KEYSPACE", "LocalRead", "Store", "TableStats", "read_partitions"]

Done = Callable[[Exception | None], None]
_Write = tuple[PartitionUpdate, bytes, Done]

# The keyspace of the node's own tables. CQL cannot name it, and writes to it emit no events.
HIDDEN_KEYSPACE = "system.hidden"

# A DROP logs this record, so that a replay forgets the table's earlier writes. A node that missed the DROP
# can bring the table's id back, and the old rows must not come back with it.
_DROPPED = Partition(b"")
_COUNTER_ID_SIZE = 16
_MAX_HELD_BYTES = 32 << 20  # Writes wait while the memtables are full. Beyond this much, they are refused.
MAX_UNLOGGED_BYTES = 256 << 20  # Writes are refused while the commit log is this far behind.


class TableStats(Struct, frozen=True):
    """The sizes of one table on this node."""

    sstables: int
    disk_bytes: int
    memtable_bytes: int
    partitions: int  # An estimate: a partition counts once for each memtable and SSTable that holds it.


class Store:
    """All the tables of one node, and their commit log. Call `open` before anything else."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self._host = host
        self._settings = settings
        self._tables: dict[bytes, TableStore] = {}
        self.failures = FailurePolicies(host, settings)
        self._log: CommitLog[_Write | None] = CommitLog(host, settings, self.failures, self._apply)
        self.repairs = RepairSessionsFile(host.disk)
        self.snapshots = Snapshots(host, self._report)
        self._scheduler = FlushAndCompactScheduler(
            host, settings, self.failures, self._tables, self._log, self.repairs, self._admit_held
        )
        # Writes go on during a flush until the memtables pass this size. Then they are held until it ends.
        self._heap_ceiling = settings.memtable_heap_space * 3 // 2
        self._held: list[tuple[bytes, Done]] = []
        self._held_bytes = 0
        self._met_damage = False
        self._is_open = False

    def open(self, schema: Schema) -> None:
        """Opens the tables' files, and replays the commit log into the memtables.

        Raises StorageError for a later version's files, and for damage with which Cassandra would not start.
        """
        require_this_version(self._host.disk)
        files: dict[bytes, list[str]] = defaultdict(list)
        for name in self._host.disk.names():
            if match := TABLE_FILE.fullmatch(name):
                files[bytes.fromhex(match[1])].append(name)
        self._add_and_alter_tables(schema, files)
        for table in self._tables.values():
            for sstable in table.sstables:
                if sstable.damaged_at and sstable.name in self._host.disk.names():
                    self.failures.cannot_open(sstable.name)
        first_free = max((table.manifest.replay_from for table in self._tables.values()), default=0)
        for segment, record in self._log.replay(first_free, self._report):
            self._replay(record, segment)
        counter_ids = take_counter_ids(self._host.disk)
        if not self._met_damage:
            for table_id, table in self._tables.items():
                table.counter_id = counter_ids.get(table_id)
        for names in files.values():  # These belong to dropped tables: a crash interrupted their deletion.
            for name in names:
                self._host.disk.delete(name)
        self.repairs.load(self._report)
        self.snapshots.open()
        self._is_open = True
        self._scheduler.start()

    def _replay(self, record: bytes, segment: int) -> None:
        """No record may keep the node from starting, so one that cannot be applied is skipped."""
        try:
            mutation = decode_update(record)
            table = self._tables.get(mutation.table_id)
            if table and segment >= table.manifest.replay_from:
                if mutation.partition == _DROPPED:
                    table.forget_memtable()
                else:
                    table.apply(mutation.partition, encoded_partition(mutation, record), segment)
        except Exception as error:
            self._met_damage = True
            self._host.log.error("Skipping a record of commit log segment %d: %r", segment, error)

    def set_schema(self, schema: Schema) -> None:
        """Adds, alters and drops tables to match the schema."""
        self._add_and_alter_tables(schema, {})
        for table_id in [table_id for table_id in self._tables if table_id not in schema.replicated_tables]:
            self._log.add(encode(PartitionUpdate(table_id, _DROPPED)), None)
            table = self._tables.pop(table_id)
            if tag := self._automatic_tag("dropped", table, self._host.clock.now_us()):
                try:
                    self.snapshots.take(tag, table, table.memtables)
                except OSError as error:
                    self._host.log.error("The snapshot %s failed: %s", tag, error)
            try:
                table.drop()
            except OSError as error:
                self._host.log.error("A dropped table's files stay until the next start: %s", error)
        self._scheduler.review()

    async def close(self) -> None:
        """Puts every accepted write on disk."""
        await self._scheduler.stop()
        await self.snapshots.saved()
        self._heap_ceiling = sys.maxsize
        self._admit_held(None)
        await self._log.close()
        if unlogged := [table for table in self._tables.values() if table.took_unlogged_write]:
            await self._scheduler.flush(unlogged)
        ids = {table_id: table.counter_id for table_id, table in self._tables.items() if table.counter_id}
        await leave_counter_ids(self._host.disk, ids)

    def write(self, encoded: bytes, done: Done) -> None:
        """Logs an encoded PartitionUpdate, and then applies it to its table's memtable.

        `done` is called exactly once, with None or the error, and perhaps before this returns.
        """
        if self._scheduler.heap_bytes > self._heap_ceiling:
            self._hold(encoded, done)
            return
        if self._log.backlog > MAX_UNLOGGED_BYTES:
            done(Backlogged())
            return
        try:
            mutation = decode_update(encoded)
        except DecodeError as error:
            done(Inapplicable(error))
            return
        table = self._tables.get(mutation.table_id)
        if table and (unknown := _unknown_column(table.table, mutation.partition)):
            done(unknown)
            return
        write = mutation, encoded, done
        if table and table.durable_writes:
            self._log.add(encoded, write)
            return
        if table:
            table.took_unlogged_write = True
        self._apply([write], None, None)

    def require_writable(self, encoded: bytes) -> None:
        """Raises UnknownTable or UnknownColumn unless this node's schema has all that an update names."""
        update = decode_update(encoded)
        if unknown := _unknown_column(self._table(update.table_id).table, update.partition):
            raise unknown

    def require_columns(self, table_id: bytes, cell_names: Iterable[str]) -> None:
        """Raises UnknownTable or UnknownColumn unless this node's schema has these columns."""
        table = self._table(table_id).table
        if name := table.unknown_column(cell_names):
            raise UnknownColumn(f"{table.keyspace}.{table.name}", name)

    def read(self, command: ReadCommand, keep_encoded: bool = False) -> LocalRead:
        """With `keep_encoded`, rows may stay as stored bytes. Such a result can only be sent or digested."""
        table, max_tombstones = self._table(command.table_id), self._settings.tombstone_failure_threshold
        return read_sources(
            table.table, table.sources, command, max_tombstones, keep_encoded, table.gc_grace_of
        )

    def scan(
        self, table_id: bytes, span: TokenRange, now: int, resume: bytes = b"", repair_session: bytes = b""
    ) -> ScanBatch:
        """Returns a batch of partitions from a range that does not wrap, and the `resume` for the next batch.

        That is empty at the end. Each partition comes with its token, and a wide one comes in several chunks.
        Given an incremental repair's session, it reads only the SSTables that are pending in it.
        """
        table = self._table(table_id)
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
        table = self._table(table_id)
        sstables = _pending_in(repair_session, table) if repair_session else table.sstables
        return PinnedSSTables(
            table, [each for each in sstables if ranges.meets(each.first_token, each.last_token)]
        )

    @asynccontextmanager
    async def receiving(self, table_id: bytes) -> AsyncIterator[NewSSTables]:
        """Adds the SSTables that the block writes, durably and all at once, unless a TRUNCATE intervenes."""
        with suppress(Abandoned):
            async with self._table(table_id).replacing([]) as new:
                yield new
        self._scheduler.review()

    async def truncate(self, table_id: bytes, time_us: int) -> None:
        """Empties the table, and records this time for `was_truncated`."""
        table = self._table(table_id)
        await self._log.drain()
        tag = self._automatic_tag("truncated", table, time_us)
        if tag and not any(
            (each.tag, each.table_id) == (tag, table_id) for each in await self.snapshots.all()
        ):
            await self.snapshot(tag, table_id)
        await self._scheduler.truncate(table, time_us)

    def truncated_at(self, table_id: bytes) -> int:
        """When this node last emptied the table, in microseconds, or 0 for never."""
        table = self._tables.get(table_id)
        return table.manifest.truncated_at if table else 0

    def was_truncated(self, table_id: bytes, written_us: int) -> bool:
        """Whether a write that is replayed was made before this node last emptied its table."""
        return written_us <= self.truncated_at(table_id)

    def counter_id(self, table_id: bytes) -> bytes:
        """The id of this node's shards in the table's counters."""
        table = self._table(table_id)
        table.counter_id = table.counter_id or self._host.random.randbytes(_COUNTER_ID_SIZE)
        return table.counter_id

    async def flush(self, table_ids: Iterable[bytes]) -> None:
        await self._scheduler.flush(list(map(self._table, table_ids)))

    async def flush_if_dirty(self, table_ids: Iterable[bytes]) -> None:
        tables = map(self._table, table_ids)
        if dirty := [table for table in tables if any(each.partition_count for each in table.memtables)]:
            await self._scheduler.flush(dirty)

    async def compact(self, table_ids: Iterable[bytes]) -> None:
        """Runs a major compaction of each table."""
        for table in list(map(self._table, table_ids)):
            await jobs.compact_all(table, self.repairs)
        self._scheduler.review()

    def set_autocompaction(self, table_ids: Iterable[bytes], on: bool) -> None:
        for table in map(self._table, table_ids):
            table.autocompaction = None if on == table.compaction.options.enabled else on
        self._scheduler.review()

    def switched_autocompaction(self) -> dict[bytes, bool]:
        """The tables whose autocompaction was switched away from their own option, by id."""
        return {
            table_id: table.autocompaction
            for table_id, table in self._tables.items()
            if table.autocompaction is not None
        }

    async def cleanup(self, table_id: bytes, keep: Callable[[int], bool]) -> None:
        """Drops the partitions whose tokens `keep` refuses."""
        table = self._table(table_id)
        await self._scheduler.flush([table])
        await jobs.cleanup(table, keep)

    async def scrub(self, table_ids: Iterable[bytes]) -> int:
        """Rewrites SSTables without their unreadable blocks, and returns the number of those blocks."""
        lost = 0
        for table in list(map(self._table, table_ids)):
            with self.failures.tolerating_corruption():
                lost += await jobs.scrub(table)
        self._scheduler.review()
        return lost

    async def anticompact(self, table_id: bytes, spans: Sequence[TokenRange], repair_session: bytes) -> None:
        """Makes the unrepaired SSTables of the ranges pending in the session, splitting them if need be."""
        await jobs.anticompact(self._table(table_id), spans, repair_session, self.repairs)

    async def release_ended_repairs(self) -> None:
        """Marks the SSTables of the sessions that have ended as repaired, or as unrepaired again."""
        for table in [
            each for each in self._tables.values() if any(s.state.pending_repair for s in each.sstables)
        ]:
            await jobs.release(table, self.repairs)
        self._scheduler.review()

    def pending_repairs(self) -> set[bytes]:
        """The sessions in which some SSTable is pending."""
        return {each.state.pending_repair for table in self._tables.values() for each in table.sstables} - {
            b""
        }

    def sstables(self, table_id: bytes) -> list[SSTableInfo]:
        table = self._table(table_id)
        name = f"{table.table.keyspace}.{table.table.name}"
        return list_sstables(self._host.name, name, table.view(), table.compaction)

    async def snapshot(self, tag: str, table_id: bytes) -> None:
        await self.flush_if_dirty([table_id])
        if error := await asyncio.shield(self.snapshots.take(tag, self._table(table_id))):
            raise error

    async def restore(self, snapshot: Snapshot, table_id: bytes, is_replica: Callable[[int], bool]) -> None:
        await self.snapshots.restore(snapshot, self._table(table_id), is_replica)
        self._scheduler.review()

    def _automatic_tag(self, reason: str, table: TableStore, time_us: int) -> str | None:
        """Returns the tag that Cassandra gives the snapshot before a TRUNCATE or a DROP, if one is due."""
        is_due = self._settings.auto_snapshot and table.table.options.allow_auto_snapshot
        is_hidden = table.table.keyspace == HIDDEN_KEYSPACE
        return f"{reason}-{time_us // 1000}-{table.table.name}" if is_due and not is_hidden else None

    def corrupt(self, table_ids: Iterable[bytes]) -> str | None:
        """Injects a fault: flips a byte in one undamaged block. Returns its file, if there is one."""
        blocks = [
            (sstable.name, offset)
            for table in map(self._table, table_ids)
            for sstable in table.sstables
            for offset in sstable.sound_blocks()
        ]
        if not blocks:
            return None
        name, offset = self._host.random.choice(blocks)
        self._host.disk.corrupt(name, offset)
        return name

    def stats(self) -> dict[bytes, TableStats]:
        return {
            table_id: TableStats(
                sstables=len(table.sstables),
                disk_bytes=sum(sstable.size for sstable in table.sstables),
                memtable_bytes=table.heap_bytes,
                partitions=sum(source.partition_count for source in table.sources),
            )
            for table_id, table in self._tables.items()
        }

    def _table(self, table_id: bytes) -> TableStore:
        if table_id not in self._tables:
            raise UnknownTable(table_id)
        return self._tables[table_id]

    def _add_and_alter_tables(self, schema: Schema, files: dict[bytes, list[str]]) -> None:
        for table_id, table in schema.replicated_tables.items():
            stored = self._tables.get(table_id)
            if stored is None:
                stored = TableStore(self._host, self._settings, table, self._report)
                stored.open(files.pop(table_id, []))
                self._tables[table_id] = stored
            elif stored.table is not table:
                stored.alter(table)
            stored.durable_writes = schema.keyspaces[table.keyspace].durable_writes

    def _apply(self, logged: list[_Write | None], segment: int | None, failure: OSError | None) -> None:
        # All the writes are applied before any is acknowledged, so that no callback finds a batch half done.
        outcomes: list[tuple[Done, Exception | None]] = []
        growth = 0
        for update, encoded, done in filter(None, logged):
            table = self._tables.get(update.table_id)
            if table is None or failure:
                outcomes.append((done, failure if table else UnknownTable(update.table_id)))
                continue
            try:
                growth += table.apply(update.partition, encoded_partition(update, encoded), segment)
            except Exception as error:  # A bug must fail this write alone, and not the others of its batch.
                outcomes.append((done, Inapplicable(error)))
                continue
            outcomes.append((done, None))
            if self._host.listeners and table.table.keyspace != HIDDEN_KEYSPACE:
                self._host.emit(WriteStored(update.partition.key.hex(), update.partition.timestamps()))
        self._scheduler.grew(growth)
        for done, outcome in outcomes:
            done(outcome)

    def _hold(self, encoded: bytes, done: Done) -> None:
        if self._held_bytes > _MAX_HELD_BYTES:
            done(Backlogged())
        else:
            self._held.append((encoded, done))
            self._held_bytes += len(encoded)

    def _admit_held(self, failure: OSError | None) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        for encoded, done in held:
            if failure:
                done(failure)
            else:
                self.write(encoded, done)

    def _report(self, error: CorruptionError) -> None:
        self._met_damage = True
        self._host.log.error("%s", error)
        self._host.emit(CorruptionFound(error.file, error.offset))
        if self._is_open:
            self.failures.met_corruption(error)


def _unknown_column(table: Table, partition: Partition) -> UnknownColumn | None:
    for row in partition.all_rows():
        if name := table.unknown_column([*row.cells, *row.collections] if row.collections else row.cells):
            return UnknownColumn(f"{table.keyspace}.{table.name}", name)
    return None


def _pending_in(repair_session: bytes, table: TableStore) -> list[SSTable]:
    return [each for each in table.sstables if each.state.pending_repair == repair_session]
