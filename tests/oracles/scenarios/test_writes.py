"""What an error or an acknowledgement does and does not say about a write."""

import pytest

from ringlab.model.errors import WriteTimeout
from ringlab.util.user_errors import ClientTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of


def test_a_write_that_timed_out_has_landed(launch):
    cluster = launch()
    cluster.pause("n3")

    error = error_of(cluster.write, "plum", "ALL")
    assert_error(error, WriteTimeout, "ALL", received=2, block_for=3, write_type="SIMPLE")
    assert cluster.held_by("n1") == cluster.held_by("n2") == "plum"

    cluster.resume("n3")
    assert cluster.read("ALL") == "plum"


def test_a_write_whose_acknowledgements_are_lost_is_on_every_replica(launch):
    cluster = launch()
    cluster.link("n2,n3", "n1", kind="ack", loss=1)

    assert_error(error_of(cluster.write, "plum", "QUORUM"), WriteTimeout, "QUORUM", received=1, block_for=2)
    assert [cluster.held_by(node) for node in cluster.nodes] == ["plum"] * 3


def test_a_write_whose_reply_never_reaches_the_client_has_landed(simulate):
    cluster = simulate()
    cluster.link("n1", "client", loss=1, next=1)

    with pytest.raises(ClientTimeout):
        cluster.write("plum", "ALL")
    assert cluster.read("ALL") == "plum"


@pytest.mark.parametrize(("sync", "survivor"), [("batch", "pear"), ("periodic", "plum")])
def test_power_loss_takes_acknowledged_writes_only_under_periodic_sync(simulate, sync, survivor):
    cluster = simulate(commitlog_sync=sync)
    cluster.write("plum", "ALL")
    cluster.sleep("11s")  # One period.
    cluster.write("pear", "ALL")

    cluster.kill("all", power_loss=True)
    cluster.start("all")
    assert cluster.read("ALL") == survivor


def test_one_replica_losing_power_under_periodic_sync_is_covered_by_the_others(simulate):
    cluster = simulate(commitlog_sync="periodic")
    cluster.write("plum", "ALL")
    cluster.kill("n3", power_loss=True)
    cluster.start("n3")

    assert cluster.held_by("n3") is None
    assert cluster.read("QUORUM", via="n3") == "plum"


@pytest.mark.parametrize(("pause", "held"), [(1, "pear"), (4, "plum")])
def test_a_paused_replica_drops_a_write_that_outwaits_its_timeout(simulate, pause, held):
    cluster = simulate(hinted_handoff_enabled=False)
    cluster.write("plum", "ALL")
    cluster.pause("n3")
    cluster.write("pear", "QUORUM")
    cluster.sleep(pause)
    cluster.resume("n3")

    assert cluster.held_by("n3") == held
