"""Cassandra's own answers, from recorded.txt: tokens of keys, allocated tokens and the order of replicas."""

from pathlib import Path
from random import Random

import pytest

from ringlab.ring.allocation.allocator import allocate
from ringlab.ring.replication import NetworkTopologyStrategy, Placement
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import token_of


def read_recording():
    keys, rings = [], {}
    for line in Path(__file__).with_name("recorded.txt").read_text().splitlines()[1:]:
        question, _, answer = line.rpartition(" =")
        verb, *words = question.split()
        if verb == "token":
            keys.append((bytes.fromhex(words[0]), int(answer)))
        elif verb == "clear":
            ring = rings[words[0]] = {"join": [], "replicas": []}
        else:
            ring[verb].append((words, answer.split()))
    return keys, rings


KEYS, RINGS = read_recording()


def members_of(name):
    return [
        Member(str(number), datacenter, rack, tuple(map(int, tokens)))
        for number, ((datacenter, rack, *_), tokens) in enumerate(RINGS[name]["join"])
    ]


def test_keys_hash_to_cassandras_tokens():
    assert [(key, token_of(key)) for key, _ in KEYS] == KEYS


@pytest.mark.parametrize("name", RINGS)
def test_each_node_is_allocated_cassandras_tokens(name):
    members = members_of(name)
    for number, ((datacenter, rack, num_tokens, factor, _), _) in enumerate(RINGS[name]["join"]):
        tokens = allocate(members[:number], datacenter, rack, int(num_tokens), int(factor), Random(number))
        assert tokens == members[number].tokens, f"node {number}"


@pytest.mark.parametrize("name", RINGS)
def test_replicas_come_in_cassandras_order(name):
    ring = Ring(members_of(name))
    for (token, *options), replicas in RINGS[name]["replicas"]:
        factors = tuple((datacenter, int(factor)) for datacenter, factor in (o.split("=") for o in options))
        assert Placement(ring, NetworkTopologyStrategy(factors)).replicas(int(token)) == tuple(replicas)
