import pytest

from ringlab.cql.plans import UNSET
from ringlab.model.cells import INCREMENT, TOMBSTONE, Deletion
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import BIGINT, INT
from tests.support.database import NOW, database_of

ROW = "k = 1 AND c = 1"


@pytest.fixture
def database():
    database = database_of(
        "CREATE TYPE pair (a int, b int)",
        "CREATE TABLE t (k int, c int, v int, l list<int>, e set<int>, m map<int, int>, u pair, "
        "f frozen<list<int>>, s int static, sl list<int> static, PRIMARY KEY (k, c))",
        "CREATE TABLE n (k int, c int, v counter, s counter static, PRIMARY KEY (k, c))",
    )
    database.execute("INSERT INTO t (k, c, l, e, m, u) VALUES (1, 1, [1, 2, 1], {1, 2}, {1: 2}, {a: 1})")
    return database


@pytest.mark.parametrize(
    ("change", "column", "value"),
    [
        ("UPDATE t SET l = [9]", "l", [9]),
        ("UPDATE t SET l = []", "l", None),
        ("UPDATE t SET l = l + [4, 3], l = [6, 5] + l", "l", [6, 5, 1, 2, 1, 4, 3]),
        ("UPDATE t SET l = l + null", "l", [1, 2, 1]),
        ("UPDATE t SET l = l - [1]", "l", [2]),
        ("UPDATE t SET l[1] = 7", "l", [1, 7, 1]),
        ("UPDATE t SET l[0] = null, l[1] = 7", "l", [2, 7]),
        ("UPDATE t SET l = l + [4], l[3] = 5", "l", [1, 2, 1, 5]),
        ("DELETE l[2] FROM t", "l", [1, 2]),
        ("DELETE l FROM t", "l", None),
        ("UPDATE t SET e = e + {0}, e = e - {2}", "e", {0, 1}),
        ("UPDATE t SET e = e - {3}, e = e + {3}", "e", {1, 2}),
        ("DELETE e[1] FROM t", "e", {2}),
        ("UPDATE t SET m = m + {3: 4}, m[1] = 5", "m", {1: 5, 3: 4}),
        ("UPDATE t SET m[1] = 9, m[1] = 3", "m", {1: 9}),
        ("UPDATE t SET m = m - {1}", "m", None),
        ("UPDATE t SET u.b = 2", "u", (1, 2)),
        ("UPDATE t SET u = {b: 2}", "u", (None, 2)),
        ("DELETE u.a FROM t", "u", None),
    ],
)
def test_operations(database, change, column, value):
    database.execute(f"{change} WHERE {ROW}")
    assert database.execute(f"SELECT {column} FROM t WHERE {ROW}") == [(value,)]


def test_an_overwrite_deletes_just_before_it_writes(database):
    def elements(statement):
        (mutation,) = database.mutations(statement)
        return mutation.partition.rows[0].collections["e"]

    written = elements(f"UPDATE t USING TIMESTAMP 5 SET e = {{7}} WHERE {ROW}")
    assert (written.deletion, [cell.timestamp for cell in written.cells.values()]) == (Deletion(4, NOW), [5])
    assert elements(f"DELETE e FROM t USING TIMESTAMP 5 WHERE {ROW}").deletion == Deletion(5, NOW)


@pytest.mark.parametrize("assignment", ["l = ?", "l = l + ?", "e = e - ?", "m[1] = ?", "u = ?", "u.a = ?"])
def test_unset_writes_nothing(database, assignment):
    assert database.mutations(f"UPDATE t SET {assignment} WHERE {ROW}", UNSET) == []


def test_only_list_operations_by_index_or_value_read(database):
    def reads(assignment, where=ROW):
        return [slices for _, _, slices in database.query(f"UPDATE t SET {assignment} WHERE {where}").reads]

    assert reads("l = l + [1], e = e - {1}, m[1] = 1") == []
    assert [len(slices) for slices in reads("l[0] = 1", "k IN (1, 2) AND c IN (1, 2, 3)")] == [3, 3]
    assert reads("sl = sl - [1]", "k = 1") == [()]


def test_a_static_row_stands_alone_until_there_are_others(database):
    database.execute("INSERT INTO t (k, s) VALUES (2, 5)")
    assert database.execute("SELECT c, s FROM t WHERE k = 2") == [(None, 5)]
    assert database.execute("SELECT c, s FROM t WHERE k = 2 AND c > 0") == []
    database.execute("UPDATE t SET v = 1, s = 6 WHERE k = 2 AND c IN (1, 2)")
    assert database.execute("SELECT c, s FROM t WHERE k = 2") == [(1, 6), (2, 6)]
    database.execute("DELETE s FROM t WHERE k = 2")
    assert database.execute("SELECT DISTINCT s FROM t WHERE k = 2") == [(None,)]


def test_increments_of_one_counter_add_up(database):
    def cell(*statements):
        (mutation,) = database.mutations(f"BEGIN COUNTER BATCH {'; '.join(statements)} APPLY BATCH")
        return mutation.partition.rows[0].cells["v"]

    increment = f"UPDATE n SET v = v + 5, v = v - 7 WHERE {ROW}"
    assert (cell(increment).kind, BIGINT.decode(cell(increment).value)) == (INCREMENT, -2)
    assert BIGINT.decode(cell(increment, increment).value) == -4
    assert cell(f"DELETE v FROM n WHERE {ROW}", increment).kind == TOMBSTONE


def test_json_omissions_are_null_unless_unset(database):
    database.execute("""INSERT INTO t JSON '{"k": 1, "c": 1, "v": 2}' DEFAULT UNSET""")
    assert database.execute("SELECT v, e FROM t") == [(2, {1, 2})]
    database.execute("INSERT INTO t JSON ?", b'{"k": 1, "c": 1, "l": [3]}')
    assert database.execute("SELECT v, e, l FROM t") == [(None, None, [3])]


@pytest.mark.parametrize(
    ("statement", "values", "message"),
    [
        (f"UPDATE t SET l[3] = 1 WHERE {ROW}", [], "List index 3 out of bound, list has size 3"),
        (f"UPDATE t SET l[?] = 1 WHERE {ROW}", [UNSET], "Invalid unset value for list index"),
        ("DELETE sl[?] FROM t WHERE k = 1", [INT.encode(0)], "an element from a list which is null"),
        (f"UPDATE t SET m[?] = 1 WHERE {ROW}", [None], "Invalid null map key"),
        (f"UPDATE t SET m = m - [1] WHERE {ROW}", [], "Value for a map substraction has to be a set"),
        (f"UPDATE t SET f = f + [1] WHERE {ROW}", [], "for frozen collection column f"),
        (f"UPDATE t SET e[1] = 1 WHERE {ROW}", [], "for set column e"),
        (f"UPDATE t SET v = v + 1 WHERE {ROW}", [], "for non counter column v"),
        (f"UPDATE t SET u.z = 1 WHERE {ROW}", [], "UDT column u does not have a field named z"),
        (f"UPDATE t SET s = 1 WHERE {ROW}", [], "UPDATE statement modifies only static columns"),
        ("INSERT INTO t (k, s, v) VALUES (1, 1, 1)", [], "Some clustering keys are missing: c"),
        (f"DELETE FROM t WHERE {ROW} AND e CONTAINS 1", [], "Cannot use DELETE with CONTAINS"),
        (f"UPDATE n SET v = 1 WHERE {ROW}", [], "Cannot set the value of counter column v"),
        (f"UPDATE n SET v = v + ? WHERE {ROW}", [None], "Invalid null value for counter increment"),
        (f"UPDATE n SET v = v - ? WHERE {ROW}", [BIGINT.encode(-(2**63))], "The negation of"),
        (f"UPDATE n USING TTL 1 SET v = v + 1 WHERE {ROW}", [], "custom TTL for counter updates"),
        ("INSERT INTO n (k, c) VALUES (1, 1)", [], "INSERT statements are not allowed on counter tables"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(database, statement, values, message):
    with pytest.raises(InvalidRequest, match=message):
        database.execute(statement, *values)
