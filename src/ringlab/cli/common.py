"""Arguments and output that commands share."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
import typer

from ringlab.cluster.processes.folder import ClusterFolder
from ringlab.ring.ring import Member
from ringlab.util.user_errors import ClusterError

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KeyspaceOption = Annotated[
    str | None, typer.Argument(metavar="KEYSPACE", help="Only this keyspace.", show_default=False)
]

# A key may be a negative number, and cqlsh has options of its own.
PASS_OPTIONS = {"ignore_unknown_options": True}


def for_example(*commands: str) -> str:
    """The foot of a command's help."""
    heading = "Example:" if len(commands) == 1 else "Examples:"
    return "\n".join([heading, *(f"ringlab {command}" for command in commands)])


def node_names() -> list[str]:
    """For the shell to complete."""
    return [member.name for member in _members()]


def target_names() -> list[str]:
    members = _members()
    places = [place for m in members for place in (m.datacenter, f"{m.datacenter}/{m.rack}")]
    return [*(member.name for member in members), *dict.fromkeys(places), "all"]


def _members() -> list[Member]:
    try:
        return [endpoint.member for endpoint in ClusterFolder.default().load().membership.endpoints]
    except (ClusterError, OSError):  # A Tab is no time to complain.
        return []


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, which survive a pipe and a narrow window."""
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        typer.secho(text, bold=number == 0 or None)
