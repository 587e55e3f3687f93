"""The work on SSTables that operators and repairs ask for, and the listings that show its result."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.reports.storage import SSTableInfo
from ringlab.ring.ranges import TokenRange
from ringlab.storage.compaction import jobs
from ringlab.storage.compaction.listing import list_sstables
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.files.repair_sessions import RepairSessionsFile
from ringlab.storage.scheduler import FlushAndCompactScheduler
from ringlab.storage.store.tables import Tables


class TableStats(Struct, frozen=True):
    """The sizes of one table on this node."""

    sstables: int
    disk_bytes: int
    memtable_bytes: int
    partitions: int  # An estimate: a partition counts once for each memtable and SSTable that holds it.


class TableUpkeep:
    """Runs such work on tables that are given by their ids."""

    def __init__(
        self,
        host: Host,
        failures: FailurePolicies,
        tables: Tables,
        repairs: RepairSessionsFile,
        scheduler: FlushAndCompactScheduler,
    ) -> None:
        self._host = host
        self._failures = failures
        self._tables = tables
        self._repairs = repairs
        self._scheduler = scheduler

    async def compact(self, table_ids: Iterable[bytes]) -> None:
        """Runs a major compaction of each table."""
        for table in list(map(self._tables.get_known, table_ids)):
            await jobs.compact_all(table, self._repairs)
        self._scheduler.review()

    def set_autocompaction(self, table_ids: Iterable[bytes], on: bool) -> None:
        for table in map(self._tables.get_known, table_ids):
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
        table = self._tables.get_known(table_id)
        await self._scheduler.flush([table])
        await jobs.cleanup(table, keep)

    async def scrub(self, table_ids: Iterable[bytes]) -> int:
        """Rewrites SSTables without their unreadable blocks, and returns the number of those blocks."""
        lost = 0
        for table in list(map(self._tables.get_known, table_ids)):
            with self._failures.tolerating_corruption():
                lost += await jobs.scrub(table)
        self._scheduler.review()
        return lost

    async def anticompact(self, table_id: bytes, spans: Sequence[TokenRange], repair_session: bytes) -> None:
        """Makes the unrepaired SSTables of the ranges pending in the session, splitting them if need be."""
        await jobs.anticompact(self._tables.get_known(table_id), spans, repair_session, self._repairs)

    async def release_ended_repairs(self) -> None:
        """Marks the SSTables of the sessions that have ended as repaired, or as unrepaired again."""
        for table in [
            each for each in self._tables.values() if any(s.state.pending_repair for s in each.sstables)
        ]:
            await jobs.release(table, self._repairs)
        self._scheduler.review()

    def pending_repairs(self) -> set[bytes]:
        """The sessions in which some SSTable is pending."""
        return {each.state.pending_repair for table in self._tables.values() for each in table.sstables} - {
            b""
        }

    def sstables(self, table_id: bytes) -> list[SSTableInfo]:
        table = self._tables.get_known(table_id)
        name = f"{table.table.keyspace}.{table.table.name}"
        return list_sstables(self._host.name, name, table.view(), table.compaction)

    def corrupt(self, table_ids: Iterable[bytes]) -> str | None:
        """Injects a fault: flips a byte in one undamaged block. Returns its file, if there is one."""
        blocks = [
            (sstable, offset)
            for table in map(self._tables.get_known, table_ids)
            for sstable in table.sstables
            for offset in sstable.sound_blocks()
        ]
        if not blocks:
            return None
        sstable, offset = self._host.random.choice(blocks)
        # Cassandra has no second copy of the values, so a scan must not get around the damage through one.
        for each in [offset, *sstable.column_blocks_over(offset)]:
            self._host.disk.corrupt(sstable.name, each)
        return sstable.name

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
