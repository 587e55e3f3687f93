import re
from contextlib import suppress
from random import Random

import pytest
from msgspec import DecodeError

from ringlab.model.errors import AlreadyExists, InvalidRequest
from ringlab.model.schema.changes import changes
from ringlab.model.schema.definitions import Entry
from ringlab.model.schema.tables import Schema
from tests.support.catalog import KEYSPACE, Lab

TABLE = "CREATE TABLE t (k int PRIMARY KEY, v int)"
INDEX = "CREATE INDEX i ON t (v)"


def picture(lab):
    schema, afresh = lab.schema, Schema(lab.schema.keyspaces)
    for name in "replicated_tables", "user_tables", "views":
        assert getattr(schema, name) == getattr(afresh, name)
    assert schema.indexed_table("ks", "i") is afresh.indexed_table("ks", "i")
    names = [(name, list(each.tables), list(each.types)) for name, each in schema.keyspaces.items()]
    return lab.version, names, set(schema.user_tables), lab.describe("DESCRIBE SCHEMA WITH INTERNALS")


def view(name, base):
    return f"CREATE MATERIALIZED VIEW {name} AS SELECT * FROM {base} WHERE k IS NOT NULL PRIMARY KEY (k)"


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
        *["CREATE TYPE a (x int)", "CREATE TYPE a (y text)", "CREATE TYPE b (x int)", "DROP TYPE a"],
        *["ALTER TYPE a ADD b frozen<b>", "ALTER TYPE b ADD a frozen<a>", "ALTER TYPE a RENAME x TO b"],
        "CREATE TABLE w (k int PRIMARY KEY, a frozen<a>)",
        *["ALTER TABLE t ADD w frozen<a>", "ALTER TABLE t ADD w int", "ALTER TABLE t RENAME k TO w"],
        *["ALTER TABLE t DROP v", "ALTER TABLE t DROP w", "ALTER TABLE t ADD v int"],
        *[view("m", "t"), view("u", "t"), view("m", "w"), "DROP MATERIALIZED VIEW m", "DROP TABLE w"],
        "DROP INDEX i",
        "DROP TABLE t",
        "DROP KEYSPACE ks",
    ]
    nodes, history = [Lab(), Lab(), Lab()], []
    for step in range(160):
        node = random.choice(nodes)
        node.merge(random.sample(history, len(history) // 4))
        with suppress(InvalidRequest, AlreadyExists):
            entries, _ = node.propose(random.choice(statements), at=step // 8 + random.randrange(3))
            history += node.merge(entries)
        if step % 20 == 0:
            rebuilt = Lab()
            rebuilt.merge(node.entries())
            assert picture(node) == picture(rebuilt)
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


def agreed(*setup):
    a, b = Lab(KEYSPACE, *setup), Lab()
    exchange(a, b)
    return a, b


def raced(setup, first, second):
    a, b = agreed(*setup)
    a.run(first, at=10)
    b.run(second, at=20)
    exchange(a, b)
    return a


def test_concurrent_alters_lose_no_column_and_no_option():
    lab = raced([TABLE], "ALTER TABLE t ADD a int", "ALTER TABLE t ADD b text")
    assert list(lab.table().columns) == ["k", "a", "b", "v"]
    lab = raced([TABLE], "ALTER TABLE t WITH comment = 'x'", "ALTER TABLE t WITH gc_grace_seconds = 1")
    assert (lab.table().options.comment, lab.table().options.gc_grace_seconds) == ("x", 1)
    replicate = "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    keyspace = raced([], replicate, "ALTER KEYSPACE ks WITH durable_writes = false").schema.keyspaces["ks"]
    assert (keyspace.strategy.replication_factor, keyspace.durable_writes) == (1, False)


def test_a_name_given_twice_at_once_loses_neither_column():
    lab = raced([TABLE], "ALTER TABLE t ADD a int", "ALTER TABLE t RENAME k TO a")
    assert list(lab.table().columns) == ["a_", "a", "v"]


def test_an_index_on_a_column_dropped_meanwhile_is_left_out():
    assert raced([TABLE], INDEX, "ALTER TABLE t DROP v").table().indexes == ()


def test_a_table_outlives_a_type_dropped_meanwhile():
    lab = raced(["CREATE TYPE a (x int)"], "CREATE TABLE t (k int PRIMARY KEY, v a)", "DROP TYPE a")
    assert list(lab.table().columns["v"].type.fields) == ["x"]


def test_two_types_added_to_each_other_do_not_nest_for_ever():
    setup = ["CREATE TYPE a (x int)", "CREATE TYPE b (x int)"]
    lab = raced(setup, "ALTER TYPE a ADD b frozen<b>", "ALTER TYPE b ADD a frozen<a>")
    assert [type.parameters[1].name for type in lab.schema.keyspaces["ks"].types.values()] == ["blob", "blob"]


def test_only_the_tables_that_use_a_type_follow_it():
    lab = Lab(KEYSPACE, TABLE, "CREATE TYPE a (x int)", "CREATE TYPE b (a frozen<a>)")
    lab.run("CREATE TABLE u (k int PRIMARY KEY, v list<frozen<b>>)")
    before = lab.schema
    assert lab.run("ALTER TYPE a RENAME x TO y").target == "TYPE"
    events = [(event.change, event.table or event.type) for event in changes(before, lab.schema)]
    assert events == [("UPDATED", "a"), ("UPDATED", "b"), ("UPDATED", "u")]
    assert list(lab.table("u").columns["v"].type.element.fields["a"].fields) == ["y"]


def test_a_type_cannot_be_made_enormous():
    lab = Lab(KEYSPACE, "CREATE TYPE t0 (a int, b int)")
    for n in range(11):
        lab.run(f"CREATE TYPE t{n + 1} (a frozen<t{n}>, b frozen<t{n}>)")
    with pytest.raises(InvalidRequest, match="too large"):
        lab.run("CREATE TYPE t12 (a frozen<t11>, b frozen<t11>)")
    with pytest.raises(InvalidRequest, match="too large"):
        lab.run("ALTER TYPE t0 ADD c int")
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        lab.run(f"ALTER TYPE t0 ADD c {'tuple<' * 49}int{'>' * 49}")


def test_system_traces_is_replicated_but_is_not_the_users():
    lab = Lab(
        "ALTER KEYSPACE system_traces WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 1}"
    )
    assert lab.schema.keyspaces["system_traces"].replication["dc1"] == "1"
    assert [table.name for table in lab.schema.replicated_tables.values()][-2:] == ["events", "sessions"]
    assert not (lab.schema.user_keyspaces or lab.schema.user_tables or lab.describe("DESCRIBE SCHEMA"))


def test_a_described_schema_makes_the_same_schema():
    lab = Lab(
        KEYSPACE,
        'CREATE TYPE z ("A b" int)',
        'CREATE TYPE "select" (z map<int, frozen<z>>)',
        'CREATE TYPE "int" (a int)',
        'CREATE TYPE "enum" (a frozen<"int">)',
        'CREATE TABLE t (k int, c frozen<z>, s set<text> STATIC, v frozen<"select">, d text, e "enum", f int,'
        " w vector<float, 2>, PRIMARY KEY (k, c))",
        "ALTER TABLE t DROP (d, f)",
        "ALTER TABLE t ADD d blob",
        "CREATE INDEX ON t (s) USING 'sai' WITH OPTIONS = {'ascii': true, 'normalize': true}",
    )
    described = lab.describe("DESCRIBE SCHEMA WITH INTERNALS")
    again = Lab(*(statement for *_, script in described for statement in script.split(";\n")))
    assert again.describe("DESCRIBE SCHEMA WITH INTERNALS") == described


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
    a, b = agreed(TABLE)
    a.run("DROP TABLE t", at=10)
    b.run("ALTER TABLE t WITH comment = 'late'", at=20)
    exchange(a, b)
    assert not b.schema.user_tables


def test_a_drop_spares_a_create_that_its_node_had_not_heard_of():
    a, b = Lab(KEYSPACE, TABLE, INDEX, "DROP KEYSPACE ks"), Lab(KEYSPACE, TABLE)
    table = b.table()
    exchange(a, b)
    assert (a.table().id, a.table().indexes) == (table.id, ())


@pytest.mark.parametrize("dropped", ["winner", "loser"])
def test_two_tables_of_one_name_both_stay_and_are_dropped_apart(dropped):
    lab = raced([], TABLE, "CREATE TABLE t (k text PRIMARY KEY)")
    tables = dict(zip(["winner", "loser"], lab.schema.user_tables.values(), strict=True))
    assert (tables["winner"].name, list(tables["winner"].columns)) == ("t", ["k", "v"])
    assert re.fullmatch("t_conflict_[0-9a-f]{8}", tables["loser"].name)
    lab.run(f"DROP TABLE {tables.pop(dropped).name}")
    [left] = tables.values()
    assert list(lab.schema.user_tables.values()) == [left]
    lab.run("CREATE TABLE IF NOT EXISTS t (other int PRIMARY KEY)")
    assert lab.table(left.name) is left


def test_two_types_of_one_name_each_stay_with_their_table():
    a, b = agreed()
    for lab, field in (a, "x"), (b, "y"):
        lab.run(f"CREATE TYPE u ({field} int)")
        lab.run(f"CREATE TABLE {field} (k int PRIMARY KEY, u frozen<u>)")
    exchange(a, b)
    types = a.schema.keyspaces["ks"].types
    used = [types[a.table(name).columns["u"].type.type_name] for name in "xy"]
    assert [list(type.fields) for type in used] == [["x"], ["y"]]


def test_an_index_follows_a_column_that_lost_its_name():
    a, b = agreed(TABLE)
    a.run("ALTER TABLE t ADD x int", at=10)
    b.run("ALTER TABLE t ADD x set<int>", at=20)
    b.run("CREATE INDEX i ON t (x)", at=21)
    exchange(a, b)
    [index] = a.table().indexes
    assert a.table().columns[index.column].type.name == "set<int>"
    assert a.table().columns["x"].type.name == "int"


def test_a_table_stays_while_a_new_field_waits_for_its_type():
    a, b = agreed("CREATE TYPE a (x int)", "CREATE TABLE t (k int PRIMARY KEY, v frozen<a>)")
    a.run("CREATE TYPE b (y int)")
    b.merge(a.propose("ALTER TYPE a ADD b frozen<b>")[0])
    assert list(b.table().columns["v"].type.fields) == ["x"]
    b.merge(a.entries())
    assert list(b.table().columns["v"].type.fields) == ["x", "b"]


def test_making_and_dropping_one_name_again_and_again_adds_no_entries():
    lab = Lab(KEYSPACE, *[TABLE, "DROP TABLE t"] * 20)
    assert len(lab.entries()) == 2
    assert not lab._mentions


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
