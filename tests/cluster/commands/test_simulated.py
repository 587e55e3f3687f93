"""What only virtual time can show quickly, or exactly."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from ringlab import ClientTimeout, ClusterError, ConnectionLost, Simulation, errors
from tests.support.paths import ROOT
from tests.support.simulated import launch, of_kind

WRITE = "INSERT INTO t (k, c, v) VALUES (?, 0, 0)"


def opinions(cluster):
    return {node: [each.name for each in cluster.status(node=node) if each.up] for node in cluster.nodes}


def faulty_run(seed):
    cluster = launch(seed=seed, settings={"hinted_handoff_enabled": True, "commitlog_sync": "periodic"})
    cluster.link("all", "all", delay="90% exp(5ms) + 10% 1s", loss=0.1, duplicate=0.2, reorder=0.2)
    cluster.link("all", "client", loss=0.1)
    cluster.clock("n2", skew="-2s", drift="1%")
    cluster.disk("n1", slow="3ms")
    cluster.later(2, lambda: cluster.kill("n3", power_loss=True))
    with cluster.events() as heard:
        for key in range(30):
            with suppress(errors.RequestError, ClusterError):
                cluster.execute(WRITE, [key], consistency="QUORUM", node=f"n{key % 3 + 1}")
        cluster.heal()
        cluster.sleep(30)
    return repr((heard, cluster.logs(), [cluster.replicas("ks.t", key) for key in range(30)]))


def test_a_seed_replays_a_faulty_run_in_another_process():
    program = "from tests.cluster.commands.test_simulated import faulty_run; print(faulty_run(1), end='')"
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        text=True,
    )
    assert elsewhere == faulty_run(1) != faulty_run(2)


def test_each_side_of_a_partition_convicts_the_other():
    cluster = launch()
    cluster.partition("n1")
    cluster.sleep(60)
    assert opinions(cluster) == {"n1": ["n1"], "n2": ["n2", "n3"], "n3": ["n2", "n3"]}
    cluster.heal()
    cluster.sleep(10)
    assert opinions(cluster) == dict.fromkeys(cluster.nodes, cluster.nodes)


def test_wrong_clocks_convict_nobody():
    cluster = launch()
    with cluster.events() as heard:
        cluster.clock("n1", skew="-365d", drift=-1)
        cluster.clock("n2", skew="365d")
        cluster.advance("11d")
        cluster.sleep(60)
    assert not of_kind(heard, "marked_down")


def test_a_node_restarted_with_its_clock_behind_is_seen_again():
    cluster = launch()
    for skew in "1d", "-1d":
        cluster.stop("n3")
        cluster.clock("n3", skew=skew)
        cluster.start("n3")
        cluster.sleep(40)
        assert opinions(cluster)["n1"] == cluster.nodes


@pytest.mark.parametrize(
    ("fault", "least"),
    [
        (lambda cluster: cluster.link("n1", "n3", delay="200ms", both_ways=True), 0.4),
        (lambda cluster: cluster.link("client", "n1", delay=0.25), 0.25),
        (lambda cluster: cluster.disk("n2", slow="300ms"), 0.3),
    ],
)
def test_a_write_takes_as_long_as_the_fault_says(fault, least):
    cluster = launch()
    fault(cluster)
    start = cluster.time
    cluster.execute(WRITE, [1], consistency="ALL")
    assert least < cluster.time - start < least + 0.01


def test_held_messages_die_with_their_sender():
    cluster = launch()
    cluster.link("n1", "n3", hold=True)
    cluster.execute(WRITE, [1], consistency="QUORUM")
    cluster.kill("n1")
    cluster.heal()
    assert cluster.replicas("ks.t", 1).items[0].versions[-1].nodes == ["n3"]


def test_a_statement_in_flight_meets_its_coordinators_fate():
    cluster = launch()
    cluster.link("client", "n1", hold=True)
    with pytest.raises(ClientTimeout):
        cluster.execute(WRITE, [1])
    pending = cluster.submit(WRITE, [2])
    cluster.later("1s", lambda: cluster.kill("n1"))
    with pytest.raises(ConnectionLost):
        pending.result()


def test_next_is_used_up_without_the_links_that_can_carry_no_more():
    cluster = launch(nodes=4)
    cluster.link("n1", "n2,n4,client", kind="mutation", loss=1, next=1)
    cluster.decommission("n4")
    cluster.execute(WRITE, [1])
    assert cluster.faults() == []


@pytest.mark.parametrize("other", ["heal", "replace"])
def test_a_heal_starts_no_node_that_another_command_has_started_or_replaced_meanwhile(other):
    cluster = Simulation(nodes=3)
    cluster.kill("n2")
    cluster.pause("n3")  # Resuming it takes the time in which the other command begins.
    cluster.later(0.0005, cluster.heal if other == "heal" else lambda: cluster.replace("n2"))
    cluster.heal()
    assert all(map(cluster.is_running, cluster.nodes))
    assert cluster.backend.machines["n2"]._incarnation == (2 if other == "heal" else 1)


def test_a_node_that_is_started_while_its_disk_is_wiped_keeps_its_later_writes():
    cluster = launch(replication=1, nodes=1)
    cluster.later(0.001, cluster.heal)
    cluster.disk("n1", wipe=True)
    cluster.execute(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    cluster.kill("n1")
    cluster.start("n1")
    assert [keyspace.name for keyspace in cluster.schema().user_keyspaces] == ["k"]
