"""The replicated schema: a map of entries that merge in any order, so nodes with the same entries agree.

Each keyspace, table, type, added column and index is an entry, filed under its parent's *id*. A name that is
dropped and created again gets a new id, so it inherits none of the old children or data. An entry whose
parent has not arrived is kept, and appears in the schema once the parent does.

An ALTER is a child of what it alters, so it cannot undo a concurrent DROP. It makes one entry for each
column, field or option that it names, so two concurrent ALTERs both take effect.

The key of a CREATE's entry also names its *author*, and a DROP removes only the entries that its node knows
of. So no merge deletes what nobody dropped. `conflicts` decides which of two CREATEs keeps a name.

Ids are not random. The same CREATE run at once on two nodes makes one table, which has the writes of both.

What is created under `use_deterministic_table_id: false` merges otherwise, as `last_write_wins` describes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import count
from typing import Final
from uuid import UUID

from ringlab.model.schema.build import KeyspaceBuilder, amended
from ringlab.model.schema.conflicts import DecodedEntry, identity, resolve
from ringlab.model.schema.definitions import (
    Alteration,
    ConflictLoser,
    Definition,
    Entry,
    KeyspaceDefinition,
    KeyspaceDeletion,
    KeyspaceOptions,
    Parent,
    Slot,
    TableDefinition,
    Truncation,
    TypeName,
    catalog_id,
    decode,
    encode,
    is_named_id,
    keyspace_id_in,
    mentioned_ids,
    named_id,
    short_hash,
)
from ringlab.model.schema.system_keyspaces import STORED_KEYSPACES
from ringlab.model.schema.tables import Keyspace, Schema

ROOT: Final = b""  # The parent of every keyspace.
ANY_NODE: Final = "*"  # The author of the entries that all nodes write under one key.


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
        # By id and then by kind, the children that have the id among their `mentioned_ids`.
        self._mentions: dict[bytes, dict[str, set[Slot]]] = defaultdict(partial(defaultdict, set))
        self._named_slots: dict[bytes, list[Slot]] = {}  # Those under named ids, by their keyspace's id.
        self._deleted_at: dict[bytes, int] = {}  # By keyspace id, the timestamp of its `KeyspaceDeletion`.
        self._digest = _fingerprint(Entry("", 0, None))
        self.version = self._version()
        self.schema = _first_schema(*(local_keyspaces or {}).values())
        # These have no entries, but they are filed so that ALTER KEYSPACE can change their replication.
        for keyspace in STORED_KEYSPACES.values():
            assert keyspace.strategy is not None
            definition = KeyspaceDefinition(keyspace.id, KeyspaceOptions.of(keyspace.strategy, True))
            self._set_child(Slot(definition.kind, ROOT, keyspace.name), definition)

    @property
    def entry_count(self) -> int:
        return len(self._entries)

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
        deletions = {
            slot.parent: version.entry.timestamp
            for slot, _, version in decoded
            if slot.kind == KeyspaceDeletion.kind
        }
        slots = [slot for slot, _, _ in decoded]
        slots += (slot for keyspace_id in deletions for slot in self._named_slots.get(keyspace_id, ()))
        before = {slot: resolve(slot, self._versions_of(slot)) for slot in slots}
        self._deleted_at |= deletions
        for slot, author, version in decoded:
            if loser := self._entries.get(version.entry.key):
                self._digest ^= _fingerprint(loser)
            self._digest ^= _fingerprint(version.entry)
            self._entries[version.entry.key] = version.entry
            siblings = self._versions.setdefault(slot.parent, {})
            if slot not in siblings and is_named_id(slot.parent):
                self._named_slots.setdefault(keyspace_id_in(slot.parent), []).append(slot)
            siblings.setdefault(slot, {})[author] = version
        self.version = self._version()
        self._rebuild(
            [changed for slot, shown in before.items() for changed in self._resolve_again(slot, shown)]
        )
        return won

    def children(self, parent: bytes) -> Iterable[Definition]:
        return self._children.get(parent, {}).values()

    def ancestors(self, slot: Slot) -> list[tuple[Slot, Parent]]:
        """Returns the keyspace, and then any table or type, that holds a slot. Each comes with its own."""
        found = [(each, self._definition(each)) for each in self._ancestry(slot)[:-1]]
        return [(self._created_as.get(at, at), parent) for at, parent in found if isinstance(parent, Parent)]

    def builder_for(self, keyspace: Keyspace) -> KeyspaceBuilder:
        return self._builder(keyspace.name, keyspace.id)

    # The next methods work out a change. The catalog stays as it is until their entries are merged.

    def new_id(self, kind: str, parent: bytes, name: str, layout: object = None) -> bytes:
        """Returns the id for something about to be created. `layout` must hold all that shapes its data."""
        slot = Slot(kind, parent, name)
        if not self.deterministic_table_ids and kind in (KeyspaceDefinition.kind, TypeName.kind):
            return named_id(slot)
        versions = self._versions.get(parent, {}).get(slot, {}).items()
        history = sum(each.timestamp if by == ANY_NODE else each.generation for by, (each, _) in versions)
        return blake2b(encode((slot.key(), layout, history)), digest_size=16).digest()

    def entries_to_create(
        self, parent: bytes, name: str, definition: Definition, timestamp: int
    ) -> list[Entry]:
        slot = Slot(definition.kind, parent, name)
        # An author may use its key again only after a DROP, or the entry would replace a live definition.
        taken = {author for author, version in self._versions_of(slot).items() if version.definition}
        author = next(each for number in count() if (each := f"{self.author}.{number}") not in taken)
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
        ]
        for other, definition in resolve(slot, versions).items():
            if other.kind == kind and other not in (slot, shown):
                loser = identity(definition)
                entries.append(self._entry(slot, short_hash(loser), timestamp, ConflictLoser(loser)))
        return entries + self._entries_to_drop_children(dropped, timestamp)

    def entries_to_drop_orphan(self, keyspace_id: bytes, name: str, timestamp: int) -> list[Entry]:
        """Frees a name that the schema does not show, if a view holds it whose base another node dropped."""
        held = self._definition(Slot(TableDefinition.kind, keyspace_id, name))
        is_view = isinstance(held, TableDefinition) and held.view is not None
        return self.entries_to_drop(TableDefinition.kind, keyspace_id, name, timestamp) if is_view else []

    def entry_of_row(self, slot: Slot, author: str, timestamp: int, definition: Definition | None) -> Entry:
        """Returns an entry that is ranked by its timestamp alone, and is later than all that it replaces."""
        key = slot.key(author)
        replaced = self._entries[key].timestamp if key in self._entries else 0
        timestamp = max(timestamp, replaced + 1, self._deletion_of(slot) + 1)
        return Entry(key, timestamp, None if definition is None else encode(definition))

    def _entries_to_drop_children(self, parent: Definition, timestamp: int) -> list[Entry]:
        if not isinstance(parent, Parent):
            return []
        entries = [
            self._entry(slot, author, timestamp, None)
            for slot, versions in sorted(self._versions.get(catalog_id(parent), {}).items())
            for author, version in sorted(versions.items())
            if version.definition
        ]
        for _, child in sorted(self._children.get(catalog_id(parent), {}).items()):
            entries += self._entries_to_drop_children(child, timestamp)
        return entries

    def _entry(self, slot: Slot, author: str, timestamp: int, definition: Definition | None) -> Entry:
        # A change must outrank what it replaces, whatever the clocks say.
        key = slot.key(author)
        existing = self._entries.get(key) or Entry(key, 0, None)
        generation = 0 if slot.kind in (Alteration.kind, Truncation.kind) else existing.generation + 1
        encoded = None if definition is None else encode(definition)
        timestamp = max(timestamp, existing.timestamp + 1, self._deletion_of(slot) + 1)
        return Entry(key, timestamp, encoded, generation)

    def _versions_of(self, slot: Slot) -> Mapping[str, DecodedEntry]:
        versions = self._versions.get(slot.parent, {}).get(slot, {})
        if deleted_at := self._deletion_of(slot):
            return {author: each for author, each in versions.items() if each.entry.timestamp > deleted_at}
        return versions

    def _deletion_of(self, slot: Slot) -> int:
        """Returns the timestamp up to which a `KeyspaceDeletion` hides the slot's entries, or 0."""
        return self._deleted_at.get(keyspace_id_in(slot.parent), 0) if is_named_id(slot.parent) else 0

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
            del self._slots[catalog_id(old)]
        if isinstance(definition, Parent):
            self._slots[catalog_id(definition)] = slot
        for id in set(mentioned_ids(old)) if old else ():
            by_kind = self._mentions[id]
            by_kind[slot.kind].remove(slot)
            if not any(by_kind.values()):
                del self._mentions[id]
        for id in mentioned_ids(definition) if definition else ():
            self._mentions[id][slot.kind].add(slot)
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

    def _builder(self, name: str, keyspace_id: bytes) -> KeyspaceBuilder:
        def mentioning(id: bytes, kind: str | None) -> list[Slot]:
            by_kind = self._mentions.get(id, {})
            slots = (slot for each in by_kind if kind in (None, each) for slot in by_kind[each])
            members = {member for slot in slots for member in self._ancestry(slot)[1:2]}
            return sorted(member for member in members if member.parent == keyspace_id)

        return KeyspaceBuilder(name, keyspace_id, self._children, mentioning)

    def _rebuild(self, changed: list[Slot]) -> None:
        touched: dict[Slot, dict[Slot, None]] = {}  # Each keyspace, with its children that changed.
        for ancestry in filter(None, map(self._ancestry, changed)):
            touched.setdefault(ancestry[0], {}).update(dict.fromkeys(ancestry[1:2]))
        if not touched:
            return
        keyspaces: dict[str, Keyspace | None] = {}
        for slot, children in touched.items():
            keyspaces[slot.name] = None
            if isinstance(definition := self._definition(slot), KeyspaceDefinition):
                builder, old = self._builder(slot.name, definition.id), self.schema.keyspaces.get(slot.name)
                keyspaces[slot.name] = builder.build(definition, old, children)
        self.schema = Schema(amended(self.schema.keyspaces, keyspaces), self.schema)


@lru_cache(maxsize=2)
def _first_schema(*local_keyspaces: Keyspace) -> Schema:
    """A snapshot never changes, so all simulated nodes start from the same one."""
    return Schema(amended({}, {**{each.name: each for each in local_keyspaces}, **STORED_KEYSPACES}))


def _fingerprint(entry: Entry) -> int:
    data = encode((entry.key, entry.timestamp, entry.definition, entry.generation, entry.missed_by))
    return int.from_bytes(blake2b(data, digest_size=16).digest())
