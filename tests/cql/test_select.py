import operator
from itertools import product
from random import Random

import pytest

from ringlab.cql.plans import UNSET
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import NO_LIMIT
from ringlab.model.schema.tables import Schema
from ringlab.model.types import INT, ListOf, TupleOf
from ringlab.node.system_tables import LOCAL_KEYSPACES
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from tests.support.database import Database, make_table

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.fixture
def database():
    database = Database(make_table("k int", "c int, d int", "v int, w int", indexed=["w"]))
    for k, c in product((1, 2), repeat=2):
        database.execute(f"INSERT INTO t (k, c, d, v) VALUES ({k}, {c}, 0, {10 * k + c})")
    return database


@pytest.mark.parametrize("orders", list(product(["", "desc"], repeat=3)), ids=str)
def test_tuple_bounds_compare_values_whatever_the_clustering_order(orders):
    database = Database(make_table("k int", "a int {}, b int {}, c int {}".format(*orders)))
    for row in product(range(3), repeat=3):
        database.execute(f"INSERT INTO t (k, a, b, c) VALUES {(0, *row)}")
    rows, random = database.execute("SELECT a, b, c FROM t"), Random(1)
    for _ in range(50):
        expected, statement = rows, "SELECT a, b, c FROM t WHERE k = 0"
        for symbol in random.choice([">", ">="]), random.choice(["<", "<="]):
            bound = tuple(random.choices(range(3), k=random.randint(1, 3)))
            statement += f" AND ({', '.join('abc'[: len(bound)])}) {symbol} ({', '.join(map(str, bound))})"
            expected = [row for row in expected if COMPARE[symbol](row[: len(bound)], bound)]
        assert database.execute(statement) == expected
        edges = [edge for each in database.query(statement).slices for edge in (each.start, each.end)]
        assert edges == sorted(set(edges))


@pytest.mark.parametrize(
    ("where", "spans"),
    [
        ("token(k) > 1 AND token(k) <= 5", [(1, 5)]),
        ("token(k) >= 1 AND token(k) < 5", [(0, 4)]),
        ("token(k) = 5", [(4, 5)]),
        ("token(k) > 5 AND token(k) < 1", []),
        ("token(k) >= 5 AND token(k) < 5", []),
        (f"token(k) > {MAX_TOKEN}", []),
        (f"token(k) > 5 AND token(k) <= {MIN_TOKEN}", [(5, MAX_TOKEN)]),
        (f"token(k) >= {MIN_TOKEN}", [(MIN_TOKEN, MAX_TOKEN)]),
        ("k IN (2, -1, 2)", [INT.encode(-1), INT.encode(2)]),
        ("k IN (1, 2) AND token(k) > token(1)", [INT.encode(2)]),
        ("k IN ()", []),
        ("k = 1 AND c IN ()", []),
        ("k = 1 AND c > 2 AND c < 1", []),
    ],
)
def test_spans(database, where, spans):
    assert database.query(f"SELECT * FROM t WHERE {where}").spans == spans


def test_what_keys_and_slices_cannot_express_is_filtered(database):
    query = database.query("SELECT * FROM t WHERE k = 1 AND c = 1 AND v > 2 AND w = 3 ALLOW FILTERING")
    conditions = [(each.column, each.operator, each.values) for each in query.filters]
    assert conditions == [("v", ">", (INT.encode(2),)), ("w", "=", (INT.encode(3),))]
    assert query.index == "w"


def test_order_spans_the_partitions_of_an_in(database):
    assert database.execute("SELECT v FROM t WHERE k IN (2, 1) ORDER BY c DESC LIMIT 3") == [
        (12,),
        (22,),
        (11,),
    ]


def test_limits(database):
    assert database.query("SELECT DISTINCT k FROM t").partition_limit == 1
    assert database.query("SELECT * FROM t LIMIT ?", UNSET).limit == NO_LIMIT
    with pytest.raises(InvalidRequest, match="LIMIT must be strictly positive"):
        database.query("SELECT * FROM t PER PARTITION LIMIT 0")


def test_markers_are_named_typed_and_routed(database):
    planned = database.plan("SELECT v FROM t WHERE (c, d) IN ? AND k = :key LIMIT ?")
    pairs = ListOf(TupleOf(INT, INT))
    assert [(each.name, each.type) for each in planned.variables] == [
        ("in(c,d)", pairs),
        ("key", INT),
        ("[limit]", INT),
    ]
    assert planned.partition_key_indexes == (1,)
    binding = database.binding(pairs.encode([(2, 0), (3, 0)]), INT.encode(1), UNSET)
    assert database.run(planned, binding) == [[INT.encode(12)]]


def test_ins_may_not_multiply_without_limit(database):
    many = tuple(range(400))
    for where in f"k = 1 AND c IN {many} AND d IN {many}", f"k IN {many} AND c IN {many}":
        with pytest.raises(InvalidRequest, match="too many combinations"):
            database.query(f"SELECT * FROM t WHERE {where}")


def test_result_columns_are_named_as_cassandra_names_them(database):
    planned = database.plan("SELECT v AS x, count(1), count(v), ttl(v), intAsBlob(3), (text)'a' FROM t")
    names = ["x", "count", "system.count(v)", "ttl(v)", "system.intasblob(3)", "(text)'a'"]
    assert [column.name for column in planned.columns] == names


def test_collections_of_system_tables_are_selected_and_searched(database):
    database.schema = Schema(LOCAL_KEYSPACES)
    assert database.plan("SELECT tokens FROM system.local").columns[0].type.name == "set<text>"
    query = database.query("SELECT * FROM system.local WHERE tokens CONTAINS '1' ALLOW FILTERING")
    assert [(each.operator, each.values) for each in query.filters] == [("CONTAINS", (b"1",))]
    with pytest.raises(InvalidRequest, match="Cannot use CONTAINS KEY on non-map column tokens"):
        database.plan("SELECT * FROM system.local WHERE tokens CONTAINS KEY '1'")


def test_an_expired_cell_reads_as_null(database):
    database.execute("UPDATE t USING TTL 10 AND TIMESTAMP 7 SET w = 5 WHERE k = 1 AND c = 1 AND d = 0")
    statement = "SELECT w, writetime(w), ttl(w), ttl(v) FROM t WHERE k = 1 AND c = 1"
    database.now += 9
    assert database.execute(statement) == [(5, 7, 1, None)]
    database.now += 1
    assert database.execute(statement) == [(None, None, None, None)]


@pytest.mark.parametrize(
    ("selector", "shown"),
    [
        ("token(k)", "-4069959284402364209"),
        ("minTimeuuid('2013-01-01 00:05+0000')", "e23f1e00-53a6-11e2-8080-808080808080"),
        ("max_timeuuid('2013-01-01 00:05+0000')", "e23f450f-53a6-11e2-7f7f-7f7f7f7f7f7f"),
        ("toUnixTimestamp(maxTimeuuid(-5))", "-4"),
        ("to_unix_timestamp(to_date((timestamp)86400001))", "86400000"),
        ("toUnixTimestamp(now())", "1800000000000"),
        ("blobAsInt(int_as_blob(v))", "11"),
        ("intAsBlob(w)", "None"),
    ],
)
def test_functions(database, selector, shown):
    assert str(database.execute(f"SELECT {selector} FROM t WHERE k = 1")[0][0]) == shown
