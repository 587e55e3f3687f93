"""Which SSTables meet and which go: compaction strategies, incremental repair, streams and snapshots."""

import pytest

from ringlab import ClusterError
from ringlab.model.errors import ConfigurationError
from tests.oracles.scenarios.worlds import replicated

KEYS = list(range(12))
SIZE_TIERED = {"class": "SizeTieredCompactionStrategy"}
HOURLY = {
    "class": "TimeWindowCompactionStrategy",
    "compaction_window_unit": "HOURS",
    "expired_sstable_check_frequency_seconds": 0,
}


def fill(cluster, level="ALL"):
    cluster.cql(f"UPDATE ks.t SET v = 'plum' WHERE k IN {tuple(KEYS)} AND c = 1", level)


def delete_all(cluster, level="ALL"):
    cluster.cql(f"DELETE FROM ks.t WHERE k IN {tuple(KEYS)}", level)


def keys_on(cluster, node):
    with cluster.unrecorded():
        keys = sorted(row.k for row in cluster.cql("SELECT k FROM ks.t", "ONE", via=node))
    return cluster.note(f"keys on {node}", keys)


def compacted_to(cluster, count, node="n1"):
    """Lets the background compactions run, and requires that they leave so many SSTables."""
    cluster.run_due_compactions()
    cluster.until(lambda: cluster.sstable_count(node) <= count)
    assert cluster.sstable_count(node) == count


def repair_incrementally(cluster):
    cluster.repair("ks", incremental=True)
    cluster.until(lambda: all("pending" not in cluster.repair_statuses(node) for node in cluster.nodes))


@pytest.mark.parametrize("late", [False, True])
def test_an_expired_window_is_dropped_unless_a_late_write_blocks_it(launch, late):
    cluster = launch(table={"compaction": HOURLY, "default_time_to_live": 3 * 3600, "gc_grace_seconds": 60})
    fill(cluster)
    cluster.flush()
    [(written,)] = cluster.cql("SELECT writetime(v) FROM ks.t WHERE k = 0", "ALL")
    cluster.advance("2h")
    fill(cluster)
    if late:
        cluster.cql(f"INSERT INTO ks.t (k, c, v) VALUES (99, 1, 'late') USING TIMESTAMP {written}", "ALL")
    cluster.flush()
    compacted_to(cluster, 2)

    cluster.advance("2h")
    compacted_to(cluster, 2 if late else 1)
    cluster.advance("2h")
    compacted_to(cluster, 0)


def test_dropping_expired_sstables_unsafely_must_first_be_allowed(launch):
    cluster = launch()
    unsafe = {"unsafe_aggressive_sstable_expiration": "true"}
    with pytest.raises(ConfigurationError, match="is requested but not allowed"):
        cluster.cql(f"ALTER TABLE ks.t WITH compaction = {HOURLY | unsafe}")
    cluster.cql(f"ALTER TABLE ks.t WITH compaction = { ({'class': 'UnifiedCompactionStrategy'} | unsafe) }")


@pytest.mark.parametrize("strategy", ["SizeTiered", "Leveled", "Unified"])
def test_an_sstable_of_tombstones_is_compacted_alone_after_the_interval(launch, strategy):
    """The unified strategy has no such compactions.

    Cassandra takes an SSTable's age from its file, which `advance` does not move. So the interval changes.
    """
    compaction = {"class": f"{strategy}CompactionStrategy", "tombstone_compaction_interval": 10**9}
    cluster = launch(table={"compaction": compaction, "gc_grace_seconds": 60})
    delete_all(cluster)
    cluster.flush()
    cluster.advance("5m")
    compacted_to(cluster, 1)
    compaction["tombstone_compaction_interval"] = 0
    cluster.cql(f"ALTER TABLE ks.t WITH compaction = {compaction}")
    compacted_to(cluster, int(strategy == "Unified"))


def test_a_tombstone_in_level_0_does_not_meet_data_in_level_1(launch):
    cluster = launch(table={"compaction": {"class": "LeveledCompactionStrategy"}, "gc_grace_seconds": 60})
    for _ in range(2):
        fill(cluster)
        cluster.flush()
    compacted_to(cluster, 1)
    assert cluster.sstable_levels("n1") == [0]
    cluster.compact()
    assert cluster.sstable_levels("n1") == [1]

    for _ in range(2):
        delete_all(cluster)
        cluster.advance("5m")
        cluster.flush()
    compacted_to(cluster, 2)
    assert cluster.sstable_levels("n1") == [0, 1]
    cluster.compact()
    assert cluster.sstable_count("n1") == 0


def test_a_level_that_is_too_large_pushes_sstables_into_the_next(launch):
    """Four partitions fill an SSTable. Level 1 has room for one of those, and level 2 for three."""
    compaction = {"class": "LeveledCompactionStrategy", "sstable_size_in_mb": 1, "fanout_size": 2}
    cluster = launch(table={"compaction": compaction, "compression": {"enabled": "false"}})
    cluster.disable("autocompaction", "all")
    for keys in (range(10), range(10, 20)):
        with cluster.unrecorded():
            for k in keys:
                cluster.write("x" * 300_000, "ALL", k=k)
        cluster.flush()

    cluster.run_due_compactions()
    cluster.until(lambda: cluster.sstable_levels("n1") == [1, 2, 2, 2, 3])
    assert cluster.sstable_levels("n1") == [1, 2, 2, 2, 3]


def test_unified_shards_divide_the_nodes_own_ranges(launch):
    """Each count is that of the shards into which the node's keys fall."""
    compaction = {"class": "UnifiedCompactionStrategy", "min_sstable_size": "0B", "base_shard_count": 8}
    cluster = launch(replication=1, table={"compaction": compaction})
    cluster.cql(f"UPDATE ks.t SET v = 'plum' WHERE k IN {tuple(range(24))} AND c = 1")
    cluster.flush()
    assert all(1 < cluster.sstable_count(node) <= 8 for node in cluster.nodes)


@pytest.mark.parametrize(
    ("scaling", "counts"), [("T4", [1, 2, 3, 1]), ("L10", [1, 1, 1, 1])], ids=["T4", "L10"]
)
def test_unified_compaction_merges_at_its_threshold(launch, scaling, counts):
    cluster = launch(
        table={"compaction": {"class": "UnifiedCompactionStrategy", "scaling_parameters": scaling}}
    )
    for count in counts:
        fill(cluster)
        cluster.flush()
        compacted_to(cluster, count)


def test_repair_streams_old_data_into_its_own_time_window(launch):
    cluster = launch(table={"compaction": HOURLY})
    with cluster.missed_by("n3"):
        for c in range(2):
            cluster.write("plum", "QUORUM", c=c)
            cluster.flush()
            cluster.advance("2h")
    cluster.repair("ks", node="n1")
    compacted_to(cluster, 3, "n3")  # Each source sent two. Only the older window is merged at two.


def test_a_primary_range_repair_mends_only_that_share_of_the_ring(launch):
    cluster = launch()
    with cluster.missed_by("n3"):
        fill(cluster, "QUORUM")
    with cluster.unrecorded():
        primary = [k for k in KEYS if cluster.where("ks.t", k).replicas[0] == "n1"]
    cluster.repair("ks", node="n1", primary_range=True)
    assert [] != keys_on(cluster, "n3") == primary != KEYS


def test_repair_spreads_an_old_tombstone_and_the_data_under_it(launch):
    cluster = launch(table={"compaction": SIZE_TIERED | {"enabled": "false"}, "gc_grace_seconds": 60})
    fill(cluster)
    with cluster.missed_by("n3"):
        delete_all(cluster, "QUORUM")
    cluster.advance("5m")
    cluster.compact(node="n2")

    # On Cassandra the streams race. This keeps n3 from getting the tombstones before it sends to n2.
    fault = cluster.link("n1", "n3", kind="stream", delay="1s")
    cluster.repair("ks", node="n1")
    cluster.heal(fault)
    assert [keys_on(cluster, node) for node in cluster.nodes] == [[], KEYS, []]
    cluster.repair("ks", node="n1")
    assert [keys_on(cluster, node) for node in cluster.nodes] == [[], [], []]


def test_an_incremental_repair_does_not_send_repaired_data_to_a_replica_that_lacks_it(launch):
    cluster = launch(replication=2)
    fill(cluster)
    repair_incrementally(cluster)
    assert cluster.repair_statuses("n3") == {"repaired"}
    cluster.cql(f"ALTER KEYSPACE ks WITH {replicated(3)}")
    before = keys_on(cluster, "n3")
    with cluster.missed_by("n3"):
        cluster.write("pear", "QUORUM", k=99)

    repair_incrementally(cluster)
    assert keys_on(cluster, "n3") == [*before, 99] != [*KEYS, 99]
    cluster.repair("ks")
    assert keys_on(cluster, "n3") == [*KEYS, 99]
    assert cluster.repair_statuses("n3") == {"repaired"}


def test_an_unrepaired_tombstone_does_not_meet_repaired_data(launch):
    cluster = launch(table={"gc_grace_seconds": 60})
    fill(cluster)
    repair_incrementally(cluster)
    delete_all(cluster)
    cluster.advance("5m")
    cluster.compact()
    assert (cluster.sstable_count("n1"), cluster.repair_statuses("n1")) == (2, {"repaired", "unrepaired"})

    repair_incrementally(cluster)
    cluster.compact()
    assert cluster.sstable_count("n1") == 0


@pytest.mark.parametrize("only_repaired", ["false", "true"])
def test_only_purging_repaired_tombstones_keeps_deleted_data_dead(launch, only_repaired):
    compaction = SIZE_TIERED | {"only_purge_repaired_tombstones": only_repaired}
    cluster = launch(table={"compaction": compaction, "gc_grace_seconds": 60})
    cluster.write("plum", "ALL")
    with cluster.missed_by("n3"):
        delete_all(cluster, "QUORUM")
    cluster.advance("5m")
    cluster.compact()
    assert cluster.read("ALL") == (None if only_repaired == "true" else "plum")


def test_a_failed_incremental_repair_leaves_its_data_unrepaired(launch):
    cluster = launch(request_timeout="2s")
    with cluster.missed_by("n3"):
        fill(cluster, "QUORUM")
    fault = cluster.link("all", "n3", kind="stream", loss=1)
    with pytest.raises(ClusterError):
        cluster.repair("ks", node="n1", incremental=True)
    cluster.heal(fault)
    cluster.until(lambda: all("pending" not in cluster.repair_statuses(node) for node in cluster.nodes))
    assert [cluster.repair_statuses(node) for node in cluster.nodes] == [
        {"unrepaired"},
        {"unrepaired"},
        set(),
    ]

    repair_incrementally(cluster)
    assert (keys_on(cluster, "n3"), cluster.repair_statuses("n3")) == (KEYS, {"repaired"})


@pytest.mark.quick
def test_a_restore_undoes_a_truncate_but_no_later_write_or_delete(launch):
    cluster = launch()
    fill(cluster)
    cluster.snapshot("before", "ks.t")
    with pytest.raises(ClusterError):
        cluster.snapshot("before", "ks.t")
    cluster.cql("TRUNCATE ks.t", "ALL")
    cluster.write("pear", "ALL", k=1)
    cluster.cql("DELETE FROM ks.t WHERE k = 2", "ALL")

    cluster.restore("before", "ks.t")
    assert [cluster.read("ALL", k=k) for k in range(4)] == ["plum", "pear", None, "plum"]


def test_a_restore_fills_a_table_that_was_dropped_and_created_again(launch):
    cluster = launch()
    cluster.cql("ALTER TABLE ks.t ADD x int")
    cluster.cql("INSERT INTO ks.t (k, c, v, x) VALUES (1, 1, 'plum', 7)", "ALL")
    cluster.snapshot("before", "ks.t")
    cluster.cql("DROP TABLE ks.t")
    cluster.cql("CREATE TABLE ks.t (k int, c int, v text, w text, x int, PRIMARY KEY (k, c))")

    cluster.restore("before", "ks.t", node="n2")
    assert [list(cluster.cql("SELECT v, x FROM ks.t", via=node)) for node in ("n1", "n2")] == [
        [],
        [("plum", 7)],
    ]
