"""Tuples and user-defined types: a fixed sequence of fields, any of which may be null."""

import re
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.base import EMPTY, CqlType, short_string
from ringlab.model.types.composite import Composite, join, split
from ringlab.model.types.java import java_string, quoted, structured, unexpected
from ringlab.model.types.names import json_name, name_from_json, type_identifier


class Record(Composite):
    """What tuples and user-defined types have in common."""

    def pack(self, elements: Sequence[bytes | None]) -> bytes:
        return join(elements)

    def unpack(self, data: bytes) -> list[bytes | None]:
        """Returns one element for each field. Trailing fields that the value leaves out are None."""
        size = len(self.parameters)
        elements: list[bytes | None] = []
        try:
            elements.extend(split(data))
            extraneous = len(elements) > size
        except EOFError:
            if len(elements) < size:
                what = "size of " if len(data) - len(join(elements)) < 4 else ""
                raise InvalidRequest(f"Not enough bytes to read {what}{self._part(len(elements))}") from None
            extraneous = True
        if extraneous:
            raise InvalidRequest(f"Invalid remaining data after end of {self.kind} value")
        return elements + [None] * (size - len(elements))

    def from_sort_key(self, key: bytes) -> bytes:
        """Restores the trailing nulls too, which the key leaves out."""
        return b"" if key.startswith(EMPTY) else self.pack(self.unpack(super().from_sort_key(key)))

    def parse(self, text: str) -> bytes:
        self.validate(data := self.parse_unchecked(text))
        return data

    def parse_unchecked(self, text: str) -> bytes:
        """Fields are separated by colons, and `@` is a null. A backslash escapes either.

        The result may be no valid value, since a collection among the fields is given as any bytes.
        """
        fields = re.split(r"(?<!\\):", text) if text else []
        if len(fields) > len(self.parameters):
            raise InvalidRequest(
                "Invalid tuple literal: too many elements. "
                f"Type {self.name} expects {len(self.parameters)} but got {len(fields)}"
            )
        return join(
            None if field == "@" else type.parse(re.sub(r"\\([:@])", r"\1", field))
            for type, field in zip(self.parameters, fields, strict=False)
        )

    def _part(self, index: int) -> str:
        return f"{index}th component"

    def encode(self, value: object) -> bytes:
        if not isinstance(value, tuple | list) or len(value) > len(self.parameters):
            raise self._cannot_hold(value)
        pairs = zip(self.parameters, value, strict=False)
        return self.pack([None if element is None else type.encode(element) for type, element in pairs])

    def _from_json_fields(self, fields: Sequence[object]) -> bytes:
        pairs = zip(self.parameters, fields, strict=True)
        return self.pack([None if field is None else type.from_json(field) for type, field in pairs])


class TupleOf(Record):
    """The type `tuple<...>`, which is always frozen."""

    kind, code = "tuple", 0x31
    literals = frozenset({"STRING", "INTEGER", "FLOAT", "BOOLEAN", "UUID", "DURATION", "HEX"})

    def __init__(self, *elements: CqlType) -> None:
        self.elements = tuple(element.frozen() if element.multi_cell else element for element in elements)
        name = f"tuple<{', '.join(element.name for element in self.elements)}>"
        super().__init__(name, self.elements, frozen=True)

    def _option(self, parameters: list[bytes]) -> bytes:
        return super()._option([len(parameters).to_bytes(2), *parameters])

    def marshal_class(self, in_frozen: bool = False) -> str:
        return super().marshal_class(in_frozen=True)

    def decode(self, data: bytes) -> tuple[object, ...] | None:
        return tuple(self._decoded(data)) if data else None

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), list):
            raise unexpected("a list representation of a tuple", parsed)
        if len(parsed) != len(self.elements):
            fault = "contains extra" if len(parsed) > len(self.elements) else "is missing"
            raise InvalidRequest(
                f"Tuple {fault} items (expected {len(self.elements)}): {java_string(parsed)}"
            )
        return self._from_json_fields(parsed)


class UserType(Record):
    """A user-defined type. Its values decode to named tuples, and may also be encoded from mappings."""

    kind, code = "UDT", 0x30

    def __init__(
        self,
        keyspace: str,
        type_name: str,
        fields: Mapping[str, CqlType],
        *,
        frozen: bool = False,
        id: bytes = b"",
    ) -> None:
        super().__init__(type_identifier(type_name), fields.values(), frozen=frozen)
        self.keyspace = keyspace
        self.type_name = type_name
        self.fields = dict(fields)
        self.id = id  # Columns in the catalog refer to the type by this id.

    def frozen(self) -> "UserType":
        return UserType(self.keyspace, self.type_name, self.fields, frozen=True, id=self.id)

    def _option(self, parameters: list[bytes]) -> bytes:
        head = short_string(self.keyspace) + short_string(self.type_name) + len(parameters).to_bytes(2)
        fields = zip(self.fields, parameters, strict=True)
        return super()._option([head, *(short_string(name) + option for name, option in fields)])

    def _marshal_class(self, parameters: list[str]) -> str:
        fields = (f"{name.encode().hex()}:{type}" for name, type in zip(self.fields, parameters, strict=True))
        return f"UserType({self.keyspace},{self.type_name.encode().hex()},{','.join(fields)})"

    def _part(self, index: int) -> str:
        return f"{index}th field {list(self.fields)[index]}"

    def validate(self, data: bytes) -> None:
        for index, (type, field) in enumerate(self.typed(data)):
            try:
                if field is not None:
                    type.validate(field)
            except InvalidRequest as error:
                raise InvalidRequest(f"Failure validating the {self._part(index)}; {error}") from None

    def encode(self, value: object) -> bytes:
        if isinstance(value, Mapping) and value.keys() <= self.fields.keys():
            value = [value.get(name) for name in self.fields]
        return super().encode(value)

    def decode(self, data: bytes) -> tuple[object, ...] | None:
        return self._named_tuple(*self._decoded(data)) if data else None

    @cached_property
    def _named_tuple(self) -> Callable[..., tuple[object, ...]]:
        return namedtuple("UserValue", list(self.fields), rename=True)

    def to_json(self, data: bytes) -> str:
        names = (quoted(json_name(name)) for name in self.fields)
        return "{" + ", ".join(map("{}: {}".format, names, self._json_elements(data))) + "}"

    def from_json(self, parsed: object) -> bytes:
        if not isinstance(parsed := structured(parsed), dict):
            raise unexpected("a map", parsed)
        given = {name_from_json(name): field for name, field in parsed.items()}
        data = self._from_json_fields([given.get(name) for name in self.fields])
        for name in given:
            if name not in self.fields:
                raise InvalidRequest(f"Unknown field '{name}' in value of user defined type {self.type_name}")
        return data
