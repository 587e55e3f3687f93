"""Commands that put a cluster under a test suite in any language."""

import os
import shlex
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from ringlab.cli.chaos import OptionalSeedCommand, narrated_chaos
from ringlab.cli.common import (
    CassandraYamlOption,
    ClusterFileOption,
    InitOption,
    JsonOption,
    NodesOption,
    for_example,
    given_keys,
    or_default,
    print_json,
)
from ringlab.cli.run_child import run_command
from ringlab.cluster.local import Cluster
from ringlab.cluster.real.environment import stand_in, variables
from ringlab.cluster.real.init_scripts import find_scripts, run_scripts
from ringlab.util.user_errors import UsageError

app = typer.Typer()
PANEL = "Testing your application"


@app.command(
    rich_help_panel=PANEL,
    cls=OptionalSeedCommand,
    context_settings={"allow_interspersed_args": False},
    epilog=for_example(
        "exec -- npm test",
        "exec -n 5 -- sh -c 'ringlab kill n2 && go test ./...'",
        "exec --ccm -- go test -tags ccm ./...",
        "exec --chaos -- npm test",
        "exec --chaos 7 --faults kill,partition -- npm test",
    ),
)
def exec(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="With its arguments.")],
    file: ClusterFileOption = None,
    nodes: NodesOption = None,
    cassandra_yaml: CassandraYamlOption = None,
    init: InitOption = None,
    chaos: Annotated[
        int | None,
        typer.Option(
            metavar="[SEED]",
            help="Strike with random faults while it runs. Without a seed, one is chosen.",
        ),
    ] = None,
    faults: Annotated[
        list[str] | None, typer.Option(metavar="KINDS", help="With --chaos, only these: kill,partition,...")
    ] = None,
    ccm: Annotated[
        bool, typer.Option("--ccm", help="Start no cluster, and give the command `ccm` and `ccmlib`.")
    ] = False,
) -> None:
    """Run a command against a throwaway cluster, and exit as it does.

    The command finds the cluster through the variables that `ringlab env` prints. Its PATH has `nodetool`
    and `cqlsh`.
    """
    if ccm:
        from ringlab.ccm.environment import ccm_environment

        if file or cassandra_yaml or init or faults or nodes is not None or chaos is not None:
            raise UsageError("with --ccm the command describes its own clusters, so give no other option")
        with ccm_environment(os.environ) as environment:
            status = run_command(command, environment, nullcontext())
        raise typer.Exit(status)
    if faults and chaos is None:
        raise UsageError("--faults goes with --chaos")
    spec = stand_in(or_default(file), given_keys(nodes=nodes, cassandra_yaml=cassandra_yaml))
    scripts = find_scripts(init or ())
    if chaos is not None:
        from ringlab.lab.running.chaos import chaos_kinds  # The lab is slow to import.

        if chaos < 0:
            raise UsageError("a seed is a whole number from 0 up")
        kinds = chaos_kinds(faults or (), len(spec.members))
    with Cluster(spec) as cluster:
        run_scripts(cluster, scripts)
        meanwhile: AbstractContextManager[None] = nullcontext()
        if chaos is not None:
            options = [("-f", file), ("-n", nodes), ("--cassandra-yaml", cassandra_yaml)]
            options += [("--init", path) for path in init or ()]
            given = [str(word) for name, value in options if value is not None for word in (name, value)]
            given += ["--chaos", str(chaos), *(["--faults", ",".join(kinds)] if faults else [])]
            meanwhile = narrated_chaos(cluster, chaos, kinds, ["ringlab", "exec", *given, "--", *command])
        status = run_command(command, variables(cluster, os.environ), meanwhile)
    raise typer.Exit(status)


@app.command(rich_help_panel=PANEL, epilog=for_example("env > ringlab.env", "env --json"))
def env(json: JsonOption = False) -> None:
    """Print the environment variables that lead a client to the cluster."""
    found = variables(cluster := Cluster.attach())
    if json:
        print_json(found)
        return
    del found["PATH"]  # The output may be read later, by a shell that has another.
    for name, value in found.items():
        print(f"export {name}={shlex.quote(value)}")
    print(f'export PATH={shlex.quote(str(cluster.folder.tools))}:"$PATH"')
