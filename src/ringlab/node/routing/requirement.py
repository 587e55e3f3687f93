"""How many replicas a consistency level needs, and which of them count."""

from collections.abc import Iterable

from ringlab.model.consistency import ANYWHERE, Consistency, block_for_by_dc
from ringlab.model.errors import Unavailable
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.ring.replication import Strategy


class ReplicaRequirement:
    """The replicas that must answer a request, at one consistency level, as this coordinator sees them.

    The numbers come from the configured replication factor, even if the cluster has fewer nodes.
    """

    def __init__(
        self,
        consistency: Consistency,
        strategy: Strategy,
        topology: TokenMetadata,
        pending: Iterable[str] = (),
    ) -> None:
        """A pending replica is one that is about to gain the key. Each, dead or alive, raises `block_for`.

        A write then meets its level both before and after the ring changes.
        """
        self.consistency = consistency
        self._topology = topology
        self._block_for_by_dc = block_for_by_dc(consistency, strategy, topology.local.member.datacenter)
        self._anywhere = ANYWHERE in self._block_for_by_dc
        for replica in pending:
            if self.counts(replica) and consistency is not Consistency.ANY:
                self._block_for_by_dc[self._datacenter(replica)] += 1
        self.block_for = sum(self._block_for_by_dc.values())

    def counts(self, replica: str) -> bool:
        """Whether the replica's answer counts. At a LOCAL level, one from another datacenter does not."""
        return self._datacenter(replica) in self._block_for_by_dc

    def choose(self, replicas: Iterable[str]) -> list[str]:
        """Returns the first replicas that meet the level, or fewer than `block_for` if they cannot."""
        missing = dict(self._block_for_by_dc)
        chosen = []
        for replica in replicas:
            datacenter = self._datacenter(replica)
            if missing.get(datacenter):
                missing[datacenter] -= 1
                chosen.append(replica)
        return chosen

    def is_met_by(self, replicas: list[str]) -> bool:
        if len(replicas) < self.block_for:
            return False
        return self._anywhere or len(self.choose(replicas)) == self.block_for

    def require(self, alive: list[str]) -> None:
        """Raises Unavailable unless these replicas are enough."""
        datacenters = [self._datacenter(replica) for replica in alive]
        for datacenter, required in self._block_for_by_dc.items():
            if (count := datacenters.count(datacenter)) < required:
                names_dc = datacenter and self.consistency is Consistency.EACH_QUORUM
                where = f" in DC {datacenter}" if names_dc else ""
                message = f"Cannot achieve consistency level {self.consistency.name}{where}"
                raise Unavailable(message, self.consistency, required, count)

    def _datacenter(self, replica: str) -> str:
        return ANYWHERE if self._anywhere else self._topology.member(replica).datacenter
