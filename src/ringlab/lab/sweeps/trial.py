"""One run of a sweep, cut down to what is worth sending back from a worker."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ringlab.lab.checks.service_level import latency
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.outcome import Outcome, run
from ringlab.lab.sweeps.shrink import Failure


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

    @property
    def status(self) -> str:
        return "crashed" if self.error else "failed" if self.unmet else "passed"

    @property
    def problem(self) -> str:
        return self.error or "; ".join(self.unmet)


def run_trials(keys: dict[str, Any], seeds: range) -> list[Trial]:
    """Runs a batch of seeds on a worker.

    It takes the experiment's keys because unpickling an `Experiment` starts a dry run, and a Dask scheduler
    that unpickles the job should not do that.
    """
    experiment = Experiment(**keys)
    return [_trial(experiment, seed) for seed in seeds]


def _trial(experiment: Experiment, seed: int) -> Trial:
    try:
        outcome = run(experiment, seed, explain=False)
        findings = outcome.findings
    except Exception as error:
        failure = Failure.of_crash(error)
        return Trial(seed, error=f"{failure}: {error}".removesuffix(": "), failure=failure)
    return Trial(
        seed,
        len(outcome.history.workload),
        {check: finding.verdict for check, finding in findings.items()},
        {check: finding.figures[""] for check, finding in findings.items()},
        [f"{each.check}: {findings[each.check].summary} (expected {each})" for each in outcome.unmet],
        failure=next(iter(Failure.all_in(outcome)), None),
        failed_steps=len(outcome.troubled_steps),
        load=TrialLoad.of(outcome),
    )
