"""How a materialized view follows its base under faults, and how it drifts."""

from ringlab.model.errors import WriteFailure
from tests.oracles.scenarios.worlds import assert_error, error_of

# With one replica, n1 has the key ON_N1 of the base, and n2 has the key ON_N2 of the view.
ON_N1, ON_N2 = 1, "plum"


def with_view(launch, **keys):
    cluster = launch(materialized_views_enabled=True, **keys)
    where = "WHERE v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL"
    cluster.cql(f"CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t {where} PRIMARY KEY (v, k, c)")
    built = "SELECT * FROM system.built_views WHERE keyspace_name = 'ks'"
    cluster.until(lambda: all(cluster.cql(built, via=node) for node in ("n1", "n2", "n3")))
    return cluster


def in_view(cluster, level="ONE", via="n1"):
    return sorted(row.v for row in cluster.cql("SELECT v FROM ks.by_v", level, via=via))


def test_the_batch_log_finishes_a_view_update_that_was_lost(launch):
    cluster = with_view(launch, replication=1)
    with cluster.missed_by("n2"):
        cluster.write(ON_N2, "ALL", k=ON_N1)
        assert in_view(cluster, "ALL") == []

    cluster.until(lambda: cluster.settle() and in_view(cluster))
    assert in_view(cluster) == [ON_N2]


def test_a_write_fails_while_its_paired_view_replica_is_down(launch):
    cluster = with_view(launch, replication=1)
    cluster.stop("n2")
    cluster.until(lambda: "n2" not in cluster.sees_up("n1"))

    assert_error(error_of(cluster.write, ON_N2, "ONE", k=ON_N1), WriteFailure, "ONE", received=0)
    assert cluster.held_by("n1", k=ON_N1) is None


def test_repair_of_the_base_updates_the_view_of_a_replica_that_missed_a_write(launch):
    cluster = with_view(launch)
    cluster.write("plum", "ALL")
    with cluster.missed_by("n3"):
        cluster.write("pear", "QUORUM")
    assert [in_view(cluster, via=node) for node in cluster.nodes] == [["pear"], ["pear"], ["plum"]]

    cluster.repair("ks.t")
    assert in_view(cluster, via="n3") == ["pear"]


def test_no_repair_removes_a_view_row_whose_only_base_replica_lost_it(launch):
    cluster = with_view(launch)
    with cluster.missed_by("n2", "n3"):
        cluster.write("plum", "ONE")
    assert in_view(cluster, "ALL") == ["plum"]  # Read repair copies the view's row, and not the base's.
    cluster.flush("ks.t")
    with cluster.without("n1"):
        cluster.delete_sstable("n1")
    cluster.write("pear", "ALL")

    cluster.repair("ks.t")
    cluster.repair("ks.by_v")
    assert cluster.read("ALL") == "pear"
    assert in_view(cluster, "ALL") == ["pear", "plum"]
