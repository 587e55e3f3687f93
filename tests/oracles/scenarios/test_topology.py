"""Nodes that join, leave and move, and what each node believes meanwhile."""

import pytest

from ringlab import ClusterError
from tests.oracles.scenarios.worlds import error_of, replicated

KEYS = range(12)
THREE = dict.fromkeys(["n1", "n2", "n3"], "normal")


def fill(cluster):
    with cluster.unrecorded():
        for k in KEYS:
            cluster.write("plum", "ALL", k=k)


def keys(cluster, level, via="n1"):
    return sorted(row.k for row in cluster.cql("SELECT k FROM ks.t", level, via=via))


def peers(cluster, node):
    return cluster.cql("SELECT count(*) FROM system.peers", via=node)[0].count


def owned_by(cluster, node):
    with cluster.unrecorded():
        return [k for k in KEYS if node in cluster.where("ks.t", k).replicas]


def test_a_pending_replica_is_waited_for_and_views_of_its_join_differ_across_a_partition(launch):
    cluster = launch()
    fill(cluster)
    cluster.add(write_survey=True)
    assert cluster.ring_seen_by("n1") == THREE | {"n4": "joining"}
    with cluster.missed_by("n2", "n3", "n4"), cluster.unrecorded():
        errors = [error_of(cluster.write, "pear", "QUORUM", k=k) for k in KEYS[:3]]
    assert 3 in cluster.note("block_for", [error.block_for for error in errors])

    cluster.partition("n3")
    cluster.join("n4")
    assert (cluster.ring_seen_by("n1")["n4"], peers(cluster, "n1")) == ("normal", 3)
    assert (cluster.ring_seen_by("n3")["n4"], peers(cluster, "n3")) == ("joining", 2)

    cluster.heal()
    cluster.until(lambda: cluster.ring_seen_by("n3")["n4"] == "normal")
    assert cluster.until(lambda: peers(cluster, "n3") == 3)


def test_a_second_node_may_not_bootstrap_while_one_is_joining(launch):
    cluster = launch()
    cluster.add(write_survey=True)
    with pytest.raises(ClusterError, match=r"(?i)cannot bootstrap while"):
        cluster.add()
    assert cluster.ring_seen_by("n1") == THREE | {"n4": "joining"}


def test_a_node_that_joins_later_coordinates_meanwhile_and_can_resume_a_failed_bootstrap(launch):
    cluster = launch(replication=1)
    fill(cluster)
    cluster.add(join=False)
    assert cluster.ring_seen_by("n1") == THREE
    assert keys(cluster, "ONE", via="n4") == list(KEYS)

    cluster.link("n1,n2,n3", "n4", kind="stream", loss=1)
    with pytest.raises(ClusterError):
        cluster.join("n4")
    assert cluster.ring_seen_by("n1") == THREE | {"n4": "joining"}

    cluster.heal()
    cluster.resume_bootstrap("n4")
    assert cluster.note("on n4", owned_by(cluster, "n4"))
    assert keys(cluster, "ONE") == list(KEYS)


def test_a_new_datacenter_answers_with_nothing_until_it_is_rebuilt(launch):
    cluster = launch(replication={"datacenter1": 3})
    fill(cluster)
    cluster.add(datacenter="dc2", bootstrap=False)
    cluster.cql(f"ALTER KEYSPACE ks WITH {replicated({'datacenter1': 3, 'dc2': 1})}")
    assert keys(cluster, "LOCAL_QUORUM", via="n4") == []

    with pytest.raises(ClusterError):
        cluster.rebuild("n4", source="dc9")
    cluster.rebuild("n4", source="datacenter1")
    assert keys(cluster, "LOCAL_QUORUM", via="n4") == list(KEYS)


def test_a_node_moves_with_its_data_and_three_nodes_shrink_to_two_only_by_force(launch):
    cluster = launch(replication=1, num_tokens=1, tokens={"n1": [-(2**62)], "n2": [0], "n3": [2**62]})
    fill(cluster)
    before = cluster.note("on n2", owned_by(cluster, "n2"))
    with pytest.raises(ClusterError):
        cluster.move("n2", 2**62)
    cluster.move("n2", 2**63 - 2)
    assert cluster.note("on n2", owned_by(cluster, "n2")) != before
    assert keys(cluster, "ONE") == list(KEYS)

    with pytest.raises(ClusterError, match="system_distributed"):
        cluster.decommission("n3")
    cluster.decommission("n3", force=True)
    assert keys(cluster, "ONE") == list(KEYS)


def test_the_hints_for_a_removed_node_are_deleted(launch):
    cluster = launch(replication=1, hinted_handoff_enabled=True)
    k = owned_by(cluster, "n3")[0]
    cluster.stop("n3")
    cluster.write("plum", "ANY", k=k)
    cluster.remove("n3")
    assert cluster.ring_seen_by("n2") == {"n1": "normal", "n2": "normal"}
    cluster.sleep(12)  # Hints are delivered every ten seconds.
    assert cluster.read("ONE", k=k) is None


def test_a_node_that_lost_its_disk_starts_only_as_a_replacement_which_copies_one_replica(launch):
    cluster = launch()
    with cluster.missed_by("n1"):
        cluster.write("plum", "QUORUM", c=1, via="n2")
    with cluster.missed_by("n2"):
        cluster.write("pear", "QUORUM", c=2)
    cluster.stop("n3")
    cluster.lose_disk("n3")
    with pytest.raises(ClusterError, match="already"):
        cluster.start("n3")

    cluster.replace("n3", same_address=True)
    assert cluster.ring_seen_by("n1") == THREE
    # Both writes were acknowledged at QUORUM, and one of them now has a single copy.
    assert cluster.cql("SELECT count(*) FROM ks.t WHERE k = 1", via="n3")[0].count == 1


def test_two_nodes_bootstrap_at_once_without_consistent_range_movement(launch):
    cluster = launch(replication=2)
    fill(cluster)
    cluster.add(write_survey=True)
    cluster.add(settings={"consistent_range_movement": False})
    assert cluster.ring_seen_by("n1") == THREE | {"n4": "joining", "n5": "normal"}
    cluster.join("n4")
    assert keys(cluster, "ALL") == list(KEYS)


def test_a_node_whose_decommission_failed_is_leaving_until_it_restarts(launch):
    cluster = launch(replication=1)
    fill(cluster)
    cluster.link("n3", "n1,n2", kind="stream", loss=1)
    with pytest.raises(ClusterError):
        cluster.decommission("n3", force=True)
    cluster.heal()
    assert cluster.ring_seen_by("n1") == THREE | {"n3": "leaving"}
    assert keys(cluster, "ONE") == list(KEYS)

    cluster.stop("n3")
    cluster.start("n3")
    cluster.until(lambda: cluster.ring_seen_by("n1") == THREE)


def test_a_replacement_does_not_get_the_proposals_that_the_dead_node_accepted(launch):
    cluster = launch()
    # n1 and n2 accept, but n1 never hears that n2 has, so nobody commits.
    cluster.link("n1", "n3", kind="paxos", loss=1)
    cluster.link("n2", "n1", kind="paxos_propose", loss=1)
    with cluster.unrecorded():
        claim = "INSERT INTO ks.t (k, c, v) VALUES (1, 1, 'plum') IF NOT EXISTS"
        assert error_of(cluster.cql, claim, "QUORUM")
    cluster.heal()
    cluster.stop("n2")
    cluster.replace("n2")
    assert cluster.ring_seen_by("n3") == dict.fromkeys(["n1", "n3", "n4"], "normal")

    cluster.stop("n1")
    assert cluster.read("SERIAL", via="n3") is None


def test_a_removal_goes_on_without_a_failed_stream_and_the_removed_node_can_rejoin(launch):
    cluster = launch(replication=2)
    fill(cluster)
    cluster.stop("n3")
    broken = cluster.link("n1", "n2", kind="stream", loss=1, both_ways=True)
    kept_by_n1 = owned_by(cluster, "n1")
    cluster.remove("n3", keep=True)
    cluster.heal(broken)
    assert cluster.ring_seen_by("n1") == {"n1": "normal", "n2": "normal"}
    assert keys(cluster, "ONE") == kept_by_n1 != list(KEYS)

    cluster.start("n3")
    cluster.until(lambda: cluster.ring_seen_by("n1") == cluster.ring_seen_by("n2") == THREE)
    assert keys(cluster, "ALL") == list(KEYS)


def test_a_range_with_no_live_replica_stops_a_replacement_but_not_a_removal(launch):
    cluster = launch(replication=2)
    fill(cluster)
    kept_by_n1 = owned_by(cluster, "n1")
    cluster.stop("n2", "n3")
    with pytest.raises(ClusterError, match=r"sufficient sources|needs data from n2"):
        cluster.replace("n3")
    cluster.remove("n3")
    assert "n3" not in cluster.ring_seen_by("n1")
    assert keys(cluster, "ONE") == kept_by_n1 != list(KEYS)


def test_a_rebuild_skips_what_was_streamed_before_and_a_joining_node_keeps_gossiping(launch):
    cluster = launch(replication={"datacenter1": 3})
    cluster.add(datacenter="dc2", bootstrap=False)
    cluster.cql(f"ALTER KEYSPACE ks WITH {replicated({'datacenter1': 3, 'dc2': 1})}")
    cluster.rebuild("n4", source="datacenter1")
    with cluster.missed_by("n4"):
        cluster.write("plum", "LOCAL_QUORUM")
    cluster.rebuild("n4", source="datacenter1")
    assert cluster.read("LOCAL_ONE", via="n4") is None

    cluster.add(datacenter="datacenter1", write_survey=True)
    with pytest.raises(ClusterError, match="normal"):
        cluster.disable("gossip", "n5")
