"""Filters all-live rows while they are encoded. Only one column of each row is decoded, and compared.

The rows that survive are decoded whole. If the read also filters other columns, they are then tested as any
row is.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress, islice, repeat
from typing import Any

from msgspec import Raw, Struct, defstruct, msgpack

from ringlab.model.cells import Row
from ringlab.model.read_command import COMPARISONS, Filter, RowTest, compares_plainly
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.model.types import COUNTER
from ringlab.ring.token import split_key
from ringlab.storage.row_encoding import LiveChunk, as_msgpack_list, rows_at

_LONGEST_IN = 32  # A longer IN is not sieved, since its values are converted again for each call.
_UNDECODABLE = re.compile(r'["\\\x00-\x1f]')  # msgspec refuses these characters in the name of a field.


class _CellValue(Struct, frozen=True, array_like=True, gc=False):
    """Has the fields of a Cell. Its default stands for a cell that a row lacks."""

    timestamp: int = 0
    kind: int = 0
    dies_at: int = 0
    written_at: int = 0
    value: bytes | None = None


class Matches(Struct, frozen=True, gc=False):
    """The rows of one chunk that pass the filters."""

    number: int  # The chunk's place among those that were sifted.
    indexes: list[int]  # Each row's place in the chunk.
    rows: list[Row]


class Sieve:
    """Finds the rows of LiveChunks that pass a read's filters."""

    def __init__(self, table: Table, conditions: Sequence[Filter], others_pass: RowTest | None) -> None:
        """The conditions are all on one column."""
        self._column = column = table.columns[conditions[0].column]
        self._key_width = len(table.partition_key)
        self._conditions = conditions
        self._operands = [value for each in conditions for value in each.values]
        self._others_pass = others_pass
        self._decode = _decoder(column.kind, column.cell_name if column.kind == "regular" else "")

    @classmethod
    def of(cls, table: Table, filters: Sequence[Filter], passes: RowTest) -> "Sieve | None":
        """Returns None if no filter can be sieved. `passes` is the test of them all."""
        able = [each for each in filters if _can_sieve(table, each)]
        if not able:
            return None
        narrowest = min(able, key=lambda each: each.operator in COMPARISONS)
        conditions = [each for each in able if each.column == narrowest.column]
        return cls(table, conditions, passes if len(conditions) < len(filters) else None)

    def sift(self, chunks: Sequence[LiveChunk]) -> tuple[list[bytes], list[int], Iterator[Matches]]:
        """Returns the chunks' keys, how many rows come before each and in all, and their matches."""
        partitions = self._decode(as_msgpack_list(chunks))
        starts = list(accumulate([len(each.rows) for each in partitions], initial=0))
        survivors = self._survivors(self._values(partitions))
        return [each.key for each in partitions], starts, self._matches(chunks, partitions, starts, survivors)

    def _values(self, partitions: list[Any]) -> list[Any]:
        """Returns the column's value in each row, or None."""
        kind, at = self._column.kind, self._column.position
        if kind == "regular":
            return [row.cells.cell.value for each in partitions for row in each.rows]
        if kind == "clustering":
            return [
                row.clustering[at] if row.clustering else None for each in partitions for row in each.rows
            ]
        values: list[bytes] = []
        for each in partitions:
            values += [split_key(each.key, self._key_width)[at]] * len(each.rows)
        return values

    def _survivors(self, values: list[Any]) -> list[int]:
        """Returns the indexes of the values that meet the conditions."""
        if not all(values):  # A null meets no condition.
            present = [index for index, value in enumerate(values) if value is not None]
            if len(present) < len(values):
                return [present[index] for index in self._survivors([values[index] for index in present])]
        keys = self._column.type.comparables(values + self._operands)
        keys, operands = keys[: len(values)], iter(keys[len(values) :])
        tests = [(each.operator, list(islice(operands, len(each.values)))) for each in self._conditions]
        if not (keys and all(own for _, own in tests)):
            return []
        # One pass leaves only the keys between the conditions' bounds. Those are then tested exactly.
        low = max([min(own) for operator, own in tests if operator[0] != "<"] or [min(keys)])
        high = min([max(own) for operator, own in tests if operator[0] != ">"] or [max(keys)])
        indexes = [index for index, key in enumerate(keys) if low <= key <= high]
        for operator, own in tests:
            if compare := COMPARISONS.get(operator):
                indexes = [index for index in indexes if compare(keys[index], own[0])]
            else:
                indexes = [index for index in indexes if keys[index] in own]
        return indexes

    def _matches(
        self, chunks: Sequence[LiveChunk], partitions: list[Any], starts: list[int], survivors: list[int]
    ) -> Iterator[Matches]:
        first = 0
        while first < len(survivors):
            number = bisect_right(starts, survivors[first]) - 1
            key, start, end = partitions[number].key, starts[number], starts[number + 1]
            last = bisect_right(survivors, end - 1, first)
            indexes = [index - start for index in survivors[first:last]]
            rows, first = rows_at(chunks[number], indexes, end - start), last
            if self._others_pass:
                verdicts = list(map(self._others_pass, repeat(key), rows))
                indexes, rows = list(compress(indexes, verdicts)), list(compress(rows, verdicts))
            if rows:
                yield Matches(number, indexes, rows)


def _can_sieve(table: Table, condition: Filter) -> bool:
    column: ColumnMetadata = table.columns[condition.column]
    if column.kind == "regular" and _UNDECODABLE.search(column.cell_name):
        return False
    is_stored_whole = column.kind != "static" and column.type is not COUNTER
    return is_stored_whole and len(condition.values) <= _LONGEST_IN and compares_plainly(table, condition)


@lru_cache(maxsize=256)
def _decoder(kind: str, cell_name: str) -> Callable[[bytes], Any]:
    """Returns a decoder of Partitions that skips all of each row that a column of this kind is not in."""
    fields: list[tuple[str, Any]] = []
    if kind == "clustering":
        fields = [("position", bytes), ("clustering", tuple[bytes, ...])]
    elif kind == "regular":
        cells = defstruct("Cells", [("cell", _CellValue, _CellValue())], rename={"cell": cell_name}, gc=False)
        fields = [("position", bytes), ("clustering", Raw), ("cells", cells)]
    row: Any = defstruct("Row", fields, array_like=True, gc=False)
    partition: Any = defstruct("Partition", [("key", bytes), ("rows", list[row])], array_like=True, gc=False)
    return msgpack.Decoder(list[partition]).decode
