"""Reads a few columns of all-live rows for an aggregate, without decoding the rows."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, islice

from ringlab.model.cells import ValuesByColumn, ValuesName
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.storage.column_decoding import column_decoder
from ringlab.storage.files.column_blocks import ColumnBlock, ColumnValues, as_column_values, decode_values
from ringlab.storage.finding.kept_values import CountedValues
from ringlab.storage.finding.sieve import ChunkAt, KeptOrDecoded, SiftedVersion
from ringlab.storage.merge import undecorate_key
from ringlab.storage.row_encoding import LiveChunk, Sifted, SiftedRun, as_msgpack_list, live_size, row_count

# If chunks average fewer rows than this, decoding them is faster. Rows that are also hashed need the second.
_FEWEST_ROWS = 3
_FEWEST_HASHED_ROWS = 6
_SAMPLE = 4  # This many of a memtable's chunks show how many rows the others have.


class Picker:
    """Takes a Sieve's place in an aggregate's read. It lets every row through, with the columns' values."""

    def __init__(self, columns: Sequence[ColumnMetadata], keep_encoded: bool) -> None:
        """`can_decode` must allow each column."""
        self._columns = {column.values_name: column for column in columns}
        self._fewest = _FEWEST_HASHED_ROWS if keep_encoded else _FEWEST_ROWS

    def of_chunks(
        self, chunks: Callable[[], Sequence[LiveChunk]], chunk_at: ChunkAt, kept: KeptOrDecoded
    ) -> SiftedRun | None:
        held = chunks()
        sample = list(islice(filter(None, held), _SAMPLE))
        if sum(map(row_count, sample)) < self._fewest * len(sample):
            return None
        counts = [row_count(chunk) if chunk else 0 for chunk in held]
        decoded: ValuesByColumn = {}  # All the columns are decoded at once, if any is not yet kept.

        def make(column: ColumnMetadata) -> CountedValues:
            if not decoded:
                decoder = column_decoder(tuple(self._columns))
                partitions = decoder.partitions(as_msgpack_list(list(filter(None, held))))
                decoded.update(decoder.by_column([*chain.from_iterable([each.rows for each in partitions])]))
            return counts, as_column_values(column.type, decoded[column.values_name])

        by_column = {
            name: _as_list(kept(each, partial(make, each))[1]) for name, each in self._columns.items()
        }
        return _run(counts, held.__getitem__, by_column, [live_size(chunk) if chunk else 0 for chunk in held])

    def of_block(self, block: ColumnBlock, chunk_at: ChunkAt) -> SiftedRun | None:
        is_short = sum(block.counts) < self._fewest * len(block.counts)
        if is_short or not self._columns.keys() <= block.by_column.keys():
            return None
        return _run(block.counts, chunk_at, _StoredValues(block), block.live_bytes)

    def versions(
        self, decorated_keys: list[bytes], counts: list[int], starts: list[int], run: SiftedRun
    ) -> list[SiftedVersion]:
        return [
            Sifted(undecorate_key(decorated_key), first, first + count, run) if count else 0
            for decorated_key, count, first in zip(decorated_keys, counts, starts, strict=False)
        ]


class _StoredValues(ValuesByColumn):
    """Decodes each column when it is first needed, as a block's rows may have to be merged instead."""

    def __init__(self, block: ColumnBlock) -> None:
        self._encoded = block.by_column

    def __missing__(self, name: ValuesName) -> list[bytes | None]:
        self[name] = values = _as_list(decode_values(self._encoded[name]))
        return values


def _as_list(values: ColumnValues) -> list[bytes | None]:
    return values if isinstance(values, list) else [*values.values()]


def _run(counts: list[int], chunk_at: ChunkAt, by_column: ValuesByColumn, live_bytes: list[int]) -> SiftedRun:
    starts = list(accumulate(counts, initial=0))
    bytes_before = dict(zip(starts, accumulate(live_bytes, initial=0), strict=True))
    return SiftedRun(counts, starts, chunk_at, by_column=by_column, bytes_before=bytes_before)
