"""Commands for nodes that run in containers or on other machines."""

from pathlib import Path
from typing import Annotated

import typer

from ringlab.host.tls import Tls

app = typer.Typer()
DEPLOYMENT = "Deployment"


@app.command(rich_help_panel=DEPLOYMENT)
def certs(folder: Path, hosts: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Write a certificate, its key and its authority, for TLS."""
    from ringlab.cluster.certificates import issue  # The cryptography package is slow to import.

    issue(Tls(folder), hosts or ())
    print(f"Wrote ca.crt, tls.crt and tls.key in {folder}.")
