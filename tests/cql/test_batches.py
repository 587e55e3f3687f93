import pytest

from ringlab.cql.write.bound_write import batch_of
from ringlab.model.errors import InvalidRequest
from tests.support.database import database_of

INSERT = "INSERT INTO t (k, c, v) VALUES ({}, {}, '{}')".format
INCREMENT = "UPDATE n SET v = v + 1 WHERE k = 1"


@pytest.fixture
def database():
    return database_of(
        "CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c))",
        "CREATE TABLE n (k int PRIMARY KEY, v counter)",
        "CREATE TABLE g (k int PRIMARY KEY) WITH gc_grace_seconds = 0",
    )


def batch(*statements, kind="", using=""):
    return f"BEGIN {kind} BATCH {using} {'; '.join(statements)} APPLY BATCH"


def test_each_partition_gets_one_mutation_at_one_timestamp(database):
    text = batch(INSERT(1, 2, "a"), INSERT(2, 1, "a"), INSERT(1, 1, "a"), using="USING TIMESTAMP 5")
    partitions = [mutation.partition for mutation in database.mutations(text)]
    assert [(len(each.rows), each.timestamps()) for each in partitions] == [(2, [5]), (1, [5])]


def test_ties_and_not_the_order_of_statements_decide(database):
    delete = "DELETE FROM t WHERE k = 1 AND c = 2"
    database.execute(batch(INSERT(1, 1, "b"), INSERT(1, 1, "a"), delete, INSERT(1, 2, "a")))
    assert database.execute("SELECT c, v FROM t") == [(1, "b")]


def test_size_counts_only_across_partitions(database):
    database.execute(batch(INSERT(1, 1, "a" * 60_000), INSERT(1, 2, "")))
    assert database.warnings == []
    database.execute(batch(INSERT(1, 1, "a" * 6000), INSERT(2, 1, "")))
    assert database.warnings == [
        "Batch for [ks.t] is of size 6148, exceeding specified threshold of 5120 by 1028."
    ]
    with pytest.raises(InvalidRequest, match="Batch too large"):
        database.execute(batch(INSERT(1, 1, "a" * 60_000), INSERT(2, 1, "")))


@pytest.mark.parametrize(("kind", "count", "warned"), [("UNLOGGED", 10, 0), ("UNLOGGED", 11, 1), ("", 11, 0)])
def test_a_wide_unlogged_batch_is_warned_of(database, kind, count, warned):
    database.execute(batch(*(INSERT(k, 1, "") for k in range(count)), kind=kind))
    assert [text[:37] for text in database.warnings] == ["Unlogged batch covering 11 partitions"] * warned


def test_a_logged_batch_without_grace_is_warned_of(database):
    database.execute(batch("INSERT INTO g (k) VALUES (1)"))
    assert database.warnings[0].startswith("Executing a LOGGED BATCH on table [ks.g], configured with")


def test_a_batch_from_the_protocol_has_values_for_each_statement(database):
    insert = database.plan("INSERT INTO t (k, c) VALUES (?, 1)")
    update = batch_of("logged", [(insert, database.binding(key)) for key in (b"1111", b"2222")])
    assert [mutation.partition.key for mutation in update.mutations({})] == [b"1111", b"2222"]
    assert batch_of("unlogged", [(database.plan(INCREMENT), database.binding())]).kind == "counter"
    for text in ("SELECT * FROM t", batch()):
        with pytest.raises(InvalidRequest, match="Invalid statement in batch"):
            batch_of("logged", [(database.plan(text), database.binding())])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (batch(using="USING TTL 1"), "Global TTL"),
        (batch(INSERT(1, 1, "") + " USING TIMESTAMP 1", using="USING TIMESTAMP 1"), "either on BATCH or"),
        (batch(INSERT(1, 1, "") + " IF NOT EXISTS", using="USING TIMESTAMP 1"), "for conditional BATCH"),
        (batch(INCREMENT), "counter statement in a logged batch"),
        (batch(INSERT(1, 1, ""), kind="COUNTER"), "non-counter statement in a counter batch"),
        (batch(INSERT(1, 1, ""), INCREMENT, kind="UNLOGGED"), "cannot exist in the same batch"),
        (batch(INSERT(1, 1, ""), "DELETE FROM g WHERE k = 1 IF EXISTS"), "cannot span multiple tables"),
    ],
)
def test_refusals(database, text, message):
    with pytest.raises(InvalidRequest, match=message):
        database.plan(text)
