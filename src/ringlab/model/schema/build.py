"""Builds a keyspace's types and tables from its catalog entries.

Entries may be missing, or may come from nodes that did not know of each other's changes. The result is always
a working schema, and is the same on all nodes that have the same entries. Whatever needs a type that has not
arrived is left out until it does. A key column or a field whose name is taken gains an underscore.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from msgspec import structs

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
)
from ringlab.model.schema.tables import ColumnMetadata, DroppedColumn, Index, Keyspace, Table, in_select_order
from ringlab.model.types import BLOB, CqlType, UserType

Child = TypeVar("Child", bound=Definition)


def field_key(position: int, name: str) -> str:
    """Returns the name under which the catalog files a type's field, and any renaming of that field."""
    return f"{position:05} {name}"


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
            if isinstance(table, TableDefinition):
                with suppress(LookupError):
                    tables[name] = self._table(name, table)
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
                    circular = is_added and self._leads_to(reference, id)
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
        dropped = {each.column.cell_name for each in self._dropped_columns(definition.id)}
        columns = {each.name: each for each in first if each.position < 0 and each.name not in dropped}
        for name, change in self._children_of(definition.id, ColumnChange):
            if change.column:
                with suppress(LookupError):
                    columns[name] = replace(change.column.resolve(self._user_type), name=name)
        new_names = self._alterations(definition.id)
        for column in first:
            if column.position >= 0:
                name = _unused(new_names.get(column.id, column.name), columns)
                columns[name] = replace(column, name=name)
        return in_select_order(columns.values())

    def _table(self, name: str, definition: TableDefinition) -> Table:
        id, columns = definition.id, self._columns(definition)
        known = vars(definition.options)
        options = replace(
            definition.options, **{k: v for k, v in self._alterations(id).items() if k in known}
        )
        indexes, dropped = tuple(self._indexes(id, columns)), self._dropped_columns(id)
        return Table(self._name, name, id, columns, options, indexes, definition.declared_id, dropped)

    def _dropped_columns(self, table_id: bytes) -> tuple[DroppedColumn, ...]:
        dropped = [
            DroppedColumn(
                change.dropped[0].resolve(self._user_type), change.dropped[1], change.using_timestamp
            )
            for slot, change in sorted(self._children.get(table_id, {}).items())
            if slot.kind == DROPPED_COLUMN and isinstance(change, ColumnChange) and change.dropped
        ]
        return tuple(sorted(dropped, key=lambda each: (each.column.name, each.timestamp)))

    def _indexes(self, table_id: bytes, columns: Mapping[str, ColumnMetadata]) -> Iterator[Index]:
        names = {column.id: name for name, column in columns.items()}
        for name, index in self._children_of(table_id, IndexDefinition):
            column = names.get(index.column_id) if index.column_id else index.column
            if column is not None and column in columns:
                sai = bool(index.class_name)
                yield Index(name, index.id, column, index.target, sai, index.options, index.class_name)


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
