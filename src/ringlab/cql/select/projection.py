"""Computes the result of a SELECT without aggregates, a column at a time."""

import math
from collections.abc import Iterator
from itertools import repeat

from ringlab.cql.plans import Binding
from ringlab.cql.select.column_selectors import column_reader
from ringlab.cql.select.result_rows import Column
from ringlab.cql.select.row_batch import RowBatch, batch_reader
from ringlab.cql.select.selection import Selection
from ringlab.model.cells import Row
from ringlab.model.results import Values
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import Scalar

_LEAST_ROW_BYTES = 100  # Any row takes more memory than this. As JSON it also repeats the columns' names.
_JSON_GROWTH = 6  # The escape of a control character takes six bytes, and no scalar grows by more.


class Projection:
    """Turns live rows into the rows of a result."""

    def __init__(self, selection: Selection) -> None:
        stored, key_columns = selection.stored_columns(), len(selection.scope.table.partition_key)
        # A stored column is read once, however often it is selected.
        self._readers = {each.name: column_reader(each, key_columns) for each in stored if each}
        selectors = selection.compile_all(selection.of_row)
        self._items = [
            (each.name if each else None, select) for each, select in zip(stored, selectors, strict=True)
        ]
        self._rows_of = selection.row_maker()
        # If this is set, each value of the result is one that the rows hold, and takes no more memory.
        self.shares_values = all(stored) and not selection.is_json
        # The result takes at most this many times the memory of the rows and their keys.
        self.growth = math.inf
        if self.shares_values:
            self.growth = len(stored)
        elif all(each and isinstance(each.type, Scalar) for each in stored):
            self.growth = _JSON_GROWTH * (len(stored) + selection.name_lengths() / _LEAST_ROW_BYTES)
        # If this is set, `of_batch` can read ColumnRows that have these columns.
        self.columns: list[ColumnMetadata] | None = None
        if all(each and each.kind != "static" for each in stored):
            by_name = {each.name: each for each in stored if each}
            self.columns = [each for each in by_name.values() if each.kind != "partition_key"]
            self._batch_readers = {name: batch_reader(each, key_columns) for name, each in by_name.items()}

    def of_batch(self, batch: RowBatch, binding: Binding) -> Iterator[Values]:
        read = {name: reader(batch, binding) for name, reader in self._batch_readers.items()}
        return self._rows_of([read[name] for name, _ in self._items if name is not None])

    def rows(self, keys: list[bytes], rows: list[Row], binding: Binding) -> Iterator[Values]:
        """`keys` has the partition key of each row."""
        read = {name: reader(keys, rows, binding) for name, reader in self._readers.items()}
        columns: list[Column] = [
            map(select, zip(keys, rows, strict=True), repeat(binding)) if name is None else read[name]
            for name, select in self._items
        ]
        return self._rows_of(columns)
