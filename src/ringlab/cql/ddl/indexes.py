"""CREATE and DROP INDEX, for legacy secondary indexes."""

import re
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

from ringlab.cql.ddl.plan import Outcome, SchemaPlan, condition, is_plain_name, keyspace_of
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.parser import Parser
from ringlab.cql.spelling import identifier
from ringlab.model.catalog import Catalog
from ringlab.model.definitions import IndexDefinition
from ringlab.model.errors import ConfigurationError, InvalidRequest, Unsupported
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema import Keyspace, Table
from ringlab.model.types import DURATION
from ringlab.ring.topology import Ring


class Target(NamedTuple):
    column: str
    part: str = ""  # Of a collection: keys, values, entries or full.


@dataclass(eq=False)
class CreateIndex(SchemaPlan):
    table: str
    name: str | None
    targets: list[Target]
    if_not_exists: bool

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        keyspace = self._existing_keyspace(catalog)
        if (table := keyspace.tables.get(self.table)) is None:
            raise InvalidRequest(f"Table '{self.table}' doesn't exist")
        if self.name and keyspace.indexed_table(self.name):
            if self.if_not_exists:
                return [], Result()
            raise InvalidRequest(f"Index '{self.name}' already exists")
        column = self._column(table)
        name = self.name or _free_name(keyspace, f"{table.name}_{column}_idx")
        if twin := next((index for index in table.indexes if index.column == column), None):
            if self.if_not_exists:
                return [], Result()
            raise InvalidRequest(f"Index {name} is a duplicate of existing index {twin.name}")
        if not is_plain_name(name):
            raise ConfigurationError(f"Illegal index name {name}")
        definition = IndexDefinition(catalog.new_id(IndexDefinition.kind, table.id, name, column), column)
        entries = catalog.defining(table.id, name, definition, timestamp)
        return entries, SchemaChange("UPDATED", keyspace.name, table.name)

    def _column(self, table: Table) -> str:
        for target in self.targets:
            if target.column not in table.columns:
                raise InvalidRequest(
                    f"Undefined column name {identifier(target.column)} in table "
                    f"{identifier(table.keyspace)}.{identifier(table.name)}"
                )
        if not self.targets:
            raise InvalidRequest("Only CUSTOM indexes can be created without specifying a target column")
        if len(self.targets) > 1:
            raise InvalidRequest("Only CUSTOM indexes support multiple columns")
        [(name, part)] = self.targets
        if table.columns[name].type is DURATION:
            raise InvalidRequest("Secondary indexes are not supported on duration columns")
        if table.partition_key == (table.columns[name],):
            raise InvalidRequest(f"Cannot create secondary index on the only partition key column {name}")
        if part == "full":
            raise InvalidRequest("full() indexes can only be created on frozen collections")
        if part:
            raise InvalidRequest(
                f"Cannot create {part}() index on {name}. Non-collection columns only support simple indexes"
            )
        return name


def _free_name(keyspace: Keyspace, wanted: str) -> str:
    base = re.sub(r"\W", "", wanted, flags=re.ASCII)
    candidates = chain([base], (f"{base}_{number}" for number in count(1)))
    return next(name for name in candidates if not keyspace.indexed_table(name))


@dataclass(eq=False)
class DropIndex(SchemaPlan):
    name: str
    if_exists: bool

    needs_permission = False

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> Outcome:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        table = keyspace.indexed_table(self.name) if keyspace else None
        if table is None:
            if self.if_exists:
                return [], Result()
            raise InvalidRequest(f"Index '{self.keyspace}.{self.name}' doesn't exist'")
        entries = catalog.dropping(IndexDefinition.kind, table.id, self.name, timestamp)
        return entries, SchemaChange("UPDATED", self.keyspace, table.name)


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parser.identifier() if parser.at_identifier() else None
    parser.expect("ON")
    table = parser.qualified_name()
    parser.expect("(")
    targets = [] if parser.at(")") else parser.separated(lambda: _parse_target(parser))
    parser.expect(")")
    if parser.accept("USING"):
        _check_implementation(parser.string())
    if parser.accept("WITH"):
        Properties.parse_all(parser).allow_only(["options"])
        raise InvalidRequest("Cannot specify options for a non-CUSTOM index")
    plan = CreateIndex(keyspace_of(table, current), table.name, name, targets, if_not_exists)
    plan.uses_keyspace = table.keyspace is None
    return plan


def _parse_target(parser: Parser) -> Target:
    part = parser.peek().key
    if part in ("KEYS", "VALUES", "ENTRIES", "FULL") and parser.accept(part, "("):
        target = Target(parser.identifier(), part.lower())
        parser.expect(")")
        return target
    return Target(parser.identifier())


def _check_implementation(name: str) -> None:
    if name.lower() == "sai" or name.lower().endswith("storageattachedindex"):
        raise Unsupported("storage-attached indexes (SAI)")
    if name.lower() != "legacy_local_table":
        raise Unsupported("custom indexes")


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    plan = DropIndex(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
