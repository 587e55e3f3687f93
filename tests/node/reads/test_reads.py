"""The rare paths of a read, one at a time."""

import pytest

from ringlab.model.errors import Overloaded, Unavailable
from tests.support.simulated import held_by, launch, of_kind, sent, without

UNREPAIRED = "(k int, c int, a int, b int, PRIMARY KEY (k, c)) WITH read_repair = 'NONE'"


def fill(cluster, keys, rows):
    for k in keys:
        cluster.execute(
            "UPDATE t SET v = 1 WHERE k = ? AND c IN ?", [k, list(range(rows))], consistency="ALL"
        )


def only_on(cluster, node, cql):
    with without(cluster, *(other for other in cluster.nodes if other != node)):
        cluster.execute(cql, node=node)


@pytest.mark.parametrize(("mode", "afterwards"), [("BLOCKING", [(1,)]), ("NONE", [])])
def test_a_read_repairs_the_replica_that_missed_a_write(mode, afterwards):
    cluster = launch(table=f"(k int PRIMARY KEY) WITH read_repair = '{mode}'")
    only_on(cluster, "n1", "INSERT INTO t (k) VALUES (1)")
    assert held_by(cluster, "n3", "SELECT k FROM t") == []
    assert cluster.execute("SELECT k FROM t WHERE k = 1", consistency="ALL") == [(1,)]
    assert held_by(cluster, "n3", "SELECT k FROM t") == afterwards


@pytest.mark.parametrize(
    ("scope", "order"),
    [
        ("WHERE k = 0 LIMIT 1", [0, 1, 2, 3]),
        ("WHERE k = 0 ORDER BY c DESC LIMIT 1", [3, 2, 1, 0]),
        ("LIMIT 1", [0, 1, 2, 3]),
        ("PER PARTITION LIMIT 1", [0, 1, 2, 3]),
    ],
)
def test_a_read_that_the_merge_leaves_short_goes_on(scope, order):
    cluster = launch(table=UNREPAIRED)
    cluster.execute("UPDATE t SET a = 1 WHERE k = 0 AND c IN ?", [order], consistency="ALL")
    with cluster.events() as events:
        assert cluster.execute(f"SELECT c FROM t {scope}", consistency="ALL") == [(order[0],)]
    assert not of_kind(events, "short_read")

    for node, c in zip(cluster.nodes, order[:3], strict=True):
        only_on(cluster, node, f"DELETE FROM t WHERE k = 0 AND c = {c}")
    with cluster.events() as events:
        assert cluster.execute(f"SELECT c FROM t {scope}", consistency="ALL") == [(order[3],)]
    assert of_kind(events, "short_read")


@pytest.mark.parametrize("indexed", [False, True])
def test_an_aggregate_and_a_storage_attached_index_filter_the_merged_row(indexed):
    cluster = launch(table=UNREPAIRED)
    if indexed:
        cluster.execute("CREATE INDEX ON t (a) USING 'sai'")
    cluster.execute("INSERT INTO t (k, c, a, b) VALUES (0, 0, 0, 0)", consistency="ALL")
    only_on(cluster, "n1", "UPDATE t SET a = 1 WHERE k = 0 AND c = 0")
    only_on(cluster, "n2", "UPDATE t SET b = 1 WHERE k = 0 AND c = 0")
    for condition, count in ("a = 0", 0), ("a = 1 AND b = 0", 0), ("a = 1 AND b = 1", 1):
        with cluster.events() as events:
            grouping = "" if indexed else "GROUP BY k"
            query = f"SELECT * FROM t WHERE {condition} {grouping} ALLOW FILTERING"
            rows = cluster.execute(query, consistency="ALL")
        assert len(rows) == count
        assert of_kind(events, "filter_protected")


@pytest.mark.parametrize("selection", ["v", "count(*)"])
def test_a_read_by_key_speculates_round_a_killed_replica(selection):
    cluster = launch()
    fill(cluster, range(6), rows=1)
    cluster.kill("n2")
    with cluster.events() as events:
        for k in range(6):
            assert cluster.execute(f"SELECT {selection} FROM t WHERE k = {k}", consistency="QUORUM") == [(1,)]
    assert {event.details["replica"] for event in of_kind(events, "speculated")} == {"n3"}


def test_the_spans_of_a_silent_node_are_folded_once_by_another():
    cluster = launch(nodes=4)
    fill(cluster, range(40), rows=2)
    cluster.pause("n2")
    with cluster.events() as events:
        assert cluster.execute("SELECT count(*) FROM t") == [(80,)]
    assert "n2" in {event.details["to"] for event in sent(events, "read")}


@pytest.mark.parametrize("page_size", [1, 3, 0])
def test_partitions_of_one_row_page_and_group_past_stale_replicas(page_size):
    cluster = launch(table="(k int PRIMARY KEY, v int) WITH read_repair = 'NONE'")
    cluster.execute("UPDATE t SET v = 1 WHERE k IN ?", [list(range(12))], consistency="ALL")
    for k in range(9):
        only_on(cluster, cluster.nodes[k % 3], f"DELETE FROM t WHERE k = {k}")

    def read(query):
        return sorted(cluster.execute(query, consistency="ALL", page_size=page_size))

    for scope in "", f"WHERE k IN {tuple(range(12))}", "WHERE v = 1 ALLOW FILTERING":
        assert read(f"SELECT * FROM t {scope}") == [(9, 1), (10, 1), (11, 1)]
        assert read(f"SELECT count(*) FROM t {scope}") == [(3,)]
    assert read("SELECT k, sum(v) FROM t GROUP BY k") == [(9, 1), (10, 1), (11, 1)]
    assert read("SELECT count(*) FROM t WHERE k IN ()") == [(0,)]


def test_groups_are_folded_where_the_rows_are():
    cluster = launch(nodes=5)
    fill(cluster, range(40), rows=250)

    def traffic(query):
        with cluster.events() as events:
            rows = cluster.execute(query, consistency="QUORUM")
        return rows, events, sum(event.details["size"] for event in of_kind(events, "sent"))

    rows, _, for_rows = traffic("SELECT * FROM t")
    groups, events, for_groups = traffic("SELECT k, sum(v) FROM t GROUP BY k")
    assert len(rows) == 10_000
    assert sorted(groups) == [(k, 250) for k in range(40)]
    assert {event.node for event in of_kind(events, "folded")} == set(cluster.nodes)
    assert for_groups < for_rows / 5


def test_a_partition_wider_than_any_internal_chunk():
    cluster, width = launch(table=UNREPAIRED), 21_000
    cluster.execute("UPDATE t SET a = 1 WHERE k = 0 AND c IN ?", [list(range(width))], consistency="ALL")
    only_on(cluster, "n2", "DELETE FROM t WHERE k = 0 AND c >= 4990 AND c < 5010")
    cluster.stop("n3")
    alive = [c for c in range(width) if not 4_990 <= c < 5_010]

    def read(query):
        return cluster.execute(query, consistency="QUORUM", page_size=0)

    assert read("SELECT c FROM t") == [(c,) for c in alive]
    assert read("SELECT c FROM t WHERE k = 0 ORDER BY c DESC") == [(c,) for c in reversed(alive)]
    assert read("SELECT count(*), sum(c) FROM t") == [(len(alive), sum(alive))]
    assert read("SELECT k, count(*) FROM t GROUP BY k") == [(0, len(alive))]
    assert read("SELECT c, count(*) FROM t GROUP BY k, c") == [(c, 1) for c in alive]


def test_a_scan_with_a_limit_is_refused_if_its_round_includes_a_dead_range():
    cluster = launch(1, nodes=4, num_tokens=1)
    fill(cluster, range(40), rows=1)
    owners = [cluster.where("ks.t", k).replicas[0] for (k,) in cluster.execute("SELECT k FROM t")]
    first, second, third = list(dict.fromkeys(owners))[:3]
    with without(cluster, third):
        assert len(cluster.execute("SELECT k FROM t LIMIT 1", node=first)) == 1
    with without(cluster, second), pytest.raises(Unavailable):
        cluster.execute("SELECT k FROM t LIMIT 1", node=first)


@pytest.mark.parametrize("scope", ["", "k = 0 AND"])
def test_replica_filtering_protection_limits_the_rows_that_it_holds_of_a_partition(scope):
    limits = {"cached_replica_rows_warn_threshold": 6, "cached_replica_rows_fail_threshold": 12}
    cluster = launch(table=UNREPAIRED, settings=limits)
    only_on(cluster, "n1", "UPDATE t SET a = 1 WHERE k IN (0, 1) AND c IN (0, 1, 2, 3, 4)")

    def read(rows):
        query = f"SELECT c FROM t WHERE {scope} c < {rows} AND a = 1 ALLOW FILTERING"
        return cluster.execute(query, consistency="ALL")

    assert not read(2).warnings
    assert ["cached over 6 rows" in warning for warning in read(4).warnings] == [True]
    with pytest.raises(Overloaded, match="cached over 12 rows"):
        read(5)
