"""Who is on the ring, and where."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.ring.ranges import TokenRange


@dataclass(frozen=True)
class Member:
    name: str
    datacenter: str
    rack: str
    tokens: tuple[int, ...]


class Ring:
    """One fixed arrangement of members. A change of membership makes a new ring."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = {member.name: member for member in members}
        owner_of = {token: member for member in self.members.values() for token in member.tokens}
        if len(owner_of) != sum(len(member.tokens) for member in self.members.values()):
            raise ValueError("a token is claimed twice")
        self.tokens = tuple(sorted(owner_of))
        self.owners = tuple(owner_of[token] for token in self.tokens)  # In step with `tokens`.

        # By datacenter. A member without tokens can hold no replica, so it is not counted.
        places = [(member.datacenter, member.rack) for member in self.members.values() if member.tokens]
        self.node_counts = Counter(datacenter for datacenter, _ in places)
        self.rack_counts = Counter(datacenter for datacenter, _ in dict.fromkeys(places))

    def ranges(self) -> list[TokenRange]:
        """The range that ends at each token, in step with `tokens`. The first one wraps."""
        return [TokenRange(self.tokens[index - 1], token) for index, token in enumerate(self.tokens)]
