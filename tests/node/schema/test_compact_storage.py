"""COMPACT STORAGE on several nodes. The behaviour script `compact_storage` has Cassandra's rules."""

import pytest

from ringlab import ClusterError, errors
from tests.support.simulated import held_by, launch, without

FLAT = "(k int PRIMARY KEY, v int) WITH COMPACT STORAGE"


def test_dropping_it_is_off_by_default():
    with pytest.raises(errors.InvalidRequest, match="DROP COMPACT STORAGE is disabled"):
        launch(table=FLAT).execute("ALTER TABLE t DROP COMPACT STORAGE")


@pytest.mark.parametrize("deterministic_ids", [True, False])
def test_it_and_its_drop_survive_restarts_and_reach_a_node_that_was_down(deterministic_ids):
    settings = {"drop_compact_storage_enabled": True, "use_deterministic_table_id": deterministic_ids}
    cluster = launch(table=FLAT, settings=settings)
    cluster.execute("INSERT INTO t (k, v) VALUES (1, 2)", consistency="ALL")
    cluster.stop("n3")
    cluster.start("n3")
    assert held_by(cluster, "n3", "SELECT * FROM t") == [(1, 2)]
    with without(cluster, "n3"):
        cluster.execute("ALTER TABLE t DROP COMPACT STORAGE")
    cluster.settle()
    assert held_by(cluster, "n3", "SELECT * FROM t") == [(1, None, 2, None)]
    cluster.execute("DROP TABLE t")
    cluster.execute(f"CREATE TABLE t {FLAT}")
    cluster.execute("INSERT INTO t (k, v) VALUES (3, 4)")
    assert cluster.execute("SELECT * FROM t") == [(3, 4)]


def test_what_would_leave_a_broken_row_is_refused():
    cluster = launch(table="(k int, a int, b int, v int, PRIMARY KEY (k, a, b)) WITH COMPACT STORAGE")
    with pytest.raises(errors.Unsupported, match="only a part of their clustering key"):
        cluster.execute("INSERT INTO t (k, a, v) VALUES (1, 1, 1)")
    with pytest.raises(errors.InvalidRequest, match="Cannot drop the value column v"):
        cluster.execute("ALTER TABLE t DROP v")


def test_a_row_of_counters_can_be_deleted():
    cluster = launch(table="(k int, c int, n counter, PRIMARY KEY (k, c)) WITH COMPACT STORAGE")
    cluster.execute("UPDATE t SET n = n + 1 WHERE k = 1 AND c IN (1, 2)", consistency="ALL")
    cluster.execute("DELETE FROM t WHERE k = 1 AND c = 1", consistency="ALL")
    assert cluster.execute("SELECT * FROM t") == [(1, 2, 1)]


def test_a_dense_table_of_blobs_opens_as_a_column_family():
    cluster = launch(
        table='("Id" blob, column1 blob, data blob, PRIMARY KEY ("Id", column1)) WITH COMPACT STORAGE'
    )
    family = cluster.column_family("ks.t")
    family.insert("ada", {"city": "London", "email": "ada@example.org"})
    family.remove("ada", "email")
    assert cluster.execute("SELECT * FROM t") == [(b"ada", b"city", b"London")]
    assert [column.value for column in family.slice("ada", "a", "z")] == [b"London"]

    cluster.execute(
        "CREATE TABLE s (k blob, a blob, b blob, v blob, PRIMARY KEY (k, a, b)) WITH COMPACT STORAGE"
    )
    posts = cluster.super_column_family("ks.s")
    posts.insert("ada", "monday", {"title": "Notes"})
    assert [each.name for each in posts.slice("ada", count=1)] == [b"monday"]

    cluster.execute("CREATE TABLE flat (k blob PRIMARY KEY, v blob) WITH COMPACT STORAGE")
    with pytest.raises(ClusterError, match="an ordinary table"):
        cluster.column_family("ks.flat")
