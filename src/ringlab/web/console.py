"""Sends the statements of the page's CQL box through the driver, to the coordinator that the user chose."""

from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from cassandra.cluster import EXEC_PROFILE_DEFAULT
from cassandra.query import tuple_factory

from ringlab.cluster.commands.inspect import has_stalled_connections, sees_all_up, wait_until
from ringlab.cluster.real.base import RealCluster
from ringlab.cluster.real.driver_client import DRIVER_ERRORS, DriverClient, DriverPage
from ringlab.model.errors import InvalidRequest, ReplicaError, RequestError, Unavailable
from ringlab.model.literals import cell_text
from ringlab.util.text import clipped, counted, printable
from ringlab.util.user_errors import ClientTimeout, ClusterError, ConnectionLost, UsageError
from ringlab.web import sample
from ringlab.web.raw_rows import RawRowsHandler

MOST_ROWS = 100
MOST_COLUMNS = 50
_LONGEST_MESSAGE = 1_000
_GOSSIP_SECONDS = 30
_DESCRIPTION = ["keyspace_name", "type", "name", "create_statement"]  # The columns that DESCRIBE gives.


@dataclass
class Answer:
    """The result or the error of one statement, cut to a size that the page can show."""

    began_us: int
    ended_us: int = 0
    columns: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    text: str = ""  # What DESCRIBE gave, in place of rows.
    more: bool = False  # Rows or columns are left out.
    warnings: list[str] = field(default_factory=list)
    error: str = ""  # The error's name. `reason` is its message.
    reason: str = ""
    heard: bool = True  # The coordinator answered, if only with an error.
    shortfall: str = ""  # How many replicas were needed, and how many were alive or heard, if too few.
    believed_down: list[str] = field(default_factory=list)  # By the coordinator, just after a shortfall.


class Console:
    """Runs the page's statements one at a time, on one connection to the coordinator chosen last."""

    def __init__(self, cluster: RealCluster) -> None:
        self._cluster = cluster
        self._lock = Lock()
        self._session: Any = None
        self._process: int | None = None  # Identifies the coordinator's process, to notice a restart.

    def run(self, cql: str, node: str, consistency: str, trace: int) -> Answer:
        with self._lock:
            client = self._client(node)
            answer = Answer(self._cluster.now_us())
            try:
                page = client.first_page(cql, consistency, MOST_ROWS, trace)
            except (RequestError, ClientTimeout, ConnectionLost) as error:
                answer.ended_us = self._cluster.now_us()
                answer.error = "Refused" if isinstance(error, InvalidRequest) else type(error).__name__
                answer.reason = clipped(str(error), _LONGEST_MESSAGE)
                answer.heard = isinstance(error, RequestError)
                if isinstance(error, Unavailable | ReplicaError):
                    answer.shortfall = _shortfall(error, node)
                    with suppress(ClusterError):
                        beliefs = self._cluster.status(node=node)
                        answer.believed_down = [each.name for each in beliefs if not each.up]
                if not answer.heard:
                    self._process = None
                return answer
            answer.ended_us = self._cluster.now_us()
        _fill(answer, page)
        return answer

    def load_sample(self, node: str) -> None:
        """Writes the sample data at ALL, so that every replica has it, or at ONE while there are faults."""
        with self._lock:
            client = self._client(node)
            consistency = "ONE" if self._cluster.faults() else "ALL"
            if consistency == "ALL":
                self.await_gossip()  # A fault may only just have been healed.
            for cql in sample.statements(self._cluster.membership):
                client.first_page(cql, consistency, MOST_ROWS, trace=0)

    def await_gossip(self) -> bool:
        """Waits until every node sees every other up, and can reach it. Returns whether that came about."""
        backend = self._cluster.backend

        def in_touch(node: str) -> bool:
            return sees_all_up(backend, node) and not has_stalled_connections(backend, node)

        return wait_until(backend, lambda: all(map(in_touch, backend.awake())), _GOSSIP_SECONDS)

    def _client(self, node: str) -> DriverClient:
        cluster = self._cluster
        if node not in cluster.nodes:
            raise UsageError(f"there is no node named {node!r}")
        process = cluster.backend.incarnation(node)
        if process is None or process != self._process or cluster.is_paused(node):
            self._connect(node)
            self._process = process
        return DriverClient(self._session)

    def _connect(self, node: str) -> None:
        keyspace = self._session and self._session.keyspace  # The new connection keeps the keyspace of USE.
        self._process = None
        self._cluster.disconnect()
        try:
            session = self._cluster.connect(
                node=node, schema_metadata_enabled=False, max_schema_agreement_wait=0
            )
            if keyspace and keyspace in self._cluster.schema([node]).keyspaces:
                session.set_keyspace(keyspace)
        except DRIVER_ERRORS:
            raise ConnectionLost(f"{node} does not answer its clients") from None
        session.client_protocol_handler = RawRowsHandler
        session.get_execution_profile(EXEC_PROFILE_DEFAULT).row_factory = tuple_factory
        self._session = session


def _fill(answer: Answer, page: DriverPage) -> None:
    rows = page.rows[:MOST_ROWS]
    answer.columns = [clipped(name) for name in page.columns[:MOST_COLUMNS]]
    if page.columns == _DESCRIPTION:
        script = "\n\n".join(type.decode(data or b"") for *_, (type, data) in rows)
        answer.text = "\n".join(map(printable, script.split("\n")))
    else:
        answer.rows = [
            [None if data is None else clipped(cell_text(type, data)) for type, data in row[:MOST_COLUMNS]]
            for row in rows
        ]
    answer.more = page.more or len(page.rows) > MOST_ROWS or len(page.columns) > MOST_COLUMNS
    answer.warnings = [clipped(warning, _LONGEST_MESSAGE) for warning in page.warnings]


def _shortfall(error: Unavailable | ReplicaError, coordinator: str) -> str:
    if isinstance(error, Unavailable):
        needed, found = error.required, f"believed {error.alive} alive, and so did not try"
    else:
        needed, found = error.block_for, f"believed enough alive, but heard success from {error.received}"
    return f"{error.consistency.name} needs {counted(needed, 'replica')}. {coordinator} {found}."
