"""Arguments and output that commands share."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
import typer

from ringlab.cluster.processes.folder import ClusterFolder
from ringlab.ring.ring import Member
from ringlab.util.terminal_table import table
from ringlab.util.user_errors import ClusterError

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KeyspaceOption = Annotated[
    str | None, typer.Argument(metavar="KEYSPACE", help="Only this keyspace.", show_default=False)
]

# Lets a command take arguments that begin with a dash, such as a negative key or cqlsh's own options.
PASS_OPTIONS = {"ignore_unknown_options": True}


def for_example(*commands: str) -> str:
    """Returns the text that ends a command's help: these example command lines."""
    heading = "Example:" if len(commands) == 1 else "Examples:"
    return "\n".join([heading, *(f"ringlab {command}" for command in commands)])


def node_names() -> list[str]:
    """Returns the names that the shell offers when it completes a node."""
    return [member.name for member in _members()]


def target_names() -> list[str]:
    members = _members()
    places = [place for m in members for place in (m.datacenter, f"{m.datacenter}/{m.rack}")]
    return [*(member.name for member in members), *dict.fromkeys(places), "all"]


def _members() -> list[Member]:
    try:
        return [endpoint.member for endpoint in ClusterFolder.default().load().membership.endpoints]
    except (ClusterError, OSError):  # Completion offers nothing, rather than print an error.
        return []


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns under bold headings. No cell is wrapped, so each row stays on one line."""
    lines = table(headings, [[str(cell) for cell in row] for row in rows], width=sys.maxsize)
    for number, line in enumerate(lines):
        typer.secho(line, bold=number == 0 or None)
