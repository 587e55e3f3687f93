"""What came of a sweep, as a table, CSV and JSON."""

import csv
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ringlab.config.arguments import Checked, FilePath
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.sweeps.combination import STATUSES, Combination, Measure
from ringlab.lab.sweeps.knee import RULE, Curve, curves_of
from ringlab.lab.sweeps.shrink import Shrunk
from ringlab.lab.sweeps.trial import Trial, TrialLoad
from ringlab.util.display import data_frame, html_frame
from ringlab.util.text import counted

_MISSES_SHOWN = 50


class Miss(NamedTuple):
    """A run that was not as expected."""

    label: str
    trial: Trial
    shrunk: Shrunk | None
    file: str | None  # The name of the file in which `save` writes the shrunk run.


@dataclass
class Sweep(Checked):
    """The results of a sweep. `paths` are the keys of the experiment that its grid varied."""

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

    @property
    def models(self) -> list[str]:
        """Names the models of capacity that the times and the load come from. The grid may vary them."""
        return list(dict.fromkeys(each.model for each in self.combinations if each.model))

    @cached_property
    def curves(self) -> list[Curve]:
        """Load and latency along the grid's rate, if it has one: a curve for each of its other values."""
        return curves_of(self.paths, self.combinations)

    def misses(self) -> list[Miss]:
        """Returns the runs that did not pass. Those that were shrunk come first, and then the crashes."""
        misses = []
        for number, each in enumerate(self.combinations, start=1):
            values = [f"{path}={value}" for path, value in each.values.items()]
            for trial in (trial for trial in each.trials if trial.status != "passed"):
                shrunk = each.shrunk.get(trial.seed)
                file = f"shrunk-{number}-seed-{trial.seed}.yaml" if shrunk and shrunk.text() else None
                misses.append(Miss(", ".join([f"seed {trial.seed}", *values]), trial, shrunk, file))
        return sorted(misses, key=lambda miss: (not miss.shrunk, not miss.trial.error))

    def measures(self) -> list[Measure]:
        """Returns the figures to show: availability, latency, and each check that has an expectation.

        If there are no expectations, it shows each check that was violated or unknown in some run.
        """
        wanted = {each.check for one in self.combinations for each in one.experiment.expectations}
        notable = ("measured",) if wanted else ("measured", "violated", "unknown")
        wanted |= {
            check for each in self.trials for check, found in each.verdicts.items() if found in notable
        }
        experiments = [each.experiment for each in self.combinations]
        checks = dict.fromkeys(check for each in experiments for check in each.checks)
        checks |= dict.fromkeys(each.check for one in experiments for each in one.expectations)
        return [Measure.of(check) for check in checks if check in wanted and check != "bottleneck"]

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Returns the table's headings, and a row for each combination."""
        measures = self.measures()
        any_failed = any(trial.failed_steps for trial in self.trials)
        rates = ["offered", "served"] if self.curves else []
        limited = bool(self.curves and self.models) or any("bottleneck" in t.verdicts for t in self.trials)
        rows = [
            [
                *each.values.values(),
                *(f"{count:,}" for count in each.counts().values()),
                *map(each.rate, rates),
                *map(each.described, measures),
                *([each.bottlenecks()] if limited else []),
                *([each.failed_steps()] if any_failed else []),
            ]
            for each in self.combinations
        ]
        names = [f"{name} load" for name in rates] + [measure.name for measure in measures]
        names += (["bottleneck"] if limited else []) + (["failed steps"] if any_failed else [])
        return [*self.paths, *STATUSES, *names], rows

    def csv(self) -> str:
        """Returns CSV text with a row for each run."""
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in self._runs())
        return text.getvalue()

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame with the rows and columns of `csv`."""
        headings, *rows = self._runs()
        return data_frame(list(map(str, headings)), rows)

    def __repr__(self) -> str:
        statuses = ", ".join(
            f"{sum(t.status == status for t in self.trials):,} {status}" for status in STATUSES
        )
        return f"<Sweep of {self.experiment.name!r}, {counted(len(self.trials), 'run')}: {statuses}>"

    def _repr_html_(self) -> str:
        return html_frame(render(self), self.experiment.name)

    def _runs(self) -> list[list[object]]:
        """Returns the headings, and then a row for each run."""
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
                *(f"load.{name}" for name in TrialLoad._fields),
                "simulated_operations",
                "model",
            ]
        ]
        rows += [
            [
                *each.values.values(),
                *(trial.seed, trial.status, trial.problem),
                *(trial.operations * each.experiment.scale, trial.failed_steps),
                *map(trial.verdicts.get, checks),
                *(trial.figures.get(check, {}).get(name) for check, name in figures),
                *(trial.load or [None] * len(TrialLoad._fields)),
                *(trial.operations, each.model),
            ]
            for each in self.combinations
            for trial in each.trials
        ]
        return rows

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "name": self.experiment.name,
            "passed": self.passed,
            "combinations": [
                {
                    "values": each.values,
                    "model": each.model,
                    **each.counts(),
                    "runs": [_summary(trial, each.experiment.scale) for trial in each.trials],
                }
                for each in self.combinations
            ],
            "curves": [curve.summary() for curve in self.curves],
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
        """Writes sweep.csv, sweep.html, and an experiment file for each shrunk run."""
        files = {"sweep.csv": self.csv(), "sweep.html": render(self)}
        files |= {file: shrunk.text() or "" for _, _, shrunk, file in self.misses() if shrunk and file}
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode(errors="replace"))


def render(sweep: Sweep) -> str:
    """Returns the sweep as one self-contained page: its table, its charts and its misses."""
    from ringlab.lab.report.pages import fill  # Jinja2 is slow to import.
    from ringlab.lab.sweeps.plot import chart_of, curve_charts

    charts = [chart for measure in sweep.measures() if (chart := chart_of(sweep.combinations, measure))]
    misses = sweep.misses()
    return fill(
        "sweep.html",
        sweep=sweep,
        charts=charts,
        curves=curve_charts(sweep.curves),
        rule=RULE,
        misses=misses,
        shown=misses[:_MISSES_SHOWN],
    )


def _summary(trial: Trial, scale: int) -> dict[str, Any]:
    return {
        "seed": trial.seed,
        "status": trial.status,
        "operations": trial.operations * scale,
        "simulated_operations": trial.operations,
        "failed_steps": trial.failed_steps,
        "unmet": trial.unmet,
        "error": trial.error,
        "checks": {
            check: {"verdict": verdict, **trial.figures[check]} for check, verdict in trial.verdicts.items()
        },
        "load": trial.load._asdict() if trial.load else None,
    }


def _inert(cell: object) -> object:
    """Puts a quote before text that a spreadsheet would otherwise run as a formula."""
    is_formula = isinstance(cell, str) and (cell[:1].isspace() or cell.startswith(("=", "+", "-", "@")))
    return f"'{cell}" if is_formula else cell
