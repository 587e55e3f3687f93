"""What follows by itself when more work arrives than a node can do."""

import json

import pytest

from ringlab.nodetool import nodetool
from tests.support.load import READ, WRITE, costing, offer
from tests.support.simulated import launch, of_kind

HINTS = {"hinted_handoff_enabled": True}


def test_a_replica_that_lags_drops_writes_and_gets_hints_and_every_report_agrees():
    capacity = costing({"cores": 8}, scale=10, write="2ms") | {"node_hardware": {"n3": {"cores": 1}}}
    cluster = launch(settings=HINTS, capacity=capacity)
    answers = offer(cluster, WRITE, rate=150, seconds=6, node="n1", consistency="QUORUM")
    cluster.sleep(5)
    cluster.pause("n1")  # The backlog then changes only as slowly as n3 works.
    cluster.sleep(0.001)

    usage, metrics = cluster.usage()["n3"], cluster.metrics("n3")["n3"]
    tpstats = json.loads(nodetool(cluster, "n3", ["tpstats", "-F", "json"]).stdout)
    pool = tpstats["ThreadPools"]["MutationStage"]
    assert not answers.errors
    assert usage.pending["MutationStage"] == pytest.approx(2 * 1_500, rel=0.15)
    assert usage.pending["MutationStage"] == pool["PendingTasks"] == metrics.pending_mutations
    assert usage.dropped == tpstats["DroppedMessage"]["MUTATION_REQ"] == metrics.messages_dropped > 1_000
    assert pool["ActiveTasks"] == 32
    assert tpstats["WaitLatencies"]["MUTATION_REQ"][-1] > 2e6
    assert cluster.usage()["n1"].hints >= usage.dropped
    assert cluster.usage()["n2"].dropped == 0


def test_without_a_model_the_same_load_costs_nothing():
    cluster = launch(capacity="unlimited")
    answers = offer(cluster, WRITE, rate=1e6, seconds=0.0005, node="n1", consistency="QUORUM")
    cluster.sleep(1)
    assert max(answers.latencies) < 0.001
    assert cluster.usage() == {}


def test_a_client_request_that_waits_too_long_for_a_thread_is_refused():
    settings = {"native_transport_max_threads": 4, "native_transport_timeout": "1s"}
    cluster = launch(1, nodes=1, settings=settings, capacity=costing(request="10ms"))
    answers = offer(cluster, READ, rate=300, seconds=3)
    cluster.sleep(5)
    assert answers.errors == {"Overloaded": cluster.usage()["n1"].shed}
    assert len(answers.latencies) == pytest.approx(400, rel=0.05)
    assert max(answers.latencies) < 1.1


def test_a_coordinators_own_read_waits_in_the_stage_and_times_out_on_time():
    cluster = launch(1, nodes=1, settings={"read_request_timeout": "1s"}, capacity=costing(read="20ms"))
    answers = offer(cluster, READ, rate=200, seconds=1)
    cluster.sleep(2.01)
    assert set(answers.errors) == {"ReadTimeout"}
    assert max(answers.latencies) < 1.01
    cluster.sleep(5)
    assert 0 < cluster.usage()["n1"].dropped < answers.errors["ReadTimeout"]
    assert cluster.execute(READ) == []


def test_counters_wait_in_their_own_stage_and_time_out_there():
    settings = {"concurrent_counter_writes": 2, "counter_write_request_timeout": "1s"}
    capacity = costing({"cores": 8}, counter="100ms")
    cluster = launch(1, "(k int PRIMARY KEY, n counter)", settings, nodes=1, capacity=capacity)
    sent = [cluster.submit("UPDATE t SET n = n + 1 WHERE k = ?", [key]) for key in range(30)]
    cluster.sleep(0.02)
    assert cluster.usage()["n1"].pending["CounterMutationStage"] == 28
    cluster.sleep(1.1)
    assert all(each.done() for each in sent)
    assert cluster.execute("SELECT count(*) FROM t") == [(20,)]
    assert cluster.usage()["n1"].dropped == 10


@pytest.mark.parametrize(
    "write",
    [
        "BEGIN UNLOGGED BATCH UPDATE t SET v = 1 WHERE k = ? AND c = 1; "
        "UPDATE u SET v = 1 WHERE k = ?; APPLY BATCH",
        "UPDATE u SET v = ? WHERE k = ? IF v = null",
    ],
)
def test_batches_and_transactions_wait_for_a_replicas_core_and_hold_its_threads(write):
    cluster = launch(1, settings={"concurrent_writes": 2}, nodes=1, capacity=costing(write="10ms"))
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY, v int)")
    sent = [cluster.submit(write, [key, key]) for key in range(10)]
    cluster.sleep(0.005)
    assert cluster.usage()["n1"].pending["MutationStage"] == 8
    cluster.sleep(0.19)
    assert not all(each.done() for each in sent)
    for each in sent:
        each.result()


def test_a_heap_full_of_waiting_requests_gets_a_running_node_convicted():
    hardware = {"heap": "64MiB", "gc_pause": "20ms", "full_gc_pause": "25s"}
    cluster = launch(capacity=costing(hardware, scale=1_000, request="100us"))
    with cluster.events() as events:
        offer(cluster, READ, rate=40, seconds=4, node="n3")
        cluster.sleep(40)
    assert {(event.node, event.details["peer"]) for event in of_kind(events, "marked_down")} >= {("n1", "n3")}
    assert any("collection of garbage" in line for line in cluster.logs("n3"))
    assert all(each.up for each in cluster.status(node="n1"))


@pytest.mark.parametrize(("rate", "pauses"), [(100, 2), (400, 8)])
def test_garbage_is_collected_as_often_as_the_load_asks(rate, pauses):
    cluster = launch(
        1, nodes=1, capacity=costing({"gc_interval": "250ms", "gc_pause": "10ms"}, request="1ms")
    )
    answers = offer(cluster, READ, rate, seconds=5)
    cluster.sleep(6)
    assert cluster.usage()["n1"].busy["gc"] == pytest.approx(0.01 * pauses, abs=0.011)
    assert not answers.errors


def test_a_fault_that_pauses_a_node_outlasts_a_collection_and_the_other_way_round():
    cluster = launch(1, nodes=1, capacity=costing({"gc_interval": "1ms", "gc_pause": "1s"}, write="5ms"))
    cluster.execute(WRITE)
    waiting = cluster.submit(WRITE)
    cluster.sleep(0.1)
    assert not cluster.is_paused("n1")
    cluster.pause("n1")
    cluster.resume("n1")
    assert not waiting.done()
    cluster.pause("n1")
    cluster.sleep(1.5)
    assert not waiting.done()
    cluster.resume("n1")
    waiting.result()
