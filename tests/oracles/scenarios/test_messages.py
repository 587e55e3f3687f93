"""Requests expire by wall clocks, and a fault can pick digest reads or one phase of Paxos."""

import pytest

from ringlab.model.errors import ReadTimeout, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of


def test_a_node_whose_clock_is_behind_cannot_write_to_its_peers_but_can_read(launch):
    cluster = launch()
    cluster.clock("n3", skew="-3s")

    assert_error(error_of(cluster.write, "plum", "QUORUM", via="n3"), WriteTimeout, "QUORUM", received=1)
    assert [cluster.held_by(node) for node in cluster.nodes] == [None, None, "plum"]
    cluster.write("pear", "ALL", k=2, via="n1")  # Its replies do not expire.
    assert cluster.read("ALL", k=2, via="n3") == "pear"


def test_a_node_whose_clock_is_ahead_takes_no_writes_from_its_peers(launch):
    cluster = launch()
    cluster.clock("n3", skew="5s")

    assert_error(error_of(cluster.write, "plum", "ALL"), WriteTimeout, "ALL", received=2)
    assert cluster.held_by("n3") is None
    cluster.write("pear", "ALL", k=2, via="n3")


def test_a_time_that_is_over_fifteen_minutes_off_is_not_believed(launch):
    cluster = launch()
    cluster.clock("n3", skew="-20m")

    cluster.write("plum", "ALL", via="n3")
    assert cluster.held_by("n1") == "plum"


@pytest.mark.parametrize(("lasts", "held"), [("200ms", "plum"), ("3s", None)])
def test_a_held_write_expires(launch, lasts, held):
    cluster = launch()
    cluster.link("n1", "n3", kind="mutation", hold=True)
    cluster.write("plum", "QUORUM")
    cluster.sleep(lasts)
    cluster.heal()

    cluster.write("last", "ALL", k=0)
    assert cluster.held_by("n3") == held


def test_lost_digest_reads_time_out_a_read_that_has_its_data_and_spare_a_scan(launch):
    cluster = launch(read_request_timeout="1s")
    cluster.write("plum", "ALL")
    cluster.link("n1", "n2,n3", kind="digest", loss=1)

    assert_error(error_of(cluster.read, "ALL"), ReadTimeout, "ALL", received=1, data_present=True)
    assert cluster.cql("SELECT v FROM ks.t", "ALL") == [("plum",)]


@pytest.mark.parametrize(
    ("phase", "write_type", "decided"),
    [("paxos_prepare", "CAS", None), ("paxos_propose", "CAS", "plum"), ("paxos_commit", "SIMPLE", "plum")],
)
def test_the_phase_that_is_lost_decides_what_becomes_of_a_transaction(launch, phase, write_type, decided):
    cluster = launch()
    cluster.link("n1", "n2,n3", kind=phase, loss=1)
    error = error_of(cluster.cql, "INSERT INTO ks.t (k, c, v) VALUES (1, 1, 'plum') IF NOT EXISTS", "QUORUM")
    assert (type(error), error.write_type) == (WriteTimeout, write_type)
    cluster.heal()

    cluster.link("n2", "n3", kind="paxos", loss=1)  # The reader must hear from n1.
    assert cluster.read("SERIAL", via="n2") == decided
