"""CREATE, ALTER and DROP TYPE."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.cql.ddl.plan import (
    PlannedChange,
    SchemaPlan,
    check_names,
    condition,
    keyspace_of,
    parse_renamings,
    repeated,
)
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.type_names import WrittenType, parse_type, parse_type_name, resolve_type, within_limits
from ringlab.cql.permissions import Access, Resource
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.build import field_key
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import AddedField, Entry, TypeDefinition, TypeName, TypeReference
from ringlab.model.schema.tables import ColumnMetadata, Keyspace, Schema, Table
from ringlab.model.types import CqlType, UserType
from ringlab.model.types.names import identifier
from ringlab.ring.ring import Ring


@dataclass(eq=False)
class CreateType(SchemaPlan):
    """The plan of CREATE TYPE."""

    name: str
    fields: list[tuple[str, WrittenType]]
    if_not_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("CREATE", Resource.all_tables(self.keyspace))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = self._existing_keyspace(catalog)
        if self.name in keyspace.types:
            if self.if_not_exists:
                return [], Result()
            raise InvalidRequest(f"A user type with name '{self.name}' already exists")
        if name := repeated(name for name, _ in self.fields):
            raise InvalidRequest(f"Duplicate field name '{name}' in type '{self.name}'")
        for _, written in self.fields:
            _check_field(written)
        types = {name: resolve_type(written, keyspace) for name, written in self.fields}
        check_names("Type", [self.name])
        check_names("Field", types)
        within_limits(UserType(keyspace.name, self.name, types))
        fields = tuple((name, TypeReference.of(type)) for name, type in types.items())
        id = catalog.new_id(TypeName.kind, keyspace.id, self.name, fields)
        entries = catalog.entries_to_create(
            keyspace.id, id.hex(), TypeDefinition(id, self.name, fields), timestamp
        )
        entries += catalog.entries_to_create(keyspace.id, self.name, TypeName(id), timestamp)
        return entries, SchemaChange("CREATED", keyspace.name, type=self.name)


def _check_field(written: WrittenType) -> None:
    if written.kind == "counter":
        raise InvalidRequest("A user type cannot contain counters")
    if written.name and not written.frozen:
        raise InvalidRequest("A user type cannot contain non-frozen UDTs")


def _uses(type: CqlType, used: UserType) -> bool:
    if isinstance(type, UserType) and type.id == used.id:
        return True
    return any(_uses(parameter, used) for parameter in type.parameters)


def _any_uses(columns: Iterable[ColumnMetadata], used: UserType) -> bool:
    return any(_uses(column.type, used) for column in columns)


@dataclass(eq=False)
class _AlterType(SchemaPlan, ABC):
    name: str
    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("ALTER", Resource.all_tables(self.keyspace))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        if keyspace and self.name in keyspace.types:
            entries = self._entries(catalog, keyspace, keyspace.types[self.name], timestamp)
            return entries, SchemaChange("UPDATED", self.keyspace, type=self.name) if entries else Result()
        if self.if_exists:
            return [], Result()
        raise InvalidRequest(f"Type {self.keyspace}.{self.name} doesn't exist")

    @abstractmethod
    def _entries(
        self, catalog: Catalog, keyspace: Keyspace, type: UserType, timestamp: int
    ) -> list[Entry]: ...


@dataclass(eq=False)
class AddField(_AlterType):
    """The plan of ALTER TYPE ... ADD."""

    field: str
    written: WrittenType
    if_not_exists: bool

    def _entries(self, catalog: Catalog, keyspace: Keyspace, type: UserType, timestamp: int) -> list[Entry]:
        _check_field(self.written)
        if self.field in type.fields:
            if self.if_not_exists:
                return []
            raise InvalidRequest(
                f"Cannot add field {self.field} to type {_full_name(type)}: "
                f"a field with name {self.field} already exists"
            )
        added = resolve_type(self.written, keyspace)
        written = self.written.qualified(keyspace.name)
        refusal = f"Cannot add new field {self.field} of type {written} to user type {_full_name(type)}"
        if _uses(added, type):
            raise InvalidRequest(f"{refusal} as it would create a circular reference")
        types, users = catalog.builder_for(keyspace).possible_users(keyspace, type)
        if tables := [table for table in users if _any_uses(table.partition_key, type)]:
            raise InvalidRequest(
                f"{refusal} as the type is being used in partition key by the following tables: "
                + ", ".join(table.cql_name for table in tables)
            )
        check_names("Field", [self.field])
        grown = UserType(keyspace.name, self.name, {**type.fields, self.field: added}, id=type.id)
        _check_growth(grown, types, users)
        field = AddedField(len(type.fields), self.field, TypeReference.of(added))
        return catalog.entries_to_create(type.id, field_key(field.position, field.name), field, timestamp)


def _check_growth(changed: UserType, types: list[UserType], tables: list[Table]) -> None:
    """Checks that every type and column that contains the changed type stays within the limits on types."""
    rebuilt: dict[bytes, UserType] = {changed.id: changed}

    def check(type: CqlType) -> CqlType:
        if isinstance(type, UserType) and type.id not in rebuilt:
            fields = {name: check(field) for name, field in type.fields.items()}
            rebuilt[type.id] = UserType(type.keyspace, type.type_name, fields, id=type.id)
        elif not isinstance(type, UserType):
            for parameter in type.parameters:
                check(parameter)
        return within_limits(TypeReference.of(type).resolve(rebuilt.__getitem__))

    columns = (column for table in tables for column in table.columns.values())
    for type in [*types, *(column.type for column in columns)]:
        check(type)


@dataclass(eq=False)
class RenameFields(_AlterType):
    """The plan of ALTER TYPE ... RENAME."""

    new_names: dict[str, str]
    if_fields_exist: bool

    def _entries(self, catalog: Catalog, keyspace: Keyspace, type: UserType, timestamp: int) -> list[Entry]:
        for old in self.new_names:
            if old not in type.fields and not self.if_fields_exist:
                raise InvalidRequest(f"Unkown field {old} in user type {_full_name(type)}")
        names = [self.new_names.get(name, name) for name in type.fields]
        if name := repeated(names):
            # Cassandra's message names the keyspace where it means the type.
            raise InvalidRequest(f"Duplicate field name {name} in type {keyspace.name}")
        check_names("Field", names)
        fields = dict(zip(names, type.parameters, strict=True))
        renamed = UserType(keyspace.name, self.name, fields, id=type.id)
        _check_growth(renamed, *catalog.builder_for(keyspace).possible_users(keyspace, type))
        keys = catalog.builder_for(keyspace).field_keys(type)
        changed = {keys[old]: new for old, new in zip(type.fields, names, strict=True) if old != new}
        return catalog.entries_to_alter(type.id, changed, timestamp)


class AlterField(_AlterType):
    """The plan of ALTER TYPE ... ALTER, which Cassandra parses and then refuses."""

    def _entries(self, catalog: Catalog, keyspace: Keyspace, type: UserType, timestamp: int) -> list[Entry]:
        raise InvalidRequest("Altering field types is no longer supported")


def _full_name(type: UserType) -> str:
    return f"{identifier(type.keyspace)}.{identifier(type.type_name)}"


@dataclass(eq=False)
class DropType(SchemaPlan):
    """The plan of DROP TYPE."""

    name: str
    if_exists: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return [Access("DROP", Resource.all_tables(self.keyspace))]

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        keyspace = catalog.schema.keyspaces.get(self.keyspace)
        if keyspace is None or (type := keyspace.types.get(self.name)) is None:
            if self.if_exists:
                return [], Result()
            raise InvalidRequest(f"Type '{self.keyspace}.{self.name}' doesn't exist")
        types, tables = catalog.builder_for(keyspace).possible_users(keyspace, type)
        users = {
            "user types": [each.type_name for each in types if each is not type and _uses(each, type)],
            "tables": [t.name for t in tables if not t.view and _any_uses(t.columns.values(), type)],
        }
        for what, names in users.items():
            if names:
                raise InvalidRequest(
                    f"Cannot drop user type '{self.keyspace}.{self.name}' as it is still used by {what} "
                    + ", ".join(names)
                )
        entries = catalog.entries_to_drop(TypeName.kind, keyspace.id, self.name, timestamp)
        return entries, SchemaChange("DROPPED", self.keyspace, type=self.name)


def parse_create(parser: Parser, current: str | None) -> SchemaPlan:
    if_not_exists = condition(parser, "NOT", "EXISTS")
    name = parse_type_name(parser)
    parser.expect("(")
    fields = [(parser.identifier(), parse_type(parser))]
    while parser.accept(","):
        if parser.at_identifier():
            fields.append((parser.identifier(), parse_type(parser)))
    parser.expect(")")
    plan = CreateType(keyspace_of(name, current), name.name, fields, if_not_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan


def parse_alter(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parse_type_name(parser)
    subject = keyspace_of(name, current), name.name, if_exists
    plan: SchemaPlan
    if parser.accept("ADD"):
        if_not_exists = condition(parser, "NOT", "EXISTS")
        plan = AddField(*subject, parser.identifier(), parse_type(parser), if_not_exists)
    elif parser.accept("RENAME"):
        if_fields_exist = condition(parser, "EXISTS")
        plan = RenameFields(*subject, parse_renamings(parser), if_fields_exist)
    elif parser.accept("ALTER"):
        parser.identifier()
        parser.expect("TYPE")
        parse_type(parser)
        plan = AlterField(*subject)
    else:
        raise parser.error()
    plan.uses_keyspace = name.keyspace is None
    return plan


def parse_drop(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists = condition(parser, "EXISTS")
    name = parse_type_name(parser)
    plan = DropType(keyspace_of(name, current), name.name, if_exists)
    plan.uses_keyspace = name.keyspace is None
    return plan
