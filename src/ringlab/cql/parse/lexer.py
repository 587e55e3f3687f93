"""Splits a statement into tokens, in one pass."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Final, NamedTuple

from ringlab.model.errors import CqlSyntaxError, InvalidRequest

MAX_CHARACTERS: Final = 16 << 20
MAX_TOKENS: Final = 500_000

# The first kind that matches wins. Possessive quantifiers keep the time linear.
_KINDS: Final = {
    "SPACE":    r"[ \t\r\n]++ | (?:--|//)[^\r\n]*+[\r\n] | /\*.*?\*/",
    "UUID":     r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}",
    "HEX":      r"0x[0-9a-f]*+",
    "DURATION": r"""-?(?: (?:\d++(?:mo|ms|us|µs|ns|[ywdhms]))++
                        | (?-i: P\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d
                              | P(?=T?\d)(?: \d++W | (?:\d++Y)?(?:\d++M)?(?:\d++D)?
                                                     (?:T(?:\d++H)?(?:\d++M)?(?:\d++S)?)? ) )(?!\w) )""",
    "FLOAT":    r"-?\d++(?: \.(?!\.)\d*+(?:e[+-]?\d++)? | e[+-]?\d++ ) | -?(?:nan|infinity)(?!\w)",
    "INTEGER":  r"-?\d++",
    "BOOLEAN":  r"(?:true|false)(?!\w)",
    "STRING":   r"'(?:[^']++|'')*+' | \$\$.*?\$\$",
    "WORD":     r"[a-z]\w*+",
    "QUOTED":   r' "(?:[^"]++|"")*+" ',
    "UNCLOSED": r"""['"] | \$\$ | /\* | -- | //""",
    "MISREAD":  r"-(?:[in]|(?-i:P))",
    "SYMBOL":   r"[<>!+-]= | \.\. | [-+*/%=<>(){}\[\],;:.?]",
    "STRAY":    r".",
}  # fmt: skip
LITERALS: Final = frozenset({"STRING", "INTEGER", "FLOAT", "BOOLEAN", "UUID", "HEX", "DURATION"})
_FLAGS: Final = re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), _FLAGS)
_CLOSERS: Final = {"'": "'''", '"': "'\"'", "$$": "'$'", "/*": "'*'", "--": "set null", "//": "set null"}


class Token(NamedTuple):
    """One word, literal or symbol of a statement. It has nothing to do with the ring's tokens."""

    kind: str  # One of the kinds above, or EOF.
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
            source = _unquoted(source)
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


def _unquoted(string: str) -> str:
    return string[1:-1].replace("''", "'") if string[0] == "'" else string[2:-2]


def split_literals(text: str) -> tuple[tuple[str, ...], list[tuple[str, str]]]:
    """Returns the statement's shape, and the kind and text of each literal, as its Token would have them.

    The *shape* is the text around the literals, and their kinds. Two statements of one shape have the same
    tokens, except for the texts of their literals. Comments at either end are left out, because tracing
    libraries put a new one on each statement. A list of plain numbers, such as a vector, is taken in one
    step, and only its length is in the shape.
    """
    shape: list[str] = []
    literals: list[tuple[str, str]] = []
    for match in _up_to_literal().finditer(text):
        kind = match.lastgroup or ""
        shape += match[1], kind
        if kind == "END":
            break
        if kind == "NUMBERS":
            numbers = match[kind][1:-1].replace(",", " ").split()
            literals += [("INTEGER" if each.lstrip("-").isdigit() else "FLOAT", each) for each in numbers]
            shape[-1] += str(len(numbers))
        else:
            literals.append((kind, _unquoted(match[kind]) if kind == "STRING" else match[kind]))
    return tuple(shape), literals


@cache
def _up_to_literal() -> re.Pattern[str]:
    """This pattern passes over the other tokens by itself, which is several times quicker than `tokenize`."""
    literal = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items() if kind in LITERALS)
    number = r"[ \t\r\n]*+ -?\d++ (?:\.\d*+)?+ (?:e[+-]?\d++)?+ [ \t\r\n]*+"
    literal += rf"|(?P<NUMBERS>\[{number}(?:,{number})++\])"
    # Spaces are taken together, and what is never closed takes all the rest. That keeps the time linear.
    spaces = f"(?:{_KINDS['SPACE']})++"
    kinds = _KINDS | {"SPACE": spaces, "UNCLOSED": f"(?:{_KINDS['UNCLOSED']}).*+"}
    other = "|".join(pattern for kind, pattern in kinds.items() if kind not in LITERALS)
    between = f"(?:(?>{other})[ (),]*+)*?"  # No literal starts with one of the last four, so none is sought.
    return re.compile(rf"(?:\A{spaces})?+({between})(?:{literal}|(?P<END>(?:{spaces})?+\Z))", _FLAGS)


def spans(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each token from `start` on begins and ends, counting spaces and comments as tokens."""
    return (match.span() for match in _TOKEN.finditer(text, start))


def locate(text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset) - 1
    return f"line {line}:{column}"
