"""One table's memtables and SSTables, and every change to that set.

A new SSTable is written under a temporary name, synced and renamed. It is in use once the manifest names it.
"""

import asyncio
import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from ringlab.host.disk import synced
from ringlab.host.events import MemtableFlushed, TableCompacted
from ringlab.host.host import Host
from ringlab.model.cells import Partition
from ringlab.model.schema.tables import Table
from ringlab.storage.compaction import Steps, merge_into, purger, salvage_into, size_tiered
from ringlab.storage.files.manifest import ManifestFile, TableManifest
from ringlab.storage.files.names import generation_of, sstable_name
from ringlab.storage.files.record_log import OnDamage, discard
from ringlab.storage.memtable import Memtable
from ringlab.storage.merge import SortedTable
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import SSTableWriter

_ROWS_PER_TURN = 500  # A flush or a compaction lets other work run after this many rows.
_ROWS_PER_BLOCK = 20  # Checking a block takes about as long as writing so many rows.


class _Abandoned(Exception):
    """The table was truncated or dropped under a flush or a compaction."""


@dataclass(frozen=True)
class _Frozen:
    """A memtable that takes no more writes, and awaits its flush."""

    memtable: Memtable
    first_segment: int | None
    next_segment: int  # The first commit log segment that holds none of its writes.


@dataclass
class Truncating:
    """Tracks whether data from before a TRUNCATE has reached the table since it was emptied."""

    deadline_us: int  # The TRUNCATE has succeeded or failed by this true time.
    held: int  # The truncation time of the data that the table already had. It rises once that is gone.
    taken: int  # The lowest truncation time that any mutation has carried since the emptying began.

    @property
    def truncation(self) -> int:
        return min(self.held, self.taken)


class TableStore:
    """One table's data on this node: its live memtable, those being flushed, and its SSTables."""

    def __init__(self, host: Host, table: Table, on_damage: OnDamage) -> None:
        self._host = host
        self._on_damage = on_damage
        self.table = table
        self.durable_writes = True
        self.autocompaction: bool | None = None  # Once it is switched, it wins over the table's `enabled`.
        self.took_unlogged_write = False  # If so, a clean stop must flush, even if writes are durable again.
        self._manifest_file = ManifestFile(host.disk, table.id)
        self.manifest = TableManifest()
        self.recorded_truncation = 0  # The last TRUNCATE that the schema records as complete.
        self.truncating: Truncating | None = None
        self.counter_id: bytes | None = None  # It is reset when data is lost; `files/counter_ids` says why.
        self.sstables: list[SSTable] = []
        self._frozen: list[_Frozen] = []
        self._memtable = Memtable(table)
        self._first_segment: int | None = None  # The oldest log segment with one of the memtable's writes.
        self.sources: list[SortedTable] = [self._memtable]  # All that a read must consult.
        self._generation = 0  # The number in the name of the latest SSTable.
        self._epoch = 0  # A TRUNCATE or a DROP raises this, and jobs under way then give up.
        self._dropped = False
        self._saving = asyncio.Lock()
        self._rewriting = asyncio.Lock()  # This keeps an SSTable from being the input of two jobs.

    def open(self, files: list[str]) -> None:
        """Opens the SSTables that the manifest names, and deletes the table's other files."""
        disk = self._host.disk
        self.manifest = self._manifest_file.load(files, self._on_damage)
        self.sstables = [SSTable.open(disk, name, self._on_damage) for name in self.manifest.sstables]
        self._generation = max(map(generation_of, self.manifest.sstables), default=0)
        self._list_sources()
        for name in files:
            if name not in self.manifest.sstables and name != self._manifest_file.name:
                disk.delete(name)

    def apply(self, update: Partition, encoded: bytes, segment: int | None) -> int:
        """Applies a write to the memtable, and returns by how many bytes the heap grew."""
        if self._first_segment is None:
            self._first_segment = segment
        return self._memtable.apply(update, encoded)

    def admits(self, truncation: int) -> bool:
        """Each mutation carries the last TRUNCATE before it. If a later one is complete, it is refused."""
        if truncation < self.recorded_truncation:
            return False
        if self.truncating:
            self.truncating.taken = min(self.truncating.taken, truncation)
        return True

    @property
    def truncated_at(self) -> int:
        """The latest TRUNCATE that this node knows of, even if it failed elsewhere."""
        return max(self.manifest.truncated_at, self.recorded_truncation)

    @property
    def truncation(self) -> int:
        """The time of the latest TRUNCATE that is older than everything stored here.

        This is `truncated_at`, except while a TRUNCATE is under way and older data may still be here.
        """
        if self.truncating and self._host.clock.true_us() < self.truncating.deadline_us:
            return self.truncating.truncation
        return self.truncated_at

    @property
    def heap_bytes(self) -> int:
        return self._memtable.heap_bytes + sum(frozen.memtable.heap_bytes for frozen in self._frozen)

    @property
    def first_segment(self) -> int | None:
        """The oldest commit log segment that this table still needs."""
        needed = [*(frozen.first_segment for frozen in self._frozen), self._first_segment]
        return next((segment for segment in needed if segment is not None), None)

    @property
    def memtables_lack_index(self) -> bool:
        if not self.table.indexes:
            return False
        memtables = [self._memtable, *(frozen.memtable for frozen in self._frozen)]
        return any(index.id not in each.indexes for index in self.table.indexes for each in memtables)

    def alter(self, table: Table) -> None:
        self.table = table
        if not self._memtable.partition_count:
            self._memtable = Memtable(table)
            self._list_sources()

    def freeze(self, next_segment: int) -> None:
        """Sets the memtable aside for a flush, and starts an empty one."""
        if self._memtable.partition_count:
            self._frozen.append(_Frozen(self._memtable, self._first_segment, next_segment))
            self._memtable, self._first_segment = Memtable(self.table), None
            self._list_sources()

    async def flush_frozen(self) -> None:
        """Writes each frozen memtable to an SSTable. The caller allows one flush or truncation at a time."""
        with suppress(_Abandoned):
            while self._frozen:
                frozen = self._frozen[0]
                memtable = frozen.memtable
                fill = partial(merge_into, sources=[memtable])
                added = await self._rewrite([], memtable.partition_count, fill, frozen.next_segment)
                del self._frozen[0]
                self._list_sources()
                self._host.emit(MemtableFlushed(*self._measure(added)))

    async def truncate_frozen(self, next_segment: int, time_us: int) -> None:
        """Drops everything but the live memtable."""
        async with self._saving:
            if self._dropped:
                return
            manifest = TableManifest((), next_segment, max(time_us, self.manifest.truncated_at))
            await self._manifest_file.save(manifest)
            self._forget_all_but_memtable(manifest)

    def forget_memtable(self) -> None:
        self._memtable, self._first_segment = Memtable(self.table), None
        self._list_sources()

    def drop(self) -> None:
        self._dropped = True
        self.forget_memtable()
        self._forget_all_but_memtable(TableManifest())
        self._manifest_file.delete()

    def _forget_all_but_memtable(self, manifest: TableManifest) -> None:
        self._epoch += 1
        removed, self.manifest, self.sstables, self._frozen = self.sstables, manifest, [], []
        self.counter_id = None
        self._list_sources()
        self._delete(removed)

    def due_for_compaction(self, small: int) -> list[SSTable]:
        """Returns an SSTable whose indexes are out of date, or else enough SSTables of similar size."""
        if not self.sstables:
            return []
        sound = [sstable for sstable in self.sstables if not sstable.damaged_at]
        indexes = {index.id for index in self.table.indexes}
        outdated = [sstable for sstable in sound if sstable.indexes.keys() != indexes]
        options = self.table.options
        if outdated or not (
            options.compaction_enabled if self.autocompaction is None else self.autocompaction
        ):
            return outdated[:1]
        return size_tiered(sound, options.min_threshold, options.max_threshold, small)

    async def compact(self, choose: Callable[["TableStore"], list[SSTable]]) -> None:
        """Waits for earlier jobs, and only then calls `choose` for the SSTables to merge."""
        async with self._rewriting:
            with suppress(_Abandoned):
                if inputs := choose(self):
                    await self._compact(inputs)

    async def cleanup(self, keep: Callable[[int], bool]) -> None:
        async with self._rewriting:
            with suppress(_Abandoned):
                for sstable in self.sstables:
                    await self._compact([sstable], keep)

    async def scrub(self) -> int:
        lost = 0
        async with self._rewriting:
            with suppress(_Abandoned):
                for sstable in self.sstables:
                    await self._pace(_ROWS_PER_BLOCK for _ in sstable.verify())
                    if sstable.damaged_at:
                        fill = partial(salvage_into, sstable=sstable)
                        await self._rewrite([sstable], sstable.partition_count, fill, loses_data=True)
                        lost += len(sstable.damaged_at)
        return lost

    async def _compact(self, inputs: list[SSTable], keep: Callable[[int], bool] | None = None) -> None:
        def others() -> list[SortedTable]:
            return [source for source in self.sources if source not in inputs]

        purge_chunk = purger(self._host.clock.now(), self.table.options.gc_grace_seconds, others)
        fill = partial(merge_into, sources=inputs, purge_chunk=purge_chunk, keep=keep)
        expected_partitions = sum(sstable.partition_count for sstable in inputs)
        added = await self._rewrite(inputs, expected_partitions, fill, loses_data=keep is not None)
        self._host.emit(TableCompacted(*self._measure(added), inputs=len(inputs)))

    async def _rewrite(
        self,
        removed: list[SSTable],
        expected_partitions: int,
        fill: Callable[[SSTableWriter], Steps],
        replay_from: int = 0,
        loses_data: bool = False,
    ) -> list[SSTable]:
        """Replaces `removed` by the one SSTable that `fill` writes, or by none if that is empty."""
        disk, epoch = self._host.disk, self._epoch
        self._generation += 1
        name = sstable_name(self.table.id, self._generation)
        temporary = f"{name}.tmp"
        added = []
        try:
            writer = SSTableWriter(disk, temporary, self.table, expected_partitions)
            await self._pace(fill(writer))
            writer.finish()
            if writer.partition_count:
                await synced(disk, temporary)
                disk.rename(temporary, name)
                added.append(SSTable.open(disk, name, self._on_damage))
            await self._swap(removed, added, replay_from, epoch)
        except (_Abandoned, OSError) as error:
            # After any other error the manifest on disk may name the file. If not, `open` deletes it.
            if isinstance(error, _Abandoned) or error.errno == errno.ENOSPC:
                self._delete([sstable for sstable in added if sstable not in self.sstables])
            raise
        finally:
            if loses_data:
                self.counter_id = None
            with suppress(OSError):
                discard(disk, temporary)
        return added

    async def _swap(self, removed: list[SSTable], added: list[SSTable], replay_from: int, epoch: int) -> None:
        """Saves a manifest that names the new SSTables. From then on a crash cannot undo the change."""
        async with self._saving:
            self._check(epoch)
            sstables = [sstable for sstable in self.sstables if sstable not in removed] + added
            manifest = replace(
                self.manifest,
                sstables=tuple(sstable.name for sstable in sstables),
                replay_from=max(replay_from, self.manifest.replay_from),
            )
            await self._manifest_file.save(manifest)
            self._check(epoch)
            self.manifest, self.sstables = manifest, sstables
            self._list_sources()
            self._delete(removed)

    async def _pace(self, steps: Iterator[int]) -> None:
        """Runs the steps of a job, and lets requests in between them."""
        epoch, done = self._epoch, 0
        for rows in steps:
            done += rows
            if done >= _ROWS_PER_TURN:
                done = 0
                await self._host.sleep(0)
                self._check(epoch)

    def _check(self, epoch: int) -> None:
        if epoch != self._epoch:
            raise _Abandoned

    def _list_sources(self) -> None:
        self.sources = [self._memtable, *(frozen.memtable for frozen in self._frozen), *self.sstables]

    def _delete(self, sstables: Sequence[SSTable]) -> None:
        for sstable in sstables:
            discard(self._host.disk, sstable.name)

    def _measure(self, added: list[SSTable]) -> tuple[str, int, int]:
        """Returns what an event says of new SSTables: the table's name, their partitions and their bytes."""
        name = f"{self.table.keyspace}.{self.table.name}"
        return name, sum(each.partition_count for each in added), sum(each.size for each in added)
