"""A SELECT: where its rows come from, and how long it may take."""

from collections.abc import Iterator

from ringlab.cql.plans import Binding
from ringlab.cql.select.statement import Select
from ringlab.host.events import SESSION, ReadServed
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.read_command import ReadCommand, ReadResult
from ringlab.model.results import Rows
from ringlab.model.schema.tables import TRACES, Table
from ringlab.node.reads.aggregate_scatter import Scatter
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.pager import Pager
from ringlab.node.reads.resolver import Resolver
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement, QueryOptions
from ringlab.node.system_tables import partitions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy
from ringlab.storage.store import read_partitions

_ANY, _ONE = Consistency.ANY, Consistency.ONE  # An enum is slow to look in.


async def select(
    services: Services, statement: PlannedStatement, plan: Select, binding: Binding, options: QueryOptions
) -> Rows:
    table, level = plan.table, options.consistency
    if level is _ANY:
        raise InvalidRequest("ANY ConsistencyLevel is only supported for writes")
    page = Pager(services.host, plan, binding, options)
    try:
        if table.is_local:
            return await _read_system(services, plan, options, page)
        settings, spans, monotonic = services.config.settings, page.query.spans, services.host.clock.monotonic
        by_key = not spans or isinstance(spans[0], bytes)
        started = monotonic()
        deadline = started + (settings.read_request_timeout if by_key else settings.range_request_timeout)
        quota = services.routes.read_requirement(table, _ONE if table.keyspace == TRACES else level)
        context = ReadContext(services, table, quota, deadline, statement.cql, options.trace)
        if by_key:
            context.speculate()
        resolver = Resolver(context)
        if plan.aggregation is None:
            rows = await page.of_rows(resolver)
        else:
            here, split = page.folder(resolver, plan.aggregation), services.placement(table).split
            fold = Scatter(resolver, statement, binding, options.page_size, here).fold
            rows = await page.of_groups(plan.aggregation, fold, lambda span: (p for p, _ in split(span)))
        if by_key:
            services.latencies.record(table, monotonic() - started)
        rows.warnings += context.review(page.scans(resolver.split))
        return rows
    except RequestError as error:
        error.warnings = plan.warnings
        raise
    finally:
        page.claim.release()


async def _read_system(services: Services, plan: Select, options: QueryOptions, page: Pager) -> Rows:
    ReplicaRequirement(options.consistency, SimpleStrategy(1), services.topology).require(
        [services.host.name]
    )
    source = _SystemSource(services, plan.table, options.trace)
    if plan.aggregation is None:
        return await page.of_rows(source)
    return await page.of_groups(plan.aggregation, page.folder(source, plan.aggregation).fold, source.split)


class _SystemSource:
    """A system table is this node's own state."""

    def __init__(self, services: Services, table: Table, trace: int) -> None:
        self._trace = trace
        self._services = services
        self.host = services.host
        self.table = table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        yield span

    async def resolve(self, command: ReadCommand, tally: TombstoneCounter) -> ReadResult:
        key = command.span if isinstance(command.span, bytes) else None
        result = read_partitions(self.table, partitions(self.table, self._services.view(), key), command)
        if self._trace >= SESSION:  # Drivers poll these tables, so only a traced query reports its read.
            rows = sum(len(fragment.partition.rows) for fragment in result.fragments)
            self.host.emit(ReadServed(self._trace, rows, timestamp=None))
        return result
