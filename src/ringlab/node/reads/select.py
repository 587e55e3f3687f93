"""Runs a SELECT: binds its values, chooses where its rows come from, and reads one page."""

from collections.abc import Iterator

from ringlab.cql.plans import Binding
from ringlab.cql.select.bound_queries import bind_again
from ringlab.cql.select.statement import Query, Select
from ringlab.host.events import FIRST_TRACED, ReadServed
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.read_command import KeyWindow, ReadCommand, ReadResult
from ringlab.model.results import Rows
from ringlab.model.schema.tables import TRACES, Table
from ringlab.node.cluster_view import cluster_view
from ringlab.node.page_budget import CachedRows
from ringlab.node.reads.aggregate_scatter import AggregateScatter
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.pager import Pager
from ringlab.node.reads.resolver import Resolver
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.reads.vector_search.rules import options_for_search
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.schema_reads import fast_path_whole_table
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement, QueryOptions
from ringlab.node.system_tables import partitions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy
from ringlab.storage.store import read_partitions

_ANY, _ONE = Consistency.ANY, Consistency.ONE  # Looking up a member of an enum is slow.


async def select(
    services: Services, statement: PlannedStatement, plan: Select, binding: Binding, options: QueryOptions
) -> Rows:
    """Returns one page of the result. Raises RequestError."""
    if options.consistency is _ANY:
        raise InvalidRequest("ANY ConsistencyLevel is only supported for writes")
    query = plan.bind(binding) if options.paging_state is None else bind_again(plan, binding)
    if plan.nearness:
        return await _search(services, statement, plan, query, binding, options)
    pager = Pager(services.host, plan, query, binding, options)
    try:
        if plan.table.is_local:
            return await _read_system(services, statement.cql, plan, binding, options, pager)
        settings = services.config.settings
        by_key = not query.spans or isinstance(query.spans[0], bytes)
        context = ReadContext.begin(
            services,
            plan.table,
            _ONE if plan.table.keyspace == TRACES else options.consistency,  # `node/tracing` says why.
            by_key=by_key,
            timeout_s=settings.read_timeout_s if by_key else settings.range_timeout_s,
            cql=statement.cql,
            trace=options.trace,
            is_aggregate=plan.aggregation is not None,
        )
        if query.filters and plan.aggregation is None:
            context.cached_rows = CachedRows(settings, statement.cql)
        resolver = Resolver(context)
        if plan.aggregation is None:
            context.columns = pager.columns
            page = await pager.read_rows(resolver)
        else:
            local = pager.local_aggregator(resolver, plan.aggregation)
            scatter = AggregateScatter(context, statement, binding, options.page_size, local)
            page = await pager.read_groups(plan.aggregation, scatter.fold, scatter.split)
        elapsed = services.host.clock.monotonic() - context.started
        activity = services.store.reports.activity(plan.table.id)
        (activity.coordinator_reads if by_key else activity.coordinator_scans).add(elapsed * 1e6)
        if by_key:
            services.read_latencies.record(plan.table, elapsed)
        if scans := pager.scans(resolver.split):
            page.warnings += context.tombstone_warnings(scans)
        if context.cached_rows:
            page.warnings += context.cached_rows.warnings
        return page
    except RequestError as error:
        error.warnings = plan.warnings
        raise
    finally:
        pager.reservation.release()


async def _search(
    services: Services,
    statement: PlannedStatement,
    plan: Select,
    query: Query,
    binding: Binding,
    options: QueryOptions,
) -> Rows:
    warnings: list[str] = []
    try:
        options = options_for_search(plan, query, options, warnings)
        settings, by_key = services.config.settings, not query.spans or isinstance(query.spans[0], bytes)
        context = ReadContext.begin(
            services,
            plan.table,
            options.consistency,
            by_key=by_key,
            timeout_s=settings.read_timeout_s if by_key else settings.range_timeout_s,
            cql=statement.cql,
            trace=options.trace,
        )
        pager = Pager(services.host, plan, query, binding, options)
        try:
            page = await pager.read_nearest(context)
        finally:
            pager.reservation.release()
    except RequestError as error:
        error.warnings = tuple(warnings)
        raise
    page.warnings += warnings
    return page


async def _read_system(
    services: Services, cql: str, plan: Select, binding: Binding, options: QueryOptions, pager: Pager
) -> Rows:
    """A system table has one replica, this node, so a level that needs more raises Unavailable."""
    requirement = ReplicaRequirement(options.consistency, SimpleStrategy(1), services.topology)
    requirement.require([services.host.name])
    if page := fast_path_whole_table(cql, plan, binding, options, services):
        return page
    source = _SystemSource(services, plan.table, options.trace)
    if plan.aggregation is None:
        return await pager.read_rows(source)
    return await pager.read_groups(
        plan.aggregation, pager.local_aggregator(source, plan.aggregation).fold, source.split
    )


class _SystemSource:
    """The RowSource of a system table, whose rows are made from this node's own state."""

    def __init__(self, services: Services, table: Table, trace: int) -> None:
        self._trace = trace
        self._services = services
        self.host = services.host
        self.table = table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        yield span

    def partly_available(self, span: TokenRange) -> None:
        return None

    def concurrency_factor(self, command: ReadCommand) -> float:
        return 1

    def window_of(self, span: TokenRange, columns: int, after: bytes, count: int) -> KeyWindow:
        return KeyWindow(columns, after, None)

    def reading_ahead(self) -> "_SystemSource":
        return self

    async def cache_rest_of_partition(self, command: ReadCommand, known: int) -> int:
        """A system table has one replica, so nothing is cached."""
        return 0

    async def resolve(self, command: ReadCommand, tombstones: TombstoneCounter) -> ReadResult:
        key = command.span if isinstance(command.span, bytes) else None
        result = read_partitions(
            self.table, partitions(self.table, cluster_view(self._services), key, command.slices), command
        )
        if self._trace >= FIRST_TRACED:  # Drivers poll these tables, so only a traced query reports its read.
            rows = sum(len(fragment.partition.rows) for fragment in result.fragments)
            self.host.emit(ReadServed(self._trace, rows, timestamp=None))
        return result
