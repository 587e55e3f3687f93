"""Assembles the command line from its groups of commands, in the order of the help page."""

import gc
from importlib import import_module
from typing import Annotated

import typer
from typer.main import get_command_name
from typer.models import CommandInfo

import ringlab
from ringlab.cli.common import for_example
from ringlab.cli.plain_values import group_class

_GROUPS = (
    "lifecycle",
    "declared",
    "replicas",
    "sstables",
    "placement",
    "explain",
    "ui",
    "columns",
    "experiments",
    "sweep",
    "calibrate",
    "testing",
    "deployment",
    "metrics",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ringlab {ringlab.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    # This runs before every command. The imports are done, so the collector that `main` paused can resume.
    gc.freeze()
    gc.enable()


def build(command: str = "") -> typer.Typer:
    """Imports groups only until one has `command`, and then builds only that command.

    A shell that asks for completions passes no arguments, and so gets every group.
    """
    app = typer.Typer(
        help="A Cassandra cluster that starts in a second, breaks on command and shows what happened inside.",
        epilog=for_example("demo", "up", "kill --help"),
        callback=_options,
        cls=group_class(),
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    groups = []
    for name in () if command == "--version" else _GROUPS:
        groups.append(group := import_module(f"ringlab.cli.commands.{name}").app)
        if named := [each for each in group.registered_commands if _name_of(each) == command]:
            app.registered_commands += named
            return app
    for group in groups:
        app.add_typer(group)
    return app


def _name_of(command: CommandInfo) -> str:
    assert command.callback
    return command.name or get_command_name(command.callback.__name__)
