"""The catalog's entries and what they hold. They are stored by field name, so new fields need defaults."""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

from msgspec import Struct, msgpack

from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import (
    ColumnKind,
    ColumnMask,
    ColumnMetadata,
    CompactStorage,
    IndexTarget,
    KeyCondition,
)
from ringlab.model.types import SCALARS, CqlType, ListOf, MapOf, SetOf, TupleOf, UserType, VectorOf
from ringlab.model.types.composite import Composite
from ringlab.model.types.strings import EMPTY_TYPE
from ringlab.ring.replication import NetworkTopologyStrategy, SimpleStrategy, Strategy


class Slot(NamedTuple):
    """Where a definition is filed in the catalog: its kind, the id of its parent, and its name."""

    kind: str
    parent: bytes
    name: str

    def key(self, author: str = "") -> str:
        """Returns the key of one author's entry in this slot.

        The *author* identifies the node that made the entry. Nodes that create the same name at once thus
        write under different keys, and neither entry replaces the other.
        """
        return f"{self.kind}{author and '@'}{author}/{self.parent.hex()}/{self.name}"


class Entry(Struct, frozen=True):
    """The unit in which the schema is stored and exchanged.

    Of two entries with one key, the higher rank wins.
    """

    key: str
    timestamp: int  # Microseconds.
    definition: bytes | None  # An encoded `Definition`, or None after a DROP.
    generation: int = 0  # Each CREATE or DROP under this key raises it. It stays zero for an alteration.
    # How many nodes a CREATE failed to reach when it was made. Of rival CREATEs, the one that the fewest
    # nodes missed keeps the name, so that the larger side of a partition sees no change when it heals.
    missed_by: int = 0

    def parse_key(self) -> tuple[Slot, str]:
        """Returns the entry's slot and its author."""
        head, parent, name = self.key.split("/", 2)
        kind, _, author = head.partition("@")
        return Slot(kind, bytes.fromhex(parent), name), author

    def outranks(self, other: "Entry") -> bool:
        return self._rank > other._rank

    @property
    def _rank(self) -> tuple[int, int, bool, bytes, int]:
        """A higher generation wins, and of two ALTERs the later.

        Of two CREATEs or DROPs in one generation the earlier wins, since the later would have been refused if
        its node had known of the other. The remaining fields break ties in the same way on every node.
        """
        moment = -self.timestamp if self.generation else self.timestamp
        return self.generation, moment, self.definition is None, self.definition or b"", self.missed_by


class KeyspaceOptions(Struct, frozen=True):
    """The stored form of a keyspace's options."""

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


# Looks up a user-defined type by its id. It raises LookupError if the type's entry has not arrived yet.
UserTypes = Callable[[bytes], UserType]


class TypeReference(Struct, frozen=True, omit_defaults=True):
    """The stored form of a CQL type. It refers to user-defined types by id, so it follows their changes."""

    kind: str  # A scalar's name, or a composite's kind.
    parameters: tuple["TypeReference", ...] = ()
    frozen: bool = False
    dimension: int = 0
    id: bytes = b""  # Set only for a user-defined type.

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
            case EMPTY_TYPE.name:
                return EMPTY_TYPE
        return SCALARS[self.kind]


class ColumnDefinition(Struct, frozen=True, omit_defaults=True):
    """The stored form of a `ColumnMetadata`."""

    name: str
    type: TypeReference
    kind: ColumnKind
    position: int = -1
    descending: bool = False
    cell_name: str = ""  # Empty if it is the column's name.
    mask: ColumnMask | None = None

    @staticmethod
    def of(column: ColumnMetadata) -> "ColumnDefinition":
        type = TypeReference.of(column.type)
        cell_name = "" if column.cell_name == column.name else column.cell_name
        return ColumnDefinition(
            column.name, type, column.kind, column.position, column.descending, cell_name, column.mask
        )

    def resolve(self, user_types: UserTypes) -> ColumnMetadata:
        type = self.type.resolve(user_types)
        return ColumnMetadata(
            self.name, type, self.kind, self.position, self.descending, self.cell_name, self.mask
        )


class KeyspaceDefinition(Struct, frozen=True, tag="keyspace"):
    """A keyspace as CREATE KEYSPACE made it."""

    kind: ClassVar[str] = "keyspace"
    id: bytes
    options: KeyspaceOptions


class WrittenRelation(Struct, frozen=True):
    """One relation of a view's WHERE clause, kept so that it can be shown after a column is renamed."""

    column_ids: tuple[str, ...]
    on_tuple: bool
    rest: str  # What follows the columns.


class ViewDefinition(Struct, frozen=True):
    """How a materialized view derives from its base. It names the base's columns by their ids."""

    base_id: bytes
    key: tuple[str, ...]  # One for each column of its `TableDefinition`, which has only the primary key.
    selected: tuple[str, ...] | None  # None for `SELECT *`.
    relations: tuple[WrittenRelation, ...]
    conditions: tuple[KeyCondition, ...]
    slices: tuple[tuple[bytes, bytes], ...]


class TableDefinition(Struct, frozen=True, tag="table"):
    """A table as CREATE TABLE made it. Later changes are entries of their own, filed under its id."""

    kind: ClassVar[str] = "table"
    id: bytes
    columns: tuple[ColumnDefinition, ...]
    options: TableOptions
    declared_id: UUID | None = None
    named_id: bytes = b""  # If this is set, its children are filed under it, and not under `id`.
    compact: CompactStorage | None = None
    view: ViewDefinition | None = None


class IndexDefinition(Struct, frozen=True, tag="index"):
    """An index, filed under the id of its table."""

    kind: ClassVar[str] = "index"
    id: bytes
    column: str
    target: IndexTarget = "simple"
    class_name: str = ""  # Empty for a legacy index.
    options: dict[str, str] = {}
    column_id: str = ""  # The column's `id`, which finds it even if another column has since taken its name.


class TypeDefinition(Struct, frozen=True, tag="type"):
    """A user-defined type as CREATE TYPE made it, filed by its id.

    It outlives DROP TYPE, because another node may create a column of the type at the same moment.
    """

    kind: ClassVar[str] = "type"
    id: bytes
    name: str
    fields: tuple[tuple[str, TypeReference], ...]


class TypeName(Struct, frozen=True, tag="type_name"):
    """Gives a user-defined type the name that this entry is filed under. DROP TYPE removes only this."""

    kind: ClassVar[str] = "type_name"
    type_id: bytes


class AddedField(Struct, frozen=True, tag="field"):
    """A field that ALTER TYPE added, filed under its position and its name."""

    kind: ClassVar[str] = "field"
    position: int
    name: str
    reference: TypeReference


class FieldVote(Struct, frozen=True, tag="field_vote"):
    """One node's Paxos state in agreeing which field takes a position of a type."""

    kind: ClassVar[str] = "field_vote"
    position: int
    promised: tuple[int, str]  # A ballot: a number, and the node that drew it.
    accepted: tuple[tuple[int, str], AddedField] | None = None


class ColumnChange(Struct, frozen=True, tag="column"):
    """A column that ALTER TABLE added, or one that it dropped and when."""

    kind: ClassVar[str] = "column"
    column: ColumnDefinition | None
    dropped: tuple[ColumnDefinition, int] | None


class ConflictLoser(Struct, frozen=True, tag="displaced"):
    """Marks the loser of a conflict, so that it does not take the name once the winner is dropped.

    Say that both sides of a partition create a table `t`, with different columns. One becomes
    `t_conflict_1a2b3c4d`. `DROP TABLE t` files this mark, or that other table would suddenly be `t`.
    """

    kind: ClassVar[str] = "displaced"
    identity: str  # The loser, as `conflicts.identity` names it.


class KeyspaceDeletion(Struct, frozen=True, tag="keyspace_deletion"):
    """The DROP of a keyspace with a named id. It hides all the older entries that belong to the keyspace."""

    kind: ClassVar[str] = "keyspace_deletion"


class Truncation(Struct, frozen=True, tag="truncation"):
    """The record of a TRUNCATE that schemas of format 2 hold. It has no effect."""

    kind: ClassVar[str] = "truncation"


class Alteration(Struct, frozen=True, tag="alteration"):
    """Overrides one thing that its parent was created with: an option, a mask, or a key's or field's name."""

    kind: ClassVar[str] = "alteration"
    value: Any


Parent = KeyspaceDefinition | TableDefinition | TypeDefinition
Definition = (
    Parent
    | IndexDefinition
    | TypeName
    | AddedField
    | FieldVote
    | ColumnChange
    | ConflictLoser
    | KeyspaceDeletion
    | Truncation
    | Alteration
)

encode = msgpack.Encoder(order="deterministic").encode
decode = msgpack.Decoder(Definition).decode


_NAMED = b"name:"


def named_id(slot: Slot) -> bytes:
    """Returns an id that all rivals for a slot share. `last_write_wins` says what it is for."""
    return _NAMED + slot.key().encode()


def is_named_id(id: bytes) -> bool:
    return id.startswith(_NAMED)


def keyspace_id_in(named: bytes) -> bytes:
    """Returns the id of the keyspace that a named id stands for, or that holds its table or type."""
    return bytes.fromhex(named.split(b"/")[1].decode()) or named


def catalog_id(parent: Parent) -> bytes:
    """Returns the id under which the children of a keyspace, a table or a type are filed."""
    return (isinstance(parent, TableDefinition) and parent.named_id) or parent.id


def mentioned_ids(definition: Definition) -> Iterator[bytes]:
    """Yields the id of each type that it names or uses. A table adds its own id, and a view its base's."""
    references: list[TypeReference] = []
    match definition:
        case TypeName(type_id):
            yield type_id
        case TypeDefinition(fields=fields):
            references += (reference for _, reference in fields)
        case AddedField(reference=reference):
            references.append(reference)
        case TableDefinition(id=id, columns=columns, view=view):
            yield view.base_id if view else id
            references += (column.type for column in columns)
        case ColumnChange(column, dropped):
            references += (each.type for each in (column, dropped and dropped[0]) if each)
    while references:
        reference = references.pop()
        references += reference.parameters
        if reference.id:
            yield reference.id


def short_hash(value: object) -> str:
    """Returns eight hexadecimal digits, which are enough to tell apart a few rivals for one name."""
    return blake2b(encode(value), digest_size=4).hexdigest()
