"""A cluster's folder, which holds its manifest, its locks and the folders of its nodes."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec

from ringlab.cluster import home
from ringlab.cluster.processes.folder.files import (
    draft_of,
    remove_if_empty,
    require_absent,
    write_json,
)
from ringlab.cluster.processes.folder.manifest import NODE_NAME, ClusterManifest, Versioned, decode_manifest
from ringlab.cluster.processes.folder.node import NodeFolder
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.util.user_errors import ClusterError, DamagedManifest

# A command is refused in these words when another holds the lock that it needs.
EVENTS_LOCKED = "something is already listening to this cluster's events"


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
        self.tools = self.path / ".ringlab-tools"  # The scripts that `env` and `exec` put on the PATH.
        self.init_marker = self.path / ".ringlab-init"  # It exists until the init scripts have all run.
        self._decoded: tuple[bytes, ClusterManifest] | None = None
        self._nodes: dict[str, NodeFolder] = {}

    @classmethod
    def default(cls) -> "ClusterFolder":
        return cls(Path(home()))

    def require_initialized(self) -> None:
        """Refuses a cluster whose init scripts were killed. They may not be safe to run twice."""
        if self.init_marker.exists():
            raise ClusterError(
                f"the init scripts of {self.path} were interrupted; "
                "delete its data to run them again, or start it without them"
            )

    def node(self, name: str) -> NodeFolder:
        if name not in self._nodes:
            self._nodes[name] = NodeFolder(self.path / name)
        return self._nodes[name]

    def _delete_tools(self) -> None:
        import shutil  # It brings libraries for compression, which a node has no use for.

        shutil.rmtree(self.tools, ignore_errors=True)

    def require_unused(self) -> None:
        require_absent(self._topology_lock_file, self._listener_lock_file, self.cqlsh_credentials)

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
            self._delete_tools()
            self.attachment.unlink()

    def load(self) -> ClusterManifest:
        if self.attachment.exists():
            raise ClusterError(f"{self.path} is attached to a cluster elsewhere; `ringlab detach` frees it")
        try:
            # One command reads the manifest many times, and another program may change it at any moment.
            data, known = self._manifest.read_bytes(), self._decoded
            if known is None or known[0] != data:
                if msgspec.json.decode(data, type=Versioned).format_version > FORMAT_VERSION:
                    raise ClusterError(f"{self.path} was written by a newer ringlab, and is left untouched")
                self._decoded = known = data, decode_manifest(data)
            return known[1]
        except (FileNotFoundError, NotADirectoryError):
            if self._found_nodes():
                raise DamagedManifest(
                    f"{self._manifest} is missing; `ringlab down --wipe` discards the nodes"
                ) from None
            raise ClusterError(f"there is no cluster in {self.path}; start one with `ringlab up`") from None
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
        self._delete_tools()
        locks = self._topology_lock_file, self._listener_lock_file
        notes = self.cqlsh_credentials, self.init_marker
        for path in (*locks, *notes, *event_files, draft_of(self._manifest), self._manifest):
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
            remove_if_empty(self.path)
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
