"""Turns an experiment, seeds and a grid into jobs, and gathers their results into a `Sweep`."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

from ringlab.config.arguments import checked
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.sweeps.combination import Combination
from ringlab.lab.sweeps.results import Sweep
from ringlab.lab.sweeps.shrink import Failure, Shrunk, shrink
from ringlab.lab.sweeps.trial import run_trials
from ringlab.lab.sweeps.workers import Workers, start_workers
from ringlab.util.user_errors import UsageError

MOST_COMBINATIONS = 1_000
MOST_RUNS = 100_000
MOST_SHRUNK = 10
_LARGEST_BATCH = 20

Grid = Mapping[str, Sequence[object]]
# It is called with `running` or `shrinking`, the number that are done, and the total.
OnSweepProgress = Callable[[str, int, int], None]


@checked
def sweep(
    experiment: Experiment,
    seeds: int,
    grid: Grid | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    shrink: bool = True,
    progress: OnSweepProgress = lambda doing, done, total: None,
) -> Sweep:
    """Runs this many seeds, from the experiment's own upward, for each combination of the grid's values.

    By default there is a process for each core. With `jobs=1`, everything runs in this one.
    """
    workers = start_workers(jobs, scheduler)
    combinations = _combine(experiment, seeds, grid or {})
    with workers as work:
        _run(combinations, seeds, work, partial(progress, "running"))
        if shrink:
            _shrink(combinations, work, partial(progress, "shrinking"))
    return Sweep(experiment, list(grid or {}), combinations)


def _combine(experiment: Experiment, seeds: int, grid: Grid) -> list[Combination]:
    for path, values in grid.items():
        if not values:
            raise UsageError(f"{path} needs a list of values")
    count = math.prod(map(len, grid.values()))
    if count > MOST_COMBINATIONS:
        raise UsageError(f"the grid has more than the limit of {MOST_COMBINATIONS:,} combinations")
    if not 1 <= seeds * count <= MOST_RUNS:
        raise UsageError(f"seeds times combinations must be from 1 to {MOST_RUNS:,}")
    for path, values in grid.items():
        if len(set(map(str, values))) < len(values):
            raise UsageError(f"{path} has the same value twice")

    combinations = []
    for values in product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        varied = experiment.vary(point)
        draw_schedule(varied, varied.seed)  # Some mistakes show only once values are drawn.
        combinations.append(Combination({path: str(value) for path, value in point.items()}, varied))
    return combinations


def _run(
    combinations: list[Combination], seeds: int, work: Workers, report: Callable[[int, int], None]
) -> None:
    done, total = 0, seeds * len(combinations)
    # A batch is at most about 1% of the runs, so that progress is smooth and the workers end together.
    size = min(_LARGEST_BATCH, math.ceil(total / 100))
    batches = [
        (each, range(each.experiment.seed, each.experiment.seed + seeds)[start : start + size])
        for each in combinations
        for start in range(0, seeds, size)
    ]
    names = {id(each): uuid4() for each in combinations}
    jobs = [partial(run_trials, names[id(each)], each.experiment.keys, some) for each, some in batches]
    report(done, total)
    for position, trials in work(jobs):
        batches[position][0].trials += trials
        report(done := done + len(trials), total)
    for each in combinations:
        each.trials.sort(key=lambda trial: trial.seed)


def _shrink(combinations: list[Combination], work: Workers, report: Callable[[int, int], None]) -> None:
    """Shrinks the lowest seed for each way in which each combination fails."""
    firsts: dict[tuple[int, Failure], int] = {}
    for number, each in enumerate(combinations):
        for trial in each.trials:
            if trial.failure:
                firsts.setdefault((number, trial.failure), trial.seed)
    chosen = [(combinations[number], seed, failure) for (number, failure), seed in firsts.items()][
        :MOST_SHRUNK
    ]
    if chosen:
        report(0, len(chosen))
    jobs = [partial(_shrunk, each.experiment.keys, seed, failure) for each, seed, failure in chosen]
    for done, (position, shrunk) in enumerate(work(jobs), start=1):
        each, seed, _ = chosen[position]
        each.shrunk[seed] = shrunk
        report(done, len(chosen))


def _shrunk(keys: dict[str, Any], seed: int, failure: Failure) -> Shrunk:
    return shrink(Experiment(**keys), seed, failure)
