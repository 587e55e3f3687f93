"""CREATE, ALTER and DROP MATERIALIZED VIEW."""

from abc import ABC
from dataclasses import dataclass
from random import Random
from typing import Any, Final

from msgspec import structs

from ringlab.cql.ddl.alter_table import change_options
from ringlab.cql.ddl.plan import PlannedChange, SchemaPlan, TablePlan, condition, keyspace_of, repeated
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.ddl.table_options import check_against_settings, no_effect_warnings, table_options
from ringlab.cql.ddl.tables import CreateTable, WrittenColumns, parse_primary_key, parse_property
from ringlab.cql.expressions.inference import column_of
from ringlab.cql.expressions.terms import Scope
from ringlab.cql.parse.parser import Constant, Parser
from ringlab.cql.parse.statements import Grammar
from ringlab.cql.parse.syntax import ColumnName, Marker, Relation, Selected, SyntaxNode, parts
from ringlab.cql.permissions import Access, Resource
from ringlab.cql.plans import Binding
from ringlab.cql.where import bounds
from ringlab.cql.where.restrictions import Restrictions
from ringlab.model.errors import AlreadyExists, ConfigurationError, CqlSyntaxError, InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import (
    ColumnDefinition,
    TableDefinition,
    ViewDefinition,
    WrittenRelation,
)
from ringlab.model.schema.tables import ColumnMetadata, KeyCondition, Keyspace, Schema, Table
from ringlab.model.settings import Settings
from ringlab.model.types import Collection
from ringlab.ring.ring import Ring

_EXPERIMENTAL: Final = "Materialized views are experimental and are not recommended for production use."
_EXPIRES_WITH_BASE: Final = (
    "Data in a materialized view always expire at the same time than the corresponding data in the parent "
    "table."
)


@dataclass(eq=False)
class CreateView(CreateTable):
    """The plan of CREATE MATERIALIZED VIEW. Its `layout` has only the primary key and the order."""

    base: str
    selected: list[Selected]  # Empty for `*`.
    where: list[Relation]

    def check_against(self, settings: Settings) -> None:
        if not settings.materialized_views_enabled:
            raise InvalidRequest("Materialized views are disabled. Enable in cassandra.yaml to use.")
        super().check_against(settings)

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("ALTER", Resource.table(self.keyspace, self.base))]

    def creates(self) -> list[Resource]:
        return []

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = self._existing_keyspace(catalog)
        if (base := keyspace.tables.get(self.base)) is None or base.view:
            raise InvalidRequest(f"Base table '{self.base}' doesn't exist")
        if existing := keyspace.tables.get(self.name):
            return self._meet(existing)
        self._check_base(base)
        selected = self._selected_columns(base)
        key = self._key_columns(base, selected)
        view = ViewDefinition(
            base.id,
            tuple(base.columns[column.name].id for column in key),
            tuple(sorted(column.id for column in selected.values())) if self.selected else None,
            *self._where(Scope(base, keyspace), key, timestamp),
        )
        options = table_options(self.properties, previous=None)
        if options.default_time_to_live:
            raise InvalidRequest(
                f"Cannot set default_time_to_live for a materialized view. {_EXPIRES_WITH_BASE}"
            )
        entries = self._entries(
            catalog, keyspace, tuple(map(ColumnDefinition.of, key)), options, timestamp, view
        )
        warnings = [_EXPERIMENTAL, *no_effect_warnings(self.properties, options)]
        return entries, SchemaChange("CREATED", keyspace.name, self.name, warnings=warnings)

    def _meet(self, existing: Table) -> PlannedChange:
        if existing.view is None:
            raise InvalidRequest(
                f"Cannot create materialized view '{self.name}' - a table with the same name already exists"
            )
        if self.if_not_exists:
            return [], Result(warnings=[_EXPERIMENTAL])
        message = f'Cannot add already existing table "{self.name}" to keyspace "{self.keyspace}"'
        raise AlreadyExists(message, self.keyspace, self.name)

    def _check_base(self, base: Table) -> None:
        if base.is_counter:
            raise InvalidRequest("Materialized views are not supported on counter tables")
        if not base.options.gc_grace_seconds:
            raise InvalidRequest(
                f"Cannot create materialized view '{self.name}' for base table '{self.base}' with "
                "gc_grace_seconds of 0, since this value is used to TTL undelivered updates. Setting "
                "gc_grace_seconds too low might cause undelivered updates to expire before being replayed."
            )

    def _selected_columns(self, base: Table) -> dict[str, ColumnMetadata]:
        columns = {} if self.selected else dict(base.columns)
        for each in self.selected:
            if each.alias is not None:
                raise InvalidRequest(
                    "Cannot use aliases when defining a materialized view "
                    f"(got {each.expression} AS {each.alias})"
                )
            if not isinstance(each.expression, ColumnName):
                raise InvalidRequest(
                    "Can only select columns by name when defining a materialized view "
                    f"(got {each.expression})"
                )
            columns[each.expression.name] = column_of(base, each.expression.name)
        for name, column in columns.items():
            if column.kind == "static":
                raise InvalidRequest(
                    f"Cannot include static column '{name}' in materialized view '{self.name}'"
                )
        return columns

    def _key_columns(self, base: Table, selected: dict[str, ColumnMetadata]) -> list[ColumnMetadata]:
        [(partition_key, clustering)] = self.layout.primary_keys
        names, order = partition_key + clustering, dict(self.layout.order)
        for number, name in enumerate(names):
            if name not in selected:
                raise InvalidRequest(
                    f"Unknown column '{name}' referenced in PRIMARY KEY for materialized view '{self.name}'"
                )
            if name in names[:number]:
                raise InvalidRequest(
                    f"Duplicate column '{name}' in PRIMARY KEY clause for materialized view '{self.name}'"
                )
            _check_key_type(selected[name])
        if order and list(order) != clustering:
            raise InvalidRequest(
                "Clustering key columns must exactly match columns in CLUSTERING ORDER BY directive"
            )
        if missing := [each.name for each in base.partition_key + base.clustering if each.name not in names]:
            raise InvalidRequest(
                f"Cannot create materialized view '{self.name}' without primary key columns "
                f"{', '.join(missing)} from base table '{self.base}'"
            )
        if len(regular := [name for name in names if selected[name].kind == "regular"]) > 1:
            raise InvalidRequest(
                "Cannot include more than one non-primary key column in materialized view primary key "
                f"(got {', '.join(sorted(regular))})"
            )
        key = [
            ColumnMetadata(name, selected[name].type, "partition_key", position)
            for position, name in enumerate(partition_key)
        ]
        for position, name in enumerate(clustering):
            descending = order.get(name, selected[name].descending)
            key.append(ColumnMetadata(name, selected[name].type, "clustering", position, descending))
        return key

    def _where(
        self, scope: Scope, key: list[ColumnMetadata], timestamp: int
    ) -> tuple[tuple[WrittenRelation, ...], tuple[KeyCondition, ...], tuple[tuple[bytes, bytes], ...]]:
        """Checks the WHERE clause, and works out its values once, so that all nodes have the same."""
        if any(relation.on_token for relation in self.where):
            raise InvalidRequest("Cannot use token relation when defining a materialized view")
        where = Restrictions(scope.table, filtering=True)
        for relation in self.where:
            if relation.operator == "IS NOT":
                scope.column(relation.columns[0])
            else:
                where.restrict(scope, relation)
        restricted = {name for relation in self.where for name in relation.columns}
        if free := sorted(column.name for column in key if column.name not in restricted):
            raise InvalidRequest(
                f"Primary key columns {', '.join(free)} must be restricted with 'IS NOT NULL' or otherwise"
            )
        if where.others:
            raise InvalidRequest(
                "Non-primary key columns can only be restricted with 'IS NOT NULL' "
                f"(got: {','.join(each.columns[0].name for each in where.others)} restricted illegally)"
            )
        binding = Binding(
            (), timestamp, timestamp // 1_000_000, lambda: timestamp, Random(timestamp), Settings()
        )
        filtered = where.partition_key + where.clustering[len(where.sliceable()) :]
        return (
            tuple(_written(scope, relation) for relation in self.where),
            tuple(
                KeyCondition(each.column_id, each.operator, each.values)
                for each in bounds.filters(filtered, binding)
            ),
            tuple((each.start, each.end) for each in bounds.compile_slices(where, deleting=False)(binding)),
        )


def _check_key_type(column: ColumnMetadata) -> None:
    type = column.type
    if type.multi_cell:
        what = "collection" if isinstance(type, Collection) else "user-defined"
        raise InvalidRequest(
            f"Invalid non-frozen {what} type '{type.name}' for PRIMARY KEY column '{column.name}'"
        )
    if type.has_duration:
        raise InvalidRequest(f"duration type is not supported for PRIMARY KEY column '{column.name}'")


def _written(scope: Scope, relation: Relation) -> WrittenRelation:
    ids = tuple(scope.column(name).id for name in relation.columns)
    return WrittenRelation(ids, relation.on_tuple, f" {relation.operator} {_escaped(relation.operand)}")


def _escaped(node: Any) -> Any:
    """Doubles the quotes inside strings, so that the expression prints as valid CQL."""
    if isinstance(node, Constant):
        return node._replace(text=node.text.replace("'", "''"))
    if isinstance(node, SyntaxNode):
        return structs.replace(node, **{name: _escaped(part) for name, part in structs.asdict(node).items()})
    return list(map(_escaped, node)) if isinstance(node, list) else node


@dataclass(eq=False)
class _ViewPlan(TablePlan, ABC):
    """The plan of a change to an existing view."""

    def required(self, schema: Schema) -> list[Access] | None:
        keyspace = schema.keyspaces.get(self.keyspace)
        table = keyspace.tables.get(self.name) if keyspace else None
        view = table.view if table else None
        return [Access("ALTER", Resource.table(self.keyspace, view.base_name))] if view else []

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        if keyspace and (table := keyspace.tables.get(self.name)) and table.view:
            return self._change(catalog, keyspace, table, timestamp)
        if self.if_exists:
            return [], Result()
        raise InvalidRequest(f"Materialized view '{self.keyspace}.{self.name}' doesn't exist")


@dataclass(eq=False)
class AlterView(_ViewPlan):
    """The plan of ALTER MATERIALIZED VIEW."""

    properties: Properties

    def check_against(self, settings: Settings) -> None:
        check_against_settings(self.properties, settings)

    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        options = table_options(self.properties, table.options)
        if "id" in self.properties:
            raise ConfigurationError("Cannot alter table id.")
        if not options.gc_grace_seconds:
            raise InvalidRequest(
                "Cannot alter gc_grace_seconds of a materialized view to 0, since this value is used to TTL "
                "undelivered updates. Setting gc_grace_seconds too low might cause undelivered updates to "
                "expire before being replayed."
            )
        if options.default_time_to_live:
            raise InvalidRequest(
                f"Forbidden default_time_to_live detected for a materialized view. {_EXPIRES_WITH_BASE} "
                "default_time_to_live must be set to zero, see CASSANDRA-12868 for more information"
            )
        return change_options(catalog, table, self.properties, options, timestamp)


class DropView(_ViewPlan):
    """The plan of DROP MATERIALIZED VIEW."""

    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        entries = catalog.entries_to_drop(TableDefinition.kind, keyspace.id, self.name, timestamp)
        return entries, SchemaChange("DROPPED", self.keyspace, self.name)


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    assert isinstance(parser, Grammar)
    parser.expect("VIEW")
    if_not_exists, name = condition(parser, "NOT", "EXISTS"), parser.qualified_name()
    parser.expect("AS", "SELECT")
    selected, base, where = parser.view_query()
    layout, properties = WrittenColumns(), Properties()
    parser.expect("PRIMARY")
    layout.primary_keys.append(parse_primary_key(parser))
    if parser.accept("WITH"):
        parser.separated(lambda: _parse_property(parser, layout, properties), "AND")
    if column := repeated(column for column, _ in layout.order):
        written = f"{name.keyspace}.{name.name}" if name.keyspace else name.name
        raise InvalidRequest(
            f"Duplicate column '{column}' in CLUSTERING ORDER BY clause for view '{written}'"
        )
    keyspace = keyspace_of(name, current)
    if base.keyspace not in (None, keyspace):
        raise InvalidRequest("Cannot create a materialized view on a table in a different keyspace")
    terms = [*(each.expression for each in selected), *(each.operand for each in where)]
    if any(isinstance(part, Marker) for term in terms for part in parts(term)):
        raise InvalidRequest("Bind variables are not allowed in CREATE MATERIALIZED VIEW statements")
    plan = CreateView(keyspace, name.name, layout, properties, if_not_exists, base.name, selected, where)
    plan.uses_keyspace = name.keyspace is None
    return plan


def _parse_property(parser: Parser, layout: WrittenColumns, properties: Properties) -> None:
    if parser.at("COMPACT", "STORAGE"):
        raise CqlSyntaxError("COMPACT STORAGE tables are not allowed starting with version 4.0")
    parse_property(parser, layout, properties)


def parse_alter(parser: Parser, current: str | None) -> SchemaPlan:
    parser.expect("VIEW")
    if_exists, name = condition(parser, "EXISTS"), parser.qualified_name()
    parser.expect("WITH")
    plan = AlterView(keyspace_of(name, current), name.name, if_exists, Properties.parse_all(parser))
    plan.uses_keyspace = name.keyspace is None
    return plan


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    parser.expect("VIEW")
    if_exists, name = condition(parser, "EXISTS"), parser.qualified_name()
    plan = DropView(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
