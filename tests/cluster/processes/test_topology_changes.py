"""Changes of topology, as drivers and people at a terminal see them."""

import signal
from queue import SimpleQueue

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

from ringlab import Cluster
from tests.support.processes import keyspace, until

KEYS = range(30)


def fill(cluster, **options):
    session = cluster.connect(**options)
    session.execute(keyspace("ks", 2))
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    write(session)
    return session


def write(session):
    for key in KEYS:
        session.execute(at_all(f"INSERT INTO ks.t (k) VALUES ({key})"))


def keys(session):
    return sorted(row.k for row in session.execute(at_all("SELECT k FROM ks.t")))


def at_all(cql):
    return SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)


def agrees(driver, cluster):
    """Whether the driver's token map is the cluster's."""
    ours = {token: (node.address, node.port) for node in cluster.status() for token in node.tokens}
    owners = driver.metadata.token_map.token_to_host_owner.items()
    return ours == {token.value: (host.endpoint.address, host.endpoint.port) for token, host in owners}


@pytest.mark.parametrize("addresses", ["auto", "ports"])
def test_the_driver_follows_and_a_restart_keeps_the_change(addresses, tmp_path):
    settings = {"write_request_timeout": "500ms"}
    cluster = Cluster(nodes=2, port=0, addresses=addresses, settings=settings, directory=tmp_path)
    with cluster:
        n1, n2 = cluster.endpoints.values()
        # The listener gets its events from the very node that will leave, and the driver from the other.
        session = fill(cluster, contact_points=[(n2.address, n2.port)], topology_event_refresh_window=0)
        driver, heard = session.cluster, SimpleQueue()
        listener = driver.connection_factory(driver.metadata.get_host(n1.address, n1.port).endpoint)
        listener.register_watchers({"TOPOLOGY_CHANGE": heard.put})

        assert cluster.add().streamed.partitions > 0
        n3 = cluster.endpoints["n3"]
        assert heard.get(timeout=30) == {"change_type": "NEW_NODE", "address": (n3.address, n3.port)}
        until(lambda: agrees(driver, cluster))
        cluster.decommission("n1", force=True)
        assert heard.get(timeout=30) == {"change_type": "REMOVED_NODE", "address": (n1.address, n1.port)}
        until(lambda: keys(session) == list(KEYS) and agrees(driver, cluster))
        listener.close()
        assert not (tmp_path / "n1").exists()
    with cluster:
        assert cluster.nodes == ["n2", "n3"]
        assert keys(cluster.connect()) == list(KEYS)
        assert cluster.repair().partitions == 0
        assert "Traceback" not in "\n".join(cluster.logs())


def test_nodes_carry_on_when_their_command_is_killed(ringlab):
    ringlab("up", "-n", "3", "--port", "0", "n1")
    ringlab("up", "n2")
    cluster = Cluster.attach(ringlab.state)
    session = fill(cluster)
    ringlab("start", "n3")
    ringlab("add", "--no-join")

    def interrupt(status, *words):
        held = cluster.link("all", "all", kind="stream", hold=True)
        command = ringlab.spawn(*words)
        until(lambda: cluster.membership.status(words[1]) == status)
        command.send_signal(signal.SIGKILL)
        command.communicate()
        cluster.heal(held)

    interrupt("joining", "join", "n4")
    until(lambda: [node.state for node in cluster.status(node="n1")] == ["up"] * 4)
    assert keys(session) == list(KEYS)

    interrupt("leaving", "decommission", "n2")
    until(lambda: [node.name for node in cluster.status(node="n1")] == ["n1", "n3", "n4"])
    cluster.down()
    assert ringlab.node_processes() == []
    ringlab("up")
    assert cluster.nodes == ["n1", "n3", "n4"]
    assert keys(cluster.connect()) == list(KEYS)
    cluster.disk("n4", lose=True)
    cluster.down()
    assert "n4 is down" in ringlab("up")
    cluster.down(wipe=True)
    assert ringlab.left_nothing()
