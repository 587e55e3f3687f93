"""Lists, sets, maps and tuples, each held whole in one value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import cycle

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.base import CqlType

_NULL = b"\xff\xff\xff\xff"

# What precedes each element in a sort key, and what ends it: a shorter value sorts first.
_END, _NULL_ELEMENT, _ELEMENT = b"\x00", b"\x01", b"\x02"


def _join(elements: Iterable[bytes | None]) -> bytes:
    return b"".join([_NULL if data is None else len(data).to_bytes(4) + data for data in elements])


class Composite(CqlType):
    kind: str
    code: int

    def __init__(self, *parameters: CqlType, frozen: bool) -> None:
        self.parameters = parameters
        self.frozen = frozen
        name = f"{self.kind}<{', '.join(parameter.name for parameter in parameters)}>"
        self.name = f"frozen<{name}>" if frozen else name
        self.option = self.code.to_bytes(2) + b"".join(parameter.option for parameter in parameters)

    def unpack(self, data: bytes) -> list[bytes | None]:
        """The elements' wire bytes. A map's keys and values alternate."""
        elements: list[bytes | None] = []
        offset = 0
        while offset < len(data):
            size = int.from_bytes(data[offset : offset + 4], signed=True)
            start, offset = offset + 4, offset + 4 + max(size, 0)
            if offset > len(data):
                raise InvalidRequest(f"Not enough bytes to read a {self.kind}")
            elements.append(None if size < 0 else data[start:offset])
        return elements

    def validate(self, data: bytes) -> None:
        for type, element in self._typed(data):
            if element is not None:
                type.validate(element)

    def sort_key(self, data: bytes) -> bytes:
        keys = [
            _NULL_ELEMENT if element is None else _ELEMENT + type.sort_key(element)
            for type, element in self._typed(data)
        ]
        return b"".join(keys) + _END

    def _typed(self, data: bytes) -> Iterator[tuple[CqlType, bytes | None]]:
        return zip(cycle(self.parameters), self.unpack(data) if data else ())

    def _decoded(self, data: bytes) -> list[object]:
        return [None if element is None else type.decode(element) for type, element in self._typed(data)]


class Collection(Composite):
    def pack(self, elements: Sequence[bytes]) -> bytes:
        return (len(elements) // len(self.parameters)).to_bytes(4) + _join(elements)

    def unpack(self, data: bytes) -> list[bytes | None]:
        elements = super().unpack(data[4:])
        expected = int.from_bytes(data[:4]) * len(self.parameters)
        if len(data) < 4 or len(elements) < expected:
            raise InvalidRequest(f"Not enough bytes to read a {self.kind}")
        if len(elements) > expected:
            raise InvalidRequest(f"Unexpected extraneous bytes after {self.kind} value")
        return elements


class ListOf(Collection):
    kind, code = "list", 0x20

    def __init__(self, element: CqlType, *, frozen: bool = False) -> None:
        super().__init__(element, frozen=frozen)
        self.element = element

    def encode(self, value: object) -> bytes:
        if not isinstance(value, list | tuple):
            raise self._cannot_hold(value)
        return self.pack([self.element.encode(element) for element in value])

    def decode(self, data: bytes) -> list[object] | None:
        return self._decoded(data) if data else None


class SetOf(Collection):
    kind, code = "set", 0x22

    def __init__(self, element: CqlType, *, frozen: bool = False) -> None:
        super().__init__(element, frozen=frozen)
        self.element = element

    def encode(self, value: object) -> bytes:
        if not isinstance(value, Set | list | tuple):
            raise self._cannot_hold(value)
        distinct = {self.element.sort_key(data): data for data in map(self.element.encode, value)}
        return self.pack([distinct[key] for key in sorted(distinct)])

    def decode(self, data: bytes) -> set[object] | None:
        return set(self._decoded(data)) if data else None


class MapOf(Collection):
    kind, code = "map", 0x21

    def __init__(self, key: CqlType, value: CqlType, *, frozen: bool = False) -> None:
        super().__init__(key, value, frozen=frozen)
        self.key = key
        self.value = value

    def encode(self, value: object) -> bytes:
        if not isinstance(value, Mapping):
            raise self._cannot_hold(value)
        pairs = [(self.key.encode(key), self.value.encode(item)) for key, item in value.items()]
        pairs.sort(key=lambda pair: self.key.sort_key(pair[0]))
        return self.pack([data for pair in pairs for data in pair])

    def decode(self, data: bytes) -> dict[object, object] | None:
        items = self._decoded(data)
        return dict(zip(items[::2], items[1::2], strict=True)) if data else None


class TupleOf(Composite):
    kind, code = "tuple", 0x31

    def __init__(self, *elements: CqlType, frozen: bool = True) -> None:
        super().__init__(*elements, frozen=frozen)
        self.elements = elements
        self.option = self.option[:2] + len(elements).to_bytes(2) + self.option[2:]

    def pack(self, elements: Sequence[bytes | None]) -> bytes:
        return _join(elements)

    def unpack(self, data: bytes) -> list[bytes | None]:
        """One for each element: a value may leave out trailing nulls."""
        elements = super().unpack(data)
        if len(elements) > len(self.elements):
            raise InvalidRequest("Invalid remaining data after end of tuple value")
        return elements + [None] * (len(self.elements) - len(elements))

    def encode(self, value: object) -> bytes:
        if not isinstance(value, tuple | list) or len(value) > len(self.elements):
            raise self._cannot_hold(value)
        pairs = zip(self.elements, value, strict=False)
        return self.pack([None if element is None else type.encode(element) for type, element in pairs])

    def decode(self, data: bytes) -> tuple[object, ...] | None:
        return tuple(self._decoded(data)) if data else None
