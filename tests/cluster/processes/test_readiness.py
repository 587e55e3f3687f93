"""A new cluster is up only once its nodes can reach each other."""

from select import select

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from ringlab import Cluster
from ringlab.cluster.processes.launcher import Launcher
from tests.support.processes import until


def test_a_founder_does_not_serve_before_an_earlier_one_knows_that_it_listens(monkeypatch):
    cluster, begin, statuses = Cluster(nodes=2), Launcher._begin, []

    def begin_in_turn(launcher, name, *arguments):
        """n2 finds n1's port closed, and is then paused while n1 starts."""
        if name == "n1":
            begin(launcher, "n2", *arguments)
            until(lambda: select([launcher._sockets["n2"]], [], [], 0)[0])
            launcher.pause(["n2"])
            begin(launcher, "n1", *arguments)
            statuses.extend(health_of(cluster, "n1", times=20))
            launcher.resume(["n2"])

    monkeypatch.setattr(Launcher, "_begin", begin_in_turn)
    with cluster:
        assert set(statuses) == {HealthCheckResponse.NOT_SERVING}
        assert health_of(cluster, "n1", times=1) == [HealthCheckResponse.SERVING]


def health_of(cluster, node, times):
    """The node's loop turns between two answers, so a start that waits for nothing gets done meanwhile."""
    with grpc.insecure_channel(cluster.folder.load().inventory.by_name[node].storage_address) as channel:
        check = HealthStub(channel).Check
        return [check(HealthCheckRequest(), wait_for_ready=True, timeout=60).status for _ in range(times)]
