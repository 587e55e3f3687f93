"""The names of columns, fields, tables and types, as CQL and JSON spell them."""

import re
from typing import Final

RESERVED: Final = frozenset(
    """ADD ALLOW ALTER AND APPLY ASC AUTHORIZE BATCH BEGIN BY COLUMNFAMILY CREATE DELETE DESC DESCRIBE DROP
    ENTRIES EXECUTE FROM FULL GRANT IF IN INDEX INFINITY INSERT INTO IS KEYSPACE LIMIT MATERIALIZED MODIFY NAN
    NORECURSIVE NOT NULL OF ON OR ORDER PRIMARY RENAME REVOKE SCHEMA SELECT SET TABLE TO TOKEN TRUNCATE
    UNLOGGED UPDATE USE USING VIEW WHERE WITH""".split()  # noqa: SIM905
)
BUILT_IN_TYPES: Final = frozenset(
    """ascii bigint blob boolean counter date decimal double duration float inet int smallint text time
    timestamp timeuuid tinyint uuid varchar varint""".split()  # noqa: SIM905
)
# CQL reserves these names for types that it does not have.
FUTURE_TYPES: Final = ("bitstring", "byte", "complex", "enum", "interval", "macaddr")


def identifier(name: str) -> str:
    """Spells a name so that CQL reads it back, with quotes only if they are needed."""
    # Cassandra leaves `true` and `false` bare, and then cannot read what it wrote.
    if re.fullmatch(r"(?!true$|false$)[a-z][a-z0-9_]*", name) and name.upper() not in RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def type_identifier(name: str) -> str:
    """Also quotes a name that a built-in type has. Cassandra does not, and then misreads its own output."""
    return f'"{name}"' if name in BUILT_IN_TYPES or name in FUTURE_TYPES else identifier(name)


def json_name(name: str) -> str:
    return name if name == name.lower() else f'"{name}"'


def name_from_json(key: str) -> str:
    return key[1:-1] if len(key) > 1 and key[0] == key[-1] == '"' else key.lower()
