"""A cluster's folder: what it is, and each node's data, log and process id."""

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
from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import Faults
from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.model.membership import Membership
from ringlab.storage.errors import FormatError
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.storage.files.names import COMMIT_LOG_PREFIX, DATA_FILE
from ringlab.util.user_errors import ClusterError, DamagedManifest

if TYPE_CHECKING:
    from ringlab.rpc.grpc.server import ClusterAccess

NODE_NAME = r"n[1-9][0-9]{0,3}"
USERNAME = "cassandra"

# Between a node process and its launcher.
READY = "ready"
POWER_LOSS = signal.SIGUSR1
RELOAD = signal.SIGUSR2  # Tells a node to read the manifest again.
STOP_TIMEOUT = 15.0  # A node that takes longer to stop gracefully is killed.


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class Kept(msgspec.Struct, frozen=True):
    """The folder is that of `ringlab node`, and holds the data of this node alone."""

    name: str
    listen: str


class ClusterManifest(_Versioned, frozen=True):
    spec: ClusterSpec
    membership: Membership
    secret: str  # Shown with every gRPC call.
    faults: Faults = Faults()
    recording: str = ""  # Which events the nodes write down: "all", "no gossip", "live" or none.
    password: str = ""  # Made when a node first asks clients for one.
    # The rest is for nodes that each have a folder, and so a copy of this.
    kept: Kept | None = None
    cluster_id: str = ""
    stamps: dict[str, int] = {}  # When each of the shared fields was last changed.

    def __post_init__(self) -> None:
        """Names become paths, which `wipe` deletes."""
        names = [endpoint.name for endpoint in self.membership.endpoints]
        others = [self.membership.joining, self.membership.leaving, self.kept.name if self.kept else None]
        if not all(re.fullmatch(NODE_NAME, name) for name in [*names, *filter(None, others)]):
            raise ValueError("a node has a name that ringlab does not give")
        for ring in self.membership.before(), self.membership.after():
            tokens = [token for endpoint in ring.endpoints for token in endpoint.member.tokens]
            if not tokens or len(set(tokens)) < len(tokens) or len(set(names)) < len(names):
                raise ValueError("there must be nodes, each with a name and tokens of its own")

    @property
    def tls(self) -> Tls | None:
        return Tls(Path(self.spec.tls)) if self.spec.tls else None

    @property
    def access(self) -> "ClusterAccess":
        from ringlab.rpc.grpc.server import (
            ClusterAccess,  # Whoever asks has imported gRPC, and others need not.
        )

        return ClusterAccess(self.secret, self.tls)

    @property
    def credentials(self) -> Credentials | None:
        return Credentials(USERNAME, self.password) if self.password else None

    @property
    def asks_for_password(self) -> bool:
        return self.spec.authentication or bool(self.kept and not ip_address(self.kept.listen).is_loopback)


class NodeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.log = path / "node.log"
        self.pid_file = path / "pid"
        self.events = path.with_name(
            f"{path.name}.events"
        )  # Outside, so that it outlasts a node that leaves.
        self._tally = path / "tally.json"

    def pid(self) -> int | None:
        """A node holds a lock on this file for as long as it lives, so a stale id is never believed."""
        with suppress(FileNotFoundError, NotADirectoryError), self.pid_file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(text) if (text := file.read()).isdecimal() else None
        return None

    def is_ringlabs(self) -> bool:
        """Whether the node is running, or its log or its data shows that it has run."""
        with suppress(OSError), self.log.open(errors="replace") as log:
            if re.match(rf"[-\d]+ [:,\d]+ {self.path.name} [A-Z]+ ", log.read(100)):
                return True
        return bool(self.pid()) or any(
            DATA_FILE.fullmatch(path.name) for path in self.data.glob(f"{COMMIT_LOG_PREFIX}*")
        )

    def require_unused(self) -> None:
        """Or `wipe` would take someone else's files for the node's."""
        _require_absent(self.data, self.log, self.pid_file, self._tally, self.events)

    def require_this_version(self) -> None:
        """Before anything starts or is deleted: a later release's data is not this one's to touch."""
        if self.data.is_dir():
            from ringlab.host.file_disk import FileDisk  # asyncio is slow to import.
            from ringlab.storage.files.header import require_this_version

            try:
                with closing(FileDisk(self.data)) as disk:
                    require_this_version(disk)
            except FormatError as error:
                raise ClusterError(f"{self.data}: {error}") from None

    def tally(self) -> dict[str, int]:
        """How far the node has used up the faults that touch only the next few messages."""
        return (
            msgspec.json.decode(self._tally.read_bytes(), type=dict[str, int]) if self._tally.exists() else {}
        )

    def save_tally(self, tally: dict[str, int]) -> None:
        write_json(self._tally, tally, dict[str, int])

    def wipe_data(self) -> None:
        self.require_this_version()
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in self.data.iterdir():
                if DATA_FILE.fullmatch(path.name) and path.is_file():
                    path.unlink()
        _remove_if_empty(self.data)

    def wipe(self) -> None:
        self.wipe_data()
        for file in (self.log, self.pid_file, self._tally, _draft(self._tally)):
            with suppress(FileNotFoundError, NotADirectoryError):
                file.unlink()
        _remove_if_empty(self.path)


class ClusterFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._manifest = self.path / "cluster.json"
        self._change_lock = self.path / "topology.lock"
        self._listener_lock = self.path / "events.lock"
        self._borrowed = self.path / ".ringlab-borrowed"  # The folder was there first, so it must stay.
        self.attachment = self.path / "deployment.json"  # In place of all else: the cluster runs elsewhere.
        self.cqlsh_credentials = self.path / "cqlsh-credentials"

    @classmethod
    def default(cls) -> "ClusterFolder":
        return cls(home())

    def node(self, name: str) -> NodeFolder:
        return NodeFolder(self.path / name)

    def require_unused(self) -> None:
        _require_absent(self._change_lock, self._listener_lock, self.cqlsh_credentials)

    def event_file(self, node: str) -> Path:
        return self.node(node).events

    def event_files(self) -> list[Path]:
        membership = self.load().membership
        count = max(membership.names_used, len(membership.endpoints))
        return [self.event_file(f"n{number}") for number in range(1, count + 1)]

    def exists(self) -> bool:
        return self._manifest.exists() or self.attachment.exists()

    def is_deployed(self) -> bool:
        """Whether `ringlab node` runs the nodes, and not whoever holds this folder."""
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
            return _decode_manifest(data)
        except (msgspec.DecodeError, UnicodeError, RecursionError, PermissionError) as error:
            raise DamagedManifest(f"{self._manifest} is damaged: {error}") from None

    def node_names(self) -> list[str]:
        """Those in the manifest. If that is damaged or missing, those whose files are here."""
        try:
            return [endpoint.name for endpoint in self.load().membership.endpoints]
        except DamagedManifest:
            if found := self._found_nodes():
                return found
            raise  # Nothing shows that the file is ringlab's.

    def has_nodes(self) -> bool:
        """Whether `down` has anything to act on, even with no manifest."""
        return self.exists() or bool(self._found_nodes())

    def require_this_version(self) -> None:
        for name in self.node_names():
            self.node(name).require_this_version()

    def save(self, manifest: ClusterManifest) -> None:
        write_json(self._manifest, manifest, ClusterManifest)

    def sole_change(self) -> AbstractContextManager[None]:
        """Held throughout a change of topology, while other commands go on."""
        return _alone(self._change_lock, "another change of topology is under way")

    def sole_listener(self) -> AbstractContextManager[None]:
        return _alone(self._listener_lock, "something is already listening to this cluster's events")

    def sole_keeper(self) -> AbstractContextManager[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        return _alone(self.path / "keeper.lock", f"another `ringlab node` is running in {self.path}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Commands that start or end processes take turns. None leaves an empty folder of its making."""
        while True:
            found = self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if self._is_open_as(descriptor):  # Or the last holder removed it.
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
        """Only what ringlab made."""
        self.require_this_version()
        names = self.node_names()
        try:
            event_files = self.event_files()
        except ClusterError:
            event_files = list(map(self.event_file, names))
        for name in names:
            self.node(name).wipe()
        locks = self._change_lock, self._listener_lock
        for path in (*locks, self.cqlsh_credentials, *event_files, _draft(self._manifest), self._manifest):
            path.unlink(missing_ok=True)

    def _found_nodes(self) -> list[str]:
        """The nodes with a pid file, provided that one of them is provably ringlab's."""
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
def _alone(lock: Path, refusal: str) -> Iterator[None]:
    """The lock ends with its holder, however that dies."""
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


def _decode_manifest(data: bytes) -> ClusterManifest:
    """Release 0.1.0 stored a joining node whatever its tokens were, and failed before any node heard of it.

    Such a node is left out, which undoes the `add`.
    """
    try:
        return msgspec.json.decode(data, type=ClusterManifest)
    except msgspec.ValidationError:
        with suppress(LookupError, TypeError):
            stored = msgspec.json.decode(data)
            membership = stored["membership"]
            newcomer = membership["endpoints"].pop()["member"]
            if newcomer["name"] == membership["joining"] and set(map(type, newcomer["tokens"])) != {int}:
                membership["joining"] = None
                return msgspec.json.decode(msgspec.json.encode(stored), type=ClusterManifest)
        raise


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and for the owner's eyes only."""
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
