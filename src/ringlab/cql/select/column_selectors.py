"""The selectors that read a row: a column's value, and the write times and TTLs of its cells."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import TypeVar

from ringlab.cql.plans import Binding
from ringlab.model.cells import EXPIRING, LIVE, Cell, Row
from ringlab.model.multi_cell import live_items, value_of
from ringlab.model.results import Values
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import BIGINT, ListOf, UserType
from ringlab.ring.token import split_key

Source = TypeVar("Source")
Selector = Callable[[Source, Binding], bytes | None]
KeyedRow = tuple[bytes, Row]  # A partition key, and one of that partition's rows.
# Gives a value for each of some rows, which come with their partitions' keys.
ColumnReader = Callable[[list[bytes], list[Row], Binding], Values]
Cells = Callable[[KeyedRow, Binding], Sequence[Cell | None]]

_TIMES = ListOf(BIGINT)  # Unlike a list that is stored, one that is selected may hold nulls.


def column_value(column: ColumnMetadata, key_columns: int) -> Selector[KeyedRow]:
    """Everything that a SELECT computes from a column starts from this value, so a mask hides all of that."""
    stored = _stored_value(column, key_columns)
    if column.mask is None:
        return stored
    from ringlab.cql.functions.masks import function_of  # Loaded on first use.

    mask, arguments = function_of(column), column.mask.arguments

    def value(source: KeyedRow, binding: Binding) -> bytes | None:
        clear = stored(source, binding)
        return mask(binding, [clear, *arguments]) if binding.masks else clear

    return value


def _stored_value(column: ColumnMetadata, key_columns: int) -> Selector[KeyedRow]:
    name, position = column.cell_name, column.position
    if column.kind == "clustering":  # A partition that has only static cells shows a row with no clustering.
        return lambda source, _: clustering[position] if (clustering := source[1].clustering) else None
    if column.kind == "partition_key" and key_columns == 1:
        return lambda source, _: source[0]
    if column.kind == "partition_key":
        return lambda source, _: split_key(source[0], key_columns)[position]
    if not column.has_one_cell:
        return lambda source, binding: value_of(column, source[1], binding.now)

    def value(source: KeyedRow, binding: Binding) -> bytes | None:
        cell = source[1].cells.get(name)
        return cell.value if cell is not None and (cell.kind == LIVE or cell.is_live(binding.now)) else None

    return value


def column_reader(column: ColumnMetadata, key_columns: int) -> ColumnReader:
    """Does for many rows what `_stored_value` does for one, and for most columns saves a call for each."""
    name, position = column.cell_name, column.position
    if column.kind == "clustering":
        return lambda _, rows, __: [row.clustering[position] if row.clustering else None for row in rows]
    if column.kind == "partition_key" and key_columns == 1:
        return lambda keys, _, __: list(keys)
    if not column.has_one_cell:
        select = _stored_value(column, key_columns)
        return lambda keys, rows, binding: list(map(select, zip(keys, rows, strict=True), repeat(binding)))
    return lambda _, rows, binding: [
        cell.value
        if (cell := row.cells.get(name)) is not None and (cell.kind == LIVE or cell.is_live(binding.now))
        else None
        for row in rows
    ]


def column_cells(column: ColumnMetadata) -> Cells:
    """Returns a function that gives the column's live cells in order, with None for a missing field."""
    name, type = column.cell_name, column.type

    def single(source: KeyedRow, binding: Binding) -> list[Cell | None]:
        cell = source[1].cells.get(name)
        return [cell] if cell and cell.is_live(binding.now) else []

    def several(source: KeyedRow, binding: Binding) -> list[Cell | None]:
        elements = source[1].collections.get(name)
        items = live_items(type, elements, binding.now) if elements else []
        if not (items and isinstance(type, UserType)):
            return [cell for *_, cell in items]
        by_field = {int.from_bytes(path): cell for path, *_, cell in items}
        return [by_field.get(number) for number in range(len(type.fields))]

    return several if type.multi_cell else single


def cell_property(function: str, cells_of: Cells, as_list: bool) -> Selector[KeyedRow]:
    def of_cell(cell: Cell | None, now: int) -> bytes | None:
        if cell is None:
            return None
        if function != "ttl":
            return cell.timestamp.to_bytes(8, signed=True)
        return (cell.dies_at - now).to_bytes(4) if cell.kind == EXPIRING else None

    def select(source: KeyedRow, binding: Binding) -> bytes | None:
        cells = cells_of(source, binding)
        if not cells:
            return None
        if as_list:
            return _TIMES.pack([of_cell(cell, binding.now) for cell in cells])
        return of_cell(max(filter(None, cells), default=None), binding.now)

    return select
