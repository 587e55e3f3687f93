"""The simulation's stand-in for a driver: Python values in, Python values out."""

import asyncio
from collections import namedtuple
from collections.abc import Generator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ringlab.cluster.errors import UsageError
from ringlab.cql.plans import UNSET
from ringlab.model.consistency import Consistency
from ringlab.model.results import KeyspaceSet, Rows
from ringlab.node.client_links import over_link
from ringlab.node.node import Node
from ringlab.node.statements import Options
from ringlab.sim.loop import VirtualLoop


class ResultSet(list[Any]):
    """The rows of every page, as named tuples."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.warnings: list[str] = []
        self.pages = 0
        self.keyspace: str | None = None  # After USE.

    def one(self) -> Any:
        return self[0] if self else None


class Pending:
    """A statement on its way. Await it in a task of the simulation's loop, or ask for its `result`."""

    def __init__(self, loop: VirtualLoop, outcome: asyncio.Future[Any]) -> None:
        self._loop = loop
        self._outcome = outcome

    def done(self) -> bool:
        return self._outcome.done()

    def result(self) -> Any:
        """Lets time pass until it is done. Raises `ringlab.errors`, ClientTimeout or ConnectionLost."""
        outcome = self._outcome.result() if self.done() else self._loop.run(self._outcome)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def __await__(self) -> Generator[Any, None, Any]:
        yield from self._outcome.__await__()
        return self.result()


class Statement(NamedTuple):
    cql: str
    keyspace: str | None
    values: Sequence[object]
    consistency: str
    page_size: int
    timestamp: int | None
    trace: int
    serial_consistency: str


async def run_statement(node: Node, sent: Statement) -> ResultSet:
    cql, keyspace, values, consistency, page_size, timestamp, trace, serial_consistency = sent
    level, serial = level_named(consistency), level_named(serial_consistency)
    statement = node.statements.parse(cql, keyspace)
    variables = statement.plan.variables
    if len(values) != len(variables):
        raise UsageError(f"the statement has {len(variables)} markers, and {len(values)} values were given")
    encoded = [
        value if value is None or value is UNSET else variable.type.encode(value)
        for variable, value in zip(variables, values, strict=True)
    ]
    options = Options(level, encoded, page_size, timestamp=timestamp, trace=trace, serial_consistency=serial)
    results = ResultSet()
    while True:
        result = await over_link(
            node.services, statement, trace, partial(node.coordinator.execute, statement, options)
        )
        results.pages += 1
        results.warnings += [warning for warning in result.warnings if warning not in results.warnings]
        if isinstance(result, KeyspaceSet):
            results.keyspace = result.keyspace
        if not isinstance(result, Rows):
            return results
        results.columns = [column.name for column in result.columns]
        row_type = _row_type(tuple(results.columns))
        decoders = [column.type.decode for column in result.columns]
        for row in result.rows:
            cells = zip(decoders, row, strict=True)
            results.append(row_type(*(None if data is None else decode(data) for decode, data in cells)))
        if result.paging_state is None:
            return results
        options.paging_state = result.paging_state


def level_named(name: str) -> Consistency:
    if name.upper() not in Consistency.__members__:
        raise UsageError(f"{name} is no consistency level; use one of {', '.join(Consistency.__members__)}")
    return Consistency[name.upper()]


@lru_cache
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", names, rename=True)
