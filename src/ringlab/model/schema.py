"""Keyspaces, tables, columns and indexes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ringlab.model.errors import InvalidRequest
from ringlab.model.types import CqlType
from ringlab.ring.replication import Strategy

_INVERTED = bytes(range(255, -1, -1))


@dataclass(frozen=True)
class Column:
    name: str
    type: CqlType
    kind: Literal["partition_key", "clustering", "regular"]
    position: int = -1  # Within its part of the primary key.
    descending: bool = False

    def component(self, value: bytes) -> bytes:
        """This clustering column's share of a row's position."""
        key = self.type.sort_key(value)
        return b"\x01" + (key.translate(_INVERTED) if self.descending else key)


@dataclass(frozen=True)
class Index:
    name: str
    id: bytes
    column: str


@dataclass(frozen=True)
class TableOptions:
    default_time_to_live: int = 0
    gc_grace_seconds: int = 864_000
    read_repair: str = "BLOCKING"
    speculative_retry: str = "99p"


@dataclass(frozen=True, eq=False)
class Table:
    keyspace: str
    name: str
    id: bytes
    columns: Mapping[str, Column]  # In the order of `SELECT *`.
    options: TableOptions = TableOptions()
    indexes: tuple[Index, ...] = ()

    @cached_property
    def partition_key(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns.values() if column.kind == "partition_key")

    @cached_property
    def clustering(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns.values() if column.kind == "clustering")

    def position(self, values: Sequence[bytes]) -> bytes:
        """The position of a row, or of the start of the rows under a prefix of the clustering key."""
        return b"".join(map(Column.component, self.clustering, values))


@dataclass(frozen=True, eq=False)
class Keyspace:
    name: str
    strategy: Strategy | None  # None for a system keyspace, which each node answers from its own state.
    tables: Mapping[str, Table]
    durable_writes: bool = True


@dataclass(frozen=True, eq=False)
class Schema:
    """A snapshot. A table that a schema change leaves alone is the same object in the next one."""

    keyspaces: Mapping[str, Keyspace]  # The system keyspaces too.

    @cached_property
    def user_tables(self) -> Mapping[bytes, Table]:
        """By id."""
        replicated = (keyspace for keyspace in self.keyspaces.values() if keyspace.strategy)
        return {table.id: table for keyspace in replicated for table in keyspace.tables.values()}

    def table(self, keyspace: str, name: str) -> Table:
        if keyspace not in self.keyspaces:
            raise InvalidRequest(f"keyspace {keyspace} does not exist")
        if name not in self.keyspaces[keyspace].tables:
            raise InvalidRequest(f"table {name} does not exist")
        return self.keyspaces[keyspace].tables[name]
