"""The public methods that only a cluster of real processes has: those for cqlsh and live events."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from ringlab.cluster.driver_access import DriverAccess
from ringlab.cluster.processes.event_file import LIVE
from ringlab.cluster.processes.folder.files import write_private
from ringlab.cluster.processes.folder.manifest import ClusterManifest
from ringlab.cluster.real.backend import RealBackend, Tail
from ringlab.cluster.real.cqlsh import CQLSH, DEFAULT_PORT, read_cqlsh_arguments
from ringlab.cluster.targets import is_this_machine, node_at
from ringlab.model.credentials import Credentials


class RealCluster(DriverAccess):
    """A cluster of real processes: a `Cluster` or a `Deployment`."""

    backend: RealBackend

    def __init__(self, backend: RealBackend) -> None:
        super().__init__(backend)
        self.folder = backend.folder
        self._client: Any = None

    @property
    def manifest(self) -> ClusterManifest:
        return self.backend.manifest

    def disconnect(self) -> None:
        """Close every session that `connect` opened."""
        self._client = None
        super().disconnect()

    def cqlsh_command(self, *arguments: str, node: str | None = None) -> list[str]:
        """The command line that runs cqlsh against a node: by default, the first that is running.

        The arguments may name a node by its host and port. Any other place is given none of the credentials.
        """
        given = read_cqlsh_arguments(arguments)
        if given.host and (node := self._node_listening_at(given.host, given.port)) is None:
            return [*CQLSH, *arguments]
        if node is None and self.backend.is_awake(self.backend.default_node):
            node = self.backend.default_node
        endpoint = self._reachable(node)[0]
        command = [*CQLSH, "--protocol-version=5"]
        # The password goes in a file, since anyone can read a command line.
        if (login := self.credentials) and not given.has_username:
            text = f"[plain_text_auth]\nusername = {login.username}\npassword = {login.password}\n"
            with self.folder.locked():
                write_private(self.folder.cqlsh_credentials, text.encode())
            command.append(f"--credentials={self.folder.cqlsh_credentials}")
        if tls := self.tls:
            command = ["/usr/bin/env", f"SSL_CERTFILE={tls.ca}", *command, "--ssl"]
        return [*command, endpoint.address, str(endpoint.port), *given.others]

    def _node_listening_at(self, host: str, port: str | None) -> str | None:
        """Cassandra's usual port stands for a node's own, whatever that is."""
        named = node_at(self.backend, host, self.backend.default_node)
        if named is None or port in (None, str(DEFAULT_PORT), str(self.endpoints[named].port)):
            return named
        sharing = (each for each in self.endpoints.values() if host == each.address or is_this_machine(host))
        return next((each.name for each in sharing if str(each.port) == port), None)

    @property
    def credentials(self) -> Credentials | None:
        """The user name and password that clients log in with, if the nodes ask for them."""
        return self.manifest.credentials

    def tail(self) -> AbstractContextManager[Tail]:
        """Records traced statements, nodes marked up or down, and delivered hints, to `read` live."""
        return self.backend.listening(LIVE)

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        from ringlab.cluster.real.driver_client import DriverClient  # The driver is slow to import.

        self._client = self._client or DriverClient(self.connect(schema_metadata_enabled=False))
        rows: list[Any] = self._client.run(cql, values, consistency)
        return rows
