"""Builds a keyspace's types and tables from its catalog entries.

Entries may be missing, or may come from nodes that did not know of each other's changes. The result is always
a working schema, and is the same on all nodes that have the same entries. Whatever needs a type that has not
arrived is left out until it does. A key column or a field whose name is taken gains an underscore.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from operator import itemgetter
from typing import Any, Final, TypeVar

from msgspec import convert, structs

from ringlab.model.schema.conflicts import DROPPED_COLUMN
from ringlab.model.schema.definitions import (
    AddedField,
    Alteration,
    ColumnChange,
    Definition,
    IndexDefinition,
    KeyspaceDefinition,
    Slot,
    TableDefinition,
    TypeDefinition,
    TypeName,
    TypeReference,
    catalog_id,
    encode,
    is_named_id,
    short_hash,
)
from ringlab.model.schema.tables import (
    ColumnMask,
    ColumnMetadata,
    DroppedColumn,
    Index,
    Keyspace,
    Table,
    in_select_order,
    index_on,
)
from ringlab.model.schema.views import derived_view, is_same_view
from ringlab.model.types import ASCII, BLOB, COUNTER, TEXT, CqlType, Scalar, UserType

Child = TypeVar("Child", bound=Definition)
Named = TypeVar("Named")

# A table with a named id exists while it has this alteration, which only a CREATE writes. So an ALTER cannot
# bring back a dropped table. Cassandra's would, but without columns, and would then fail to load it.
PRIMARY_KEY: Final = "primary key"
COMPACT_STORAGE: Final = "compact storage"  # DROP COMPACT STORAGE writes this alteration.


def field_key(position: int, name: str) -> str:
    """Returns the name under which the catalog files a type's field, and any renaming of that field."""
    return f"{position:05} {name}"


def cell_layout(column: ColumnMetadata) -> str:
    """Returns a hash that two definitions of a column share if each can take the other's bytes for values."""
    type = column.type
    if type in (ASCII, BLOB, TEXT):
        return short_hash((column.kind, BLOB.name))
    if isinstance(type, Scalar) and type.width and type is not COUNTER:
        return short_hash((column.kind, type.width))
    return short_hash((column.kind, TypeReference.of(type)))


def amended(by_name: Mapping[str, Named], changes: Mapping[str, Named | None]) -> Mapping[str, Named]:
    """Returns a mapping in order of name with the changes made to it. None removes a name."""
    if not changes:
        return by_name
    changed = {**by_name}
    for name, value in changes.items():
        if value is None:
            changed.pop(name, None)
        else:
            changed[name] = value
    if any(value is not None and name not in by_name for name, value in changes.items()):
        names = sorted(changed)
        return dict(zip(names, map(changed.__getitem__, names), strict=True))
    return changed


class KeyspaceBuilder:
    """Builds one `Keyspace` from the catalog's definitions, which `children` has by parent id and slot.

    `mentioning` gives the slots of the keyspace's members that mention an id, themselves or through a child.
    Given a kind, it looks only at definitions of that kind.
    """

    def __init__(
        self,
        name: str,
        id: bytes,
        children: Mapping[bytes, Mapping[Slot, Definition]],
        mentioning: Callable[[bytes, str | None], list[Slot]],
    ) -> None:
        self._name = name
        self._id = id
        self._children = children
        self._members = children.get(id, {})
        self._mentioning = mentioning
        self._types: dict[bytes, UserType] = {}

    def build(
        self, definition: KeyspaceDefinition, old: Keyspace | None, touched: Collection[Slot]
    ) -> Keyspace:
        """Returns the new keyspace. It reuses all of `old` that the `touched` slots do not affect."""
        if old is None or old.id != definition.id:
            old, touched = Keyspace(self._name, None, {}), self._members
        had: dict[str, Mapping[str, Table | UserType]]
        had = {TableDefinition.kind: old.tables, TypeName.kind: old.types}
        replaced = [had[slot.kind][slot.name].id for slot in touched if slot.name in had.get(slot.kind, ())]
        affected = self._dependents(touched, replaced)
        types = {slot.name: self._named_type(slot) for slot in affected if slot.kind == TypeName.kind}
        tables: dict[str, Table | None] = {}
        views: dict[str, TableDefinition] = {}
        for slot in (each for each in affected if each.kind == TableDefinition.kind):
            table, before = self._members.get(slot), old.tables.get(slot.name)
            if not isinstance(table, TableDefinition):
                tables[slot.name] = None
            elif table.view:
                tables[slot.name], views[slot.name] = None, table
            elif slot in touched or before is None or self._has_other_columns(before, table):
                tables[slot.name] = None
                with suppress(LookupError):
                    tables[slot.name] = self._table(slot.name, table)
        tables |= {name: self._view(name, view, tables, old) for name, view in views.items()}
        slots = (Slot(Alteration.kind, self._id, name) for name in definition.options.__struct_fields__)
        altered = {s.name: each.value for s in slots if isinstance(each := self._members.get(s), Alteration)}
        options = structs.replace(definition.options, **altered)
        return Keyspace(
            self._name,
            options.strategy,
            amended(old.tables, tables),
            options.durable_writes,
            self._id,
            types=amended(old.types, types),
        )

    def possible_users(self, keyspace: Keyspace, type: UserType) -> tuple[list[UserType], list[Table]]:
        """Returns some types and tables, in order of name. All that contain the type are among them."""
        slots = self._dependents((), [type.id])
        types = (keyspace.types.get(slot.name) for slot in slots if slot.kind == TypeName.kind)
        tables = (keyspace.tables.get(slot.name) for slot in slots if slot.kind == TableDefinition.kind)
        return [each for each in types if each is not None], list(filter(None, tables))

    def _dependents(self, slots: Iterable[Slot], ids: Iterable[bytes]) -> list[Slot]:
        """Returns the slots, and all that is built from them or from what has these ids, at any remove."""
        found: set[Slot] = set()
        followed: set[bytes] = set()
        pending = [*slots, *(slot for id in ids for slot in self._mentioning(id, None))]
        while pending:
            found.add(slot := pending.pop())
            match self._members.get(slot):
                case TypeName(id) | TableDefinition(id=id):
                    pass
                case _ if slot.kind == TypeDefinition.kind:
                    id = bytes.fromhex(slot.name)
                case _:
                    id = b""
            if id not in followed:
                followed.add(id)
                pending += self._mentioning(id, None)
        return sorted(found)

    def field_keys(self, type: UserType) -> dict[str, str]:
        """Returns the key of each field, by the field's present name."""
        return dict(zip(type.fields, self._fields(type.id), strict=False))

    def _children_of(self, parent: bytes, kind: type[Child]) -> list[tuple[str, Child]]:
        children = self._children.get(parent, {})
        found = [
            (slot.name, child)
            for slot, child in children.items()
            if slot.kind == kind.kind and isinstance(child, kind)
        ]
        return sorted(found, key=itemgetter(0))

    def _alterations(self, parent: bytes) -> dict[str, Any]:
        return {name: child.value for name, child in self._children_of(parent, Alteration)}

    # Types.

    def _name_of(self, type_id: bytes) -> str | None:
        return max((slot.name for slot in self._mentioning(type_id, TypeName.kind)), default=None)

    def _named_type(self, slot: Slot) -> UserType | None:
        named = self._members.get(slot)
        if isinstance(named, TypeName) and self._name_of(named.type_id) == slot.name:
            with suppress(LookupError):
                return self._user_type(named.type_id)
        return None

    def _type_definition(self, id: bytes) -> TypeDefinition:
        definition = self._members[Slot(TypeDefinition.kind, self._id, id.hex())]
        assert isinstance(definition, TypeDefinition)
        return definition

    def _fields(self, id: bytes) -> dict[str, tuple[str, TypeReference]]:
        """Returns a type's fields by key, in order, with the names that they first had."""
        first = self._type_definition(id).fields
        fields = {field_key(position, field[0]): field for position, field in enumerate(first)}
        for key, added in self._children_of(id, AddedField):
            if added.position > len(fields):  # The field before this one has not arrived yet.
                break
            fields[key] = added.name, added.reference
        return fields

    def _user_type(self, id: bytes) -> UserType:
        if id not in self._types:
            definition, new_names = self._type_definition(id), self._alterations(id)
            fields: dict[str, CqlType] = {}
            for key, (name, reference) in self._fields(id).items():
                # Two types that were added to each other at once cannot both contain the other.
                is_added = len(fields) >= len(definition.fields)
                try:
                    circular = (is_added or is_named_id(id)) and self._leads_to(reference, id)
                    type = BLOB if circular else reference.resolve(self._user_type)
                except LookupError:
                    if is_added:  # Leave out only this field, or the tables that use the type would vanish.
                        break
                    raise
                fields[_unused(new_names.get(key, name), fields)] = type
            self._types[id] = UserType(self._name, self._name_of(id) or definition.name, fields, id=id)
        return self._types[id]

    def _leads_to(self, reference: TypeReference, id: bytes) -> bool:
        """Whether a type is, or contains at any depth, the user-defined type with this id."""
        pending, seen = [reference], set()
        while pending:
            reference = pending.pop()
            pending += reference.parameters
            if reference.id and reference.id not in seen:
                seen.add(reference.id)
                pending += (type for _, type in self._fields(reference.id).values())
        return id in seen

    # Tables.

    def _has_other_columns(self, table: Table, definition: TableDefinition) -> bool:
        try:
            return self._columns(definition) != table.columns
        except LookupError:
            return True

    def _columns(self, definition: TableDefinition) -> dict[str, ColumnMetadata]:
        first = [column.resolve(self._user_type) for column in definition.columns]
        id = catalog_id(definition)
        dropped = {each.column.cell_name for each in self._dropped_columns(id)}
        created = [] if definition.named_id else [each for each in first if each.position < 0]
        columns = {each.name: each for each in created if each.name not in dropped}
        for name, change in self._children_of(id, ColumnChange):
            if change.column:
                with suppress(LookupError):
                    columns[name] = replace(change.column.resolve(self._user_type), name=name)
        if definition.named_id:
            columns = {each.name: each for each in _fitted(columns.values(), first)}
        altered = self._alterations(id)
        for column in first:
            if column.position >= 0:
                name = _unused(altered.get(column.id, column.name), columns)
                columns[name] = replace(column, name=name)
        for name, column in columns.items() if altered else ():
            if (key := mask_key(id, column)) in altered:
                columns[name] = replace(column, mask=altered[key] and convert(altered[key], ColumnMask))
        return in_select_order(columns.values())

    def _table(self, name: str, definition: TableDefinition) -> Table:
        id, columns = catalog_id(definition), self._columns(definition)
        if definition.named_id and PRIMARY_KEY not in self._alterations(id):
            raise LookupError(name)
        known = vars(definition.options)
        options = replace(
            definition.options, **{k: v for k, v in self._alterations(id).items() if k in known}
        )
        indexes, dropped = tuple(self._indexes(id, columns)), self._dropped_columns(id)
        if definition.named_id:
            is_counter = any(each.type.kind == COUNTER.name for each in definition.columns)
            dropped = tuple(each for each in dropped if (each.column.type is COUNTER) == is_counter)
        return Table(
            self._name,
            name,
            definition.id,
            columns,
            options,
            indexes,
            definition.declared_id,
            dropped,
            id,
            compact=self._alterations(id).get(COMPACT_STORAGE, definition.compact),
        )

    def _view(
        self, name: str, definition: TableDefinition, changed: Mapping[str, Table | None], old: Keyspace
    ) -> Table | None:
        """Derives a view anew, unless its base is missing. `changed` has the tables that replace `old`'s."""
        assert definition.view
        before = old.tables.get(name)
        for slot in self._mentioning(definition.view.base_id, TableDefinition.kind):
            base = changed.get(slot.name, old.tables.get(slot.name))
            if base and base.id == definition.view.base_id:
                with suppress(LookupError):
                    view = derived_view(self._table(name, definition), definition, base)
                    return before if before and is_same_view(before, view) else view
        return None

    def _dropped_columns(self, table_id: bytes) -> tuple[DroppedColumn, ...]:
        dropped = [
            DroppedColumn(change.dropped[0].resolve(self._user_type), change.dropped[1])
            for slot, change in sorted(self._children.get(table_id, {}).items())
            if slot.kind == DROPPED_COLUMN and isinstance(change, ColumnChange) and change.dropped
        ]
        return tuple(sorted(dropped, key=lambda each: (each.column.name, each.timestamp)))

    def _indexes(self, table_id: bytes, columns: Mapping[str, ColumnMetadata]) -> Iterator[Index]:
        names = {indexed_column_id(table_id, column): name for name, column in columns.items()}
        for name, index in self._children_of(table_id, IndexDefinition):
            column = names.get(index.column_id) if index.column_id else index.column
            if column is not None and column in columns:
                id = index.id
                if is_named_id(table_id):  # Its terms depend on the column's type, which a merge can change.
                    id = blake2b(encode((id, columns[column].type.name)), digest_size=len(id)).digest()
                yield index_on(columns[column], name, id, index.target, index.class_name, index.options)


def indexed_column_id(table_id: bytes, column: ColumnMetadata) -> str:
    """Returns the identity by which an index finds its column, in the table with this catalog id."""
    return f"{cell_layout(column)} {column.name}" if is_named_id(table_id) else column.id


def mask_key(table_id: bytes, column: ColumnMetadata) -> str:
    """Returns the name of the alteration that sets or drops a column's mask. A mask fits only one type."""
    identity = column.id if column.position >= 0 else indexed_column_id(table_id, column)
    return f"mask {column.type.name} {identity}"


def _fitted(columns: Iterable[ColumnMetadata], created: list[ColumnMetadata]) -> Iterator[ColumnMetadata]:
    """Yields those columns of all the rivals for a table's name that the winner, with `created`, can have.

    As in Cassandra, a column reads the cells that were written with another type, if their layout is its own.
    """
    layouts = {each.name: cell_layout(each) for each in created}
    key = {each.name for each in created if each.position >= 0}
    is_counter = any(each.type is COUNTER for each in created)
    has_rows = any(each.kind == "clustering" for each in created)
    for column in columns:
        name, layout = column.name, cell_layout(column)
        if (
            name not in key
            and (column.type is COUNTER) == is_counter
            and (has_rows or column.kind != "static")
        ):
            yield replace(column, cell_name=name if layouts.get(name) == layout else f"{name}\0{layout}")


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
