"""Running a client's statement."""

from ringlab.cql.ddl import SchemaPlan
from ringlab.cql.describe import Describe
from ringlab.cql.plans import Binding, Truncate, Use
from ringlab.cql.select import Select
from ringlab.cql.writes import Write
from ringlab.model.errors import InvalidRequest, ProtocolError
from ringlab.model.results import KeyspaceSet, Result, Rows
from ringlab.node.hints import Hints
from ringlab.node.reads.select import select
from ringlab.node.schema_sync import SchemaSync
from ringlab.node.services import Services
from ringlab.node.statements import Options, Statement
from ringlab.node.writes import truncate, write


class Coordinator:
    def __init__(self, services: Services, schema_sync: SchemaSync, hints: Hints) -> None:
        self._services = services
        self._schema_sync = schema_sync
        self._hints = hints

    async def execute(self, statement: Statement, options: Options) -> Result:
        """`options` has a value for each marker. Raises RequestError."""
        result = await self._run(statement, options)
        result.warnings += statement.plan.warnings
        return result

    async def _run(self, statement: Statement, options: Options) -> Result:
        services = self._services
        match statement.plan:
            case Write() as plan:
                mutations = plan.mutations(self._bind(options))
                await write(services, self._hints, plan.table, mutations, options)
                return Result()
            case Select() as plan:
                return await select(services, statement, plan, self._bind(options), options)
            case SchemaPlan() as plan:
                return await self._schema_sync.change(plan)
            case Truncate() as plan:
                await truncate(services, plan.table)
                return Result()
            case Use(keyspace=keyspace):
                if keyspace not in services.schema.current.keyspaces:
                    raise InvalidRequest(f"Keyspace '{keyspace}' does not exist")
                return KeyspaceSet(keyspace)
            case Describe() as plan:
                view = services.view()
                return _page(
                    plan.run(view.schema, view.cluster_name, view.endpoints, statement.keyspace), options
                )
        raise AssertionError(statement.plan)

    def _bind(self, options: Options) -> Binding:
        host = self._services.host
        timestamp = host.clock.unique_us() if options.timestamp is None else options.timestamp
        return Binding(options.values, timestamp, host.clock.now(), host.clock.unique_us, host.random)


def _page(everything: Rows, options: Options) -> Rows:
    """The paging state is the number of rows already sent."""
    if options.paging_state is not None and len(options.paging_state) != 4:
        raise ProtocolError("Invalid value for the paging state")
    start = int.from_bytes(options.paging_state or b"")
    end = start + options.page_size if options.page_size > 0 else len(everything.rows)
    paging_state = end.to_bytes(4) if end < len(everything.rows) else None
    return Rows(everything.columns, everything.rows[start:end], paging_state)
