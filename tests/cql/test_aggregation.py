"""An aggregate equals Cassandra's, however its rows were split among replicas."""

import math
from decimal import Decimal
from random import Random

import pytest
from msgspec import msgpack

from ringlab.cql.functions.aggregates import MAX_REPLAYED_FLOATS
from ringlab.model.errors import Unsupported
from tests.support.database import Database, fold, make_table

ALL = "SELECT v, count(*), count(v), sum(v), avg(v), min(v), max(v) FROM t"
LITERALS = {
    "tinyint": lambda random: random.randint(-128, 127),
    "bigint": lambda random: random.randint(-(2**63), 2**63 - 1),
    "varint": lambda random: random.randint(-(10**30), 10**30),
    "float": lambda random: random.uniform(-1, 1) * 10 ** random.randint(-9, 9),
    "double": lambda random: random.uniform(-1, 1) * 10 ** random.randint(-20, 20),
    "decimal": lambda random: f"{random.randint(-999, 999)}e{random.randint(-3, 1)}",
}


def holding(type, values, rows_a_partition=10**6):
    database = Database(make_table("k int", "c int", f"v {type}"))
    for c, value in enumerate(values):
        database.execute(f"INSERT INTO t (k, c, v) VALUES ({c // rows_a_partition}, {c}, {value})")
    return database


def assert_any_split_gives_the_same(database, statement, random):
    select, binding = database.plan(statement), database.binding()
    aggregation, rows = select.aggregation, list(database.rows(select.table, select.bind(binding)))

    def state(run, depth):
        if len(run) == 1 or not depth:
            (found,) = fold(aggregation, [run], binding)
        else:
            cut = random.randrange(1, len(run))
            found = aggregation.merge(state(run[:cut], depth - 1), state(run[cut:], depth - 1))
        return msgpack.decode(msgpack.encode(found))

    whole = list(aggregation.finish([state(rows, 0)], binding))
    for depth in range(1, 8):
        assert list(aggregation.finish([state(rows, depth)], binding)) == whole


@pytest.mark.parametrize("type", LITERALS)
@pytest.mark.parametrize("size", [2, 40, MAX_REPLAYED_FLOATS * 3 // 2])
def test_the_split_does_not_matter(type, size):
    random = Random(f"{type}/{size}")
    values = ["null" if random.random() < 0.2 else LITERALS[type](random) for _ in range(size)]
    assert_any_split_gives_the_same(holding(type, values, rows_a_partition=7), ALL, random)


def test_a_column_read_in_bulk_gives_what_an_expression_of_it_does():
    random, database = Random(2), Database(make_table("k int", "c int", "v int"))
    for c in range(200):
        value, ttl = random.choice(["null", "blobAsInt(0x)", c, c]), random.choice([0, 1, 100])
        database.execute(f"INSERT INTO t (k, c) VALUES ({c % 7}, {c})")
        database.execute(f"UPDATE t USING TTL {ttl} SET v = {value} WHERE k = {c % 7} AND c = {c}")
    database.now += 1
    in_bulk, by_row = (
        database.execute(f"SELECT count({v}), sum({v}), max({v}) FROM t GROUP BY k")
        for v in ("v", "blobAsInt(intAsBlob(v))")
    )
    assert in_bulk == by_row and 50 < sum(count for count, *_ in in_bulk) < 150


def test_distinct_counts_a_partition_once_however_it_is_split():
    database, statement = (
        holding("int", range(40), rows_a_partition=7),
        "SELECT DISTINCT count(*), sum(k) FROM t",
    )
    assert database.execute(statement) == [(6, 15)]
    assert_any_split_gives_the_same(database, statement, Random(1))


@pytest.mark.parametrize(
    ("type", "values", "total", "average"),
    [
        ("tinyint", [127, 127, 3], 1, 85),
        ("int", [-3, -4], -7, -3),
        ("int", [4, "null", "blobAsInt(0x)"], 4, 4),
        ("bigint", [2**63 - 1, 2**63 - 1], -2, 2**63 - 1),
        ("decimal", [1, 2, 2, 1], 6, 1),
        ("decimal", ["1.0", "2.0"], 3, Decimal("1.5")),
        ("double", [1e16, 1, -1e16], 0, 0),
        ("double", [1.5e308, 1.5e308], math.inf, 1.5e308),
        ("double", ["-Infinity", 1], -math.inf, -math.inf),
        ("float", [3e38, 3e38], math.inf, pytest.approx(3e38)),
    ],
)
def test_arithmetic_is_cassandras(type, values, total, average):
    assert holding(type, values).execute("SELECT sum(v), avg(v) FROM t") == [(total, average)]


def test_many_floats_are_added_exactly():
    random = Random(1)
    values = [LITERALS["double"](random) for _ in range(MAX_REPLAYED_FLOATS + 1)]
    assert holding("double", values).execute("SELECT sum(v) FROM t") == [(math.fsum(values),)]


def test_a_sum_too_long_to_write_down_is_refused():
    with pytest.raises(Unsupported, match="exponents"):
        holding("decimal", ["1", "1e-2000000000"]).execute("SELECT sum(v) FROM t")


def test_no_rows():
    assert holding("int", []).execute(ALL) == [(None, 0, 0, 0, 0, None, None)]


def test_a_plain_column_shows_the_first_row_even_if_null():
    assert holding("int", ["null", 5]).execute("SELECT v, blobAsInt(intAsBlob(max(v))) FROM t") == [(None, 5)]


@pytest.mark.parametrize(
    ("clauses", "columns"),
    [
        ("", (0, 0)),
        ("GROUP BY p", (1, 0)),
        ("GROUP BY p, q", (2, 0)),
        ("WHERE p=1 AND q=1 AND a=1 GROUP BY b", (2, 2)),
    ],
)
def test_a_group_takes_in_the_columns_that_equality_skips(clauses, columns):
    database = Database(make_table("p int, q int", "a int, b int"), strict=False)
    aggregation = database.plan(f"SELECT count(*) FROM t {clauses}").aggregation
    assert (aggregation.partition_columns, aggregation.clustering_columns) == columns
