"""CREATE and DROP TABLE."""

import re
from dataclasses import dataclass
from typing import Final
from uuid import UUID

from msgspec import Struct

from ringlab.cql.ddl.compact_storage import check_compact, compact_columns
from ringlab.cql.ddl.plan import (
    PlannedChange,
    SchemaPlan,
    TablePlan,
    check_names,
    condition,
    is_plain_name,
    keyspace_of,
    repeated,
)
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.ddl.table_options import check_against_settings, no_effect_warnings, table_options
from ringlab.cql.expressions.masks import WrittenMask, masked, parse_mask, require_masking
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.type_names import WrittenType, parse_type, resolve_type
from ringlab.cql.permissions import Access, Resource
from ringlab.model.errors import AlreadyExists, ConfigurationError, InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import (
    ColumnDefinition,
    Entry,
    Slot,
    TableDefinition,
    ViewDefinition,
    named_id,
)
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import (
    ColumnMetadata,
    CompactStorage,
    Keyspace,
    Schema,
    Table,
    in_select_order,
)
from ringlab.model.settings import Settings
from ringlab.model.types import COUNTER, CqlType, UserType
from ringlab.model.types.names import identifier
from ringlab.ring.ring import Ring

MAX_TABLE_NAME: Final = 222

NEEDS_CLUSTERING: Final = (
    "Static columns are only useful (and thus allowed) if the table has at least one clustering column"
)
NESTED_CELLS: Final = "Non-frozen UDTs with nested non-frozen collections are not supported"


class WrittenColumns(Struct):
    """A table's columns as they were written, not yet checked."""

    types: list[tuple[str, WrittenType]] = []
    static: set[str] = set()
    masks: dict[str, WrittenMask] = {}
    primary_keys: list[tuple[list[str], list[str]]] = []  # Partition, clustering.
    order: list[tuple[str, bool]] = []  # True for DESC.
    is_compact: bool = False

    @property
    def compact(self) -> CompactStorage | None:
        return ("dense" if self.primary_keys[0][1] else "static") if self.is_compact else None

    def check_declarations(self, table: str) -> None:
        """Raises the errors that Cassandra finds without looking at the schema."""
        if name := repeated([name for name, _ in self.types]):
            raise InvalidRequest(f"Duplicate column '{name}' declaration for table '{table}'")
        if len(self.primary_keys) > 1:
            raise InvalidRequest(f"Multiple PRIMARY KEY specified for table '{table}' (exactly one required)")
        if name := repeated([name for name, _ in self.order]):
            raise InvalidRequest(
                f"Duplicate column '{name}' in CLUSTERING ORDER BY clause for table '{table}'"
            )
        if not self.primary_keys:
            raise InvalidRequest(f"No PRIMARY KEY specifed for table '{table}' (exactly one required)")
        check_names("Column", (name for name, _ in self.types))

    def columns(self, table: str, keyspace: Keyspace) -> dict[str, ColumnMetadata]:
        descending = dict(self.order)
        types = {name: resolve_type(type, keyspace) for name, type in self.types}
        if any(map(has_nested_cells, types.values())):
            raise InvalidRequest(NESTED_CELLS)
        [(partition_key, clustering)] = self.primary_keys
        others = dict(types)
        for name in partition_key + clustering:
            if name not in types:
                raise InvalidRequest(f"Unknown column '{name}' referenced in PRIMARY KEY for table '{table}'")
            if others.pop(name, None) is None:
                raise InvalidRequest(f"Duplicate column '{name}' in PRIMARY KEY clause for table '{table}'")
            _check_key(name, types[name])
            if name in self.static:
                raise InvalidRequest(f"Static column '{name}' cannot be part of the PRIMARY KEY")
        _check_order(descending, clustering)
        if self.is_compact:
            check_compact(others, is_dense=bool(clustering), has_static=bool(self.static))
        if self.static and not clustering:
            raise InvalidRequest(NEEDS_CLUSTERING)
        if len({type is COUNTER for type in others.values()}) > 1:
            raise InvalidRequest("Cannot mix counter and non counter columns in the same table")
        columns = [
            ColumnMetadata(name, type, "static" if name in self.static else "regular")
            for name, type in others.items()
        ]
        for position, name in enumerate(partition_key):
            columns.append(ColumnMetadata(name, types[name], "partition_key", position))
        for position, name in enumerate(clustering):
            columns.append(
                ColumnMetadata(name, types[name], "clustering", position, descending.get(name, False))
            )
        columns = [masked(each, self.masks.get(each.name), keyspace, table) for each in columns]
        return in_select_order(compact_columns(columns) if self.is_compact else columns)


def has_nested_cells(type: CqlType) -> bool:
    return type.multi_cell and any(parameter.multi_cell for parameter in type.parameters)


def _check_key(name: str, type: CqlType) -> None:
    if type.multi_cell:
        what = f"collection type {type.name}"
        if isinstance(type, UserType):
            what = f"user-defined type {identifier(f'{type.keyspace}.{type.type_name}')}"
        raise InvalidRequest(f"Invalid non-frozen {what} for PRIMARY KEY column '{name}'")
    if type is COUNTER or type.has_duration:
        what = "counter" if type is COUNTER else "duration"
        raise InvalidRequest(f"{what} type is not supported for PRIMARY KEY column '{name}'")


def _check_order(order: dict[str, bool], clustering: list[str]) -> None:
    known = set(clustering)
    if unknown := [name for name in order if name not in known]:
        raise InvalidRequest(
            "Only clustering key columns can be defined in CLUSTERING ORDER directive: "
            f"[{', '.join(unknown)}] are not clustering columns"
        )
    for given, expected in zip(order, clustering, strict=False):
        if expected not in order:
            raise InvalidRequest(f"Missing CLUSTERING ORDER for column {expected}")
        if given != expected:
            raise InvalidRequest(
                "The order of columns in the CLUSTERING ORDER directive must match that of the clustering "
                f"columns ({expected} must appear before {given})"
            )


@dataclass(eq=False)
class CreateTable(SchemaPlan):
    """The plan of CREATE TABLE."""

    name: str
    layout: WrittenColumns
    properties: Properties
    if_not_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("CREATE", Resource.all_tables(self.keyspace))]

    def creates(self) -> list[Resource]:
        return [Resource.table(self.keyspace, self.name)]

    def check_against(self, settings: Settings) -> None:
        check_against_settings(self.properties, settings)
        if self.layout.masks:
            require_masking(settings)

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = self._existing_keyspace(catalog)
        if self.name in keyspace.tables:
            if self.if_not_exists:
                return [], Result()
            message = f'Cannot add already existing table "{self.name}" to keyspace "{keyspace.name}"'
            raise AlreadyExists(message, keyspace.name, self.name)
        options = table_options(self.properties, previous=None)
        columns = tuple(map(ColumnDefinition.of, self.layout.columns(self.name, keyspace).values()))
        if options.default_time_to_live and any(column.type.kind == COUNTER.name for column in columns):
            raise InvalidRequest("Cannot set default_time_to_live on a table with counters")
        entries = self._entries(catalog, keyspace, columns, options, timestamp)
        warnings = no_effect_warnings(self.properties, options)
        return entries, SchemaChange("CREATED", keyspace.name, self.name, warnings=warnings)

    def _entries(
        self,
        catalog: Catalog,
        keyspace: Keyspace,
        columns: tuple[ColumnDefinition, ...],
        options: TableOptions,
        timestamp: int,
        view: ViewDefinition | None = None,
    ) -> list[Entry]:
        declared_id = self._declared_id()
        self._check_name()
        compact = self.layout.compact
        layout: object = (columns, compact or view) if compact or view else columns
        named = b""
        if not catalog.deterministic_table_ids:
            layout = (layout, declared_id or (catalog.author, timestamp))
            named = named_id(Slot(TableDefinition.kind, keyspace.id, self.name))
        id = catalog.new_id(TableDefinition.kind, keyspace.id, self.name, layout)
        definition = TableDefinition(id, columns, options, declared_id, named, compact, view)
        orphan = catalog.entries_to_drop_orphan(keyspace.id, self.name, timestamp)
        return orphan + catalog.entries_to_create(keyspace.id, self.name, definition, timestamp)

    def _declared_id(self) -> UUID | None:
        if "id" not in self.properties:
            return None
        text = self.properties.text("id")
        if not re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text):
            raise ConfigurationError("Invalid table id")
        return UUID(text)

    def _check_name(self) -> None:
        name = self.name
        if not is_plain_name(name):
            raise ConfigurationError(
                f"{self.keyspace}.{name}: Table name must not be empty or not contain "
                f'non-alphanumeric-underscore characters (got "{name}")'
            )
        if len(name) > MAX_TABLE_NAME:
            raise ConfigurationError(
                f"{self.keyspace}.{name}: Table name must not be more than {MAX_TABLE_NAME} characters long "
                f'(got {len(name)} characters for "{name}")'
            )


@dataclass(eq=False)
class DropTable(TablePlan):
    """The plan of DROP TABLE."""

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("DROP", Resource.table(self.keyspace, self.name))]

    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        if table.view:
            raise InvalidRequest(
                "Cannot use DROP TABLE on a materialized view. Please use DROP MATERIALIZED VIEW instead."
            )
        if catalog.schema.views_of(table):  # Cassandra's message names the keyspace in place of the views.
            raise InvalidRequest(
                f"Cannot drop a table when materialized views still depend on it ({keyspace.name})"
            )
        entries = catalog.entries_to_drop(TableDefinition.kind, keyspace.id, self.name, timestamp)
        return entries, SchemaChange("DROPPED", self.keyspace, self.name)


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parser.qualified_name()
    layout, properties = WrittenColumns(), Properties()
    parser.expect("(")
    _parse_element(parser, layout)
    while parser.accept(","):
        if parser.at("PRIMARY") or parser.at_identifier():
            _parse_element(parser, layout)
    parser.expect(")")
    if parser.accept("WITH"):
        parser.separated(lambda: parse_property(parser, layout, properties), "AND")
    keyspace = keyspace_of(name, current)
    layout.check_declarations(f"{name.keyspace}.{name.name}" if name.keyspace else name.name)
    plan = CreateTable(keyspace, name.name, layout, properties, if_not_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan


def parse_primary_key(parser: Parser) -> tuple[list[str], list[str]]:
    """Parses what follows PRIMARY. Returns the partition key's columns, and the clustering columns."""
    parser.expect("KEY", "(")
    if parser.accept("("):
        partition_key = parser.separated(parser.identifier)
        parser.expect(")")
    else:
        partition_key = [parser.identifier()]
    clustering = parser.separated(parser.identifier) if parser.accept(",") else []
    parser.expect(")")
    return partition_key, clustering


def _parse_element(parser: Parser, layout: WrittenColumns) -> None:
    if parser.accept("PRIMARY"):
        layout.primary_keys.append(parse_primary_key(parser))
        return
    name, type, static, mask = parse_column(parser)
    if mask:
        layout.masks[name] = mask
    layout.types.append((name, type))
    if static:
        layout.static.add(name)
    if parser.accept("PRIMARY"):
        parser.expect("KEY")
        layout.primary_keys.append(([name], []))


WrittenColumn = tuple[str, WrittenType, bool, WrittenMask | None]


def parse_column(parser: Parser) -> WrittenColumn:
    """Parses a column's declaration. Returns its name, its type, whether it is static, and its mask."""
    return parser.identifier(), parse_type(parser), parser.accept("STATIC"), parse_mask(parser)


def parse_property(parser: Parser, layout: WrittenColumns, properties: Properties) -> None:
    if parser.accept("COMPACT", "STORAGE"):
        layout.is_compact = True
    elif parser.accept("CLUSTERING", "ORDER"):
        parser.expect("BY", "(")
        layout.order += parser.separated(lambda: _parse_ordering(parser))
        parser.expect(")")
    else:
        properties.parse_one(parser)


def _parse_ordering(parser: Parser) -> tuple[str, bool]:
    name = parser.identifier()
    if not (parser.at("ASC") or parser.at("DESC")):
        raise parser.error()
    return name, parser.advance().key == "DESC"


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    plan = DropTable(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
