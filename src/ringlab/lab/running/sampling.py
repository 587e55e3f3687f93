"""Samples what the nodes of a simulation have used, at even times during a run."""

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.lab.load.series import Sample, interval_count


class UsageSampler:
    """Takes a sample now, and at the end of each interval. Its timers only read, so the run is the same.

    It takes none of processes, or of a simulation whose capacity is unlimited.
    """

    def __init__(self, cluster: ClusterCommands, duration: float) -> None:
        self.samples: list[Sample] = []
        if not isinstance(cluster, Simulation) or cluster.spec.capacity is None:
            return
        self._take(cluster)
        count = interval_count(duration, len(cluster.spec.members))
        for number in range(1, count + 1):
            cluster.loop.call_later(duration * number / count, self._take, cluster)

    def _take(self, cluster: Simulation) -> None:
        self.samples.append(cluster.backend.usage())
