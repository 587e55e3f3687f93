"""`replicas` shows what each replica holds, and why one version wins."""

from datetime import UTC, datetime

import pytest

from ringlab.model.literals import show
from ringlab.model.types import SCALARS
from tests.support.simulated import launch

ROW = "WHERE k = 1 AND c = 1"


def apart(cluster, *statements):
    """The first statement reaches only n1, the second only n2, and so on."""
    fault = cluster.partition(*cluster.nodes)
    for node, statement in zip(cluster.nodes, statements, strict=False):
        cluster.execute(statement, node=node)
    cluster.heal(fault)


def summary(cluster):
    return [
        (item.row, item.column, item.rule, [node for v in item.versions if v.wins for node in v.nodes])
        for item in cluster.replicas("ks.t", 1).items
    ]


def update(value, using="TIMESTAMP 5"):
    return f"UPDATE t USING {using} SET v = {value} {ROW}"


@pytest.mark.parametrize(
    ("loser", "seconds_later", "winner", "rule"),
    [
        (update(9), 0, update(1, "TIMESTAMP 6"), "newer timestamp"),
        (update(9), 0, update("null"), "tie: a tombstone wins"),
        (update(9, "TIMESTAMP 5 AND TTL 60"), 0, update("null"), "tie: a tombstone wins"),
        (update(9), 0, update(1, "TIMESTAMP 5 AND TTL 60"), "tie: a cell with a TTL wins"),
        (update("null"), 5, update("null"), "tie: the later deletion wins"),
        (
            update(9, "TIMESTAMP 5 AND TTL 50"),
            0,
            update(1, "TIMESTAMP 5 AND TTL 60"),
            "tie: the later expiry wins",
        ),
        (
            update(9, "TIMESTAMP 5 AND TTL 65"),
            5,
            update(1, "TIMESTAMP 5 AND TTL 60"),
            "tie: the smaller TTL wins",
        ),
        (update(9), 0, update(-1), "tie: the greater bytes win"),
    ],
)
def test_each_rule_picks_what_a_read_would(loser, seconds_later, winner, rule):
    cluster = launch()
    cluster.partition("n1", "n2", "n3")
    cluster.execute(loser, node="n1")
    cluster.sleep(seconds_later)
    cluster.execute(winner, node="n2")
    cluster.heal()
    found = cluster.replicas("ks.t", 1)
    [item] = found.items
    assert (item.rule, found.agree) == (rule, False)
    assert [(v.nodes, v.wins) for v in item.versions] == [(["n2"], True), (["n1"], False), (["n3"], False)]
    assert item.versions[2].state == "missing"
    cluster.sleep(0.1)
    assert cluster.replicas("ks.t", 1) == found  # Looking repaired nothing.
    read = cluster.execute(f"SELECT v FROM t {ROW}", consistency="ALL").one()
    assert (read and str(read.v)) == item.versions[0].value


@pytest.mark.parametrize(
    ("where", "row", "level"),
    [
        ("", "", "partition"),
        ("AND c < 5", "from the first row until before c=5", "range"),
        ("AND c = 1", "c=1", "row"),
    ],
)
def test_a_deletion_shadows_what_another_replica_holds(where, row, level):
    cluster = launch()
    insert = "INSERT INTO t (k, c, v) VALUES (1, 1, 1) USING TIMESTAMP 5"
    apart(cluster, insert, f"DELETE FROM t USING TIMESTAMP 5 WHERE k = 1 {where}")
    assert summary(cluster) == [
        (row, f"({level} deletion)", "the only version", ["n2"]),
        ("c=1", "(row marker)", f"shadowed by the {level} deletion", []),
        ("c=1", "v", f"shadowed by the {level} deletion", []),
    ]


def test_ranges_that_overlap_in_part_are_judged_stretch_by_stretch():
    cluster = launch()
    delete = "DELETE FROM t USING TIMESTAMP {} WHERE k = 1 AND c >= {} AND c <= {}"
    apart(cluster, delete.format(5, 1, 10), delete.format(6, 5, 15))
    assert summary(cluster) == [
        ("from c=1 until before c=5", "(range deletion)", "the only version", ["n1"]),
        ("from c=5 through c=10", "(range deletion)", "newer timestamp", ["n2"]),
        ("after c=10 through c=15", "(range deletion)", "the only version", ["n2"]),
    ]


@pytest.mark.parametrize(
    ("where", "shown"),
    [
        ("a = 'x'", "every row with a='x'"),
        ("a > ''", "from the first row until before a=''"),
        ("a <= 'x'", "from a='x' through the last row"),
        ("a = 'x' AND b > -1.5", "after a='x', b=-1.5 through a='x'"),
    ],
)
def test_bounds_are_in_clustering_order(where, shown):
    cluster = launch(
        table="(k int, a text, b float, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC)"
    )
    cluster.execute(f"DELETE FROM t WHERE k = 1 AND {where}", consistency="ALL")
    [item] = cluster.replicas("ks.t", 1).items
    assert (item.row, item.rule) == (shown, "all agree")


def test_what_reads_no_longer_return_is_shown_until_compaction():
    cluster = launch()
    cluster.execute(update(1, "TTL 60"), consistency="ALL")
    cluster.execute("DELETE v FROM t WHERE k = 1 AND c = 2", consistency="ALL")
    cluster.disable("autocompaction")
    cluster.flush()
    cluster.advance("11d")
    expired, deleted = (item.versions[0] for item in cluster.replicas("ks.t", 1).items)
    assert (expired.state, expired.ttl, deleted.state) == ("expired", 60, "tombstone")
    assert datetime.fromtimestamp(deleted.deleted_at, UTC) == datetime(2025, 1, 1, tzinfo=UTC)
    cluster.compact()
    assert cluster.replicas("ks.t", 1).items == []


def test_a_wide_partition_is_cut_where_every_replica_was_read():
    cluster = launch(2, nodes=2)
    rows = "UPDATE t SET v = 0 WHERE k = 1 AND c IN ({})".format
    cluster.execute(rows(", ".join(map(str, range(1_100)))), consistency="ALL")
    apart(cluster, rows(", ".join(map(str, range(-50, 0)))))
    found = cluster.replicas("ks.t", 1)
    assert found.more
    assert 1_000 <= len(found.items) < 1_150
    assert [item.rule for item in found.items[49:]] == ["the only version"] + ["all agree"] * len(
        found.items[50:]
    )


def test_a_replica_with_an_older_table_of_that_name_is_not_compared():
    cluster = launch()
    cluster.execute(update(1), consistency="ALL")
    cluster.partition("n3")
    cluster.execute("DROP TABLE t")
    cluster.execute("CREATE TABLE t (k int PRIMARY KEY, w text)")
    found = cluster.replicas("ks.t", 1)
    assert (list(found.silent), found.items) == (["n3"], [])


def test_a_node_that_lacks_the_table_hides_no_other_replica():
    cluster = launch()
    cluster.execute(update(1), consistency="ALL")
    cluster.partition("n1")
    cluster.disk("n1", wipe=True)
    found = cluster.replicas("ks.t", 1)
    assert (found.silent, len(found.items)) == ({"n1": "keyspace ks does not exist"}, 1)


@pytest.mark.parametrize(
    ("type", "text", "shown"),
    [
        ("text", "it's\x1b[2J\n\u202e", r"'it''s\x1b[2J\n\u202e'"),
        ("text", "มะม่วง", "'มะม่วง'"),
        ("int", "", "0x"),
        ("float", "0.1", "0.1"),
        ("float", "3.4028235e38", "3.4028235e+38"),
        ("double", "0.30000000000000004", "0.30000000000000004"),
        ("double", "-Infinity", "-Infinity"),
        ("duration", "-1y2d", "-1y2d"),
        ("timestamp", "2020-01-02", "'2020-01-02 00:00:00.000000+0000'"),
        ("timestamp", "9223372036854775807", "'9223372036854775807'"),
    ],
)
def test_values_as_people_read_them(type, text, shown):
    assert show(SCALARS[type], SCALARS[type].parse(text)) == shown
