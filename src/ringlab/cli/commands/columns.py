"""`ringlab columns`: the schema-less view, as JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ringlab.cli.common import for_example
from ringlab.cluster.local import Cluster
from ringlab.cluster.real.base import RealCluster
from ringlab.columns.families import Column, ColumnFamily, SuperColumn
from ringlab.columns.json import column_json, load_rows, rows_json
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.read_command import NO_LIMIT
from ringlab.util.user_errors import ClusterError, UsageError

app = typer.Typer()
commands = typer.Typer(
    help="Put, get, import and export columns and super columns, as JSON.", no_args_is_help=True
)
app.add_typer(commands, name="columns", rich_help_panel="Looking inside")

Name = Annotated[str, typer.Argument(metavar="KEYSPACE.FAMILY")]
RowKeyArgument = Annotated[str, typer.Argument(help="The row's key.")]
Super = Annotated[str | None, typer.Option("--super", metavar="NAME", help="Within this super column.")]
LevelOption = Annotated[str, typer.Option("--consistency", "-c", metavar="LEVEL")]
TimestampOption = Annotated[int | None, typer.Option(help="In microseconds; by default, now.")]


@commands.command(epilog=for_example("columns put app.users ada email=ada@example.org city=London"))
def put(
    family: Name,
    key: RowKeyArgument,
    columns: Annotated[list[str], typer.Argument(metavar="NAME=VALUE")],
    super_name: Super = None,
    timestamp: TimestampOption = None,
    ttl: Annotated[int | None, typer.Option(min=0, help="In seconds.")] = None,
    consistency: LevelOption = "QUORUM",
) -> None:
    """Write columns to a row. The family and its keyspace are made if they are missing."""
    if strays := [each for each in columns if "=" not in each]:
        raise UsageError(f"write NAME=VALUE, not {strays[0]}")
    values = dict(each.split("=", 1) for each in columns)
    with _cluster() as cluster:
        if super_name is None:
            cluster.column_family(family, consistency=consistency).insert(
                key, values, timestamp=timestamp, ttl=ttl
            )
        else:
            opened = cluster.super_column_family(family, consistency=consistency)
            opened.insert(key, super_name, values, timestamp=timestamp, ttl=ttl)


@commands.command(
    epilog=for_example("columns get app.users ada email", "columns get app.users ada --start a --count 10")
)
def get(
    family: Name,
    key: RowKeyArgument,
    name: Annotated[str | None, typer.Argument(help="One column; by default, a slice of the row.")] = None,
    super_name: Super = None,
    start: Annotated[str | None, typer.Option(metavar="NAME", help="The slice's first name.")] = None,
    finish: Annotated[str | None, typer.Option(metavar="NAME", help="Its last.")] = None,
    count: Annotated[int | None, typer.Option(min=1, max=NO_LIMIT, help="At most so many.")] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="From the last name down.")] = False,
    consistency: LevelOption = "QUORUM",
) -> None:
    """Print a column, a super column, or a slice of a row. Fails if a named one is not there."""
    path = [step for step in (super_name, name) if step is not None]
    if path and (start or finish or count or reverse):
        raise UsageError("give either a name or the options of a slice, not both")
    with _cluster() as cluster:
        opened = _family(cluster, family, super_name, consistency)
        if not path:
            columns = opened.slice(key, start, finish, count=count or NO_LIMIT, reverse=reverse)
            _print(list(map(column_json, columns)))
        elif found := opened.get(key, *path):
            _print(column_json(found))
        else:
            raise ClusterError(f"row {key} has no {' / '.join(path)}")


@commands.command(epilog=for_example("columns remove app.users ada city"))
def remove(
    family: Name,
    key: RowKeyArgument,
    name: Annotated[str | None, typer.Argument(help="One column; by default, all.")] = None,
    super_name: Super = None,
    timestamp: TimestampOption = None,
    consistency: LevelOption = "QUORUM",
) -> None:
    """Delete a column, a super column or a row."""
    with _cluster() as cluster:
        path = [step for step in (super_name, name) if step is not None]
        _family(cluster, family, super_name, consistency).remove(key, *path, timestamp=timestamp)


@commands.command("import", epilog=for_example("columns import app.copy users.json"))
def import_(
    family: Name, file: Annotated[Path, typer.Argument()], consistency: LevelOption = "QUORUM"
) -> None:
    """Write a JSON file's rows, as `export` prints them or as {key: {name: value}}."""
    rows = load_rows(file)
    columns: list[Any] = [column for _, row in rows for column in row]
    with _cluster() as cluster:
        if columns and isinstance(columns[0], SuperColumn):
            supers = cluster.super_column_family(family, consistency=consistency)
            for key, row in rows:
                for each in row:
                    assert isinstance(each, SuperColumn)
                    supers.insert(key, each.name, each.value.values())
        elif columns:
            plain = cluster.column_family(family, consistency=consistency)
            for key, row in rows:
                plain.insert(key, [each for each in row if isinstance(each, Column)])
    print(f"Imported into {family}: rows {len(rows):,}, columns {len(columns):,}.")


@commands.command(epilog=for_example("columns export app.users > users.json"))
def export(family: Name, consistency: LevelOption = "QUORUM") -> None:
    """Print every row, with timestamps, in the form that `import` reads."""
    with _cluster() as cluster:
        _print(rows_json(cluster.family(family, consistency=consistency).rows()))


def _family(cluster: RealCluster, name: str, super_name: str | None, consistency: str) -> Any:
    opened = cluster.family(name, consistency=consistency)
    if super_name is not None and isinstance(opened, ColumnFamily):
        raise UsageError(f"{name} has no super columns")
    return opened


@contextmanager
def _cluster() -> Iterator[RealCluster]:
    cluster = Cluster.attach()
    try:
        yield cluster
    except RequestError as error:
        raise (UsageError if isinstance(error, InvalidRequest) else ClusterError)(error.message) from None
    finally:
        cluster.disconnect()


def _print(value: object) -> None:
    """Prints JSON as UTF-8, whatever the locale. Control characters are escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    typer.echo(text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}).encode())
