"""CREATE, ALTER and DROP KEYSPACE."""

from dataclasses import dataclass

from ringlab.cql.ddl.plan import PlannedChange, SchemaPlan, condition
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.ddl.replication import replication_warnings, strategy_of
from ringlab.cql.parse.parser import Parser
from ringlab.cql.permissions import ALL_KEYSPACES, Access, Resource
from ringlab.model.errors import AlreadyExists, ConfigurationError, InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.catalog import ROOT, Catalog
from ringlab.model.schema.definitions import KeyspaceDefinition, KeyspaceOptions
from ringlab.model.schema.tables import Schema
from ringlab.ring.ring import Ring


@dataclass(eq=False)
class CreateKeyspace(SchemaPlan):
    """The plan of CREATE KEYSPACE."""

    properties: Properties
    if_not_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("CREATE", ALL_KEYSPACES)]

    def creates(self) -> list[Resource]:
        return [Resource.keyspace(self.keyspace), Resource.functions_in(self.keyspace)]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        name = self.keyspace
        replication = _replication(self.properties)
        if "replication" not in self.properties:
            raise InvalidRequest("Missing mandatory option 'replication'")
        if name in catalog.schema.keyspaces:
            if self.if_not_exists:
                return [], Result()
            raise AlreadyExists(f'Cannot add existing keyspace "{name}"', name, "")
        durable_writes = _durable_writes(self.properties, default=True)
        strategy = strategy_of(name, replication, {}, ring)
        definition = KeyspaceDefinition(
            catalog.new_id(KeyspaceDefinition.kind, ROOT, name), KeyspaceOptions.of(strategy, durable_writes)
        )
        result = SchemaChange("CREATED", name, warnings=replication_warnings(name, strategy, ring))
        return catalog.entries_to_create(ROOT, name, definition, timestamp), result


@dataclass(eq=False)
class AlterKeyspace(SchemaPlan):
    """The plan of ALTER KEYSPACE."""

    properties: Properties
    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("ALTER", Resource.keyspace(self.keyspace))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        name = self.keyspace
        replication = _replication(self.properties)
        if self.if_exists and name not in catalog.schema.keyspaces:
            return [], Result()
        old = self._existing_keyspace(catalog)
        assert old.strategy is not None
        durable_writes = _durable_writes(self.properties, default=old.durable_writes)
        strategy = strategy_of(name, replication, old.replication, ring) if replication else old.strategy
        warnings = replication_warnings(name, strategy, ring)
        if (strategy, durable_writes) == (old.strategy, old.durable_writes):
            return [], Result(warnings=warnings)
        if strategy.replication_factor > old.strategy.replication_factor:
            warnings.append(
                "When increasing replication factor you need to run a full (-full) repair "
                "to distribute the data."
            )
        options = KeyspaceOptions.of(strategy, durable_writes)
        entries = catalog.entries_to_alter(
            old.id, {name: getattr(options, name) for name in self.properties}, timestamp
        )
        return entries, SchemaChange("UPDATED", name, warnings=warnings)


@dataclass(eq=False)
class DropKeyspace(SchemaPlan):
    """The plan of DROP KEYSPACE."""

    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("DROP", Resource.keyspace(self.keyspace))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        if self.if_exists and self.keyspace not in catalog.schema.keyspaces:
            return [], Result()
        name = self._existing_keyspace(catalog).name
        entries = catalog.entries_to_drop(KeyspaceDefinition.kind, ROOT, name, timestamp)
        return entries, SchemaChange("DROPPED", name)


def _replication(properties: Properties) -> dict[str, str]:
    properties.allow_only(("replication", "durable_writes"))
    replication = properties.map("replication") if "replication" in properties else {}
    if replication and "class" not in replication:
        raise ConfigurationError("Missing replication strategy class")
    return replication


def _durable_writes(properties: Properties, default: bool) -> bool:
    return properties.boolean("durable_writes") if "durable_writes" in properties else default


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parser.identifier()
    parser.expect("WITH")
    return CreateKeyspace(name, Properties.parse_all(parser), if_not_exists)


def parse_alter(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.identifier()
    parser.expect("WITH")
    return AlterKeyspace(name, Properties.parse_all(parser), if_exists)


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    return DropKeyspace(parser.identifier(), if_exists)
