"""Snapshots: hard links to a table's SSTables, which keep them after compaction, TRUNCATE or DROP.

A snapshot exists once the record that names its links is on disk. Its tag is in that record and not in any
file's name.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct, msgpack
from msgspec.structs import replace

from ringlab.host.host import Host
from ringlab.model.cells import ALL_ROWS, Partition, Row
from ringlab.model.reconcile import dead_columns, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.model.types.records import UserType
from ringlab.storage.compaction.merging import Steps, merge_into
from ringlab.storage.compaction.output import NewSSTables, OutputLayout
from ringlab.storage.errors import CorruptionError, SnapshotError
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.files.names import SNAPSHOT_FILE, snapshot_name
from ringlab.storage.files.record_log import OnDamage, RecordLog, discard
from ringlab.storage.merge import END_OF_RING, SortedTable, merged_chunks, token_at, versions_between
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import SSTableWriter
from ringlab.storage.table import TableStore


class SnapshotColumn(Struct, frozen=True):
    """A column as it was when the snapshot was taken. The names of these fields are stored."""

    name: str
    cell_name: str
    definition: str  # Its kind and type, which a table must share to take the data.


class Snapshot(Struct, frozen=True):
    """One table's part of a snapshot. The names of these fields are stored."""

    tag: str
    keyspace: str
    table: str
    table_id: bytes
    created_us: int
    primary_key: list[str]
    columns: list[SnapshotColumn]
    dropped: dict[str, int]
    sstables: tuple[str, ...] = ()
    size: int = 0
    field_types: dict[str, list[str]] = {}  # Those of each user-defined type that the table uses.


class Snapshots:
    """All the snapshots of one node."""

    def __init__(self, host: Host, on_damage: OnDamage) -> None:
        self._host = host
        self._on_damage = on_damage
        self._taken: dict[int, Snapshot] = {}  # By the number in the names of their files.
        self._last_number = 0
        self._saving: list[asyncio.Task[OSError | None]] = []

    def open(self) -> None:
        """Reads the records, and deletes the links that a crash left without one."""
        disk = self._host.disk
        files = [match for name in disk.names() if (match := SNAPSHOT_FILE.fullmatch(name))]
        for number in sorted({int(match[1]) for match in files}):
            self._last_number = number
            for record in list(RecordLog(disk, snapshot_name(number)).replay(self._on_damage)):
                self._taken[number] = msgpack.decode(record, type=Snapshot)
            if number not in self._taken:
                self._delete(number)

    async def all(self) -> list[Snapshot]:
        await self.saved()
        return self.finished

    @property
    def finished(self) -> list[Snapshot]:
        return list(self._taken.values())

    async def saved(self) -> None:
        if self._saving:
            await asyncio.wait(self._saving)

    def take(
        self, tag: str, table: TableStore, memtables: Sequence[SortedTable] = ()
    ) -> asyncio.Task[OSError | None]:
        """Links the SSTables at once, so that the table may then be emptied. Raises OSError.

        The task writes the rest, and returns its error if it fails. Memtables must take no more writes.
        """
        self._last_number = number = self._last_number + 1
        links: list[str] = []
        try:
            for sstable in table.sstables:
                self._host.disk.link(sstable.name, name := snapshot_name(number, len(links)))
                links.append(name)
        except OSError:
            self._delete(number)
            raise
        task = self._host.spawn(self._save(number, tag, table.table, links, memtables))
        self._saving.append(task)
        task.add_done_callback(self._saving.remove)
        return task

    async def _save(
        self, number: int, tag: str, table: Table, links: list[str], memtables: Sequence[SortedTable]
    ) -> OSError | None:
        host = self._host
        new = NewSSTables(host, table, partial(snapshot_name, number, len(links)), self._on_damage)
        try:
            count = sum(each.partition_count for each in memtables)
            for _ in merge_into(new.router(OutputLayout(), SSTableState(), count), memtables):
                pass
            await new.seal()
            names = (*links, *(each.name for each in new.sealed))
            snapshot = Snapshot(
                *(tag, table.keyspace, table.name, table.id, host.clock.now_us()),
                *(_primary_key(table), _columns(table), dead_columns(table)),
                sstables=names,
                size=sum(map(host.disk.size, names)),
                field_types=_field_types(table),
            )
            # The record is written twice, so that damage to one copy loses nothing.
            await RecordLog(host.disk, snapshot_name(number)).rewrite([msgpack.encode(snapshot)] * 2)
        except OSError as error:
            host.log.error("The snapshot %s of %s.%s failed: %s", tag, table.keyspace, table.name, error)
            with suppress(OSError):
                self._delete(number)
            return error
        self._taken[number] = snapshot
        return None

    def clear(self, snapshots: Sequence[Snapshot]) -> None:
        for number in [number for number, each in self._taken.items() if each in snapshots]:
            del self._taken[number]
            self._delete(number)

    def _delete(self, number: int) -> None:
        """The record goes first, so that a crash cannot leave a snapshot with some SSTables missing."""
        disk = self._host.disk
        discard(disk, snapshot_name(number))
        for name in disk.names():
            if (match := SNAPSHOT_FILE.fullmatch(name)) and int(match[1]) == number:
                disk.delete(name)

    async def restore(self, snapshot: Snapshot, table: TableStore, is_replica: Callable[[int], bool]) -> None:
        """Adds copies of the snapshot's SSTables to the table, as unrepaired and at level 0: all, or none."""
        cell_names = _cell_names(snapshot, table.table)

        def copy(sstable: SSTable, writer: SSTableWriter) -> Steps:
            for decorated_key, versions in versions_between([sstable], b"", END_OF_RING):
                if not is_replica(token_at(decorated_key)):
                    raise SnapshotError(snapshot.tag, "it has partitions that this node no longer replicates")
                for chunk in merged_chunks(versions, (ALL_ROWS,)):
                    writer.add(decorated_key, _renamed(without_dropped(chunk, snapshot.dropped), cell_names))
                    yield 2 + len(chunk.rows) + len(chunk.range_tombstones)

        async with table.rewriting(), table.replacing([]) as new:
            for name in snapshot.sstables:
                try:
                    sstable = SSTable.open(self._host.disk, name, self._on_damage, SSTableState())
                    await table.pace(copy(sstable, new.begin(SSTableState(), sstable.partition_count)))
                except CorruptionError:  # Its advice is to repair, which mends no snapshot.
                    raise SnapshotError(snapshot.tag, f"its file {name} is corrupt") from None


def _primary_key(table: Table) -> list[str]:
    key = (each for each in table.columns.values() if each.position >= 0)
    return [f"{each.kind} {each.type.name} {each.descending}" for each in key]


def _columns(table: Table) -> list[SnapshotColumn]:
    columns = table.columns_by_cell_name.values()
    return [SnapshotColumn(each.name, each.cell_name, f"{each.kind} {each.type.name}") for each in columns]


def _field_types(table: Table) -> dict[str, list[str]]:
    found, types = {}, [column.type for column in table.columns.values()]
    while types:
        types += (type := types.pop()).parameters
        if isinstance(type, UserType):
            found[type.type_name] = [field.name for field in type.parameters]
    return found


def _cell_names(snapshot: Snapshot, table: Table) -> dict[str, str]:
    """Maps the snapshot's cell names to the table's, which can differ after a DROP and a CREATE.

    A column that the table has dropped since is left out. Raises SnapshotError if the data does not fit.
    """
    if snapshot.primary_key != _primary_key(table):
        raise SnapshotError(snapshot.tag, f"{table.keyspace}.{table.name} now has another primary key")
    for name, now in _field_types(table).items():
        if (then := snapshot.field_types.get(name, now)) != now[: len(then)]:
            raise SnapshotError(snapshot.tag, f"the type {name} now has other fields")
    current = {(each.name, each.definition): each.cell_name for each in _columns(table)}
    names = {}
    for column in snapshot.columns:
        if snapshot.table_id == table.id:
            names[column.cell_name] = column.cell_name
        elif column.name not in table.last_dropped:
            if (column.name, column.definition) not in current:
                lacked = f"the {column.definition} column {column.name}"
                raise SnapshotError(snapshot.tag, f"{table.keyspace}.{table.name} lacks {lacked}")
            names[column.cell_name] = current[column.name, column.definition]
    return names


def _renamed(chunk: Partition, names: Mapping[str, str]) -> Partition:
    def rows(some: Sequence[Row]) -> Iterator[Row]:
        for row in some:
            cells = {names[name]: cell for name, cell in row.cells.items() if name in names}
            collections = {names[name]: each for name, each in row.collections.items() if name in names}
            if cells or collections or row.liveness or row.deletion:
                yield replace(row, cells=cells, collections=collections)

    static = next(rows([chunk.static]), None) if chunk.static else None
    return replace(chunk, rows=list(rows(chunk.rows)), static=static)
