"""How the plugin runs its own statements, before and after each test."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.protocol import RESULT_KIND_SCHEMA_CHANGE
from cassandra.query import SimpleStatement

from ringlab.cluster.asking import require_awake
from ringlab.cluster.driver_access import DriverAccess
from ringlab.cluster.real.base import RealCluster
from ringlab.pytest_plugin.bare_connection import TIMEOUT, BareConnection

Execute = Callable[[str], list[Any]]  # It runs a statement at ALL, and returns any rows.

_POLL = 0.002
_NEEDS_NO_REPLICA = re.compile(r"\s*(CREATE|ALTER|DROP|USE)\s", re.IGNORECASE)


@contextmanager
def housekeeping(cluster: DriverAccess) -> Iterator[Execute]:
    """Connects to the first node. The nodes agree on the schema before data is written, and at the end."""
    with _on_connection(cluster) if isinstance(cluster, RealCluster) else _in_session(cluster) as execute:
        yield execute


@contextmanager
def _in_session(cluster: DriverAccess) -> Iterator[Execute]:
    """A simulation takes only sessions. This one reads neither the schema nor the ring."""
    session = cluster.connect(
        node=cluster.nodes[0],
        schema_metadata_enabled=False,
        token_metadata_enabled=False,
        schema_event_refresh_window=-1,
    )
    with session.cluster:
        yield lambda cql: list(session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)))


@contextmanager
def _on_connection(cluster: RealCluster) -> Iterator[Execute]:
    """Uses one bare connection, since a session takes longer to open than a test to run."""
    has_changed_schema = False

    def execute(cql: str) -> list[Any]:
        nonlocal has_changed_schema
        if not _NEEDS_NO_REPLICA.match(cql):
            await_agreement()
        [result] = connection.run(cql)
        has_changed_schema |= result.kind == RESULT_KIND_SCHEMA_CHANGE
        return list(result.parsed_rows or ())

    def await_agreement() -> None:
        nonlocal has_changed_schema
        deadline = time.monotonic() + TIMEOUT
        while (
            has_changed_schema
            and any(map(cluster.backend.is_awake, behind()))
            and time.monotonic() < deadline
        ):
            time.sleep(_POLL)
        has_changed_schema = False

    def behind() -> list[str]:
        local, peers = connection.run(
            "SELECT schema_version FROM system.local", "SELECT host_id, schema_version FROM system.peers"
        )
        [(own,)], versions = local.parsed_rows, dict(peers.parsed_rows)
        return [each.name for each in endpoints if versions.get(each.host_id, own) != own]

    first, *_ = endpoints = list(cluster.endpoints.values())
    require_awake(cluster.backend, [first.name])
    with closing(BareConnection(first, cluster.credentials, cluster.tls)) as connection:
        yield execute
        await_agreement()
