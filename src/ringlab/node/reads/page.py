"""One page of rows or groups, and the state from which the next resumes."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Struct, msgpack

from ringlab.cql.aggregation import Aggregation
from ringlab.cql.plans import Binding
from ringlab.cql.select import Select
from ringlab.host.host import Host
from ringlab.model.errors import InvalidRequest, ProtocolError
from ringlab.model.reads import NO_LIMIT, Cursor, ReadCommand
from ringlab.model.results import Rows, Values
from ringlab.node.reads.folding import Group, first_groups, merge_groups, spans_partitions
from ringlab.node.reads.memory import ROW_WEIGHT, Claim, PageMemory, check_page_size
from ringlab.node.reads.resolver import Source
from ringlab.node.reads.rows import read_rows
from ringlab.node.reads.spans import Span, collect, remaining, spread, together
from ringlab.node.statements import Options
from ringlab.ring.ranges import TokenRange

_SPANS_AT_ONCE = 8  # When all must be folded. More would only hold more rows in memory.
_VALUE_WEIGHT = 50

Fold = Callable[[ReadCommand], Awaitable[list[Group]]]


class _PagingState(Struct, array_like=True, omit_defaults=True):
    """Names nothing of one node's, so that any node can resume."""

    after: Cursor
    remaining: Annotated[int, Meta(gt=0, le=NO_LIMIT)]
    spacing: Annotated[int, Meta(ge=0)] = 0  # Of the last page's groups; see `spread`.


class Page:
    def __init__(self, host: Host, plan: Select, binding: Binding, options: Options) -> None:
        self._host = host
        self._plan = plan
        self._binding = binding
        self.claim = Claim(options.pages or PageMemory())
        self.query = plan.bind(binding)
        self._after, self._remaining, self._spacing = None, self.query.limit, 0
        if options.paging_state is not None:
            self._after, self._remaining, self._spacing = _resume(options.paging_state)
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

    async def of_rows(self, source: Source) -> Rows:
        plan, spans, after = self._plan, self.query.spans, self._after
        if len(spans) == 1 and isinstance(spans[0], bytes) and after is None:  # There is nothing to walk.
            hits = await read_rows(source, self._command(spans[0], None, self._limit), self.claim)
        else:
            hits = await collect(
                self._host,
                remaining(spans, after, source.split),
                after,
                self._limit,
                lambda *part: read_rows(source, self._command(*part), self.claim),
            )
        if order := plan.post_order:
            hits.sort(key=lambda hit: order(hit.row), reverse=plan.post_order_descending)
            del hits[self._remaining :]
        rows = (plan.project(key, row, self._binding) for key, row, _ in hits)
        return self._result(rows, hits[-1].cursor if len(hits) == self._limit else None)

    async def of_groups(
        self, aggregation: Aggregation, fold: Fold, split: Callable[[TokenRange], Iterable[TokenRange]]
    ) -> Rows:
        async def claimed(*part: Any) -> list[Group]:
            groups = await fold(self._command(*part))
            self.claim.grow(ROW_WEIGHT * len(groups))
            return groups

        if spans_partitions(aggregation, self._plan.table):
            groups = await self._gather(aggregation, fold, remaining(self.query.spans, None, split))
        else:
            spans = remaining(self.query.spans, self._after, split)
            groups, self._spacing = await spread(
                self._host, spans, self._after, self._limit, claimed, self._spacing
            )
        if not aggregation.partition_columns:
            state = groups[0].state if groups else aggregation.of_nothing()
            return self._result(aggregation.finish([state], self._binding), None)
        if self._plan.post_order:
            descending = self._plan.post_order_descending
            groups.sort(key=lambda group: aggregation.post_order(group.state), reverse=descending)
            del groups[self._remaining :]
        rows = aggregation.finish([group.state for group in groups], self._binding)
        return self._result(rows, groups[-1].cursor if groups else None)

    async def _gather(self, aggregation: Aggregation, fold: Fold, spans: Iterator[Span]) -> list[Group]:
        """The first groups overall are among the first groups of each span."""
        states: dict[bytes, Any] = {}
        folds = (fold(self._command(span, self._after, self._limit)) for span in spans)
        for groups in await together(self._host, folds, _SPANS_AT_ONCE):
            for group in groups:
                merge_groups(aggregation, states, group.key, group.state)
        return first_groups(states, self._limit)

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
            result.paging_state = msgpack.encode(
                _PagingState(last, self._remaining - len(rows), self._spacing)
            )
        return result


def _resume(paging_state: bytes) -> tuple[Cursor, int, int]:
    try:
        state = msgpack.decode(paging_state, type=_PagingState)
    except DecodeError:
        state = None
    if state is None or not 0 <= state.after.counted <= NO_LIMIT:
        raise ProtocolError("Invalid value for the paging state")
    return state.after, state.remaining, state.spacing
