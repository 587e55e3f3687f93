"""`ringlab explain`, which judges a data model with no running cluster."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from ringlab.cli.commands.placement import PANEL, ReplicationOption
from ringlab.cli.common import JsonOption, for_example, option, print_json

app = typer.Typer()
_MODEL, _QUERIES, _RING, _LIMITS = "The model", "Queries", "Which ring", "Limits, which fail with status 1"
_TABLES, _FILES = "Sizes of tables", "Files of rows"
_Many = list[str] | None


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
    rows: Annotated[_Many, option("--rows", "TABLE=FILE", "Sample rows, in CSV or .xlsx.", _TABLES)] = None,
    generate: Annotated[
        _Many, option("--generate", "TABLE.COLUMN=HOW", "Such as zipf(1000), now or text(40).", _TABLES)
    ] = None,
    rate: Annotated[
        _Many, option("--rate", "TABLE=RATE", "Writes, such as 500/s or 9000/d.", _TABLES)
    ] = None,
    ttl: Annotated[
        _Many, option("--ttl", "TABLE=TIME", "Such as 30d. By default the table's.", _TABLES)
    ] = None,
    gc_grace: Annotated[_Many, option("--gc-grace", "TABLE=TIME", "By default the table's.", _TABLES)] = None,
    assume: Annotated[
        _Many, option("--assume", "TABLE.COLUMN=WHAT", "A count of values, fixed, new, time or day.", _TABLES)
    ] = None,
    key: Annotated[
        _Many, option("--key", "TABLE=COLUMNS", "A candidate, such as id,day(at),hash(n)%8.", _TABLES)
    ] = None,
    bucket_under: Annotated[
        str | None,
        option("--bucket-under", "SIZE", "Find the bucket that keeps partitions under it.", _TABLES),
    ] = None,
    sheet: Annotated[_Many, option("--sheet", "TABLE=NAME", "Of a workbook with several.", _FILES)] = None,
    date_format: Annotated[str | None, option("--date-format", "FORMAT", "Such as %d/%m/%Y.", _FILES)] = None,
    decimal_mark: Annotated[
        str | None, option("--decimal-mark", "MARK", "A point or a comma.", _FILES)
    ] = None,
    encoding: Annotated[
        str | None, option("--encoding", "NAME", "By default it is detected.", _FILES)
    ] = None,
    max_partition_size: Annotated[
        str | None, option("--max-partition-size", "SIZE", "Such as 100MiB, within a year.", _LIMITS)
    ] = None,
    max_partition_rows: Annotated[
        int | None, option("--max-partition-rows", "N", "In a partition, within a year.", _LIMITS)
    ] = None,
    max_skew: Annotated[
        float | None, option("--max-skew", "RATIO", "Of a node's bytes or writes to the mean.", _LIMITS)
    ] = None,
    fail_unbounded: Annotated[
        bool,
        typer.Option("--fail-unbounded", help="If partitions grow without bound.", rich_help_panel=_LIMITS),
    ] = False,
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
        rows=rows or (),
        generate=generate or (),
        rate=rate or (),
        ttl=ttl or (),
        gc_grace=gc_grace or (),
        assume=assume or (),
        key=key or (),
        sheet=sheet or (),
        bucket_under=bucket_under,
        date_format=date_format,
        decimal_mark=decimal_mark,
        encoding=encoding,
        max_partition_size=max_partition_size,
        max_partition_rows=max_partition_rows,
        max_skew=max_skew,
        fail_unbounded=fail_unbounded,
        html=html,
    )
    if json:
        print_json(explanation)
    else:
        typer.echo("\n\n".join(map("\n".join, sections(explanation, shutil.get_terminal_size().columns))))
    if not explanation.passed:
        raise typer.Exit(1)
