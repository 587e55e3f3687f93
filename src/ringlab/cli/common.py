"""Arguments and output that commands share."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.ring.ring import Member
from ringlab.util.terminal_table import table
from ringlab.util.user_errors import ClusterError

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ClusterFileOption = Annotated[
    Path | None,
    typer.Option(
        "--file",
        "-f",
        metavar="FILE",
        help="Describes the cluster; by default ./cluster.yaml, if there is one.",
    ),
]
NodesOption = Annotated[
    int | None, typer.Option("--nodes", "-n", metavar="N", help="This many, in one rack.")
]
CassandraYamlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take settings from a cassandra.yaml of 3.11 to 5.0.")
]
InitOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="A CQL script, or a folder of them, to run on the first start."),
]
HttpsOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Serve HTTPS, with what `ringlab certs` wrote there.")
]
# Lets a command take arguments that begin with a dash, such as a negative key or cqlsh's own options.
PASS_OPTIONS = {"ignore_unknown_options": True}


def option(name: str, metavar: str, help: str, panel: str | None = None) -> Any:
    """Declares an option. `name` has its spellings, such as "--file -f"."""
    return typer.Option(*name.split(), metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def for_example(*commands: str) -> str:
    """Returns the text that ends a command's help: these example command lines."""
    heading = "Example:" if len(commands) == 1 else "Examples:"
    return "\n".join([heading, *(f"ringlab {command}" for command in commands)])


def or_default(file: Path | None) -> Path | None:
    """Returns the file that was given, or else ./cluster.yaml if there is one."""
    default = Path("cluster.yaml")
    return file or (default if default.exists() else None)


def given_keys(**keys: object) -> dict[str, Any]:
    """Returns the keys of cluster.yaml for which an option was given."""
    return {key: value for key, value in keys.items() if value is not None}


def node_names() -> list[str]:
    """Returns the names that the shell offers when it completes a node."""
    return [member.name for member in _members()]


def target_names() -> list[str]:
    members = _members()
    places = [place for m in members for place in (m.datacenter, f"{m.datacenter}/{m.rack}")]
    return [*(member.name for member in members), *dict.fromkeys(places), "all"]


def _members() -> list[Member]:
    try:
        return [endpoint.member for endpoint in ClusterFolder.default().load().inventory.endpoints]
    except (ClusterError, OSError):  # Completion offers nothing, rather than print an error.
        return []


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns under bold headings. No cell is wrapped, so each row stays on one line."""
    lines = table(headings, [[str(cell) for cell in row] for row in rows], width=sys.maxsize)
    for number, line in enumerate(lines):
        typer.secho(line, bold=number == 0 or None)


@contextmanager
def progress_bars(unit: str | None = None) -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of a label, a count and a total, which draws a bar for each label on a terminal.

    Bars with a `unit` stay when the work is done. The others show the time left, and then disappear.
    """
    from rich import console, progress  # Imported here because it is slow to import.

    stderr = console.Console(stderr=True)
    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn()
    last = unit or progress.TimeRemainingColumn()
    tasks: dict[str, progress.TaskID] = {}

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label, total=total)
        bars.update(tasks[label], completed=done, total=total)

    with progress.Progress(
        *columns, last, console=stderr, transient=not unit, disable=not stderr.is_terminal
    ) as bars:
        yield update
