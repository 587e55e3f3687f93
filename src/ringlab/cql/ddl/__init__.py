"""CREATE, ALTER and DROP.

A statement is parsed without the schema. Applying it checks it against the catalog and yields the entries
that would make the change; the node then logs, merges and spreads them.

Unlike Cassandra, options that only tune performance have no effect. They are checked, kept and shown, and
a client that sets one is warned. Whatever else ringlab lacks is refused by name.

`plan` has the base class of the statements, which are in `keyspaces`, `tables`, `alter_table`, `indexes`,
`views`, `user_types` and `absent`. `properties` parses a WITH clause, and `replication`, `table_options`,
`sai` and `sasi` check what it says.
"""

from collections.abc import Callable
from functools import cache, partial

from ringlab.cql.ddl import keyspaces, tables
from ringlab.cql.ddl.plan import SchemaPlan
from ringlab.cql.parse.parser import Parser
from ringlab.model.errors import Unsupported

__all__ = ["SchemaPlan", "parse_ddl"]

_Parsers = dict[tuple[str, str], Callable[[Parser, str | None], SchemaPlan]]

_COMMON: _Parsers = {
    ("CREATE", "KEYSPACE"): keyspaces.parse_create,
    ("ALTER", "KEYSPACE"): keyspaces.parse_alter,
    ("DROP", "KEYSPACE"): keyspaces.parse_drop,
    ("CREATE", "TABLE"): tables.parse_create,
    ("DROP", "TABLE"): tables.parse_drop,
}
_SYNONYMS = {"SCHEMA": "KEYSPACE", "COLUMNFAMILY": "TABLE"}
_UNSUPPORTED = {
    "AGGREGATE": "user-defined aggregates",
    "TRIGGER": "triggers",
    "IDENTITY": "identities",
}


def parse_ddl(parser: Parser, keyspace: str | None) -> SchemaPlan:
    """Parses the statement that starts at the next token, which is CREATE, ALTER or DROP."""
    verb = parser.peek().key
    noun = parser.peek(3 if parser.at("CREATE", "OR", "REPLACE") else 1).key
    if noun in _UNSUPPORTED and (verb, noun) not in _rarer():
        raise Unsupported(_UNSUPPORTED[noun])
    if verb == "CREATE" and noun == "FUNCTION":
        return _rarer()[verb, noun](parser, keyspace)
    noun = parser.peek(1).key
    statement = verb, _SYNONYMS.get(noun, noun)
    parse = _COMMON.get(statement) or _rarer().get(statement)
    if parse is None:
        raise parser.error(ahead=1)
    parser.expect(verb, noun)
    return parse(parser, keyspace)


@cache
def _rarer() -> _Parsers:
    """The other statements. A node starts sooner without their modules."""
    from ringlab.cql.ddl import absent, alter_table, indexes, user_types, views

    return {
        ("ALTER", "TABLE"): alter_table.parse,
        ("CREATE", "INDEX"): indexes.parse_create,
        ("CREATE", "CUSTOM"): indexes.parse_create_custom,
        ("DROP", "INDEX"): indexes.parse_drop,
        ("CREATE", "TYPE"): user_types.parse_create,
        ("ALTER", "TYPE"): user_types.parse_alter,
        ("DROP", "TYPE"): user_types.parse_drop,
        ("CREATE", "MATERIALIZED"): views.parse_create,
        ("ALTER", "MATERIALIZED"): views.parse_alter,
        ("DROP", "MATERIALIZED"): views.parse_drop,
        ("CREATE", "FUNCTION"): absent.parse_create_function,
        ("DROP", "FUNCTION"): partial(absent.parse_drop_function, "Function"),
        ("DROP", "AGGREGATE"): partial(absent.parse_drop_function, "Aggregate"),
        ("DROP", "TRIGGER"): absent.parse_drop_trigger,
    }
