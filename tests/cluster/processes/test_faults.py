"""What clients see when node processes stall, die and come back."""

import itertools
import subprocess
import sys
from queue import SimpleQueue

import cassandra
import psutil
import pytest
from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster as Driver
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import SimpleStatement

from ringlab import Cluster
from tests.support.processes import keyspace, until


def at(level, cql):
    return SimpleStatement(cql, FallthroughRetryPolicy(), getattr(ConsistencyLevel, level))


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        session = cluster.connect()
        session.execute(keyspace("ks", 3))
        session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        session.cluster.shutdown()
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())


def test_events_tell_of_nodes_and_tables(cluster):
    session, heard = cluster.connect(node="n1"), SimpleQueue()
    driver = session.cluster
    listener = driver.connection_factory(driver.metadata.get_host("127.0.0.1", cluster.port).endpoint)
    listener.register_watchers({"STATUS_CHANGE": heard.put, "SCHEMA_CHANGE": heard.put})
    for command, change in ((cluster.stop, "DOWN"), (cluster.start, "UP")):
        command("n3")
        assert heard.get(timeout=30) == {"change_type": change, "address": ("127.0.0.3", cluster.port)}
    for cql, change in (("CREATE TABLE ks.e (k int PRIMARY KEY)", "CREATED"), ("DROP TABLE ks.e", "DROPPED")):
        session.execute(cql)
        assert heard.get(timeout=30) == {
            "change_type": change,
            "target_type": "TABLE",
            "keyspace": "ks",
            "table": "e",
        }
    listener.close()
    driver.shutdown()


def test_a_restarted_node_has_statements_prepared_again(cluster):
    with Driver(["127.0.0.1"], port=cluster.port, reprepare_on_up=False) as driver:
        session = driver.connect("ks", wait_for_all_pools=True)
        session.execute(at("ALL", "INSERT INTO t (k, v) VALUES (-1, 7)"))
        select = session.prepare("SELECT v FROM t WHERE k = ?")
        n2 = driver.metadata.get_host("127.0.0.2", cluster.port)
        cluster.stop("n2")
        until(lambda: not n2.is_up)
        cluster.start("n2")
        until(lambda: n2.is_up)
        assert session.execute(select, [-1], host=n2).all() == [(7,)]


def test_acknowledged_work_survives_killing_every_node_under_load(cluster):
    session = cluster.connect("ks")
    insert = session.prepare("INSERT INTO t (k, v) VALUES (?, 1)")
    insert.consistency_level = ConsistencyLevel.ONE
    keys, acknowledged = itertools.count(), []

    def write(_=None, done=None):
        if done is not None:
            acknowledged.append(done)
        if (key := next(keys)) < 50_000:
            session.execute_async(insert, [key]).add_callback(write, key)

    for _ in range(32):
        write()
    until(lambda: len(acknowledged) > 1_000)
    session.execute("CREATE TABLE latest (k int PRIMARY KEY)")
    cluster.kill(*cluster.nodes)
    session.cluster.shutdown()

    cluster.start(*cluster.nodes)
    session = cluster.connect("ks")
    assert set(acknowledged) <= {row.k for row in session.execute(at("ALL", "SELECT k FROM t"))}
    assert session.execute(at("ALL", "SELECT * FROM latest")).all() == []


def test_timeouts_and_failures_say_who_answered():
    settings = {"read_request_timeout": "500ms", "write_request_timeout": "500ms"}
    with Cluster(
        nodes=2, settings=settings | {"tombstone_warn_threshold": 1, "tombstone_failure_threshold": 2}
    ) as cluster:
        session = cluster.connect(node="n1")
        session.execute(keyspace("ks", 2))
        session.execute("CREATE TABLE ks.t (k int, c int, PRIMARY KEY (k, c))")
        session.execute(at("ALL", "DELETE FROM ks.t WHERE k = 2 AND c IN (1, 2, 3, 4, 5)"))
        psutil.Process(cluster.status()[1].pid).suspend()

        with pytest.raises(cassandra.WriteTimeout) as write:
            session.execute(at("ALL", "INSERT INTO ks.t (k, c) VALUES (1, 1)"))
        assert (write.value.required_responses, write.value.write_type) == (2, cassandra.WriteType.SIMPLE)
        with pytest.raises(cassandra.ReadTimeout) as read:
            session.execute(at("ALL", "SELECT * FROM ks.t WHERE k = 1"))
        assert (read.value.received_responses, read.value.required_responses) == (1, 2)
        with pytest.raises(cassandra.ReadFailure) as failure:
            session.execute(at("ALL", "SELECT * FROM ks.t WHERE k = 2"))
        assert (failure.value.consistency, failure.value.failures) == (ConsistencyLevel.ALL, 1)


def test_nodes_may_share_an_address():
    with (
        Cluster(nodes=2, addresses="ports") as cluster,
        Driver(cluster.contact_points, port=cluster.port) as driver,
    ):
        session = driver.connect(wait_for_all_pools=True)
        assert session.execute(keyspace("ks", 2)).response_future.is_schema_agreed
        hosts = sorted(driver.metadata.all_hosts(), key=lambda host: host.endpoint.port)
        assert [str(host.endpoint) for host in hosts] == [f"127.0.0.1:{cluster.port + n}" for n in (0, 1)]
        identity = "SELECT host_id FROM system.local"
        for host, endpoint in zip(hosts, cluster.endpoints.values(), strict=True):
            assert session.execute(identity, host=host).one() == (endpoint.host_id,)
            assert cluster.connect(node=endpoint.name).execute(identity).one() == (endpoint.host_id,)


def test_nodes_end_with_the_program_that_started_them(ringlab):
    starting = f"ringlab.Cluster(nodes=2, port=0, directory={str(ringlab.state)!r})"
    command = [sys.executable, "-c", f"import ringlab\nwith {starting}: input('up\\n')"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(ringlab.node_processes()) == 2
        parent.kill()
    until(lambda: not ringlab.node_processes())
