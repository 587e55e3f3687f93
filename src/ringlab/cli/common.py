"""Arguments and output that commands share."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Keyspace = Annotated[
    str | None, typer.Argument(metavar="KEYSPACE", help="Only this keyspace.", show_default=False)
]

# A key may be a negative number, and cqlsh has options of its own.
PASS_OPTIONS = {"ignore_unknown_options": True}


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, which survive a pipe and a narrow window."""
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        typer.secho(text, bold=number == 0 or None)
