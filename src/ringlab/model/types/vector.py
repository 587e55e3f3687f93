"""Vectors, which have a fixed number of elements and no nulls."""

from collections.abc import Sequence

from ringlab.model.errors import InvalidRequest
from ringlab.model.types import vints
from ringlab.model.types.base import MARSHAL, CqlType, short_string
from ringlab.model.types.composite import Listed, element_from_json
from ringlab.model.types.java import java_string, structured, unexpected


class VectorOf(Listed):
    """The type `vector<...>`. Each element is preceded by its size, unless its type has a fixed width."""

    kind, code = "vector", 0x00  # The protocol knows it only as a custom type.

    def __init__(self, element: CqlType, dimension: int) -> None:
        super().__init__(f"vector<{element.name}, {dimension}>", [element], frozen=False)
        self.multi_cell = False  # A vector is always frozen, though its name does not say so.
        self.element = element
        self.dimension = dimension
        self.width = element.width * dimension

    def _option(self, parameters: list[bytes]) -> bytes:
        return super()._option([short_string(self.marshal_class())])

    def marshal_class(self, in_frozen: bool = False) -> str:
        return f"{MARSHAL}VectorType({self.element.marshal_class(in_frozen)} , {self.dimension})"

    def pack(self, elements: Sequence[bytes | None]) -> bytes:
        if len(elements) != self.dimension:
            raise InvalidRequest(f"Required {self.dimension} elements, but saw {len(elements)}")
        width, parts = self.element.width, []
        for index, element in enumerate(elements):
            if element is None or (width and not element):
                raise InvalidRequest(f"Element at index {index} is null (expected type {self.element.name})")
            parts.append(element if width else vints.pack(len(element)) + element)
        return b"".join(parts)

    def unpack(self, data: bytes) -> list[bytes]:
        if not data:
            raise InvalidRequest("Invalid empty vector value")
        elements, size, offset = [], self.element.width, 0
        try:
            for _ in range(self.dimension):
                if not self.width:
                    size, offset = vints.unpack(data, offset)
                if (offset := offset + size) > len(data):
                    raise EOFError
                elements.append(data[offset - size : offset])
        except EOFError:
            raise InvalidRequest(f"Not enough bytes to read a {self.name}") from None
        if offset < len(data):
            raise InvalidRequest(f"Unexpected {len(data) - offset} extraneous bytes after {self.name} value")
        return elements

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), list):
            raise unexpected("a list", parsed)
        if len(parsed) != self.dimension:
            raise InvalidRequest(
                f"List had incorrect size: expected {self.dimension} but given {len(parsed)}; "
                f"{java_string(parsed)}"
            )
        return self.pack([element_from_json(self.element, each, "element in list") for each in parsed])
