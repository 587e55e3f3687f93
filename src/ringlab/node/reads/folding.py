"""Folding the reconciled rows of one span into partial states, one for each group."""

from collections import defaultdict
from heapq import nsmallest
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from ringlab.cql.aggregation import Aggregation
from ringlab.cql.plans import Binding
from ringlab.model.reads import NO_LIMIT, Cursor, ReadCommand
from ringlab.model.schema import Table
from ringlab.node.reads.resolver import Source
from ringlab.node.reads.rows import Hit, read_rows
from ringlab.ring.token import split_key

_CHUNK = 5_000  # Rows held at a time.


class Group(NamedTuple):
    cursor: Cursor  # Its last row. For a group that spans partitions, `key` is the group's sort key.
    state: Any


def spans_partitions(aggregation: Aggregation, table: Table) -> bool:
    return aggregation.partition_columns < len(table.partition_key)


def merge_groups(aggregation: Aggregation, states: dict[bytes, Any], key: bytes, state: Any) -> None:
    states[key] = aggregation.merge(states[key], state) if key in states else state


def first_groups(states: dict[bytes, Any], limit: int) -> list[Group]:
    return [Group(Cursor(key, None), states[key]) for key in sorted(states)[:limit]]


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
        scan = replace(command, after=None, limit=_CHUNK, partition_limit=NO_LIMIT)
        while True:
            hits = await read_rows(self._source, scan)
            runs = self._runs_by_key_prefix(hits)
            later = [key for key in runs if command.after is None or key > command.after.key]
            for key in nsmallest(command.limit, later):
                merge_groups(self._aggregation, states, key, self._state(runs[key]))
            if len(hits) < scan.limit:
                return first_groups(states, command.limit)
            scan = replace(scan, after=hits[-1].cursor)

    def _runs_by_key_prefix(self, hits: list[Hit]) -> dict[bytes, list[Hit]]:
        columns = self._table.partition_key
        count = self._aggregation.partition_columns
        if not count:
            return {b"": hits} if hits else {}
        runs: dict[bytes, list[Hit]] = defaultdict(list)
        sort_keys: dict[tuple[bytes, ...], bytes] = {}
        for key, run in groupby(hits, attrgetter("key")):
            prefix = split_key(key, len(columns))[:count]
            if prefix not in sort_keys:
                sort_keys[prefix] = b"".join(
                    column.type.sort_key(value) for column, value in zip(columns, prefix, strict=False)
                )
            runs[sort_keys[prefix]] += run
        return runs

    async def _fold_within_partitions(self, command: ReadCommand) -> list[Group]:
        """Groups follow one another, so reading stops at the first row of one too many."""
        groups: list[Group] = []
        last, open_group = command.after, None
        group_of, position, binding = self._aggregation.group_of, self._table.position, self._binding
        scan = replace(command, limit=min(command.limit + 1, _CHUNK), partition_limit=NO_LIMIT)
        while True:
            hits = await read_rows(self._source, scan)
            for (key, prefix, bucket), members in groupby(hits, lambda h: group_of(h.key, h.row, binding)):
                run, group = list(members), (key, position(prefix), bucket)
                counted = last.counted if last and last.key == key else 0
                if group == open_group:
                    state = self._aggregation.merge(groups.pop().state, self._state(run))
                elif len(groups) == command.limit:
                    return groups
                elif counted >= command.partition_limit:
                    continue
                else:
                    open_group, counted, state = group, counted + 1, self._state(run)
                last = Cursor(key, run[-1].row.position, counted)
                groups.append(Group(last, state))
            if len(hits) < scan.limit:
                return groups
            scan = replace(scan, after=hits[-1].cursor, limit=min(2 * scan.limit, _CHUNK))

    def _state(self, run: list[Hit]) -> Any:
        return self._aggregation.fold([(key, row) for key, row, _ in run], self._binding)
