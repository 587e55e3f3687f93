"""`ringlab sweep`, which runs one experiment under many seeds and parameters."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ringlab.cli.commands.experiments import (
    PANEL,
    RUNS,
    ExperimentArgument,
    Out,
    Overrides,
    assignments,
    print_headline,
    print_model,
    print_wrapped,
)
from ringlab.cli.common import JsonOption, for_example, print_json, print_table, progress_bars
from ringlab.util.text import counted, printable
from ringlab.util.user_errors import UsageError

if TYPE_CHECKING:
    from ringlab.lab import Sweep

app = typer.Typer()

_MISSES_SHOWN = 10


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example("sweep mine.yaml --seeds 100 --grid clients.consistency=ONE,QUORUM"),
)
def sweep(
    file: ExperimentArgument,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many, from the file's upward.")],
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH=A,B,C", help="Try each value. Give it again for another path."),
    ] = None,
    set: Overrides = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes; by default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    shrink: Annotated[bool, typer.Option(help="Cut failing runs down to small files.")] = True,
    out: Out = None,
    json: JsonOption = False,
) -> None:
    """Run an experiment under many seeds and parameters. Fails if any run is not as expected."""
    from ringlab import lab  # Imported here because it is slow to import.

    overrides = assignments(set)
    values = _grid(grid or [], overrides)
    experiment = lab.Experiment.load(file, overrides)
    folder = out or RUNS / f"{file.stem}-sweep"

    def progress(doing: str, done: int, total: int) -> None:
        if not done:  # The folder is made before the first run, so that a failure to make it wastes no work.
            folder.mkdir(parents=True, exist_ok=True)
        update(doing, done, total)

    with progress_bars() as update:
        result = lab.sweep(
            experiment, seeds, values, jobs=jobs, scheduler=scheduler, shrink=shrink, progress=progress
        )
    result.save(folder)
    if json:
        print_json(result.summary())
    else:
        _print_result(result, folder)
    raise typer.Exit(0 if result.passed else 1)


def _grid(written: list[str], overrides: dict[str, object]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {}
    for each in written:
        path, _, values = each.partition("=")
        if path in grid or path in overrides:
            raise UsageError(f"{printable(path)} is given twice")
        # A comma in brackets belongs to its value, as in zipf(100, 2).
        grid[path] = [value.strip() for value in re.findall(r"(?:\([^()]*\)|[^,])+", values)]
        if not path or not grid[path]:
            raise UsageError(f"write PATH=A,B,C, not {printable(each)}")
    return grid


def _print_result(result: "Sweep", folder: Path) -> None:
    from ringlab.lab.running.tally import error_counts
    from ringlab.lab.sweeps.knee import RULE

    trials, misses = result.trials, result.misses()
    simulated = sum(trial.operations for trial in trials)
    operations = sum(
        t.operations * each.experiment.scale for each in result.combinations for t in each.trials
    )
    amount = f"{operations:,} operations" + (f" ({simulated:,} simulated)" if simulated != operations else "")
    runs = counted(len(trials), "run")
    typer.secho(f"{printable(result.experiment.name)}: {runs}, {amount}", bold=True)
    print(printable(result.what_ran), end="\n\n")
    headings, rows = result.table()
    paths = len(result.paths)
    print_table([*headings[:paths], *map(str.upper, headings[paths:])], rows)
    print()
    errors = result.errors()
    for label, counts in list(errors.items())[:_MISSES_SHOWN]:
        print_wrapped(f"Errors with {label}: {error_counts(counts)}")
    if len(errors) > _MISSES_SHOWN:
        print(f"... and with {counted(len(errors) - _MISSES_SHOWN, 'more combination')}.")
    for curve in result.curves:
        print_wrapped(f"Knee{' with ' if curve.label else ''}{curve.label}: {curve.words}")
    if result.curves:
        print_wrapped(RULE)
    for model in result.models:
        print_model(model)
    if errors or result.curves or result.models:
        print()
    for label, trial, shrunk, file, _, replay in misses[:_MISSES_SHOWN]:
        print(printable(f"{label} {trial.status}: {trial.problem}"))
        print(printable(f"  Replay: {replay}"))
        if shrunk and file:
            print(f"  Shrunk to {shrunk.size}: ringlab run {shlex.quote(str(folder / file))}")
    if len(misses) > _MISSES_SHOWN:
        print(f"... and {len(misses) - _MISSES_SHOWN:,} more.")
    if misses:
        print()
    print_headline(result.headline)
    print(f"Plot: {folder / 'sweep.html'}\nRuns: {folder / 'sweep.csv'}")
