"""Decides what a name means when nodes that could not reach each other each created something under it.

Every CREATE has a catalog entry of its own, so no merge replaces one with another. CREATEs that define the
same thing count as one. Of those that differ, the one that reached the most nodes keeps the name. Each loser
stays, with its data, as `NAME_conflict_XXXXXXXX` until somebody drops it.

None of this applies to what `last_write_wins` describes, whose rivals share one entry.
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
_KEPT_OF_NAME: Final = 30  # A loser keeps this many characters, so that its new name is valid for a keyspace.


class DecodedEntry(NamedTuple):
    """An entry, with its definition decoded."""

    entry: Entry
    definition: Definition | None


def identity(definition: Definition | None) -> str:
    """Returns a string that is equal for two definitions of one name if they are about the same data."""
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
    """Returns the winner of a slot and its losers, each in the slot where the schema shows it.

    `versions` has the slot's entries, by author.
    """
    shown: dict[Slot, Definition] = {}
    rivals: dict[str, DecodedEntry] = {}
    losers: set[str] = set()
    for author, version in sorted(versions.items(), key=lambda each: _precedence(each[1])):
        entry, definition = version
        if isinstance(definition, ColumnChange) and definition.dropped:
            # A DROP spares the values of the same column if its ADD, made elsewhere, reached more nodes.
            added = rivals.get(identity(definition))
            if added is None or added.entry.missed_by == entry.missed_by:
                shown[Slot(DROPPED_COLUMN, slot.parent, f"{author}/{slot.name}")] = definition
        if isinstance(definition, ConflictLoser):
            losers.add(definition.identity)
        elif definition and not (isinstance(definition, ColumnChange) and definition.column is None):
            rivals.setdefault(identity(definition), version)
    for rival, (_, definition) in rivals.items():
        assert definition is not None
        if slot in shown or rival in losers:
            name = f"{slot.name[:_KEPT_OF_NAME]}_conflict_{short_hash(rival)}"
            shown[slot._replace(name=name)] = definition
        else:
            shown[slot] = definition
    return shown


def _precedence(version: DecodedEntry) -> tuple[int, int, str]:
    """Sorts first the entry that reached the most nodes, and then the later ALTER or the earlier CREATE."""
    entry, definition = version
    return (
        entry.missed_by,
        -entry.timestamp if isinstance(definition, Alteration) else entry.timestamp,
        entry.key,
    )
