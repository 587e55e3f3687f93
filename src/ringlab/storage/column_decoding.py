"""Decodes a few columns of encoded, all-live rows. That makes far fewer objects than decoding the rows."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, defstruct, msgpack

from ringlab.model.cells import ValuesByColumn, ValuesName
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import COUNTER

_UNDECODABLE = re.compile(r'["\\\x00-\x1f]')  # msgspec refuses these characters in the name of a field.


class _CellValue(Struct, frozen=True, array_like=True, gc=False):
    """Has the fields of a Cell. Its default stands for a cell that a row lacks."""

    timestamp: int = 0
    kind: int = 0
    dies_at: int = 0
    written_at: int = 0
    value: bytes | None = None


def can_decode(column: ColumnMetadata) -> bool:
    """Whether the column is a clustering one, or a regular one whose value is that of one cell."""
    if column.kind != "regular":
        return column.kind == "clustering"
    return not (column.type.multi_cell or column.type is COUNTER or _UNDECODABLE.search(column.cell_name))


class ColumnDecoder:
    """Its decoders give rows that have only a position, and the columns with these names."""

    def __init__(self, names: Sequence[ValuesName]) -> None:
        self._positions = [name for name in names if isinstance(name, int)]
        fields = {f"cell{number}": name for number, name in enumerate(names) if isinstance(name, str)}
        self._getters = {name: attrgetter(f"cells.{field}.value") for field, name in fields.items()}
        cells = defstruct(
            "Cells", [(each, _CellValue, _CellValue()) for each in fields], rename=fields, gc=False
        )
        clustering = tuple[bytes, ...] if self._positions else Raw
        parts: list[tuple[str, Any]] = [("position", bytes), ("clustering", clustering), ("cells", cells)]
        row: Any = defstruct("Row", parts if fields else parts[:2], array_like=True, gc=False)
        partition: Any = defstruct(
            "Partition", [("key", bytes), ("rows", list[row])], array_like=True, gc=False
        )
        self.rows = msgpack.Decoder(list[row]).decode
        self.partitions = msgpack.Decoder(list[partition]).decode

    def by_column(self, rows: list[Any]) -> ValuesByColumn:
        by_column: ValuesByColumn = {name: list(map(value, rows)) for name, value in self._getters.items()}
        for at in self._positions:
            by_column[at] = [row.clustering[at] if row.clustering else None for row in rows]
        return by_column


@lru_cache(maxsize=256)
def column_decoder(names: tuple[ValuesName, ...]) -> ColumnDecoder:
    """Takes the distinct `values_name`s of columns that `can_decode` allows."""
    return ColumnDecoder(names)
