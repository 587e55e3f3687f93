"""The machines of a cluster, which is all that is kept outside the nodes. The ring itself lives in them."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.membership import Membership, RingEntry, number_of


class JoinOptions(Struct, frozen=True):
    """How a node enters the ring. These are Cassandra's start-up options, which a member ignores."""

    auto_bootstrap: bool = True
    join_ring: bool = True
    write_survey: bool = False
    replaces: str | None = None  # This may be the node's own name.
    was_removed: bool = False  # `remove` has kept its machine and its data.


class Inventory(Struct, frozen=True, dict=True):
    """Each machine's name, location, addresses and initial tokens. A new node uses the others as seeds."""

    endpoints: tuple[Endpoint, ...] = ()
    # These nodes first started together. They begin with each other in their rings, and do not bootstrap.
    founders: tuple[str, ...] = ()
    # The options of the nodes that no command has yet seen enter the ring.
    newcomers: dict[str, JoinOptions] = {}
    names_used: int = 0  # At least this many node names have been used. A name is never given twice.

    @classmethod
    def of_new_cluster(cls, endpoints: Sequence[Endpoint], first: Iterable[str] = ()) -> "Inventory":
        """The `first` nodes found the cluster, and the others join it later. By default all found it."""
        names = [endpoint.name for endpoint in endpoints]
        founders = set(first) or set(names)
        newcomers = {name: JoinOptions() for name in names if name not in founders}
        return cls(tuple(endpoints), tuple(name for name in names if name in founders), newcomers)

    @cached_property
    def by_name(self) -> dict[str, Endpoint]:
        return {endpoint.name: endpoint for endpoint in self.endpoints}

    @cached_property
    def founding_ring(self) -> Membership:
        return Membership(RingEntry(self.by_name[name]) for name in self.founders)

    @property
    def dropped(self) -> list[str]:
        """The nodes that an unfinished change of format 1 or 2 has left outside the ring."""
        return [name for name, endpoint in self.by_name.items() if not endpoint.member.tokens]

    def was_removed(self, name: str) -> bool:
        return name in self.newcomers and self.newcomers[name].was_removed

    @property
    def last_number(self) -> int:
        """The highest number that a node's name has had."""
        return max([self.names_used, *map(number_of, self.by_name)])

    @property
    def next_name(self) -> str:
        return f"n{self.last_number + 1}"

    def readdress(self, view: Membership) -> Membership:
        """Gives each node of a stored view its present ports, since each `ringlab up` may choose others.

        A deployed node changes its addresses only while it is alone, and a seed's name may have passed to
        another machine.
        """
        machines = self.by_name
        moved = {
            name: dataclasses.replace(entry, endpoint=now)
            for name, entry in view.entries.items()
            if name in machines
            and (not machines[name].keeper_port or len(machines) == len(view.entries) == 1)
            if (now := machines[name].with_tokens(entry.endpoint.member.tokens)) != entry.endpoint
        }
        return Membership((view.entries | moved).values()) if moved else view

    def with_endpoint(self, endpoint: Endpoint) -> "Inventory":
        return replace(self, endpoints=tuple((self.by_name | {endpoint.name: endpoint}).values()))

    def with_newcomer(self, name: str, options: JoinOptions) -> "Inventory":
        founders = tuple(each for each in self.founders if each != name)
        return replace(self, founders=founders, newcomers=self.newcomers | {name: options})

    def entered(self, name: str) -> "Inventory":
        return replace(self, newcomers={each: how for each, how in self.newcomers.items() if each != name})

    def without(self, name: str) -> "Inventory":
        return replace(
            self.entered(name),
            endpoints=tuple(endpoint for endpoint in self.endpoints if endpoint.name != name),
            founders=tuple(each for each in self.founders if each != name),
            names_used=self.last_number,
        )
