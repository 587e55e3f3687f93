"""The runs at one point of a sweep's grid, and the figures that sum them up."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.expectations import Expectation, written_figure
from ringlab.lab.sweeps.shrink import Shrunk
from ringlab.lab.sweeps.trial import Trial, TrialFinding
from ringlab.util.rounding import per_second
from ringlab.util.text import counted

STATUSES = ("passed", "failed", "crashed")
_FIGURES = {
    **dict.fromkeys(["availability", "served"], "share"),
    **dict.fromkeys(["queued", "dropped", "shed", "pending_hints"], "amount"),
    "latency": "p99",
    "utilisation": "peak",
}


class Measure(NamedTuple):
    """One figure of a check, as a column of the table and a chart."""

    check: str
    figure: str
    part: str = ""  # The group, datacenter, node or period that it is of. It is empty for the whole run.

    @classmethod
    def of(cls, check: str, part: str = "") -> "Measure":
        """Returns the figure that usually stands for the check."""
        return cls(check, _FIGURES.get(check, "count"), part)

    @classmethod
    def judged_by(cls, expectation: Expectation) -> "Measure":
        part = expectation.scope.label if expectation.scope else expectation.group
        return cls(expectation.check, expectation.figure, part)

    @property
    def name(self) -> str:
        figure = "" if self.figure in ("count", "share", "amount") else f" {self.figure}"
        return self.check.replace("_", " ") + figure + (f" ({self.part})" if self.part else "")

    @property
    def is_share(self) -> bool:
        return self.figure in ("share", "peak", "mean")


@dataclass
class Combination:
    """One point of the grid: its values, the experiment that they make, and the runs of that experiment."""

    values: dict[str, str]  # By the path of the key in the experiment, such as `clients.consistency`.
    experiment: Experiment
    trials: list[Trial] = field(default_factory=list)  # In order of seed.
    shrunk: dict[int, Shrunk] = field(default_factory=dict)  # By seed.

    @property
    def label(self) -> str:
        return ", ".join(f"{path}={value}" for path, value in self.values.items())

    def samples(self, measure: Measure) -> list[float]:
        """Returns each run's figure. Runs with an unknown verdict are skipped: their zero would look safe."""
        judged = (each.figures for each in self._findings(measure) if each.verdict != "unknown")
        return [figures[measure.figure] for figures in judged if measure.figure in figures]

    def _findings(self, measure: Measure) -> list[TrialFinding]:
        return [found for trial in self.trials if (found := trial.finding(measure.check, measure.part))]

    def written(self, measure: Measure, value: float) -> str:
        return written_figure(measure.figure, value, self.experiment.bounds(measure.check))

    @property
    def errors(self) -> dict[str, int]:
        """Counts the operations of all its runs that did not succeed, by their error."""
        return dict(sum((Counter(trial.errors) for trial in self.trials), Counter[str]()).most_common())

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
            found.append(self.written(measure, fmean(samples)))
        elif runs := sum(map(bool, samples)):
            found.append(f"{sum(samples):,.0f} in {counted(runs, 'run')}")
        if unknown := sum(each.verdict == "unknown" for each in self._findings(measure)):
            found.append(f"unknown in {counted(unknown, 'run')}")
        return ", ".join(found) or ("none" if samples else "-")
