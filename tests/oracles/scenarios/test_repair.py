"""Data that only `repair` puts where it belongs."""

from tests.oracles.scenarios.worlds import replicated

KEYS = range(30)


def fill(cluster):
    for k in KEYS:
        cluster.write("plum", "ALL", k=k)


def keys_on(cluster, node):
    return sorted(row.k for row in cluster.cql("SELECT k FROM ks.t", "ONE", via=node))


def test_a_raised_replication_factor_hides_rows_until_repair(launch):
    cluster = launch(replication=1)
    fill(cluster)
    [warning] = cluster.cql(f"ALTER KEYSPACE ks WITH {replicated(3)}").warnings
    assert warning.startswith("When increasing replication factor you need to run a full (-full) repair")

    # Each node now answers for every key, and holds only those that it held before.
    shares = [keys_on(cluster, node) for node in cluster.nodes]
    assert all(shares)
    assert sorted(k for share in shares for k in share) == list(KEYS)

    cluster.repair("ks")
    assert [keys_on(cluster, node) for node in cluster.nodes] == [list(KEYS)] * 3


def test_even_a_quorum_misses_rows_after_the_factor_goes_from_one_to_three(launch):
    cluster = launch(replication=1)
    fill(cluster)
    elsewhere = [k for k in KEYS if cluster.where("ks.t", k).replicas != ["n3"]]
    cluster.cql(f"ALTER KEYSPACE ks WITH {replicated(3)}")
    cluster.stop("n3")

    assert [k for k in KEYS if cluster.read("QUORUM", k=k)] == elsewhere != list(KEYS)


def test_repair_refills_a_wiped_disk(simulate):
    cluster = simulate()
    fill(cluster)
    cluster.disk("n3", wipe=True)
    assert keys_on(cluster, "n3") == []

    cluster.repair("ks")
    assert keys_on(cluster, "n3") == list(KEYS)


def test_repair_streams_only_what_differs(simulate):
    cluster = simulate()
    fill(cluster)
    with cluster.without("n3"):
        cluster.write("pear", "QUORUM")

    assert 0 < cluster.repair("ks").partitions < len(KEYS) / 3
    assert cluster.held_by("n3") == "pear"
    assert cluster.repair("ks").partitions == 0
