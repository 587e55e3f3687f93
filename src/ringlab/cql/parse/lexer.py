"""Splits a statement into tokens, in one pass."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from ringlab.model.errors import CqlSyntaxError, InvalidRequest

MAX_CHARACTERS: Final = 16 << 20
MAX_TOKENS: Final = 500_000

# The first alternative that matches wins. Possessive quantifiers keep the time linear.
_TOKEN = re.compile(
    r"""
      (?P<SPACE>    [ \t\r\n]++ | (?:--|//)[^\r\n]*+[\r\n] | /\*.*?\*/ )
    | (?P<UUID>     [0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12} )
    | (?P<HEX>      0x[0-9a-f]*+ )
    | (?P<DURATION> -?(?: (?:\d++(?:mo|ms|us|µs|ns|[ywdhms]))++
                        | (?-i: P\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d
                              | P(?=T?\d)(?: \d++W | (?:\d++Y)?(?:\d++M)?(?:\d++D)?
                                                     (?:T(?:\d++H)?(?:\d++M)?(?:\d++S)?)? ) )(?!\w) ) )
    | (?P<FLOAT>    -?\d++(?: \.(?!\.)\d*+(?:e[+-]?\d++)? | e[+-]?\d++ ) | -?(?:nan|infinity)(?!\w) )
    | (?P<INTEGER>  -?\d++ )
    | (?P<BOOLEAN>  (?:true|false)(?!\w) )
    | (?P<WORD>     [a-z]\w*+ )
    | (?P<STRING>   '(?:[^']++|'')*+' | \$\$.*?\$\$ )
    | (?P<QUOTED>   "(?:[^"]++|"")*+" )
    | (?P<UNCLOSED> ['"] | \$\$ | /\* | -- | // )
    | (?P<MISREAD>  -(?:[in]|(?-i:P)) )
    | (?P<SYMBOL>   [<>!+-]= | \.\. | [-+*/%=<>(){}\[\],;:.?] )
    | (?P<STRAY>    . )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL,
)
_CLOSERS: Final = {"'": "'''", '"': "'\"'", "$$": "'$'", "/*": "'*'", "--": "set null", "//": "set null"}


class Token(NamedTuple):
    """One word, literal or symbol of a statement. It has nothing to do with the ring's tokens."""

    kind: str  # The name of a group in the pattern above, or EOF.
    text: str  # Without quotes or escapes.
    start: int
    key: str  # What the parser matches: a word in upper case, or a symbol. Empty for anything else.


def tokenize(text: str) -> list[Token]:
    """Returns the statement's tokens without spaces and comments, followed by an EOF token."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidRequest(f"Statement is too long: ringlab's limit is {MAX_CHARACTERS} characters")
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        if kind == "SPACE":
            continue
        source, start, key = match.group(), match.start(), ""
        if kind == "WORD" or kind == "SYMBOL":
            key = source.upper()
        elif kind == "STRING":
            source = source[1:-1].replace("''", "'") if source[0] == "'" else source[2:-2]
        elif kind == "QUOTED":
            source = source[1:-1].replace('""', '"')
        elif kind == "UNCLOSED":
            where = locate(text, len(text))
            raise CqlSyntaxError(f"{where} mismatched character '<EOF>' expecting {_CLOSERS[source]}")
        elif kind == "MISREAD":  # Cassandra reads this as the start of -Infinity, -NaN or -P1D.
            raise CqlSyntaxError(f"{locate(text, start + 2)} put a space between '-' and '{source[1]}'")
        elif kind == "STRAY":
            raise CqlSyntaxError(f"{locate(text, start)} no viable alternative at character '{source}'")
        if len(tokens) == MAX_TOKENS:
            raise InvalidRequest(f"Statement is too long: ringlab's limit is {MAX_TOKENS} tokens")
        tokens.append(Token(kind, source, start, key))
    tokens.append(Token("EOF", "<EOF>", len(text), ""))
    return tokens


def spans(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each token from `start` on begins and ends, counting spaces and comments as tokens."""
    return (match.span() for match in _TOKEN.finditer(text, start))


def locate(text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset) - 1
    return f"line {line}:{column}"
