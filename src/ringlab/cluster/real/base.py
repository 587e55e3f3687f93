"""The public methods that only a cluster of real processes has: those for drivers and cqlsh."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.processes.event_file import LIVE
from ringlab.cluster.processes.folder import ClusterManifest, write_private
from ringlab.cluster.real.backend import RealBackend, Tail
from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.util.user_errors import UsageError


class RealCluster(ClusterCommands):
    """A cluster that real drivers can connect to: a `Cluster` or a `Deployment`."""

    backend: RealBackend

    def __init__(self, backend: RealBackend) -> None:
        self.backend = backend
        self.folder = backend.folder
        self._drivers: list[Any] = []
        self._client: Any = None

    def down(self, wipe: bool = False) -> None:
        """Stop every node. The data stays, unless it is temporary or `wipe` is set."""
        self.disconnect()
        super().down(wipe)

    @property
    def manifest(self) -> ClusterManifest:
        return self.backend.manifest

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        """A cassandra-driver Session: token-aware, or with `node` as its only coordinator.

        Other keywords go to the driver's Cluster. `down` closes the session.
        """
        from ringlab.cluster.real.driver import driver_cluster  # The driver is slow to import.

        nodes = self.backend.reachable(node)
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
        endpoint = self.backend.reachable(node)[0]
        command = [sys.executable, "-P", "-m", "cqlshlib", "--protocol-version=5"]
        if login := self.credentials:  # The password goes in a file, since anyone can read a command line.
            text = f"[plain_text_auth]\nusername = {login.username}\npassword = {login.password}\n"
            with self.folder.locked():
                write_private(self.folder.cqlsh_credentials, text.encode())
            command.append(f"--credentials={self.folder.cqlsh_credentials}")
        if tls := self.tls:
            command = ["/usr/bin/env", f"SSL_CERTFILE={tls.ca}", *command, "--ssl"]
        return [*command, endpoint.address, str(endpoint.port), *arguments]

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
        """The user name and password that clients log in with, if the nodes ask for them."""
        return self.manifest.credentials

    @property
    def tls(self) -> Tls | None:
        """If nodes speak TLS, clients must trust `tls.ca`."""
        return self.manifest.tls

    def tail(self) -> AbstractContextManager[Tail]:
        """Records traced statements, nodes marked up or down, and delivered hints, to `read` live."""
        return self.backend.listening(LIVE)

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        from ringlab.cluster.real.driver_client import DriverClient  # The driver is slow to import.

        self._client = self._client or DriverClient(self.connect(schema_metadata_enabled=False))
        rows: list[Any] = self._client.run(cql, values, consistency)
        return rows
