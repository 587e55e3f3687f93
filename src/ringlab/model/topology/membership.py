"""One node's view of the ring: every node that it has heard of, with that node's tokens and status.

Views spread by gossip, and merge in any order, because for each node the latest entry wins.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from hashlib import blake2b

from msgspec import msgpack

from ringlab.model.endpoint import Endpoint
from ringlab.ring.ring import Member, Ring

_ring = lru_cache(maxsize=8)(Ring)  # Simulations of the same cluster share one ring and its placements.
_GENERATIONS_OF_A_REMOVAL = 2  # Cassandra raises the dead node's generation once for each of its two steps.


class Status(StrEnum):
    """Where a node stands in the ring. The values are stored."""

    GOSSIP_ONLY = "gossip-only"  # It has not begun to join, and has no tokens.
    JOINING = "joining"  # It is sent the writes of the ranges that it will hold, but no reads.
    NORMAL = "normal"
    HIBERNATING = "hibernating"  # It is being replaced at the same address, and counts as down meanwhile.
    MOVING = "moving"
    LEAVING = "leaving"
    REMOVING = "removing"  # It is dead, and another node is taking it off the ring.
    LEFT = "left"  # It has handed its ranges over, or has given up joining.
    REMOVED = "removed"  # Another node has removed or replaced it.


DEPARTING = frozenset({Status.LEAVING, Status.REMOVING})
GONE = frozenset({Status.LEFT, Status.REMOVED})
OWNING = DEPARTING | {Status.NORMAL, Status.HIBERNATING, Status.MOVING}
CHANGING = DEPARTING | {Status.JOINING, Status.MOVING}


@dataclass(frozen=True)
class RingEntry:
    """What is known of one node. Only that node changes it, or the one that removes or replaces it."""

    endpoint: Endpoint
    status: Status = Status.NORMAL
    version: int = 0
    # How often a node of this name has left the ring before. It may have rejoined, or a deployment may have
    # given its name to another.
    predecessors: int = 0
    replaces: str | None = None  # The dead node whose tokens a joining node takes.
    moving_to: int | None = None
    # The generation at which `remove` took it off the ring. If it has restarted since, it may rejoin.
    last_generation: int | None = None

    @property
    def name(self) -> str:
        return self.endpoint.name

    def becomes(
        self,
        status: Status,
        *,
        tokens: tuple[int, ...] | None = None,
        replaces: str | None = None,
        moving_to: int | None = None,
    ) -> "RingEntry":
        """Returns the next version of this entry."""
        endpoint = self.endpoint if tokens is None else self.endpoint.with_tokens(tokens)
        return RingEntry(endpoint, status, self.version + 1, self.predecessors, replaces, moving_to)

    def supersedes(self, other: "RingEntry") -> bool:
        """A node that has gone comes back only as its own successor. Otherwise the higher version wins."""
        return self != other and self._rank() > other._rank()

    def _rank(self) -> tuple[int, bool, int, bytes]:
        # The encoding breaks a tie, in the same way on every node.
        return self.predecessors, self.status in GONE, self.version, msgpack.encode(self)


class Membership:
    """A view of the ring. It never changes, so simulated nodes with the same view share one."""

    def __init__(self, entries: Iterable[RingEntry] = ()) -> None:
        self.entries = {entry.name: entry for entry in sorted(entries, key=lambda each: number_of(each.name))}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Membership) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def encoded(self) -> bytes:
        return msgpack.encode(list(self.entries.values()))

    @cached_property
    def digest(self) -> bytes:
        return blake2b(self.encoded, digest_size=16).digest()

    @cached_property
    def by_name(self) -> dict[str, Endpoint]:
        """The nodes that have not gone, whether they own tokens or not."""
        return {name: entry.endpoint for name, entry in self.entries.items() if entry.status not in GONE}

    @cached_property
    def endpoints(self) -> tuple[Endpoint, ...]:
        return tuple(self.by_name.values())

    @cached_property
    def changes(self) -> list[RingEntry]:
        """The nodes that are joining, leaving or moving."""
        return [entry for entry in self.entries.values() if entry.status in CHANGING]

    @cached_property
    def ring(self) -> Ring:
        """The ring that reads use."""
        return self.ring_after(())

    def status(self, name: str) -> Status | None:
        return entry.status if (entry := self.entries.get(name)) else None

    def serving(self) -> "Membership":
        """Returns the nodes that own tokens. Clients are told only of these."""
        return self._owners

    @cached_property
    def _owners(self) -> "Membership":
        return Membership(entry for entry in self.entries.values() if entry.status in OWNING)

    def ring_after(self, changes: Iterable[RingEntry]) -> Ring:
        """Returns the ring as it will be when these changes are complete."""
        members = {name: entry.endpoint.member for name, entry in self._owners.entries.items()}
        for change in changes:
            if change.status in DEPARTING:
                del members[change.name]
            elif change.moving_to is not None:
                members[change.name] = replace(change.endpoint.member, tokens=(change.moving_to,))
            else:
                members.pop(change.replaces or "", None)
                members[change.name] = change.endpoint.member
        return _ring_without_conflicts(tuple(members.values()))

    def with_entries(self, *entries: RingEntry) -> "Membership":
        return _merged(self, Membership(entries))

    def rejoined_by(self, own: RingEntry, generation: int) -> "Membership | None":
        """Returns this view with a removed node back on its tokens, or None if it may not come back.

        It must have restarted since it was removed, and no other node may have taken its place.
        """
        known, endpoint = self.entries.get(own.name), own.endpoint
        if not known or known.last_generation is None or known.predecessors != own.predecessors:
            return None
        tokens = set(endpoint.member.tokens)
        is_taken = any(
            other.storage_address == endpoint.storage_address or not tokens.isdisjoint(other.member.tokens)
            for other in self.endpoints
        )
        # A generation is the time of a start, so with a wrong clock a later one may be lower.
        if is_taken or abs(generation - known.last_generation) <= _GENERATIONS_OF_A_REMOVAL:
            return None
        return self.with_entries(RingEntry(endpoint, predecessors=own.predecessors + 1))

    def newer_than(self, other: "Membership") -> "Membership":
        """Returns the entries that the other view lacks."""
        return _newer(self, other)

    def hearing(self, sender: str, theirs: "Membership") -> "Membership":
        """Returns this view with the news in the sender's.

        A node that was removed is not heard, since it may have removed others while it was cut off.
        """
        known, claimed = self.entries.get(sender), theirs.entries.get(sender)
        if known and claimed:
            is_same_node = known.predecessors == claimed.predecessors
            if known.status in GONE if is_same_node else known.predecessors > claimed.predecessors:
                return self
        if claimed and claimed.status is Status.REMOVED:
            return self.with_entries(claimed)
        return _merged(self, theirs)


@lru_cache(maxsize=16)
def decode_membership(encoded: bytes) -> Membership:
    return Membership(msgpack.decode(encoded, type=list[RingEntry]))


def combined(views: Iterable[tuple[str, Membership]]) -> Membership:
    """Merges the views of these nodes, as gossip will. The commonest view is heard first."""
    holders = defaultdict(list)
    for name, view in views:
        holders[view].append(name)
    whole = Membership()
    for view, names in sorted(holders.items(), key=lambda each: -len(each[1])):
        for name in names:
            whole = whole.hearing(name, view)
    return whole


def number_of(name: str) -> int:
    return int(name.removeprefix("n"))


@lru_cache(maxsize=16)
def _newer(view: Membership, other: Membership) -> Membership:
    known = other.entries
    news = [each for name, each in view.entries.items() if name not in known or each.supersedes(known[name])]
    return view if len(news) == len(view.entries) else Membership(news)


@lru_cache(maxsize=16)
def _merged(view: Membership, other: Membership) -> Membership:
    if not (news := _newer(other, view).entries):
        return view
    return Membership((view.entries | news).values()) if _newer(view, other).entries else other


def _ring_without_conflicts(members: tuple[Member, ...]) -> Ring:
    """Nodes that joined on two sides of a partition may claim the same token. The later node gets it."""
    try:
        return _ring(members)
    except ValueError:
        owners = {token: member for member in members for token in member.tokens}
        return Ring(
            replace(member, tokens=tuple(token for token in member.tokens if owners[token] is member))
            for member in members
        )
