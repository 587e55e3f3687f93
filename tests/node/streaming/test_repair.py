"""Repair makes replicas agree, whatever they differ in, and streams nothing else."""

from random import Random

import pytest

from ringlab import ClusterError, errors
from tests.support.simulated import held_by, launch, of_kind, without

TABLE = "(k int, c int, v text, w int, PRIMARY KEY (k, c))"
EVERYTHING = "SELECT k, c, v, w, writetime(v) FROM t"


def filled(keys=30, rows=3, replication=3, **options):
    cluster = launch(replication, TABLE, num_tokens=4, **options)
    fill(cluster, range(keys), range(rows), "ALL")
    return cluster


def fill(cluster, keys, rows, level="ONE", value="old"):
    insert = "INSERT INTO t (k, c, v, w) VALUES (?, ?, ?, 0)"
    for write in [cluster.submit(insert, (k, c, value), consistency=level) for k in keys for c in rows]:
        write.result()


def disagreeing(cluster, keys):
    return [key for key in keys if not cluster.replicas("ks.t", key).agree]


@pytest.mark.parametrize("stale", ["n1", "n2"])
@pytest.mark.parametrize(
    "missed",
    [
        "INSERT INTO t (k, c) VALUES (7, 9)",
        "UPDATE t SET v = 'new' WHERE k = 7 AND c = 1",
        "UPDATE t SET v = 'old' WHERE k = 7 AND c = 1",
        "UPDATE t USING TTL 1000 SET v = 'new' WHERE k = 7 AND c = 1",
        "UPDATE t USING TTL 1 SET v = 'new' WHERE k = 7 AND c = 1",
        "DELETE v FROM t WHERE k = 7 AND c = 1",
        "DELETE FROM t WHERE k = 7 AND c = 1",
        "DELETE FROM t WHERE k = 7 AND c > 0",
        "DELETE FROM t WHERE k = 7",
    ],
)
def test_each_kind_of_difference_is_mended_and_nothing_else_is_streamed(missed, stale):
    cluster = filled(keys=10)
    with without(cluster, stale):
        cluster.execute(missed)
        cluster.sleep(2)
        expected = cluster.execute(EVERYTHING)
    cluster.compact(node="n2")
    assert disagreeing(cluster, range(10)) == [7]
    assert cluster.repair().partitions == 4  # The stale replica exchanges it with each of the others.
    assert held_by(cluster, stale, EVERYTHING) == expected
    assert cluster.repair().bytes == 0


@pytest.mark.parametrize("seed", range(4))
def test_replicas_that_each_missed_something_converge(seed):
    random = Random(seed)
    cluster = filled(replication={"dc1": 2, "dc2": 2}, datacenters={"dc1": {"a": 2, "b": 1}, "dc2": {"a": 2}})
    for away in cluster.nodes:
        with without(cluster, away):
            for _ in range(15):
                k, c = random.randrange(40), random.randrange(4)
                change = ["UPDATE t SET w = 1", "DELETE v FROM t", "DELETE FROM t"][random.randrange(3)]
                cluster.execute(f"{change} WHERE k = {k} AND c = {c}", consistency="ONE")
                cluster.execute(f"DELETE FROM t WHERE k = {k} AND c < {c - 1}", consistency="ONE")
            cluster.flush(node=random.choice([node for node in cluster.nodes if node != away]))
    assert disagreeing(cluster, range(40))
    cluster.repair()
    assert disagreeing(cluster, range(40)) == []
    assert cluster.repair().bytes == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_wide_partition_compares_equal_however_it_is_stored(seed):
    random = Random(seed)
    cluster = filled(keys=0, seed=seed)
    for part in range(4):
        fill(cluster, [1], range(part, 600, 4), "ALL", "x" * random.randrange(300, 1_500))
        for start in random.sample(range(600), 10):
            bounds = f"c > {start} AND c <= {start + random.randrange(1, 20)}"
            cluster.execute(f"DELETE FROM t WHERE k = 1 AND {bounds}", consistency="ALL")
        cluster.flush(node="n2")
    cluster.compact(node="n3")
    assert cluster.repair().bytes == 0

    with without(cluster, "n2"):
        cluster.execute("DELETE FROM t WHERE k = 1 AND c > 100 AND c < 200")
        fill(cluster, [1], [0, 599, 600])
        expected = cluster.execute(EVERYTHING)
    assert cluster.repair().partitions > 2
    assert held_by(cluster, "n2", EVERYTHING) == expected
    assert cluster.repair().bytes == 0


def test_tombstones_past_gc_grace_are_no_difference():
    cluster = filled()
    cluster.execute("DELETE FROM t WHERE k IN (1, 2)", consistency="ALL")
    cluster.execute("UPDATE t USING TTL 5 SET v = 'brief' WHERE k = 3 AND c = 0", consistency="ALL")
    for wait in ("1m", "11d"):
        cluster.advance(wait)
        cluster.compact(node="n1")
        assert cluster.repair().bytes == 0


@pytest.mark.parametrize("node", [None, "n2"])
def test_a_wiped_disk_is_refilled_by_each_of_the_others(node):
    cluster = filled()
    expected = cluster.execute(EVERYTHING)
    cluster.disk("n2", wipe=True)
    assert cluster.repair(node=node).partitions == 60
    assert held_by(cluster, "n2", EVERYTHING) == expected


def test_a_raised_factor_is_filled():
    cluster = filled(replication=1)
    expected = cluster.execute(EVERYTHING)
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    assert cluster.repair("ks").partitions == 60
    assert [held_by(cluster, node, EVERYTHING) for node in cluster.nodes] == [expected] * 3


@pytest.mark.parametrize("node", [None, "n1", "n2"])
def test_a_corrupt_block_is_refilled_whichever_node_is_repaired(node):
    cluster = filled(replication=2, nodes=4)
    cluster.disk("n2", corrupt=True)
    with pytest.raises(errors.ReadFailure):
        cluster.execute(EVERYTHING, consistency="ALL")
    assert cluster.repair(node=node).corrupt_blocks == 1
    assert disagreeing(cluster, range(30)) == []


def test_a_repair_that_fails_after_dropping_blocks_says_so():
    cluster = filled()
    cluster.disk("n2", corrupt=True)
    cluster.partition("n3")
    with pytest.raises(ClusterError, match="corrupt blocks were dropped on n2, so repair again"):
        cluster.repair()


def test_only_the_named_table_is_repaired():
    cluster = filled()
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
    with without(cluster, "n3"):
        fill(cluster, [1], [1])
        cluster.execute("INSERT INTO u (k) VALUES (1)")
    cluster.repair("ks.u")
    assert cluster.replicas("ks.u", 1).agree
    assert disagreeing(cluster, [1]) == [1]


@pytest.mark.parametrize(
    ("fault", "node", "complaint"),
    [
        (lambda cluster: cluster.kill("n3"), None, "n3 is not running, and repair needs it"),
        (lambda cluster: cluster.stop("n3"), "n1", "repair needs every replica, and n1 sees n3 as down"),
        (lambda cluster: cluster.pause("n3"), "n1", "n1 gets no answer from n3"),
        (lambda cluster: cluster.partition("n3"), None, "n1 gets no answer from n3"),
        (lambda cluster: cluster.disk("n3", full=True), None, "n3 cannot read or store the data"),
        (lambda cluster: cluster.later(0.02, lambda: cluster.pause("n3")), None, "no answer from n3"),
    ],
)
def test_repair_fails_clearly_without_a_replica_and_works_afterwards(fault, node, complaint):
    # By the default policy, the write of the repair's history would stop a node whose disk is full.
    cluster = filled(settings={"commit_failure_policy": "ignore"})
    cluster.disk("n3", wipe=True)
    cluster.link("all", "all", kind="repair", delay="10ms")
    fault(cluster)
    with pytest.raises(ClusterError, match=complaint):
        cluster.repair(node=node)
    cluster.heal()
    cluster.sleep(5)
    cluster.repair()
    assert disagreeing(cluster, range(30)) == []


@pytest.mark.parametrize("seed", range(5))
def test_repair_survives_a_bad_network(seed):
    cluster = filled(seed=seed)
    cluster.disk("n3", wipe=True)
    cluster.link("all", "all", kind="repair,stream", loss=0.3, duplicate=0.3, reorder=0.3)
    with cluster.events() as events:
        assert cluster.repair().partitions == 60
    assert of_kind(events, "dropped")
    assert disagreeing(cluster, range(30)) == []


def test_large_rows_travel_a_few_at_a_time():
    cluster = filled(keys=0, tokens={"n1": [1], "n2": [2], "n3": [3]})
    with without(cluster, "n3"):
        fill(cluster, range(20), [0], value="x" * 500_000)
    with cluster.events() as events:
        assert cluster.repair().partitions == 40
    assert max(event.details["size"] for event in of_kind(events, "sent")) < 1_000_000


@pytest.mark.parametrize("stale", ["n1", "n2", "n3"])
@pytest.mark.parametrize("one_has_compacted", [False, True])
def test_a_tombstone_past_gc_grace_reaches_the_replica_that_missed_it(stale, one_has_compacted):
    cluster = launch(table="(k int PRIMARY KEY)")
    cluster.execute(
        "ALTER TABLE t WITH compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}"
    )
    for key in range(10):
        cluster.execute("INSERT INTO t (k) VALUES (?)", [key], consistency="ALL")
    with without(cluster, stale):
        cluster.execute("DELETE FROM t WHERE k IN ?", [list(range(10))], consistency="QUORUM")
    cluster.advance("11d")
    if one_has_compacted:
        cluster.compact(node=(purged := next(node for node in cluster.nodes if node != stale)))
        # The stale replica sends its rows to both others, and one has no tombstone left to hide them.
        cluster.repair()
        assert len(held_by(cluster, purged, "SELECT * FROM t")) == 10
    cluster.repair()
    assert [held_by(cluster, node, "SELECT * FROM t") for node in cluster.nodes] == [[], [], []]


def test_a_repair_just_after_a_partition_covers_a_table_that_one_node_has_yet_to_hear_of():
    cluster = launch()
    cluster.partition("n3")
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
    for key in range(20):
        cluster.execute("INSERT INTO u (k) VALUES (?)", [key], consistency="QUORUM")
    cluster.heal()
    cluster.repair(node="n3")
    assert held_by(cluster, "n3", "SELECT count(*) FROM u") == [(20,)]
