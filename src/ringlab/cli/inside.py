"""Commands that look inside."""

from typing import Annotated

import typer

from ringlab.cli.common import PASS_OPTIONS, Json, print_json, print_table
from ringlab.cluster.processes import Cluster

app = typer.Typer()
PANEL = "Looking inside"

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
                "up" if cluster.is_running(e.name) else "down",
                f"{e.address}:{e.port}",
                e.member.datacenter,
                e.member.rack,
            ]
            for e in replicas
        ),
    )
