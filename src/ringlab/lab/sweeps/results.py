"""What came of a sweep, as a table, CSV and JSON."""

import csv
import io
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ringlab.config.arguments import Checked, FilePath
from ringlab.lab.checks.findings import span
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.sweeps.shrink import Shrunk
from ringlab.lab.sweeps.trial import Trial
from ringlab.util.text import counted

_STATUSES = ("passed", "failed", "crashed")


class Measure(NamedTuple):
    """The one figure that stands for a check in the table and the plot."""

    check: str
    figure: str

    @classmethod
    def of(cls, check: str) -> "Measure":
        return cls(check, {"availability": "share", "latency": "p99"}.get(check, "count"))

    @property
    def name(self) -> str:
        return self.check.replace("_", " ") + (" p99" if self.figure == "p99" else "")

    def written(self, value: float) -> str:
        if self.figure == "count":
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{value:.1%}" if self.figure == "share" else span(value)


@dataclass
class Combination:
    values: dict[str, str]  # By path.
    experiment: Experiment
    trials: list[Trial] = field(default_factory=list)  # In order of seed.
    shrunk: dict[int, Shrunk] = field(default_factory=dict)  # By seed.

    def samples(self, measure: Measure) -> list[float]:
        """A run whose verdict is unknown has none, since its count of zero would pass for safety."""
        judged = (trial for trial in self.trials if trial.verdicts.get(measure.check) != "unknown")
        found = (trial.figures.get(measure.check, {}).get(measure.figure) for trial in judged)
        return [value for value in found if value is not None]

    def counts(self) -> dict[str, int]:
        counts = Counter(trial.status for trial in self.trials)
        return {status: counts[status] for status in _STATUSES}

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


class Miss(NamedTuple):
    """A run that was not as expected."""

    label: str
    trial: Trial
    shrunk: Shrunk | None
    file: str | None  # That `save` gives the shrunk run.


@dataclass
class Sweep(Checked):
    experiment: Experiment
    paths: list[str]
    combinations: list[Combination]

    @property
    def trials(self) -> list[Trial]:
        return [trial for each in self.combinations for trial in each.trials]

    @property
    def passed(self) -> bool:
        return all(trial.status == "passed" for trial in self.trials)

    @property
    def expects(self) -> bool:
        return any(each.experiment.expectations for each in self.combinations)

    def misses(self) -> list[Miss]:
        """Those that were shrunk come first, and then the crashes."""
        misses = []
        for number, each in enumerate(self.combinations, start=1):
            values = [f"{path}={value}" for path, value in each.values.items()]
            for trial in (trial for trial in each.trials if trial.status != "passed"):
                shrunk = each.shrunk.get(trial.seed)
                file = f"shrunk-{number}-seed-{trial.seed}.yaml" if shrunk and shrunk.text() else None
                misses.append(Miss(", ".join([f"seed {trial.seed}", *values]), trial, shrunk, file))
        return sorted(misses, key=lambda miss: (not miss.shrunk, not miss.trial.error))

    def measures(self) -> list[Measure]:
        """Of service, and of the checks with expectations. If none has any, of those that found something."""
        wanted = {each.check for one in self.combinations for each in one.experiment.expectations}
        notable = ("measured",) if wanted else ("measured", "violated", "unknown")
        wanted |= {
            check for each in self.trials for check, found in each.verdicts.items() if found in notable
        }
        checks = dict.fromkeys(check for each in self.combinations for check in each.experiment.checks)
        return [Measure.of(check) for check in checks if check in wanted]

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each combination."""
        measures = self.measures()
        any_failed = any(trial.failed_steps for trial in self.trials)
        rows = [
            [
                *each.values.values(),
                *(f"{count:,}" for count in each.counts().values()),
                *map(each.described, measures),
                *([each.failed_steps()] if any_failed else []),
            ]
            for each in self.combinations
        ]
        names = [measure.name for measure in measures] + (["failed steps"] if any_failed else [])
        return [*self.paths, *_STATUSES, *names], rows

    def csv(self) -> str:
        """A row for each run."""
        trials = self.trials
        checks = list(dict.fromkeys(check for trial in trials for check in trial.verdicts))
        found = (
            (check, name) for trial in trials for check, names in trial.figures.items() for name in names
        )
        figures = sorted(dict.fromkeys(found), key=lambda pair: checks.index(pair[0]))
        rows: list[list[object]] = [
            [
                *self.paths,
                "seed",
                "status",
                "problem",
                "operations",
                "failed_steps",
                *checks,
                *map(".".join, figures),
            ]
        ]
        rows += [
            [
                *each.values.values(),
                *(trial.seed, trial.status, trial.problem, trial.operations, trial.failed_steps),
                *map(trial.verdicts.get, checks),
                *(trial.figures.get(check, {}).get(name) for check, name in figures),
            ]
            for each in self.combinations
            for trial in each.trials
        ]
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in rows)
        return text.getvalue()

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "name": self.experiment.name,
            "passed": self.passed,
            "combinations": [
                {"values": each.values, **each.counts(), "runs": list(map(_summary, each.trials))}
                for each in self.combinations
            ],
            "shrunk": [
                {
                    "run": label,
                    "failure": str(shrunk.failure),
                    "faults": shrunk.faults[1],
                    "operations": shrunk.operations[1],
                    "minimal": shrunk.minimal,
                    "file": file,
                }
                for label, _, shrunk, file in self.misses()
                if shrunk
            ],
        }

    def save(self, folder: FilePath) -> None:
        """sweep.csv, sweep.html, and a file for each shrunk run."""
        from ringlab.lab.sweeps.plot import render  # Jinja2 is slow to import.

        files = {"sweep.csv": self.csv(), "sweep.html": render(self)}
        files |= {file: shrunk.text() or "" for _, _, shrunk, file in self.misses() if shrunk and file}
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode(errors="replace"))


def _summary(trial: Trial) -> dict[str, Any]:
    return {
        "seed": trial.seed,
        "status": trial.status,
        "operations": trial.operations,
        "failed_steps": trial.failed_steps,
        "unmet": trial.unmet,
        "error": trial.error,
        "checks": {
            check: {"verdict": verdict, **trial.figures[check]} for check, verdict in trial.verdicts.items()
        },
    }


def _inert(cell: object) -> object:
    """A spreadsheet would take this text for a formula."""
    is_formula = isinstance(cell, str) and (cell[:1].isspace() or cell.startswith(("=", "+", "-", "@")))
    return f"'{cell}" if is_formula else cell
