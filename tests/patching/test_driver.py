"""The real driver in a simulation: its own retries, policies and reconnection run as they are."""

import asyncio
import inspect
import ssl
import time

import pytest
from cassandra import AuthenticationFailed, ConsistencyLevel, OperationTimedOut, Unavailable
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import (
    EXEC_PROFILE_DEFAULT,
    Cluster,
    DefaultConnection,
    ExecutionProfile,
    NoHostAvailable,
)
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.cqlengine import columns, connection, management, models
from cassandra.policies import ConstantSpeculativeExecutionPolicy, RetryPolicy, RoundRobinPolicy
from cassandra.query import BatchStatement, SimpleStatement

from ringlab import NotDeterministic, Simulation
from ringlab.cluster.real.certificates import issue
from ringlab.host.tls import Tls
from tests.support.simulated import launch

INSERT = "INSERT INTO ks.t (k, c, v) VALUES (?, ?, ?)"


@pytest.fixture
def sim():
    return launch(nodes=3)


@pytest.fixture
def sent(sim):
    requests = []
    sim.backend.request_observers.append(requests.append)
    return requests


def own_driver(sim, profile=None, **options):
    profiles = {EXEC_PROFILE_DEFAULT: ExecutionProfile(RoundRobinPolicy(), **profile or {})}
    cluster = Cluster(sim.contact_points, sim.port, execution_profiles=profiles, **options)
    return cluster.connect(wait_for_all_pools=True)


@pytest.mark.parametrize(
    "options", [{}, {"protocol_version": 4, "compression": "lz4"}, {"connection_class": DefaultConnection}]
)
def test_statements_run_and_are_paged(sim, sent, options):
    def main():
        session = own_driver(sim, {"consistency_level": ConsistencyLevel.ALL}, **options)
        execute_concurrent_with_args(session, session.prepare(INSERT), [(1, c, c) for c in range(25)], 4)
        rows = session.execute(SimpleStatement("SELECT v FROM ks.t WHERE k = 1", fetch_size=10))
        return [row.v for row in rows]

    assert sim.run(main) == list(range(25))
    assert len({each.statement for each in sent[25:]}) == 1
    assert len(sent) == 25 + 3
    assert {each.callers[0][0] for each in sent} == {__file__}


def test_a_program_that_names_no_address_finds_the_cluster(sim):
    query = "SELECT cluster_name FROM system.local"
    for options in ({}, {"contact_points": ["localhost"]}):
        name = sim.run(lambda options=options: Cluster(**options).connect().execute(query).one()[0])
        assert name == sim.spec.name


def test_each_request_is_recorded_with_its_line_and_outcome(sim, sent):
    def main():
        session = sim.connect(node="n2")
        batch = BatchStatement()
        batch.add(session.prepare(INSERT), (1, 2, None))
        batch.add("DELETE FROM ks.t WHERE k = %s", [3])
        session.execute(batch)
        line = inspect.currentframe().f_lineno - 1
        session.execute("UPDATE ks.t SET v = 1 WHERE k = 9 AND c = 9 IF EXISTS")
        sim.link("n2", "client", loss=1, next=1)
        with pytest.raises(OperationTimedOut):
            session.execute("SELECT * FROM ks.t")
        sim.stop("n1")
        with pytest.raises((Unavailable, NoHostAvailable)):
            session.execute(SimpleStatement("SELECT * FROM ks.t", consistency_level=ConsistencyLevel.ALL))
        return line

    with sim.events(gossip=False) as events:
        line = sim.run(main)
    batch = sent[0]
    assert batch.cql == f"BEGIN BATCH {INSERT}; DELETE FROM ks.t WHERE k = 3; APPLY BATCH"
    assert (batch.values, batch.node, batch.thread, batch.callers[0][1]) == (
        "1, 2, None",
        "n2",
        "MainThread",
        line,
    )
    assert [each.outcome for each in sent] == ["ok", "not applied", "", "Unavailable"]
    assert {event.node for event in events if event.trace == batch.trace} == {"n1", "n2", "n3"}


def test_the_driver_fails_over_and_reconnects(sim, sent):
    def main():
        session = own_driver(sim)

        def coordinators():
            sent.clear()
            for _ in range(6):
                session.execute("SELECT * FROM ks.t WHERE k = 1")
            return sorted({each.node for each in sent if each.outcome == "ok"})

        seen = [coordinators()]
        for change in (lambda: sim.kill("n2"), lambda: sim.start("n2"), sim.add, lambda: sim.stop("n1")):
            change()
            time.sleep(45)
            seen.append(coordinators())
        return seen, sim.backend.program.drivers_are_connected()

    seen, are_connected = sim.run(main)
    assert [" ".join(nodes) for nodes in seen] == ["n1 n2 n3", "n1 n3", "n1 n2 n3", "n1 n2 n3 n4", "n2 n3 n4"]
    assert not are_connected


def test_heartbeats_find_a_frozen_node(sim):
    def main():
        session = own_driver(sim, idle_heartbeat_interval=1, idle_heartbeat_timeout=1)
        sim.pause("n3")
        sim.partition("n3")
        time.sleep(3.5)  # Its peers have not yet convicted it, so no event has told the driver.
        return [host.address for host in session.cluster.metadata.all_hosts() if not host.is_up]

    assert sim.run(main) == [sim.endpoints["n3"].address]


def test_a_speculative_attempt_answers_for_a_slow_coordinator(sim, sent):
    def main():
        session = own_driver(
            sim, {"speculative_execution_policy": ConstantSpeculativeExecutionPolicy(0.05, 2)}
        )
        sim.link("n1", "client", delay="5s")
        before = time.monotonic()
        for _ in range(3):
            session.execute(SimpleStatement("SELECT * FROM ks.t WHERE k = 1", is_idempotent=True))
        return time.monotonic() - before

    assert sim.run(main) == pytest.approx(0.05, abs=0.01)
    assert len(sent) == 4


def test_a_retry_policy_is_asked(sim, sent):
    class Downgrading(RetryPolicy):
        def on_write_timeout(self, *arguments, **keywords):
            return self.RETRY, ConsistencyLevel.ONE

    def main():
        session = own_driver(sim, {"retry_policy": Downgrading(), "consistency_level": ConsistencyLevel.ALL})
        sim.link("all", "all", kind="ack", loss=1)
        session.execute("INSERT INTO ks.t (k, c) VALUES (1, 1)")

    sim.run(main)
    assert [(each.consistency, each.outcome) for each in sent] == [("ALL", "WriteTimeout"), ("ONE", "ok")]


def test_an_asyncio_program_awaits_the_driver(sim):
    async def main():
        session, loop = sim.connect("ks"), asyncio.get_running_loop()

        def execute(cql):
            done = loop.create_future()
            session.execute_async(cql).add_callback(
                lambda rows: loop.call_soon_threadsafe(done.set_result, rows)
            )
            return done

        await asyncio.gather(*(execute(f"INSERT INTO t (k, c) VALUES (1, {c})") for c in range(5)))
        await asyncio.sleep(1)
        return (await execute("SELECT count(*) FROM t"))[0][0]

    assert sim.run(main) == 5


def test_cqlengine(sim, monkeypatch):
    monkeypatch.setenv("CQLENG_ALLOW_SCHEMA_MANAGEMENT", "1")

    class Fruit(models.Model):
        __keyspace__ = "ks"
        name = columns.Text(primary_key=True)
        stock = columns.Integer()

    def main():
        connection.setup(sim.contact_points, "ks", consistency=ConsistencyLevel.QUORUM, port=sim.port)
        try:
            management.sync_table(Fruit)
            Fruit.if_not_exists().create(name="plum", stock=3)
            return Fruit.get(name="plum").stock
        finally:
            connection.unregister_connection("default")

    assert sim.run(main) == 3


def test_a_password_is_asked_for():
    sim = Simulation(nodes=1, authentication=True)

    def log_in(password):
        return own_driver(sim, auth_provider=PlainTextAuthProvider(sim.credentials.username, password))

    def main():
        with pytest.raises(NoHostAvailable) as refused:
            log_in("wrong")
        assert [type(error) for error in refused.value.errors.values()] == [AuthenticationFailed]
        return [
            each.execute("SELECT key FROM system.local").one().key
            for each in (log_in(sim.credentials.password), sim.connect())
        ]

    assert sim.run(main) == ["local", "local"]


def test_the_driver_and_the_cluster_must_agree_on_tls(sim, tmp_path):
    with pytest.raises(NoHostAvailable, match="the cluster has no `tls`"):
        sim.run(lambda: own_driver(sim, ssl_context=ssl.create_default_context()))
    issue(Tls(tmp_path))
    secure = Simulation(nodes=1, tls=tmp_path)
    with pytest.raises(NoHostAvailable, match="the driver none"):
        secure.run(lambda: own_driver(secure))
    assert secure.run(lambda: secure.connect().execute("SELECT key FROM system.local").one().key) == "local"


def test_a_driver_from_before_the_run_is_named(sim):
    session = sim.run(sim.connect)
    with pytest.raises(NotDeterministic, match="a driver that was made before this run"):
        sim.run(lambda: session.execute("SELECT * FROM ks.t"))
    with pytest.raises(NoHostAvailable):
        session.execute("SELECT * FROM ks.t")
    unconnected = Cluster(sim.contact_points, sim.port)
    try:
        with pytest.raises(NotDeterministic, match="build its `Cluster` inside `run`"):
            sim.run(lambda: unconnected.connect())
    finally:
        unconnected.shutdown()


def test_a_program_may_choose_its_connection_class_after_building_the_driver(sim):
    def main():
        cluster = Cluster(sim.contact_points, sim.port)
        cluster.connection_class = Cluster.connection_class
        return cluster.connect().execute("SELECT key FROM system.local").one().key

    assert sim.run(main) == "local"


def test_an_error_in_an_observer_of_requests_ends_the_run(sim):
    sim.backend.request_observers.append(lambda request: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sim.run(lambda: sim.connect().execute("SELECT key FROM system.local"))


def test_after_a_power_loss_connections_hang_and_new_ones_time_out(sim):
    def main():
        session = sim.connect(node="n1")
        sim.kill("n1", power_loss=True)
        with pytest.raises(OperationTimedOut):
            session.execute("SELECT * FROM ks.t", timeout=3)
        start = time.monotonic()
        with pytest.raises(NoHostAvailable, match="timed out"):
            Cluster(sim.contact_points[:1], sim.port, connect_timeout=4).connect()
        waited = time.monotonic() - start
        hanging = session.execute_async("SELECT * FROM ks.t", timeout=60)
        sim.start("n1")
        with pytest.raises(NoHostAvailable, match="was closed"):
            hanging.result()
        return waited

    assert sim.run(main) == pytest.approx(4, abs=0.1)


def test_a_black_hole_hides_a_death_from_the_driver(sim):
    def main():
        session = sim.connect(node="n1")
        hole = sim.partition("client", "n1", black_hole=True)
        sim.kill("n1")
        with pytest.raises(OperationTimedOut):
            session.execute("SELECT key FROM system.local", timeout=1)
        sim.heal(hole)
        time.sleep(1)
        with pytest.raises(NoHostAvailable):
            session.execute("SELECT key FROM system.local", timeout=1)

    sim.run(main)


def test_a_request_outlasts_a_black_hole_on_the_clients_link(sim):
    def main():
        session = sim.connect(node="n1")
        sim.partition("client", "all", black_hole=True)
        sim.later(1, sim.heal)
        start = time.monotonic()
        session.execute("SELECT * FROM ks.t")
        return time.monotonic() - start

    assert sim.run(main) == pytest.approx(1.4, abs=0.05)
