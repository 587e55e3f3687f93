"""Every command, in the order of the help page."""

from importlib import import_module

import typer

_GROUPS = (
    "lifecycle",
    "faults",
    "upkeep",
    "inside",
    "placement",
    "ui",
    "columns",
    "experiments",
    "sweep",
    "testing",
    "deployment",
    "metrics",
)


def build(command: str = "") -> typer.Typer:
    """Stops at the group that has `command`, so that `ringlab up` does not wait for the others' imports."""
    app = typer.Typer(
        help="A Cassandra cluster that starts in a second, breaks on command and shows what happened inside.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for name in _GROUPS:
        group: typer.Typer = import_module(f"ringlab.cli.{name}").app
        app.add_typer(group)
        if any(each.callback and each.callback.__name__ == command for each in group.registered_commands):
            break
    return app
