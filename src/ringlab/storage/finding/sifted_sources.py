"""A memtable or an SSTable as one filtered read sees it: sifted by the vectors of the filtered columns.

An SSTable stores such vectors, in its column blocks. A memtable keeps those that earlier reads made. Either
way, a row is read only if its value in the vector meets the conditions.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from msgspec import Struct

from ringlab.model.cells import AFTER, Row, Slice
from ringlab.storage.files.blocks import Block
from ringlab.storage.files.column_blocks import ColumnBlock, decode_vector
from ringlab.storage.finding.column_tests import ColumnTest
from ringlab.storage.finding.kept_vectors import CountedVector
from ringlab.storage.finding.sieve import Sieve, SiftedVersion, rows_among, sifted_versions
from ringlab.storage.memtable import Memtable
from ringlab.storage.merge import (
    END_OF_RING,
    PartitionVersion,
    SortedTable,
    WidePartition,
    live_chunks_among,
    split_decorated_key,
    stored_chunks,
    undecorate_key,
)
from ringlab.storage.row_encoding import EncodedRows, LiveChunk, Sifted, StoredChunk, rows_at
from ringlab.storage.sstable import CHUNK_SEPARATOR, SSTable

_FEWEST_BLOCKS = 3  # A slice of a partition that spans fewer blocks is read sooner without a column block.

SiftedBatch = tuple[list[bytes], Sequence[SiftedVersion]]


def sifted(source: SortedTable, sieve: Sieve) -> "SiftedMemtable | SiftedSSTable":
    if isinstance(source, SSTable):
        return SiftedSSTable(source, sieve)
    assert isinstance(source, Memtable)
    return SiftedMemtable(source, sieve)


class SiftedMemtable:
    """Sifts a memtable, which keeps the vectors for later reads."""

    def __init__(self, memtable: Memtable, sieve: Sieve) -> None:
        self._memtable = memtable
        self._sieve = sieve
        self.get = memtable.get

    def owns(self, decorated_key: bytes, version: WidePartition) -> bool:
        return self.get(decorated_key) is version

    def batches(self, start: bytes, end: bytes) -> Iterator[SiftedBatch]:
        for keys, versions in self._memtable.batches(start, end):
            vector_for = partial(self._vector, keys[0], len(keys), partial(live_chunks_among, versions))
            counts, survivors = self._sieve.survivors(vector_for)
            starts = list(accumulate(counts, initial=0))
            read = partial(rows_among, partial(_rows_of, versions), starts)
            yield keys, sifted_versions(keys, counts, starts, survivors, read)

    def chunks(
        self, decorated_key: bytes, version: WidePartition, slices: Sequence[Slice], wanted: int
    ) -> Iterator[StoredChunk | Sifted]:
        """Does the work of `stored_chunks` for a partition that no other source has."""
        for chunk in stored_chunks([version], slices, wanted=wanted):
            yield self._sifted(decorated_key, chunk) if isinstance(chunk, EncodedRows) else chunk

    def _sifted(self, decorated_key: bytes, chunk: EncodedRows) -> Sifted:
        first, count = decorated_key + CHUNK_SEPARATOR + chunk.positions[0], len(chunk.positions)
        _, survivors = self._sieve.survivors(partial(self._vector, first, count, lambda: [chunk]))
        return Sifted(chunk.key, 0, count, survivors, partial(rows_at, chunk, count=count))

    def _vector(
        self, first: bytes, count: int, chunks: Callable[[], Sequence[LiveChunk]], test: ColumnTest
    ) -> CountedVector:
        """Returns the vector of so many partitions or rows, from the first on."""
        kept, name = self._memtable.vectors, (test.name, test.type, count)
        if (found := kept.get(first, name)) is None:
            found = test.vector_of(chunks())
            kept.keep(first, name, found, self._memtable.heap_bytes)
        return found


def _rows_of(versions: list[PartitionVersion], number: int, indexes: list[int], count: int) -> list[Row]:
    return rows_at(live_chunks_among([versions[number]])[0], indexes, count)


class _SiftedBlock(Struct, frozen=True, gc=False):
    """A column block, with the numbers of its rows that meet the conditions."""

    keys: list[bytes]
    counts: list[int]
    starts: list[int]  # How many rows come before each entry, and how many there are in all.
    survivors: list[int]
    read: Callable[[Sequence[int]], list[Row]]
    end: bytes  # The key of the entry that follows the block.


class SiftedSSTable:
    """Sifts an SSTable. Where it has no vector of the column, it gives its partitions as they are stored."""

    def __init__(self, sstable: SSTable, sieve: Sieve) -> None:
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
        keys, counts, starts = block.keys, block.counts, block.starts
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
        return found, sifted_versions(found, rows, firsts, block.survivors, block.read)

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
        keys, counts = [*block.keys, block.end], block.counts
        first = beyond = bisect_right(keys, prefix + start) - 1
        if keys[first] == prefix + start:
            while beyond < len(counts) and counts[beyond] and keys[beyond].startswith(prefix):
                if _position(keys[beyond + 1], prefix) > end:
                    break
                beyond += 1
        if beyond == first:
            return keys[first + 1], None
        key, starts = undecorate_key(prefix[: -len(CHUNK_SEPARATOR)]), block.starts
        return keys[beyond], Sifted(key, starts[first], starts[beyond], block.survivors, block.read)

    def _end_of(self, number: int) -> bytes:
        return self._first_keys[number + 1] if number + 1 < len(self._first_keys) else END_OF_RING

    def _sift(self, number: int) -> _SiftedBlock | None:
        if number != self._sifted[0]:
            self._sifted = number, self._sifted_block(number)
        return self._sifted[1]

    def _sifted_block(self, number: int) -> _SiftedBlock | None:
        if not (block := self._sstable.column_block(number)):
            return None
        if not (tests := [test for test in self._sieve.tests if test.name in block.vectors]):
            return None
        counts, survivors = self._sieve.survivors(
            lambda test: (block.counts, decode_vector(block.vectors[test.name])), tests
        )
        starts = list(accumulate(counts, initial=0))
        read = partial(rows_among, partial(self._rows_of, block), starts)
        return _SiftedBlock(block.keys, counts, starts, survivors, read, self._end_of(number))

    def _rows_of(self, block: ColumnBlock, number: int, indexes: list[int], count: int) -> list[Row]:
        chunk = self._entry(block.keys[number])
        assert chunk
        return rows_at(chunk, indexes, count, block.row_sizes.get(number, b""))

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
