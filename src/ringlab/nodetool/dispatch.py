"""Runs one command line: finds the command and the node, and turns errors into nodetool's exit codes."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.targets import is_this_machine, node_at, one_node, text_of
from ringlab.model.topology.membership import number_of
from ringlab.nodetool import node_views, ring_views, switches, table_views, topology, upkeep
from ringlab.nodetool.formats import aligned
from ringlab.nodetool.invocation import (
    GLOBAL_OPTIONS,
    Invocation,
    NodetoolCommand,
    NodetoolExit,
    read_arguments,
)
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError

_MODULES: Final = (ring_views, node_views, table_views, upkeep, switches, topology)
COMMANDS: Final[dict[str, NodetoolCommand]] = dict(
    sorted(each for module in _MODULES for each in module.COMMANDS.items())
)

_JMX_PORT: Final = 7199
_REFUSED: Final = "ConnectException: 'Connection refused'"


class NodetoolResult(NamedTuple):
    """What nodetool would have printed, and its exit status."""

    stdout: str
    stderr: str
    status: int  # 1 for a wrong command line or a node that cannot be reached, and 2 if the command failed.


def nodetool(cluster: ClusterCommands, node: str | None, arguments: Sequence[str]) -> NodetoolResult:
    """Runs one command line against a node: by default this machine's, or the first. `-h` or `-p` overrides.

    As in a Cassandra without JMX authentication, a user name and a password are taken and not checked.
    """
    output: list[str] = []
    error, status = "", 0
    try:
        options: dict[str, str] = {}
        words = iter([text_of(word) for word in arguments])
        name = next(read_arguments(words, GLOBAL_OPTIONS, options), "help")
        if name == "help":
            output += _help(next(words, None))
        else:
            command = _command(name)
            given = list(read_arguments(words, (*GLOBAL_OPTIONS, *command.options), options))
            command.check(given)
            command.run(Invocation(cluster, _connect(cluster, node, options), given, options, output))
    except NodetoolExit as exit:
        error, status = str(exit), 1
    except UsageError as refusal:
        output += [f"nodetool: {refusal}", "See 'nodetool help' or 'nodetool help <command>'."]
        status = 1
    except ClusterError as failure:
        error, status = f"error: {failure}", 2
    return NodetoolResult("".join(f"{line}\n" for line in output), error and f"{error}\n", status)


def _command(name: str) -> NodetoolCommand:
    if name not in COMMANDS:
        raise UsageError(f"ringlab does not support the command {clipped(name)}")
    return COMMANDS[name]


def _connect(cluster: ClusterCommands, node: str | None, options: dict[str, str]) -> str:
    """Returns the node that the options name. ccm gives its Nth node the JMX port 7000 + 100 N."""
    host, port, backend = (
        options.get("host", "127.0.0.1"),
        options.get("port", str(_JMX_PORT)),
        cluster.backend,
    )
    if not (port.isascii() and port.isdecimal() and len(port) < 10):
        raise UsageError(f'For input string: "{clipped(port)}"')

    def unreachable(cause: str) -> NodetoolExit:
        return NodetoolExit(f"nodetool: Failed to connect to '{host}:{port}' - {cause}.")

    try:
        default = backend.default_node if node is None else one_node(backend, node)
        found = node_at(backend, host, default) if "host" in options else default
        if int(port) != _JMX_PORT:
            by_port = next(
                (each for each in backend.nodes if 7000 + 100 * number_of(each) == int(port)), None
            )
            found = by_port if is_this_machine(host) or by_port == found else None
        if found is None or not backend.is_running(found):
            raise unreachable(_REFUSED)
        if backend.is_paused(found):
            raise unreachable("SocketTimeoutException: 'Read timed out'")
    except UsageError:
        raise
    except ClusterError as error:  # There is no cluster yet, as while a container starts.
        raise unreachable(f"ConnectException: '{error}'") from None
    return found


def _help(name: str | None) -> list[str]:
    def spelled(options: Sequence[str]) -> str:
        forms = (" | ".join(each.rstrip("=").split()) + " <value>" * each.endswith("=") for each in options)
        return "".join(f" [{form}]" for form in forms)

    if name is None:
        listing = aligned([["   ", each, command.summary] for each, command in COMMANDS.items()])
        usage = f"usage: nodetool{spelled(GLOBAL_OPTIONS)} <command> [<args>]"
        return [usage, "", "The nodetool commands that ringlab supports are:", *map(str.rstrip, listing)]
    command = _command(name)
    return [command.summary, f"usage: nodetool {name}{spelled(command.options)} {command.usage}".rstrip()]
