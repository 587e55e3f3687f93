"""One small interface over a simulation, ringlab's processes and Cassandra.

Every world has `cql`, `sleep`, `kill`, `stop`, `start`, `pause`, `resume`, `compact` and `repair`, and raises
ringlab's errors.
"""

import time
from contextlib import contextmanager

import cassandra
import pytest
from cassandra import cluster as driver
from cassandra.policies import FallthroughRetryPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement

from ringlab import Cluster, Simulation
from ringlab.cluster.simulated.client import ResultSet
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ReadFailure, ReadTimeout, RequestError, Unavailable, WriteTimeout

# Unless a scenario says otherwise, a missed write stays missed, and a coordinator asks itself first and no
# more replicas than it needs.
SETTINGS = {
    "hinted_handoff_enabled": False,
    "dynamic_snitch": False,
    "tombstone_warn_threshold": 10,
    "tombstone_failure_threshold": 30,
}
TABLE_OPTIONS = {"speculative_retry": "NONE"}

HINT_ROUNDS = 22  # Seconds. Hints are flushed every ten, and delivered every ten.
_PATIENCE = 120


def replicated(factor):
    return f"replication = {{'class': 'SimpleStrategy', 'replication_factor': {factor}}}"


def error_of(request, *arguments, **options):
    """The error that a request ends in, or None."""
    try:
        request(*arguments, **options)
    except RequestError as error:
        return error
    return None


def assert_error(error, kind, level, **fields):
    found = {name: getattr(error, name, None) for name in ("consistency", *fields)}
    assert (type(error), found) == (kind, {"consistency": Consistency[level], **fields})


class World:
    def create(self, replication, options):
        written = " AND ".join(f"{name} = {value!r}" for name, value in (TABLE_OPTIONS | options).items())
        self.cql(f"CREATE KEYSPACE ks WITH {replicated(replication)}")
        self.cql(f"CREATE TABLE ks.t (k int, c int, v text, w text, PRIMARY KEY (k, c)) WITH {written}")

    def write(self, value, level, *, k=1, c=1, via="n1"):
        self.cql(f"INSERT INTO ks.t (k, c, v) VALUES ({k}, {c}, '{value}')", level, via=via)

    def read(self, level, *, k=1, via="n1"):
        rows = self.cql(f"SELECT v FROM ks.t WHERE k = {k} AND c = 1", level, via=via)
        return rows[0].v if rows else None

    def held_by(self, node, *, k=1):
        """A replica answers a read at ONE by itself, and so repairs nothing."""
        return self.read("ONE", k=k, via=node)

    def until(self, condition):
        for _ in range(4 * _PATIENCE):
            if condition():
                return
            self.sleep(0.25)
        pytest.fail("the condition never held")

    @contextmanager
    def without(self, *nodes):
        self.stop(*nodes)
        yield
        self.start(*nodes)


class Simulated(World, Simulation):
    def __init__(self, settings):
        super().__init__(nodes=3, seed=1, settings=settings)

    def cql(self, statement, level="ONE", *, via="n1", page_size=5_000):
        return self.execute(statement, consistency=level, node=via, page_size=page_size)

    def sees_up(self, observer):
        return [node.name for node in self.status(node=observer) if node.up]


class ThroughDriver(World):
    """A connection for each coordinator, which retries nothing."""

    def __init__(self, **keys):
        super().__init__(**keys)
        self._sessions = {}

    def cql(self, statement, level="ONE", *, via="n1", page_size=5_000):
        request = SimpleStatement(statement, consistency_level=Consistency[level], fetch_size=page_size)
        rows = ResultSet()
        with _ringlabs_errors():
            result = self._session(via).execute(request)
            rows.warnings = result.response_future.warnings or []
            rows += result
        return rows

    def disconnect(self, *nodes):
        for node in nodes:
            if session := self._sessions.pop(node, None):
                session.cluster.shutdown()

    def _session(self, node):
        if node not in self._sessions:
            address, port = self._place(node)
            profile = driver.ExecutionProfile(
                WhiteListRoundRobinPolicy([address]), FallthroughRetryPolicy(), request_timeout=_PATIENCE
            )
            self._sessions[node] = driver.Cluster(
                [address],
                port,
                protocol_version=4,
                execution_profiles={driver.EXEC_PROFILE_DEFAULT: profile},
                connect_timeout=_PATIENCE,
                control_connection_timeout=_PATIENCE,
                max_schema_agreement_wait=_PATIENCE,
                schema_metadata_enabled=False,
                token_metadata_enabled=False,
            ).connect()
        return self._sessions[node]


class OnProcesses(ThroughDriver, Cluster):
    def __init__(self, settings):
        super().__init__(nodes=3, settings=settings)

    def __exit__(self, *exception):
        self.disconnect(*self.nodes)
        super().__exit__(*exception)

    def start(self, *nodes):
        self.disconnect(*nodes)
        super().start(*nodes)

    def _place(self, node):
        return self.endpoints[node].address, self.endpoints[node].port


class OnCassandra(ThroughDriver):
    """One scenario's turn on nodes that outlive it."""

    def __init__(self, nodes, settings):
        super().__init__()
        changed = {name for name, value in settings.items() if SETTINGS.get(name) != value}
        assert changed <= {"hinted_handoff_enabled"}, "no other setting changes while Cassandra runs"
        self._cassandra = nodes
        self._hinting = settings["hinted_handoff_enabled"]
        self.nodes = list(nodes.nodes)
        self.kill, self.stop, self.pause, self.resume = nodes.kill, nodes.stop, nodes.pause, nodes.resume
        self.sleep = time.sleep

    def __enter__(self):
        """Clears up after the scenario before, which may have failed half way."""
        self.start(*(node for node in self.nodes if not self._cassandra.is_running(node)))
        self.cql("DROP KEYSPACE IF EXISTS ks")
        return self

    def __exit__(self, *exception):
        self.resume(*self._running())
        self.disconnect(*self.nodes)
        if self._hinting:
            self._nodetool("disablehandoff")

    def start(self, *nodes):
        """Cassandra takes clients before its peers have marked it up."""
        self.disconnect(*nodes)
        self._cassandra.start(*nodes)
        running = self._running()
        self.until(lambda: all(self._alive_to(node) == len(running) for node in running))
        if self._hinting:
            self._nodetool("enablehandoff")

    def compact(self, keyspace):
        self._nodetool("flush", keyspace)
        self._nodetool("compact", keyspace)

    def repair(self, keyspace):
        self._nodetool("repair", "--full", "--partitioner-range", keyspace)

    def _running(self):
        return list(filter(self._cassandra.is_running, self.nodes))

    def _nodetool(self, *arguments):
        for node in self._running():
            self._cassandra.nodetool(node, *arguments)

    def _alive_to(self, node):
        """Much quicker than nodetool: this table has three replicas, and Unavailable counts the live ones."""
        probe = (
            "SELECT * FROM system_distributed.partition_denylist WHERE ks_name = 'ks' AND table_name = 't'"
        )
        error = error_of(self.cql, probe, "ALL", via=node)
        return getattr(error, "alive", None) if error else len(self.nodes)

    def _place(self, node):
        return self._cassandra.nodes[node].address, self._cassandra.port


@contextmanager
def _ringlabs_errors():
    try:
        yield
    except cassandra.Unavailable as error:
        counts = error.required_replicas, error.alive_replicas
        raise Unavailable(str(error), Consistency(error.consistency), *counts) from None
    except cassandra.WriteTimeout as error:
        raise WriteTimeout(*_counts(error), cassandra.WriteType.value_to_name[error.write_type]) from None
    except cassandra.ReadTimeout as error:
        raise ReadTimeout(*_counts(error), error.data_retrieved) from None
    except cassandra.ReadFailure as error:
        raise ReadFailure(*_counts(error), error.failures, error.data_retrieved) from None


def _counts(error):
    return str(error), Consistency(error.consistency), error.received_responses, error.required_responses
