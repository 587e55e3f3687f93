"""Plans, which are statements checked against the schema, and the values that they run with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Enum
from random import Random
from typing import Final

from msgspec import Struct

from ringlab.cql.permissions import Access, Resource
from ringlab.model.endpoint import Endpoint
from ringlab.model.results import ColumnSpec, Rows
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.settings import Settings


class Unset(Enum):
    """A bound value that leaves its cell alone."""

    UNSET = 0


UNSET: Final = Unset.UNSET
Value = bytes | None | Unset


class Binding(Struct, gc=False):
    """Everything that can differ between two runs of one plan."""

    values: Sequence[Value]  # One for each of the plan's variables, not yet validated.
    timestamp: int  # Microseconds. The timestamp of writes that have no USING TIMESTAMP.
    now: int  # The coordinator's clock, in seconds.
    next_micros: Callable[[], int]  # Returns unique microseconds, for now() and for list elements.
    random: Random
    settings: Settings
    masks: bool = False  # Whether masked columns are shown through their masks.
    coordinator: str = ""  # The node's name.
    lifted: "Sequence[Term]" = ()  # The statement's own terms, if it shares its plan with others.


Term = Callable[[Binding], Value]


class Plan:
    """A statement that has been checked against the schema. Nodes cache it, and run it many times."""

    variables: tuple[ColumnSpec, ...] = ()
    partition_key_indexes: tuple[int, ...] = ()  # The variables that make the key, for drivers to route by.
    columns: tuple[ColumnSpec, ...] = ()  # The columns of the result.
    warnings: tuple[str, ...] = ()  # Sent to the client with every result.
    tables: tuple[Table, ...] = ()  # The plan must be made again if any of these tables changes.
    uses_keyspace: bool = False  # Whether a name was resolved in the connection's keyspace.
    only_for_superusers: str = ""  # If this is set, it is the refusal that other users get.

    def required(self, schema: Schema) -> list[Access] | None:
        """Returns the permissions that running it takes. A plan that does not say admits only superusers."""
        return None


class Use(Plan):
    """The plan of USE, which sets the connection's keyspace."""

    def __init__(self, keyspace: str) -> None:
        self.keyspace = keyspace

    def required(self, schema: Schema) -> list[Access] | None:
        return []


class Truncate(Plan):
    """The plan of TRUNCATE."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("MODIFY", Resource.table(self.table.keyspace, self.table.name))]


class Describe(Plan, ABC):
    """The plan of a DESCRIBE statement, which the coordinator answers from its own schema."""

    def required(self, schema: Schema) -> list[Access] | None:
        return []

    @abstractmethod
    def run(
        self, schema: Schema, cluster_name: str, endpoints: Sequence[Endpoint], keyspace: str | None
    ) -> Rows:
        """Returns all the rows. `keyspace` is the connection's current keyspace."""


class AuthPlan(Plan):
    """The plan of a statement about roles or permissions. `cql.auth` has its subclasses."""

    def required(self, schema: Schema) -> list[Access] | None:
        """What it takes depends on the roles, so the node checks that as it runs the statement."""
        return []
