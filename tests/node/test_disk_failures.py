"""The failure policies, and what a node keeps only in memory under periodic sync."""

import pytest

from ringlab import ClusterError, ConnectionLost, errors
from ringlab.storage.files.names import BATCHLOG_FILE
from tests.support.simulated import held_by, launch, without

HINTS = {"hinted_handoff_enabled": True}
READ = "SELECT v FROM t WHERE k = 1"
SCAN = "SELECT v FROM t"


def write(cluster, value, consistency="ALL", node="n1"):
    cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, ?)", [value], consistency=consistency, node=node)


def condition_of(cluster, node):
    cluster.sleep(0.1)
    if not cluster.is_running(node):
        return "dead"
    is_up = {each.name: each.up for each in cluster.status(node="n1")}[node]
    try:
        cluster.execute("SELECT key FROM system.local", node=node)
    except ConnectionLost:
        assert not is_up
        return "stopped"
    assert is_up
    return "serving"


@pytest.mark.parametrize("sync", ["batch", "periodic"])
@pytest.mark.parametrize(
    ("policy", "condition"),
    [("die", "dead"), ("stop", "stopped"), ("stop_commit", "serving"), ("ignore", "serving")],
)
def test_a_commit_log_that_cannot_be_written(policy, condition, sync):
    with launch(settings={"commit_failure_policy": policy, "commitlog_sync": sync}) as cluster:
        write(cluster, 1)
        cluster.sleep(11)
        cluster.disk("n3", full=True)
        write(cluster, 2, "QUORUM")
        cluster.sleep(16)
        assert condition_of(cluster, "n3") == condition
        with pytest.raises(errors.Unavailable if condition == "stopped" else errors.WriteTimeout):
            write(cluster, 3)
        cluster.heal()
        assert cluster.faults() == []
        write(cluster, 4)
        assert held_by(cluster, "n3", READ) == [(4,)]


def test_healing_the_disk_or_the_node_restarts_a_node_that_has_stopped_its_services():
    with launch() as cluster:
        full = cluster.disk("n3", full=True)
        for healed in ("n3", full):
            write(cluster, 1, "QUORUM")
            assert condition_of(cluster, "n3") == "stopped"
            assert "stopped" in [fault.kind for fault in cluster.heal(healed)]
            assert condition_of(cluster, "n3") == "serving"
        write(cluster, 2)


@pytest.mark.parametrize(
    ("policy", "conditions"),
    [
        ("die", ["dead"]),
        ("stop_paranoid", ["stopped"]),
        ("stop", ["stopped"]),
        ("best_effort", ["serving", "serving"]),
        ("ignore", ["serving", "serving"]),
    ],
)
def test_a_flush_that_fails(policy, conditions):
    with launch(settings={"disk_failure_policy": policy}) as cluster:
        write(cluster, 1)
        cluster.disk("n3", full=True)
        for condition in conditions:
            with pytest.raises(ClusterError):
                cluster.flush(node="n3")
            assert condition_of(cluster, "n3") == condition
        cluster.heal()
        assert held_by(cluster, "n3", READ) == [(1,)]


def test_a_hint_that_cannot_be_written_is_a_disk_failure():
    with launch(settings=HINTS | {"commit_failure_policy": "ignore"}) as cluster:
        cluster.stop("n2")
        cluster.disk("n3", full=True)
        with pytest.raises(ConnectionLost):
            write(cluster, 1, "ONE", node="n3")
        assert "disk_failure_policy is stop" in str(cluster.faults()[1])


@pytest.mark.parametrize(
    ("commit", "disk", "condition"),
    [("stop", "ignore", "stopped"), ("ignore", "die", "dead"), ("ignore", "ignore", "serving")],
)
def test_a_schema_change_that_cannot_be_written_meets_both_policies(commit, disk, condition):
    with launch(settings={"commit_failure_policy": commit, "disk_failure_policy": disk}) as cluster:
        cluster.disk("n3", full=True)
        cluster.execute("ALTER TABLE t ADD x int", node="n1")
        assert condition_of(cluster, "n3") == condition
        cluster.heal()
        assert cluster.settle()
        cluster.execute("INSERT INTO t (k, c, x) VALUES (1, 1, 1)", consistency="ALL")


@pytest.mark.parametrize(("throttle", "arrived"), [("10KiB", range(2, 8)), ("0KiB", [20])])
def test_hints_trickle_in_unless_the_throttle_is_zero(throttle, arrived):
    table = "(k int PRIMARY KEY, v blob)"
    with launch(table=table, settings=HINTS | {"hinted_handoff_throttle": throttle}) as cluster:
        with without(cluster, "n3"):
            for k in range(20):
                cluster.execute("INSERT INTO t (k, v) VALUES (?, ?)", [k, bytes(10 << 10)])
        cluster.sleep(12)
        assert len(cluster.execute("SELECT k FROM t", node="n3", consistency="ONE")) in arrived
        assert cluster.settle()
        assert len(held_by(cluster, "n3", "SELECT k FROM t")) == 20


def test_a_delivery_of_hints_that_fails_goes_on_from_its_page():
    with launch(table="(k int PRIMARY KEY, v blob)", settings=HINTS) as cluster:
        with without(cluster, "n3"):
            for k in range(4):
                cluster.execute("INSERT INTO t (k, v) VALUES (?, ?)", [k, bytes(300 << 10)], node="n1")
            cluster.link("n1", "n3", kind="hint", loss=1, skip=3, next=1)
        with cluster.events() as events:
            assert cluster.settle()
        assert sum(event.kind == "stored" for event in events) == 5


def test_a_compaction_without_room_stops_nothing():
    with launch() as cluster:
        cluster.disable("autocompaction")
        for value in range(4):
            write(cluster, value)
            cluster.flush()
        cluster.disk("n3", full=True)
        cluster.enable("autocompaction")
        assert condition_of(cluster, "n3") == "serving"
        assert [node.sstables for node in cluster.status()] == [1, 1, 4]


@pytest.mark.parametrize("meet", [lambda c: c.execute(SCAN, consistency="ALL"), lambda c: c.compact()])
@pytest.mark.parametrize(
    ("policy", "condition"), [("die", "dead"), ("stop_paranoid", "stopped"), ("stop", "serving")]
)
def test_a_corrupt_block_is_met_and_then_repaired(policy, condition, meet):
    with launch(settings={"disk_failure_policy": policy}) as cluster:
        write(cluster, 1)
        cluster.disk("n3", corrupt=True)
        # A node that dies may not have sent its answer yet.
        silence = (errors.ReadTimeout,) if policy == "die" else ()
        with pytest.raises((errors.ReadFailure, ClusterError, *silence)):
            meet(cluster)
        assert condition_of(cluster, "n3") == condition
        cluster.heal()
        cluster.repair()
        assert cluster.faults() == []
        assert held_by(cluster, "n3", READ) == [(1,)]


@pytest.mark.parametrize(
    ("settings", "wait", "end", "held"),
    [
        ({}, 1, "kill", [(1,)]),
        ({"commitlog_sync": "periodic"}, 1, "kill", []),
        ({"commitlog_sync": "periodic"}, 1, "stop", [(1,)]),
        ({"commitlog_sync": "periodic"}, 11, "kill", [(1,)]),
        ({"commitlog_sync": "periodic", "hints_flush_period": "1m"}, 30, "kill", []),
    ],
)
def test_under_periodic_sync_a_kill_loses_the_hints_that_were_not_flushed(settings, wait, end, held):
    with launch(settings=HINTS | settings) as cluster:
        with without(cluster, "n3"):
            write(cluster, 1, "ANY")
            cluster.sleep(wait)
            getattr(cluster, end)("n1")
            cluster.start("n1")
        assert cluster.settle()
        assert held_by(cluster, "n3", READ) == held


@pytest.mark.parametrize(("then", "now", "held"), [(7200, 7200, [(1,)]), (7200, 60, []), (60, 7200, [])])
def test_a_hint_lives_for_the_least_gc_grace_then_or_now(then, now, held):
    with launch(settings=HINTS) as cluster:
        cluster.execute(f"ALTER TABLE t WITH gc_grace_seconds = {then}")
        with without(cluster, "n3"):
            write(cluster, 1, "QUORUM")
            cluster.execute(f"ALTER TABLE t WITH gc_grace_seconds = {now}")
            cluster.advance("1h")
        assert cluster.settle()
        assert held_by(cluster, "n3", READ) == held


@pytest.mark.parametrize(("delay", "reaches_disk"), [("1ms", False), ("300ms", True)])
def test_under_periodic_sync_a_finished_batch_is_not_held_after_a_kill(delay, reaches_disk):
    with launch(settings={"commitlog_sync": "periodic"}) as cluster:
        cluster.link("n1", "all", kind="mutation", delay=delay)
        inserts = "".join(f"INSERT INTO t (k, c, v) VALUES ({k}, 1, 1);" for k in range(2))
        cluster.execute(f"BEGIN BATCH {inserts} APPLY BATCH", node="n1", consistency="ALL")
        cluster.sleep(0.5)
        holder = cluster.backend.machines["n2"]
        assert (BATCHLOG_FILE in holder.node.services.host.disk.names()) == reaches_disk
        cluster.kill("n2")
        cluster.start("n2")
        assert holder.node.batchlog.count == 0


def begin_batch(cluster):
    """Has n2 and n3 log a batch, of which no replica gets the writes."""
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
    cluster.link("all", "n1", kind="batchlog", loss=1)
    cluster.submit(
        "BEGIN BATCH INSERT INTO t (k, c, v) VALUES (1, 1, 1); INSERT INTO u (k) VALUES (2); APPLY BATCH"
    )
    cluster.sleep(0.01)


@pytest.mark.parametrize(("grace", "held"), [(7200, [(1,)]), (60, [])])
def test_a_logged_batch_lives_for_the_least_gc_grace_of_its_tables(grace, held):
    with launch() as cluster:
        begin_batch(cluster)
        cluster.execute(f"ALTER TABLE u WITH gc_grace_seconds = {grace}")
        cluster.advance("1h")
        assert cluster.settle()
        assert cluster.execute(READ, consistency="ALL") == held


@pytest.mark.parametrize(
    ("wait", "end", "held"), [(0, "kill", []), (0.2, "kill", [(1,)]), (0, "stop", [(1,)])]
)
def test_under_periodic_sync_a_kill_loses_the_newest_logged_batches(wait, end, held):
    with launch(settings={"commitlog_sync": "periodic"}) as cluster:
        begin_batch(cluster)
        cluster.sleep(wait)
        getattr(cluster, end)("all")
        cluster.heal()
        assert cluster.settle()
        assert cluster.execute(READ, consistency="ALL") == held
