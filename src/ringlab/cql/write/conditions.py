"""Compiles each condition of an IF clause to a test of a row, which may not exist."""

from collections.abc import Callable, Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Final, Literal

from msgspec import Struct

from ringlab.cql.expressions.receivers import (
    contained_receiver,
    field_receiver,
    holder_of_durations,
    key_receiver,
    value_receiver,
)
from ringlab.cql.expressions.terms import Receiver, Scope
from ringlab.cql.parse.syntax import Condition, Parentheses, WriteTarget
from ringlab.cql.plans import UNSET, Binding, Value
from ringlab.model.cells import Row
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import value_of
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import (
    ASCII,
    BIGINT,
    BLOB,
    COUNTER,
    DATE,
    INET,
    INT,
    SMALLINT,
    TEXT,
    TIME,
    TIMESTAMP,
    CqlType,
    ListOf,
    MapOf,
    SetOf,
    UserType,
)
from ringlab.model.types.collections import Collection, InValues

Existence = Literal["EXISTS", "NOT EXISTS"]
EXISTS: Final = "EXISTS"
NOT_EXISTS: Final = "NOT EXISTS"

Test = Callable[[Row | None], bool]
_Part = Callable[[bytes | None, Binding], bytes | None]  # Extracts the tested element or field.

_COMPARISONS: Final[dict[str, Callable[[bytes, bytes], bool]]] = {
    "=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge,
}  # fmt: skip
_Order = Callable[[bytes], bytes]
# In `IF m[k] < v`, Cassandra compares the values as if they had the type of the map's keys. ringlab does the
# same for these key types, whose order is defined on any bytes.
_KEY_ORDERS: Final[dict[CqlType, _Order]] = {
    **dict.fromkeys((ASCII, BLOB, DATE, INET, TEXT, TIME), bytes),
    **dict.fromkeys(
        (BIGINT, INT, SMALLINT, TIMESTAMP), lambda value: value and bytes([value[0] ^ 0x80]) + value[1:]
    ),
}
_UNSET_OPERAND: Final = "Invalid 'unset' value in condition"


class ColumnCondition:
    """One comparison in an IF clause: of a column, an element or a field."""

    def __init__(self, scope: Scope, condition: Condition) -> None:
        self.column = column = scope.column(condition.target.column)
        if column.type is COUNTER:
            raise InvalidRequest("Conditions on counters are not supported")
        subject, self._part = _compile_part(scope, column, condition.target)
        if condition.operator[0] in "<>":
            _refuse_durations(subject.type, condition.operator)
        self._type = subject.type
        self._order: _Order = subject.type.sort_key
        if isinstance(column.type, MapOf) and subject is not column:
            self._order = _KEY_ORDERS.get(column.type.key, self._order)
        self._is_whole_collection = (
            subject is column and column.type.multi_cell and isinstance(column.type, Collection)
        )
        self._operator = "=" if condition.operator == "IN" else condition.operator
        self._operands = _compile_operands(scope, subject, condition)
        if column.kind not in ("regular", "static"):
            raise InvalidRequest(f"PRIMARY KEY column '{column.name}' cannot have IF conditions")

    def bind(self, binding: Binding) -> Test:
        operands = self._operands(binding)

        def test(row: Row | None) -> bool:
            value = self._part(value_of(self.column, row, binding.now) if row else None, binding)
            return any(self._holds(value, operand) for operand in operands)

        return test

    def _holds(self, value: bytes | None, operand: Value) -> bool:
        operator, type = self._operator, self._type
        if operand is UNSET:
            if operator in _COMPARISONS or not self._is_whole_collection:
                raise InvalidRequest(_UNSET_OPERAND)
            operand = b""
        # A collection that is not frozen is null when it is empty.
        empty = self._is_whole_collection and operator in _COMPARISONS and operand in (b"", bytes(4))
        if operand is None or empty:
            if operator in ("=", "!="):
                return (value is None) == (operator == "=")
            what = f"an empty {type.kind}" if empty and isinstance(type, Collection) else "null"
            raise InvalidRequest(f'Invalid comparison with {what} for operator "{operator}"')
        if value is None:
            return operator == "!="
        if operator in _COMPARISONS:
            return _COMPARISONS[operator](self._order(value), self._order(operand))
        assert isinstance(type, Collection)
        offset = 0 if operator == "CONTAINS KEY" else len(type.parameters) - 1
        sort_key = type.parameters[offset].sort_key
        wanted = sort_key(operand)
        return any(sort_key(each) == wanted for each in type.unpack(value)[offset :: len(type.parameters)])


class Conditions(Struct, frozen=True):
    """A whole IF clause: either [NOT] EXISTS, or conditions on columns."""

    existence: Existence | None = None
    on_columns: Sequence[ColumnCondition] = ()

    @property
    def columns(self) -> list[ColumnMetadata]:
        """The tested columns in the order of the result, which has the static ones last."""
        return sorted((each.column for each in self.on_columns), key=lambda column: column.kind == "static")


def _refuse_durations(type: CqlType, operator: str) -> None:
    if holder := holder_of_durations(type):
        raise InvalidRequest(f"Slice conditions are not supported on {holder} containing durations")
    if type.has_duration:
        raise InvalidRequest(f"Slice conditions ( {operator} ) are not supported on durations")


def _compile_operands(
    scope: Scope, subject: ColumnMetadata | Receiver, condition: Condition
) -> Callable[[Binding], Sequence[Value]]:
    """Compiles the operands: one, or several for IN. The condition holds if it holds for any of them."""
    operator, operand = condition.operator, condition.operand
    if operator != "IN":
        receiver = subject if operator in _COMPARISONS else contained_receiver(subject, operator)
        term = scope.term(operand, receiver)
        return lambda binding: [term(binding)]
    if isinstance(operand, Parentheses):
        terms = [scope.term(item, subject) for item in operand.items]
        return lambda binding: [value for each in terms if (value := each(binding)) is not UNSET]
    choices = InValues(subject.type)
    term = scope.term(operand, Receiver(f"in({subject.name})", choices))

    def operands(binding: Binding) -> Sequence[Value]:
        value = term(binding)
        if value is None or value is UNSET:
            raise InvalidRequest(_UNSET_OPERAND if value else "Invalid null list in IN condition")
        return choices.unpack(value)

    return operands


def _compile_part(
    scope: Scope, column: ColumnMetadata, target: WriteTarget
) -> tuple[ColumnMetadata | Receiver, _Part]:
    type = column.type
    if target.element is not None:
        if not isinstance(type, ListOf | MapOf):
            kind = "set" if isinstance(type, SetOf) else "non-collection"
            raise InvalidRequest(f"Invalid element access syntax for {kind} column {column.name}")
        key = scope.term(target.element, key_receiver(column))
        return value_receiver(column), lambda value, binding: _element(type, value, key(binding))
    if target.field is None:
        return column, lambda value, _: value
    if not isinstance(type, UserType) or target.field not in type.fields:
        raise InvalidRequest(f"Unknown field {target.field} for column {column.name}")
    index = list(type.fields).index(target.field)

    def field(value: bytes | None, _: Binding) -> bytes | None:
        fields = type.unpack(value) if value else []
        return fields[index] if index < len(fields) else None

    return field_receiver(column, target.field), field


def _element(type: ListOf | MapOf, collection: bytes | None, key: Value) -> bytes | None:
    is_map = isinstance(type, MapOf)
    if is_map and key is UNSET:
        key = b""  # Cassandra looks up an unset key as the empty value.
    if key is not None and collection is None and not type.multi_cell:
        return None
    if key is None or key is UNSET:
        raise InvalidRequest(
            f"Invalid {'unset' if key else 'null'} value for {'map' if is_map else 'list'} element access"
        )
    items = type.unpack(collection) if collection else []
    if is_map:
        sort_key = type.parameters[0].sort_key
        wanted = sort_key(key)
        entries = zip(items[::2], items[1::2], strict=True)
        return next((value for known, value in entries if sort_key(known) == wanted), None)
    if (index := int.from_bytes(key, signed=True)) < 0:
        raise InvalidRequest(f"Invalid negative list index {index}")
    return items[index] if index < len(items) else None
