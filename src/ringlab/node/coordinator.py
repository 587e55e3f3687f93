"""Runs a client's statement."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ringlab.cql.ddl import SchemaPlan
from ringlab.cql.plans import AuthPlan, Binding, Describe, Term, Truncate, Use, Value
from ringlab.cql.select.statement import Select
from ringlab.cql.write.batches import BatchKind
from ringlab.cql.write.bound_write import WritePlan, batch_of
from ringlab.cql.write.cas_request import require_paxos
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import KeyspaceSet, Result, Rows, SchemaChange
from ringlab.node.reads.pager import Pager
from ringlab.node.reads.paging_state import decode_state, encode_state
from ringlab.node.reads.select import select
from ringlab.node.schema.sync import SchemaSync
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement, QueryOptions, Statements
from ringlab.node.writes.dispatch import WriteCoordinator
from ringlab.node.writes.paxos_proposer import QUORUM_OF_SERIAL
from ringlab.node.writes.truncation import truncate

if TYPE_CHECKING:
    from ringlab.node.auth.service import Auth


class Coordinator:
    """Where every client request enters the node. It passes each kind of statement to the code for it."""

    def __init__(
        self, services: Services, statements: Statements, schema_sync: SchemaSync, writes: WriteCoordinator
    ) -> None:
        self._services = services
        self._schema_sync = schema_sync
        self._writes = writes
        self._select = partial(select, services)
        self._statements = statements
        self._has_roles = services.config.settings.has_roles

    @cached_property
    def auth(self) -> "Auth":
        from ringlab.node.auth.service import Auth  # Most nodes never need it.

        return Auth(self._services, self._statements, self._execute_for_node)

    async def execute(self, statement: PlannedStatement, options: QueryOptions) -> Result:
        """Runs one statement. `options` must have a value for each bind marker. Raises RequestError."""
        plan, metrics, began = statement.plan, self._services.metrics, self._services.host.clock.monotonic()
        requests = metrics.others  # A driver's own queries of the system tables are not counted as reads.
        try:
            masks = self._has_roles and await self.auth.authorize(options.user, plan)
            if isinstance(plan, WritePlan):
                requests = metrics.writes
                result = await self._writes.run(plan.bind(self._bind(options, statement.lifted)), options)
            elif isinstance(plan, Select) and not plan.table.is_local:
                requests = metrics.reads
                is_serial = options.consistency in QUORUM_OF_SERIAL and not plan.nearness
                read = self._select_serially if is_serial else self._select
                result = await read(statement, plan, self._bind(options, statement.lifted, masks), options)
            else:
                result = await self._run_other(statement, options)
        except Exception as error:
            requests.failed(error)
            raise
        finally:
            requests.ended(began)
        result.warnings += plan.warnings
        return result

    async def execute_batch(
        self,
        kind: BatchKind,
        statements: Sequence[tuple[PlannedStatement, Sequence[Value]]],
        options: QueryOptions,
    ) -> Result:
        """Runs a BATCH message, in which each statement has its own values. Raises RequestError."""
        if self._has_roles:
            for plan in dict.fromkeys(statement.plan for statement, _ in statements):
                await self.auth.authorize(options.user, plan)
        binding = self._bind(options, ())
        parts = [
            (each.plan, replace(binding, values=values, lifted=each.lifted)) for each, values in statements
        ]
        requests, began = self._services.metrics.writes, self._services.host.clock.monotonic()
        try:
            return await self._writes.run(batch_of(kind, parts), options)
        except Exception as error:
            requests.failed(error)
            raise
        finally:
            requests.ended(began)

    async def _execute_for_node(self, statement: PlannedStatement, options: QueryOptions) -> Result:
        """Runs a read or a write of the node's own. It takes no permission, and counts in no metric."""
        if isinstance(statement.plan, WritePlan):
            return await self._writes.run(statement.plan.bind(self._bind(options, statement.lifted)), options)
        return await self._run_other(statement, options)

    async def _run_other(self, statement: PlannedStatement, options: QueryOptions) -> Result:
        services = self._services
        match statement.plan:
            case Select() as plan:
                return await self._select(statement, plan, self._bind(options, statement.lifted), options)
            case SchemaPlan() as plan:
                plan.check_against(services.config.settings)
                before = services.schema.current
                result = await self._schema_sync.change(plan)
                if self._has_roles and options.user and isinstance(result, SchemaChange):
                    await self.auth.follow(options.user, plan, result, before)
                return result
            case AuthPlan() as plan:
                return await self.auth.run(options.user, plan)
            case Truncate() as plan:
                await truncate(services, plan.table)
                return Result()
            case Use(keyspace=keyspace):
                if keyspace not in services.schema.current.keyspaces:
                    raise InvalidRequest(f"Keyspace '{keyspace}' does not exist")
                return KeyspaceSet(keyspace)
            case Describe() as plan:
                endpoints = services.topology.membership.serving().endpoints
                rows = plan.run(
                    services.schema.current, services.config.cluster_name, endpoints, statement.keyspace
                )
                return _page(rows, options)
        raise AssertionError(statement.plan)

    async def _select_serially(
        self, statement: PlannedStatement, plan: Select, binding: Binding, options: QueryOptions
    ) -> Rows:
        """Runs a round of Paxos on each partition, and then reads at a quorum. A scan skips Paxos."""
        query, level = plan.bind(binding), options.consistency
        pager = Pager(self._services.host, plan, query, binding, options)
        keys = [span for span in query.spans if isinstance(span, bytes)]
        if len(keys) > 1 and not pager.is_paged:
            raise InvalidRequest(
                "SERIAL/LOCAL_SERIAL consistency may only be requested for one partition at a time"
            )
        for key in keys:
            require_paxos(plan.table)
            await self._writes.finish_transactions(plan.table, key, level, options.trace)
        if keys:
            options = replace(options, consistency=QUORUM_OF_SERIAL[level])
        return await self._select(statement, plan, binding, options)

    def _bind(self, options: QueryOptions, lifted: Sequence[Term], masks: bool = False) -> Binding:
        host = self._services.host
        timestamp = host.clock.unique_us() if options.timestamp is None else options.timestamp
        now = host.clock.now() if options.now is None else options.now
        settings = self._services.config.settings
        return Binding(
            options.values,
            timestamp,
            now,
            host.clock.unique_us,
            host.random,
            settings,
            masks,
            host.name,
            lifted,
        )


def _page(everything: Rows, options: QueryOptions) -> Rows:
    """Cuts one page out of a DESCRIBE's rows.

    The paging state is the number of rows already sent, and is valid only while the rows stay the same.
    """
    start = 0 if options.paging_state is None else decode_state(options.paging_state, int, everything.rows)
    end = start + options.page_size if options.page_size > 0 else len(everything.rows)
    paging_state = encode_state(end, everything.rows) if end < len(everything.rows) else None
    return Rows(everything.columns, everything.rows[start:end], paging_state)
