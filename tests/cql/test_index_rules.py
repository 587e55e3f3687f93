import pytest

from ringlab.model.errors import InvalidRequest
from tests.support.database import database_of

COLUMNS = "k int, c int, v int, w text, l list<int>, m map<int, int>, f frozen<set<int>>, s int static"
TARGETS = ["v", "w", "l", "keys(m)", "entries(m)", "full(f)", "s"]


@pytest.fixture(scope="module")
def database():
    return database_of(
        *(f"CREATE TABLE {name} ({COLUMNS}, PRIMARY KEY (k, c))" for name in ("legacy", "sai")),
        *(f"CREATE INDEX ON legacy ({target})" for target in TARGETS),
        *(f"CREATE INDEX ON sai ({target}) USING 'sai'" for target in TARGETS),
    )


@pytest.mark.parametrize(
    ("where", "allowed"),
    [
        ("v = 1", "legacy sai"),
        ("s = 1", "legacy sai"),
        ("l CONTAINS 1", "legacy sai"),
        ("m CONTAINS KEY 1", "legacy sai"),
        ("m[1] = 1", "legacy sai"),
        ("f = {1}", "legacy sai"),
        ("k = 1 AND c > 1 AND v = 1", "legacy sai"),
        ("v > 1 AND v < 5", "sai"),
        ("v > 1 AND w = 'a' AND s = 1", "sai"),
        ("l CONTAINS 1 AND l CONTAINS 2", "sai"),
        ("w > 'a'", ""),
        ("v IN (1, 2)", ""),
        ("m CONTAINS 1", ""),
        ("f CONTAINS 1", ""),
        ("c = 1 AND v = 1", ""),
    ],
)
@pytest.mark.parametrize("table", ["legacy", "sai"])
def test_what_needs_no_filtering(database, table, where, allowed):
    select = f"SELECT * FROM {table} WHERE {where}"
    if table in allowed:
        assert database.query(select).index
    else:
        with pytest.raises(InvalidRequest, match="use ALLOW FILTERING"):
            database.plan(select)
        assert database.query(f"{select} ALLOW FILTERING").filters


def test_an_equality_is_looked_up_before_a_range(database):
    assert database.query("SELECT * FROM sai WHERE v > 1 AND w = 'a'").index == "w"


@pytest.mark.parametrize(
    ("where", "shown"), [("k = 1", True), ("s = 1", True), ("v = 1", False), ("k = 1 AND c > 1", False)]
)
def test_static_rows_show_unless_rows_are_restricted(database, where, shown):
    assert database.query(f"SELECT * FROM sai WHERE {where}").static_rows == shown


def test_only_a_legacy_index_refuses_large_values(database):
    insert = "INSERT INTO {} (k, c, w) VALUES (1, 1, ?)".format
    assert database.mutations(insert("sai"), b"a" * 70_000)
    with pytest.raises(InvalidRequest, match="Cannot index value of size 70000"):
        database.mutations(insert("legacy"), b"a" * 70_000)
