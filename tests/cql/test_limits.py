"""A short request cannot ask for unbounded work."""

import pytest

from ringlab.cql.parse.statements import MAX_STATEMENTS
from ringlab.cql.write.bound_write import batch_of
from ringlab.cql.write.modifications import MAX_LIST_EDITS
from ringlab.model import reconcile
from ringlab.model.errors import InvalidRequest
from tests.support.database import database_of

ROW = "WHERE k = 1 AND j = 1 AND c = 1"


@pytest.fixture
def database():
    return database_of(
        "CREATE TABLE t (k int, j int, c int, d blob, l list<int>, m map<int, int>, s list<int> static, "
        "PRIMARY KEY ((k, j), c))"
    )


def upto(count):
    return ", ".join(map(str, range(count)))


def batch(statements):
    return f"BEGIN BATCH {'; '.join(statements)} APPLY BATCH"


def test_statements_in_a_batch(database):
    part = database.plan(f"DELETE FROM t {ROW}"), database.binding()
    assert len(batch_of("logged", [part] * MAX_STATEMENTS).mutations({})) == 1
    with pytest.raises(InvalidRequest, match="too many statements"):
        batch_of("logged", [part] * (MAX_STATEMENTS + 1))
    with pytest.raises(InvalidRequest, match="too many statements"):
        database.plan(batch(["DELETE FROM t WHERE k = 1"] * (MAX_STATEMENTS + 1)))


@pytest.mark.parametrize("verb", ["UPDATE t SET d = 0x", "DELETE FROM t", "DELETE d FROM t"])
def test_ins_multiply_within_one_limit_for_a_statement_or_a_whole_batch(database, verb):
    one = f"{verb} WHERE k IN ({upto(400)}) AND j = 1 AND c IN ({upto(400)})"
    several = batch([f"{verb} WHERE k IN ({upto(200)}) AND j = 1 AND c IN ({upto(200)})"] * 3)
    for text in one, several:
        with pytest.raises(InvalidRequest, match="too many combinations"):
            database.mutations(text)


def test_a_value_repeated_by_in_counts_each_time(database):
    text = "UPDATE t SET d = ? WHERE k IN ({}) AND j = 1 AND c IN (1, 2, 3)".format
    assert len(database.mutations(text(upto(10)), bytes(1 << 20))) == 10
    with pytest.raises(InvalidRequest, match="writes too much"):
        database.mutations(text(upto(11)), bytes(1 << 20))
    with pytest.raises(InvalidRequest, match="writes too much"):
        database.mutations(f"UPDATE t SET l = [{upto(5000)}] WHERE k = 1 AND j = 1 AND c IN ({upto(5000)})")


@pytest.mark.parametrize("condition", ["", "IF d = null"])
def test_a_prepared_value_repeated_by_a_batch_counts_each_time(database, condition):
    plan = database.plan(f"UPDATE t SET d = 0x{'00' * (1 << 20)} {ROW} {condition}")
    update = batch_of("logged", [(plan, database.binding())] * 40)
    current = {(table.id, key): database._read(table, key, slices) for table, key, slices in update.reads}
    with pytest.raises(InvalidRequest, match="writes too much"):
        update.mutations(current, 1)


def test_edits_that_each_read_a_list(database):
    edits = [f"l = l - [{number}]" for number in range(MAX_LIST_EDITS + 1)]
    database.execute(f"UPDATE t SET l = [0, 1, {MAX_LIST_EDITS}] {ROW}")
    database.execute(f"UPDATE t SET {', '.join(edits[:-1])} {ROW}")
    assert database.execute("SELECT l FROM t") == [([MAX_LIST_EDITS],)]
    with pytest.raises(InvalidRequest, match="edits lists by index or by value too often"):
        database.plan(f"UPDATE t SET {', '.join(edits)} {ROW}")


@pytest.mark.parametrize(
    "text",
    [
        batch(f"UPDATE t SET m[{number}] = 1 {ROW}" for number in range(1000)),
        batch(f"UPDATE t SET m[{number}] = 1 {ROW} IF d = null" for number in range(1000)),
        f"UPDATE t SET s = s + [1], d = 0x WHERE k = 1 AND j = 1 AND c IN ({upto(1000)})",
    ],
    ids=["batch", "conditional", "static"],
)
def test_many_writes_to_one_collection_are_not_merged_one_by_one(database, monkeypatch, text):
    visited, element_at = [], reconcile.element_at
    monkeypatch.setattr(reconcile, "element_at", lambda path: visited.append(path) or element_at(path))
    database.execute(text)
    assert len(visited) < 20_000
    [(entries, elements)] = database.execute("SELECT m, s FROM t LIMIT 1")
    assert len(entries or elements) == 1000


def test_json_of_maps_inside_keys():
    def as_json(depth):
        database = database_of(
            f"CREATE TABLE t (k frozen<{'map<' * depth}int{', int>' * depth}> PRIMARY KEY)"
        )
        database.execute(f"INSERT INTO t (k) VALUES ({'{' * depth}0{': 1}' * depth})")
        return database.execute("SELECT toJson(k) FROM t")[0][0]

    assert as_json(2) == r'{"{\"0\": 1}": 1}'
    with pytest.raises(InvalidRequest, match="nested in keys more than 8 levels"):
        as_json(45)
