"""How many replicas a consistency level needs, and which of them count."""

from collections.abc import Iterable

from ringlab.model.consistency import Consistency
from ringlab.model.errors import Unavailable
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.ring.replication import NetworkTopologyStrategy, Strategy

ANYWHERE = ""
_FIXED = {Consistency.ANY: 1, Consistency.ONE: 1, Consistency.TWO: 2, Consistency.THREE: 3}


class ReplicaRequirement:
    """Counted from the configured replication factor, even if the cluster has fewer nodes."""

    def __init__(
        self,
        consistency: Consistency,
        strategy: Strategy,
        topology: TokenMetadata,
        pending: Iterable[str] = (),
    ) -> None:
        """Each pending replica, dead or alive, raises the need by one: so it holds on both rings."""
        self.consistency = consistency
        self._topology = topology
        self._needs = block_for_by_dc(consistency, strategy, topology.local.member.datacenter)
        self._anywhere = ANYWHERE in self._needs
        for replica in pending:
            if self.counts(replica) and consistency is not Consistency.ANY:
                self._needs[self._place(replica)] += 1
        self.block_for = sum(self._needs.values())

    def counts(self, replica: str) -> bool:
        return self._place(replica) in self._needs

    def choose(self, replicas: Iterable[str]) -> list[str]:
        """The first replicas that each fill a need. The quota is met if there are `block_for` of them."""
        missing = dict(self._needs)
        chosen = []
        for replica in replicas:
            place = self._place(replica)
            if missing.get(place):
                missing[place] -= 1
                chosen.append(replica)
        return chosen

    def is_met_by(self, replicas: list[str]) -> bool:
        if len(replicas) < self.block_for:
            return False
        return self._anywhere or len(self.choose(replicas)) == self.block_for

    def divide(self, candidates: list[str]) -> tuple[list[str], list[str]]:
        """Those chosen, and the spares."""
        chosen = self.choose(candidates)
        return chosen, [name for name in candidates if name not in chosen]

    def require(self, alive: list[str]) -> None:
        places = [self._place(replica) for replica in alive]
        for place, required in self._needs.items():
            if (count := places.count(place)) < required:
                where = f" in DC {place}" if place and self.consistency is Consistency.EACH_QUORUM else ""
                message = f"Cannot achieve consistency level {self.consistency.name}{where}"
                raise Unavailable(message, self.consistency, required, count)

    def _place(self, replica: str) -> str:
        return ANYWHERE if self._anywhere else self._topology.member(replica).datacenter


def block_for_by_dc(consistency: Consistency, strategy: Strategy, local: str) -> dict[str, int]:
    """By datacenter, or all under `ANYWHERE`."""
    match consistency:
        case Consistency.LOCAL_ONE:
            return {local: 1}
        case Consistency.LOCAL_QUORUM | Consistency.LOCAL_SERIAL:
            return {local: strategy.factor_in(local) // 2 + 1}
        case Consistency.EACH_QUORUM if isinstance(strategy, NetworkTopologyStrategy) and strategy.factors:
            return {datacenter: factor // 2 + 1 for datacenter, factor in strategy.factors}
        case Consistency.QUORUM | Consistency.EACH_QUORUM | Consistency.SERIAL:
            return {ANYWHERE: strategy.replication_factor // 2 + 1}
        case Consistency.ALL:
            return {ANYWHERE: max(strategy.replication_factor, 1)}
    return {ANYWHERE: _FIXED[consistency]}
