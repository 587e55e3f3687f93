from random import Random
from types import SimpleNamespace

import pytest
from cassandra import metadata

from ringlab.ring.allocation.allocator import random_token
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import NetworkTopologyStrategy, Placement, SimpleStrategy, Verdict
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

SEEDS = range(60)


def random_ring(random, nodes=None, num_tokens=None):
    datacenters, racks = random.randint(1, 3), random.randint(1, 4)
    return Ring(
        Member(
            f"n{number}",
            f"dc{random.randrange(datacenters)}",
            f"rack{random.randrange(racks)}",
            tuple(random_token(random) for _ in range(num_tokens or random.randint(1, 12))),
        )
        for number in range(nodes or random.randint(1, 16))
    )


def random_factors(random):
    return tuple((f"dc{number}", random.randint(0, 5)) for number in range(random.randint(1, 4)))


def drivers_replicas(ring, strategy):
    class Host(SimpleNamespace):
        __hash__ = object.__hash__

    hosts = {name: Host(**vars(member)) for name, member in ring.members.items()}
    owners = {token: hosts[owner.name] for token, owner in zip(ring.tokens, ring.owners, strict=True)}
    replicas = strategy.make_token_replica_map(owners, ring.tokens)
    return {token: tuple(host.name for host in replicas[token]) for token in ring.tokens}


def line_of(*racks):
    """Nodes n1, n2, ... at tokens 10, 20, ..."""
    return Ring(Member(f"n{n}", "dc1", rack, (10 * n,)) for n, rack in enumerate(racks, start=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_simple_strategy_agrees_with_the_driver(seed):
    random = Random(seed)
    ring, factor = random_ring(random), random.randint(1, 6)
    placement = Placement(ring, SimpleStrategy(factor))
    expected = drivers_replicas(ring, metadata.SimpleStrategy({"replication_factor": str(factor)}))
    assert {token: placement.replicas(token) for token in ring.tokens} == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_network_topology_strategy_names_the_drivers_nodes(seed):
    # The driver orders them by datacenter and rack; test_recorded.py checks Cassandra's order.
    random = Random(seed)
    ring, factors = random_ring(random), random_factors(random)
    placement = Placement(ring, NetworkTopologyStrategy(factors))
    expected = drivers_replicas(ring, metadata.NetworkTopologyStrategy({dc: str(n) for dc, n in factors}))
    for token in ring.tokens:
        # With two replicas more than racks, the driver can list a node twice and so miss another.
        replicas = placement.replicas(token)
        assert len(set(replicas)) == len(replicas)
        assert set(replicas) >= set(expected[token])
        if len(set(expected[token])) == len(expected[token]):
            assert set(replicas) == set(expected[token])


@pytest.mark.parametrize("seed", SEEDS)
def test_earlier_answers_do_not_change_later_ones(seed):
    random = Random(seed)
    ring, strategy = random_ring(random), NetworkTopologyStrategy(random_factors(random))
    placement = Placement(ring, strategy)
    for index in random.sample(range(len(ring.tokens)), len(ring.tokens)):
        walk = strategy.walk(ring, ring.owners[index:] + ring.owners[:index])
        taken = tuple(member.name for member, verdict in walk if verdict.name.startswith("TAKEN"))
        assert placement.replicas(ring.tokens[index]) == taken


def test_a_token_belongs_to_the_next_node_clockwise():
    placement = Placement(line_of("a", "a", "a"), SimpleStrategy(1))
    owners = [placement.replicas(token)[0] for token in (MIN_TOKEN, 10, 11, 30, 31, MAX_TOKEN)]
    assert owners == ["n1", "n1", "n2", "n3", "n1", "n1"]


def test_the_walk_says_why_it_took_or_skipped_each_node():
    ring = line_of("a", "a", "a", "b", "b")
    n1, n2, n3, n4, n5 = ring.owners
    elsewhere = Member("n6", "dc2", "a", (60,))
    walk = NetworkTopologyStrategy((("dc1", 3),)).walk(ring, [n1, n1, elsewhere, n2, n3, n4, n5])
    assert list(walk) == [
        (n1, Verdict.TAKEN),
        (n1, Verdict.ALREADY_A_REPLICA),
        (elsewhere, Verdict.DATACENTER_FULL),
        (n2, Verdict.TAKEN_IN_USED_RACK),
        (n3, Verdict.RACK_USED),
        (n4, Verdict.TAKEN),
    ]


def test_factors():
    strategy = NetworkTopologyStrategy((("dc1", 3), ("dc2", 2)))
    assert (strategy.replication_factor, strategy.factor_in("dc2"), strategy.factor_in("dc3")) == (5, 2, 0)
    assert SimpleStrategy(3).factor_in("anywhere") == 3


@pytest.mark.parametrize(
    ("span", "pieces"),
    [
        ((MIN_TOKEN, MAX_TOKEN), [(MIN_TOKEN, 10, "n1"), (10, 20, "n2"), (20, MAX_TOKEN, "n1")]),
        ((10, 20), [(10, 20, "n2")]),
        ((9, 11), [(9, 10, "n1"), (10, 11, "n2")]),
        ((12, 13), [(12, 13, "n2")]),
        ((20, 21), [(20, 21, "n1")]),
    ],
)
def test_split_cuts_at_ring_tokens(span, pieces):
    split = Placement(line_of("a", "a"), SimpleStrategy(1)).split(TokenRange(*span))
    assert [(*piece, *replicas) for piece, replicas in split] == pieces


def test_tokens_at_the_very_ends_make_no_empty_piece():
    ring = Ring([Member("n1", "dc1", "a", (MIN_TOKEN,)), Member("n2", "dc1", "a", (MAX_TOKEN,))])
    whole = TokenRange(MIN_TOKEN, MAX_TOKEN)
    assert list(Placement(ring, SimpleStrategy(1)).split(whole)) == [(whole, ("n2",))]


def test_a_node_without_tokens_holds_nothing():
    ring = Ring([Member("n1", "dc1", "a", (0,)), Member("n2", "dc1", "b", ())])
    assert Placement(ring, NetworkTopologyStrategy((("dc1", 2),))).ownership() == {"n1": 1, "n2": 0}
    assert Placement(Ring([]), SimpleStrategy(3)).replicas(0) == ()


def test_a_token_has_one_owner():
    with pytest.raises(ValueError, match="claimed twice"):
        Ring([Member("n1", "dc1", "a", (0,)), Member("n2", "dc1", "a", (0,))])


def test_ownership_of_a_thousand_nodes_with_a_lone_node_in_one_rack():
    crowd = [Member(m.name, "dc1", "a", m.tokens) for m in random_ring(Random(0), 999, 16).members.values()]
    ring = Ring([*crowd, Member("lone", "dc1", "b", tuple(n << 58 for n in range(-16, 16, 2)))])
    ownership = Placement(ring, NetworkTopologyStrategy((("dc1", 3),))).ownership()
    assert ownership["lone"] == pytest.approx(1)
    assert sum(ownership.values()) == pytest.approx(3)
