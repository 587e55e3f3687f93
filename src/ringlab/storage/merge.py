"""What memtables and SSTables have in common, and how their versions of a partition are merged.

A partition's *place* is its token and key, encoded so that comparing bytes gives ring order. No place is a
prefix of another, so a position can follow it. A small partition is held as one encoded value. A wide one is
only ever handled in *pieces*: bounded runs of positions, each a Partition with the partition's deletion.
The first piece, of a file or of a read, also has the static row.
"""

import heapq
from collections.abc import Container, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Protocol

from msgspec.structs import replace

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, RangeTombstone, Row, Slice
from ringlab.model.reconcile import append_range, clip, merge, merge_statics
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, token_of
from ringlab.storage.row_encoding import Stored, decoded

END_OF_RING = b"\xff" * 0x10008  # Past the place of the longest key.
NO_TIMESTAMP = 1 << 63  # Above every real one.
_WHOLE = (ALL_ROWS,)
_FIRST_POSITION = Slice(b"", b"\0")  # Reading it finds a partition's key and deletion.


class Wide(Protocol):
    """One source's version of a wide partition."""

    @property
    def max_timestamp(self) -> int:
        """Nothing in it is newer."""

    @property
    def static(self) -> Row | None: ...

    def reach(self, start: bytes, end: bytes, backwards: bool) -> bytes:
        """How far one piece goes, from `start` toward `end` or, backwards, from `end` toward `start`."""

    def within(self, start: bytes, end: bytes) -> Stored:
        """The piece between bounds that `reach` allowed, without the static row. Encoded only if marked."""


PartitionVersion = bytes | Wide


class SortedTable(Protocol):
    """A memtable or an SSTable."""

    @property
    def min_timestamp(self) -> int: ...

    @property
    def partition_count(self) -> int: ...

    @property
    def indexes(self) -> Container[bytes]:
        """The ids of those that it was built with."""

    def may_hold(self, place: bytes) -> bool: ...

    def get(self, place: bytes) -> PartitionVersion | None: ...

    def between(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, PartitionVersion]]:
        """By place, from `start` up to and not including `end`."""

    def index_entries(self, index_id: bytes, start: bytes, end: bytes) -> Iterator[bytes]:
        """In order within each term."""


def place_of(key: bytes) -> bytes:
    return (token_of(key) - MIN_TOKEN).to_bytes(8) + key.replace(b"\0", b"\0\xff") + b"\0\0"


def token_at(place: bytes) -> int:
    return int.from_bytes(place[:8]) + MIN_TOKEN


def split_place(joined: bytes) -> tuple[bytes, bytes]:
    """A place, and what follows it."""
    end = joined.index(b"\0\0", 8) + 2
    return joined[:end], joined[end:]


def bounds_of(span: TokenRange) -> tuple[bytes, bytes]:
    """The places of a range that does not wrap: the first, and the first beyond."""
    return _after_token(span.left), _after_token(span.right)


def _after_token(token: int) -> bytes:
    return END_OF_RING if token == MAX_TOKEN else (token + 1 - MIN_TOKEN).to_bytes(8)


def versions_at(sources: Iterable[SortedTable], place: bytes) -> list[PartitionVersion]:
    versions = []
    for source in sources:
        if (version := source.get(place)) is not None:
            versions.append(version)
    return versions


def versions_between(
    sources: Iterable[SortedTable], start: bytes, end: bytes
) -> Iterator[tuple[bytes, list[PartitionVersion]]]:
    """Each partition's place and versions, in ring order."""
    current, versions = b"", list[PartitionVersion]()
    for place, version in heapq.merge(*(source.between(start, end) for source in sources), key=itemgetter(0)):
        if place != current:
            if versions:
                yield current, versions
            current, versions = place, []
        versions.append(version)
    if versions:
        yield current, versions


def merged_pieces(
    versions: Sequence[PartitionVersion], slices: Sequence[Slice], backwards: bool = False
) -> Iterator[Partition]:
    return map(decoded, stored_pieces(versions, slices, backwards))


def stored_pieces(
    versions: Sequence[PartitionVersion], slices: Sequence[Slice], backwards: bool = False
) -> Iterable[Stored]:
    """What the versions together hold within the slices, in the direction of the read.

    A small partition comes whole, in a tuple of one. What needs no merging or clipping is not decoded.
    """
    if len(versions) == 1 and isinstance(versions[0], bytes):
        return (versions[0] if slices == _WHOLE else clip(decoded(versions[0]), slices),)
    small: list[Partition] = []
    wide: list[Wide] = []
    statics: list[Row] = []
    for version in versions:
        if isinstance(version, bytes):
            small.append(decoded(version))
        else:
            wide.append(version)
            if static := version.static:
                statics.append(static)
    if not wide:
        return (clip(merge(small), slices),)
    if small:
        statics += [partition.static for partition in small if partition.static]
        small = [replace(partition, static=None) for partition in small]
    if slices := [each for each in slices if each.start < each.end]:
        pieces = _wide_pieces(small, wide, reversed(slices) if backwards else slices, backwards)
    else:
        pieces = (clip(decoded(piece), ()) for piece in _wide_pieces(small, wide, (_FIRST_POSITION,), False))
    return _with_static(pieces, statics) if statics else pieces


def _with_static(pieces: Iterator[Stored], statics: list[Row]) -> Iterator[Stored]:
    first = decoded(next(pieces))
    yield replace(first, static=merge_statics(statics, first.deletion))
    yield from pieces


def _wide_pieces(
    small: list[Partition], wide: list[Wide], slices: Iterable[Slice], backwards: bool
) -> Iterator[Stored]:
    for each in slices:
        first, last = each.start, each.end
        while first < last:
            start, end = first, last
            if backwards:
                for version in wide:
                    start = version.reach(start, end, True)
                last = start
            else:
                for version in wide:
                    end = version.reach(start, end, False)
                first = end
            parts = [version.within(start, end) for version in wide]
            if small or len(parts) > 1:
                parts += [clip(partition, (Slice(start, end),)) for partition in small]
                parts = [part for part in parts if isinstance(part, bytes) or not part.is_empty()] or parts[
                    :1
                ]
            piece = parts[0] if len(parts) == 1 else merge(list(map(decoded, parts)))
            if not isinstance(piece, bytes) and piece.deletion:
                wide = [version for version in wide if version.max_timestamp >= piece.deletion.timestamp]
            yield piece


def weight_of(row: Row) -> int:
    """About as many bytes as the row takes when encoded."""
    weight = 20 + 2 * len(row.position)
    for cell in row.cells.values():
        weight += 24 + len(cell.value)
    for elements in row.collections.values():
        weight += 24 + sum(24 + len(path) + len(cell.value) for path, cell in elements.cells.items())
    return weight


def weight_of_range(tombstone: RangeTombstone) -> int:
    return 24 + 2 * len(tombstone.start)  # Not its end, which moves as later pieces lengthen it.


class Cutter:
    """Cuts one partition anew into pieces of about one weight, wherever it had been cut before."""

    def __init__(self, weight: int, start: bytes = b"") -> None:
        self._limit = weight
        self._start = self._last = start
        self.weight = 0
        self._rows: list[Row] = []
        self._ranges: list[RangeTombstone] = []
        self._static: Row | None = None
        self._latest: Partition | None = None

    def add(self, piece: Partition) -> list[tuple[Slice, Partition]]:
        """Takes the next piece, and returns the new ones that it completes."""
        self._latest = piece
        if piece.static and not self._start:
            self._static = piece.static
            self.weight += weight_of(piece.static)
        finished = []
        items: Iterable[tuple[bytes, Row | RangeTombstone]] = zip(
            map(attrgetter("position"), piece.rows), piece.rows, strict=True
        )
        if piece.range_tombstones:
            ranges = ((each.start, each) for each in piece.range_tombstones)
            items = heapq.merge(ranges, items, key=itemgetter(0))
        for position, item in items:
            if isinstance(item, RangeTombstone) and not append_range(self._ranges, item):
                continue
            if self.weight >= self._limit and position > self._last:
                finished.append(self._cut(piece, position))
            elif isinstance(item, RangeTombstone):
                self.weight += weight_of_range(item)
            if isinstance(item, Row):
                self._rows.append(item)
                self.weight += weight_of(item)
            self._last = position
        return finished

    def finish(self) -> list[tuple[Slice, Partition]]:
        """The last piece, unless the partition was empty."""
        if self._latest and (self.weight or self._latest.deletion):
            return [self._cut(self._latest, AFTER)]
        return []

    def _cut(self, like: Partition, end: bytes) -> tuple[Slice, Partition]:
        ranges, carried = self._ranges, []
        if ranges and ranges[-1].end > end:
            crossing = ranges.pop()
            carried.append(RangeTombstone(end, crossing.end, crossing.deletion))
            if crossing.start < end:
                ranges.append(RangeTombstone(crossing.start, end, crossing.deletion))
        piece = Partition(like.key, self._rows, like.deletion, ranges, self._static)
        finished = Slice(self._start, end), piece
        self._start, self._rows, self._ranges, self._static = end, [], carried, None
        self.weight = sum(map(weight_of_range, carried))
        return finished


def timestamps_in(partition: Partition) -> list[int]:
    found = []
    for row in partition.all_rows():
        for cell in row.cells.values():
            found.append(cell.timestamp)
        if row.collections:
            for elements in row.collections.values():
                found += [cell.timestamp for cell in elements.cells.values()]
                if elements.deletion:
                    found.append(elements.deletion.timestamp)
        if row.liveness:
            found.append(row.liveness.timestamp)
        if row.deletion:
            found.append(row.deletion.timestamp)
    for tombstone in partition.range_tombstones:
        found.append(tombstone.deletion.timestamp)
    if partition.deletion:
        found.append(partition.deletion.timestamp)
    return found
