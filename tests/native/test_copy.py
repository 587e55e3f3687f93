"""cqlsh's COPY, out to a file and back."""

import subprocess

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

ROWS = 60
TABLES = {
    "rich": (
        "k int, c text, shared int STATIC, l list<text>, s set<int>, m map<text, frozen<list<int>>>, "
        "p frozen<point>, pair tuple<int, text>, b blob, at timestamp, PRIMARY KEY (k, c)",
        "INSERT INTO rich (k, c, shared, l, s, m, p, pair, b, at) "
        "VALUES ({n}, 'é, \"ข\"', {n}, ['b', 'a', 'b'], "
        "{{{n}, -1}}, {{'a': [1, {n}]}}, {{x: {n}, label: 'here'}}, ({n}, 'x'), 0x00ff, {n}000)",
    ),
    "hits": (
        "k int, c int, up counter, down counter, PRIMARY KEY (k, c)",
        "UPDATE hits SET up = up + {n}, down = down - 7 WHERE k = {n} AND c = 0",
    ),
}


@pytest.fixture(scope="module")
def run(cluster):
    session = cluster.connect("ks")
    session.execute("CREATE TYPE point (x int, label text)")
    return lambda cql: session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)).all()


@pytest.mark.parametrize("table", TABLES)
def test_a_table_round_trips(cluster, run, tmp_path, table):
    columns, write = TABLES[table]
    run(f"CREATE TABLE {table} ({columns})")
    run(f"CREATE TABLE {table}_again ({columns})")
    for n in range(ROWS):
        run(write.format(n=n))
    script = (
        f"COPY ks.{table} TO 'rows.csv' WITH NUMPROCESSES = 1 AND PAGESIZE = 10; "
        f"COPY ks.{table}_again FROM 'rows.csv' WITH NUMPROCESSES = 1;"
    )
    shell = subprocess.run(cluster.cqlsh_command("-e", script), cwd=tmp_path, capture_output=True, text=True)
    assert (shell.returncode, shell.stderr) == (0, "")
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == ROWS
    assert run(f"SELECT * FROM {table}_again") == run(f"SELECT * FROM {table}")
