from contextlib import suppress
from random import Random

import pytest

from ringlab.cql.parse.lexer import spans
from ringlab.model.errors import RequestError, Unsupported
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.compaction_options import compaction_options
from ringlab.model.schema.table_options import speculation_delay
from tests.support.catalog import KEYSPACE, Lab

TABLE = "CREATE TABLE t (a int, b int, c int, d duration, PRIMARY KEY (a, b, c))"
ALTER = "ALTER TABLE t WITH "
NEW = "CREATE KEYSPACE new WITH replication = "
SYNTAX, UNAUTHORIZED, INVALID, CONFIGURATION, EXISTS = 0x2000, 0x2100, 0x2200, 0x2300, 0x2400


@pytest.fixture
def lab():
    return Lab(KEYSPACE, TABLE, "CREATE INDEX ON t (b)")


def test_columns_stand_in_the_order_of_select(lab):
    lab.run(
        'CREATE TABLE u (z int, "é" int, "Y" int, c varchar, b int, a int, PRIMARY KEY ((b, a), c),) '
        "WITH CLUSTERING ORDER BY (c DESC)"
    )
    assert list(lab.table("u").columns) == ["b", "a", "c", "é", "Y", "z"]
    assert lab.table("u").clustering[0].descending


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE KEYSPACE IF NOT EXISTS ks WITH replication = {'class': 'SimpleStrategy'}",
        "CREATE TABLE IF NOT EXISTS t (x text PRIMARY KEY)",
        "CREATE INDEX IF NOT EXISTS other ON t (b)",
        "ALTER KEYSPACE IF EXISTS none WITH durable_writes = false",
        "ALTER TABLE IF EXISTS none WITH comment = 'x'",
        "ALTER TABLE t WITH comment = ''",
        "DROP KEYSPACE IF EXISTS none",
        "DROP TABLE IF EXISTS none.t",
        "DROP INDEX IF EXISTS none",
    ],
)
def test_no_ops(lab, statement):
    assert lab.propose(statement) == ([], Result())


@pytest.mark.parametrize(
    ("statement", "code", "message"),
    [
        (KEYSPACE, EXISTS, 'Cannot add existing keyspace "ks"'),
        (TABLE, EXISTS, 'Cannot add already existing table "t" to keyspace "ks"'),
        (NEW + "{'class': 'X'}", CONFIGURATION, "Unable to find replication strategy class"),
        (NEW + "{'class': 'NetworkTopologyStrategy', 'dc9': 1}", CONFIGURATION, "option {dc9} passed to"),
        (NEW + "{'class': 'SimpleStrategy', 'replication_factor': -1}", CONFIGURATION, "non-negative"),
        (NEW + "{'class': 'a', 'class': 'b'}", SYNTAX, "Multiple definition for property class"),
        ("DROP KEYSPACE system", UNAUTHORIZED, "system keyspace is not user-modifiable."),
        ('DROP KEYSPACE "a/b"', INVALID, "alphanumeric or underscore"),
        ('CREATE TABLE "a/b" (k int PRIMARY KEY)', CONFIGURATION, "Table name must not"),
        ("CREATE TABLE u (k int)", INVALID, "No PRIMARY KEY specifed for table 'u'"),
        ("CREATE TABLE u (k foo PRIMARY KEY)", INVALID, "Unknown type ks.foo"),
        ("CREATE TABLE u (k frozen<int> PRIMARY KEY)", SYNTAX, "frozen<> is only allowed"),
        ("CREATE TABLE u (k duration PRIMARY KEY)", INVALID, "duration type is not supported"),
        ("CREATE TABLE u (k int, PRIMARY KEY (k, k))", INVALID, "Duplicate column 'k' in PRIMARY KEY"),
        (TABLE.replace(" t ", " u ") + " WITH CLUSTERING ORDER BY (c ASC)", INVALID, "ORDER for column b"),
        ("CREATE TABLE u (k " + "frozen<" * 5000, INVALID, "nested too deeply"),
        (ALTER + "foo = 1", SYNTAX, "Unknown property 'foo'"),
        (ALTER + "gc_grace_seconds = 1.5", SYNTAX, "Invalid integer value 1.5 for 'gc_grace_seconds'"),
        (ALTER + "gc_grace_seconds = -1", CONFIGURATION, "greater than or equal to 0 (got -1)"),
        (ALTER + "bloom_filter_fp_chance = 0", CONFIGURATION, "larger than 6.71E-5"),
        (ALTER + "speculative_retry = 'MIN(1p,2p)'", CONFIGURATION, "both are of type PERCENTILE"),
        (ALTER + "compaction = {'class': 'LeveledCompactionStrategy', 'x': 1}", CONFIGURATION, "[x] are not"),
        ("CREATE INDEX ON t (a)", INVALID, "on the only partition key column a"),
        ("CREATE INDEX ON t (b)", INVALID, "Index t_b_idx_1 is a duplicate of existing index t_b_idx"),
        ("CREATE INDEX ON t (d)", INVALID, "not supported on duration columns"),
        ("DROP INDEX none", INVALID, "Index 'ks.none' doesn't exist'"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_refusals(lab, statement, code, message):
    with pytest.raises(RequestError) as refusal:
        lab.propose(statement)
    assert refusal.value.code == code
    assert message in refusal.value.message


@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        (ALTER + "cdc = true", "cdc"),
        ("CREATE CUSTOM INDEX ON t (c) USING 'a.B'", "custom indexes"),
        ("DROP IDENTITY 'i'", "identities"),
    ],
)
def test_what_is_missing_is_refused_by_name(lab, statement, feature):
    with pytest.raises(Unsupported, match=feature):
        lab.propose(statement)


def test_replication_factor_expands_to_every_datacenter(lab):
    alter = "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', %s}"
    assert lab.run(alter % "'replication_factor': 2").warnings == [
        "Your replication factor 2 for keyspace ks is higher than the number of nodes 1 for datacenter dc2",
        "When increasing replication factor you need to run a full (-full) repair to distribute the data.",
    ]
    assert lab.run(alter % "'replication_factor': 1, 'dc2': 0") == SchemaChange("UPDATED", "ks")
    assert lab.schema.keyspaces["ks"].strategy.factors == (("dc1", 2),)


@pytest.mark.parametrize(
    ("written", "stored", "seconds"),
    [
        ("always", "ALWAYS", 0),
        ("none", "NEVER", None),
        ("10.5MS", "10ms", 0.01),
        ("50.0PERCENTILE", "50p", 5),
        ("min(20ms , 50p)", "MIN(50p,20ms)", 0.02),
        ("MAX(50p,20ms)", "MAX(50p,20ms)", 5),
    ],
)
def test_speculative_retry(lab, written, stored, seconds):
    assert not lab.run(f"{ALTER} speculative_retry = '{written}'").warnings
    assert lab.table().options.speculative_retry == stored
    assert speculation_delay(stored, lambda fraction: fraction * 10) == seconds


def test_only_options_without_effect_are_warned_of(lab):
    tiered = "{'class': 'SizeTieredCompactionStrategy', 'min_threshold': 2, 'enabled': false}"
    assert not lab.run(f"{ALTER} compaction = {tiered} AND crc_check_chance = 1").warnings
    options = compaction_options(lab.table().options.compaction)
    assert (options.min_threshold, options.max_threshold, options.enabled) == (2, 32, False)

    unified = "{'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L4', 'tombstone_threshold': 0.5}"
    result = lab.run(f"{ALTER} caching = {{}} AND compaction = {unified}")
    assert result.warnings == [
        "These options are kept, but have no effect in ringlab: caching, compaction's tombstone_threshold"
    ]
    assert list(lab.table().options.compaction) == ["class", "scaling_parameters", "tombstone_threshold"]
    assert not lab.run(ALTER + "comment = 'x'").warnings


def test_mangled_statements_are_refused_or_run(lab):
    random = Random(1)
    sources = [row[3] for row in lab.describe("DESCRIBE SCHEMA WITH INTERNALS")]
    sources = [[text[start:end] for start, end in spans(text, 0)] for text in sources]
    spare = [word for words in sources for word in words] + ["-1", "NaN", "1e999", "''", "9" * 5000]
    ran = 0
    for _ in range(1500):
        words = list(random.choice(sources))
        words[random.randrange(len(words))] = random.choice(spare[-5:] if random.random() < 0.4 else spare)
        fresh = Lab(KEYSPACE, TABLE) if "INDEX" in words else Lab(KEYSPACE) if "TABLE" in words else Lab()
        with suppress(RequestError):
            fresh.run("".join(words))
            ran += 1
    assert 50 < ran < 1000
