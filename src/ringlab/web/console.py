"""Sends the statements of the page's CQL box through the driver, to the coordinator that the user chose."""

from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from ringlab.cluster.real.base import RealCluster
from ringlab.cluster.real.driver_client import DRIVER_ERRORS, DriverClient
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClientTimeout, ConnectionLost, UsageError
from ringlab.web import sample
from ringlab.web.text import cell

MOST_ROWS = 100
MOST_COLUMNS = 50
_LONGEST_MESSAGE = 1_000
_SETTLE_SECONDS = 10


@dataclass
class Answer:
    """The result or the error of one statement, cut to a size that the page can show."""

    began_us: int
    ended_us: int = 0
    columns: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    more: bool = False  # Rows or columns are left out.
    warnings: list[str] = field(default_factory=list)
    error: str = ""  # The error's name. `reason` is its message.
    reason: str = ""
    heard: bool = True  # The coordinator answered, if only with an error.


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
                if not answer.heard:
                    self._process = None
                return answer
            answer.ended_us = self._cluster.now_us()
        answer.columns = [clipped(name) for name in page.columns[:MOST_COLUMNS]]
        answer.rows = [[cell(value) for value in row[:MOST_COLUMNS]] for row in page.rows[:MOST_ROWS]]
        answer.more = page.more or len(page.rows) > MOST_ROWS or len(page.columns) > MOST_COLUMNS
        answer.warnings = [clipped(warning, _LONGEST_MESSAGE) for warning in page.warnings]
        return answer

    def load_sample(self, node: str) -> None:
        """Writes the sample data at ALL, so that every replica has it, or at ONE while there are faults."""
        with self._lock:
            client = self._client(node)
            consistency = "ONE" if self._cluster.faults() else "ALL"
            if consistency == "ALL" and not all(each.up for each in self._cluster.status(node=node)):
                self._cluster.settle(_SETTLE_SECONDS)  # A fault has only just been healed.
            for cql in sample.statements(self._cluster.membership):
                client.first_page(cql, consistency, MOST_ROWS, trace=0)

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
        self._session = session
