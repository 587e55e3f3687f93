"""Gives every node of a new cluster its tokens, the same ones on every run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

from ringlab.ring.allocation.allocator import allocate, random_token
from ringlab.ring.ring import Member
from ringlab.util.garbage import rare_collections

# The allocator examines the whole ring for every node. Past this size, further nodes draw random tokens,
# as Cassandra's nodes do with the allocator off.
MAX_BALANCED_NODES = 100
MAX_BALANCED_TOKENS = 2048


def with_tokens(members: Sequence[Member], num_tokens: int, replication_factor: int) -> tuple[Member, ...]:
    """Returns the members in the same order, with tokens for those that had none."""
    return _with_tokens(tuple(members), num_tokens, replication_factor)


@lru_cache(maxsize=8)  # Tests and loops over seeds build the same cluster again and again.
@rare_collections()
def _with_tokens(members: tuple[Member, ...], num_tokens: int, replication_factor: int) -> tuple[Member, ...]:
    random = Random(0)
    joined = {member.name: member for member in members if member.tokens}
    claimed = {token for member in members for token in member.tokens}
    for member in _join_order([member for member in members if not member.tokens]):
        if len(joined) < MAX_BALANCED_NODES and len(claimed) < MAX_BALANCED_TOKENS:
            datacenter, rack = member.datacenter, member.rack
            tokens = allocate(joined.values(), datacenter, rack, num_tokens, replication_factor, random)
        else:
            tokens = draw(num_tokens, claimed, random)
        claimed.update(tokens)
        joined[member.name] = replace(member, tokens=tokens)
    return tuple(joined[member.name] for member in members)


def _join_order(members: Sequence[Member]) -> list[Member]:
    """Takes one node from each rack in turn, because the allocator respects only racks that it has seen."""
    seen: Counter[tuple[str, str]] = Counter()
    turn = {}
    for member in members:
        seen[member.datacenter, member.rack] += 1
        turn[member.name] = seen[member.datacenter, member.rack]
    return sorted(members, key=lambda member: turn[member.name])


def draw(count: int, claimed: set[int], random: Random) -> tuple[int, ...]:
    tokens: set[int] = set()
    while len(tokens) < count:
        if (token := random_token(random)) not in claimed:
            tokens.add(token)
    return tuple(sorted(tokens))
