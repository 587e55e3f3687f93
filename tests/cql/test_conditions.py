import pytest

from ringlab.cql.plans import UNSET
from ringlab.model.errors import InvalidRequest
from tests.support.database import database_of

ROW = "k = 1 AND c = 1"


@pytest.fixture
def database():
    database = database_of(
        "CREATE TYPE pair (a int, b int)",
        "CREATE TABLE t (k int, c int, v int, w text, l list<int>, e set<int>, m map<int, int>, u pair, "
        "s int static, PRIMARY KEY (k, c))",
    )
    database.execute("INSERT INTO t (k, c, v, l, m, u, s) VALUES (1, 1, 5, [1, 2], {1: 2}, {a: 1}, 7)")
    return database


def names(database):
    return [column.name for column in database.result.columns]


@pytest.mark.parametrize(
    ("condition", "applies"),
    [
        ("v = 5 AND s = 7", True),
        ("v > -1 AND v <= 4", False),
        ("w = null AND w != 'a' AND v != null", True),
        ("w < 'a'", False),
        ("v IN (null, 5)", True),
        ("v IN ()", False),
        ("l < [1, 2, 0] AND l > [1]", True),
        ("e = {} AND e = null AND l != []", True),
        ("l[1] = 2 AND l[2] = null AND m[1] >= 2 AND m[2] = null", True),
        ("m CONTAINS 2 AND m CONTAINS KEY 1", True),
        ("m CONTAINS 1", False),
        ("e CONTAINS 1", False),
        ("u.a = 1 AND u.b = null AND u = {a: 1}", True),
        ("EXISTS", True),
    ],
)
def test_conditions(database, condition, applies):
    assert database.execute(f"UPDATE t SET w = 'new' WHERE {ROW} IF {condition}")[0][0] == applies
    assert database.execute("SELECT w FROM t") == [("new" if applies else None,)]


def test_a_failure_shows_the_columns_tested_with_static_ones_last(database):
    assert database.execute(f"DELETE FROM t WHERE {ROW} IF s = 1 AND m[1] = 1 AND v = 1 AND v = 2") == [
        (False, {1: 2}, 5, 7)
    ]
    assert names(database) == ["[applied]", "m", "v", "s"]


def test_a_failure_that_read_nothing_shows_nothing(database):
    assert database.execute("UPDATE t SET v = 1 WHERE k = 1 AND c = 2 IF v = 1") == [(False,)]
    assert database.execute("UPDATE t SET v = 1 WHERE k = 1 AND c = 2 IF s = 1 AND v = 1") == [
        (False, None, 7)
    ]


def test_a_row_in_the_way_is_shown_without_static_values_that_were_not_at_stake(database):
    (row,) = database.execute("INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS")
    assert names(database) == ["[applied]", "k", "c", "s", "e", "l", "m", "u", "v", "w"]
    assert (row[:4], row[-2]) == ((False, 1, 1, None), 5)


def test_static_conditions_need_only_the_first_row(database):
    assert database.query("UPDATE t SET s = 1 WHERE k = 1 IF s = 7").first_row_only
    assert not database.query(f"UPDATE t SET s = 1 WHERE {ROW} IF v = 7").first_row_only


def test_a_transaction_may_add_to_numbers_and_text(database):
    database.execute(f"UPDATE t SET v = v + 2, w = w + 'a' WHERE {ROW} IF EXISTS")
    assert database.execute("SELECT v, w FROM t") == [(7, None)]


def test_a_failed_batch_shows_each_row_with_its_key(database):
    database.execute("INSERT INTO t (k, c, v) VALUES (1, 2, 6)")
    updates = [f"UPDATE t SET w = 'a' WHERE k = 1 AND c = {c} IF v = 6" for c in (3, 2, 1)]
    assert database.execute(f"BEGIN BATCH {'; '.join(updates)} APPLY BATCH") == [
        (False, 1, 1, 5),
        (False, 1, 2, 6),
    ]


def test_rows_outlive_a_wider_deletion_in_their_transaction(database):
    database.execute(
        "BEGIN BATCH INSERT INTO t (k, c) VALUES (1, 2) IF NOT EXISTS; DELETE FROM t WHERE k = 1; "
        "INSERT INTO t (k, c) VALUES (1, 3); DELETE FROM t WHERE k = 1 AND c = 3 APPLY BATCH"
    )
    assert database.execute("SELECT c, s FROM t") == [(2, None)]


@pytest.mark.parametrize(
    ("statement", "values", "message"),
    [
        (f"DELETE FROM t WHERE {ROW} IF v < null", [], 'Invalid comparison with null for operator "<"'),
        (f"DELETE FROM t WHERE {ROW} IF l > []", [], "Invalid comparison with an empty list"),
        (f"DELETE FROM t WHERE {ROW} IF v = ?", [UNSET], "Invalid 'unset' value in condition"),
        (f"DELETE FROM t WHERE {ROW} IF v IN ?", [None], "Invalid null list in IN condition"),
        (f"DELETE FROM t WHERE {ROW} IF l[-1] = 1", [], "Invalid negative list index -1"),
        (f"DELETE FROM t WHERE {ROW} IF c = 1", [], "PRIMARY KEY column 'c' cannot have IF conditions"),
        (f"DELETE FROM t USING TIMESTAMP 1 WHERE {ROW} IF EXISTS", [], "custom timestamp for conditional"),
        ("DELETE FROM t WHERE k = 1 IF s = 1", [], "in order to delete non static columns"),
        ("DELETE FROM t WHERE k IN (1, 2) AND c = 1 IF EXISTS", [], "IN on the partition key"),
        ("UPDATE t SET v = 1 WHERE k = 1 AND c IN () IF EXISTS", [], "IN on the clustering key columns"),
        (
            f"BEGIN BATCH DELETE FROM t WHERE {ROW} IF EXISTS; DELETE FROM t WHERE k = 2 APPLY BATCH",
            [],
            "cannot span multiple partitions",
        ),
        (
            f"BEGIN BATCH DELETE FROM t WHERE {ROW} IF v = 1; "
            f"DELETE FROM t WHERE {ROW} IF EXISTS APPLY BATCH",
            [],
            "Cannot mix IF conditions and IF EXISTS for the same row",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(database, statement, values, message):
    with pytest.raises(InvalidRequest, match=message):
        database.execute(statement, *values)
