"""Answers a ReadCommand. The answer depends only on the data, never on where the data is kept."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby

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
from ringlab.storage.finding.kept_orders import KeptOrders
from ringlab.storage.finding.key_windows import KeysByPrefix
from ringlab.storage.finding.sieve import Matches, Sieve
from ringlab.storage.index import lookup_for, read_candidates
from ringlab.storage.merge import (
    WHOLE,
    PartitionVersion,
    SortedTable,
    Versions,
    batches_between,
    bounds_of,
    decorate_key,
    estimated_row_bytes,
    listed,
    live_chunks_among,
    stored_chunks,
    versions_at,
)
from ringlab.storage.row_encoding import (
    EncodedRows,
    LiveChunk,
    StoredChunk,
    all_live_bytes,
    decode_and_measure,
    decode_each,
    decoded,
    decoded_rows,
    has_live_header,
    is_live_chunk,
    live_bytes_of,
    rows_at,
)

# A read stops here and lets the coordinator ask for more, so that it never holds up the node for long.
MAX_EXAMINED_ROWS = 10_000
MAX_RESULT_BYTES = 4 << 20
_FEWEST_FILTERED = 8  # Fewer decoded rows are filtered sooner one by one.


class LocalRead(Struct, frozen=True, gc=False):
    """One replica's answer, and the counts for the tombstone thresholds."""

    result: ReadResult
    live_rows: int  # The live rows that were examined, whether or not they passed the filters.
    tombstones: int


_NOTHING = LocalRead(ReadResult([]), 0, 0)
_NO_MATCHES = Matches(0, [], [])


def read_sources(
    table: Table,
    sources: Sequence[SortedTable],
    command: ReadCommand,
    max_tombstones: int,
    keep_encoded: bool,
    gc_grace: Callable[[ReadCommand], int],
    orders: KeptOrders | None = None,
) -> LocalRead:
    """Merges the memtables and SSTables, in ring order, until the command's limits are met."""
    if read := _fast_path_one_partition(table, sources, command, max_tombstones, keep_encoded, gc_grace):
        return read
    try:
        reader = _Reader(table, command, max_tombstones, keep_encoded, gc_grace(command))
        found = reader.look_up(sources, orders) if command.index else None
        if found is None and command.window and not isinstance(command.span, bytes):
            assert orders
            keys = KeysByPrefix(table, sources, command.span, orders).within(command.window)
            found = reader.fetch(sources, keys)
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
    """One read. `scan`, `fetch` or `look_up` finds the partitions, and `gather` makes the result."""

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
        self._sieve: Sieve | None = None  # `scan` makes it, as the other ways find few rows that fail.
        self._static_counts = self._static_returned = command.static_rows
        if command.filters:
            self._compile_filters()
        # Whether an all-live row is in the result just if it passes the filters on its own columns.
        self._filters_at_once = not (self._strict or self._static_passes)
        self._cursor_key = command.after and decorate_key(command.after.key)
        self._fragments: list[Fragment] = []
        self._ranges_seen: list[RangeTombstone] = []  # Those of the current partition, returned or not.
        self._wanted = command.limit  # The rows that the result still lacks.
        # A partition may give at least this many rows. The cursor's has given some already.
        self._allowed = command.partition_limit - (command.after.counted if command.after else 0)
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
        is_plain = self._filters_at_once and not self._dead_columns
        if self._passes and is_plain:
            self._sieve = Sieve.of(self._table, command.filters, self._passes)
        if isinstance(command.span, bytes):
            return self._merged([(start, versions_at(sources, start))] if start < end else [])
        batches = batches_between(sources, start, end)
        takes_whole = is_plain and command.slices == WHOLE and command.partition_limit == NO_LIMIT
        if takes_whole and (self._sieve or not self._passes):
            return self._merged(self._fast_path_batches(batches))
        return self._merged(
            each for keys, held in batches for each in zip(keys, map(listed, held), strict=True)
        )

    def fetch(self, sources: Sequence[SortedTable], keys: list[bytes]) -> Iterator[Iterable[StoredChunk]]:
        """Yields the merged chunks of the partitions with these decorated keys, which are in the span."""
        unread = keys[bisect_left(keys, self.bounds()[0]) :]
        return self._merged((decorated_key, versions_at(sources, decorated_key)) for decorated_key in unread)

    def _merged(
        self, found: Iterable[tuple[bytes, list[PartitionVersion]]]
    ) -> Iterator[Iterable[StoredChunk]]:
        command = self._command
        for decorated_key, versions in found:
            slices = self.slices_at(decorated_key) if decorated_key == self._cursor_key else command.slices
            if versions and slices is not None:
                yield stored_chunks(
                    versions, slices, command.reversed, min(self._wanted, command.partition_limit)
                )

    def look_up(
        self, sources: Sequence[SortedTable], orders: KeptOrders | None
    ) -> Iterator[Iterable[StoredChunk]] | None:
        """Finds the partitions through an index. Returns None if it is not built, or the read is reversed."""
        table, command, cursor = self._table, self._command, self._command.after
        if command.reversed:
            return None
        if (lookup := lookup_for(table, sources, command)) is None:
            return None
        indexer, conditions = lookup
        start, end = self.bounds()
        orders = orders if cursor else None
        if indexer.by_partition:
            return (
                stored_chunks(versions_at(sources, decorated_key), slices)
                for decorated_key, _ in indexer.candidates(sources, conditions, start, end, orders)
                if (slices := self.slices_at(decorated_key)) is not None
            )
        holds = self._passes
        if holds is None or len(conditions) < len(command.filters):
            holds = row_test(table, conditions, command.now)
        if cursor and start == self._cursor_key:
            start += (cursor.position or b"") + AFTER
        return self._candidates(sources, indexer.candidates(sources, conditions, start, end, orders), holds)

    def _candidates(
        self, sources: Sequence[SortedTable], found: Iterable[tuple[bytes, Iterator[bytes]]], holds: RowTest
    ) -> Iterator[Iterable[StoredChunk]]:
        """Yields, for each partition, the chunks of its candidate rows whose indexed column `holds`."""
        is_plain = holds is self._passes and self._filters_at_once and not self._dead_columns
        for decorated_key, positions in found:
            if slices := self.slices_at(decorated_key):
                versions = versions_at(sources, decorated_key)
                if (
                    is_plain
                    and slices == WHOLE
                    and len(versions) == 1
                    and self._fast_path_matches(versions[0], holds)
                ):
                    continue
                yield read_candidates(versions, positions, slices, holds, self._table)

    def gather(self, partitions: Iterable[Iterable[StoredChunk]]) -> LocalRead:
        """Adds each partition, given as its chunks, to the result until a limit is reached."""
        if not (self._passes or self._strict or self._dead_columns) and self._allowed > 1:
            partitions = self._fast_path_small_partitions(partitions)
        more = any(map(self._add_partition, partitions))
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
            chunk = self._fast_path_live_rows(stored, rows, self._allowed - (wanted_before - self._wanted))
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

    @property
    def _examinable(self) -> int:
        """The read stops when it has examined this many more rows."""
        return MAX_EXAMINED_ROWS - self._live_rows - self._dead_partitions

    def _fast_path_count(self, examined: int, returned: int, size: int, allowed: int = NO_LIMIT) -> bool:
        """Counts live rows all at once, unless they would reach a limit. Returns whether it did."""
        if (
            returned >= allowed
            or returned >= self._wanted
            or size >= self._room
            or examined >= self._examinable
        ):
            return False
        self._live_rows += examined
        self._wanted -= returned
        self._room -= size
        return True

    def _fast_path_live_rows(self, stored: StoredChunk, rows: list[Row], allowed: int) -> Partition:
        """Appends to `rows` those of an all-live chunk that come before any limit, without visiting each.

        Returns what `_add_rows` must still see, decoded and purged: no row, the one row at which the read
        will stop, or all the rows that it may need.
        """
        if self._sieve and is_live_chunk(stored):
            (key,), (_, total), found = self._sieve.sift([stored])
            return self._fast_path_filtered(stored, key, total, next(found, _NO_MATCHES), rows, allowed)
        command = self._command
        is_plain = not (self._passes or self._strict)
        keep_encoded = is_plain and (self._keep_encoded or isinstance(stored, EncodedRows) or allowed <= 1)
        chunk, live_bytes = decode_and_measure(stored, command.now, keep_encoded)
        if not live_bytes:
            return purge(chunk, command.now, self._gc_grace, strict=self._strict)
        if (passes := self._passes) and self._filters_at_once and len(chunk.rows) >= _FEWEST_FILTERED:
            key = chunk.key
            indexes = [index for index, row in enumerate(chunk.rows) if passes(key, row)]
            matches = Matches(0, indexes, [chunk.rows[index] for index in indexes])
            return self._fast_path_filtered(chunk, key, len(chunk.rows), matches, rows, allowed)
        in_order = chunk.rows[::-1] if command.reversed else chunk.rows
        if (count := len(in_order)) >= self._wanted or count >= self._examinable:
            count = max(min(self._wanted, self._examinable) - 1, 0)
        # If the read stops in this chunk, it does no harm to count the bytes of all its rows.
        if not (is_plain and self._fast_path_count(count, count, live_bytes, allowed)):
            # Without a filter every row counts, so the read gets no further than the partition's limit.
            needed = decoded_rows(in_order[: command.partition_limit] if is_plain else in_order)
            return Partition(chunk.key, needed[::-1] if command.reversed else needed)
        rows += in_order[:count] if self._keep_encoded else decoded_rows(in_order[:count])
        return Partition(chunk.key, decoded_rows(in_order[count : count + 1]))

    def _fast_path_filtered(
        self,
        stored: LiveChunk | Partition,
        key: bytes,
        total: int,
        matches: Matches,
        rows: list[Row],
        allowed: int,
    ) -> Partition:
        """Does the work of `_fast_path_live_rows` for a filtered chunk of `total` rows."""
        indexes, passing = matches.indexes, matches.rows
        if backwards := self._command.reversed:
            indexes, passing = [total - 1 - index for index in reversed(indexes)], passing[::-1]
        count = max(min(total, self._examinable - 1, *indexes[self._wanted - 1 : self._wanted]), 0)
        passing = passing[: bisect_left(indexes, count)]
        size = all_live_bytes(Partition(key, passing), self._command.now) if passing else 0
        if not self._fast_path_count(count, len(passing), size, allowed):
            return decoded(stored)
        rows += passing
        if count == total:
            return Partition(key)
        return Partition(key, rows_at(stored, [total - 1 - count if backwards else count], total))

    def _fast_path_batches(
        self, batches: Iterable[tuple[list[bytes], Sequence[Versions]]]
    ) -> Iterator[tuple[bytes, list[PartitionVersion]]]:
        """Adds runs of small, all-live partitions to the result together, and yields the others."""
        for decorated_keys, held in batches:
            chunks = live_chunks_among(held)
            if decorated_keys[0] == self._cursor_key:
                chunks[0] = b""
            end = 0
            for are_live, members in groupby(chunks, bool):
                run = list(members)
                start, end = end, end + len(run)
                if are_live:
                    start += self._add_sifted(self._sieve, run) if self._sieve else self._add_whole(run)
                for index in range(start, end):
                    yield decorated_keys[index], listed(held[index])

    def _add_whole(self, chunks: list[bytes]) -> int:
        """Adds the first of these all-live partitions, up to one that reaches a limit. Returns how many."""
        sizes = list(accumulate(live_bytes_of(chunks[: self._wanted]), initial=0))
        partitions = decode_each(chunks[: bisect_left(sizes, self._room) - 1], self._keep_encoded)
        counts = list(accumulate([len(each.rows) for each in partitions], initial=0))
        del partitions[max(bisect_left(counts, min(self._wanted, self._examinable)) - 1, 0) :]
        count, size = counts[len(partitions)], sizes[len(partitions)]
        if not self._fast_path_count(count, count, size + sum([len(each.key) for each in partitions])):
            return 0
        self._fragments += map(Fragment, partitions)
        return len(partitions)

    def _add_sifted(self, sieve: Sieve, chunks: list[bytes]) -> int:
        """Does the work of `_add_whole` for a filtered read."""
        if sum(map(len, chunks)) > MAX_RESULT_BYTES:  # Sifting copies them all.
            return 0
        keys, starts, found = sieve.sift(chunks)
        end, counted = max(bisect_left(starts, self._examinable) - 1, 0), 0
        for matches in found:
            if matches.number >= end:
                break
            partition = Partition(keys[matches.number], matches.rows)
            size = len(partition.key) + all_live_bytes(partition, self._command.now)
            if not self._fast_path_count(starts[matches.number + 1] - counted, len(partition.rows), size):
                end = matches.number
                break
            counted = starts[matches.number + 1]
            self._fragments.append(Fragment(partition))
        self._live_rows += starts[end] - counted
        return end

    def _fast_path_matches(self, version: PartitionVersion, passes: RowTest) -> bool:
        """Adds the matching rows of a small, all-live partition that an index names. Returns whether it did.

        Each of its rows that matches is a candidate, since the index has an entry for every live value.
        """
        if not (isinstance(version, bytes) and has_live_header(version)):
            return False
        partition, size = decode_and_measure(version, self._command.now, keep_encoded=False)
        key = partition.key
        if not (rows := [row for row in partition.rows if passes(key, row)]):
            return True
        if len(rows) < len(partition.rows):
            size = all_live_bytes(partition := Partition(key, rows), self._command.now)
        if is_added := self._fast_path_count(len(rows), len(rows), size + len(key), self._allowed):
            self._fragments.append(Fragment(partition))
        return is_added

    def _fast_path_small_partitions(
        self, partitions: Iterable[Iterable[StoredChunk]]
    ) -> Iterator[Iterable[StoredChunk]]:
        """Adds other small, all-live partitions whole, one by one. Yields the rest for `_add_partition`."""
        for chunks in partitions:
            if isinstance(chunks, tuple):
                whole, live_bytes = decode_and_measure(chunks[0], self._command.now, self._keep_encoded)
                count = len(whole.rows)
                if live_bytes and self._fast_path_count(
                    count, count, live_bytes + len(whole.key), self._allowed
                ):
                    self._fragments.append(Fragment(whole))
                    continue
                chunks = (chunks[0] if self._keep_encoded and live_bytes else whole,)
            yield chunks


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
    wanted = command.limit if command.limit < command.partition_limit else command.partition_limit
    chunks = stored_chunks(versions, command.slices, command.reversed, wanted)
    if isinstance(chunks, tuple):  # The partition is small, and came as one chunk.
        whole, live_bytes = decode_and_measure(chunks[0], command.now, keep_encoded)
        count = len(whole.rows)
        if count < wanted and count < MAX_EXAMINED_ROWS and 0 < live_bytes < MAX_RESULT_BYTES - len(key):
            return LocalRead(ReadResult([Fragment(whole)]), count, 0)
        chunks = (chunks[0] if keep_encoded and live_bytes else whole,)
    return _Reader(table, command, max_tombstones, keep_encoded, gc_grace(command)).gather([chunks])


def _in_read_order(ranges: list[RangeTombstone], backwards: bool) -> list[RangeTombstone]:
    """For a reversed read, each range has its ends swapped, so that neighbours still meet end to start."""
    if backwards:
        return [RangeTombstone(each.end, each.start, each.deletion) for each in reversed(ranges)]
    return ranges
