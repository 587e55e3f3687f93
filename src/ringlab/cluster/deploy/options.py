"""The options of `ringlab node`."""

import re
from dataclasses import dataclass, replace
from ipaddress import AddressValueError, IPv4Address
from pathlib import Path
from typing import Self

from ringlab.cluster.deploy.keeper_client import HOST_NAME
from ringlab.cluster.processes.folder.manifest import NODE_NAME
from ringlab.config import addresses
from ringlab.config.spec import ClusterSpec
from ringlab.host.tls import Tls
from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.inventory import Inventory
from ringlab.ring.ring import Member
from ringlab.util.user_errors import UsageError


@dataclass(frozen=True)
class NodeOptions:
    """What the flags and environment variables of `ringlab node` say. It refuses values that conflict."""

    secret_file: Path
    spec: ClusterSpec | None
    seeds: tuple[str, ...]  # Each is the HOST:PORT of a keeper.
    name: str | None
    datacenter: str | None
    rack: str | None
    replaces: str | None
    address: str
    listen: str
    internal_host: str
    port: int
    storage_port: int
    keeper_port: int
    metrics_port: int | None
    password: str
    tls: Tls | None
    auto_bootstrap: bool = True
    is_placed: bool = True  # The spec comes from a cluster.yaml, which gives nodes their places and tokens.
    scripts: tuple[Path, ...] = ()
    allows_all: bool = False

    def __post_init__(self) -> None:
        for flag, address in ("--address", self.address), ("--listen", self.listen):
            try:
                IPv4Address(address)
            except AddressValueError:
                raise UsageError(f"{flag} must be an IPv4 address, not {address!r}") from None
        if IPv4Address(self.address).is_unspecified:
            raise UsageError("--address is what drivers are told to dial; 0.0.0.0 belongs to --listen")
        if self.internal_host and not re.fullmatch(HOST_NAME, self.internal_host):
            raise UsageError(f"--internal-host must be a name or an IPv4 address, not {self.internal_host!r}")
        if self.name is not None and not re.fullmatch(NODE_NAME, self.name):
            raise UsageError(f"nodes are named n1, n2, ... n9999, and not {self.name!r}")
        ports = [self.port, self.storage_port, self.keeper_port, self.metrics_port]
        if len(set(ports)) < len(ports):
            raise UsageError("clients, nodes, the keeper and metrics each need a port of their own")
        if max(filter(None, ports)) >= 2**16:
            raise UsageError(
                f"port {self.port} leaves no room above it; give --storage-port and --keeper-port"
            )
        if self.allows_all and (self.password or (self.spec and self.spec.authentication)):
            raise UsageError("a node cannot both ask for a password and let in any client")
        if self.replaces and not self.auto_bootstrap:
            raise UsageError("a node that replaces another must bootstrap")
        if self.replaces and (self.datacenter or self.rack):
            raise UsageError("a node that replaces another takes its datacenter and rack")

    def endpoint(self, member: Member) -> Endpoint:
        """Builds the node's endpoint.

        Its broadcast address is made up. Drivers use that only to tell nodes apart, and never connect to it.
        """
        return replace(
            addresses.endpoint(member, 0, 0, shared=True),
            address=self.address,
            port=self.port,
            storage_port=self.storage_port,
            internal_host=self.internal_host,
            keeper_port=self.keeper_port,
        )

    def applied_to(self, inventory: Inventory) -> Self:
        members = [endpoint.member for endpoint in inventory.endpoints]
        return replace(self, spec=self.spec.applied_to(members)) if self.spec else self

    def described(self, name: str) -> Member | None:
        """Returns this node of cluster.yaml, unless the flags give it another datacenter or rack."""
        for member in self.spec.members if self.spec and self.is_placed else ():
            location = self.datacenter or member.datacenter, self.rack or member.rack
            if Member(name, *location, member.tokens) == member:
                return member
        return None
