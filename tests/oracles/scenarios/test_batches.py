"""What the batch log adds to a batch."""

import pytest

from ringlab import Simulation
from ringlab.model.errors import InvalidRequest, Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import HINT_ROUNDS, assert_error, error_of, replicated

KEYS = range(8)
REPLAY = 33  # Seconds: a node's first replay, and one timeout for silent replicas.


def batch(kind="", keys=KEYS):
    inserts = "".join(f"INSERT INTO ks.t (k, c, v) VALUES ({k}, 1, 'plum'); " for k in keys)
    return f"BEGIN {kind} BATCH {inserts}APPLY BATCH"


def written(cluster, via="n1"):
    return sorted(row.k for row in cluster.cql("SELECT k FROM ks.t", via=via))


def nodes_with(events, kind):
    return sorted(event.node for event in events if event.kind == kind)


@pytest.mark.parametrize(("kind", "write_type"), [("", "BATCH"), ("UNLOGGED", "UNLOGGED_BATCH")])
def test_only_a_logged_batch_that_was_half_applied_is_finished(launch, kind, write_type):
    cluster = launch(replication=1)
    cluster.link("n1", "n2", kind="mutation", loss=1)
    assert_error(error_of(cluster.cql, batch(kind)), WriteTimeout, "ONE", write_type=write_type)
    assert 0 < len(half := written(cluster)) < len(KEYS)

    assert cluster.settle()
    assert written(cluster) == (half if kind else list(KEYS))


def test_the_batch_log_outlives_the_coordinator_and_a_power_cut(simulate):
    cluster = simulate()
    cluster.link("n1", "n2,n3", kind="mutation", loss=1)
    cluster.submit(batch(), node="n1", consistency="QUORUM")
    cluster.sleep("500ms")
    cluster.kill("all", power_loss=True)
    cluster.start("n2,n3")
    assert written(cluster, "n2") == []

    cluster.sleep(REPLAY)
    assert written(cluster, "n2") == written(cluster, "n3") == list(KEYS)


def test_a_batch_whose_log_timed_out_may_still_be_applied(launch):
    cluster = launch()
    cluster.link("n1", "n3", kind="batchlog", loss=1)
    error = error_of(cluster.cql, batch(), "ONE")
    assert_error(error, WriteTimeout, "TWO", received=1, block_for=2, write_type="BATCH_LOG")
    assert written(cluster) == []

    assert cluster.settle()
    assert written(cluster) == list(KEYS)


def test_a_replica_that_is_down_at_the_replay_gets_hints(simulate):
    cluster = simulate()
    cluster.stop("n3")
    cluster.link("n1", "n2", kind="mutation", loss=1)
    assert_error(error_of(cluster.cql, batch(), "QUORUM"), WriteTimeout, "QUORUM", write_type="BATCH")
    cluster.sleep(REPLAY)

    cluster.start("n3")
    cluster.sleep(HINT_ROUNDS)
    assert written(cluster, "n3") == list(KEYS)


def test_a_finished_batch_is_forgotten_even_across_a_restart(simulate):
    cluster = simulate()
    with cluster.events() as events:
        cluster.cql(batch(), "QUORUM")
        cluster.sleep("100ms")
        cluster.kill("n2")
        cluster.start("n2")
        cluster.sleep(REPLAY)
    assert nodes_with(events, "batch_logged") == nodes_with(events, "batch_removed") == ["n2", "n3"]
    assert nodes_with(events, "batch_replayed") == []


def test_a_replay_does_not_undo_a_truncation(launch):
    cluster = launch()
    cluster.link("n2,n3", "n1", kind="ack", loss=1)
    assert_error(error_of(cluster.cql, batch(), "ALL"), WriteTimeout, "ALL", write_type="BATCH")
    cluster.cql("TRUNCATE ks.t")
    assert cluster.settle()
    assert written(cluster) == []


def test_a_lone_survivor_takes_only_batches_that_need_no_log(launch):
    cluster = launch()
    cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY)")
    cluster.stop("n2,n3")
    assert_error(error_of(cluster.cql, batch()), Unavailable, "TWO", required=2, alive=0)
    assert written(cluster) == []

    cluster.cql(batch(keys=[1]).replace("APPLY", "INSERT INTO ks.u (k) VALUES (1); APPLY"))
    assert written(cluster) == [row.k for row in cluster.cql("SELECT k FROM ks.u")] == [1]


def test_the_thresholds_for_batches_are_settings(launch):
    cluster = launch(
        batch_size_warn_threshold="1KiB",
        batch_size_fail_threshold="2KiB",
        unlogged_batch_across_partitions_warn_threshold=2,
    )
    assert cluster.cql(batch()).warnings == []
    assert cluster.cql(batch("UNLOGGED")).warnings[0].startswith("Unlogged batch covering 8 partitions")
    assert "threshold of 1024" in cluster.cql(batch(keys=range(20))).warnings[0]
    with pytest.raises(InvalidRequest, match="Batch too large"):
        cluster.cql(batch(keys=range(40)))


def test_a_holder_finishes_its_batches_before_it_leaves(simulate):
    cluster = simulate(replication=1)
    cluster.link("n1", "n3", kind="batchlog", loss=1)
    assert_error(error_of(cluster.cql, batch()), WriteTimeout, "TWO", write_type="BATCH_LOG")
    cluster.decommission("n2", force=True)
    assert written(cluster) == list(KEYS)


def test_the_holders_are_in_two_other_racks_of_the_datacenter():
    racks = {"east": {"rack1": 2, "rack2": 2, "rack3": 1}, "west": {"rack1": 1}}
    with Simulation(datacenters=racks, seed=1) as cluster:
        cluster.execute(f"CREATE KEYSPACE ks WITH {replicated(3)}")
        cluster.execute("CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))")
        chosen = set()
        for _ in range(12):
            with cluster.events() as events:
                cluster.execute(batch(), node="n1")
            chosen.add(tuple(nodes_with(events, "batch_logged")))
    assert chosen == {("n3", "n5"), ("n4", "n5")}
