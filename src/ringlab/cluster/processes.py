"""A cluster of real processes."""

import secrets
import sys
import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from google.protobuf.message import Message

from ringlab.cluster import addresses
from ringlab.cluster.controls import Controls, describe
from ringlab.cluster.errors import ClusterError, UsageError
from ringlab.cluster.folder import FORMAT_VERSION, ClusterFolder, Manifest
from ringlab.cluster.launcher import Launcher
from ringlab.cluster.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint

MAX_PROCESSES = 100


class Cluster(Controls):
    """Nodes as processes on loopback, for real drivers.

        with ringlab.Cluster(nodes=3) as cluster:
            session = cluster.connect()

    Takes a cluster.yaml, its keys as keywords, or both. By default the ports are free ones and the data is
    temporary; data in a `directory` of your choice stays. The nodes end with this process unless `detached`.
    """

    def __init__(
        self,
        file: str | PathLike[str] | None = None,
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
            spec = self._spec_to_run(stored)
            members = [endpoint.member for endpoint in stored.endpoints] if stored else spec.members
            if len(members) > MAX_PROCESSES:
                raise UsageError(f"the limit is {MAX_PROCESSES} node processes; ringlab.Simulation runs more")
            if not stored:
                for member in members:
                    self.folder.node(member.name).require_unused()
            self.folder.save(
                Manifest(FORMAT_VERSION, spec, addresses.assign(spec, members), secrets.token_hex(16))
            )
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
        while self._drivers:
            self._drivers.pop().shutdown()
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

        nodes = self._those([node], running=True) if node else self._running()
        endpoints = self.endpoints
        self._drivers.append(driver_cluster([endpoints[name] for name in nodes], bool(node), driver_options))
        return self._drivers[-1].connect(keyspace, wait_for_all_pools=True)

    def cqlsh_command(self, *arguments: str, node: str | None = None) -> list[str]:
        """The command line that runs cqlsh against a node: by default, the first that is running."""
        endpoint = self.endpoints[(self._those([node], running=True) if node else self._running())[0]]
        place = [endpoint.address, str(endpoint.port)]
        return [sys.executable, "-P", "-m", "cqlshlib", "--protocol-version=4", *place, *arguments]

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        return {endpoint.name: endpoint for endpoint in self.folder.load().endpoints}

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

    def _pid(self, node: str) -> int | None:
        return self.folder.node(node).pid()

    def _start(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.start(self._those(nodes, running=False))

    def _stop(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.stop(nodes)

    def _kill(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.kill(nodes)

    def _log(self, node: str) -> list[str]:
        return self.folder.node(node).log.read_text(errors="replace").splitlines()

    def _call(self, node: str, method: str, request: Message, timeout: float | None) -> Any:
        from ringlab.rpc.grpc_admin import call_admin  # gRPC is slow to import.

        return call_admin(self.endpoints[node], self.folder.load().secret, method, request, timeout)

    def _running(self) -> list[str]:
        if running := list(filter(self.is_running, self.nodes)):
            return running
        raise ClusterError("no node is running; start them with `ringlab up`")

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
