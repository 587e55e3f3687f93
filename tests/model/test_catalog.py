from contextlib import suppress
from random import Random

import pytest
from msgspec import DecodeError

from ringlab.model.catalog import Entry, changes
from ringlab.model.errors import AlreadyExists, InvalidRequest
from tests.cql.schema_fixture import KEYSPACE, Lab

TABLE = "CREATE TABLE t (k int PRIMARY KEY, v int)"
INDEX = "CREATE INDEX i ON t (v)"


def picture(lab):
    return lab.version, list(lab.schema.user_tables), lab.describe("DESCRIBE SCHEMA WITH INTERNALS")


def exchange(a, b):
    a.merge(b.entries())
    b.merge(a.entries())
    assert picture(a) == picture(b)


@pytest.mark.parametrize("seed", range(25))
def test_concurrent_changes_converge_in_any_order(seed):
    random = Random(seed)
    statements = [
        *[KEYSPACE, TABLE, INDEX] * 3,
        "CREATE TABLE t (k text PRIMARY KEY, v blob)",
        "CREATE TABLE u (k int PRIMARY KEY, v int)",
        "CREATE INDEX i ON u (v)",
        "ALTER TABLE t WITH comment = 'a'",
        "ALTER TABLE t WITH comment = 'b'",
        "ALTER KEYSPACE ks WITH durable_writes = false",
        "DROP INDEX i",
        "DROP TABLE t",
        "DROP KEYSPACE ks",
    ]
    nodes, history = [Lab(), Lab(), Lab()], []
    for step in range(80):
        node = random.choice(nodes)
        node.merge(random.sample(history, len(history) // 4))
        with suppress(InvalidRequest, AlreadyExists):
            entries, _ = node.propose(random.choice(statements), at=step // 8 + random.randrange(3))
            history += node.merge(entries)
    at_once = Lab()
    at_once.merge(history)
    for node in [*nodes, Lab()]:
        for entry in random.sample(history, len(history)):
            node.merge([entry])
        assert picture(node) == picture(at_once)


def test_the_same_create_on_two_nodes_makes_one_table():
    a, b = Lab(), Lab()
    for lab, clock in (a, 10), (b, 20):
        lab.run(KEYSPACE, at=clock)
        lab.run(TABLE, at=clock)
    table = a.table()
    exchange(a, b)
    assert a.table() is table
    assert b.table().id == table.id


def test_another_layout_is_another_table():
    assert Lab(KEYSPACE, TABLE).table().id != Lab(KEYSPACE, TABLE.replace("v int", "v text")).table().id


@pytest.mark.parametrize("again", [["DROP TABLE t", TABLE], ["DROP KEYSPACE ks", KEYSPACE, TABLE]])
def test_recreating_revives_nothing(again):
    lab = Lab(KEYSPACE, TABLE, INDEX, "ALTER TABLE t WITH comment = 'old'")
    ids = {lab.table().id}
    for _ in range(3):
        for statement in again:
            lab.run(statement)
        ids.add(lab.table().id)
    assert (len(ids), lab.table().indexes, lab.table().options.comment) == (4, (), "")


def test_a_declared_id_is_shown_but_holds_no_old_data():
    lab = Lab(KEYSPACE, TABLE)
    old = lab.table()
    lab.run("DROP TABLE t")
    lab.run(f"{TABLE} WITH ID = {old.shown_id}")
    assert lab.table().shown_id == old.shown_id
    assert lab.table().id != old.id


def test_a_later_alter_does_not_undo_a_drop():
    a, b = Lab(KEYSPACE, TABLE), Lab(KEYSPACE, TABLE)
    a.run("DROP TABLE t", at=10)
    b.run("ALTER TABLE t WITH comment = 'late'", at=20)
    exchange(a, b)
    assert not b.schema.user_tables


def test_a_create_by_a_node_that_missed_a_drop_loses_to_it():
    a, b = Lab(KEYSPACE, TABLE, "DROP KEYSPACE ks"), Lab()
    b.run(KEYSPACE, at=99)
    exchange(a, b)
    assert "ks" not in a.schema.keyspaces
    assert "ks" not in b.schema.keyspaces


def test_an_entry_waits_for_its_parent():
    keyspace, table, index = Lab(KEYSPACE, TABLE, INDEX).entries()
    lab = Lab()
    empty = lab.schema
    assert lab.merge([index, table]) == [index, table]
    assert lab.schema is empty
    lab.merge([keyspace])
    assert [index.name for index in lab.table().indexes] == ["i"]
    assert lab.merge([index, table, keyspace]) == []


def test_a_change_outranks_what_it_replaces_despite_a_slow_clock():
    lab = Lab()
    lab.run(KEYSPACE, at=1000)
    [entry], _ = lab.propose("DROP KEYSPACE ks", at=5)
    assert entry.timestamp == 1001
    assert "ks" in lab.schema.keyspaces


def test_untouched_tables_keep_their_identity():
    lab = Lab(KEYSPACE, TABLE, "CREATE TABLE u (k int PRIMARY KEY)")
    t, u = lab.table("t"), lab.table("u")
    lab.run(INDEX)
    lab.run("ALTER KEYSPACE ks WITH durable_writes = false")
    assert lab.table("u") is u
    assert lab.table("t") is not t


def test_a_damaged_entry_changes_nothing():
    lab = Lab()
    with pytest.raises(DecodeError):
        lab.merge([*Lab(KEYSPACE).entries(), Entry("keyspace//x", 1, b"\xc1")])
    assert (lab.entries(), lab.version) == ([], Lab().version)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([INDEX], [("UPDATED", "t")]),
        (["ALTER KEYSPACE ks WITH durable_writes = false"], [("UPDATED", None)]),
        (["DROP TABLE t", TABLE], [("DROPPED", "t"), ("CREATED", "t")]),
        (["DROP KEYSPACE ks", KEYSPACE], [("DROPPED", "t"), ("DROPPED", None), ("CREATED", None)]),
        (["DROP TABLE IF EXISTS other"], []),
    ],
)
def test_events(statements, expected):
    lab = Lab(KEYSPACE, TABLE)
    before = lab.schema
    for statement in statements:
        lab.run(statement)
    assert [(event.change, event.table) for event in changes(before, lab.schema)] == expected
