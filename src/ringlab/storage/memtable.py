"""A table's recent writes, in memory.

Rows are kept encoded. That takes a fifth of the room that objects would, hides them from the garbage
collector, and makes the heap easy to count.

Partitions are kept in a plain dictionary. Their decorated keys are listed in buckets, one for each 64th of
the ring, which are sorted only when a scan or a flush reaches them. So no write sorts, and no sort takes
long.

A write merges with what is held, which means decoding that. So that a small write stays cheap, a partition
with many rows is held row by row (`_WidePartition`), and the writes to a row with many elements wait to be
merged together (`_GrowingRow`).
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import cast

from sortedcontainers import SortedDict, SortedList

from ringlab.model.cells import AFTER, COUNTER, Deletion, Partition, RangeTombstone, Row, Slice
from ringlab.model.codec import encode, encode_by_name
from ringlab.model.reconcile import (
    clip,
    covering,
    merge,
    merge_ranges,
    merge_rows,
    merge_versions_of_row,
    newer,
    overlapping,
    replaces,
    shadow,
)
from ringlab.model.schema.tables import Table
from ringlab.storage.files.blocks import HASH_SIZE
from ringlab.storage.files.statistics import NEVER, deletion_times
from ringlab.storage.finding.kept_values import KeptValues
from ringlab.storage.index import Indexer
from ringlab.storage.merge import LARGE_CHUNK_BYTES, NO_TIMESTAMP, PartitionVersion, SourceBatch, decorate_key
from ringlab.storage.row_encoding import (
    EncodedRows,
    StoredChunk,
    decode_row,
    decoded,
    decoded_rows,
    encode_chunk,
    joined,
    lasting_bytes,
    size_without_header,
)

# A small partition is decoded and encoded whole at each write, so it must stay small.
_SMALL_ITEMS = 8
_SMALL_BYTES = 4096
_SMALL_COLLECTION_BYTES = 2048  # The same holds for a row with collections, whose elements merge one by one.
_WHOLE_BYTES = 16 << 10  # A scan takes a wide partition of up to this size as if it were a small one.
_FIRST_BATCH, _LARGEST_BATCH = 16, 256  # A scan's batches of partitions double from one size to the other.

# The bytes of memory that CPython spends on each of these, apart from the data.
_ENTRY_HEAP = 130
_INDEX_ENTRY_HEAP = 50
_RANGE_HEAP = 300
_ROW_HEAP = 190  # A row of a wide partition has an entry in two dictionaries.
_VERSION_HEAP = 40
_WIDE_HEAP = 1800

_START, _END = attrgetter("start"), attrgetter("end")


class Memtable:
    """The writes to one table since its last flush, merged by partition. It is a SortedTable."""

    def __init__(self, table: Table) -> None:
        self._indexers = {index.id: Indexer(table, index) for index in table.indexes}
        self._partitions: dict[bytes, bytes | _WidePartition] = {}
        self._buckets: defaultdict[int, list[bytes]] = defaultdict(list)  # By a token's first six bits.
        self._sorted_sizes: dict[int, int] = {}  # The size of each bucket when it was last sorted.
        self.indexes: dict[bytes, SortedList[bytes]] = {index.id: SortedList() for index in table.indexes}
        # For each column that a vector search has loaded: the partitions written since, with their rows.
        self.changed: dict[str, defaultdict[bytes, set[bytes]]] = {}
        self.kept_values = KeptValues()
        self.heap_bytes = 0
        self.min_timestamp = NO_TIMESTAMP
        # Only `only_purge_repaired_tombstones` needs this. For other tables it is the safe value of zero.
        self.min_deletion_time = NEVER if table.options.only_purges_repaired else 0

    def apply(self, update: Partition, encoded: bytes) -> int:
        """Merges in an update, given both decoded and encoded. Returns by how many bytes the heap grew."""
        if update.range_tombstones:
            update = merge((update,))  # A DELETE's ranges may be empty, or touch.
            encoded = encode(update)
        decorated_key = decorate_key(update.key)
        if self.kept_values.by_bucket:
            self.kept_values.drop(decorated_key)
        held = self._partitions.get(decorated_key)
        if isinstance(held, _WidePartition):
            growth = held.apply(update)
        else:
            whole, chunk, adds_to_collections = update, b"", False
            if held is None:
                growth = _ENTRY_HEAP + len(decorated_key)
            else:
                growth = -size_without_header(held)
                if not fast_path_overwrites(update, known := decoded(held)):
                    whole, written = merge((known, update)), len(encoded)
                    encoded = chunk = encode_chunk(whole)
                    if len(encoded) > _SMALL_COLLECTION_BYTES and len(encoded) > 2 * written:
                        adds_to_collections = any(row.collections for row in whole.all_rows())
            items = len(whole.rows) + len(whole.range_tombstones)
            is_small = len(encoded) <= _SMALL_BYTES or items + bool(whole.static) <= 1
            if is_small and items <= _SMALL_ITEMS and not adds_to_collections:
                held_now = self._partitions[decorated_key] = chunk or encode_chunk(whole, encoded)
                growth += size_without_header(held_now)
            else:
                wide = _WidePartition(whole.key)
                growth += _WIDE_HEAP + wide.apply(whole)
                self._partitions[decorated_key] = wide
            if held is None:  # This comes last, so that a failure above lists no key without a partition.
                self._buckets[decorated_key[0] >> 2].append(decorated_key)
        if self._indexers:
            growth += self._index(decorated_key, update)
        if self.changed:
            for changed in self.changed.values():
                changed[decorated_key].update(row.position for row in update.rows)
        if (timestamps := update.all_timestamps()) and (oldest := min(timestamps)) < self.min_timestamp:
            self.min_timestamp = oldest
        if self.min_deletion_time:
            self.min_deletion_time = min([self.min_deletion_time, *deletion_times(update)])
        self.heap_bytes += growth
        return growth

    def _index(self, decorated_key: bytes, update: Partition) -> int:
        growth = 0
        for index_id, each in self._indexers.items():
            entries = self.indexes[index_id]
            for entry in each.entries(decorated_key, update):
                if entry not in entries:
                    entries.add(entry)
                    growth += _INDEX_ENTRY_HEAP + len(entry)
        return growth

    @property
    def partition_count(self) -> int:
        return len(self._partitions)

    @property
    def revision(self) -> int:
        return len(self._partitions) + sum(map(len, self.indexes.values()))

    def may_hold(self, decorated_key: bytes) -> bool:
        return decorated_key in self._partitions

    def get(self, decorated_key: bytes) -> PartitionVersion | None:
        return self._partitions.get(decorated_key)

    def batches(self, start: bytes, end: bytes) -> Iterator[SourceBatch]:
        size = _FIRST_BATCH
        for number in range(int.from_bytes(start[:1]) >> 2, (int.from_bytes(end[:1]) >> 2) + 1):
            if bucket := self._buckets.get(number):
                if self._sorted_sizes.get(number) != len(bucket):
                    self._sorted_sizes[number] = len(bucket)
                    bucket.sort()
                decorated_keys, index = bucket[bisect_left(bucket, start) : bisect_left(bucket, end)], 0
                while batch := decorated_keys[index : index + size]:
                    yield batch, list(map(self._partitions.__getitem__, batch))
                    index, size = index + size, min(2 * size, _LARGEST_BATCH)

    def index_entries(self, index_id: bytes, start: bytes, end: bytes) -> Iterator[bytes]:
        entries = self.indexes[index_id]
        if start[:HASH_SIZE] == end[:HASH_SIZE]:  # A read of one term may stop after a few of many entries.
            return entries.irange(start, end, (True, False))
        return iter(entries[entries.bisect_left(start) : entries.bisect_left(end)])


def fast_path_overwrites(update: Partition, held: Partition) -> bool:
    """Whether the merge can be skipped, as the update has a newer version of each cell of the one row."""
    if len(held.rows) != 1 or len(update.rows) != 1 or held.deletion or held.range_tombstones or held.static:
        return False
    new, old = update.rows[0], held.rows[0]
    if new.position != old.position or new.clustering != old.clustering or old.deletion:
        return False
    if update.deletion or update.range_tombstones or new.deletion:
        return False
    for name, cell in old.cells.items():
        written = new.cells.get(name)
        if written is None or written.timestamp <= cell.timestamp or COUNTER in (written.kind, cell.kind):
            return False
    if old.collections and not all(
        name in new.collections and replaces(new.collections[name], elements)
        for name, elements in old.collections.items()
    ):
        return False
    return old.liveness is None or (new.liveness is not None and new.liveness > old.liveness)


class _GrowingRow:
    """A row with large collections, and the writes that have not been merged into it yet.

    They wait until the row is read, or until they are as large as the row. So adding an element takes about
    the same time on average, however many there are.
    """

    __slots__ = ("_room", "_size", "_versions")

    def __init__(self, encoded: bytes) -> None:
        self._versions = [encoded]
        self._size = self._room = len(encoded)

    def __len__(self) -> int:
        """The bytes that it counts for in the heap. A read leaves them alone, as only writes are counted."""
        return self._size

    def __bytes__(self) -> bytes:
        if len(self._versions) > 1:
            self._versions = [encode(self.merged())]
        return self._versions[0]

    def merged(self, *others: Row) -> Row:
        first, *waiting = *map(decode_row, self._versions), *others
        return merge_rows(first, merge_versions_of_row(waiting)) if waiting else first

    def with_write(self, row: Row) -> "_HeldRow":
        size = _VERSION_HEAP + len(encoded := encode(row))
        if size >= self._room:
            return _hold(self.merged(row))
        self._versions.append(encoded)
        self._size += size
        self._room -= size
        return self


_HeldRow = bytes | _GrowingRow


def _hold(row: Row) -> _HeldRow:
    if not row.collections:
        return encode_by_name(row)  # So a replica can hash or send these bytes as they are.
    encoded = encode(row)
    return _GrowingRow(encoded) if len(encoded) > _SMALL_COLLECTION_BYTES else encoded


def _with_write(held: _HeldRow | None, row: Row) -> _HeldRow:
    if isinstance(held, _GrowingRow):
        return held.with_write(row)
    return _hold(merge_rows(decode_row(held), row) if held else row)


def _under(deletion: Deletion, held: _HeldRow) -> _HeldRow:
    """Returns what a deletion leaves of a row, which may be no bytes."""
    kept = shadow(decode_row(bytes(held)), deletion)
    return _hold(kept) if kept else b""


class _WidePartition:
    """A partition with each row encoded apart, so a write touches only its rows. Deleted data is dropped."""

    __slots__ = (
        "_deletion", "_key", "_largest", "_live_bytes", "_min_row_timestamp", "_ranges", "_rows", "_static",
    )  # fmt: skip

    max_timestamp = NO_TIMESTAMP

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._rows: SortedDict[bytes, _HeldRow] = SortedDict()
        self._live_bytes: dict[bytes, int] = {}  # By position: the `lasting_bytes` of each row that has any.
        self._largest = 1  # No row has ever taken more bytes than this.
        self._min_row_timestamp = NO_TIMESTAMP  # A deletion that is older than this need not visit the rows.
        self._deletion: Deletion | None = None
        self._ranges: list[RangeTombstone] = []
        self._static: _HeldRow = b""

    @property
    def static(self) -> Row | None:
        return decode_row(bytes(self._static)) if self._static else None

    def apply(self, update: Partition) -> int:
        growth = -len(self._static)
        if update.deletion and newer(self._deletion, update.deletion) is not self._deletion:
            self._deletion = update.deletion
            self._static = self._static and _under(update.deletion, self._static)
            growth += self._delete(RangeTombstone(b"", AFTER, update.deletion))
        if update.static and (kept := shadow(update.static, self._deletion)):
            self._static = _with_write(self._static, kept)
        growth += len(self._static)
        for tombstone in update.range_tombstones:
            growth += self._delete(tombstone)
        if update.rows:
            self._min_row_timestamp = min([self._min_row_timestamp, *update.all_timestamps()])
        for row in update.rows:
            deletion = (self._ranges and covering(self._ranges, row.position)) or self._deletion
            if kept := shadow(row, deletion) if deletion else row:
                growth += self._write(kept)
        return growth

    def _write(self, row: Row) -> int:
        position = row.position
        held = self._rows.get(position)
        growth = -len(held) if held else _ROW_HEAP + len(position)
        if isinstance(held, _GrowingRow):
            held = held.with_write(row)
        else:
            held = _hold(row := merge_rows(decode_row(held), row) if held else row)
            if live_bytes := lasting_bytes(Partition(self._key, [row])):
                self._live_bytes[position] = live_bytes
            else:
                self._live_bytes.pop(position, None)
        self._rows[position] = held
        if (size := len(held)) > self._largest:
            self._largest = size
        return growth + size

    def _delete(self, tombstone: RangeTombstone) -> int:
        found = overlapping(self._ranges, tombstone.start, tombstone.end)
        with_neighbours = slice(max(found.start - 1, 0), found.stop + 1)
        before = len(self._ranges)
        self._ranges[with_neighbours] = merge_ranges(
            [*self._ranges[with_neighbours], tombstone], self._deletion
        )
        growth = (len(self._ranges) - before) * (_RANGE_HEAP + len(tombstone.start) + len(tombstone.end))
        if tombstone.deletion.timestamp < self._min_row_timestamp:
            return growth
        for position in list(self._rows.irange(tombstone.start, tombstone.end, (True, False))):
            held = self._rows[position]
            self._live_bytes.pop(position, None)
            if left := _under(tombstone.deletion, held):
                self._rows[position] = left
            else:
                del self._rows[position]
                growth -= _ROW_HEAP + len(position)
            growth += len(left) - len(held)
        return growth

    def whole(self) -> bytes | None:
        count = len(self._rows)
        if (
            count * self._largest > _WHOLE_BYTES
            or len(self._live_bytes) < count
            or self._static
            or self._ranges
        ):
            return None
        chunk = self._encoded_rows(list(self._rows))
        return joined(chunk) if chunk else None

    def reach(self, start: bytes, end: bytes, backwards: bool, rows: int) -> bytes:
        held, ranges, count = self._rows, self._ranges, min(rows, LARGE_CHUNK_BYTES // self._largest + 1)
        if backwards:
            bounds = [start]
            if len(held) > count and (index := held.bisect_left(end) - count) > 0:
                bounds.append(held.peekitem(index)[0])
            if (index := bisect_left(ranges, end, key=_START) - count) > 0:
                bounds.append(ranges[index].start)
            return max(bounds)
        bounds = [end]
        if len(held) > count and (index := held.bisect_left(start) + count) < len(held):
            bounds.append(held.peekitem(index)[0])
        if (index := bisect_right(ranges, start, key=_END) + count) < len(ranges):
            bounds.append(ranges[index].start)
        return min(bounds)

    def within(self, start: bytes, end: bytes) -> StoredChunk:
        held = self._rows
        positions = held.keys()[held.bisect_left(start) : held.bisect_left(end)]
        ranges = self._ranges and self._ranges[overlapping(self._ranges, start, end)]
        if not ranges and (chunk := self._encoded_rows(positions)):
            return chunk
        rows = decoded_rows(list(map(bytes, map(self._rows.__getitem__, positions))))
        return clip(Partition(self._key, rows, self._deletion, ranges), (Slice(start, end),))

    def _encoded_rows(self, positions: list[bytes]) -> EncodedRows | None:
        """Returns these rows as they are held, or None if they are not an all-live chunk for good."""
        sizes = self._live_bytes
        if self._deletion or not positions:
            return None
        if len(sizes) < len(self._rows) and not all(map(sizes.__contains__, positions)):
            return None
        return EncodedRows(self._key, positions, cast("dict[bytes, bytes]", self._rows), sizes)
