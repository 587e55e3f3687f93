"""The simulation's stand-in for a driver. It encodes bound values, follows pages and decodes rows."""

import asyncio
from collections import namedtuple
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import repeat
from operator import attrgetter
from typing import Annotated, Any

from msgspec import Struct

from ringlab.cluster.targets import text_of
from ringlab.config.levels import level_named
from ringlab.cql.plans import UNSET, Value
from ringlab.model.credentials import OPERATOR, User
from ringlab.model.errors import RequestError
from ringlab.model.literals import cell_text
from ringlab.model.results import ColumnSpec, KeyspaceSet, Rows
from ringlab.node.clients.links import over_link
from ringlab.node.node import Node
from ringlab.node.statements import QueryOptions
from ringlab.sim.loop import VirtualLoop
from ringlab.util.display import ShortList, data_frame, html_table
from ringlab.util.text import counted
from ringlab.util.user_errors import ConnectionLost, UsageError

DEFAULT_PAGE_SIZE = 5_000
_name_of = attrgetter("name")

Cql = Annotated[str, text_of]
# Values are in the order of the markers, or keyed by their names.
BoundValues = Sequence[object] | Mapping[str, object]


class ResultSet(ShortList):
    """The rows of every page, as named tuples."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self._specs: Sequence[ColumnSpec] = ()
        self.warnings: list[str] = []
        self.pages = 0
        self.keyspace: str | None = None  # Only a USE statement sets this.

    def one(self) -> Any:
        return self[0] if self else None

    def to_frame(self) -> Any:
        """Returns the rows as a pandas DataFrame."""
        return data_frame(self.columns, self)

    def _repr_html_(self) -> str:
        rows = (list(map(_shown, self._specs, row)) for row in self)
        caption = " ".join([f"{counted(len(self), 'row')}." if self.columns else "Done.", *self.warnings])
        return html_table(caption, self.columns, rows, len(self))


class Pending:
    """A statement in flight. Await it in a task of the simulation's loop, or ask for its `result`."""

    def __init__(self, loop: VirtualLoop, outcome: asyncio.Future[Any]) -> None:
        self._loop = loop
        self.outcome = outcome  # Its result is the rows, or the error.

    def done(self) -> bool:
        return self.outcome.done()

    def result(self) -> Any:
        """Lets time pass until it is done. Raises `ringlab.errors`, ClientTimeout or ConnectionLost."""
        if not self.outcome.done():
            self._loop.wait_for(self.outcome)
        if isinstance(outcome := self.outcome.result(), Exception):
            raise outcome
        return outcome

    def __await__(self) -> Generator[Any, None, Any]:
        if asyncio.get_running_loop() is not self._loop:  # A program inside `run` has a loop of its own.
            return (yield from asyncio.to_thread(self.result).__await__())
        yield from self.outcome
        return self.result()


class SimulatedRequest(Struct):
    """A statement with its options, as the client sent it."""

    cql: str
    values: BoundValues
    consistency: str
    page_size: int
    timestamp: int | None
    trace: int
    serial_consistency: str
    role: str | None = None
    password: str | None = None
    keyspace: str | None = None  # The connection's, when the statement was sent.


class SimulatedConnection:
    """Runs statements on a coordinator. Like a driver's session, it remembers the keyspace of USE."""

    def __init__(self) -> None:
        self.keyspace: str | None = None

    async def run(self, sent: SimulatedRequest, node: Node) -> ResultSet:
        _require_client_port(node)
        level, serial = level_named(sent.consistency), level_named(sent.serial_consistency)
        user = OPERATOR if node.services.config.settings.has_roles else None
        if sent.role is not None or sent.password is not None:
            user = await _log_in(node, sent.role, sent.password)
        statement = node.statements.parse(sent.cql, sent.keyspace)
        variables, values = statement.plan.variables, sent.values
        if isinstance(values, dict):
            values = _by_name(variables, values)
        if len(values) != len(variables):
            raise UsageError(
                f"the statement has {len(variables)} markers, and {len(values)} values were given"
            )
        encoded: list[Value] = []
        size = 0 if values else len(sent.cql)
        for at, value in enumerate(values):
            if value is None or value is UNSET:
                encoded.append(value)
            else:
                encoded.append(data := variables[at].type.encode(value))
                size += len(data)
        options = QueryOptions(
            level, encoded, sent.page_size, None, sent.timestamp, sent.trace, serial, user=user
        )
        next_page = partial(node.coordinator.execute, statement, options)
        results = ResultSet()
        while True:
            try:
                result = await over_link(
                    node.services, statement, sent.trace, next_page, size, has_socket=False
                )
            except RequestError:
                _require_client_port(node)
                raise
            _require_client_port(node)
            results.pages += 1
            if result.warnings:
                results.warnings += [each for each in result.warnings if each not in results.warnings]
            if isinstance(result, KeyspaceSet):
                self.keyspace = results.keyspace = result.keyspace
            if not isinstance(result, Rows):
                return results
            results._specs = specs = result.columns
            results.columns = names = list(map(_name_of, specs))
            if len(result.rows) == 1:
                results.append(tuple.__new__(_row_type(*names), map(_decoded_value, specs, result.rows[0])))
            else:
                columns = map(_decoded, specs, zip(*result.rows, strict=True))
                results += map(tuple.__new__, repeat(_row_type(*names)), zip(*columns, strict=True))
            if result.paging_state is None:
                return results
            options.paging_state = result.paging_state


async def _log_in(node: Node, role: str | None, password: str | None) -> User:
    if not role:
        raise UsageError("give `role` the name of a role")
    if not node.services.config.settings.has_roles:
        raise UsageError("`role` needs the setting `authenticator: PasswordAuthenticator`")
    return User(role) if password is None else await node.coordinator.auth.log_in(role, password.encode())


def _require_client_port(node: Node) -> None:
    """A node that closes its client port also closes its connections, so no answer gets out."""
    if not node.takes_clients:
        raise ConnectionLost(f"{node.services.host.name} has closed its client port") from None


def _decoded_value(column: ColumnSpec, data: bytes | None) -> object:
    return None if data is None else column.type.decode(data)


def _decoded(column: ColumnSpec, values: Sequence[bytes | None]) -> list[object]:
    decode = column.type.decode
    return [None if data is None else decode(data) for data in values]


def _shown(column: ColumnSpec, value: object) -> str:
    if column.name == "create_statement" and isinstance(value, str):  # cqlsh prints DESCRIBE's text as it is.
        return value
    return cell_text(column.type, None if value is None else column.type.encode(value))


def _by_name(markers: Sequence[ColumnSpec], given: dict[str, object]) -> list[object]:
    """Puts named values in the markers' order. As in a driver, a `?` has the name of its column."""
    names = [marker.name for marker in markers]
    if unknown := [name for name in given if name not in names]:
        known = f"its markers are {', '.join(dict.fromkeys(names))}" if names else "it has none"
        raise UsageError(f"the statement has no marker named {unknown[0]!r:.60}; {known}")
    if missing := [name for name in names if name not in given]:
        raise UsageError(f"no value was given for the marker {missing[0]!r}")
    return [given[name] for name in names]


@lru_cache
def _row_type(*names: str) -> Any:
    return namedtuple("Row", names, rename=True)
