"""The events that tell a client how the schema has changed."""

from collections.abc import Iterator

from ringlab.model.results import SchemaChange
from ringlab.model.schema.tables import Keyspace, Schema


def changes(before: Schema, after: Schema) -> list[SchemaChange]:
    """Returns the events that describe the difference between two snapshots."""
    return [
        change
        for name in sorted({*before.keyspaces, *after.keyspaces})
        for change in _keyspace_changes(name, before.keyspaces.get(name), after.keyspaces.get(name))
    ]


def _keyspace_changes(name: str, old: Keyspace | None, new: Keyspace | None) -> Iterator[SchemaChange]:
    if old is new:
        return
    if old is None or new is None or old.id != new.id:
        if old is not None:
            yield from (SchemaChange("DROPPED", name, table) for table in old.tables)
            yield from (SchemaChange("DROPPED", name, type=type) for type in old.types)
            yield SchemaChange("DROPPED", name)
        if new is not None:
            yield SchemaChange("CREATED", name)
            yield from (SchemaChange("CREATED", name, type=type) for type in new.types)
            yield from (SchemaChange("CREATED", name, table) for table in new.tables)
        return
    if (old.strategy, old.durable_writes) != (new.strategy, new.durable_writes):
        yield SchemaChange("UPDATED", name)
    for table in old.tables.values():
        if table.name not in new.tables or new.tables[table.name].id != table.id:
            yield SchemaChange("DROPPED", name, table.name)
    yield from (SchemaChange("DROPPED", name, type=type) for type in old.types if type not in new.types)
    for type in new.types:
        if new.types[type] != old.types.get(type):
            yield SchemaChange("UPDATED" if type in old.types else "CREATED", name, type=type)
    for table in new.tables.values():
        previous = old.tables.get(table.name)
        if previous is None or previous.id != table.id:
            yield SchemaChange("CREATED", name, table.name)
        elif previous is not table:
            yield SchemaChange("UPDATED", name, table.name)
