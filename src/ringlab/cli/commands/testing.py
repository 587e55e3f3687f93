"""Commands that put a cluster under a test suite in any language."""

import os
import shlex
from typing import Annotated

import typer

from ringlab.cli.common import ClusterFileOption, JsonOption, NodesOption, for_example, or_default, print_json
from ringlab.cli.run_child import run_command
from ringlab.cluster.local import Cluster
from ringlab.cluster.real.environment import stand_in, variables

app = typer.Typer()
PANEL = "Testing your application"


@app.command(
    rich_help_panel=PANEL,
    context_settings={"allow_interspersed_args": False},
    epilog=for_example("exec -- npm test", "exec -n 5 -- sh -c 'ringlab kill n2 && go test ./...'"),
)
def exec(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="With its arguments.")],
    file: ClusterFileOption = None,
    nodes: NodesOption = None,
) -> None:
    """Run a command against a throwaway cluster, and exit as it does.

    The command finds the cluster through the variables that `ringlab env` prints.
    """
    with Cluster(stand_in(or_default(file), {} if nodes is None else {"nodes": nodes})) as cluster:
        status = run_command(command, variables(cluster, os.environ))
    raise typer.Exit(status)


@app.command(rich_help_panel=PANEL, epilog=for_example("env > ringlab.env", "env --json"))
def env(json: JsonOption = False) -> None:
    """Print the environment variables that lead a client to the cluster."""
    found = variables(Cluster.attach())
    if json:
        print_json(found)
        return
    for name, value in found.items():
        print(f"export {name}={shlex.quote(value)}")
