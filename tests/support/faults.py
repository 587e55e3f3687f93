"""One way to talk to real processes and to a simulation, so that one suite holds both to account."""

import itertools
import time
from contextlib import contextmanager
from functools import partial

import cassandra
import pytest
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import SimpleStatement

import ringlab
from ringlab import Cluster, Simulation

BACKENDS = ["simulation", "processes"]
_REPLICA_ERRORS = ("WriteTimeout", "ReadTimeout", "WriteFailure", "ReadFailure", "Unavailable")
_ERRORS = {
    **{getattr(home, name): name for home in (cassandra, ringlab.errors) for name in _REPLICA_ERRORS},
    **dict.fromkeys([ringlab.ClientTimeout, cassandra.OperationTimedOut], "silence"),
    **dict.fromkeys([ringlab.ConnectionLost, ConnectionException, NoHostAvailable, OSError], "reset"),
}


class Lab:
    """A cluster with one table, ks.t, on every node. Hints are off, so a missed write stays missed."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.keys = itertools.count(1)
        self._sessions = {}
        replication = {"class": "SimpleStrategy", "replication_factor": len(cluster.nodes)}
        self.execute(f"CREATE KEYSPACE ks WITH replication = {replication}")
        self.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")

    def execute(self, cql, level="ONE", node="n1", timeout=30):
        if isinstance(self.cluster, Simulation):
            return self.cluster.execute(cql, consistency=level, node=node, timeout=timeout)
        level = cassandra.ConsistencyLevel.name_to_value[level]
        statement = SimpleStatement(cql, FallthroughRetryPolicy(), level)
        return self.session(node).execute(statement, timeout=timeout).all()

    def outcome(self, cql, level="ONE", **options):
        """What went wrong, or else `ok`."""
        try:
            self.execute(cql, level, **options)
        except tuple(_ERRORS) as error:
            return next(name for kind, name in _ERRORS.items() if isinstance(error, kind))
        return "ok"

    def write(self, key, level="ONE", **options):
        return self.outcome(f"UPDATE ks.t SET v = 1 WHERE k = {key}", level, **options)

    def read(self, key, level="ONE", **options):
        return self.outcome(f"SELECT v FROM ks.t WHERE k = {key}", level, **options)

    def stored(self, node="n1"):
        """A new key that every replica has acknowledged. A busy machine may need several tries."""
        key = next(self.keys)
        self.until(lambda: self.write(key, "ALL", node=node) == "ok")
        return key

    def holders(self, key):
        items = self.cluster.replicas("ks.t", key).items
        return sorted(node for item in items for v in item.versions if v.wins for node in v.nodes)

    def lands(self, key, *nodes):
        self.until(lambda: self.holders(key) == list(nodes))

    def clock_error(self, node):
        """Bounds, in seconds, on how far the timestamps of a node are from the cluster's true time."""
        key, before = next(self.keys), self._now()
        self.write(key, node=node)
        after = self._now()
        [item] = self.until(lambda: self.cluster.replicas("ks.t", key).items)
        stamp = item.versions[0].timestamp / 1e6
        return stamp - after - 0.001, stamp - before + 0.001

    def until(self, condition):
        for _ in range(3_000):
            if outcome := condition():
                return outcome
            self.cluster.sleep("10ms")
        pytest.fail("the condition never held")

    def session(self, node):
        """A node that has restarted gets a new one."""
        life = node, self.cluster.folder.node(node).pid()
        if life not in self._sessions:
            session = self.cluster.connect(
                node=node, schema_metadata_enabled=False, token_metadata_enabled=False
            )
            session.use_client_timestamp = False
            self._sessions[life] = session
        return self._sessions[life]

    def hang_up(self):
        while self._sessions:
            self._sessions.popitem()[1].cluster.shutdown()

    def _now(self):
        simulated = isinstance(self.cluster, Simulation)
        return (1_735_689_600 + self.cluster.time if simulated else time.time()) + self.cluster.advanced


@contextmanager
def open_lab(backend, folder, settings=(), **keys):
    timeouts = dict.fromkeys(["read_request_timeout", "write_request_timeout"], "400ms")
    settings = {"hinted_handoff_enabled": False, **timeouts, **dict(settings)}
    make = Simulation if backend == "simulation" else partial(Cluster, directory=folder, port=0)
    with make(settings=settings, **keys) as cluster:
        yield Lab(cluster)
        assert "Traceback" not in "\n".join(cluster.logs())
