"""Fault experiments: what happens to my data if...?

An `Experiment` and a seed give a schedule: the operations that clients will attempt (`workload`) and the
faults that will strike, each with its time. `running` carries out the schedule on a cluster, simulated or
real, and records a `History`. The `checks` judge that history alone. `explain` then finds the cause of each
anomaly in the nodes' events, and `report` draws it. `load` says how busy the nodes were, and why.
`sweeps` repeats all this over seeds and parameters. `exploration` puts a user's own program in place of the
workload.

    outcome = run(Experiment(clients={"consistency": "ONE"}, faults=[{"at": "5s", "partition": "n3"}]))
    outcome.findings["stale_reads"].anomalies
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.history import History, Op
from ringlab.lab.outcome import Outcome, run
from ringlab.lab.sweeps import Sweep, sweep
from ringlab.lab.workload.workloads import Intent, Session, Workload

if TYPE_CHECKING:
    from ringlab.lab.exploration.search import Exploration, explore
else:

    def __getattr__(name: str) -> object:
        """Exploration is imported on first use, since it brings in the driver, which is slow to import."""
        if name in ("Exploration", "explore"):
            return getattr(import_module("ringlab.lab.exploration.search"), name)
        raise AttributeError(f"module 'ringlab.lab' has no attribute {name!r}")


__all__ = [
    "Anomaly",
    "Experiment",
    "Exploration",
    "Finding",
    "History",
    "Intent",
    "Op",
    "Outcome",
    "Session",
    "Sweep",
    "Workload",
    "explore",
    "run",
    "sweep",
]
