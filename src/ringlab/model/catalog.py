"""The replicated schema: a last-write-wins map, so nodes that have seen the same entries agree.

Each keyspace, table, type and index is an entry, filed under its parent's *id*. A name that is dropped and
created again gets a new id, and so none of the old children or data. An entry whose parent has not arrived
is kept, and shows once it does. An ALTER is a child too, so it cannot undo a concurrent DROP, and it
has an entry for each column, field or option that it names, so two at once both take effect.

Ids are not random: the same CREATE run at once on two nodes makes one table, which has the writes of both.
A CREATE by a node that had missed news of the name loses to that news, so it cannot displace a table in use.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Final
from uuid import UUID

from msgspec import Struct

from ringlab.model.assembly import Assembly
from ringlab.model.definitions import (
    Alteration,
    Definition,
    KeyspaceDefinition,
    KeyspaceOptions,
    Parent,
    Slot,
    decode,
    encode,
)
from ringlab.model.results import SchemaChange
from ringlab.model.schema import Keyspace, Schema
from ringlab.model.system_keyspaces import SYSTEM_KEYSPACES, SYSTEM_TRACES

ROOT: Final = b""  # The parent of every keyspace.


class Entry(Struct, frozen=True):
    key: str
    timestamp: int  # Microseconds.
    definition: bytes | None  # None: dropped.
    # How many CREATEs and DROPs of this name its author knew of, this one included. Zero for an alteration.
    generation: int = 0

    def outranks(self, other: "Entry") -> bool:
        return self._rank > other._rank

    @property
    def _rank(self) -> tuple[int, int, bool, bytes]:
        """Of two ALTERs the later wins. Of two CREATEs the earlier: the other should have been refused."""
        moment = -self.timestamp if self.generation else self.timestamp
        return self.generation, moment, self.definition is None, self.definition or b""


class Catalog:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._children: dict[bytes, dict[Slot, Definition]] = {}  # What is not dropped, by parent.
        self._slots: dict[bytes, Slot] = {}  # Of the parents among those, by id.
        self._digest = _fingerprint(Entry("", 0, None))
        self.version = self._version()
        self.schema = Schema({**SYSTEM_KEYSPACES, SYSTEM_TRACES.name: SYSTEM_TRACES})
        # It needs no entry, but its replication can be altered like any other's.
        assert SYSTEM_TRACES.strategy is not None
        traces = KeyspaceDefinition(SYSTEM_TRACES.id, KeyspaceOptions.of(SYSTEM_TRACES.strategy, True))
        self._file(Slot(traces.kind, ROOT, SYSTEM_TRACES.name), traces)

    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def newer(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those that a merge would take in."""
        won: dict[str, Entry] = {}
        for entry in entries:
            rival = won.get(entry.key) or self._entries.get(entry.key)
            if rival is None or entry.outranks(rival):
                won[entry.key] = entry
        return list(won.values())

    def merge(self, entries: Iterable[Entry]) -> list[Entry]:
        """Take in entries, and return those that won."""
        won = self.newer(entries)
        # Decoded first, so that a damaged entry changes nothing.
        definitions = [
            (entry, Slot.of(entry.key), None if entry.definition is None else decode(entry.definition))
            for entry in won
        ]
        changed = []
        for entry, slot, definition in definitions:
            if loser := self._entries.get(entry.key):
                self._digest ^= _fingerprint(loser)
            self._digest ^= _fingerprint(entry)
            self._entries[entry.key] = entry
            if definition != self._definition(slot):
                self._file(slot, definition)
                changed.append(slot)
        self.version = self._version()
        if changed:
            self._rebuild(changed)
        return won

    def assembly(self, keyspace: Keyspace) -> Assembly:
        return Assembly(keyspace.name, keyspace.id, self._children)

    # These propose a change, and make none.

    def new_id(self, kind: str, parent: bytes, name: str, layout: object = None) -> bytes:
        """The id for something about to be created. All that shapes its data belongs in `layout`."""
        key = Slot(kind, parent, name).key
        drop = self._entries.get(key)
        return blake2b(encode((key, layout, drop.generation if drop else 0)), digest_size=16).digest()

    def defining(self, parent: bytes, name: str, definition: Definition, timestamp: int) -> list[Entry]:
        return [self._entry(Slot(definition.kind, parent, name), timestamp, encode(definition))]

    def altering(self, parent: bytes, values: Mapping[str, object], timestamp: int) -> list[Entry]:
        slots = {Slot(Alteration.kind, parent, name): value for name, value in values.items()}
        return [self._entry(slot, timestamp, encode(Alteration(value))) for slot, value in slots.items()]

    def dropping(self, kind: str, parent: bytes, name: str, timestamp: int) -> list[Entry]:
        """With all below it, whose definitions need not be kept."""
        slot = Slot(kind, parent, name)
        entries = [self._entry(slot, timestamp, None)]
        if isinstance(definition := self._definition(slot), Parent):
            for child in sorted(self._children.get(definition.id, ())):
                entries += self.dropping(*child, timestamp)
        return entries

    def _entry(self, slot: Slot, timestamp: int, definition: bytes | None) -> Entry:
        # A change must outrank what it replaces, whatever the clocks say.
        existing = self._entries.get(slot.key) or Entry(slot.key, 0, None)
        generation = 0 if slot.kind == Alteration.kind else existing.generation + 1
        return Entry(slot.key, max(timestamp, existing.timestamp + 1), definition, generation)

    def _version(self) -> UUID:
        return UUID(int=self._digest, version=3)

    def _definition(self, slot: Slot) -> Definition | None:
        return self._children.get(slot.parent, {}).get(slot)

    def _file(self, slot: Slot, definition: Definition | None) -> None:
        siblings = self._children.setdefault(slot.parent, {})
        if isinstance(old := siblings.pop(slot, None), Parent):
            del self._slots[old.id]
        if isinstance(definition, Parent):
            self._slots[definition.id] = slot
        if definition is not None:
            siblings[slot] = definition
        elif not siblings:
            del self._children[slot.parent]

    def _lineage(self, slot: Slot) -> list[Slot]:
        """From its keyspace down to the slot. Empty if an ancestor is dropped, or has yet to arrive."""
        lineage = [slot]
        while lineage[0].parent != ROOT:
            if lineage[0].parent not in self._slots:
                return []
            lineage.insert(0, self._slots[lineage[0].parent])
        return lineage

    def _rebuild(self, changed: list[Slot]) -> None:
        touched: dict[Slot, dict[Slot, None]] = {}  # Each keyspace, with its children that changed.
        for lineage in filter(None, map(self._lineage, changed)):
            touched.setdefault(lineage[0], {}).update(dict.fromkeys(lineage[1:2]))
        if not touched:
            return
        keyspaces = dict(self.schema.keyspaces)
        for slot, children in touched.items():
            old = keyspaces.pop(slot.name, None)
            if isinstance(definition := self._definition(slot), KeyspaceDefinition):
                assembly = Assembly(slot.name, definition.id, self._children)
                keyspaces[slot.name] = assembly.keyspace(definition, old, children)
        self.schema = Schema(dict(sorted(keyspaces.items())))


def _fingerprint(entry: Entry) -> int:
    data = encode((entry.key, entry.timestamp, entry.definition, entry.generation))
    return int.from_bytes(blake2b(data, digest_size=16).digest())


def changes(before: Schema, after: Schema) -> list[SchemaChange]:
    """The events that take a client from one snapshot to the other."""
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
