"""The command that gives the nodes' figures to Prometheus."""

from contextlib import suppress
from functools import partial
from threading import Event
from typing import Annotated

import typer

from ringlab.cli.commands.replicas import PANEL
from ringlab.cli.common import HttpsOption, JsonOption, for_example, print_json
from ringlab.cluster.local import Cluster
from ringlab.host.tls import Tls
from ringlab.util.user_errors import UsageError

app = typer.Typer()

_ADDRESS = "127.0.0.1"
_PORT = 9180


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example("metrics", "metrics --serve", "metrics --serve --port 9443 --tls certs"),
)
def metrics(
    serve: Annotated[bool, typer.Option("--serve", help="Serve them to Prometheus until Ctrl-C.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="P",
            min=0,
            max=65_535,
            help=f"On {_ADDRESS}; 0 picks a free one.",
            show_default=str(_PORT),
        ),
    ] = None,
    tls: HttpsOption = None,
    json: JsonOption = False,
) -> None:
    """Print each node's requests, errors, latencies, hints and storage, as Prometheus metrics."""
    if serve and json:
        raise UsageError("--serve gives Prometheus's format only; leave out --json")
    if not serve and (port is not None or tls):
        raise UsageError("--port and --tls say how to serve; add --serve")
    cluster = Cluster.attach()
    from ringlab.cluster.real import prometheus  # prometheus_client is slow to import.

    if serve:
        certificates = Tls(tls) if tls else None
        server = prometheus.serve(
            partial(prometheus.gather, cluster), _ADDRESS, _PORT if port is None else port, certificates
        )
        with suppress(KeyboardInterrupt):
            url = f"{'https' if tls else 'http'}://{_ADDRESS}:{server.server_address[1]}/metrics"
            print(f"{url}\nCtrl-C ends this, and leaves the cluster running.", flush=True)
            Event().wait()
    elif json:
        print_json(prometheus.gather(cluster))
    else:
        print(prometheus.exposition(prometheus.gather(cluster)), end="")
