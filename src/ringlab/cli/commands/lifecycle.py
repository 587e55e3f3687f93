"""Commands that start, end and reach the nodes."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import ringlab
from ringlab.cli.common import (
    PASS_OPTIONS,
    CassandraYamlOption,
    ClusterFileOption,
    InitOption,
    JsonOption,
    NodesOption,
    for_example,
    given_keys,
    node_names,
    or_default,
    print_json,
    print_table,
)
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.lifecycle import ClusterLifecycle
from ringlab.config.addresses import SHARED_ADDRESS_NOTE
from ringlab.util.user_errors import UsageError

app = typer.Typer()
CLUSTER = "Cluster"


@app.command(
    rich_help_panel=CLUSTER,
    epilog=for_example("up", "up -n 6 --port 0", "up -f cluster.yaml", "up -n 1 --init schema.cql", "up n1"),
)
def up(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NODE]...", help="Only these. The others join when started."),
    ] = None,
    file: ClusterFileOption = None,
    nodes: NodesOption = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", help="For clients: 9042 by default; 0 picks a free one.")
    ] = None,
    cassandra_yaml: CassandraYamlOption = None,
    init: InitOption = None,
    json: JsonOption = False,
) -> None:
    """Start a cluster, and leave it running.

    Its state lives in .ringlab, or in $RINGLAB_DIR. With no cluster.yaml, it has three nodes.
    """
    given = given_keys(nodes=nodes, port=port, cassandra_yaml=cassandra_yaml)
    folder = ClusterFolder.default()
    if deployed := folder.exists() and folder.is_deployed():
        if file or given or init:
            raise UsageError(f"`ringlab node` describes the cluster of {folder.path}; give `up` no options")
        cluster = ringlab.Cluster.attach()
        cluster.up(*names or ())
        manifest = cluster.manifest
    else:
        try:
            lifecycle = ClusterLifecycle(or_default(file), folder.path, detached=True, keys=given)
            _start(lifecycle, names or (), init or ())
        except KeyboardInterrupt:
            print("ringlab: interrupted; no node was left running", file=sys.stderr)
            raise
        manifest = folder.load()
        if manifest.inventory.newcomers:
            from ringlab.cluster.commands.machines import start_newcomers  # The commands are slow to import.

            start_newcomers(ringlab.Cluster.attach().backend, names or ())
    endpoints = [each for each in manifest.inventory.endpoints if each.name in (names or [each.name])]
    if not deployed and any(endpoint.address != endpoint.broadcast_address for endpoint in endpoints):
        print(SHARED_ADDRESS_NOTE, file=sys.stderr)
    if json:
        print_json({"nodes": ringlab.Cluster.attach().status()})
        return
    print_table(
        ["NODE", "ADDRESS", "DATACENTER", "RACK"],
        ([e.name, f"{e.address}:{e.port}", e.member.datacenter, e.member.rack] for e in endpoints),
    )
    # A node that has lost its disk counts as a newcomer, and stays down.
    may_have_faults = deployed or manifest.faults.active or (manifest.inventory.newcomers and not names)
    for fault in ringlab.Cluster.attach().faults() if may_have_faults else ():
        print(f"Fault {fault.id} still stands: {fault}")
    if manifest.credentials:
        print("Clients need the user name and password that `ringlab env` prints.")
    print("The cluster is up. Next: `ringlab cqlsh`, `ringlab status` or `ringlab down`.")


def _start(lifecycle: ClusterLifecycle, names: Sequence[str], init: Sequence[Path]) -> None:
    """Starts the nodes, and runs the init scripts if the cluster is new."""
    if init:
        lifecycle.folder.require_initialized()
    if not init or lifecycle.folder.has_nodes():
        lifecycle.up(names)
        return
    from ringlab.cluster.real.init_scripts import (  # The commands are slow to import.
        discarding_on_failure,
        find_scripts,
        run_scripts,
    )

    scripts = find_scripts(init)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A timeout must not leave half a schema.
    lifecycle.up(names)
    with discarding_on_failure(lambda: lifecycle.down(wipe=True)):
        run_scripts(ringlab.Cluster.attach(), scripts)


@app.command(rich_help_panel=CLUSTER, epilog=for_example("down", "down --wipe"))
def down(wipe: Annotated[bool, typer.Option("--wipe", help="Delete the data too.")] = False) -> None:
    """Stop every node. The data stays for the next `up`."""
    folder = ClusterFolder.default()
    if not folder.has_nodes():
        print(f"There is no cluster in {folder.path}.")
        return
    if folder.is_deployed():
        place = "with its nodes"
        ringlab.Cluster.attach().down(wipe)
    else:
        place = f"in {folder.path}"
        ClusterLifecycle(None, folder.path, detached=True, keys={}).down(wipe)
    print("The cluster is down, and its data " + ("is deleted." if wipe else f"stays {place}."))


@app.command(rich_help_panel=CLUSTER, epilog=for_example("status", "status shop --node n1"))
def status(
    keyspace: Annotated[str | None, typer.Argument(metavar="KEYSPACE", help="Only this keyspace.")] = None,
    node: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Show who is up in this node's opinion.", autocompletion=node_names
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Show each node, and the share of the data (or of one keyspace's) that it holds."""
    nodes = ringlab.Cluster.attach().status(keyspace, node=node)
    if json:
        print_json({"nodes": nodes})
        return
    print_table(nodes.HEADINGS, nodes.rows())


@app.command(rich_help_panel=CLUSTER, epilog=for_example("logs n2 -n 20"))
def logs(
    nodes: Annotated[
        list[str] | None, typer.Argument(metavar="NODE", help="By default, all.", autocompletion=node_names)
    ] = None,
    last: Annotated[
        int | None, typer.Option("--last", "-n", metavar="N", min=1, help="Only this many lines.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Print what the nodes have logged, in order of time."""
    lines = ringlab.Cluster.attach().logs(*nodes or ())[-(last or 0) :]
    if json:
        print_json({"lines": lines})
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)


@app.command(
    rich_help_panel=CLUSTER,
    context_settings=PASS_OPTIONS | {"allow_extra_args": True},
    epilog=for_example("cqlsh", "cqlsh --node n2 -e 'DESCRIBE KEYSPACES'", "cqlsh -f examples/shop.cql"),
)
def cqlsh(
    context: typer.Context,
    node: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The coordinator; by default the first that runs.", autocompletion=node_names
        ),
    ] = None,
) -> None:
    """Open cqlsh.

    Other arguments are its own, such as HOST PORT, -e 'DESCRIBE KEYSPACES', -f FILE or -k KEYSPACE.
    """
    from ringlab.cluster.real.cqlsh import CQLSH, read_cqlsh_arguments

    if ClusterFolder.default().exists() or not (
        read_cqlsh_arguments(context.args).host or "--version" in context.args
    ):
        command = ringlab.Cluster.attach().cqlsh_command(*context.args, node=node)
    else:
        command = [*CQLSH, *context.args]
    os.execv(command[0], command)


@app.command(
    rich_help_panel=CLUSTER,
    context_settings=PASS_OPTIONS | {"allow_extra_args": True, "allow_interspersed_args": False},
    epilog=for_example("nodetool status", "nodetool -h n2 drain", "nodetool help"),
)
def nodetool(context: typer.Context) -> None:
    """Run a command of Cassandra's nodetool, with its arguments, its output and its exit status."""
    from ringlab.nodetool import nodetool as run  # The commands are slow to import.

    # With no cluster yet, as while a container starts, nodetool must still fail in its own words.
    folder = ClusterFolder.default()
    cluster = (
        ringlab.Cluster.attach() if folder.exists() else ringlab.Cluster(directory=folder.path, detached=True)
    )
    result = run(cluster, None, context.args)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    raise typer.Exit(result.status)


@app.command(
    rich_help_panel=CLUSTER,
    context_settings=PASS_OPTIONS | {"allow_extra_args": True, "allow_interspersed_args": False},
    epilog=for_example("ccm create test -v 5.0 -n 3 -s", "ccm node2 stop", "ccm remove"),
)
def ccm(context: typer.Context) -> None:
    """Take the commands of ccm, the Cassandra Cluster Manager.

    Its clusters live in ~/.ringlab-ccm, or in $CCM_CONFIG_DIR. With no arguments, it lists its commands.
    """
    from ringlab.ccm.commands.main import run  # The commands are slow to import.

    raise typer.Exit(run(context.args))


@app.command(rich_help_panel=CLUSTER, epilog=for_example("demo"))
def demo(file: ClusterFileOption = None) -> None:
    """Take a short tour of a throwaway cluster."""
    from ringlab.cli.demo import tour  # The driver is slow to import.

    tour(or_default(file))


@app.command(rich_help_panel=CLUSTER, epilog=for_example("examples", "examples ~/ringlab-examples"))
def examples(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them.")] = Path("examples"),
) -> None:
    """Copy the example schema, experiments and application to a folder. No file is overwritten."""
    from ringlab.cli.examples import copy_examples

    copied, kept = copy_examples(folder)
    print(f"Copied {copied} files to {folder}." + (f" Left {kept} that were already there." if kept else ""))
