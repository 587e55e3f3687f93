"""All the live rows of one span, a chunk at a time."""

from operator import itemgetter

from msgspec.structs import replace

from ringlab.model.cells import LIVE, Row
from ringlab.model.read_command import NO_LIMIT, Cursor, ReadCommand, row_test
from ringlab.model.reconcile import dead_columns, without_dropped
from ringlab.node.reads.resolver import RowSource
from ringlab.node.reads.tombstones import Subpage, TombstoneCounter

PartitionRows = tuple[
    bytes, list[Row]
]  # A key, and some of its partition's rows, each with the static columns.


class RowScanner:
    """The command's limits are ignored, so no chunk can come up short: the next begins where it ended."""

    def __init__(self, source: RowSource, command: ReadCommand, subpage_size: int) -> None:
        table = source.table
        self._source = source
        self._command = replace(command, partition_limit=NO_LIMIT)
        self._test = row_test(table, command.filters, command.now) if command.filters else None
        self._dead_columns = dead_columns(table) if table.dropped else {}
        self._after = command.after
        self._begun = command.after and command.after.key  # The last partition to have given a row.
        self._lone: PartitionRows | None = (
            None  # A static row, which counts if the rest of its partition has no row.
        )
        self._subpage_size = subpage_size
        self._full_subpages: list[Subpage] = []
        self._rows, self._tally = 0, TombstoneCounter()  # Of the subpage that is being read.
        self.is_done = False

    @property
    def subpages(self) -> list[Subpage]:
        return [*self._full_subpages, Subpage(self._rows, self._tally.worst)]

    async def read(self, limit: int) -> list[PartitionRows]:
        """Up to about `limit` rows, and perhaps none. A partition may go on in the next chunk."""
        if self._rows >= self._subpage_size:
            self._full_subpages.append(Subpage(self._rows, self._tally.worst))
            self._rows, self._tally = 0, TombstoneCounter()
        runs = await self._read(min(limit, self._subpage_size - self._rows))
        self._rows += sum(map(len, map(itemgetter(1), runs)))
        return runs

    async def _read(self, limit: int) -> list[PartitionRows]:
        command, now, test = self._command, self._command.now, self._test
        chunk = replace(
            command, after=self._after, limit=limit, static_counted=self._after is not command.after
        )
        result = await self._source.resolve(chunk, self._tally)
        runs: list[PartitionRows] = []
        for fragment in result.fragments:
            partition = fragment.partition
            if self._dead_columns:
                partition = without_dropped(partition, self._dead_columns)
            key, static = partition.key, partition.static
            if self._lone and self._lone[0] != key:
                runs.append(self._lone)
                self._lone = None
            rows = [
                row
                for row in partition.rows  # The first test spares most rows a call.
                if ((marker := row.liveness) is not None and marker.kind == LIVE) or row.is_live(now)
            ]
            if static:
                rows = [row.with_static(static) for row in rows]
            if test:
                rows = [row for row in rows if test(key, row)]
            if rows:
                runs.append((key, rows[::-1] if command.reversed else rows))
                self._begun, self._lone = key, None
            elif static and key != self._begun and self._stands_alone(key, static):
                self._lone = key, [static]
            if fragment.cut is not None and not fragment.is_whole(command.reversed):
                self._after = Cursor(key, fragment.cut)
                return runs
        if self._lone:
            runs.append(self._lone)
            self._lone = None
        if result.more and not isinstance(command.span, bytes):
            self._after = Cursor(result.fragments[-1].partition.key, None)
        else:
            self.is_done = True
        return runs

    def _stands_alone(self, key: bytes, static: Row) -> bool:
        command, test = self._command, self._test
        return command.static_rows and static.is_live(command.now) and (test is None or test(key, static))
