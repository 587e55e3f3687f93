"""Gives an experiment's clients and the real Python driver the same cluster, writes, faults and policy."""

import time
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pytest
from cassandra import ConsistencyLevel, policies
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile

from ringlab import Simulation
from ringlab.lab import Experiment, run
from ringlab.lab.running.player import TimelinePlayer

POLICIES = {
    "fallthrough": policies.FallthroughRetryPolicy,
    "default": policies.RetryPolicy,
    "downgrading": policies.DowngradingConsistencyRetryPolicy,
}
RACKS = {"datacenters": {"east": {"r1": 1, "r2": 1, "r3": 1}, "west": {"r1": 1}}}


class Fate(NamedTuple):
    at: float
    node: str
    is_ok: bool
    attempts: int


def both(duration, gap, faults=(), cluster=RACKS, replication=None, seed=1, **client):
    """Returns what became of each write: for the experiment's client, and for the driver."""
    times = [round(gap * (number + 0.5), 6) for number in range(round(duration / gap))]
    experiment = Experiment(
        cluster={"capacity": "unlimited"} | cluster,
        schema={"replication": replication or {"east": 3, "west": 1}},
        clients={"arrivals": "open", "routing": "primary", "consistency": "LOCAL_QUORUM", "timeout": 1}
        | client,
        operations=[{"at": at, "do": "write", "key": key, "value": 1} for key, at in enumerate(times)],
        faults=list(faults),
        duration=duration,
        checks=["availability"],
        finally_=[],
    )
    ops = run(experiment, seed, explain=False).history.workload
    ours = [Fate(at, op.node, op.status == "ok", op.attempts) for at, op in zip(times, ops, strict=True)]
    with Simulation(experiment.cluster, seed=seed) as sim:
        for cql, _ in experiment.schema:
            sim.execute(cql)
        return ours, sim.run(partial(with_the_driver, sim, experiment, times))


def with_the_driver(sim, experiment, times):
    [client] = experiment.clients
    profile = ExecutionProfile(
        policies.TokenAwarePolicy(policies.DCAwareRoundRobinPolicy(experiment.cluster.members[0].datacenter)),
        POLICIES[client.retry_policy](),
        ConsistencyLevel.name_to_value[client.write],
        request_timeout=client.timeout,
        speculative_execution_policy=policies.ConstantSpeculativeExecutionPolicy(
            client.speculate_after, client.speculations
        ),
    )
    session = Cluster(
        sim.contact_points[:1],
        sim.port,
        protocol_version=5,
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        idle_heartbeat_interval=client.heartbeat,
        idle_heartbeat_timeout=client.heartbeat_timeout,
    ).connect(wait_for_all_pools=True)
    write = session.prepare("UPDATE lab.data SET value = 1 WHERE key = ?")
    write.is_idempotent = True
    began, futures, succeeded = time.monotonic(), [], set()
    player = TimelinePlayer(sim, sim.execute, lambda: time.monotonic() - began, sim.later)
    player.start(experiment.steps, experiment.duration)
    for key, at in enumerate(times):
        time.sleep(max(0, began + at - time.monotonic()))
        futures.append(future := session.execute_async(write, [key]))
        future.add_callback(lambda _, key=key: succeeded.add(key))
    time.sleep(client.timeout + 0.1)
    names = {endpoint.address: name for name, endpoint in sim.endpoints.items()}
    return [
        Fate(at, names[hosts[-1].address] if hosts else "", key in succeeded, len(hosts))
        for key, (at, hosts) in enumerate(zip(times, (each.attempted_hosts for each in futures), strict=True))
    ]


def availability(fates):
    return sum(fate.is_ok for fate in fates) / len(fates)


def avoided(fates, node):
    """The longest time in which nothing went to the node: when it was marked down, and when it was back."""
    times = [fate.at for fate in fates if fate.node == node]
    return max(pairwise(times), key=lambda pair: pair[1] - pair[0])


def test_each_write_goes_to_the_same_coordinator():
    cluster = {"datacenters": {"east": {"r1": 2, "r2": 2}, "west": {"r1": 2}}}
    ours, drivers = both(1, 0.01, cluster=cluster, replication={"east": 2, "west": 2})
    assert ours == drivers
    assert {fate.node for fate in ours} == {"n1", "n2", "n3", "n4"}


def test_a_rack_that_is_cut_off_is_marked_down_by_heartbeats_and_comes_back():
    cut = {"at": 1, "partition": ["east/r2", ["east/r1", "east/r3", "west", "client"]], "for": 13}
    ours, drivers = both(20, 0.1, [cut], heartbeat=2)
    assert avoided(ours, "n2")[0] == pytest.approx(6, abs=0.7)  # Silent from 2 s to 4 s, and asked until 6 s.
    assert avoided(ours, "n2") == pytest.approx(avoided(drivers, "n2"), abs=1.5)
    assert availability(ours) == pytest.approx(availability(drivers), abs=0.02)
    assert availability([fate for fate in ours if fate.at > 6]) == 1 > availability(ours)


def test_a_killed_node_is_avoided_at_once_and_used_again_soon_after_it_starts():
    ours, drivers = both(13, 0.1, [{"at": 1, "kill": "n2", "for": 8}])
    assert availability(ours) == availability(drivers) == 1
    for fates in ours, drivers:
        down, up = avoided(fates, "n2")
        assert down < 1 and 9 < up < 12.5  # The schedule alone would try at about 8 s and 16 s.


@pytest.mark.filterwarnings("ignore:DowngradingConsistencyRetryPolicy")
@pytest.mark.parametrize("policy", POLICIES)
def test_a_retry_policy_makes_the_same_attempts(policy):
    faults = [{"at": 0, "stop": ["n3", "n4"]}]
    ours, drivers = (
        [(fate.is_ok, fate.attempts) for fate in fates if fate.at > 1]
        for fates in both(3, 0.1, faults, {"nodes": 4}, 3, retry_policy=policy, consistency="QUORUM")
    )
    assert ours == drivers
    lacking = {"fallthrough": (False, 1), "default": (False, 2), "downgrading": (True, 2)}[policy]
    assert set(ours) == {(True, 1), lacking}


def test_speculation_passes_over_a_paused_node_alike():
    ours, drivers = both(2, 0.1, [{"at": 0, "pause": "n2"}], speculate="50ms")
    assert ours == drivers
    assert availability(ours) == 1 and {fate.attempts for fate in ours} == {1, 2}
