"""What a name means when nodes that could not hear each other have each created something under it.

Every CREATE has a catalog entry of its own, so no merge replaces one with another. Those that define the same
thing count as one. Of those that differ, the one that reached the most nodes keeps the name. The others are
*displaced*: each stays, with its data, as `NAME_conflict_XXXXXXXX` until somebody drops it.
"""

from collections.abc import Mapping
from typing import Final, NamedTuple

from ringlab.model.schema.definitions import (
    Alteration,
    ColumnChange,
    ConflictLoser,
    Definition,
    Entry,
    IndexDefinition,
    KeyspaceDefinition,
    Slot,
    TableDefinition,
    TypeName,
    short_hash,
)

DROPPED_COLUMN: Final = "dropped_column"  # The kind of slot in which a table's dropped columns are found.
_KEPT_OF_NAME: Final = 30  # The suffix then fits within the longest name that a keyspace may have.


class DecodedEntry(NamedTuple):
    """An entry, with its definition decoded."""

    entry: Entry
    definition: Definition | None


def identity(definition: Definition | None) -> str:
    """What is equal in two definitions of one name if they are about the same data."""
    match definition:
        case KeyspaceDefinition(id=id) | TableDefinition(id=id) | IndexDefinition(id=id) | TypeName(id):
            return id.hex()
        case ColumnChange(column=column) if column:
            return column.cell_name or column.name
        case ColumnChange(dropped=dropped) if dropped:
            return dropped[0].cell_name or dropped[0].name
        case ConflictLoser(of):
            return of
    return ""


def resolve(slot: Slot, versions: Mapping[str, DecodedEntry]) -> dict[Slot, Definition]:
    """All that lives under a name, each in the slot where the schema shows it. `versions` is by author."""
    shown: dict[Slot, Definition] = {}
    rivals: dict[str, DecodedEntry] = {}
    displaced: set[str] = set()
    for author, version in sorted(versions.items(), key=lambda each: _precedence(each[1])):
        entry, definition = version
        if isinstance(definition, ColumnChange) and definition.dropped:
            # A DROP spares the values of the same column if its ADD, made elsewhere, reached more nodes.
            added = rivals.get(identity(definition))
            if added is None or added.entry.missed_by == entry.missed_by:
                shown[Slot(DROPPED_COLUMN, slot.parent, f"{author}/{slot.name}")] = definition
        if isinstance(definition, ConflictLoser):
            displaced.add(definition.identity)
        elif definition and not (isinstance(definition, ColumnChange) and definition.column is None):
            rivals.setdefault(identity(definition), version)
    for rival, (_, definition) in rivals.items():
        assert definition is not None
        is_loser = slot in shown or rival in displaced
        name = f"{slot.name[:_KEPT_OF_NAME]}_conflict_{short_hash(rival)}" if is_loser else slot.name
        shown[slot._replace(name=name)] = definition
    return shown


def _precedence(version: DecodedEntry) -> tuple[int, int, str]:
    """Of two ALTERs the later comes first. Of two CREATEs that reached as many nodes, the earlier does."""
    entry, definition = version
    return (
        entry.missed_by,
        -entry.timestamp if isinstance(definition, Alteration) else entry.timestamp,
        entry.key,
    )
