"""What a catalog entry holds. These are stored on disk by field name: add fields only with defaults."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

from msgspec import Struct, msgpack

from ringlab.model.schema import Column, ColumnKind, IndexTarget, TableOptions
from ringlab.model.types import SCALARS, CqlType, ListOf, MapOf, SetOf, TupleOf, UserType, VectorOf
from ringlab.model.types.composite import Composite
from ringlab.ring.replication import NetworkTopologyStrategy, SimpleStrategy, Strategy


class Slot(NamedTuple):
    """An entry's key, in its parts."""

    kind: str
    parent: bytes
    name: str

    @staticmethod
    def of(key: str) -> "Slot":
        kind, parent, name = key.split("/", 2)
        return Slot(kind, bytes.fromhex(parent), name)

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.parent.hex()}/{self.name}"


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


# Gives the user-defined type with an id, as it now is. Raises LookupError if that has yet to arrive.
UserTypes = Callable[[bytes], UserType]


class TypeReference(Struct, frozen=True, omit_defaults=True):
    kind: str  # A scalar's name, or a composite's kind.
    parameters: tuple["TypeReference", ...] = ()
    frozen: bool = False
    dimension: int = 0
    id: bytes = b""  # Of a user-defined type.

    @staticmethod
    def of(type: CqlType) -> "TypeReference":
        if not isinstance(type, Composite):
            return TypeReference(type.name)
        if isinstance(type, UserType):
            return TypeReference(type.kind, frozen=not type.multi_cell, id=type.id)
        dimension = type.dimension if isinstance(type, VectorOf) else 0
        parameters = tuple(map(TypeReference.of, type.parameters))
        return TypeReference(type.kind, parameters, not type.multi_cell, dimension)

    def resolve(self, user_types: UserTypes) -> CqlType:
        parameters = [parameter.resolve(user_types) for parameter in self.parameters]
        match self.kind:
            case ListOf.kind:
                return ListOf(*parameters, frozen=self.frozen)
            case SetOf.kind:
                return SetOf(*parameters, frozen=self.frozen)
            case MapOf.kind:
                return MapOf(*parameters, frozen=self.frozen)
            case TupleOf.kind:
                return TupleOf(*parameters)
            case VectorOf.kind:
                return VectorOf(parameters[0], self.dimension)
            case UserType.kind:
                return user_types(self.id).frozen() if self.frozen else user_types(self.id)
        return SCALARS[self.kind]


class ColumnDefinition(Struct, frozen=True, omit_defaults=True):
    name: str
    type: TypeReference
    kind: ColumnKind
    position: int = -1
    descending: bool = False

    @staticmethod
    def of(column: Column) -> "ColumnDefinition":
        type = TypeReference.of(column.type)
        return ColumnDefinition(column.name, type, column.kind, column.position, column.descending)

    def resolve(self, user_types: UserTypes) -> Column:
        return Column(self.name, self.type.resolve(user_types), self.kind, self.position, self.descending)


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
    target: IndexTarget = "simple"
    class_name: str = ""  # Of a storage-attached index.
    options: dict[str, str] = {}


class TypeDefinition(Struct, frozen=True, tag="type"):
    """Filed by its id, and kept until its keyspace goes: a column may take it up just as it is dropped."""

    kind: ClassVar[str] = "type"
    id: bytes
    name: str
    fields: tuple[tuple[str, TypeReference], ...]


class TypeName(Struct, frozen=True, tag="type_name"):
    """Makes a type known by the name that this is filed under."""

    kind: ClassVar[str] = "type_name"
    type_id: bytes


class AddedField(Struct, frozen=True, tag="field"):
    """Filed under its position and its name, so that two added at once both stay."""

    kind: ClassVar[str] = "field"
    position: int
    name: str
    reference: TypeReference


class ColumnChange(Struct, frozen=True, tag="column"):
    """What ADD and DROP have made of the name that this is filed under."""

    kind: ClassVar[str] = "column"
    column: ColumnDefinition | None
    dropped: tuple[ColumnDefinition, int] | None  # The last one dropped, and when.


class Alteration(Struct, frozen=True, tag="alteration"):
    """Overrides one thing that its parent was created with: an option, or the name of a key or a field."""

    kind: ClassVar[str] = "alteration"
    value: Any


Parent = KeyspaceDefinition | TableDefinition | TypeDefinition
Definition = Parent | IndexDefinition | TypeName | AddedField | ColumnChange | Alteration

encode = msgpack.Encoder(order="deterministic").encode
decode = msgpack.Decoder(Definition).decode
