"""Token allocation for several replicas: greedily take the midpoints that best even out the load."""

from collections.abc import Mapping

from ringlab.ring.allocation.java import TokenQueue
from ringlab.ring.allocation.loads import Loads

_MANY_TOKENS = 256  # A smaller ring is not worth the import of numpy.


def balance_replicas(
    owners: Mapping[int, str], groups: Mapping[str, str], group: str, count: int, replication_factor: int
) -> list[int]:
    """Chooses `count` tokens for a newcomer to `group`, given each token's node and each node's group.

    The ring must have at least `count` tokens and `replication_factor` groups.
    """
    if len(owners) >= _MANY_TOKENS:
        from ringlab.ring.allocation.large_rings import LargeRing

        if chosen := LargeRing(owners, groups, group, count, replication_factor).choose():
            return chosen

    ring = Loads(owners, groups, group, count, replication_factor)
    queue = TokenQueue()
    for token in ring.candidates:
        queue.push(ring.cost(token, 1 / count), token)

    chosen = []
    while queue and len(chosen) < count:
        token = queue.pop()
        # Earlier choices have made the queued costs stale. Only the best candidate's is recomputed.
        cost = ring.cost(token, (len(chosen) + 1) / count)
        if queue and cost > queue.least_cost:
            queue.push(cost, token)
        else:
            ring.insert(token)
            chosen.append(token)
    return chosen
