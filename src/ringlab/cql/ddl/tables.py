"""CREATE, ALTER and DROP TABLE."""

import re
from dataclasses import dataclass, field
from typing import Final
from uuid import UUID

from ringlab.cql.ddl.plan import Outcome, SchemaPlan, condition, is_plain_name, keyspace_of
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.ddl.table_options import idle_option_warnings, table_options
from ringlab.cql.parser import Parser
from ringlab.model.catalog import Catalog
from ringlab.model.definitions import ColumnDefinition, TableAlteration, TableDefinition
from ringlab.model.errors import (
    AlreadyExists,
    ConfigurationError,
    CqlSyntaxError,
    InvalidRequest,
    Unsupported,
)
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema import Column, Table, in_select_order
from ringlab.model.types import DURATION, SCALARS, CqlType
from ringlab.ring.topology import Ring

MAX_TABLE_NAME: Final = 222
MAX_COLUMN_NAME: Final = 65_535  # Bytes: the native protocol can send no longer one.

_UNSUPPORTED_TYPES = {
    "LIST": "collections (list)",
    "SET": "collections (set)",
    "MAP": "collections (map)",
    "TUPLE": "tuples",
    "VECTOR": "vectors",
    "COUNTER": "counters",
}


@dataclass
class Layout:
    """A table's columns as they were written, not yet checked."""

    types: list[tuple[str, CqlType]] = field(default_factory=list)
    primary_keys: list[tuple[list[str], list[str]]] = field(default_factory=list)  # Partition, clustering.
    order: list[tuple[str, bool]] = field(default_factory=list)  # True for DESC.

    def check_declarations(self, table: str) -> None:
        """The faults that Cassandra finds without looking at the schema."""
        if name := _repeated([name for name, _ in self.types]):
            raise InvalidRequest(f"Duplicate column '{name}' declaration for table '{table}'")
        if len(self.primary_keys) > 1:
            raise InvalidRequest(f"Multiple PRIMARY KEY specified for table '{table}' (exactly one required)")
        if name := _repeated([name for name, _ in self.order]):
            raise InvalidRequest(
                f"Duplicate column '{name}' in CLUSTERING ORDER BY clause for table '{table}'"
            )
        if not self.primary_keys:
            raise InvalidRequest(f"No PRIMARY KEY specifed for table '{table}' (exactly one required)")
        if any(len(name.encode()) > MAX_COLUMN_NAME for name, _ in self.types):
            raise InvalidRequest(f"Column name is too long: the limit is {MAX_COLUMN_NAME} bytes")

    def columns(self, table: str) -> dict[str, Column]:
        types, descending = dict(self.types), dict(self.order)
        [(partition_key, clustering)] = self.primary_keys
        regular = dict(types)
        for name in partition_key + clustering:
            if name not in types:
                raise InvalidRequest(f"Unknown column '{name}' referenced in PRIMARY KEY for table '{table}'")
            if regular.pop(name, None) is None:
                raise InvalidRequest(f"Duplicate column '{name}' in PRIMARY KEY clause for table '{table}'")
            if types[name] is DURATION:
                raise InvalidRequest(f"duration type is not supported for PRIMARY KEY column '{name}'")
        _check_order(descending, clustering)
        columns = [Column(name, type, "regular") for name, type in regular.items()]
        for position, name in enumerate(partition_key):
            columns.append(Column(name, types[name], "partition_key", position))
        for position, name in enumerate(clustering):
            columns.append(Column(name, types[name], "clustering", position, descending.get(name, False)))
        return in_select_order(columns)


def _repeated(names: list[str]) -> str | None:
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None


def _check_order(order: dict[str, bool], clustering: list[str]) -> None:
    known = set(clustering)
    if strangers := [name for name in order if name not in known]:
        raise InvalidRequest(
            "Only clustering key columns can be defined in CLUSTERING ORDER directive: "
            f"[{', '.join(strangers)}] are not clustering columns"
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
    name: str
    layout: Layout
    properties: Properties
    if_not_exists: bool

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        keyspace = self._existing_keyspace(catalog)
        if self.name in keyspace.tables:
            if self.if_not_exists:
                return [], Result()
            message = f'Cannot add already existing table "{self.name}" to keyspace "{keyspace.name}"'
            raise AlreadyExists(message, keyspace.name, self.name)
        options = table_options(self.properties, previous=None)
        columns = tuple(map(ColumnDefinition.of, self.layout.columns(self.name).values()))
        declared_id = self._declared_id()
        self._check_name()
        id = catalog.new_id(TableDefinition.kind, keyspace.id, self.name, columns)
        definition = TableDefinition(id, columns, options, declared_id)
        warnings = idle_option_warnings(self.properties, options)
        result = SchemaChange("CREATED", keyspace.name, self.name, warnings=warnings)
        return catalog.defining(keyspace.id, self.name, definition, timestamp), result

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
class _OnTable(SchemaPlan):
    name: str
    if_exists: bool

    def _table(self, catalog: Catalog) -> Table | None:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        table = keyspace.tables.get(self.name) if keyspace else None
        if table is None and not self.if_exists:
            raise InvalidRequest(f"Table '{self.keyspace}.{self.name}' doesn't exist")
        return table


@dataclass(eq=False)
class AlterTable(_OnTable):
    properties: Properties

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        if (table := self._table(catalog)) is None:
            return [], Result()
        options = table_options(self.properties, table.options)
        if "id" in self.properties:
            raise ConfigurationError("Cannot alter table id.")
        warnings = idle_option_warnings(self.properties, options)
        if options == table.options:
            return [], Result(warnings=warnings)
        entries = catalog.defining(table.id, "", TableAlteration(options), timestamp)
        return entries, SchemaChange("UPDATED", self.keyspace, self.name, warnings=warnings)


@dataclass(eq=False)
class DropTable(_OnTable):
    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        if self._table(catalog) is None:
            return [], Result()
        parent = self._existing_keyspace(catalog).id
        entries = catalog.dropping(TableDefinition.kind, parent, self.name, timestamp)
        return entries, SchemaChange("DROPPED", self.keyspace, self.name)


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parser.qualified_name()
    layout, properties = Layout(), Properties()
    parser.expect("(")
    _parse_element(parser, layout, name.keyspace or current)
    while parser.accept(","):
        if parser.at("PRIMARY") or parser.at_identifier():
            _parse_element(parser, layout, name.keyspace or current)
    parser.expect(")")
    if parser.accept("WITH"):
        parser.separated(lambda: _parse_property(parser, layout, properties), "AND")
    keyspace = keyspace_of(name, current)
    layout.check_declarations(f"{name.keyspace}.{name.name}" if name.keyspace else name.name)
    plan = CreateTable(keyspace, name.name, layout, properties, if_not_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan


def _parse_element(parser: Parser, layout: Layout, keyspace: str | None) -> None:
    if parser.accept("PRIMARY"):
        parser.expect("KEY", "(")
        if parser.accept("("):
            partition_key = parser.separated(parser.identifier)
            parser.expect(")")
        else:
            partition_key = [parser.identifier()]
        clustering = parser.separated(parser.identifier) if parser.accept(",") else []
        parser.expect(")")
        layout.primary_keys.append((partition_key, clustering))
        return
    name = parser.identifier()
    layout.types.append((name, _parse_type(parser, keyspace)))
    if parser.at("STATIC"):
        raise Unsupported("static columns")
    if parser.at("MASKED"):
        raise Unsupported("masked columns")
    if parser.accept("PRIMARY"):
        parser.expect("KEY")
        layout.primary_keys.append(([name], []))


def _parse_type(parser: Parser, keyspace: str | None) -> CqlType:
    token = parser.peek()
    if token.key.lower() in SCALARS:
        return SCALARS[parser.advance().key.lower()]
    if token.key in _UNSUPPORTED_TYPES:
        raise Unsupported(_UNSUPPORTED_TYPES[token.key])
    if token.kind == "STRING":
        raise Unsupported("custom types")
    if parser.accept("FROZEN", "<"):
        with parser.nested():
            scalar = _parse_type(parser, keyspace)
        raise CqlSyntaxError(
            f"frozen<> is only allowed on collections, tuples, and user-defined types (got {scalar.name})"
        )
    name = parser.qualified_name()  # Of a user-defined type, and none can have been created.
    raise InvalidRequest(f"Unknown type {keyspace_of(name, keyspace)}.{name.name}")


def _parse_property(parser: Parser, layout: Layout, properties: Properties) -> None:
    if parser.at("COMPACT", "STORAGE"):
        raise Unsupported("COMPACT STORAGE")
    if parser.accept("CLUSTERING", "ORDER"):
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


def parse_alter(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    action = parser.peek().key
    if parser.at("DROP", "COMPACT", "STORAGE"):
        raise Unsupported("COMPACT STORAGE")
    if action == "ALTER" and parser.peek(2).key == "TYPE":
        raise InvalidRequest("Altering column types is no longer supported")
    if action == "ALTER":
        raise Unsupported("masked columns")
    if action in ("ADD", "DROP", "RENAME"):
        raise Unsupported(f"ALTER TABLE ... {action}")
    if not parser.accept("WITH"):
        raise parser.error()
    properties = Properties.parse_all(parser)
    plan = AlterTable(keyspace_of(name, current), name.name, if_exists, properties)
    plan.uses_keyspace = name.keyspace is None
    return plan


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    plan = DropTable(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
