"""One table's memtables and SSTables, and every change to that set.

A new SSTable is written under a temporary name, synced and renamed. It is in use once the manifest names it.
"""

import asyncio
import errno
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ringlab.host.events import MemtableFlushed
from ringlab.host.host import Host
from ringlab.host.throttle import Throttle
from ringlab.model.cells import Partition
from ringlab.model.read_command import ReadCommand
from ringlab.model.reports.storage import StorageTotals, TableActivity
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings
from ringlab.ring.ranges import TokenRange
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.local_ranges import PlaceInRing
from ringlab.storage.compaction.manager import CompactionManager
from ringlab.storage.compaction.merging import merge_into
from ringlab.storage.compaction.output import NewSSTables, total_size
from ringlab.storage.compaction.progress import CompactionTracker, RunningCompaction
from ringlab.storage.compaction.read_meter import ReadMeter
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.manifest import ManifestFile, SSTableState, TableManifest
from ringlab.storage.files.names import generation_of, sstable_name
from ringlab.storage.files.record_log import OnDamage, discard
from ringlab.storage.files.statistics import NEVER
from ringlab.storage.memtable import Memtable
from ringlab.storage.merge import SortedTable, decorate_key
from ringlab.storage.sstable import UNKNOWN_STATISTICS, SSTable

if TYPE_CHECKING:
    from ringlab.storage.vectors.loading import LoadedVectors

_ROWS_PER_TURN = 500  # A flush or a compaction lets other work run after this many rows.
_DEFAULT_STATE = SSTableState()
_MISSING = "it is missing or empty, so this node lacks its data until `ringlab repair`"


class Abandoned(Exception):
    """The table was truncated or dropped under a flush, a compaction or a stream."""


class _Frozen(Struct, frozen=True):
    """A memtable that takes no more writes, and awaits its flush."""

    memtable: Memtable
    first_segment: int | None
    next_segment: int  # The first commit log segment that holds none of its writes.


class Throttles:
    """Paces the flushes and the compactions of all of a node's tables."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self.flush = Throttle(host, work="compaction")
        self.compaction = Throttle(host, settings.compaction_throughput, "compaction")


class TableStore:
    """One table's data on this node: its live memtable, those being flushed, and its SSTables."""

    def __init__(
        self,
        host: Host,
        settings: Settings,
        table: Table,
        on_damage: OnDamage,
        place: PlaceInRing,
        totals: StorageTotals,
        throttles: Throttles,
    ) -> None:
        self._throttles = throttles
        self.host = host
        self.activity = TableActivity()
        self.tracker = CompactionTracker(host.clock, totals)
        self._totals = totals
        self._place = place
        self._settings = settings
        self._on_damage = on_damage
        self.table = table
        self.durable_writes = True
        self.views: Sequence[Table] = ()  # The materialized views of which this is the base.
        self.autocompaction: bool | None = None  # Once it is switched, it wins over the table's `enabled`.
        self.took_unlogged_write = False  # If so, a clean stop must flush, even if writes are durable again.
        self._manifest_file = ManifestFile(host.disk, table.id)
        self.manifest = TableManifest()
        self.counter_id: bytes | None = None  # It is reset when data is lost; `files/counter_ids` says why.
        self.sstables: list[SSTable] = []
        self._load = 0  # Their bytes, as the totals count them.
        self._frozen: list[_Frozen] = []
        self._memtable = Memtable(table)
        self._first_segment: int | None = None  # The oldest log segment with one of the memtable's writes.
        self.sources: list[SortedTable] = [self._memtable]  # All that a read must consult.
        self.vectors: dict[tuple[SortedTable, str], LoadedVectors] = {}  # By source and column id.
        self._generation = 0  # The number in the name of the latest SSTable.
        self._epoch = 0  # A TRUNCATE or a DROP raises this, and jobs under way then give up.
        self.is_dropped = False
        self._saving = asyncio.Lock()
        self._rewriting = asyncio.Lock()
        self._pins: Counter[SSTable] = Counter()
        self._flush_bytes = 0
        self.compaction = CompactionManager(table, settings, host.clock.now_us())

    def open(self, files: list[str], cannot_open: Callable[[str], None]) -> None:
        """Opens the SSTables that the manifest names, and deletes the table's other files.

        As in Cassandra, the table goes on without an SSTable that is missing or empty. It does the same for
        one that is unreadable, unless `cannot_open` raises.
        """
        disk = self.host.disk
        self.manifest = self._manifest_file.load(files, self._on_damage)
        for name in self.manifest.sstables:
            if name not in files or not disk.size(name):
                self._on_damage(CorruptionError(name, 0, _MISSING))
                continue
            sstable = SSTable.open(
                disk, name, self._on_damage, self.manifest.states.get(name, _DEFAULT_STATE)
            )
            if sstable.damaged_at:
                cannot_open(name)
            else:
                self.sstables.append(sstable)
        self._generation = max(map(generation_of, self.manifest.sstables), default=0)
        self._list_sources()
        for name in files:
            if name not in self.manifest.sstables and name != self._manifest_file.name:
                disk.delete(name)

    def apply(self, update: Partition, encoded: bytes, segment: int | None) -> int:
        """Applies a write to the memtable, and returns by how many bytes the heap grew."""
        if self._first_segment is None:
            self._first_segment = segment
        self.activity.memtable_writes += 1
        return self._memtable.apply(update, encoded)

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
        return any(index.id not in each.indexes for index in self.table.indexes for each in self.memtables)

    def alter(self, table: Table) -> None:
        if table.options.compaction != self.table.options.compaction:
            self.compaction = CompactionManager(table, self._settings, self.host.clock.now_us())
        if (table.columns, table.indexes) != (self.table.columns, self.table.indexes):
            self.vectors = {}
        self.table = table
        if not self._memtable.partition_count:
            self._memtable = Memtable(table)
            self._list_sources()

    def freeze(self, next_segment: int) -> None:
        """Sets the memtable aside for a flush, and starts an empty one."""
        if self._memtable.partition_count:
            self._frozen.append(_Frozen(self._memtable, self._first_segment, next_segment))
            self.activity.memtable_switches += 1
            self.activity.memtable_writes = 0
            self._memtable, self._first_segment = Memtable(self.table), None
            self._list_sources()

    async def flush_frozen(self) -> None:
        """Writes each frozen memtable to an SSTable. The caller allows one flush or truncation at a time."""
        with suppress(Abandoned):
            while self._frozen:
                frozen = self._frozen[0]
                memtable = frozen.memtable
                layout = self.compaction.unrepaired.flush_layout(self.view())
                async with self.replacing([], frozen.next_segment) as new:
                    route = new.router(layout, _DEFAULT_STATE, memtable.partition_count)
                    await self.pace(merge_into(route, [memtable]))
                del self._frozen[0]
                self._list_sources()
                self._totals.flushes += 1
                self._flush_bytes = total_size(new.sealed)
                self._throttles.flush.spend(0, written=self._flush_bytes)
                self.host.emit(MemtableFlushed(*self.measure(new.sealed)))

    async def truncate_frozen(self, next_segment: int, time_us: int) -> None:
        """Drops everything but the live memtable."""
        async with self._saving:
            if self.is_dropped:
                return
            manifest = TableManifest((), next_segment, max(time_us, self.manifest.truncated_at))
            await self._manifest_file.save(manifest)
            self._forget_all_but_memtable(manifest)

    def forget_memtable(self) -> None:
        self._memtable, self._first_segment = Memtable(self.table), None
        self._list_sources()

    def drop(self) -> None:
        self.is_dropped = True
        self.forget_memtable()
        pinned, self._pins = [each for each in self._pins if each not in self.sstables], Counter()
        self._delete(pinned)
        self._forget_all_but_memtable(TableManifest())
        self._manifest_file.delete()

    def _forget_all_but_memtable(self, manifest: TableManifest) -> None:
        self._epoch += 1
        removed, self.manifest, self.sstables, self._frozen = self.sstables, manifest, [], []
        self.counter_id = None
        self._list_sources()
        self._delete(removed)

    @property
    def memtables(self) -> list[Memtable]:
        return [self._memtable, *(frozen.memtable for frozen in self._frozen)]

    @property
    def compacts_automatically(self) -> bool:
        return self.compaction.options.enabled if self.autocompaction is None else self.autocompaction

    def view(self) -> TableView:
        return TableView(
            self.sstables,
            self.memtables,
            self.host.clock.now_us(),
            self.table.options.gc_grace_seconds,
            self.compaction.options.only_purge_repaired_tombstones,
            self._flush_bytes,
            self.table,
            self._place,
        )

    def count_scan(self, span: TokenRange) -> None:
        """A read of a range counts for each SSTable that it spans. `SSTable.get` counts reads by key."""
        for sstable in self.sstables:
            if sstable.read_meter and span.left < sstable.last_token and sstable.first_token <= span.right:
                sstable.read_meter.mark()

    def gc_grace_of(self, command: ReadCommand) -> int:
        """Under `only_purge_repaired_tombstones`, a read keeps each tombstone that may be unrepaired."""
        gc_grace = self.table.options.gc_grace_seconds
        if not self.compaction.options.only_purge_repaired_tombstones:
            return gc_grace
        key = decorate_key(command.span) if isinstance(command.span, bytes) else None
        times = [each.min_deletion_time for each in self.memtables if key is None or each.may_hold(key)]
        for sstable in self.sstables:
            if not sstable.state.repaired_at and (key is None or sstable.may_hold(key)):
                times.append(sstable.statistics.min_deletion_time)
        return max(gc_grace, command.now - min(times, default=NEVER))

    def outdated_sstable(self) -> SSTable | None:
        """Returns an SSTable that lacks an index of the table, or the statistics that its strategy needs."""
        indexes = {index.id for index in self.table.indexes}
        needs_statistics = self.compaction.options.strategy != "SizeTiered" and self.compacts_automatically
        for sstable in self.sstables:
            lacks_statistics = needs_statistics and sstable.statistics is UNKNOWN_STATISTICS
            if not sstable.damaged_at and (sstable.indexes.keys() != indexes or lacks_statistics):
                return sstable
        return None

    def pin(self, sstables: Sequence[SSTable]) -> None:
        """Keeps the files for a stream that reads them, even if a compaction replaces them."""
        self._pins.update(sstables)

    def unpin(self, sstables: Sequence[SSTable]) -> None:
        self._pins -= Counter(sstables)
        if not self.is_dropped:
            self._delete([each for each in sstables if each not in self.sstables])

    @asynccontextmanager
    async def rewriting(self) -> AsyncIterator[None]:
        """Keeps an SSTable from being the input of two jobs. A TRUNCATE or a DROP ends the block quietly."""
        async with self._rewriting:
            with suppress(Abandoned):
                yield

    @asynccontextmanager
    async def replacing(
        self,
        removed: Sequence[SSTable],
        replay_from: int = 0,
        loses_data: bool = False,
    ) -> AsyncIterator[NewSSTables]:
        """Replaces `removed` by the SSTables that the block writes, all at once. Raises Abandoned."""
        epoch = self._epoch
        new = NewSSTables(self.host, self.table, self._next_name, self._on_damage)
        may_be_named = False
        try:
            yield new
            await new.seal()
            async with self._saving:
                self._check(epoch)
                may_be_named = True
                await self._swap(removed, {each: each.state for each in new.sealed}, replay_from)
                new.is_added = True
        except (Abandoned, OSError) as error:
            # After any other error the manifest on disk may name the files. If not, `open` deletes them.
            if not may_be_named or isinstance(error, Abandoned) or error.errno == errno.ENOSPC:
                self._delete([sstable for sstable in new.sealed if sstable not in self.sstables])
            raise
        finally:
            if loses_data:
                self.counter_id = None
            new.discard_unsealed()

    async def restate(self, states: Mapping[SSTable, SSTableState]) -> None:
        """Changes the level or the repair status of SSTables. Raises Abandoned."""
        if states:
            epoch = self._epoch
            async with self._saving:
                self._check(epoch)
                await self._swap([], states, replay_from=0)

    def _next_name(self) -> str:
        self._generation += 1
        return sstable_name(self.table.id, self._generation)

    async def _swap(
        self, removed: Sequence[SSTable], changed: Mapping[SSTable, SSTableState], replay_from: int
    ) -> None:
        """Saves a manifest with the new or changed SSTables. From then on a crash cannot undo the change."""
        epoch = self._epoch
        states = {each: each.state for each in self.sstables if each not in removed and each not in changed}
        for sstable, state in changed.items():
            # The SSTables of a level may not overlap, so one that would goes to level 0.
            peers = (
                each for each, its in states.items() if _share_a_level(its, state) and not each.damaged_at
            )
            states[sstable] = (
                replace(state, level=0) if state.level and any(map(sstable.overlaps, peers)) else state
            )
        manifest = replace(
            self.manifest,
            sstables=tuple(sstable.name for sstable in states),
            states={sstable.name: state for sstable, state in states.items() if state != _DEFAULT_STATE},
            replay_from=max(replay_from, self.manifest.replay_from),
        )
        await self._manifest_file.save(manifest)
        self._check(epoch)
        for sstable, state in states.items():
            sstable.state = state
        self.manifest, self.sstables = manifest, list(states)
        self._list_sources()
        self._delete(removed)

    async def pace(self, steps: Iterator[int], job: RunningCompaction | None = None) -> None:
        """Runs the steps of a flush or of a job, and lets requests in between them.

        A job reads SSTables, and keeps to `compaction_throughput`. It writes about as much as it reads.
        """
        epoch, rows, paid = self._epoch, 0, 0
        throttle = self._throttles.compaction if job else self._throttles.flush
        for count in steps:
            rows += count
            if rows >= _ROWS_PER_TURN:
                size = max(0, job.completed_bytes - paid) if job else 0
                throttle.spend(size, rows, written=size)
                rows, paid = 0, paid + size
                await (self.host.sleep(0) if throttle.is_ready else throttle.wait())
                self._check(epoch)
        size = max(0, total_size(job.inputs) - paid) if job else 0
        throttle.spend(size, rows, written=size)
        await throttle.wait()
        self._check(epoch)

    def _check(self, epoch: int) -> None:
        if epoch != self._epoch:
            raise Abandoned

    def _list_sources(self) -> None:
        self.sources = [*self.memtables, *self.sstables]
        before, self._load = self._load, total_size(self.sstables)
        self._totals.load += self._load - before
        self.vectors = {key: each for key, each in self.vectors.items() if key[0] in self.sources}
        for sstable in self.sstables:
            sstable.read_meter = sstable.read_meter or ReadMeter(self.host.clock.monotonic)
            sstable.activity = self.activity

    def _delete(self, sstables: Sequence[SSTable]) -> None:
        for sstable in sstables:
            if sstable not in self._pins:
                discard(self.host.disk, sstable.name)

    def measure(self, added: list[SSTable]) -> tuple[str, int, int]:
        """Returns what an event says of new SSTables: the table's name, their partitions and their bytes."""
        name = f"{self.table.keyspace}.{self.table.name}"
        return name, sum(each.partition_count for each in added), sum(each.size for each in added)


def _share_a_level(one: SSTableState, other: SSTableState) -> bool:
    return one.level == other.level and one.repair_status == other.repair_status
