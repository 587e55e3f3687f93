"""The CQL that would create a keyspace, table or index, laid out as Cassandra lays it out."""

from collections.abc import Iterable

from ringlab.cql.spelling import identifier, literal
from ringlab.model.schema import Column, Index, Keyspace, Table

_OPTIONS = (
    "additional_write_policy", "allow_auto_snapshot", "bloom_filter_fp_chance", "caching", "cdc", "comment",
    "compaction", "compression", "memtable", "crc_check_chance", "default_time_to_live", "extensions",
    "gc_grace_seconds", "incremental_backups", "max_index_interval", "memtable_flush_period_in_ms",
    "min_index_interval", "read_repair", "speculative_retry",
)  # fmt: skip


def create_keyspace(keyspace: Keyspace) -> str:
    name = identifier(keyspace.name)
    if keyspace.virtual:
        return _for_reference("Keyspace", name, f"VIRTUAL KEYSPACE {name};")
    return (
        f"CREATE KEYSPACE {name} WITH replication = {literal(keyspace.replication)}"
        f"  AND durable_writes = {literal(keyspace.durable_writes)};"
    )


def create_table(table: Table, *, virtual: bool, internals: bool) -> str:
    clauses = [f"ID = {table.shown_id}"] if internals else []
    if table.clustering:
        order = (f"{identifier(c.name)} {'DESC' if c.descending else 'ASC'}" for c in table.clustering)
        clauses.append(f"CLUSTERING ORDER BY ({', '.join(order)})")
    options = {**vars(table.options), "cdc": False, "extensions": {}}
    clauses += [f"{name} = {literal(options[name])}" for name in (["comment"] if virtual else _OPTIONS)]
    columns = ",\n    ".join(_column_lines(table))
    body = f"TABLE {_full_name(table)} (\n    {columns}\n) WITH " + "\n    AND ".join(clauses) + ";"
    return _for_reference("Table", _full_name(table), f"VIRTUAL {body}") if virtual else f"CREATE {body}"


def create_index(table: Table, index: Index) -> str:
    return f"CREATE INDEX {identifier(index.name)} ON {_full_name(table)} ({identifier(index.column)});"


def _column_lines(table: Table) -> list[str]:
    lines = [f"{identifier(column.name)} {column.type.name}" for column in table.columns.values()]
    if len(table.partition_key) == 1 and not table.clustering:
        return [f"{lines[0]} PRIMARY KEY", *lines[1:]]
    key = _names(table.partition_key)
    if len(table.partition_key) > 1:
        key = f"({key})"
    if table.clustering:
        key += f", {_names(table.clustering)}"
    return [*lines, f"PRIMARY KEY ({key})"]


def _names(columns: Iterable[Column]) -> str:
    return ", ".join(identifier(column.name) for column in columns)


def _full_name(table: Table) -> str:
    return f"{identifier(table.keyspace)}.{identifier(table.name)}"


def _for_reference(kind: str, name: str, statement: str) -> str:
    return (
        f"/*\nWarning: {kind} {name} is a virtual {kind.lower()} and cannot be recreated with CQL.\n"
        f"Structure, for reference:\n{statement}\n*/"
    )
