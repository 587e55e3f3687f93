"""Schemas as users have them."""

import pytest

from ringlab import Simulation
from ringlab.cql.describe.create_statements import create_table
from ringlab.modelling import explain
from ringlab.modelling.data_model import read_model
from ringlab.util.user_errors import UsageError

SESSION_OF_3_11 = """Warning: Using a password on the command line interface can be insecure.
Connected to Ada's Cluster at 127.0.0.1:9042.
[cqlsh 5.0.1 | Cassandra 3.11.4 | CQL spec 3.4.4 | Native protocol v4]
Use HELP for help.
ada@cqlsh> DESCRIBE KEYSPACES

system_schema  \x1b[0;1;35mshop\x1b[0m

ada@cqlsh> desc shop

CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': '3', 'us': '5'}  AND durable_writes = true;

CREATE TABLE shop.orders (
    id int PRIMARY KEY,
    note text
) WITH bloom_filter_fp_chance = 0.01
    AND caching = {'keys': 'ALL', 'rows_per_partition': 'NONE'}
    AND cdc = true
    AND comment = 'one;
Warning: two'
    AND compaction = {'class': 'org.apache.cassandra.db.compaction.DateTieredCompactionStrategy'}
    AND compression = {'chunk_length_in_kb': '64', 'class': 'org.apache.cassandra.io.compress.LZ4Compressor'}
    AND dclocal_read_repair_chance = 0.1
    AND default_time_to_live = 60
    AND read_repair_chance = 0.0
    AND speculative_retry = '99PERCENTILE';
CREATE CUSTOM INDEX lucene ON shop.orders () USING 'com.stratio.cassandra.lucene.Index';

CREATE FUNCTION shop.twice(n int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS $$ return 2 * n; $$;

CREATE TABLE system.old (k 'org.apache.cassandra.db.marshal.EmptyType' PRIMARY KEY);

ada@cqlsh:shop> ALTER TABLE orders
            ... ADD total int;

Warnings :
Something that isn't CQL

ada@cqlsh:shop> exit
"""  # noqa: E501


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_saved_session_of_an_old_cqlsh(tmp_path, encoding, newline):
    (path := tmp_path / "session.txt").write_text(SESSION_OF_3_11, encoding=encoding, newline=newline)
    model = read_model([path])
    orders = model.table("orders")
    assert list(orders.columns) == ["id", "note", "total"]
    assert (orders.options.default_time_to_live, orders.options.comment) == (60, "one;\nWarning: two")
    assert model.layout(orders).placement.ring.node_counts == {"eu": 6, "us": 10}
    passed_over, compaction, index, ring = model.notes
    assert passed_over == "Passed over in the schema: 1 function statement, 1 system keyspace statement."
    assert compaction.startswith(f"{path}:13: Cassandra 5.0 refuses this compaction option")
    assert index.startswith(f"{path}:27: queries are judged without this index")
    assert ring.startswith("No ring was given")
    [verdict] = explain("SELECT * FROM orders WHERE note = ?", schema=path, nodes=5).queries
    assert "unless the index that ringlab left out" in verdict.summary
    with pytest.raises(UsageError, match="does not support user-defined functions, such as twice"):
        explain("SELECT twice(id) FROM orders", schema=path)


def test_all_that_describe_prints_gives_the_same_tables(tmp_path):
    with Simulation(nodes=1, settings={"materialized_views_enabled": True}) as sim:
        for statement in (
            "CREATE KEYSPACE \"Shop\" WITH replication = {'class': 'SimpleStrategy'}",
            'CREATE TYPE "Shop".spot (x int)',
            'CREATE TABLE "Shop".t (k int, c int, gone int, at frozen<spot>, PRIMARY KEY (k, c))',
            'ALTER TABLE "Shop".t DROP gone',
            'CREATE TABLE "Shop".old (k int, c int, v int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE',
        ):
            sim.execute(statement)
        described = [row.create_statement for row in sim.execute("DESCRIBE FULL SCHEMA WITH INTERNALS")]
        tables = sim.schema().user_tables.values()
    assert any("VIRTUAL TABLE" in each for each in described)
    model = read_model([written(tmp_path, {"s.cql": "\n\n".join(described)}) / "s.cql"])

    def created(tables):
        return sorted(create_table(each, virtual=False, internals=False) for each in tables)

    assert created(model.tables) == created(tables)


@pytest.mark.parametrize(
    "names",
    [
        ("V1__init.cql", "V1_1__more.cql", "V2__rename.cql", "V10__last.cql", "U10__last.cql"),
        ("1_a.up.cql", "002_b.up.cql", "9_c.up.cql", "10_d.up.cql", "10_d.down.cql"),
        ("1_a_up.cql", "2_thumbs_down.cql", "3_c_up.cql", "4_d_up.cql", "4_d_down.cql"),
        ("V1__a.cql", "V2__thumbs_down.cql", "V3__c.cql", "V4__d.cql", "undo.cql"),
    ],
)
def test_migrations_are_applied_in_order_without_their_ways_back(tmp_path, names):
    scripts = (
        "CREATE TABLE t (a int PRIMARY KEY, old int); CREATE TABLE gone (a int PRIMARY KEY);",
        "ALTER TABLE t RENAME a TO b; INSERT INTO t (b) VALUES (1);\n-- +goose Down\nDROP TABLE t;",
        "ALTER TABLE t RENAME b TO c; BEGIN BATCH DELETE FROM t WHERE c = 1; APPLY BATCH;",
        "ALTER TABLE t RENAME c TO d; ALTER TABLE t DROP old; DROP TABLE gone",
        "DROP TABLE t;",
    )
    model = read_model([written(tmp_path, dict(zip(names, scripts, strict=True)))], keyspace="shop", nodes=4)
    assert [(table.cql_name, list(table.columns)) for table in model.tables] == [("shop.t", ["d"])]
    assert model.notes[0].endswith(f"as ways back: {names[-1]}.")
    assert model.notes[1:] == [
        "Passed over in the schema: 2 data statements.",
        "No statement creates the keyspace shop, so its replication is taken to be datacenter1=3. "
        "--replication sets it.",
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("-- One.\nCREATE TABLE t (\n k int PRIMARY KEY\n v int\n);", r"s\.cql:4: mismatched input 'v'"),
        (
            "CREATE TABLE t (k int PRIMARY KEY);\n\nALTER TABLE u ADD v int;",
            r"s\.cql:3: Table 'app.u' doesn't",
        ),
        ("CREATE TABLE t (k int PRIMARY KEY) WITH default_ttl = 1;", r"s\.cql:1: Unknown property"),
        ("\nSOURCE 'other.cql'", r"s\.cql:2: SOURCE is not followed"),
        ("-- Nothing.", "no table is created here"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, text, error):
    with pytest.raises(UsageError, match=error):
        read_model([written(tmp_path, {"s.cql": text})])


def test_the_ring_takes_the_schemas_datacenter_unless_it_names_its_own(tmp_path):
    schema = "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 3};"
    schema += "CREATE TABLE t (k int PRIMARY KEY)"
    written(tmp_path, {"s.cql": schema, "bare.yaml": "nodes: 5", "us.yaml": "datacenters: {us: {r: 4}}"})
    assert explain(schema=tmp_path, nodes=7).ring.datacenters == {"eu": 7}
    assert explain(schema=tmp_path, file=tmp_path / "bare.yaml").ring.datacenters == {"eu": 5}
    assert explain(schema=tmp_path, replication="x=1,y=4").ring.datacenters == {"x": 6, "y": 8}
    assert explain(schema=tmp_path, file=tmp_path / "us.yaml", replication=2).ring.replication == {
        "ks": "us=2"
    }
    with pytest.raises(UsageError, match="has replicas in 'eu', but the ring has only us"):
        explain(schema=tmp_path, file=tmp_path / "us.yaml")
