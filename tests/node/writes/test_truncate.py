"""What a TRUNCATE voids, what survives it, and that one that failed loses no later write."""

import pytest

from ringlab import ClusterError
from ringlab.model.errors import TruncateError
from tests.support.simulated import held_by, launch, without

TABLE = "(k int PRIMARY KEY, v int)"
HINTS = {"hinted_handoff_enabled": True}


def write(cluster, keys, level="QUORUM", suffix="", **options):
    for key in keys:
        cluster.execute(f"INSERT INTO t (k, v) VALUES (?, 0){suffix}", [key], consistency=level, **options)


def keys(cluster, level="ALL"):
    return sorted(k for (k,) in cluster.execute("SELECT k FROM t", consistency=level))


@pytest.mark.parametrize(
    ("change", "afterwards"),
    [(lambda c: None, []), (lambda c: c.disk("n3", wipe=True), [1])],
)
def test_a_hint_is_void_only_on_a_node_that_remembers_the_truncate(change, afterwards):
    cluster = launch(3, TABLE, HINTS)
    with without(cluster, "n3"):
        write(cluster, [1])
    held = cluster.link("n1", "n3", kind="hint", loss=1)
    cluster.execute("TRUNCATE t", node="n2")
    change(cluster)
    cluster.heal(held)
    cluster.settle()
    assert keys(cluster) == afterwards


@pytest.mark.parametrize(("kind", "afterwards"), [("mutation", [1]), ("paxos_commit", [])])
def test_a_late_write_survives_and_a_late_paxos_commit_does_not(kind, afterwards):
    cluster = launch(3, TABLE)
    cluster.link("n1", "n3", kind=kind, hold=True)
    write(cluster, [1], suffix=" IF NOT EXISTS" * (kind != "mutation"))
    cluster.execute("TRUNCATE t")
    cluster.heal()
    cluster.sleep(1)
    assert keys(cluster) == afterwards


def test_a_read_repair_spreads_the_rows_of_a_replica_that_is_yet_to_be_emptied():
    cluster = launch(3, TABLE)
    write(cluster, [1], "ALL")
    cluster.link("n1", "n3", kind="truncate", hold=True)
    truncation = cluster.submit("TRUNCATE t")
    cluster.sleep(1)
    assert keys(cluster) == [1]
    cluster.heal()
    truncation.result()
    assert [held_by(cluster, node, "SELECT k FROM t") for node in cluster.nodes] == [[(1,)], [(1,)], []]


def test_a_second_copy_of_the_message_truncates_nothing():
    cluster = launch(3, TABLE)
    cluster.link("n1", "n3", kind="truncate", duplicate=1, reorder=0.5)
    for key in range(5):
        cluster.execute("TRUNCATE t")
        write(cluster, [key], "ALL")
        cluster.sleep(1)
        assert held_by(cluster, "n3", "SELECT k FROM t") == [(key,)]


def test_a_failed_truncate_loses_no_later_write():
    cluster = launch(3, TABLE, {"truncate_request_timeout": "1s"})
    write(cluster, [1], "ALL")
    cluster.partition("n3")
    with pytest.raises(TruncateError):
        cluster.execute("TRUNCATE t")
    write(cluster, [2], "ONE", node="n3")
    write(cluster, [3])
    cluster.heal()
    cluster.settle()
    assert held_by(cluster, "n1", "SELECT k FROM t") == [(3,)]
    cluster.repair()
    assert sorted(held_by(cluster, "n1", "SELECT k FROM t")) == [(1,), (2,), (3,)]


def test_a_counter_starts_from_zero():
    cluster = launch(3, "(k int PRIMARY KEY, v counter)")
    for _ in range(2):
        for _ in range(10):
            cluster.execute("UPDATE t SET v = v + 1 WHERE k = 1", consistency="ALL")
        assert cluster.execute("SELECT v FROM t") == [(10,)]
        cluster.execute("TRUNCATE t")


def test_a_repair_that_is_still_comparing_replicas_fails():
    cluster = launch(3, TABLE)
    cluster.link("n1", "n3", kind="repair", delay="100ms")
    cluster.later(1, lambda: cluster.submit("TRUNCATE t"))
    with pytest.raises(ClusterError, match="truncated during the repair"):
        cluster.repair(node="n1")
