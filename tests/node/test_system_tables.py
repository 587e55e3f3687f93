from contextlib import suppress
from random import Random

import pytest

from ringlab.model.errors import RequestError
from ringlab.model.multi_cell import value_of
from ringlab.node.system_tables import LOCAL_KEYSPACES, ClusterView, partitions
from ringlab.ring.token import token_of
from tests.support.catalog import ENDPOINTS, KEYSPACE, Lab
from tests.support.simulated import launch


@pytest.fixture
def lab():
    return Lab(
        KEYSPACE,
        "CREATE TABLE t (k int, c int, b text, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC)",
        'CREATE TABLE "U" (k int PRIMARY KEY, "V" int)',
        'CREATE INDEX i ON "U" ("V")',
    )


def view(lab, monitor=None):
    return ClusterView(
        "lab", lab.schema, ENDPOINTS[0], 7, ENDPOINTS, dict.fromkeys(["n1", "n2"], lab.version.bytes), monitor
    )


def select(lab, name, columns, key=None):
    table = lab.schema.table(*name.split("."))
    rows = []
    for partition in partitions(table, view(lab), key):
        for row in partition.rows:
            values = dict(zip(table.columns, (partition.key, *row.clustering), strict=False))
            values |= {
                column: value_of(table.columns[column], row, 0) for column in row.cells | row.collections
            }
            decoded = {column: table.columns[column].type.decode(data) for column, data in values.items()}
            rows.append(tuple(decoded.get(column) for column in columns.split()))
    return rows


def test_every_table_is_in_ring_and_clustering_order(lab):
    cluster = launch()
    cluster.refresh_size_estimates()
    known = view(lab, cluster.backend.machines["n1"].node.monitor)
    for keyspace in LOCAL_KEYSPACES.values():
        for table in keyspace.tables.values():
            found = partitions(table, known, None)
            places = [(token_of(each.key), row.position) for each in found for row in each.rows]
            assert places == sorted(set(places))
            assert [[each] for each in found] == [partitions(table, known, each.key) for each in found]
            assert partitions(table, known, b"none") == []


def test_the_local_node(lab):
    assert select(lab, "system.local", "key cluster_name rpc_address rpc_port tokens schema_version") == [
        ("local", "lab", "127.0.0.1", 9042, {"100"}, lab.version)
    ]


def test_peers_that_share_an_address_are_told_apart(lab):
    assert sorted(
        select(lab, "system.peers_v2", "peer peer_port native_address native_port schema_version")
    ) == [
        ("127.0.1.2", 7001, "127.0.0.1", 9043, lab.version),
        ("127.0.1.3", 7002, "127.0.0.1", 9044, None),
    ]
    assert sorted(select(lab, "system.peers", "peer data_center")) == [
        ("127.0.1.2", "dc1"),
        ("127.0.1.3", "dc2"),
    ]


def test_a_users_schema(lab):
    assert select(lab, "system_schema.keyspaces", "replication", b"ks") == [
        ({"class": "org.apache.cassandra.locator.SimpleStrategy", "replication_factor": "2"},)
    ]
    assert select(
        lab, "system_schema.columns", "table_name column_name kind position clustering_order", b"ks"
    ) == [
        ("U", "V", "regular", -1, "none"),
        ("U", "k", "partition_key", 0, "none"),
        ("t", "b", "regular", -1, "none"),
        ("t", "c", "clustering", 0, "desc"),
        ("t", "k", "partition_key", 0, "none"),
    ]
    assert select(lab, "system_schema.indexes", "index_name options") == [("i", {"target": '"V"'})]


def test_a_change_shows_at_once(lab):
    assert select(lab, "system_schema.tables", "comment flags", b"ks") == [("", {"compound"})] * 2
    lab.run("ALTER TABLE t WITH comment = 'new'")
    lab.run('DROP TABLE "U"')
    assert select(lab, "system_schema.tables", "table_name comment", b"ks") == [("t", "new")]


def test_the_system_keyspaces_describe_themselves(lab):
    assert sorted(select(lab, "system_schema.keyspaces", "keyspace_name")) == [
        ("ks",),
        ("system",),
        ("system_auth",),
        ("system_distributed",),
        ("system_schema",),
        ("system_traces",),
    ]
    assert sorted(select(lab, "system_virtual_schema.keyspaces", "keyspace_name")) == [
        ("system_views",),
        ("system_virtual_schema",),
    ]
    assert ("local", "tokens", "set<text>") in select(
        lab, "system_schema.columns", "table_name column_name type"
    )


CHANGES = [
    "CREATE KEYSPACE {k} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': 1}}",
    "ALTER KEYSPACE {k} WITH durable_writes = false",
    "ALTER KEYSPACE system_auth WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {n}}}",
    "CREATE TABLE {k}.{t} (k int PRIMARY KEY, v int)",
    "CREATE TABLE {k}.{t} (k int, c int, v text, PRIMARY KEY (k, c))",
    "ALTER TABLE {k}.{t} ADD c{n} int",
    "ALTER TABLE {k}.{t} DROP c{n}",
    "ALTER TABLE {k}.{t} WITH comment = '{n}'",
    "CREATE INDEX ON {k}.{t} (v)",
    "CREATE TYPE {k}.u{n} (x int)",
    "DROP TABLE {k}.{t}",
    "DROP KEYSPACE {k}",
]


def test_a_whole_table_of_the_schema_is_what_the_pager_would_read():
    cluster, random = launch(), Random(1)
    names = [
        f"{keyspace}.{table}"
        for keyspace in ("system_schema", "system_virtual_schema")
        for table in LOCAL_KEYSPACES[keyspace].tables
    ]
    for step in range(150):
        chosen = {"k": random.choice("ab"), "t": random.choice("st"), "n": random.randint(1, 2)}
        with suppress(RequestError):
            cluster.execute(random.choice(CHANGES).format(**chosen), node="n1")
        for name in names if step % 5 == 0 else ():
            size = random.choice([7, 5_000])
            fast, plain = (
                cluster.execute(f"SELECT * FROM {name}{limit}", node="n1", page_size=size)
                for limit in ("", " LIMIT 9999")
            )
            assert list(fast) == list(plain)
