"""The order in which a coordinator prefers replicas."""

from collections.abc import Callable, Iterable

from ringlab.host.host import Host
from ringlab.node.membership.token_metadata import TokenMetadata


class Snitch:
    """Sorts the live nodes by how near they are to this one.

    Cassandra's dynamic snitch also scores peers by latency. This one only puts last those that refuse
    connections, so that reads do not wait for a killed node that gossip has not yet marked down.
    """

    def __init__(
        self, host: Host, topology: TokenMetadata, is_up: Callable[[str], bool], dynamic: bool
    ) -> None:
        self._topology = topology
        self._is_up = is_up
        # Takes a peer's name. With `dynamic_snitch` off, the state of connections is ignored.
        self.refuses_connections: Callable[[str], bool] = (
            host.transport.is_refusing if dynamic else lambda _: False
        )

    def sort_by_proximity(self, nodes: Iterable[str]) -> list[str]:
        """Returns the nodes that are up: this node first, then its rack, its datacenter and the rest."""
        local = self._topology.local.member

        def distance(name: str) -> tuple[bool, ...]:
            member, is_peer = self._topology.member(name), name != local.name
            refuses = is_peer and self.refuses_connections(name)
            return refuses, is_peer, member.datacenter != local.datacenter, member.rack != local.rack

        return sorted(filter(self._is_up, nodes), key=distance)
