"""Derives a materialized view from its base table.

The catalog holds only the view's key and its WHERE clause. So a column that is added to the base, or renamed
there, reaches the view without an entry of its own, even if the two statements ran at once on two nodes.
"""

from collections.abc import Mapping
from dataclasses import replace

from ringlab.model.schema.definitions import TableDefinition, TypeReference, WrittenRelation
from ringlab.model.schema.tables import ColumnMetadata, Table, View, in_select_order
from ringlab.model.types.names import identifier


def derived_view(bare: Table, definition: TableDefinition, base: Table) -> Table:
    """Completes a view that has only its name, ids and options.

    Raises LookupError if a concurrent change has taken a column of the view's key from the base.
    """
    view = definition.view
    assert view is not None
    by_id = {column.id: column for column in base.columns.values()}
    columns = [
        column
        for id, column in by_id.items()
        if column.kind == "regular" and id not in view.key and (view.selected is None or id in view.selected)
    ]
    for id, key in zip(view.key, definition.columns, strict=True):
        if TypeReference.of(by_id[id].type) != key.type:
            raise LookupError(id)
        columns.append(replace(by_id[id], kind=key.kind, position=key.position, descending=key.descending))
    relations = (each for each in view.relations if all(id in by_id for id in each.column_ids))
    return replace(
        bare,
        columns=in_select_order(columns),
        dropped_columns=base.dropped_columns,
        view=View(
            base.id,
            base.name,
            base.shown_id,
            view.selected is None,
            tuple(_spelled(relation, by_id) for relation in relations),
            view.conditions,
            view.slices,
            next((by_id[id].name for id in view.key if by_id[id].kind == "regular"), None),
        ),
    )


def is_same_view(one: Table, other: Table) -> bool:
    def parts(table: Table) -> object:
        return table.id, table.columns, table.options, table.dropped_columns, table.view

    return parts(one) == parts(other)


def _spelled(relation: WrittenRelation, columns: Mapping[str, ColumnMetadata]) -> str:
    names = ", ".join(identifier(columns[id].name) for id in relation.column_ids)
    return f"({names}){relation.rest}" if relation.on_tuple else names + relation.rest
