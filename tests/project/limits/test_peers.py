"""What waits for a peer that is paused, or behind a link that holds, is bounded."""

import pytest

from ringlab.host.faults import network as links
from ringlab.model.errors import WriteTimeout
from ringlab.rpc import messenger
from ringlab.sim import network
from tests.support.simulated import held_by, launch, of_kind

INSERT = "INSERT INTO t (k, v) VALUES (?, ?)"
VALUE = bytes(100 << 10)
TEN_VALUES = 1_000 << 10


@pytest.fixture
def cluster(request, monkeypatch):
    if hasattr(request, "param"):
        monkeypatch.setattr(messenger, "MAX_QUEUED_BYTES", request.param)
    with launch(3, "(k int PRIMARY KEY, v blob)", {"hinted_handoff_enabled": True}, nodes=3) as cluster:
        yield cluster


def write(cluster, keys, consistency="QUORUM"):
    for k in keys:
        cluster.execute(INSERT, [k, VALUE], node="n1", consistency=consistency)


@pytest.mark.parametrize("cluster", [TEN_VALUES], indirect=True)
def test_writes_for_a_backlogged_replica_become_hints_at_once(cluster):
    cluster.pause("n3")
    with cluster.events() as events:
        write(cluster, range(30))
    assert len(of_kind(events, "hint_stored")) == 20
    cluster.resume("n3")
    cluster.sleep(30)
    assert len(held_by(cluster, "n3", "SELECT k FROM t")) == 30


@pytest.mark.parametrize("cluster", [TEN_VALUES], indirect=True)
def test_a_write_that_needs_a_backlogged_replica_times_out_and_is_hinted(cluster):
    cluster.pause("n3")
    write(cluster, range(10))
    with pytest.raises(WriteTimeout, match="only 2 responses"):
        write(cluster, [99], "ALL")
    cluster.resume("n3")
    cluster.sleep(30)
    assert len(held_by(cluster, "n3", "SELECT k FROM t")) == 11


def test_the_queue_to_a_paused_node_overflows(cluster, monkeypatch):
    monkeypatch.setattr(network, "MAX_QUEUED_BYTES", TEN_VALUES)
    cluster.pause("n3")
    write(cluster, range(30))
    cluster.resume("n3")
    cluster.sleep(0.1)
    assert len(held_by(cluster, "n3", "SELECT k FROM t")) == 10


@pytest.mark.parametrize("effect", [{"hold": True}, {"delay": "1s"}])
def test_a_link_keeps_only_so_many_bytes_waiting(cluster, monkeypatch, effect):
    monkeypatch.setattr(links, "MOST_WAITING_BYTES", TEN_VALUES)
    cluster.link("n1", "n3", kind="mutation", **effect)
    with cluster.events() as events:
        write(cluster, range(30))
    assert len(of_kind(events, "dropped")) == 20
