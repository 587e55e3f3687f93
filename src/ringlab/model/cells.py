"""Cells, rows and partitions: what replicas store and exchange.

Nothing here needs the schema. Values stay in their wire bytes, and a row is found in its partition by its
*position*: its clustering values, encoded so that comparing bytes gives the clustering order.
Instances are shared between memtables, replies and results, so none is changed once it is built.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Final

from msgspec import Raw, Struct

LIVE: Final = 0  # This and the next three are the kinds of cell.
EXPIRING: Final = 1  # The cell was written with a TTL.
TOMBSTONE: Final = 2
COUNTER: Final = 3  # The value holds shards, which merge. A tombstone beats it, whatever the timestamps.
INCREMENT: Final = 4  # An eight-byte delta on its way to the counter's leader. It is never stored.

MAX_TTL: Final = 20 * 365 * 86_400  # Seconds.

# No component of a position starts with this byte, so `prefix + AFTER` follows every row under `prefix`.
AFTER: Final = b"\xff"


class Cell(Struct, frozen=True, order=True, array_like=True, gc=False):
    """One version of one value, or its tombstone.

    The fields are in the order of Cassandra's rules for breaking ties, so last-write-wins is simply `max`.
    """

    timestamp: int  # Microseconds.
    kind: int
    dies_at: int  # Seconds: when it expires or was deleted. Zero for a live cell without a TTL.
    written_at: int  # Seconds, or zero like `dies_at`. It breaks a tie between equal expiries.
    value: bytes

    @staticmethod
    def written(value: bytes | None, timestamp: int, now: int, ttl: int = 0) -> "Cell":
        """Returns the cell that a write makes. Writing null makes a tombstone."""
        if value is None:
            return Cell(timestamp, TOMBSTONE, now, now, b"")
        if ttl:
            return Cell(timestamp, EXPIRING, now + ttl, now, value)
        return Cell(timestamp, LIVE, 0, 0, value)

    def is_live(self, now: int) -> bool:
        return self.kind == LIVE or (now < self.dies_at if self.kind == EXPIRING else self.kind != TOMBSTONE)


class Deletion(Struct, frozen=True, order=True, array_like=True, gc=False):
    """The deletion of a row, a range or a partition.

    It *shadows*, that is hides, whatever it covers that has a timestamp up to and including its own.
    """

    timestamp: int
    deleted_at: int  # Seconds. `gc_grace_seconds` is counted from this moment.


class Slice(Struct, frozen=True, order=True, array_like=True, gc=False):
    """The positions from `start` up to, and not including, `end`."""

    start: bytes
    end: bytes


ALL_ROWS: Final = Slice(b"", AFTER)


class RangeTombstone(Struct, frozen=True, array_like=True, gc=False):
    """The deletion of the rows whose positions run from `start` up to, and not including, `end`."""

    start: bytes
    end: bytes
    deletion: Deletion


class Elements(Struct, frozen=True, array_like=True, gc=False):
    """The cells of a collection or user-defined type that is not frozen. Each element merges on its own."""

    cells: dict[bytes, Cell]  # By path. Paths sort as the elements do; see `model.multi_cell`.
    deletion: Deletion | None = None


def in_order_of_path(cells: dict[bytes, Cell]) -> dict[bytes, Cell]:
    """Sorts the cells of a collection. Those that were written together are in order already."""
    paths = sorted(cells)
    return cells if paths == list(cells) else {path: cells[path] for path in paths}


class Row(Struct, frozen=True, array_like=True, gc=False):
    """One row of a partition. Its cells are keyed by the `cell_name` of their columns."""

    position: bytes
    clustering: tuple[bytes, ...]
    cells: dict[str, Cell]
    # An empty cell that INSERT writes, so that a row of nulls exists. Only in a view can it be a tombstone.
    liveness: Cell | None = None
    deletion: Deletion | None = None
    collections: dict[str, Elements] = {}

    def is_live(self, now: int, strict: bool = False) -> bool:
        """`strict` is the table's `has_strict_liveness`."""
        if (marker := self.liveness) is not None and (marker.kind == LIVE or marker.is_live(now)):
            return True
        if strict:
            return False
        for cell in self.all_cells():  # noqa: SIM110 (a generator takes three times as long)
            if cell.is_live(now):
                return True
        return False

    def all_cells(self) -> Iterable[Cell]:
        """Returns the row's cells, including those of its collections."""
        if not self.collections:
            return self.cells.values()
        return chain(self.cells.values(), *(each.cells.values() for each in self.collections.values()))

    def with_static(self, static: "Row") -> "Row":
        """Returns the row as a query sees it, with its partition's static columns added."""
        cells, collections = self.cells | static.cells, self.collections | static.collections
        return Row(self.position, self.clustering, cells, self.liveness, self.deletion, collections)


# *Column values* are one column's value in each of many consecutive rows.
ValuesName = str | int
ValuesByColumn = dict[ValuesName, list[bytes | None]]

POSITIONS = "\0"  # Names the rows' positions, which only ColumnRows that were decoded have.
NO_BYTES = Raw()  # In a list of encoded rows, this holds the place of a row that an earlier item includes.


class ColumnRows:
    """Live rows as the values of a few columns, which is all that most queries need.

    They are the rows from `first` up to and not including `beyond`, of lists that other rows may share.
    They stand among the rows of a partition that a node has read for a query of its own.
    """

    __slots__ = ("beyond", "by_column", "encoded", "first")

    def __init__(self, by_column: ValuesByColumn, first: int, beyond: int, encoded: Raw = NO_BYTES) -> None:
        self.by_column = by_column
        self.first = first
        self.beyond = beyond
        self.encoded = encoded  # The whole rows, end to end, if they were read.

    def __len__(self) -> int:
        return self.beyond - self.first

    def __getitem__(self, part: slice) -> "ColumnRows":
        """Both ends of the slice must be given, and must lie within the rows."""
        return ColumnRows(self.by_column, self.first + part.start, self.first + part.stop)

    def values(self, name: ValuesName) -> list[bytes | None]:
        return self.by_column[name][self.first : self.beyond]


class Partition(Struct, frozen=True, array_like=True, gc=False):
    """All or part of a partition. It holds nothing that its own deletions shadow."""

    key: bytes
    rows: list[Row] = []  # In order of position.
    deletion: Deletion | None = None
    range_tombstones: list[RangeTombstone] = []  # In order, and disjoint.
    static: Row | None = None  # Its position is empty. Only the partition's deletion shadows it.

    def is_empty(self) -> bool:
        return not (self.rows or self.deletion or self.range_tombstones or self.static)

    def all_rows(self) -> list[Row]:
        """Returns the rows, with the static row first if there is one."""
        return self.rows if self.static is None else [self.static, *self.rows]

    def timestamps(self) -> list[int]:
        """Returns the distinct timestamps of all its writes and deletions, in order."""
        return sorted(set(self.all_timestamps()))

    def all_timestamps(self) -> list[int]:
        """Returns the timestamp of each write and deletion, unsorted. Storage calls this for every write."""
        found = []
        for row in self.all_rows():
            for cell in row.cells.values():
                found.append(cell.timestamp)
            if row.collections:
                for elements in row.collections.values():
                    found += [cell.timestamp for cell in elements.cells.values()]
                    if elements.deletion:
                        found.append(elements.deletion.timestamp)
            if row.liveness:
                found.append(row.liveness.timestamp)
            if row.deletion:
                found.append(row.deletion.timestamp)
        for tombstone in self.range_tombstones:
            found.append(tombstone.deletion.timestamp)
        if self.deletion:
            found.append(self.deletion.timestamp)
        return found


class PartitionUpdate(Struct, frozen=True, array_like=True, gc=False):
    """What one write changes in one partition of one table."""

    table_id: bytes
    partition: Partition
