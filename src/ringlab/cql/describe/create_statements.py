"""The CQL that would create a keyspace, type, table, view or index, laid out as Cassandra lays it out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ringlab.cql.functions.masks import function_of
from ringlab.cql.spelling import literal, value_literal
from ringlab.model.schema.table_options import in_describe_order
from ringlab.model.schema.tables import ColumnMetadata, Index, Keyspace, Table
from ringlab.model.types import UserType
from ringlab.model.types.names import identifier, type_identifier


def create_keyspace(keyspace: Keyspace) -> str:
    name = identifier(keyspace.name)
    if keyspace.virtual:
        return _for_reference("Keyspace", name, f"VIRTUAL KEYSPACE {name};")
    return (
        f"CREATE KEYSPACE {name} WITH replication = {literal(keyspace.replication)}"
        f"  AND durable_writes = {literal(keyspace.durable_writes)};"
    )


def create_type(type: UserType) -> str:
    fields = ",\n    ".join(f"{identifier(name)} {field.name}" for name, field in type.fields.items())
    return f"CREATE TYPE {identifier(type.keyspace)}.{type_identifier(type.type_name)} (\n    {fields}\n);"


def _with_clause(table: Table, virtual: bool, internals: bool) -> str:
    clauses = ["COMPACT STORAGE"] if table.compact else []
    clauses += [f"ID = {table.shown_id}"] if internals else []
    if table.clustering:
        order = (f"{identifier(c.name)} {'DESC' if c.descending else 'ASC'}" for c in table.clustering)
        clauses.append(f"CLUSTERING ORDER BY ({', '.join(order)})")
    options = {**vars(table.options), "cdc": False, "extensions": {}}
    if table.view:
        del options["default_time_to_live"]
    shown = ["comment"] if virtual else in_describe_order(options)
    clauses += [f"{name} = {literal(options[name])}" for name in shown]
    return "WITH " + "\n    AND ".join(clauses)


def create_view(table: Table, *, internals: bool) -> str:
    assert table.view is not None
    selected = "*" if table.view.includes_all_columns else _names(table.columns.values())
    return (
        f"CREATE MATERIALIZED VIEW {table.cql_name} AS\n    SELECT {selected}\n"
        f"    FROM {identifier(table.keyspace)}.{identifier(table.view.base_name)}\n"
        f"    WHERE {table.view.where_clause}\n    {_primary_key(table)}\n"
        f" {_with_clause(table, False, internals)};"
    )


def create_table(table: Table, *, virtual: bool, internals: bool) -> str:
    columns = ",\n    ".join(_column_lines(table, internals))
    body = f"TABLE {table.cql_name} (\n    {columns}\n) {_with_clause(table, virtual, internals)};"
    if internals:
        body += "".join(f"\nALTER TABLE {table.cql_name} {change};" for change in _column_history(table))
    if table.compact:
        return (
            f"/*\nWarning: Table {table.cql_name} omitted because it has constructs not compatible with CQL "
            "(was created via legacy API).\nApproximate structure, for reference:\n"
            f"(this should not be used to reproduce this schema)\n\nCREATE {body}\n*/"
        )
    return _for_reference("Table", table.cql_name, f"VIRTUAL {body}") if virtual else f"CREATE {body}"


def create_index(table: Table, index: Index) -> str:
    subject = f"INDEX {identifier(index.name)} ON {table.cql_name} ({index_target(index)})"
    if index.is_legacy:
        return f"CREATE {subject};"
    options = dict(sorted(index.options.items()))
    clause = f" WITH OPTIONS = {literal(options)}" if options else ""
    return f"CREATE CUSTOM {subject} USING {literal(index.class_name)}{clause};"


def index_target(index: Index) -> str:
    column = identifier(index.column)
    return column if index.target == "simple" else f"{index.target}({column})"


def _column(column: ColumnMetadata) -> str:
    line = f"{identifier(column.name)} {column.type.name}{' static' if column.kind == 'static' else ''}"
    if mask := column.mask:
        arguments = map(value_literal, function_of(column).parameters[1:], mask.arguments)
        line += f" MASKED WITH system.{mask.function}({', '.join(arguments)})"
    return line


def _column_history(table: Table) -> Iterator[str]:
    for name, dropped in table.last_dropped.items():
        yield f"DROP {identifier(name)} USING TIMESTAMP {dropped.timestamp}"
        if name in table.columns:
            yield f"ADD {_column(table.columns[name])}"


def _column_lines(table: Table, with_dropped: bool) -> list[str]:
    # Unlike `SELECT *`, DESCRIBE lists non-frozen collections and types last among the columns of their kind.
    columns = sorted(
        table.visible_columns.values(), key=lambda c: (c.position < 0, c.kind == "regular", c.type.multi_cell)
    )
    if table.compact == "static":
        columns = [replace(each, kind="regular") if each.kind == "static" else each for each in columns]
    if with_dropped:
        columns = [each for each in columns if each.position >= 0 or each.name not in table.last_dropped]
        columns += (each.column for each in table.last_dropped.values())
    lines = list(map(_column, columns))
    if len(table.partition_key) == 1 and not table.clustering:
        return [f"{lines[0]} PRIMARY KEY", *lines[1:]]
    return [*lines, _primary_key(table)]


def _primary_key(table: Table) -> str:
    key = _names(table.partition_key)
    if len(table.partition_key) > 1:
        key = f"({key})"
    if table.clustering and table.compact != "static":
        key += f", {_names(table.clustering)}"
    return f"PRIMARY KEY ({key})"


def _names(columns: Iterable[ColumnMetadata]) -> str:
    return ", ".join(identifier(column.name) for column in columns)


def _for_reference(kind: str, name: str, statement: str) -> str:
    return (
        f"/*\nWarning: {kind} {name} is a virtual {kind.lower()} and cannot be recreated with CQL.\n"
        f"Structure, for reference:\n{statement}\n*/"
    )
