"""Builds a keyspace's types and tables from its catalog entries.

Entries may be missing, or may come from nodes that did not know of each other's changes. The result is always
a working schema, and is the same on all nodes that have the same entries. Whatever needs a type that has not
arrived is left out until it does. A key column or a field whose name is taken gains an underscore.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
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


class KeyspaceBuilder:
    """Builds one `Keyspace` from the catalog's definitions, which `children` has by parent id and slot."""

    def __init__(self, name: str, id: bytes, children: Mapping[bytes, Mapping[Slot, Definition]]) -> None:
        self._name = name
        self._id = id
        self._children = children
        self._types: dict[bytes, UserType] = {}

    @cached_property
    def _type_names(self) -> dict[bytes, str]:
        return {child.type_id: name for name, child in self._children_of(self._id, TypeName)}

    def build(
        self, definition: KeyspaceDefinition, old: Keyspace | None, touched: Collection[Slot]
    ) -> Keyspace:
        """Returns the new keyspace. It reuses the tables of `old` that the `touched` slots do not affect."""
        if old is None or old.id != definition.id:
            old, touched = Keyspace(self._name, None, {}), self._children.get(self._id, {})
        tables, types = dict(old.tables), old.types
        stale = {slot.name for slot in touched if slot.kind == TableDefinition.kind}
        if any(slot.kind in (TypeDefinition.kind, TypeName.kind) for slot in touched):
            types = self._named_types()
            stale.update(
                name
                for name, table in self._children_of(self._id, TableDefinition)
                if name not in tables or self._has_other_columns(tables[name], table)
            )
        for name in sorted(stale):
            tables.pop(name, None)
            table = self._children.get(self._id, {}).get(Slot(TableDefinition.kind, self._id, name))
            if isinstance(table, TableDefinition) and table.view is None:
                with suppress(LookupError):
                    tables[name] = self._table(name, table)
        if stale:
            bases = {name: table for name, table in tables.items() if table.view is None}
            tables = bases | self._views(bases, old)
        options = structs.replace(definition.options, **self._alterations(self._id))
        tables = dict(sorted(tables.items()))
        return Keyspace(self._name, options.strategy, tables, options.durable_writes, self._id, types=types)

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

    def _named_types(self) -> dict[str, UserType]:
        types = {}
        for id, name in self._type_names.items():
            with suppress(LookupError):
                types[name] = self._user_type(id)
        return types

    def _type_definition(self, id: bytes) -> TypeDefinition:
        definition = self._children[self._id][Slot(TypeDefinition.kind, self._id, id.hex())]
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
            self._types[id] = UserType(self._name, self._type_names.get(id, definition.name), fields, id=id)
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

    def _views(self, bases: Mapping[str, Table], old: Keyspace) -> dict[str, Table]:
        """Derives all the views anew. One whose base is missing is left out."""
        by_id, views = {table.id: table for table in bases.values()}, {}
        for slot, definition in self._children.get(self._id, {}).items():
            if isinstance(definition, TableDefinition) and definition.view:
                with suppress(LookupError):
                    bare = self._table(slot.name, definition)
                    view = derived_view(bare, definition, by_id[definition.view.base_id])
                    before = old.tables.get(slot.name)
                    views[slot.name] = before if before and is_same_view(before, view) else view
        return views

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
