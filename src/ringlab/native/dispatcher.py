"""Runs one connection's statements: QUERY, EXECUTE, PREPARE and BATCH."""

from collections.abc import Awaitable, Sequence
from functools import partial

from ringlab.cql.plans import Value
from ringlab.cql.write.bound_write import BatchWrite
from ringlab.model.credentials import User
from ringlab.model.errors import InvalidRequest, ProtocolError, RequestError
from ringlab.model.results import KeyspaceSet
from ringlab.native import requests, responses
from ringlab.native.wire import CUSTOM_PAYLOAD, TRACE_KEY, TRACED, V4, V5, Opcode, Reader, Response
from ringlab.node.clients.links import over_link
from ringlab.node.node import Node
from ringlab.node.page_budget import PageMemory
from ringlab.node.statements import PlannedStatement
from ringlab.node.tracing.session import TraceSession, plain_trace

_EXECUTE, _QUERY, _BATCH = Opcode.EXECUTE, Opcode.QUERY, Opcode.BATCH  # Looking up an enum's member is slow.
_HANDLED = _EXECUTE, _QUERY, _BATCH, Opcode.PREPARE


class Dispatcher:
    """Decodes a request, finds its plan, has the coordinator run it, and encodes the result.

    It also remembers the keyspace that the connection chose with USE.
    """

    def __init__(
        self, node: Node, version: int, client_address: str, pages: PageMemory, user: User | None
    ) -> None:
        self._node = node
        self._version = version
        self._client_address = client_address
        self._pages = pages
        self._user = user
        self.keyspace: str | None = None
        self._warned_of_use = False

    def respond(self, opcode: int, flags: int, body: Reader) -> Awaitable[Response]:
        """Runs the request.

        Raises RequestError, or Lost if an injected fault drops the request or its reply.
        """
        if opcode not in _HANDLED:
            raise ProtocolError(f"Unknown opcode {opcode}")
        trace = 0
        if flags & CUSTOM_PAYLOAD:
            if self._version < V4:
                raise ProtocolError("Received frame with CUSTOM_PAYLOAD flag for native protocol version < 4")
            payload = {body.string(): body.nullable_bytes() for _ in range(body.short())}
            trace = plain_trace(payload.get(TRACE_KEY) or b"")
        return self._run_traced(opcode, body) if flags & TRACED else self._run(opcode, body, trace, None)

    async def _run_traced(self, opcode: int, body: Reader) -> Response:
        """Runs a request for which the client asked for tracing.

        The response starts with the session's id.
        """
        session = self._node.tracer.begin(self._client_address)
        try:
            response = await self._run(opcode, body, session.trace, session)
        except RequestError as error:
            session.error = error
            response = responses.error(error, self._version)
        await self._node.tracer.finish(session)
        return Response(response.opcode, session.id.bytes + response.body, response.flags | TRACED)

    async def _run(self, opcode: int, body: Reader, trace: int, session: TraceSession | None) -> Response:
        node, version = self._node, self._version
        metadata_id = None
        if opcode == _EXECUTE:
            statement = node.statements.prepared(body.short_bytes())
            metadata_id = body.short_bytes() if version >= V5 else None
            parameters = requests.read_parameters(body, version)
        elif opcode == _QUERY:
            cql, parameters = body.long_string(), requests.read_parameters(body, version)
            if session:
                session.query(cql, parameters.options)
            statement = node.statements.parse(cql, parameters.keyspace or self.keyspace)
        elif opcode == _BATCH:
            return await self._batch(requests.read_batch(body, version), body.size, trace, session)
        else:
            cql, keyspace = requests.read_prepare(body, version)
            if session:
                session.preparation(cql)
            statement = node.statements.prepare(cql, keyspace or self.keyspace)
            warnings = self._warn_of_use(statement) if statement.plan.uses_keyspace else []
            return responses.prepared(statement, version, warnings)

        options = parameters.options
        # The coordinator also needs the trace id, the user, and the memory that all clients' pages share.
        options.trace, options.pages, options.user = trace, self._pages, self._user
        if parameters.named_values is not None:
            options.values = _in_order(parameters.named_values, statement)
        if len(options.values) != len(statement.plan.variables):
            counts = f"there were {_counts(statement, options.values)}"
            raise InvalidRequest(counts if opcode == _EXECUTE else "Invalid amount of bind variables")
        if session and opcode == _EXECUTE:
            session.prepared_query(statement, options)
        execute = partial(node.coordinator.execute, statement, options)
        # `over_link` calls `execute`. A link fault may delay or lose the client's request or its answer.
        result = await over_link(node.services, statement, trace, execute, body.size)
        if isinstance(result, KeyspaceSet):
            self.keyspace = result.keyspace
        elif opcode == _EXECUTE and statement.plan.uses_keyspace and statement.keyspace != self.keyspace:
            result.warnings += [] if isinstance(statement.plan, BatchWrite) else self._warn_of_use(statement)
        if not statement.plan.columns:
            # A conditional write's columns depend on its outcome, so its metadata is never skipped.
            return responses.result(result, version)
        return responses.result(result, version, parameters.skip_metadata, metadata_id)

    def _warn_of_use(self, statement: PlannedStatement) -> list[str]:
        """Returns Cassandra's warning against preparing a statement that needs USE, once a connection."""
        if self._warned_of_use:
            return []
        self._warned_of_use = True
        return [
            "`USE <keyspace>` with prepared statements is considered to be an anti-pattern due to ambiguity "
            "in non-qualified table names. Please consider removing instances of "
            '`Session#setKeyspace(<keyspace>)`, `Session#execute("USE <keyspace>")` and '
            "`cluster.newSession(<keyspace>)` from your code, and always use fully qualified table names "
            f"(e.g. <keyspace>.<table>). Keyspace used: {self.keyspace or 'null'}, "
            f"statement keyspace: {statement.keyspace}, statement id: {statement.id.hex()}"
        ]

    async def _batch(
        self, batch: requests.BatchRequest, size: int, trace: int, session: TraceSession | None
    ) -> Response:
        statements, options = self._node.statements, batch.parameters.options
        keyspace = batch.parameters.keyspace or self.keyspace
        options.trace, options.user = trace, self._user
        if session:
            session.batch(options)
        parts: list[tuple[PlannedStatement, Sequence[Value]]] = []
        for sent, values in batch.statements:
            statement = (
                statements.parse(sent, keyspace) if isinstance(sent, str) else statements.prepared(sent)
            )
            if len(values) != len(statement.plan.variables):
                raise InvalidRequest(f"There were {_counts(statement, values)}")
            parts.append((statement, values))
        execute = partial(self._node.coordinator.execute_batch, batch.kind, parts, options)
        planned, services = [statement for statement, _ in parts], self._node.services
        result = await (
            over_link(services, planned[0], trace, execute, size, planned) if planned else execute()
        )
        return responses.result(result, self._version)


def _in_order(named: dict[str, Value], statement: PlannedStatement) -> list[Value]:
    try:
        return [named[variable.name] for variable in statement.plan.variables]
    except KeyError as missing:
        raise InvalidRequest(f"No value is bound to the marker {missing.args[0]}") from None


def _counts(statement: PlannedStatement, values: Sequence[Value]) -> str:
    return f"{len(statement.plan.variables)} markers(?) in CQL but {len(values)} bound variables"
