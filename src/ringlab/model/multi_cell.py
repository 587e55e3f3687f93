"""Splits a collection or user-defined type that is not frozen into one cell for each element, and joins it.

A cell's *path* says which element it is, and paths sort as the elements do.

| Type | Path | The cell's value |
|---|---|---|
| set | the element's sort key, its bytes, and their length | empty |
| map | the key's sort key, its bytes, and their length | the value |
| list | when and by which coordinator it was added, and a length of zero | the element |
| user-defined | the field's index, in two bytes | the field |
"""

from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from ringlab.model.cells import COUNTER, Cell, Elements, Row
from ringlab.model.counters import total
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import CqlType, ListOf, MapOf, SetOf, UserType


class CollectionItem(NamedTuple):
    """One element of a collection, with the cell that stores it."""

    path: bytes
    key: bytes | None  # None in a list. A set's element is both its key and its value.
    value: bytes
    cell: Cell


def path_of(type: CqlType, key: bytes) -> bytes:
    """Returns the path for a set's element, a map's key, or a field's index."""
    if isinstance(type, UserType):
        return key
    assert isinstance(type, SetOf | MapOf)
    key_type = type.key if isinstance(type, MapOf) else type.element
    return key_type.sort_key(key) + key + len(key).to_bytes(4)


def list_path(micros: int, sequence: int, coordinator: str) -> bytes:
    """Returns the path of a list's element. A prepend passes negative numbers, which sort first.

    Two coordinators may add elements in the same microsecond, and neither must overwrite the other's.
    """
    when = (micros + (1 << 63)).to_bytes(8) + (sequence + (1 << 31)).to_bytes(4)
    return when + crc32(coordinator.encode()).to_bytes(4) + bytes(4)


def key_at(type: CqlType, path: bytes) -> bytes | None:
    if isinstance(type, ListOf):
        return None
    return path if isinstance(type, UserType) else path[-4 - int.from_bytes(path[-4:]) : -4]


def element_at(path: bytes) -> bytes:
    """Returns the part of a path that is the same for equal keys, such as the decimals 1.0 and 1.00."""
    return path if len(path) == 2 else path[: -4 - int.from_bytes(path[-4:])]


def pairs_of(type: CqlType, value: bytes) -> list[tuple[bytes | None, bytes]]:
    """Splits a whole value into keys and values, as a `CollectionItem` has them. Null fields are left out."""
    assert isinstance(type, ListOf | SetOf | MapOf | UserType)
    parts = type.unpack(value) if value else []
    if isinstance(type, UserType):
        return [(index.to_bytes(2), part) for index, part in enumerate(parts) if part is not None]
    if isinstance(type, MapOf):
        return [(key, part) for key, part in zip(parts[::2], parts[1::2], strict=True) if part is not None]
    return [(part if isinstance(type, SetOf) else None, part) for part in parts if part is not None]


def cells_of(type: CqlType, value: bytes, paths: Iterable[bytes] | None = None) -> list[tuple[bytes, bytes]]:
    """Returns each element's path and cell value. A list takes its paths from `paths`."""
    pairs = pairs_of(type, value)
    if isinstance(type, ListOf):
        assert paths is not None
        return [(path, element) for (_, element), path in zip(pairs, paths, strict=False)]
    is_set = isinstance(type, SetOf)
    return [(path_of(type, key or b""), b"" if is_set else element) for key, element in pairs]


def item_of(type: CqlType, path: bytes, cell: Cell) -> CollectionItem:
    key = key_at(type, path)
    return CollectionItem(path, key, (key or b"") if isinstance(type, SetOf) else cell.value, cell)


def live_items(type: CqlType, elements: Elements | None, now: int) -> list[CollectionItem]:
    """Returns the elements that are neither deleted nor expired, in order."""
    cells = sorted(elements.cells.items()) if elements else ()
    return [item_of(type, path, cell) for path, cell in cells if cell.is_live(now)]


def value_of(column: ColumnMetadata, row: Row, now: int) -> bytes | None:
    """Returns the wire value of a regular or static column. A collection with no live element is null."""
    cell = row.cells.get(column.cell_name)
    if cell is not None:
        if cell.kind == COUNTER:
            return total(cell.value).to_bytes(8, signed=True)
        return cell.value if cell.is_live(now) else None
    elements = row.collections.get(column.cell_name)
    if elements is None or not (items := live_items(column.type, elements, now)):
        return None
    type = column.type
    if isinstance(type, UserType):
        fields = {int.from_bytes(item.path): item.value for item in items}
        return type.pack([fields.get(index) for index in range(len(type.fields))])
    if isinstance(type, MapOf):
        return type.pack([part for item in items for part in (item.key or b"", item.value)])
    assert isinstance(type, ListOf | SetOf)
    return type.pack([item.value for item in items])
