"""What types made of other types have in common. A value is its elements, packed one after another."""

import struct
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.base import EMPTY, MARSHAL, PRESENT, CqlType, terminated, unterminated
from ringlab.model.types.strings import BLOB

_NULL = b"\xff\xff\xff\xff"
_SHORT_SIZES = [size.to_bytes(4) for size in range(256)]
_size_at = struct.Struct(">i").unpack_from
_unsigned_size_at = struct.Struct(">I").unpack_from

# What precedes each element in a sort key, and what ends it: a shorter value sorts first.
_END, _NULL_ELEMENT, _ELEMENT = b"\x00", b"\x01", b"\x02"


def join(elements: Iterable[bytes | None]) -> bytes:
    """Packs elements one after another, each preceded by its length, or by -1 if it is null.

    The native protocol packs the values of rows in the same way.
    """
    values: list[Any] = list(elements)
    try:
        sizes = [_SHORT_SIZES[len(data)] for data in values]
    except (TypeError, IndexError):  # A value is null or long.
        return b"".join([_NULL if data is None else len(data).to_bytes(4) + data for data in values])
    parts = values * 2
    parts[::2], parts[1::2] = sizes, values
    return b"".join(parts)


def split(data: bytes, offset: int = 0) -> Iterator[bytes | None]:
    """Reverses `join`. Raises EOFError on reaching an element that is cut short."""
    end = len(data)
    while offset < end:
        if (start := offset + 4) > end:
            raise EOFError
        offset = start + _size_at(data, offset)[0]
        if offset < start:
            offset = start
            yield None
        elif offset <= end:
            yield data[start:offset]
        else:
            raise EOFError


def split_exactly(data: bytes, offset: int, count: int) -> list[bytes] | None:
    """Fast path for `split`. Returns None unless the rest of the data is so many elements, with no null."""
    elements = []
    try:
        for _ in range(count):
            start = offset + 4
            offset = start + _unsigned_size_at(data, offset)[0]  # A null's size then leads beyond the data.
            elements.append(data[start:offset])
    except struct.error:
        return None
    return elements if offset == len(data) else None


class Composite(CqlType):
    """A type that is made of other types: a collection, a tuple, a user-defined type or a vector."""

    kind: str
    code: int

    def __init__(self, name: str, parameters: Iterable[CqlType], *, frozen: bool) -> None:
        self.name = f"frozen<{name}>" if frozen else name
        self.parameters = tuple(parameters)
        self.multi_cell = not frozen
        self.depth = 1 + max(parameter.depth for parameter in self.parameters)
        self.type_count = 1 + sum(parameter.type_count for parameter in self.parameters)
        self.key_depth = max(parameter.key_depth for parameter in self.parameters)
        self.has_duration = any(parameter.has_duration for parameter in self.parameters)

    def option(self, version: int) -> bytes:
        return self._option([parameter.option(version) for parameter in self.parameters])

    def _option(self, parameters: list[bytes]) -> bytes:
        return self.code.to_bytes(2) + b"".join(parameters)

    def marshal_class(self, in_frozen: bool = False) -> str:
        parameters = [each.marshal_class(in_frozen or not self.multi_cell) for each in self.parameters]
        name = MARSHAL + self._marshal_class(parameters)
        return name if in_frozen or self.multi_cell else f"{MARSHAL}FrozenType({name})"

    def _marshal_class(self, parameters: list[str]) -> str:
        return f"{self.kind.title()}Type({','.join(parameters)})"

    @abstractmethod
    def pack(self, elements: Sequence[bytes | None]) -> bytes: ...

    @abstractmethod
    def unpack(self, data: bytes) -> Sequence[bytes | None]:
        """Returns the elements' wire bytes. A map's keys and values alternate."""

    def typed(self, data: bytes) -> Iterator[tuple[CqlType, bytes | None]]:
        return zip(cycle(self.parameters), self.unpack(data))

    def validate(self, data: bytes) -> None:
        self._validate_elements(self.unpack(data))

    def _validate_elements(self, elements: Sequence[bytes | None]) -> None:
        for validate, element in zip(cycle([type.validate for type in self.parameters]), elements):
            if element is not None:
                validate(element)

    def parse(self, text: str) -> bytes:
        """Reads hexadecimal, which is how a composite value is written inside a tuple's constant."""
        return BLOB.parse(text)

    def sort_key(self, data: bytes) -> bytes:
        if not data:
            return EMPTY
        keys = [
            _NULL_ELEMENT if element is None else _ELEMENT + terminated(type.sort_key(element))
            for type, element in self.typed(data)
        ]
        # Without trailing nulls, a key stays the same when its type gains a field.
        while keys and keys[-1] == _NULL_ELEMENT:
            keys.pop()
        return PRESENT + b"".join(keys) + _END

    def from_sort_key(self, key: bytes) -> bytes:
        if key.startswith(EMPTY):
            return b""
        elements: list[bytes | None] = []
        types, offset = cycle(self.parameters), 1
        while not key.startswith(_END, offset):
            type, start = next(types), offset + 1
            if key.startswith(_NULL_ELEMENT, offset):
                elements.append(None)
                offset = start
            else:
                offset = key.index(b"\x00\x00", start) + 2
                inner = unterminated(key[start:offset])
                elements.append(b"" if inner == type.sort_key(b"") else type.from_sort_key(inner))
        return self.pack(elements)

    def to_json(self, data: bytes) -> str:
        return f"[{', '.join(self._json_elements(data))}]"

    def _json_elements(self, data: bytes) -> list[str]:
        return ["null" if element is None else type.to_json(element) for type, element in self.typed(data)]

    def _decoded(self, data: bytes) -> list[object]:
        return [None if element is None else type.decode(element) for type, element in self.typed(data)]


class Listed(Composite):
    """What lists and vectors have in common: in Python, each is a list of one type of element."""

    element: CqlType

    def encode(self, value: object) -> bytes:
        if not isinstance(value, list | tuple):
            raise self._cannot_hold(value)
        return self.pack([self.element.encode(element) for element in value])

    def decode(self, data: bytes) -> list[object] | None:
        return self._decoded(data) if data else None


def element_from_json(type: CqlType, parsed: object, what: str) -> bytes:
    if parsed is None:
        raise InvalidRequest(f"Invalid null {what}")
    return type.from_json(parsed)
