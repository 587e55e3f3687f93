"""The storage engine's one door."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.cells import Mutation, Partition
from ringlab.model.codec import decode_mutation
from ringlab.model.reads import ReadCommand
from ringlab.model.schema import Schema
from ringlab.model.settings import Settings
from ringlab.ring.ranges import TokenRange
from ringlab.storage.commitlog import CommitLog
from ringlab.storage.errors import Backlogged, CorruptionError, UnknownTable
from ringlab.storage.header import require_this_version
from ringlab.storage.reader import Read, read_partitions, read_sources
from ringlab.storage.scan import scan
from ringlab.storage.table import TableStore
from ringlab.storage.upkeep import Upkeep

__all__ = ["HIDDEN_KEYSPACE", "Read", "Store", "TableStats", "read_partitions"]

Done = Callable[[Exception | None], None]
_Write = tuple[Mutation, bytes, Done]

# For the node's own tables, whose writes are no events. CQL cannot name it.
HIDDEN_KEYSPACE = "system.hidden"

_TABLE_FILE = re.compile(r"((?:[0-9a-f]{2})+)(?:-\d+\.db|\.manifest)(?:\.tmp)?")
_BEFORE_ID = 3  # An encoded mutation is so many bytes, its table's id, and its encoded partition.
_MAX_HELD_BYTES = 32 << 20
MAX_UNLOGGED_BYTES = 256 << 20


class TableStats(Struct, frozen=True):
    sstables: int
    disk_bytes: int
    memtable_bytes: int
    partitions: int  # An estimate: a partition counts once for each memtable and SSTable that holds it.


class Store:
    def __init__(self, host: Host, settings: Settings) -> None:
        self._host = host
        self._settings = settings
        self._tables: dict[bytes, TableStore] = {}
        self._log: CommitLog[_Write] = CommitLog(host, settings, self._apply)
        self._upkeep = Upkeep(host, settings, self._tables, self._log, self._admit_held)
        # Writes go on during a flush until memtables pass this. Then they wait for it.
        self._heap_ceiling = settings.memtable_heap_space * 3 // 2
        self._held: list[tuple[bytes, Done]] = []
        self._held_bytes = 0

    def open(self, schema: Schema) -> None:
        """Raises FormatError for another version's files. Damage is reported, and does not stop it."""
        require_this_version(self._host.disk)
        files: dict[bytes, list[str]] = defaultdict(list)
        for name in self._host.disk.names():
            if match := _TABLE_FILE.fullmatch(name):
                files[bytes.fromhex(match[1])].append(name)
        self._add_and_alter_tables(schema, files)
        first_free = max((table.manifest.replay_from for table in self._tables.values()), default=0)
        for segment, record in self._log.replay(first_free, self._report):
            mutation = decode_mutation(record)
            table = self._tables.get(mutation.table_id)
            if table and segment >= table.manifest.replay_from:
                table.apply(mutation.partition, record[_BEFORE_ID + len(mutation.table_id) :], segment)
        for names in files.values():  # What is left is of tables whose drop a crash cut short.
            for name in names:
                self._host.disk.delete(name)
        self._upkeep.review()

    def set_schema(self, schema: Schema) -> None:
        self._add_and_alter_tables(schema, {})
        for table_id in [table_id for table_id in self._tables if table_id not in schema.replicated_tables]:
            try:
                self._tables.pop(table_id).drop()
            except OSError as error:
                self._host.log.error("A dropped table's files stay until the next start: %s", error)
        self._upkeep.review()

    async def close(self) -> None:
        await self._upkeep.stop()
        self._heap_ceiling = sys.maxsize
        self._admit_held(None)
        await self._log.close()
        if unlogged := [table for table in self._tables.values() if not table.durable_writes]:
            await self._upkeep.flush(unlogged)

    def write(self, encoded: bytes, done: Done) -> None:
        """`done` is called exactly once, perhaps before this returns."""
        if self._upkeep.heap_bytes > self._heap_ceiling:
            self._hold(encoded, done)
            return
        if self._log.backlog > MAX_UNLOGGED_BYTES:
            done(Backlogged())
            return
        mutation = decode_mutation(encoded)
        table = self._tables.get(mutation.table_id)
        write = mutation, encoded, done
        if table and table.durable_writes:
            self._log.add(encoded, write)
        else:
            self._apply([write], None, None)

    def read(self, command: ReadCommand, packed: bool = False) -> Read:
        """A `packed` result may have rows that are still encoded. It is fit only to be sent or digested."""
        table, max_tombstones = self._table(command.table_id), self._settings.tombstone_failure_threshold
        return read_sources(table.table, table.sources, command, max_tombstones, packed)

    def scan(
        self, table_id: bytes, span: TokenRange, now: int, resume: bytes = b""
    ) -> tuple[list[tuple[int, Partition]], bytes]:
        """A batch of a range that does not wrap, and where to resume: empty at the end.

        Each partition comes with its token, and a wide one in pieces.
        """
        return scan(self._table(table_id), span, now, resume)

    async def truncate(self, table_id: bytes) -> None:
        await self._upkeep.truncate(self._table(table_id))

    def truncated_at(self, table_id: bytes) -> int:
        table = self._tables.get(table_id)
        return table.manifest.truncated_at if table else 0

    async def flush(self, table_ids: Iterable[bytes]) -> None:
        await self._upkeep.flush(list(map(self._table, table_ids)))

    async def compact(self, table_ids: Iterable[bytes]) -> None:
        """Merge each table's SSTables into one."""
        for table in list(map(self._table, table_ids)):
            await table.compact(lambda stored: stored.sstables)

    async def cleanup(self, table_id: bytes, keep: Callable[[int], bool]) -> None:
        """Drop the partitions whose tokens are not to be kept."""
        table = self._table(table_id)
        await self._upkeep.flush([table])
        await table.cleanup(keep)

    async def scrub(self, table_ids: Iterable[bytes]) -> int:
        """Rewrite SSTables without their unreadable blocks, and return how many those were."""
        lost = 0
        for table in list(map(self._table, table_ids)):
            lost += await table.scrub()
        self._upkeep.review()
        return lost

    def corrupt(self, table_ids: Iterable[bytes]) -> str | None:
        """The fault: flip a byte in one sound block of data. Returns the file, if there is such a block."""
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
                stored = TableStore(self._host, table, files.pop(table_id, []), self._report)
                self._tables[table_id] = stored
            elif stored.table is not table:
                stored.alter(table)
            stored.durable_writes = schema.keyspaces[table.keyspace].durable_writes

    def _apply(self, writes: list[_Write], segment: int | None, failure: OSError | None) -> None:
        # All are applied before any is acknowledged, so that no callback finds a batch half done.
        outcomes: list[Exception | None] = []
        growth = 0
        for mutation, encoded, _ in writes:
            table_id, partition = mutation.table_id, mutation.partition
            table = self._tables.get(table_id)
            if table and not failure:
                growth += table.apply(partition, encoded[_BEFORE_ID + len(table_id) :], segment)
                if self._host.listeners and table.table.keyspace != HIDDEN_KEYSPACE:
                    self._host.emit("stored", key=partition.key.hex(), timestamps=partition.timestamps())
            outcomes.append(failure if table else UnknownTable(table_id))
        self._upkeep.grew(growth)
        for (_, _, done), outcome in zip(writes, outcomes, strict=True):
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
        self._host.log.error("%s", error)
        self._host.emit("corruption", file=error.file, offset=error.offset)
