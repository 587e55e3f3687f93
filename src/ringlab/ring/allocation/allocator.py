"""Chooses a joining node's tokens, as Cassandra does with `allocate_tokens_for_local_replication_factor`.

Cassandra refuses a node whose datacenter has several racks, but fewer than the replication factor. ringlab
places such a node as if there were one rack.
"""

from collections.abc import Iterable
from random import Random

from ringlab.ring.allocation.arithmetic import cut_widest
from ringlab.ring.allocation.replicated import balance_replicas
from ringlab.ring.allocation.unreplicated import take_from_largest
from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN


def allocate(
    members: Iterable[Member],
    datacenter: str,
    rack: str,
    num_tokens: int,
    replication_factor: int,
    random: Random,
) -> tuple[int, ...]:
    """Returns the sorted tokens of a node that joins `members`. Only a datacenter's first token is random."""
    members = [member for member in members if member.tokens]
    peers = [member for member in members if member.datacenter == datacenter]
    racks = {peer.rack for peer in peers}
    # The first node of a rack is placed without regard to racks.
    rack_count = len(racks) if rack in racks else 1

    if rack_count == replication_factor > 1:
        # Each rack holds exactly one replica of everything, so it can be balanced as a ring of its own.
        peers = [peer for peer in peers if peer.rack == rack]
        replication_factor = 1
    owners = {token: peer.name for peer in peers for token in peer.tokens}

    if not owners:
        first = random_token(random)
        tokens = [first, *cut_widest([first], num_tokens - 1, seed=0)]
    elif len(peers) < replication_factor or len(owners) < num_tokens:
        tokens = cut_widest(owners, num_tokens, seed=len(owners))
    elif replication_factor == 1:
        tokens = take_from_largest(owners, num_tokens)
    elif rack_count > replication_factor:
        groups = {peer.name: peer.rack for peer in peers}
        tokens = balance_replicas(owners, groups, rack, num_tokens, replication_factor)
    else:
        groups = {peer.name: peer.name for peer in peers}
        tokens = balance_replicas(owners, groups, "", num_tokens, replication_factor)

    # If the peers have few tokens, they may not have had enough ranges to split.
    tokens += cut_widest([*owners, *tokens], num_tokens - len(tokens), seed=len(owners))
    return _unclaimed(tokens, {token for member in members for token in member.tokens})


def random_token(random: Random) -> int:
    return random.randint(MIN_TOKEN + 1, MAX_TOKEN)


def _unclaimed(wanted: Iterable[int], claimed: set[int]) -> tuple[int, ...]:
    """Moves each token clockwise until it is free. The allocators see only one datacenter or rack."""
    tokens = []
    for token in wanted:
        while token in claimed or token == MIN_TOKEN:
            token = token + 1 if token < MAX_TOKEN else MIN_TOKEN
        claimed.add(token)
        tokens.append(token)
    return tuple(sorted(tokens))
