"""Commands that look inside."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

import typer

from ringlab.cli.common import PASS_OPTIONS, Json, print_json, print_table
from ringlab.cluster.processes import Cluster
from ringlab.cluster.replicas import Item

app = typer.Typer()
PANEL = "Looking inside"
_WIDEST_VALUE = 40  # --json has all of it.

TableName = Annotated[
    str, typer.Argument(metavar="KEYSPACE.TABLE", help="Named as in CQL.", show_default=False)
]
Key = Annotated[
    list[str],
    typer.Argument(metavar="KEY", help="A value for each partition key column.", show_default=False),
]


@app.command(rich_help_panel=PANEL, context_settings=PASS_OPTIONS)
def where(table: TableName, key: Key, json: Json = False) -> None:
    """Show a partition's token, and the nodes that hold it."""
    cluster = Cluster.attach()
    location = cluster.where(table, *key)
    if json:
        print_json(location)
        return
    print(f"token {location.token}")
    replicas = [cluster.endpoints[name] for name in location.replicas]
    print_table(
        ["REPLICA", "STATE", "ADDRESS", "DATACENTER", "RACK"],
        (
            [
                e.name,
                "paused" if cluster.is_paused(e.name) else "up" if cluster.is_running(e.name) else "down",
                f"{e.address}:{e.port}",
                e.member.datacenter,
                e.member.rack,
            ]
            for e in replicas
        ),
    )


@app.command(rich_help_panel=PANEL, context_settings=PASS_OPTIONS)
def replicas(table: TableName, key: Key, json: Json = False) -> None:
    """Show what each replica holds of a partition, and which version wins. It repairs nothing."""
    found = Cluster.attach().replicas(table, *key)
    if json:
        print_json(found)
        return
    print(f"token {found.token} is held by {', '.join(found.replicas)}")
    if found.items:
        lines = (line for item in found.items for line in _lines(item))
        print_table(["ROW", "COLUMN", "REPLICAS", "VALUE", "TIMESTAMP", "VERDICT"], lines)
    for reason in found.silent.values():
        print(f"Not read: {reason}.")
    if found.more:
        print("Later rows are left out.")
    if len(found.silent) < len(found.replicas):
        print(
            "The replicas differ."
            if not found.agree
            else "The replicas agree."
            if found.items
            else "No replica holds it."
        )


def _lines(item: Item) -> Iterator[list[object]]:
    for number, version in enumerate(item.versions):
        value = _shorten(version.value) if version.value else f"({version.state})"
        if version.expires_at is not None:
            moment = datetime.fromtimestamp(version.expires_at, UTC)
            value += f" {'expires' if version.state == 'expiring' else 'expired'} {moment:%F %T}"
        first = number == 0
        verdict = item.rule if len(item.versions) == 1 or not version.wins else f"wins: {item.rule}"
        timestamp = "" if version.timestamp is None else version.timestamp
        yield [
            item.row * first,
            item.column * first,
            ",".join(version.nodes),
            value,
            timestamp,
            verdict * first,
        ]


def _shorten(text: str) -> str:
    return text if len(text) <= _WIDEST_VALUE else text[: _WIDEST_VALUE - 3] + "..."
