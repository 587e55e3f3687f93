"""Schema changes that merge as Cassandra's do, under `use_deterministic_table_id: false`.

Cassandra keeps its schema as rows, which are found by name, and the later write of a row wins. A change also
rewrites the whole row of its keyspace, and that of its table or type. So it can undo a concurrent change.

A keyspace, a table or a type that is created under that setting files its children under a *named id*, which
depends only on its name. All nodes write its entries under one key, so that the later replaces the earlier.
"""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from ringlab.model.schema.build import COMPACT_STORAGE, PRIMARY_KEY, field_key
from ringlab.model.schema.catalog import ANY_NODE, Catalog
from ringlab.model.schema.conflicts import identity
from ringlab.model.schema.definitions import (
    AddedField,
    Alteration,
    ColumnChange,
    ConflictLoser,
    Definition,
    Entry,
    KeyspaceDefinition,
    KeyspaceDeletion,
    Parent,
    Slot,
    TableDefinition,
    TypeDefinition,
    TypeName,
    catalog_id,
    decode,
    is_named_id,
    named_id,
    short_hash,
)

_Row = tuple[Slot, str, Definition | None]  # A slot, an author, and a definition or None to delete it.


def as_rows(catalog: Catalog, change: list[Entry], timestamp: int) -> list[Entry]:
    """Returns the entries that Cassandra would write for a change. Those without a named id stay as given."""
    kept: list[Entry] = []
    written: list[_Row] = []
    parents: dict[Slot, Parent] = {}  # Those whose rows the change rewrites.
    for entry in change:
        slot, author = entry.parse_key()
        definition = None if entry.definition is None else decode(entry.definition)
        ancestors = [each for each in catalog.ancestors(slot) if is_named_id(catalog_id(each[1]))]
        for its_slot, parent in ancestors:
            parents.setdefault(its_slot, parent)
        if definition is None and author.startswith(ANY_NODE):
            written += _deleted(slot, author)
        elif definition is None or not _merges_by_name(slot, definition):
            kept.append(entry)
        elif is_named_id(slot.parent) and (row := _with_child(parents[ancestors[-1][0]], slot, definition)):
            parents[ancestors[-1][0]] = row
        else:
            written += _created(slot, definition)
    rows = [row for slot, parent in parents.items() for row in _rewritten(slot, parent)] + written
    entries = {
        slot.key(author): catalog.entry_of_row(slot, author, timestamp, definition)
        for slot, author, definition in rows
    }
    return kept + list(entries.values())


def _merges_by_name(slot: Slot, definition: Definition) -> bool:
    if isinstance(definition, ConflictLoser):
        return False
    if isinstance(definition, Parent):
        return is_named_id(catalog_id(definition))
    return is_named_id(definition.type_id if isinstance(definition, TypeName) else slot.parent)


def _with_child(parent: Parent, slot: Slot, child: Definition) -> Parent | None:
    """Returns the parent with an option or a field changed, or None if the child has a row of its own."""
    match parent, child:
        case KeyspaceDefinition(options=options), Alteration(value):
            return structs.replace(parent, options=structs.replace(options, **{slot.name: value}))
        case TableDefinition(options=table_options), Alteration(value) if slot.name in vars(table_options):
            return structs.replace(parent, options=replace(table_options, **{slot.name: value}))
        case TableDefinition(), Alteration(value) if slot.name == COMPACT_STORAGE:
            return structs.replace(parent, compact=value)
        case TypeDefinition(fields=fields), AddedField(_, name, reference):
            return structs.replace(parent, fields=(*fields, (name, reference)))
        case TypeDefinition(fields=fields), Alteration(value):
            renamed = tuple(
                (value if field_key(position, name) == slot.name else name, reference)
                for position, (name, reference) in enumerate(fields)
            )
            return structs.replace(parent, fields=renamed)
    return None


def _created(slot: Slot, definition: Definition) -> Iterator[_Row]:
    # The record of a dropped column has a key of its own, as it outlives the column's next definition.
    is_drop = isinstance(definition, ColumnChange) and definition.column is None
    yield slot, ANY_NODE + short_hash(identity(definition)) if is_drop else ANY_NODE, definition
    if isinstance(definition, TableDefinition):
        yield Slot(Alteration.kind, definition.named_id, PRIMARY_KEY), ANY_NODE, Alteration(True)
        for column in definition.columns:
            if column.position < 0:
                its_slot = Slot(ColumnChange.kind, definition.named_id, column.name)
                yield its_slot, ANY_NODE, ColumnChange(column, None)


def _rewritten(slot: Slot, parent: Parent) -> Iterator[_Row]:
    yield slot, ANY_NODE, parent
    if isinstance(parent, TypeDefinition):
        yield Slot(TypeName.kind, slot.parent, parent.name), ANY_NODE, TypeName(parent.id)


def _deleted(slot: Slot, author: str) -> Iterator[_Row]:
    if slot.kind != KeyspaceDeletion.kind:
        yield slot, author, None
    if slot.kind == KeyspaceDefinition.kind:
        yield Slot(KeyspaceDeletion.kind, named_id(slot), ""), ANY_NODE, KeyspaceDeletion()
