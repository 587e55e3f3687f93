"""A node as the rest of the cluster, and its clients, know it."""

from dataclasses import dataclass
from uuid import UUID

from ringlab.ring.topology import Member


@dataclass(frozen=True)
class Endpoint:
    member: Member
    host_id: UUID
    address: str  # Where it listens.
    port: int  # For clients.
    storage_port: int  # For other nodes.
    broadcast_address: str  # Its own, even when nodes share `address`: drivers tell nodes apart by it.

    @property
    def name(self) -> str:
        return self.member.name
