"""`explain`, which judges a data model, and its result."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from ringlab.config.arguments import FilePath, between, checked
from ringlab.config.levels import Level, level_named
from ringlab.config.spec import MAX_NODES
from ringlab.cql.parse.parser import parse_name
from ringlab.modelling.data_model import DataModel, read_model
from ringlab.modelling.limits import LimitCheck, check_queries
from ringlab.modelling.page import render
from ringlab.modelling.queries.query_list import SerialLevel, judge_queries
from ringlab.modelling.queries.reach import ClientOptions
from ringlab.modelling.queries.verdict import QueryVerdict
from ringlab.modelling.scripts import read_scripts, split
from ringlab.modelling.tables.limits import table_checks
from ringlab.modelling.tables.options import TableOptionValues, requests
from ringlab.modelling.tables.results import TableSizing
from ringlab.modelling.tables.sizing import size_tables
from ringlab.placement.layout import Replication, spelled
from ringlab.placement.rows.file import ReadingOptions
from ringlab.util.display import html_frame
from ringlab.util.garbage import rare_collections
from ringlab.util.text import counted, suggestion
from ringlab.util.user_errors import UsageError

_TALLIED = {
    "partition": "on one partition",
    "partitions": "on several partitions",
    "index": "by index",
    "scan": "by scan",
    "refused": "refused",
}


class ExplainedRing(Struct, frozen=True):
    """The ring on which a model was judged."""

    nodes: int
    datacenters: dict[str, int]  # The nodes in each.
    replication: dict[str, str]  # By keyspace.

    def __str__(self) -> str:
        places = ", ".join(f"{size} in {name}" for name, size in self.datacenters.items())
        where = f" ({places})" if len(self.datacenters) > 1 else f" in {next(iter(self.datacenters))}"
        keyspaces = "; ".join(f"{name} has replication {each}" for name, each in self.replication.items())
        return f"{counted(self.nodes, 'node')}{where}. {keyspaces}."


class ModelExplanation(Struct, frozen=True, kw_only=True):
    """What `explain` found. Its fields are the keys of the JSON."""

    ring: ExplainedRing
    notes: list[str]  # What was assumed or passed over.
    queries: list[QueryVerdict]
    tables: list[TableSizing]
    limits: list[LimitCheck]
    passed: bool  # Whether every limit holds.

    @property
    def tally(self) -> str:
        """Counts the queries by what they read."""
        kinds = Counter(_TALLIED[each.reads] + " with filtering" * each.filters for each in self.queries)
        total = "1 query" if len(self.queries) == 1 else f"{len(self.queries):,} queries"
        return f"{total}: {', '.join(f'{n} {kind}' for kind, n in kinds.items())}" if kinds else "No queries"

    @property
    def outcome(self) -> str:
        """Says whether the limits hold. It passes no judgement where none was set."""
        broken = sum(bool(check.breaches) for check in self.limits)
        if not self.limits:
            return "No limit was set"
        return f"{broken or 'None'} of {counted(len(self.limits), 'limit')} broken"

    def __repr__(self) -> str:
        return f"<ModelExplanation on {counted(self.ring.nodes, 'node')}. {self.tally}. {self.outcome}.>"

    def _repr_html_(self) -> str:
        return html_frame(self.to_html(), "Data model")

    def to_html(self) -> str:
        """Returns a page that needs no other file."""
        return render("explain.html", explanation=self)


@checked
@rare_collections()
def explain(
    *query: str,
    schema: FilePath | Sequence[FilePath],
    queries: FilePath | Sequence[FilePath] = (),
    keyspace: str | None = None,
    consistency: Level = "ONE",
    serial_consistency: SerialLevel = "SERIAL",
    datacenter: str | None = None,
    forbid: str | Sequence[str] = (),
    max_nodes: Annotated[int, between(1, MAX_NODES)] | None = None,
    file: FilePath | None = None,
    nodes: Annotated[int, between(1, MAX_NODES)] | None = None,
    from_nodetool: FilePath | None = None,
    replication: Replication = None,
    rows: TableOptionValues = (),
    generate: TableOptionValues = (),
    rate: TableOptionValues = (),
    ttl: TableOptionValues = (),
    gc_grace: TableOptionValues = (),
    assume: TableOptionValues = (),
    key: TableOptionValues = (),
    bucket_under: str | int | None = None,
    sheet: TableOptionValues = (),
    date_format: str | None = None,
    decimal_mark: str | None = None,
    encoding: str | None = None,
    max_partition_size: str | int | None = None,
    max_partition_rows: Annotated[int, between(1, 2**63)] | None = None,
    max_skew: Annotated[float, between(1, MAX_NODES)] | None = None,
    fail_unbounded: bool = False,
    html: FilePath | None = None,
) -> ModelExplanation:
    """Judges a data model with no running cluster. The arguments are the options of `ringlab explain`."""
    keyspace = None if keyspace is None else parse_name(keyspace).name
    model = read_model(
        _paths(schema),
        keyspace,
        Path(file) if file else None,
        nodes,
        Path(from_nodetool) if from_nodetool else None,
        replication,
    )
    notes = list(model.notes)
    if datacenter is not None and datacenter not in (known := _ring_of(model).datacenters):
        raise UsageError(f"the ring has no datacenter {datacenter!r:.80}; {suggestion(datacenter, known)}")
    client = ClientOptions(level_named(consistency), level_named(serial_consistency), datacenter)
    scripts = [
        *(read_scripts(path, notes) for path in _paths(queries)),
        *(split(text, f"argument {number}") for number, text in enumerate(query, start=1)),
    ]
    verdicts = judge_queries(scripts, model, keyspace, client, notes)
    if scripts and not verdicts:
        raise UsageError("what was given as queries holds no SELECT, INSERT, UPDATE, DELETE or batch")
    checks = check_queries(verdicts, forbid, max_nodes)

    asked = requests(
        model,
        rows=rows,
        sheet=sheet,
        generate=generate,
        assume=assume,
        rate=rate,
        ttl=ttl,
        gc_grace=gc_grace,
        key=key,
    )
    tables = size_tables(
        model, asked, ReadingOptions(encoding, date_format, decimal_mark), bucket_under, max_partition_size
    )
    checks += table_checks(tables, max_partition_size, max_partition_rows, max_skew, fail_unbounded)

    explanation = ModelExplanation(
        ring=_ring_of(model),
        notes=notes,
        queries=verdicts,
        tables=tables,
        limits=checks,
        passed=not any(check.breaches for check in checks),
    )
    if html:
        try:
            Path(html).write_text(explanation.to_html(), encoding="utf-8", errors="backslashreplace")
        except OSError as error:  # As an OSError it would have the exit status of a broken limit.
            raise UsageError(f"{html}: {error.strerror}") from None
    return explanation


def _paths(given: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


def _ring_of(model: DataModel) -> ExplainedRing:
    return ExplainedRing(
        len(model.members),
        dict(Counter(member.datacenter for member in model.members)),
        {each.name: spelled(model.layouts[each.name].strategy) for each in model.schema.user_keyspaces},
    )
