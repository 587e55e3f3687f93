"""Lists, sets and maps. Their values here are whole, as they cross the wire, whether frozen or not."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any, Final, cast

from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.types.base import CqlType, Scalar
from ringlab.model.types.composite import Composite, Listed, element_from_json, join, split, split_exactly
from ringlab.model.types.java import quoted, structured, unexpected

MAX_JSON_KEY_DEPTH: Final = 8  # A key is quoted as a string, which doubles the escapes within it.


class FrozenDict(dict[object, object]):
    """A hashable dict, for a map that is an element of a set or the key of another map."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _hashable(value: object) -> object:
    match value:
        case list():
            return tuple(map(_hashable, value))
        case set():
            return frozenset(value)
        case dict():
            return FrozenDict({key: _hashable(item) for key, item in value.items()})
        case tuple():
            return tuple.__new__(type(value), map(_hashable, value))  # A named tuple keeps its names.
    return value


def _each_hashable(type: CqlType, values: list[object]) -> Iterable[object]:
    return map(_hashable, values) if type.parameters else values


def _each_normalised(type: CqlType, values: list[bytes]) -> list[bytes]:
    return list(map(type.normalise, values)) if type.parameters else values


class Collection(Composite):
    """A list, a set or a map. A value is the number of its entries, followed by their elements."""

    _allows_null = False

    def __init__(self, *parameters: CqlType, frozen: bool) -> None:
        name = f"{self.kind}<{', '.join(parameter.name for parameter in parameters)}>"
        super().__init__(name, parameters, frozen=frozen)

    def pack(self, elements: Sequence[bytes | None]) -> bytes:
        return (len(elements) // len(self.parameters)).to_bytes(4) + join(elements)

    def unpack(self, data: bytes) -> list[bytes]:
        expected = max(0, int.from_bytes(data[:4], signed=True)) * len(self.parameters)
        if (whole := split_exactly(data, 4, expected)) is not None:
            return whole
        elements: list[bytes | None] = []
        try:
            elements.extend(split(data, 4))
            extraneous = len(elements) > expected
        except EOFError:
            extraneous = True
        if not self._allows_null and None in elements[:expected]:
            raise InvalidRequest("Null value read when not allowed")
        if len(data) < 4 or len(elements) < expected:
            raise InvalidRequest(f"Not enough bytes to read a {self.kind}")
        if extraneous:
            raise InvalidRequest(f"Unexpected extraneous bytes after {self.kind} value")
        return cast(list[bytes], elements)

    def normalise(self, data: bytes) -> bytes:
        self._check_count(data)
        return self.pack(self._normalised(self.unpack(data)))

    def accept(self, data: bytes) -> bytes:
        return self.pack(self.accepted_elements(data))

    def accepted_elements(self, data: bytes) -> list[bytes]:
        """Does what `accept` does, but leaves the value unpacked."""
        elements, width = self.unpack(data), len(self.parameters)
        if self._allows_null or not all(
            type.are_surely_valid(elements[number::width]) for number, type in enumerate(self.parameters)
        ):
            self._validate_elements(elements)
        self._check_count(data)
        return self._normalised(elements)

    @abstractmethod
    def _normalised(self, elements: list[bytes]) -> list[bytes]: ...

    def _check_count(self, data: bytes) -> None:
        """Refuses a negative count. As in Cassandra, one within a tuple is not checked, and reads as zero."""
        if data[0] & 0x80:
            raise InvalidRequest(f"The data cannot be deserialized as a {self.kind}")


class ListOf(Collection, Listed):
    """The type `list<...>`."""

    kind, code = "list", 0x20

    def __init__(self, element: CqlType, *, frozen: bool = False) -> None:
        super().__init__(element, frozen=frozen)
        self.element = element

    def frozen(self) -> "ListOf":
        return ListOf(self.element.frozen(), frozen=True)

    def _normalised(self, elements: list[bytes]) -> list[bytes]:
        return _each_normalised(self.element, elements)

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), list):
            raise unexpected("a list", parsed)
        return self.pack([element_from_json(self.element, each, "element in list") for each in parsed])


class InValues(ListOf):
    """The list that is bound to `IN ?`. Unlike the list in a column, it may hold nulls."""

    _allows_null = True

    def encode(self, value: object) -> bytes:
        if not isinstance(value, list | tuple):
            raise self._cannot_hold(value)
        return self.pack([None if element is None else self.element.encode(element) for element in value])

    def _normalised(self, elements: Sequence[bytes | None]) -> list[Any]:
        """An empty number, time or identifier becomes a null, as in Cassandra. Drivers send null that way."""
        type = self.element
        empty = None if isinstance(type, Scalar) and type.decode(b"") is None else b""
        return [None if each is None else type.normalise(each) or empty for each in elements]


class SetOf(Collection):
    """The type `set<...>`."""

    kind, code = "set", 0x22

    def __init__(self, element: CqlType, *, frozen: bool = False) -> None:
        super().__init__(element, frozen=frozen)
        self.element = element

    def frozen(self) -> "SetOf":
        return SetOf(self.element.frozen(), frozen=True)

    def of(self, elements: Iterable[bytes]) -> bytes:
        """Returns the set of these elements, sorted. Of two equal elements the first stays."""
        return self.pack(self._sorted(list(elements)))

    def _sorted(self, elements: list[bytes]) -> list[bytes]:
        orders = self.element.comparables(elements)
        distinct = dict(zip(reversed(orders), reversed(elements), strict=True))
        return list(map(distinct.__getitem__, sorted(distinct)))

    def _normalised(self, elements: list[bytes]) -> list[bytes]:
        return self._sorted(_each_normalised(self.element, elements))

    def encode(self, value: object) -> bytes:
        if not isinstance(value, Set | list | tuple):
            raise self._cannot_hold(value)
        return self.of(map(self.element.encode, value))

    def decode(self, data: bytes) -> set[object] | None:
        return set(_each_hashable(self.element, self._decoded(data))) if data else None

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), list):
            raise unexpected("a list (representing a set)", parsed)
        return self.of(element_from_json(self.element, each, "element in set") for each in parsed)


class MapOf(Collection):
    """The type `map<...>`."""

    kind, code = "map", 0x21

    def __init__(self, key: CqlType, value: CqlType, *, frozen: bool = False) -> None:
        super().__init__(key, value, frozen=frozen)
        self.key = key
        self.value = value
        self.key_depth = max(key.key_depth + 1, value.key_depth)

    def frozen(self) -> "MapOf":
        return MapOf(self.key.frozen(), self.value.frozen(), frozen=True)

    def of(self, entries: Iterable[tuple[bytes, bytes]]) -> bytes:
        """Returns the map of these entries, sorted.

        Of two equal keys the first stays, with the later value.
        """
        elements = [*chain.from_iterable(entries)]
        return self.pack(self._sorted(elements[::2], elements[1::2]))

    def _sorted(self, keys: list[bytes], values: list[bytes]) -> list[bytes]:
        orders = self.key.comparables(keys)
        first_keys = dict(zip(reversed(orders), reversed(keys), strict=True))
        last_values, in_order = dict(zip(orders, values, strict=True)), sorted(first_keys)
        elements = [b""] * (2 * len(in_order))
        elements[::2] = map(first_keys.__getitem__, in_order)
        elements[1::2] = map(last_values.__getitem__, in_order)
        return elements

    def entries(self, data: bytes) -> list[tuple[bytes, bytes]]:
        items = self.unpack(data)
        return list(zip(items[::2], items[1::2], strict=True))

    def _normalised(self, elements: list[bytes]) -> list[bytes]:
        keys, values = _each_normalised(self.key, elements[::2]), _each_normalised(self.value, elements[1::2])
        return self._sorted(keys, values)

    def encode(self, value: object) -> bytes:
        if not isinstance(value, Mapping):
            raise self._cannot_hold(value)
        return self.of((self.key.encode(key), self.value.encode(item)) for key, item in value.items())

    def decode(self, data: bytes) -> dict[object, object] | None:
        if not data:
            return None
        items = self._decoded(data)
        return dict(zip(_each_hashable(self.key, items[::2]), items[1::2], strict=True))

    def to_json(self, data: bytes) -> str:
        if self.key_depth > MAX_JSON_KEY_DEPTH:
            raise Unsupported(f"JSON for maps nested in keys more than {MAX_JSON_KEY_DEPTH} levels deep")
        items = self._json_elements(data)
        keys = (key if key.startswith('"') else quoted(key) for key in items[::2])
        return "{" + ", ".join(map("{}: {}".format, keys, items[1::2])) + "}"

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), dict):
            raise unexpected("a map", parsed)
        return self.of(
            (self.key.from_json(key), element_from_json(self.value, item, "value in map"))
            for key, item in parsed.items()
        )
