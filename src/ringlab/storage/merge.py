"""What memtables and SSTables have in common, and how their versions of a partition are merged.

A partition's *decorated key* is its token and its key, encoded so that comparing the bytes gives ring order.
None is a prefix of another, so a row's position can be appended to one.

A small partition is held as one encoded value. A wide one is only ever handled in *chunks*: each is a
Partition with a bounded run of its rows, and with the partition's deletion. The first chunk, of a file or of
a read, also has the static row.
"""

import heapq
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Protocol, TypeVar

from msgspec.structs import replace

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, RangeTombstone, Row, Slice
from ringlab.model.reconcile import append_range, clip, merge, merge_statics
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, token_of
from ringlab.storage.row_encoding import LIVE_MARK, StoredChunk, decoded

END_OF_RING = b"\xff" * 0x10008  # This sorts after every decorated key.
NO_TIMESTAMP = 1 << 63  # This is greater than every real timestamp.
WHOLE = (ALL_ROWS,)  # These slices cover a whole partition.
CHUNK_ROWS = 32  # Where a version can choose, a chunk has this many rows, unless a read expects more.
MOST_CHUNK_ROWS = 512  # Larger chunks save no time.
LARGE_CHUNK_BYTES = 256 << 10  # A chunk gets no more rows once it has about this size.
_FIRST_POSITION = Slice(b"", b"\0")  # Reading it finds a partition's key and deletion.


class WidePartition(Protocol):
    """A wide partition as one memtable or SSTable holds it."""

    @property
    def max_timestamp(self) -> int:
        """No cell or deletion in it is newer than this."""

    @property
    def static(self) -> Row | None: ...

    def whole(self) -> bytes | None:
        """Returns the partition as one chunk with a live header, if that is possible and small."""

    def reach(self, start: bytes, end: bytes, backwards: bool, rows: int) -> bytes:
        """Returns the end of the chunk at `start` or, backwards, the start of the chunk at `end`.

        The read expects to need so many `rows`, and a version makes the chunk about that long if it can.
        """

    def within(self, start: bytes, end: bytes) -> StoredChunk:
        """Returns the chunk between bounds that `reach` allowed, without the static row."""


PartitionVersion = bytes | WidePartition
# Consecutive partitions of one source: their decorated keys, and their versions. It is never empty.
SourceBatch = tuple[list[bytes], list[PartitionVersion]]
Versions = PartitionVersion | list[PartitionVersion]  # The only version of a partition, or all of several.


V = TypeVar("V")
V_co = TypeVar("V_co", covariant=True)


class Scannable(Protocol[V_co]):
    """A memtable or an SSTable, or a view of one that has its own kind of version."""

    def batches(self, start: bytes, end: bytes) -> Iterator[tuple[list[bytes], Sequence[V_co]]]:
        """Yields the partitions in ring order, from `start` up to and not including `end`."""


class SortedTable(Protocol):
    """A memtable or an SSTable."""

    @property
    def min_timestamp(self) -> int: ...

    @property
    def partition_count(self) -> int: ...

    @property
    def revision(self) -> int:
        """This changes whenever it gains a partition or an index entry."""

    @property
    def indexes(self) -> Container[bytes]:
        """The ids of the indexes that it was built with."""

    def may_hold(self, decorated_key: bytes) -> bool: ...

    def get(self, decorated_key: bytes) -> PartitionVersion | None: ...

    def batches(self, start: bytes, end: bytes) -> Iterator[SourceBatch]:
        """Yields the partitions in ring order, from `start` up to and not including `end`."""

    def index_entries(self, index_id: bytes, start: bytes, end: bytes) -> Iterator[bytes]:
        """Yields an index's entries between the bounds. Those of one term come in ring order."""


@lru_cache(maxsize=16)  # A key is often read just after it is written, and simulated replicas share it.
def decorate_key(key: bytes) -> bytes:
    # Only a view can have an empty key. No range holds its token, the minimum, so it is filed under the next.
    return (token_of(key) - MIN_TOKEN or 1).to_bytes(8) + key.replace(b"\0", b"\0\xff") + b"\0\0"


def undecorate_key(decorated_key: bytes) -> bytes:
    return decorated_key[8:-2].replace(b"\0\xff", b"\0")


def token_at(decorated_key: bytes) -> int:
    return int.from_bytes(decorated_key[:8]) + MIN_TOKEN


def split_decorated_key(joined: bytes) -> tuple[bytes, bytes]:
    """Splits bytes that begin with a decorated key into that and the rest."""
    end = joined.index(b"\0\0", 8) + 2
    return joined[:end], joined[end:]


def bounds_of(span: TokenRange) -> tuple[bytes, bytes]:
    """Returns the first decorated key of a range that does not wrap, and the first beyond it."""
    return _after_token(span.left), _after_token(span.right)


def _after_token(token: int) -> bytes:
    return END_OF_RING if token == MAX_TOKEN else (token + 1 - MIN_TOKEN).to_bytes(8)


def versions_at(sources: Iterable[SortedTable], decorated_key: bytes) -> list[PartitionVersion]:
    """Looks one partition up in each memtable and SSTable, and returns the versions that they hold."""
    versions = []
    for source in sources:
        if (version := source.get(decorated_key)) is not None:
            versions.append(version)
    return versions


def versions_between(
    sources: Iterable[SortedTable], start: bytes, end: bytes
) -> Iterator[tuple[bytes, list[PartitionVersion]]]:
    """Yields each partition's decorated key and versions, in ring order."""
    for decorated_keys, held in batches_between(sources, start, end):
        yield from zip(decorated_keys, map(listed, held), strict=True)


def listed(versions: V | list[V]) -> list[V]:
    return versions if isinstance(versions, list) else [versions]


def live_chunks_among(held: Sequence[Versions]) -> list[bytes]:
    """Returns each partition as one chunk with a live header, or as no bytes if it is not so simple."""
    return [
        (each if each[0] == LIVE_MARK else b"")
        if isinstance(each, bytes)
        else (b"" if isinstance(each, list) else each.whole() or b"")
        for each in held
    ]


def batches_between(
    sources: Iterable[Scannable[V]], start: bytes, end: bytes
) -> Iterator[tuple[list[bytes], Sequence[V | list[V]]]]:
    """Merges the sources' batches. Yields decorated keys in ring order, with each partition's versions.

    A merged batch ends where the first of its sources' batches does, as that source may have keys next.
    """
    scans = [source.batches(start, end) for source in sources]
    # What is left of each source's current batch, behind its first key and the source's number.
    heads = [(batch[0][0], number, batch) for number, scan in enumerate(scans) if (batch := next(scan, None))]
    heapq.heapify(heads)
    while len(heads) > 1:
        last, taken = END_OF_RING, []
        while heads and heads[0][0] <= last:
            _, number, (keys, versions) = heapq.heappop(heads)
            taken.append((number, keys, versions))
            last = min(last, keys[-1])
        merged: dict[bytes, V | list[V]] = {}
        exhausted = []
        for number, keys, versions in sorted(taken):
            count = bisect_right(keys, last)
            part: dict[bytes, V | list[V]] = dict(zip(keys[:count], versions, strict=False))
            for key in part.keys() & merged.keys():
                part[key] = listed(merged[key]) + listed(part[key])
            merged |= part
            if count < len(keys):
                heapq.heappush(heads, (keys[count], number, (keys[count:], versions[count:])))
            else:
                exhausted.append(number)
        yield (keys := sorted(merged)), list(map(merged.__getitem__, keys))
        for number in exhausted:
            if batch := next(scans[number], None):
                heapq.heappush(heads, (batch[0][0], number, batch))
    for _, number, batch in heads:
        yield batch
        yield from scans[number]


def merged_chunks(versions: Sequence[PartitionVersion], slices: Sequence[Slice]) -> Iterator[Partition]:
    return map(decoded, stored_chunks(versions, slices))


def stored_chunks(
    versions: Sequence[PartitionVersion],
    slices: Sequence[Slice],
    backwards: bool = False,
    wanted: int = 0,
    needs_static: bool = True,
) -> Iterable[StoredChunk]:
    """Returns a partition's merged chunks, as `_merge_versions` does, but tries a fast path first.

    A small partition with one version needs no merge. If the slices cover all of it, it is not even decoded.
    A read that says how many rows are `wanted` gets them in larger chunks, which double if it goes on.
    Without `needs_static`, the static row of a wide partition is not read.
    """
    if len(versions) == 1 and isinstance(versions[0], bytes):
        return (versions[0] if slices == WHOLE else clip(decoded(versions[0]), slices),)
    return _merge_versions(versions, slices, backwards, wanted, needs_static)


def _merge_versions(
    versions: Sequence[PartitionVersion],
    slices: Sequence[Slice],
    backwards: bool,
    wanted: int,
    needs_static: bool,
) -> Iterable[StoredChunk]:
    """Returns the merged chunks within the slices, in the direction of the read.

    A small partition comes whole, as a tuple of one chunk. A wide one comes as an iterator.
    """
    small: list[Partition] = []
    wide: list[WidePartition] = []
    statics: list[Row] = []
    for version in versions:
        if isinstance(version, bytes):
            small.append(decoded(version))
        else:
            wide.append(version)
            if needs_static and (static := version.static):
                statics.append(static)
    if not wide:
        return (clip(merge(small), slices),)
    if small:
        statics += [partition.static for partition in small if partition.static]
        small = [replace(partition, static=None) for partition in small]
    if slices := [each for each in slices if each.start < each.end]:
        chunks = _wide_chunks(small, wide, reversed(slices) if backwards else slices, backwards, wanted)
    else:
        first = _wide_chunks(small, wide, (_FIRST_POSITION,), False, 0)
        chunks = (clip(decoded(chunk), ()) for chunk in first)
    return _with_static(chunks, statics) if statics else chunks


def _with_static(chunks: Iterator[StoredChunk], statics: list[Row]) -> Iterator[StoredChunk]:
    first = decoded(next(chunks))
    yield replace(first, static=merge_statics(statics, first.deletion))
    yield from chunks


def _wide_chunks(
    small: list[Partition], wide: list[WidePartition], slices: Iterable[Slice], backwards: bool, wanted: int
) -> Iterator[StoredChunk]:
    """Merges one chunk at a time. Each ends where the first of the versions' own chunks does."""
    # Of several versions, the first chunk may show that one is deleted and need not be read.
    rows = CHUNK_ROWS if small or len(wide) > 1 else min(max(wanted, CHUNK_ROWS), MOST_CHUNK_ROWS)
    for each in slices:
        first, last = each.start, each.end
        while first < last:
            start, end = first, last
            if backwards:
                for version in wide:
                    start = version.reach(start, end, True, rows)
                last = start
            else:
                for version in wide:
                    end = version.reach(start, end, False, rows)
                first = end
            parts = [version.within(start, end) for version in wide]
            if small or len(parts) > 1:
                parts += [clip(partition, (Slice(start, end),)) for partition in small]
                filled = [part for part in parts if not (isinstance(part, Partition) and part.is_empty())]
                parts = filled or parts[:1]
            chunk = parts[0] if len(parts) == 1 else merge(list(map(decoded, parts)))
            if isinstance(chunk, Partition) and chunk.deletion:
                wide = [version for version in wide if version.max_timestamp >= chunk.deletion.timestamp]
            yield chunk
            if wanted and rows < MOST_CHUNK_ROWS:
                rows = min(2 * rows, MOST_CHUNK_ROWS)


def estimated_row_bytes(row: Row) -> int:
    """Estimates the bytes that the row takes when it is encoded.

    The numbers allow for the timestamps and framing of the row, and of each cell.
    """
    estimated_bytes = 20 + 2 * len(row.position)
    for cell in row.cells.values():
        estimated_bytes += 24 + len(cell.value)
    if row.collections:
        for elements in row.collections.values():
            cells = elements.cells
            estimated_bytes += 24 + sum(24 + len(path) + len(cell.value) for path, cell in cells.items())
    return estimated_bytes


def estimated_range_bytes(tombstone: RangeTombstone) -> int:
    return 24 + 2 * len(tombstone.start)  # The end is left out, as later chunks may move it.


class ChunkCutter:
    """Cuts one partition into chunks of about equal size, wherever it was cut before."""

    def __init__(self, chunk_bytes: int, start: bytes = b"") -> None:
        self._limit = chunk_bytes
        self._start = self._last = start
        self.estimated_bytes = 0
        self._rows: list[Row] = []
        self._ranges: list[RangeTombstone] = []
        self._static: Row | None = None
        self._latest: Partition | None = None

    def add(self, chunk: Partition) -> list[tuple[Slice, Partition]]:
        """Takes the next chunk, and returns the new ones that it completes."""
        self._latest = chunk
        if chunk.static and not self._start:
            self._static = chunk.static
            self.estimated_bytes += estimated_row_bytes(chunk.static)
        finished = []
        items: Iterable[tuple[bytes, Row | RangeTombstone]] = zip(
            map(attrgetter("position"), chunk.rows), chunk.rows, strict=True
        )
        if chunk.range_tombstones:
            ranges = ((each.start, each) for each in chunk.range_tombstones)
            items = heapq.merge(ranges, items, key=itemgetter(0))
        for position, item in items:
            is_full = self.estimated_bytes >= self._limit and position > self._last
            if isinstance(item, Row):
                if is_full:
                    finished.append(self._cut(chunk, position))
                self._rows.append(item)
                self.estimated_bytes += estimated_row_bytes(item)
            elif not append_range(self._ranges, item):
                continue
            elif is_full:
                finished.append(self._cut(chunk, position))
            else:
                self.estimated_bytes += estimated_range_bytes(item)
            self._last = position
        return finished

    def finish(self) -> list[tuple[Slice, Partition]]:
        """Returns the last chunk, unless the partition was empty."""
        if self._latest and (self.estimated_bytes or self._latest.deletion):
            return [self._cut(self._latest, AFTER)]
        return []

    def _cut(self, like: Partition, end: bytes) -> tuple[Slice, Partition]:
        ranges, carried = self._ranges, []
        if ranges and ranges[-1].end > end:
            crossing = ranges.pop()
            carried.append(RangeTombstone(end, crossing.end, crossing.deletion))
            if crossing.start < end:
                ranges.append(RangeTombstone(crossing.start, end, crossing.deletion))
        chunk = Partition(like.key, self._rows, like.deletion, ranges, self._static)
        finished = Slice(self._start, end), chunk
        self._start, self._rows, self._ranges, self._static = end, [], carried, None
        self.estimated_bytes = sum(map(estimated_range_bytes, carried))
        return finished
