"""Holds the rows of a SELECT against the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from tests.swarm.failure import Failure
from tests.swarm.model.cells import Partition, matches
from tests.swarm.model.history import ROW_MARKER
from tests.swarm.tables import KEYS, STATIC, Column
from tests.swarm.values import FROZEN_USER_TYPE, USER_TYPE, elements_of, stem


@dataclass(frozen=True)
class Filter:
    column: Column
    element: object
    value: object


@dataclass(frozen=True)
class Query:
    """Which rows a SELECT asks for."""

    keys: Sequence[int] = KEYS
    rows: Sequence[int] | None = None  # None for whole partitions.
    filter: Filter | None = None
    partial: bool = False  # It may leave out rows that exist, as LIMIT does.


class Judge:
    def __init__(self, model, read, columns):
        self._model, self._read, self._columns = model, read, columns
        self._partitions = {}

    def rows(self, query, rows):
        table = self._read.table
        asked = table.rows if query.rows is None else query.rows
        width = len(table.partition_key) + len(table.clustering)
        shown = {}
        for row in rows:
            key, number = table.locate(list(row[:width]))
            if key not in query.keys or number not in (*asked, STATIC) or (key, number) in shown:
                raise Failure("a row that was not asked for, or a row twice", f"{row} in {table.name}")
            shown[key, number] = row._asdict()
        for (key, number), values in shown.items():
            self._present(key, number, values, query.filter)
        for key in () if query.partial else query.keys:
            is_empty = query.rows is None and not any(each == key for each, _ in shown)
            for number in [*asked, *[STATIC] * is_empty]:
                if (key, number) not in shown:
                    self._absent(key, number, query.filter)

    def sees(self, column):
        """Whether the column was the same one before and after the read."""
        return column in self._columns

    def nulls_elsewhere(self, query, column, rows):
        """The rows are all those that have a value in the column."""
        table = self._read.table
        shown = {table.locate(list(row[: len(table.partition_key) + len(table.clustering)])) for row in rows}
        for key in query.keys:
            for row in table.rows:
                if (key, row) not in shown:
                    self._column(key, row, column, {})

    def count(self, query, count):
        """Of the rows of whole partitions. One with only static values counts as one row."""
        least = most = 0
        for key in query.keys:
            rows = [self._existence(key, row) for row in (STATIC, *self._read.table.rows)]
            least += max(rows[0][0], sum(must for must, _ in rows[1:]))
            most += max(rows[0][1], sum(may for _, may in rows[1:]))
        self._model.counts["values judged"] += 1
        if not least <= count <= most:
            raise Failure("a wrong count", f"{count} in {self._read.table.name}, not {least} to {most}")

    def condition(self, key, row, exists):
        """What a transaction found."""
        must, may = self._existence(key, row)
        self._model.counts["values judged"] += 1
        if not must <= exists <= may:
            raise Failure("a wrong condition", f"key {key}, row {row} of {self._read.table.name}")

    def _partition(self, key):
        if key not in self._partitions:
            self._partitions[key] = Partition(self._model, self._read, key)
        return self._partitions[key]

    def _existence(self, key, row):
        """Whether a row must exist, and whether it may."""
        partition = self._partition(key)
        cells = [[value for value, _ in partition.outcomes(row, *cell)] for cell in partition.cells(row)]
        visible = {ROW_MARKER, *(column.identity for column in self._columns)}
        must = any(
            None not in values and column in visible and not isinstance(element, str)
            for (column, element), values in zip(partition.cells(row), cells, strict=True)
        )
        return must, any(value is not None for values in cells for value in values)

    def _present(self, key, row, values, wanted):
        for column in self._columns:
            if column.name in values:
                elements = elements_of(column.type, values[column.name])
                self._column(key, STATIC if column.static else row, column, elements)
                if wanted and wanted.column == column and elements.get(wanted.element) != wanted.value:
                    raise Failure("a row that does not match the filter", values)
        if not self._existence(key, row)[1]:
            raise Failure("a deleted row returned", f"{values} in {self._read.table.name}")

    def _absent(self, key, row, wanted):
        if wanted is None:
            self._cell(key, row, ROW_MARKER, None, None)
            for column in self._columns:
                if column.static == (row == STATIC):
                    self._column(key, row, column, {})
        elif not wanted.column.static and not self._read.table.is_counter:  # No replica may hold the total.
            outcomes = self._partition(key).outcomes(row, wanted.column.identity, wanted.element)
            self._model.counts["values judged"] += 1
            if all(value == wanted.value for value, _ in outcomes):
                raise Failure("a filter missed a row", f"key {key}, row {row} of {self._read.table.name}")

    def _column(self, key, row, column, elements):
        fields = [stem(name) for name in column.fields]
        for element in dict.fromkeys([*self._partition(key).elements(row, column.identity), *elements]):
            if column.type is not USER_TYPE or element in fields:
                frozen_fields = fields if column.type is FROZEN_USER_TYPE else None
                self._cell(key, row, column.identity, element, elements.get(element), frozen_fields)

    def _cell(self, key, row, column, element, shown, fields=None):
        partition = self._partition(key)
        history = partition.history(row, column, element)
        if shown is None and not history:
            return
        outcomes = partition.outcomes(row, column, element)
        excuses = [excuse for value, excuse in outcomes if matches(value, shown, fields)]
        if not excuses:
            read = self._read
            where = f"{read.table.name}, key {key}, row {row}, column {column}, element {element}"
            details = f"{read.node} at {read.level} shows {shown!r} in {where}"
            raise Failure(_broken(shown, history), "\n    ".join([details, *map(_line, history)]))
        self._model.counts["values judged"] += 1
        if None not in excuses:
            self._model.counts[f"excused: {excuses[0]}"] += 1


def _broken(shown, history):
    if shown is None:
        return "an acknowledged write is lost"
    if any(value == shown for _, value in history):
        return "a deleted or overwritten value returned"
    return "a value that was never written there"


def _line(entry):
    write, value = entry
    return f"{write}: {'deletes' if value is None else repr(value):.60}"
