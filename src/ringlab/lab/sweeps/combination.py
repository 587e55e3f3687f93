"""The runs at one point of a sweep's grid, and the figures that sum them up."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ringlab.lab.checks.findings import span
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.load.series import per_second
from ringlab.lab.sweeps.shrink import Shrunk
from ringlab.lab.sweeps.trial import Trial
from ringlab.util.text import counted

STATUSES = ("passed", "failed", "crashed")
_FIGURES = {
    **dict.fromkeys(["availability", "served"], "share"),
    **dict.fromkeys(["queued", "dropped", "shed", "pending_hints"], "amount"),
    "latency": "p99",
    "utilisation": "peak",
}


class Measure(NamedTuple):
    """The one figure that stands for a check in the table and the plot."""

    check: str
    figure: str

    @classmethod
    def of(cls, check: str) -> "Measure":
        return cls(check, _FIGURES.get(check, "count"))

    @property
    def name(self) -> str:
        return self.check.replace("_", " ") + (f" {self.figure}" if self.figure in ("p99", "peak") else "")

    @property
    def is_share(self) -> bool:
        return self.figure in ("share", "peak")

    def written(self, value: float) -> str:
        if self.figure in ("count", "amount"):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{value:.1%}" if self.is_share else span(value)


@dataclass
class Combination:
    """One point of the grid: its values, the experiment that they make, and the runs of that experiment."""

    values: dict[str, str]  # By the path of the key in the experiment, such as `clients.consistency`.
    experiment: Experiment
    trials: list[Trial] = field(default_factory=list)  # In order of seed.
    shrunk: dict[int, Shrunk] = field(default_factory=dict)  # By seed.

    def samples(self, measure: Measure) -> list[float]:
        """Returns each run's figure. Runs with an unknown verdict are skipped: their zero would look safe."""
        judged = (trial for trial in self.trials if trial.verdicts.get(measure.check) != "unknown")
        found = (trial.figures.get(measure.check, {}).get(measure.figure) for trial in judged)
        return [value for value in found if value is not None]

    def counts(self) -> dict[str, int]:
        counts = Counter(trial.status for trial in self.trials)
        return {status: counts[status] for status in STATUSES}

    @property
    def model(self) -> str | None:
        """Names the model of capacity that its times and load come from."""
        return str(capacity) if (capacity := self.experiment.cluster.capacity) else None

    def rate(self, name: str) -> str:
        """Writes the mean of the `offered` or the `served` load."""
        rates = [getattr(trial.load, name) for trial in self.trials if trial.load]
        return per_second(fmean(rates)) if rates else "-"

    def bottlenecks(self) -> str:
        kinds = Counter(trial.load.bottleneck or "unknown" for trial in self.trials if trial.load)
        if len(kinds) <= 1:
            return next(iter(kinds), "-")
        return ", ".join(f"{kind} in {counted(runs, 'run')}" for kind, runs in kinds.most_common())

    def failed_steps(self) -> str:
        counts = [trial.failed_steps for trial in self.trials if trial.failed_steps]
        return f"{sum(counts):,} in {counted(len(counts), 'run')}" if counts else "none"

    def described(self, measure: Measure) -> str:
        samples, found = self.samples(measure), []
        if samples and measure.figure != "count":
            found.append(measure.written(fmean(samples)))
        elif runs := sum(map(bool, samples)):
            found.append(f"{sum(samples):,.0f} in {counted(runs, 'run')}")
        if unknown := sum(trial.verdicts.get(measure.check) == "unknown" for trial in self.trials):
            found.append(f"unknown in {counted(unknown, 'run')}")
        return ", ".join(found) or ("none" if samples else "-")
