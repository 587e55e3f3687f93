"""Finds a token's replicas: walk the ring clockwise, and let the strategy take or skip each node."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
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
    DATACENTER_FULL = auto()  # The datacenter has all its replicas, or is to have none.

    @property
    def taken(self) -> bool:
        return self in _TAKEN


_TAKEN = (Verdict.TAKEN, Verdict.TAKEN_IN_USED_RACK)
_FILL_AHEAD = 32


class SimpleStrategy(Struct, frozen=True):
    """Takes the next distinct nodes on the ring, whatever their datacenter or rack."""

    replication_factor: int

    def factor_in(self, datacenter: str) -> int:
        return self.replication_factor

    def walk(self, ring: Ring, clockwise: Iterable[Member]) -> Iterator[tuple[Member, Verdict]]:
        """Yields each node with the reason to take or skip it, until every replica is found."""
        wanted = min(self.replication_factor, ring.node_counts.total())
        taken: set[str] = set()
        for member in clockwise:
            if len(taken) == wanted:
                return
            yield member, Verdict.ALREADY_A_REPLICA if member.name in taken else Verdict.TAKEN
            taken.add(member.name)


class NetworkTopologyStrategy(Struct, frozen=True):
    """Takes the next distinct nodes of each datacenter, spread over as many racks as possible."""

    factors: tuple[tuple[str, int], ...]  # (datacenter, factor)

    @property
    def replication_factor(self) -> int:
        return sum(factor for _, factor in self.factors)

    def factor_in(self, datacenter: str) -> int:
        return dict(self.factors).get(datacenter, 0)

    def walk(self, ring: Ring, clockwise: Iterable[Member]) -> Iterator[tuple[Member, Verdict]]:
        """Yields each node with the reason to take or skip it, until every replica is found."""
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
    """Finds the replicas under one strategy on one ring.

    Each range's replicas are computed once, on demand.
    """

    def __init__(self, ring: Ring, strategy: Strategy) -> None:
        self.ring = ring
        self.strategy = strategy
        # Caches replicas by index into `ring.tokens`. The index past the last token is the first range again.
        self._known: dict[int, tuple[str, ...]] = {}

    def replicas(self, token: int) -> tuple[str, ...]:
        """The names of the nodes that hold this token, in the order the walk took them."""
        index = bisect_left(self.ring.tokens, token)
        return self._known.get(index) or self._replicas_at(index)

    def split(self, span: TokenRange) -> Iterator[tuple[TokenRange, tuple[str, ...]]]:
        """Splits a range that does not wrap at the ring's tokens. Yields each subrange with its replicas."""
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
        return dict(self._shares)

    @cached_property
    def _shares(self) -> dict[str, float]:
        shares = dict.fromkeys(self.ring.members, 0.0)
        for index, span in enumerate(self.ring.ranges()):
            fraction = span.fraction
            for name in self._replicas_at(index):
                shares[name] += fraction
        return shares

    def _replicas_at(self, index: int) -> tuple[str, ...]:
        if index not in self._known:
            # A walk can be long, as when a rack has only one node. So fill in several ranges, last first:
            # each walk can then stop early and reuse the result of the range after it.
            for start in range(min(index + _FILL_AHEAD, len(self.ring.tokens)), index - 1, -1):
                if start not in self._known:
                    walk = self.strategy.walk(self.ring, self._candidates(start))
                    self._known[start] = tuple([member.name for member, verdict in walk if verdict in _TAKEN])
        return self._known[index]

    def _candidates(self, start: int) -> Iterator[Member]:
        """Yields the nodes clockwise from a range, leaving out some that the strategy is sure to skip."""
        owners = self.ring.owners
        for index in chain(range(start, len(owners)), range(start)):
            if index in self._known:
                # A node that the walk from here skipped is skipped by any walk that starts earlier.
                yield from (self.ring.members[name] for name in self._known[index])
                return
            yield owners[index]
