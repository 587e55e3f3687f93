"""The replicated schema: a map of entries that merge in any order, so nodes with the same entries agree.

Each keyspace, table, type, added column and index is an entry, filed under its parent's *id*. A name that is
dropped and created again gets a new id, so it inherits none of the old children or data. An entry whose
parent has not arrived is kept, and appears in the schema once the parent does.

An ALTER is a child of what it alters, so it cannot undo a concurrent DROP. It makes one entry for each
column, field or option that it names, so two concurrent ALTERs both take effect.

The key of a CREATE's entry also names its *author*, and a DROP removes only the entries that its node knows
of. So no merge deletes what nobody dropped. `conflicts` decides which of two CREATEs keeps a name.

Ids are not random. The same CREATE run at once on two nodes makes one table, which has the writes of both.
The exception is a table that is made with `use_deterministic_table_id: false`, as `conflicts` describes.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import count
from typing import Final
from uuid import UUID

from ringlab.model.schema.build import KeyspaceBuilder
from ringlab.model.schema.conflicts import DecodedEntry, has_unique_id, identity, resolve
from ringlab.model.schema.definitions import (
    Alteration,
    ConflictLoser,
    Definition,
    Entry,
    KeyspaceDefinition,
    KeyspaceOptions,
    Parent,
    Slot,
    Truncation,
    decode,
    encode,
    short_hash,
)
from ringlab.model.schema.system_keyspaces import SYSTEM_TRACES
from ringlab.model.schema.tables import Keyspace, Schema

ROOT: Final = b""  # The parent of every keyspace.


class Catalog:
    """One node's entries, and the schema that they make.

    No two catalogs may write as the same `author`. `local_keyspaces` are added to the schema as they are.
    """

    def __init__(self, author: str = "", local_keyspaces: Mapping[str, Keyspace] | None = None) -> None:
        self.author = author
        self.deterministic_table_ids = True
        self._entries: dict[str, Entry] = {}
        self._versions: dict[bytes, dict[Slot, dict[str, DecodedEntry]]] = {}  # By parent, slot and author.
        self._children: dict[bytes, dict[Slot, Definition]] = {}  # By parent, once conflicts are resolved.
        self._created_as: dict[Slot, Slot] = {}  # From a renamed child's slot to its first one.
        self._slots: dict[bytes, Slot] = {}  # The slot of each keyspace, table and type, by its id.
        self._digest = _fingerprint(Entry("", 0, None))
        self.version = self._version()
        self.schema = Schema({**(local_keyspaces or {}), SYSTEM_TRACES.name: SYSTEM_TRACES})
        # system_traces has no entry, but it is filed so that ALTER KEYSPACE can change its replication.
        assert SYSTEM_TRACES.strategy is not None
        traces = KeyspaceDefinition(SYSTEM_TRACES.id, KeyspaceOptions.of(SYSTEM_TRACES.strategy, True))
        self._set_child(Slot(traces.kind, ROOT, SYSTEM_TRACES.name), traces)

    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def newer(self, entries: Iterable[Entry]) -> list[Entry]:
        """Returns the entries that a merge would accept."""
        won: dict[str, Entry] = {}
        for entry in entries:
            rival = won.get(entry.key) or self._entries.get(entry.key)
            if rival is None or entry.outranks(rival):
                won[entry.key] = entry
        return list(won.values())

    def merge(self, entries: Iterable[Entry]) -> list[Entry]:
        """Accepts the entries that outrank the known ones, updates the schema, and returns those entries."""
        won = self.newer(entries)
        # All entries are decoded first, so that a damaged one changes nothing.
        decoded = [
            (
                *entry.parse_key(),
                DecodedEntry(entry, None if entry.definition is None else decode(entry.definition)),
            )
            for entry in won
        ]
        before = {slot: resolve(slot, self._versions_of(slot)) for slot, _, _ in decoded}
        for slot, author, version in decoded:
            if loser := self._entries.get(version.entry.key):
                self._digest ^= _fingerprint(loser)
            self._digest ^= _fingerprint(version.entry)
            self._entries[version.entry.key] = version.entry
            self._versions.setdefault(slot.parent, {}).setdefault(slot, {})[author] = version
        self.version = self._version()
        self._rebuild(
            [changed for slot, shown in before.items() for changed in self._resolve_again(slot, shown)]
        )
        return won

    def children(self, parent: bytes) -> Iterable[Definition]:
        return self._children.get(parent, {}).values()

    def builder_for(self, keyspace: Keyspace) -> KeyspaceBuilder:
        return KeyspaceBuilder(keyspace.name, keyspace.id, self._children)

    # The next methods work out a change. The catalog stays as it is until their entries are merged.

    def new_id(self, kind: str, parent: bytes, name: str, layout: object = None) -> bytes:
        """Returns the id for something about to be created. `layout` must hold all that shapes its data."""
        slot = Slot(kind, parent, name)
        history = sum(entry.generation for entry, _ in self._versions_of(slot).values())
        return blake2b(encode((slot.key(), layout, history)), digest_size=16).digest()

    def entries_to_create(
        self, parent: bytes, name: str, definition: Definition, timestamp: int
    ) -> list[Entry]:
        slot = Slot(definition.kind, parent, name)
        # An author may use its key again only after a DROP, or the entry would replace a live definition.
        taken = {author for author, version in self._versions_of(slot).items() if version.definition}
        author = next(each for number in count() if (each := f"{self.author}.{number}") not in taken)
        if has_unique_id(definition):  # It must be later than the CREATEs that this node knows of.
            timestamp = max(
                [timestamp, *(each.timestamp + 1 for each, _ in self._versions_of(slot).values())]
            )
        return [self._entry(slot, author, timestamp, definition)]

    def entries_to_replace(
        self, parent: bytes, name: str, definition: Definition, timestamp: int
    ) -> list[Entry]:
        """Returns an entry that supersedes everything that is filed under this name."""
        slot = Slot(definition.kind, parent, name)
        latest = max((entry.timestamp for entry, _ in self._versions_of(slot).values()), default=0)
        return [self._entry(slot, self.author, max(timestamp, latest + 1), definition)]

    def entries_to_alter(self, parent: bytes, values: Mapping[str, object], timestamp: int) -> list[Entry]:
        return [
            entry
            for name, value in values.items()
            for entry in self.entries_to_replace(parent, name, Alteration(value), timestamp)
        ]

    def entries_to_drop(self, kind: str, parent: bytes, name: str, timestamp: int) -> list[Entry]:
        """Returns the entries that drop what the schema shows under this name, and all its children."""
        shown = Slot(kind, parent, name)
        if (dropped := self._definition(shown)) is None:
            return []
        slot = self._created_as.get(shown, shown)
        versions = self._versions_of(slot)
        entries = [
            self._entry(slot, author, timestamp, None)
            for author, (_, definition) in sorted(versions.items())
            if identity(definition) == identity(dropped)
            or (has_unique_id(dropped) and has_unique_id(definition))
        ]
        for other, definition in resolve(slot, versions).items():
            if other.kind == kind and other not in (slot, shown):
                loser = identity(definition)
                entries.append(self._entry(slot, short_hash(loser), timestamp, ConflictLoser(loser)))
        return entries + self._entries_to_drop_children(dropped, timestamp)

    def _entries_to_drop_children(self, parent: Definition, timestamp: int) -> list[Entry]:
        if not isinstance(parent, Parent):
            return []
        entries = [
            self._entry(slot, author, timestamp, None)
            for slot, versions in sorted(self._versions.get(parent.id, {}).items())
            for author, version in sorted(versions.items())
            if version.definition
        ]
        for _, child in sorted(self._children.get(parent.id, {}).items()):
            entries += self._entries_to_drop_children(child, timestamp)
        return entries

    def _entry(self, slot: Slot, author: str, timestamp: int, definition: Definition | None) -> Entry:
        # A change must outrank what it replaces, whatever the clocks say.
        key = slot.key(author)
        existing = self._entries.get(key) or Entry(key, 0, None)
        generation = 0 if slot.kind in (Alteration.kind, Truncation.kind) else existing.generation + 1
        encoded = None if definition is None else encode(definition)
        return Entry(key, max(timestamp, existing.timestamp + 1), encoded, generation)

    def _versions_of(self, slot: Slot) -> Mapping[str, DecodedEntry]:
        return self._versions.get(slot.parent, {}).get(slot, {})

    def _resolve_again(self, slot: Slot, before: Mapping[Slot, Definition]) -> list[Slot]:
        """Resolves a slot's conflicts after its entries changed, and returns the slots that now differ."""
        after = resolve(slot, self._versions_of(slot))
        changed = [shown for shown in {**before, **after} if before.get(shown) != after.get(shown)]
        for shown in changed:  # Empty all slots first, because a table may be moving from one to another.
            self._set_child(shown, None)
            self._created_as.pop(shown, None)
        for shown in filter(after.__contains__, changed):
            self._set_child(shown, after[shown])
            if shown != slot:
                self._created_as[shown] = slot
        return [] if slot.kind == Truncation.kind else changed

    def _version(self) -> UUID:
        return UUID(int=self._digest, version=3)

    def _definition(self, slot: Slot) -> Definition | None:
        return self._children.get(slot.parent, {}).get(slot)

    def _set_child(self, slot: Slot, definition: Definition | None) -> None:
        siblings = self._children.setdefault(slot.parent, {})
        if isinstance(old := siblings.pop(slot, None), Parent):
            del self._slots[old.id]
        if isinstance(definition, Parent):
            self._slots[definition.id] = slot
        if definition is not None:
            siblings[slot] = definition
        elif not siblings:
            del self._children[slot.parent]

    def _ancestry(self, slot: Slot) -> list[Slot]:
        """Returns the slots from the keyspace down to this one, or none if an ancestor is missing."""
        ancestry = [slot]
        while ancestry[0].parent != ROOT:
            if ancestry[0].parent not in self._slots:
                return []
            ancestry.insert(0, self._slots[ancestry[0].parent])
        return ancestry

    def _rebuild(self, changed: list[Slot]) -> None:
        touched: dict[Slot, dict[Slot, None]] = {}  # Each keyspace, with its children that changed.
        for ancestry in filter(None, map(self._ancestry, changed)):
            touched.setdefault(ancestry[0], {}).update(dict.fromkeys(ancestry[1:2]))
        if not touched:
            return
        keyspaces = dict(self.schema.keyspaces)
        for slot, children in touched.items():
            old = keyspaces.pop(slot.name, None)
            if isinstance(definition := self._definition(slot), KeyspaceDefinition):
                builder = KeyspaceBuilder(slot.name, definition.id, self._children)
                keyspaces[slot.name] = builder.build(definition, old, children)
        self.schema = Schema(dict(sorted(keyspaces.items())))


def _fingerprint(entry: Entry) -> int:
    data = encode((entry.key, entry.timestamp, entry.definition, entry.generation, entry.missed_by))
    return int.from_bytes(blake2b(data, digest_size=16).digest())
