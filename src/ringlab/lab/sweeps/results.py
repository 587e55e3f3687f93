"""What came of a sweep, as a table, CSV and JSON."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ringlab.config.arguments import Checked, FilePath
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.running.headline import Headline, headline_of
from ringlab.lab.sweeps.combination import STATUSES, Combination, Measure
from ringlab.lab.sweeps.knee import RULE, Curve, curves_of
from ringlab.lab.sweeps.shrink import Shrunk
from ringlab.lab.sweeps.trial import Trial, TrialLoad
from ringlab.util.display import data_frame, html_frame
from ringlab.util.text import counted

_MISSES_SHOWN = 50
_SHRUNK_FILE = re.compile(r"shrunk-\d+-seed-\d+\.yaml")
_SHRUNK_ON_PAGE = re.compile(rf"<code>({_SHRUNK_FILE.pattern})</code>(?:</a>)?</summary><pre>([^<]*)</pre>")


class Miss(NamedTuple):
    """A run that was not as expected."""

    label: str
    trial: Trial
    shrunk: Shrunk | None
    file: str | None  # The name of the file in which `save` writes the shrunk run.
    row: int  # Its combination's place in the table, from 1.
    replay: str  # The command that repeats it.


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

    @property
    def headline(self) -> Headline:
        trials = self.trials
        missed = sum(trial.status != "passed" for trial in trials)
        unmet = f"{missed:,} of {counted(len(trials), 'run')}" if missed else ""
        verdicts = dict.fromkeys(pair for trial in trials for pair in trial.verdicts.items())
        return headline_of(unmet, self.expects, verdicts, [trial.caveats for trial in trials])

    @property
    def what_ran(self) -> str:
        """Names the seeds, the file and the changes that all runs share."""
        experiment, seeds = self.experiment, sorted({trial.seed for trial in self.trials})
        words = f"Seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"Seed {seeds[0]}"
        if len(seeds) <= seeds[-1] - seeds[0]:  # The grid varies the first seed, and leaves gaps.
            words = counted(len(seeds), "seed")
        changes = ", ".join(f"{path}={value}" for path, value in experiment.overrides)
        return (
            words + (f" of {experiment.file}" if experiment.file else "") + (changes and f", with {changes}")
        )

    def _replay(self, row: int, seed: int) -> str:
        """Returns the command that repeats one run. Rows count from 1."""
        from ringlab.lab.report.setup import replay  # That package brings in Jinja2, which is slow to import.

        return replay(self.combinations[row - 1].experiment, seed, varied=len(self.paths))

    def misses(self) -> list[Miss]:
        """Returns the runs that did not pass. Those that were shrunk come first, and then the crashes."""
        misses = []
        for number, each in enumerate(self.combinations, start=1):
            for trial in (trial for trial in each.trials if trial.status != "passed"):
                shrunk = each.shrunk.get(trial.seed)
                file = f"shrunk-{number}-seed-{trial.seed}.yaml" if shrunk and shrunk.text() else None
                label = ", ".join(filter(None, [f"seed {trial.seed}", each.label]))
                misses.append(Miss(label, trial, shrunk, file, number, self._replay(number, trial.seed)))
        return sorted(misses, key=lambda miss: (not miss.shrunk, not miss.trial.error))

    def measures(self) -> list[Measure]:
        """Returns the figures to show: availability, latency, each violated check and each expected figure.

        If there are no expectations, it also shows each check that was unknown in some run.
        """
        experiments = [each.experiment for each in self.combinations]
        expected = [Measure.judged_by(each) for one in experiments for each in one.expectations]
        notable = ("measured", "violated") if expected else ("measured", "violated", "unknown")
        usual = [
            Measure.of(check)
            for each in self.trials
            for check, verdict in each.verdicts.items()
            if verdict in notable
        ]
        checks = [check for each in experiments for check in each.checks] + [each.check for each in expected]
        measures = [each for each in dict.fromkeys(usual + expected) if each.check != "bottleneck"]
        return sorted(measures, key=lambda each: checks.index(each.check))

    def errors(self) -> dict[str, dict[str, int]]:
        """Counts the operations that did not succeed, by the label of their combination and by error."""
        return {each.label or "all seeds": each.errors for each in self.combinations if each.errors}

    def group_table(self) -> tuple[list[str], list[list[str]]]:
        """Returns headings, and a row for each group of clients and each datacenter of each combination."""
        checks = dict.fromkeys(
            each.check
            for each in self.measures()
            if any(each.check in found for trial in self.trials for found in trial.groups.values())
        )
        rows = [
            [*each.values.values(), group, *(each.described(Measure.of(check, group)) for check in checks)]
            for each in self.combinations
            for group in dict.fromkeys(group for trial in each.trials for group in trial.groups)
        ]
        return [*self.paths, "group or datacenter", *(Measure.of(check).name for check in checks)], rows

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
        errors = sorted({error for trial in trials for error in trial.errors})
        of_groups = dict.fromkeys(key for trial in trials for key in _group_columns(trial))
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
                *(f"errors.{error}" for error in errors),
                *of_groups,
                "replay",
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
                *(trial.errors.get(error, 0) for error in errors),
                *map(_group_columns(trial).get, of_groups),
                self._replay(row, trial.seed),
            ]
            for row, each in enumerate(self.combinations, start=1)
            for trial in each.trials
        ]
        return rows

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "name": self.experiment.name,
            "passed": self.passed,
            "headline": str(self.headline),
            "ran": self.what_ran,
            "combinations": [
                {
                    "values": each.values,
                    "model": each.model,
                    **each.counts(),
                    "runs": [
                        _summary(trial, each.experiment.scale, self._replay(row, trial.seed))
                        for trial in each.trials
                    ],
                }
                for row, each in enumerate(self.combinations, start=1)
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
                for label, _, shrunk, file, *_ in self.misses()
                if shrunk
            ],
        }

    def save(self, folder: FilePath) -> None:
        """Writes sweep.csv, sweep.html, and an experiment file for each shrunk run.

        It deletes the shrunk files of the sweep whose page it replaces, unless they were edited.
        """
        files = {each.file: each.shrunk.text() or "" for each in self.misses() if each.shrunk and each.file}
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        old = sorted(path for path in folder.iterdir() if _SHRUNK_FILE.fullmatch(path.name))
        old = [path for path in old if path.name not in files]
        stale = _shown_on(folder / "sweep.html", old)
        files |= {
            "sweep.csv": self.csv(),
            "sweep.html": render(self, [p.name for p in old if p not in stale]),
        }
        for path in stale:
            path.unlink()
        for name, text in files.items():
            (folder / name).write_bytes(text.encode(errors="replace"))


def _shown_on(page: Path, files: list[Path]) -> list[Path]:
    """A sweep's page has the name and the whole text of each file that was saved with it."""
    markup = page.read_bytes().decode(errors="replace") if files and page.is_file() else ""
    shown = {name: html.unescape(text).encode() for name, text in _SHRUNK_ON_PAGE.findall(markup)}
    return [file for file in files if file.is_file() and file.read_bytes() == shown.get(file.name)]


def render(sweep: Sweep, strangers: Sequence[str] = ()) -> str:
    """Returns the sweep as one page. `strangers` are shrunk files beside it that are not its own."""
    from ringlab.lab.report.pages import fill  # Jinja2 is slow to import.
    from ringlab.lab.report.setup import combined_facts
    from ringlab.lab.sweeps.plot import chart_of, curve_charts

    charts = [chart for measure in sweep.measures() if (chart := chart_of(sweep.combinations, measure))]
    misses = sweep.misses()
    counts = [each for each in sweep.measures() if each.figure == "count"]
    # The first miss of each row is always shown, since the row links to it.
    firsts = {miss.row: miss for miss in reversed(misses)}
    shown = [miss for at, miss in enumerate(misses) if at < _MISSES_SHOWN or firsts[miss.row] is miss]
    return fill(
        "sweep.html",
        sweep=sweep,
        charts=charts,
        curves=curve_charts(sweep.curves),
        rule=RULE,
        misses=misses,
        shown=shown,
        firsts=firsts,
        violated=[{each.name for each in counts if any(one.samples(each))} for one in sweep.combinations],
        setup=combined_facts([each.experiment for each in sweep.combinations]),
        strangers=strangers,
    )


def _group_columns(trial: Trial) -> dict[str, object]:
    """Returns the cells of the CSV such as `stale_reads[west]` and `stale_reads[west].count`."""
    return {
        f"{check}[{group}]{suffix}": value
        for group, findings in trial.groups.items()
        for check, (verdict, figures) in findings.items()
        for suffix, value in [("", verdict), *((f".{name}", each) for name, each in figures.items())]
    }


def _summary(trial: Trial, scale: int, replay: str) -> dict[str, Any]:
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
        "groups": {
            group: {check: {"verdict": verdict, **figures} for check, (verdict, figures) in findings.items()}
            for group, findings in trial.groups.items()
        },
        "errors": trial.errors,
        "replay": replay,
        "load": trial.load._asdict() if trial.load else None,
    }


def _inert(cell: object) -> object:
    """Puts a quote before text that a spreadsheet would otherwise run as a formula."""
    is_formula = isinstance(cell, str) and (cell[:1].isspace() or cell.startswith(("=", "+", "-", "@")))
    return f"'{cell}" if is_formula else cell
