"""The simulation's stand-in for a driver: Python values in, Python values out."""

from collections import namedtuple
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ringlab.cluster.errors import UsageError
from ringlab.cql.plans import UNSET
from ringlab.model.consistency import Consistency
from ringlab.model.results import KeyspaceSet, Rows
from ringlab.node.node import Node
from ringlab.node.statements import Options


class ResultSet(list[Any]):
    """The rows of every page, as named tuples."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.warnings: list[str] = []
        self.pages = 0
        self.keyspace: str | None = None  # After USE.

    def one(self) -> Any:
        return self[0] if self else None


async def run_statement(
    node: Node, cql: str, keyspace: str | None, values: Sequence[object], consistency: str, page_size: int
) -> ResultSet:
    if consistency.upper() not in Consistency.__members__:
        raise UsageError(
            f"{consistency} is no consistency level; use one of {', '.join(Consistency.__members__)}"
        )
    statement = node.statements.parse(cql, keyspace)
    variables = statement.plan.variables
    if len(values) != len(variables):
        raise UsageError(f"the statement has {len(variables)} markers, and {len(values)} values were given")
    encoded = [
        value if value is None or value is UNSET else variable.type.encode(value)
        for variable, value in zip(variables, values, strict=True)
    ]
    options = Options(Consistency[consistency.upper()], encoded, page_size)
    results = ResultSet()
    while True:
        result = await node.coordinator.execute(statement, options)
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


@lru_cache
def _row_type(names: tuple[str, ...]) -> Any:
    return namedtuple("Row", names, rename=True)
