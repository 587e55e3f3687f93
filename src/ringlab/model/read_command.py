"""What a replica is asked to read, and what it answers.

A read *queries* the columns that it selects or filters by. It *fetches* the other regular columns too, since
any of their cells shows that a row exists. Only the values of queried columns are compared and repaired.
"""

import struct
from collections.abc import Callable, Collection, Container, Sequence
from operator import ge, gt, itemgetter, le, lt
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ringlab.model.cells import AFTER, ALL_ROWS, LIVE, Cell, Elements, Partition, Row, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import live_items, pairs_of, value_of
from ringlab.model.schema.definitions import is_named_id
from ringlab.model.schema.sasi import LIKE_TESTS
from ringlab.model.schema.tables import ColumnMetadata, Index, Table
from ringlab.model.types import CqlType, ListOf, MapOf, Scalar, SetOf
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import split_key

NO_LIMIT = 2**31 - 1

Operator = Literal[
    "=", "<", "<=", ">", ">=", "IN", "CONTAINS", "CONTAINS KEY", "ENTRY",
    "LIKE '<term>'", "LIKE '<term>%'", "LIKE '%<term>'", "LIKE '%<term>%'",
]  # fmt: skip


class Filter(Struct, frozen=True, array_like=True):
    """A condition on one column that the partition key and the slices cannot express."""

    column: str
    operator: Operator
    values: tuple[bytes, ...]  # One value; or those of IN; or, for ENTRY, a map's key and its value.
    column_id: str = ""  # If given, a replica whose column of that name has another id fails the read.
    by_bytes: bool = False  # If true, equal values with different bytes, such as 2.5 and 2.50, do not match.


class Cursor(Struct, frozen=True, array_like=True):
    """Where a read resumes: just past this row, in the direction of the read."""

    key: bytes
    position: bytes | None  # None resumes after the whole partition.
    counted: int = 0  # Rows of this partition already counted toward the partition limit.


class PathRange(Struct, frozen=True, array_like=True):
    """The elements of a collection from one path to another, inclusive. None leaves an end open."""

    cell_name: str
    first: bytes | None
    last: bytes | None

    def holds(self, path: bytes) -> bool:
        return (self.first is None or self.first <= path) and (self.last is None or path <= self.last)


class Nearest(Struct, frozen=True, array_like=True):
    """The part of a read that asks for the rows whose vectors are most like a given one."""

    column_id: str
    vector: bytes
    similarity: str  # COSINE, DOT_PRODUCT or EUCLIDEAN.
    ranges: tuple[TokenRange, ...] = ()  # The parts of the read's range that this replica is to search.
    # The score, key and position of the last row of an answer that grew too large. The search resumes there.
    after: tuple[float, bytes, bytes] | None = None


class KeyWindow(Struct, frozen=True, array_like=True):
    """The partitions whose `key_prefix`, of so many columns, is above `after` and at most `last`."""

    columns: int
    after: bytes
    last: bytes | None  # None leaves this end open.


class ReadCommand(Struct, frozen=True, array_like=True, gc=False):
    """What a coordinator asks one replica to read from one table."""

    table_id: bytes
    span: bytes | TokenRange  # A *span* is one partition's key, or a token range that does not wrap.
    now: int  # The coordinator's clock in seconds, so that every replica expires the same cells.
    slices: tuple[Slice, ...] = (ALL_ROWS,)  # In order, and disjoint.
    reversed: bool = False  # Rows are counted from the end of each partition.
    filters: tuple[Filter, ...] = ()
    index: str = ""  # A column with an index, in which to look up its filters.
    after: Cursor | None = None
    limit: int = NO_LIMIT  # Both limits count live rows that pass the filters.
    partition_limit: int = NO_LIMIT
    static_rows: bool = False  # A partition with live static cells and no live row counts as one row.
    static_counted: bool = False  # This read has already counted the static row of the cursor's partition.
    queried: tuple[str, ...] | None = None  # The cell names of the columns needed, or None for all.
    queried_paths: tuple[PathRange, ...] = ()  # Of a collection that is named here, only these are queried.
    is_wildcard: bool = False  # For `SELECT *` a replica returns even the columns that the coordinator lacks.
    nearest: Nearest | None = None  # If it is set, the result has a fragment for each row, the best first.
    window: KeyWindow | None = None  # If it is set, a read of a token range finds only these partitions.


class Fragment(Struct, frozen=True, array_like=True, gc=False):
    """What a replica holds of one partition, within the slices. Rows ascend, even in a reversed read."""

    partition: Partition
    cut: bytes | None = None  # The position at which the replica stopped, if it did. It may have rows beyond.

    def is_whole(self, backwards: bool) -> bool:
        return self.cut is None or self.cut == (b"" if backwards else AFTER)


class ReadResult(Struct, frozen=True, array_like=True):
    """A replica's answer to a `ReadCommand`."""

    fragments: list[Fragment]  # In ring order: by token, then by key.
    more: bool = False  # The replica stopped at its last fragment, and may have partitions beyond it.


RowTest = Callable[[bytes, Row], bool]


def row_test(table: Table, filters: Sequence[Filter], now: int) -> RowTest:
    """Returns a test of whether a row passes every filter.

    The test takes the partition's key, and the row with its static columns added.
    """
    tests = [_filter_test(table, each, now) for each in filters]
    if len(tests) == 1:
        return tests[0]

    def passes_all(key: bytes, row: Row) -> bool:
        for test in tests:  # noqa: SIM110 (a generator takes three times as long)
            if not test(key, row):
                return False
        return True

    return passes_all


COMPARISONS: dict[str, Callable[[bytes, bytes], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge}

_ELEMENT_TARGETS = {"CONTAINS": "values", "CONTAINS KEY": "keys", "ENTRY": "entries"}

KeyAndValue = tuple[bytes | None, bytes]  # An element's key and value.

_ELEMENT_BYTES: dict[str, Callable[[KeyAndValue], object]] = {
    "keys": itemgetter(0),
    "values": itemgetter(1),
    "entries": tuple,
}


def index_for(table: Table, condition: Filter) -> Index | None:
    """Returns an index that can answer the condition. Cassandra prefers SASI, and then a legacy index."""
    best = None
    for index in table.indexes:
        is_able = index.column == condition.column and _can_answer(index, condition.operator)
        if is_able and (best is None or (not index.sasi, index.sai) < (not best.sasi, best.sai)):
            best = index
    return best


def _can_answer(index: Index, operator: str) -> bool:
    if target := _ELEMENT_TARGETS.get(operator):
        return index.target == target
    if index.sasi:
        return index.sasi.supports(operator)
    return index.target in ("simple", "full") and (operator == "=" or (index.sai and operator in COMPARISONS))


def comparable(type: CqlType, index: Index | None) -> Callable[[bytes], bytes]:
    """Returns a function that gives a value's sort key, after the index has normalised the value."""
    if index is None or not index.analysers:
        return type.sort_key
    return lambda value: type.sort_key(index.normalise(value))


def element_term(type: CqlType, target: str, index: Index | None) -> Callable[[KeyAndValue], bytes]:
    """Returns a function that gives the comparable bytes of an element's key, its value, or both."""
    if not isinstance(type, MapOf):
        assert isinstance(type, ListOf | SetOf)
        of_element = comparable(type.element, index)
        return lambda pair: of_element(pair[1])
    if target == "entries":
        return lambda pair: type.key.sort_key(pair[0] or b"") + type.value.sort_key(pair[1])
    part = 0 if target == "keys" else 1
    of_part = comparable((type.key, type.value)[part], index)
    return lambda pair: of_part(pair[part] or b"")


def sought_element(condition: Filter) -> KeyAndValue:
    return condition.values[0], condition.values[-1]


def _filter_test(table: Table, condition: Filter, now: int) -> RowTest:
    """Where the later of two schema changes wins, a value may not be of its type. It then matches nothing."""
    test = _test_of_valid_values(table, condition, now)
    if not is_named_id(table.catalog_id):
        return test

    def guarded(key: bytes, row: Row) -> bool:
        try:
            return test(key, row)
        except (InvalidRequest, ValueError, ArithmeticError, IndexError, struct.error):
            return False

    return guarded


def _test_of_valid_values(table: Table, condition: Filter, now: int) -> RowTest:
    column, index = table.columns[condition.column], index_for(table, condition)
    value_in = value_reader(table, column, now)
    if target := _ELEMENT_TARGETS.get(condition.operator):
        type = column.type
        term = _ELEMENT_BYTES[target] if condition.by_bytes else element_term(type, target, index)
        sought = term(sought_element(condition))
        if type.multi_cell:
            return lambda _, row: any(
                term((item.key, item.value)) == sought
                for item in live_items(type, row.collections.get(column.cell_name), now)
            )
        return lambda key, row: sought in map(term, pairs_of(type, value_in(key, row) or b""))

    if condition.operator in LIKE_TESTS or (index and index.sasi and index.sasi.is_text):
        has_terms = _terms_test(index, condition)
        return lambda key, row: (value := value_in(key, row)) is not None and has_terms(value)

    sort_key = bytes if condition.by_bytes else comparable(column.type, index)
    operands = [sort_key(value) for value in condition.values]
    if condition.operator in COMPARISONS:
        compare, operand = COMPARISONS[condition.operator], operands[0]
        return lambda key, row: (
            (value := value_in(key, row)) is not None and compare(sort_key(value), operand)
        )
    allowed = frozenset(operands)
    return lambda key, row: (value := value_in(key, row)) is not None and sort_key(value) in allowed


def compares_plainly(table: Table, condition: Filter) -> bool:
    """Whether the filter's test does nothing but compare the sort keys of valid scalars."""
    index = index_for(table, condition)
    return (
        (condition.operator in ("=", "IN") or condition.operator in COMPARISONS)
        and isinstance(table.columns[condition.column].type, Scalar)
        and not (condition.by_bytes or is_named_id(table.catalog_id))
        and not (index and (index.analysers or index.sasi))
    )


def _terms_test(index: Index | None, condition: Filter) -> Callable[[bytes], bool]:
    """Returns a test of whether a text has a match for each of the terms that a SASI index would seek."""
    terms_of = index.sasi.terms if index and index.sasi else lambda value: [value]
    matches, sought = LIKE_TESTS.get(condition.operator, bytes.__eq__), terms_of(condition.values[0])

    def test(value: bytes) -> bool:
        terms = terms_of(value)
        return bool(sought) and all(any(matches(term, each) for term in terms) for each in sought)

    return test


def value_reader(table: Table, column: ColumnMetadata, now: int) -> Callable[[bytes, Row], bytes | None]:
    """Returns a function that gives a column's live value, from a partition's key and a row."""
    position = column.position
    if column.kind == "partition_key":
        width = len(table.partition_key)
        return lambda key, _: split_key(key, width)[position]
    if column.kind == "clustering":
        return lambda _, row: row.clustering[position] if row.clustering else None
    if not column.has_one_cell:
        return lambda _, row: value_of(column, row, now)
    name = column.cell_name
    return lambda _, row: (  # Testing the kind saves most rows a call.
        cell.value if (cell := row.cells.get(name)) and (cell.kind == LIVE or cell.is_live(now)) else None
    )


def key_prefix(table: Table, key: bytes, columns: int) -> bytes:
    """Returns the sort key of the first columns of a partition key."""
    values = split_key(key, len(table.partition_key))[:columns]
    return b"".join(
        [each.type.sort_key(value) for each, value in zip(table.partition_key, values, strict=False)]
    )


def queried_cells(table: Table, names: Collection[str]) -> tuple[str, ...] | None:
    """Returns the `queried` of a ReadCommand that needs the columns with these names."""
    columns = table.columns_by_cell_name
    queried = tuple(cell_name for cell_name, column in columns.items() if column.name in names)
    return None if len(queried) == len(columns) else queried


def fetched_cells(table: Table, command: ReadCommand) -> list[str]:
    """Returns the cell names of the columns that the read fetches."""
    every_static = command.queried is None or command.static_rows
    return [
        cell_name
        for cell_name, column in table.columns_by_cell_name.items()
        if column.kind == "regular" or every_static or cell_name in (command.queried or ())
    ]


def as_digested(result: ReadResult, command: ReadCommand) -> ReadResult:
    """Returns what a digest covers of a result. A cell that is not queried counts without its value.

    If such a cell is older than its row's INSERT it does not count at all, as the row exists without it.
    """
    queried = command.queried or ()

    def skipped(cells: dict[bytes, Cell], since: int) -> dict[bytes, Cell]:
        return {path: replace(cell, value=b"") for path, cell in cells.items() if cell.timestamp >= since}

    def of_row(row: Row) -> Row:
        since = row.liveness.timestamp if row.liveness else -(1 << 63)
        cells = {
            name: cell if name in queried else Cell(cell.timestamp, cell.kind, cell.dies_at, 0, b"")
            for name, cell in row.cells.items()
            if cell.timestamp >= since or name in queried
        }
        collections = row.collections and {
            name: kept
            for name, held in row.collections.items()
            if (
                kept := held if name in queried else Elements(skipped(held.cells, since), held.deletion)
            ).cells
            or kept.deletion
        }
        return Row(row.position, row.clustering, cells, row.liveness, row.deletion, collections)

    fragments = []
    for fragment in result.fragments:
        held = fragment.partition
        static = held.static and (
            of_row(held.static) if command.static_rows else _only(held.static, queried, queried)
        )
        partition = Partition(
            held.key, [*map(of_row, held.rows)], held.deletion, held.range_tombstones, static
        )
        if not partition.is_empty() or fragment.cut is not None:
            fragments.append(Fragment(partition, fragment.cut))
    return ReadResult(fragments, result.more)


def as_repaired(partition: Partition, table: Table, command: ReadCommand) -> Partition:
    """Returns the part of a partition that read repair may send.

    That is the queried cells, the rows' liveness and all deletions, also those of other fetched collections.
    """
    fetched = fetched_cells(table, command)
    queried = fetched if command.queried is None else command.queried

    def of_row(row: Row) -> Row | None:
        return _only(_within_paths(row, command.queried_paths), queried, fetched)

    rows = [kept for row in partition.rows if (kept := of_row(row))]
    return replace(partition, rows=rows, static=partition.static and of_row(partition.static))


def _within_paths(row: Row, ranges: Sequence[PathRange]) -> Row:
    collections = {}
    for name, elements in row.collections.items():
        if own := [each for each in ranges if each.cell_name == name]:
            cells = {
                path: cell for path, cell in elements.cells.items() if any(each.holds(path) for each in own)
            }
            elements = Elements(cells, elements.deletion)
        if elements.cells or elements.deletion:
            collections[name] = elements
    return replace(row, collections=collections)


def _only(row: Row, queried: Container[str], fetched: Container[str]) -> Row | None:
    cells = {name: cell for name, cell in row.cells.items() if name in queried}
    collections = {
        name: elements if name in queried else Elements({}, elements.deletion)
        for name, elements in row.collections.items()
        if name in queried or (name in fetched and elements.deletion)
    }
    if cells or collections or row.liveness or row.deletion:
        return replace(row, cells=cells, collections=collections)
    return None
