"""Selectors and terms. The expected names, values and messages are Cassandra 5.0's."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random

import pytest

from ringlab.cql.functions import signature
from ringlab.cql.parse.expressions import MAX_HEIGHT, MAX_OPERATIONS
from ringlab.cql.parse.parser import MAX_DEPTH
from ringlab.cql.plans import UNSET
from ringlab.model.errors import CqlSyntaxError, FunctionFailure, InvalidRequest, RequestError, Unsupported
from ringlab.model.types import INT, SetOf
from tests.support.database import database_of


@pytest.fixture
def database():
    database = database_of(
        "CREATE TYPE ut (a int, b text)",
        """CREATE TABLE t (k int, c int, s int STATIC, ti tinyint, i int, bi bigint, vi varint, f float,
        d double, de decimal, tx text, ts timestamp, da date, l list<int>, se set<int>, m map<text, int>,
        fs frozen<set<int>>, tp tuple<int, text>, ud ut, fu frozen<ut>, v vector<float, 2>,
        PRIMARY KEY (k, c))""",
        "CREATE TABLE g (k int, ts timestamp, PRIMARY KEY (k, ts))",
    )
    database.execute(
        """INSERT INTO t (k, c, s, ti, i, bi, vi, f, d, de, tx, ts, da, l, se, m, fs, tp, ud, fu, v) VALUES
        (1, 2, 5, -128, 2147483647, -9000000000, 100, 1.1, -2.5, 12.340, 'héllo', '2020-01-31 10:11:12.013Z',
        '2020-02-29', [3, 1, 2], {2, 1, 2}, {'y': 2, 'x': 1}, {3, 1}, (1, 'a'), {a: 1}, {b: 'q'}, [1.5, 2])
        USING TIMESTAMP 100"""
    )
    database.execute("UPDATE t USING TIMESTAMP 200 AND TTL 9 SET m['y'] = 7 WHERE k = 1 AND c = 2")
    return database


@pytest.mark.parametrize(
    ("selector", "type", "value"),
    [
        ("i + 1", "int", -(2**31)),
        ("-ti", "tinyint", -128),
        ("ti + ti", "tinyint", 0),
        ("bi / 7", "bigint", -1285714285),
        ("bi % 7", "bigint", -5),
        ("(c + 1) * 2 - c", "int", 4),
        ("d / 0", "double", -math.inf),
        ("(float)16777216 + 1", "float", 16777216),
        ("vi * d", "decimal", Decimal("-250.0")),
        ("de / 3", "decimal", Decimal("4.11333333333333333333333333333333")),
        ("de % 5", "decimal", Decimal("2.340")),
        ("tx + '!'", "text", "héllo!"),
        ("ts + 1mo", "timestamp", datetime(2020, 2, 29, 10, 11, 12, 13000, UTC)),
        ("da - 1y", "date", date(2019, 2, 28)),
        ("cast(f as decimal)", "decimal", Decimal("1.1")),
        ("cast(d as int)", "int", -2),
        ("cast(i as tinyint)", "tinyint", -1),
        ("cast(ts as text)", "text", "2020-01-31T10:11:12.013Z"),
        ("m['x']", "int", 1),
        ("m['q']", "int", None),
        ("m['y'..]", "map<text, int>", {"y": 7}),
        ("se[5..6]", "set<int>", None),
        ("fs[5..6]", "frozen<set<int>>", set()),
        ("ud.a", "int", 1),
        ("writetime(m)", "frozen<list<bigint>>", [100, 200]),
        ("maxwritetime(m)", "bigint", 200),
        ("writetime(m['x'])", "bigint", 100),
        ("ttl(m['y'..])", "frozen<list<int>>", [9]),
        ("writetime(fu.a)", "bigint", None),
        ("writetime(s)", "bigint", 100),
        ("[c, 1]", "frozen<list<int>>", [2, 1]),
        ("(c, tx)", "frozen<tuple<int, text>>", (2, "héllo")),
        ("(map<int, int>){c: 1, 0: s}", "frozen<map<int, int>>", {0: 5, 2: 1}),
        ("(ks.ut){a: c}", "frozen<ut>", (2, None)),
    ],
)
def test_selectors_are_named_as_written(database, selector, type, value):
    statement = f"SELECT {selector} FROM t"
    (column,) = database.plan(statement).columns
    assert (column.name, column.type.name, database.execute(statement)) == (selector, type, [(value,)])


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("abs(ti)", -128),
        ("round(d)", -2),
        ("round((decimal)-2.5)", -3),
        ("exp(c)", 7),
        ("log10(vi)", 2),
        ("floor(ts, 1h)", datetime(2020, 1, 31, 10, tzinfo=UTC)),
        ("floor(da, 1y)", date(2020, 1, 1)),
        ("floor(ts, 1mo1d, '2000-01-31')", datetime(2020, 1, 17, tzinfo=UTC)),
        ("map_keys(m)", {"x", "y"}),
        ("collection_sum(map_values(m))", 8),
        ("collection_max(ttl(m))", 9),
        ("collection_count(l)", 3),
        ("max(l)", [3, 1, 2]),
        ("toJson(ud)", '{"a": 1, "b": null}'),
        ("to_json(m['q'])", "null"),
        ("mask_default(tp)", (0, "****")),
        ("mask_inner(tx, 1, 1)", "h***o"),
        ("mask_outer(tx, 1, 2, '#')", "#él##"),
        ("mask_replace(i, 0)", 0),
        ("mask_hash('', 'md5')", bytes.fromhex("d41d8cd98f00b204e9800998ecf8427e")),
        ("similarity_dot_product(v, [2, 1])", 3.0),
    ],
)
def test_functions(database, call, value):
    assert database.execute(f"SELECT {call} FROM t") == [(value,)]


@pytest.mark.parametrize(
    ("column", "term", "value"),
    [
        ("i", "2147483647 + 1", -(2**31)),
        ("bi", "2147483647 + 1", 2**31),
        ("bi", "-(1)", -1),
        ("d", "1 / 2", 0.5),
        ("i", "cast(1.5 as int)", 1),
        ("l", "[1 + 1, abs(-3)]", [2, 3]),
        ("l", "from_json('[1]')", [1]),
        ("m", "{}", None),
        ("tp", "(1)", (1, None)),
        ("fu", "(frozen<ut>){b: 'a' + 'b'}", (None, "ab")),
    ],
)
def test_terms_take_their_types_from_their_places(database, column, term, value):
    database.execute(f"UPDATE t SET {column} = {term} WHERE k = 1 AND c = 2")
    assert database.execute(f"SELECT {column} FROM t") == [(value,)]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("l = [1, null]", "null is not supported inside collections"),
        ("l = ['a']", "Invalid list literal for l: value 'a' is not of type int"),
        (
            "l = [?]",
            "Invalid list literal for l: bind variables are not supported inside collection literals",
        ),
        ("m = {1: 1}", "Invalid map literal for m: key 1 is not of type text"),
        ("tp = ('a')", "Invalid tuple literal for tp: component 0 is not of type int"),
        ("fu = {z: 1}", "Unknown field 'z' in value of user defined type ut"),
        ("fu = (ut){a: 1}", "Cannot assign value (ks.ut){a: 1} to fu of type frozen<ut>"),
        (
            "v = [1]",
            "Invalid vector literal for v of type vector<float, 2>; expected 2 elements, but given 1",
        ),
        ("i = 'a' + 1", "the '+' operation is not supported between 'a' and 1"),
        ("i = 1, i = 2", "Multiple incompatible setting of column i"),
        ("l = [1] + se", "Only expressions of the form X = <value> + X are supported."),
    ],
)
def test_bad_terms(database, assignment, message):
    with pytest.raises((InvalidRequest, CqlSyntaxError)) as refusal:
        database.plan(f"UPDATE t SET {assignment} WHERE k = 1 AND c = 2")
    assert refusal.value.message == message


def test_division_by_zero_is_a_function_failure(database):
    with pytest.raises(FunctionFailure) as failure:
        database.execute("SELECT i / 0 FROM t")
    assert failure.value.message == "the operation 'int / int' failed: / by zero"
    assert (failure.value.function, failure.value.argument_types) == ("_divide", ["int", "int"])


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("SELECT m[?], se[?..], (int)? FROM t", ["key(m)", "value(se)", "[selection]"]),
        (
            "UPDATE t SET tp = (?, :x), fu = {a: ?} WHERE k = 1 AND c = -?",
            ["tp[0]", "x", "fu.a", "arg0(system._negate)"],
        ),
        (
            "BEGIN BATCH USING TIMESTAMP ? DELETE FROM t WHERE k = ?; INSERT INTO g JSON ? APPLY BATCH",
            ["[timestamp]", "k", "[json]"],
        ),
    ],
)
def test_marker_names(database, statement, names):
    assert [variable.name for variable in database.plan(statement).variables] == names


def test_a_bound_set_is_put_in_order(database):
    unordered = SetOf(INT).pack([INT.encode(number) for number in (3, 1, 3)])
    assert database.execute("SELECT c FROM t WHERE fs = ? ALLOW FILTERING", unordered) == [(2,)]


def test_a_bad_element_is_refused_though_no_row_matches(database):
    with pytest.raises(InvalidRequest, match="Invalid unset value for element selection on m"):
        database.execute("SELECT m[?] FROM t WHERE k = 9", UNSET)


def test_json_in_and_out(database):
    database.execute("""INSERT INTO t JSON '{"k": 1, "C": 2, "l": [9], "i": null}' DEFAULT UNSET""")
    assert database.execute('SELECT JSON l, i, s AS "S", count(*) FROM t') == [
        ('{"l": [9], "i": null, "\\"S\\"": 5, "count": 1}',)
    ]


def test_groups_by_a_monotonic_function(database):
    for minute in "00:10", "00:59", "01:00":
        database.execute(f"INSERT INTO g (k, ts) VALUES (1, '2020-01-01 {minute}Z')")
    select, binding = database.plan("SELECT count(*) FROM g GROUP BY k, floor(ts, 1h)"), database.binding()
    rows = database.rows(select.table, select.bind(binding))
    first, second, third = (
        group for key, row in rows for group in select.aggregation.groups_of(key, [row], binding)
    )
    assert first == second != third
    with pytest.raises(InvalidRequest, match="Only monotonic functions"):
        database.plan("SELECT count(*) FROM g GROUP BY k, min_timeuuid(ts)")


def test_chains_of_operators_have_limits(database):
    chain = " + ".join(["1"] * MAX_HEIGHT)
    database.execute(f"UPDATE t SET bi = {chain} WHERE k = 1 AND c = 2")
    assert database.execute(f"SELECT bi, {chain} FROM t") == [(MAX_HEIGHT, MAX_HEIGHT)]
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        database.plan(f"SELECT {chain} + 1 FROM t")
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        database.plan(f"SELECT ud{'.a' * 50_000} FROM t")
    with pytest.raises(InvalidRequest, match="too many operators"):
        database.plan(f"SELECT {'c + c, ' * MAX_OPERATIONS} -c FROM t")


@pytest.mark.parametrize(
    ("opener", "closer"), ["[]", "{}", ("(c, ", ")"), ("abs(", ")"), ("mask_replace(c, ", ")")]
)
def test_nesting_up_to_the_limit_runs(database, opener, closer):
    select = database.plan(f"SELECT {opener * (MAX_DEPTH - 1)}c{closer * (MAX_DEPTH - 1)} FROM t")
    [[value]] = database.run(select, database.binding())
    assert value.endswith(INT.encode(2))
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        database.plan(f"SELECT {opener * 5000}c{closer * 5000} FROM t")


@pytest.mark.parametrize(
    "selector",
    [
        "to_json(" * 40 + "tx" + ")" * 40,
        "exp((varint)900000000)",
        "exp(exp((decimal)1000))",
        "round(exp((decimal)900000000))",
        "de / exp((decimal)-900000000)",
        "de % exp((decimal)-900000000)",
        f"(varint){'9' * 50_000} * vi",
        "mask_default((vector<int, 2000000000>)null)",
    ],
    ids=lambda selector: selector[:30],
)
def test_runaway_computations_are_refused(database, selector, monkeypatch):
    monkeypatch.setattr(signature, "MAX_RESULT_BYTES", 1 << 16)
    with pytest.raises(InvalidRequest, match="ringlab"):
        database.execute(f"SELECT {selector} FROM t")


def test_deep_json_is_refused(database):
    with pytest.raises(Unsupported, match="JSON nested"):
        database.plan(f"INSERT INTO t JSON '{'[' * 100_000}'")


COLUMNS = "c s ti i bi vi f d de tx ts da l se m fs tp ud fu v".split()  # noqa: SIM905
LEAVES = "0 -1 1.5 1e300 NaN 'a' '' '[1]' 0x 1d 1mo -1h null ? {} [] blobasint(0x) now()".split()  # noqa: SIM905
FORMS = [
    "@ + @",
    " @ - @",
    " @ * @",
    " @ / @",
    " @ % @",
    " -(@)",
    " (@)",
    " (@, @)",
    " [@, @]",
    " {@}",
    " {@: @}",
    " {a: @}",
    " @[1]",
    " @['x'..]",
    " @.a",
    "\n(int)@",
    " (decimal)@",
    " (blob)@",
    " (ut)@",
    " (list<int>)@",
    " (set<text>)@",
    " (vector<float, 2>)@",
    " cast(@ as text)",
    "\ncast(@ as varint)",
    " cast(@ as decimal)",
    " cast(@ as float)",
    " abs(@)",
    " round(@)",
    " exp(@)",
    " log(@)",
    " floor(@, @)",
    " max(@)",
    "\navg(@)",
    " to_json(@)",
    " from_json(@)",
    " map_keys(@)",
    " collection_avg(@)",
    " collection_min(@)",
    " mask_default(@)",
    "\nmask_inner(@, @, @)",
    " mask_hash(@)",
    " mask_replace(@, @)",
    " similarity_cosine(@, @)",
    " writetime(@)",
    " ttl(@)",
]


def _expression(random, leaves, depth):
    if not depth or random.random() < 0.2:
        return random.choice(leaves)
    first, *rest = random.choice(FORMS).split("@")
    return first + "".join(_expression(random, leaves, depth - 1) + text for text in rest)


def test_random_expressions_raise_only_request_errors(database):
    random, ran = Random(1), 0
    for _ in range(1000):
        selector = _expression(random, COLUMNS * 2 + LEAVES, random.randint(1, 3))
        term = _expression(random, LEAVES, random.randint(1, 2))
        for statement in (
            f"SELECT {random.choice(['', 'JSON'])} {selector} FROM t",
            f"UPDATE t SET {random.choice(COLUMNS)} = {term} WHERE k = 2 AND c = 1",
        ):
            with suppress(RequestError):
                planned = database.plan(statement)
                values = random.choices([None, UNSET, b"", bytes(4)], k=len(planned.variables))
                database.run(planned, database.binding(*values))
                ran += 1
    assert ran > 200
