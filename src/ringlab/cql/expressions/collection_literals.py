"""Matches a literal of a collection, vector, tuple or user-defined type to the type that receives it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ringlab.cql.parse.syntax import (
    ColumnName,
    Container,
    Expression,
    ListLiteral,
    MapLiteral,
    Parentheses,
    SetLiteral,
)
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import CqlType, ListOf, MapOf, SetOf, TupleOf, UserType, VectorOf


class Receiver(NamedTuple):
    """What a value is given to, if not a column. Its name appears in errors, and names a `?` marker."""

    name: str
    type: CqlType


class LiteralElement(NamedTuple):
    """One expression inside a literal, with its receiver."""

    expression: Expression
    receiver: Receiver
    label: str = ""  # What an error message calls this element. The default is "value".


class LiteralLayout(NamedTuple):
    """A literal's elements, and the function that packs their values into one."""

    kind: str  # What error messages call the literal: "list", "map" and so on.
    slots: list[LiteralElement]
    pack: Callable[[Sequence[bytes | None]], bytes]  # Takes a value for each slot.


def is_grouping(expression: Expression, type: CqlType) -> bool:
    """Returns whether the expression is one value in parentheses, rather than a tuple of one."""
    single = isinstance(expression, Parentheses) and len(expression.items) == 1
    return single and not isinstance(type, TupleOf)


def layout_of(literal: Container, receiver: ColumnMetadata | Receiver, selecting: bool) -> LiteralLayout:
    """Finds the receiver of each element. Raises if the literal's shape does not suit the receiver's type."""
    name, type = receiver.name, receiver.type

    def invalid(kind: str, detail: str = "") -> InvalidRequest:
        return InvalidRequest(f"Invalid {kind} literal for {name} of type {type.name}{detail}")

    match literal:
        case ListLiteral(items):
            if not isinstance(type, ListOf | VectorOf):
                raise InvalidRequest(
                    f"Unexpected receiver type '{type.name}'; only list and vector are expected"
                )
            if isinstance(type, VectorOf) and type.dimension != len(items):
                if selecting:
                    raise InvalidRequest(
                        f"Unable to create a vector selector of type {type.name} from {len(items)} elements"
                    )
                raise invalid("vector", f"; expected {type.dimension} elements, but given {len(items)}")
            return _elements("list" if isinstance(type, ListOf) else "vector", items, name, type)
        case SetLiteral(items):
            if isinstance(type, MapOf) and not items:
                return LiteralLayout("map", [], lambda _: type.pack([]))
            if not isinstance(type, SetOf):
                raise invalid("set")
            return _elements("set", items, name, type)
        case MapLiteral(keys, values):
            by_name = isinstance(type, UserType) if selecting else isinstance(keys[0], ColumnName)
            if by_name and isinstance(type, UserType):
                return _fields(literal, name, type)
            if by_name or not isinstance(type, MapOf):
                raise invalid("user type" if by_name else "map")
            of_key, of_value = Receiver(f"key({name})", type.key), Receiver(f"value({name})", type.value)
            pairs = [
                (LiteralElement(k, of_key, "key"), LiteralElement(v, of_value))
                for k, v in zip(keys, values, strict=True)
            ]
            slots = [slot for pair in pairs for slot in pair]
            return LiteralLayout(
                "map", slots, lambda given: type.normalise(type.pack(_present(given, "collections")))
            )
        case Parentheses(items):
            if not isinstance(type, TupleOf):
                raise invalid("tuple type")
            if len(items) > len(type.parameters):
                raise InvalidRequest(
                    f"Invalid tuple literal for {name}: too many elements. "
                    f"Type {type.name} expects {len(type.parameters)} but got {len(items)}"
                )
            slots = [
                LiteralElement(
                    item, Receiver(f"{name}[{number}]", type.parameters[number]), f"component {number}"
                )
                for number, item in enumerate(items)
            ]
            return LiteralLayout("tuple", slots, type.pack)


def _elements(
    kind: str, items: list[Expression], name: str, type: ListOf | SetOf | VectorOf
) -> LiteralLayout:
    receiver = Receiver(f"value({name})", type.element)

    def pack(given: Sequence[bytes | None]) -> bytes:
        if isinstance(type, VectorOf):
            empty_is_null = "STRING" not in type.element.literals and "HEX" not in type.element.literals
            return type.pack(
                _present([each or None for each in given] if empty_is_null else given, "vectors")
            )
        present = _present(given, "collections")
        return type.of(present) if isinstance(type, SetOf) else type.pack(present)

    return LiteralLayout(kind, [LiteralElement(item, receiver) for item in items], pack)


def _fields(literal: MapLiteral, name: str, type: UserType) -> LiteralLayout:
    slots: list[LiteralElement] = []
    slot_of: dict[str, int] = {}
    for key, value in zip(literal.keys, literal.values, strict=True):
        if not isinstance(key, ColumnName):
            raise InvalidRequest(f"{key} is not a valid field identifier of type {type.type_name} ")
        if key.name not in type.fields:
            raise InvalidRequest(f"Unknown field '{key.name}' in value of user defined type {type.type_name}")
        slot_of[key.name] = len(slots)
        slots.append(
            LiteralElement(value, Receiver(f"{name}.{key.name}", type.fields[key.name]), f"field {key.name}")
        )
    order = [slot_of.get(field) for field in type.fields]
    return LiteralLayout(
        "user type", slots, lambda given: type.pack([None if i is None else given[i] for i in order])
    )


def _present(values: Sequence[bytes | None], container: str) -> list[bytes]:
    present = [value for value in values if value is not None]
    if len(present) < len(values):
        raise InvalidRequest(f"null is not supported inside {container}")
    return present
