"""How a write gets to its replicas, and what keeps it from them."""

import pytest

from ringlab.host.hops import hops
from ringlab.model.errors import ReadFailure, WriteFailure, WriteTimeout
from tests.support.simulated import held_by, launch, of_kind, sent, without

WRITE = "INSERT INTO t (k, c, v) VALUES (1, 1, 1)"
BATCH = f"BEGIN BATCH {WRITE}; INSERT INTO t (k, c, v) VALUES (2, 1, 1) APPLY BATCH"
HINTS = {"hinted_handoff_enabled": True}
REMOTE = {"n2", "n3", "n4"}


def two_datacenters():
    datacenters = {"dc1": {"rack1": 1}, "dc2": {"rack1": 3}}
    return launch({"dc1": 1, "dc2": 3}, datacenters=datacenters, num_tokens=1)


def test_a_write_crosses_to_another_datacenter_once_and_every_replica_answers_the_coordinator():
    cluster, relays = two_datacenters(), set()
    for _ in range(20):
        with cluster.events() as events:
            cluster.execute(WRITE, node="n1", consistency="ALL")
        (source, relay), *onward = [(event.node, event.details["to"]) for event in sent(events, "mutation")]
        assert (source, set(onward)) == ("n1", {(relay, other) for other in REMOTE - {relay}})
        acks = [hop for hop in hops(events) if hop.sent.message == "ack" and hop.request]
        assert {(hop.sent.node, hop.sent.to) for hop in acks} == {(node, "n1") for node in REMOTE}
        relays.add(relay)
    assert relays == REMOTE


def test_a_dead_relay_costs_its_whole_datacenter_the_write():
    cluster = two_datacenters()
    cluster.kill("n2")
    writes = [cluster.submit(WRITE, node="n1", consistency="EACH_QUORUM") for _ in range(20)]
    received = set()
    for write in writes:
        try:
            write.result()
            received.add("enough")
        except WriteTimeout as error:
            received.add(error.received)
    assert received == {"enough", 1}


def add_a_column_on_n1_alone(cluster):
    cluster.link("n1", ",".join(cluster.nodes[1:]), kind="schema", loss=1, both_ways=True)
    cluster.execute("ALTER TABLE t ADD w int", node="n1")


def test_a_replica_that_lacks_a_column_fails_writes_of_it_and_all_reads_until_it_learns():
    cluster = launch(settings=HINTS)
    add_a_column_on_n1_alone(cluster)
    cluster.execute(WRITE, node="n1", consistency="ALL")
    with pytest.raises(WriteFailure, match="UNKNOWN from"):
        cluster.execute("UPDATE t SET w = 2 WHERE k = 1 AND c = 1", node="n1", consistency="QUORUM")
    for query in "SELECT w FROM t", "SELECT v FROM t WHERE k = 1", "SELECT count(*) FROM t":
        with pytest.raises(ReadFailure, match="UNKNOWN from"):
            cluster.execute(query, node="n1", consistency="ALL")
    assert cluster.execute("SELECT k, c, v FROM t WHERE k = 1", node="n2", consistency="ALL") == [(1, 1, 1)]
    with pytest.raises(ReadFailure, match="UNKNOWN from"):
        cluster.execute("SELECT * FROM t WHERE k = 1", node="n2", consistency="ALL")
    cluster.sleep(25)
    cluster.heal()
    cluster.settle()
    assert held_by(cluster, "n2", "SELECT w FROM t") == [(2,)]


def test_a_relay_that_lacks_a_column_forwards_nothing():
    cluster = two_datacenters()
    add_a_column_on_n1_alone(cluster)
    with cluster.events() as events, pytest.raises(WriteFailure, match="1 failures"):
        cluster.execute("UPDATE t SET w = 2 WHERE k = 1 AND c = 1", node="n1", consistency="ALL")
    assert len(sent(events, "mutation")) == 1


def test_at_any_only_a_logged_batch_times_out_and_only_if_its_replicas_are_not_known_to_be_down():
    cluster = launch(1, settings=HINTS)
    (replica,) = cluster.where("ks.t", 1).replicas
    node = next(node for node in cluster.nodes if node != replica)
    with without(cluster, replica):
        cluster.execute(BATCH, node=node, consistency="ANY")
    cluster.link(node, replica, kind="mutation", loss=1)
    cluster.execute(BATCH.replace("BEGIN", "BEGIN UNLOGGED"), node=node, consistency="ANY")
    with pytest.raises(WriteTimeout) as timeout:
        cluster.execute(BATCH, node=node, consistency="ANY")
    assert (timeout.value.received, timeout.value.block_for, timeout.value.write_type) == (0, 1, "BATCH")


def test_the_first_replay_of_batches_waits_for_half_a_minute():
    cluster = launch()
    cluster.link("n1", "n2,n3", kind="mutation", loss=1)
    with cluster.events() as events:
        cluster.submit(BATCH, node="n1", consistency="QUORUM")
        cluster.sleep(28)
        assert not of_kind(events, "batch_replayed")
        cluster.sleep(3)
        assert of_kind(events, "batch_replayed")


def test_settling_does_not_wait_for_the_first_replay():
    cluster = launch()
    cluster.link("n1", "n2,n3", kind="mutation", loss=1)
    with cluster.events() as events:
        cluster.submit(BATCH, node="n1", consistency="QUORUM")
        assert cluster.settle(timeout=10)
    assert of_kind(events, "batch_replayed")


def test_only_a_transactions_own_coordinator_hints_a_replica_that_is_down():
    cluster = launch(settings=HINTS)
    cluster.stop("n3")
    lost = cluster.link("n1", "n2", kind="paxos_propose", loss=1)
    with pytest.raises(WriteTimeout):
        cluster.execute(f"{WRITE} IF NOT EXISTS", node="n1")
    cluster.heal(lost)
    with cluster.events() as events:
        assert cluster.execute("SELECT v FROM t WHERE k = 1", node="n2", consistency="SERIAL") == [(1,)]
        assert not of_kind(events, "hint_stored")
        cluster.execute("UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF v = 1", node="n2")
        assert len(of_kind(events, "hint_stored")) == 1


@pytest.mark.parametrize("change", ["v + [{}]", "[{}] + v"])
def test_two_coordinators_that_add_to_a_list_in_one_microsecond_both_succeed(change):
    cluster = launch(3, "(k int PRIMARY KEY, v list<int>)", latency=0)
    for pending in [
        cluster.submit(f"UPDATE t SET v = {change.format(n)} WHERE k = 1", node=f"n{n}", consistency="ALL")
        for n in (1, 2)
    ]:
        pending.result()
    assert sorted(cluster.execute("SELECT v FROM t").one().v) == [1, 2]
