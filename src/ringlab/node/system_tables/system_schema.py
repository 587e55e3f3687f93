"""The `system_schema` and `system_virtual_schema` keyspaces, which describe the schema as rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final
from weakref import WeakKeyDictionary

from ringlab.cql.spelling import value_text
from ringlab.model.cells import Partition, Row
from ringlab.model.schema.table_options import DEFAULT_OPTIONS, TABLE_OPTIONS, TEXT_MAP
from ringlab.model.schema.tables import Keyspace, Table
from ringlab.model.types import BLOB, BOOLEAN, DOUBLE, INT, TEXT, TIMESTAMP, UUID, ListOf, MapOf, SetOf
from ringlab.node.system_tables.declaration import (
    ClusterView,
    LocalKeyspace,
    PartitionSource,
    SystemRow,
    Wanted,
    encoded_rows,
    partition_of,
)

SYSTEM_SCHEMA: Final = LocalKeyspace("system_schema", gc_grace_seconds=7 * 86_400)
SYSTEM_VIRTUAL_SCHEMA: Final = LocalKeyspace("system_virtual_schema", virtual=True)

_TEXT_LIST = ListOf(TEXT, frozen=True)

_BY_KEYSPACE = {"keyspace_name": TEXT}
_BY_TABLE = {**_BY_KEYSPACE, "table_name": TEXT}
_BY_COLUMN = {**_BY_TABLE, "column_name": TEXT}

_OPTIONS = {
    **{name: option.type for name, option in TABLE_OPTIONS.items()},
    "cdc": BOOLEAN,
    "dclocal_read_repair_chance": DOUBLE,
    "extensions": MapOf(TEXT, BLOB, frozen=True),
    "id": UUID,
    "read_repair_chance": DOUBLE,
}
_COLUMN = {"clustering_order": TEXT, "column_name_bytes": BLOB, "kind": TEXT, "position": INT, "type": TEXT}


def _described_keyspaces(table: Table, view: ClusterView, wanted: Wanted) -> Iterator[Keyspace]:
    """The virtual schema describes the virtual keyspaces, and `system_schema` describes the others."""
    virtual = view.schema.keyspaces[table.keyspace].virtual
    for keyspace in wanted.keyspaces(view.schema):
        if keyspace.virtual == virtual:
            yield keyspace


def _for_each_keyspace(describe: Callable[[Keyspace, Wanted], Iterable[SystemRow]]) -> PartitionSource:
    """Makes a table's source from a function that gives the rows about one keyspace."""

    def source(table: Table, view: ClusterView, wanted: Wanted) -> Iterator[Partition]:
        for keyspace in _described_keyspaces(table, view, wanted):
            yield partition_of(table, keyspace.name, describe(keyspace, wanted))

    return source


def _for_each_table(describe: Callable[[Table], Iterable[SystemRow]]) -> PartitionSource:
    """Makes a table's source from a function that gives the rows about one table.

    The rows are cached, because drivers read the schema again after each change and most tables are as
    they were.
    """
    cached: WeakKeyDictionary[Table, list[Row]] = WeakKeyDictionary()

    def rows_about(subject: Table, table: Table) -> list[Row]:
        if subject not in cached:
            rows = ({"table_name": subject.name, **row} for row in describe(subject))
            cached[subject] = encoded_rows(table, rows)
        return cached[subject]

    def source(table: Table, view: ClusterView, wanted: Wanted) -> Iterator[Partition]:
        for keyspace in _described_keyspaces(table, view, wanted):
            # A keyspace's tables are sorted by name, so these rows are already in clustering order.
            rows = [row for subject in wanted.among(keyspace.tables) for row in rows_about(subject, table)]
            yield Partition(keyspace.name.encode(), rows)

    return source


@SYSTEM_SCHEMA.table(
    "keyspaces", "keyspace definitions", _BY_KEYSPACE, {"durable_writes": BOOLEAN, "replication": TEXT_MAP}
)
@_for_each_keyspace
def _keyspaces(keyspace: Keyspace, _: Wanted) -> Iterator[SystemRow]:
    replication = keyspace.replication
    replication["class"] = "org.apache.cassandra.locator." + replication["class"]
    yield {"durable_writes": keyspace.durable_writes, "replication": replication}


@SYSTEM_SCHEMA.table(
    "types",
    "user defined type definitions",
    {**_BY_KEYSPACE, "type_name": TEXT},
    {"field_names": _TEXT_LIST, "field_types": _TEXT_LIST},
)
@_for_each_keyspace
def _types(keyspace: Keyspace, wanted: Wanted) -> Iterator[SystemRow]:
    for type in wanted.among(keyspace.types):
        field_types = [field.name for field in type.parameters]
        yield {"type_name": type.type_name, "field_names": list(type.fields), "field_types": field_types}


@SYSTEM_SCHEMA.table(
    "tables", "table definitions", _BY_TABLE, {**_OPTIONS, "flags": SetOf(TEXT, frozen=True)}
)
@_for_each_table
def _tables(table: Table) -> Iterator[SystemRow]:
    if table.view is None:
        yield {
            **_option_values(table),
            "flags": _flags(table),
        }


@SYSTEM_SCHEMA.table(
    "views",
    "view definitions",
    {**_BY_KEYSPACE, "view_name": TEXT},
    {
        **_OPTIONS,
        "base_table_id": UUID,
        "base_table_name": TEXT,
        "include_all_columns": BOOLEAN,
        "where_clause": TEXT,
    },
)
@_for_each_keyspace
def _views(keyspace: Keyspace, wanted: Wanted) -> Iterator[SystemRow]:
    for table in wanted.among(keyspace.tables):
        if view := table.view:
            yield {
                **_option_values(table),
                "view_name": table.name,
                "base_table_id": view.base_shown_id,
                "base_table_name": view.base_name,
                "include_all_columns": view.includes_all_columns,
                "where_clause": view.where_clause,
            }


def _option_values(table: Table) -> SystemRow:
    return {
        **{
            name: value
            for name, value in vars(table.options).items()
            if not (TABLE_OPTIONS[name].null_at_default and value == getattr(DEFAULT_OPTIONS, name))
        },
        "dclocal_read_repair_chance": 0.0,
        "read_repair_chance": 0.0,
        "extensions": {},
        "id": table.shown_id,
    }


def _flags(table: Table) -> list[str]:
    flags = {
        "compound": not table.compact or len(table.clustering) > 1,
        "counter": table.is_counter,
        "dense": table.compact == "dense",
    }
    return [flag for flag, is_set in flags.items() if is_set]


@SYSTEM_SCHEMA.table("columns", "column definitions", _BY_COLUMN, _COLUMN)
@SYSTEM_VIRTUAL_SCHEMA.table("columns", "virtual column definitions", _BY_COLUMN, _COLUMN)
@_for_each_table
def _columns(table: Table) -> Iterator[SystemRow]:
    for column in table.columns.values():
        order = "desc" if column.descending else "asc"
        yield {
            "column_name": column.name,
            "clustering_order": order if column.kind == "clustering" else "none",
            "column_name_bytes": column.name.encode(),
            "kind": column.kind,
            "position": column.position,
            "type": column.type.name,
        }


@SYSTEM_SCHEMA.table(
    "indexes",
    "secondary index definitions",
    {**_BY_TABLE, "index_name": TEXT},
    {"kind": TEXT, "options": TEXT_MAP},
)
@_for_each_table
def _indexes(table: Table) -> Iterator[SystemRow]:
    for index in table.indexes:
        from ringlab.cql.describe.create_statements import index_target  # Loaded on first use.

        custom = {} if index.is_legacy else {"class_name": index.class_name, **index.options}
        options = {"target": index_target(index), **custom}
        yield {"index_name": index.name, "kind": "CUSTOM" if custom else "COMPOSITES", "options": options}


@SYSTEM_SCHEMA.table(
    "dropped_columns",
    "dropped column registry",
    _BY_COLUMN,
    {"dropped_time": TIMESTAMP, "kind": TEXT, "type": TEXT},
)
@_for_each_table
def _dropped_columns(table: Table) -> Iterator[SystemRow]:
    for dropped in () if table.view else table.last_dropped.values():
        column, millis = dropped.column, dropped.timestamp // 1000
        yield {
            "column_name": column.name,
            "dropped_time": millis,
            "kind": column.kind,
            "type": column.type.name,
        }


@SYSTEM_SCHEMA.table(
    "column_masks",
    "column dynamic data masks",
    _BY_COLUMN,
    {
        "function_argument_nulls": ListOf(BOOLEAN, frozen=True),
        "function_argument_types": _TEXT_LIST,
        "function_argument_values": _TEXT_LIST,
        "function_keyspace": TEXT,
        "function_name": TEXT,
    },
)
@_for_each_table
def _column_masks(table: Table) -> Iterator[SystemRow]:
    for column in table.columns.values():
        if mask := column.mask:
            from ringlab.cql.functions.masks import function_of  # Loaded on first use.

            arguments = list(zip(function_of(column).parameters[1:], mask.arguments, strict=True))
            yield {
                "column_name": column.name,
                "function_argument_nulls": [data is None for _, data in arguments],
                "function_argument_types": [type.name for type, _ in arguments],
                "function_argument_values": [
                    "" if data is None else value_text(type, data) for type, data in arguments
                ],
                "function_keyspace": "system",
                "function_name": mask.function,
            }


@SYSTEM_VIRTUAL_SCHEMA.table("keyspaces", "virtual keyspace definitions", _BY_KEYSPACE, {})
@_for_each_keyspace
def _virtual_keyspaces(*_: object) -> Iterator[SystemRow]:
    yield {}


@SYSTEM_VIRTUAL_SCHEMA.table("tables", "virtual table definitions", _BY_TABLE, {"comment": TEXT})
@_for_each_table
def _virtual_tables(table: Table) -> Iterator[SystemRow]:
    yield {"comment": table.options.comment}


# These tables describe features that ringlab lacks.
SYSTEM_SCHEMA.empty_table(
    "aggregates",
    "user defined aggregate definitions",
    {**_BY_KEYSPACE, "aggregate_name": TEXT, "argument_types": _TEXT_LIST},
    {"final_func": TEXT, "initcond": TEXT, "return_type": TEXT, "state_func": TEXT, "state_type": TEXT},
)
SYSTEM_SCHEMA.empty_table(
    "functions",
    "user defined function definitions",
    {**_BY_KEYSPACE, "function_name": TEXT, "argument_types": _TEXT_LIST},
    {
        "argument_names": _TEXT_LIST,
        "body": TEXT,
        "called_on_null_input": BOOLEAN,
        "language": TEXT,
        "return_type": TEXT,
    },
)
SYSTEM_SCHEMA.empty_table(
    "triggers", "trigger definitions", {**_BY_TABLE, "trigger_name": TEXT}, {"options": TEXT_MAP}
)
