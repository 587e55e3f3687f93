"""CREATE, ALTER and DROP.

A statement is parsed without the schema. Applying it checks it against the catalog and yields the entries
that would make the change; it is for the node to log, merge and spread them.

Unlike Cassandra, options that only tune performance have no effect. They are checked, kept and shown, and
a client that sets one is warned. Whatever else ringlab lacks is refused by name.
"""

from collections.abc import Callable

from ringlab.cql.ddl import indexes, keyspaces, tables
from ringlab.cql.ddl.plan import SchemaPlan
from ringlab.cql.parser import Parser
from ringlab.model.errors import Unsupported

__all__ = ["SchemaPlan", "parse_ddl"]

_STATEMENTS: dict[tuple[str, ...], Callable[[Parser, str | None], SchemaPlan]] = {
    ("CREATE", "KEYSPACE"): keyspaces.parse_create,
    ("ALTER", "KEYSPACE"): keyspaces.parse_alter,
    ("DROP", "KEYSPACE"): keyspaces.parse_drop,
    ("CREATE", "TABLE"): tables.parse_create,
    ("ALTER", "TABLE"): tables.parse_alter,
    ("DROP", "TABLE"): tables.parse_drop,
    ("CREATE", "INDEX"): indexes.parse_create,
    ("DROP", "INDEX"): indexes.parse_drop,
}
_SYNONYMS = {"SCHEMA": "KEYSPACE", "COLUMNFAMILY": "TABLE"}
_UNSUPPORTED = {
    "TYPE": "user-defined types",
    "CUSTOM": "custom indexes",
    "MATERIALIZED": "materialized views",
    "FUNCTION": "user-defined functions",
    "AGGREGATE": "user-defined aggregates",
    "TRIGGER": "triggers",
    "ROLE": "roles",
    "USER": "users and roles",
    "IDENTITY": "identities and roles",
}


def parse_ddl(parser: Parser, keyspace: str | None) -> SchemaPlan:
    """The statement that starts at the parser's next token, which is CREATE, ALTER or DROP."""
    verb = parser.peek().key
    noun = parser.peek(3 if parser.at("CREATE", "OR", "REPLACE") else 1).key
    if noun in _UNSUPPORTED:
        raise Unsupported(_UNSUPPORTED[noun])
    noun = parser.peek(1).key
    parse = _STATEMENTS.get((verb, _SYNONYMS.get(noun, noun)))
    if parse is None:
        raise parser.error(ahead=1)
    parser.expect(verb, noun)
    return parse(parser, keyspace)
