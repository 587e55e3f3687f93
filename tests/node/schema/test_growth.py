"""A change of schema, and a driver's reading of it, cost the same however much else the schema holds."""

import pytest

from ringlab import Simulation
from tests.support.metrics import calls_made

REPLICATION = "replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
CREATES = [
    f"CREATE KEYSPACE ks# WITH {REPLICATION}",
    "CREATE TYPE a# (x int, s frozen<shared>)",
    "CREATE TABLE t# (k int PRIMARY KEY, v int, a frozen<a#>, s frozen<shared>)",
    "CREATE INDEX ON t# (v)",
    "CREATE MATERIALIZED VIEW m# AS SELECT * FROM t# WHERE k IS NOT NULL PRIMARY KEY (k)",
    "SELECT * FROM t# WHERE k = 1",
]
OTHERS = [
    "SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'ks#'",
    "SELECT * FROM system_schema.tables WHERE keyspace_name = 'ks' AND table_name = 't#'",
    "SELECT * FROM system_schema.columns WHERE keyspace_name = 'ks' AND table_name = 't#'",
    "SELECT * FROM system_schema.indexes WHERE keyspace_name = 'ks' AND table_name = 't#'",
    "SELECT * FROM system_schema.views WHERE keyspace_name = 'ks' AND view_name = 'm#'",
    "SELECT * FROM system_schema.types WHERE keyspace_name = 'ks' AND type_name = 'a#'",
    "ALTER KEYSPACE ks# WITH durable_writes = false",
    "ALTER TABLE t# ADD w int",
    "ALTER TABLE t# WITH comment = 'c'",
    "ALTER TYPE a# RENAME x TO y",
    "DROP MATERIALIZED VIEW m#",
    "DROP INDEX t#_v_idx",
    "DROP TABLE t#",
    "DROP TYPE a#",
    "DROP KEYSPACE ks#",
]


def costs(cluster, numbers):
    """The least of each statement's runs, since a run may also import a module or meet a round of gossip."""

    def cost(statement):
        cluster.sleep(0.21)  # The work that earlier statements left, such as the build of a view, ends here.
        return calls_made(cluster.execute, statement)

    statements = [*CREATES, *OTHERS]
    runs = [[cost(each.replace("#", str(number))) for each in statements] for number in numbers]
    return dict(zip(statements, map(min, *runs), strict=True))


@pytest.fixture
def cluster():
    with Simulation(nodes=2, seed=1, settings={"materialized_views_enabled": True}) as cluster:
        cluster.execute(f"CREATE KEYSPACE ks WITH {REPLICATION}")
        cluster.execute("USE ks")
        cluster.execute("CREATE TYPE shared (x int)")
        yield cluster


def test_the_work_does_not_grow_with_the_schema(cluster):
    small = costs(cluster, [100, 101, 102])
    for number in range(40):
        for statement in CREATES:
            cluster.execute(statement.replace("#", str(number)))
    large = costs(cluster, [103, 104, 105])
    assert {each: (small[each], calls) for each, calls in large.items() if calls > small[each] + 35} == {}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("= 'a'", ["a"]),
        ("= 'c'", []),
        ("IN ('a', 'b')", ["a", "b"]),
        (">= 'a'", ["a", "ab", "b"]),
        ("> 'a'", ["ab", "b"]),
        ("<= 'a'", ["a"]),
        (">= 'a' AND table_name < 'b'", ["a", "ab"]),
        (">= ''", ["a", "ab", "b"]),
    ],
)
def test_a_read_of_the_schema_finds_each_table_that_it_asks_for(cluster, condition, expected):
    for name in "b", "a", "ab":
        cluster.execute(f"CREATE TABLE {name} (k int PRIMARY KEY)")
    query = (
        f"SELECT table_name FROM system_schema.columns WHERE keyspace_name = 'ks' AND table_name {condition}"
    )
    assert [row.table_name for row in cluster.execute(query, page_size=1)] == expected
