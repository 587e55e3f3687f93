"""The ring as one node knows it."""

from collections.abc import Iterable
from functools import lru_cache

from ringlab.model.endpoint import Endpoint
from ringlab.ring.replication import Placement, Strategy
from ringlab.ring.topology import Member, Ring

# Simulated nodes with the same view share one ring and its placements.
_ring = lru_cache(maxsize=8)(Ring)
_placement = lru_cache(maxsize=64)(Placement)


class Topology:
    def __init__(self, local: Endpoint, endpoints: Iterable[Endpoint]) -> None:
        self.local = local
        self.endpoints = {endpoint.name: endpoint for endpoint in endpoints}
        self._ring: Ring | None = None

    @property
    def ring(self) -> Ring:
        if self._ring is None:
            self._ring = _ring(tuple(endpoint.member for endpoint in self.endpoints.values()))
        return self._ring

    def placement(self, strategy: Strategy) -> Placement:
        return _placement(self.ring, strategy)

    def member(self, name: str) -> Member:
        return self.endpoints[name].member
