"""`ringlab run`, which runs one experiment."""

from collections import Counter
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ringlab.cli.common import JsonOption, for_example, print_json, print_table
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

if TYPE_CHECKING:
    from ringlab.lab import Outcome

app = typer.Typer()
PANEL = "Experiments"

ExperimentArgument = Annotated[Path, typer.Argument(help="The experiment.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Such as clients.consistency=ONE.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="By default under ./ringlab-runs.")]

RUNS = Path("ringlab-runs")


def assignments(written: list[str] | None) -> dict[str, object]:
    if strays := [each for each in written or () if "=" not in each]:
        raise UsageError(f"write PATH=VALUE, not {strays[0]}")
    return {path: _value(value) for path, value in (each.split("=", 1) for each in written or ())}


def _value(written: str) -> object:
    """Reads the value of a `--set`. It stays text, unless it is a YAML list or mapping."""
    import yaml  # Imported here because it is slow to import.

    try:
        return yaml.load(written, yaml.BaseLoader) if written.startswith(("[", "{")) else written
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{printable(written[:60])} is not valid YAML") from None


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example(
        "run examples/experiments/stale_read_at_one.yaml",
        "run mine.yaml --seed 7 --set clients.consistency=QUORUM",
    ),
)
def run(
    file: ExperimentArgument,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63, help="By default the file's, or 1.")] = None,
    backend: Annotated[
        Literal["sim", "process"], typer.Option(help="Virtual time, or real processes and the real driver.")
    ] = "sim",
    set: Overrides = None,
    out: Out = None,
    json: JsonOption = False,
) -> None:
    """Run a fault experiment, and write its history and report. Fails if it is not as expected."""
    from ringlab import lab  # Imported here because it is slow to import.

    experiment = lab.Experiment.load(file, assignments(set))
    outcome = lab.run(experiment, seed, backend)
    folder = out or RUNS / f"{file.stem}-{outcome.seed}"
    outcome.save(folder)
    if json:
        print_json(outcome.summary())
    else:
        _print_verdict(outcome)
        print(f"Report: {folder / 'report.html'}")
    raise typer.Exit(0 if outcome.passed else 1)


def _print_verdict(outcome: "Outcome") -> None:
    experiment, ops, unmet = outcome.experiment, outcome.history.workload, outcome.unmet
    where = "simulated" if outcome.backend == "sim" else "on real processes"
    typer.secho(f"{experiment.name}: seed {outcome.seed}, {experiment.duration:g} s {where}", bold=True)
    counts = Counter(op.status for op in ops)
    print(
        f"{len(ops):,} operations: "
        + ", ".join(f"{counts[each]:,} {each}" for each in ("ok", "failed", "unknown"))
    )
    for incident in outcome.troubled_steps:
        print(printable(f"At {incident.start:.1f} s, `{incident.step}` {incident.trouble}"))

    print()
    rows = []
    for name, finding in outcome.findings.items():
        expected = [each for each in experiment.expectations if each.check == name]
        marks = "; ".join(f"{each} ({'NOT MET' if each in unmet else 'met'})" for each in expected)
        rows.append([name, finding.verdict.replace("measured", ""), printable(finding.summary), marks])
    print_table(["CHECK", "VERDICT", "FOUND", "EXPECTED" if experiment.expectations else ""], rows)

    # One anomaly is explained. An unmet expectation comes first, then any check that has an expectation.
    names = [*(each.check for each in [*unmet, *experiment.expectations]), *outcome.findings]
    if anomaly := next((each for name in names for each in outcome.findings[name].anomalies), None):
        typer.secho(f"\nFor example, {printable(anomaly.summary)}:", bold=True)
        for line in outcome.explain(anomaly).lines:
            print(fill(printable(line), 108, initial_indent="  ", subsequent_indent="    "))
    print()
    if experiment.expectations:
        verdict = (
            "As expected."
            if outcome.passed
            else f"NOT as expected: {', '.join(each.check for each in unmet)}."
        )
        typer.secho(verdict, bold=True, fg="green" if outcome.passed else "red")
