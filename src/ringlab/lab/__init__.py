"""Fault experiments: what happens to my data if...?

An `Experiment` and a seed give a *script*: the operations that clients will attempt and the faults that will
strike, each with its time. The `runner` plays the script on a *stage*, simulated or real, and keeps a
`History`. Checkers judge the history alone. What they find is then explained from the nodes' events.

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
