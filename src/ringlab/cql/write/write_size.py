"""Measures how much a request writes.

It counts as Cassandra does, so that the same batches pass its limits.
"""

from collections.abc import Iterable
from typing import Final

from ringlab.model.cells import EXPIRING, INCREMENT, Cell, Partition, Row
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import keys_at
from ringlab.model.schema.tables import Table

# IN and batches repeat values, so a short request could otherwise write any amount.
MAX_WRITTEN_BYTES: Final = 32 << 20

# The bytes that Cassandra counts for each of these, apart from the user's data.
_PARTITION: Final = 8
_ROW: Final = 21
_CELL: Final = 20
_DELETION: Final = 12
_EXPIRY: Final = 12
_COUNTER_SHARD: Final = 36
_LIST_PATH: Final = 16


def check_written(size: int) -> None:
    if size > MAX_WRITTEN_BYTES:
        raise InvalidRequest(
            f"The request writes too much: ringlab's limit is {MAX_WRITTEN_BYTES >> 20} MiB, "
            "over all the rows of an IN or a batch"
        )


def collect(written: Iterable[tuple[Table, Partition]]) -> list[tuple[Table, Partition]]:
    """Lists the partitions that a batch writes.

    It raises as soon as they are too large, before making more.
    """
    collected, size = [], 0
    for table, partition in written:
        check_written(size := size + len(partition.key) + partition_size(table, partition))
        collected.append((table, partition))
    return collected


def partition_size(table: Table, partition: Partition) -> int:
    size = _PARTITION + (_row_size(table, partition.static) if partition.static else _ROW)
    for row in partition.rows:
        size += _row_size(table, row)
    if partition.range_tombstones:
        size += 4
    for each in partition.range_tombstones:
        size += _DELETION + sum(map(len, table.values_at(each.start) + table.values_at(each.end)))
    return size


def _row_size(table: Table, row: Row) -> int:
    size = _ROW + sum(map(len, row.clustering)) + _size_of_cells(row.cells.values())
    if row.liveness and row.liveness.kind == EXPIRING:
        size += _EXPIRY
    for name, elements in row.collections.items():
        size += _DELETION + _size_of_cells(elements.cells.values())
        keys = keys_at(table.columns_by_cell_name[name].type, [*elements.cells])
        size += sum(_LIST_PATH if key is None else len(key) for key in keys)
    return size


def _size_of_cells(cells: Iterable[Cell]) -> int:
    size = 0
    for cell in cells:
        size += _CELL + (_COUNTER_SHARD if cell.kind == INCREMENT else len(cell.value))
    return size
