"""Which queries run, which are refused, and which run only because ringlab is not strict."""

import pytest

from ringlab.model.errors import CqlSyntaxError, InvalidRequest, RequestError
from tests.support.database import Database, make_table

COLUMNS = "pkey1 int, pkey2 int", "ckey1 int, ckey2 int", "content text"
PLAIN = make_table(*COLUMNS)
INDEXED = make_table(*COLUMNS, indexed=["ckey1", "content"])

FILTERING = (
    "Cannot execute this query as it might involve data filtering and thus may have unpredictable "
    "performance. If you want to execute this query despite the performance unpredictability, "
    "use ALLOW FILTERING"
)
GAP = 'PRIMARY KEY column "ckey2" cannot be restricted as preceding column "ckey1" is not restricted'
AFTER_RANGE = (
    'Clustering column "ckey2" cannot be restricted '
    '(preceding column "ckey1" is restricted by a non-EQ relation)'
)
DECLARED_ORDER = "following their declared order in the PRIMARY KEY"
ORDER_SKIPS = f"Order by currently only supports the ordering of columns {DECLARED_ORDER}"
ORDER_SCANS = "ORDER BY is only supported when the partition key is restricted by an EQ or an IN."
GROUP_SKIPS = f"Group by currently only support groups of columns {DECLARED_ORDER}"
GROUP_REGULAR = "Group by is currently only supported on the columns of the PRIMARY KEY, got content"
NO_HAVING = "line 1:45 no viable alternative at input 'HAVING' (... t GROUP BY pkey1, [pkey2] HAVING...)"

RUNS = [
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1"),
    (PLAIN, "SELECT * FROM t WHERE pkey1 IN (1,2) AND pkey2 IN (1,2)"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 AND ckey1>0"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 AND ckey1=1 AND ckey2>0"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 ORDER BY ckey1"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 ORDER BY ckey1, ckey2"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 ORDER BY ckey1 DESC, ckey2 DESC"),
    (PLAIN, "SELECT count(*) FROM t GROUP BY pkey1, pkey2"),
    (PLAIN, "SELECT count(*) FROM t GROUP BY pkey1, pkey2, ckey1, ckey2"),
    (PLAIN, "SELECT count(*) FROM t WHERE pkey1=1 AND pkey2=1 GROUP BY ckey1"),
    (PLAIN, "SELECT count(*) FROM t WHERE pkey1=1 AND pkey2=1 GROUP BY ckey1, ckey2"),
    (PLAIN, "SELECT sum(ckey2), min(ckey2), max(ckey2), avg(ckey2), count(content) FROM t"),
    (PLAIN, "SELECT DISTINCT pkey1, pkey2 FROM t"),
    (PLAIN, "SELECT * FROM t WHERE ckey1=1 ALLOW FILTERING"),
    (INDEXED, "SELECT * FROM t WHERE ckey1=1"),
    (INDEXED, "SELECT * FROM t WHERE content='a'"),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 ALLOW FILTERING"),
    (make_table(*COLUMNS, indexed=["pkey1"]), "SELECT * FROM t WHERE pkey1=1"),
]
REFUSED = [
    (PLAIN, "SELECT * FROM t WHERE content='a'", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND content='a'", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey2=1", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2>1", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1!=1 AND pkey2=1", 'Unsupported "!=" relation: pkey1 != 1'),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND ckey1>0", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE ckey1=1", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 AND ckey2>0", GAP),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 AND ckey1>0 AND ckey2=1", AFTER_RANGE),
    (
        PLAIN,
        "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 ORDER BY ckey1 DESC, ckey2 ASC",
        "Unsupported order by relation",
    ),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 AND pkey2=1 ORDER BY ckey2", ORDER_SKIPS),
    (PLAIN, "SELECT * FROM t ORDER BY ckey1", ORDER_SCANS),
    (PLAIN, "SELECT count(*) FROM t WHERE pkey1=1 GROUP BY pkey2", FILTERING),
    (PLAIN, "SELECT count(*) FROM t WHERE pkey1=1 AND pkey2=1 GROUP BY ckey2", GROUP_SKIPS),
    (PLAIN, "SELECT count(*) FROM t GROUP BY content", GROUP_REGULAR),
    (PLAIN, "SELECT count(*) FROM t GROUP BY pkey1, pkey2 HAVING count(*) > 1", NO_HAVING),
    (INDEXED, "SELECT * FROM t WHERE ckey1>0", FILTERING),
    (INDEXED, "SELECT * FROM t WHERE pkey1=1 AND ckey1=1", FILTERING),
    (INDEXED, "SELECT * FROM t WHERE ckey1=1 AND content='a'", FILTERING),
    (PLAIN, "SELECT count(*) FROM t WHERE pkey1=1 GROUP BY pkey1", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1=1 ORDER BY ckey1", FILTERING),
    (PLAIN, "SELECT * FROM t WHERE pkey1>1", FILTERING),
]
EXTENSIONS = [
    ("SELECT * FROM t WHERE pkey1=1", FILTERING),
    (
        "SELECT count(*) FROM t GROUP BY pkey1",
        "Group by is not supported on only a part of the partition key",
    ),
    ("SELECT * FROM t WHERE pkey1 IN (1,2)", FILTERING),
]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("table", "statement"), RUNS)
def test_what_cassandra_runs_runs(table, statement, strict):
    database = Database(table, strict)
    database.execute("INSERT INTO t (pkey1, pkey2, ckey1, ckey2, content) VALUES (1, 1, 1, 1, 'a')")
    assert len(database.execute(statement)) == 1
    assert not any("Cassandra" in warning for warning in database.plan(statement).warnings)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("table", "statement", "message"), REFUSED)
def test_what_cassandra_refuses_is_refused(table, statement, message, strict):
    with pytest.raises(RequestError) as refusal:
        Database(table, strict).plan(statement)
    assert refusal.type is (CqlSyntaxError if "HAVING" in statement else InvalidRequest)
    assert refusal.value.message == message


@pytest.mark.parametrize(("statement", "message"), EXTENSIONS)
def test_an_extension_warns_or_if_strict_is_refused(statement, message):
    assert (
        Database(PLAIN, strict=False).plan(statement).warnings[0].startswith("Cassandra refuses this query")
    )
    with pytest.raises(InvalidRequest) as refusal:
        Database(PLAIN, strict=True).plan(statement)
    assert refusal.value.message == message


def test_extensions_span_partitions():
    database = Database(PLAIN, strict=False)
    for key in (1, 1), (1, 2), (2, 1):
        database.execute(f"INSERT INTO t (pkey1, pkey2, ckey1, ckey2) VALUES {(*key, 0, 0)}")
    assert sorted(database.execute("SELECT pkey1, pkey2 FROM t WHERE pkey1=1")) == [(1, 1), (1, 2)]
    assert sorted(database.execute("SELECT pkey1, count(*) FROM t GROUP BY pkey1")) == [(1, 2), (2, 1)]
