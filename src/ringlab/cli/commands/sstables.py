"""`ringlab sstables` and `ringlab snapshots`, which list what the nodes keep on disk."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from ringlab.cli.commands.replicas import PANEL
from ringlab.cli.common import JsonOption, for_example, print_json, print_table, target_names
from ringlab.cluster.local import Cluster
from ringlab.model.reports.storage import SSTableInfo

app = typer.Typer()

TablesArgument = Annotated[str | None, typer.Argument(metavar="KEYSPACE[.TABLE]", help="By default all.")]
NodesOption = Annotated[
    str | None, typer.Option(metavar="TARGET", help="Only on these nodes.", autocompletion=target_names)
]


@app.command(rich_help_panel=PANEL, epilog=for_example("sstables shop.orders --node n1"))
def sstables(tables: TablesArgument = None, node: NodesOption = None, json: JsonOption = False) -> None:
    """List SSTables, with their window or level, their repair status, and what blocks an expired one."""
    found = Cluster.attach().sstables(tables, node=node)
    if json:
        print_json(found)
    elif not found:
        print("There are no SSTables. Writes are in memtables until `ringlab flush`.")
    else:
        headings = [
            "NODE",
            "TABLE",
            ">SSTABLE",
            ">BYTES",
            ">PARTITIONS",
            "OLDEST",
            "NEWEST",
            "WINDOW OR LEVEL",
        ]
        print_table([*headings, "REPAIR", "PAST GC_GRACE"], map(_row, found))


def _row(each: SSTableInfo) -> list[object]:
    sizes = each.generation, f"{each.bytes:,}", f"{each.partitions:,}"
    times = (_time(timestamp // 1_000_000) for timestamp in (each.min_timestamp, each.max_timestamp))
    place = _time(each.window) if each.window is not None else "-" if each.level is None else f"L{each.level}"
    expiry = "all" if each.expired else f"{min(each.droppable_tombstones, 1):.0%}"
    blocked = f", blocked by {', '.join(each.blocked_by)}" if each.blocked_by else ""
    return [each.node, each.table, *sizes, *times, place, each.repair, expiry + blocked]


@app.command(rich_help_panel=PANEL, epilog=for_example("snapshots shop"))
def snapshots(tables: TablesArgument = None, node: NodesOption = None, json: JsonOption = False) -> None:
    """List the snapshots that the nodes hold."""
    found = Cluster.attach().snapshots(tables, node=node)
    if json:
        print_json(found)
    elif not found:
        print("There are no snapshots.")
    else:
        rows = (
            [
                each.node,
                each.tag,
                each.table,
                each.sstables,
                f"{each.bytes:,}",
                _time(each.created_us // 10**6),
            ]
            for each in found
        )
        print_table(["NODE", "TAG", "TABLE", ">SSTABLES", ">BYTES", "TAKEN"], rows)


def _time(second: int) -> str:
    with suppress(ValueError, OverflowError, OSError):  # A timestamp may be outside the calendar.
        return f"{datetime.fromtimestamp(second, UTC):%F %T}"
    return str(second)
