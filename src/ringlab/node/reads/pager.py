"""One page of rows or groups, and the state from which the next resumes."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ringlab.cql.plans import Binding
from ringlab.cql.select.aggregation import Aggregation
from ringlab.cql.select.statement import Select
from ringlab.host.host import Host
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import NO_LIMIT, Cursor, ReadCommand
from ringlab.model.results import Rows, Values
from ringlab.node.page_budget import MemoryReservation, PageMemory, check_page_size
from ringlab.node.reads.aggregate_partial import (
    AggregateRange,
    FirstGroups,
    Folded,
    Group,
    PartialAggregator,
    spans_partitions,
    subpage_size,
)
from ringlab.node.reads.paging_state import decode_state, encode_state
from ringlab.node.reads.ranges import Span, collect, remaining, spread, together
from ringlab.node.reads.resolver import RowSource
from ringlab.node.reads.short_reads import LiveRow, read_rows
from ringlab.node.reads.tombstones import Scanned, Subpage, TombstoneCounter, joined
from ringlab.node.statements import QueryOptions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of

_SPANS_AT_ONCE = 8  # When all must be folded. More would only hold more rows in memory.
_VALUE_WEIGHT = 50

Split = Callable[[TokenRange], Iterable[TokenRange]]


class _PagingState(Struct, array_like=True, omit_defaults=True):
    """Names nothing of one node's, so that any node can resume."""

    after: Cursor
    remaining: Annotated[int, Meta(gt=0, le=NO_LIMIT)]
    spacing: Annotated[int, Meta(ge=0)] = 0  # Of the last page's groups; see `spread`.


class Pager:
    def __init__(self, host: Host, plan: Select, binding: Binding, options: QueryOptions) -> None:
        self._host = host
        self._plan = plan
        self._binding = binding
        self._page_size = options.page_size
        self._memory = options.pages or PageMemory()
        self.claim = MemoryReservation(self._memory)
        self._tallies: list[TombstoneCounter] = []
        self._subpages: list[tuple[Span, list[Subpage]]] = []
        self.query = plan.bind(binding)
        self._after, self._remaining, self._spacing = None, self.query.limit, 0
        if options.paging_state is not None:
            state = decode_state(options.paging_state, _PagingState, plan.paging_scope(self.query, binding))
            self._after, self._remaining, self._spacing = state.after, state.remaining, state.spacing
        page_size = options.page_size if options.page_size > 0 else NO_LIMIT
        self._limit = min(self._remaining, page_size)
        most = NO_LIMIT if plan.post_order else self.query.limit
        # Whether Cassandra would use its pager, which reads one partition at a time.
        self.is_paged = bool(plan.aggregation) or (most > page_size and not self.query.void)
        if plan.post_order:
            if self.is_paged and page_size != NO_LIMIT:
                raise InvalidRequest(
                    "Cannot page queries with both ORDER BY and a IN restriction on the partition key; "
                    "you must either remove the ORDER BY or the IN and sort client side, "
                    "or disable paging for this query",
                    warnings=plan.warnings,
                )
            self._limit = NO_LIMIT

    async def of_rows(self, source: RowSource) -> Rows:
        plan, spans, after = self._plan, self.query.spans, self._after
        if len(spans) == 1 and isinstance(spans[0], bytes) and after is None:  # There is nothing to walk.
            hits = await self._read(source, spans[0], None, self._limit)
        else:
            hits = await collect(
                self._host,
                remaining(spans, after, source.split),
                after,
                self._limit,
                partial(self._read, source),
            )
        if order := plan.post_order:
            hits.sort(key=lambda hit: order(hit.row), reverse=plan.post_order_descending)
            del hits[self._remaining :]
        rows = (plan.project(key, row, self._binding) for key, row, _ in hits)
        return self._result(rows, hits[-1].cursor if len(hits) == self._limit else None)

    def folder(self, source: RowSource, aggregation: Aggregation) -> PartialAggregator:
        """For folding this page's rows on the coordinator."""
        return PartialAggregator(source, aggregation, self._binding, self._page_size, self._memory)

    async def of_groups(self, aggregation: Aggregation, fold: AggregateRange, split: Split) -> Rows:
        if spans_partitions(aggregation, self._plan.table):
            groups = await self._gather(aggregation, fold, remaining(self.query.spans, None, split))
        else:
            spans = remaining(self.query.spans, self._after, split)
            groups, self._spacing = await spread(
                self._host, spans, self._after, self._limit, partial(self._groups_in, fold), self._spacing
            )
            if len(groups) == self._limit:
                self._forget_beyond(token_of(groups[-1].key))
        if not aggregation.partition_columns:
            state = groups[0].state if groups else aggregation.of_nothing()
            return self._result(aggregation.finish([state], self._binding), None)
        if self._plan.post_order:
            descending = self._plan.post_order_descending
            groups.sort(key=lambda group: aggregation.post_order(group.state), reverse=descending)
            del groups[self._remaining :]
        rows = aggregation.finish([group.state for group in groups], self._binding)
        return self._result(rows, groups[-1].cursor if groups else None)

    def scans(self, split: Split) -> list[Scanned]:
        """The page's counts of tombstones, one for each read that Cassandra would have made.

        `split` gives the ranges that it would read in one go, which may have been folded in several parts.
        """
        if not self._subpages:
            return [tally.worst for tally in self._tallies]
        by_key: dict[bytes, list[Subpage]] = defaultdict(list)
        by_range: dict[int, list[Subpage]] = defaultdict(list)
        whole = self.query.spans[0]
        has_any = any(each.scanned.tombstones for _, subpages in self._subpages for each in subpages)
        ends = [piece.right for piece in split(whole)] if has_any and isinstance(whole, TokenRange) else []
        for span, subpages in sorted(self._subpages, key=lambda each: _start_of(each[0])):
            if isinstance(span, bytes):
                by_key[span] += subpages
            else:
                by_range[bisect_left(ends, span.right)] += subpages
        size = subpage_size(self._page_size)
        return [scanned for each in (*by_key.values(), *by_range.values()) for scanned in joined(each, size)]

    def _read(
        self, source: RowSource, span: Span, after: Cursor | None, limit: int
    ) -> Awaitable[list[LiveRow]]:
        self._tallies.append(tally := TombstoneCounter())
        return read_rows(source, self._command(span, after, limit), self.claim, tally)

    async def _fold(self, fold: AggregateRange, span: Span, after: Cursor | None, limit: int) -> Folded:
        folded = await fold(self._command(span, after, limit))
        self.claim.grow(folded.weight)
        # The next fold reads some of the same rows again, so a full subpage keeps their counts apart.
        divider = [Subpage(subpage_size(self._page_size), Scanned())] if folded.more else []
        self._subpages.append((span, folded.subpages + divider))
        return folded

    async def _groups_in(
        self, fold: AggregateRange, span: Span, after: Cursor | None, limit: int
    ) -> list[Group]:
        groups: list[Group] = []
        while True:
            folded = await self._fold(fold, span, groups[-1].cursor if groups else after, limit - len(groups))
            groups += folded.groups
            if not folded.more or len(groups) == limit:
                return groups

    def _forget_beyond(self, token: int) -> None:
        """The tombstones of ranges that were read ahead are not this page's."""
        self._subpages = [each for each in self._subpages if _start_of(each[0]) < token]

    async def _gather(
        self, aggregation: Aggregation, fold: AggregateRange, spans: Iterator[Span]
    ) -> list[Group]:
        """The first groups overall are among the first groups of each span."""
        first = FirstGroups(aggregation, self._limit)
        while wave := list(islice(spans, _SPANS_AT_ONCE)):
            replies = await together(
                self._host, [self._fold(fold, span, self._after, self._limit) for span in wave]
            )
            for span in wave:
                folded, room = replies.pop(0), self._limit
                while True:
                    first.add(folded.groups)
                    self.claim.resize(first.weight + sum(each.weight for each in replies))
                    room -= len(folded.groups)
                    if not (folded.more and room and first.wants(folded.groups[-1].key)):
                        break
                    folded = await self._fold(fold, span, folded.groups[-1].cursor, room)
        return first.in_order()

    def _command(self, span: Span, after: Cursor | None, limit: int) -> ReadCommand:
        query = self.query
        return ReadCommand(
            self._plan.table.id,
            span,
            self._binding.now,
            query.slices,
            query.reversed,
            query.filters,
            query.index,
            after,
            limit,
            query.partition_limit,
            query.static_rows,
        )

    def _result(self, selected: Iterable[Values], last: Cursor | None) -> Rows:
        """A selection can repeat a column, and so be far larger than the rows that were read."""
        rows, size = [], 0
        for values in selected:
            rows.append(values)
            size += _VALUE_WEIGHT * len(values) + sum(map(len, filter(None, values)))
            check_page_size(size)
        result = Rows(self._plan.columns, rows)
        if last and len(rows) == self._limit < self._remaining:
            state = _PagingState(last, self._remaining - len(rows), self._spacing)
            result.paging_state = encode_state(state, self._plan.paging_scope(self.query, self._binding))
        return result


def _start_of(span: Span) -> float:
    """Keys have no order on the ring here: they all come first."""
    return -math.inf if isinstance(span, bytes) else span.left
