"""A node's own queries of `system_auth`."""

from collections.abc import Awaitable, Callable
from typing import Any

from ringlab.model.consistency import Consistency
from ringlab.model.credentials import USERNAME
from ringlab.model.errors import (
    Overloaded,
    ReadFailure,
    ReadTimeout,
    Unavailable,
    WriteFailure,
    WriteTimeout,
)
from ringlab.model.results import Result, Rows
from ringlab.model.schema.tables import AUTH
from ringlab.model.settings import Settings
from ringlab.node.statements import PlannedStatement, QueryOptions, Statements

# The errors of a valid query whose replicas did not serve it.
EXECUTION_ERRORS = (Unavailable, Overloaded, ReadTimeout, ReadFailure, WriteTimeout, WriteFailure)

Execute = Callable[[PlannedStatement, QueryOptions], Awaitable[Result]]  # It checks no permission.


class AuthTables:
    """Runs statements in `system_auth`, with Python's values for their markers and in their rows."""

    def __init__(self, settings: Settings, statements: Statements, execute: Execute) -> None:
        self._statements = statements
        self._execute = execute
        self.read_level = Consistency[settings.auth_read_consistency_level]
        self.write_level = Consistency[settings.auth_write_consistency_level]

    async def read(self, cql: str, *values: object, about: str = "") -> list[list[Any]]:
        """`about` names the role whose row this is. That of the default superuser always takes QUORUM."""
        return await self.run(Consistency.QUORUM if about == USERNAME else self.read_level, cql, *values)

    async def write(self, cql: str, *values: object, about: str = "") -> None:
        await self.run(Consistency.QUORUM if about == USERNAME else self.write_level, cql, *values)

    async def run(self, level: Consistency, cql: str, *values: object) -> list[list[Any]]:
        statement = self._statements.parse(cql, AUTH)
        markers = zip(statement.plan.variables, values, strict=True)
        encoded = [marker.type.encode(value) for marker, value in markers]
        result = await self._execute(statement, QueryOptions(level, encoded))
        if not isinstance(result, Rows):
            return []
        types = [column.type for column in result.columns]
        return [
            [None if data is None else type.decode(data) for type, data in zip(types, row, strict=True)]
            for row in result.rows
        ]
