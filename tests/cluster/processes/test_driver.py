"""cassandra-driver, with its default settings, on two datacenters."""

from random import Random

import cassandra
import pytest
from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster as Driver
from cassandra.cluster import ExecutionProfile, NoHostAvailable
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.policies import RoundRobinPolicy
from cassandra.protocol import ConfigurationException, SyntaxException
from cassandra.query import UNSET_VALUE, SimpleStatement, dict_factory

from ringlab import Cluster
from tests.support.processes import keyspace, until


@pytest.fixture(scope="module")
def cluster():
    with Cluster(datacenters={"east": {"a": 2, "b": 1}, "west": {"a": 2}}) as cluster:
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())


@pytest.fixture(scope="module")
def session(cluster):
    with Driver(["127.0.0.1"], port=cluster.port) as driver:
        session = driver.connect(wait_for_all_pools=True)
        session.execute(keyspace("ks", 5))
        session.set_keyspace("ks")
        yield session


def everywhere(session, cql):
    prepared = session.prepare(cql)
    prepared.consistency_level = ConsistencyLevel.ALL
    return prepared


def test_discovery(cluster, session):
    assert session.cluster.protocol_version == 5
    assert {(h.address, h.datacenter, h.rack) for h in session.cluster.metadata.all_hosts()} == {
        (node.address, node.datacenter, node.rack) for node in cluster.status()
    }


# The driver itself misplaces replicas once a factor exceeds the number of racks by two, if there are several.
@pytest.mark.parametrize(
    ("name", "replication"),
    [
        ("simple", "'class': 'SimpleStrategy', 'replication_factor': 2"),
        ("spread", "'class': 'NetworkTopologyStrategy', 'east': 2, 'west': 1"),
        ("crowded", "'class': 'NetworkTopologyStrategy', 'east': 3"),
    ],
)
def test_the_token_map_agrees_with_where(cluster, session, name, replication):
    session.execute(f"CREATE KEYSPACE {name} WITH replication = {{{replication}}}")
    session.execute(f"CREATE TABLE {name}.single (a text PRIMARY KEY)")
    session.execute(f"CREATE TABLE {name}.double (a text, b int, PRIMARY KEY ((a, b)))")
    single = session.prepare(f"SELECT * FROM {name}.single WHERE a = ?")
    double = session.prepare(f"SELECT * FROM {name}.double WHERE b = ? AND a = ?")
    names = {endpoint.address: node for node, endpoint in cluster.endpoints.items()}
    metadata, random = session.cluster.metadata, Random(name)
    for _ in range(25):
        a, b = (
            "".join(random.choices("az9éกข😀", k=random.randint(1, 20))),
            random.randint(-(2**31), 2**31 - 1),
        )
        for bound, table, key in ((single.bind([a]), "single", [a]), (double.bind([b, a]), "double", [a, b])):
            location = cluster.where(f"{name}.{table}", *key)
            assert metadata.token_map.token_class.from_key(bound.routing_key).value == location.token
            replicas = metadata.get_replicas(name, bound.routing_key)
            assert sorted(names[host.address] for host in replicas) == sorted(location.replicas)


def test_ddl_returns_with_the_schema_agreed_and_described(session):
    for cql in (
        'CREATE TABLE "Mixed" (a int, b text, c timeuuid, "V" duration, w int, '
        "PRIMARY KEY ((a, b), c)) WITH CLUSTERING ORDER BY (c DESC) AND comment = 'it''s'",
        'CREATE INDEX by_w ON "Mixed" (w)',
    ):
        assert session.execute(cql).response_future.is_schema_agreed
    table = session.cluster.metadata.keyspaces["ks"].tables["Mixed"]
    assert [column.name for column in table.partition_key] == ["a", "b"]
    assert [(column.name, column.is_reversed) for column in table.clustering_key] == [("c", True)]
    assert table.columns["V"].cql_type == "duration"
    assert table.options["comment"] == "it's"
    assert table.indexes["by_w"].index_options == {"target": "w"}
    assert not table.is_compact_storage


def test_a_statement_is_prepared_again_for_a_new_table_of_the_same_name(session):
    session.execute("CREATE TABLE phoenix (k int PRIMARY KEY, v int)")
    select = everywhere(session, "SELECT * FROM phoenix WHERE k = ?")
    session.execute("DROP TABLE phoenix")
    with pytest.raises(cassandra.InvalidRequest, match="phoenix does not exist"):
        session.execute(select, [1])
    session.execute("CREATE TABLE phoenix (k int PRIMARY KEY, v text, w int)")
    session.execute("INSERT INTO phoenix (k, v) VALUES (1, 'risen')")
    assert session.execute(select, [1]).all() == [(1, "risen", None)]


def test_unset_leaves_a_cell_alone_and_null_deletes_it(session):
    session.execute("CREATE TABLE cells (k int PRIMARY KEY, a int, b int, c int)")
    insert = everywhere(session, "INSERT INTO cells (k, a, b, c) VALUES (?, ?, ?, ?)")
    session.execute(insert, [1, 1, 1, 1])
    session.execute(insert, [1, UNSET_VALUE, None])
    assert session.execute("SELECT * FROM cells").all() == [(1, 1, None, 1)]


@pytest.fixture(scope="module")
def grid(session):
    session.execute("CREATE TABLE grid (a int, b int, c int, PRIMARY KEY ((a, b), c))")
    rows = [(a, b, c) for a in range(5) for b in range(2) for c in range(4)]
    execute_concurrent_with_args(
        session, everywhere(session, "INSERT INTO grid (a, b, c) VALUES (?, ?, ?)"), rows
    )


@pytest.mark.parametrize(
    ("cql", "count"),
    [
        ("SELECT * FROM grid", 40),
        ("SELECT * FROM grid WHERE a IN (1, 2) AND b = 0 LIMIT 7", 7),
        ("SELECT a, count(*) FROM grid GROUP BY a", 5),
    ],
)
def test_each_page_may_come_from_another_node(session, grid, cql, count):
    hosts = [host for host in session.cluster.metadata.all_hosts() if host.datacenter == "east"]
    rows, state = [], None
    for turn in range(count + 1):
        page = session.execute(
            SimpleStatement(cql, fetch_size=3), paging_state=state, host=hosts[turn % len(hosts)]
        )
        assert len(page.current_rows) <= 3
        rows += page.current_rows
        if (state := page.paging_state) is None:
            break
    assert len(rows) == count
    assert rows == session.execute(cql).all()


def test_warnings_reach_the_client(session, grid):
    [warning] = session.execute("SELECT * FROM grid WHERE a = 1").response_future.warnings
    assert "Cassandra" in warning


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("SELEKT", SyntaxException),
        ("SELECT * FROM nothing", cassandra.InvalidRequest),
        ("CREATE KEYSPACE x WITH replication = {'class': 'Nothing'}", ConfigurationException),
        ("DROP KEYSPACE system", cassandra.Unauthorized),
    ],
)
def test_errors_have_their_class(session, statement, kind):
    with pytest.raises(kind):
        session.execute(statement)


def test_already_exists_names_what_does(session, grid):
    with pytest.raises(cassandra.AlreadyExists) as caught:
        session.execute("CREATE TABLE grid (k int PRIMARY KEY)")
    assert (caught.value.keyspace, caught.value.table) == ("ks", "grid")


def test_unavailable_counts_replicas(session):
    session.execute(keyspace("thin", 1))
    session.execute("CREATE TABLE thin.t (k int PRIMARY KEY)")
    with pytest.raises((cassandra.Unavailable, NoHostAvailable)) as caught:
        session.execute(
            SimpleStatement("SELECT * FROM thin.t WHERE k = 1", consistency_level=ConsistencyLevel.TWO)
        )
    error = next(iter(caught.value.errors.values())) if caught.type is NoHostAvailable else caught.value
    assert (error.consistency, error.required_replicas, error.alive_replicas) == (ConsistencyLevel.TWO, 2, 1)


def test_the_driver_hears_of_another_clients_table(cluster, session):
    cluster.connect(node="n4", schema_metadata_enabled=False).execute(
        "CREATE TABLE ks.news (k int PRIMARY KEY)"
    )
    assert until(lambda: "news" in session.cluster.metadata.keyspaces["ks"].tables)


def test_a_session_takes_either_style_of_settings_and_keeps_its_coordinator(caplog):
    query = "SELECT rpc_address FROM system.local"
    with Cluster(nodes=2) as pair:
        older, newer = pair.connect(node="n2"), pair.connect(node="n2")
        older.row_factory = dict_factory
        newer.cluster.add_execution_profile("other", ExecutionProfile(RoundRobinPolicy()))
        address = pair.endpoints["n2"].address
        assert [older.execute(query).one() for _ in range(4)] == [{"rpc_address": address}] * 4
        assert [newer.execute(query).one().rpc_address for _ in range(4)] == [address] * 4
    assert "load_balancing_policy" not in caplog.text
