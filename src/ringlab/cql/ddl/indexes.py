"""CREATE and DROP INDEX, for legacy, storage-attached and SASI indexes."""

import re
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Final, NamedTuple

from ringlab.cql.ddl import sai, sasi
from ringlab.cql.ddl.plan import PlannedChange, SchemaPlan, condition, is_plain_name, keyspace_of, repeated
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.expressions.inference import column_of
from ringlab.cql.parse.parser import Parser
from ringlab.cql.permissions import Access, Resource
from ringlab.model.errors import ConfigurationError, InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.build import indexed_column_id
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import IndexDefinition
from ringlab.model.schema.sasi import SASI_CLASS
from ringlab.model.schema.tables import IndexTarget, Schema, Table, index_on
from ringlab.model.settings import Settings
from ringlab.model.types import Collection, CqlType, MapOf, TupleOf, UserType
from ringlab.model.types.names import identifier
from ringlab.ring.ring import Ring

_LEGACY: Final = "legacy_local_table"
_PARTS: Final[dict[str, IndexTarget]] = {
    "KEYS": "keys",
    "VALUES": "values",
    "ENTRIES": "entries",
    "FULL": "full",
}


class IndexedColumn(NamedTuple):
    """A column that CREATE INDEX names, and the part of it to index, as in `KEYS(m)`."""

    column: str
    part: IndexTarget = "simple"


@dataclass(eq=False)
class CreateIndex(SchemaPlan):
    """The plan of CREATE INDEX and CREATE CUSTOM INDEX."""

    table: str
    name: str | None
    targets: list[IndexedColumn]
    class_name: str | None  # None for a legacy index.
    properties: Properties
    if_not_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("ALTER", Resource.table(self.keyspace, self.table))]

    def check_against(self, settings: Settings) -> None:
        if self.class_name == SASI_CLASS:
            sasi.check_enabled(settings)

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        options = self._options()
        keyspace = self._existing_keyspace(catalog)
        if (table := keyspace.tables.get(self.table)) is None:
            raise InvalidRequest(f"Table '{self.table}' doesn't exist")
        if self.name and catalog.schema.indexed_table(keyspace.name, self.name):
            if self.if_not_exists:
                return [], Result()
            raise InvalidRequest(f"Index '{self.name}' already exists")
        if table.is_counter:
            raise InvalidRequest("Secondary indexes on counter tables aren't supported")
        if table.view:
            raise InvalidRequest("Secondary indexes on materialized views aren't supported")
        column, part = self._target(table)
        name = self.name or _free_name(catalog.schema, keyspace.name, f"{table.name}_{column}_idx")
        class_name, column_id = (
            self.class_name or "",
            indexed_column_id(table.catalog_id, table.columns[column]),
        )
        id = catalog.new_id(
            IndexDefinition.kind, table.catalog_id, name, (column_id, part, class_name, options)
        )
        index = index_on(table.columns[column], name, id, part, class_name, options)
        if same := next((each for each in table.indexes if replace(each, name=name, id=id) == index), None):
            if self.if_not_exists:
                return [], Result()
            raise InvalidRequest(f"Index {name} is a duplicate of existing index {same.name}")
        if not is_plain_name(name):
            raise ConfigurationError(f"Illegal index name {name}")
        warnings = sai.vector_warnings(table, index)
        if index.sai:
            sai.check(index, table)
        if index.sasi:
            warnings += sasi.check(index, index.sasi, table)
        definition = IndexDefinition(id, column, part, class_name, options, column_id)
        entries = catalog.entries_to_create(table.catalog_id, name, definition, timestamp)
        return entries, SchemaChange("UPDATED", keyspace.name, table.name, warnings=warnings)

    def _options(self) -> dict[str, str]:
        self.properties.allow_only(["options"])
        if "options" not in self.properties:
            return {}
        if self.class_name is None:
            raise InvalidRequest("Cannot specify options for a non-CUSTOM index")
        options = self.properties.map("options")
        for name in "class_name", "target":
            if name in options:
                raise InvalidRequest(f"Cannot specify {name} as a CUSTOM option")
        return options

    def _target(self, table: Table) -> IndexedColumn:
        for target in self.targets:
            column_of(table, target.column)  # This refuses an unknown column.
        if self.class_name is None and not self.targets:
            raise InvalidRequest("Only CUSTOM indexes can be created without specifying a target column")
        if self.class_name is None and len(self.targets) > 1:
            raise InvalidRequest("Only CUSTOM indexes support multiple columns")
        if name := repeated(target.column for target in self.targets):
            raise InvalidRequest(f"Duplicate column '{name}' in index target list")
        targets = []
        for name, part in self.targets:
            if self.class_name is not None:
                sai.check_column_name(name)
            if part == "simple" and isinstance(table.columns[name].type, Collection):
                part = "values"
            _check_target(table, name, part)
            targets.append(IndexedColumn(name, part))
        if self.class_name == SASI_CLASS:
            sasi.check_columns([target.column for target in targets])
        elif self.class_name is not None:
            sai.check_class(self.class_name, [target.column for target in targets])
        return targets[0]


def _check_target(table: Table, name: str, part: IndexTarget) -> None:
    type = table.columns[name].type
    if type.has_duration:
        raise InvalidRequest(f"Secondary indexes are not supported on {_durations(type)}")
    if table.compact and table.columns[name].position >= 0:
        raise InvalidRequest(
            "Secondary indexes are not supported on PRIMARY KEY columns in COMPACT STORAGE tables"
        )
    if table.columns[name] is table.compact_value:
        raise InvalidRequest(
            "Secondary indexes are not supported on compact value column of COMPACT STORAGE tables"
        )
    if table.partition_key == (table.columns[name],):
        raise InvalidRequest(f"Cannot create secondary index on the only partition key column {name}")
    frozen_collection = isinstance(type, Collection) and not type.multi_cell
    if frozen_collection and part != "full":
        raise InvalidRequest(
            f"Cannot create {part}() index on frozen column {name}. Frozen collections are immutable and "
            f"must be fully indexed by using the 'full({identifier(name)})' modifier"
        )
    if part == "full" and not frozen_collection:
        raise InvalidRequest("full() indexes can only be created on frozen collections")
    if part != "simple" and not isinstance(type, Collection):
        raise InvalidRequest(
            f"Cannot create {part}() index on {name}. Non-collection columns only support simple indexes"
        )
    if part in ("keys", "entries") and not isinstance(type, MapOf):
        raise InvalidRequest(f"Cannot create index on {part} of column {name} with non-map type")
    if isinstance(type, UserType) and type.multi_cell:
        raise InvalidRequest(f"Cannot create index on non-frozen UDT column {name}")


def _durations(type: CqlType) -> str:
    for kind, plural in (Collection, "collections"), (TupleOf, "tuples"), (UserType, "UDTs"):
        if isinstance(type, kind):
            return f"{plural} containing durations"
    return "duration columns"


def _free_name(schema: Schema, keyspace: str, wanted: str) -> str:
    base = re.sub(r"\W", "", wanted, flags=re.ASCII)
    candidates = chain([base], (f"{base}_{number}" for number in count(1)))
    return next(name for name in candidates if not schema.indexed_table(keyspace, name))


@dataclass(eq=False)
class DropIndex(SchemaPlan):
    """The plan of DROP INDEX."""

    name: str
    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        table = schema.indexed_table(self.keyspace, self.name)
        return [Access("ALTER", Resource.table(self.keyspace, table.name))] if table else []

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        table = catalog.schema.indexed_table(self.keyspace, self.name)
        if table is None:
            if self.if_exists:
                return [], Result()
            raise InvalidRequest(f"Index '{self.keyspace}.{self.name}' doesn't exist'")
        entries = catalog.entries_to_drop(IndexDefinition.kind, table.catalog_id, self.name, timestamp)
        return entries, SchemaChange("UPDATED", self.keyspace, table.name)


def parse_create_custom(parser: Parser, current: str | None) -> SchemaPlan:
    parser.expect("INDEX")
    return parse_create(parser, current, custom=True)


def parse_create(parser: Parser, current: str | None, custom: bool = False) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parser.identifier() if parser.at_identifier() else None
    parser.expect("ON")
    table = parser.qualified_name()
    parser.expect("(")
    targets = [] if parser.at(")") else parser.separated(lambda: _parse_target(parser))
    parser.expect(")")
    using = parser.string() if parser.accept("USING") else _LEGACY
    properties = Properties.parse_all(parser) if parser.accept("WITH") else Properties()
    class_name = using if custom or using.lower() != _LEGACY else None
    keyspace = keyspace_of(table, current)
    plan = CreateIndex(keyspace, table.name, name, targets, class_name, properties, if_not_exists)
    plan.uses_keyspace = table.keyspace is None
    return plan


def _parse_target(parser: Parser) -> IndexedColumn:
    word = parser.peek().key
    if word in _PARTS and parser.accept(word, "("):
        target = IndexedColumn(parser.identifier(), _PARTS[word])
        parser.expect(")")
        return target
    return IndexedColumn(parser.identifier())


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    plan = DropIndex(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
