"""Gathers the cells that one statement writes to one row."""

from collections.abc import Iterator
from itertools import count
from typing import Final, TypeVar

from msgspec.structs import astuple

from ringlab.cql.plans import Binding
from ringlab.model.cells import INCREMENT, Cell, Deletion, Elements, Row, in_order_of_path
from ringlab.model.multi_cell import list_path
from ringlab.model.reconcile import merge_rows

# A list is ordered by the times in its cells' paths. A prepend reflects the time about this instant, the
# start of 2010, so that each later prepend sorts earlier.
_MIRROR_US: Final = 1_262_304_000_000_000

Key = TypeVar("Key", str, bytes)


class RowWriter:
    """Collects the cells and deletions that one statement's operations make in one row."""

    def __init__(
        self, binding: Binding, timestamp: int, ttl: int, stored: Row | None, appended: Iterator[bytes] | None
    ) -> None:
        self.binding = binding
        self._timestamp = timestamp
        self._ttl = ttl
        self._stored = stored
        self._appended = appended
        self._cells: dict[str, Cell] = {}
        self._elements: dict[str, dict[bytes, Cell]] = {}
        self._deletions: dict[str, Deletion] = {}

    def set(self, name: str, value: bytes | None) -> None:
        self._keep_winner(self._cells, name, value)

    def set_element(self, name: str, path: bytes, value: bytes | None) -> None:
        self._keep_winner(self._elements.setdefault(name, {}), path, value)

    def set_elements(self, name: str, elements: list[tuple[bytes, bytes]]) -> None:
        """Sets many elements, given the path and the value of each."""
        timestamp, kind, dies_at, written_at, _ = astuple(
            Cell.written(b"", self._timestamp, self.binding.now, self._ttl)
        )
        cells = {path: Cell(timestamp, kind, dies_at, written_at, value) for path, value in elements}
        if self._elements.get(name) or len(cells) < len(elements):  # Some writes may meet in one cell.
            for path, value in elements:
                self.set_element(name, path, value)
        elif cells:
            self._elements[name] = cells

    def increment(self, name: str, delta: int) -> None:
        if name in self._cells:
            delta += int.from_bytes(self._cells[name].value)
        self._cells[name] = Cell(self._timestamp, INCREMENT, 0, 0, (delta % 2**64).to_bytes(8))

    def clear(self, name: str, *, overwriting: bool) -> None:
        """Deletes every element.

        An overwrite deletes one microsecond earlier, so that its new cells survive.
        """
        self._elements.setdefault(name, {})
        self._deletions[name] = Deletion(self._timestamp - overwriting, self.binding.now)

    def paths_at_end(self) -> Iterator[bytes]:
        return self._appended or _paths(self.binding.next_micros(), self.binding.coordinator)

    def paths_at_start(self) -> Iterator[bytes]:
        return _paths(2 * _MIRROR_US - self.binding.next_micros(), self.binding.coordinator)

    def current(self) -> Row:
        """Returns the row as it was read, with this statement's changes so far."""
        stored = self._stored or Row(b"", (), {})
        written = self.row(stored.position, stored.clustering, None)
        return merge_rows(stored, written) if written else stored

    def row(self, position: bytes, clustering: tuple[bytes, ...], liveness: Cell | None) -> Row | None:
        collections = {}
        for name, cells in self._elements.items():
            deletion = self._deletions.get(name)
            shadowed = deletion is not None and deletion.timestamp == self._timestamp
            collections[name] = Elements({} if shadowed else in_order_of_path(cells.copy()), deletion)
        if not (self._cells or collections or liveness):
            return None
        return Row(position, clustering, dict(self._cells), liveness, None, collections)

    def _keep_winner(self, cells: dict[Key, Cell], key: Key, value: bytes | None) -> None:
        """Two writes to one cell share a timestamp, so the usual tie-break decides, not their order."""
        cell = Cell.written(value, self._timestamp, self.binding.now, self._ttl)
        cells[key] = max(cell, cells.get(key, cell))


def _paths(micros: int, coordinator: str) -> Iterator[bytes]:
    return (list_path(micros, sequence, coordinator) for sequence in count())
