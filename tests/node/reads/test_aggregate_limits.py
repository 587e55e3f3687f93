"""An aggregate stays right when nodes disagree on the schema, and when its groups are large."""

import tracemalloc

import pytest

from ringlab.model.errors import InvalidRequest, ReadFailure
from ringlab.node import page_budget
from ringlab.node.reads import aggregate_partial
from ringlab.storage.gathering import row_by_row
from tests.oracles.naive import test_rows
from tests.support.simulated import launch, of_kind

KIB, MIB = 1 << 10, 1 << 20
SWAP_NAMES = ["ALTER TABLE t RENAME k TO x", "ALTER TABLE t RENAME c TO k", "ALTER TABLE t RENAME x TO c"]


def disagreeing(*changes):
    """n3 has missed the changes, and cannot fetch them."""
    cluster = launch(table="(k int, c int, m int, z int, PRIMARY KEY (k, c))", num_tokens=4)
    cluster.execute("CREATE TYPE box (a int)")
    cluster.execute("ALTER TABLE t ADD u frozen<box>")
    for k in range(12):
        cluster.execute(f"INSERT INTO t (k, c, m, z, u) VALUES ({k}, 1, 2, 3, {{a: 4}})", consistency="ALL")
    cluster.partition("n3")
    for change in changes:
        cluster.execute(change, node="n1")
    cluster.heal()
    for node in "n1", "n2":
        cluster.link(node, "n3", kind="schema", loss=1)
    return cluster


@pytest.mark.parametrize(
    "changes",
    [
        ["ALTER TABLE t ADD b int"],
        ["ALTER TABLE t DROP m"],
        ["ALTER TABLE t DROP m", "ALTER TABLE t ADD n text"],
        SWAP_NAMES,
        ["ALTER TYPE box ADD b int"],
    ],
    ids=" ".join,
)
def test_groups_are_what_a_plain_select_gives(changes):
    with disagreeing(*changes) as cluster:
        for node in "n1", "n3":
            key, clustering, *_ = (plain := cluster.execute("SELECT * FROM t", node=node)).columns
            grouped = cluster.execute(f"SELECT * FROM t GROUP BY {key}, {clustering}", node=node)
            assert grouped == plain and len(plain) == 12
            assert cluster.execute(f"SELECT sum({key}), max({clustering}) FROM t", node=node) == [(66, 1)]
        versions = {
            cluster.execute("SELECT schema_version FROM system.local", node=n)[0] for n in ("n1", "n3")
        }
        assert len(versions) == 2


def test_a_table_that_was_made_again_is_not_mixed_with_the_old_one():
    with disagreeing("DROP TABLE t", "CREATE TABLE t (k int PRIMARY KEY, z text)") as cluster:
        assert cluster.execute("SELECT count(*) FROM t", node="n1") == [(0,)]
        assert cluster.execute("SELECT sum(z) FROM t", node="n3") == [(36,)]


@pytest.mark.parametrize(
    ("changes", "where"),
    [
        (SWAP_NAMES, "c > 5"),
        (["ALTER TYPE box ADD b int"], "u = {a: 4, b: 5}"),
    ],
)
def test_a_replica_fails_a_filter_that_it_would_misread(changes, where):
    with disagreeing(*changes) as cluster, pytest.raises(ReadFailure):
        cluster.execute(f"SELECT * FROM t WHERE {where} ALLOW FILTERING", node="n1", consistency="ALL")


@pytest.mark.parametrize(("full", "largest"), [(1, 1), (1_000, 2_500)])
def test_small_replies_agree_with_the_model(monkeypatch, full, largest):
    monkeypatch.setattr(aggregate_partial, "_BATCH_ROWS", 7)
    monkeypatch.setattr(aggregate_partial, "_FULL_REPLY", full)
    monkeypatch.setattr(aggregate_partial, "_LARGEST_REPLY", largest)
    assert of_kind(test_rows.run_scenario(100 + full), "folded")


@pytest.fixture(scope="module")
def large_rows():
    """20 MiB, in 200 partitions of the same node."""
    table = "(a int, b int, v text, PRIMARY KEY ((a, b)))"
    with launch(table=table, nodes=1, replication=1, num_tokens=1) as cluster:
        for a in range(200):
            cluster.execute("INSERT INTO t (a, b, v) VALUES (?, 0, ?)", [a, f"{a:04}" * 25 * KIB])
        yield cluster


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(page_budget, "MAX_PAGE_BYTES", 2 * MIB)
    monkeypatch.setattr(row_by_row, "MAX_RESULT_BYTES", 200 * KIB)
    monkeypatch.setattr(aggregate_partial, "_FULL_REPLY", 200 * KIB)
    monkeypatch.setattr(aggregate_partial, "_LARGEST_REPLY", 400 * KIB)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(v) FROM t GROUP BY a, b",
        "SELECT * FROM t GROUP BY a",
        f"SELECT {', '.join(['max(v)'] * 200)} FROM t",
        f"SELECT {', '.join(['max(v + v)'] * 200)} FROM t",
    ],
    ids=lambda query: query[:36],
)
def test_groups_that_outgrow_the_page_are_refused_before_they_fill_memory(large_rows, small_limits, query):
    tracemalloc.start()
    try:
        with pytest.raises(InvalidRequest, match="ask for smaller pages"):
            large_rows.execute(query)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * MIB


@pytest.mark.parametrize("group_by", ["a", "a, b"])
def test_smaller_pages_give_every_group(large_rows, small_limits, group_by):
    rows = large_rows.execute(f"SELECT a, max(v) FROM t GROUP BY {group_by}", page_size=10)
    assert sorted((a, v[:4]) for a, v in rows) == [(a, f"{a:04}") for a in range(200)]


def test_one_small_group_may_come_of_any_amount_of_rows(large_rows, small_limits):
    assert large_rows.execute("SELECT count(v + v), max(v) FROM t") == [(200, "0199" * 25 * KIB)]
