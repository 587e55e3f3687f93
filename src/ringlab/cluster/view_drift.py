"""Compares a materialized view with its base table, as a client could."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ringlab.cql.parse.parser import parse_name
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.types.names import identifier
from ringlab.util.text import printable
from ringlab.util.user_errors import ClusterError, UsageError

JsonRow = dict[str, Any]  # A row as `SELECT JSON` gives it.
_Run = Callable[[str, Sequence[object], str], Sequence[Any]]


@dataclass(frozen=True)
class DriftedRow:
    """A row on which a view and its base disagree."""

    key: JsonRow  # Its primary key in the view.
    in_base: JsonRow | None  # None if only the view has the row.
    in_view: JsonRow | None  # None if the view lacks it.

    def __str__(self) -> str:
        key = ", ".join(f"{name} = {json.dumps(value)}" for name, value in self.key.items())
        if self.in_base is None or self.in_view is None:
            return f"the row {key} is only in the {'view' if self.in_base is None else 'base'}"
        columns = [name for name, value in self.in_base.items() if self.in_view.get(name) != value]
        return f"the row {key} differs in {', '.join(columns)}"


@dataclass(frozen=True)
class ViewDrift:
    """How a view differs from what its SELECT finds in its base."""

    view: str
    compared: int  # The rows that either of the two has.
    rows: list[DriftedRow]


def view_drift(schema: Schema, name: str, run: _Run, settle: Callable[[], object]) -> ViewDrift:
    """Reads the base before and after the view, and leaves out the rows that changed or expired meanwhile."""
    view = _find(schema, name)
    assert view.view is not None
    base = f"{identifier(view.keyspace)}.{identifier(view.view.base_name)}"
    if relations := [each for each in view.view.relations if not each.endswith(" IS NOT NULL")]:
        base += f" WHERE {' AND '.join(relations)} ALLOW FILTERING"
    before = _rows(run, view, base)
    settle()  # That read may have repaired a replica, which then updates the view.
    in_view, in_base = _rows(run, view, view.cql_name), _rows(run, view, base)
    keys = [key for key in in_base | in_view if before.get(key) == in_base.get(key)]
    drifted = [key for key in keys if in_base.get(key) != in_view.get(key)]
    rows = [DriftedRow(json.loads(key), in_base.get(key), in_view.get(key)) for key in drifted]
    return ViewDrift(view.cql_name, len(keys), rows)


def _find(schema: Schema, name: str) -> Table:
    keyspace, view_name = parse_name(name)
    if keyspace is None:
        raise UsageError("name the view as KEYSPACE.VIEW")
    try:
        table = schema.table(keyspace, view_name)
    except InvalidRequest as error:
        raise UsageError(printable(error.message)) from None
    if table.view is None:
        raise UsageError(f"{table.cql_name} is not a materialized view")
    return table


def _rows(run: _Run, view: Table, source: str) -> dict[str, JsonRow]:
    """Returns the rows that have every column of the view's key, by that key in JSON."""
    columns = ", ".join(map(identifier, view.columns))
    try:
        found = run(f"SELECT JSON {columns} FROM {source}", (), "ALL")
    except RequestError as error:
        raise ClusterError(f"cannot read every replica of {view.cql_name} and its base: {error}") from None
    key_length, rows = len(view.partition_key + view.clustering), {}
    for (text,) in found:
        row = dict(zip(view.columns, json.loads(text).values(), strict=True))
        key = dict(list(row.items())[:key_length])
        if None not in key.values():
            rows[json.dumps(key)] = row
    return rows
