"""A remembered route is the one that would be worked out afresh, whatever has happened since."""

from contextlib import suppress
from itertools import groupby
from random import Random

import pytest

from ringlab.model.consistency import Consistency
from ringlab.model.errors import Unavailable
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, token_of
from ringlab.util.user_errors import ClusterError
from tests.support.simulated import launch, running

LEVELS = [Consistency[name] for name in ("ONE", "TWO", "QUORUM", "LOCAL_QUORUM", "EACH_QUORUM", "ALL")]
KEYS = [b"a", b"b", b"c"]


def check_routes(services):
    table, topology = services.schema.current.table("ks", "t"), services.topology
    strategy = services.schema.current.keyspaces["ks"].strategy
    for key, level in ((key, level) for key in KEYS for level in LEVELS):
        replicas = topology.placement(strategy).replicas(token_of(key))
        pending = topology.pending(strategy, token_of(key))
        alive = list(filter(services.gossiper.is_up, replicas + pending))
        write, route = (
            ReplicaRequirement(level, strategy, topology, pending),
            services.replica_plans.for_write(table, key, level),
        )
        assert (route.replicas, route.alive) == (replicas + pending, alive)
        assert route.requirement.block_for == write.block_for
        assert route.writable == (len(write.choose(alive)) == write.block_for)

        read = ReplicaRequirement(level, strategy, topology)
        candidates = services.snitch.sort_by_proximity(filter(read.counts, replicas))
        contacts = read.choose(candidates)
        spares = [name for name in candidates if name not in contacts]
        requirement = services.replica_plans.read_requirement(table, level)
        if len(contacts) == read.block_for:
            plan = services.replica_plans.for_read(table, key, requirement)
            assert (plan.contacts, plan.speculation_candidates) == (contacts, spares)
        else:
            with pytest.raises(Unavailable):
                services.replica_plans.for_read(table, key, requirement)
    for level in LEVELS:
        check_ranges(services, table, topology.placement(strategy), level)


def check_ranges(services, table, placement, level):
    plans, whole = services.replica_plans, TokenRange(MIN_TOKEN, MAX_TOKEN)
    requirement = plans.read_requirement(table, level)
    contacts = {
        subrange: sorted(requirement.choose(services.snitch.sort_by_proximity(sorted(replicas))))
        for subrange, replicas in placement.split(whole)
    }
    runs = [list(run) for _, run in groupby(contacts, contacts.get)]
    assert list(plans.split_for_read(table, whole, requirement)) == [(r[0].left, r[-1].right) for r in runs]
    enough = all(len(each) == requirement.block_for for each in contacts.values())
    assert plans.is_available(table, whole, requirement) == enough


@pytest.mark.parametrize("seed", range(3))
def test_routes_follow_the_ring_the_schema_and_gossip(seed):
    random = Random(seed)
    datacenters = {"dc1": {"r1": 2, "r2": 1}, "dc2": {"r1": 2}}
    cluster = launch({"dc1": 2, "dc2": 1}, datacenters=datacenters, num_tokens=2, seed=seed)
    services = cluster.backend.machines["n1"].node.services

    def watch():
        check_routes(services)
        cluster.later("1s", watch)  # So also in the middle of a command.

    def alter(_):
        factors = {"dc1": random.randint(1, 3), "dc2": random.randint(0, 2)}
        options = {"class": "NetworkTopologyStrategy", **factors}
        cluster.execute(f"ALTER KEYSPACE ks WITH replication = {options}", node="n1")

    watch()
    services.schema.observers.append(lambda *_: check_routes(services))  # Before a peer has news of it.
    leave = [cluster.kill, cluster.stop, lambda node: cluster.decommission(node, force=True)]
    for _ in range(12):
        node = random.choice(cluster.nodes[1:])
        moves = leave if node in running(cluster) else [cluster.start, cluster.replace]
        with suppress(ClusterError):  # Too many nodes are down for this change of the ring.
            random.choice([*moves, alter, lambda _: cluster.add()])(node)
        check_routes(services)
        cluster.sleep(random.choice([0.01, 25]))


def test_the_latencies_of_a_dropped_table_are_forgotten():
    cluster = launch()
    services = cluster.backend.machines["n1"].node.services
    table_id = services.schema.current.table("ks", "t").id
    cluster.execute("SELECT * FROM ks.t WHERE k = 1", node="n1")
    cluster.sleep(11)
    assert table_id in services.read_latencies._sorted
    cluster.execute("DROP TABLE ks.t")
    cluster.sleep(11)
    assert table_id not in services.read_latencies._sorted
