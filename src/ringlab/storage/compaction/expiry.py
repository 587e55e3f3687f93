"""When a tombstone may be purged, and when a whole SSTable may be dropped without being read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from ringlab.model.cells import Partition
from ringlab.model.reconcile import purge
from ringlab.model.schema.tables import Table
from ringlab.storage.compaction.local_ranges import LocalRanges, PlaceInRing
from ringlab.storage.merge import NO_TIMESTAMP, SortedTable
from ringlab.storage.row_encoding import all_live_bytes
from ringlab.storage.sstable import SSTable

Purger = Callable[[bytes, Partition], Partition]


def purger(now: int, gc_grace: int, others: Callable[[], Sequence[SortedTable]], strict: bool) -> Purger:
    """Returns a function that removes the tombstones that are past `gc_grace`.

    It keeps one if another memtable or SSTable may hold older data, which would otherwise come back to life.
    """

    def purge_chunk(decorated_key: bytes, chunk: Partition) -> Partition:
        if all_live_bytes(chunk, now) or (purged := purge(chunk, now, gc_grace, strict=strict)) == chunk:
            return chunk
        oldest = (each.min_timestamp for each in others() if each.may_hold(decorated_key))
        below = min(oldest, default=NO_TIMESTAMP)
        return purged if below == NO_TIMESTAMP else purge(chunk, now, gc_grace, below, strict)

    return purge_chunk


def overlapping(sstables: Collection[SSTable], candidates: Iterable[SSTable]) -> list[SSTable]:
    """Returns the other candidates whose span of keys meets that of any of the SSTables."""
    return [each for each in candidates if each not in sstables and any(map(each.overlaps, sstables))]


class TableView(Struct, frozen=True, dict=True):
    """All of a table's data at one moment, as compaction sees it."""

    sstables: Sequence[SSTable]
    memtables: Sequence[SortedTable]
    now_us: int
    gc_grace: int
    only_purge_repaired: bool
    flush_bytes: int  # The size of the last flush, or zero.
    table: Table
    place: PlaceInRing

    @cached_property
    def local_ranges(self) -> LocalRanges:
        return LocalRanges(self.place.replicated(self.table))

    @property
    def gc_before(self) -> int:
        """A tombstone whose deletion time is earlier than this is past its grace."""
        return self.now_us // 1_000_000 - self.gc_grace

    def may_purge(self, inputs: Iterable[SSTable]) -> bool:
        return not self.only_purge_repaired or all(each.state.repaired_at for each in inputs)

    def is_expired(self, sstable: SSTable) -> bool:
        """Whether it holds only tombstones and expired cells, all past their grace."""
        return sstable.statistics.max_deletion_time < self.gc_before

    def blockers(self, sstable: SSTable, among: Collection[SSTable]) -> list[SortedTable]:
        """Returns what keeps an expired SSTable, one of `among`, from being dropped.

        Its tombstones and expired cells may still hide anything that is as old as they are. No keys are
        compared, so a single old write blocks it, even from another partition.
        """
        return [each for each in self._unexpired(among) if each.min_timestamp <= sstable.max_timestamp]

    def fully_expired(self, among: Collection[SSTable], ignore_overlaps: bool = False) -> list[SSTable]:
        """Returns those of the SSTables that can be dropped whole."""
        expired = list(filter(self.is_expired, among)) if self.may_purge(among) else []
        if ignore_overlaps or not expired:
            return expired
        oldest = min(each.min_timestamp for each in self._unexpired(among))
        return [each for each in expired if each.max_timestamp < oldest]

    def _unexpired(self, among: Collection[SSTable]) -> list[SortedTable]:
        nearby = [*among, *overlapping(among, self.sstables)]
        return [*self.memtables, *(each for each in nearby if not self.is_expired(each))]
