"""Dropping a function, an aggregate or a trigger, and creating a function.

ringlab can create none of these, so each gets the answer of a Cassandra that has none and allows none.
"""

from dataclasses import dataclass

from ringlab.cql.ddl.plan import PlannedChange, SchemaPlan, condition, keyspace_of
from ringlab.cql.parse.parser import Parser, QualifiedName
from ringlab.cql.parse.type_names import WrittenType, parse_type, resolve_type
from ringlab.cql.permissions import Access
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import Result
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.tables import Schema
from ringlab.ring.ring import Ring


@dataclass(eq=False)
class _Absent(SchemaPlan):
    description: str
    if_exists: bool
    argument_types: tuple[WrittenType, ...] = ()

    def required(self, schema: Schema) -> list[Access] | None:
        return []

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        if keyspace := catalog.schema.keyspaces.get(self.keyspace):
            for type in self.argument_types:
                if type.frozen:
                    raise InvalidRequest(
                        f"Argument '{type}' cannot be frozen; remove frozen<> modifier from '{type}'"
                    )
                resolve_type(type, keyspace)
        if not self.if_exists:
            raise InvalidRequest(f"{self.description} doesn't exist")
        return [], Result()


def parse_drop_trigger(parser: Parser, current: str | None) -> SchemaPlan:
    if_exists, name = condition(parser, "EXISTS"), parser.identifier()
    parser.expect("ON")
    table = parser.qualified_name()
    keyspace = keyspace_of(table, current)
    plan = _Absent(keyspace, f"Trigger '{name}' on '{keyspace}.{table.name}'", if_exists)
    plan.only_for_superusers = "Only superusers are allowed to perfrom DROP TRIGGER queries"
    return plan


def parse_drop_function(kind: str, parser: Parser, current: str | None) -> SchemaPlan:
    """Parses DROP FUNCTION or DROP AGGREGATE. `kind` is "Function" or "Aggregate"."""
    if_exists = condition(parser, "EXISTS")
    name = QualifiedName(None, "token") if parser.accept("TOKEN") else parser.qualified_name()
    types: list[WrittenType] = []
    signature = ""
    if parser.accept("("):
        types = [] if parser.at(")") else parser.separated(lambda: parse_type(parser))
        parser.expect(")")
        signature = f"({', '.join(map(str, types))})"
    keyspace = keyspace_of(name, current)
    return _Absent(keyspace, f"{kind} '{keyspace}.{name.name}{signature}'", if_exists, tuple(types))


@dataclass(eq=False)
class _CreateFunction(SchemaPlan):
    has_both_directives: bool

    def required(self, schema: Schema) -> list[Access] | None:
        return []

    def _apply(self, catalog: Catalog, timestamp: int, ring: Ring) -> PlannedChange:
        if self.has_both_directives:
            raise InvalidRequest("Cannot use both 'OR REPLACE' and 'IF NOT EXISTS' directives")
        raise InvalidRequest(
            "User-defined functions are disabled in cassandra.yaml - "
            "set user_defined_functions_enabled=true to enable"
        )


def parse_create_function(parser: Parser, current: str | None) -> SchemaPlan:
    """Parses the whole statement. Its plan gives the answer of a Cassandra that has functions turned off."""
    parser.expect("CREATE")
    or_replace = parser.accept("OR", "REPLACE")
    parser.expect("FUNCTION")
    if_not_exists, name = condition(parser, "NOT", "EXISTS"), parser.qualified_name()
    parser.expect("(")
    if not parser.at(")"):
        parser.separated(lambda: (parser.identifier(), parse_type(parser)))
    parser.expect(")")
    if not parser.accept("CALLED"):
        parser.expect("RETURNS", "NULL")
    parser.expect("ON", "NULL", "INPUT", "RETURNS")
    parse_type(parser)
    parser.expect("LANGUAGE")
    parser.identifier()
    parser.expect("AS")
    parser.string()
    return _CreateFunction(keyspace_of(name, current), or_replace and if_not_exists)
