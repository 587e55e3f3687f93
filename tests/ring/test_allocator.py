from random import Random

import pytest

from ringlab.ring.allocation.allocator import allocate
from ringlab.ring.allocation.large_rings import LargeRing
from ringlab.ring.allocation.loads import Loads
from ringlab.ring.allocation.replicated import balance_replicas
from ringlab.ring.replication import NetworkTopologyStrategy, Placement, SimpleStrategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN


def grow(racks, seed=0):
    members = []
    for number, rack in enumerate(racks):
        members.append(Member(f"n{number}", "dc1", rack, allocate(members, "dc1", rack, 16, 3, Random(seed))))
    return Ring(members)


@pytest.mark.parametrize("seed", range(5))
def test_three_default_nodes_own_what_cassandras_do(seed):
    ownership = Placement(grow("aaa", seed), SimpleStrategy(2)).ownership()
    assert [f"{share:.1%}" for share in ownership.values()] == ["64.7%", "59.3%", "76.0%"]


def test_fewer_racks_than_replicas_are_still_balanced():
    ownership = Placement(grow("ab" * 6), NetworkTopologyStrategy((("dc1", 3),))).ownership()
    assert list(ownership.values()) == pytest.approx([3 / 12] * 12, rel=0.15)


def test_a_clash_with_another_datacenter_moves_the_token_by_one():
    first = allocate([], "dc1", "a", 4, 3, Random(0))
    second = allocate([Member("n1", "dc1", "a", first)], "dc2", "a", 4, 3, Random(0))
    assert second == tuple(token + 1 for token in first)


@pytest.mark.parametrize("seed", range(200))
def test_any_ring_yields_as_many_free_tokens_as_asked_for(seed):
    random = Random(seed)
    cramped = [MIN_TOKEN, MIN_TOKEN + 1, -1, 0, 1, 2, MAX_TOKEN - 1, MAX_TOKEN]
    members = [
        Member(f"given{token}", "dc1", random.choice("ab"), (token,))
        for token in random.sample(cramped, random.randint(0, 8))
    ]
    for number in range(8):
        place = random.choice(["dc1", "dc1", "dc2"]), random.choice("abcd")
        count = random.choice([1, 2, 7, 16])
        tokens = allocate(members, *place, count, random.randint(1, 4), random)
        assert len(set(tokens) - set(Ring(members).tokens)) == len(tokens) == count
        assert all(MIN_TOKEN < token <= MAX_TOKEN for token in tokens)
        members.append(Member(f"n{number}", *place, tokens))


def random_ring(random):
    """The arguments of `balance_replicas`. Evenly spaced tokens give ties, and cramped ones test the wrap."""
    factor, size = random.randint(2, 4), random.randint(8, 60)
    tokens = random.choice(
        [
            [random.randint(MIN_TOKEN, MAX_TOKEN) for _ in range(size)],
            [MIN_TOKEN + number * 2**59 for number in range(32)],
            [MIN_TOKEN, MAX_TOKEN, *random.sample(range(-40, 40), size)],
            [MAX_TOKEN - number for number in random.sample(range(100), size)],
        ]
    )
    random.shuffle(tokens)
    names = [f"n{number}" for number in range(random.randint(5, min(20, len(tokens))))]
    owners = {token: names[number % len(names)] for number, token in enumerate(tokens)}
    if random.random() < 0.5:
        return owners, {name: name for name in names}, "", random.randint(1, 8), factor
    racks = {name: f"r{number % (factor + 1)}" for number, name in enumerate(names)}
    return owners, racks, "r1", random.randint(1, 8), factor


def test_numpy_gives_every_cost_to_the_last_bit():
    random = Random(0)
    for _ in range(200):
        *_, count, _ = ring = random_ring(random)
        plain, quick = Loads(*ring), LargeRing(*ring)
        assert list(quick.candidates) == list(plain.candidates)
        left = dict(enumerate(plain.candidates))
        for place in random.sample(list(left), count):
            costs = quick.costs(0.3)
            assert [costs[each] for each in left] == [plain.cost(token, 0.3) for token in left.values()]
            plain.insert(left[place])
            quick.insert(left.pop(place))


def test_numpy_chooses_the_queues_tokens_or_leaves_a_tie_to_it():
    random, ties = Random(1), 0
    for _ in range(300):
        ring = random_ring(random)
        chosen = LargeRing(*ring).choose()
        assert chosen in (None, balance_replicas(*ring))
        ties += chosen is None
    assert 20 < ties < 250
