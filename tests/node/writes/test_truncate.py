"""Nothing brings back the rows of a TRUNCATE that succeeded, and one that failed loses no later write."""

import pytest

from ringlab.model.errors import TruncateError
from tests.support.simulated import held_by, launch, without

TABLE = "(k int PRIMARY KEY, v int)"
HINTS = {"hinted_handoff_enabled": True}


def write(cluster, keys, level="QUORUM", suffix="", **options):
    for key in keys:
        cluster.execute(f"INSERT INTO t (k, v) VALUES (?, 0){suffix}", [key], consistency=level, **options)


def keys(cluster, level="ALL"):
    return sorted(k for (k,) in cluster.execute("SELECT k FROM t", consistency=level))


def replace_n3(cluster):
    cluster.kill("n3")
    cluster.replace("n3")


RENEWALS = [lambda c: c.add(), replace_n3, lambda c: c.disk("n3", wipe=True)]


@pytest.mark.parametrize("renew", RENEWALS)
@pytest.mark.parametrize("skew", ["0s", "1h"])
def test_hints_do_not_refill_a_node_that_never_saw_the_truncate(renew, skew):
    cluster = launch(3, TABLE, HINTS)
    cluster.clock("n1", skew=skew)
    with without(cluster, "n3"):
        write(cluster, range(10))
    cluster.execute("TRUNCATE t", node="n2")
    write(cluster, [99], "ALL")
    renew(cluster)
    cluster.sleep(30)
    assert keys(cluster) == [99]


def test_old_paxos_commits_do_not_refill_a_wiped_node():
    cluster = launch(3, TABLE)
    write(cluster, range(5), suffix=" IF NOT EXISTS")
    cluster.execute("TRUNCATE t")
    assert [node.load for node in cluster.status()] == [0, 0, 0]
    cluster.disk("n3", wipe=True)
    for key in range(5):
        assert cluster.execute("SELECT * FROM t WHERE k = ?", [key], consistency="SERIAL", node="n3") == []
    assert keys(cluster) == []


@pytest.mark.parametrize("kind", ["mutation", "paxos"])
def test_a_write_that_arrives_after_the_truncate_is_void_even_after_a_crash(kind):
    cluster = launch(3, TABLE)
    cluster.link("n1", "n3", kind=kind, hold=True)
    write(cluster, [1], suffix=" IF NOT EXISTS" * (kind == "paxos"))
    cluster.execute("TRUNCATE t")
    cluster.heal()
    cluster.sleep(1)
    cluster.kill("all")
    cluster.up()
    assert keys(cluster) == keys(cluster, "SERIAL") == []


@pytest.mark.parametrize("command", ["repair", "add"])
@pytest.mark.parametrize("step", range(6))
def test_chunks_in_flight_are_void(command, step):
    cluster = launch(3, TABLE, num_tokens=1)
    with without(cluster, "n3"):
        write(cluster, range(30))
    cluster.link("n1,n2,n3", "n1,n2,n3", kind="stream", delay="50ms")
    sent = []
    start = (2 if command == "add" else 0) + step * 0.07
    cluster.later(start, lambda: sent.append(cluster.submit("TRUNCATE t")))
    getattr(cluster, command)()
    cluster.sleep(5)
    sent[0].result()
    assert keys(cluster) == []


@pytest.mark.parametrize(
    "copy", [lambda c: c.execute("SELECT * FROM t", consistency="ALL"), lambda c: c.repair()]
)
@pytest.mark.parametrize("flushed", [False, True])
def test_rows_copied_from_a_replica_that_is_yet_to_be_emptied_go_too(copy, flushed):
    cluster = launch(3, TABLE)
    write(cluster, range(5), "ALL")
    cluster.link("n1", "n3", kind="truncate", hold=True)
    truncation = cluster.submit("TRUNCATE t")
    cluster.sleep(1)
    copy(cluster)
    assert cluster.replicas("ks.t", 1).agree
    if flushed:
        cluster.flush()
    cluster.heal()
    truncation.result()
    write(cluster, [99], "ALL")
    assert keys(cluster) == [99]
    cluster.kill("all")
    cluster.up()
    assert keys(cluster) == [99]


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


def test_a_truncate_that_only_its_coordinator_recorded_loses_no_later_write():
    cluster = launch(3, TABLE, {"truncate_request_timeout": "5s"})
    cluster.link("n3", "n1,n2", kind="mutation", delay="50ms")
    cluster.link("n1,n2", "n3", kind="truncate", delay="100ms")
    write(cluster, [1], "ONE", node="n3")
    truncation = cluster.submit("TRUNCATE t", node="n3")
    cluster.sleep("80ms")
    cluster.partition("n3", "n1,n2", one_way=True)
    with pytest.raises(TruncateError):
        truncation.result()
    assert cluster.schema(["n3"]).truncations and not cluster.schema(["n1"]).truncations
    write(cluster, [2, 3], node="n1")
    cluster.heal()
    cluster.settle()
    cluster.kill("all")
    cluster.up()
    assert {2, 3} <= set(keys(cluster))


def test_a_truncate_outranks_an_earlier_one_that_failed_on_a_fast_clock():
    cluster = launch(3, TABLE, {"truncate_request_timeout": "1s", "internode_timeout": False, **HINTS})
    cluster.clock("n1", skew="5m")
    loss = cluster.link("n1", "n3", kind="truncate,mutation", loss=1)
    with pytest.raises(TruncateError):
        cluster.execute("TRUNCATE t", node="n1")
    write(cluster, [1], node="n1")
    cluster.heal(loss)
    cluster.execute("TRUNCATE t", node="n3")
    cluster.sleep(30)
    assert keys(cluster) == []
