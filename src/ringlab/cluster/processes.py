"""A cluster of real processes."""

import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from google.protobuf.message import Message
from msgspec import json, structs

from ringlab.cluster import addresses
from ringlab.cluster.backend import OnProgress
from ringlab.cluster.controls import Controls, describe
from ringlab.cluster.errors import ClusterError, UsageError
from ringlab.cluster.event_file import LIVE, EventTail
from ringlab.cluster.folder import FORMAT_VERSION, ClusterFolder, Manifest
from ringlab.cluster.launcher import Launcher
from ringlab.cluster.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults import Faults
from ringlab.host.quantities import Duration, seconds
from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.ring.topology import Member
from ringlab.rpc.admin_pb2 import Document
from ringlab.rpc.grpc_admin import call_admin  # Not lazily: gRPC cannot survive an import cut by Ctrl-C.

MAX_PROCESSES = 100
_TOO_MANY = f"the limit is {MAX_PROCESSES} node processes; ringlab.Simulation runs more"


class Cluster(Controls):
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
        self.folder = ClusterFolder(
            Path(directory or Path(tempfile.gettempdir(), f"ringlab-{secrets.token_hex(8)}"))
        )
        self._launcher = Launcher(self.folder, tethered=not detached)
        self._drivers: list[Any] = []
        self._client: Any = None

    @classmethod
    def attach(cls, directory: str | PathLike[str] | None = None) -> Self:
        """The cluster that `ringlab up` started: in `directory`, or RINGLAB_DIR, or .ringlab."""
        cluster = cls(directory=directory or ClusterFolder.default().path, detached=True)
        cluster.folder.load()
        return cluster

    def __enter__(self) -> Self:
        self.up()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.folder.exists():
            self.down()

    def up(self) -> None:
        """Returns once every node serves. Data left by an earlier run is kept."""
        with self.folder.locked():
            stored = self.folder.load() if self.folder.exists() else None
            if stored:
                self._refuse_if_running()
                if outsider := stored.membership.outsider:
                    self._discard(outsider)
            spec = self._spec_to_run(stored)
            membership = stored.membership.serving() if stored else Membership(())
            members = [endpoint.member for endpoint in membership.endpoints] or spec.members
            if len(members) > MAX_PROCESSES:
                raise UsageError(_TOO_MANY)
            if not stored:
                for member in members:
                    self.folder.node(member.name).require_unused()
            membership = replace(membership, endpoints=addresses.assign(spec, members))
            faults = stored.faults if stored else Faults()
            self.folder.save(Manifest(FORMAT_VERSION, spec, membership, secrets.token_hex(16), faults))
            try:
                self._launcher.start([member.name for member in members], founding=stored is None)
            except BaseException:
                if stored:
                    self.folder.save(stored)
                else:
                    self.folder.wipe()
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

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        """A cassandra-driver Session: token-aware, or with `node` as its only coordinator.

        Other keywords go to the driver's Cluster. `down` closes the session.
        """
        from ringlab.cluster.driver import driver_cluster  # The driver is slow to import.

        nodes = self._reachable(node)
        endpoints = self.endpoints
        self._drivers.append(driver_cluster([endpoints[name] for name in nodes], bool(node), driver_options))
        return self._drivers[-1].connect(keyspace, wait_for_all_pools=True)

    def disconnect(self) -> None:
        """Close every session that `connect` opened."""
        self._client = None
        while self._drivers:
            self._drivers.pop().shutdown()

    def cqlsh_command(self, *arguments: str, node: str | None = None) -> list[str]:
        """The command line that runs cqlsh against a node: by default, the first that is running."""
        endpoint = self.endpoints[self._reachable(node)[0]]
        place = [endpoint.address, str(endpoint.port)]
        return [sys.executable, "-P", "-m", "cqlshlib", "--protocol-version=5", *place, *arguments]

    @property
    def spec(self) -> ClusterSpec:
        return self.folder.load().spec

    @property
    def membership(self) -> Membership:
        return self.folder.load().membership

    @property
    def port(self) -> int:
        return next(iter(self.endpoints.values())).port

    @property
    def contact_points(self) -> list[str]:
        """The addresses that listen on `port`."""
        port = self.port
        return [endpoint.address for endpoint in self.endpoints.values() if endpoint.port == port]

    def is_running(self, node: str) -> bool:
        return self._pid(node) is not None

    def is_paused(self, node: str) -> bool:
        return self._launcher.is_paused(node)

    def sleep(self, duration: Duration) -> None:
        time.sleep(seconds(duration))

    def now_us(self) -> int:
        return time.time_ns() // 1_000

    @contextmanager
    def events(self, gossip: bool = True) -> Iterator[list[Event]]:
        heard: list[Event] = []
        with self._listening("all" if gossip else "no gossip") as tail:
            try:
                yield heard
            finally:
                self._record("")
                heard += tail.read()

    def tail(self) -> AbstractContextManager[EventTail]:
        """To `read` as they happen: the events of traced statements, convictions and deliveries of hints."""
        return self._listening(LIVE)

    @contextmanager
    def _listening(self, recording: str) -> Iterator[EventTail]:
        run = self.folder.load().secret
        with self.folder.sole_listener(), closing(EventTail(self.folder.event_files)) as tail:
            self._stop_recording()  # The last listener may have been killed.
            try:
                self._record(recording)
                yield tail
            finally:
                if self.folder.exists() and self.folder.load().secret == run:
                    self._stop_recording()

    def _stop_recording(self) -> None:
        if self.folder.load().recording:
            self._record("")
        for path in self.folder.event_files():
            path.unlink(missing_ok=True)

    def _record(self, recording: str) -> None:
        with self.folder.locked():
            self.folder.save(structs.replace(self.folder.load(), recording=recording))
            self._launcher.resume(self._awake())  # On which a node reads the manifest again.
        self._change_faults(lambda faults: faults)  # Once a node has answered this, it has done so.

    def _pid(self, node: str) -> int | None:
        return self.folder.node(node).pid()

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        from ringlab.cluster.driver_client import DriverClient  # The driver is slow to import.

        self._client = self._client or DriverClient(self.connect(schema_metadata_enabled=False))
        rows: list[Any] = self._client.run(cql, values, consistency)
        return rows

    def _start(self, nodes: list[str]) -> None:
        with self.folder.locked():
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

    def _faults(self) -> Faults:
        return self.folder.load().faults

    def _change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        with self.folder.locked():
            manifest = self.folder.load()
            faults = change(manifest.faults)
            self.folder.save(structs.replace(manifest, faults=faults))
            for node in self._awake():
                with suppress(ConnectionError):  # It has just died, and will read what is stored.
                    self._call(node, "set_faults", Document(json=json.encode(faults)), None, None)
        return faults

    def _tally(self, node: str) -> dict[str, int]:
        return self.folder.node(node).tally()

    def _store_membership(self, membership: Membership) -> None:
        with self.folder.locked():
            self.folder.save(structs.replace(self.folder.load(), membership=membership))

    def _new_endpoint(self, member: Member) -> Endpoint:
        if len(self.nodes) >= MAX_PROCESSES:
            raise UsageError(_TOO_MANY)
        self.folder.node(member.name).require_unused()
        return addresses.beside(self.membership.endpoints[0], member)

    def _sole_change(self) -> AbstractContextManager[None]:
        return self.folder.sole_change()

    def _call(
        self, node: str, method: str, request: Message, timeout: float | None, report: OnProgress | None
    ) -> Any:
        return call_admin(self.endpoints[node], self.folder.load().secret, method, request, timeout, report)

    def _reachable(self, node: str | None) -> list[str]:
        """The nodes that a client may dial: this one, or any."""
        if node:
            self._require_awake(nodes := [self._one(node)])
        elif not (nodes := self._awake()):
            raise ClusterError("no node is running; start them with `ringlab up`")
        return nodes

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
