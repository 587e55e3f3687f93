"""The dynamic snitch orders replicas by how fast they have answered reads."""

import pytest

from ringlab.model.errors import ReadTimeout
from tests.support.simulated import launch, sent

TABLE = "(k int PRIMARY KEY, v int) WITH speculative_retry = 'NEVER'"


def asked(cluster, reads=12):
    """The peers that n1 asks in QUORUM reads of several keys."""
    with cluster.events() as events:
        for k in range(reads):
            cluster.execute("SELECT * FROM t WHERE k = ?", [k], node="n1", consistency="QUORUM")
    return {event.details["to"] for event in sent(events, "read")}


def slowed(n2, n3, **settings):
    cluster = launch(3, TABLE, settings)
    for node, delay in ("n2", n2), ("n3", n3):
        cluster.link(node, "n1", kind="read_reply", delay=delay)
    cluster.execute("SELECT * FROM t WHERE k = 0", node="n1", consistency="ALL")
    cluster.sleep("100ms")
    return cluster


@pytest.mark.parametrize(
    ("n3", "settings", "expected"),
    [
        ("20ms", {}, {"n2", "n3"}),
        ("21ms", {}, {"n2"}),
        ("11ms", {"dynamic_snitch_badness_threshold": 0}, {"n2"}),
        ("50ms", {"dynamic_snitch_badness_threshold": 4}, {"n2", "n3"}),
        ("50ms", {"dynamic_snitch_update_interval": "1m"}, {"n2", "n3"}),
        ("50ms", {"dynamic_snitch": False}, {"n2", "n3"}),
    ],
)
def test_a_replica_is_avoided_once_it_is_slower_than_the_threshold_allows(n3, settings, expected):
    assert asked(slowed("10ms", n3, **settings)) == expected


def test_a_coordinator_avoids_itself_once_its_own_reads_have_begun_late():
    cluster = launch(3, TABLE + " AND read_repair = 'NONE'")
    lost = cluster.link("n2", "n1", kind="mutation", loss=1)
    for k in range(2):
        cluster.execute("INSERT INTO t (k, v) VALUES (?, 1)", [k], node="n2", consistency="QUORUM")
    cluster.heal(lost)
    cluster.link("n2,n3", "n1", kind="read_reply", delay="10ms")
    # A read is timed from its request's start, so each digest mismatch makes the later ones seem slower.
    cluster.execute("SELECT * FROM t WHERE k IN (0, 1)", node="n1", consistency="QUORUM")
    cluster.sleep("100ms")
    assert cluster.execute("SELECT v FROM t WHERE k = 0", node="n1", consistency="ONE") == [(1,)]


@pytest.mark.parametrize(("n3", "is_worth_it"), [("30ms", True), ("40ms", False)])
def test_two_ranges_are_not_read_as_one_from_a_much_slower_replica(n3, is_worth_it):
    snitch = slowed("10ms", n3).backend.machines["n1"].node.services.snitch
    assert snitch.is_worth_merging(["n3"], ["n2"], ["n2"]) == is_worth_it


def test_an_avoided_replica_is_tried_again_only_after_the_reset():
    cluster = slowed("1ms", "50ms", dynamic_snitch_reset_interval="30s")
    cluster.heal()
    cluster.sleep(20)
    assert asked(cluster) == {"n2"}
    cluster.sleep(10)
    assert asked(cluster) == {"n2", "n3"}


def test_recent_latencies_outweigh_a_long_history():
    cluster = launch(3, TABLE)
    assert asked(cluster, 100) == {"n2", "n3"}
    cluster.sleep(10)
    cluster.link("n3", "n1", kind="read_reply", delay="200ms")
    asked(cluster)
    cluster.sleep("100ms")
    assert asked(cluster) == {"n2"}


def test_a_killed_replica_is_avoided_only_after_a_read_of_it_has_timed_out():
    cluster = launch(3, TABLE, {"range_request_timeout": "1s"})
    cluster.kill("n3")
    with pytest.raises(ReadTimeout):
        cluster.execute("SELECT * FROM t", node="n1", consistency="QUORUM")
    cluster.sleep("100ms")
    assert cluster.execute("SELECT * FROM t", node="n1", consistency="QUORUM") == []
