"""Aggregates the reconciled rows of one span.

To *fold* rows is to reduce them to one partial state for each group, such as a sum and a count for `avg`.
The coordinator merges the states of all spans, and only then turns them into values.
"""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from heapq import nsmallest
from itertools import groupby
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.plans import Binding
from ringlab.cql.select.aggregation import Aggregation
from ringlab.cql.select.row_batch import RowBatch, Rows
from ringlab.model.cells import ColumnRows
from ringlab.model.errors import ReadFailure
from ringlab.model.read_command import NO_LIMIT, Cursor, KeyWindow, ReadCommand, key_prefix
from ringlab.model.schema.tables import Table
from ringlab.node.page_budget import BYTES_PER_ROW, MemoryReservation, PageMemory, check_page_size
from ringlab.node.reads.resolver import RowSource
from ringlab.node.reads.row_scanner import PartitionRows, RowScanner
from ringlab.node.reads.tombstones import Subpage
from ringlab.ring.token import split_key
from ringlab.rpc.internode_pb2 import Failure

_BATCH_ROWS = 5_000  # A fold holds this many rows in memory at a time.
_FULL_REPLY = 4 << 20  # A fold reads no further once its groups take this many bytes.
_LARGEST_REPLY = 16 << 20  # It returns no more than this, unless one group is larger.

_GroupName = tuple[bytes, bytes | None] | None  # Tells a group from the others of its partition.


class Group(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """The partial state of one group, and the place from which a read of the following groups resumes."""

    state: Any
    key: bytes  # The partition's key or, for a group that spans partitions, the group's sort key.
    position: bytes | None = None  # Its last row's position, if other groups of the partition may follow.
    counted: int = 0  # Its number among the groups of its partition.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.key, self.position, self.counted)


class PartialGroups(Struct, frozen=True, array_like=True):
    """The first groups of a span. To bound its memory, a fold may return fewer than it was asked for."""

    groups: list[Group]
    estimated_bytes: int
    more: bool  # Whether other groups may follow.
    subpages: list[Subpage]


FoldSpan = Callable[[ReadCommand], Awaitable[PartialGroups]]


def subpage_size(page_size: int) -> int:
    """Returns how many rows share one count of tombstones."""
    return page_size if page_size > 0 else NO_LIMIT


def _estimated_bytes(aggregation: Aggregation, groups: list[Group]) -> int:
    cursors = sum([len(group.key) + len(group.position or b"") for group in groups])
    return (
        BYTES_PER_ROW * len(groups) + cursors + aggregation.estimated_bytes([group.state for group in groups])
    )


def _fitting(aggregation: Aggregation, groups: list[Group], room: float) -> int:
    """Returns how many of the first groups fit in `room` bytes. The very first is taken in any case."""
    for count, group in enumerate(groups):
        if (room := room - _estimated_bytes(aggregation, [group])) < 0:
            return max(count, 1)
    return len(groups)


def spans_partitions(aggregation: Aggregation, table: Table) -> bool:
    """Whether one group can hold rows of several partitions."""
    return aggregation.partition_columns < len(table.partition_key)


class FirstGroups:
    """Merges groups that come in any order, and keeps the lowest keys: at most `limit`, in `room` bytes."""

    def __init__(self, aggregation: Aggregation, limit: int, room: float = math.inf) -> None:
        self._aggregation = aggregation
        self._limit = limit
        self._room = room
        self._groups: dict[bytes, Group] = {}
        self._first_dropped: bytes | None = None
        self.estimated_bytes = 0

    @property
    def is_complete(self) -> bool:
        return self._first_dropped is None

    def __len__(self) -> int:
        return len(self._groups)

    def expect(self, keys: Iterable[bytes]) -> None:
        """Says that groups with these keys will be added. That shows which others will not be kept."""
        if beyond := sorted({*keys, *self._groups})[self._limit :]:
            self._drop_from(beyond[0])

    def _drop_from(self, key: bytes) -> None:
        if self.wants(key):
            self._first_dropped = key

    def wants(self, key: bytes) -> bool:
        return self._first_dropped is None or key < self._first_dropped

    def in_order(self) -> list[Group]:
        return [self._groups[key] for key in sorted(self._groups)]

    def add(self, groups: list[Group]) -> None:
        """The groups must have distinct keys, and their rows must follow those that were added before."""
        aggregation, held = self._aggregation, self._groups
        groups = [group for group in groups if self.wants(group.key)]
        self.estimated_bytes -= _estimated_bytes(
            aggregation, [held[group.key] for group in groups if group.key in held]
        )
        for group in groups:
            if earlier := held.get(group.key):
                group = Group(aggregation.merge(earlier.state, group.state), group.key)
            held[group.key] = group
        self.estimated_bytes += _estimated_bytes(aggregation, [held[group.key] for group in groups])
        if len(held) > self._limit:
            self._keep(self._limit)
        if self.estimated_bytes > self._room:
            self._keep(_fitting(aggregation, self.in_order(), self._room))

    def _keep(self, count: int) -> None:
        if dropped := sorted(self._groups)[count:]:
            self._drop_from(dropped[0])
            self.estimated_bytes -= _estimated_bytes(
                self._aggregation, [self._groups.pop(key) for key in dropped]
            )


class PartialAggregator:
    """Folds the rows of a span. In the commands that it takes, the cursor and the limits count groups."""

    def __init__(
        self,
        source: RowSource,
        aggregation: Aggregation,
        binding: Binding,
        page_size: int,
        memory: PageMemory,
    ) -> None:
        self._source = source
        self._table = source.table
        self._aggregation = aggregation
        self._binding = binding
        self._subpage_size = subpage_size(page_size)
        self._memory = memory

    async def fold(self, command: ReadCommand) -> PartialGroups:
        """Tombstones are counted for each page size of rows, but reading small pages is slow.

        So the span is first read in whole batches, and again in pages only if it has too many tombstones.
        """
        if self._subpage_size < _BATCH_ROWS:
            try:
                folded = await self._fold(command, _BATCH_ROWS)
            except ReadFailure as error:
                if Failure.READ_TOO_MANY_TOMBSTONES not in error.reasons.values():
                    raise
            else:
                settings = self._binding.settings
                allowed = min(settings.tombstone_warn_threshold, settings.tombstone_failure_threshold)
                if all(each.scanned.tombstones <= allowed for each in folded.subpages):
                    return folded
        return await self._fold(command, self._subpage_size)

    async def _fold(self, command: ReadCommand, subpage_rows: int) -> PartialGroups:
        reservation = MemoryReservation(self._memory)
        try:
            if spans_partitions(self._aggregation, self._table):
                return await self._fold_across_partitions(command, reservation, subpage_rows)
            return await self._fold_within_partitions(command, reservation, subpage_rows)
        finally:
            reservation.release()

    async def _fold_across_partitions(
        self, command: ReadCommand, reservation: MemoryReservation, subpage_rows: int
    ) -> PartialGroups:
        first = FirstGroups(self._aggregation, command.limit, _LARGEST_REPLY)
        subpages: list[Subpage] = []
        for window in self._windows(command, first):
            scanner = RowScanner(self._source, replace(command, after=None, window=window), subpage_rows)
            while not scanner.is_done:
                first.add(self._fold_by_key_prefix(await scanner.read(_BATCH_ROWS), command, first))
                reservation.resize(first.estimated_bytes)
            subpages += scanner.subpages
        more = not first.is_complete or (command.after is not None and len(first) == command.limit)
        return PartialGroups(first.in_order(), first.estimated_bytes, more, subpages)

    def _windows(self, command: ReadCommand, first: FirstGroups) -> Iterator[KeyWindow | None]:
        """Yields the parts of the span to read, until there are enough groups. None is the whole span.

        Any partition may belong to the first group, so without a cursor the whole span is read. With one,
        more pages are likely, and it pays for replicas to put their keys in the order of the groups.
        """
        if command.after is None or command.index or isinstance(command.span, bytes):
            yield None
            return
        after: bytes | None = command.after.key
        count = command.limit
        while after is not None and first.is_complete and len(first) < command.limit:
            window = self._source.window_of(command.span, self._aggregation.partition_columns, after, count)
            found = len(first)
            yield window
            # Some partitions had no row that is live and matches. Each further window costs a round trip.
            after, count = window.last, count * (2 if len(first) > found else 8)

    def _fold_by_key_prefix(
        self, partitions: list[PartitionRows], command: ReadCommand, first: FirstGroups
    ) -> list[Group]:
        by_prefix = self._by_key_prefix(partitions)
        later = [prefix for prefix in by_prefix if command.after is None or prefix > command.after.key]
        prefixes, batch = nsmallest(command.limit, filter(first.wants, later)), RowBatch(check_page_size)
        for prefix in prefixes:
            for number, (key, rows) in enumerate(by_prefix[prefix]):
                batch.add(key, rows, opens=not number)
        return list(map(Group, self._aggregation.fold(batch, self._binding), prefixes))

    def _by_key_prefix(self, partitions: list[PartitionRows]) -> dict[bytes, list[PartitionRows]]:
        columns = self._table.partition_key
        count = self._aggregation.partition_columns
        if not count:
            return {b"": partitions} if partitions else {}
        by_prefix: dict[bytes, list[PartitionRows]] = defaultdict(list)
        sort_keys: dict[tuple[bytes, ...], bytes] = {}
        for partition in partitions:
            prefix = split_key(partition[0], len(columns))[:count]
            if prefix not in sort_keys:
                sort_keys[prefix] = key_prefix(self._table, partition[0], count)
            by_prefix[sort_keys[prefix]].append(partition)
        return by_prefix

    async def _fold_within_partitions(
        self, command: ReadCommand, reservation: MemoryReservation, subpage_rows: int
    ) -> PartialGroups:
        """The rows of a group are adjacent, so reading stops at the first row of a group beyond the limit."""
        aggregation, scanner = self._aggregation, RowScanner(self._source, command, subpage_rows)
        groups: list[Group] = []
        size, wanted, estimated_bytes = command.limit + 1, command.limit, 0
        last_key, counted = (command.after.key, command.after.counted) if command.after else (None, 0)
        last_name: _GroupName = None
        is_full, read = False, 0
        while not (is_full or scanner.is_done):
            batch, earlier = RowBatch(check_page_size), None
            ends: list[tuple[bytes, bytes | None, int]] = []
            for key, name, rows in self._split_by_group(await scanner.read(min(size, _BATCH_ROWS))):
                read += len(rows)
                opens = key != last_key or name != last_name or not (ends or groups)
                if opens:
                    if is_full := not wanted:
                        break
                    if key == last_key and counted >= command.partition_limit:
                        continue
                    counted = counted + 1 if key == last_key else 1
                    last_key, last_name, wanted = key, name, wanted - 1
                elif ends:
                    ends.pop()
                else:
                    earlier, opens = groups.pop(), True
                batch.add(key, rows, opens)
                ends.append((key, self._position(rows, len(rows) - 1), counted) if name else (key, None, 0))
            states = aggregation.fold(batch, self._binding)
            if earlier:
                states[0] = aggregation.merge(earlier.state, states[0])
                estimated_bytes -= _estimated_bytes(aggregation, [earlier])
            groups += (found := [Group(state, *end) for state, end in zip(states, ends, strict=True)])
            estimated_bytes += _estimated_bytes(aggregation, found)
            # The last group may have more rows, unless reading has ended.
            whole = len(groups) if is_full or scanner.is_done else len(groups) - 1
            if estimated_bytes > _FULL_REPLY and whole:
                if estimated_bytes > _LARGEST_REPLY:
                    whole = min(whole, _fitting(aggregation, groups, _LARGEST_REPLY))
                estimated_bytes -= _estimated_bytes(aggregation, groups[whole:])
                is_full, groups = is_full or whole < len(groups), groups[:whole]
            reservation.resize(estimated_bytes)
            # Next, read as many rows as the missing groups should have, or twice as many if none came.
            size = (wanted + 1) * read // len(groups) + 1 if ends else min(2 * size, _BATCH_ROWS)
        return PartialGroups(groups, estimated_bytes, is_full, scanner.subpages)

    def _split_by_group(self, partitions: list[PartitionRows]) -> Iterable[tuple[bytes, _GroupName, Rows]]:
        """Cuts each partition's rows where a group ends, and names the group of each part."""
        if self._aggregation.clustering_columns:
            return (part for key, rows in partitions for part in self._cut(key, rows))
        return [(key, None, rows) for key, rows in partitions]

    def _cut(self, key: bytes, rows: Rows) -> Iterator[tuple[bytes, _GroupName, Rows]]:
        end = 0
        for (prefix, bucket), members in groupby(self._aggregation.groups_of(key, rows, self._binding)):
            start, end = end, end + len(list(members))
            is_whole_key = len(prefix) == len(self._table.clustering)
            position = self._position(rows, start) if is_whole_key else self._table.position(prefix)
            yield key, (position, bucket), rows[start:end]

    def _position(self, rows: Rows, index: int) -> bytes:
        if not isinstance(rows, ColumnRows):
            return rows[index].position
        columns = range(len(self._table.clustering))
        return self._table.position([rows.by_column[at][rows.first + index] or b"" for at in columns])
