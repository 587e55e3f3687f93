"""`explain`, which judges a data model, and its result."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from ringlab.config.arguments import FilePath, between, checked
from ringlab.config.spec import MAX_NODES
from ringlab.cql.parse.parser import parse_name
from ringlab.modelling.data_model import DataModel, read_model
from ringlab.modelling.limits import LimitCheck
from ringlab.modelling.page import render
from ringlab.placement.layout import Replication, spelled
from ringlab.util.text import counted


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


class Explanation(Struct, frozen=True, kw_only=True):
    """What `explain` found. Its fields are the keys of the JSON."""

    ring: ExplainedRing
    notes: list[str]  # What was assumed or passed over.
    queries: list[Any]
    tables: list[Any]  # TABLES
    limits: list[LimitCheck]
    passed: bool  # Whether every limit holds.

    def to_html(self) -> str:
        """Returns a page that needs no other file."""
        return render("explain.html", explanation=self)


@checked
def explain(
    *query: str,
    schema: FilePath | Sequence[FilePath],
    keyspace: str | None = None,
    file: FilePath | None = None,
    nodes: Annotated[int, between(1, MAX_NODES)] | None = None,
    from_nodetool: FilePath | None = None,
    replication: Replication = None,
    # TABLES
    html: FilePath | None = None,
) -> Explanation:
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
    checks: list[LimitCheck] = []

    tables: list[Any] = []  # TABLES

    explanation = Explanation(
        ring=_ring_of(model),
        notes=notes,
        queries=[],
        tables=tables,
        limits=checks,
        passed=not any(check.breaches for check in checks),
    )
    if html:
        Path(html).write_text(explanation.to_html(), encoding="utf-8", errors="backslashreplace")
    return explanation


def _paths(given: FilePath | Sequence[FilePath]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


def _ring_of(model: DataModel) -> ExplainedRing:
    return ExplainedRing(
        len(model.members),
        dict(Counter(member.datacenter for member in model.members)),
        {each.name: spelled(model.layouts[each.name].strategy) for each in model.schema.user_keyspaces},
    )
