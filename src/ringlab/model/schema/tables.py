"""The schema as queries see it: keyspaces, tables, columns and indexes. All of these are immutable."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Final, Literal, NamedTuple, TypeVar
from uuid import UUID

from msgspec import Struct

from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.sasi import SASI_CLASS, Sasi
from ringlab.model.schema.table_options import DEFAULT_OPTIONS, TableOptions
from ringlab.model.types import ASCII, COUNTER, TEXT, CqlType, UserType
from ringlab.model.types.base import INVERTED
from ringlab.model.types.compatibility import can_replace
from ringlab.model.types.names import identifier
from ringlab.model.types.strings import EMPTY_TYPE
from ringlab.ring.replication import SimpleStrategy, Strategy
from ringlab.ring.token import join_key

TRACES: Final = "system_traces"
AUTH: Final = "system_auth"
DISTRIBUTED: Final = "system_distributed"
# These are stored and replicated like a user's keyspaces. `system_keyspaces` declares their tables.
REPLICATED_SYSTEM_KEYSPACES: Final = frozenset((AUTH, TRACES, DISTRIBUTED))

_Key = TypeVar("_Key", bound=Hashable)

ColumnKind = Literal["partition_key", "clustering", "static", "regular"]
CompactStorage = Literal["dense", "static"]  # `cql/ddl/compact_storage.py` describes the two layouts.
IndexTarget = Literal["simple", "values", "keys", "entries", "full"]


class ColumnMask(Struct, frozen=True):
    """A masking function, with its arguments after the first. That one is the column's value."""

    function: str
    arguments: tuple[bytes | None, ...]


@dataclass(frozen=True)
class ColumnMetadata:
    """One column of a table."""

    name: str
    type: CqlType
    kind: ColumnKind
    position: int = -1  # Its index in the partition key or the clustering key. Otherwise -1.
    descending: bool = False
    # The name under which its cells are stored. It is the column's name, unless ALTER TABLE added the column.
    # Then a hash of its definition is appended, so that cells of one name and different types never mix.
    cell_name: str = ""
    mask: ColumnMask | None = None  # What users without the permission UNMASK see in place of its values.

    def __post_init__(self) -> None:
        object.__setattr__(self, "cell_name", self.cell_name or self.name)

    @property
    def id(self) -> str:
        """An identity that survives a rename, and differs when another column takes this one's name."""
        return f"{self.kind} {self.position}" if self.position >= 0 else f"cells {self.cell_name}"

    @property
    def has_one_cell(self) -> bool:
        """Whether its value is the value of a single cell, with nothing to combine."""
        return self.kind in ("regular", "static") and not (self.type.multi_cell or self.type is COUNTER)

    @property
    def values_name(self) -> str | int:
        """Names its values in many rows. A key's column can be renamed, so it goes by its position."""
        if self.kind == "regular":
            return self.cell_name
        return self.position if self.kind == "clustering" else -1 - self.position

    def component(self, value: bytes) -> bytes:
        """Returns the bytes that a value of this clustering column adds to a row's position.

        They start with the byte 1, so that they sort before `AFTER`. Inverting the key reverses its order.
        """
        key = self.type.sort_key(value)
        return b"\x01" + (key.translate(INVERTED) if self.descending else key)


def in_select_order(columns: Iterable[ColumnMetadata]) -> dict[str, ColumnMetadata]:
    """Orders columns as `SELECT *` does: the primary key, then static and then regular columns by name.

    Names that do not start with ASCII come first, because Cassandra compares the first byte as signed.
    """
    rank = {"partition_key": 0, "clustering": 1, "static": 2, "regular": 3}
    ordered = sorted(columns, key=lambda c: (rank[c.kind], c.position, c.name[0].isascii(), c.name))
    return {column.name: column for column in ordered}


@dataclass(frozen=True)
class Index:
    """A secondary index on one column. `target` says which part of a collection it covers."""

    name: str
    id: bytes
    column: str
    target: IndexTarget = "simple"
    sai: bool = False  # Whether it is a storage-attached index.
    options: Mapping[str, str] = field(default_factory=dict, hash=False)
    class_name: str = ""  # The class of a storage-attached or SASI index, as the user wrote it.
    sasi: Sasi | None = field(default=None, compare=False)  # Set for a SASI index.

    @property
    def is_legacy(self) -> bool:
        return not self.class_name

    @property
    def similarity(self) -> str:
        """The function by which an index on a vector column compares vectors."""
        return self.options.get("similarity_function", "cosine").upper()

    def normalise(self, value: bytes) -> bytes:
        """Returns a value in the form in which the index compares it, such as in lower case."""
        if not self.analysers:
            return value
        text = value.decode()
        for analyse in self.analysers:
            text = analyse(text)
        return text.encode()

    @cached_property
    def analysers(self) -> list[Callable[[str], str]]:
        """The functions that the options apply to text before it is compared."""
        return [
            analyse
            for option, setting, analyse in _ANALYSERS
            if self.sai and self.options.get(option, "").lower() == setting
        ]


def index_on(
    column: ColumnMetadata,
    name: str,
    id: bytes,
    target: IndexTarget,
    class_name: str,
    options: Mapping[str, str],
) -> Index:
    """Returns an index of the kind that its class names. A legacy index has no class."""
    sasi = Sasi(options, is_text=column.type in (TEXT, ASCII)) if class_name == SASI_CLASS else None
    return Index(name, id, column.name, target, bool(class_name) and not sasi, options, class_name, sasi)


def _folded(char: str) -> str:
    """Returns the ASCII that a character resembles, or the character itself if there is none."""
    bare = "".join(part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part))
    bare = bare.translate(_LOOKALIKES)
    return bare if bare and bare.isascii() else char


# Latin letters and punctuation that Unicode does not decompose.
_LOOKALIKES: Final = str.maketrans(
    dict(zip("ØøĐđÐðĦħıŁłŊŋŦŧ‘’‚‹›“”„«»‐‒–—", "OoDdDdHhiLlNnTt" + "'" * 5 + '"' * 5 + "----", strict=True))  # noqa: RUF001
    | {"Æ": "AE", "æ": "ae", "Œ": "OE", "œ": "oe", "Þ": "TH", "þ": "th", "ß": "ss", "ẞ": "SS"}
)

_ANALYSERS: Final[list[tuple[str, str, Callable[[str], str]]]] = [
    ("case_sensitive", "false", str.lower),
    ("normalize", "true", lambda text: unicodedata.normalize("NFC", text)),
    ("ascii", "true", lambda text: "".join(map(_folded, text))),
]


class DroppedColumn(Struct, frozen=True):
    """The record of a dropped column, which is kept so that its old cells stay hidden."""

    column: ColumnMetadata
    timestamp: int  # Microseconds.


class KeyCondition(Struct, frozen=True):
    """A condition of a view's WHERE clause, on a column of its base's primary key."""

    column_id: str
    operator: str  # An `Operator` of a read's filter.
    values: tuple[bytes, ...]


@dataclass(frozen=True)
class View:
    """What makes a table a materialized view. Its columns have the names and cell names of its base's."""

    base_id: bytes
    base_name: str
    base_shown_id: UUID
    includes_all_columns: bool
    relations: tuple[str, ...]  # Those of its WHERE clause, in CQL.
    # The view has the base's rows that meet all the conditions, and whose positions are in one of the slices.
    conditions: tuple[KeyCondition, ...]
    slices: tuple[tuple[bytes, bytes], ...]
    regular_key_column: str | None  # The one column of its primary key that is not in its base's.

    @property
    def where_clause(self) -> str:
        return " AND ".join(self.relations)


@dataclass(frozen=True, eq=False)
class Table:
    """One version of a table's definition. A change to the table makes a new object."""

    keyspace: str
    name: str
    id: bytes
    columns: Mapping[str, ColumnMetadata]  # In the order of `SELECT *`.
    options: TableOptions = DEFAULT_OPTIONS
    indexes: tuple[Index, ...] = ()  # By name.
    # From `WITH ID`. It is only displayed, so it cannot revive a dropped table's data.
    declared_id: UUID | None = None
    # Sorted by name and then by time. The record of a drop stays even if the column is added again.
    dropped_columns: tuple[DroppedColumn, ...] = ()
    catalog_id: bytes = b""  # The id under which the catalog files its columns, options and indexes.
    is_local: bool = False  # A system table, which each node computes from its own state.
    compact: CompactStorage | None = None
    view: View | None = None

    @cached_property
    def has_strict_liveness(self) -> bool:
        """Whether a row exists only while its `liveness` lives, whatever its cells hold.

        That is so in a view whose key has a regular column of its base. The liveness stands for that cell.
        """
        return self.view is not None and self.view.regular_key_column is not None

    @cached_property
    def visible_columns(self) -> Mapping[str, ColumnMetadata]:
        """The columns that statements can name. COMPACT STORAGE hides those that it added itself."""
        if self.compact is None:
            return self.columns
        hidden = ("clustering", "regular") if self.compact == "static" else ()
        return {
            name: column
            for name, column in self.columns.items()
            if column.kind not in hidden and column.type is not EMPTY_TYPE
        }

    @cached_property
    def compact_value(self) -> ColumnMetadata | None:
        """The one regular column of a table with COMPACT STORAGE."""
        return next((each for each in self.columns.values() if self.compact and each.kind == "regular"), None)

    @cached_property
    def columns_by_cell_name(self) -> Mapping[str, ColumnMetadata]:
        """The columns that have cells, which are all but those of the primary key."""
        return {column.cell_name: column for column in self.columns.values() if column.position < 0}

    @cached_property
    def added_cells(self) -> tuple[str, ...]:
        """The cell names of the columns that ALTER TABLE added. Only these can be unknown to a replica."""
        return tuple(name for name, column in self.columns_by_cell_name.items() if name != column.name)

    def unknown_column(self, cell_names: Iterable[str]) -> str | None:
        """Returns the name of a column among these that the table neither has nor has dropped."""
        for cell_name in cell_names:
            if cell_name not in self.columns_by_cell_name:
                name = cell_name.rpartition("\0")[0] or cell_name
                if name not in self.columns and name not in self.last_dropped:
                    return name
        return None

    @cached_property
    def last_dropped(self) -> Mapping[str, DroppedColumn]:
        """The latest drop of each column name."""
        return {each.column.name: each for each in self.dropped_columns}

    @cached_property
    def dropped(self) -> Mapping[str, int]:
        """By cell name, the timestamp up to which a dropped column's cells are dead."""
        by_time = sorted(self.dropped_columns, key=lambda each: each.timestamp)
        return {each.column.cell_name: each.timestamp for each in by_time}

    @cached_property
    def added_again(self) -> Mapping[str, str]:
        """Maps the cell name of a dropped column to that of the column added again with another type.

        As in Cassandra, the new column has the old cells that are stamped after the drop.
        """
        return {
            old.cell_name: new.cell_name
            for old in (each.column for each in self.dropped_columns)
            if (new := self.columns.get(old.name)) and old.cell_name not in self.columns_by_cell_name
            if new.kind == old.kind and can_replace(new.type, old.type)
        }

    @cached_property
    def is_counter(self) -> bool:
        columns = [*self.columns.values(), *(each.column for each in self.dropped_columns)]
        return any(column.type is COUNTER for column in columns)

    @cached_property
    def has_static(self) -> bool:
        return any(column.kind == "static" for column in self.columns.values())

    @property
    def cql_name(self) -> str:
        """KEYSPACE.TABLE, with quotes where CQL needs them."""
        return f"{identifier(self.keyspace)}.{identifier(self.name)}"

    @property
    def shown_id(self) -> UUID:
        return self.declared_id or UUID(bytes=self.id)

    @cached_property
    def partition_key(self) -> tuple[ColumnMetadata, ...]:
        return tuple(column for column in self.columns.values() if column.kind == "partition_key")

    @cached_property
    def clustering(self) -> tuple[ColumnMetadata, ...]:
        return tuple(column for column in self.columns.values() if column.kind == "clustering")

    def parse_key(self, texts: Sequence[str]) -> bytes:
        """Serialises a partition key that is given as text, with one value for each of its columns."""
        columns = self.partition_key
        if len(texts) != len(columns):
            wanted = ", ".join(f"{column.name} {column.type.name}" for column in columns)
            raise InvalidRequest(
                f"the partition key of {self.name} is ({wanted}): give a value for each column"
            )
        key = join_key([column.type.parse(text) for column, text in zip(columns, texts, strict=True)])
        if not key:
            raise InvalidRequest("Key may not be empty")
        return key

    def position(self, values: Sequence[bytes]) -> bytes:
        """Returns a row's position. Given only the first clustering values, it is where those rows start."""
        return b"".join(map(ColumnMetadata.component, self.clustering, values))

    def values_at(self, position: bytes) -> list[bytes]:
        """Returns clustering values that give this position.

        The bound of a slice may end in `AFTER`, a byte that `model/cells.py` defines. That byte is ignored.
        """
        values = []
        for column in self.clustering:
            if not position.startswith(b"\x01"):
                break
            empty = column.component(b"")
            key = position[1:].translate(INVERTED) if column.descending else position[1:]
            values.append(b"" if position.startswith(empty) else column.type.from_sort_key(key))
            position = position[len(column.component(values[-1])) :]
        return values


@dataclass(frozen=True, eq=False)
class Keyspace:
    """One version of a keyspace: its replication, its tables and its user-defined types."""

    name: str
    strategy: Strategy | None  # None for a system keyspace that each node answers from its own state.
    tables: Mapping[str, Table]  # By name. Materialized views are among them.
    durable_writes: bool = True
    id: bytes = b""
    virtual: bool = False  # Described by system_virtual_schema, and not by system_schema.
    types: Mapping[str, UserType] = field(default_factory=dict)  # By name.

    @property
    def is_local(self) -> bool:
        return self.strategy is None

    @property
    def is_system(self) -> bool:
        return self.is_local or self.name in REPLICATED_SYSTEM_KEYSPACES

    @property
    def replication(self) -> dict[str, str]:
        """The `replication` option, with the class by its short name."""
        if self.strategy is None:
            return {"class": "LocalStrategy"}
        if isinstance(self.strategy, SimpleStrategy):
            return {"class": "SimpleStrategy", "replication_factor": str(self.strategy.replication_factor)}
        factors = {datacenter: str(factor) for datacenter, factor in self.strategy.factors}
        return {"class": "NetworkTopologyStrategy", **factors}

    @property
    def base_tables(self) -> list[Table]:
        """The tables that are not views."""
        return [table for table in self.tables.values() if table.view is None]


class KeyspaceDiff(NamedTuple):
    """Two versions of what has one keyspace's name, and the tables that only one of them has, by name."""

    old: Keyspace | None
    new: Keyspace | None
    removed: list[Table]
    added: list[Table]
    types: list[str]  # The names of the types that differ.


class SchemaDiff:
    """What differs between two snapshots. Whatever follows the schema reads this, and not every table.

    An altered table is both removed, in its old version, and added.
    """

    def __init__(self, before: Mapping[str, Keyspace], after: Mapping[str, Keyspace]) -> None:
        self.before = before
        self.keyspaces: list[KeyspaceDiff] = []
        for name in _differing(before, after):
            old, new = before.get(name), after.get(name)
            had, has = old.tables if old else {}, new.tables if new else {}
            names = _differing(had, has)
            removed, added = ([tables[each] for each in names if each in tables] for tables in (had, has))
            types = _differing(old.types if old else {}, new.types if new else {})
            self.keyspaces.append(KeyspaceDiff(old, new, removed, added, types))
        # These three have only tables that are stored.
        self.removed = [t for each in self.keyspaces if each.old and each.old.strategy for t in each.removed]
        self.added = [t for each in self.keyspaces if each.new and each.new.strategy for t in each.added]
        kept = {table.id for table in self.added}
        self.dropped = [table for table in self.removed if table.id not in kept]


class Schema:
    """A snapshot of all keyspaces. A table that a change leaves alone is the same object in the next one.

    Its maps of tables are those of the `previous` snapshot, amended. So they are in no particular order.
    """

    def __init__(self, keyspaces: Mapping[str, Keyspace], previous: "Schema | None" = None) -> None:
        self.keyspaces = keyspaces  # By name. The system keyspaces are included.
        self._diff = diff = SchemaDiff(previous.keyspaces if previous else {}, keyspaces)
        # By id, the tables that are stored, and those of them that users have created.
        self.replicated_tables: dict[bytes, Table] = previous.replicated_tables.copy() if previous else {}
        self.user_tables: dict[bytes, Table] = previous.user_tables.copy() if previous else {}
        for table in diff.dropped:
            del self.replicated_tables[table.id]
            self.user_tables.pop(table.id, None)
        for table in diff.added:
            self.replicated_tables[table.id] = table
            if not keyspaces[table.keyspace].is_system:
                self.user_tables[table.id] = table
        # The materialized views, by the id of their base.
        self.views: dict[bytes, list[Table]] = _regrouped(
            previous.views if previous else {}, diff, lambda table: [table.view.base_id] if table.view else []
        )
        self._indexed: dict[tuple[str, str], list[Table]] = _regrouped(
            previous._indexed if previous else {},
            diff,
            lambda table: [(table.keyspace, index.name) for index in table.indexes],
        )

    def diff_from(self, before: "Schema") -> SchemaDiff:
        if self._diff.before is before.keyspaces or not (self._diff.before or before.keyspaces):
            return self._diff
        return SchemaDiff(before.keyspaces, self.keyspaces)

    @cached_property
    def user_keyspaces(self) -> tuple[Keyspace, ...]:
        return tuple(keyspace for keyspace in self.keyspaces.values() if not keyspace.is_system)

    def views_of(self, base: Table) -> list[Table]:
        return self.views.get(base.id, [])

    def indexed_table(self, keyspace: str, index_name: str) -> Table | None:
        """Nodes that were cut off may have given one name to indexes of two tables. Then it is the first."""
        return next(iter(self._indexed.get((keyspace, index_name), ())), None)

    def table(self, keyspace: str, name: str) -> Table:
        if keyspace not in self.keyspaces:
            raise InvalidRequest(f"keyspace {keyspace} does not exist")
        if name not in self.keyspaces[keyspace].tables:
            raise InvalidRequest(f"table {name} does not exist")
        return self.keyspaces[keyspace].tables[name]


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """Returns the names under which the two differ, sorted."""
    return [] if old is new else sorted({name for name, _ in old.items() ^ new.items()})


def _regrouped(
    groups: dict[_Key, list[Table]], diff: SchemaDiff, keys_of: Callable[[Table], list[_Key]]
) -> dict[_Key, list[Table]]:
    """Returns the groups as they are after a change. Each has its tables in order of name."""
    changed: dict[_Key, list[Table]] = {}
    for tables, amend in (diff.removed, list.remove), (diff.added, list.append):
        for table in tables:
            for key in keys_of(table):
                amend(changed.setdefault(key, list(groups.get(key, ()))), table)
    groups = groups.copy() if changed else groups
    for key, tables in changed.items():
        groups[key] = sorted(tables, key=attrgetter("name"))
        if not tables:
            del groups[key]
    return groups
