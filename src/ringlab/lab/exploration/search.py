"""Explores a function without pytest: every seed, on all cores or on a Dask cluster."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ringlab.cluster.real.environment import stand_in
from ringlab.config.arguments import FilePath, checked
from ringlab.lab.exploration.investigation import Investigation, investigate
from ringlab.lab.exploration.kinds import chosen_kinds
from ringlab.lab.exploration.page import diagram_of, render
from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.report import FailureReport
from ringlab.lab.exploration.runs import (
    DEFAULT_LIMIT,
    DEFAULT_SEEDS,
    NOTHING_EXPOSED,
    NOTHING_STRUCK,
    ExploredProgram,
    SeedCount,
)
from ringlab.lab.exploration.simulation import ExploredSimulation
from ringlab.lab.exploration.symptoms import Symptom
from ringlab.lab.report.diagram import Diagram
from ringlab.lab.sweeps.workers import start_workers
from ringlab.util.quantities import Duration, seconds
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

_LARGEST_BATCH = 20


@dataclass(frozen=True)
class ExploredFailure:
    """One way in which the function fails: the seeds that show it, and the first of them, shrunk."""

    seeds: list[int]
    report: FailureReport
    _name: str = field(repr=False)
    _diagram: Diagram | None = field(repr=False, compare=False)
    _program: ExploredProgram = field(repr=False, compare=False)

    def replay(self) -> None:
        """Plays the shrunk run in this process, and raises the function's own exception."""
        _replay(self._program, ReplayKey.parse(self.report.key))

    @checked
    def write_html(self, path: FilePath) -> Path:
        page = render(self._name, _command(self.report), self.report, self._diagram)
        Path(path).write_text(page, encoding="utf-8", errors="replace")
        return Path(path)

    def __str__(self) -> str:
        report = self.report
        return f"{report.title}\n{report.traceback}\n\n{report.text(_command(report))}"


@dataclass(frozen=True)
class Exploration:
    """The result of `explore`. Broken assertions come first among the failures, and driver errors last."""

    seeds: int
    failures: list[ExploredFailure]
    statements: int  # How many the function sent outside `calm`, in all its runs.
    strikes: int  # How many faults struck, in all its runs.
    _program: ExploredProgram = field(repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return not self.failures

    @checked
    def replay(self, key: int | str) -> None:
        """Plays one seed, such as 17 or "17:a3f2", in this process. It raises what the function raises."""
        _replay(self._program, ReplayKey.parse(str(key)))

    def __str__(self) -> str:
        failed = sum(len(failure.seeds) for failure in self.failures)
        lines = [f"{failed or 'None'} of {counted(self.seeds, 'seed')} failed."]
        if self._program.kinds and not self.statements:
            lines.append(f"Note that {NOTHING_EXPOSED}.")
        elif self._program.kinds and not self.strikes:
            lines.append(f"Note that {NOTHING_STRUCK}.")
        for failure in self.failures:
            report = failure.report
            lines += ["", f"{report.title}, in {counted(len(failure.seeds), 'seed')}"]
            lines += [f"  {report.verdict}", f"  {report.about_faults}"]
            lines += [f"  - {fault}" for fault in report.faults]
            lines.append(f"  To replay it: {_command(report)}")
        return "\n".join(lines)


@checked
def explore(
    function: Callable[..., object],
    seeds: SeedCount = DEFAULT_SEEDS,
    *,
    faults: Sequence[str] | None = None,
    limit: Duration = DEFAULT_LIMIT,
    jobs: int | None = None,
    scheduler: str | None = None,
    file: FilePath | None = None,
    **keys: Any,
) -> Exploration:
    """Calls `function(cluster)` in a new simulation for each seed from 1 up, and shrinks each way it fails.

    `file` and `keys` describe the cluster, which is strict unless they say otherwise. By default there is a
    process for each core. With `jobs=1`, everything runs in this one.
    """
    workers = start_workers(jobs, scheduler)
    spec = stand_in(None if file is None else Path(file), keys)
    main = partial(_call, function, _takes_cluster(function))
    program = ExploredProgram(main, spec, chosen_kinds(faults, len(spec.members)), seconds(limit))
    name = getattr(function, "__name__", "function")

    every, size = range(1, seeds + 1), min(_LARGEST_BATCH, math.ceil(seeds / 100))
    with workers as work:
        batches = [
            partial(_play_all, program, every[start : start + size]) for start in range(0, seeds, size)
        ]
        results = {seed: result for _, batch in work(batches) for seed, result in batch.items()}
        symptoms = {seed: symptom for seed, (symptom, *_) in results.items() if symptom}
        failing: dict[Symptom, list[int]] = {}
        for seed in sorted(symptoms):
            failing.setdefault(symptoms[seed], []).append(seed)
        passed = next((seed for seed in every if seed not in symptoms), None)
        order = sorted(failing, key=lambda each: (each.kind == "driver error", each.kind == "error"))
        reports = dict(work([partial(_report, program, each, failing[each][0], passed) for each in order]))
    failures = [
        ExploredFailure(failing[order[position]], report, name, diagram, program)
        for position, (report, diagram) in sorted(reports.items())
    ]
    _, exposed, strikes = zip(*results.values(), strict=True)
    return Exploration(seeds, failures, sum(exposed), sum(strikes), program)


def _takes_cluster(function: Callable[..., object]) -> bool:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(
            "function: a generator does nothing when it is called; give a function with no yield"
        )
    for arguments in ([None], []):
        try:
            inspect.signature(function).bind(*arguments)
        except TypeError:
            continue
        return bool(arguments)
    raise UsageError("function: it must take one argument, which is the cluster, or none")


def _call(function: Callable[..., object], takes_cluster: bool, cluster: ExploredSimulation) -> object:
    return function(cluster) if takes_cluster else function()


def _play_all(program: ExploredProgram, seeds: range) -> dict[int, tuple[Symptom | None, int, int]]:
    runs = (program.play(ReplayKey(seed)) for seed in seeds)
    return {run.key.seed: (run.symptom, run.exposed, run.struck) for run in runs}


def _report(
    program: ExploredProgram, symptom: Symptom, seed: int, passed: int | None
) -> tuple[FailureReport, Diagram | None]:
    """The seed is played again, since only its symptom came back from the worker that found it."""
    run = program.play(ReplayKey(seed))
    if run.symptom == symptom:
        investigation = investigate(program, run, passed)
    else:
        run.symptom = symptom
        run.error = RuntimeError(f"the seed raised {symptom.error} once, but not in this replay")
        investigation = Investigation(run, "not at all", len(run.fault_ids))
    report = FailureReport.of(investigation)
    return report, diagram_of(report, investigation.run)


def _replay(program: ExploredProgram, key: ReplayKey) -> None:
    if error := program.play(key).error:
        raise error


def _command(report: FailureReport) -> str:
    return f'result.replay("{report.key}")'
