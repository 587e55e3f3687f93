"""What every type can do."""

from abc import ABC, abstractmethod
from typing import Any, Final

from ringlab.model.errors import InvalidRequest, Unsupported

# The sort key of an empty value, and the first byte of any other's.
EMPTY: Final = b"\x00"
PRESENT: Final = b"\x01"

INVERTED: Final = bytes(range(255, -1, -1))  # For `bytes.translate`: reverses the order of sort keys.


class CqlType(ABC):
    name: str  # As CQL spells it: `int`, `frozen<list<text>>`.
    option: bytes  # The native protocol's (v4) [option] for this type, ready to send.
    literals: frozenset[str] = frozenset()  # The kinds of constant that may stand for a value.

    @abstractmethod
    def encode(self, value: object) -> bytes:
        """A Python value's wire bytes."""

    @abstractmethod
    def decode(self, data: bytes) -> Any:
        """The Python value of valid bytes. An empty value is None, unless it is text or a blob."""

    @abstractmethod
    def validate(self, data: bytes) -> None:
        """Raise InvalidRequest, in Cassandra's words, unless a client may send these bytes."""

    @abstractmethod
    def sort_key(self, data: bytes) -> bytes:
        """Bytes that compare as the values do. No key is a prefix of another, so they can be joined."""

    def from_sort_key(self, key: bytes) -> bytes:
        """A value whose sort key `key` starts with. It must not be the empty value of a fixed-width type."""
        raise Unsupported(f"reading a {self.name} back from its sort key")

    def parse(self, text: str) -> bytes:
        """The wire bytes of a constant, given without its quotes."""
        raise Unsupported(f"values of type {self.name} written as text")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CqlType) and self.name == other.name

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
    def __init__(self, name: str, code: int, *literals: str) -> None:
        self.name = name
        self.option = code.to_bytes(2)
        self.literals = frozenset(literals)


class FixedWidth(Scalar):
    def __init__(self, name: str, code: int, *literals: str, sizes: tuple[int, ...], expected: str) -> None:
        super().__init__(name, code, *literals)
        self.size = sizes[0]
        self._sizes = sizes
        self._expected = expected

    def validate(self, data: bytes) -> None:
        if len(data) not in self._sizes:
            raise InvalidRequest(f"{self._expected} ({len(data)})")

    def sort_key(self, data: bytes) -> bytes:
        return PRESENT + data if data else EMPTY

    def from_sort_key(self, key: bytes) -> bytes:
        return key[1 : 1 + self.size]


def terminated(data: bytes) -> bytes:
    """The sort key of bytes of any length that compare as they stand."""
    return data.replace(b"\x00", b"\x00\xff") + b"\x00\x00"


def unterminated(key: bytes) -> bytes:
    return key[: key.index(b"\x00\x00")].replace(b"\x00\xff", b"\x00")
