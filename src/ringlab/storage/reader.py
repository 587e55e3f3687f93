"""Answers a ReadCommand. The answer depends only on the data, never on where the data is kept."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ringlab.model.cells import AFTER, TOMBSTONE, Partition, RangeTombstone, Row, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import (
    NO_LIMIT,
    Fragment,
    ReadCommand,
    ReadResult,
    RowTest,
    index_for,
    row_test,
)
from ringlab.model.reconcile import append_range, clip, dead_columns, purge, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.storage.errors import StorageError, TombstoneOverwhelming, UnknownColumn
from ringlab.storage.index import Indexer, follow
from ringlab.storage.merge import (
    PartitionVersion,
    SortedTable,
    bounds_of,
    place_of,
    stored_pieces,
    versions_at,
    versions_between,
    weight_of,
)
from ringlab.storage.row_encoding import Stored, decoded, weighed

# A read stops here and lets the coordinator ask for more, so that it never holds up the node for long.
MAX_EXAMINED_ROWS = 10_000
MAX_RESULT_BYTES = 4 << 20


class LocalRead(Struct, frozen=True, gc=False):
    result: ReadResult
    live_rows: int  # Examined, whether or not they passed the filters.
    tombstones: int


_NOTHING = LocalRead(ReadResult([]), 0, 0)


def read_sources(
    table: Table, sources: Sequence[SortedTable], command: ReadCommand, max_tombstones: int, packed: bool
) -> LocalRead:
    if isinstance(key := command.span, bytes) and not (command.after or command.filters or table.dropped):
        versions = versions_at(sources, place_of(key))
        if not versions:
            return _NOTHING
        pieces = stored_pieces(versions, command.slices, command.reversed)
        if isinstance(pieces, tuple):
            # Most reads by key find a few plain rows, reach no limit, and so need nothing counted.
            whole, weight = weighed(pieces[0], command.now, packed)
            count = len(whole.rows)
            few = count < command.limit and count < command.partition_limit and count < MAX_EXAMINED_ROWS
            if few and 0 < weight < MAX_RESULT_BYTES - len(key):
                return LocalRead(ReadResult([Fragment(whole)]), count, 0)
            pieces = (pieces[0] if packed and weight else whole,)
        return _Reader(table, command, max_tombstones, packed).gather([pieces])
    try:
        reader = _Reader(table, command, max_tombstones, packed)
        found = reader.look_up(sources) if command.index else None
        return reader.gather(reader.scan(sources) if found is None else found)
    except InvalidRequest as error:  # A filter met a value with a field that this node has not heard of.
        raise StorageError(f"this node's schema cannot read a filtered value ({error})") from error


def read_partitions(table: Table, partitions: list[Partition], command: ReadCommand) -> ReadResult:
    """The same read over partitions given whole, in any order."""
    reader = _Reader(table, command, sys.maxsize, packed=False)
    start, end = reader.bounds()
    by_place = {place_of(partition.key): partition for partition in partitions}
    return reader.gather(
        [clip(by_place[place], slices)]
        for place in sorted(by_place)
        if start <= place < end and (slices := reader.slices_at(place)) is not None
    ).result


class _Reader:
    def __init__(self, table: Table, command: ReadCommand, max_tombstones: int, packed: bool) -> None:
        for condition in command.filters:
            column = table.columns.get(condition.column)
            if column is None or condition.column_id not in ("", column.id):
                raise UnknownColumn(f"{table.keyspace}.{table.name}", condition.column)
        self._table = table
        self._command = command
        self._max_tombstones = max_tombstones
        self._dead_columns = dead_columns(table) if table.dropped else {}
        self._packed = packed and not command.filters
        self._passes: RowTest | None = None
        self._static_passes: RowTest | None = None
        self._static_counts = self._static_returned = command.static_rows
        if command.filters:
            self._compile_filters()
        self._cursor_place = command.after and place_of(command.after.key)
        self._fragments: list[Fragment] = []
        self._ranges_seen: list[RangeTombstone] = []  # In this partition, returned or not.
        self._wanted = command.limit
        self._room = MAX_RESULT_BYTES
        self._live_rows = self._tombstones = self._dead_partitions = 0

    def _compile_filters(self) -> None:
        table, command = self._table, self._command
        kinds = {table.columns[each.column].kind for each in command.filters}
        on_static = [each for each in command.filters if table.columns[each.column].kind == "static"]
        self._passes = row_test(
            table, [each for each in command.filters if each not in on_static], command.now
        )
        if on_static:
            self._static_passes = row_test(table, on_static, command.now)
        if "clustering" in kinds or "regular" in kinds:
            self._static_counts = self._static_returned = False
        elif on_static:
            self._static_returned = True  # Its rows may be on a replica whose static row is stale.

    def bounds(self) -> tuple[bytes, bytes]:
        """The places left to read."""
        span = self._command.span
        if isinstance(span, bytes):
            start = place_of(span)
            end = start + AFTER
        else:
            start, end = bounds_of(span)
        return max(start, self._cursor_place or start), end

    def slices_at(self, place: bytes) -> Sequence[Slice] | None:
        """What is left to read of one partition, if anything. With no slices, that is its static row."""
        command, cursor = self._command, self._command.after
        if cursor is None or place != self._cursor_place:
            return command.slices
        if cursor.position is None or cursor.counted >= command.partition_limit:
            return None
        start, end = (b"", cursor.position) if command.reversed else (cursor.position + AFTER, AFTER)
        narrowed = (Slice(max(each.start, start), min(each.end, end)) for each in command.slices)
        return [each for each in narrowed if each.start < each.end] or None

    def scan(self, sources: Sequence[SortedTable]) -> Iterator[Iterable[Stored]]:
        command = self._command
        start, end = self.bounds()
        found: Iterable[tuple[bytes, list[PartitionVersion]]]
        if isinstance(command.span, bytes):
            found = [(start, versions_at(sources, start))] if start < end else []
        else:
            found = versions_between(sources, start, end)
        for place, versions in found:
            slices = self.slices_at(place) if place == self._cursor_place else command.slices
            if versions and slices is not None:
                yield stored_pieces(versions, slices, command.reversed)

    def look_up(self, sources: Sequence[SortedTable]) -> Iterator[Iterable[Stored]] | None:
        """None unless the index is built, and its order is the read's."""
        table, command, cursor = self._table, self._command, self._command.after
        if command.reversed:
            return None
        able = [(index_for(table, each), each) for each in command.filters if each.column == command.index]
        index = next((index for index, _ in able if index), None)
        if index is None or not all(index.id in source.indexes for source in sources):
            return None
        indexer = Indexer(table, index)
        conditions = [each for its, each in able if its is index and indexer.can_find(each)]
        if not conditions:
            return None
        start, end = self.bounds()
        if indexer.by_partition:
            return (
                stored_pieces(versions_at(sources, place), slices)
                for place, _ in indexer.leads(sources, conditions, start, end)
                if (slices := self.slices_at(place)) is not None
            )
        holds = row_test(table, conditions, command.now)
        if cursor and start == self._cursor_place:
            start += (cursor.position or b"") + AFTER
        return (
            follow(sources, place, positions, slices, holds, self._dead_columns)
            for place, positions in indexer.leads(sources, conditions, start, end)
            if (slices := self.slices_at(place))
        )

    def gather(self, partitions: Iterable[Iterable[Stored]]) -> LocalRead:
        command, more = self._command, False
        allowed = command.partition_limit - (command.after.counted if command.after else 0)
        for pieces in partitions:
            if isinstance(pieces, tuple) and not self._dead_columns:
                whole, weight = weighed(pieces[0], command.now, self._packed)
                if weight and self._takes_all(len(whole.rows), weight + len(whole.key), allowed):
                    self._fragments.append(Fragment(whole))
                    continue
                pieces = (pieces[0] if self._packed and weight else whole,)
            if more := self._add_partition(pieces):
                break
        return LocalRead(ReadResult(self._fragments, more), self._live_rows, self._tombstones)

    def _takes_all(self, count: int, weight: int, allowed: int) -> bool:
        """Counts plain rows all at once, unless one of them might be filtered out, or reach a limit."""
        examined = self._live_rows + self._dead_partitions + count
        if self._passes or examined >= MAX_EXAMINED_ROWS:
            return False
        if count >= allowed or count >= self._wanted or weight >= self._room:
            return False
        self._live_rows += count
        self._wanted -= count
        self._room -= weight
        return True

    def _add_partition(self, pieces: Iterable[Stored]) -> bool:
        """True if the read must stop."""
        command, cursor = self._command, self._command.after
        rows: list[Row] = []
        ranges: list[RangeTombstone] = []
        self._ranges_seen.clear()
        piece = cut = static = None
        is_first = matches = True
        wanted_before, live_before, tombstones_before = self._wanted, self._live_rows, self._tombstones
        for stored in pieces:
            if self._dead_columns:
                stored = without_dropped(decoded(stored), self._dead_columns)
            piece, weight = weighed(stored, command.now, self._packed)
            if not weight:
                piece = purge(piece, command.now, self._table.options.gc_grace_seconds)
            if is_first:
                is_first, static = False, piece.static
                if static:
                    is_counted = command.static_counted and cursor is not None and cursor.key == piece.key
                    self._count_static(static, is_counted)
                if self._static_passes and not (static and self._static_passes(piece.key, static)):
                    self._dead_partitions += static is None
                    matches = False
                    break
            allowed = command.partition_limit
            if allowed != NO_LIMIT and cursor and cursor.key == piece.key:
                allowed -= cursor.counted
            if weight and self._takes_all(len(piece.rows), weight, allowed - wanted_before + self._wanted):
                rows += reversed(piece.rows) if command.reversed else piece.rows
                continue
            if weight and self._packed:
                piece = decoded(stored)
            first = len(rows)
            cut = self._add_rows(piece, rows, wanted_before - allowed)
            if piece.range_tombstones:
                self._add_ranges(piece, ranges, rows[first:], cut)
            self._check_tombstones()
            if cut is not None:
                break
        if piece is None:
            return False
        if matches and self._live_rows == live_before:
            if not piece.deletion and self._tombstones == tombstones_before:
                return False
            if piece.deletion:  # These count as no tombstone, so nothing else would bound a run of them.
                self._dead_partitions += 1
        returned = bool(rows) or self._passes is None
        if static and matches and self._returns_alone(piece.key, static):
            returned = True
            is_whole = cut is None and not (cursor and cursor.key == piece.key)
            if self._static_counts and is_whole and self._wanted == wanted_before:
                self._wanted -= 1
        if returned:
            self._room -= len(piece.key) + (weight_of(static) if static else 0)
        stop = self._wanted <= 0 or self._room <= 0
        stop = stop or self._live_rows + self._dead_partitions >= MAX_EXAMINED_ROWS
        if stop and cut is None:
            cut = b"" if command.reversed else AFTER
        if returned:
            if command.reversed:
                rows.reverse()
                ranges = _in_read_order(ranges, True)
            self._fragments.append(Fragment(Partition(piece.key, rows, piece.deletion, ranges, static), cut))
        elif stop:
            self._fragments.append(Fragment(Partition(piece.key), cut))
        return stop

    def _returns_alone(self, key: bytes, static: Row) -> bool:
        """Whether the static row is sent even if no other is."""
        if not (self._static_returned and static.is_live(self._command.now)):
            return False
        return self._passes is None or self._passes(key, static)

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

    def _add_rows(self, piece: Partition, rows: list[Row], wanted_at_cut: int) -> bytes | None:
        """Returns the position of the row at which a limit was reached."""
        now, passes = self._command.now, self._passes
        for row in reversed(piece.rows) if self._command.reversed else piece.rows:
            # After the purge, every cell but a tombstone is live.
            live, dead_cells, weight = False, 0, 20 + 2 * len(row.position)
            for cell in row.all_cells() if row.collections else row.cells.values():
                weight += 24 + len(cell.value)
                if cell.kind == TOMBSTONE:
                    dead_cells += 1
                else:
                    live = True
            if live or (row.liveness is not None and row.liveness.is_live(now)):
                self._live_rows += 1
                self._tombstones += dead_cells
                if passes is None or passes(piece.key, row):
                    rows.append(row)
                    self._room -= weight
                    self._wanted -= 1
                    if self._wanted <= 0 or self._wanted <= wanted_at_cut:
                        return row.position
            else:
                self._tombstones += dead_cells or 1
                if passes is None:
                    rows.append(row)
                    self._room -= weight
            if self._room <= 0 or self._live_rows + self._dead_partitions >= MAX_EXAMINED_ROWS:
                return row.position
        return None

    def _add_ranges(
        self, piece: Partition, ranges: list[RangeTombstone], returned: list[Row], cut: bytes | None
    ) -> None:
        backwards = self._command.reversed
        if cut is not None:
            piece = clip(piece, (Slice(cut, AFTER) if backwards else Slice(b"", cut + AFTER),))
        for tombstone in _in_read_order(piece.range_tombstones, backwards):
            if append_range(self._ranges_seen, tombstone):
                self._tombstones += 2  # Cassandra counts both ends.
        if self._passes is not None:
            # A range over a returned row must go with it: another replica may hold cells that it shadows.
            positions = sorted(row.position for row in returned)
            piece = clip(piece, [Slice(position, position + AFTER) for position in positions])
        for tombstone in _in_read_order(piece.range_tombstones, backwards):
            append_range(ranges, tombstone)


def _in_read_order(ranges: list[RangeTombstone], backwards: bool) -> list[RangeTombstone]:
    """Backwards, each range has its ends swapped, so that neighbours still meet end to start."""
    if backwards:
        return [RangeTombstone(each.end, each.start, each.deletion) for each in reversed(ranges)]
    return ranges
