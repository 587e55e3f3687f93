"""Digests, blocking read repair and speculative retry."""

import pytest

from ringlab.model.errors import ReadTimeout, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of
from tests.support.simulated import of_kind, sent


@pytest.mark.parametrize(("read_repair", "afterwards"), [("BLOCKING", "pear"), ("NONE", "plum")])
def test_a_quorum_read_repairs_the_stale_replica(launch, read_repair, afterwards):
    cluster = launch(table={"read_repair": read_repair})
    cluster.write("plum", "ALL")
    with cluster.missed_by("n3"):
        cluster.write("pear", "QUORUM")
    assert cluster.held_by("n3") == "plum"

    assert cluster.read("QUORUM", via="n3") == "pear"
    assert cluster.held_by("n3") == afterwards


def test_replicas_that_agree_send_the_data_once_and_digests_otherwise(simulate):
    cluster = simulate()
    cluster.write("plum" * 1_000, "ALL")
    with cluster.events() as events:
        assert cluster.read("ALL") == "plum" * 1_000

    assert [reply.details["size"] < 100 for reply in sent(events, "read_reply")] == [True, True]
    assert of_kind(events, "digest_mismatch") == []


def test_a_read_repairs_only_the_replicas_that_it_asked(simulate):
    cluster = simulate()
    with cluster.without("n2", "n3"):
        cluster.write("plum", "ONE")
    with cluster.events() as events:
        assert cluster.read("QUORUM") == "plum"

    [repair] = of_kind(events, "read_repaired")
    stale = [node for node in cluster.nodes if cluster.held_by(node) is None]
    assert sorted([repair.details["replica"], *stale]) == ["n2", "n3"]


@pytest.mark.parametrize(("read_repair", "second_read"), [("BLOCKING", "pear"), ("NONE", "plum")])
def test_read_repair_keeps_quorum_reads_from_going_back_in_time(launch, read_repair, second_read):
    cluster = launch(table={"read_repair": read_repair})
    cluster.write("plum", "ALL")
    cluster.link("n2", "n1,n3", kind="mutation", loss=1)
    assert_error(error_of(cluster.write, "pear", "QUORUM", via="n2"), WriteTimeout, "QUORUM", received=1)

    assert cluster.where("ks.t", 1).replicas == ["n1", "n3", "n2"]  # A coordinator asks itself, then these.
    assert cluster.read("QUORUM", via="n2") == "pear"
    assert cluster.read("QUORUM", via="n3") == second_read


def test_a_read_times_out_if_its_repair_is_not_acknowledged(launch):
    cluster = launch()
    with cluster.missed_by("n3"):
        cluster.write("plum", "QUORUM")
    cluster.link("n1", "n3", kind="read_repair", loss=1)

    error = error_of(cluster.read, "ALL")
    assert_error(error, ReadTimeout, "ALL", received=2, block_for=3, data_present=True)


@pytest.mark.parametrize(("speculative_retry", "timeouts"), [("50ms", 0), ("ALWAYS", 0), ("NONE", 1)])
def test_speculative_retry_reads_round_a_paused_replica(launch, speculative_retry, timeouts):
    cluster = launch(table={"speculative_retry": speculative_retry})
    cluster.write("plum", "ALL")

    errors = []
    for node in ("n2", "n3"):  # The coordinator's first choice is one of them.
        cluster.pause(node)
        errors += filter(None, [error_of(cluster.read, "QUORUM")])
        cluster.resume(node)

    assert len(errors) == timeouts
    for error in errors:
        assert_error(error, ReadTimeout, "QUORUM", received=1, block_for=2, data_present=True)


@pytest.mark.parametrize("selection", ["k", "count(*)"])
def test_a_scan_times_out_on_a_replica_that_it_cannot_do_without(launch, selection):
    cluster = launch()
    cluster.pause("n3")

    error = error_of(cluster.cql, f"SELECT {selection} FROM ks.t", "ALL")
    assert_error(error, ReadTimeout, "ALL", received=2, block_for=3)
    assert error.data_present is True
