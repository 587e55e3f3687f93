"""Python values of every composite type, and changes to their schema, on a running cluster."""

from ringlab.model.types import CqlDuration
from tests.support.simulated import launch, without


def test_python_values_come_back_as_they_went_in():
    cluster = launch()
    cluster.execute("CREATE TYPE point (x int, tags frozen<set<text>>)")
    cluster.execute(
        "CREATE TABLE u (k frozen<list<int>>, c tuple<int, text>, m map<frozen<point>, duration>, p point, "
        "s set<frozen<map<int, list<int>>>>, v vector<text, 2>, PRIMARY KEY (k, c))"
    )
    entries = {(1, frozenset("a")): CqlDuration(1, 2, 3)}
    values = [[1, 2], (None, "c"), entries, {"x": 5}, [{1: [2]}], ["", "é"]]
    cluster.execute("INSERT INTO u (k, c, m, p, s, v) VALUES (?, ?, ?, ?, ?, ?)", values, consistency="ALL")
    row = cluster.execute("SELECT * FROM u").one()
    assert (row.k, row.c, row.m, row.v) == ([1, 2], (None, "c"), entries, ["", "é"])
    assert (row.p.x, row.p.tags, list(row.s)) == (5, None, [{1: (2,)}])


def test_columns_added_at_once_keep_their_data_through_a_crash():
    cluster = launch()
    alters = {"n1": "ALTER TABLE t ADD a list<int>", "n2": "ALTER TABLE t ADD b text STATIC"}
    for pending in [cluster.submit(cql, node=node) for node, cql in alters.items()]:
        pending.result()
    cluster.execute("INSERT INTO t (k, c, v, a, b) VALUES (1, 1, 1, [1], 'b')", consistency="ALL")
    with without(cluster, "n3", how="kill"):
        cluster.execute("ALTER TABLE t DROP v")
        cluster.execute("ALTER TABLE t ADD v int")
        cluster.execute("ALTER TABLE t RENAME c TO d")
    assert cluster.execute("SELECT d, v, a, b FROM t", node="n3", consistency="ALL") == [(1, None, [1], "b")]


def test_the_collections_of_system_tables_can_be_filtered_on():
    cluster = launch()
    token = min(cluster.execute("SELECT tokens FROM system.local").one().tokens)
    query = "SELECT key FROM system.local WHERE tokens CONTAINS ? ALLOW FILTERING"
    assert cluster.execute(query, [token]) == [("local",)]
    assert cluster.execute(query, ["other"]) == []
