"""Reads one page of rows or groups, and makes the paging state from which the next page resumes."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Annotated

from msgspec import Meta, Struct

from ringlab.cql.plans import Binding
from ringlab.cql.select.aggregation import Aggregation
from ringlab.cql.select.statement import Query, Select
from ringlab.host.host import Host
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import NO_LIMIT, Cursor, ReadCommand
from ringlab.model.results import Rows, Values
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.node.page_budget import MemoryReservation, PageMemory, check_page_size, is_far_from_limit
from ringlab.node.reads.aggregate_partial import (
    FoldSpan,
    Group,
    PartialAggregator,
    PartialGroups,
    spans_partitions,
    subpage_size,
)
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.paging.across_partitions import GroupsAcrossPartitions
from ringlab.node.reads.paging_state import decode_state, encode_state
from ringlab.node.reads.ranges import Span, collect, collect_in_rounds, remaining, spread
from ringlab.node.reads.resolver import RowSource
from ringlab.node.reads.short_reads import LiveColumnRows, LiveRow, as_batch, read_live_rows
from ringlab.node.reads.tombstones import ScanCounts, Subpage, TombstoneCounter, joined
from ringlab.node.statements import QueryOptions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of

_BYTES_PER_VALUE = 50  # An estimate of the memory that a selected value takes, apart from its data.

Split = Callable[[TokenRange], Iterable[TokenRange]]


class _PagingState(Struct, array_like=True, omit_defaults=True):
    """Where the next page begins. It refers to no state in a node, so any node can read that page."""

    after: Cursor
    remaining: Annotated[int, Meta(gt=0, le=NO_LIMIT)]
    spacing: Annotated[int, Meta(ge=0)] = 0  # The tokens per group on the last page; see `spread`.
    # What `cache_rest_of_partition` counted beyond the last page.
    cached_rows: Annotated[int, Meta(ge=0)] = 0


class Pager:
    """Reads one page of a query, from where the client's paging state says that the last page ended."""

    def __init__(
        self, host: Host, plan: Select, query: Query, binding: Binding, options: QueryOptions
    ) -> None:
        self._host = host
        self._plan = plan
        self._binding = binding
        self._page_size = options.page_size
        self._memory = options.pages or PageMemory()
        self.reservation = MemoryReservation(self._memory)
        self._tombstone_counters: list[TombstoneCounter] = []
        self._subpages: list[tuple[Span, list[Subpage]]] = []
        self._query = query
        self._after, self._remaining, self._spacing = None, self._query.limit, 0
        self._cached_rows = 0
        if options.paging_state is not None:
            state = decode_state(options.paging_state, _PagingState, plan.paging_scope(self._query, binding))
            self._after, self._remaining, self._spacing = state.after, state.remaining, state.spacing
            self._cached_rows = state.cached_rows
        page_size = options.page_size if options.page_size > 0 else NO_LIMIT
        self._limit = min(self._remaining, page_size)
        query_limit = NO_LIMIT if plan.post_order else self._query.limit
        # Whether Cassandra would use its pager, which reads one partition at a time.
        self.is_paged = bool(plan.aggregation) or (
            query_limit > page_size and not self._query.matches_nothing
        )
        if plan.post_order:
            if self.is_paged and page_size != NO_LIMIT:
                raise InvalidRequest(
                    "Cannot page queries with both ORDER BY and a IN restriction on the partition key; "
                    "you must either remove the ORDER BY or the IN and sort client side, "
                    "or disable paging for this query",
                    warnings=plan.warnings,
                )
            self._limit = NO_LIMIT

    @property
    def columns(self) -> Sequence[ColumnMetadata] | None:
        """If this is set, `read_rows` can take ColumnRows with these columns from its source."""
        query, table = self._query, self._plan.table
        if query.filters or query.reversed or self._plan.post_order or table.dropped:
            return None
        return self._plan.projection.columns

    async def read_rows(self, source: RowSource) -> Rows:
        plan = self._plan
        live_rows = await (self._fast_path_one_key(source) or self._read_spans(source))
        query = self._query
        if (
            query.filters
            and len(live_rows) == self._limit
            and isinstance(query.spans[0], TokenRange)
            and plan.table.clustering
            and query.partition_limit == NO_LIMIT
        ):
            last = live_rows[-1].cursor
            known = self._cached_rows if self._after and self._after.key == last.key else 0
            self._cached_rows = await source.cache_rest_of_partition(
                self._command(last.key, last, NO_LIMIT), known
            )
        if order := plan.post_order:
            live_rows.sort(key=lambda live: order(live.row), reverse=plan.post_order_descending)
            del live_rows[self._remaining :]
        if self.columns is not None and LiveColumnRows in map(type, live_rows):
            batch, cursor = as_batch(live_rows)
            return self._selected(plan.projection.of_batch(batch, self._binding), batch.keys, cursor)
        return self._projected(live_rows, live_rows[-1].cursor if len(live_rows) == self._limit else None)

    async def read_nearest(self, context: ReadContext) -> Rows:
        """Reads the one page of a vector search, whose query has at most one span."""
        from ringlab.node.reads.vector_search.scatter import read_nearest  # It imports NumPy.

        nearest, live_rows = self._plan.nearest(self._binding), []
        for span in self._query.spans:
            command = self._command(span, None, self._limit)
            live_rows += await read_nearest(context, command, nearest, self.reservation)
        return self._projected(live_rows, None)

    def local_aggregator(self, source: RowSource, aggregation: Aggregation) -> PartialAggregator:
        """Returns an aggregator that folds rows on this node, within this page's memory."""
        return PartialAggregator(source, aggregation, self._binding, self._page_size, self._memory)

    async def read_groups(self, aggregation: Aggregation, fold: FoldSpan, split: Split) -> Rows:
        if spans_partitions(aggregation, self._plan.table):
            gatherer = GroupsAcrossPartitions(
                self._host, self._plan.table, aggregation, partial(self._fold, fold), self.reservation
            )
            groups = await gatherer.read(self._query, split, self._after, self._limit)
        else:
            spans = remaining(self._query.spans, self._after, split)
            groups, self._spacing = await spread(
                self._host,
                spans,
                self._after,
                self._limit,
                partial(self._groups_in_span, fold),
                self._spacing,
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
        shared = len(groups) if aggregation.shares_values else 0
        return self._result(rows, groups[-1].cursor if groups else None, shared)

    def scans(self, split: Split) -> list[ScanCounts]:
        """Returns the page's counts of tombstones, one for each read that Cassandra would have made.

        `split` gives the ranges that Cassandra would read whole. The counts of their parts are added up.
        """
        if not self._subpages:
            return [each.worst for each in self._tombstone_counters if each.worst.tombstones]
        by_key: dict[bytes, list[Subpage]] = defaultdict(list)
        by_range: dict[int, list[Subpage]] = defaultdict(list)
        whole = self._query.spans[0]
        has_any = any(each.scanned.tombstones for _, subpages in self._subpages for each in subpages)
        ends = (
            [subrange.right for subrange in split(whole)] if has_any and isinstance(whole, TokenRange) else []
        )
        for span, subpages in sorted(self._subpages, key=lambda each: _start_of(each[0])):
            if isinstance(span, bytes):
                by_key[span] += subpages
            else:
                by_range[bisect_left(ends, span.right)] += subpages
        size = subpage_size(self._page_size)
        return [scanned for each in (*by_key.values(), *by_range.values()) for scanned in joined(each, size)]

    def _read_spans(self, source: RowSource) -> Awaitable[list[LiveRow]]:
        """Reads the query's keys or ranges in order, from the cursor on, until the page is full."""
        fetch, after = partial(self._read_span, source), self._after
        unread = next(remaining(self._query.spans, after, lambda whole: [whole]), None)
        read_ahead = partial(self._read_span, source.reading_ahead())
        if isinstance(unread, TokenRange) and (subranges := source.partly_available(unread)):
            first = source.concurrency_factor(self._command(unread, after, self._limit))
            return collect_in_rounds(self._host, subranges, after, self._limit, fetch, read_ahead, first)
        spans = remaining(self._query.spans, after, source.split)
        return collect(self._host, spans, after, self._limit, fetch, read_ahead=read_ahead)

    def _fast_path_one_key(self, source: RowSource) -> Awaitable[list[LiveRow]] | None:
        """The first page of one partition has no spans to walk. Returns None for any other page."""
        spans = self._query.spans
        if len(spans) == 1 and isinstance(spans[0], bytes) and self._after is None:
            return self._read_span(source, spans[0], None, self._limit)
        return None

    def _read_span(
        self, source: RowSource, span: Span, after: Cursor | None, limit: int
    ) -> Awaitable[list[LiveRow]]:
        self._tombstone_counters.append(tombstones := TombstoneCounter())
        return read_live_rows(source, self._command(span, after, limit), self.reservation, tombstones)

    async def _fold(self, fold: FoldSpan, span: Span, after: Cursor | None, limit: int) -> PartialGroups:
        folded = await fold(self._command(span, after, limit))
        self.reservation.grow(folded.estimated_bytes)
        # The next fold reads some rows again. A full, empty subpage keeps the two counts from being added.
        divider = [Subpage(subpage_size(self._page_size), ScanCounts())] if folded.more else []
        self._subpages.append((span, folded.subpages + divider))
        return folded

    async def _groups_in_span(
        self, fold: FoldSpan, span: Span, after: Cursor | None, limit: int
    ) -> list[Group]:
        """Returns the first `limit` groups of one span. It asks again if a fold stopped early."""
        groups: list[Group] = []
        while True:
            folded = await self._fold(fold, span, groups[-1].cursor if groups else after, limit - len(groups))
            groups += folded.groups
            if not folded.more or len(groups) == limit:
                return groups

    def _forget_beyond(self, token: int) -> None:
        """Drops the tombstone counts of ranges that were read ahead: the next page will count them."""
        self._subpages = [each for each in self._subpages if _start_of(each[0]) < token]

    def _command(self, span: Span, after: Cursor | None, limit: int) -> ReadCommand:
        query = self._query
        return ReadCommand(
            table_id=self._plan.table.id,
            span=span,
            now=self._binding.now,
            slices=query.slices,
            reversed=query.reversed,
            filters=query.filters,
            index=query.index,
            after=after,
            limit=limit,
            partition_limit=query.partition_limit,
            static_rows=query.static_rows,
            queried=self._plan.queried,
            queried_paths=self._plan.queried_paths(self._binding),
            is_wildcard=self._plan.is_wildcard,
        )

    def _projected(self, live_rows: list[LiveRow], last: Cursor | None) -> Rows:
        keys, rows = [each.key for each in live_rows], [each.row for each in live_rows]
        return self._selected(self._plan.projection.rows(keys, rows, self._binding), keys, last)

    def _selected(self, selected: Iterator[Values], keys: list[bytes], last: Cursor | None) -> Rows:
        """`keys` has each row's partition key, which the reservation has counted only once."""
        projection = self._plan.projection
        if is_far_from_limit(projection.growth * (self.reservation.size + sum(map(len, keys)))):
            return self._page(list(selected), last)
        return self._result(selected, last, len(keys) if projection.shares_values else 0)

    def _result(self, selected: Iterator[Values], last: Cursor | None, shared: int = 0) -> Rows:
        """Checks the page's size again, as a selection that repeats a column is larger than what was read.

        If the rows only share values that are in memory already, `shared` is their number. They are then made
        and measured all at once. Other rows are measured as each is computed.
        """
        rows, size = [], _BYTES_PER_VALUE * len(self._plan.columns) * shared
        if shared:
            check_page_size(size)
            rows = list(selected)
            check_page_size(size + sum(map(len, filter(None, chain.from_iterable(rows)))))
        for values in selected:
            rows.append(values)
            size += _BYTES_PER_VALUE * len(values) + sum(map(len, filter(None, values)))
            check_page_size(size)
        return self._page(rows, last)

    def _page(self, rows: list[Values], last: Cursor | None) -> Rows:
        result = Rows(self._plan.columns, rows)
        if last and len(rows) == self._limit < self._remaining:
            state = _PagingState(last, self._remaining - len(rows), self._spacing, self._cached_rows)
            result.paging_state = encode_state(state, self._plan.paging_scope(self._query, self._binding))
        return result


def _start_of(span: Span) -> float:
    """The sort key of a span. Keys all sort first, and so keep the order that the query gave them."""
    return -math.inf if isinstance(span, bytes) else span.left
