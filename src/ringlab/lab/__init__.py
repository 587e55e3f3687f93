"""Fault experiments: what happens to my data if...?

An `Experiment` and a seed give a schedule: the operations that clients will attempt (`workload`) and the
faults that will strike, each with its time. `running` carries out the schedule on a cluster, simulated or
real, and records a `History`. The `checks` judge that history alone. `explain` then finds the cause of each
anomaly in the nodes' events, and `report` draws it. `sweeps` repeats all this over seeds and parameters.

    outcome = run(Experiment(clients={"consistency": "ONE"}, faults=[{"at": "5s", "partition": "n3"}]))
    outcome.findings["stale_reads"].anomalies
"""

from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.history import History, Op
from ringlab.lab.outcome import Outcome, run
from ringlab.lab.sweeps import Sweep, sweep
from ringlab.lab.workload.workloads import Intent, Session, Workload

__all__ = [
    "Anomaly",
    "Experiment",
    "Finding",
    "History",
    "Intent",
    "Op",
    "Outcome",
    "Session",
    "Sweep",
    "Workload",
    "run",
    "sweep",
]
