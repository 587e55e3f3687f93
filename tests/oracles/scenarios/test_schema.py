"""Schema changes that meet, with `use_deterministic_table_id: false`, and columns that are added again."""

from contextlib import contextmanager

from tests.oracles.scenarios.worlds import replicated


@contextmanager
def apart(cluster):
    """No node hears of another's schema changes until the block ends. Then it waits until all agree."""
    unheard = cluster.link("all", "all", kind="schema", loss=1)
    yield
    cluster.heal(unheard)
    version = "SELECT schema_version FROM system.local"
    cluster.until(lambda: len({cluster.cql(version, via=node)[0] for node in cluster.nodes}) == 1)


def write_only_on(cluster, node, cql):
    with cluster.missed_by(*(other for other in cluster.nodes if other != node)):
        cluster.cql(cql, via=node)


def described(cluster, what, of, table):
    where = f"keyspace_name = 'ks' AND table_name = '{table}'"
    return cluster.cql(f"SELECT {what} FROM system_schema.{of} WHERE {where}")


def test_the_later_of_two_definitions_wins(launch):
    cluster = launch(use_deterministic_table_id=False)
    cluster.cql("CREATE TYPE ks.person (id int)")
    cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY, a int, b int, p frozen<person>)")
    with apart(cluster):
        cluster.cql("ALTER TYPE ks.person ADD age int")
        cluster.cql("ALTER TABLE ks.u ADD x text")
        write_only_on(cluster, "n1", "INSERT INTO ks.u (k, x, p) VALUES (1, 'a', {id: 1, age: 30})")
        cluster.cql("CREATE TYPE ks.pet (name text)")
        cluster.cql("CREATE INDEX one ON ks.u (a)")
        cluster.cql("ALTER TYPE ks.person ADD salary int", via="n3")
        cluster.cql("ALTER TABLE ks.u ADD x blob", via="n3")
        cluster.cql("CREATE TYPE ks.pet (legs int)", via="n3")
        cluster.cql("CREATE INDEX one ON ks.u (b)", via="n3")

    types = cluster.cql("SELECT type_name, field_names FROM system_schema.types WHERE keyspace_name = 'ks'")
    assert types == [("person", ["id", "salary"]), ("pet", ["legs"])]
    assert described(cluster, "column_name, type", "columns", "u")[-2:] == [
        ("p", "frozen<person>"),
        ("x", "blob"),
    ]
    assert described(cluster, "index_name, options['target']", "indexes", "u") == [("one", "b")]
    assert cluster.cql("SELECT x, p.salary FROM ks.u WHERE k = 1") == [(b"a", 30)]


def test_a_change_undoes_the_options_that_its_node_had_not_heard_of(launch):
    cluster = launch(use_deterministic_table_id=False)
    with apart(cluster):
        cluster.cql("ALTER KEYSPACE ks WITH durable_writes = false")
        cluster.cql("ALTER TABLE ks.t WITH comment = 'first'")
        cluster.cql("ALTER TABLE ks.t ADD x int")
        cluster.cql("ALTER TABLE ks.t ADD y int", via="n3")

    assert cluster.cql("SELECT durable_writes FROM system_schema.keyspaces WHERE keyspace_name = 'ks'") == [
        (True,)
    ]
    assert described(cluster, "comment", "tables", "t") == [("",)]
    assert cluster.cql("SELECT x, y FROM ks.t", "ALL") == []


def test_two_tables_of_one_name_join_their_columns_and_the_last_changed_keeps_its_rows(launch):
    cluster = launch(use_deterministic_table_id=False)
    with apart(cluster):
        cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY, a int)")
        write_only_on(cluster, "n1", "INSERT INTO ks.u (k, a) VALUES (1, 1)")
        cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY, b text)", via="n3")
        write_only_on(cluster, "n3", "INSERT INTO ks.u (k, b) VALUES (2, 'plum')")
        cluster.cql("ALTER TABLE ks.u WITH comment = 'last'")

    assert described(cluster, "column_name", "columns", "u") == [("a",), ("b",), ("k",)]
    assert described(cluster, "comment", "tables", "u") == [("last",)]
    assert cluster.cql("SELECT k, b FROM ks.u", via="n3") == []


def test_the_drop_of_a_keyspace_takes_the_earlier_tables_and_spares_the_later(launch):
    cluster = launch(use_deterministic_table_id=False)
    cluster.cql(f"CREATE KEYSPACE other WITH {replicated(3)}")
    with apart(cluster):
        cluster.cql("CREATE TABLE other.earlier (k int PRIMARY KEY)", via="n3")
        cluster.cql("DROP KEYSPACE other")
        cluster.cql("CREATE TABLE other.later (k int PRIMARY KEY)", via="n3")

    assert cluster.cql("SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'other'") == [
        ("later",)
    ]


def test_a_column_that_is_added_again_with_another_type_has_the_cells_stamped_after_the_drop(launch):
    cluster = launch()
    cluster.cql("UPDATE ks.t SET v = 'old', w = 'a' WHERE k = 1 AND c = 1", "ALL")
    cluster.cql(f"UPDATE ks.t USING TIMESTAMP {2**62} SET v = 'new' WHERE k = 1 AND c = 2", "ALL")
    cluster.flush("ks", node="n1")
    cluster.cql("ALTER TABLE ks.t DROP v")
    cluster.cql("ALTER TABLE ks.t ADD v blob")

    assert cluster.cql("SELECT c, v FROM ks.t WHERE k = 1") == [(1, None), (2, b"new")]
    cluster.cql("UPDATE ks.t SET v = 0x00 WHERE k = 1 AND c IN (1, 2)", "ALL")
    assert cluster.cql("SELECT c, v FROM ks.t WHERE k = 1") == [(1, b"\0"), (2, b"new")]
