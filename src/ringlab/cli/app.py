"""Every command, in the order of the help page."""

import typer

from ringlab.cli import columns, experiments, faults, inside, lifecycle, placement, sweep, ui, upkeep

app = typer.Typer(
    help="A Cassandra cluster that starts in a second, breaks on command and shows what happened inside.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for group in (lifecycle, faults, upkeep, inside, placement, ui, columns, experiments, sweep):
    app.add_typer(group.app)
