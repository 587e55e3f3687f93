"""Every fault does what it says, on processes and in simulation, and healing undoes it."""

import pytest

from ringlab import ClusterError
from tests.support.faults import BACKENDS, open_lab

EVERYONE = "n1", "n2", "n3"


def listed(cluster):
    return list(map(str, cluster.faults()))


def opinion(cluster, node):
    return [each.name for each in cluster.status(node=node) if each.up]


def is_off_by(lab, node, seconds):
    least, most = lab.clock_error(node)
    return least <= seconds <= most


# Nodes


def test_peers_do_not_hear_of_a_kill(lab, cluster):
    key = lab.stored()
    assert cluster.kill("west") == ["n3"]
    assert listed(cluster) == ["n3 is down"]
    assert [node.state for node in cluster.status()] == ["up", "up", "down"]
    assert opinion(cluster, "n1") == list(EVERYONE)
    missed = next(lab.keys)
    assert lab.write(missed, "ALL") == "WriteTimeout"
    assert cluster.replicas("ks.t", key).silent == {"n3": "n3 is not running"}
    assert list(map(str, cluster.heal())) == ["n3 is down"]
    assert (lab.holders(key), lab.holders(missed)) == (list(EVERYONE), ["n1", "n2"])


def test_switches_are_listed_through_a_pause_and_end_with_a_restart_or_healing(lab, cluster):
    cluster.disable("binary", "n2")
    cluster.disable("gossip", "n2,n3")
    assert opinion(cluster, "n1") == ["n1"]
    cluster.pause("n2")
    cluster.kill("n3")
    cluster.start("n3")
    assert listed(cluster) == ["n2 is paused", "n2 has gossip disabled", "n2 has binary disabled"]
    cluster.heal()
    lab.until(lambda: opinion(cluster, "n1") == list(EVERYONE))


def test_peers_hear_of_a_stop_at_once(lab, cluster):
    assert cluster.stop("r2") == ["n2"]
    lab.until(lambda: opinion(cluster, "n1") == ["n1", "n3"])
    assert lab.write(next(lab.keys), "ALL") == "Unavailable"
    with pytest.raises(ClusterError, match="n2 is not running"):
        cluster.status(node="n2")
    assert cluster.start("east") == ["n2"]


def test_a_paused_node_drops_what_expired_and_goes_on_when_it_resumes(lab, cluster):
    cluster.pause("n3")
    assert (listed(cluster), cluster.status()[2].state) == (["n3 is paused"], "paused")
    key = next(lab.keys)
    assert lab.write(key, "ALL") == "WriteTimeout"
    assert cluster.replicas("ks.t", key).silent == {"n3": "n3 is paused"}
    assert cluster.resume("all") == ["n3"]
    later = next(lab.keys)
    lab.write(later)
    lab.lands(later, *EVERYONE)
    assert lab.holders(key) == ["n1", "n2"]


def test_a_paused_node_can_lose_power_and_synced_writes_survive(lab, cluster):
    key = lab.stored()
    cluster.pause("n3")
    cluster.kill("n3", power_loss=True)
    assert listed(cluster) == ["n3 is down"]
    cluster.start("n3")
    assert lab.holders(key) == list(EVERYONE)


@pytest.mark.parametrize("backend", BACKENDS)
def test_with_periodic_sync_power_loss_loses_acknowledged_writes_that_a_kill_keeps(backend, tmp_path):
    settings = {"commitlog_sync": "periodic", "commitlog_sync_period": "1h"}
    with open_lab(backend, tmp_path, settings, nodes=1) as lab:
        for power_loss, holders in (False, ["n1"]), (True, []):
            key = lab.stored()
            lab.cluster.sleep(0.5)  # A kill would lose the last 100 ms.
            lab.cluster.kill("n1", power_loss=power_loss)
            lab.cluster.start("n1")
            assert lab.holders(key) == holders
        key = lab.stored()
        lab.cluster.down()
        lab.cluster.up()
        assert lab.holders(key) == ["n1"]
        assert not [line for line in lab.cluster.logs() if "ERROR" in line]  # A torn tail is no damage.


# The network


@pytest.mark.parametrize(
    ("sides", "one_way", "from_n1", "other", "from_other"),
    [
        (["west"], False, ["n1", "n2"], "n3", ["n3"]),
        (["n1", "n2", "n3"], False, ["n1"], "n3", ["n3"]),
        # Both writers are in the east, because a write from the west would depend on its random relay.
        (["n1", "n2"], False, ["n1", "n3"], "n2", ["n2", "n3"]),
        (["east", "west"], True, ["n1", "n2"], "n3", list(EVERYONE)),
    ],
)
def test_partitions(lab, cluster, sides, one_way, from_n1, other, from_other):
    fault = cluster.partition(*sides, one_way=one_way)
    first = next(lab.keys)
    assert lab.write(first, "ALL") == "WriteTimeout"
    lab.write(second := next(lab.keys), node=other)
    lab.lands(second, *from_other)
    assert cluster.heal(fault) == [fault]
    for node in "n1", other:
        lab.stored(node)  # Links keep their order, so nothing older is still on its way.
    assert (lab.holders(first), lab.holders(second)) == (from_n1, from_other)


def test_a_lost_acknowledgement_times_out_a_write_that_landed(lab, cluster):
    cluster.link("n3", "n1", kind="ack", loss=1, next=1)
    assert listed(cluster) == ["link n3 -> n1: loss 100% (the next 1 ack)"]
    lab.until(lambda: lab.read(0, "ALL") == "ok")
    key = next(lab.keys)
    assert lab.write(key, "ALL") == "WriteTimeout"
    lab.lands(key, *EVERYONE)
    assert listed(cluster) == []


def test_a_kind_spares_the_others(lab, cluster):
    cluster.link("n1", "n2", kind="read", loss="100%")
    assert lab.read(lab.stored(), "ALL") == "ReadTimeout"


@pytest.mark.parametrize("backend", BACKENDS)
def test_waiting_messages_go_on_when_their_fault_ends(backend, tmp_path):
    # On a busy machine, a message could otherwise expire between two commands.
    with open_lab(backend, tmp_path, {"internode_timeout": False}, nodes=3) as lab:
        for effect in {"hold": True}, {"delay": "1h"}, {"hold": True, "delay": "1h"}:
            lab.cluster.link("n1", "n3", kind="mutation", **effect)
            lab.write(key := next(lab.keys))
            lab.lands(key, "n1", "n2")
            lab.cluster.release("n1", "n3") if "hold" in effect else lab.cluster.heal()
            lab.lands(key, *EVERYONE)
            lab.cluster.heal()


def test_a_write_whose_acknowledgement_is_delayed_past_the_timeout_is_stored(lab, cluster):
    cluster.link("n3", "n1", kind="ack", delay="450ms..500ms")
    key = next(lab.keys)
    assert lab.write(key, "ALL") == "WriteTimeout"
    lab.lands(key, *EVERYONE)


def test_a_duplicated_acknowledgement_counts_once(lab, cluster):
    cluster.link("n1", "n2", duplicate=1, reorder="50%", both_ways=True)
    cluster.link("n3", "n1", kind="ack", loss=1)
    key = next(lab.keys)
    assert lab.write(key, "ALL") == "WriteTimeout"
    lab.lands(key, *EVERYONE)


def test_faults_and_their_counts_outlive_restarts(lab, cluster):
    cluster.link("n2", "n3", kind="mutation", loss=1, next=2)
    cluster.clock("n2", skew="-1h")
    lab.write(first := next(lab.keys), node="n2")
    lab.lands(first, "n1", "n2")
    cluster.down()
    lab.hang_up()
    cluster.up()
    assert len(cluster.faults()) == 2
    lab.until(lambda: opinion(cluster, "n2") == list(EVERYONE))
    lab.write(second := next(lab.keys), node="n2")
    lab.write(third := next(lab.keys), node="n2")
    lab.lands(third, *EVERYONE)
    assert lab.holders(second) == ["n1", "n2"]
    assert listed(cluster) == ["clock n2: skew -1h"]
    assert is_off_by(lab, "n2", -3_600)


# Clients


@pytest.mark.parametrize(
    ("ends", "effect", "outcome", "lands"),
    [
        (("client", "n1"), {"loss": 1}, "silence", False),
        (("n1", "client"), {"loss": 1}, "silence", True),
        (("client", "n1"), {"delay": "1h"}, "silence", True),
        (("client", "n1"), {"reset": True}, "reset", False),
        (("n1", "client"), {"reset": True}, "reset", True),
    ],
    ids=str,
)
def test_client_links(lab, cluster, ends, effect, outcome, lands):
    lab.stored()
    cluster.link(*ends, next=1, **effect)
    key = next(lab.keys)
    assert lab.write(key, timeout=0.2 if outcome == "silence" else 30) == outcome
    lab.until(lambda: not cluster.faults())
    cluster.heal()  # Sends on a delayed request.
    lab.hang_up()
    lab.stored()
    lab.lands(key, *EVERYONE * lands)


@pytest.mark.parametrize("one_way", [False, True])
def test_a_node_cut_off_from_clients_still_replicates(lab, cluster, one_way):
    lab.stored()
    cluster.partition("n1", "client", one_way=one_way)
    key = next(lab.keys)
    assert lab.write(key, timeout=0.2) == "silence"
    lab.stored("n2")
    lab.lands(key, *EVERYONE * one_way)


# Clocks


def test_skew_moves_timestamps_either_way_until_it_is_healed(lab, cluster):
    for skew in 3_600, -5:
        cluster.clock("n1", skew=skew)
        assert is_off_by(lab, "n1", skew)
    assert listed(cluster) == ["clock n1: skew -5s"]
    cluster.clock("all", skew="1d")
    assert cluster.clock("east") is None
    assert listed(cluster) == ["clock n3: skew 1d"]
    assert is_off_by(lab, "n1", 0)
    assert is_off_by(lab, "n3", 86_400)
    cluster.heal()
    assert is_off_by(lab, "n3", 0)


def test_drift_adds_up(lab, cluster):
    cluster.clock("n1", drift="-100%")
    lab.until(lambda: lab.clock_error("n1")[1] < -0.2)


def test_advance_reaches_nodes_that_were_paused_or_down(lab, cluster):
    key = next(lab.keys)
    lab.until(lambda: lab.outcome(f"UPDATE ks.t USING TTL 86400 SET v = 1 WHERE k = {key}", "ALL") == "ok")
    assert lab.execute(f"SELECT v FROM ks.t WHERE k = {key}") == [(1,)]
    cluster.pause("n2")
    cluster.kill("n3")
    cluster.advance("2d")
    cluster.heal()
    for node in EVERYONE:
        assert is_off_by(lab, node, 0)
    assert lab.execute(f"SELECT v FROM ks.t WHERE k = {key}") == []


# Disks


def test_a_slow_disk_slows_writes_and_not_reads(lab, cluster):
    cluster.disk("n3", slow="1h")
    key = next(lab.keys)
    assert lab.write(key, "ALL") == "WriteTimeout"
    lab.until(lambda: lab.read(0, "ALL") == "ok")
    assert "n3" not in lab.holders(key)
    cluster.heal()
    lab.lands(key, *EVERYONE)


def test_a_full_disk_stops_the_nodes_services_and_loses_nothing_older(lab, cluster):
    older = lab.stored()
    cluster.disk("n3", full=True)
    refused = next(lab.keys)
    lab.until(lambda: lab.write(refused, "ALL") == "Unavailable")
    assert listed(cluster)[0].startswith("n3 has stopped its services, as commit_failure_policy is stop")
    with pytest.raises(ClusterError, match="No space left"):
        cluster.flush(node="n3")
    cluster.stop("n3")
    cluster.start("n3")
    lab.until(lambda: lab.read(older, "ALL", node="n3") == "ok")
    lab.until(lambda: lab.write(refused, "ALL") == "Unavailable")
    cluster.heal()
    newer = lab.stored()
    cluster.kill("n3", power_loss=True)
    cluster.start("n3")
    assert lab.holders(older) == lab.holders(newer) == list(EVERYONE)
    assert lab.holders(refused) == ["n1", "n2"]


def test_a_corrupt_block_is_reported_and_never_served(lab, cluster):
    lab.execute("CREATE TABLE ks.frail (k int PRIMARY KEY, v int)")
    with pytest.raises(ClusterError, match="no sound block"):
        cluster.disk("n1", corrupt="ks.frail")
    lab.until(lambda: lab.outcome("UPDATE ks.frail SET v = 7 WHERE k = 1", "ALL") == "ok")
    assert cluster.disk("n2", corrupt="ks.frail") is None
    outcomes = iter(lambda: lab.outcome("SELECT v FROM ks.frail WHERE k = 1", "ALL"), None)
    assert next(each for each in outcomes if each != "ReadTimeout") == "ReadFailure"
    assert "corrupt" in cluster.replicas("ks.frail", 1).silent["n2"]
    assert any("corrupt" in line for line in cluster.logs("n2"))
    assert cluster.repair("ks.frail").corrupt_blocks == 1
    [item] = cluster.replicas("ks.frail", 1).items
    assert (item.rule, item.versions[0].value, len(item.versions[0].nodes)) == ("all agree", "7", 3)


def test_a_wiped_node_comes_back_with_the_schema_and_no_data(lab, cluster):
    key = lab.stored()
    cluster.disk("n3", wipe=True)
    assert lab.holders(key) == ["n1", "n2"]
    lab.until(lambda: lab.read(key, "ALL") == "ok")
    assert lab.holders(key) == list(EVERYONE)
