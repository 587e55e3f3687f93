"""The public methods by which a driver finds a cluster, whether its nodes are real or simulated."""

from abc import abstractmethod
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.asking import NONE_RUNNING, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.targets import one_node
from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.model.endpoint import Endpoint
from ringlab.util.user_errors import ClusterError, UsageError


class DriverAccess(ClusterCommands):
    """A cluster that drivers can connect to."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._drivers: list[Any] = []

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        """A cassandra-driver Session: token-aware, or with `node` as its only coordinator.

        Other keywords go to the driver's Cluster. `down` closes the session.
        """
        from ringlab.cluster.driver import driver_cluster  # The driver is slow to import.

        nodes = self._reachable(node)
        try:
            driver = driver_cluster(nodes, bool(node), self.credentials, self.tls, driver_options)
        except (TypeError, ValueError) as error:
            raise UsageError(f"the driver refuses its options: {error}") from None
        self._drivers.append(driver)
        return driver.connect(keyspace, wait_for_all_pools=True)

    def disconnect(self) -> None:
        """Close every session that `connect` opened."""
        while self._drivers:
            self._drivers.pop().shutdown()

    def down(self, wipe: bool = False) -> None:
        """Stop every node. The data stays, unless it is temporary or `wipe` is set."""
        self.disconnect()
        super().down(wipe)

    @property
    def port(self) -> int:
        return next(iter(self.endpoints.values())).port

    @property
    def contact_points(self) -> list[str]:
        """The addresses that listen on `port`."""
        port = self.port
        return [endpoint.address for endpoint in self.endpoints.values() if endpoint.port == port]

    @property
    @abstractmethod
    def credentials(self) -> Credentials | None:
        """The user name and password that clients log in with, if the nodes ask for them."""

    @property
    def tls(self) -> Tls | None:
        """If nodes speak TLS, clients must trust `tls.ca`."""
        return Tls.of(self.spec.tls)

    def _drivers_are_connected(self) -> bool:
        from ringlab.patching.driver.clusters import is_connected  # The driver is slow to import.

        return all(map(is_connected, self._drivers))

    def _reachable(self, node: str | None) -> list[Endpoint]:
        """Returns the endpoints that a driver may connect to: that of `node`, or those of all awake nodes."""
        backend = self.backend
        if node is not None:
            require_awake(backend, nodes := [one_node(backend, node)])
        elif not (nodes := backend.awake()):
            raise ClusterError(NONE_RUNNING)
        endpoints = [backend.endpoints[name] for name in nodes]
        backend.require_reachable(endpoints)
        return endpoints
