"""What flushes and compactions write, and which SSTables size-tiered compaction picks."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from ringlab.model.cells import ALL_ROWS, Partition
from ringlab.model.reconcile import purge
from ringlab.storage.merge import (
    END_OF_RING,
    NO_TIMESTAMP,
    PartitionVersion,
    SortedTable,
    merged_chunks,
    token_at,
    versions_between,
)
from ringlab.storage.row_encoding import all_live_bytes, decoded
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import CHUNK_BYTES, SSTableWriter

_BUCKET_HIGH = 1.5  # As in Cassandra, an SSTable joins a bucket if it is at most this times the average.

# Work on an SSTable, in steps. Each yields about how many rows it handled, so that the caller can pause.
Steps = Iterator[int]
Purger = Callable[[bytes, Partition], Partition]


def size_tiered(
    sstables: Sequence[SSTable], min_threshold: int, max_threshold: int, small: int
) -> list[SSTable]:
    """Sorts the SSTables into buckets of similar size, and returns the smallest with `min_threshold` of them.

    All SSTables under `small` bytes share one bucket.
    """
    bucket: list[SSTable] = []
    total = 0
    for sstable in sorted(sstables, key=attrgetter("size")):
        if bucket and sstable.size >= small and sstable.size > _BUCKET_HIGH * total / len(bucket):
            if len(bucket) >= min_threshold:
                break
            bucket, total = [], 0
        bucket.append(sstable)
        total += sstable.size
    return bucket[:max_threshold] if len(bucket) >= min_threshold else []


def purger(now: int, gc_grace: int, others: Callable[[], Sequence[SortedTable]]) -> Purger:
    """Returns a function that removes the tombstones that are past `gc_grace`.

    It keeps one if another memtable or SSTable may hold older data, which would otherwise come back to life.
    """

    def purge_chunk(decorated_key: bytes, chunk: Partition) -> Partition:
        if all_live_bytes(chunk, now) or (purged := purge(chunk, now, gc_grace)) == chunk:
            return chunk
        oldest = (each.min_timestamp for each in others() if each.may_hold(decorated_key))
        below = min(oldest, default=NO_TIMESTAMP)
        return purged if below == NO_TIMESTAMP else purge(chunk, now, gc_grace, below)

    return purge_chunk


def merge_into(
    writer: SSTableWriter,
    sources: Sequence[SortedTable],
    purge_chunk: Purger | None = None,
    keep: Callable[[int], bool] | None = None,
) -> Steps:
    """Writes the merge of the sources. A flush has one source, and a compaction has several."""
    for decorated_key, versions in versions_between(sources, b"", END_OF_RING):
        if keep and not keep(token_at(decorated_key)):
            yield 1
        elif whole := _fast_path_copy(writer, decorated_key, versions, purge_chunk):
            yield 2 + len(whole.rows) + len(whole.range_tombstones)
        else:
            for chunk in merged_chunks(versions, (ALL_ROWS,)):
                writer.add(decorated_key, purge_chunk(decorated_key, chunk) if purge_chunk else chunk)
                yield 2 + len(chunk.rows) + len(chunk.range_tombstones)


def _fast_path_copy(
    writer: SSTableWriter, decorated_key: bytes, versions: list[PartitionVersion], purge_chunk: Purger | None
) -> Partition | None:
    """Copies a small partition that needs no merging or purging, and returns it, or else None."""
    if len(versions) == 1 and isinstance(encoded := versions[0], bytes) and len(encoded) <= CHUNK_BYTES:
        whole = decoded(encoded)
        if not purge_chunk or purge_chunk(decorated_key, whole) is whole:
            writer.add_small(decorated_key, whole, encoded)
            return whole
    return None


def salvage_into(writer: SSTableWriter, sstable: SSTable) -> Steps:
    """Writes all that can still be read of a damaged SSTable."""
    for decorated_key, chunk in sstable.salvage():
        writer.add(decorated_key, chunk)
        yield 2 + len(chunk.rows) + len(chunk.range_tombstones)
