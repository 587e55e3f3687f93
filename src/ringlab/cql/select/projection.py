"""Computes the result of a SELECT without aggregates, a column at a time."""

from collections.abc import Iterator
from itertools import repeat

from ringlab.cql.plans import Binding
from ringlab.cql.select.column_selectors import column_reader
from ringlab.cql.select.result_rows import Column
from ringlab.cql.select.selection import Selection
from ringlab.model.cells import Row
from ringlab.model.results import Values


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

    def rows(self, keys: list[bytes], rows: list[Row], binding: Binding) -> Iterator[Values]:
        """`keys` has the partition key of each row."""
        read = {name: reader(keys, rows, binding) for name, reader in self._readers.items()}
        columns: list[Column] = [
            map(select, zip(keys, rows, strict=True), repeat(binding)) if name is None else read[name]
            for name, select in self._items
        ]
        return self._rows_of(columns)
