"""Walks a token range for repair and streaming, while the table goes on changing."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import msgpack

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, Slice
from ringlab.model.reconcile import purge, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.ring.ranges import TokenRange
from ringlab.storage.errors import UnknownTable
from ringlab.storage.merge import (
    ChunkCutter,
    SortedTable,
    bounds_of,
    stored_chunks,
    token_at,
    versions_between,
)
from ringlab.storage.row_encoding import decode_and_measure, decoded
from ringlab.storage.sstable import SSTable
from ringlab.storage.table import TableStore

NOTHING_PURGED = 0  # A scan as of this time finds no cell expired, and no tombstone past its grace.
CHUNK_BYTES = 64 << 10  # A scan cuts partitions at about this size, and ends a batch once it has this much.
_CHUNKS_AT_ONCE = 256  # A batch of small partitions ends at this count.

# A decorated key, the position at which the scan of that partition would resume, and the chunk before it.
_Step = tuple[bytes, bytes, Partition]
# Chunks with their tokens, and the `resume` for the next batch.
ScanBatch = tuple[list[tuple[int, Partition]], bytes]


class PinnedSSTables:
    """The SSTables that a stream sends. Their files stay until `release`, whatever compaction does."""

    def __init__(self, table: TableStore, sstables: Sequence[SSTable]) -> None:
        self._table = table
        self.sstables = sstables
        table.pin(sstables)

    def scan(self, sstable: SSTable, span: TokenRange, resume: bytes) -> ScanBatch:
        """Tombstones past gc_grace are included, because the target may hold the data that they cover."""
        if self._table.is_dropped:
            raise UnknownTable(self._table.table.id)
        if sstable.last_token <= span.left or sstable.first_token > span.right:
            return [], b""
        return scan(self._table.table, [sstable], span, NOTHING_PURGED, resume, gc_grace=0)

    def release(self) -> None:
        with suppress(OSError):  # The next start deletes what is left.
            self._table.unpin(self.sstables)


def scan(
    table: Table, sources: Sequence[SortedTable], span: TokenRange, now: int, resume: bytes, gc_grace: int
) -> ScanBatch:
    """Does the work of `Store.scan`. Each call finds its start anew, as the sources may have changed."""
    start, end = bounds_of(span)
    decorated_key, position = msgpack.decode(resume, type=tuple[bytes, bytes]) if resume else (start, b"")
    batch = _batch(table, sources, decorated_key, position, end, now, gc_grace)
    if not batch:
        return [], b""
    decorated_key, position, _ = batch[-1]
    following = (decorated_key + AFTER, b"") if position == AFTER else (decorated_key, position)
    return [(token_at(decorated_key), chunk) for decorated_key, _, chunk in batch], msgpack.encode(following)


def _batch(
    table: Table,
    sources: Sequence[SortedTable],
    start: bytes,
    position: bytes,
    end: bytes,
    now: int,
    gc_grace: int,
) -> list[_Step]:
    batch: list[_Step] = []
    dropped, strict = table.dropped, table.has_strict_liveness and now != NOTHING_PURGED
    batch_bytes = 0
    for decorated_key, versions in versions_between(sources, start, end):
        bounds = Slice(position, AFTER) if decorated_key == start else ALL_ROWS
        chunks, live_bytes = stored_chunks(versions, (bounds,), needs_static=not bounds.start), 0
        if isinstance(chunks, tuple) and not dropped:
            whole, live_bytes = decode_and_measure(chunks[0], now, keep_encoded=False)
            chunks = (whole,)
        if 0 < live_bytes < CHUNK_BYTES:  # A small, all-live partition needs no purging and no cutting.
            batch_bytes += live_bytes
            batch.append((decorated_key, AFTER, whole))
        else:
            cutter = ChunkCutter(CHUNK_BYTES, bounds.start)
            for chunk in map(decoded, chunks):
                chunk = without_dropped(chunk, dropped, table.added_again)
                if full := cutter.add(purge(chunk, now, gc_grace, strict=strict)):
                    return batch + [(decorated_key, cut.end, finished) for cut, finished in full]
            batch_bytes += cutter.estimated_bytes
            batch += [(decorated_key, AFTER, finished) for _, finished in cutter.finish()]
        if len(batch) >= _CHUNKS_AT_ONCE or batch_bytes >= CHUNK_BYTES:
            break
    return batch
