"""Holds rows of several partitions together, so that a column can be read from all of them in one pass."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import cast

from ringlab.cql.plans import Binding
from ringlab.cql.select.column_selectors import column_reader
from ringlab.model.cells import ColumnRows, Row
from ringlab.model.results import Values
from ringlab.model.schema.tables import ColumnMetadata

Rows = list[Row] | ColumnRows

NO_ROW = Row(b"", (), {})  # It will do for reading the columns of a partition key.


class RowBatch:
    """Some runs of rows. A *run* is consecutive rows of one group."""

    def __init__(self, check_size: Callable[[int], None] = lambda size: None) -> None:
        """`check_size` is called with the bytes of computed values held so far, and raises if too many."""
        self.check_size = check_size
        self.kept = 0
        self.keys: list[bytes] = []  # The partition key of each row.
        self.parts: list[Rows] = []
        self.starts: list[int] = []  # The index of the row at which each run starts.

    def add(self, key: bytes, rows: Rows, opens: bool) -> None:
        """Adds one or more rows. They start a new run if `opens`, and otherwise continue the last."""
        if opens:
            self.starts.append(len(self.keys))
        self.keys += [key] * len(rows)
        self.parts.append(rows)

    @cached_property
    def has_column_rows(self) -> bool:
        return ColumnRows in map(type, self.parts)

    @cached_property
    def rows(self) -> list[Row]:
        """All the rows, once they have been added. None of them may be ColumnRows."""
        return list(chain.from_iterable(cast("list[list[Row]]", self.parts)))

    def runs(self) -> list[slice]:
        return list(map(slice, self.starts, [*self.starts[1:], None]))


BatchReader = Callable[[RowBatch, Binding], Values]


def batch_reader(column: ColumnMetadata, key_columns: int) -> BatchReader:
    read, name = column_reader(column, key_columns), column.values_name

    def values(batch: RowBatch, binding: Binding) -> Values:
        if not batch.has_column_rows:
            return read(batch.keys, batch.rows, binding)
        if column.kind == "partition_key":
            return read(batch.keys, [NO_ROW] * len(batch.keys), binding)
        found: Values = []
        for part in batch.parts:
            found += part.values(name) if isinstance(part, ColumnRows) else read([], part, binding)
        return found

    return values
