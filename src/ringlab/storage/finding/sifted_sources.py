"""A memtable or an SSTable as one read sees it through the values of the columns that it needs.

An SSTable stores such values in its column blocks. A memtable keeps those that earlier reads decoded. Either
way, a filter reads only the rows whose values meet its conditions, and an aggregate need decode none.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import cast

from msgspec import Struct

from ringlab.model.cells import AFTER, Slice
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.storage.files.blocks import Block
from ringlab.storage.finding.kept_values import CountedValues
from ringlab.storage.finding.picker import Picker
from ringlab.storage.finding.sieve import MergedBatch, Sieve, SiftedVersion
from ringlab.storage.memtable import Memtable
from ringlab.storage.merge import (
    END_OF_RING,
    LARGE_CHUNK_BYTES,
    PartitionVersion,
    Scannable,
    SortedTable,
    WidePartition,
    batches_between,
    live_chunks_among,
    split_decorated_key,
    stored_chunks,
    undecorate_key,
)
from ringlab.storage.row_encoding import EncodedRows, Sifted, SiftedRun, StoredChunk
from ringlab.storage.sstable import CHUNK_SEPARATOR, SSTable

_FEWEST_BLOCKS = 3  # A slice of a partition that spans fewer blocks is read sooner without a column block.

SiftedBatch = tuple[list[bytes], Sequence[SiftedVersion]]


def sifted(source: SortedTable, sieve: Sieve | Picker) -> "SiftedMemtable | SiftedSSTable":
    if isinstance(source, SSTable):
        return SiftedSSTable(source, sieve)
    assert isinstance(source, Memtable)
    return SiftedMemtable(source, sieve)


def sifted_batches(
    views: Sequence["SiftedMemtable | SiftedSSTable"],
    sources: Sequence[SortedTable],
    start: bytes,
    end: bytes,
) -> Iterator[MergedBatch]:
    """Merges the batches of the sources' views, and goes on without the views if most partitions are shared.

    The versions of such a partition must be read and merged, so it is a waste to sift them.
    """
    for keys, held in batches_between(views, start, end):
        if len(views) > 1 and 2 * list(map(type, held)).count(list) > len(held):
            yield from batches_between(cast("Sequence[Scannable[SiftedVersion]]", sources), keys[0], end)
            return
        yield keys, held


class SiftedMemtable:
    """Sifts a memtable, which keeps the column values for later reads."""

    def __init__(self, memtable: Memtable, sieve: Sieve | Picker) -> None:
        self._memtable = memtable
        self._sieve = sieve
        self.get = memtable.get

    def owns(self, decorated_key: bytes, version: WidePartition) -> bool:
        return self.get(decorated_key) is version

    def batches(self, start: bytes, end: bytes) -> Iterator[SiftedBatch]:
        for keys, versions in self._memtable.batches(start, end):
            if sum([len(each) for each in versions if type(each) is bytes]) > LARGE_CHUNK_BYTES:
                yield keys, versions  # Decoding a column of them would copy them all.
                continue
            chunks, kept = partial(live_chunks_among, versions), partial(self._values, keys[0], len(keys))
            run = self._sieve.of_chunks(chunks, partial(_as_one_chunk, versions), kept)
            yield keys, self._sieve.versions(keys, run.counts, run.starts, run) if run else versions

    def chunks(
        self, decorated_key: bytes, version: WidePartition, slices: Sequence[Slice], wanted: int
    ) -> Iterator[StoredChunk | Sifted]:
        """Does the work of `stored_chunks` for a partition that no other source has."""
        for chunk in stored_chunks([version], slices, wanted=wanted):
            yield self._sifted(decorated_key, chunk) if isinstance(chunk, EncodedRows) else chunk

    def _sifted(self, decorated_key: bytes, chunk: EncodedRows) -> Sifted | EncodedRows:
        first, count = decorated_key + CHUNK_SEPARATOR + chunk.positions[0], len(chunk.positions)
        kept = partial(self._values, first, count)
        run = self._sieve.of_chunks(lambda: [chunk], lambda _: chunk, kept)
        return Sifted(chunk.key, 0, count, run) if run else chunk

    def _values(
        self, first: bytes, count: int, column: ColumnMetadata, make: Callable[[], CountedValues]
    ) -> CountedValues:
        """Returns the column's values in so many partitions or rows, from the first on."""
        kept, name = self._memtable.kept_values, (column.values_name, column.type, count)
        if (found := kept.get(first, name)) is None:
            kept.keep(first, name, found := make(), self._memtable.heap_bytes)
        return found


def _as_one_chunk(versions: list[PartitionVersion], number: int) -> bytes:
    return live_chunks_among([versions[number]])[0]


class _SiftedBlock(Struct, frozen=True, gc=False):
    keys: list[bytes]  # Those of a column block's entries.
    run: SiftedRun
    end: bytes  # The key of the entry that follows them.


class SiftedSSTable:
    """Sifts an SSTable. Where it has no column block of use, it gives its partitions as they are stored."""

    def __init__(self, sstable: SSTable, sieve: Sieve | Picker) -> None:
        self._sstable = sstable
        self._sieve = sieve
        self._first_keys = sstable.column_blocks.first_keys
        # The latest block of each kind is kept, behind its number.
        self._sifted: tuple[int, _SiftedBlock | None] = -1, None
        self._block = -1, Block([], [])

    def get(self, decorated_key: bytes) -> PartitionVersion | None:
        """Unlike the SSTable's own, this does not count as a read by key."""
        sstable = self._sstable
        if not sstable.may_hold(decorated_key) or (value := self._entry(decorated_key)) is None:
            return None
        return value or sstable.wide_partition(decorated_key, *self._block)

    def owns(self, decorated_key: bytes, version: WidePartition) -> bool:
        return self._sstable.owns(version)

    def batches(self, start: bytes, end: bytes) -> Iterator[SiftedBatch]:
        if not self._first_keys:
            yield from self._sstable.batches(start, end)
            return
        while start < end:
            number = max(bisect_right(self._first_keys, start) - 1, 0)
            stop = min(end, self._end_of(number))
            if block := self._sift(number):
                batch = self._partitions(block, start, stop)
                if batch[0]:
                    yield batch
            else:
                yield from self._sstable.batches(start, stop)
            start = end if stop == end else _after_chunks(stop)

    def _partitions(self, block: _SiftedBlock, start: bytes, end: bytes) -> SiftedBatch:
        """Returns the partitions that begin in the block, between the bounds."""
        keys, counts, starts = block.keys, block.run.counts, block.run.starts
        index, last = bisect_left(keys, start), bisect_left(keys, end)
        found: list[bytes] = []
        rows: list[int] = []
        firsts: list[int] = []
        while index < last:
            other = last if all(counts[index:last]) else counts.index(0, index)
            found += keys[index:other]
            rows += counts[index:other]
            firsts += starts[index:other]
            if other == last:
                break
            # This partition is wide, or is not all-live. If it is wide, the next entries are its chunks.
            key, index = keys[other], bisect_left(keys, keys[other] + AFTER)
            is_live = all(counts[other + 1 : index]) and not block.end.startswith(key)
            found.append(key)
            rows.append(starts[index] - starts[other] if is_live else 0)
            firsts.append(starts[other])
        return found, self._sieve.versions(found, rows, firsts, block.run)

    def chunks(
        self, decorated_key: bytes, version: WidePartition, slices: Sequence[Slice], wanted: int
    ) -> Iterable[StoredChunk | Sifted]:
        """Does the work of `stored_chunks` for a partition that no other source has."""
        prefix, blocks = decorated_key + CHUNK_SEPARATOR, self._sstable.partitions.first_keys
        if len(slices) == 1 and self._first_keys:
            start, end = slices[0].start, slices[0].end
            spanned = bisect_left(blocks, prefix + end) - bisect_left(blocks, prefix + start)
            if spanned >= _FEWEST_BLOCKS and not version.static:
                return self._chunks(prefix, version, start, min(end, AFTER), wanted)
        return stored_chunks([version], slices, wanted=wanted)

    def _chunks(
        self, prefix: bytes, version: WidePartition, start: bytes, end: bytes, wanted: int
    ) -> Iterator[StoredChunk | Sifted]:
        while start < end:
            number = bisect_right(self._first_keys, prefix + start) - 1
            stop, rows = self._end_of(number), None
            if block := self._sift(number):
                stop, rows = self._live_chunks(block, prefix, start, end)
            stop = min(end, _position(stop, prefix))
            if rows:
                yield rows
            else:
                yield from stored_chunks([version], [Slice(start, stop)], wanted=wanted, needs_static=False)
            start = stop

    def _live_chunks(
        self, block: _SiftedBlock, prefix: bytes, start: bytes, end: bytes
    ) -> tuple[bytes, Sifted | None]:
        """Returns the key that follows the all-live chunks which begin at `start`, and those chunks.

        If there is none that lies wholly before `end`, it returns the key that follows the chunk at `start`.
        """
        keys, counts = [*block.keys, block.end], block.run.counts
        first = beyond = bisect_right(keys, prefix + start) - 1
        if keys[first] == prefix + start:
            while beyond < len(counts) and counts[beyond] and keys[beyond].startswith(prefix):
                if _position(keys[beyond + 1], prefix) > end:
                    break
                beyond += 1
        if beyond == first:
            return keys[first + 1], None
        key, starts = undecorate_key(prefix[: -len(CHUNK_SEPARATOR)]), block.run.starts
        return keys[beyond], Sifted(key, starts[first], starts[beyond], block.run)

    def _end_of(self, number: int) -> bytes:
        return self._first_keys[number + 1] if number + 1 < len(self._first_keys) else END_OF_RING

    def _sift(self, number: int) -> _SiftedBlock | None:
        if number != self._sifted[0]:
            self._sifted = number, self._sifted_block(number)
        return self._sifted[1]

    def _sifted_block(self, number: int) -> _SiftedBlock | None:
        block = self._sstable.column_block(number)
        run = block and self._sieve.of_block(block, lambda index: self._entry(block.keys[index]) or b"")
        return _SiftedBlock(block.keys, run, self._end_of(number)) if block and run else None

    def _entry(self, key: bytes) -> bytes | None:
        run = self._sstable.partitions
        if (number := bisect_right(run.first_keys, key) - 1) != self._block[0]:
            self._block = number, run.block(number)
        block = self._block[1]
        index = bisect_right(block.keys, key) - 1
        return block.values[index] if block.keys[index] == key else None


def _position(key: bytes, prefix: bytes) -> bytes:
    """Returns where an entry begins in the partition with this prefix. Other partitions follow all of it."""
    return key[len(prefix) :] if key.startswith(prefix) else AFTER


def _after_chunks(key: bytes) -> bytes:
    """Returns the least decorated key that a partition can have, if it begins at this entry or later."""
    decorated_key, chunk = split_decorated_key(key)
    return decorated_key + AFTER if chunk else key
