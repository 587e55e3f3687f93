"""Commands that look after the data, and change the topology."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ringlab.cli.common import JsonOption, for_example, node_names, print_json, target_names
from ringlab.cluster.commands.maintenance import OnStreamProgress, Streamed
from ringlab.cluster.commands.topology import TopologyChange
from ringlab.cluster.local import Cluster

app = typer.Typer()
PANEL = "Upkeep"

TablesArgument = Annotated[
    str | None, typer.Argument(metavar="KEYSPACE[.TABLE]", help="By default all.", show_default=False)
]
Only = Annotated[
    str | None,
    typer.Option(
        "--node",
        metavar="TARGET",
        help="Only on these nodes.",
        show_default=False,
        autocompletion=target_names,
    ),
]
NodeArgument = Annotated[str, typer.Argument(show_default=False, autocompletion=node_names)]


@app.command(rich_help_panel=PANEL, epilog=for_example("flush shop.orders"))
def flush(tables: TablesArgument = None, node: Only = None) -> None:
    """Write memtables to SSTables."""
    print(f"Flushed {', '.join(Cluster.attach().flush(tables, node=node))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("compact shop --node n1"))
def compact(tables: TablesArgument = None, node: Only = None) -> None:
    """Merge each table into one SSTable, and purge the tombstones past gc_grace."""
    print(f"Compacted {', '.join(Cluster.attach().compact(tables, node=node))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("repair", "repair shop.orders --node n3"))
def repair(tables: TablesArgument = None, node: Only = None, json: JsonOption = False) -> None:
    """Make the replicas agree, streaming only what differs."""
    with _bars("repairing") as progress:
        streamed = Cluster.attach().repair(tables, node=node, progress=progress)
    if json:
        print_json(streamed)
        return
    if streamed.corrupt_blocks:
        print(f"Dropped corrupt blocks: {streamed.corrupt_blocks}.")
    print(f"Repaired. {_summary(streamed)}")


@app.command(rich_help_panel=PANEL, epilog=for_example("cleanup shop"))
def cleanup(tables: TablesArgument = None, node: Only = None) -> None:
    """Drop the data that nodes no longer replicate."""
    print(f"Cleaned up {', '.join(Cluster.attach().cleanup(tables, node=node))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("add", "add --datacenter dc2 --rack rack1"))
def add(
    datacenter: Annotated[str | None, typer.Option(help="By default the last node's.")] = None,
    rack: Annotated[str | None, typer.Option(help="By default the last node's in that datacenter.")] = None,
    token: Annotated[list[int] | None, typer.Option(help="By default as Cassandra would allocate.")] = None,
    json: JsonOption = False,
) -> None:
    """Bootstrap a new node, while the cluster serves."""
    with _bars("streaming") as progress:
        change = Cluster.attach().add(datacenter=datacenter, rack=rack, tokens=token or (), progress=progress)
    _report(change, json)


@app.command(rich_help_panel=PANEL, epilog=for_example("decommission n4"))
def decommission(
    node: NodeArgument,
    force: Annotated[bool, typer.Option("--force", help="Even if fewer nodes than replicas remain.")] = False,
    json: JsonOption = False,
) -> None:
    """Have a live node hand over its ranges and leave."""
    with _bars("streaming") as progress:
        change = Cluster.attach().decommission(node, force=force, progress=progress)
    _report(change, json)


@app.command(rich_help_panel=PANEL, epilog=for_example("remove n2"))
def remove(
    node: NodeArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Even if a range has no replica that is up.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Take a dead node off the ring, and restore its replicas from the survivors."""
    with _bars("streaming") as progress:
        change = Cluster.attach().remove(node, force=force, progress=progress)
    _report(change, json)


@app.command(rich_help_panel=PANEL, epilog=for_example("replace n2"))
def replace(node: NodeArgument, json: JsonOption = False) -> None:
    """Give a dead node's tokens to a new node."""
    with _bars("streaming") as progress:
        change = Cluster.attach().replace(node, progress=progress)
    _report(change, json)


def _report(change: TopologyChange, json: bool) -> None:
    if json:
        print_json(change)
        return
    news = [f"{change.joined} has joined."] * bool(change.joined) + [f"{change.left} has left."] * bool(
        change.left
    )
    print(*news, _summary(change.streamed))
    if change.streamed.orphaned_ranges:
        print(f"{change.streamed.orphaned_ranges} ranges are lost: they had no other live replica.")
    if change.to_repair:
        print(f"Down, and so without their new ranges until `ringlab repair`: {', '.join(change.to_repair)}.")


def _summary(streamed: Streamed) -> str:
    return f"Partitions streamed: {streamed.partitions:,} ({streamed.bytes:,} bytes)."


@contextmanager
def _bars(doing: str) -> Iterator[OnStreamProgress]:
    """One for each node, on standard error if that is a terminal."""
    from rich import console, progress  # Slow to import.

    stderr = console.Console(stderr=True)
    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), "ranges"
    with progress.Progress(*columns, console=stderr, disable=not stderr.is_terminal) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(node: str, done: int, total: int) -> None:
            if node not in tasks:
                tasks[node] = bars.add_task(f"{node} {doing}")
            bars.update(tasks[node], completed=done, total=total)

        yield update
