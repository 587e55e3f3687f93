"""Consistency levels, and how many replicas each of them waits for."""

from enum import IntEnum

from ringlab.ring.replication import NetworkTopologyStrategy, Strategy


class Consistency(IntEnum):
    """How many replicas must answer a request. The numbers are those of the native protocol."""

    ANY = 0
    ONE = 1
    TWO = 2
    THREE = 3
    QUORUM = 4
    ALL = 5
    LOCAL_QUORUM = 6
    EACH_QUORUM = 7
    SERIAL = 8
    LOCAL_SERIAL = 9
    LOCAL_ONE = 10


ANYWHERE = ""  # Stands for the datacenter at a level that counts the replicas of all datacenters together.
_FIXED = {Consistency.ANY: 1, Consistency.ONE: 1, Consistency.TWO: 2, Consistency.THREE: 3}


def block_for_by_dc(consistency: Consistency, strategy: Strategy, local: str) -> dict[str, int]:
    """How many replicas must answer in each datacenter. `local` is the coordinator's datacenter."""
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
