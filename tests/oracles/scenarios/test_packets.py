"""Under TCP, lost packets delay a message. It is lost only if it expires, or its connection is given up."""

import pytest

from ringlab import ClientTimeout
from ringlab.model.errors import WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of

INSERT = "INSERT INTO ks.t (k, c, v) VALUES (1, 1, 'plum')"


def connected(launch, **settings):
    """A first write opens the connections from n1, which Cassandra does only when it needs them."""
    cluster = launch(**settings)
    cluster.write("first", "ALL", k=0)
    cluster.connect("n3")
    return cluster


def await_connections(cluster):
    """A connection keeps its order, so nothing older is on its way once a new write has got through."""
    cluster.until(lambda: error_of(cluster.write, "last", "ALL", k=0) is None)


def test_a_short_black_hole_times_no_write_out(launch):
    cluster = connected(launch)
    cluster.partition("n3", black_hole=True)
    write = cluster.begin(INSERT, "ALL")
    cluster.sleep("100ms")
    assert not write.done()
    cluster.heal()

    write.result()
    assert cluster.held_by("n3") == "plum"


def test_a_write_that_outwaits_its_timeout_in_a_black_hole_is_dropped_on_arrival(launch):
    cluster = connected(launch)
    cluster.partition("n3", black_hole=True)
    assert_error(error_of(cluster.write, "plum", "ALL"), WriteTimeout, "ALL", received=2)
    cluster.heal()

    await_connections(cluster)
    assert cluster.held_by("n3") is None


@pytest.mark.parametrize(("lasts", "held"), [("2s", "plum"), ("10s", None)])
def test_without_expiry_it_arrives_unless_its_connection_was_given_up(launch, lasts, held):
    cluster = connected(launch, internode_timeout=False, internode_tcp_user_timeout="8s")
    cluster.partition("n3", black_hole=True)
    cluster.write("plum", "QUORUM")
    cluster.sleep(lasts)
    cluster.heal()

    await_connections(cluster)
    assert cluster.held_by("n3") == held


def test_a_black_hole_in_one_direction_soon_stalls_the_other(launch):
    cluster = connected(launch)
    cluster.sleep("500ms")  # Everything sent so far is acknowledged.
    cluster.link("n3", "n1", black_hole=True)
    for k in 1, 2:
        cluster.write("plum", "QUORUM", k=k)
        cluster.sleep("1500ms")

    assert [cluster.held_by("n3", k=k) for k in (1, 2)] == ["plum", None]


def test_packet_loss_loses_no_write(launch):
    cluster = connected(launch, write_request_timeout="20s")
    cluster.link("n1", "n3", packet_loss="20%")
    for c in range(20):
        cluster.write("plum", "ALL", c=c)

    assert len(cluster.cql("SELECT c FROM ks.t WHERE k = 1", via="n3")) == 20


def test_a_statement_that_timed_out_in_a_clients_black_hole_runs_after_healing(launch):
    cluster = connected(launch)
    cluster.link("client", "n1", black_hole=True)
    with pytest.raises(ClientTimeout):
        cluster.cql(INSERT, "ALL", timeout="1s")
    assert cluster.held_by("n3") is None
    cluster.heal()

    cluster.until(lambda: cluster.held_by("n3"))
    assert cluster.held_by("n3") == "plum"


def test_a_client_of_a_node_without_power_hears_nothing(launch):
    cluster = connected(launch)
    cluster.kill("n3", power_loss=True)

    with pytest.raises(ClientTimeout):
        cluster.cql(INSERT, via="n3", timeout="2s")
    assert_error(error_of(cluster.write, "plum", "ALL"), WriteTimeout, "ALL", received=2)
