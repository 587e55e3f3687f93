import pytest

from ringlab.cql.plans import UNSET
from ringlab.model.cells import Cell, Deletion
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.schema.tables import Keyspace, Schema
from ringlab.model.types import INT
from tests.support.database import NOW, Database, make_table

ROW = "k = 'a' AND c = 1 AND d = 'a'"


@pytest.fixture
def database():
    return Database(
        make_table("k text", "c int desc, d text", "v int, id uuid, s text", ["s"], default_time_to_live=60)
    )


def partition(database, statement, *values):
    (mutation,) = database.mutations(statement, *values)
    return mutation.partition


def test_null_is_a_tombstone_and_unset_is_nothing(database):
    insert = "INSERT INTO t (k, c, d, v, s) VALUES ('a', 1, 'a', ?, ?) USING TIMESTAMP 5"
    (row,) = partition(database, insert, None, UNSET).rows
    assert row.cells == {"v": Cell.written(None, 5, NOW)}
    assert row.liveness == Cell.written(b"", 5, NOW, ttl=60)
    assert database.mutations(f"UPDATE t SET v = ? WHERE {ROW}", UNSET) == []


@pytest.mark.parametrize(("bound", "ttl"), [(UNSET, 60), (None, 0), (INT.encode(0), 0), (INT.encode(9), 9)])
def test_only_an_unset_ttl_takes_the_default(database, bound, ttl):
    (row,) = partition(database, f"UPDATE t USING TIMESTAMP 5 AND TTL ? SET v = 1 WHERE {ROW}", bound).rows
    assert (row.cells, row.liveness) == ({"v": Cell.written(INT.encode(1), 5, NOW, ttl)}, None)


def test_in_writes_each_row_once_and_in_order(database):
    mutations = database.mutations(
        "UPDATE t SET id = uuid() WHERE k IN ('b', 'a', 'b') AND c IN (1, 2, 1) AND d = ''"
    )
    assert [mutation.partition.key for mutation in mutations] == [b"a", b"b"]
    assert [INT.decode(row.clustering[0]) for row in mutations[0].partition.rows] == [2, 1]
    assert len({row.cells["id"].value for mutation in mutations for row in mutation.partition.rows}) == 4


def test_a_delete_is_as_wide_as_its_where(database):
    delete, deletion = "DELETE {} FROM t USING TIMESTAMP 5 WHERE {}".format, Deletion(5, NOW)
    assert partition(database, delete("v", ROW)).rows[0].cells == {"v": Cell.written(None, 5, NOW)}
    assert partition(database, delete("", ROW)).rows[0].deletion == deletion
    assert partition(database, delete("", "k = 'a'")).deletion == deletion
    first, second = partition(database, delete("", "k = 'a' AND c IN (1, 2) AND d > 'm'")).range_tombstones
    assert first.start < first.end < second.start < second.end
    assert database.mutations(delete("", "k = 'a' AND c > 2 AND c < 1")) == []


@pytest.mark.parametrize(
    ("statement", "values", "message"),
    [
        ("DELETE FROM t WHERE k = ''", [], "Key may not be empty"),
        ("DELETE FROM t WHERE k = ?", [b"a" * 65536], "Key length of 65536 is longer than maximum of 65535"),
        ("DELETE FROM t WHERE k = 'a' AND c = 1 AND d = ?", [b"a" * 65532], "Key length of 65536"),
        ("DELETE FROM t WHERE k = ?", [UNSET], "Invalid unset value for column k"),
        ("DELETE FROM t WHERE k = 'a' AND c < ?", [None], "Invalid null value in condition for column c"),
        ("DELETE v FROM t WHERE k = 'a' AND c = 1", [], "Range deletions are not supported"),
        ("INSERT INTO t (k, c) VALUES ('a', 1)", [], "Some clustering keys are missing: d"),
        (f"UPDATE t SET v = ? WHERE {ROW}", [b"\x01"], "Expected 4 or 0 byte int"),
        (f"UPDATE t SET s = ? WHERE {ROW}", [b"a" * 65535], "Cannot index value of size 65535"),
        (f"UPDATE t SET c = 1 WHERE {ROW}", [], "PRIMARY KEY part c found in SET part"),
        (f"UPDATE t USING TTL -1 SET v = 1 WHERE {ROW}", [], "A TTL must be greater or equal to 0"),
        (f"UPDATE t USING TTL 630720001 SET v = 1 WHERE {ROW}", [], "ttl is too large"),
        (f"UPDATE t USING TTL {2**31 - 1 - NOW} SET v = 1 WHERE {ROW}", [], "2038-01-19T03:14:06"),
        (f"UPDATE t USING TIMESTAMP {-(2**63)} SET v = 1 WHERE {ROW}", [], "Out of bound timestamp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(database, statement, values, message):
    with pytest.raises(InvalidRequest, match=message):
        database.mutations(statement, *values)


@pytest.mark.parametrize("statement", ["DELETE FROM t WHERE k = 'a'", "TRUNCATE t"])
def test_system_keyspaces_are_read_only(database, statement):
    database.schema = Schema({"ks": Keyspace("ks", None, database.schema.keyspaces["ks"].tables)})
    with pytest.raises(Unsupported, match="system keyspaces"):
        database.plan(statement)


def test_a_plan_says_what_it_depends_on(database):
    table = database.schema.table("ks", "t")
    assert database.plan("TRUNCATE t").tables == (table,)
    assert database.plan("TRUNCATE t").uses_keyspace
    assert not database.plan("TRUNCATE ks.t").uses_keyspace
