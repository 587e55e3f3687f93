"""With `use_deterministic_table_id: false` a node keeps working, whatever the later definition is."""

import pytest

from tests.support.simulated import launch


def met(earlier, later, setup=()):
    """The cluster after n1 and then a cut-off n3 have run their statements, have met, and have restarted."""
    cluster = launch(settings={"use_deterministic_table_id": False})
    for cql in setup:
        cluster.execute(cql)
    cluster.partition("n3")
    for node, statements in ("n1", earlier), ("n3", later):
        for cql in statements:
            cluster.execute(cql, node=node, consistency="ONE")
    cluster.heal()
    assert cluster.settle()
    cluster.repair()
    cluster.compact("ks")
    cluster.kill("all")
    cluster.up()
    return cluster


def test_a_table_keeps_its_own_key_and_takes_only_the_columns_that_fit_it():
    earlier = ["CREATE TABLE u (a int, c int, k text, s int STATIC, v int, PRIMARY KEY (a, c))"]
    earlier += ["INSERT INTO u (a, c, v) VALUES (1, 1, 1)", "CREATE TABLE n (k int PRIMARY KEY, a counter)"]
    later = ["CREATE TABLE u (k int PRIMARY KEY)", "INSERT INTO u (k) VALUES (2)"]
    cluster = met(earlier, [*later, "CREATE TABLE n (k int PRIMARY KEY, b int)"])
    assert cluster.execute("SELECT * FROM u", consistency="ALL") == [(2, None)]
    assert list(cluster.schema().table("ks", "n").columns) == ["k", "b"]


def test_the_later_type_reads_the_bytes_of_the_earlier():
    earlier = ["ALTER TABLE t ADD x float", "INSERT INTO t (k, c, x) VALUES (1, 1, 1.5)"]
    cluster = met(earlier, ["ALTER TABLE t ADD x int"])
    assert cluster.execute("SELECT x FROM t", consistency="ALL") == [(1069547520,)]


@pytest.mark.parametrize("type", ["text", "set<int>", "bigint"])
def test_cells_of_another_layout_read_as_null(type):
    earlier = ["ALTER TABLE t ADD x int", "CREATE INDEX ON t (x)", "INSERT INTO t (k, c, x) VALUES (1, 1, 7)"]
    cluster = met(earlier, [f"ALTER TABLE t ADD x {type}"])
    assert cluster.execute("SELECT k, x FROM t", consistency="ALL") == [(1, None)]


@pytest.mark.parametrize(("type", "value"), [("frozen<list<text>>", "['a']"), ("decimal", "1.5")])
def test_a_field_that_holds_no_value_of_its_type_matches_no_filter(type, value):
    setup = ["CREATE TYPE p (id int)", "ALTER TABLE t ADD p frozen<p>", "CREATE INDEX ON t (p)"]
    earlier = ["ALTER TYPE p ADD a blob", "INSERT INTO t (k, c, p) VALUES (1, 1, {a: 0xff})"]
    later = [f"ALTER TYPE p ADD b {type}", f"INSERT INTO t (k, c, p) VALUES (2, 2, {{b: {value}}})"]
    cluster = met(earlier, later, setup)
    assert cluster.execute(f"SELECT k FROM t WHERE p = {{b: {value}}}", consistency="ALL") == [(2,)]


def test_two_types_that_were_added_to_each_other_still_load():
    setup = ["CREATE TYPE a (id int)", "CREATE TYPE b (id int)"]
    cluster = met(["ALTER TYPE a ADD b frozen<b>"], ["ALTER TYPE b ADD a frozen<a>"], setup)
    assert list(cluster.schema().keyspaces["ks"].types) == ["a", "b"]


def test_an_alter_does_not_bring_back_a_dropped_table():
    cluster = met(["DROP TABLE t"], ["ALTER TABLE t WITH comment = 'later'"])
    assert not cluster.schema().keyspaces["ks"].tables
    cluster.execute("CREATE TABLE t (name text PRIMARY KEY)")
    assert list(cluster.schema().table("ks", "t").columns) == ["name"]


def test_what_is_dropped_and_made_again_has_nothing_of_the_old():
    keyspace = "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    again = ["DROP KEYSPACE ks", keyspace, "CREATE TABLE t (k int PRIMARY KEY, w int)"]
    again += ["UPDATE t SET w = 1 WHERE k = 2", "ALTER TABLE t DROP w", "ALTER TABLE t ADD w int"]
    cluster = met(again, [], ["INSERT INTO t (k, c, v) VALUES (1, 1, 1)"])
    assert cluster.execute("SELECT * FROM t", consistency="ALL") == []
    assert list(cluster.schema().table("ks", "t").columns) == ["k", "w"]
