"""Turns the change of one base row into changes of a view's rows, by Cassandra's rules.

A view's row is called an *entry*. It copies the base row's cells, with their timestamps and TTLs. What is
hard is to say when the entry exists, and its `liveness` does that:

- If the view's key has a regular column of the base, the liveness has that cell's timestamp and TTL.
- Otherwise it covers the base row's liveness, and the cells that the view does not select.

An entry is removed by an *expired liveness*, which is a tombstone in place of its liveness. A deletion of the
row would not do. It would also hide the older cells that the entry needs again if the value comes back.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import cast
from weakref import WeakKeyDictionary

from ringlab.model.cells import AFTER, EXPIRING, LIVE, TOMBSTONE, Cell, Elements, Row
from ringlab.model.read_command import Filter, Operator, row_test
from ringlab.model.schema.tables import Table
from ringlab.ring.token import join_key, split_key
from ringlab.storage.errors import StorageError

_NO_TIMESTAMP = -(1 << 63)
_MAX_KEY_BYTES = 65_535

ViewEntry = tuple[bytes, Row]  # A partition key of the view, and a row of that partition.


class ViewUpdateGenerator:
    """Generates the updates of one view. Get one from `generator_for`."""

    def __init__(self, base: Table, view: Table) -> None:
        assert view.view is not None
        self.base = base
        self._view = replace(view)  # This is a copy, so that the cache does not keep its own key alive.
        self._definition = definition = view.view
        self._key_column = base.columns.get(definition.regular_key_column or "")
        self._selected = view.columns_by_cell_name
        self._selects_all = not definition.conditions and definition.slices == ((b"", AFTER),)
        # The base's columns that make up the view's primary key.
        self._key_columns = [base.columns[each.name] for each in view.partition_key + view.clustering]

    def selects(self, key: bytes, row: Row) -> bool:
        """Whether the view's WHERE clause admits the base row's primary key."""
        slices = self._definition.slices
        return any(start <= row.position < end for start, end in slices) and self._meets_conditions(key, row)

    @cached_property
    def _meets_conditions(self) -> Callable[[bytes, Row], bool]:
        names = {column.id: name for name, column in self.base.columns.items()}
        conditions = self._definition.conditions
        filters = [
            Filter(names[each.column_id], cast(Operator, each.operator), each.values) for each in conditions
        ]
        return row_test(replace(self.base, indexes=()), filters, now=0)

    def entries(self, key: bytes, existing: Row | None, merged: Row, now: int) -> Iterator[ViewEntry]:
        """Yields what must be written to the view when a base row changes from `existing` to `merged`."""
        if not (self._selects_all or self.selects(key, merged)):
            return
        old = existing if existing and self._has_entry(existing, now) else None
        if self._has_entry(merged, now):
            liveness = self._liveness(merged, now)
            if old and self._is_same_entry(old, merged):
                yield from self._entry(key, merged, liveness, merged, since=old)
                return
            yield from self._entry(key, merged, liveness, merged, since=None)
        if old:
            yield from self._entry(key, old, self._expired_liveness(old, merged, now), merged, since=old)

    def _has_entry(self, row: Row, now: int) -> bool:
        if self._key_column is None:
            return row.is_live(now)
        cell = row.cells.get(self._key_column.cell_name)
        return cell is not None and cell.is_live(now)

    def _is_same_entry(self, one: Row, other: Row) -> bool:
        if (column := self._key_column) is None:
            return True
        name, sort_key = column.cell_name, column.type.sort_key
        return sort_key(one.cells[name].value) == sort_key(other.cells[name].value)

    def _liveness(self, row: Row, now: int) -> Cell | None:
        if self._key_column:
            cell = row.cells[self._key_column.cell_name]
            return Cell(cell.timestamp, cell.kind, cell.dies_at, cell.written_at, b"")
        marker = row.liveness
        unselected = [cell for cell in self._unselected_cells(row) if cell.is_live(now)]
        if not unselected:
            return marker
        timestamp = max(cell.timestamp for cell in (*unselected, marker) if cell)
        if any(cell and cell.kind == LIVE for cell in (*unselected, marker)):
            return Cell(timestamp, LIVE, 0, 0, b"")
        last = max(unselected, key=lambda cell: cell.dies_at)
        if marker and marker.dies_at >= last.dies_at:
            return marker
        return Cell(timestamp, EXPIRING, last.dies_at, last.written_at, b"")

    def _expired_liveness(self, existing: Row, merged: Row, now: int) -> Cell | None:
        """Returns what removes the entry of `existing`, or None if the row's deletion is enough."""
        if self._key_column:
            timestamp = existing.cells[self._key_column.cell_name].timestamp
        else:
            covered = (existing.liveness, *self._unselected_cells(existing))
            timestamp = max((cell.timestamp for cell in covered if cell), default=_NO_TIMESTAMP)
        deleted_up_to = merged.deletion.timestamp if merged.deletion else _NO_TIMESTAMP
        return Cell(timestamp, TOMBSTONE, now, now, b"") if timestamp > deleted_up_to else None

    def _unselected_cells(self, row: Row) -> Iterator[Cell]:
        yield from (cell for name, cell in row.cells.items() if name not in self._selected)
        for name, elements in row.collections.items():
            if name not in self._selected:
                yield from elements.cells.values()

    def _entry(
        self, key: bytes, keyed_by: Row, liveness: Cell | None, merged: Row, since: Row | None
    ) -> Iterator[ViewEntry]:
        """Yields the entry that `keyed_by` has, with the cells of `merged` that `since` lacks."""
        old_cells, old_collections = (since.cells, since.collections) if since else ({}, {})
        cells = {
            name: cell
            for name, cell in merged.cells.items()
            if name in self._selected and cell != old_cells.get(name)
        }
        collections = merged.collections and {
            name: changed
            for name, elements in merged.collections.items()
            if name in self._selected and (changed := _changed_elements(elements, old_collections.get(name)))
        }
        if not (cells or collections or liveness or merged.deletion):
            return
        view, base_key = self._view, split_key(key, len(self.base.partition_key))
        values = [
            keyed_by.cells[column.cell_name].value
            if column.kind == "regular"
            else (base_key if column.kind == "partition_key" else keyed_by.clustering)[column.position]
            for column in self._key_columns
        ]
        partition_key, clustering = values[: (count := len(view.partition_key))], tuple(values[count:])
        if (size := max(sum(map(len, partition_key)), sum(map(len, clustering)))) > _MAX_KEY_BYTES:
            if keyed_by is not merged:  # The view never held this entry, so there is nothing to remove.
                return
            raise StorageError(f"a key of {size} bytes is too long for the view {view.cql_name}")
        row = Row(view.position(clustering), clustering, cells, liveness, merged.deletion, collections)
        yield join_key(partition_key), row


def _changed_elements(merged: Elements, existing: Elements | None) -> Elements | None:
    if existing is None:
        return merged
    cells = {path: cell for path, cell in merged.cells.items() if cell != existing.cells.get(path)}
    deletion = None if merged.deletion == existing.deletion else merged.deletion
    return Elements(cells, deletion) if cells or deletion else None


_GENERATORS: WeakKeyDictionary[Table, ViewUpdateGenerator] = WeakKeyDictionary()


def generator_for(base: Table, view: Table) -> ViewUpdateGenerator:
    generator = _GENERATORS.get(view)
    if generator is None or generator.base is not base:
        generator = _GENERATORS[view] = ViewUpdateGenerator(base, view)
    return generator
