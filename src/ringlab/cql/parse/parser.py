"""The tools that the grammar is written with: a cursor over tokens, and rules for names, literals and errors.

Keywords are passed in upper case, and symbols as they are spelled.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Final, NamedTuple, TypeVar

from ringlab.cql.parse.lexer import LITERALS, Token, locate, spans, tokenize
from ringlab.model.errors import CqlSyntaxError, InvalidRequest
from ringlab.model.types.names import RESERVED

T = TypeVar("T")

MAX_DEPTH: Final = 50


class Constant(NamedTuple):
    """A literal as it was written. It gets a type only when it is checked against the schema."""

    kind: str  # One of LITERALS.
    text: str
    number: int = 0  # How many constants come before it in its statement.

    def __str__(self) -> str:
        return f"'{self.text}'" if self.kind == "STRING" else self.text


def constant_of(kind: str, text: str, number: int) -> Constant:
    """Returns the constant for a token. Raises OverflowError if it is a number that is out of range."""
    if kind == "FLOAT":
        if text[-1].isalpha():
            text = "NaN" if text[-1] in "nN" else text.title()
        elif math.isinf(float(text)):
            # Cassandra's parser checks that every such constant fits a double, even one meant for a decimal.
            raise OverflowError
    return Constant(kind, text, number)


class QualifiedName(NamedTuple):
    """The name of a table, type or index, with its keyspace if one was written."""

    keyspace: str | None
    name: str


class Parser:
    """A cursor over one statement's tokens. `at` looks ahead, `accept` may consume, and `expect` must."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._tokens = tokenize(text)
        self._index = 0
        self._depth = 0
        self.constants = 0  # The number of constants read so far.

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self._tokens[self._index + ahead]
        except IndexError:
            return self._tokens[-1]

    def advance(self) -> Token:
        token = self._tokens[self._index]
        if token.kind != "EOF":
            self._index += 1
        return token

    def at(self, *keys: str) -> bool:
        """Returns whether these keywords or symbols come next, in this order."""
        if self._tokens[self._index].key != keys[0]:
            return False
        return len(keys) == 1 or all(self.peek(ahead).key == key for ahead, key in enumerate(keys))

    def accept(self, *keys: str) -> bool:
        """Consumes these keywords or symbols if they all come next, and returns whether they did."""
        found = self.at(*keys)
        if found:
            self._index += len(keys)
        return found

    def expect(self, *keys: str) -> None:
        for key in keys:
            if not self.accept(key):
                raise self.mismatch(f"K_{key}" if key[0].isalpha() else f"'{key}'")

    def expect_end(self) -> None:
        if self.peek().kind != "EOF" and not self.at(";") and self.at_identifier(-1):
            # ANTLR looks one token past a name to learn what kind of name it is. So when a name is followed
            # by something unexpected, Cassandra's error quotes the name.
            self._index -= 1
            raise self.error(ahead=1)
        while self.accept(";"):
            pass
        if self.peek().kind != "EOF":
            raise self.mismatch("EOF")

    def at_identifier(self, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return (
            token.key not in RESERVED if token.kind == "WORD" else token.kind == "QUOTED" and token.text != ""
        )

    def identifier(self) -> str:
        """Reads a name. It keeps its case if it is quoted, and is otherwise put in lower case."""
        if not self.at_identifier():
            raise self.error()
        token = self.advance()
        return token.text if token.kind == "QUOTED" else token.text.lower()

    def qualified_name(self) -> QualifiedName:
        keyspace = None
        if self.peek(1).key == ".":
            keyspace = self.schema_name("keyspace")
            self.expect(".")
        return QualifiedName(keyspace, self.schema_name("table"))

    def schema_name(self, what: str) -> str:
        """Reads the name of a keyspace, a table or an index."""
        if self.at("?"):
            raise CqlSyntaxError(f"Bind variables cannot be used for {what} names")
        return self.identifier()

    def at_constant(self) -> bool:
        return self.peek().kind in LITERALS

    def constant(self) -> Constant:
        if not self.at_constant():
            raise self.error()
        kind, text, start, _ = self.advance()
        self.constants += 1
        try:
            return constant_of(kind, text, self.constants - 1)
        except OverflowError:
            raise CqlSyntaxError(f"{locate(self.text, start)} the number {text} is out of range") from None

    def literals(self) -> list[tuple[str, str]]:
        """Returns the kind and the text of each of the statement's literals."""
        return [(token.kind, token.text) for token in self._tokens if token.kind in LITERALS]

    def string(self) -> str:
        if self.peek().kind != "STRING":
            raise self.mismatch("STRING_LITERAL")
        return self.advance().text

    def separated(self, item: Callable[[], T], separator: str = ",") -> list[T]:
        """Reads one or more items with a separator between them."""
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Limits the depth of recursion. Every rule that can call itself must do so inside this."""
        if self._depth == MAX_DEPTH:
            raise InvalidRequest(f"Statement is nested too deeply: ringlab's limit is {MAX_DEPTH} levels")
        self._depth += 1
        yield
        self._depth -= 1

    def error(self, ahead: int = 0) -> CqlSyntaxError:
        """Returns the error for a token that no rule accepts: the next one, or the one `ahead` of it."""
        return self._error("no viable alternative at input '{}'", ahead)

    def mismatch(self, expected: str) -> CqlSyntaxError:
        return self._error(
            "mismatched input '{}' expecting " + expected.replace("{", "{{").replace("}", "}}"), 0
        )

    def _error(self, wording: str, ahead: int) -> CqlSyntaxError:
        token = self.peek(ahead)
        shown = token.text or ('""' if token.kind == "QUOTED" else "")
        problem = wording.format(shown.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t"))
        if token.kind == "EOF":
            return CqlSyntaxError(f"line 0:-1 {problem}")
        return CqlSyntaxError(f"{locate(self.text, token.start)} {problem} ({self._snippet(token)})")

    def _snippet(self, last: Token) -> str:
        """Quotes the next token in brackets, with ten tokens before and up to two after. Spaces count."""
        text, start = self.text, self.peek().start
        before: deque[int] = deque(maxlen=10)
        ends: list[int] = []
        for left, right in spans(text, self._tokens[self._index - 10].start if self._index > 10 else 0):
            if left > last.start or len(ends) == 3:
                break
            if left < start:
                before.append(left)
            else:
                ends.append(right)
        first = before[0] if before else start
        shown = f"{text[first:start]}[{text[start : ends[0]]}]{text[ends[0] : ends[-1]]}".replace("\n", "")
        return ("..." if first else "") + shown + ("..." if text[ends[-1] :].strip("\n") else "")


@lru_cache(maxsize=64)  # A command names the same table in its calls to every node.
def parse_name(written: str) -> QualifiedName:
    """Reads `name` or `keyspace.name` by CQL's rules. Text that is neither is taken as a name unchanged."""
    try:
        parser = Parser(written)
        name = parser.qualified_name()
        parser.expect_end()
    except CqlSyntaxError:
        return QualifiedName(None, written)
    return name
