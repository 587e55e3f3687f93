"""Makes the rows that a node itself writes to the replicated system keyspaces."""

from collections.abc import Mapping
from typing import Final
from uuid import UUID

from ringlab.model.cells import Cell, Elements, Row
from ringlab.model.multi_cell import cells_of
from ringlab.model.schema.tables import Table

_EPOCH_TICKS: Final = 0x01B21DD213814000  # A timeuuid counts 100 ns ticks from 1582.


def timeuuid(unix_ticks: int, tail: int) -> UUID:
    high, middle, low = (ticks := unix_ticks + _EPOCH_TICKS) >> 48, ticks >> 32 & 0xFFFF, ticks & 0xFFFFFFFF
    return UUID(int=low << 96 | middle << 80 | high << 64 | tail % 2**62, version=1)


def expiring_row(
    table: Table, clustering: tuple[bytes, ...], record: Mapping[str, object], timestamp: int, ttl: int
) -> Row:
    """`record` has the values of the regular columns. The TTL runs from the timestamp."""

    def cell(value: bytes) -> Cell:
        return Cell.written(value, timestamp, timestamp // 1_000_000, ttl)

    cells, collections = {}, {}
    for name, value in record.items():
        type = table.columns[name].type
        if not type.multi_cell:
            cells[name] = cell(type.encode(value))
        elif value:
            collections[name] = Elements({path: cell(v) for path, v in cells_of(type, type.encode(value))})
    return Row(table.position(clustering), clustering, cells, cell(b""), collections=collections)
