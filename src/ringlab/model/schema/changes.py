"""The events that tell a client how the schema has changed."""

from collections.abc import Iterator

from ringlab.model.results import SchemaChange
from ringlab.model.schema.tables import KeyspaceDiff, Schema


def changes(before: Schema, after: Schema) -> list[SchemaChange]:
    """Returns the events that describe the difference between two snapshots."""
    return [change for each in after.diff_from(before).keyspaces for change in _keyspace_changes(each)]


def _keyspace_changes(diff: KeyspaceDiff) -> Iterator[SchemaChange]:
    old, new = diff.old, diff.new
    if old is None or new is None or old.id != new.id:
        if old is not None:
            yield from (SchemaChange("DROPPED", old.name, table) for table in old.tables)
            yield from (SchemaChange("DROPPED", old.name, type=type) for type in old.types)
            yield SchemaChange("DROPPED", old.name)
        if new is not None:
            yield SchemaChange("CREATED", new.name)
            yield from (SchemaChange("CREATED", new.name, type=type) for type in new.types)
            yield from (SchemaChange("CREATED", new.name, table) for table in new.tables)
        return
    name, types = new.name, diff.types
    if (old.strategy, old.durable_writes) != (new.strategy, new.durable_writes):
        yield SchemaChange("UPDATED", name)
    for table in diff.removed:
        if table.name not in new.tables or new.tables[table.name].id != table.id:
            yield SchemaChange("DROPPED", name, table.name)
    yield from (SchemaChange("DROPPED", name, type=type) for type in types if type not in new.types)
    for type in filter(new.types.__contains__, types):
        yield SchemaChange("UPDATED" if type in old.types else "CREATED", name, type=type)
    for table in diff.added:
        previous = old.tables.get(table.name)
        yield SchemaChange("UPDATED" if previous and previous.id == table.id else "CREATED", name, table.name)
