"""Explains where a key lives, by repeating the strategy's walk of the ring with a reason for every step."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy, Strategy, Verdict
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import token_of
from ringlab.util.display import html_table


@dataclass(frozen=True)
class WalkStep:
    """One node that the walk met, and why the strategy took it or skipped it."""

    token: int  # Where the walk met the node.
    node: str
    datacenter: str
    rack: str
    verdict: str  # A `Verdict`'s name, in lower case.
    taken: bool
    why: str


@dataclass(frozen=True)
class ReplicaWalk:
    """A partition key's token, range and replicas, with the steps that found them."""

    key: bytes
    token: int
    range: TokenRange
    replicas: tuple[str, ...]
    steps: tuple[WalkStep, ...] = field(repr=False)

    def _repr_html_(self) -> str:
        caption = (
            f"Token {self.token} lies in ({self.range.left}, {self.range.right}], "
            f"which is held by {', '.join(self.replicas) or 'no node'}."
        )
        rows = (
            [step.node, f"{step.datacenter}/{step.rack}", "take" if step.taken else "skip", step.why]
            for step in self.steps
        )
        return html_table(caption, ["Clockwise", "Rack", "", "Why"], rows, len(self.steps))


def explain(members: Iterable[Member], strategy: Strategy, key: bytes) -> ReplicaWalk:
    """Follows a serialised partition key to its token, its range and its replicas."""
    ring = Ring(members)
    token = token_of(key)
    start = bisect_left(ring.tokens, token) % len(ring.tokens)
    tokens = ring.tokens[start:] + ring.tokens[:start]
    walk = strategy.walk(ring, ring.owners[start:] + ring.owners[:start])
    steps: list[WalkStep] = []
    replicas: list[Member] = []
    for at, (member, verdict) in zip(tokens, walk, strict=False):
        why = _why(member, verdict, replicas, strategy, ring) if steps or not verdict.taken else _FIRST
        location = member.name, member.datacenter, member.rack
        steps.append(WalkStep(at, *location, verdict.name.lower(), verdict.taken, why))
        if verdict.taken:
            replicas.append(member)
    names = tuple(member.name for member in replicas)
    return ReplicaWalk(key, token, TokenRange(tokens[-1], tokens[0]), names, tuple(steps))


_FIRST = "It has the first token at or after the key's."


def _why(member: Member, verdict: Verdict, replicas: Sequence[Member], strategy: Strategy, ring: Ring) -> str:
    datacenter, rack = member.datacenter, member.rack
    factor = strategy.factor_in(datacenter)
    local = [replica for replica in replicas if replica.datacenter == datacenter]
    match verdict:
        case Verdict.ALREADY_A_REPLICA:
            return "It is already a replica."
        case Verdict.TAKEN if isinstance(strategy, SimpleStrategy):
            return f"Replica {len(replicas) + 1} of {factor}: the next node, whatever its rack."
        case Verdict.TAKEN:
            return f"Replica {len(local) + 1} of {factor} in {datacenter}: {rack} has none yet."
        case Verdict.TAKEN_IN_USED_RACK:
            racks = ring.rack_counts[datacenter]
            only = "only one rack" if racks == 1 else f"only {racks} racks"
            return f"Replica {len(local) + 1} of {factor} in {datacenter}, which has {only}: {rack} repeats."
        case Verdict.RACK_USED:
            holders = ", ".join(replica.name for replica in local if replica.rack == rack)
            return f"{rack} already has {holders}, and another rack has no replica yet."
        case Verdict.DATACENTER_FULL if factor:
            return f"{datacenter} already has its {'replica' if factor == 1 else f'{factor} replicas'}."
        case Verdict.DATACENTER_FULL:
            return f"The keyspace keeps no replica in {datacenter}."
