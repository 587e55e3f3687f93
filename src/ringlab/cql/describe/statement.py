"""Parses and runs DESCRIBE, which cqlsh sends to the server like any other statement."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final, TypeVar

from ringlab.cql.describe.create_statements import (
    create_index,
    create_keyspace,
    create_table,
    create_type,
    create_view,
)
from ringlab.cql.parse.parser import Parser
from ringlab.cql.plans import Describe
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import ColumnSpec, Rows, Values
from ringlab.model.schema.tables import Index, Keyspace, Schema, Table
from ringlab.model.types import TEXT, CqlType, ListOf, MapOf, UserType
from ringlab.model.types.names import identifier
from ringlab.ring.replication import Placement
from ringlab.ring.ring import Ring

Named = TypeVar("Named", Keyspace, Table, Index)


def _text_columns(*names: str) -> tuple[ColumnSpec, ...]:
    return tuple(ColumnSpec("system", "describe", name, TEXT) for name in names)


_OWNERSHIP: Final = ColumnSpec("system", "describe", "range_ownership", MapOf(TEXT, ListOf(TEXT)))

# What Cassandra's errors call each kind of object. ringlab has no functions or aggregates.
_KINDS: Final = {
    "TYPE": "User defined type",
    "FUNCTION": "User defined function",
    "AGGREGATE": "User defined aggregate",
    "VIEW": "Materialized view",
}


class DescribeCluster(Describe):
    """DESCRIBE CLUSTER. With a current keyspace, it also shows the replicas of each range."""

    columns = _text_columns("cluster", "partitioner", "snitch")

    def run(
        self, schema: Schema, cluster_name: str, endpoints: Sequence[Endpoint], keyspace: str | None
    ) -> Rows:
        row: Values = [cluster_name.encode(), b"Murmur3Partitioner", b"DynamicEndpointSnitch"]
        strategy = _keyspace(schema, keyspace).strategy if keyspace else None
        if strategy is None:
            return Rows(self.columns, [row])
        ring = Ring(endpoint.member for endpoint in endpoints)
        placement = Placement(ring, strategy)
        addresses = {node.name: f"/{node.broadcast_address}:{node.storage_port}" for node in endpoints}
        owners = {
            str(token): [addresses[name] for name in placement.replicas(token)] for token in ring.tokens
        }
        return Rows((*self.columns, _OWNERSHIP), [[*row, _OWNERSHIP.type.encode(owners)]])


@dataclass(eq=False)
class DescribeNames(Describe):
    """A DESCRIBE that lists names, such as DESCRIBE TABLES."""

    what: str  # KEYSPACES, TABLES, TYPES, FUNCTIONS or AGGREGATES.

    columns = _text_columns("keyspace_name", "type", "name")

    def run(
        self, schema: Schema, cluster_name: str, endpoints: Sequence[Endpoint], keyspace: str | None
    ) -> Rows:
        keyspaces = _by_name(schema.keyspaces.values())
        if self.what == "KEYSPACES":
            return Rows(self.columns, [_row(each.name, "keyspace", each.name) for each in keyspaces])
        if keyspace:
            keyspaces = [_keyspace(schema, keyspace)]
        if self.what == "TYPES":
            names = ((each.name, name) for each in keyspaces for name in sorted(each.types, key=str.lower))
            return Rows(self.columns, [_row(keyspace, "type", name) for keyspace, name in names])
        if self.what != "TABLES":
            return Rows(self.columns, [])
        tables = (table for each in keyspaces for table in _by_name(each.base_tables))
        return Rows(self.columns, [_row(table.keyspace, "table", table.name) for table in tables])


@dataclass(eq=False)
class DescribeDefinitions(Describe):
    """A DESCRIBE that shows CREATE statements, such as DESCRIBE TABLE."""

    what: str  # The statement's keywords, such as FULL SCHEMA or TABLE. Empty for a bare name.
    keyspace: str | None = None
    name: str = ""
    internals: bool = False

    columns = _text_columns("keyspace_name", "type", "name", "create_statement")

    def run(
        self, schema: Schema, cluster_name: str, endpoints: Sequence[Endpoint], keyspace: str | None
    ) -> Rows:
        return Rows(self.columns, list(self._rows(schema, keyspace)))

    def _rows(self, schema: Schema, current: str | None) -> Iterator[Values]:
        if self.what.endswith("SCHEMA"):
            for keyspace in _by_name(schema.keyspaces.values()):
                if not keyspace.is_system or self.what == "FULL SCHEMA":
                    yield from self._keyspace_rows(schema, keyspace)
        elif self.what.endswith("KEYSPACE"):
            yield from self._keyspace_rows(schema, _keyspace(schema, self.keyspace or current))
        elif not self.what and not self.keyspace and (self.name in schema.keyspaces or not current):
            yield from self._keyspace_rows(schema, _keyspace(schema, self.name))
        else:
            yield from self._member_rows(schema, _keyspace(schema, self.keyspace or current))

    def _member_rows(self, schema: Schema, keyspace: Keyspace) -> Iterator[Values]:
        name = self.name
        found = keyspace.tables.get(name)
        if self.what in ("TABLE", "") and found and not found.view:
            return self._table_rows(schema, keyspace, found)
        if self.what in ("INDEX", "") and (table := schema.indexed_table(keyspace.name, name)):
            return (_index_row(table, index) for index in table.indexes if index.name == name)
        if self.what in ("VIEW", "") and found and found.view:
            return iter([self._view_row(found)])
        if self.what == "TYPE" and name in keyspace.types:
            return iter([_type_row(keyspace.types[name])])
        if self.what == "TABLE":
            raise InvalidRequest(f"Table '{name}' not found in keyspace '{keyspace.name}'")
        if self.what == "INDEX":
            raise InvalidRequest(f"Table for existing index '{name}' not found in '{keyspace.name}'")
        if self.what:
            raise InvalidRequest(f"{_KINDS[self.what]} '{name}' not found in '{keyspace.name}'")
        raise InvalidRequest(f"'{name}' not found in keyspace '{keyspace.name}'")

    def _keyspace_rows(self, schema: Schema, keyspace: Keyspace) -> Iterator[Values]:
        yield _row(keyspace.name, "keyspace", keyspace.name, create_keyspace(keyspace))
        if self.what != "ONLY KEYSPACE":
            yield from map(_type_row, _in_order_of_use(keyspace.types.values(), {}).values())
            for table in _by_name(keyspace.base_tables):
                yield from self._table_rows(schema, keyspace, table)

    def _table_rows(self, schema: Schema, keyspace: Keyspace, table: Table) -> Iterator[Values]:
        statement = create_table(table, virtual=keyspace.virtual, internals=self.internals)
        yield _row(keyspace.name, "table", table.name, statement)
        yield from (_index_row(table, index) for index in _by_name(table.indexes))
        yield from map(self._view_row, schema.views_of(table))

    def _view_row(self, view: Table) -> Values:
        return _row(
            view.keyspace, "materialized_view", view.name, create_view(view, internals=self.internals)
        )


def _in_order_of_use(types: Iterable[CqlType], found: dict[bytes, UserType]) -> dict[bytes, UserType]:
    """Returns the user-defined types by id, each after the types that it contains."""
    for type in types:
        if not (isinstance(type, UserType) and type.id in found):
            _in_order_of_use(type.parameters, found)
            if isinstance(type, UserType):
                found[type.id] = type
    return found


def _type_row(type: UserType) -> Values:
    return _row(type.keyspace, "type", type.type_name, create_type(type))


def _index_row(table: Table, index: Index) -> Values:
    return _row(table.keyspace, "index", index.name, create_index(table, index))


def _row(keyspace: str, kind: str, name: str, *statement: str) -> Values:
    return [text.encode() for text in (identifier(keyspace), kind, identifier(name), *statement)]


def _by_name(objects: Iterable[Named]) -> list[Named]:
    return sorted(objects, key=lambda each: each.name.lower())


def _keyspace(schema: Schema, name: str | None) -> Keyspace:
    if name is None:
        raise InvalidRequest("No keyspace specified and no current keyspace")
    if name not in schema.keyspaces:
        raise InvalidRequest(f"'{name}' not found in keyspaces")
    return schema.keyspaces[name]


def parse_describe(parser: Parser, keyspace: str | None) -> Describe:
    """Parses the statement that starts at the next token, which is DESCRIBE or DESC."""
    parser.advance()
    plan = _parse_subject(parser)
    if parser.accept("WITH"):
        parser.expect("INTERNALS")
        if isinstance(plan, DescribeDefinitions):
            plan.internals = True
    plan.uses_keyspace = keyspace is not None
    return plan


def _parse_subject(parser: Parser) -> Describe:
    word, following = parser.peek().key, parser.peek(1)
    if following.key != "." and parser.accept("CLUSTER"):
        return DescribeCluster()
    if following.key != "." and word in ("KEYSPACES", "TABLES", "TYPES", "FUNCTIONS", "AGGREGATES"):
        return DescribeNames(parser.advance().key)
    if parser.accept("COLUMNFAMILIES"):
        return DescribeNames("TABLES")
    if parser.accept("FULL", "SCHEMA"):
        return DescribeDefinitions("FULL SCHEMA")
    if word == "SCHEMA" and not parser.at_identifier(1):
        return DescribeDefinitions(parser.advance().key)
    only = parser.accept("ONLY", "KEYSPACE") or parser.accept("ONLY", "SCHEMA")
    if only or parser.accept("KEYSPACE") or parser.accept("SCHEMA"):
        keyspace = parser.identifier() if parser.at_identifier() else None
        return DescribeDefinitions("ONLY KEYSPACE" if only else "KEYSPACE", keyspace)
    what = ""
    if parser.accept("MATERIALIZED", "VIEW"):
        what = "VIEW"
    elif parser.accept("TABLE") or parser.accept("COLUMNFAMILY"):
        what = "TABLE"
    elif word == "INDEX" or (word in ("TYPE", "FUNCTION", "AGGREGATE") and parser.at_identifier(1)):
        what = parser.advance().key
    name = parser.qualified_name()
    return DescribeDefinitions(what, name.keyspace, name.name)
