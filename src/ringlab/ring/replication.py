"""Replica placement: walk clockwise from a token, and let the strategy judge each node met."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain

from msgspec import Struct

from ringlab.ring.ranges import TokenRange
from ringlab.ring.ring import Member, Ring


class Verdict(Enum):
    """Why a walk took or skipped a node."""

    TAKEN = auto()
    TAKEN_IN_USED_RACK = auto()  # Its datacenter has fewer racks than replicas.
    ALREADY_A_REPLICA = auto()
    RACK_USED = auto()
    DATACENTER_FULL = auto()  # Also when the keyspace keeps no replica there.

    @property
    def taken(self) -> bool:
        return self in _TAKEN


_TAKEN = (Verdict.TAKEN, Verdict.TAKEN_IN_USED_RACK)
_FILL_AHEAD = 32


class SimpleStrategy(Struct, frozen=True):
    """The next distinct nodes, wherever they stand."""

    replication_factor: int

    def factor_in(self, datacenter: str) -> int:
        return self.replication_factor

    def walk(self, ring: Ring, clockwise: Iterable[Member]) -> Iterator[tuple[Member, Verdict]]:
        """Judge the nodes in turn, until every replica is found."""
        wanted = min(self.replication_factor, ring.node_counts.total())
        taken: set[str] = set()
        for member in clockwise:
            if len(taken) == wanted:
                return
            yield member, Verdict.ALREADY_A_REPLICA if member.name in taken else Verdict.TAKEN
            taken.add(member.name)


class NetworkTopologyStrategy(Struct, frozen=True):
    """In each datacenter, the next distinct nodes that cover as many racks as they can."""

    factors: tuple[tuple[str, int], ...]  # (datacenter, factor)

    @property
    def replication_factor(self) -> int:
        return sum(factor for _, factor in self.factors)

    def factor_in(self, datacenter: str) -> int:
        return dict(self.factors).get(datacenter, 0)

    def walk(self, ring: Ring, clockwise: Iterable[Member]) -> Iterator[tuple[Member, Verdict]]:
        """Judge the nodes in turn, until every replica is found."""
        missing = {name: min(factor, ring.node_counts[name]) for name, factor in self.factors}
        rack_repeats = {name: factor - ring.rack_counts[name] for name, factor in self.factors}
        wanted = sum(missing.values())
        taken: set[str] = set()
        used_racks: set[tuple[str, str]] = set()
        for member in clockwise:
            if len(taken) == wanted:
                return
            datacenter = member.datacenter
            if member.name in taken:
                verdict = Verdict.ALREADY_A_REPLICA
            elif not missing.get(datacenter):
                verdict = Verdict.DATACENTER_FULL
            elif (datacenter, member.rack) not in used_racks:
                verdict = Verdict.TAKEN
            elif rack_repeats[datacenter] > 0:
                verdict = Verdict.TAKEN_IN_USED_RACK
                rack_repeats[datacenter] -= 1
            else:
                verdict = Verdict.RACK_USED
            if verdict in _TAKEN:
                taken.add(member.name)
                used_racks.add((datacenter, member.rack))
                missing[datacenter] -= 1
            yield member, verdict


Strategy = SimpleStrategy | NetworkTopologyStrategy


class Placement:
    """One strategy on one ring. Each range's replicas are worked out once, when first asked for."""

    def __init__(self, ring: Ring, strategy: Strategy) -> None:
        self.ring = ring
        self.strategy = strategy
        # By index into the ring's tokens; one past the last token is the first range again.
        self._known: dict[int, tuple[str, ...]] = {}

    def replicas(self, token: int) -> tuple[str, ...]:
        """The names of the nodes that hold this token, in the order the walk took them."""
        index = bisect_left(self.ring.tokens, token)
        return self._known.get(index) or self._replicas_at(index)

    def split(self, span: TokenRange) -> Iterator[tuple[TokenRange, tuple[str, ...]]]:
        """Cut a span that does not wrap at the ring's tokens, giving each piece with its replicas."""
        left, right = span
        assert left < right, "unwrap the span first"
        tokens = self.ring.tokens
        last = bisect_left(tokens, right)
        for index in range(bisect_right(tokens, left), last):
            yield TokenRange(left, tokens[index]), self._replicas_at(index)
            left = tokens[index]
        yield TokenRange(left, right), self._replicas_at(last)

    def ownership(self) -> dict[str, float]:
        """The share of all keys that each node holds a replica of."""
        shares = dict.fromkeys(self.ring.members, 0.0)
        for index, span in enumerate(self.ring.ranges()):
            fraction = span.fraction
            for name in self._replicas_at(index):
                shares[name] += fraction
        return shares

    def _replicas_at(self, index: int) -> tuple[str, ...]:
        if index not in self._known:
            # A walk can be long, as when one rack has a lone node. Going backwards through a few
            # ranges, each walk is cut short by the one before.
            for start in range(min(index + _FILL_AHEAD, len(self.ring.tokens)), index - 1, -1):
                if start not in self._known:
                    walk = self.strategy.walk(self.ring, self._candidates(start))
                    self._known[start] = tuple([member.name for member, verdict in walk if verdict in _TAKEN])
        return self._known[index]

    def _candidates(self, start: int) -> Iterator[Member]:
        """The nodes clockwise from a range, less some that are sure to be skipped."""
        owners = self.ring.owners
        for index in chain(range(start, len(owners)), range(start)):
            if index in self._known:
                # A node that the walk from here skipped is skipped by any walk that starts earlier.
                yield from (self.ring.members[name] for name in self._known[index])
                return
            yield owners[index]
