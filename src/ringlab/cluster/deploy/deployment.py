"""The public class of a deployed cluster."""

from ringlab.cluster.deploy.backend import DeploymentBackend
from ringlab.cluster.real.base import RealCluster


class Deployment(RealCluster):
    """A cluster whose nodes were each started by `ringlab node`. `Cluster.attach` returns one."""

    backend: DeploymentBackend

    def close(self) -> None:
        self.disconnect()
        self.backend.close()
