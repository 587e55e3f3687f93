"""What a catalog entry holds. These are stored on disk by field name: add fields only with defaults."""

from typing import ClassVar
from uuid import UUID

from msgspec import Struct, msgpack

from ringlab.model.schema import Column, ColumnKind, TableOptions
from ringlab.model.types import SCALARS
from ringlab.ring.replication import NetworkTopologyStrategy, SimpleStrategy, Strategy


class KeyspaceOptions(Struct, frozen=True):
    replication: int | dict[str, int]  # SimpleStrategy's one factor, or a factor for each datacenter.
    durable_writes: bool

    @staticmethod
    def of(strategy: Strategy, durable_writes: bool) -> "KeyspaceOptions":
        if isinstance(strategy, SimpleStrategy):
            return KeyspaceOptions(strategy.replication_factor, durable_writes)
        return KeyspaceOptions(dict(strategy.factors), durable_writes)

    @property
    def strategy(self) -> Strategy:
        if isinstance(self.replication, int):
            return SimpleStrategy(self.replication)
        return NetworkTopologyStrategy(tuple(sorted(self.replication.items())))


class ColumnDefinition(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    kind: ColumnKind
    position: int = -1
    descending: bool = False

    @staticmethod
    def of(column: Column) -> "ColumnDefinition":
        return ColumnDefinition(
            column.name, column.type.name, column.kind, column.position, column.descending
        )

    @property
    def column(self) -> Column:
        return Column(self.name, SCALARS[self.type], self.kind, self.position, self.descending)


class KeyspaceDefinition(Struct, frozen=True, tag="keyspace"):
    kind: ClassVar[str] = "keyspace"
    id: bytes
    options: KeyspaceOptions


class TableDefinition(Struct, frozen=True, tag="table"):
    kind: ClassVar[str] = "table"
    id: bytes
    columns: tuple[ColumnDefinition, ...]
    options: TableOptions
    declared_id: UUID | None = None


class IndexDefinition(Struct, frozen=True, tag="index"):
    kind: ClassVar[str] = "index"
    id: bytes
    column: str


class KeyspaceAlteration(Struct, frozen=True, tag="keyspace_alteration"):
    """Overrides the options that its parent was created with."""

    kind: ClassVar[str] = "alteration"
    options: KeyspaceOptions


class TableAlteration(Struct, frozen=True, tag="table_alteration"):
    """Overrides the options that its parent was created with."""

    kind: ClassVar[str] = "alteration"
    options: TableOptions


Parent = KeyspaceDefinition | TableDefinition
Definition = Parent | IndexDefinition | KeyspaceAlteration | TableAlteration

encode = msgpack.Encoder(order="deterministic").encode
decode = msgpack.Decoder(Definition).decode
