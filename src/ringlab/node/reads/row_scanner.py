"""Reads all the live rows of one span, for an aggregate."""

from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from ringlab.cql.select.row_batch import Rows
from ringlab.model.cells import ColumnRows
from ringlab.model.read_command import NO_LIMIT, Cursor, ReadCommand
from ringlab.node.reads.resolver import RowSource
from ringlab.node.reads.short_reads import LiveRowFilter
from ringlab.node.reads.tombstones import Subpage, TombstoneCounter

# A partition's key and some of its rows. Each Row has the static columns.
PartitionRows = tuple[bytes, Rows]


class RowScanner:
    """Reads a span in batches, each of which begins where the one before ended.

    It ignores the command's limits, which count groups, and so needs no short-read protection.
    """

    def __init__(self, source: RowSource, command: ReadCommand, subpage_size: int) -> None:
        self._source = source
        self._command = replace(command, partition_limit=NO_LIMIT)
        self._filter = LiveRowFilter(source.table, command)
        self._after = command.after
        self._last_key = command.after and command.after.key  # The last partition to have given a row.
        # A static row that is returned by itself if the rest of its partition turns out to have no live row.
        self._pending_static: PartitionRows | None = None
        self._subpage_size = subpage_size
        self._full_subpages: list[Subpage] = []
        self._rows, self._tombstones = 0, TombstoneCounter()  # These count the current subpage.
        self.is_done = False

    @property
    def subpages(self) -> list[Subpage]:
        return [*self._full_subpages, Subpage(self._rows, self._tombstones.worst)]

    async def read(self, limit: int) -> list[PartitionRows]:
        """Returns up to about `limit` rows, and perhaps none. A partition may go on in the next batch."""
        if self._rows >= self._subpage_size:
            self._full_subpages.append(Subpage(self._rows, self._tombstones.worst))
            self._rows, self._tombstones = 0, TombstoneCounter()
        partitions = await self._read(min(limit, self._subpage_size - self._rows))
        self._rows += sum(map(len, map(itemgetter(1), partitions)))
        return partitions

    async def _read(self, limit: int) -> list[PartitionRows]:
        command = self._command
        following = replace(
            command, after=self._after, limit=limit, static_counted=self._after is not command.after
        )
        result = await self._source.resolve(following, self._tombstones)
        partitions: list[PartitionRows] = []
        for fragment in result.fragments:
            partition = fragment.partition
            key = partition.key
            if self._pending_static and self._pending_static[0] != key:
                partitions.append(self._pending_static)
                self._pending_static = None
            items: list[Any] = partition.rows
            before = len(partitions)
            if len(items) == 1 and type(items[0]) is ColumnRows:
                partitions.append((key, items[0]))
            elif len(items) > 1 and ColumnRows in map(type, items):
                partitions += [(key, part) for part in self._filter.parts(partition)]
            elif rows := self._filter.rows(partition):
                partitions.append((key, rows))
            if len(partitions) > before:
                self._last_key, self._pending_static = key, None
            elif (
                partition.static and key != self._last_key and (static := self._filter.static_row(partition))
            ):
                self._pending_static = key, [static]
            if fragment.cut is not None and not fragment.is_whole(command.reversed):
                self._after = Cursor(key, fragment.cut)
                return partitions
        if self._pending_static:
            partitions.append(self._pending_static)
            self._pending_static = None
        if result.more and not isinstance(command.span, bytes):
            self._after = Cursor(result.fragments[-1].partition.key, None)
        else:
            self.is_done = True
        return partitions
