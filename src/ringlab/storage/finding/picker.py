"""Reads a few columns of all-live rows from their vectors, for an aggregate, and so decodes no row."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain

from ringlab.model.cells import Vectors
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.storage.files.column_blocks import ColumnBlock, Vector, as_vector, decode_vector
from ringlab.storage.finding.kept_vectors import CountedVector
from ringlab.storage.finding.sieve import ChunkAt, KeptVector, SiftedVersion
from ringlab.storage.merge import undecorate_key
from ringlab.storage.row_encoding import LiveChunk, Sifted, SiftedRun, as_msgpack_list, live_size, row_count
from ringlab.storage.vector_decoding import vector_decoder


class Picker:
    """Has the methods of a Sieve. Every row survives it, and comes with its values."""

    def __init__(self, columns: Sequence[ColumnMetadata]) -> None:
        """`can_decode` must allow each column."""
        self._columns = {column.vector_name: column for column in columns}

    def of_chunks(
        self, chunks: Callable[[], Sequence[LiveChunk]], chunk_at: ChunkAt, kept: KeptVector
    ) -> SiftedRun:
        held = chunks()
        counts = [row_count(chunk) if chunk else 0 for chunk in held]
        decoded: Vectors = {}  # All the columns are decoded at once, if the vector of any must be made.

        def make(column: ColumnMetadata) -> CountedVector:
            if not decoded:
                decoder = vector_decoder(tuple(self._columns))
                partitions = decoder.partitions(as_msgpack_list(list(filter(None, held))))
                decoded.update(decoder.vectors([*chain.from_iterable([each.rows for each in partitions])]))
            return counts, as_vector(column.type, decoded[column.vector_name])

        vectors = {name: _as_list(kept(each, partial(make, each))[1]) for name, each in self._columns.items()}
        return _run(counts, held.__getitem__, vectors, [live_size(chunk) if chunk else 0 for chunk in held])

    def of_block(self, block: ColumnBlock, chunk_at: ChunkAt) -> SiftedRun | None:
        if not self._columns.keys() <= block.vectors.keys():
            return None
        vectors = {name: _as_list(decode_vector(block.vectors[name])) for name in self._columns}
        return _run(block.counts, chunk_at, vectors, block.live_bytes)

    def versions(
        self, decorated_keys: list[bytes], counts: list[int], starts: list[int], run: SiftedRun
    ) -> list[SiftedVersion]:
        return [
            Sifted(undecorate_key(decorated_key), first, first + count, run) if count else 0
            for decorated_key, count, first in zip(decorated_keys, counts, starts, strict=False)
        ]


def _as_list(vector: Vector) -> list[bytes | None]:
    return vector if isinstance(vector, list) else [*vector.values()]


def _run(counts: list[int], chunk_at: ChunkAt, vectors: Vectors, live_bytes: list[int]) -> SiftedRun:
    starts = list(accumulate(counts, initial=0))
    bytes_before = dict(zip(starts, accumulate(live_bytes, initial=0), strict=True))
    return SiftedRun(counts, starts, chunk_at, vectors=vectors, bytes_before=bytes_before)
