"""Writes the merge of memtables or SSTables, in steps between which the node serves requests."""

from collections.abc import Iterator, Sequence

from ringlab.model.cells import ALL_ROWS, Partition
from ringlab.storage.compaction.expiry import Purger
from ringlab.storage.compaction.output import Router
from ringlab.storage.merge import END_OF_RING, PartitionVersion, SortedTable, merged_chunks, versions_between
from ringlab.storage.row_encoding import decoded
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import CHUNK_BYTES, SSTableWriter

# Work on an SSTable, in steps. Each yields about how many rows it handled, so that the caller can pause.
Steps = Iterator[int]


def merge_into(route: Router, sources: Sequence[SortedTable], purge_chunk: Purger | None = None) -> Steps:
    """Writes the merge of the sources. A flush has one source, and a compaction has several."""
    for decorated_key, versions in versions_between(sources, b"", END_OF_RING):
        if (writer := route(decorated_key)) is None:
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
