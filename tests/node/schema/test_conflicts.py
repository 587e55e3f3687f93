"""Schema changes made on two sides of a partition lose no row and misread no value when they meet."""

import pytest

from ringlab.model.errors import RequestError, Unavailable, WriteTimeout
from tests.support.simulated import launch

CREATE = "CREATE TABLE u (k int PRIMARY KEY, v int)"
KEYSPACE = "CREATE KEYSPACE other WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"


def apart(majority, minority, setup=(), noticed=True, minority_first=True):
    """The cluster after n1 and a cut-off n3 have each run their statements, and have met again."""
    cluster = launch()
    for cql in setup:
        cluster.execute(cql)
    cluster.partition("n3")
    sides = [("n3", "ONE", minority), ("n1", "QUORUM", majority)]
    for node, level, statements in sides if minority_first else reversed(sides):
        cluster.sleep(30 if noticed else 0)
        for cql in statements:
            cluster.execute(cql, node=node, consistency=level)
    cluster.heal()
    assert cluster.settle()
    cluster.repair()
    return cluster


def everywhere(cluster, query):
    [answer] = {tuple(cluster.execute(query, node=node, consistency="ALL")) for node in cluster.nodes}
    return sorted(answer)


def displaced(names):
    [name] = [name for name in names if "_conflict_" in name]
    return name


@pytest.mark.parametrize("minority_first", [True, False])
@pytest.mark.parametrize("noticed", [True, False])
def test_the_majority_keeps_the_name_and_each_table_keeps_its_rows(noticed, minority_first):
    ours = [CREATE, "INSERT INTO u (k, v) VALUES (1, 1)"]
    theirs = ["CREATE TABLE u (name text PRIMARY KEY)"]
    theirs += ["INSERT INTO u (name) VALUES ('plum')"]
    cluster = apart(ours, theirs, noticed=noticed, minority_first=minority_first)
    cluster.kill("all")
    cluster.up()
    assert everywhere(cluster, "SELECT * FROM u") == [(1, 1)]
    other = displaced(cluster.schema().keyspaces["ks"].tables)
    assert everywhere(cluster, f"SELECT * FROM {other}") == [("plum",)]
    assert any(f"keeps its data as ks.{other}" in line for line in cluster.logs("n3"))


@pytest.mark.parametrize("minority_first", [True, False])
def test_a_drop_removes_only_the_table_that_its_node_knew(minority_first):
    theirs = [CREATE, "INSERT INTO u (k, v) VALUES (2, 2)", "DROP TABLE u"]
    cluster = apart([CREATE, "INSERT INTO u (k, v) VALUES (1, 1)"], theirs, minority_first=minority_first)
    assert everywhere(cluster, "SELECT * FROM u") == [(1, 1)]


def test_a_keyspace_made_twice_on_a_cut_off_node_leaves_the_other_alone():
    def made(k):
        return [KEYSPACE, "CREATE TABLE other.u (k int PRIMARY KEY)", f"INSERT INTO other.u (k) VALUES ({k})"]

    cluster = apart(made(1), [*made(2), "DROP KEYSPACE other", *made(3)])
    assert everywhere(cluster, "SELECT * FROM other.u") == [(1,)]
    assert everywhere(cluster, f"SELECT * FROM {displaced(cluster.schema().keyspaces)}.u") == [(3,)]


@pytest.mark.parametrize("setup", [[], ["ALTER TABLE u ADD x text", "ALTER TABLE u DROP x"]])
def test_a_column_added_as_text_and_as_blob_becomes_two(setup):
    ours = ["ALTER TABLE u ADD x text", "INSERT INTO u (k, x) VALUES (1, 'a')"]
    theirs = ["ALTER TABLE u ADD x blob", "INSERT INTO u (k, x) VALUES (2, 0xff)"]
    cluster = apart(ours, theirs, [CREATE, *setup])
    other = displaced(cluster.schema().table("ks", "u").columns)
    assert everywhere(cluster, f"SELECT k, x, {other} FROM u") == [(1, "a", None), (2, None, b"\xff")]


@pytest.mark.parametrize(("type", "literal", "value"), [("float", "1.5", 1.5), ("set<int>", "{1}", {1})])
def test_a_displaced_column_keeps_its_values_and_its_index(type, literal, value):
    ours = ["ALTER TABLE u ADD x int", "INSERT INTO u (k, x) VALUES (1, 7)"]
    theirs = [
        f"ALTER TABLE u ADD x {type}",
        "CREATE INDEX ON u (x)",
        f"UPDATE u SET x = {literal} WHERE k = 2",
    ]
    cluster = apart(ours, theirs, [CREATE])
    other = displaced(cluster.schema().table("ks", "u").columns)
    assert everywhere(cluster, "SELECT k, x FROM u") == [(1, 7), (2, None)]
    condition = "= 1.5" if type == "float" else "CONTAINS 1"
    assert cluster.execute(f"SELECT k, {other} FROM u WHERE {other} {condition}") == [(2, value)]
    cluster.execute("ALTER TABLE u DROP x")
    assert list(cluster.schema().table("ks", "u").columns) == ["k", "v", other]


def test_the_same_column_added_on_both_sides_is_one():
    ours, theirs = (["ALTER TABLE u ADD x int", f"INSERT INTO u (k, x) VALUES ({k}, {k})"] for k in (1, 2))
    assert everywhere(apart(ours, theirs, [CREATE]), "SELECT * FROM u") == [(1, None, 1), (2, None, 2)]


def test_a_node_that_missed_a_drop_never_shows_the_old_table_beside_the_new():
    cluster = launch()
    cluster.link("n1", "n3", kind="schema", loss=1, next=1)
    cluster.execute("DROP TABLE t")
    cluster.execute("CREATE TABLE t (name text PRIMARY KEY)")
    assert not [line for line in cluster.logs("n3") if "conflict" in line]
    assert list(cluster.schema(["n3"]).table("ks", "t").columns) == ["name"]


TYPED = ["CREATE TYPE person (x int)", "CREATE TABLE u (k int PRIMARY KEY, p frozen<person>)"]


@pytest.mark.parametrize("noticed", [True, False])
def test_a_minority_cannot_add_a_field(noticed):
    cluster = launch()
    for cql in TYPED:
        cluster.execute(cql)
    cluster.partition("n3")
    cluster.sleep(30 if noticed else 0)
    with pytest.raises(Unavailable, match="needs a majority of the nodes: 2, not 1"):
        cluster.execute("ALTER TYPE person ADD age int", node="n3")
    cluster.execute("ALTER TYPE person ADD salary int", node="n1")
    cluster.execute("INSERT INTO u (k, p) VALUES (1, {salary: 5000})", consistency="QUORUM")
    cluster.heal()
    cluster.settle()
    cluster.execute("ALTER TYPE person ADD age int", node="n3")
    assert everywhere(cluster, "SELECT p.salary, p.age FROM u") == [(5000, None)]


@pytest.mark.parametrize("seed", range(8))
def test_fields_added_at_once_keep_the_position_that_they_first_had(seed):
    cluster = launch(seed=seed)
    for cql in TYPED:
        cluster.execute(cql)
    cluster.link("all", "all", kind="schema", delay="0ms..20ms", loss=seed % 2 * 0.2)
    pending = {
        node: cluster.submit(f"ALTER TYPE person ADD {node} text", node=node) for node in cluster.nodes
    }
    seen, added = set(), set()
    for _ in range(150):
        cluster.sleep("20ms")
        seen |= {tuple(cluster.schema([node]).keyspaces["ks"].types["person"].fields) for node in pending}
    for node, statement in pending.items():
        try:
            statement.result()
            added.add(node)
        except RequestError as error:
            assert isinstance(error, Unavailable | WriteTimeout)
    cluster.heal()
    cluster.settle()
    final = tuple(cluster.schema().keyspaces["ks"].types["person"].fields)
    assert added <= set(final) and (added or seed % 2)
    assert all(final[: len(fields)] == fields for fields in seen)


def test_the_schema_file_does_not_grow_with_the_changes_of_one_table():
    cluster = launch(nodes=1, replication=1)
    sizes = []
    for number in range(400):
        cluster.execute(f"ALTER TABLE t WITH comment = '{number}'")
        sizes.append(len(cluster.backend.schema_file("n1")))
    assert max(sizes[200:]) <= 1.1 * max(sizes[:200])
    cluster.kill("n1")
    cluster.start("n1")
    assert cluster.schema().table("ks", "t").options.comment == "399"


@pytest.mark.parametrize("dropper", ["n1", "n3"])
@pytest.mark.parametrize("pause", [0, 30])
def test_the_rows_of_a_dropped_table_do_not_return_with_its_id(dropper, pause):
    cluster = launch(settings={"hinted_handoff_enabled": True})
    cluster.partition("n3")
    for cql in CREATE, "INSERT INTO u (k, v) VALUES (1, 1)", "DROP TABLE u":
        cluster.execute(cql, node=dropper)
    cluster.execute(CREATE, node="n3" if dropper == "n1" else "n1")
    cluster.sleep(pause)
    cluster.heal()
    cluster.sleep(30)
    cluster.kill("all")
    cluster.up()
    assert everywhere(cluster, "SELECT * FROM u") == []


def test_a_replica_that_missed_the_drop_does_not_keep_its_rows_for_another_create():
    cluster = launch()
    cluster.partition("n3")
    cluster.execute(CREATE)
    cluster.execute("INSERT INTO u (k, v) VALUES (1, 1)", consistency="QUORUM")
    cluster.flush("ks", node="n2")
    cluster.stop("n2")
    cluster.execute("DROP TABLE u")
    cluster.execute(CREATE, node="n3")
    cluster.heal(*(fault for fault in cluster.faults() if fault.kind != "down"))
    cluster.sleep(30)
    cluster.start("n2")
    assert everywhere(cluster, "SELECT * FROM u") == []


def test_the_alters_of_a_table_that_was_dropped_go_with_it_and_no_others():
    alter = "ALTER TABLE u WITH default_time_to_live = {}".format
    theirs = [CREATE, alter(1), "DROP TABLE u"]
    cluster = apart([CREATE, alter(500)], theirs, minority_first=False)
    assert cluster.schema().table("ks", "u").options.default_time_to_live == 500


def test_a_column_that_a_cut_off_node_added_and_dropped_keeps_the_values_of_the_majority():
    add, drop = "ALTER TABLE u ADD x int", "ALTER TABLE u DROP x"
    ours = [add, "INSERT INTO u (k, x) VALUES (1, 7)"]
    assert everywhere(apart(ours, [add, drop], [CREATE], minority_first=False), "SELECT x FROM u") == [(7,)]
    assert everywhere(apart([*ours, drop], [add], [CREATE]), "SELECT x FROM u") == [(None,)]


def test_a_column_dropped_while_a_node_was_down_stays_dead_when_it_is_added_again():
    cluster = launch()
    cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 7)", consistency="ALL")
    cluster.stop("n3")
    cluster.execute("ALTER TABLE t DROP v")
    cluster.start("n3")
    cluster.execute("ALTER TABLE t ADD v int")
    assert everywhere(cluster, "SELECT v FROM t") == [(None,)]


def test_a_node_that_missed_the_drop_of_a_column_reads_its_own_quorum_write_whole():
    cluster = launch(table="(k int PRIMARY KEY, u int, v int)", settings={"commit_failure_policy": "ignore"})
    cluster.execute("INSERT INTO t (k, u, v) VALUES (1, 1, 1)", consistency="ALL")
    cluster.link("all", "n3", kind="schema", loss=1)
    cluster.execute("ALTER TABLE t DROP v")
    full = cluster.disk("n3", full=True)
    cluster.execute("UPDATE t SET u = 2, v = 2 WHERE k = 1", node="n3", consistency="QUORUM")
    cluster.heal(full)
    assert cluster.execute("SELECT u, v FROM t WHERE k = 1", node="n3", consistency="QUORUM") == [(2, 2)]


@pytest.mark.parametrize("query", ["SELECT k FROM t LIMIT 1", "SELECT k FROM t WHERE k = 1 LIMIT 1"])
def test_rows_that_only_a_dropped_column_keeps_alive_do_not_use_up_a_limit(query):
    cluster = launch(table="(k int, c int, u int, v int, PRIMARY KEY (k, c))")
    for c in range(5):
        cluster.execute("UPDATE t USING TIMESTAMP 9 SET v = 1 WHERE k = 1 AND c = ?", [c], consistency="ALL")
    cluster.execute("UPDATE t SET u = 1 WHERE k = 1 AND c = 5", consistency="ALL")
    cluster.execute("ALTER TABLE t DROP v USING TIMESTAMP 1")
    assert cluster.execute(query) == cluster.execute("SELECT count(*) FROM t") == [(1,)]


def test_with_unique_ids_the_later_of_two_creates_wins_and_the_others_rows_are_deleted():
    cluster = launch(settings={"use_deterministic_table_id": False})
    cluster.partition("n3")
    for key, node in enumerate(("n1", "n3")):
        cluster.execute("CREATE TABLE twice (k int PRIMARY KEY)", node=node)
        cluster.execute("INSERT INTO twice (k) VALUES (?)", [key], node=node, consistency="ONE")
    cluster.heal()
    cluster.sleep(10)
    assert cluster.execute("SELECT k FROM twice", consistency="ALL") == [(1,)]
    assert list(cluster.schema().keyspaces["ks"].tables) == ["t", "twice"]
    cluster.execute("DROP TABLE twice")
    assert list(cluster.schema().keyspaces["ks"].tables) == ["t"]


@pytest.mark.parametrize("flushed", [False, True])
def test_an_index_finds_the_cells_that_a_column_of_another_type_has_taken_over(flushed):
    cluster = launch(table="(k int PRIMARY KEY, v set<text>)")
    cluster.execute(f"UPDATE t USING TIMESTAMP {2**62} SET v = v + {{'a'}} WHERE k = 1", consistency="ALL")
    for cql in "ALTER TABLE t DROP v", "ALTER TABLE t ADD v set<blob>", "CREATE INDEX ON t (v)":
        cluster.execute(cql)
    cluster.execute("UPDATE t SET v = v + {0x62} WHERE k = 1", consistency="ALL")
    if flushed:
        cluster.flush("ks")
    assert cluster.execute("SELECT v FROM t WHERE v CONTAINS 0x61") == [({b"a", b"b"},)]
