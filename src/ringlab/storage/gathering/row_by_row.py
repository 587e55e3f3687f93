"""Gathers a read's result by visiting each row. This defines what a replica answers, and what it counts."""

from collections.abc import Iterable

from msgspec import Struct

from ringlab.model.cells import AFTER, TOMBSTONE, Partition, RangeTombstone, Row, Slice
from ringlab.model.read_command import (
    NO_LIMIT,
    Fragment,
    ReadCommand,
    ReadResult,
    RowTest,
    row_test,
)
from ringlab.model.reconcile import append_range, clip, purge, up_to, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.storage.errors import TombstoneOverwhelming, UnknownColumn
from ringlab.storage.merge import (
    estimated_row_bytes,
)
from ringlab.storage.row_encoding import (
    Sifted,
    StoredChunk,
    decoded,
)

# A read stops here and lets the coordinator ask for more, so that it never holds up the node for long.
MAX_EXAMINED_ROWS = 10_000
MAX_RESULT_BYTES = 4 << 20

Chunks = Iterable[StoredChunk | Sifted]  # Those of one partition.


class LocalRead(Struct, frozen=True, gc=False):
    """One replica's answer, and the counts for the tombstone thresholds."""

    result: ReadResult
    live_rows: int  # The live rows that were examined, whether or not they passed the filters.
    tombstones: int


def fits_one_answer(rows: int, size: int) -> bool:
    """Whether a read would go on after so many rows, of so many bytes."""
    return rows < MAX_EXAMINED_ROWS and size < MAX_RESULT_BYTES


class Gatherer:
    """The result of one read, as it grows."""

    def __init__(self, table: Table, command: ReadCommand, max_tombstones: int, gc_grace: int) -> None:
        for condition in command.filters:
            column = table.columns.get(condition.column)
            if column is None or condition.column_id not in ("", column.id):
                raise UnknownColumn(f"{table.keyspace}.{table.name}", condition.column)
        self._table = table
        self._command = command
        self._gc_grace = gc_grace
        self._max_tombstones = max_tombstones
        # Cells newer than a DROP are served, since the coordinator may not have heard of the DROP.
        self._dead_columns = table.dropped
        self._strict = table.has_strict_liveness
        self.passes: RowTest | None = None  # Tests the filters, except those on static columns.
        self._static_passes: RowTest | None = None
        self._static_counts = self._static_returned = command.static_rows
        if command.filters:
            self._compile_filters()
        self._fragments: list[Fragment] = []
        self._ranges_seen: list[RangeTombstone] = []  # Those of the current partition, returned or not.
        self.wanted = command.limit  # The rows that the result still lacks.
        self._room = MAX_RESULT_BYTES  # The bytes that the result may still take.
        self._live_rows = self._tombstones = self._dead_partitions = 0

    def _compile_filters(self) -> None:
        table, command = self._table, self._command
        kinds = {table.columns[each.column].kind for each in command.filters}
        on_static = [each for each in command.filters if table.columns[each.column].kind == "static"]
        self.passes = row_test(
            table, [each for each in command.filters if each not in on_static], command.now
        )
        if on_static:
            self._static_passes = row_test(table, on_static, command.now)
        if "clustering" in kinds or "regular" in kinds:
            self._static_counts = self._static_returned = False
        elif on_static:
            self._static_returned = True  # The partition's rows may be on a replica with a stale static row.

    def gather(self, partitions: Iterable[Chunks]) -> LocalRead:
        """Adds each partition, given as its chunks, to the result until a limit is reached."""
        more = any(map(self._add_partition, partitions))
        return LocalRead(ReadResult(self._fragments, more), self._live_rows, self._tombstones)

    def _add_partition(self, chunks: Chunks) -> bool:
        """Adds one partition's rows and tombstones to the result. Returns True if the read must stop."""
        command, cursor = self._command, self._command.after
        rows: list[Row] = []
        ranges: list[RangeTombstone] = []
        self._ranges_seen.clear()
        chunk = cut = static = None
        is_first = matches = True
        wanted_before, live_before, tombstones_before = self.wanted, self._live_rows, self._tombstones
        for stored in chunks:
            if self._dead_columns:
                stored = without_dropped(decoded(stored), self._dead_columns, self._table.added_again)
            chunk = self._left_to_visit(stored, rows, wanted_before - self.wanted)
            if not (is_first or chunk.rows or chunk.range_tombstones):
                continue
            if is_first:
                is_first, static = False, chunk.static
                if static:
                    is_counted = command.static_counted and cursor is not None and cursor.key == chunk.key
                    self._count_static(static, is_counted)
                if self._static_passes and not (static and self._static_passes(chunk.key, static)):
                    self._dead_partitions += static is None
                    matches = False
                    break
            allowed = command.partition_limit
            if allowed != NO_LIMIT and cursor and cursor.key == chunk.key:
                allowed -= cursor.counted
            first = len(rows)
            cut = self._add_rows(chunk, rows, wanted_before - allowed)
            if chunk.range_tombstones:
                self._add_ranges(chunk, ranges, rows[first:], cut)
            self._check_tombstones()
            if cut is not None:
                break
        if chunk is None:
            return False
        if matches and self._live_rows == live_before:
            if not chunk.deletion and self._tombstones == tombstones_before:
                return False
            if chunk.deletion:  # A partition deletion is not counted as a tombstone, so it is bounded here.
                self._dead_partitions += 1
        returned = bool(rows) or self.passes is None
        if static and matches and self._returns_alone(chunk.key, static):
            returned = True
            is_whole = cut is None and not (cursor and cursor.key == chunk.key)
            if self._static_counts and is_whole and self.wanted == wanted_before:
                self.wanted -= 1
        if returned:
            self._room -= len(chunk.key) + (estimated_row_bytes(static) if static else 0)
        stop = self.wanted <= 0 or self._room <= 0
        stop = stop or self._live_rows + self._dead_partitions >= MAX_EXAMINED_ROWS
        if stop and cut is None:
            cut = b"" if command.reversed else AFTER
        if returned:
            if command.reversed:
                rows.reverse()
                ranges = _in_read_order(ranges, True)
            self._fragments.append(Fragment(Partition(chunk.key, rows, chunk.deletion, ranges, static), cut))
        elif stop:
            self._fragments.append(Fragment(Partition(chunk.key), cut))
        return stop

    def _left_to_visit(self, stored: StoredChunk | Sifted, rows: list[Row], given: int) -> Partition:
        """Returns the chunk, decoded and purged. Its partition has `given` live rows to `rows` so far.

        A subclass may append some of the chunk's rows to `rows` itself, and return only the others.
        """
        return purge(decoded(stored), self._command.now, self._gc_grace, strict=self._strict)

    def _returns_alone(self, key: bytes, static: Row) -> bool:
        """Whether the static row is sent even if no other is."""
        if not (self._static_returned and static.is_live(self._command.now)):
            return False
        return self.passes is None or self.passes(key, static)

    def _count_static(self, static: Row, is_counted: bool) -> None:
        dead_cells = sum(cell.kind == TOMBSTONE for cell in static.all_cells())
        live = static.is_live(self._command.now)
        self._live_rows += live
        if not is_counted:
            self._tombstones += dead_cells or not live
            self._check_tombstones()

    def _check_tombstones(self) -> None:
        if self._tombstones > self._max_tombstones:
            raise TombstoneOverwhelming(f"{self._table.keyspace}.{self._table.name}", self._max_tombstones)

    def _add_rows(self, chunk: Partition, rows: list[Row], wanted_at_cut: int) -> bytes | None:
        """Appends the chunk's rows to `rows`. If a limit is reached, returns the position of that row."""
        now, passes, strict = self._command.now, self.passes, self._strict
        for row in reversed(chunk.rows) if self._command.reversed else chunk.rows:
            # After the purge, every cell but a tombstone is live.
            # The allowances of 20 and 24 bytes are those of `estimated_row_bytes`.
            live, dead_cells, estimated_bytes = False, 0, 20 + 2 * len(row.position)
            for cell in row.all_cells() if row.collections else row.cells.values():
                estimated_bytes += 24 + len(cell.value)
                if cell.kind == TOMBSTONE:
                    dead_cells += 1
                else:
                    live = True
            if (live and not strict) or (row.liveness is not None and row.liveness.is_live(now)):
                self._live_rows += 1
                self._tombstones += dead_cells
                if passes is None or passes(chunk.key, row):
                    rows.append(row)
                    self._room -= estimated_bytes
                    self.wanted -= 1
                    if self.wanted <= 0 or self.wanted <= wanted_at_cut:
                        return row.position
            else:
                self._tombstones += dead_cells or 1
                if passes is None:
                    rows.append(row)
                    self._room -= estimated_bytes
            if self._room <= 0 or self._live_rows + self._dead_partitions >= MAX_EXAMINED_ROWS:
                return row.position
        return None

    def _add_ranges(
        self, chunk: Partition, ranges: list[RangeTombstone], returned: list[Row], cut: bytes | None
    ) -> None:
        """Appends the chunk's range tombstones, up to the cut, to `ranges`."""
        backwards = self._command.reversed
        chunk = up_to(chunk, cut, backwards)
        for tombstone in _in_read_order(chunk.range_tombstones, backwards):
            if append_range(self._ranges_seen, tombstone):
                self._tombstones += 2  # Cassandra counts both ends.
        if self.passes is not None:
            # A range over a returned row must go with it: another replica may hold cells that it shadows.
            positions = sorted(row.position for row in returned)
            chunk = clip(chunk, [Slice(position, position + AFTER) for position in positions])
        for tombstone in _in_read_order(chunk.range_tombstones, backwards):
            append_range(ranges, tombstone)

    @property
    def _examinable(self) -> int:
        """The read stops when it has examined this many more rows."""
        return MAX_EXAMINED_ROWS - self._live_rows - self._dead_partitions


def _in_read_order(ranges: list[RangeTombstone], backwards: bool) -> list[RangeTombstone]:
    """For a reversed read, each range has its ends swapped, so that neighbours still meet end to start."""
    if backwards:
        return [RangeTombstone(each.end, each.start, each.deletion) for each in reversed(ranges)]
    return ranges
