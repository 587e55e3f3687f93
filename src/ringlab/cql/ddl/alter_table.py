"""ALTER TABLE."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TypeVar

from ringlab.cql.ddl.compact_storage import DropCompactStorage
from ringlab.cql.ddl.plan import (
    PlannedChange,
    SchemaPlan,
    TablePlan,
    check_names,
    condition,
    keyspace_of,
    parse_renamings,
    refuse_view,
)
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.ddl.table_options import check_against_settings, no_effect_warnings, table_options
from ringlab.cql.ddl.tables import (
    NEEDS_CLUSTERING,
    NESTED_CELLS,
    WrittenColumn,
    has_nested_cells,
    parse_column,
)
from ringlab.cql.expressions.inference import column_of
from ringlab.cql.expressions.masks import WrittenMask, masked, parse_mask, require_masking
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.type_names import parse_type, resolve_type
from ringlab.model.errors import ConfigurationError, InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.build import mask_key
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import Alteration, ColumnChange, ColumnDefinition, Entry, short_hash
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import ColumnMetadata, Keyspace, Table
from ringlab.model.settings import Settings
from ringlab.model.types import COUNTER, UserType
from ringlab.model.types.compatibility import can_replace, without_user_types
from ringlab.model.types.numbers import parse_integer

T = TypeVar("T")


def change_options(
    catalog: Catalog, table: Table, properties: Properties, options: TableOptions, timestamp: int
) -> PlannedChange:
    """Gives a table or a view the `options` that the `properties` lead to."""
    warnings = no_effect_warnings(properties, options)
    if options == table.options:
        return [], Result(warnings=warnings)
    named = {name: value for name, value in vars(options).items() if name in properties}
    entries = catalog.entries_to_alter(table.catalog_id, named, timestamp)
    return entries, SchemaChange("UPDATED", table.keyspace, table.name, warnings=warnings)


@dataclass(eq=False)
class AlterOptions(TablePlan):
    """The plan of ALTER TABLE ... WITH."""

    properties: Properties

    def check_against(self, settings: Settings) -> None:
        check_against_settings(self.properties, settings)

    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        refuse_view(table)
        options = table_options(self.properties, table.options)
        if "id" in self.properties:
            raise ConfigurationError("Cannot alter table id.")
        if table.is_counter and options.default_time_to_live:
            raise InvalidRequest("Cannot set default_time_to_live on a table with counters")
        if not options.gc_grace_seconds and catalog.schema.views_of(table):
            raise InvalidRequest(
                "Cannot alter gc_grace_seconds of the base table of a materialized view to 0, since this "
                "value is used to TTL undelivered updates. Setting gc_grace_seconds too low might cause "
                "undelivered updates to expire before being replayed."
            )
        return change_options(catalog, table, self.properties, options, timestamp)


class _AlterColumns(TablePlan, ABC):
    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        refuse_view(table)
        entries = self._entries(catalog, keyspace, table, timestamp)
        return entries, SchemaChange("UPDATED", self.keyspace, self.name) if entries else Result()

    @abstractmethod
    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]: ...


@dataclass(eq=False)
class AddColumns(_AlterColumns):
    """The plan of ALTER TABLE ... ADD."""

    added: list[WrittenColumn]
    if_not_exists: bool

    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]:
        dropped = table.last_dropped
        columns: dict[str, ColumnMetadata] = {}
        for name, written, static, mask in self.added:
            column = ColumnMetadata(name, resolve_type(written, keyspace), "static" if static else "regular")
            column = masked(column, mask, keyspace, self.name)
            if name in table.columns or name in columns:
                if self.if_not_exists:
                    continue
                raise InvalidRequest(f"Column with name '{name}' already exists")
            if table.compact:
                raise InvalidRequest("Cannot add new column to a COMPACT STORAGE table")
            if static and not table.clustering:
                raise InvalidRequest(NEEDS_CLUSTERING)
            if has_nested_cells(column.type):
                raise InvalidRequest(f"{NESTED_CELLS} for column {name}")
            if name in dropped:
                _check_added_again(table, column, dropped[name].column)
            columns[name] = column
        check_names("Column", columns)
        entries = []
        for name, column in columns.items():
            if (column.type is COUNTER) != table.is_counter:
                added, kind = ("non counter", "counter") if table.is_counter else ("counter", "non counter")
                raise ConfigurationError(
                    f'{self.keyspace}.{self.name}: Cannot have a {added} column ("{name}") in a {kind} table'
                )
            change = _addition(table, replace(column, cell_name=_cell_name(table, column)))
            entries += catalog.entries_to_create(table.catalog_id, name, change, timestamp)
        return entries


def _addition(table: Table, column: ColumnMetadata) -> ColumnChange:
    """Returns the change that adds a column.

    It repeats the last drop of the same cells, to record that this ADD came after that drop.
    """
    earlier = [each for each in table.dropped_columns if each.column.cell_name == column.cell_name]
    if not earlier:
        return ColumnChange(ColumnDefinition.of(column), None)
    last = max(earlier, key=lambda each: each.timestamp)
    dropped = ColumnDefinition.of(last.column), last.timestamp
    return ColumnChange(ColumnDefinition.of(column), dropped)


def _cell_name(table: Table, column: ColumnMetadata) -> str:
    """Returns the name under which a new column stores its cells.

    The name depends on the column's type. So if a partitioned node adds the same column with another type,
    the cells of the two never mix. A dropped column that is added again with the same type reuses its old
    name. With another type, it finds the cells newer than the drop through `Table.added_again`.
    """
    shape = ColumnDefinition.of(replace(column, mask=None))
    names: Iterable[str] = (f"{column.name}\0{short_hash((shape, number))}" for number in count())
    last = table.last_dropped.get(column.name)
    if last and last.column.type == without_user_types(column.type):
        names = chain([last.column.cell_name], names)
    return next(name for name in names if name not in table.columns_by_cell_name)


def _check_added_again(table: Table, column: ColumnMetadata, dropped: ColumnMetadata) -> None:
    name = column.name
    if not can_replace(column.type, dropped.type):
        raise InvalidRequest(
            f"Cannot add a column '{name}' of type {column.type.name}, "
            f"incompatible with previously dropped column '{name}' of type {dropped.type.name}"
        )
    if column.kind != dropped.kind:
        raise InvalidRequest(
            f"Cannot re-add previously dropped column '{name}' of kind {column.kind.upper()}, "
            f"incompatible with previous kind {dropped.kind.upper()}"
        )
    if table.is_counter:
        raise InvalidRequest(f"Cannot re-add previously dropped counter column {name}")


@dataclass(eq=False)
class DropColumns(_AlterColumns):
    """The plan of ALTER TABLE ... DROP."""

    names: list[str]
    if_columns_exist: bool
    dropped_at: int | None

    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]:
        entries = []
        for name in dict.fromkeys(self.names):
            if (column := table.columns.get(name)) is None:
                if self.if_columns_exist:
                    continue
                raise InvalidRequest(f"Column {name} was not found in table '{table.cql_name}'")
            if column.kind in ("partition_key", "clustering"):
                raise InvalidRequest(f"Cannot drop PRIMARY KEY column {name}")
            if column is table.compact_value:
                raise InvalidRequest(f"Cannot drop the value column {name} of a COMPACT STORAGE table")
            if isinstance(column.type, UserType) and column.type.multi_cell:
                raise InvalidRequest(f"Cannot drop non-frozen column {name} of user type {column.type.name}")
            _check_not_indexed(table, name, "Cannot drop")
            if catalog.schema.views_of(table):
                raise InvalidRequest(
                    f"Cannot drop column {name} on base table {table.name} with materialized views"
                )
            remains = ColumnDefinition.of(replace(column, type=without_user_types(column.type), mask=None))
            dropped_at = timestamp if self.dropped_at is None else self.dropped_at
            change = ColumnChange(None, (remains, dropped_at))
            mask = mask_key(table.catalog_id, column)
            entries += catalog.entries_to_drop(Alteration.kind, table.catalog_id, mask, timestamp)
            entries += catalog.entries_to_drop(ColumnChange.kind, table.catalog_id, name, timestamp)
            entries += catalog.entries_to_create(table.catalog_id, name, change, timestamp)
        return entries


@dataclass(eq=False)
class RenameColumns(_AlterColumns):
    """The plan of ALTER TABLE ... RENAME."""

    new_names: dict[str, str]

    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]:
        changed: dict[str, str] = {}
        taken = set(table.columns)
        for old, new in self.new_names.items():
            column = column_of(table, old)  # Cassandra refuses an unknown column even after IF EXISTS.
            if column.kind not in ("partition_key", "clustering"):
                raise InvalidRequest(f"Cannot rename non PRIMARY KEY column {old}")
            if new in taken:
                raise InvalidRequest(
                    f"Cannot rename column {old} to {new} in table '{table.cql_name}'; "
                    "another column with that name already exists"
                )
            _check_not_indexed(table, old, "Can't rename")
            taken.add(new)
            changed[column.id] = new
        check_names("Column", changed.values())
        return catalog.entries_to_alter(table.catalog_id, changed, timestamp)


@dataclass(eq=False)
class MaskColumn(_AlterColumns):
    """The plan of ALTER TABLE ... ALTER ... MASKED WITH, or DROP MASKED."""

    column: str
    mask: WrittenMask | None
    if_column_exists: bool

    def check_against(self, settings: Settings) -> None:
        if self.mask:
            require_masking(settings)

    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]:
        if (column := table.columns.get(self.column)) is None:
            if self.if_column_exists:
                return []
            raise InvalidRequest(f"Column with name '{self.column}' doesn't exist on table '{self.name}'")
        mask = masked(column, self.mask, keyspace, self.name).mask
        changed = {mask_key(table.catalog_id, column): mask} if mask != column.mask else {}
        return catalog.entries_to_alter(table.catalog_id, changed, timestamp)


class AlterColumnType(_AlterColumns):
    """The plan of ALTER TABLE ... ALTER ... TYPE, which Cassandra parses and then refuses."""

    def _entries(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> list[Entry]:
        raise InvalidRequest("Altering column types is no longer supported")


def _check_not_indexed(table: Table, column: str, refusal: str) -> None:
    if names := [index.name for index in table.indexes if index.column == column]:
        raise InvalidRequest(
            f"{refusal} column {column} because it has dependent secondary indexes ({', '.join(names)})"
        )


def parse(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parser.qualified_name()
    plan = _parse_action(parser, (keyspace_of(name, current), name.name, if_exists))
    plan.uses_keyspace = name.keyspace is None
    return plan


def _parse_action(parser: Parser, subject: tuple[str, str, bool]) -> SchemaPlan:
    if parser.accept("DROP", "COMPACT", "STORAGE"):
        return DropCompactStorage(*subject)
    if parser.accept("WITH"):
        return AlterOptions(*subject, Properties.parse_all(parser))
    if parser.accept("ADD"):
        if_not_exists = condition(parser, "NOT", "EXISTS")
        return AddColumns(*subject, _one_or_bracketed(parser, lambda: parse_column(parser)), if_not_exists)
    if parser.accept("DROP"):
        if_exists = condition(parser, "EXISTS")
        names = _one_or_bracketed(parser, parser.identifier)
        return DropColumns(*subject, names, if_exists, _parse_timestamp(parser))
    if parser.accept("RENAME"):
        condition(parser, "EXISTS")
        return RenameColumns(*subject, parse_renamings(parser))
    if not parser.accept("ALTER"):
        raise parser.error()
    if_exists, column = condition(parser, "EXISTS"), parser.identifier()
    if (mask := parse_mask(parser)) or parser.accept("DROP", "MASKED"):
        return MaskColumn(*subject, column, mask, if_exists)
    parser.expect("TYPE")
    parse_type(parser)
    return AlterColumnType(*subject)


def _one_or_bracketed(parser: Parser, item: Callable[[], T]) -> list[T]:
    if not parser.accept("("):
        return [item()]
    items = parser.separated(item)
    parser.expect(")")
    return items


def _parse_timestamp(parser: Parser) -> int | None:
    if not parser.accept("USING"):
        return None
    parser.expect("TIMESTAMP")
    if parser.peek().kind != "INTEGER" or (timestamp := parse_integer(parser.peek().text, 64)) is None:
        raise parser.mismatch("INTEGER")
    parser.advance()
    return timestamp
