"""Answers a ReadCommand. The answer depends only on the data, never on where the data is kept."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from ringlab.model.cells import AFTER, TOMBSTONE, Partition, RangeTombstone, Row, Slice
from ringlab.model.errors import InvalidRequest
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
from ringlab.storage.errors import StorageError, TombstoneOverwhelming, UnknownColumn
from ringlab.storage.index import lookup_for, read_candidates
from ringlab.storage.merge import (
    PartitionVersion,
    SortedTable,
    bounds_of,
    decorate_key,
    estimated_row_bytes,
    stored_chunks,
    versions_at,
    versions_between,
)
from ringlab.storage.row_encoding import StoredChunk, decode_and_measure, decoded

# A read stops here and lets the coordinator ask for more, so that it never holds up the node for long.
MAX_EXAMINED_ROWS = 10_000
MAX_RESULT_BYTES = 4 << 20


class LocalRead(Struct, frozen=True, gc=False):
    """One replica's answer, and the counts for the tombstone thresholds."""

    result: ReadResult
    live_rows: int  # The live rows that were examined, whether or not they passed the filters.
    tombstones: int


_NOTHING = LocalRead(ReadResult([]), 0, 0)


def read_sources(
    table: Table,
    sources: Sequence[SortedTable],
    command: ReadCommand,
    max_tombstones: int,
    keep_encoded: bool,
    gc_grace: Callable[[ReadCommand], int],
) -> LocalRead:
    """Merges the memtables and SSTables, in ring order, until the command's limits are met."""
    if read := _fast_path_one_partition(table, sources, command, max_tombstones, keep_encoded, gc_grace):
        return read
    try:
        reader = _Reader(table, command, max_tombstones, keep_encoded, gc_grace(command))
        found = reader.look_up(sources) if command.index else None
        return reader.gather(reader.scan(sources) if found is None else found)
    except InvalidRequest as error:  # A filter met a value with a field that this node has not heard of.
        raise StorageError(f"this node's schema cannot read a filtered value ({error})") from error


def read_partitions(table: Table, partitions: list[Partition], command: ReadCommand) -> ReadResult:
    """Answers the command from a list of whole partitions, in any order. System tables are read so."""
    reader = _Reader(table, command, sys.maxsize, keep_encoded=False, gc_grace=table.options.gc_grace_seconds)
    start, end = reader.bounds()
    by_key = {decorate_key(partition.key): partition for partition in partitions}
    return reader.gather(
        [clip(by_key[decorated_key], slices)]
        for decorated_key in sorted(by_key)
        if start <= decorated_key < end and (slices := reader.slices_at(decorated_key)) is not None
    ).result


class _Reader:
    """One read. `scan` or `look_up` finds the partitions, and `gather` turns them into the result."""

    def __init__(
        self, table: Table, command: ReadCommand, max_tombstones: int, keep_encoded: bool, gc_grace: int
    ) -> None:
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
        # Under strict liveness a row of live cells may be dead, so no fast path may count it.
        self._strict = table.has_strict_liveness
        self._keep_encoded = keep_encoded and not command.filters and not self._strict
        self._passes: RowTest | None = None
        self._static_passes: RowTest | None = None
        self._static_counts = self._static_returned = command.static_rows
        if command.filters:
            self._compile_filters()
        self._cursor_key = command.after and decorate_key(command.after.key)
        self._fragments: list[Fragment] = []
        self._ranges_seen: list[RangeTombstone] = []  # Those of the current partition, returned or not.
        self._wanted = command.limit  # The rows that the result still lacks.
        self._room = MAX_RESULT_BYTES  # The bytes that the result may still take.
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
            self._static_returned = True  # The partition's rows may be on a replica with a stale static row.

    def bounds(self) -> tuple[bytes, bytes]:
        """Returns the first decorated key that is left to read, and the first beyond the span."""
        span = self._command.span
        if isinstance(span, bytes):
            start = decorate_key(span)
            end = start + AFTER
        else:
            start, end = bounds_of(span)
        return max(start, self._cursor_key or start), end

    def slices_at(self, decorated_key: bytes) -> Sequence[Slice] | None:
        """Returns what is left to read of a partition, or None. No slices means only its static row."""
        command, cursor = self._command, self._command.after
        if cursor is None or decorated_key != self._cursor_key:
            return command.slices
        if cursor.position is None or cursor.counted >= command.partition_limit:
            return None
        start, end = (b"", cursor.position) if command.reversed else (cursor.position + AFTER, AFTER)
        narrowed = (Slice(max(each.start, start), min(each.end, end)) for each in command.slices)
        return [each for each in narrowed if each.start < each.end] or None

    def scan(self, sources: Sequence[SortedTable]) -> Iterator[Iterable[StoredChunk]]:
        """Yields the merged chunks of each partition in the span."""
        command = self._command
        start, end = self.bounds()
        found: Iterable[tuple[bytes, list[PartitionVersion]]]
        if isinstance(command.span, bytes):
            found = [(start, versions_at(sources, start))] if start < end else []
        else:
            found = versions_between(sources, start, end)
        for decorated_key, versions in found:
            slices = self.slices_at(decorated_key) if decorated_key == self._cursor_key else command.slices
            if versions and slices is not None:
                yield stored_chunks(versions, slices, command.reversed)

    def look_up(self, sources: Sequence[SortedTable]) -> Iterator[Iterable[StoredChunk]] | None:
        """Finds the partitions through an index. Returns None if it is not built, or the read is reversed."""
        table, command, cursor = self._table, self._command, self._command.after
        if command.reversed:
            return None
        if (lookup := lookup_for(table, sources, command)) is None:
            return None
        indexer, conditions = lookup
        start, end = self.bounds()
        if indexer.by_partition:
            return (
                stored_chunks(versions_at(sources, decorated_key), slices)
                for decorated_key, _ in indexer.candidates(sources, conditions, start, end)
                if (slices := self.slices_at(decorated_key)) is not None
            )
        holds = row_test(table, conditions, command.now)
        if cursor and start == self._cursor_key:
            start += (cursor.position or b"") + AFTER
        return (
            read_candidates(sources, decorated_key, positions, slices, holds, table)
            for decorated_key, positions in indexer.candidates(sources, conditions, start, end)
            if (slices := self.slices_at(decorated_key))
        )

    def gather(self, partitions: Iterable[Iterable[StoredChunk]]) -> LocalRead:
        """Adds each partition, given as its chunks, to the result until a limit is reached."""
        more = any(map(self._add_partition, self._fast_path_small_partitions(partitions)))
        return LocalRead(ReadResult(self._fragments, more), self._live_rows, self._tombstones)

    def _add_partition(self, chunks: Iterable[StoredChunk]) -> bool:
        """Adds one partition's rows and tombstones to the result. Returns True if the read must stop."""
        command, cursor = self._command, self._command.after
        rows: list[Row] = []
        ranges: list[RangeTombstone] = []
        self._ranges_seen.clear()
        chunk = cut = static = None
        is_first = matches = True
        wanted_before, live_before, tombstones_before = self._wanted, self._live_rows, self._tombstones
        for stored in chunks:
            if self._dead_columns:
                stored = without_dropped(decoded(stored), self._dead_columns, self._table.added_again)
            chunk, live_bytes = decode_and_measure(stored, command.now, self._keep_encoded)
            if not live_bytes:
                chunk = purge(chunk, command.now, self._gc_grace, strict=self._strict)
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
            allowed_now = allowed - (wanted_before - self._wanted)
            if live_bytes and self._fast_path_count_rows(len(chunk.rows), live_bytes, allowed_now):
                rows += reversed(chunk.rows) if command.reversed else chunk.rows
                continue
            if live_bytes and self._keep_encoded:
                chunk = decoded(stored)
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
        returned = bool(rows) or self._passes is None
        if static and matches and self._returns_alone(chunk.key, static):
            returned = True
            is_whole = cut is None and not (cursor and cursor.key == chunk.key)
            if self._static_counts and is_whole and self._wanted == wanted_before:
                self._wanted -= 1
        if returned:
            self._room -= len(chunk.key) + (estimated_row_bytes(static) if static else 0)
        stop = self._wanted <= 0 or self._room <= 0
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

    def _add_rows(self, chunk: Partition, rows: list[Row], wanted_at_cut: int) -> bytes | None:
        """Appends the chunk's rows to `rows`. If a limit is reached, returns the position of that row."""
        now, passes, strict = self._command.now, self._passes, self._strict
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
                    self._wanted -= 1
                    if self._wanted <= 0 or self._wanted <= wanted_at_cut:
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
        if self._passes is not None:
            # A range over a returned row must go with it: another replica may hold cells that it shadows.
            positions = sorted(row.position for row in returned)
            chunk = clip(chunk, [Slice(position, position + AFTER) for position in positions])
        for tombstone in _in_read_order(chunk.range_tombstones, backwards):
            append_range(ranges, tombstone)

    def _fast_path_small_partitions(
        self, partitions: Iterable[Iterable[StoredChunk]]
    ) -> Iterator[Iterable[StoredChunk]]:
        """Adds small, all-live partitions to the result whole, and yields the others for `_add_partition`."""
        command = self._command
        allowed = command.partition_limit - (command.after.counted if command.after else 0)
        for chunks in partitions:
            if isinstance(chunks, tuple) and not self._dead_columns:
                whole, live_bytes = decode_and_measure(chunks[0], command.now, self._keep_encoded)
                size = live_bytes + len(whole.key)
                if live_bytes and self._fast_path_count_rows(len(whole.rows), size, allowed):
                    self._fragments.append(Fragment(whole))
                    continue
                chunks = (chunks[0] if self._keep_encoded and live_bytes else whole,)
            yield chunks

    def _fast_path_count_rows(self, count: int, live_bytes: int, allowed: int) -> bool:
        """Counts live rows all at once. Returns False if one may fail a filter or reach a limit."""
        examined = self._live_rows + self._dead_partitions + count
        if self._passes or self._strict or examined >= MAX_EXAMINED_ROWS:
            return False
        if count >= allowed or count >= self._wanted or live_bytes >= self._room:
            return False
        self._live_rows += count
        self._wanted -= count
        self._room -= live_bytes
        return True


def _fast_path_one_partition(
    table: Table,
    sources: Sequence[SortedTable],
    command: ReadCommand,
    max_tombstones: int,
    keep_encoded: bool,
    gc_grace: Callable[[ReadCommand], int],
) -> LocalRead | None:
    """Answers a read by key that has no cursor and no filter. Returns None for any other read.

    Most such reads find a few live rows and reach no limit, and then no `_Reader` is needed.
    """
    if not isinstance(key := command.span, bytes) or command.after or command.filters or table.dropped:
        return None
    if table.has_strict_liveness:
        return None
    versions = versions_at(sources, decorate_key(key))
    if not versions:
        return _NOTHING
    chunks = stored_chunks(versions, command.slices, command.reversed)
    if isinstance(chunks, tuple):  # The partition is small, and came as one chunk.
        whole, live_bytes = decode_and_measure(chunks[0], command.now, keep_encoded)
        count = len(whole.rows)
        few = count < command.limit and count < command.partition_limit and count < MAX_EXAMINED_ROWS
        if few and 0 < live_bytes < MAX_RESULT_BYTES - len(key):
            return LocalRead(ReadResult([Fragment(whole)]), count, 0)
        chunks = (chunks[0] if keep_encoded and live_bytes else whole,)
    return _Reader(table, command, max_tombstones, keep_encoded, gc_grace(command)).gather([chunks])


def _in_read_order(ranges: list[RangeTombstone], backwards: bool) -> list[RangeTombstone]:
    """For a reversed read, each range has its ends swapped, so that neighbours still meet end to start."""
    if backwards:
        return [RangeTombstone(each.end, each.start, each.deletion) for each in reversed(ranges)]
    return ranges
