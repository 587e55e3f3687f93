"""One run of a sweep, cut down to what is worth sending back from a worker."""

from dataclasses import dataclass, field
from typing import Any

from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.outcome import run
from ringlab.lab.sweeps.shrink import Failure


@dataclass(frozen=True)
class Trial:
    """The verdicts and figures of one run, without its history."""

    seed: int
    operations: int = 0
    verdicts: dict[str, str] = field(default_factory=dict)  # By check, as are the figures.
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    unmet: list[str] = field(default_factory=list)  # The unmet expectations, each with what was found.
    error: str | None = None  # The exception, if the run crashed.
    failure: Failure | None = None  # The run's first failure that can be shrunk.
    failed_steps: int = 0  # How many steps of the experiment's file ended in an error.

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
    )
