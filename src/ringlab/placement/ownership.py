"""Computes the share of the ring that each node, rack and datacenter holds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.ring.replication import Placement
from ringlab.util.display import html_table, short_list
from ringlab.util.terminal_table import percent


@dataclass(frozen=True)
class OwnedRange:
    """The tokens in (left, right], with their share of the ring and their replicas."""

    left: int
    right: int
    share: float
    owner: str  # The node whose token ends the range. It is a replica unless its datacenter keeps none.
    replicas: tuple[str, ...]


@dataclass(frozen=True)
class NodeShare:
    """The share of the ring that one node holds."""

    name: str
    datacenter: str
    rack: str
    tokens: int
    primary: float  # The share of the ranges that end at its tokens.
    effective: float  # The share that it holds a replica of, as `nodetool status KEYSPACE` shows.


@dataclass(frozen=True)
class GroupShare:
    """The total of a rack or, if `rack` is None, a datacenter. Three replicas of everything add up to 3.0."""

    datacenter: str
    rack: str | None
    nodes: int
    tokens: int
    primary: float
    effective: float
    imbalance: float  # The fullest node's share divided by the mean. 1.0 is perfectly even.


@dataclass(frozen=True)
class Ownership:
    """How the ring is shared out: by node, by rack, by datacenter and range by range."""

    nodes: tuple[NodeShare, ...]
    racks: tuple[GroupShare, ...]
    datacenters: tuple[GroupShare, ...]
    ranges: tuple[OwnedRange, ...]  # In token order. The first range wraps.

    def __repr__(self) -> str:
        return f"<Ownership: {short_list([f'{node.name} {percent(node.effective)}' for node in self.nodes])}>"

    def _repr_html_(self) -> str:
        rows = (
            [
                node.name,
                f"{node.datacenter}/{node.rack}",
                node.tokens,
                percent(node.primary),
                percent(node.effective),
            ]
            for node in self.nodes
        )
        caption = "Primary counts the ranges that end at a node's tokens, and Owns all that it holds."
        return html_table(caption, ["Node", "Rack", "Tokens", "Primary", "Owns"], rows, len(self.nodes))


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
    """Returns the greatest load divided by the mean."""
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
