"""`ringlab run`, which runs one experiment."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ringlab.cli.common import JsonOption, for_example, print_json, print_table
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

if TYPE_CHECKING:
    from ringlab.lab import Outcome
    from ringlab.lab.running.headline import Headline

app = typer.Typer()
PANEL = "Experiments"

ExperimentArgument = Annotated[Path, typer.Argument(help="The experiment.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Such as clients.consistency=ONE.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="By default under ./ringlab-runs.")]

RUNS = Path("ringlab-runs")

_WIDTH = 108
_COLOURS = {"good": "green", "bad": "red", "unsure": "yellow"}
_NODES_SHOWN = 12
_IDLE = 0.1  # The nodes are listed only if one of them was busier than this, or had a queue or drops.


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
    from ringlab.lab.running.tally import SKIPPING_RULE, error_counts

    experiment, ops, unmet = outcome.experiment, outcome.history.workload, outcome.unmet
    where = "simulated" if outcome.backend == "sim" else "on real processes"
    typer.secho(f"{experiment.name}: seed {outcome.seed}, {experiment.duration:g} s {where}", bold=True)
    counts = outcome.operations
    simulated = f" ({len(ops):,} simulated)" if experiment.scale > 1 else ""
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    print(f"{sum(counts.values()):,} operations{simulated}: {statuses}")
    if outcome.errors:
        print_wrapped(f"Errors: {error_counts(outcome.errors)}")
    if skipped := outcome.tally().skipped:
        print_wrapped(f"Waiting clients skipped {skipped:,} more. {SKIPPING_RULE}")
    for incident in outcome.troubled_steps:
        print(printable(f"At {incident.start:.1f} s, `{incident.step}` {incident.trouble}"))

    _print_checks(outcome)
    _print_groups(outcome)
    _print_load(outcome)

    # One anomaly is explained. An unmet expectation comes first, then any check that has an expectation.
    findings = [*map(outcome.finding_for, [*unmet, *experiment.expectations]), *outcome.findings.values()]
    if anomaly := next((each for finding in findings for each in finding.anomalies), None):
        typer.secho(f"\nFor example, {printable(anomaly.summary)}:", bold=True)
        for line in outcome.explain(anomaly).lines:
            print(fill(printable(line), _WIDTH, initial_indent="  ", subsequent_indent="    "))
    print()
    print_headline(outcome.headline)


def print_headline(headline: "Headline") -> None:
    for note in headline.notes:
        print_wrapped(note)
    words = printable(" ".join([f"{headline.title}.", *headline.warnings]))
    typer.secho(fill(words, _WIDTH, break_on_hyphens=False), bold=True, fg=_COLOURS[headline.tone])


def _print_checks(outcome: "Outcome") -> None:
    from ringlab.lab.report.tables import check_rows

    rows = [
        [
            f"  {group}" if group else check,
            finding.verdict.replace("measured", ""),
            finding.summary,
            "; ".join(
                f"{each.written if group else each} ({'met' if held else 'NOT MET'}: {found})"
                for each, held, found in judgements
            ),
        ]
        for check, group, finding, judgements in check_rows(outcome)
    ]
    print()
    print_table(["CHECK", "VERDICT", "FOUND", "EXPECTED" if outcome.experiment.expectations else ""], rows)


def _print_groups(outcome: "Outcome") -> None:
    """To fit a terminal, it leaves out each check that found no anomaly in any group."""
    from ringlab.lab.report.tables import group_table
    from ringlab.lab.running.tally import error_counts

    headings, rows, left_out = group_table(outcome)
    if not rows:
        return
    kept = [
        at
        for at in range(len(headings))
        if any(row.cells[at].words not in ("none", "unknown", "-") for row in rows)
    ]
    print()
    print_table(
        ["GROUP", "OPERATIONS", *(headings[at].upper() for at in kept), "ERRORS"],
        [
            [label, f"{tally.sent:,}", *(cells[at].words for at in kept), error_counts(tally.errors)]
            for label, tally, cells in rows
        ],
    )
    if left_out:
        print(left_out)


def _print_load(outcome: "Outcome") -> None:
    from ringlab.lab.load.bottleneck import utilisation
    from ringlab.lab.load.series import fullest

    bounds = outcome.experiment.bounds
    print(f"\nLoad: {outcome.load.described(bounds('served'))}")
    for number, bottleneck in enumerate(outcome.bottlenecks):
        print_wrapped(f"{'Also' if number else 'Bottleneck'}: {bottleneck.words}.")
    if outcome.model:
        print_model(outcome.model)
    nodes = outcome.load.totals()
    if any(each.peak > _IDLE or each.queued or each.dropped for each in nodes):
        print()
        print_table(
            ["NODE", "BUSIEST", "PEAK", "MEAN", "MOST QUEUED", "DROPPED", "SHED", "MOST HINTS", "HINTS LEFT"],
            [
                [
                    node,
                    resource,
                    *(utilisation(share, bounds("utilisation")) for share in (peak, mean)),
                    *(f"{count:,}" for count in counts),
                ]
                for node, resource, peak, mean, *counts in fullest(nodes, _NODES_SHOWN)
            ],
        )
        if len(nodes) > _NODES_SHOWN:
            print(f"These are the busiest {_NODES_SHOWN} of {len(nodes):,} nodes. verdict.json has them all.")


def print_model(model: str) -> None:
    print_wrapped(f"Times and load come from a model: {model}.")


def print_wrapped(words: str) -> None:
    print(fill(printable(words), _WIDTH, subsequent_indent="  ", break_on_hyphens=False))
