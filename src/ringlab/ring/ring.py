"""The nodes of a cluster, and their tokens."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.ring.ranges import TokenRange


@dataclass(frozen=True)
class Member:
    """A node as the ring sees it: its location and its tokens."""

    name: str
    datacenter: str
    rack: str
    tokens: tuple[int, ...]

    @property
    def targets(self) -> list[str]:
        """The names by which a user can mean it, from the widest to the narrowest."""
        return ["all", self.datacenter, f"{self.datacenter}/{self.rack}", self.name]


class Ring:
    """The members' tokens in sorted order. A ring never changes: a change of membership makes a new one."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = {member.name: member for member in members}
        owner_of = {token: member for member in self.members.values() for token in member.tokens}
        if len(owner_of) != sum(len(member.tokens) for member in self.members.values()):
            raise ValueError("a token is claimed twice")
        self.tokens = tuple(sorted(owner_of))
        self.owners = tuple(owner_of[token] for token in self.tokens)  # owners[i] owns tokens[i].

        # Both counts are by datacenter. A member without tokens can hold no replica, so it is left out.
        locations = [(member.datacenter, member.rack) for member in self.members.values() if member.tokens]
        self.node_counts = Counter(datacenter for datacenter, _ in locations)
        self.rack_counts = Counter(datacenter for datacenter, _ in dict.fromkeys(locations))

    def ranges(self) -> list[TokenRange]:
        """Returns the range that ends at each of `tokens`, in the same order. The first range wraps."""
        return [TokenRange(self.tokens[index - 1], token) for index, token in enumerate(self.tokens)]
