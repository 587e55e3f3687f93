"""How large a value may be, for each kind of index to take it."""

from collections.abc import Iterator, Sequence
from typing import Final

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.cells import Partition, Row
from ringlab.model.elements import live_items
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema import Column, Index, Table
from ringlab.model.types.composite import Composite
from ringlab.ring.token import split_key

WARNING_TERM_BYTES: Final = 1 << 10  # Both are for storage-attached indexes.
FAILURE_TERM_BYTES: Final = 8 << 10
_ENTRY_BYTES: Final = 6  # What joins a map's key and value into one term.


def check_indexed_values(table: Table, partitions: Sequence[Partition]) -> Iterator[str]:
    """The warnings that the values earn. Raises if one is too large."""
    for index in table.indexes:
        column = table.columns[index.column]
        for partition in partitions:
            for row in [partition.static] if column.kind == "static" else partition.rows:
                for size in _term_sizes(table, index, partition.key, row) if row else ():
                    if size > WARNING_TERM_BYTES:
                        yield from _check(table, index, column, size)


def _term_sizes(table: Table, index: Index, key: bytes, row: Row) -> list[int]:
    column = table.columns[index.column]
    if column.kind == "partition_key":
        return [len(split_key(key, len(table.partition_key))[column.position])]
    if column.kind == "clustering":
        return [len(row.clustering[column.position])]
    if column.name not in row.collections:
        return [len(cell.value)] if (cell := row.cells.get(column.name)) else []
    items = live_items(column.type, row.collections[column.name], 0)
    if index.target == "entries":
        return [len(item.key or b"") + len(item.value) + _ENTRY_BYTES for item in items]
    return [len(item.key or b"" if index.target == "keys" else item.value) for item in items]


def _check(table: Table, index: Index, column: Column, size: int) -> Iterator[str]:
    if not index.sai:
        if size >= MAX_KEY_BYTES:
            raise InvalidRequest(
                f"Cannot index value of size {size} for index {index.name} on "
                f"{table.keyspace}.{table.name}({column.name}) (maximum allowed size={MAX_KEY_BYTES})"
            )
        return
    frozen = isinstance(column.type, Composite) and not column.type.multi_cell
    fails = size > FAILURE_TERM_BYTES
    level, limit = ("failure", FAILURE_TERM_BYTES) if fails else ("warning", WARNING_TERM_BYTES)
    message = (
        f"Guardrail sai_{'frozen' if frozen else 'string'}_term_size violated: "
        f"Value of column '{column.name}' has size {size}, this exceeds the "
        f"{level} threshold of {limit}."
    )
    if fails:
        raise InvalidRequest(message)
    yield message
