"""Each sum is checked against a slow and obvious way to the same number."""

from collections import Counter
from itertools import combinations
from math import lcm
from random import Random
from statistics import fmean
from types import SimpleNamespace

import pytest
from cassandra import metadata

from ringlab import Simulation
from ringlab.model.consistency import Consistency
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.placement import Layout, availability, failures, movement
from ringlab.placement.layout import where_in
from ringlab.ring.replication import SimpleStrategy
from ringlab.util.user_errors import UsageError


def random_layout(seed):
    random = Random(seed)
    datacenters = {
        f"dc{d}": {f"rack{r}": random.randint(1, 2) for r in range(random.randint(1, 3))}
        for d in range(random.randint(1, 2))
    }
    factors = ",".join(f"{name}={random.randint(1, 3)}" for name in datacenters)
    layout = Layout.build(
        random.choice([factors, factors, "simple:3"]), datacenters=datacenters, num_tokens=1
    )
    return layout.reallocate(random.randint(1, 3), "random", seed)


def served(layout, answer, down):
    """As a coordinator decides it, range by range."""
    local = SimpleNamespace(member=SimpleNamespace(datacenter=answer.datacenter))
    topology = SimpleNamespace(local=local, member=layout.placement.ring.members.get)
    quota = ReplicaRequirement(Consistency[answer.level], layout.strategy, topology)
    return sum(
        owned.share
        for owned in layout.ownership.ranges
        if len(quota.choose(name for name in owned.replicas if name not in down)) == quota.block_for
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_k_nodes_agrees_with_trying_every_set(seed):
    layout = random_layout(seed)
    names = [member.name for member in layout.members]
    count = min(len(names), seed % 4 + 1)
    for answer in availability(layout, fail_any=count):
        shares = [served(layout, answer, down) for down in combinations(names, count)]
        assert (answer.exact, len(answer.down)) == (True, count)
        assert (answer.worst, answer.mean) == pytest.approx((min(shares), fmean(shares)))
        assert served(layout, answer, answer.down) == pytest.approx(answer.worst)


@pytest.mark.parametrize("seed", range(5))
def test_a_search_that_is_cut_short_brackets_the_truth(seed, monkeypatch):
    layout = Layout.build(3, nodes=14).reallocate(8, "random", seed)
    truths = availability(layout, fail_any=4)
    monkeypatch.setattr(failures, "_SEARCH_STEPS", 200)
    bounds = availability(layout, fail_any=4)
    assert all(truth.exact for truth in truths)
    assert not all(bound.exact for bound in bounds)
    for truth, bound in zip(truths, bounds, strict=True):
        assert bound.floor <= truth.worst <= bound.worst
        assert bound.mean == truth.mean


@pytest.mark.parametrize("seed", range(10))
def test_racks_and_named_nodes(seed):
    layout = random_layout(seed)
    racks = [f"{rack.datacenter}/{rack.rack}" for rack in layout.ownership.racks]
    for answer in availability(layout, fail_any="rack"):
        shares = [served(layout, answer, layout.named(rack)) for rack in racks]
        assert (answer.worst, answer.mean) == pytest.approx((min(shares), fmean(shares)))
    for answer in availability(layout, ["n1", racks[-1]]):
        assert answer.worst == pytest.approx(served(layout, answer, layout.named("n1", racks[-1])))


def test_losing_a_datacenter_leaves_the_others_local_quorum():
    layout = Layout.build(3, datacenters={"east": {"a": 3}, "west": {"a": 3}})
    shares = {(a.level, a.datacenter): a.worst for a in availability(layout, "west")}
    assert [shares["LOCAL_QUORUM", "east"], shares["LOCAL_ONE", "west"], shares["QUORUM", None]] == [1, 0, 0]


def test_a_node_halfway_along_a_range_takes_half_of_it():
    before = Layout.build(1, nodes=2, tokens={"n1": [0], "n2": [-(2**63)]})
    after = Layout.build(1, nodes=3, tokens={"n1": [0], "n2": [-(2**63)], "n3": [2**62]})
    moves = movement(before, after)
    assert [(flow.source, flow.target, flow.share) for flow in moves.flows] == [("n2", "n3", 0.25)]
    assert (moves.moved, moves.moved_by_modulo) == pytest.approx((1 / 4, 2 / 3))


def by_modulo(layout, number):
    held = set()
    simple = isinstance(layout.strategy, SimpleStrategy)
    for datacenter in [""] if simple else layout.datacenters:
        names = [member.name for member in layout.members if simple or member.datacenter == datacenter]
        held |= {names[(number + n) % len(names)] for n in range(layout.strategy.factor_in(datacenter))}
    return held


@pytest.mark.parametrize("seed", range(24))
def test_flows_account_for_the_change_in_ownership(seed):
    before = random_layout(seed)
    after = before.add(seed % 3 + 1)
    after = [after, after.remove("n1"), after.with_racks(2), after.with_replication(2)][seed % 4]
    moves = movement(before, after)
    shares = Counter({node.name: node.effective for node in before.ownership.nodes})
    for flow in moves.flows:
        shares[flow.source] -= flow.share
        shares[flow.target] += flow.share
    assert [shares[n.name] for n in after.ownership.nodes] == pytest.approx(
        [n.effective for n in after.ownership.nodes]
    )
    sizes = [each.nodes for layout in (before, after) for each in layout.ownership.datacenters]
    hashes = range(lcm(*sizes, len(before.members), len(after.members)))
    moved = [len(by_modulo(after, h) - by_modulo(before, h)) / len(by_modulo(after, h)) for h in hashes]
    assert moves.moved_by_modulo == pytest.approx(fmean(moved))


@pytest.mark.parametrize("seed", range(40))
def test_keys_land_where_the_drivers_token_map_says(seed):
    class Host(SimpleNamespace):
        __hash__ = object.__hash__

    layout, random = random_layout(seed), Random(seed)
    if isinstance(layout.strategy, SimpleStrategy):
        options = ("SimpleStrategy", {"replication_factor": "3"})
    else:
        # The driver miscounts where there are two replicas more than racks.
        racks = layout.placement.ring.rack_counts
        factors = {name: str(min(factor, racks[name] + 1)) for name, factor in layout.strategy.factors}
        layout = layout.with_replication(",".join(map("=".join, factors.items())))
        options = ("NetworkTopologyStrategy", factors)
    driver = metadata.Metadata()
    driver.keyspaces["k"] = metadata.KeyspaceMetadata("k", True, *options)
    tokens = {Host(**vars(member)): list(map(str, member.tokens)) for member in layout.members}
    driver.rebuild_token_map("Murmur3Partitioner", tokens)
    for _ in range(20):
        key = random.randbytes(random.randint(1, 40))
        found = layout.where(key, types="blob")
        assert found.token in found.range
        assert set(found.replicas) == {host.name for host in driver.get_replicas("k", key)}


def test_a_plan_foretells_what_the_cluster_does():
    with Simulation(datacenters={"dc1": {"a": 2, "b": 2}}, num_tokens=4) as cluster:
        cluster.execute("CREATE KEYSPACE k WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 2}")
        cluster.execute("CREATE TABLE k.t (id int PRIMARY KEY)")
        planned = Layout.of(cluster).add(1, "a")
        cluster.add(rack="a")
        assert Layout.of(cluster, "K").members == planned.members
        for key in range(10):
            assert where_in(cluster, "k.t", key) == planned.where(key, types="int")
            assert list(planned.where(key, types="int").replicas) == cluster.where("k.t", key).replicas
        cluster.execute("CREATE KEYSPACE j WITH replication = {'class': 'SimpleStrategy'}")
        with pytest.raises(UsageError, match="replicate differently"):
            Layout.of(cluster)


def test_the_walk_gives_its_reasons():
    datacenters = {"dc1": {"a": 3, "b": 1}, "dc2": {"a": 1}}
    tokens = {"n1": [1, 2], "n5": [3], "n2": [4], "n3": [5], "n4": [6]}
    steps = Layout.build("dc1=3", datacenters=datacenters, tokens=tokens).where("ada").steps
    assert [(step.node, step.taken, step.why) for step in steps] == [
        ("n1", True, "It has the first token at or after the key's."),
        ("n1", False, "It is already a replica."),
        ("n5", False, "The keyspace keeps no replica in dc2."),
        ("n2", True, "Replica 2 of 3 in dc1, which has only 2 racks: a repeats."),
        ("n3", False, "a already has n1, n2, and another rack has no replica yet."),
        ("n4", True, "Replica 3 of 3 in dc1: b has none yet."),
    ]


def test_the_allocator_balances_better_than_chance():
    layout = Layout.build(3, nodes=12)
    balanced, random = (
        layout.reallocate(8, name).ownership.datacenters[0] for name in ("balanced", "random")
    )
    assert balanced.imbalance < 1.1 < random.imbalance


def test_the_name_of_a_node_that_left_is_not_given_again():
    assert [m.name for m in Layout.build(nodes=3).remove("n3").add().members] == ["n1", "n2", "n4"]
