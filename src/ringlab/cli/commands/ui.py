"""The command that serves the live page."""

from typing import Annotated

import typer

from ringlab.cli.commands.replicas import PANEL
from ringlab.cli.common import HttpsOption, for_example
from ringlab.cluster.local import Cluster
from ringlab.host.tls import Tls

app = typer.Typer()


@app.command(rich_help_panel=PANEL, epilog=for_example("ui --open", "ui --port 8443 --tls certs"))
def ui(
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65_535, help="On 127.0.0.1; 0 picks a free one.")
    ] = 0,
    launch: Annotated[bool, typer.Option("--open", help="Open the page in your browser.")] = False,
    tls: HttpsOption = None,
) -> None:
    """Serve a live page of the running cluster: its ring, its messages, and buttons that break it."""
    cluster = Cluster.attach()
    from ringlab.web.server import serve  # aiohttp and the driver are slow to import.

    def announce(url: str) -> None:
        print(f"{url}\nCtrl-C ends the page, and leaves the cluster running.", flush=True)
        if launch:
            typer.launch(url)

    serve(cluster, port, announce, Tls(tls) if tls else None)
