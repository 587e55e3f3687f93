"""An SSTable: an immutable file with one run of partitions, its column blocks, and runs of index entries.

A small partition is one entry, under its decorated key. A wide one has an empty entry there, and then one
entry for each chunk, under its decorated key, a zero byte and the chunk's first position. A chunk ends where
the next begins. The first chunk has the static row.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from msgspec import Struct, msgpack
from msgspec.structs import replace

from ringlab.host.disk import Disk
from ringlab.model.cells import AFTER, Partition, Row, Slice
from ringlab.model.reconcile import clip
from ringlab.model.reports.storage import TableActivity
from ringlab.storage.compaction.read_meter import ReadMeter
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.blocks import HASH_SIZE, Block, BlockIndex, BlockRun, decode_block, unseal
from ringlab.storage.files.column_blocks import ColumnBlock, decode_column_block
from ringlab.storage.files.header import HEADER_SIZE, is_sound
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.files.record_log import OnDamage
from ringlab.storage.files.statistics import NEVER, SSTableStatistics
from ringlab.storage.merge import (
    CHUNK_ROWS,
    END_OF_RING,
    LARGE_CHUNK_BYTES,
    NO_TIMESTAMP,
    PartitionVersion,
    SourceBatch,
    split_decorated_key,
    token_at,
    undecorate_key,
)
from ringlab.storage.row_encoding import ChunkJoiner, StoredChunk, decoded, has_live_header

MAGIC = b"RSST"
CHUNK_SEPARATOR = b"\0"
FOOTER_SIZE = 8  # The footer holds the offset of the summary.

_BLOCKS_IN_A_BATCH = 8  # The batches of a scan double until they have this many.
_LARGEST_READ_AHEAD = 32 << 10  # In bytes. A merge holds a batch of each of its SSTables.
_REMEDY = "`ringlab repair` drops what is unreadable, and refills it from the other replicas"

# Without statistics, an SSTable is taken to reach the end of the ring, and never to expire.
UNKNOWN_STATISTICS = SSTableStatistics(0, END_OF_RING, 0, 0, NEVER, {})


class Summary(Struct, frozen=True, omit_defaults=True):
    """The end of an SSTable, which locates its blocks. The names of these fields are stored."""

    partitions: BlockIndex
    indexes: dict[bytes, list[BlockIndex]]  # By index id. Each run covers later rows than the one before.
    partition_count: int
    min_timestamp: int
    max_timestamp: int
    has_static: bool
    statistics: SSTableStatistics | None = None  # The first two formats have none.
    column_blocks: BlockIndex | None = None


_decode_summary = msgpack.Decoder(Summary).decode


class SSTable:
    """Reads one SSTable. Only its summary stays in memory, and each block is checked as it is read."""

    revision = 0

    def __init__(self, disk: Disk, name: str, on_damage: OnDamage, state: SSTableState) -> None:
        self._disk = disk
        self.name = name
        self.state = state
        self._on_damage = on_damage
        self.damaged_at: list[int] = []  # The offsets of the damage that has been found so far.
        self._known_to_policy: set[int] = set()
        self.read_meter: ReadMeter | None = None  # It gets one when it becomes part of a table.
        self.activity: TableActivity | None = None  # That table's counts.
        self.size = self.partition_count = 0
        self.min_timestamp, self.max_timestamp = -NO_TIMESTAMP, NO_TIMESTAMP
        self.has_static = False
        self.statistics = UNKNOWN_STATISTICS
        self.first_key, self.last_key = b"", END_OF_RING
        # A tombstone compaction made it. Another would purge nothing until something has changed.
        self.was_just_purged = False
        self.indexes: dict[bytes, list[BlockRun]] = {}
        self.column_blocks = BlockIndex([], [], [], b"")
        self._readable: BlockRun | None = None

    @classmethod
    def open(cls, disk: Disk, name: str, on_damage: OnDamage, state: SSTableState) -> "SSTable":
        """Reads the summary. If that is damaged, the file might hold anything, so all reads of it fail."""
        sstable = cls(disk, name, on_damage, state)
        with suppress(CorruptionError):
            sstable._load_summary()
        return sstable

    def _load_summary(self) -> None:
        summary = self._read_summary()
        self._readable = BlockRun(summary.partitions, self._read_block)
        for index_id, runs in summary.indexes.items():
            self.indexes[index_id] = [BlockRun(run, self._read_block) for run in runs]
        self.column_blocks = summary.column_blocks or self.column_blocks
        self.partition_count = summary.partition_count
        self.min_timestamp, self.max_timestamp = summary.min_timestamp, summary.max_timestamp
        self.has_static = summary.has_static
        self.statistics = summary.statistics or UNKNOWN_STATISTICS
        self.first_key, self.last_key = summary.partitions.first_keys[0], self.statistics.last_key

    @property
    def first_token(self) -> int:
        return token_at(self.first_key)

    @property
    def last_token(self) -> int:
        return token_at(self.last_key)

    @property
    def partition_run(self) -> BlockRun | None:
        """None if the summary is damaged."""
        return self._readable

    def bytes_before(self, decorated_key: bytes) -> int:
        return self._readable.bytes_before(decorated_key) if self._readable else 0

    def overlaps(self, other: "SSTable") -> bool:
        """Whether the two spans of keys meet. The SSTables need not share any key."""
        return self.first_key <= other.last_key and other.first_key <= self.last_key

    def droppable_share(self, gc_before: int) -> float:
        """Estimates its tombstones and expired cells from before that time, as a share of its cells."""
        droppable = sum(count for time, count in self.statistics.deletion_times.items() if time <= gc_before)
        return droppable / max(self.statistics.cells, self.partition_count, 1)

    def may_hold(self, decorated_key: bytes) -> bool:
        if self._readable is None:
            return True
        return self.first_key <= decorated_key <= self.last_key and self._readable.may_hold(decorated_key)

    def get(self, decorated_key: bytes) -> PartitionVersion | None:
        value = self.partitions.get(decorated_key, self._read_first_block)
        if value is not None and self.read_meter and self.activity:
            self.read_meter.mark()
            self.activity.sstable_hits += 1
        return _WidePartition(self, self.partitions, decorated_key) if value == b"" else value

    def wide_partition(self, decorated_key: bytes, number: int, block: Block) -> PartitionVersion:
        """Returns a wide partition that begins in this block."""
        return _WidePartition(self, self.partitions, decorated_key, number, block)

    def owns(self, version: PartitionVersion) -> bool:
        return isinstance(version, _WidePartition) and version.run is self._readable

    def column_block(self, number: int) -> ColumnBlock | None:
        """Returns None if those entries have none, or a damaged one. A read then turns to the rows."""
        offset, size = self.column_blocks.offsets[number], self.column_blocks.sizes[number]
        data = unseal(self._disk.read(self.name, offset, size)) if size else None
        return None if data is None else decode_column_block(data)

    def column_blocks_over(self, offset: int) -> list[int]:
        """Returns the offsets of the sound column blocks that describe the partition block at this offset."""
        blocks, columns = self._read_summary().partitions, self.column_blocks
        number = blocks.offsets.index(offset)
        start, end = [*blocks.first_keys, END_OF_RING][number : number + 2]
        numbers = range(
            max(bisect_right(columns.first_keys, start) - 1, 0), bisect_left(columns.first_keys, end)
        )
        return [columns.offsets[each] for each in numbers if self.column_block(each)]

    def batches(self, start: bytes, end: bytes) -> Iterator[SourceBatch]:
        """The first batch has the partitions that begin in one block, and later ones those of more blocks."""
        run, size = self.partitions, 1
        number = max(bisect_right(run.first_keys, start) - 1, 0)
        beyond = bisect_left(run.first_keys, end)
        while number < beyond:
            batch: SourceBatch = [], []
            for count in range(size):
                if not (block := run.block_ahead(number, self.read_ahead) if count else run.block(number)):
                    break
                start = self._add_block(batch, number, block, start, end)
                if (number := max(bisect_right(run.first_keys, start) - 1, number + 1)) >= beyond:
                    break
            if batch[0]:
                yield batch
                # Wide partitions are not read ahead, as each may fill the read.
                size = min(2 * size, _BLOCKS_IN_A_BATCH) if isinstance(batch[1][-1], bytes) else 1

    def _add_block(self, batch: SourceBatch, number: int, block: Block, start: bytes, end: bytes) -> bytes:
        """Adds the block's partitions between the bounds. Returns the `start` for the next block."""
        (found, versions), keys, values = batch, block.keys, block.values
        index, last = bisect_left(keys, start), bisect_left(keys, end)
        while index < last:
            wide = last if all(values[index:last]) else values.index(b"", index)
            found += keys[index:wide]
            versions += values[index:wide]
            if wide == last:
                break
            found.append(keys[wide])
            versions.append(self.wide_partition(keys[wide], number, block))
            start = keys[wide] + AFTER  # This skips its chunks without reading their blocks.
            index = bisect_left(keys, start)
        return start

    def index_entries(self, index_id: bytes, start: bytes, end: bytes) -> Iterator[bytes]:
        is_of_one_hash = start[:HASH_SIZE] == end[:HASH_SIZE]
        runs = [run for run in self.indexes[index_id] if not is_of_one_hash or run.may_hold(start)]
        return chain.from_iterable(keys for run in runs for keys in run.keys_between(start, end))

    def verify(self) -> Iterator[None]:
        """Reads the whole file, a block at each step, so that `damaged_at` is complete."""
        if self._readable:
            for run in [self._readable, *(run for runs in self.indexes.values() for run in runs)]:
                for number in range(len(run.first_keys)):
                    _block_if_sound(run, number)
                    yield
            with suppress(CorruptionError):
                self._read_summary()

    def sound_blocks(self) -> list[int]:
        """Returns the offsets of the partition blocks whose checksums hold. It does not report the others."""
        if self._readable is None:
            return []
        block_index = self._read_summary().partitions
        blocks = zip(block_index.offsets, block_index.sizes, strict=True)
        return [offset for offset, size in blocks if unseal(self._disk.read(self.name, offset, size))]

    def salvage(self) -> Iterator[tuple[bytes, Partition]]:
        """Yields the chunks in the undamaged blocks, each with its decorated key."""
        if run := self._readable:
            for number in range(len(run.first_keys)):
                if block := _block_if_sound(run, number):
                    for key, value in zip(block.keys, block.values, strict=True):
                        if value:
                            yield split_decorated_key(key)[0], decoded(value)

    @property
    def partitions(self) -> BlockRun:
        if self._readable is None:
            raise self._damage(self.damaged_at[0])
        return self._readable

    def _read_summary(self) -> Summary:
        try:
            self.size = self._disk.size(self.name)
        except FileNotFoundError:
            raise self._damage(0) from None
        end = self.size - FOOTER_SIZE
        if not is_sound(self._disk.read(self.name, 0, HEADER_SIZE), MAGIC, self.name):
            raise self._damage(0)
        start = min(int.from_bytes(self._disk.read(self.name, end)), end)
        return _decode_summary(self._read_sealed(start, end - start))

    def _read_block(self, offset: int, size: int) -> Block:
        return decode_block(self._read_sealed(offset, size))

    def _read_first_block(self, offset: int, size: int) -> Block:
        """Reads the block in which a partition begins, for a read by key.

        If it is corrupt, Cassandra 5.0.9 fails while it handles the error, and so no policy hears of it.
        """
        return decode_block(self._read_sealed(offset, size, escapes_policy=True))

    def read_ahead(self, offset: int, size: int) -> Block | None:
        """Reads a block that may not be needed. So a large or damaged one gives None, and no report."""
        if size > _LARGEST_READ_AHEAD:
            return None
        try:
            data = unseal(self._disk.read(self.name, offset, size))
        except OSError:
            return None
        return None if data is None else decode_block(data)

    def _read_sealed(self, offset: int, size: int, escapes_policy: bool = False) -> memoryview:
        data = unseal(self._disk.read(self.name, offset, size))
        if data is None:
            raise self._damage(offset, escapes_policy)
        return data

    def _damage(self, offset: int, escapes_policy: bool = False) -> CorruptionError:
        """Damage is reported when it is found, and again when it first counts for the policy."""
        error = CorruptionError(self.name, offset, _REMEDY, escapes_policy)
        is_new = offset not in self.damaged_at
        if is_new:
            self.damaged_at.append(offset)
        if is_new or not (escapes_policy or offset in self._known_to_policy):
            if not escapes_policy:
                self._known_to_policy.add(offset)
            self._on_damage(error)
        return error


def _block_if_sound(run: BlockRun, number: int) -> Block | None:
    try:
        return run.block(number)
    except CorruptionError:
        return None


class _WidePartition:
    """A wide partition in an SSTable. It lasts for one read, and caches its last block and chunk."""

    def __init__(
        self,
        sstable: SSTable,
        run: BlockRun,
        decorated_key: bytes,
        number: int = -1,
        block: Block | None = None,
    ) -> None:
        self.run = run
        self._read_ahead = sstable.read_ahead
        self.max_timestamp = sstable.max_timestamp
        self._may_have_static = sstable.has_static
        self._prefix = decorated_key + CHUNK_SEPARATOR
        self._number, self._block = number, block
        self._start = self._end = b""
        self._chunk: StoredChunk = b""
        self._static: Row | None = None

    @property
    def static(self) -> Row | None:
        if self._may_have_static and self._static is None:
            self.reach(b"", AFTER, backwards=False, rows=1)
        return self._static

    def whole(self) -> None:
        return None

    def reach(self, start: bytes, end: bytes, backwards: bool, rows: int) -> bytes:
        if backwards:
            if not self._start < end <= self._end:
                self._load(self._prefix + end, before=True)
            return max(start, self._start)
        if not self._start <= start < self._end:
            index = self._load(self._prefix + start, before=False)
            if rows > CHUNK_ROWS and start == self._start and self._end < end:
                self._extend(index, min(end, AFTER), rows)
        return min(end, self._end)

    def within(self, start: bytes, end: bytes) -> StoredChunk:
        if start == self._start and end == self._end:
            return self._chunk
        self._chunk = decoded(self._chunk)
        return clip(self._chunk, (Slice(start, end),))

    def _extend(self, index: int, end: bytes, rows: int) -> None:
        """Joins the following chunks to the one at this index of the block, while they are all-live.

        It takes about so many `rows`, and no chunk that goes past `end`.
        """
        joiner, block = ChunkJoiner(undecorate_key(self._prefix[: -len(CHUNK_SEPARATOR)])), self._block
        if not (block and isinstance(self._chunk, bytes) and joiner.add(self._chunk)):
            return
        while self._end < end and joiner.rows < rows and joiner.live_bytes < LARGE_CHUNK_BYTES:
            if (index := index + 1) == len(block.keys):
                if not (block := self.run.block_ahead(self._number + 1, self._read_ahead)):
                    break
                self._number, self._block, index = self._number + 1, block, 0
            if (its_end := self._end_of(block, index)) > end or not joiner.add(block.values[index]):
                break
            self._end = its_end
        self._chunk = joiner.joined()

    def _end_of(self, block: Block, index: int) -> bytes:
        """Returns the position at which a chunk of the current block ends."""
        after = self._number + 1
        (following,) = block.keys[index + 1 : index + 2] or self.run.first_keys[after : after + 1] or [b""]
        return following[len(self._prefix) :] if following.startswith(self._prefix) else AFTER

    def _load(self, key: bytes, before: bool) -> int:
        """Loads the last chunk that begins at or before the key or, with `before`, strictly before it.

        Returns its index in the block.
        """
        find = bisect_left if before else bisect_right
        first_keys = self.run.first_keys
        number = find(first_keys, key) - 1
        if self._block is None or number != self._number:
            self._number, self._block = number, self.run.block(number)
        keys = self._block.keys
        index = find(keys, key) - 1
        self._start, self._end = keys[index].removeprefix(self._prefix), self._end_of(self._block, index)
        self._chunk = self._block.values[index]
        if not has_live_header(self._chunk):
            self._chunk = decoded(self._chunk)
            if self._chunk.static:
                self._static, self._chunk = self._chunk.static, replace(self._chunk, static=None)
        return index
