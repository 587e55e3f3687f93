"""What a write does besides storing values: what it reads first, and which tombstones it leaves."""

from collections.abc import Iterator

from ringlab.cql.parse.syntax import (
    DeleteStatement,
    InsertJsonStatement,
    Marker,
    Null,
    UpdateStatement,
    WriteStatement,
)
from ringlab.cql.plans import Binding
from ringlab.cql.write.modifications import (
    ColumnWrite,
    Modification,
    PartitionDeletion,
    RowDeletion,
)
from ringlab.cql.write.operations import Operation
from ringlab.cql.write.row_writer import RowWriter
from ringlab.model.cells import TOMBSTONE
from ringlab.model.errors import RequestError
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.types import ListOf
from ringlab.modelling.queries.trial import WriteTrial
from ringlab.modelling.queries.verdict import ReadBeforeWrite, TombstoneLeft


def updated_views(change: Modification, schema: Schema) -> list[Table]:
    """A view has no static columns, so a write of nothing else leaves it alone."""
    only_static = isinstance(change, ColumnWrite) and not change.names_rows
    return [] if only_static else schema.views.get(change.table.id, [])


def reads_before(trial: WriteTrial, schema: Schema) -> list[ReadBeforeWrite]:
    return list(dict.fromkeys(each for _, change in trial.parts for each in _reads(change, schema)))


def tombstones(trial: WriteTrial, schema: Schema) -> list[TombstoneLeft]:
    found = (each for part in trial.parts for each in _tombstones(*part, trial.bindings, schema))
    return list(dict.fromkeys(found))


def null_markers(trial: WriteTrial) -> list[str]:
    """Returns the columns that would get a tombstone if the client bound null to every marker for a value."""
    found = []
    for statement, change in trial.parts:
        if isinstance(change, ColumnWrite) and not isinstance(statement, InsertJsonStatement):
            first = trial.bindings[0]
            nulls = Binding([None] * len(first.values), 1, 1, first.next_micros, first.random, first.settings)
            found += [
                each.column.name
                for each in change.operations
                if not each.reads and set(_left_by(each, nulls)) - set(_left_by(each, first))
            ]
    return list(dict.fromkeys(found))


def _reads(change: Modification, schema: Schema) -> Iterator[ReadBeforeWrite]:
    if change.conditions:
        yield ReadBeforeWrite("condition", "Paxos reads the row to test the condition, in four round trips.")
    if change.table.is_counter and change.verb == "UPDATE":
        yield ReadBeforeWrite("counter", "One replica reads its share of the counter, and adds to it.")
    for each in change.operations if isinstance(change, ColumnWrite) else ():
        if each.reads and isinstance(each.column.type, ListOf):
            why = f"The whole list {each.column.name} is read, to find an element by its index or its value."
            yield ReadBeforeWrite("list", why)
    for view in updated_views(change, schema):
        yield ReadBeforeWrite("view", f"Each replica reads what it changes, to update the view {view.name}.")


def _tombstones(
    statement: WriteStatement, change: Modification, pair: tuple[Binding, Binding], schema: Schema
) -> Iterator[TombstoneLeft]:
    if isinstance(change, ColumnWrite):
        yield from _in_columns(statement, change, pair)
    elif isinstance(change, PartitionDeletion):
        yield TombstoneLeft("partition", "One tombstone covers the whole partition.")
    elif isinstance(change, RowDeletion):
        yield TombstoneLeft("row", "Each deleted row leaves one.")
    else:
        yield TombstoneLeft("range", "One tombstone covers each range of rows.")

    written = {each.column.name for each in change.operations} if isinstance(change, ColumnWrite) else None
    for view in updated_views(change, schema):
        column = view.view and view.view.regular_key_column
        if written is None:
            yield TombstoneLeft("view", f"Each deleted row leaves one in the view {view.name}.")
        elif column in written:
            yield TombstoneLeft(
                "view", f"When {column} changes, the old row of the view {view.name} gets one."
            )


def _in_columns(
    statement: WriteStatement, change: ColumnWrite, pair: tuple[Binding, Binding]
) -> Iterator[TombstoneLeft]:
    deleting = isinstance(statement, DeleteStatement)
    for operation in change.operations:
        name = operation.column.name
        if operation.reads:
            kinds = {"element"} if _removes_from_list(statement, name) else set()
        else:
            kinds = set(_left_by(operation, pair[0]))
        if "cell" in kinds:
            yield TombstoneLeft("cell", f"{name} is {'deleted' if deleting else 'set to null'}.")
        if "element" in kinds:
            yield TombstoneLeft("element", f"Each part that is removed from {name} leaves one.")
        if "collection" in kinds:
            replaced = "is written whole, which first deletes what it held. A frozen column would leave none"
            yield TombstoneLeft("collection", f"{name} {'is deleted' if deleting else replaced}.")

    as_json = statement if isinstance(statement, InsertJsonStatement) else None
    if as_json and isinstance(as_json.document, Marker) and change.operations and not as_json.default_unset:
        why = "Each column that the document leaves out is set to null. DEFAULT UNSET would skip them."
        yield TombstoneLeft("cell", why)
    ttl, other = map(change.time_to_live, pair)
    if ttl and not deleting:
        when = f"after {ttl:,} seconds" if ttl == other else "when its TTL ends"
        source = "" if "TTL" in change.using else ", the table's default_time_to_live"
        yield TombstoneLeft("ttl", f"Each cell becomes one {when}{source}.")


def _left_by(operation: Operation, binding: Binding) -> Iterator[str]:
    """Runs one operation on an empty row, and yields the kinds of tombstone that it wrote."""
    writer = RowWriter(binding, binding.timestamp, 0, None, None)
    try:
        operation.apply(writer)
    except RequestError:  # A function refused a made-up value, and so says nothing of the user's.
        return
    if row := writer.row(b"", (), None):
        if any(cell.kind == TOMBSTONE for cell in row.cells.values()):
            yield "cell"
        for elements in row.collections.values():
            if elements.deletion:
                yield "collection"
            if any(cell.kind == TOMBSTONE for cell in elements.cells.values()):
                yield "element"


def _removes_from_list(statement: WriteStatement, column: str) -> bool:
    """An edit that reads the list cannot be run without one, so this goes by how it is written."""
    if not isinstance(statement, UpdateStatement):
        return True
    edits = (each for each in statement.assignments if each.target.column == column)
    return any(each.operator == "-" or isinstance(each.value, Null) for each in edits)
