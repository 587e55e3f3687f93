"""Writes an SSTable from pieces in ring order, in memory that does not grow with them."""

from ringlab.host.disk import Disk
from ringlab.model.cells import ALL_ROWS, Partition, Slice
from ringlab.model.reconcile import without_dropped
from ringlab.model.schema.tables import Table
from ringlab.storage.files.blocks import HASH_SIZE, BlockIndex, BlockRunWriter, seal
from ringlab.storage.files.header import header
from ringlab.storage.index import Indexer
from ringlab.storage.merge import NO_TIMESTAMP, Cutter, timestamps_in
from ringlab.storage.row_encoding import encode_piece, is_marked
from ringlab.storage.sstable import FOOTER_SIZE, MAGIC, PIECE, Summary

PIECE_WEIGHT = 2048
INDEX_RUN_BYTES = 1 << 20  # Index entries are sorted in memory, this many bytes of them at a time.
_BUFFER_SIZE = 256 << 10


class SSTableWriter:
    def __init__(self, disk: Disk, name: str, table: Table, expected_partitions: int) -> None:
        self._disk = disk
        self._name = name
        self._dropped = table.dropped
        self._indexers = {index.id: Indexer(table, index) for index in table.indexes}
        self._buffer = bytearray(header(MAGIC))
        self._written = 0
        self._partitions = BlockRunWriter(self._write, expected_partitions)
        self._place = b""
        self._cutter: Cutter | None = None  # The current partition's.
        self._entries: dict[bytes, list[bytes]] = {index.id: [] for index in table.indexes}
        self._entry_bytes = 0
        self._indexes: dict[bytes, list[BlockIndex]] = {index.id: [] for index in table.indexes}
        self._min_timestamp, self._max_timestamp = NO_TIMESTAMP, -NO_TIMESTAMP
        self._has_static = False
        self.partition_count = 0

    def add(self, place: bytes, piece: Partition) -> None:
        if place != self._place:
            self._end_partition()
            self._place = place
        if self._cutter is None:
            self._cutter = Cutter(PIECE_WEIGHT)
        for bounds, finished in self._cutter.add(without_dropped(piece, self._dropped)):
            self._add_piece(bounds, finished)

    def add_small(self, place: bytes, partition: Partition, encoded: bytes) -> None:
        """A whole partition that needs no cutting, in both its forms."""
        if self._dropped or partition.is_empty():
            self.add(place, partition)
            return
        self._end_partition()
        self._place = place
        self._partitions.add(place, encoded if is_marked(encoded) else encode_piece(partition))
        self.partition_count += 1
        self._describe(partition)

    def finish(self) -> None:
        self._end_partition()
        self._end_index_runs()
        summary = Summary(
            self._partitions.finish(),
            self._indexes,
            self.partition_count,
            self._min_timestamp,
            self._max_timestamp,
            self._has_static,
        )
        self._write(self._write(seal(summary)).to_bytes(FOOTER_SIZE))
        self._drain()

    def _end_partition(self) -> None:
        if self._cutter:
            for bounds, piece in self._cutter.finish():
                self._add_piece(bounds, piece)
            self._cutter = None

    def _add_piece(self, bounds: Slice, piece: Partition) -> None:
        place = self._place
        if bounds == ALL_ROWS:
            self._partitions.add(place, encode_piece(piece))
        else:
            if not bounds.start:
                self._partitions.add(place, b"")
            self._partitions.add(place + PIECE + bounds.start, encode_piece(piece))
        self.partition_count += not bounds.start
        self._describe(piece)

    def _describe(self, piece: Partition) -> None:
        """In the summary and the indexes."""
        self._has_static |= piece.static is not None
        for timestamp in timestamps_in(piece):
            if timestamp < self._min_timestamp:
                self._min_timestamp = timestamp
            if timestamp > self._max_timestamp:
                self._max_timestamp = timestamp
        for index_id, indexer in self._indexers.items():
            entries = indexer.entries(self._place, piece)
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
        offset = self._written + len(self._buffer)
        self._buffer += data
        if len(self._buffer) >= _BUFFER_SIZE:
            self._drain()
        return offset

    def _drain(self) -> None:
        self._disk.append(self._name, bytes(self._buffer))
        self._written += len(self._buffer)
        self._buffer.clear()
