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
    if isinstance(cluster, RealCluster):
        with closing(Housekeeper(cluster)) as housekeeper:
            yield housekeeper.execute
            housekeeper.await_agreement()
    else:
        with _in_session(cluster) as execute:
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


class Housekeeper:
    """Uses one bare connection to the first node, since a session takes longer to open than a test to run."""

    def __init__(self, cluster: RealCluster) -> None:
        self._backend = cluster.backend
        first, *_ = self._endpoints = list(cluster.endpoints.values())
        require_awake(cluster.backend, [first.name])
        self._connection = BareConnection(first, cluster.credentials, cluster.tls)
        self._has_changed_schema = False

    def execute(self, cql: str) -> list[Any]:
        self.start(cql)
        return self._rows()

    def start(self, cql: str) -> None:
        """Sends a statement without waiting for it. The next call waits, and raises its error."""
        self._rows()
        if not _NEEDS_NO_REPLICA.match(cql):
            self.await_agreement()
        self._connection.start(cql)

    def await_agreement(self) -> None:
        self._rows()
        deadline = time.monotonic() + TIMEOUT
        while (
            self._has_changed_schema
            and any(map(self._backend.is_awake, self._behind()))
            and time.monotonic() < deadline
        ):
            time.sleep(_POLL)
        self._has_changed_schema = False

    def close(self) -> None:
        self._connection.close()

    def _rows(self) -> list[Any]:
        """Waits for the statement that was started, if there is one."""
        results = self._connection.results()
        self._has_changed_schema |= any(each.kind == RESULT_KIND_SCHEMA_CHANGE for each in results)
        return [row for each in results for row in each.parsed_rows or ()]

    def _behind(self) -> list[str]:
        local, peers = self._connection.run(
            "SELECT schema_version FROM system.local", "SELECT host_id, schema_version FROM system.peers"
        )
        [(own,)], versions = local.parsed_rows, dict(peers.parsed_rows)
        return [each.name for each in self._endpoints if versions.get(each.host_id, own) != own]
