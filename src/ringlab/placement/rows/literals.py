"""Reads a collection, tuple, vector or user-defined type, as cqlsh's COPY TO writes it."""

import re
from itertools import cycle

from ringlab.model.types import Composite, CqlType, MapOf, TupleOf, UserType

# COPY TO quotes only some types, and writes nothing for a null. A colon ends a value only before a space.
_SCALAR = re.compile(r"""'((?:[^']|'')*+)'|"((?:[^"]|"")*+)"|((?:[^,:\[\]{}()]|:(?! ))*+)""")
_FIELD = re.compile(r"""\s*["']?([^:"'{}]+)["']?\s*:""")
_SPACE = re.compile(r"\s*")
_CLOSING = {"[": "]", "{": "}", "(": ")"}


def composite_value(type: Composite, text: str) -> bytes:
    literal = _Literal(text)
    value = literal.value(type)
    if value is None or literal.peek():
        raise literal.error("one value in brackets")
    return value


class _Literal:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def peek(self) -> str:
        self._match(_SPACE)
        return self._text[self._at : self._at + 1]

    def error(self, expected: str) -> ValueError:
        return ValueError(f"expected {expected} at character {self._at + 1}")

    def value(self, type: CqlType) -> bytes | None:
        if self.peek() in _CLOSING and isinstance(type, Composite):
            closing = _CLOSING[self.peek()]
            self._at += 1
            return (
                self._fields(type, closing) if isinstance(type, UserType) else self._elements(type, closing)
            )
        single, double, bare = self._match(_SCALAR).groups()
        if bare is not None and bare.strip().lower() in ("", "null"):
            return None
        if isinstance(type, Composite):
            raise self.error(f"a {type.kind} in brackets")
        if bare is not None:
            return type.parse(bare.strip())
        return type.parse(single.replace("''", "'") if double is None else double.replace('""', '"'))

    def _elements(self, type: Composite, closing: str) -> bytes:
        elements: list[bytes | None] = []
        types = cycle(type.parameters)
        while not self._take(closing):
            if elements:
                self._expect(",")
            elements.append(self.value(next(types)))
            if isinstance(type, MapOf):
                self._expect(":")
                elements.append(self.value(next(types)))
        type.validate(data := type.pack(elements))
        return data if isinstance(type, TupleOf) else type.normalise(data)

    def _fields(self, type: UserType, closing: str) -> bytes:
        fields: dict[str, bytes | None] = {}
        while not self._take(closing):
            if fields:
                self._expect(",")
            name = self._match(_FIELD)[1].strip()
            if name not in type.fields:
                raise ValueError(f"{type.type_name} has no field {name}")
            fields[name] = self.value(type.fields[name])
        return type.pack([fields.get(name) for name in type.fields])

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (match := pattern.match(self._text, self._at)):
            raise self.error("the name of a field")
        self._at = match.end()
        return match

    def _take(self, symbol: str) -> bool:
        found = self.peek() == symbol
        self._at += found
        return found

    def _expect(self, symbol: str) -> None:
        if not self._take(symbol):
            raise self.error(repr(symbol))
