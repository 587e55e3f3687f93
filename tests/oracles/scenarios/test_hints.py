"""Hinted handoff, and each way in which a hint comes to nothing."""

import pytest

from ringlab.model.errors import Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import HINT_ROUNDS, assert_error, error_of


def test_a_hint_brings_a_replica_the_write_that_it_missed(launch):
    cluster = launch(hinted_handoff_enabled=True)
    with cluster.without("n3"):
        cluster.write("plum", "QUORUM")

    assert cluster.settle()
    assert cluster.held_by("n3") == "plum"


def test_hints_are_replayed_at_the_throttle_divided_by_the_number_of_other_nodes(launch):
    """The first hint goes at once. At 5 KiB a second, the next follows after 20 s."""
    cluster = launch(hinted_handoff_enabled=True, hinted_handoff_throttle="10KiB")
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1"))
    with cluster.unrecorded():
        for k in (1, 2):
            cluster.write("x" * 100 * 1024, "QUORUM", k=k)
    cluster.sleep(1)
    cluster.enable("gossip", "n3")

    def arrived():
        return len(cluster.cql("SELECT k FROM ks.t WHERE k IN (1, 2)", via="n3"))

    cluster.until(arrived)
    cluster.sleep(12)
    with cluster.unrecorded():
        assert arrived() == 1
    assert cluster.settle()
    assert arrived() == 2


def test_without_hints_a_missed_write_stays_missed(launch):
    cluster = launch(hinted_handoff_enabled=False)
    with cluster.missed_by("n3"):
        cluster.write("plum", "QUORUM")

    assert cluster.settle()
    assert cluster.held_by("n3") is None


def test_a_replica_that_stays_silent_is_hinted_too(launch):
    cluster = launch(hinted_handoff_enabled=True)
    cluster.link("n1", "n3", kind="mutation", loss=1, next=1)
    cluster.write("plum", "QUORUM")
    assert cluster.held_by("n3") is None

    assert cluster.settle()
    assert cluster.held_by("n3") == "plum"


@pytest.mark.parametrize(("wiped", "delivered"), [(False, "plum"), (True, None)])
def test_hints_outlive_their_coordinator_but_not_its_disk(simulate, wiped, delivered):
    cluster = simulate(hinted_handoff_enabled=True)
    with cluster.without("n3"):
        cluster.write("plum", "QUORUM", via="n1")
        cluster.sleep(HINT_ROUNDS)
        cluster.kill("n1", power_loss=True)
        if wiped:
            cluster.disk("n1", wipe=True)
        cluster.start("n1")

    cluster.sleep(HINT_ROUNDS)
    assert cluster.held_by("n3") == delivered


def test_hinting_ends_with_the_window_and_the_hints_already_stored_do_not(simulate):
    cluster = simulate(hinted_handoff_enabled=True)
    with cluster.without("n3"):
        cluster.advance("179m")
        cluster.write("plum", "QUORUM", k=1)
        cluster.advance("2m")
        cluster.write("pear", "QUORUM", k=2)

    assert cluster.settle()
    assert (cluster.held_by("n3", k=1), cluster.held_by("n3", k=2)) == ("plum", None)


def test_the_window_counts_from_the_oldest_hint_that_is_still_waiting(launch):
    cluster = launch(hinted_handoff_enabled=True)
    cluster.link("n1", "n3", kind="mutation,hint", loss=1)
    cluster.write("plum", "QUORUM", k=1)
    cluster.sleep("5s")  # The hint is made once the write has timed out.
    cluster.advance("181m")
    cluster.write("pear", "QUORUM", k=2)
    cluster.sleep("5s")

    cluster.heal()
    assert cluster.settle()
    assert (cluster.held_by("n3", k=1), cluster.held_by("n3", k=2)) == ("plum", None)


@pytest.mark.parametrize(("outage", "delivered"), [("55m", "plum"), ("61m", None)])
def test_a_hint_expires_at_gc_grace(launch, outage, delivered):
    cluster = launch(hinted_handoff_enabled=True, table={"gc_grace_seconds": 3600})
    cluster.link("n1", "n3", kind="mutation,hint", loss=1)
    assert isinstance(error_of(cluster.write, "plum", "ALL"), WriteTimeout)
    cluster.sleep("3s")  # The hint is made once the write has timed out.
    cluster.advance(outage)
    cluster.heal()

    assert cluster.settle()
    assert cluster.held_by("n3") == delivered


def test_truncate_voids_the_hints_stored_before_it(launch):
    cluster = launch(hinted_handoff_enabled=True)
    cluster.link("n1", "n3", kind="mutation,hint", loss=1)
    cluster.write("plum", "QUORUM", k=1)
    cluster.sleep("3s")
    cluster.cql("TRUNCATE ks.t")
    cluster.write("pear", "QUORUM", k=2)

    cluster.heal()
    assert cluster.settle()
    assert (cluster.held_by("n3", k=1), cluster.held_by("n3", k=2)) == (None, "pear")


@pytest.mark.parametrize(("hints", "delivered"), [(True, "plum"), (False, None)])
def test_any_succeeds_with_no_replica_alive_whether_or_not_a_hint_is_kept(launch, hints, delivered):
    cluster = launch(replication=1, hinted_handoff_enabled=hints)
    k = next(k for k in range(100) if cluster.where("ks.t", k).replicas == ["n3"])
    with cluster.without("n3"):
        assert_error(error_of(cluster.write, "pear", "ONE", k=k), Unavailable, "ONE", required=1, alive=0)
        cluster.write("plum", "ANY", k=k)

    assert cluster.settle()
    assert cluster.read("ONE", k=k) == delivered


def test_a_write_refused_as_unavailable_leaves_no_hint(launch):
    cluster = launch(hinted_handoff_enabled=True)
    with cluster.without("n3"):
        assert_error(error_of(cluster.write, "plum", "ALL"), Unavailable, "ALL", required=3, alive=2)

    assert cluster.settle()
    assert cluster.read("ALL") is None
