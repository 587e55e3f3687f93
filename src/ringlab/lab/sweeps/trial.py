"""One run of a sweep, cut down to what is worth sending back from a worker."""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from ringlab.lab.checks.service_level import latency
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.expectations import Expectation
from ringlab.lab.outcome import Outcome, run
from ringlab.lab.running.headline import Caveat
from ringlab.lab.sweeps.shrink import Failure
from ringlab.util.garbage import rare_collections

_latest = threading.local()  # The experiment that this worker ran last, and its name in the sweep.


class TrialLoad(NamedTuple):
    """The load of one run. Rates are for each second, and what needs a model of capacity may be None."""

    offered: float
    served: float
    retries: float
    p50: float | None
    p99: float | None
    peak_utilisation: float | None
    mean_utilisation: float | None
    dropped: int | None
    shed: int | None
    pending_hints: int | None
    bottleneck: str | None  # The kind of the first.
    bottleneck_words: str | None

    @classmethod
    def of(cls, outcome: Outcome) -> "TrialLoad":
        load, nodes = outcome.load, outcome.load.totals()
        waits = (outcome.findings.get("latency") or latency(outcome.history)).figures[""]
        first = next(iter(outcome.bottlenecks), None)
        return cls(
            round(load.rate(load.offered), 3),
            round(load.rate(load.served), 3),
            round(load.rate(load.retries), 3),
            waits.get("p50"),
            waits.get("p99"),
            max((each.peak for each in nodes), default=None),
            max((each.mean for each in nodes), default=None),
            sum(each.dropped for each in nodes) if nodes else None,
            sum(each.shed for each in nodes) if nodes else None,
            sum(each.hints for each in nodes) if nodes else None,
            first.kind if first else None,
            first.words if first else None,
        )


class TrialFinding(NamedTuple):
    """What one check found in one run, or in a part of it."""

    verdict: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Trial:
    """The verdicts and figures of one run, without its history."""

    seed: int
    operations: int = 0  # As simulated.
    verdicts: dict[str, str] = field(default_factory=dict)  # By check, as are the figures.
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    unmet: list[str] = field(default_factory=list)  # The unmet expectations, each with what was found.
    error: str | None = None  # The exception, if the run crashed.
    failure: Failure | None = None  # The run's first failure that can be shrunk.
    failed_steps: int = 0  # How many steps of the experiment's file ended in an error.
    load: TrialLoad | None = None  # A run that crashed has none.
    # By group of clients or datacenter, and then by check.
    groups: dict[str, dict[str, TrialFinding]] = field(default_factory=dict)
    # By the label of an expectation's node and period, and then by measure of load.
    scopes: dict[str, dict[str, TrialFinding]] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)  # Of operations, at full size.
    caveats: list[Caveat] = field(default_factory=list)

    def finding(self, check: str, part: str = "") -> TrialFinding | None:
        """`part` names one of `groups` or `scopes`, or is empty for the whole run."""
        if part:
            return self.groups.get(part, {}).get(check) or self.scopes.get(part, {}).get(check)
        return TrialFinding(self.verdicts[check], self.figures[check]) if check in self.verdicts else None

    @property
    def status(self) -> str:
        return "crashed" if self.error else "failed" if self.unmet else "passed"

    @property
    def problem(self) -> str:
        return self.error or "; ".join(self.unmet)


def run_trials(name: UUID, keys: dict[str, Any], seeds: range) -> list[Trial]:
    """Runs a batch of seeds on a worker. Batches with the same `name` are of the same experiment.

    It takes the experiment's keys because unpickling an `Experiment` starts a dry run, and a Dask scheduler
    that unpickles the job should not do that. A dry run costs about as much as a short seed, so the worker
    keeps the experiment for its next batch.
    """
    if getattr(_latest, "name", None) != name:
        _latest.experiment, _latest.name = Experiment(**keys), name
    return [_trial(_latest.experiment, seed) for seed in seeds]


@rare_collections()
def _trial(experiment: Experiment, seed: int) -> Trial:
    try:
        outcome = run(experiment, seed, explain=False)
        findings, by_group = outcome.findings, outcome.group_findings
    except Exception as error:
        failure = Failure.of_crash(error)
        return Trial(seed, error=f"{failure}: {error}".removesuffix(": "), failure=failure)
    scopes: dict[str, dict[str, TrialFinding]] = {}
    for each in experiment.expectations:
        if each.scope and (label := each.scope.label):
            whole = findings[each.check]
            scopes.setdefault(label, {})[each.check] = TrialFinding(
                whole.verdict, whole.figures.get(label, {})
            )
    return Trial(
        seed,
        len(outcome.history.workload),
        {check: finding.verdict for check, finding in findings.items()},
        {check: finding.figures[""] for check, finding in findings.items()},
        [_unmet(outcome, each) for each in outcome.unmet],
        failure=next(iter(Failure.all_in(outcome)), None),
        failed_steps=len(outcome.troubled_steps),
        load=TrialLoad.of(outcome),
        groups={
            group: {check: TrialFinding(each.verdict, each.figures[""]) for check, each in found.items()}
            for group, found in by_group.items()
        },
        scopes=scopes,
        errors=outcome.errors,
        caveats=list(outcome.caveats()),
    )


def _unmet(outcome: Outcome, expectation: Expectation) -> str:
    finding = outcome.finding_for(expectation)
    is_percentile = expectation.check == "latency" and not finding.unknown
    found = f"{expectation.figure} {expectation.found(finding)}" if is_percentile else finding.summary
    return f"{expectation.check}: {found} (expected {expectation})"
