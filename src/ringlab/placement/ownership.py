"""Who holds how much of the ring."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.ring.replication import Placement, Strategy
from ringlab.ring.ring import Member, Ring


@dataclass(frozen=True)
class OwnedRange:
    """The tokens in (left, right]."""

    left: int
    right: int
    share: float
    owner: str  # The node whose token ends the range. It is no replica if its datacenter keeps none.
    replicas: tuple[str, ...]


@dataclass(frozen=True)
class NodeShare:
    name: str
    datacenter: str
    rack: str
    tokens: int
    primary: float  # The ranges that end at its tokens.
    effective: float  # The ranges it holds a replica of, as `nodetool status KEYSPACE` shows.


@dataclass(frozen=True)
class GroupShare:
    """A rack, or with no rack a datacenter. Shares add up, so three replicas of everything are 3.0."""

    datacenter: str
    rack: str | None
    nodes: int
    tokens: int
    primary: float
    effective: float
    imbalance: float  # The fullest node over the mean. 1.0 is even.


@dataclass(frozen=True)
class Ownership:
    nodes: tuple[NodeShare, ...]
    racks: tuple[GroupShare, ...]
    datacenters: tuple[GroupShare, ...]
    ranges: tuple[OwnedRange, ...]  # By token. The first one wraps.


def summarise(members: Iterable[Member], strategy: Strategy) -> Ownership:
    return ownership_of(Placement(Ring(members), strategy))


def ownership_of(placement: Placement) -> Ownership:
    ring = placement.ring
    ranges = tuple(
        OwnedRange(span.left, span.right, span.fraction, owner.name, placement.replicas(span.right))
        for span, owner in zip(ring.ranges(), ring.owners, strict=True)
    )
    primary = dict.fromkeys(ring.members, 0.0)
    for owned in ranges:
        primary[owned.owner] += owned.share
    effective = placement.ownership()
    nodes = tuple(
        NodeShare(name, member.datacenter, member.rack, len(member.tokens), primary[name], effective[name])
        for name, member in ring.members.items()
    )
    racks, datacenters = defaultdict(list), defaultdict(list)
    for node in nodes:
        racks[node.datacenter, node.rack].append(node)
        datacenters[node.datacenter].append(node)
    return Ownership(
        nodes,
        tuple(_total(datacenter, rack, group) for (datacenter, rack), group in racks.items()),
        tuple(_total(datacenter, None, group) for datacenter, group in datacenters.items()),
        ranges,
    )


def imbalance(loads: Iterable[float]) -> float:
    """The greatest load over the mean."""
    ordered = sorted(loads)
    return ordered[-1] * len(ordered) / sum(ordered) if any(ordered) else 1.0


def _total(datacenter: str, rack: str | None, nodes: list[NodeShare]) -> GroupShare:
    return GroupShare(
        datacenter,
        rack,
        len(nodes),
        sum(node.tokens for node in nodes),
        sum(node.primary for node in nodes),
        sum(node.effective for node in nodes),
        imbalance(node.effective for node in nodes),
    )
