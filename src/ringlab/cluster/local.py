"""A cluster of processes on this machine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any, Self

from msgspec import structs

from ringlab.cluster.processes.event_file import EventTail
from ringlab.cluster.processes.folder import ClusterFolder, ClusterManifest
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES, TOO_MANY, ClusterLifecycle
from ringlab.cluster.real.base import RealCluster, Tail
from ringlab.config import addresses
from ringlab.config.arguments import FilePath
from ringlab.config.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint
from ringlab.ring.ring import Member
from ringlab.storage.files.schema_file import SCHEMA_FILE
from ringlab.util.user_errors import UsageError


class Cluster(RealCluster):
    """Nodes as processes on loopback, for real drivers.

        with ringlab.Cluster(nodes=3) as cluster:
            session = cluster.connect()

    Takes a cluster.yaml, its keys as keywords, or both. By default the ports are free ones and the data is
    temporary; data in a `directory` of your choice stays. The nodes end with this process unless `detached`.
    """

    def __init__(
        self,
        file: FilePath | ClusterSpec | None = None,
        *,
        directory: FilePath | None = None,
        detached: bool = False,
        **keys: Any,
    ) -> None:
        self._owner = ClusterLifecycle(file, directory, detached, keys)
        self._launcher = self._owner.launcher
        super().__init__(self._owner.folder)

    @staticmethod
    def attach(directory: FilePath | None = None) -> RealCluster:
        """The cluster of `ringlab up` or `ringlab attach`: in `directory`, or RINGLAB_DIR, or .ringlab."""
        cluster = Cluster(directory=directory or ClusterFolder.default().path, detached=True)
        if not cluster.folder.is_deployed():
            return cluster
        from ringlab.cluster.deploy.deployment import Deployment

        return Deployment.of(cluster.folder)

    def __enter__(self) -> Self:
        self.up()
        return self

    def __exit__(self, *exception: object) -> None:
        self.disconnect()
        if self.folder.has_nodes():
            self.down()
        self._owner.close()

    def up(self) -> None:
        """Returns once every node serves. Data left by an earlier run is kept."""
        self._owner.up()

    def down(self, wipe: bool = False) -> None:
        """Stop every node. The data stays, unless it is temporary or `wipe` is set."""
        self.disconnect()
        self._owner.down(wipe)

    @property
    def manifest(self) -> ClusterManifest:
        return self.folder.load()

    def life(self, node: str) -> int | None:
        return self._pid(node)

    def is_paused(self, node: str) -> bool:
        return self._launcher.is_paused(node)

    @contextmanager
    def _listening(self, recording: str) -> Iterator[Tail]:
        run = self.manifest.secret
        with self.folder.sole_listener(), closing(EventTail(self.folder.event_files)) as tail:
            self._stop_recording()  # The last listener may have been killed.
            try:
                self._record(recording)
                yield tail
            finally:
                if self.folder.exists() and self.manifest.secret == run:
                    self._stop_recording()

    def _stop_recording(self) -> None:
        if self.manifest.recording:
            self._record("")
        for path in self.folder.event_files():
            path.unlink(missing_ok=True)

    def _locked(self) -> AbstractContextManager[None]:
        return self.folder.locked()

    def _store(self, **fields: Any) -> None:
        self.folder.save(structs.replace(self.manifest, **fields))
        if "recording" in fields:
            self._launcher.resume(self._awake())  # On which a node reads the manifest again.

    def _pid(self, node: str) -> int | None:
        return self.folder.node(node).pid()

    def _start(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self.folder.require_this_version()
            self._launcher.start([node for node in nodes if not self.is_running(node)])

    def _stop(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.stop(nodes)

    def _kill(self, nodes: list[str], power_loss: bool = False) -> None:
        with self.folder.locked():
            (self._launcher.cut_power if power_loss else self._launcher.kill)(nodes)

    def _pause(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.pause(nodes)

    def _resume(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.resume(nodes)

    def _wipe(self, node: str) -> None:
        self.folder.node(node).wipe_data()

    def _discard(self, node: str) -> None:
        self.folder.node(node).wipe()

    def _log(self, node: str) -> list[str]:
        with suppress(FileNotFoundError):
            return self.folder.node(node).log.read_text(errors="replace").splitlines()
        return []

    def _schema_file(self, node: str) -> bytes:
        with suppress(FileNotFoundError):
            return (self.folder.node(node).data / SCHEMA_FILE).read_bytes()
        return b""

    def _tally(self, node: str) -> dict[str, int]:
        return self.folder.node(node).tally()

    def _new_endpoint(self, member: Member) -> Endpoint:
        if len(self.nodes) >= MAX_PROCESSES:
            raise UsageError(TOO_MANY)
        self.folder.node(member.name).require_unused()
        return addresses.beside(self.membership.endpoints[0], member)

    def _sole_change(self) -> AbstractContextManager[None]:
        return self.folder.sole_change()
