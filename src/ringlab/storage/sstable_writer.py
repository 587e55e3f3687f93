"""Writes an SSTable from chunks in ring order, without holding them all in memory."""

from ringlab.host.disk import Disk
from ringlab.model.cells import ALL_ROWS, Partition, Slice
from ringlab.model.reconcile import without_dropped
from ringlab.model.schema.tables import Table
from ringlab.storage.files.blocks import HASH_SIZE, BlockIndex, BlockRunWriter, seal
from ringlab.storage.files.column_blocks import ColumnBlockWriter
from ringlab.storage.files.header import header
from ringlab.storage.files.statistics import StatisticsCollector
from ringlab.storage.index import Indexer
from ringlab.storage.merge import NO_TIMESTAMP, ChunkCutter
from ringlab.storage.row_encoding import LIVE_MARK, encode_chunk
from ringlab.storage.sstable import CHUNK_SEPARATOR, FOOTER_SIZE, MAGIC, Summary

CHUNK_BYTES = 2048  # Partitions are stored in chunks of about this size, so a slice need not read them whole.
INDEX_RUN_BYTES = 1 << 20  # Index entries are sorted in memory, this many bytes of them at a time.
_BUFFER_SIZE = 256 << 10  # The output is collected, and written to the disk this many bytes at a time.


class SSTableWriter:
    """Writes one SSTable. Call `add` for each chunk in order, and then `finish`."""

    def __init__(self, disk: Disk, name: str, table: Table, expected_partitions: int) -> None:
        self._disk = disk
        self._name = name
        self._dropped, self._added_again = table.dropped, table.added_again
        self._indexers = {index.id: Indexer(table, index) for index in table.indexes}
        self._buffer = bytearray(header(MAGIC))
        self._written = 0
        self._partitions = BlockRunWriter(self._write, expected_partitions)
        self._columns = ColumnBlockWriter(table, self._write)
        self._decorated_key = b""
        self._cutter: ChunkCutter | None = None  # It cuts the current partition.
        self._entries: dict[bytes, list[bytes]] = {index.id: [] for index in table.indexes}
        self._entry_bytes = 0
        self._indexes: dict[bytes, list[BlockIndex]] = {index.id: [] for index in table.indexes}
        self._min_timestamp, self._max_timestamp = NO_TIMESTAMP, -NO_TIMESTAMP
        self._has_static = False
        self._statistics = StatisticsCollector()
        self._last_key = b""
        self._is_finished = False
        self.partition_count = 0

    @property
    def size(self) -> int:
        """The bytes that have been written so far."""
        return self._written + len(self._buffer)

    def add(self, decorated_key: bytes, chunk: Partition) -> None:
        if decorated_key != self._decorated_key:
            self.end_partition()
            self._decorated_key = decorated_key
        if self._cutter is None:
            self._cutter = ChunkCutter(CHUNK_BYTES)
        for bounds, finished in self._cutter.add(without_dropped(chunk, self._dropped, self._added_again)):
            self._add_chunk(bounds, finished)

    def add_small(self, decorated_key: bytes, partition: Partition, encoded: bytes) -> None:
        """Adds a partition that fits in one chunk, and reuses its encoding if it can."""
        if self._dropped or partition.is_empty():
            self.add(decorated_key, partition)
            return
        if self._cutter:
            self.end_partition()
        self._decorated_key = decorated_key
        encoded = encoded if encoded[0] == LIVE_MARK else encode_chunk(partition)
        self._begin_partition()
        self._add_entry(decorated_key, partition, encoded)

    def finish(self, now: int) -> None:
        """Writes the summary. A second call does nothing."""
        if self._is_finished:
            return
        self._is_finished = True
        self.end_partition()
        self._end_index_runs()
        if not self.partition_count:
            return
        summary = Summary(
            self._partitions.finish(),
            self._indexes,
            self.partition_count,
            self._min_timestamp,
            self._max_timestamp,
            self._has_static,
            self._statistics.finish(now, self._last_key),
            self._columns.finish(),
        )
        self._write(self._write(seal(summary)).to_bytes(FOOTER_SIZE))
        self._drain()

    def end_partition(self) -> None:
        if self._cutter:
            for bounds, chunk in self._cutter.finish():
                self._add_chunk(bounds, chunk)
            self._cutter = None

    def _add_chunk(self, bounds: Slice, chunk: Partition) -> None:
        key = self._decorated_key
        if not bounds.start:
            self._begin_partition()
        if bounds != ALL_ROWS:
            if not bounds.start:
                self._partitions.add(key, b"")
                self._columns.add(key, (), b"")
            key += CHUNK_SEPARATOR + bounds.start
        self._add_entry(key, chunk, encode_chunk(chunk))

    def _begin_partition(self) -> None:
        self.partition_count += 1
        self._last_key = self._decorated_key
        self._statistics.end_partition()
        if self._columns.is_full:
            self._columns.end_block()

    def _add_entry(self, key: bytes, chunk: Partition, encoded: bytes) -> None:
        """Adds the chunk to the run of partitions, the column blocks, the summary and the indexes."""
        self._partitions.add(key, encoded)
        is_live = encoded[0] == LIVE_MARK
        self._columns.add(key, chunk.rows if is_live else (), encoded)
        self._statistics.add(chunk, len(encoded), is_live_for_good=is_live)
        self._has_static |= chunk.static is not None
        for timestamp in chunk.all_timestamps():
            if timestamp < self._min_timestamp:
                self._min_timestamp = timestamp
            if timestamp > self._max_timestamp:
                self._max_timestamp = timestamp
        for index_id, indexer in self._indexers.items():
            entries = indexer.entries(self._decorated_key, chunk)
            self._entries[index_id] += entries
            self._entry_bytes += sum(map(len, entries))
        if self._entry_bytes >= INDEX_RUN_BYTES:
            self._end_index_runs()

    def _end_index_runs(self) -> None:
        for index_id, entries in self._entries.items():
            if entries:
                run = BlockRunWriter(self._write, len({entry[:HASH_SIZE] for entry in entries}))
                entries.sort()
                for entry in entries:
                    run.add(entry, b"")
                self._indexes[index_id].append(run.finish())
                entries.clear()
        self._entry_bytes = 0

    def _write(self, data: bytes) -> int:
        offset = self.size
        self._buffer += data
        if len(self._buffer) >= _BUFFER_SIZE:
            self._drain()
        return offset

    def _drain(self) -> None:
        self._disk.append(self._name, bytes(self._buffer))
        self._written += len(self._buffer)
        self._buffer.clear()
