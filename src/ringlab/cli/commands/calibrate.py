"""`ringlab calibrate`, which fits the model's costs to a real node."""

from pathlib import Path
from typing import Annotated

import typer

from ringlab.cli.commands.experiments import PANEL
from ringlab.cli.common import for_example, print_table
from ringlab.cluster.deploy import secret
from ringlab.model.credentials import USERNAME, Credentials
from ringlab.util.quantities import seconds
from ringlab.util.user_errors import UsageError

app = typer.Typer()


@app.command(rich_help_panel=PANEL, epilog=for_example("calibrate 10.0.0.5 --cores 4 --out costs.yaml"))
def calibrate(
    node: Annotated[str, typer.Argument(metavar="HOST[:PORT]", help="A Cassandra node with no peers.")],
    cores: Annotated[int, typer.Option(min=1, max=512, metavar="N", help="Those that the node may use.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write the costs here.")] = Path("costs.yaml"),
    spell: Annotated[
        str, typer.Option(metavar="DURATION", help="Of each stretch of load: 10ms to 10s.")
    ] = "1s",
    username: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Log in as this role: by default {USERNAME}.")
    ] = None,
    password_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Holds its password.")] = None,
    ca: Annotated[Path | None, typer.Option(metavar="FILE", help="Speak TLS, and trust this CA.")] = None,
) -> None:
    """Fit the simulation's costs to a real node. It saturates that node for a few minutes."""
    from ringlab.calibration import calibration  # It imports numpy, which is slow.
    from ringlab.calibration.connection import Contact

    if username and not password_file:
        raise UsageError("--username needs --password-file")
    if out.exists() or not out.parent.is_dir():
        raise UsageError(f"--out must name a new file in a folder that exists, and {out} does not")
    try:
        spell_s = seconds(spell)
    except ValueError as error:
        raise UsageError(f"--spell: {error}") from None
    login = (
        Credentials(username or USERNAME, secret.read(password_file, shortest=1)) if password_file else None
    )

    found = calibration.calibrate(Contact.parse(node, login, ca), cores, spell_s, typer.echo)
    out.write_text(found.yaml(), encoding="utf-8")
    print()
    print_table(
        ["WORKLOAD", "MEASURED/S", "FITTED/S", "ALONE", "GENERATOR BUSY"],
        (
            [
                name,
                f"{t.rate:,.0f}",
                f"{found.rates[name]:,.0f}",
                f"{t.alone * 1e3:.3f} ms",
                f"{t.generator_busy:.0%}",
            ]
            for name, t in found.timings.items()
        ),
    )
    print(f"\n{found.yaml()}\nWritten to {out}. To use it: capacity: {{costs: {out}}}")
