"""The ring as one node knows it, and the rings that the changes under way will leave."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.membership import DEPARTING, GONE, Membership, RingEntry, Status
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import Placement, Strategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

WHOLE_RING = TokenRange(MIN_TOKEN, MAX_TOKEN)

ReplicaNames = tuple[str, ...]

# Simulated nodes with the same view share one ring and its placements.
_placement = lru_cache(maxsize=64)(Placement)


class TokenMetadata:
    """Says which nodes replicate a token now, and which will do so after nodes have joined, left or moved."""

    def __init__(self, local: Endpoint) -> None:
        self.local = local
        self.observers: list[Callable[[Membership], None]] = []  # Each is given the old membership.
        self._endpoints_ever = {local.name: local}  # A request in flight may name a node that has left.
        self._forgotten: frozenset[str] = frozenset()
        self._adopt(Membership())

    @property
    def own(self) -> RingEntry:
        return self.membership.entries[self.local.name]

    @property
    def has_left(self) -> bool:
        return self.membership.status(self.local.name) in GONE

    def change(self, membership: Membership) -> None:
        previous = self.membership
        self._adopt(membership)
        for observer in self.observers:
            observer(previous)

    def forget(self, silent: frozenset[str]) -> None:
        """Acts as if these nodes, which own no tokens, were not there. Each call replaces the last."""
        if silent != self._forgotten:
            self._forgotten = silent
            self.change(self.membership)

    def endpoint(self, name: str) -> Endpoint:
        return self._endpoints_ever[name]

    def member(self, name: str) -> Member:
        return self._endpoints_ever[name].member

    def placement(self, strategy: Strategy) -> Placement:
        return _placement(self.ring, strategy)

    def pending(self, strategy: Strategy, token: int) -> ReplicaNames:
        """Returns the extra nodes that get a token's writes, but no reads, while the topology changes."""
        if not self._pending_rings:
            return ()
        replicas = self.placement(strategy).replicas(token)
        future = (name for ring in self._pending_rings for name in _placement(ring, strategy).replicas(token))
        return tuple(dict.fromkeys(name for name in future if name not in replicas))

    def final_replicas(self, strategy: Strategy, token: int) -> ReplicaNames:
        """Returns the replicas that the token will have once the changes under way are complete."""
        return _placement(self._final_ring, strategy).replicas(token)

    def final_ranges(self, strategy: Strategy) -> list[TokenRange]:
        """Returns the ranges that this node will replicate once the changes under way are complete."""
        if not self._final_ring.members:
            return []
        spans = _placement(self._final_ring, strategy).split(WHOLE_RING)
        return [span for span, replicas in spans if self.local.name in replicas]

    def moves(
        self, strategy: Strategy, after: Ring
    ) -> Iterator[tuple[TokenRange, ReplicaNames, ReplicaNames]]:
        """Yields every range, with its replicas now and in the ring `after`."""
        for span, now in self.placement(strategy).split(WHOLE_RING):
            for subrange, later in _placement(after, strategy).split(span):
                yield subrange, now, later

    def _adopt(self, membership: Membership) -> None:
        self.membership = membership
        self.endpoints = membership.by_name
        self._endpoints_ever |= self.endpoints
        self.local = self._endpoints_ever[self.local.name]
        if self._forgotten:
            silent = self._forgotten - membership.ring.members.keys()
            self.endpoints = {name: each for name, each in self.endpoints.items() if name not in silent}
        self.changes = [each for each in membership.changes if each.name in self.endpoints]
        self.ring = membership.ring
        self._pending_rings, self._final_ring = _futures(membership, tuple(self.changes))


@lru_cache(maxsize=8)
def _futures(membership: Membership, changes: tuple[RingEntry, ...]) -> tuple[list[Ring], Ring]:
    """Returns the rings that may come next, and the one that all the changes together will leave.

    Changes may end in any order. So, as in Cassandra, each node that joins or moves is placed by itself in
    the ring that the leaving nodes will leave.
    """
    leaving = [each for each in changes if each.status in DEPARTING]
    arriving = [each for each in changes if each.status in (Status.JOINING, Status.MOVING)]
    rings = [membership.ring_after([*leaving, each]) for each in arriving]
    if leaving:
        rings.append(membership.ring_after(leaving))
    return rings, membership.ring_after([*leaving, *arriving]) if changes else membership.ring
