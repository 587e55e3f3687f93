"""A cluster of processes on this machine."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from ringlab.cluster import addresses
from ringlab.cluster.controls import describe
from ringlab.cluster.errors import ClusterError, UsageError
from ringlab.cluster.event_file import EventTail
from ringlab.cluster.folder import FORMAT_VERSION, ClusterFolder, Manifest
from ringlab.cluster.launcher import Launcher
from ringlab.cluster.real import RealCluster, Tail
from ringlab.cluster.spec import ClusterSpec
from ringlab.cluster.watchdog import Watchdog
from ringlab.host.faults import Faults
from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.ring.topology import Member

MAX_PROCESSES = 100
_TOO_MANY = f"the limit is {MAX_PROCESSES} node processes; ringlab.Simulation runs more"


class Cluster(RealCluster):
    """Nodes as processes on loopback, for real drivers.

        with ringlab.Cluster(nodes=3) as cluster:
            session = cluster.connect()

    Takes a cluster.yaml, its keys as keywords, or both. By default the ports are free ones and the data is
    temporary; data in a `directory` of your choice stays. The nodes end with this process unless `detached`.
    """

    def __init__(
        self,
        file: str | PathLike[str] | ClusterSpec | None = None,
        *,
        directory: str | PathLike[str] | None = None,
        detached: bool = False,
        **keys: Any,
    ) -> None:
        self._keys = keys
        self._spec = describe(file, keys) if file or keys.keys() - {"port"} else None
        self._temporary = directory is None
        self._detached = detached
        super().__init__(
            ClusterFolder(Path(directory or Path(tempfile.gettempdir(), f"ringlab-{secrets.token_hex(8)}")))
        )
        self._launcher = Launcher(self.folder, tethered=not detached)
        self._watchdog = Watchdog(self.folder.path)

    @staticmethod
    def attach(directory: str | PathLike[str] | None = None) -> RealCluster:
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
        if self.folder.exists():
            self.down()
        self._launcher.close()
        self._watchdog.dismiss()

    def up(self) -> None:
        """Returns once every node serves. Data left by an earlier run is kept."""
        with self.folder.locked():
            stored = self.folder.load() if self.folder.exists() else None
            if stored and stored.kept:
                raise ClusterError(f"{self.folder.path} belongs to a `ringlab node`")
            if stored:
                self._refuse_if_running()
                self.folder.require_this_version()
                if outsider := stored.membership.outsider:
                    self._discard(outsider)
            spec = self._spec_to_run(stored)
            membership = stored.membership.serving() if stored else Membership(())
            members = [endpoint.member for endpoint in membership.endpoints] or spec.members
            if len(members) > MAX_PROCESSES:
                raise UsageError(_TOO_MANY)
            if not stored:
                self.folder.require_unused()
                for member in members:
                    self.folder.node(member.name).require_unused()
            membership = replace(membership, endpoints=addresses.assign(spec, members))
            faults = stored.faults if stored else Faults()
            secret = secrets.token_hex(16)
            if not self._detached:
                self._watchdog.watch(secret, self._temporary)
            password = (stored and stored.password) or secrets.token_hex(16)
            self.folder.save(
                Manifest(
                    FORMAT_VERSION,
                    spec,
                    membership,
                    secret,
                    faults,
                    password=password if spec.authentication else "",
                )
            )
            try:
                self._launcher.start([member.name for member in members], founding=stored is None)
            except BaseException:
                if stored:
                    self.folder.save(stored)
                else:
                    self.folder.wipe()
                self._watchdog.dismiss()
                raise

    def down(self, wipe: bool = False) -> None:
        """Stop every node. The data stays, unless it is temporary or `wipe` is set."""
        self.disconnect()
        nodes = self.nodes
        with self.folder.locked():
            if wipe or self._temporary:
                self._launcher.kill(nodes)
                self.folder.wipe()
            else:
                self._launcher.stop(nodes)
        self._launcher.close()
        self._watchdog.dismiss()

    @property
    def manifest(self) -> Manifest:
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

    def _tally(self, node: str) -> dict[str, int]:
        return self.folder.node(node).tally()

    def _new_endpoint(self, member: Member) -> Endpoint:
        if len(self.nodes) >= MAX_PROCESSES:
            raise UsageError(_TOO_MANY)
        self.folder.node(member.name).require_unused()
        return addresses.beside(self.membership.endpoints[0], member)

    def _sole_change(self) -> AbstractContextManager[None]:
        return self.folder.sole_change()

    def _refuse_if_running(self) -> None:
        down = [node for node in self.nodes if not self.is_running(node)]
        if len(down) < len(self.nodes):
            remedy = (
                f"`ringlab start {' '.join(down)}` starts the rest" if down else "`ringlab down` stops it"
            )
            raise ClusterError(f"a cluster is already running in {self.folder.path}; {remedy}")

    def _spec_to_run(self, stored: Manifest | None) -> ClusterSpec:
        spec = self._spec or (stored.spec if stored else ClusterSpec.build())
        if stored and spec.members != stored.spec.members:
            raise ClusterError(
                f"{self.folder.path} holds the data of a cluster with other nodes or tokens "
                f"({len(stored.spec.members)} nodes); describe that one, "
                "or discard it with `ringlab down --wipe`"
            )
        if "port" in self._keys:
            return replace(spec, port=ClusterSpec.build(nodes=1, port=self._keys["port"]).port)
        if spec.port is None:
            return replace(spec, port=stored.spec.port if stored else 0 if self._temporary else None)
        return spec
