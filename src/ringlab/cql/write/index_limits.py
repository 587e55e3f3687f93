"""Refuses a value that is too large for a legacy index, which Cassandra stores with the value as its key."""

from typing import Final

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.cells import Partition, Row
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import live_items
from ringlab.model.schema.tables import Index, Table
from ringlab.ring.token import split_key

_ENTRY_BYTES: Final = 6  # The bytes that are added to join a map's key and value into one index key.


def check_indexed_values(table: Table, partition: Partition) -> None:
    for index in table.indexes:
        static = table.columns[index.column].kind == "static"
        for row in [partition.static] if static else partition.rows:
            sizes = _term_sizes(table, index, partition.key, row) if row and index.is_legacy else ()
            for size in sizes:
                if size >= MAX_KEY_BYTES:
                    raise InvalidRequest(
                        f"Cannot index value of size {size} for index {index.name} on "
                        f"{table.keyspace}.{table.name}({index.column}) "
                        f"(maximum allowed size={MAX_KEY_BYTES})"
                    )


def _term_sizes(table: Table, index: Index, key: bytes, row: Row) -> list[int]:
    column = table.columns[index.column]
    if column.kind == "partition_key":
        return [len(split_key(key, len(table.partition_key))[column.position])]
    if column.kind == "clustering":
        return [len(row.clustering[column.position])]
    if column.cell_name not in row.collections:
        return [len(cell.value)] if (cell := row.cells.get(column.cell_name)) else []
    items = live_items(column.type, row.collections[column.cell_name], 0)
    if index.target == "entries":
        return [len(item.key or b"") + len(item.value) + _ENTRY_BYTES for item in items]
    return [len(item.key or b"" if index.target == "keys" else item.value) for item in items]
