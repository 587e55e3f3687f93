"""`ringlab replicas`, which shows what each replica holds of a partition, and `ringlab view-drift`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

import typer

from ringlab.cli.common import PASS_OPTIONS, JsonOption, for_example, print_json
from ringlab.cluster.commands.replica_diff import ComparedItem
from ringlab.cluster.local import Cluster
from ringlab.cluster.targets import typed_key
from ringlab.util.text import counted, printable

app = typer.Typer()
PANEL = "Looking inside"

TableName = Annotated[str, typer.Argument(metavar="KEYSPACE.TABLE", help="Named as in CQL.")]
PartitionKeyArgument = Annotated[
    list[str], typer.Argument(metavar="KEY", help="A value for each partition key column.")
]


@app.command(
    rich_help_panel=PANEL, context_settings=PASS_OPTIONS, epilog=for_example("replicas shop.orders ada")
)
def replicas(table: TableName, key: PartitionKeyArgument, json: JsonOption = False) -> None:
    """Show what each replica holds of a partition, and which version wins. It repairs nothing."""
    found = Cluster.attach().replicas(table, *typed_key(key))
    if json:
        print_json(found)
        return
    print(f"token {found.token} is held by {', '.join(found.replicas) or 'no node'}")
    for line in _lines(found.items):
        print(line)
    print()
    print(*found.conclusions(), sep="\n")


@app.command(rich_help_panel=PANEL, epilog=for_example("view-drift shop.orders_by_item"))
def view_drift(
    view: Annotated[str, typer.Argument(metavar="KEYSPACE.VIEW", help="Named as in CQL.")],
    json: JsonOption = False,
) -> None:
    """Compare a materialized view with its base table. It reads both whole, at ALL."""
    drift = Cluster.attach().view_drift(view)
    if json:
        print_json(drift)
        return
    for row in drift.rows:
        print(printable(str(row)))
    print(f"{drift.view} and its base differ on {len(drift.rows):,} of {counted(drift.compared, 'row')}.")


def _lines(items: list[ComparedItem]) -> Iterator[str]:
    """Yields each row, then each of its cells with the rule that decides it, then that cell's versions."""
    table = [version.cells() for item in items for version in item.versions]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row, cells in groupby(items, lambda item: item.row):
        yield f"\n{row or 'the partition'}"
        for item in cells:
            yield f"  {item.column}: {item.rule}"
            for version in item.versions:
                yield "    " + "  ".join(map(str.ljust, version.cells(), widths)).rstrip()
