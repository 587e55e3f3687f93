"""Folding the reconciled rows of one span into partial states, one for each group."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import groupby
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.aggregation import Aggregation, Batch
from ringlab.cql.plans import Binding
from ringlab.model.cells import Row
from ringlab.model.reads import Cursor, ReadCommand
from ringlab.model.schema import Table
from ringlab.node.reads.resolver import Source
from ringlab.node.reads.sweep import Run, Sweep
from ringlab.ring.token import split_key

_CHUNK = 5_000  # Rows held at a time.

_Name = tuple[bytes, bytes | None] | None  # Tells a group from the others of its partition.


class Group(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    state: Any
    key: bytes  # Its partition's. For a group that spans partitions, the group's own sort key.
    position: bytes | None = None  # Of its last row, if other groups of the partition may follow.
    counted: int = 0  # Its number among those.

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.key, self.position, self.counted)


def spans_partitions(aggregation: Aggregation, table: Table) -> bool:
    return aggregation.partition_columns < len(table.partition_key)


def merge_groups(aggregation: Aggregation, states: dict[bytes, Any], key: bytes, state: Any) -> None:
    states[key] = aggregation.merge(states[key], state) if key in states else state


def first_groups(states: dict[bytes, Any], limit: int) -> list[Group]:
    return [Group(states[key], key) for key in sorted(states)[:limit]]


class Folder:
    """The command's cursor and limits are those of groups."""

    def __init__(self, source: Source, aggregation: Aggregation, binding: Binding) -> None:
        self._source = source
        self._table = source.table
        self._aggregation = aggregation
        self._binding = binding

    async def fold(self, command: ReadCommand) -> list[Group]:
        if spans_partitions(self._aggregation, self._table):
            return await self._fold_across_partitions(command)
        return await self._fold_within_partitions(command)

    async def _fold_across_partitions(self, command: ReadCommand) -> list[Group]:
        """Any partition may belong to the first group, so the whole span is read."""
        states: dict[bytes, Any] = {}
        sweep = Sweep(self._source, replace(command, after=None))
        while not sweep.is_done:
            runs = self._by_key_prefix(await sweep.read(_CHUNK))
            later = [prefix for prefix in runs if command.after is None or prefix > command.after.key]
            prefixes, batch = nsmallest(command.limit, later), Batch()
            for prefix in prefixes:
                for number, (key, rows) in enumerate(runs[prefix]):
                    batch.add(key, rows, opens=not number)
            for prefix, state in zip(prefixes, self._aggregation.fold(batch, self._binding), strict=True):
                merge_groups(self._aggregation, states, prefix, state)
        return first_groups(states, command.limit)

    def _by_key_prefix(self, runs: list[Run]) -> dict[bytes, list[Run]]:
        columns = self._table.partition_key
        count = self._aggregation.partition_columns
        if not count:
            return {b"": runs} if runs else {}
        by_prefix: dict[bytes, list[Run]] = defaultdict(list)
        sort_keys: dict[tuple[bytes, ...], bytes] = {}
        for run in runs:
            prefix = split_key(run[0], len(columns))[:count]
            if prefix not in sort_keys:
                sort_keys[prefix] = b"".join(
                    column.type.sort_key(value) for column, value in zip(columns, prefix, strict=False)
                )
            by_prefix[sort_keys[prefix]].append(run)
        return by_prefix

    async def _fold_within_partitions(self, command: ReadCommand) -> list[Group]:
        """Groups follow one another, so reading stops at the first row of one too many."""
        groups: list[Group] = []
        sweep, size, wanted = Sweep(self._source, command), command.limit + 1, command.limit
        last_key, counted = (command.after.key, command.after.counted) if command.after else (None, 0)
        last_name: _Name = None
        is_full, read = False, 0
        while not (is_full or sweep.is_done):
            batch, earlier = Batch(), None
            ends: list[tuple[bytes, bytes | None, int]] = []
            for key, name, rows in self._named(await sweep.read(min(size, _CHUNK))):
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
                ends.append((key, rows[-1].position, counted) if name else (key, None, 0))
            states = self._aggregation.fold(batch, self._binding)
            if earlier:
                states[0] = self._aggregation.merge(earlier.state, states[0])
            groups += [Group(state, *end) for state, end in zip(states, ends, strict=True)]
            # As many rows as the missing groups should have. After an empty chunk, twice as many as before.
            size = (wanted + 1) * read // len(groups) + 1 if ends else min(2 * size, _CHUNK)
        return groups

    def _named(self, runs: list[Run]) -> Iterable[tuple[bytes, _Name, list[Row]]]:
        """The runs, cut where groups end."""
        if self._aggregation.clustering_columns:
            return (part for key, rows in runs for part in self._cut(key, rows))
        return [(key, None, rows) for key, rows in runs]

    def _cut(self, key: bytes, rows: list[Row]) -> Iterator[tuple[bytes, _Name, list[Row]]]:
        group_of, binding = self._aggregation.group_of, self._binding
        for (prefix, bucket), members in groupby(rows, lambda row: group_of(key, row, binding)):
            yield key, (self._table.position(prefix), bucket), list(members)
