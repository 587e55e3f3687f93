"""Checks a keyspace's `replication` option, and turns it into a strategy."""

from collections import Counter
from collections.abc import Container, Mapping

from ringlab.model.errors import ConfigurationError, InvalidRequest
from ringlab.model.types.numbers import parse_integer
from ringlab.ring.replication import NetworkTopologyStrategy, SimpleStrategy, Strategy
from ringlab.ring.ring import Ring

_PACKAGE = "org.apache.cassandra.locator."
_FACTOR = "replication_factor"


def strategy_of(
    keyspace: str, option: Mapping[str, str], previous: Mapping[str, str], ring: Ring
) -> Strategy:
    """Returns the strategy that an option asks for. After ALTER, it may inherit factors from `previous`."""
    if "class" not in option:
        raise ConfigurationError("Missing replication strategy class")
    full_name = option["class"] if "." in option["class"] else _PACKAGE + option["class"]
    name = full_name.removeprefix(_PACKAGE)
    factors = {key: value for key, value in option.items() if key != "class"}
    inherited = {key: value for key, value in previous.items() if key != "class"}
    default = inherited.pop(_FACTOR, "1")

    def allow_only(keys: Container[str]) -> None:
        for key in factors:
            if key not in keys:
                raise ConfigurationError(
                    f"Unrecognized strategy option {{{key}}} passed to {name} for keyspace {keyspace}"
                )

    if name == "SimpleStrategy":
        factor = _factor(factors.get(_FACTOR, default))
        allow_only([_FACTOR])
        return SimpleStrategy(factor)
    if name == "NetworkTopologyStrategy":
        datacenters = _node_counts(ring)
        if not factors or _FACTOR in factors:
            everywhere = str(_factor(factors.pop(_FACTOR, default)))
            factors = dict.fromkeys(datacenters, everywhere) | inherited | factors
        factors = {datacenter: factor for datacenter, factor in factors.items() if factor != "0"}
        parsed = sorted((datacenter, _factor(factor)) for datacenter, factor in factors.items())
        if not parsed:
            raise ConfigurationError("Configuration for at least one datacenter must be present")
        allow_only(datacenters)
        return NetworkTopologyStrategy(tuple(parsed))
    if name == "LocalStrategy":
        raise InvalidRequest(
            "Unable to use given strategy class: LocalStrategy is reserved for internal use."
        )
    if name == "OldNetworkTopologyStrategy":
        raise ConfigurationError(
            "The support for the OldNetworkTopologyStrategy has been removed in C* version 4.0. "
            "The keyspace strategy should be switch to NetworkTopologyStrategy"
        )
    raise ConfigurationError(f"Unable to find replication strategy class '{full_name}'")


def replication_warnings(keyspace: str, strategy: Strategy, ring: Ring) -> list[str]:
    def too_high(factor: int, nodes: int) -> str:
        return (
            f"Your replication factor {factor} for keyspace {keyspace} "
            f"is higher than the number of nodes {nodes}"
        )

    counts = _node_counts(ring)
    if isinstance(strategy, SimpleStrategy):
        factor, nodes = strategy.replication_factor, counts.total()
        return [too_high(factor, nodes)] if 0 < nodes < factor else []
    return [
        f"{too_high(factor, counts[datacenter])} for datacenter {datacenter}"
        for datacenter, factor in strategy.factors
        if 0 < counts[datacenter] < factor
    ]


def _node_counts(ring: Ring) -> Counter[str]:
    return Counter(member.datacenter for member in ring.members.values())


def _factor(text: str) -> int:
    """Reads a factor such as `3`. The form `3/1`, which asks for a transient replica, is refused."""
    parts = text.split("/")
    if len(parts) > 2:
        raise ConfigurationError("Replication factor format is <replicas> or <replicas>/<transient>")
    numbers = []
    for part in parts:
        if (number := parse_integer(part, 32)) is None:
            raise ConfigurationError(f'For input string: "{part}"')
        numbers.append(number)
    if any(numbers[1:]):
        raise ConfigurationError("Transient replication is not enabled on this node")
    if numbers[0] < 0:
        raise ConfigurationError(f"Replication factor must be non-negative, found {numbers[0]}")
    return numbers[0]
