"""The live rows of one span, up to a command's limits.

Replicas count rows before the merge, which may kill some of them. So a read that comes up short goes on from
where the first replica stopped: Cassandra's short-read protection.
"""

from typing import NamedTuple

from msgspec.structs import replace

from ringlab.model.cells import Row
from ringlab.model.reads import Cursor, Fragment, ReadCommand, ReadResult, RowTest, row_test
from ringlab.node.reads.resolver import Merged, Source

_LARGEST_FOLLOW_UP = 5_000


class Hit(NamedTuple):
    key: bytes
    row: Row
    counted: int  # This row's number within its partition, from one.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.key, self.row.position, self.counted)


async def read_rows(source: Source, command: ReadCommand) -> list[Hit]:
    """Fewer rows than the limit only if the span has no more."""
    test = row_test(source.table, command.filters, command.now) if command.filters else None
    after = command.after
    if after and after.counted >= command.partition_limit:
        after = Cursor(after.key, None)
    if isinstance(command.span, bytes):
        return await _read_partition(source, command, command.span, test, after, command.limit)

    hits: list[Hit] = []
    asked = command.limit
    while True:
        result = await source.resolve(replace(command, after=after, limit=asked))
        for fragment in result.fragments:
            key = fragment.partition.key
            counted = after.counted if after and after.key == key else 0
            wanted = min(command.limit - len(hits), command.partition_limit - counted)
            found = _live(fragment, command, test, counted, wanted)
            hits += found
            if len(found) < wanted and fragment.cut is not None:
                _report_short(source, result, wanted - len(found))
                rest = Cursor(key, fragment.cut, counted + len(found))
                hits += await _read_partition(source, command, key, test, rest, wanted - len(found))
            if len(hits) == command.limit:
                return hits
        if not result.more:
            return hits
        _report_short(source, result, command.limit - len(hits))
        after = Cursor(result.fragments[-1].partition.key, None)
        asked = _follow_up(asked, command.limit - len(hits))


async def _read_partition(
    source: Source, command: ReadCommand, key: bytes, test: RowTest | None, after: Cursor | None, limit: int
) -> list[Hit]:
    if after and after.position is None:
        return []
    counted = after.counted if after else 0
    asked = wanted = min(limit, command.partition_limit - counted)
    hits: list[Hit] = []
    while True:
        resume = Cursor(key, after.position) if after else None
        result = await source.resolve(
            replace(command, span=key, after=resume, limit=asked, partition_limit=asked)
        )
        if not result.fragments:
            return hits
        (fragment,) = result.fragments
        hits += _live(fragment, command, test, counted + len(hits), wanted - len(hits))
        if len(hits) == wanted or fragment.cut is None:
            return hits
        _report_short(source, result, wanted - len(hits))
        after = Cursor(key, fragment.cut)
        asked = _follow_up(asked, wanted - len(hits))


def _live(
    fragment: Fragment, command: ReadCommand, test: RowTest | None, counted: int, wanted: int
) -> list[Hit]:
    key, rows, now = fragment.partition.key, fragment.partition.rows, command.now
    live = [row for row in rows if row.is_live(now) and (test is None or test(key, row))]
    if command.reversed:
        live.reverse()
    return [Hit(key, row, number) for number, row in enumerate(live[:wanted], counted + 1)]


def _report_short(source: Source, result: ReadResult, missing: int) -> None:
    """Replicas that agree may also stop early, but then nothing was lost to a merge."""
    if isinstance(result, Merged):
        source.host.emit("short_read", missing=missing)


def _follow_up(asked: int, missing: int) -> int:
    """Doubling keeps a long run of dead rows from costing a round each."""
    return max(missing, min(2 * asked, _LARGEST_FOLLOW_UP))
