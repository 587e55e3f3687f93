"""The parts of an experiment that say what will happen, once they have been read."""

from ringlab.config.spec import ClusterSpec
from ringlab.config.values import KeyPath
from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.random_faults import RandomFaults
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Workload


class ExperimentSpec:
    """The base of `Experiment`, which fills these in. The dry run and the schedule need nothing else."""

    cluster: ClusterSpec
    duration: float  # Seconds.
    schema: list[tuple[str, KeyPath]]  # Each statement that sets the cluster up, and where it was written.
    workload: Workload
    clients: list[WorkloadClient]
    operations: list[Planned] | None  # None if they are drawn from the seed.
    steps: list[TimelineStep]  # The faults that are listed with their times, once for each repetition.
    random_faults: list[RandomFaults]  # The `random` entries among the faults.
    closing: list[TimelineStep]  # The steps under `finally`.
