"""What flushes and compactions write, and which SSTables size-tiered compaction picks."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from ringlab.model.cells import ALL_ROWS, Partition
from ringlab.model.reconcile import purge
from ringlab.storage.merge import (
    END_OF_RING,
    NO_TIMESTAMP,
    SortedTable,
    merged_pieces,
    token_at,
    versions_between,
)
from ringlab.storage.row_encoding import decoded, plain_weight
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import PIECE_WEIGHT, SSTableWriter

_BUCKET_HIGH = 1.5  # Cassandra's: how far above its bucket's average a size may be.

# Work on an SSTable, in steps. Each yields about how many rows it handled, so that the caller can pause.
Steps = Iterator[int]
Purger = Callable[[bytes, Partition], Partition]


def size_tiered(
    sstables: Sequence[SSTable], min_threshold: int, max_threshold: int, small: int
) -> list[SSTable]:
    """The smallest bucket of similar sizes that is full enough, if any. All `small` files are similar."""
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
    """Purges a tombstone only if it is older than all in every other source that may hold its partition."""

    def purge_piece(place: bytes, piece: Partition) -> Partition:
        if plain_weight(piece, now) or (purged := purge(piece, now, gc_grace)) == piece:
            return piece
        below = min((each.min_timestamp for each in others() if each.may_hold(place)), default=NO_TIMESTAMP)
        return purged if below == NO_TIMESTAMP else purge(piece, now, gc_grace, below)

    return purge_piece


def merge_into(
    writer: SSTableWriter,
    sources: Sequence[SortedTable],
    purge_piece: Purger | None = None,
    keep: Callable[[int], bool] | None = None,
) -> Steps:
    for place, versions in versions_between(sources, b"", END_OF_RING):
        if keep and not keep(token_at(place)):
            yield 1
            continue
        if len(versions) == 1 and isinstance(encoded := versions[0], bytes) and len(encoded) <= PIECE_WEIGHT:
            whole = decoded(encoded)
            if not purge_piece or purge_piece(place, whole) is whole:
                writer.add_small(place, whole, encoded)
                yield 2 + len(whole.rows) + len(whole.range_tombstones)
                continue
        for piece in merged_pieces(versions, (ALL_ROWS,)):
            writer.add(place, purge_piece(place, piece) if purge_piece else piece)
            yield 2 + len(piece.rows) + len(piece.range_tombstones)


def salvage_into(writer: SSTableWriter, sstable: SSTable) -> Steps:
    for place, piece in sstable.salvage():
        writer.add(place, piece)
        yield 2 + len(piece.rows) + len(piece.range_tombstones)
