"""The query rules, from statement to rows, on a cluster in which no node holds everything."""

from functools import cache
from itertools import product

import pytest

from ringlab.model.errors import RequestError
from tests.cql.test_query_rules import COLUMNS, EXTENSIONS, PLAIN, REFUSED, RUNS
from tests.support.database import Database
from tests.support.simulated import launch

ROWS = [(*key, "ab"[sum(key) % 2]) for key in product([1, 2, 3], [1, 2, 3], [0, 1], [0, 1])]
EXTENSION_ROWS = {
    "SELECT * FROM t WHERE pkey1=1": [row for row in ROWS if row[0] == 1],
    "SELECT * FROM t WHERE pkey1 IN (1,2)": [row for row in ROWS if row[0] in (1, 2)],
    "SELECT count(*) FROM t GROUP BY pkey1": [(12,), (12,), (12,)],
}


@cache
def loaded(indexes, strict):
    table = f"({', '.join(COLUMNS)}, PRIMARY KEY ((pkey1, pkey2), ckey1, ckey2))"
    cluster = launch(2, table, nodes=5, strict=strict)
    for row in ROWS:
        cluster.execute(
            f"INSERT INTO t (pkey1, pkey2, ckey1, ckey2, content) VALUES {row}", consistency="ALL"
        )
    for column in indexes:
        cluster.execute(f"CREATE INDEX ON t ({column})")
    return cluster


def like(table, strict):
    return loaded(tuple(index.column for index in table.indexes), strict)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("table", "statement"), RUNS)
def test_what_cassandra_runs_gives_the_rows_of_a_single_table(table, statement, strict):
    database = Database(table, strict)
    for row in ROWS:
        database.execute(f"INSERT INTO t (pkey1, pkey2, ckey1, ckey2, content) VALUES {row}")
    rows = like(table, strict).execute(statement, consistency="QUORUM", page_size=3)
    assert rows == database.execute(statement) != []
    assert not any("Cassandra" in warning for warning in rows.warnings)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("table", "statement", "message"), REFUSED)
def test_what_cassandra_refuses_is_refused(table, statement, message, strict):
    with pytest.raises(RequestError) as refusal:
        like(table, strict).execute(statement)
    assert refusal.value.message == message


@pytest.mark.parametrize(("statement", "message"), EXTENSIONS)
def test_an_extension_gives_its_rows_and_a_warning_unless_strict(statement, message):
    for page_size in 1, 5_000:
        rows = like(PLAIN, strict=False).execute(statement, consistency="QUORUM", page_size=page_size)
        assert sorted(rows) == EXTENSION_ROWS[statement]
        assert rows.warnings[0].startswith("Cassandra refuses this query")
    with pytest.raises(RequestError) as refusal:
        like(PLAIN, strict=True).execute(statement)
    assert refusal.value.message == message


@pytest.mark.parametrize("name", ['a""b', "a\\b", "a\tb", "%s"])
def test_a_column_of_any_name_can_be_filtered(name):
    with launch(1, f'(k int PRIMARY KEY, "{name}" int)', nodes=1) as cluster:
        for k in range(3):
            cluster.execute(f'INSERT INTO t (k, "{name}") VALUES ({k}, {k + 10})')
        assert cluster.execute(f'SELECT k FROM t WHERE "{name}" = 11 ALLOW FILTERING') == [(1,)]
