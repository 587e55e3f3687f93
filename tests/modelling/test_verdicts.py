"""What `explain` says of each query."""

import pytest

from ringlab import Simulation
from ringlab.modelling import explain
from ringlab.util.user_errors import UsageError

SCHEMA = """
CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TYPE ks.spot (x int, y int);
CREATE TABLE ks.t (p1 int, p2 int, c1 int, c2 int, content text, PRIMARY KEY ((p1, p2), c1, c2));
CREATE TABLE ks.indexed (a int, b int, c1 int, c2 int, content text, PRIMARY KEY ((a, b), c1, c2));
CREATE INDEX ON ks.indexed (c1);
CREATE INDEX ON ks.indexed (content);
CREATE TABLE ks.w (k text, c int, s int static, v int, l list<int>, m map<text, int>, u spot,
                   f frozen<set<int>>, near vector<float, 2>, PRIMARY KEY (k, c));
CREATE TABLE ks.hits (k text PRIMARY KEY, n counter);
CREATE TABLE ks.sessions (id uuid PRIMARY KEY, owner text) WITH default_time_to_live = 60;
CREATE TABLE ks.users (id int PRIMARY KEY, email text, name text);
"""
VIEW = """CREATE MATERIALIZED VIEW ks.by_email AS SELECT * FROM ks.users
WHERE email IS NOT NULL AND id IS NOT NULL PRIMARY KEY (email, id);"""


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "schema.cql"
    path.write_text(SCHEMA + VIEW)

    def verdict(query, **options):
        [only] = explain(query, schema=path, nodes=1, **options).queries
        return only

    return verdict


@pytest.mark.parametrize(
    ("query", "label", "partitions"),
    [
        ("SELECT * FROM t WHERE p1=1 AND p2=1", "partition", 1),
        ("SELECT * FROM t WHERE p1=%s AND p2=%(two)s AND c1 > ? AND c1 < ? LIMIT ?", "partition", 1),
        ("SELECT * FROM t WHERE p1 IN (1,2) AND p2 IN (1,2)", "partitions", 4),
        ("SELECT * FROM t WHERE p1 IN (1,1) AND p2 = ?", "partition", 1),
        ("SELECT * FROM t WHERE p1 IN ? AND p2 = ?", "partitions", None),
        ("SELECT * FROM t WHERE p1=1 AND p2=1 AND c2=1 ALLOW FILTERING", "partition with filtering", 1),
        ("SELECT * FROM t WHERE p1=1 AND p2=1 ALLOW FILTERING", "partition", 1),
        ("SELECT * FROM t WHERE c1=1 ALLOW FILTERING", "scan with filtering", None),
        ("SELECT * FROM t WHERE token(p1, p2) > ?", "scan", None),
        ("SELECT count(*) FROM t GROUP BY p1, p2", "scan", None),
        ("SELECT * FROM indexed WHERE c1=1", "index", None),
        ("SELECT * FROM indexed WHERE a=1 AND b=1 AND content='a'", "partition", 1),
        ("SELECT * FROM indexed WHERE c1=1 AND content='a' ALLOW FILTERING", "index with filtering", None),
        ("SELECT * FROM t WHERE p1=null AND p2=1", "refused", None),
        ("SELECT count(*) FROM t GROUP BY p1, p2 HAVING count(*) > 1", "refused", None),
        ("SELECT * FROM system.local", "scan", None),
        ("INSERT INTO w JSON ?", "partition", 1),
        ("INSERT INTO sessions (id) VALUES (uuid())", "partition", 1),
        ("UPDATE w SET m = m + fromJson(?) WHERE k IN ('a', 'b') AND c = 1", "partitions", 2),
        ("DELETE v FROM w WHERE k = ? AND c < ? AND c > ?", "refused", None),
        ("BEGIN BATCH DELETE FROM w WHERE k = :k; DELETE FROM w WHERE k = :k; APPLY BATCH", "partition", 1),
        ("BEGIN BATCH DELETE FROM w WHERE k = ?; DELETE FROM w WHERE k = ?; APPLY BATCH", "partitions", 2),
        (
            "BEGIN BATCH DELETE FROM w WHERE k=? AND c=1 IF EXISTS; DELETE FROM w WHERE k=?; APPLY BATCH",
            "partition",
            1,
        ),
        ("TRUNCATE w", "scan", None),
    ],
)
def test_what_a_query_touches(judge, query, label, partitions):
    verdict = judge(query)
    assert (verdict.label, verdict.partitions) == (label, partitions), verdict


def test_a_marker_of_every_type_gets_a_value(tmp_path):
    types = "ascii bigint blob boolean date decimal double duration float inet int smallint text time"
    types = f"{types} timestamp timeuuid tinyint uuid varint tuple<int,text> map<date,time> vector<float,2>"
    names = [f"c{number}" for number, _ in enumerate(types.split())]
    columns = ", ".join(map(" ".join, zip(names, types.split(), strict=True)))
    (tmp_path / "s.cql").write_text(f"CREATE TABLE t (k int PRIMARY KEY, {columns})")
    insert = f"INSERT INTO t (k, {', '.join(names)}) VALUES (?{', ?' * len(names)})"
    verdicts = explain(insert, "INSERT INTO t JSON ?", schema=tmp_path / "s.cql").queries
    assert [(each.reads, each.error) for each in verdicts] == [("partition", None)] * 2


@pytest.mark.parametrize(
    ("query", "reads", "tombstones"),
    [
        ("INSERT INTO w (k, c, v, f) VALUES (?, ?, ?, ?)", "", ""),
        ("INSERT INTO w (k, c, v) VALUES (?, ?, null)", "", "cell"),
        ("INSERT INTO w (k, c, l) VALUES (?, ?, ?) IF NOT EXISTS USING TTL 5", "condition", "collection ttl"),
        ('INSERT INTO users JSON \'{"id": 1, "email": "a"}\'', "view", "cell view"),
        ('INSERT INTO w JSON \'{"k": "a", "c": 1}\' DEFAULT UNSET', "", ""),
        ("INSERT INTO sessions JSON ?", "", "cell ttl"),
        ("INSERT INTO sessions (id) VALUES (?) USING TTL 0", "", ""),
        ("UPDATE w SET l = l + ?, m['a'] = 1, u.x = 1 WHERE k = ? AND c = ?", "", ""),
        ("UPDATE w SET l[3] = 1 WHERE k = ? AND c = ?", "list", ""),
        ("UPDATE w SET l = l - [1] WHERE k = ? AND c = ?", "list", "element"),
        ("UPDATE w SET m = m - ?, u = ? WHERE k = ? AND c = ?", "", "element collection"),
        ("UPDATE hits SET n = n + ? WHERE k = ?", "counter", ""),
        ("UPDATE users SET name = ? WHERE id = ?", "view", ""),
        ("DELETE l[0], v, m FROM w WHERE k = ? AND c = ?", "list", "element cell collection"),
        ("DELETE FROM w WHERE k = ? AND c = ?", "", "row"),
        ("DELETE FROM w WHERE k = ? AND c < ?", "", "range"),
        ("DELETE FROM w WHERE k = ?", "", "partition"),
        ("DELETE FROM users WHERE id = ?", "view", "partition view"),
    ],
)
def test_what_a_write_reads_and_leaves(judge, query, reads, tombstones):
    verdict = judge(query)
    assert verdict.reads == "partition", verdict
    assert [each.kind for each in verdict.reads_before_write] == reads.split()
    assert [each.kind for each in verdict.tombstones] == tombstones.split()


def test_markers_that_may_be_null_are_named(judge):
    assert judge("UPDATE w SET v = ?, s = 1, l = l + ? WHERE k = ? AND c = ?").notes == [
        "A null bound to v leaves a tombstone. An unset value does not."
    ]


REFUSED = [
    (
        "SELECT * FROM t WHERE content='a'",
        "content is not in the primary key",
        "((content), p1, p2, c1, c2)",
        1,
    ),
    ("SELECT * FROM t WHERE p1=1", "no value for p2", "((p1), p2, c1, c2)", 1),
    ("SELECT * FROM t WHERE p1=1 AND p2>1", "a range of p2", "((p1), p2, c1, c2)", 2),
    ("SELECT * FROM t WHERE p1=1 AND p2=1 AND c2>0", "only if c1 is fixed", "((p1, p2), c2, c1)", 1),
    ("SELECT * FROM t WHERE p1=1 AND p2=1 ORDER BY c2 DESC", "does not sort", "((p1, p2), c2, c1)", 0),
    ("SELECT count(*) FROM t GROUP BY content", "groups only rows", "((content), p1, p2, c1, c2)", 0),
    ("SELECT * FROM indexed WHERE c1=1 AND content='a'", "No one index", "((c1, content), a, b, c2)", 2),
    ("SELECT * FROM w WHERE m CONTAINS KEY 'a'", "m is not in the primary key", None, 1),
    ("SELECT * FROM w ORDER BY near ANN OF [1, 2] LIMIT 3", "A vector search needs", None, 1),
    ("SELECT * FROM t WHERE p1!=1 AND p2=1", "by what they are not", None, 0),
    ("SELECT * FROM t WHERE contnet='a'", "did you mean content?", None, 0),
    ("DELETE FROM t WHERE p1=1", "does not search", "((p1), p2, c1, c2)", 0),
]


@pytest.fixture(scope="module")
def strict():
    with Simulation(nodes=1, strict=True) as sim:
        for statement in SCHEMA.split(";")[:-1]:
            sim.execute(statement)
        yield sim


@pytest.mark.parametrize(("query", "why", "key", "indexes"), REFUSED)
def test_a_refusal_has_a_reason_and_remedies_that_a_node_accepts(judge, strict, query, why, key, indexes):
    verdict = judge(query)
    assert verdict.reads == "refused"
    assert why in " ".join(verdict.why)
    remedies = {each.kind: each for each in verdict.remedies}
    assert f"PRIMARY KEY {key}" in remedies["key"].cql if key else "key" not in remedies
    assert (len(remedies["index"].cql.splitlines()) if "index" in remedies else 0) == indexes
    [table] = verdict.tables
    query = query.replace(f"FROM {table[3:]}", f"FROM {table}")
    with pytest.raises(Exception, match=verdict.error[:20]):
        strict.execute(query)
    for remedy in verdict.remedies:
        changes = remedy.cql.split(";")[:-1]
        for change in changes:
            strict.execute(change)
        strict.execute(query.replace(table, remedy.table))
        for _, kind, name, *_ in map(str.split, changes):
            strict.execute(f"DROP {kind} ks.{name.removeprefix('ks.')}")


@pytest.mark.parametrize(
    ("where", "why"),
    [("k\u00a0= 'a'", "no-break space"), ("k = 'é or' OR c = 1", "has no OR")],
)
def test_what_is_not_cql_is_named(judge, where, why):
    assert why in judge(f"SELECT * FROM w WHERE {where}").why[0]


def test_a_range_alone_gets_a_bucket(judge):
    key, _ = judge("SELECT * FROM t WHERE c1 > ? ALLOW FILTERING").remedies
    assert "PRIMARY KEY ((bucket), c1, p1, p2, c2)" in key.cql
    assert "derive bucket from c1 by rounding it down" in key.summary


def test_a_view_that_serves_the_query_is_offered_in_place_of_a_new_table(judge):
    remedies = judge("SELECT * FROM users WHERE email = ?").remedies
    assert [(each.kind, each.table) for each in remedies] == [("table", "ks.by_email"), ("index", "ks.users")]


def test_it_says_where_only_ringlab_would_answer(judge):
    queries = "SELECT * FROM t WHERE p1=1", "SELECT count(*) FROM t GROUP BY p1", "SELECT * FROM t WHERE p2=1"
    assert [(each.reads, each.only_ringlab_answers) for each in map(judge, queries)] == [
        ("refused", True),
        ("refused", True),
        ("refused", False),
    ]


def test_a_query_that_made_up_values_cannot_judge_gets_no_verdict(judge):
    with pytest.raises(UsageError, match=r"argument 1:1: .* marker inside a function"):
        judge("SELECT * FROM sessions WHERE id = fromJson(?)")


def test_a_query_that_filtering_would_not_save_gets_both_reasons(judge):
    first, *_, between, second = judge("SELECT * FROM w WHERE v = ? ORDER BY c DESC").why
    assert ("v" in first, between, "ORDER BY" in second) == (
        True,
        "ALLOW FILTERING would not be enough.",
        True,
    )


def test_a_range_of_buckets_is_first_offered_as_a_list(judge):
    listed, rekeyed, *_ = judge("SELECT * FROM t WHERE p1 = ? AND p2 >= ? AND p2 <= ?").remedies
    assert (listed.kind, "p2 IN (...)" in listed.summary) == ("query", True)
    assert "may grow without bound" in rekeyed.summary


def test_indented_queries_are_told_apart_and_their_new_tables_too(tmp_path):
    (schema := tmp_path / "schema.cql").write_text(SCHEMA)
    select = "SELECT * FROM w WHERE v ="
    queries = f"  {select} ? ORDER BY c DESC\n  {select} ?\n\t{select} 1"
    tables = [each.remedies[0].table for each in explain(queries, schema=schema, nodes=1).queries]
    assert tables == ["ks.w_by_v", "ks.w_by_v_2", "ks.w_by_v_2"]
