"""The ring as one node knows it, and the ring that a change under way will leave."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import Placement, Strategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

WHOLE_RING = TokenRange(MIN_TOKEN, MAX_TOKEN)

ReplicaNames = tuple[str, ...]

# Simulated nodes with the same view share one ring and its placements.
_placement = lru_cache(maxsize=64)(Placement)
_ring = lru_cache(maxsize=8)(Ring)


class TokenMetadata:
    """Says which nodes replicate a token now, and which will do so after a node has joined or left."""

    def __init__(self, local: Endpoint, membership: Membership) -> None:
        self.local = local
        self.observers: list[Callable[[Membership], None]] = []  # Each is given the old membership.
        self._endpoints_ever: dict[str, Endpoint] = {}  # A request in flight may name a node that has left.
        self._adopt(membership)

    def change(self, membership: Membership) -> None:
        previous = self.membership
        self._adopt(membership)
        for observer in self.observers:
            observer(previous)

    def endpoint(self, name: str) -> Endpoint:
        return self._endpoints_ever[name]

    def member(self, name: str) -> Member:
        return self._endpoints_ever[name].member

    def placement(self, strategy: Strategy) -> Placement:
        return _placement(self.ring, strategy)

    def pending(self, strategy: Strategy, token: int) -> ReplicaNames:
        """Returns the extra nodes that get a token's writes, but no reads, while the topology changes."""
        if self._pending_ring is self.ring:
            return ()
        replicas = self.placement(strategy).replicas(token)
        return tuple(
            name for name in _placement(self._pending_ring, strategy).replicas(token) if name not in replicas
        )

    def final_replicas(self, strategy: Strategy, token: int) -> ReplicaNames:
        """Returns the replicas that the token will have once any change under way is complete."""
        ring = self.ring if self.membership.streamed else self._pending_ring
        return _placement(ring, strategy).replicas(token)

    def moves(self, strategy: Strategy) -> Iterator[tuple[TokenRange, ReplicaNames, ReplicaNames]]:
        """Yields every range, with its replicas now and after the change."""
        for span, now in self.placement(strategy).split(WHOLE_RING):
            for subrange, after in _placement(self._pending_ring, strategy).split(span):
                yield subrange, now, after

    def _adopt(self, membership: Membership) -> None:
        self.membership = membership
        self.endpoints = {endpoint.name: endpoint for endpoint in membership.endpoints}
        self._endpoints_ever |= self.endpoints
        self.ring = self._pending_ring = _ring(tuple(e.member for e in membership.serving().endpoints))
        if membership.is_changing:
            other = membership.before() if membership.streamed else membership.after()
            self._pending_ring = _ring(tuple(e.member for e in other.endpoints))
