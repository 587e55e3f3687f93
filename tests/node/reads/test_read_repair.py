"""What read repair sends, to whom, and how many acknowledgements it waits for."""

import pytest

from ringlab.model.errors import ReadTimeout
from tests.support.simulated import QUICK_START, held_by, launch, of_kind, without

TABLE = "(k int, c int, s int static, a int, b int, m set<int>, PRIMARY KEY (k, c))"
ROW = "WHERE k = 1 AND c = 1"


def with_write_on_n1(cql, before=None, options=""):
    cluster = launch(
        3, f"{TABLE} WITH speculative_retry = 'NEVER' {options}", num_tokens=4, capacity=QUICK_START
    )
    if before:
        cluster.execute(before, consistency="ALL")
    with without(cluster, "n2", "n3"):
        cluster.execute(cql, node="n1")
    return cluster


def repaired(events):
    return [event.details["replica"] for event in of_kind(events, "read_repaired")]


@pytest.mark.parametrize(
    ("query", "afterwards"),
    [
        (f"SELECT a FROM t {ROW}", (1, 2, 1, None)),
        ("SELECT a FROM t", (1, 2, 1, None)),
        ("SELECT max(a) FROM t", (1, 2, 1, None)),
        ("SELECT count(*) FROM t", (1, 1, 1, None)),
        ("SELECT a FROM t WHERE b = 2 ALLOW FILTERING", (1, 2, 2, None)),
        (f"SELECT s, m FROM t {ROW}", (2, 1, 1, {2})),
        (f"SELECT * FROM t {ROW}", (2, 2, 2, {2})),
    ],
)
def test_only_queried_cells_are_repaired_but_every_deletion_is(query, afterwards):
    insert = "INSERT INTO t (k, c, s, a, b, m) VALUES (1, 1, {0}, {0}, {0}, {{{0}}})".format
    cluster = with_write_on_n1(insert(2), before=insert(1))
    cluster.execute(query, consistency="ALL")
    assert held_by(cluster, "n2", "SELECT s, a, b, m FROM t") == [afterwards]


@pytest.mark.parametrize(("insert_at", "differs"), [(1, True), (3, False)])
def test_a_digest_covers_another_column_only_if_that_may_keep_the_row_alive(insert_at, differs):
    cluster = with_write_on_n1(
        f"UPDATE t USING TIMESTAMP 2 SET b = 2 {ROW}",
        before=f"INSERT INTO t (k, c, a) VALUES (1, 1, 1) USING TIMESTAMP {insert_at}",
    )
    with cluster.events() as events:
        assert cluster.execute(f"SELECT a FROM t {ROW}", consistency="ALL") == [(1,)]
    assert (bool(of_kind(events, "digest_mismatch")), repaired(events)) == (differs, [])


@pytest.mark.parametrize(("policy", "seconds"), [("99p", 1), ("300ms", 0.3), ("ALWAYS", 0), ("NEVER", None)])
def test_a_repair_that_is_not_acknowledged_goes_to_another_replica(policy, seconds):
    cluster = with_write_on_n1(
        f"UPDATE t SET a = 1 {ROW}", options=f"AND additional_write_policy = '{policy}'"
    )
    contact, spare = (node for node in cluster.where("ks.t", 1).replicas if node != "n1")
    cluster.link("n1", contact, kind="read_repair", loss=1)
    began, read = cluster.time, cluster.submit(f"SELECT a FROM t {ROW}", node="n1", consistency="QUORUM")
    if seconds is None:
        with pytest.raises(ReadTimeout, match="only 1 responses"):
            read.result()
    else:
        assert read.result() == [(1,)]
        assert cluster.time - began == pytest.approx(seconds, abs=0.05)
    assert held_by(cluster, spare, "SELECT a FROM t") == ([] if seconds is None else [(1,)])


def test_a_pending_replica_raises_the_quorum_of_a_repair():
    keys = range(12)
    cluster = with_write_on_n1(f"UPDATE t SET a = 1 WHERE k IN {tuple(keys)} AND c = 1")
    cluster.add(write_survey=True)
    repairs = {}
    for k in keys:
        with cluster.events() as events:
            cluster.execute("SELECT a FROM t WHERE k = ?", [k], node="n1", consistency="QUORUM")
        repairs[k] = len(repaired(events))
    cluster.join("n4")
    assert repairs == {k: 2 if "n4" in cluster.where("ks.t", k).replicas else 1 for k in keys}
    assert set(repairs.values()) == {1, 2}


@pytest.mark.parametrize(
    ("selection", "afterwards"), [("m[1], m[4..]", {1, 4, 5}), ("m[1], m", {1, 2, 4, 5})]
)
def test_only_the_selected_elements_of_a_collection_are_repaired(selection, afterwards):
    cluster = with_write_on_n1(f"UPDATE t SET m = m + {{1, 2, 4, 5}} {ROW}")
    cluster.execute(f"SELECT {selection} FROM t {ROW}", consistency="ALL")
    assert held_by(cluster, "n2", "SELECT m FROM t") == [(afterwards,)]
