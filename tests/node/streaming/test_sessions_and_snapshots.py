"""What an unfinished incremental repair leaves, what a stream keeps, and what a snapshot refuses."""

import pytest

from ringlab import ClusterError
from tests.support.simulated import held_by, launch, without

COUNT = "SELECT count(*) FROM t"


def filled(replication=3, **options):
    cluster = launch(replication, "(k int PRIMARY KEY, v text)", num_tokens=2, **options)
    cluster.execute("UPDATE t SET v = 'plum' WHERE k IN ?", [list(range(20))], consistency="ALL")
    return cluster


def statuses(cluster, node):
    return {each.repair for each in cluster.sstables(node=node)}


@pytest.mark.parametrize(
    "ending",
    [
        lambda cluster: cluster.cancel_repair(node="n3"),
        lambda cluster: (cluster.stop("n3"), cluster.start("n3")),
        lambda cluster: (cluster.advance("2h"), cluster.sleep(1)),
    ],
    ids=["cancel", "restart", "asking"],
)
def test_a_replica_that_misses_the_failure_refuses_the_next_session_until_it_ends(ending):
    cluster = filled(settings={"request_timeout": "1s"})
    cluster.link("n1", "n3", kind="repair", skip=1, loss=1)
    with pytest.raises(ClusterError, match="no answer from n3"):
        cluster.repair(node="n1", incremental=True)
    cluster.heal()
    assert [statuses(cluster, node) for node in cluster.nodes] == [
        {"unrepaired"},
        {"unrepaired"},
        {"pending"},
    ]
    with pytest.raises(ClusterError, match=r"n3: SSTables of ks\.t are still pending"):
        cluster.repair(node="n1", incremental=True)

    ending(cluster)
    cluster.repair(incremental=True)
    assert statuses(cluster, "all") == {"repaired"}


def test_a_new_node_gets_the_repair_status_of_its_data():
    cluster = filled()
    cluster.repair(incremental=True)
    cluster.add()
    assert statuses(cluster, "n4") == {"repaired"}


def test_a_stream_sends_the_sstables_that_it_chose_although_they_are_compacted_meanwhile():
    cluster = filled()
    cluster.flush()
    with without(cluster, "n3"):
        cluster.execute("UPDATE t SET v = 'pear' WHERE k IN ?", [list(range(40))])
    cluster.link("n3", "all", kind="stream", delay="1s")
    cluster.later(2, lambda: cluster.compact(node="n1,n2"))
    cluster.repair(node="n1")
    cluster.sleep(2)
    assert held_by(cluster, "n3", COUNT) == [(40,)]
    files = [name for name in cluster.backend.machines["n1"].host.disk.names() if name.endswith(".db")]
    assert len(files) == cluster.status()[0].sstables


@pytest.mark.parametrize("tag", ["", ".", "..", "../up", "a b", "a\n", "é", "x" * 256])
def test_a_tag_is_checked(tag):
    with pytest.raises(ClusterError, match="a snapshot's tag is"):
        launch(1, nodes=1).snapshot(tag)


@pytest.mark.parametrize("statement", ["TRUNCATE t", "DROP TABLE t"])
def test_an_automatic_snapshot_has_unflushed_rows_too(statement):
    cluster = filled(1, nodes=1, settings={"auto_snapshot": True})
    cluster.flush()
    cluster.execute("INSERT INTO t (k) VALUES (99)")
    cluster.execute(statement)
    cluster.execute("CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY, v text)")
    (snapshot,) = cluster.snapshots("ks.t")
    cluster.kill("n1", power_loss=True)
    cluster.start("n1")
    cluster.restore(snapshot.tag)
    assert cluster.execute(COUNT) == [(21,)]
    assert cluster.clear_snapshot(snapshot.tag) == [snapshot] and cluster.snapshots() == []


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        (None, r"create the table ks\.t again"),
        ("k text PRIMARY KEY, v text", "another primary key"),
        ("k int PRIMARY KEY, v int", "lacks the regular text column v"),
    ],
)
def test_a_snapshot_is_restored_only_to_a_table_that_it_fits(columns, complaint):
    cluster = filled(1, nodes=1)
    cluster.snapshot("before")
    cluster.execute("DROP TABLE t")
    if columns:
        cluster.execute(f"CREATE TABLE t ({columns})")
    with pytest.raises(ClusterError, match=complaint):
        cluster.restore("before")
    with pytest.raises(ClusterError, match="there is no snapshot other"):
        cluster.restore("other")


@pytest.mark.parametrize(("fields", "fits"), [("a int", False), ("a text, b int", True)])
def test_a_snapshot_fits_a_new_type_of_the_same_name_only_if_its_fields_begin_alike(fields, fits):
    cluster, table = launch(1, nodes=1), "CREATE TABLE x (k int PRIMARY KEY, v list<frozen<u>>)"
    for statement in "CREATE TYPE u (a text)", table, "INSERT INTO x (k, v) VALUES (1, [{a: 'plum'}])":
        cluster.execute(statement)
    cluster.snapshot("before", "ks.x")
    for statement in "DROP TABLE x", "DROP TYPE u", f"CREATE TYPE u ({fields})", table:
        cluster.execute(statement)
    if fits:
        cluster.restore("before")
        assert cluster.execute("SELECT v FROM x").one().v == [("plum", None)]
    else:
        with pytest.raises(ClusterError, match="the type u now has other fields"):
            cluster.restore("before")


def test_a_snapshot_that_fails_on_one_node_is_kept_on_none():
    cluster = filled()
    cluster.execute('CREATE TABLE "Mixed" (k int PRIMARY KEY)')
    cluster.disk("n3", full=True)
    with pytest.raises(ClusterError, match="n3"):
        cluster.snapshot("monday")
    cluster.heal()
    assert cluster.snapshots() == []
    assert {each.node for each in cluster.snapshot("monday")} == {"n1", "n2", "n3"}


def test_a_snapshot_shares_the_corruption_of_the_sstable_that_it_links():
    cluster = filled(1, nodes=1)
    cluster.snapshot("before")
    cluster.disk("n1", corrupt=True)
    cluster.execute("TRUNCATE t")
    with pytest.raises(ClusterError, match=r"before cannot be restored, because its file .* is corrupt"):
        cluster.restore("before")
    assert cluster.execute(COUNT) == [(0,)]


def test_a_node_refuses_a_snapshot_of_ranges_that_it_has_lost():
    cluster = filled(1, nodes=1)
    cluster.snapshot("before")
    cluster.add()
    with pytest.raises(ClusterError, match="no longer replicates"):
        cluster.restore("before", node="n1")
