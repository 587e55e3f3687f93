"""Every node comes to hold the same schema, and keeps it and its data through a crash."""

import pytest

from ringlab.model.errors import InvalidRequest, Unavailable
from tests.support.simulated import KEY_VALUE, held_by, launch, without

WRITE = "INSERT INTO t (k, c, v) VALUES (?, 0, ?)"


def agreed_tables(cluster):
    def on_each(query):
        return {tuple(cluster.execute(query, node=node)) for node in cluster.nodes}

    versions = on_each("SELECT schema_version FROM system.local")
    (tables,) = on_each("SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'ks'")
    assert len(versions) == 1
    return [name for (name,) in tables]


def at_once(cluster, **statements):
    for pending in [cluster.submit(cql, node=node) for node, cql in statements.items()]:
        pending.result()


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_node_that_was_down_has_the_schema_before_it_serves(how):
    cluster = launch()
    cluster.execute(WRITE, [1, 7], consistency="ALL")
    with without(cluster, "n3", how=how):
        cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
        cluster.execute("CREATE INDEX ON t (v)")
    assert agreed_tables(cluster) == ["t", "u"]
    assert held_by(cluster, "n3", "SELECT k FROM t WHERE v = 7") == [(1,)]


@pytest.mark.parametrize("dropped", ["TABLE t", "KEYSPACE ks"])
def test_a_table_made_again_while_a_node_was_down_has_none_of_the_old_rows(dropped):
    cluster = launch(settings={"hinted_handoff_enabled": True})
    cluster.execute(WRITE, [1, 1], consistency="ALL")
    with without(cluster, "n3", how="kill"):
        cluster.execute(WRITE, [2, 2])
        cluster.execute(f"DROP {dropped}")
        cluster.execute(
            "CREATE KEYSPACE IF NOT EXISTS ks "
            "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
        )
        cluster.execute(f"CREATE TABLE t {KEY_VALUE}")
    cluster.sleep(30)
    assert cluster.execute("SELECT * FROM t", node="n3", consistency="ALL") == []


def test_changes_made_apart_converge():
    cluster = launch()
    cluster.down()
    for node, cql in zip(
        cluster.nodes,
        ["CREATE TABLE a (k int PRIMARY KEY)", "DROP TABLE t", "CREATE TABLE b (k int PRIMARY KEY)"],
        strict=True,
    ):
        cluster.start(node)
        cluster.execute(cql)
        cluster.stop(node)
    cluster.up()
    cluster.sleep(5)
    assert agreed_tables(cluster) == ["a", "b"]
    with pytest.raises(InvalidRequest):
        cluster.execute("SELECT * FROM t")


@pytest.mark.parametrize("seed", range(3))
def test_racing_changes_converge(seed):
    cluster = launch(seed=seed, nodes=4)
    at_once(
        cluster,
        n1="CREATE TABLE u (k int PRIMARY KEY, a int)",
        n2="CREATE TABLE u (k int PRIMARY KEY, b text)",
        n3="CREATE INDEX ON t (v)",
        n4="DROP TABLE t",
    )
    assert [name[:11] for name in agreed_tables(cluster)] == ["u", "u_conflict_"]
    cluster.execute("INSERT INTO u (k) VALUES (1)", consistency="ALL")
    for node in cluster.nodes:
        assert cluster.execute("SELECT * FROM u", node=node, consistency="ALL") == [(1, None)]


def test_truncate_needs_every_node_and_outlasts_hints_and_restarts():
    cluster = launch(settings={"hinted_handoff_enabled": True})
    with without(cluster, "n3"):
        cluster.execute(WRITE, [1, 1])
        with pytest.raises(Unavailable):
            cluster.execute("TRUNCATE t")
    cluster.execute("TRUNCATE t")
    cluster.execute(WRITE, [2, 2], consistency="ALL")
    cluster.kill(*cluster.nodes)
    cluster.up()
    cluster.sleep(30)
    assert cluster.execute("SELECT k FROM t", consistency="ALL") == [(2,)]


def test_what_was_acknowledged_survives_the_death_of_every_node():
    cluster = launch(settings={"memtable_heap_space": "4KiB"})
    for k in range(60):
        cluster.execute(WRITE, [k, k], consistency="ONE")
        if k % 7 == 0:
            cluster.kill(*cluster.nodes)
            cluster.up()
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
    cluster.kill(*cluster.nodes)
    cluster.up()
    assert agreed_tables(cluster) == ["t", "u"]
    assert sorted(cluster.execute("SELECT k, v FROM t", consistency="ALL")) == [(k, k) for k in range(60)]


CREATE_U = "CREATE TABLE IF NOT EXISTS ks.u (k int PRIMARY KEY, v int{})"


@pytest.mark.parametrize("recreated", [False, True])
@pytest.mark.parametrize("extra", ["", ", extra int"])
def test_a_create_on_a_lone_stale_node_cannot_displace_a_table_in_use(recreated, extra):
    cluster = launch()
    cluster.stop("n3")
    cluster.execute(CREATE_U.format(""))
    if recreated:
        cluster.execute("INSERT INTO u (k, v) VALUES (1, 1)", consistency="QUORUM")
        cluster.execute("DROP TABLE u")
        cluster.execute(CREATE_U.format(""))
    cluster.execute("INSERT INTO u (k, v) VALUES (2, 2)", consistency="QUORUM")
    cluster.stop("n1", "n2")
    cluster.start("n3")
    cluster.execute(CREATE_U.format(extra))
    cluster.start("n1", "n2")
    cluster.sleep(30)
    assert cluster.execute("SELECT * FROM u", consistency="ALL") == [(2, 2)]


def test_a_stale_node_that_started_first_has_the_schema_once_the_others_serve():
    cluster = launch()
    cluster.stop("n1")
    cluster.execute(CREATE_U.format(""))
    cluster.kill("n2", "n3")
    cluster.start("n1")
    cluster.start("n2", "n3")
    assert agreed_tables(cluster) == ["t", "u"]


def test_a_clean_stop_keeps_what_was_written_before_writes_became_durable():
    cluster = launch()
    cluster.execute("ALTER KEYSPACE ks WITH durable_writes = false")
    cluster.execute(WRITE, [1, 7], consistency="ALL")
    cluster.execute("ALTER KEYSPACE ks WITH durable_writes = true")
    cluster.down()
    cluster.up()
    assert cluster.execute("SELECT v FROM t") == [(7,)]
