"""`ringlab explain`, which judges a data model with no running cluster."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from ringlab.cli.commands.placement import PANEL, ReplicationOption
from ringlab.cli.common import JsonOption, for_example, option, print_json

app = typer.Typer()
_MODEL, _QUERIES, _RING, _LIMITS = "The model", "Queries", "Which ring", "Limits, which fail with status 1"


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example(
        "explain --schema schema.cql --queries queries.cql",
        'explain --schema migrations -n 12 "SELECT * FROM orders WHERE status = ?"',
    ),
)
def explain(
    schema: Annotated[
        list[Path], option("--schema", "PATH", "CQL, DESCRIBE's output or a folder of migrations.", _MODEL)
    ],
    query: Annotated[list[str] | None, typer.Argument(metavar="QUERY...", show_default=False)] = None,
    keyspace: Annotated[str | None, option("--keyspace -k", "NAME", "For names without one.", _MODEL)] = None,
    queries: Annotated[list[Path] | None, option("--queries", "FILE", "Queries, as CQL.", _QUERIES)] = None,
    consistency: Annotated[str, option("--consistency -c", "LEVEL", "By default ONE.", _QUERIES)] = "ONE",
    serial_consistency: Annotated[
        str, option("--serial-consistency", "LEVEL", "For conditions. By default SERIAL.", _QUERIES)
    ] = "SERIAL",
    datacenter: Annotated[
        str | None, option("--datacenter", "NAME", "The client's. By default the first.", _QUERIES)
    ] = None,
    forbid: Annotated[
        list[str] | None,
        option("--forbid", "KINDS", "Such as refused,scan,filtering,index,tombstones.", _LIMITS),
    ] = None,
    max_nodes: Annotated[
        int | None, option("--max-nodes", "N", "The most that a query may contact.", _LIMITS)
    ] = None,
    file: Annotated[Path | None, option("--file -f", "FILE", "A cluster.yaml.", _RING)] = None,
    nodes: Annotated[int | None, option("--nodes -n", "N", "This many in each datacenter.", _RING)] = None,
    from_nodetool: Annotated[
        Path | None, option("--from-nodetool", "FILE", "A real ring, as `ring` takes it.", _RING)
    ] = None,
    replication: ReplicationOption = None,
    # TABLES
    html: Annotated[Path | None, option("--html", "FILE", "Also write a page with the plots.")] = None,
    json: JsonOption = False,
) -> None:
    """Judge a data model: what each query reads, and how large each partition grows. Nothing need run."""
    from ringlab import modelling  # It is slow to import, and the commands after this one do not need it.
    from ringlab.modelling.terminal import sections

    explanation = modelling.explain(
        *query or (),
        schema=schema,
        keyspace=keyspace,
        queries=queries or (),
        consistency=consistency,
        serial_consistency=serial_consistency,
        datacenter=datacenter,
        forbid=forbid or (),
        max_nodes=max_nodes,
        file=file,
        nodes=nodes,
        from_nodetool=from_nodetool,
        replication=replication,
        # TABLES
        html=html,
    )
    if json:
        print_json(explanation)
    else:
        typer.echo("\n\n".join(map("\n".join, sections(explanation, shutil.get_terminal_size().columns))))
    if not explanation.passed:
        raise typer.Exit(1)
