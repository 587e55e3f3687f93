"""What a statement is, apart from its values."""

from dataclasses import dataclass
from functools import lru_cache

from ringlab.cql.parse.lexer import tokenize
from ringlab.model.errors import RequestError

_WRITES = ("INSERT", "UPDATE", "DELETE", "BEGIN")
_SYSTEM_KEYSPACES = ("SYSTEM", "SYSTEM_AUTH", "SYSTEM_SCHEMA", "SYSTEM_TRACES", "SYSTEM_VIEWS")


@dataclass(frozen=True)
class StatementShape:
    """Statements have the same shape if they differ only in their values, or in how many there are."""

    words: str
    is_write: bool
    is_conditional: bool


@lru_cache(maxsize=256)
def shape_of(cql: str) -> StatementShape | None:
    """Returns None unless the statement reads or writes the program's own data."""
    try:
        tokens = tokenize(cql)
    except RequestError:
        return None
    # Each word counts once, so a batch has the same shape however often it repeats its statements.
    words = dict.fromkeys(token.key or token.text for token in tokens if token.kind in ("WORD", "QUOTED"))
    words.pop("NULL", None)
    is_write = tokens[0].key in _WRITES
    if not is_write:
        keys = [token.key for token in tokens]
        if keys[0] != "SELECT" or "FROM" not in keys or keys[keys.index("FROM") + 1] in _SYSTEM_KEYSPACES:
            return None
    return StatementShape(" ".join(words), is_write, "IF" in words)
