"""The interface of every CQL type, and the base classes of the scalars."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Final

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.java import quoted, unexpected

# The sort key of an empty value, and the first byte of any other's.
EMPTY: Final = b"\x00"
PRESENT: Final = b"\x01"

INVERTED: Final = bytes(range(255, -1, -1))  # For `bytes.translate`: reverses the order of sort keys.

MARSHAL: Final = "org.apache.cassandra.db.marshal."
_CLASSES: Final = {  # The scalars whose class is not simply their name.
    "bigint": "Long", "blob": "Bytes", "counter": "CounterColumn", "date": "SimpleDate",
    "inet": "InetAddress", "int": "Int32", "smallint": "Short", "text": "UTF8", "timeuuid": "TimeUUID",
    "tinyint": "Byte", "uuid": "UUID", "varint": "Integer",
}  # fmt: skip
# The versions of the native protocol that gave these types a code.
_FIRST_VERSIONS = {"date": 4, "time": 4, "smallint": 4, "tinyint": 4, "duration": 5}
_FIRST_VERSION_WITH_EVERY_TYPE = max(_FIRST_VERSIONS.values())
_INTEGER_LAYOUTS = {1: "b", 2: "h", 4: "i", 8: "q"}  # By size in bytes, for `struct`.


class CqlType(ABC):
    """A CQL type. It checks, orders and converts values, which are always given as their wire bytes."""

    name: str  # As CQL spells it: `int`, `frozen<list<text>>`.
    literals: frozenset[str] = frozenset()  # The kinds of constant that may stand for a value.
    multi_cell = False  # Whether a column of this type has a cell for each element.
    has_duration = False  # Whether it is or contains a duration. Such values have no order.
    width = 0  # The bytes that a value takes inside a vector, or zero if that varies.
    parameters: tuple["CqlType", ...] = ()  # The types it is made of.
    depth = type_count = 1  # The height of the tree of those types, and the number of types in it.
    key_depth = 0  # How many maps are nested in one another's keys.

    @abstractmethod
    def option(self, version: int) -> bytes:
        """Returns the [option] by which a version of the native protocol names this type."""

    @cached_property
    def _identity(self) -> tuple[str, bytes]:
        """Tells two types apart, even user-defined types with one name."""
        return self.name, self.option(_FIRST_VERSION_WITH_EVERY_TYPE)

    @abstractmethod
    def marshal_class(self, in_frozen: bool = False) -> str:
        """Returns Cassandra's Java class for the type. Drivers know a custom type by this name."""

    def frozen(self) -> "CqlType":
        return self

    def normalise(self, data: bytes) -> bytes:
        """Returns a client's valid value as Cassandra keeps it: sets and maps sorted, without repeats.

        This applies inside collections too, but not inside a tuple or a user-defined type.
        """
        return data

    def accept(self, data: bytes) -> bytes:
        """Validates a client's value, and returns it normalised."""
        self.validate(data)
        return self.normalise(data)

    @abstractmethod
    def encode(self, value: object) -> bytes:
        """Returns the wire bytes of a Python value."""

    @abstractmethod
    def decode(self, data: bytes) -> Any:
        """Returns the Python value of valid bytes. An empty value is None, unless it is text or a blob."""

    @abstractmethod
    def validate(self, data: bytes) -> None:
        """Raises InvalidRequest, in Cassandra's words, unless a client may send these bytes."""

    def are_surely_valid(self, values: list[bytes]) -> bool:
        """A quick test of many values. If they fail it, each must be validated."""
        return False

    @abstractmethod
    def sort_key(self, data: bytes) -> bytes:
        """Returns bytes that compare as the values do.

        No key is a prefix of another, so keys can be joined.
        """

    def comparables(self, values: list[bytes]) -> Sequence[Any]:
        """Returns objects that compare with one another as these values do.

        A type may find them sooner than it finds sort keys. Those of two calls cannot be compared.
        """
        return list(map(self.sort_key, values))

    @abstractmethod
    def from_sort_key(self, key: bytes) -> bytes:
        """Returns a value whose sort key is at the start of `key`.

        The caller must recognise the key of the empty value itself, because fixed-width types do not.
        """

    @abstractmethod
    def to_json(self, data: bytes) -> str: ...

    @abstractmethod
    def from_json(self, parsed: object) -> bytes:
        """Returns the wire bytes of a parsed JSON value other than null.

        Its numbers are ints and Decimals.
        """

    @abstractmethod
    def parse(self, text: str) -> bytes:
        """Returns the wire bytes of a CQL constant, given without its quotes."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CqlType) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    def _cannot_hold(self, value: object) -> InvalidRequest:
        # Python refuses to print an integer of thousands of digits.
        huge = isinstance(value, int) and value.bit_length() > 256
        shown = "so large an integer" if huge else f"{value!r:.80}"
        return InvalidRequest(f"Type {self.name} cannot hold {shown}")


class Scalar(CqlType):
    """A type that is not made of other types. `code` is its number in the native protocol."""

    _in_json = ""  # What the error for a wrong JSON value says was expected.

    def __init__(self, name: str, code: int, *literals: str) -> None:
        self.name = name
        self.code = code
        self.literals = frozenset(literals)

    def option(self, version: int) -> bytes:
        if version < _FIRST_VERSIONS.get(self.name, 0):
            return bytes(2) + short_string(self.marshal_class())  # This is a custom type.
        return self.code.to_bytes(2)

    def marshal_class(self, in_frozen: bool = False) -> str:
        return f"{MARSHAL}{_CLASSES.get(self.name, self.name.title())}Type"

    def to_text(self, data: bytes) -> str:
        """Spells a value that is not empty as Cassandra does, without quotes."""
        return str(self.decode(data))

    def to_json(self, data: bytes) -> str:
        return quoted(self.to_text(data) if data else "")

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed, str):
            raise unexpected(self._in_json or f"a string representation of a {self.name}", parsed)
        return self.parse(parsed)


class FixedWidth(Scalar):
    """A scalar whose values all have one size. `sizes` also has 0 if the empty value is allowed."""

    def __init__(self, name: str, code: int, *literals: str, sizes: tuple[int, ...], expected: str) -> None:
        super().__init__(name, code, *literals)
        self.size = sizes[0]
        # Cassandra's vectors treat a type as fixed only if it allows the empty value.
        self.width = self.size if 0 in sizes else 0
        self._sizes = sizes
        self._expected = expected

    def validate(self, data: bytes) -> None:
        if len(data) not in self._sizes:
            raise InvalidRequest(f"{self._expected} ({len(data)})")

    def are_surely_valid(self, values: list[bytes]) -> bool:
        return set(map(len, values)) <= {self.size}

    def sort_key(self, data: bytes) -> bytes:
        return PRESENT + data if data else EMPTY

    def as_integers(self, values: list[bytes]) -> tuple[int, ...] | None:
        """Reads values of 1, 2, 4 or 8 bytes as signed integers. Returns None if one is empty."""
        packed = b"".join(values)
        if len(packed) != self.size * len(values):
            return None
        return struct.unpack(f">{len(values)}{_INTEGER_LAYOUTS[self.size]}", packed)

    def from_sort_key(self, key: bytes) -> bytes:
        return key[1 : 1 + self.size]


def short_string(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data


def terminated(data: bytes) -> bytes:
    """Returns a sort key for bytes of any length: zeros are escaped, and two zeros mark the end."""
    return data.replace(b"\x00", b"\x00\xff") + b"\x00\x00"


def unterminated(key: bytes) -> bytes:
    return key[: key.index(b"\x00\x00")].replace(b"\x00\xff", b"\x00")
