"""Each node keeps its own view of the ring, and carries out its own changes."""

from dataclasses import replace
from itertools import permutations

import pytest

from ringlab import ClusterError, Simulation, errors
from ringlab.model.topology.membership import Membership, Status
from tests.node.streaming.test_topology_changes import (
    HINTS,
    KEYS,
    WRITE,
    at_first_range,
    filled,
    is_complete,
    replicas,
    values,
)
from tests.support.simulated import QUICK_START, launch, of_kind, without

ALL_THERE = dict.fromkeys(KEYS, 0)


def view(cluster, node):
    return {each.name: each.status for each in cluster.status(node=node)}


def peers(cluster, node):
    return len(cluster.execute("SELECT peer FROM system.peers", node=node))


def test_views_merge_alike_in_any_order_and_a_removed_node_is_not_heard():
    ring = Simulation(nodes=3).membership
    n1, n2, n3 = ring.entries.values()
    restarted = n2.becomes(Status.LEAVING).becomes(Status.NORMAL)
    news = [n1.becomes(Status.LEAVING), n1.becomes(Status.MOVING), restarted, n2.becomes(Status.REMOVED)]
    [merged] = {
        ring.with_entries(a).with_entries(b).with_entries(c).with_entries(d)
        for a, b, c, d in permutations(news)
    }
    assert list(merged.by_name) == ["n1", "n3"]
    assert merged.hearing("n2", Membership([n2, n3.becomes(Status.REMOVED)])) == merged


def test_a_quiet_cluster_changes_without_any_fixed_wait():
    cluster = filled()
    began = cluster.time
    cluster.add()
    cluster.decommission("n1")
    assert cluster.time - began < 0.5


def test_views_differ_during_a_partition_outlast_a_restart_and_meet_afterwards():
    cluster = filled({"dc1": 2}, datacenters={"dc1": {"a": 3}, "dc2": {"a": 1}})
    cluster.partition("n4")
    began = cluster.time
    cluster.add(datacenter="dc1")
    assert 30 < cluster.time - began < 35
    cluster.kill("all", power_loss=True)
    cluster.start("all")
    assert (len(view(cluster, "n1")), peers(cluster, "n1")) == (5, 4)
    assert (len(view(cluster, "n4")), peers(cluster, "n4")) == (4, 3)
    cluster.heal()
    cluster.sleep(10)
    assert view(cluster, "n4") == view(cluster, "n1") and peers(cluster, "n4") == 4


@pytest.mark.parametrize("command", ["join", "decommission", "remove", "replace"])
def test_a_change_waits_for_a_node_that_is_cut_off_for_less_than_the_ring_delay(command):
    cluster = filled(2, settings={"ring_delay": "5s"}, capacity=QUICK_START)
    cluster.add(join=command != "join")
    if command in ("remove", "replace"):
        cluster.stop("n5")
    cut = cluster.link("all", "n1", kind="gossip", loss=1)
    cluster.later(3, lambda: cluster.heal(cut))
    began = cluster.time
    getattr(cluster, command)("n5", **{"same_address": True} if command == "replace" else {})
    assert 3 < cluster.time - began < 8
    assert view(cluster, "n1") == view(cluster, "n2") and is_complete(cluster)


def test_a_node_whose_known_peers_have_all_left_finds_the_new_ones():
    cluster = filled(1, nodes=2)
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    cluster.stop("n2")
    cluster.add()
    cluster.decommission("n1", force=True)
    cluster.start("n2")
    cluster.sleep(10)
    assert [(node.name, node.state) for node in cluster.status(node="n2")] == [("n2", "up"), ("n3", "up")]


@pytest.mark.parametrize("factor", [1, 2])
def test_a_node_moves_with_its_data(factor):
    cluster = launch(factor, "(k int PRIMARY KEY, v int)", nodes=4, num_tokens=1)
    for key in KEYS:
        cluster.execute(WRITE, (0, key), consistency="ALL")
    before = replicas(cluster)
    token = cluster.endpoints["n3"].member.tokens[0] - 2**60
    assert cluster.move("n1", token).streamed.partitions > 0
    cluster.cleanup()
    assert replicas(cluster) != before and is_complete(cluster)
    assert cluster.status(node="n2")[0].tokens == cluster.endpoints["n1"].member.tokens == (token,)
    with pytest.raises(ClusterError, match="belongs to n1"):
        cluster.move("n2", token)
    with pytest.raises(ClusterError, match="more than one token"):
        filled().move("n1", 5)


def test_a_new_datacenter_is_empty_until_it_is_rebuilt():
    cluster = filled({"dc1": 2}, datacenters={"dc1": {"a": 2}})
    assert cluster.add(datacenter="dc2", bootstrap=False).streamed.partitions == 0
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 2, 'dc2': 1}"
    )
    assert cluster.execute("SELECT k FROM t", node="n3", consistency="LOCAL_ONE") == []
    for source, complaint in ("dc9", "no datacenter 'dc9'"), ("dc2", "no other replica in dc2"):
        with pytest.raises(ClusterError, match=complaint):
            cluster.rebuild("n3", source=source)
    assert cluster.rebuild("n3", source="dc1").streamed.partitions == len(KEYS)
    assert is_complete(cluster)

    cluster.kill("n3", power_loss=True)
    cluster.start("n3")
    again = cluster.rebuild("n3").streamed
    assert again.partitions == 0 and again.skipped_ranges > 0
    cluster.disk("n3", wipe=True)
    assert cluster.rebuild("n3").streamed.partitions == len(KEYS)


def test_a_node_that_joins_later_coordinates_but_owns_nothing():
    cluster = filled(2)
    assert cluster.add(join=False).awaits_join
    cluster.stop("n5")
    cluster.start("n5")
    assert (view(cluster, "n1")["n5"], peers(cluster, "n1")) == ("gossip-only", 3)
    assert len(cluster.execute("SELECT k FROM t", node="n5")) == len(KEYS)
    assert cluster.join("n5").streamed.partitions > 0
    assert peers(cluster, "n1") == 4 and is_complete(cluster)
    with pytest.raises(ClusterError, match="joined the ring already"):
        cluster.join("n5")


@pytest.mark.parametrize(
    ("options", "status"), [({"join": False}, "gossip-only"), ({"write_survey": True}, "joining")]
)
def test_a_node_that_awaits_join_still_does_after_losing_its_disk(options, status):
    cluster = filled(2)
    cluster.add(**options)
    cluster.disk("n5", lose=True)
    cluster.heal()
    assert view(cluster, "n1")["n5"] == status
    with pytest.raises(ClusterError, match="n5 has not joined the ring"):
        cluster.move("n5", 5)
    cluster.join("n5")
    assert is_complete(cluster)


def test_a_resumed_bootstrap_streams_only_what_it_lacks():
    cluster, twin = filled(2), filled(2)
    with twin.events() as events:
        whole = twin.add().streamed.partitions
    *_, last = (event.details["source"] for event in of_kind(events, "streamed"))
    cluster.add(join=False)
    cluster.link(last, "n5", kind="stream", loss=1)
    with pytest.raises(ClusterError, match="resume-bootstrap n5"):
        cluster.join("n5")
    cluster.heal()
    assert view(cluster, "n1")["n5"] == "joining"
    assert 0 < cluster.resume_bootstrap("n5").streamed.partitions < whole
    assert is_complete(cluster)


def test_two_nodes_bootstrap_at_once_only_without_consistent_range_movement():
    cluster = filled(2)
    cluster.add(write_survey=True)
    with pytest.raises(ClusterError, match="n6 cannot bootstrap while n5 is joining"):
        cluster.add()
    assert "n6" not in cluster.nodes
    cluster.add(settings={"consistent_range_movement": False})
    cluster.join("n5")
    assert is_complete(cluster)


def test_a_dead_joiner_holds_up_writes_until_it_is_forgotten():
    cluster = filled(1, nodes=1)
    cluster.add(write_survey=True)
    cluster.stop("n2")
    cluster.sleep(40)  # A joining node stops in silence, and so must be convicted.
    with pytest.raises(errors.Unavailable):
        [cluster.execute(WRITE, (1, key)) for key in KEYS]
    cluster.sleep(302)
    assert list(view(cluster, "n1")) == ["n1"]
    [cluster.execute(WRITE, (2, key)) for key in KEYS]
    cluster.start("n2")
    cluster.join("n2")
    assert values(cluster) == dict.fromkeys(KEYS, 2)


def test_a_restart_calls_off_a_decommission():
    cluster = filled()
    cluster.link("all", "all", kind="stream", delay="20ms")
    with (
        at_first_range(lambda: cluster.kill("n4")) as progress,
        pytest.raises(ClusterError, match="still leaving"),
    ):
        cluster.decommission("n4", progress=progress)
    assert view(cluster, "n1")["n4"] == "leaving"
    cluster.start("n4")
    assert set(view(cluster, "n1").values()) == {"normal"}


def test_a_leaver_whose_command_has_gone_leaves_all_the_same():
    cluster = filled(1)
    cluster.link("all", "all", kind="stream", delay="20ms")

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cluster.later(0.03, interrupt)
        cluster.decommission("n4")
    cluster.sleep(5)
    assert list(view(cluster, "n1")) == ["n1", "n2", "n3"] and values(cluster) == ALL_THERE
    cluster.heal()
    assert cluster.nodes == ["n1", "n2", "n3"]


def test_a_replacement_waits_for_conviction_and_copies_one_replica_which_may_be_stale():
    cluster = filled(3, nodes=3)
    with without(cluster, "n1"):
        cluster.execute(WRITE, (1, 1), consistency="QUORUM")
    with without(cluster, "n2"):
        cluster.execute(WRITE, (1, 2), consistency="QUORUM")
    cluster.kill("n3")
    began = cluster.time
    assert cluster.replace("n3").streamed.partitions == len(KEYS)
    assert cluster.time - began > 15
    held = cluster.execute("SELECT v FROM t WHERE k IN (1, 2)", node="n4", consistency="ONE")
    assert [row.v for row in held] != [1, 1]


def test_a_node_that_lost_its_disk_must_be_replaced_and_counts_as_down_meanwhile():
    cluster = filled(3, nodes=3, settings=HINTS)
    cluster.disk("n3", lose=True)
    with pytest.raises(ClusterError, match=r"n3 cannot start: .*replace n3 --same-address"):
        cluster.start("n3")
    cluster.link("all", "n3", kind="stream", delay="50ms")
    seen = []
    with at_first_range(lambda: seen.append(cluster.status(node="n1")[2])) as progress:
        assert cluster.replace("n3", same_address=True, progress=progress).joined == "n3"
    assert [(node.up, node.status) for node in seen] == [(False, "hibernating")]
    assert (
        cluster.nodes == ["n1", "n2", "n3"] and values(cluster, "ALL") == ALL_THERE and is_complete(cluster)
    )
    cluster.disk("n1", lose=True)
    cluster.heal()
    assert is_complete(cluster)


def test_a_replacement_at_the_same_address_that_failed_is_called_off_by_remove():
    cluster = filled(2)
    cluster.stop("n3")
    cluster.link("all", "n3", kind="stream", loss=1)
    with pytest.raises(ClusterError, match="n3 has not joined"):
        cluster.replace("n3", same_address=True)
    with pytest.raises(ClusterError, match="stop it, and `remove` it"):
        cluster.decommission("n3", force=True)
    cluster.stop("n3")
    cluster.remove("n3")
    assert "n3" not in view(cluster, "n1") and is_complete(cluster)


def test_a_replacement_resumes_once_repair_has_dropped_the_corrupt_blocks_of_its_sources():
    cluster = filled(3, nodes=3)
    cluster.stop("n3")
    cluster.disk(["n1", "n2"], corrupt=True)
    with pytest.raises(ClusterError, match="cannot read or store the data"):
        cluster.replace("n3", same_address=True)
    with pytest.raises(ClusterError, match="corrupt blocks were dropped on n1, n2"):
        cluster.repair()
    cluster.resume_bootstrap("n3")
    assert view(cluster, "n1")["n3"] == "normal"


def test_a_wiped_node_keeps_the_tokens_that_it_joined_with():
    cluster = filled(2)
    cluster.add()
    cluster.disk("n5", wipe=True)
    assert not is_complete(cluster)
    cluster.repair()
    assert is_complete(cluster)


def test_the_nodes_of_a_new_cluster_start_one_at_a_time():
    cluster = launch(2, "(k int PRIMARY KEY, v int)", nodes=4, up=["n2"])
    assert list(view(cluster, "n2")) == ["n2"]
    for key in KEYS:
        cluster.execute(WRITE, (0, key), consistency="ONE")
    cluster.up("n4")
    assert list(view(cluster, "n2")) == ["n2", "n4"]
    cluster.up()
    assert is_complete(cluster) and len(view(cluster, "n1")) == 4


def test_a_node_that_left_unheard_can_be_removed():
    cluster = filled(2, nodes=2)
    cluster.link("n1", "n2", kind="gossip", loss=1)
    cluster.decommission("n1", force=True)
    assert [(node.name, node.state) for node in cluster.status()] == [("n1", "down"), ("n2", "up")]
    cluster.remove("n1")
    assert list(view(cluster, "n2")) == ["n2"] and values(cluster, "ONE") == ALL_THERE


def test_a_removed_node_rejoins_with_its_old_data_once_it_restarts_and_is_heard():
    cluster = filled(1, nodes=3)
    cluster.kill("n3")
    cluster.remove("n3", keep=True)
    assert len(values(cluster)) < len(KEYS) and list(view(cluster, "n1")) == ["n1", "n2"]
    assert [node.state for node in cluster.status()] == ["up", "up", "down"]
    cluster.partition("n3")
    cluster.start("n3")
    assert list(view(cluster, "n1")) == ["n1", "n2"]
    cluster.heal()
    cluster.sleep(5)
    cluster.kill("all", power_loss=True)
    cluster.start("all")
    assert view(cluster, "n1") == view(cluster, "n3") == dict.fromkeys(["n1", "n2", "n3"], "normal")
    assert values(cluster) == ALL_THERE

    cluster.stop("n3")
    cluster.remove("n3", keep=True)
    cluster.heal()
    assert values(cluster) == ALL_THERE
    cluster.stop("n3")
    cluster.remove("n3", keep=True)
    cluster.remove("n3")
    assert cluster.nodes == ["n1", "n2"]


def test_a_removed_node_stays_out_until_it_restarts_and_if_its_tokens_are_taken():
    ring = Simulation(nodes=3).membership
    _, n2, n3 = ring.entries.values()
    ring = ring.with_entries(replace(n3.becomes(Status.REMOVED), last_generation=100))
    assert ring.rejoined_by(n3, 100) is None
    assert ring.rejoined_by(n3, 200).status("n3") is Status.NORMAL
    taken = ring.with_entries(n2.becomes(Status.NORMAL, tokens=n3.endpoint.member.tokens[:1]))
    assert taken.rejoined_by(n3, 200) is None


def test_only_a_normal_node_or_one_that_started_outside_the_ring_may_disable_gossip():
    cluster = filled(1, nodes=2)
    cluster.add(join=False)
    assert cluster.disable("gossip", "n3")
    cluster.link("n2", "n1", kind="stream", loss=1)
    with pytest.raises(ClusterError, match="still leaving"):
        cluster.decommission("n2", force=True)
    with pytest.raises(ClusterError, match="n2 is leaving, and only a normal node"):
        cluster.disable("gossip", "n2")


def test_a_node_that_stops_before_it_has_joined_tells_nobody():
    cluster = filled()
    cluster.add(write_survey=True)
    cluster.stop(joiner := cluster.nodes[-1])
    assert [node.up for node in cluster.status(node="n1") if node.name == joiner] == [True]
