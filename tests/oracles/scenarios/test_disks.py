"""Disks that are full or corrupt, and what periodic sync leaves in memory."""

import pytest

from ringlab import ClusterError, ConnectionLost
from ringlab.model.errors import ReadFailure, Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of

SCAN = "SELECT v FROM ks.t"
PERIODIC = {
    "commitlog_sync": "periodic",
    "commitlog_segment_size": "1MiB",
    "hints_flush_period": "1h",
    "hinted_handoff_enabled": True,
}


def refuses_clients(cluster, node):
    try:
        cluster.cql("SELECT key FROM system.local", via=node)
    except ConnectionLost:
        return True
    return False


def has_stopped_its_services(cluster, node):
    cluster.until(lambda: node not in cluster.sees_up("n1"))
    return cluster.is_running(node) and refuses_clients(cluster, node)


def fill_two_segments(cluster):
    cluster.write("the first write", "ALL", k=1)
    with cluster.unrecorded():
        for k in range(3, 9):
            cluster.write("x" * 300_000, "ALL", k=k)
    cluster.write("the last write", "ALL", k=2)
    cluster.sleep(1)


def test_by_default_a_corrupt_block_fails_its_reads_and_the_node_stays_up(launch):
    cluster = launch()
    cluster.write("plum", "ALL")
    cluster.disk("n3", corrupt="ks.t")

    assert_error(error_of(cluster.held_by, "n3"), ReadFailure, "ONE", received=0, failures=1)
    assert_error(error_of(cluster.cql, SCAN, via="n3"), ReadFailure, "ONE", received=0, failures=1)
    cluster.sleep(2)
    cluster.write("pear", "ALL", k=2, via="n3")
    assert cluster.sees_up("n1") == ["n1", "n2", "n3"]


@pytest.mark.parametrize("policy", ["stop_paranoid", "die"])
def test_a_corrupt_block_takes_a_paranoid_node_out_of_service(launch, policy):
    """No policy hears of a read of one partition whose first block is corrupt. A scan reports it."""
    cluster = launch(disk_failure_policy=policy, read_request_timeout="1s")
    cluster.write("plum", "ALL")
    cluster.disk("n3", corrupt="ks.t")
    assert_error(error_of(cluster.held_by, "n3"), ReadFailure, "ONE", received=0, failures=1)
    cluster.sleep(1)
    cluster.write("fig", "ALL", k=3, via="n3")

    with cluster.unrecorded():  # The node may end before or after it has answered.
        assert error_of(cluster.cql, SCAN, "ALL")

    if policy == "die":
        cluster.until(lambda: not cluster.is_running("n3"))
    else:
        assert has_stopped_its_services(cluster, "n3")
    cluster.heal()
    cluster.write("pear", "ALL", k=2)


def test_a_flush_to_a_full_disk_stops_the_nodes_services(launch):
    cluster = launch(commit_failure_policy="ignore")
    cluster.write("plum", "ALL")
    cluster.disk("n3", full=True)
    with pytest.raises(ClusterError):
        cluster.flush("ks.t", node="n3")

    assert has_stopped_its_services(cluster, "n3")
    assert_error(error_of(cluster.write, "pear", "ALL"), Unavailable, "ALL", required=3, alive=2)
    cluster.heal()
    assert cluster.held_by("n3") == "plum"


def test_under_best_effort_flushes_to_a_full_disk_fail_and_the_node_stays_up(launch):
    """These writes skip the commit log, so that each flush has something to write."""
    cluster = launch(disk_failure_policy="best_effort", commit_failure_policy="ignore")
    cluster.cql("ALTER KEYSPACE ks WITH durable_writes = false")
    fault = cluster.disk("n3", full=True)
    for value in ("plum", "pear"):
        cluster.write(value, "ALL")
        with pytest.raises(ClusterError):
            cluster.flush("ks.t", node="n3")
    cluster.heal(fault)

    cluster.write("fig", "ALL", k=2, via="n3")
    assert cluster.held_by("n3") == "pear"
    assert cluster.sees_up("n1") == ["n1", "n2", "n3"]


def test_a_schema_change_on_a_full_disk_stops_the_nodes_services(launch):
    cluster = launch()
    cluster.disk("n3", full=True)
    cluster.cql("ALTER TABLE ks.t ADD x int")

    assert has_stopped_its_services(cluster, "n3")


def test_writes_to_a_full_disk_stop_the_nodes_services_and_nothing_older_is_lost(launch):
    """The write is too large for the space that Cassandra's log already has, and leaves a torn record.

    Cassandra forgives that only in its last segment. So the write must not begin another: there is just one,
    and the segment's size gives the scenario a new cluster, whose log is nearly empty.
    """
    cluster = launch(disk_failure_policy="ignore", commitlog_segment_size="32MiB")
    cluster.write("plum", "ALL")
    cluster.disk("n3", full=True)
    with cluster.unrecorded():
        cluster.write("x" * 3_000_000, "QUORUM", k=2)

    assert has_stopped_its_services(cluster, "n3")
    cluster.heal()
    assert cluster.held_by("n3") == "plum"


@pytest.mark.parametrize(
    ("damage", "policy"), [("delete_sstable", "stop"), ("make_sstable_unreadable", "ignore")]
)
def test_a_node_starts_without_a_lost_sstable_and_serves_what_it_hid(launch, damage, policy):
    cluster = launch(disk_failure_policy=policy)
    for value in ("plum", "pear"):
        cluster.write(value, "ALL")
        cluster.flush()
    with cluster.without("n3"):
        getattr(cluster, damage)("n3")

    assert cluster.held_by("n3") == "plum"
    cluster.repair("ks", node="n3")
    assert cluster.held_by("n3") == "pear"


def test_under_periodic_sync_a_stalled_disk_blocks_writers_after_a_period_and_a_half(launch):
    cluster = launch(**PERIODIC)
    cluster.disable("handoff", "all")
    fault = cluster.stall_commit_log("n3")
    cluster.write("plum", "ALL")
    cluster.sleep(16)

    assert_error(error_of(cluster.write, "pear", "ALL"), WriteTimeout, "ALL", received=2, block_for=3)
    assert cluster.held_by("n3") == "plum"
    cluster.heal(fault)
    cluster.until(lambda: cluster.held_by("n3") == "pear")


def test_under_periodic_sync_a_kill_keeps_older_writes_but_loses_buffered_hints(launch):
    cluster = launch(**PERIODIC)
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1"))
    cluster.write("plum", "QUORUM")
    cluster.sleep(1)
    cluster.kill("n1")
    cluster.heal()

    assert cluster.settle()
    assert [cluster.held_by(node) for node in cluster.nodes] == ["plum", "plum", None]


def test_damage_in_the_last_segment_of_the_commit_log_costs_only_that_write(launch):
    cluster = launch(**PERIODIC)
    fill_two_segments(cluster)
    cluster.kill("n3")
    cluster.damage_commit_log("n3", "the last write")
    cluster.start("n3")

    assert [cluster.held_by("n3", k=k) for k in (1, 2)] == ["the first write", None]


def test_damage_in_an_earlier_segment_stops_the_start_whatever_the_policy(launch):
    cluster = launch(commit_failure_policy="ignore", **PERIODIC)
    fill_two_segments(cluster)
    cluster.kill("n3")
    cluster.damage_commit_log("n3", "the first write")

    with pytest.raises(ClusterError):
        cluster.start("n3")
