"""What a statement becomes once it is checked against the schema. A node runs these."""

from collections.abc import Callable, Sequence
from enum import Enum
from random import Random
from typing import Final

from msgspec import Struct

from ringlab.model.results import ColumnSpec
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings


class Unset(Enum):
    """A bound value that leaves its cell alone."""

    UNSET = 0


UNSET: Final = Unset.UNSET
Value = bytes | None | Unset


class Binding(Struct, gc=False):
    """All that differs between two runs of one plan."""

    values: Sequence[Value]  # One for each of the plan's variables, not yet validated.
    timestamp: int  # Microseconds, for writes that name none.
    now: int  # The coordinator's clock, in seconds.
    next_micros: Callable[[], int]  # The coordinator's clock, never the same twice: for now() and its kin.
    random: Random
    settings: Settings


class Plan:
    variables: tuple[ColumnSpec, ...] = ()
    partition_key_indexes: tuple[int, ...] = ()  # Which variables drivers route by.
    columns: tuple[ColumnSpec, ...] = ()  # Of the result.
    warnings: tuple[str, ...] = ()  # For the client, at each run.
    tables: tuple[Table, ...] = ()  # The plan is stale once the schema holds another version of any.
    uses_keyspace: bool = False  # Whether the connection's keyspace gave a name its meaning.


class Use(Plan):
    def __init__(self, keyspace: str) -> None:
        self.keyspace = keyspace


class Truncate(Plan):
    def __init__(self, table: Table) -> None:
        self.table = table
