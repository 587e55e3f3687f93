"""Who is thought to be alive, by whom, and what a client is told meanwhile."""

import pytest

import ringlab
from ringlab.model.errors import ReadTimeout, Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of
from tests.support.simulated import of_kind

EVERYONE = ["n1", "n2", "n3"]


def test_a_killed_replica_causes_timeouts_and_then_unavailable(launch):
    cluster = launch()
    cluster.kill("n3")

    error = error_of(cluster.write, "plum", "ALL")
    assert_error(error, WriteTimeout, "ALL", received=2, block_for=3, write_type="SIMPLE")
    error = error_of(cluster.read, "ALL")
    assert_error(error, ReadTimeout, "ALL", received=2, block_for=3, data_present=True)

    cluster.until(lambda: isinstance(error_of(cluster.read, "ALL"), Unavailable))
    assert_error(error_of(cluster.write, "pear", "ALL"), Unavailable, "ALL", required=3, alive=2)
    assert cluster.read("QUORUM") == "plum"  # The write that was refused went nowhere.


@pytest.mark.quick
def test_a_graceful_stop_is_known_at_once(launch):
    cluster = launch()
    cluster.stop("n3")

    for coordinator in ("n1", "n2"):
        error = error_of(cluster.write, "plum", "ALL", via=coordinator)
        assert_error(error, Unavailable, "ALL", required=3, alive=2)


@pytest.mark.parametrize(("threshold", "intervals"), [(8, 18.4), (16, 36.8)])
def test_conviction_takes_a_silence_in_proportion_to_the_threshold(simulate, threshold, intervals):
    cluster = simulate(phi_convict_threshold=threshold)
    cluster.sleep("3m")  # The mean interval settles at gossip's one second.
    cluster.kill("n3")

    cluster.sleep(intervals - 2)
    assert cluster.sees_up("n1") == cluster.sees_up("n2") == EVERYONE
    cluster.sleep(5)
    assert cluster.sees_up("n1") == cluster.sees_up("n2") == ["n1", "n2"]


def test_each_side_of_a_partition_has_its_own_view(launch):
    cluster = launch(phi_convict_threshold=5)
    cluster.partition("n1")
    cluster.until(lambda: [len(cluster.sees_up(node)) for node in EVERYONE] == [1, 2, 2])

    assert cluster.sees_up("n1") == ["n1"]
    assert cluster.sees_up("n2") == ["n2", "n3"]
    assert_error(error_of(cluster.write, "plum", "QUORUM"), Unavailable, "QUORUM", required=2, alive=1)
    cluster.write("pear", "QUORUM", via="n2")

    cluster.heal()
    cluster.until(lambda: all(cluster.sees_up(node) == EVERYONE for node in EVERYONE))
    assert cluster.read("QUORUM", via="n1") == "pear"


def test_one_cut_link_convicts_nobody_and_so_timeouts_never_end(simulate):
    cluster = simulate()
    with cluster.events() as events:
        cluster.partition("n1", "n3")  # n2 still passes on the heartbeats of both.
        cluster.sleep("3m")

    assert of_kind(events, "marked_down") == []
    assert_error(error_of(cluster.write, "plum", "ALL"), WriteTimeout, "ALL", received=2)
    cluster.write("plum", "ALL", via="n2")


def test_a_paused_node_is_convicted_and_blames_no_one(simulate):
    cluster = simulate()
    with cluster.events() as events:
        cluster.partition("n3")  # Or the gossip waiting in its sockets would vouch for its peers.
        cluster.pause("n3")
        cluster.sleep("1m")
        cluster.resume("n3")
        cluster.sleep("2s")
        cluster.heal()
        cluster.sleep("10s")

    convictions = sorted((event.node, event.details["peer"]) for event in of_kind(events, "marked_down"))
    assert convictions == [("n1", "n3"), ("n2", "n3")]
    assert cluster.sees_up("n1") == EVERYONE


def test_lost_gossip_convicts_a_node_that_could_serve(launch):
    cluster = launch(phi_convict_threshold=5)
    cluster.link("n3", "n1,n2", kind="gossip", loss=1)
    cluster.write("plum", "ALL")
    cluster.until(lambda: cluster.sees_up("n1") == ["n1", "n2"])

    assert_error(error_of(cluster.read, "ALL", via="n1"), Unavailable, "ALL", required=3, alive=2)


def test_a_graceful_stop_is_heard_across_a_slow_link():
    cluster = ringlab.Simulation(nodes=3)
    cluster.link("n3", "n1,n2", delay="200ms")
    cluster.stop("n3")

    assert [node.up for node in cluster.status(node="n1")] == [True, True, False]
