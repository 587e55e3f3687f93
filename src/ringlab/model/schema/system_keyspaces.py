"""The system keyspaces that are stored and replicated. The computed ones are in `node.system_tables`."""

from collections.abc import Mapping
from hashlib import md5
from typing import Final
from uuid import UUID as Uuid

from ringlab.model.schema import map_options
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import (
    AUTH,
    DISTRIBUTED,
    TRACES,
    ColumnMetadata,
    Keyspace,
    Table,
    in_select_order,
)
from ringlab.model.types import (
    BLOB,
    BOOLEAN,
    INET,
    INT,
    SMALLINT,
    TEXT,
    TIMESTAMP,
    TIMEUUID,
    UUID,
    CqlType,
    MapOf,
    SetOf,
    TupleOf,
)
from ringlab.ring.replication import SimpleStrategy

ColumnTypes = Mapping[str, CqlType]  # By column name.


def system_table(
    keyspace: str,
    name: str,
    key: ColumnTypes,
    others: ColumnTypes,
    options: TableOptions,
    is_local: bool = False,
    partition_columns: int = 1,
) -> Table:
    """Builds a table with Cassandra's id for it. `key` has the partition key, then the clustering columns."""
    partition_key, clustering = list(key.items())[:partition_columns], list(key.items())[partition_columns:]
    columns = [
        *(
            ColumnMetadata(*column, "partition_key", position)
            for position, column in enumerate(partition_key)
        ),
        *(ColumnMetadata(*column, "clustering", position) for position, column in enumerate(clustering)),
        *(ColumnMetadata(*column, "regular") for column in others.items()),
    ]
    id = Uuid(bytes=md5((keyspace + name).encode(), usedforsecurity=False).digest(), version=3)
    return Table(keyspace, name, id.bytes, in_select_order(columns), options, is_local=is_local)


_EVENTS: Final = system_table(
    TRACES,
    "events",
    {"session_id": UUID, "event_id": TIMEUUID},
    {"activity": TEXT, "source": INET, "source_elapsed": INT, "source_port": INT, "thread": TEXT},
    TableOptions(comment="tracing events", gc_grace_seconds=0),
)
_SESSIONS: Final = system_table(
    TRACES,
    "sessions",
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
    TableOptions(comment="tracing sessions", gc_grace_seconds=0),
)

# Traces are stored and replicated like a user's data.
SYSTEM_TRACES: Final = Keyspace(
    TRACES, SimpleStrategy(2), {"events": _EVENTS, "sessions": _SESSIONS}, id=TRACES.encode()
)

_DAILY_WINDOWS: Final = map_options.compaction(
    {"class": "TimeWindowCompactionStrategy", "compaction_window_size": "1", "compaction_window_unit": "DAYS"}
)
_HISTORY_OPTIONS: Final = TableOptions(
    comment="Repair history",
    default_time_to_live=30 * 86_400,
    compaction=dict(sorted(_DAILY_WINDOWS.items())),
)
_OUTCOME: Final[ColumnTypes] = {
    "exception_message": TEXT,
    "exception_stacktrace": TEXT,
    "finished_at": TIMESTAMP,
    "started_at": TIMESTAMP,
}
_DISTRIBUTED_TABLES: Final = (
    system_table(
        DISTRIBUTED,
        "parent_repair_history",
        {"parent_id": TIMEUUID},
        {
            **_OUTCOME,
            "columnfamily_names": SetOf(TEXT),
            "keyspace_name": TEXT,
            "options": MapOf(TEXT, TEXT),
            "requested_ranges": SetOf(TEXT),
            "successful_ranges": SetOf(TEXT),
        },
        _HISTORY_OPTIONS,
    ),
    system_table(
        DISTRIBUTED,
        "partition_denylist",
        {"ks_name": TEXT, "table_name": TEXT, "key": BLOB},
        {},
        TableOptions(comment="Partition keys which have been denied access"),
        partition_columns=2,
    ),
    system_table(
        DISTRIBUTED,
        "repair_history",
        {"keyspace_name": TEXT, "columnfamily_name": TEXT, "id": TIMEUUID},
        {
            **_OUTCOME,
            "coordinator": INET,
            "coordinator_port": INT,
            "parent_id": TIMEUUID,
            "participants": SetOf(INET),
            "participants_v2": SetOf(TEXT),
            "range_begin": TEXT,
            "range_end": TEXT,
            "status": TEXT,
        },
        _HISTORY_OPTIONS,
        partition_columns=2,
    ),
    system_table(
        DISTRIBUTED,
        "view_build_status",
        {"keyspace_name": TEXT, "view_name": TEXT, "host_id": UUID},
        {"status": TEXT},
        TableOptions(comment="Materialized View build status"),
        partition_columns=2,
    ),
)
SYSTEM_DISTRIBUTED: Final = Keyspace(
    DISTRIBUTED,
    SimpleStrategy(3),
    {table.name: table for table in _DISTRIBUTED_TABLES},
    id=DISTRIBUTED.encode(),
)


def _auth_table(name: str, comment: str, key: list[str], **others: CqlType) -> Table:
    options = TableOptions(comment=comment, gc_grace_seconds=90 * 86_400)
    return system_table(AUTH, name, dict.fromkeys(key, TEXT), others, options)


_AUTH_TABLES: Final = (
    _auth_table(
        "cidr_groups",
        "cidr groups to cidrs mapping",
        ["cidr_group"],
        cidrs=SetOf(TupleOf(INET, SMALLINT), frozen=True),
    ),
    _auth_table("cidr_permissions", "user cidr permissions", ["role"], cidr_groups=SetOf(TEXT, frozen=True)),
    _auth_table("identity_to_role", "mtls authorized identities lookup table", ["identity"], role=TEXT),
    _auth_table("network_permissions", "user network permissions", ["role"], dcs=SetOf(TEXT, frozen=True)),
    _auth_table(
        "resource_role_permissons_index",
        "index of db roles with permissions granted on a resource",
        ["resource", "role"],
    ),
    _auth_table("role_members", "role memberships lookup table", ["role", "member"]),
    _auth_table(
        "role_permissions", "permissions granted to db roles", ["role", "resource"], permissions=SetOf(TEXT)
    ),
    _auth_table(
        "roles",
        "role definitions",
        ["role"],
        can_login=BOOLEAN,
        is_superuser=BOOLEAN,
        member_of=SetOf(TEXT),
        salted_hash=TEXT,
    ),
)
SYSTEM_AUTH: Final = Keyspace(
    AUTH, SimpleStrategy(1), {table.name: table for table in _AUTH_TABLES}, id=AUTH.encode()
)

STORED_KEYSPACES: Final = {
    keyspace.name: keyspace for keyspace in (SYSTEM_AUTH, SYSTEM_DISTRIBUTED, SYSTEM_TRACES)
}
