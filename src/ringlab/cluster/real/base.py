"""What holds for any cluster of real processes, wherever they run: drivers, events and admin calls."""

import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Protocol

from google.protobuf.message import Message
from msgspec import json

from ringlab.cluster.backend import OnProgress
from ringlab.cluster.commands.inspect import ClusterCommands
from ringlab.cluster.processes.event_file import LIVE
from ringlab.cluster.processes.folder import ClusterFolder, ClusterManifest, write_private
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import Faults
from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.rpc.admin_pb2 import Document
from ringlab.rpc.grpc.admin import call_admin  # Not lazily: gRPC cannot survive an import cut by Ctrl-C.
from ringlab.util.quantities import Duration, seconds
from ringlab.util.user_errors import ClusterError, UsageError


class Tail(Protocol):
    def read(self) -> list[Event]:
        """What has happened since the last call, in order of time."""


class RealCluster(ClusterCommands):
    def __init__(self, folder: ClusterFolder) -> None:
        self.folder = folder
        self._drivers: list[Any] = []
        self._client: Any = None

    @abstractmethod
    def up(self) -> None: ...

    @abstractmethod
    def down(self, wipe: bool = False) -> None: ...

    @property
    @abstractmethod
    def manifest(self) -> ClusterManifest: ...

    @abstractmethod
    def life(self, node: str) -> int | None:
        """A number that changes when the node restarts. None if it is not running."""

    @abstractmethod
    def _locked(self) -> AbstractContextManager[None]:
        """Held while the manifest is read and changed."""

    @abstractmethod
    def _store(self, **fields: Any) -> None:
        """Change the manifest."""

    @abstractmethod
    def _listening(self, recording: str) -> AbstractContextManager[Tail]: ...

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        """A cassandra-driver Session: token-aware, or with `node` as its only coordinator.

        Other keywords go to the driver's Cluster. `down` closes the session.
        """
        from ringlab.cluster.real.driver import driver_cluster  # The driver is slow to import.

        nodes = self._reachable(node)
        try:
            self._drivers.append(driver_cluster(nodes, bool(node), self.manifest, driver_options))
        except (TypeError, ValueError) as error:
            raise UsageError(f"the driver refuses its options: {error}") from None
        return self._drivers[-1].connect(keyspace, wait_for_all_pools=True)

    def disconnect(self) -> None:
        """Close every session that `connect` opened."""
        self._client = None
        while self._drivers:
            self._drivers.pop().shutdown()

    def cqlsh_command(self, *arguments: str, node: str | None = None) -> list[str]:
        """The command line that runs cqlsh against a node: by default, the first that is running."""
        endpoint = self._reachable(node)[0]
        command = [sys.executable, "-P", "-m", "cqlshlib", "--protocol-version=5"]
        if login := self.credentials:  # In a file, since anyone can read a command line.
            text = f"[plain_text_auth]\nusername = {login.username}\npassword = {login.password}\n"
            with self.folder.locked():
                write_private(self.folder.cqlsh_credentials, text.encode())
            command.append(f"--credentials={self.folder.cqlsh_credentials}")
        if tls := self.tls:
            command = ["/usr/bin/env", f"SSL_CERTFILE={tls.ca}", *command, "--ssl"]
        return [*command, endpoint.address, str(endpoint.port), *arguments]

    @property
    def spec(self) -> ClusterSpec:
        return self.manifest.spec

    @property
    def membership(self) -> Membership:
        return self.manifest.membership

    @property
    def port(self) -> int:
        return next(iter(self.endpoints.values())).port

    @property
    def contact_points(self) -> list[str]:
        """The addresses that listen on `port`."""
        port = self.port
        return [endpoint.address for endpoint in self.endpoints.values() if endpoint.port == port]

    @property
    def credentials(self) -> Credentials | None:
        """What clients log in with, if nodes ask them to."""
        return self.manifest.credentials

    @property
    def tls(self) -> Tls | None:
        """If nodes speak TLS, clients must trust `tls.ca`."""
        return self.manifest.tls

    def is_running(self, node: str) -> bool:
        return self.life(node) is not None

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

    def tail(self) -> AbstractContextManager[Tail]:
        """To `read` as they happen: the events of traced statements, convictions and deliveries of hints."""
        return self._listening(LIVE)

    def _record(self, recording: str) -> None:
        with self._locked():
            self._store(recording=recording)
        self._change_faults(lambda faults: faults)  # Once a node has answered this, it has done so.

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        from ringlab.cluster.real.driver_client import DriverClient  # The driver is slow to import.

        self._client = self._client or DriverClient(self.connect(schema_metadata_enabled=False))
        rows: list[Any] = self._client.run(cql, values, consistency)
        return rows

    def _faults(self) -> Faults:
        return self.manifest.faults

    def _change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        with self._locked():
            self._store(faults=(faults := change(self._faults())))
            for node in self._awake():
                with suppress(ConnectionError):  # It has just died, and will read what is stored.
                    self._call(node, "set_faults", Document(json=json.encode(faults)), None, None)
        return faults

    def _store_membership(self, membership: Membership) -> None:
        with self._locked():
            self._store(membership=membership)

    def _call(
        self, node: str, method: str, request: Message, timeout: float | None, report: OnProgress | None
    ) -> Any:
        endpoint = self.endpoints[node]
        place = f"{self._host_of(endpoint)}:{endpoint.storage_port}"
        try:
            return call_admin(place, self.manifest.access, method, request, timeout, report)
        except ConnectionError:
            raise ConnectionError(f"{node} does not answer") from None

    def _host_of(self, endpoint: Endpoint) -> str:
        return endpoint.address

    def _reachable(self, node: str | None) -> list[Endpoint]:
        """The nodes that a client may dial: this one, or any."""
        if node is not None:
            self._require_awake(nodes := [self._one(node)])
        elif not (nodes := self._awake()):
            raise ClusterError("no node is running; start them with `ringlab up`")
        endpoints = self.endpoints
        return [endpoints[name] for name in nodes]
