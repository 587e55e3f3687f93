"""The tables from which clients learn the ring and the schema, with Cassandra 5.0's columns."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import md5
from typing import Final
from uuid import UUID as Uuid

from ringlab.model.schema.tables import TRACES, ColumnMetadata, Keyspace, Table, TableOptions, in_select_order
from ringlab.model.types import (
    BIGINT,
    BLOB,
    BOOLEAN,
    DOUBLE,
    INET,
    INT,
    TEXT,
    TIMESTAMP,
    TIMEUUID,
    UUID,
    CqlType,
    ListOf,
    MapOf,
    SetOf,
)
from ringlab.ring.replication import SimpleStrategy

_TEXT_LIST = ListOf(TEXT, frozen=True)
_TEXT_MAP = MapOf(TEXT, TEXT, frozen=True)

_NODE = {
    "data_center": TEXT,
    "host_id": UUID,
    "rack": TEXT,
    "release_version": TEXT,
    "schema_version": UUID,
    "tokens": SetOf(TEXT),
}
_OPTIONS = {
    "additional_write_policy": TEXT,
    "allow_auto_snapshot": BOOLEAN,
    "bloom_filter_fp_chance": DOUBLE,
    "caching": _TEXT_MAP,
    "cdc": BOOLEAN,
    "comment": TEXT,
    "compaction": _TEXT_MAP,
    "compression": _TEXT_MAP,
    "crc_check_chance": DOUBLE,
    "dclocal_read_repair_chance": DOUBLE,
    "default_time_to_live": INT,
    "extensions": MapOf(TEXT, BLOB, frozen=True),
    "gc_grace_seconds": INT,
    "id": UUID,
    "incremental_backups": BOOLEAN,
    "max_index_interval": INT,
    "memtable": TEXT,
    "memtable_flush_period_in_ms": INT,
    "min_index_interval": INT,
    "read_repair": TEXT,
    "read_repair_chance": DOUBLE,
    "speculative_retry": TEXT,
}
_COLUMN = {"clustering_order": TEXT, "column_name_bytes": BLOB, "kind": TEXT, "position": INT, "type": TEXT}
_ESTIMATE = {"mean_partition_size": BIGINT, "partitions_count": BIGINT}

_BY_KEYSPACE = {"keyspace_name": TEXT}
_BY_TABLE = {**_BY_KEYSPACE, "table_name": TEXT}
_BY_COLUMN = {**_BY_TABLE, "column_name": TEXT}

# A comment; the partition key and then the clustering columns; and the other columns.
_Layout = tuple[str, Mapping[str, CqlType], Mapping[str, CqlType]]

_SYSTEM: dict[str, _Layout] = {
    "IndexInfo": ("built column indexes", {"table_name": TEXT, "index_name": TEXT}, {"value": BLOB}),
    "local": (
        "information about the local node",
        {"key": TEXT},
        {
            **_NODE,
            "bootstrapped": TEXT,
            "broadcast_address": INET,
            "broadcast_port": INT,
            "cluster_name": TEXT,
            "cql_version": TEXT,
            "gossip_generation": INT,
            "listen_address": INET,
            "listen_port": INT,
            "native_protocol_version": TEXT,
            "partitioner": TEXT,
            "rpc_address": INET,
            "rpc_port": INT,
            "truncated_at": MapOf(UUID, BLOB),
        },
    ),
    "peers": (
        "information about known peers in the cluster",
        {"peer": INET},
        {**_NODE, "preferred_ip": INET, "rpc_address": INET},
    ),
    "peers_v2": (
        "information about known peers in the cluster",
        {"peer": INET, "peer_port": INT},
        {**_NODE, "native_address": INET, "native_port": INT, "preferred_ip": INET, "preferred_port": INT},
    ),
    "prepared_statements": (
        "prepared statements",
        {"prepared_id": BLOB},
        {"logged_keyspace": TEXT, "query_string": TEXT},
    ),
    "size_estimates": (
        "per-table primary range size estimates, table is deprecated in favor of table_estimates",
        {**_BY_TABLE, "range_start": TEXT, "range_end": TEXT},
        _ESTIMATE,
    ),
    "table_estimates": (
        "per-table range size estimates",
        {**_BY_TABLE, "range_type": TEXT, "range_start": TEXT, "range_end": TEXT},
        _ESTIMATE,
    ),
}

_SYSTEM_SCHEMA: dict[str, _Layout] = {
    "aggregates": (
        "user defined aggregate definitions",
        {**_BY_KEYSPACE, "aggregate_name": TEXT, "argument_types": _TEXT_LIST},
        {"final_func": TEXT, "initcond": TEXT, "return_type": TEXT, "state_func": TEXT, "state_type": TEXT},
    ),
    "column_masks": (
        "column dynamic data masks",
        _BY_COLUMN,
        {
            "function_argument_nulls": ListOf(BOOLEAN, frozen=True),
            "function_argument_types": _TEXT_LIST,
            "function_argument_values": _TEXT_LIST,
            "function_keyspace": TEXT,
            "function_name": TEXT,
        },
    ),
    "columns": ("column definitions", _BY_COLUMN, _COLUMN),
    "dropped_columns": (
        "dropped column registry",
        _BY_COLUMN,
        {"dropped_time": TIMESTAMP, "kind": TEXT, "type": TEXT},
    ),
    "functions": (
        "user defined function definitions",
        {**_BY_KEYSPACE, "function_name": TEXT, "argument_types": _TEXT_LIST},
        {
            "argument_names": _TEXT_LIST,
            "body": TEXT,
            "called_on_null_input": BOOLEAN,
            "language": TEXT,
            "return_type": TEXT,
        },
    ),
    "indexes": (
        "secondary index definitions",
        {**_BY_TABLE, "index_name": TEXT},
        {"kind": TEXT, "options": _TEXT_MAP},
    ),
    "keyspaces": (
        "keyspace definitions",
        _BY_KEYSPACE,
        {"durable_writes": BOOLEAN, "replication": _TEXT_MAP},
    ),
    "tables": ("table definitions", _BY_TABLE, {**_OPTIONS, "flags": SetOf(TEXT, frozen=True)}),
    "triggers": ("trigger definitions", {**_BY_TABLE, "trigger_name": TEXT}, {"options": _TEXT_MAP}),
    "types": (
        "user defined type definitions",
        {**_BY_KEYSPACE, "type_name": TEXT},
        {"field_names": _TEXT_LIST, "field_types": _TEXT_LIST},
    ),
    "views": (
        "view definitions",
        {**_BY_KEYSPACE, "view_name": TEXT},
        {
            **_OPTIONS,
            "base_table_id": UUID,
            "base_table_name": TEXT,
            "include_all_columns": BOOLEAN,
            "where_clause": TEXT,
        },
    ),
}

_SYSTEM_VIRTUAL_SCHEMA: dict[str, _Layout] = {
    "columns": ("virtual column definitions", _BY_COLUMN, _COLUMN),
    "keyspaces": ("virtual keyspace definitions", _BY_KEYSPACE, {}),
    "tables": ("virtual table definitions", _BY_TABLE, {"comment": TEXT}),
}

_SYSTEM_TRACES: dict[str, _Layout] = {
    "events": (
        "tracing events",
        {"session_id": UUID, "event_id": TIMEUUID},
        {"activity": TEXT, "source": INET, "source_elapsed": INT, "source_port": INT, "thread": TEXT},
    ),
    "sessions": (
        "tracing sessions",
        {"session_id": UUID},
        {
            "client": INET,
            "command": TEXT,
            "coordinator": INET,
            "coordinator_port": INT,
            "duration": INT,
            "parameters": MapOf(TEXT, TEXT),
            "request": TEXT,
            "started_at": TIMESTAMP,
        },
    ),
}


def _table(keyspace: str, name: str, layout: _Layout, gc_grace_seconds: int) -> Table:
    comment, key, others = layout
    partition_key, *clustering = key.items()
    columns = [
        ColumnMetadata(*partition_key, "partition_key", 0),
        *(ColumnMetadata(*column, "clustering", position) for position, column in enumerate(clustering)),
        *(ColumnMetadata(*column, "regular") for column in others.items()),
    ]
    id = Uuid(bytes=md5((keyspace + name).encode(), usedforsecurity=False).digest(), version=3)
    flush_period = 0 if keyspace == TRACES else 3_600_000
    options = TableOptions(
        comment=comment, gc_grace_seconds=gc_grace_seconds, memtable_flush_period_in_ms=flush_period
    )
    return Table(keyspace, name, id.bytes, in_select_order(columns), options)


def _keyspace(
    name: str, layouts: dict[str, _Layout], gc_grace_seconds: int = 0, virtual: bool = False
) -> Keyspace:
    tables = {table: _table(name, table, layout, gc_grace_seconds) for table, layout in layouts.items()}
    return Keyspace(name, None, tables, virtual=virtual)


# Those that each node answers from its own state.
SYSTEM_KEYSPACES: Final = {
    keyspace.name: keyspace
    for keyspace in (
        _keyspace("system", _SYSTEM),
        _keyspace("system_schema", _SYSTEM_SCHEMA, gc_grace_seconds=7 * 86_400),
        _keyspace("system_virtual_schema", _SYSTEM_VIRTUAL_SCHEMA, virtual=True),
    )
}

# Stored and replicated like a user's keyspace.
SYSTEM_TRACES: Final = replace(
    _keyspace(TRACES, _SYSTEM_TRACES), strategy=SimpleStrategy(2), id=TRACES.encode()
)

# Cassandra's other system keyspaces. ringlab has none of them, and lets no user take their names.
RESERVED_KEYSPACES: Final = ("system_auth", "system_distributed", "system_views")
