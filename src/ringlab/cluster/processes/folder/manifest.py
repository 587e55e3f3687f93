"""cluster.json, which describes a cluster to its nodes and to commands."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import TYPE_CHECKING

import msgspec

from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import Faults
from ringlab.host.tls import Tls
from ringlab.model.credentials import USERNAME, Credentials
from ringlab.model.settings import Overrides, Settings
from ringlab.model.topology.inventory import Inventory
from ringlab.ring.ring import Member

if TYPE_CHECKING:
    from ringlab.rpc.grpc.server import ClusterAccess

NODE_NAME = r"n[1-9][0-9]{0,3}"


class Versioned(msgspec.Struct, frozen=True):
    """The one field that is read first, to refuse a manifest from a newer release."""

    format_version: int


class Kept(msgspec.Struct, frozen=True):
    """Marks a folder as that of `ringlab node`: it names the one node kept there, and where that listens."""

    name: str
    listen: str
    allows_all: bool = False  # The user has asked for no password, even beyond loopback.


class ClusterManifest(Versioned, frozen=True, rename={"inventory": "membership"}):
    """The contents of cluster.json: all that a node needs to start, and that commands need to find it."""

    spec: ClusterSpec
    inventory: Inventory
    secret: str  # Every gRPC call must carry this.
    faults: Faults = Faults()
    # Which events the nodes write to their files: "all", "no gossip", "live", or "" for none.
    recording: str = ""
    added_settings: dict[str, Overrides] = {}  # What `add` gave to each node, by its name.
    password: str = ""  # That of the cluster's own login, for the nodes that ask clients to log in.
    skips_fsync: bool = False  # The data need not outlive a crash of the machine. `FileDisk` says more.
    # The remaining fields are for deployed nodes, each of which has its own copy of the manifest.
    kept: Kept | None = None
    cluster_id: str = ""
    stamps: dict[str, int] = {}  # When each of the shared fields was last changed.
    # Only a cluster of `ringlab ccm` has this: the path of each node's system.log, relative to the folder.
    system_logs: dict[str, str] = {}

    def settings_of(self, member: Member) -> Settings:
        return self.spec.settings_of(member).overridden(self.added_settings.get(member.name, {}))

    def has_roles_on(self, members: Iterable[Member]) -> bool:
        return any(self.settings_of(member).has_roles for member in members)

    def __post_init__(self) -> None:
        """Checks the inventory. Node names matter most, since they become paths that `wipe` deletes."""
        inventory = self.inventory
        names = [endpoint.name for endpoint in inventory.endpoints]
        others = [*inventory.newcomers, *([self.kept.name] if self.kept else [])]
        if not all(re.fullmatch(NODE_NAME, name) for name in [*names, *others]):
            raise ValueError("a node has a name that ringlab does not give")
        if not names or len(set(names)) < len(names) or not set(inventory.founders) <= set(names):
            raise ValueError("there must be nodes, each with a name of its own")
        owned = [inventory.by_name[name].member.tokens for name in inventory.founders]
        if not all(owned) or len({token for tokens in owned for token in tokens}) < sum(map(len, owned)):
            raise ValueError("there must be nodes, each with tokens of its own")

    @property
    def tls(self) -> Tls | None:
        return Tls.of(self.spec.tls)

    @property
    def access(self) -> "ClusterAccess":
        # gRPC is slow to import, and `ringlab up` does not need it.
        from ringlab.rpc.grpc.server import ClusterAccess

        return ClusterAccess(self.secret, self.tls)

    @property
    def credentials(self) -> Credentials | None:
        """A deployed node has a password only if some node of its cluster has needed one."""
        members = (each.member for each in self.inventory.endpoints)
        is_needed = self.cluster_id or self.spec.authentication or self.has_roles_on(members)
        return Credentials(USERNAME, self.password) if self.password and is_needed else None

    @property
    def allows_default_password(self) -> bool:
        """Whether the role `cassandra` may log in with the well-known password that it starts with."""
        return not self.spec.authentication and (not self.kept or ip_address(self.kept.listen).is_loopback)

    @property
    def asks_for_password(self) -> bool:
        """Whether nodes ask for a login, whatever their `authenticator`."""
        is_exposed = self.kept and not (self.kept.allows_all or ip_address(self.kept.listen).is_loopback)
        return self.spec.authentication or bool(is_exposed)


# Making this takes milliseconds, so the fork server does it once for all its nodes.
_DECODER = msgspec.json.Decoder(ClusterManifest)


def decode_manifest(data: bytes) -> ClusterManifest:
    """Formats 1 and 2 kept the ring in the manifest, and not in the nodes. Its members become founders.

    A change that was under way is complete if reads had moved to the new ring, and is otherwise undone. The
    node that this drops stays in the inventory, so that commands find its process and delete its files.
    """
    stored = msgspec.json.decode(data)
    with suppress(LookupError, TypeError, AttributeError):
        if "founders" not in (ring := stored["membership"]):
            dropped = ring.get("leaving" if ring.get("streamed") else "joining")
            members = [endpoint["member"] for endpoint in ring["endpoints"]]
            ring["founders"] = [member["name"] for member in members if member["name"] != dropped]
            for member in members:
                if member["name"] == dropped:  # Release 0.1.0 stored a new node whatever its tokens were.
                    member["tokens"] = []
            data = msgspec.json.encode(stored)
    return _DECODER.decode(data)
