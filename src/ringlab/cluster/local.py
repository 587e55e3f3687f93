"""A cluster of processes on this machine."""

from typing import Any, Self

from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.lifecycle import ClusterLifecycle
from ringlab.cluster.real.base import RealCluster
from ringlab.cluster.real.local_backend import LocalBackend
from ringlab.config.arguments import FilePath
from ringlab.config.spec import ClusterSpec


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
        self._adopt(ClusterLifecycle(file, directory, detached, keys))

    def _adopt(self, lifecycle: ClusterLifecycle) -> None:
        self._lifecycle = lifecycle
        super().__init__(LocalBackend(lifecycle))

    @staticmethod
    def attach(directory: FilePath | None = None) -> RealCluster:
        """Opens the cluster of `ringlab up` or `ringlab attach`: in `directory`, RINGLAB_DIR or .ringlab."""
        cluster = Cluster(directory=directory or ClusterFolder.default().path, detached=True)
        if not cluster.folder.is_deployed():
            return cluster
        from ringlab.cluster.deploy.backend import DeploymentBackend
        from ringlab.cluster.deploy.deployment import Deployment

        return Deployment(DeploymentBackend.of(cluster.folder))

    def __enter__(self) -> Self:
        self.up()
        return self

    def __exit__(self, *exception: object) -> None:
        self.disconnect()
        if self.folder.has_nodes():
            self.down()
        self._lifecycle.close()
