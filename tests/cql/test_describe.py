import pytest

from ringlab.model.errors import InvalidRequest
from tests.support.catalog import KEYSPACE, Lab


@pytest.fixture
def lab():
    return Lab(
        KEYSPACE,
        "CREATE TABLE t (a int, b int, c int, d text, PRIMARY KEY ((a, b), c)) "
        "WITH CLUSTERING ORDER BY (c DESC) AND comment = 'it''s' AND default_time_to_live = 5",
        'CREATE TABLE "U" ("select" int PRIMARY KEY, "a""b" int, "true" int)',
        'CREATE INDEX ON "U" ("a""b")',
    )


def test_a_table(lab):
    lab.run("ALTER TABLE t WITH bloom_filter_fp_chance = 0.0001")
    [(*_, statement)] = lab.describe("DESC ks.t")
    assert statement.splitlines()[:11] == [
        "CREATE TABLE ks.t (",
        "    a int,",
        "    b int,",
        "    c int,",
        "    d text,",
        "    PRIMARY KEY ((a, b), c)",
        ") WITH CLUSTERING ORDER BY (c DESC)",
        "    AND additional_write_policy = '99p'",
        "    AND allow_auto_snapshot = true",
        "    AND bloom_filter_fp_chance = 1.0E-4",
        "    AND caching = {'keys': 'ALL', 'rows_per_partition': 'NONE'}",
    ]


@pytest.mark.parametrize("statement", ["DESCRIBE SCHEMA", "DESCRIBE KEYSPACE ks WITH INTERNALS"])
def test_the_output_runs_again_without_warnings(lab, statement):
    copy = Lab()
    for *_, create in lab.describe(statement):
        assert copy.run(create, keyspace=None).warnings == []
    assert copy.describe(statement) == lab.describe(statement)


@pytest.mark.parametrize(
    ("statement", "keyspace", "names"),
    [
        (
            "DESC KEYSPACES",
            "ks",
            [
                "ks",
                "system",
                "system_auth",
                "system_distributed",
                "system_schema",
                "system_traces",
                "system_views",
                "system_virtual_schema",
            ],
        ),
        ("DESC TABLES", "ks", ["t", '"U"']),
        ("DESC TYPES", None, []),
        ("DESC KEYSPACE", "ks", ["ks", "t", '"U"', '"U_ab_idx"']),
        ("DESC ks", None, ["ks", "t", '"U"', '"U_ab_idx"']),
        ("DESC ONLY KEYSPACE ks", None, ["ks"]),
        ('DESC TABLE "U"', "ks", ['"U"', '"U_ab_idx"']),
        ('DESC "U_ab_idx"', "ks", ['"U_ab_idx"']),
        ("DESC system.local", "ks", ["local"]),
    ],
)
def test_what_each_form_lists(lab, statement, keyspace, names):
    assert [row[2] for row in lab.describe(statement, keyspace)] == names


def test_only_the_full_schema_has_the_system_keyspaces(lab):
    assert {row[0] for row in lab.describe("DESC SCHEMA")} == {"ks"}
    assert {row[0] for row in lab.describe("DESC FULL SCHEMA")} == set(lab.schema.keyspaces)


def test_the_cluster_shows_who_owns_each_range_of_the_keyspace_in_use(lab):
    assert lab.describe("DESC CLUSTER") == [("lab", "Murmur3Partitioner", "DynamicEndpointSnitch")]
    [(*_, owners)] = lab.describe("DESC CLUSTER", "ks")
    assert owners["300"] == ["/127.0.1.3:7002", "/127.0.1.1:7000"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("DESC none", "'none' not found in keyspaces"),
        ("DESC ks.none", "'none' not found in keyspace 'ks'"),
        ("DESC TABLE t", "No keyspace specified and no current keyspace"),
        ("DESC TABLE ks.none", "Table 'none' not found in keyspace 'ks'"),
        ("DESC INDEX ks.t", "Table for existing index 't' not found in 'ks'"),
        ("DESC TYPE ks.t", "User defined type 't' not found in 'ks'"),
    ],
)
def test_what_is_not_there(lab, statement, message):
    with pytest.raises(InvalidRequest) as refusal:
        lab.describe(statement)
    assert refusal.value.message == message
