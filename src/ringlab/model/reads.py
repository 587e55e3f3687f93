"""What a replica is asked to read, and what it answers."""

from collections.abc import Callable, Sequence
from operator import ge, gt, le, lt
from typing import Literal

from msgspec import Struct

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, Row, Slice
from ringlab.model.schema import Table
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import split_key

NO_LIMIT = 2**31 - 1

Operator = Literal["=", "<", "<=", ">", ">=", "IN", "CONTAINS", "CONTAINS KEY", "ENTRY"]


class Filter(Struct, frozen=True):
    """A condition on any one column, which neither the key nor the slices express."""

    column: str
    operator: Operator
    values: tuple[bytes, ...]  # One, except for IN, and for ENTRY: a map's key and its value.


class Cursor(Struct, frozen=True, array_like=True):
    """Where a read resumes: just past this row, in the direction of the read."""

    key: bytes
    position: bytes | None  # None: past the whole partition.
    counted: int = 0  # Rows of this partition already counted toward the partition limit.


class ReadCommand(Struct, frozen=True):
    table_id: bytes
    span: bytes | TokenRange  # One partition's key, or a range that does not wrap.
    now: int  # The coordinator's clock in seconds, so that every replica expires the same cells.
    slices: tuple[Slice, ...] = (ALL_ROWS,)  # In order, and disjoint.
    reversed: bool = False  # Rows are counted from the end of each partition.
    filters: tuple[Filter, ...] = ()
    index: str = ""  # A column with an index, and an `=` among the filters to look up in it.
    after: Cursor | None = None
    limit: int = NO_LIMIT  # Both limits count live rows that pass the filters.
    partition_limit: int = NO_LIMIT
    static_rows: bool = False  # A partition with live static cells and no live row counts as one row.


class Fragment(Struct, frozen=True, array_like=True, gc=False):
    """What a replica holds of one partition, within the slices. Rows ascend, even in a reversed read."""

    partition: Partition
    cut: bytes | None = None  # Set if the replica stopped at this position: it says nothing of rows beyond.

    def is_whole(self, backwards: bool) -> bool:
        return self.cut is None or self.cut == (b"" if backwards else AFTER)


class ReadResult(Struct, frozen=True, array_like=True):
    fragments: list[Fragment]  # In ring order: by token, then by key.
    more: bool = False  # The replica stopped at its last fragment, and says nothing of partitions beyond.


RowTest = Callable[[bytes, Row], bool]


def row_test(table: Table, filters: Sequence[Filter], now: int) -> RowTest:
    """Whether a row, given with its partition's key, passes every filter."""
    tests = [_filter_test(table, each, now) for each in filters]
    if len(tests) == 1:
        return tests[0]
    return lambda key, row: all(test(key, row) for test in tests)


_COMPARISONS: dict[str, Callable[[bytes, bytes], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge}


def _filter_test(table: Table, condition: Filter, now: int) -> RowTest:
    column = table.columns[condition.column]
    name, position, sort_key = column.name, column.position, column.type.sort_key
    operands = [sort_key(value) for value in condition.values]
    if condition.operator in _COMPARISONS:
        compare, operand = _COMPARISONS[condition.operator], operands[0]

        def passes(value: bytes) -> bool:
            return compare(sort_key(value), operand)
    else:
        allowed = frozenset(operands)

        def passes(value: bytes) -> bool:
            return sort_key(value) in allowed

    if column.kind == "partition_key":
        width = len(table.partition_key)
        return lambda key, row: passes(split_key(key, width)[position])
    if column.kind == "clustering":
        return lambda key, row: passes(row.clustering[position])
    return lambda key, row: (
        (cell := row.cells.get(name)) is not None and cell.is_live(now) and passes(cell.value)
    )
