"""Reads the live rows of one span, up to a command's limits, with short-read protection.

Each replica stops once it has counted enough live rows of its own. The merge may then show that some of those
are deleted, so the read comes up short. It goes on from the first point at which a replica stopped.
"""

from collections.abc import Awaitable, Iterator
from itertools import count, groupby, repeat
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.select.row_batch import NO_ROW, RowBatch, Rows
from ringlab.host.events import ShortRead
from ringlab.model.cells import LIVE, POSITIONS, ColumnRows, Partition, Row
from ringlab.model.read_command import NO_LIMIT, Cursor, Fragment, ReadCommand, ReadResult, row_test
from ringlab.model.reconcile import dead_columns, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.node.page_budget import BYTES_PER_ROW, MemoryReservation, memory_of
from ringlab.node.reads.paging.slice_windows import WindowEnd
from ringlab.node.reads.resolver import MergedResult, RowSource
from ringlab.node.reads.tombstones import TombstoneCounter

_LARGEST_FOLLOW_UP = 5_000  # The limit of the requests after a short read stops doubling at this many rows.


class LiveRow(Struct, frozen=True, gc=False):
    """A row of the result, before its columns are selected."""

    key: bytes
    row: Row  # Includes the static columns. A row that has only those has an empty clustering.
    counted: int  # This row's number within its partition, from one.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.key, self.row.position, self.counted)


def read_live_rows(
    source: RowSource, command: ReadCommand, reservation: MemoryReservation, tombstones: TombstoneCounter
) -> Awaitable[list[LiveRow]]:
    """Returns fewer rows than the command's limit only if the span has no more."""
    reader = _SpanReader(source, command, reservation, tombstones)
    after = command.after
    if after and after.counted >= command.partition_limit:
        after = Cursor(after.key, None)
    if isinstance(command.span, bytes):
        return reader.read_partition(command.span, after)
    return reader.read_range(after)


class LiveColumnRows(LiveRow, frozen=True, gc=False):
    """Stands for each of some ColumnRows, and so comes as many times in a list. `counted` is of the first."""

    rows: ColumnRows


def as_batch(live_rows: list[LiveRow]) -> tuple[RowBatch, Cursor]:
    """Takes one or more rows, of which some may be LiveColumnRows. Also returns the last one's cursor."""
    batch = RowBatch()
    for _, members in groupby(live_rows, id):
        live, *others = members
        if isinstance(live, LiveColumnRows):
            batch.add(live.key, rows := live.rows[0 : 1 + len(others)], opens=False)
            cursor = Cursor(live.key, rows.values(POSITIONS)[-1], live.counted + len(others))
        else:
            batch.add(live.key, [live.row], opens=False)
            cursor = live.cursor
    return batch, cursor


class LiveRowFilter:
    """Picks out of a reconciled partition the rows that a client sees.

    Replicas make the same tests, but only the merged version shows whether a row is live and matches.
    """

    def __init__(self, table: Table, command: ReadCommand) -> None:
        self._command = command
        self._test = row_test(table, command.filters, command.now) if command.filters else None
        self._dead_columns = dead_columns(table) if table.dropped else {}
        self._added_again = table.added_again
        self._strict = table.has_strict_liveness

    def rows(self, partition: Partition) -> list[Row]:
        """Returns the live rows that pass the filters, with the static columns, in the order of the read."""
        if self._dead_columns:
            partition = without_dropped(partition, self._dead_columns, self._added_again)
        now, test = self._command.now, self._test
        rows = [
            row
            for row in partition.rows  # The first test is implied by the second, and saves most rows a call.
            if ((marker := row.liveness) is not None and marker.kind == LIVE)
            or row.is_live(now, self._strict)
        ]
        if static := partition.static:
            rows = [row.with_static(static) for row in rows]
        if test:
            rows = [row for row in rows if test(partition.key, row)]
        if self._command.reversed:
            rows.reverse()
        return rows

    def parts(self, partition: Partition) -> list[Rows]:
        """Does the work of `rows` for a partition that has ColumnRows, which are all live, among its rows."""
        parts: list[Rows] = []
        for kind, members in groupby(partition.rows, type):
            some: list[Any] = list(members)
            parts += some if kind is not Row else [self.rows(replace(partition, rows=some))]
        return [part for part in parts if part]

    def static_row(self, partition: Partition) -> Row | None:
        """Returns the row that stands for a partition with static columns and no other live row."""
        static = (
            without_dropped(partition, self._dead_columns, self._added_again).static
            if self._command.static_rows
            else None
        )
        if (
            static
            and static.is_live(self._command.now)
            and (not self._test or self._test(partition.key, static))
        ):
            return static
        return None


class _SpanReader:
    """One call of `read_live_rows`. `counted` is always how many rows the partition has already given."""

    def __init__(
        self,
        source: RowSource,
        command: ReadCommand,
        reservation: MemoryReservation,
        tombstones: TombstoneCounter,
    ) -> None:
        self._source = source
        self._command = command
        self._reservation = reservation
        self._tombstones = tombstones
        self._filter = LiveRowFilter(source.table, command)

    async def read_range(self, after: Cursor | None) -> list[LiveRow]:
        command = self._command
        rows: list[LiveRow] = []
        asked = command.limit
        while True:
            result = await self._source.resolve(replace(command, after=after, limit=asked), self._tombstones)
            resume = None
            for fragment in self._fast_path_whole(result.fragments, rows, after):
                counted = after.counted if after and after.key == fragment.partition.key else 0
                wanted = min(command.limit - len(rows), command.partition_limit - counted)
                found = self._live(fragment.partition, counted, wanted)
                if len(found) < wanted and not fragment.is_whole(command.reversed):
                    if self._can_resume_within(result, fragment):
                        resume = Cursor(fragment.partition.key, fragment.cut, counted + len(found))
                    else:
                        found += await self._read_rest(
                            result, fragment, counted + len(found), wanted - len(found)
                        )
                rows += found or self._static_row(fragment.partition, after)
                if len(rows) == command.limit:
                    return rows
            if not result.more:
                return rows
            _report_short(self._source, result, command.limit - len(rows))
            missing = command.limit - len(rows)
            after = resume or Cursor(result.fragments[-1].partition.key, None)
            asked = missing if resume else _follow_up_limit(asked, missing)

    def _can_resume_within(self, result: ReadResult, fragment: Fragment) -> bool:
        """Whether the next read of the range may also read the rest of a cut partition, and so save a round.

        Replicas that agree have only stopped because they had examined enough rows for one answer.
        """
        command = self._command
        return (
            result.more
            and fragment is result.fragments[-1]
            and not isinstance(result, MergedResult)
            and command.partition_limit == NO_LIMIT
            and not (command.index or self._source.table.has_static)
        )

    def _fast_path_whole(
        self, fragments: list[Fragment], rows: list[LiveRow], after: Cursor | None
    ) -> Iterator[Fragment]:
        """Appends the rows of partitions that came whole and reach no limit. Yields the other fragments."""
        command, visible = self._command, self._filter.rows
        unreserved: list[Row] = []
        key_bytes = 0
        for fragment in fragments:
            partition = fragment.partition
            key = partition.key
            if fragment.cut is None and partition.static is None and not (after and after.key == key):
                found = visible(partition)
                if len(found) <= command.partition_limit and len(rows) + len(found) < command.limit:
                    rows += map(LiveRow, repeat(key), found, count(1))
                    unreserved += found
                    key_bytes += len(key) if found else 0
                    continue
            if unreserved:
                self._reservation.grow(key_bytes + memory_of(unreserved))
                unreserved, key_bytes = [], 0
            yield fragment
        self._reservation.grow(key_bytes + memory_of(unreserved))

    async def read_partition(self, key: bytes, after: Cursor | None) -> list[LiveRow]:
        if after and after.position is None:
            return []
        command = self._command
        counted = after.counted if after else 0
        wanted = min(command.limit, command.partition_limit - counted)
        result = await self._ask(key, after.position if after else None, wanted)
        if not result.fragments:
            return []
        (fragment,) = result.fragments
        rows = self._live(fragment.partition, counted, wanted)
        if len(rows) < wanted and not fragment.is_whole(command.reversed):
            rows += await self._read_rest(result, fragment, counted + len(rows), wanted - len(rows), wanted)
        return rows or self._static_row(fragment.partition, after)

    async def _read_rest(
        self, result: ReadResult, fragment: Fragment, counted: int, wanted: int, asked: int = 0
    ) -> list[LiveRow]:
        """Asks for the rows beyond a fragment that was cut, until there are `wanted` or no more."""
        rows: list[LiveRow] = []
        while len(rows) < wanted and not fragment.is_whole(self._command.reversed):
            missing = wanted - len(rows)
            _report_short(self._source, result, missing)
            # No row was lost at a window's end, and a larger limit would count tombstones beyond the page.
            asked = missing if isinstance(result, WindowEnd) else _follow_up_limit(asked, missing)
            result = await self._ask(fragment.partition.key, fragment.cut, asked, static_counted=True)
            if not result.fragments:
                break
            (fragment,) = result.fragments
            rows += self._live(fragment.partition, counted + len(rows), wanted - len(rows))
        return rows

    def _ask(
        self, key: bytes, position: bytes | None, limit: int, static_counted: bool = False
    ) -> Awaitable[ReadResult]:
        after = None if position is None else Cursor(key, position)
        command = replace(
            self._command,
            span=key,
            after=after,
            limit=limit,
            partition_limit=limit,
            static_counted=static_counted,
        )
        return self._source.resolve(command, self._tombstones)

    def _live(self, partition: Partition, counted: int, wanted: int) -> list[LiveRow]:
        """Returns up to `wanted` of the partition's rows that the client sees."""
        if ColumnRows not in map(type, partition.rows):
            return self._keep(partition.key, self._filter.rows(partition)[:wanted], counted)
        key = partition.key
        found: list[LiveRow] = []
        for part in self._filter.parts(partition):
            if isinstance(part, ColumnRows):
                self._reservation.grow(len(key) + BYTES_PER_ROW * len(part) + 2 * len(part.encoded))
                found += [LiveColumnRows(key, NO_ROW, counted + len(found) + 1, part)] * len(part)
            else:
                found += self._keep(key, part, counted + len(found))
        return found[:wanted]

    def _static_row(self, partition: Partition, after: Cursor | None) -> list[LiveRow]:
        """Returns the static row of a partition that gave no row, unless it gave one on an earlier page."""
        static = None if after and after.key == partition.key else self._filter.static_row(partition)
        return self._keep(partition.key, [static], 0) if static else []

    def _keep(self, key: bytes, rows: list[Row], counted: int) -> list[LiveRow]:
        """Reserves memory for the rows, and numbers them."""
        if rows:
            self._reservation.grow(len(key) + memory_of(rows))
        return list(map(LiveRow, repeat(key), rows, count(counted + 1)))


def _report_short(source: RowSource, result: ReadResult, missing: int) -> None:
    """Emits the event of a short read, unless the replicas agreed, and so no merge removed a row."""
    if isinstance(result, MergedResult):
        source.host.emit(ShortRead(missing))


def _follow_up_limit(asked: int, missing: int) -> int:
    """Returns the next limit. It doubles, so that a long run of deleted rows takes few rounds."""
    return max(missing, min(2 * asked, _LARGEST_FOLLOW_UP))
