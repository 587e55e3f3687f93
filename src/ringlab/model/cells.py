"""Cells, rows and partitions: what replicas store and exchange.

Nothing here needs the schema. Values stay in their wire bytes, and a row's place in its partition is a
*position*: its clustering values, encoded so that comparing bytes gives the clustering order.
Instances are shared between memtables, replies and results, so none is ever changed once built.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Final

from msgspec import Struct

LIVE: Final = 0
EXPIRING: Final = 1
TOMBSTONE: Final = 2
COUNTER: Final = 3  # Its value is shards, which merge. A tombstone beats it, whatever the timestamps.
INCREMENT: Final = 4  # An eight-byte delta on its way to the counter's leader. Never stored.

MAX_TTL: Final = 20 * 365 * 86_400  # Seconds.

# No component of a position starts with this byte, so `prefix + AFTER` follows every row under `prefix`.
AFTER: Final = b"\xff"


class Cell(Struct, frozen=True, order=True, array_like=True, gc=False):
    """The fields stand in the order of Cassandra's tie rules, so last-write-wins is `max`."""

    timestamp: int  # Microseconds.
    kind: int
    dies_at: int  # Seconds: the expiry, or the moment of deletion. Zero for a plain live cell.
    written_at: int  # Seconds, and zero likewise. Of two equal expiries, the smaller TTL was written later.
    value: bytes

    @staticmethod
    def written(value: bytes | None, timestamp: int, now: int, ttl: int = 0) -> "Cell":
        if value is None:
            return Cell(timestamp, TOMBSTONE, now, now, b"")
        if ttl:
            return Cell(timestamp, EXPIRING, now + ttl, now, value)
        return Cell(timestamp, LIVE, 0, 0, value)

    def is_live(self, now: int) -> bool:
        return self.kind == LIVE or (now < self.dies_at if self.kind == EXPIRING else self.kind != TOMBSTONE)


class Deletion(Struct, frozen=True, order=True, array_like=True, gc=False):
    """Shadows whatever it covers that has a timestamp up to and including its own."""

    timestamp: int
    deleted_at: int  # Seconds; gc_grace runs from here.


class Slice(Struct, frozen=True, order=True, array_like=True, gc=False):
    """The positions from `start` up to, and not including, `end`."""

    start: bytes
    end: bytes


ALL_ROWS: Final = Slice(b"", AFTER)


class RangeTombstone(Struct, frozen=True, array_like=True, gc=False):
    start: bytes
    end: bytes
    deletion: Deletion


class Elements(Struct, frozen=True, array_like=True, gc=False):
    """A collection or user-defined type that is not frozen: a cell for each element, merged on its own."""

    cells: dict[bytes, Cell]  # By path. Paths sort as the elements do; see `model.elements`.
    deletion: Deletion | None = None


class Row(Struct, frozen=True, array_like=True, gc=False):
    position: bytes
    clustering: tuple[bytes, ...]
    cells: dict[str, Cell]
    liveness: Cell | None = None  # Written by INSERT, so that a row of nulls exists. Its value is empty.
    deletion: Deletion | None = None
    collections: dict[str, Elements] = {}

    def is_live(self, now: int) -> bool:
        if (marker := self.liveness) is not None and (marker.kind == LIVE or marker.is_live(now)):
            return True
        for cell in self.all_cells():  # noqa: SIM110 (a generator takes three times as long)
            if cell.is_live(now):
                return True
        return False

    def all_cells(self) -> Iterable[Cell]:
        """Those of its collections too."""
        if not self.collections:
            return self.cells.values()
        return chain(self.cells.values(), *(each.cells.values() for each in self.collections.values()))

    def with_static(self, static: "Row") -> "Row":
        """As a query sees it: with its partition's static columns for its own."""
        cells, collections = self.cells | static.cells, self.collections | static.collections
        return Row(self.position, self.clustering, cells, self.liveness, self.deletion, collections)


class Partition(Struct, frozen=True, array_like=True, gc=False):
    """All or part of a partition. It holds nothing that its own deletions shadow."""

    key: bytes
    rows: list[Row] = []  # In order of position.
    deletion: Deletion | None = None
    range_tombstones: list[RangeTombstone] = []  # In order, and disjoint.
    static: Row | None = None  # With an empty position. Only the partition's deletion shadows it.

    def is_empty(self) -> bool:
        return not (self.rows or self.deletion or self.range_tombstones or self.static)

    def all_rows(self) -> list[Row]:
        """The static one too."""
        return self.rows if self.static is None else [self.static, *self.rows]

    def timestamps(self) -> list[int]:
        """Of all the writes and deletions that it holds: each once, in order."""
        parts: list[Cell | Deletion | None] = [
            self.deletion,
            *(each.deletion for each in self.range_tombstones),
        ]
        for row in self.all_rows():
            parts += (row.liveness, row.deletion, *row.all_cells())
            parts += (elements.deletion for elements in row.collections.values())
        return sorted({part.timestamp for part in parts if part})


class PartitionUpdate(Struct, frozen=True, array_like=True, gc=False):
    table_id: bytes
    partition: Partition
    # The time of the last TRUNCATE that all of its data is known to follow. A later TRUNCATE makes it void.
    truncation: int = 0
