"""Splits a collection or user-defined type that is not frozen into one cell for each element, and joins it.

A cell's *path* says which element it is, and paths sort as the elements do.

| Type | Path | The cell's value |
|---|---|---|
| set | the element's sort key, its bytes, and their length | empty |
| map | the key's sort key, its bytes, and their length | the value |
| list | when and by which coordinator it was added, and a length of zero | the element |
| user-defined | the field's index, in two bytes | the field |
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple
from zlib import crc32

from ringlab.model.cells import COUNTER, LIVE, Cell, Elements, Row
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
    return _paths_of(type, (key,))[0]


def _paths_of(type: CqlType, keys: Iterable[bytes]) -> list[bytes]:
    """Returns the paths for a set's elements, or for a map's keys."""
    sort_key = type.parameters[0].sort_key
    return [sort_key(key) + key + len(key).to_bytes(4) for key in keys]


def _keys_at(paths: Iterable[bytes]) -> list[bytes]:
    """Reverses `_paths_of`."""
    number_of = int.from_bytes
    return [path[-4 - (path[-1] if len(path) < 256 else number_of(path[-4:])) : -4] for path in paths]


def list_path(micros: int, sequence: int, coordinator: str) -> bytes:
    """Returns the path of a list's element. A prepend passes negative numbers, which sort first.

    Two coordinators may add elements in the same microsecond, and neither must overwrite the other's.
    """
    when = (micros + (1 << 63)).to_bytes(8) + (sequence + (1 << 31)).to_bytes(4)
    return when + crc32(coordinator.encode()).to_bytes(4) + bytes(4)


def keys_at(type: CqlType, paths: list[bytes]) -> Sequence[bytes | None]:
    """Returns the key of each element, as a `CollectionItem` has it."""
    if isinstance(type, ListOf):
        return [None] * len(paths)
    return paths if isinstance(type, UserType) else _keys_at(paths)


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


def cells_of(
    type: CqlType, value: bytes | list[bytes], paths: Iterable[bytes] | None = None
) -> list[tuple[bytes, bytes]]:
    """Returns each element's path and cell value. A collection may be given unpacked.

    A list takes its paths from `paths`.
    """
    if isinstance(value, list):
        parts = value
    elif isinstance(type, UserType):
        return [(index or b"", field) for index, field in pairs_of(type, value)]
    else:
        assert isinstance(type, ListOf | SetOf | MapOf)
        parts = type.unpack(value) if value else []
    if isinstance(type, MapOf):
        return list(zip(_paths_of(type, parts[::2]), parts[1::2], strict=True))
    if isinstance(type, SetOf):
        return list(zip(_paths_of(type, parts), repeat(b"")))
    assert paths is not None
    return [(path, element) for element, path in zip(parts, paths, strict=False)]


def items_at(type: CqlType, cells: dict[bytes, Cell], paths: list[bytes]) -> list[CollectionItem]:
    keys, held = keys_at(type, paths), [cells[path] for path in paths]
    values = [key or b"" for key in keys] if isinstance(type, SetOf) else [cell.value for cell in held]
    return list(map(CollectionItem, paths, keys, values, held))


def live_items(type: CqlType, elements: Elements | None, now: int) -> list[CollectionItem]:
    """Returns the elements that are neither deleted nor expired, in order."""
    return items_at(type, elements.cells, _live_paths(elements, now)) if elements else []


def _live_paths(elements: Elements, now: int) -> list[bytes]:
    return sorted([path for path, cell in elements.cells.items() if cell.kind == LIVE or cell.is_live(now)])


def value_of(column: ColumnMetadata, row: Row, now: int) -> bytes | None:
    """Returns the wire value of a regular or static column. A collection with no live element is null."""
    cell = row.cells.get(column.cell_name)
    if cell is not None:
        if cell.kind == COUNTER:
            return total(cell.value).to_bytes(8, signed=True)
        return cell.value if cell.is_live(now) else None
    elements = row.collections.get(column.cell_name)
    if elements is None or not (paths := _live_paths(elements, now)):
        return None
    type, cells = column.type, elements.cells
    if isinstance(type, SetOf):
        return type.pack(_keys_at(paths))
    values = [cells[path].value for path in paths]
    if isinstance(type, MapOf):
        entries = values * 2
        entries[::2], entries[1::2] = _keys_at(paths), values
        return type.pack(entries)
    if isinstance(type, UserType):
        fields = dict(zip(map(int.from_bytes, paths), values, strict=True))
        return type.pack([fields.get(index) for index in range(len(type.fields))])
    assert isinstance(type, ListOf)
    return type.pack(values)
