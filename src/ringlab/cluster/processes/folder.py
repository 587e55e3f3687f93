"""A cluster's folder, which holds its manifest and each node's data, log and process id."""

import fcntl
import os
import re
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ringlab.cluster import home
from ringlab.cluster.processes import hanging_sockets
from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import Faults
from ringlab.host.tls import Tls
from ringlab.model.credentials import USERNAME, Credentials
from ringlab.model.settings import Overrides, Settings
from ringlab.model.switches import Switched
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Membership
from ringlab.ring.ring import Member
from ringlab.storage.errors import FormatError
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.storage.files.names import COMMIT_LOG_PREFIX, DATA_FILE, RING_FILE
from ringlab.util.user_errors import ClusterError, DamagedManifest

if TYPE_CHECKING:
    from ringlab.rpc.grpc.server import ClusterAccess

NODE_NAME = r"n[1-9][0-9]{0,3}"
# A command is refused in these words when another holds the lock that it needs.
EVENTS_LOCKED = "something is already listening to this cluster's events"

# A node's process and its launcher communicate by this word and these signals.
READY = "ready"
POWER_LOSS = signal.SIGUSR1
RELOAD = signal.SIGUSR2  # Tells a node to read the manifest again.
STOP_TIMEOUT = 15.0  # A node that takes longer to stop gracefully is killed.


class _Versioned(msgspec.Struct, frozen=True):
    """The one field that is read first, to refuse a manifest from a newer release."""

    format_version: int


class Kept(msgspec.Struct, frozen=True):
    """Marks a folder as that of `ringlab node`: it names the one node kept there, and where that listens."""

    name: str
    listen: str


class ClusterManifest(_Versioned, frozen=True, rename={"inventory": "membership"}):
    """The contents of cluster.json: all that a node needs to start, and that commands need to find it."""

    spec: ClusterSpec
    inventory: Inventory
    secret: str  # Every gRPC call must carry this.
    faults: Faults = Faults()
    # Which events the nodes write to their files: "all", "no gossip", "live", or "" for none.
    recording: str = ""
    added_settings: dict[str, Overrides] = {}  # What `add` gave to each node, by its name.
    password: str = ""  # This is made up when a node first asks clients for a password.
    # The remaining fields are for deployed nodes, each of which has its own copy of the manifest.
    kept: Kept | None = None
    cluster_id: str = ""
    stamps: dict[str, int] = {}  # When each of the shared fields was last changed.

    def settings_of(self, member: Member) -> Settings:
        return self.spec.settings_of(member).overridden(self.added_settings.get(member.name, {}))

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
        return Credentials(USERNAME, self.password) if self.password else None

    @property
    def asks_for_password(self) -> bool:
        return self.spec.authentication or bool(self.kept and not ip_address(self.kept.listen).is_loopback)


class NodeFolder:
    """The files of one node. It deletes only the files that a node makes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.log = path / "node.log"
        self.pid_file = path / "pid"
        self.sockets_lock = path / "sockets.lock"  # It exists while a power loss leaves the sockets hanging.
        # The events are kept beside the node's folder, so that they can be read after the node has left.
        self.events = path.with_name(f"{path.name}.events")
        self._match_counts = path / "tally.json"
        self._switched = path / "switched.json"

    def pid(self) -> int | None:
        """Returns the id of the running node, or None.

        A node locks its pid file for as long as it lives, so the id in an unlocked file is stale.
        """
        with suppress(FileNotFoundError, NotADirectoryError), self.pid_file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(text) if (text := file.read()).isdecimal() else None
        return None

    def is_ringlabs(self) -> bool:
        """Whether ringlab made this folder: a node is running in it, or has left its log or data there."""
        with suppress(OSError), self.log.open(errors="replace") as log:
            if re.match(rf"[-\d]+ [:,\d]+ {self.path.name} [A-Z]+ ", log.read(100)):
                return True
        return bool(self.pid()) or any(
            DATA_FILE.fullmatch(path.name) for path in self.data.glob(f"{COMMIT_LOG_PREFIX}*")
        )

    def require_unused(self) -> None:
        """Refuses a folder that has files with the node's names already, since `wipe` would delete them."""
        notes = self.sockets_lock, self._match_counts, self._switched
        _require_absent(self.data, self.log, self.pid_file, *notes, self.events)

    def require_this_version(self) -> None:
        """Refuses data that a later release wrote. Call it before starting a node or deleting anything."""
        if self.data.is_dir():
            from ringlab.host.file_disk import FileDisk  # asyncio is slow to import.
            from ringlab.storage.files.header import require_this_version

            try:
                with closing(FileDisk(self.data)) as disk:
                    require_this_version(disk)
            except FormatError as error:
                raise ClusterError(f"{self.data}: {error}") from None

    def match_counts(self) -> dict[str, int]:
        """How many of the node's messages have matched each link fault that has a `next` limit."""
        return (
            msgspec.json.decode(self._match_counts.read_bytes(), type=dict[str, int])
            if self._match_counts.exists()
            else {}
        )

    def save_match_counts(self, match_counts: dict[str, int]) -> None:
        write_json(self._match_counts, match_counts, dict[str, int])

    def switched(self) -> Switched:
        """What the running node last noted. Commands read it here, since a paused node cannot be asked."""
        with suppress(FileNotFoundError):
            return msgspec.json.decode(self._switched.read_bytes(), type=Switched)
        return Switched()

    def save_switched(self, switched: Switched) -> None:
        if switched == Switched():
            self._switched.unlink(missing_ok=True)
        else:
            write_json(self._switched, switched, Switched)

    def ring_file(self) -> bytes:
        with suppress(FileNotFoundError, NotADirectoryError):
            return (self.data / RING_FILE).read_bytes()
        return b""

    def view(self) -> Membership:
        from ringlab.storage.files.ring_file import view_in  # asyncio is slow to import.

        return view_in(self.ring_file())

    def wipe_data(self, identity: bool) -> None:
        self.require_this_version()
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in self.data.iterdir():
                if DATA_FILE.fullmatch(path.name) and path.is_file() and (identity or path.name != RING_FILE):
                    path.unlink()
        _remove_if_empty(self.data)

    def reset_sockets(self) -> None:
        hanging_sockets.release(self.sockets_lock)

    def wipe(self) -> None:
        self.reset_sockets()
        self.wipe_data(identity=True)
        notes = self._match_counts, self._switched
        for file in (self.log, self.pid_file, *notes, *map(_draft, notes)):
            with suppress(FileNotFoundError, NotADirectoryError):
                file.unlink()
        _remove_if_empty(self.path)


class ClusterFolder:
    """The files of one cluster, and the locks by which the programs that use it take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._manifest = self.path / "cluster.json"
        self._topology_lock_file = self.path / "topology.lock"  # Folders of formats 1 and 2 may have this.
        self._listener_lock_file = self.path / "events.lock"
        # This file marks a folder that existed before ringlab used it, and so must not be removed.
        self._borrowed = self.path / ".ringlab-borrowed"
        # If this file exists, the cluster runs elsewhere and the folder has no manifest.
        self.attachment = self.path / "deployment.json"
        self.cqlsh_credentials = self.path / "cqlsh-credentials"

    @classmethod
    def default(cls) -> "ClusterFolder":
        return cls(home())

    def node(self, name: str) -> NodeFolder:
        return NodeFolder(self.path / name)

    def require_unused(self) -> None:
        _require_absent(self._topology_lock_file, self._listener_lock_file, self.cqlsh_credentials)

    def event_file(self, node: str) -> Path:
        return self.node(node).events

    def event_files(self) -> list[Path]:
        count = self.load().inventory.last_number
        return [self.event_file(f"n{number}") for number in range(1, count + 1)]

    def exists(self) -> bool:
        return self._manifest.exists() or self.attachment.exists()

    def is_deployed(self) -> bool:
        """Whether `ringlab node` runs the nodes, rather than the program that opens this folder."""
        if self.attachment.exists():
            return True
        try:
            return self.load().kept is not None
        except DamagedManifest:
            return False

    def detach(self) -> None:
        if not self.attachment.exists():
            raise ClusterError(f"{self.path} is attached to no cluster")
        with self.locked():
            self.cqlsh_credentials.unlink(missing_ok=True)
            self.attachment.unlink()

    def load(self) -> ClusterManifest:
        if self.attachment.exists():
            raise ClusterError(f"{self.path} is attached to a cluster elsewhere; `ringlab detach` frees it")
        if not self.exists():
            if self._found_nodes():
                raise DamagedManifest(
                    f"{self._manifest} is missing; `ringlab down --wipe` discards the nodes"
                )
            raise ClusterError(f"there is no cluster in {self.path}; start one with `ringlab up`")
        try:
            data = self._manifest.read_bytes()
            if msgspec.json.decode(data, type=_Versioned).format_version > FORMAT_VERSION:
                raise ClusterError(f"{self.path} was written by a newer ringlab, and is left untouched")
            return decode_manifest(data)
        except (msgspec.DecodeError, UnicodeError, RecursionError, PermissionError) as error:
            raise DamagedManifest(f"{self._manifest} is damaged: {error}") from None

    def node_names(self) -> list[str]:
        """Returns the manifest's nodes or, if it is damaged or missing, the nodes whose files are here."""
        try:
            return [endpoint.name for endpoint in self.load().inventory.endpoints]
        except DamagedManifest:
            if found := self._found_nodes():
                return found
            raise  # Nothing shows that the damaged file is ringlab's.

    def has_nodes(self) -> bool:
        """Whether `down` has anything to act on, even with no manifest."""
        return self.exists() or bool(self._found_nodes())

    def require_this_version(self) -> None:
        for name in self.node_names():
            self.node(name).require_this_version()

    def save(self, manifest: ClusterManifest) -> None:
        write_json(self._manifest, manifest, ClusterManifest)

    def listener_lock(self) -> AbstractContextManager[None]:
        return _exclusive(self._listener_lock_file, EVENTS_LOCKED)

    def keeper_lock(self) -> AbstractContextManager[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        return _exclusive(self.path / "keeper.lock", f"another `ringlab node` is running in {self.path}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Locks the folder, so that commands that start or end processes take turns.

        The folder is created if need be, and removed again if it is left empty.
        """
        while True:
            found = self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if self._is_open_as(descriptor):  # The last holder of the lock may have removed the folder.
                    if found and not any(self.path.iterdir()):
                        self._borrowed.touch()
                    try:
                        yield
                        return
                    finally:
                        self._tidy()
            finally:
                os.close(descriptor)

    def wipe(self) -> None:
        """Deletes the files that ringlab made, and no others."""
        self.require_this_version()
        names = self.node_names()
        try:
            event_files = self.event_files()
        except ClusterError:
            event_files = list(map(self.event_file, names))
        for name in names:
            self.node(name).wipe()
        locks = self._topology_lock_file, self._listener_lock_file
        for path in (*locks, self.cqlsh_credentials, *event_files, _draft(self._manifest), self._manifest):
            path.unlink(missing_ok=True)

    def _found_nodes(self) -> list[str]:
        """Returns the nodes that have a pid file, provided that one of them is provably ringlab's."""
        folders = [
            path.parent for path in self.path.glob("n*/pid") if re.fullmatch(NODE_NAME, path.parent.name)
        ]
        nodes = list(map(NodeFolder, sorted(folders)))
        return [node.path.name for node in nodes] if any(map(NodeFolder.is_ringlabs, nodes)) else []

    def _tidy(self) -> None:
        if not self._borrowed.exists():
            _remove_if_empty(self.path)
        elif not self.exists():
            self._borrowed.unlink()

    def _is_open_as(self, descriptor: int) -> bool:
        return self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(descriptor))


@contextmanager
def _exclusive(lock: Path, refusal: str) -> Iterator[None]:
    """Takes a lock without waiting. The kernel releases it when its holder dies, however that happens."""
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClusterError(refusal) from None
        yield


def _require_absent(*paths: Path) -> None:
    if path := next(filter(os.path.lexists, paths), None):
        raise ClusterError(f"{path} is in the way, and is not ringlab's")


def _draft(path: Path) -> Path:
    return path.with_name(f"{path.name}.ringlab-draft")


def write_json(path: Path, value: object, type: Any) -> None:
    """Refuses a value that could not be read back as `type`, and leaves the file as it was."""
    try:
        content = msgspec.json.encode(value)
        msgspec.json.decode(content, type=type)
    except (msgspec.MsgspecError, TypeError, ValueError, OverflowError) as error:
        raise ClusterError(f"{path} is left as it was, since the change cannot be stored: {error}") from None
    write_private(path, msgspec.json.format(content))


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
    return msgspec.json.decode(data, type=ClusterManifest)


def write_private(path: Path, content: bytes) -> None:
    """Replaces a file atomically, by one that only its owner can read."""
    draft = _draft(path)
    draft.unlink(missing_ok=True)  # A file that is there already would keep its mode.
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
