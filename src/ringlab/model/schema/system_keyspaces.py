"""The system keyspace that is stored, `system_traces`. The computed ones are in `node.system_tables`."""

from collections.abc import Mapping
from hashlib import md5
from typing import Final
from uuid import UUID as Uuid

from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import TRACES, ColumnMetadata, Keyspace, Table, in_select_order
from ringlab.model.types import INET, INT, TEXT, TIMESTAMP, TIMEUUID, UUID, CqlType, MapOf
from ringlab.ring.replication import SimpleStrategy

ColumnTypes = Mapping[str, CqlType]  # By column name.

# Cassandra's other system keyspaces. ringlab has none of them, and lets no user take their names.
RESERVED_KEYSPACES: Final = ("system_auth", "system_distributed", "system_views")


def system_table(
    keyspace: str,
    name: str,
    key: ColumnTypes,
    others: ColumnTypes,
    options: TableOptions,
    is_local: bool = False,
) -> Table:
    """Builds a table with Cassandra's id for it. `key` has the partition key, then the clustering columns."""
    partition_key, *clustering = key.items()
    columns = [
        ColumnMetadata(*partition_key, "partition_key", 0),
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
