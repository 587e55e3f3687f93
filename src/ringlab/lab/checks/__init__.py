"""Checkers: each takes a history, and nothing else, and returns a `Finding`.

A checker sees only what the clients saw, so it would judge a real Cassandra in the same way. `safety`,
`counters` and `linearizability` look for anomalies, mostly with the help of `missed_writes`. `service_level`
measures availability and latency. `conditions` keeps a checker from passing a history with nothing to judge.
`sstables` alone looks at the nodes' disks, through a listing that is put into the history at the end.
`views` judges a comparison of each materialized view with its base, which is put there in the same way.
`groups` runs any checker for one group of clients or one datacenter.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ringlab.config.arguments import require
from ringlab.lab.checks import safety, service_level
from ringlab.lab.checks.conditions import nothing_to_judge
from ringlab.lab.checks.counters import miscounts
from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.checks.linearizability import linearizability
from ringlab.lab.checks.sstables import blocked_sstables
from ringlab.lab.checks.views import view_drift
from ringlab.lab.history import History
from ringlab.lab.workload.workloads import PairWorkload, Workload
from ringlab.util.text import counted

# A user's own check may return just the anomalies.
Check = Callable[[History], Finding | Iterable[Anomaly]]

_OF_READS: list[Any] = [
    safety.lost_writes,
    safety.stale_reads,
    safety.read_your_writes,
    safety.monotonic_reads,
    safety.zombies,
    safety.phantom_reads,
]
_OF_SERVICE: list[Any] = [service_level.availability, service_level.latency]
CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in [
        *_OF_READS,
        safety.mixed_rows,
        linearizability,
        miscounts,
        safety.convergence,
        *_OF_SERVICE,
        blocked_sstables,
        view_drift,
    ]
}
# These apply to every workload, but run only if they are named.
ON_REQUEST = [blocked_sstables.__name__, view_drift.__name__]


def applicable(workload: Workload) -> dict[str, Check]:
    """Returns the built-in checks that make sense for this workload, by name."""
    wanted = [safety.convergence, *_OF_SERVICE, blocked_sstables, view_drift]
    wanted += _OF_READS if workload.model in ("register", "set") else []
    wanted += [miscounts] if workload.model == "counter" else []
    wanted += [linearizability] if workload.model == "register" else []
    wanted += [safety.mixed_rows] if isinstance(workload, PairWorkload) else []
    return {name: check for name, check in CHECKS.items() if check in wanted}


def judge(check: Any, history: History, groups: Mapping[str, str], bounds: Iterable[float] = ()) -> Finding:
    """Runs a check, built in or the user's.

    `groups` gives each client's group, by the client's name. The summary's rounding crosses none of `bounds`.
    """
    result = check(history, groups, tuple(bounds)) if check in _OF_SERVICE else check(history)
    if isinstance(result, Finding):
        return result
    anomalies: Any = list(result) if isinstance(result, Iterable) else result
    require("what a check returns", anomalies, list[Anomaly] | Finding)
    if not anomalies and not any(op.status == "ok" for op in history.workload):
        return nothing_to_judge("no operation succeeded")
    return Finding(counted(len(anomalies), "case") if anomalies else "none", anomalies)
