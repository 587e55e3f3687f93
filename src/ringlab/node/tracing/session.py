"""Trace numbers, and what the coordinator knows of a traced request."""

from contextlib import suppress
from typing import Final
from uuid import UUID

from ringlab.cql.plans import UNSET, Value
from ringlab.host.events import FIRST_TRACED
from ringlab.model.errors import RequestError
from ringlab.model.literals import show
from ringlab.model.schema.system_rows import timeuuid
from ringlab.model.types import CqlType
from ringlab.node.statements import PlannedStatement, QueryOptions

# A session's trace number has the top bit, FIRST_TRACED, then its start in microseconds, and then a salt. The
# coordinator chooses the salt so that it is itself a replica of the session's rows.
SALTS: Final = 1 << 11
_LONGEST_VALUE: Final = 1_000  # A session's row keeps this many characters of each bound value.
_LONGEST_QUERY: Final = 100_000  # It keeps this many of the statement's text.


def plain_trace(chosen: bytes) -> int:
    """Returns the trace number that a client put in its payload. It marks events, but starts no session."""
    return int.from_bytes(chosen[:8]) & ~FIRST_TRACED


def session_trace(started_us: int, salt: int) -> int:
    return FIRST_TRACED | started_us * SALTS + salt


def start_of(trace: int) -> int:
    return (trace & ~FIRST_TRACED) // SALTS


def id_of(trace: int) -> UUID:
    return timeuuid(start_of(trace) * 10, trace % SALTS)


class TraceSession:
    """What the coordinator will write in a traced request's row of system_traces.sessions.

    `request` and `parameters` are worded as Cassandra words them.
    """

    def __init__(self, trace: int, client: str) -> None:
        self.trace = trace
        self.id = id_of(trace)
        self.client = client
        self.request = "Execute CQL3 request"  # The methods below replace this with the kind of request.
        self.parameters: dict[str, str] = {}
        self.error: RequestError | None = None

    def preparation(self, cql: str) -> None:
        self.request, self.parameters = "Preparing CQL3 query", {"query": cql[:_LONGEST_QUERY]}

    def query(self, cql: str, options: QueryOptions) -> None:
        self.request, self.parameters = (
            "Execute CQL3 query",
            {"query": cql[:_LONGEST_QUERY], **_levels(options)},
        )
        if options.page_size > 0:
            self.parameters["page_size"] = str(options.page_size)

    def prepared_query(self, statement: PlannedStatement, options: QueryOptions) -> None:
        self.query(statement.cql, options)
        self.request = "Execute CQL3 prepared query"
        for index, (variable, value) in enumerate(zip(statement.plan.variables, options.values, strict=True)):
            text = _literal(variable.type, value)
            cut = text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}...'"
            self.parameters[f"bound_var_{index}_{variable.name}"] = cut

    def batch(self, options: QueryOptions) -> None:
        self.request, self.parameters = "Execute batch of CQL3 queries", _levels(options)


def _levels(options: QueryOptions) -> dict[str, str]:
    return {
        "consistency_level": options.consistency.name,
        "serial_consistency_level": options.serial_consistency.name,
    }


def _literal(type: CqlType, value: Value) -> str:
    if value is None or value is UNSET:
        return "null" if value is None else "<unset>"
    with suppress(RequestError):  # An invalid value is shown in hex. The statement reports the error.
        type.validate(value)
        return show(type, value)
    return f"0x{value.hex()}"
