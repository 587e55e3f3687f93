"""A SELECT: where its rows come from, and how long it may take."""

from collections.abc import Iterator

from ringlab.cql.plans import Binding
from ringlab.cql.select import Select
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.reads import ReadCommand, ReadResult
from ringlab.model.results import Rows
from ringlab.model.schema import TRACES, Table
from ringlab.model.system_keyspaces import SYSTEM_KEYSPACES
from ringlab.node.quota import Quota
from ringlab.node.reads.folding import Folder
from ringlab.node.reads.groups import Scatter
from ringlab.node.reads.page import Page
from ringlab.node.reads.replicas import ReadContext
from ringlab.node.reads.resolver import Resolver
from ringlab.node.services import Services
from ringlab.node.statements import Options, Statement
from ringlab.node.system_tables import partitions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy
from ringlab.storage.store import read_partitions


async def select(
    services: Services, statement: Statement, plan: Select, binding: Binding, options: Options
) -> Rows:
    if options.consistency is Consistency.ANY:
        raise InvalidRequest("ANY ConsistencyLevel is only supported for writes")
    page = Page(services.host, plan, binding, options)
    try:
        return await _read(services, statement, plan, binding, options, page)
    except RequestError as error:
        error.warnings = plan.warnings
        raise
    finally:
        page.claim.release()


async def _read(
    services: Services, statement: Statement, plan: Select, binding: Binding, options: Options, page: Page
) -> Rows:
    if plan.table.keyspace in SYSTEM_KEYSPACES:
        Quota(options.consistency, SimpleStrategy(1), services.topology).require([services.host.name])
        source = _SystemSource(services, plan.table)
        if plan.aggregation is None:
            return await page.of_rows(source)
        return await page.of_groups(
            plan.aggregation, Folder(source, plan.aggregation, binding).fold, source.split
        )

    settings, placement = services.config.settings, services.placement(plan.table)
    by_key = not any(isinstance(span, TokenRange) for span in page.query.spans[:1])
    started = services.host.clock.monotonic()
    deadline = started + (settings.read_request_timeout if by_key else settings.range_request_timeout)
    level = Consistency.ONE if plan.table.keyspace == TRACES else options.consistency  # See `node.tracing`.
    quota = Quota(level, placement.strategy, services.topology)
    context = ReadContext(services, plan.table, quota, deadline, statement.cql, options.trace)
    if by_key:
        context.speculate()
    resolver = Resolver(context)
    if plan.aggregation is None:
        rows = await page.of_rows(resolver)
    else:
        fold = Scatter(resolver, statement, binding).fold
        rows = await page.of_groups(
            plan.aggregation, fold, lambda span: (p for p, _ in placement.split(span))
        )
    if by_key:
        services.latencies.record(plan.table, services.host.clock.monotonic() - started)
    rows.warnings += dict.fromkeys(context.warnings)
    return rows


class _SystemSource:
    """A system table is this node's own state."""

    def __init__(self, services: Services, table: Table) -> None:
        self._services = services
        self.host = services.host
        self.table = table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        yield span

    async def resolve(self, command: ReadCommand) -> ReadResult:
        key = command.span if isinstance(command.span, bytes) else None
        return read_partitions(self.table, partitions(self.table, self._services.view(), key), command)
