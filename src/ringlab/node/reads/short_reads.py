"""The live rows of one span, up to a command's limits.

Replicas count rows before the merge, which may kill some of them. So a read that comes up short goes on from
where the first replica stopped: Cassandra's short-read protection.
"""

from collections.abc import Awaitable
from typing import NamedTuple

from msgspec.structs import replace

from ringlab.host.events import ShortRead
from ringlab.model.cells import Partition, Row
from ringlab.model.read_command import Cursor, Fragment, ReadCommand, ReadResult, row_test
from ringlab.model.reconcile import dead_columns, without_dropped
from ringlab.node.page_budget import MemoryReservation, weight_of
from ringlab.node.reads.resolver import Merged, RowSource
from ringlab.node.reads.tombstones import TombstoneCounter

_LARGEST_FOLLOW_UP = 5_000


class LiveRow(NamedTuple):
    key: bytes
    row: Row  # With its partition's static columns. If there are only those, its clustering is empty.
    counted: int  # This row's number within its partition, from one.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.key, self.row.position, self.counted)


def read_rows(
    source: RowSource, command: ReadCommand, claim: MemoryReservation, tally: TombstoneCounter
) -> Awaitable[list[LiveRow]]:
    """Fewer rows than the limit only if the span has no more."""
    reading = _Reading(source, command, claim, tally)
    after = command.after
    if after and after.counted >= command.partition_limit:
        after = Cursor(after.key, None)
    if isinstance(command.span, bytes):
        return reading.partition(command.span, after)
    return reading.range(after)


class _Reading:
    def __init__(
        self, source: RowSource, command: ReadCommand, claim: MemoryReservation, tally: TombstoneCounter
    ) -> None:
        table = source.table
        self._source = source
        self._command = command
        self._claim = claim
        self._tally = tally
        self._test = row_test(table, command.filters, command.now) if command.filters else None
        self._dead_columns = dead_columns(table) if table.dropped else {}

    async def range(self, after: Cursor | None) -> list[LiveRow]:
        command = self._command
        hits: list[LiveRow] = []
        asked = command.limit
        while True:
            result = await self._source.resolve(replace(command, after=after, limit=asked), self._tally)
            for fragment in result.fragments:
                counted = after.counted if after and after.key == fragment.partition.key else 0
                wanted = min(command.limit - len(hits), command.partition_limit - counted)
                found = self._live(fragment.partition, counted, wanted)
                if len(found) < wanted and not fragment.is_whole(command.reversed):
                    found += await self._rest(result, fragment, counted + len(found), wanted - len(found))
                hits += found or self._static_row(fragment.partition, after)
                if len(hits) == command.limit:
                    return hits
            if not result.more:
                return hits
            _report_short(self._source, result, command.limit - len(hits))
            after = Cursor(result.fragments[-1].partition.key, None)
            asked = _follow_up(asked, command.limit - len(hits))

    async def partition(self, key: bytes, after: Cursor | None) -> list[LiveRow]:
        if after and after.position is None:
            return []
        command = self._command
        counted = after.counted if after else 0
        wanted = min(command.limit, command.partition_limit - counted)
        result = await self._ask(key, after.position if after else None, wanted)
        if not result.fragments:
            return []
        (fragment,) = result.fragments
        hits = self._live(fragment.partition, counted, wanted)
        if len(hits) < wanted and not fragment.is_whole(command.reversed):
            hits += await self._rest(result, fragment, counted + len(hits), wanted - len(hits), wanted)
        return hits or self._static_row(fragment.partition, after)

    async def _rest(
        self, result: ReadResult, fragment: Fragment, counted: int, wanted: int, asked: int = 0
    ) -> list[LiveRow]:
        """The rows beyond a fragment that was cut."""
        hits: list[LiveRow] = []
        while len(hits) < wanted and not fragment.is_whole(self._command.reversed):
            _report_short(self._source, result, wanted - len(hits))
            asked = _follow_up(asked, wanted - len(hits))
            result = await self._ask(fragment.partition.key, fragment.cut, asked, static_counted=True)
            if not result.fragments:
                break
            (fragment,) = result.fragments
            hits += self._live(fragment.partition, counted + len(hits), wanted - len(hits))
        return hits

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
        return self._source.resolve(command, self._tally)

    def _live(self, partition: Partition, counted: int, wanted: int) -> list[LiveRow]:
        if self._dead_columns:
            partition = without_dropped(partition, self._dead_columns)
        key, now, test = partition.key, self._command.now, self._test
        live = [row for row in partition.rows if row.is_live(now)]
        if static := partition.static:
            live = [row.with_static(static) for row in live]
        if test:
            live = [row for row in live if test(key, row)]
        if self._command.reversed:
            live.reverse()
        return self._hits(key, live[:wanted], counted)

    def _hits(self, key: bytes, rows: list[Row], counted: int) -> list[LiveRow]:
        if rows:
            self._claim.grow(len(key) + weight_of(rows))
        return [LiveRow(key, row, number) for number, row in enumerate(rows, counted + 1)]

    def _static_row(self, partition: Partition, after: Cursor | None) -> list[LiveRow]:
        """For a partition that gave no row. One that a page resumes in has given a row before."""
        key = partition.key
        if not self._command.static_rows or (after and after.key == key):
            return []
        static = without_dropped(partition, self._dead_columns).static
        if static and static.is_live(self._command.now) and (self._test is None or self._test(key, static)):
            return self._hits(key, [static], 0)
        return []


def _report_short(source: RowSource, result: ReadResult, missing: int) -> None:
    """Replicas that agree may also stop early, but then nothing was lost to a merge."""
    if isinstance(result, Merged):
        source.host.emit(ShortRead(missing))


def _follow_up(asked: int, missing: int) -> int:
    """Doubling keeps a long run of dead rows from costing a round each."""
    return max(missing, min(2 * asked, _LARGEST_FOLLOW_UP))
