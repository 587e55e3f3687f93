"""The commands that change the cluster, each built from its declaration in `cluster/commands`."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from ringlab.cli.common import (
    PASS_OPTIONS,
    JsonOption,
    for_example,
    node_names,
    print_json,
    print_table,
    progress_bars,
    target_names,
)
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.faults.disk import DiskCommand
from ringlab.cluster.commands.faults.network import LinkCommand, ReleaseCommand
from ringlab.cluster.commands.maintenance import StreamingCommand
from ringlab.cluster.commands.parameters import CommandParameter
from ringlab.cluster.commands.registry import SECTIONS
from ringlab.cluster.commands.topology import AddCommand
from ringlab.cluster.local import Cluster
from ringlab.host.faults.kinds import CLIENT
from ringlab.util.quantities import spell
from ringlab.util.user_errors import UsageError

app = typer.Typer()

_COMPLETIONS = {"nodes": node_names, "targets": target_names, "ends": lambda: [*target_names(), CLIENT]}


def _link(
    *, release: Annotated[bool, typer.Option("--release", help=ReleaseCommand.__doc__)] = False, **fields: Any
) -> Command[Any]:
    if not release:
        return LinkCommand(**fields)
    if fields.keys() - ReleaseCommand.parameters.keys():
        raise UsageError("--release takes no other option")
    return ReleaseCommand(**fields)


def _disk(
    *,
    table: Annotated[
        str | None, typer.Option(metavar="KEYSPACE[.TABLE]", help="Whose block to corrupt.")
    ] = None,
    **fields: Any,
) -> Command[Any]:
    if table == "":
        raise UsageError("--table needs a keyspace or a table")
    if table and "corrupt" not in fields:
        raise UsageError("--table goes with --corrupt")
    if table:
        fields["corrupt"] = table
    return DiskCommand(**fields)


def _add(**fields: Any) -> Command[Any]:
    pairs = [written.partition("=") for written in fields.pop("settings", ())]
    if not all(equals for _, equals, _ in pairs):
        raise UsageError("write a setting as NAME=VALUE, such as --setting commitlog_sync=periodic")
    fields |= {name: False for name in ("join", "bootstrap") if name in fields}  # They are typed with --no.
    return AddCommand(**fields, settings={name: value for name, _, value in pairs})


# Some commands have an option that only the command line has, or that it spells in a way of its own. These
# functions take it, and build the command.
_BUILDERS: dict[object, Callable[..., Command[Any]]] = {
    LinkCommand: _link,
    DiskCommand: _disk,
    AddCommand: _add,
}


def _register(declared: type[Command[Any]], heading: str) -> None:
    """Adds one command to `app`. Typer reads options from a function's signature, so this makes one up."""
    build = _BUILDERS.get(declared, declared)

    def run(json: bool = False, **values: Any) -> None:
        given = {name: value for name, value in values.items() if value is not None and value is not False}
        if issubclass(declared, StreamingCommand):
            with progress_bars("ranges") as update:
                given["progress"] = lambda node, done, total: update(
                    f"{node} {declared.activity}", done, total
                )
                result = Cluster.attach().perform(command := build(**given))
        else:
            command = build(**given)
            result = Cluster.attach().perform(command)
        if json:
            print_json(result)
        else:
            print(command.describe(result))

    parameters = [_for_typer(name, parameter) for name, parameter in declared.parameters.items()]
    if declared in _BUILDERS:
        parameters += [
            each for each in signature(build).parameters.values() if each.kind is each.KEYWORD_ONLY
        ]
    if issubclass(declared, StreamingCommand):
        parameters.append(Parameter("json", Parameter.KEYWORD_ONLY, default=False, annotation=JsonOption))
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__name__, run.__doc__ = declared.name, declared.__doc__
    # A negative duration or token looks like an option, but should reach the command.
    positional = [each.syntax for each in declared.parameters.values() if each.positional]
    takes_number = any(syntax.is_duration or syntax.typed_as is int for syntax in positional)
    app.command(
        rich_help_panel=heading,
        epilog=for_example(*declared.examples),
        context_settings=PASS_OPTIONS if takes_number else None,
    )(run)


def _for_typer(name: str, parameter: CommandParameter) -> Parameter:
    """An option that is left out comes as None or False, so that the command's own default applies."""
    syntax = parameter.syntax
    settings: dict[str, Any] = {"metavar": syntax.metavar, "help": parameter.help}
    if syntax.completes:
        settings["autocompletion"] = _COMPLETIONS[syntax.completes]
    spelled = "--" + (parameter.spelled or name).replace("_", "-")
    info = typer.Argument(**settings) if parameter.positional else typer.Option(spelled, **settings)
    default = Parameter.empty if parameter.is_required else False if syntax.typed_as is bool else None
    typed_as: Any = list[str] if parameter.many else syntax.typed_as
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed_as, info])


for _heading, _commands in SECTIONS.items():
    for _command in _commands:
        if _command is not ReleaseCommand:  # It is typed as `link --release`.
            _register(_command, _heading)


@app.command(rich_help_panel="Faults", epilog=for_example("faults --json"))
def faults(json: JsonOption = False) -> None:
    """List the faults that are active."""
    cluster = Cluster.attach()
    active = cluster.faults()
    if json:
        print_json({"faults": active, "advanced": cluster.advanced})
        return
    if active:
        print_table(["ID", "FAULT"], ([fault.id, fault] for fault in active))
    else:
        print("No fault is active.")
    if cluster.advanced:
        print(f"The clocks are {spell(cluster.advanced)} ahead, for good.")
