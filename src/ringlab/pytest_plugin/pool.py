"""The clusters that one pytest process keeps running."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ringlab.cluster import temporary_home
from ringlab.cluster.processes import forkserver
from ringlab.cluster.real.environment import stand_in
from ringlab.config.spec import ClusterSpec
from ringlab.util.user_errors import UsageError

if TYPE_CHECKING:
    from ringlab.pytest_plugin.shared import SharedCluster


def start_cluster(spec: ClusterSpec) -> SharedCluster:
    """The fork server imports a node's code while this process imports the commands and the driver."""
    folder = temporary_home()
    with forkserver.started_early(folder):
        from ringlab.pytest_plugin.shared import SharedCluster

        cluster = SharedCluster(spec, folder)
        cluster.up()
    return cluster


class Pool:
    """Lends running clusters to tests, and keeps at most `most` of them."""

    def __init__(self, file: Path | None, nodes: int | None, most: int) -> None:
        self._file = file
        self._nodes = nodes
        self._most = most
        # Specs are cached, since choosing tokens takes longer than many tests do.
        self._specs: dict[str, ClusterSpec] = {}
        self._clusters: list[SharedCluster] = []  # The one that has waited longest is first.

    def lend(self, spec: ClusterSpec) -> SharedCluster:
        cluster = next((each for each in self._clusters if each.description == spec), None)
        if cluster:
            if self._keep_if(cluster, cluster.finish_restoring):
                self._clusters.remove(cluster)
            else:
                cluster = None
        if not cluster:
            if len(self._clusters) == self._most:
                self._clusters.pop(0).discard()
            cluster = start_cluster(spec)
        self._clusters.append(cluster)
        cluster.begin_test()
        return cluster

    def take_back(self, cluster: SharedCluster) -> None:
        self._keep_if(cluster, cluster.begin_restoring)

    def _keep_if(self, cluster: SharedCluster, restore: Callable[[], bool]) -> bool:
        """Discards the cluster if this step of restoring it fails, or is interrupted."""
        is_kept = False
        try:
            is_kept = restore()
        finally:
            if not is_kept:
                self._clusters.remove(cluster)
                cluster.discard()
        return is_kept

    def close(self) -> None:
        while self._clusters:
            self._clusters.pop().discard()

    def describe(self, keys: Mapping[str, Any]) -> ClusterSpec:
        """Lays the `keys` of a test's marker over the defaults."""
        if "port" in keys:
            raise UsageError("port: tests run side by side on free ports; read ringlab_cluster.port")
        if (written := repr(keys)) not in self._specs:
            layout = {"nodes": self._nodes} if self._nodes and "datacenters" not in keys else {}
            self._specs[written] = stand_in(self._file, {**layout, **keys, "port": 0})
        return self._specs[written]
