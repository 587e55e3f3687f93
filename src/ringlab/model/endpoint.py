"""A node as the rest of the cluster, and its clients, know it."""

from dataclasses import dataclass, replace
from uuid import UUID

from ringlab.ring.ring import Member


@dataclass(frozen=True)
class Endpoint:
    """One node's identity, its place in the ring, and the addresses at which it listens."""

    member: Member
    host_id: UUID
    address: str  # Where clients and commands reach it.
    port: int  # Clients connect to this port.
    storage_port: int  # Other nodes connect to this port.
    broadcast_address: str  # Unique even when nodes share `address`, because drivers tell nodes apart by it.
    # Only a node that `ringlab node` runs has the next two.
    internal_host: str = ""  # Where other nodes reach it: a name or an address.
    keeper_port: int = 0  # The port of its keeper, the process that supervises the node.

    @property
    def name(self) -> str:
        return self.member.name

    def with_tokens(self, tokens: tuple[int, ...]) -> "Endpoint":
        if tokens == self.member.tokens:
            return self
        return replace(self, member=replace(self.member, tokens=tokens))

    @property
    def peer_host(self) -> str:
        return self.internal_host or self.address

    # The next two are HOST:PORT, as other nodes dial them.

    @property
    def storage_address(self) -> str:
        return f"{self.peer_host}:{self.storage_port}"

    @property
    def keeper_address(self) -> str:
        return f"{self.peer_host}:{self.keeper_port}"
