"""Any text gets a plan or a refusal, and never another exception."""

from contextlib import suppress
from random import Random

import pytest

from ringlab.cql.parse import lexer
from ringlab.cql.parse.lexer import tokenize
from ringlab.cql.parse.parser import MAX_DEPTH
from ringlab.cql.plans import UNSET
from ringlab.cql.select.statement import Select
from ringlab.cql.write.bound_write import WritePlan
from ringlab.model.errors import CqlSyntaxError, InvalidRequest, RequestError, Unsupported
from tests.support.database import Database, make_table


@pytest.fixture
def database():
    return Database(
        make_table("k int", "c int desc, d text", "v int, s text, at timestamp", ["s"]), strict=False
    )


@pytest.mark.parametrize(
    ("source", "kind", "text"),
    [
        ("'it''s'", "STRING", "it's"),
        ("$$a ' -- b$$", "STRING", "a ' -- b"),
        ('"a""B"', "QUOTED", 'a"B'),
        ("-12", "INTEGER", "-12"),
        ("1.e-3", "FLOAT", "1.e-3"),
        ("-Infinity", "FLOAT", "-Infinity"),
        ("nancy", "WORD", "nancy"),
        ("0xAb", "HEX", "0xAb"),
        ("1h30m", "DURATION", "1h30m"),
        ("P1DT2H", "DURATION", "P1DT2H"),
        ("P1", "WORD", "P1"),
        ("12345678-1234-1234-1234-123456789abc", "UUID", "12345678-1234-1234-1234-123456789abc"),
        ("/* a */ TRUE -- b\n", "BOOLEAN", "TRUE"),
    ],
)
def test_tokens(source, kind, text):
    assert [token[:2] for token in tokenize(source)] == [(kind, text), ("EOF", "<EOF>")]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELEC * from t", "line 1:0 no viable alternative at input 'SELEC' ([SELEC]...)"),
        ("select * fro t", "line 1:9 mismatched input 'fro' expecting K_FROM (select * [fro]...)"),
        ("select * from", "line 0:-1 no viable alternative at input '<EOF>'"),
        ("select * from t foo", "line 1:16 no viable alternative at input 'foo' (select * from [t] foo)"),
        ("select from t", "line 1:7 no viable alternative at input 'from' (select [from]...)"),
        ("select * from t\nwhere k = #", "line 2:10 no viable alternative at character '#'"),
        ("select * from t /* foo", "line 1:22 mismatched character '<EOF>' expecting '*'"),
        ("select * from t where k = 1e309", "line 1:26 the number 1e309 is out of range"),
        ("update t set v=1, v=2 where k=1", "Multiple incompatible setting of column v"),
    ],
)
def test_syntax_errors(database, statement, message):
    with pytest.raises(CqlSyntaxError) as refusal:
        database.plan(statement)
    assert refusal.value.message == message


@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        ("ADD IDENTITY 'i' TO ROLE 'r'", "ADD IDENTITY"),
        ("SELECT * FROM t WHERE expr(i, 'a')", "custom index expressions"),
    ],
)
def test_what_is_missing_is_refused_by_name(database, statement, feature):
    with pytest.raises(Unsupported, match=feature):
        database.plan(statement)


@pytest.mark.parametrize(
    "nest",
    [
        lambda depth: f"SELECT * FROM t WHERE {'(' * depth}k = 1{')' * depth}",
        lambda depth: f"SELECT * FROM t WHERE k = {'(int)' * depth}1",
        lambda depth: f"SELECT {'todate(totimestamp(' * (depth // 2)}now{'()' + '))' * (depth // 2)} FROM t",
    ],
)
def test_nesting_has_a_limit(database, nest):
    assert database.execute(nest(MAX_DEPTH - 1)) == []
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        database.plan(nest(5000))


def test_size_has_a_limit(database, monkeypatch):
    monkeypatch.setattr(lexer, "MAX_TOKENS", 1_000)
    with pytest.raises(InvalidRequest, match="too long"):
        database.plan("SELECT " + "k," * 500)


def test_a_map_literal_of_65535_entries_is_not_too_long():
    assert len(tokenize("{" + "1:1," * 65_535 + "}")) > 4 * 65_535


@pytest.mark.parametrize(
    "tail", ["9" * 50_000, "'" + "''" * 50_000, "/*" * 50_000, "1h" * 50_000, "$" * 50_001], ids=len
)
def test_long_tokens_are_refused_like_short_ones(database, tail):
    with pytest.raises(RequestError):
        database.plan(f"SELECT * FROM t WHERE k = {tail}")


SEEDS = [
    "SELECT DISTINCT k , token ( k ) AS x FROM ks . t WHERE token ( k ) > ? LIMIT 3 ALLOW FILTERING",
    "SELECT count ( * ) , avg ( v ) , max ( ttl ( s ) ) FROM t WHERE k IN ? GROUP BY k , c ORDER BY c",
    "SELECT * FROM t WHERE k = :a AND ( c , d ) >= ( 1 , 'a' ) AND ( c , d ) < ? PER PARTITION LIMIT ?",
    "SELECT todate ( at ) , ( int ) ? FROM t WHERE s = ? AND c IN ? AND v > 1 ALLOW FILTERING",
    "INSERT INTO t ( k , c , d , at ) VALUES ( 1 , ? , 'a' , totimestamp ( now ( ) ) ) USING TTL ? ;",
    "UPDATE t USING TIMESTAMP ? SET v = blobasint ( ? ) , s = null WHERE k = 1 AND ( c , d ) IN ?",
    "DELETE v FROM t WHERE k = 1 AND c = ? AND d IN ( 'a' , 'b' )",
    "DELETE FROM t USING TIMESTAMP 1 WHERE k IN ? AND c > ? AND c <= 5",
]
WORDS = [*" ".join(SEEDS).split(), *"'' \"\" 0x 1e999 -1 1h NaN é { [ != sum min uuid".split()]  # noqa: SIM905
VALUES = [None, UNSET, b"", b"a", bytes(4), b"\xff" * 4, b"\0\0\0\1", bytes(8), b"\0\0\0\1\xff\xff\xff\xff"]


def test_mangled_statements_raise_only_request_errors(database):
    random, ran = Random(1), 0
    for _ in range(8000):
        words = random.choice(SEEDS).split()
        for _ in range(random.randrange(3)):
            at = random.randrange(len(words))
            words[at : at + random.randrange(3)] = random.choices(WORDS, k=random.randrange(3))
        with suppress(RequestError):
            planned = database.plan(" ".join(words))
            if isinstance(planned, Select | WritePlan):
                database.run(planned, database.binding(*random.choices(VALUES, k=len(planned.variables))))
                ran += 1
    assert ran > 200
