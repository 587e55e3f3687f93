"""Types a statement's expressions, and compiles each term to a function of the binding."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from ringlab.cql.functions import Fit, Function, fit, overloads
from ringlab.cql.parser import Constant
from ringlab.cql.plans import UNSET, Binding, Plan, Value
from ringlab.cql.spelling import identifier
from ringlab.cql.syntax import Call, CellProperty, ColumnName, Expression, Marker, Null, Parentheses, TypeHint
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.results import ColumnSpec
from ringlab.model.schema import Column, Table
from ringlab.model.types import (
    ASCII,
    BIGINT,
    BLOB,
    BOOLEAN,
    DECIMAL,
    DOUBLE,
    DURATION,
    INT,
    TEXT,
    TIMEUUID,
    UUID,
    VARINT,
    CqlType,
    ListOf,
    TupleOf,
)
from ringlab.model.types.collections import Collection
from ringlab.model.types.numbers import parse_integer

Term = Callable[[Binding], Value]


class Receiver(NamedTuple):
    """A place for a value that is not a column. Its name shows in errors, and names an anonymous marker."""

    name: str
    type: CqlType


def is_multi_cell(column: Column) -> bool:
    return isinstance(column.type, Collection) and not column.type.frozen


class Scope:
    """One statement's view of its table. It gathers the statement's variables as their markers are met."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._variables: dict[int, ColumnSpec] = {}
        self._routing: dict[int, int] = {}  # From a partition key column's position to its last marker.
        self._functions: dict[
            Call, Function
        ] = {}  # Or nested calls would be resolved once for each overload.

    def declare(self, plan: Plan) -> None:
        """Tell a plan, once all its terms are compiled, what it depends on."""
        plan.tables = (self.table,)
        plan.variables = tuple(self._variables[index] for index in range(len(self._variables)))
        if len(self._routing) == len(self.table.partition_key):
            plan.partition_key_indexes = tuple(self._routing[position] for position in sorted(self._routing))

    def spec(self, name: str, type: CqlType) -> ColumnSpec:
        return ColumnSpec(self.table.keyspace, self.table.name, name, type)

    def column(self, name: str) -> Column:
        table = self.table
        if name not in table.columns:
            table_name = f"{identifier(table.keyspace)}.{identifier(table.name)}"
            raise InvalidRequest(f"Undefined column name {identifier(name)} in table {table_name}")
        return table.columns[name]

    def term(self, expression: Expression, receiver: Column | Receiver) -> Term:
        match expression:
            case Constant():
                value = _parse(expression, receiver)
                return lambda _: value
            case Null():
                return lambda _: None
            case Marker():
                return self._marker(expression, receiver)
            case Call():
                return self._call(expression, receiver)
            case TypeHint(type, operand):
                if not self.fit(operand, type):
                    raise InvalidRequest(f"Cannot cast value {operand} to type {type.name}")
                if not fit(type, receiver.type):
                    raise InvalidRequest(
                        f"Cannot assign value {expression} to {receiver.name} of type {receiver.type.name}"
                    )
                return self.term(operand, receiver)
            case Parentheses([item]):
                return self.term(item, receiver)
        raise Unsupported("tuple literals")

    def fields(self, marker: Marker, columns: Sequence[Column]) -> Callable[[Binding], Sequence[Value]]:
        """A marker for a tuple of these columns."""
        type = TupleOf(*(column.type for column in columns))
        name = f"({','.join(column.name for column in columns)})"
        term = self._marker(marker, Receiver(name, type))

        def fields(binding: Binding) -> Sequence[Value]:
            value = term(binding)
            if value is UNSET:
                raise InvalidRequest(f"Invalid unset value for tuple {name}")
            return type.unpack(value or b"")

        return fields

    def choices(
        self, marker: Marker, columns: Sequence[Column], on_tuple: bool
    ) -> Callable[[Binding], list[Sequence[Value]]]:
        """The marker of `IN ?`."""
        name = f"in({','.join(column.name for column in columns)})"
        tuple_type = TupleOf(*(column.type for column in columns))
        type = ListOf(tuple_type if on_tuple else columns[0].type)
        term = self._marker(marker, Receiver(name, type))
        for_null = "IN restriction" if on_tuple else f"column {columns[0].name}"
        for_unset = name if on_tuple else for_null

        def choices(binding: Binding) -> list[Sequence[Value]]:
            value = term(binding)
            if value is None:
                raise InvalidRequest(f"Invalid null value for {for_null}")
            if value is UNSET:
                raise InvalidRequest(f"Invalid unset value for {for_unset}")
            return [tuple_type.unpack(item or b"") if on_tuple else (item,) for item in type.unpack(value)]

        return choices

    def _marker(self, marker: Marker, receiver: Column | Receiver) -> Term:
        index, validate = marker.index, receiver.type.validate
        self._variables[index] = self.spec(marker.name or receiver.name, receiver.type)
        if isinstance(receiver, Column) and receiver.kind == "partition_key":
            self._routing[receiver.position] = index

        def bound(binding: Binding) -> Value:
            value = binding.values[index]
            if value is not None and value is not UNSET:
                validate(value)
            return value

        return bound

    def _call(self, call: Call, receiver: Column | Receiver) -> Term:
        function = self.function(call, selecting=False)
        if not function.body:
            raise InvalidRequest("Aggregation function are not supported in the where clause")
        if not fit(function.result, receiver.type):
            candidates = self._candidates(call, selecting=False)
            if len(candidates) > 1:
                raise _no_match(call, candidates)
            raise InvalidRequest(
                f"Type error: cannot assign result of function system.{function.name} "
                f"(type {function.result.name}) to {receiver.name} (type {receiver.type.name})"
            )
        terms = [
            self.term(call.arguments[number], Receiver(f"arg{number}(system.{function.name})", type))
            for number, type in enumerate(function.parameters)
        ]

        def called(binding: Binding) -> Value:
            arguments: list[bytes | None] = []
            for term in terms:
                if (argument := term(binding)) is UNSET:
                    raise InvalidRequest(
                        f"Invalid unset value for argument in call to function {function.name}"
                    )
                arguments.append(argument)
            return function(binding, arguments)

        return called

    def type_of(self, expression: Expression, selecting: bool = False) -> CqlType | None:
        """None for what takes its type from its place: a constant, null, a marker or parentheses."""
        match expression:
            case ColumnName(name):
                return self.column(name).type
            case CellProperty(function, ColumnName(name)):
                self.column(name)
                return INT if function == "ttl" else BIGINT
            case Call():
                return self.function(expression, selecting).result
            case TypeHint(type, operand):
                self.type_of(operand, selecting)
                return type
            case Parentheses([item]):
                self.type_of(item, selecting)
            case Parentheses():
                raise Unsupported("tuple literals")
        return None

    def fit(self, expression: Expression, wanted: CqlType) -> Fit:
        match expression:
            case Constant(kind):
                if kind not in wanted.literals:
                    return Fit.NONE
                return Fit.EXACT if _natural_type(expression) is wanted else Fit.WEAK
            case Parentheses([item]):
                return self.fit(item, wanted)
        given = self.type_of(expression)
        return fit(given, wanted) if given else Fit.WEAK

    def function(self, call: Call, selecting: bool) -> Function:
        if call not in self._functions:
            self._functions[call] = self._resolve(call, selecting)
        return self._functions[call]

    def _candidates(self, call: Call, selecting: bool) -> Sequence[Function]:
        types = [
            _natural_type(argument) if isinstance(argument, Constant) else self.type_of(argument, selecting)
            for argument in call.arguments
        ]
        return overloads(call, self.table, types)

    def _resolve(self, call: Call, selecting: bool) -> Function:
        candidates = self._candidates(call, selecting)
        if not candidates:
            shown = f"'{call.spelling}'" if selecting else f"{call.spelling} called"
            raise InvalidRequest(f"Unknown function {shown}")
        if len(candidates) == 1:
            self._check_arguments(call, candidates[0])
            return candidates[0]
        fits = [self._fit_arguments(call, candidate) for candidate in candidates]
        best = [candidate for candidate, found in zip(candidates, fits, strict=True) if found == max(fits)]
        if not any(fits):
            raise _no_match(call, candidates)
        if len(best) > 1:
            raise InvalidRequest(
                f"Ambiguous call to function {call.spelling} (can be matched by following signatures: "
                f"{', '.join(map(str, best))}): use type casts to disambiguate"
            )
        return best[0]

    def _fit_arguments(self, call: Call, function: Function) -> Fit:
        if len(call.arguments) != len(function.parameters):
            return Fit.NONE
        return min(map(self.fit, call.arguments, function.parameters), default=Fit.EXACT)

    def _check_arguments(self, call: Call, function: Function) -> None:
        if len(call.arguments) != len(function.parameters):
            raise InvalidRequest(
                f"Invalid number of arguments in call to function system.{function.name}: "
                f"{len(function.parameters)} required but {len(call.arguments)} provided"
            )
        for number, (argument, type) in enumerate(zip(call.arguments, function.parameters, strict=True)):
            if not self.fit(argument, type):
                raise InvalidRequest(
                    f"Type error: {argument} cannot be passed as argument {number} "
                    f"of function system.{function.name} of type {type.name}"
                )


def _parse(constant: Constant, receiver: Column | Receiver) -> bytes:
    kind, text = constant
    if kind not in receiver.type.literals:
        raise InvalidRequest(
            f'Invalid {kind} constant ({text}) for "{receiver.name}" of type {receiver.type.name}'
        )
    return receiver.type.parse(text[2:] if kind == "HEX" else text)


def _natural_type(constant: Constant) -> CqlType:
    """The type that a constant takes when it has the choice."""
    kind, text = constant
    if kind == "STRING":
        return ASCII if text.isascii() else TEXT
    if kind == "INTEGER":
        if parse_integer(text, 64) is None:
            return VARINT
        return BIGINT if parse_integer(text, 32) is None else INT
    if kind == "FLOAT":
        return DOUBLE if text[-1].isalpha() or _survives_as_double(text) else DECIMAL
    if kind == "UUID":
        return TIMEUUID if text[14] == "1" else UUID
    return {"BOOLEAN": BOOLEAN, "HEX": BLOB, "DURATION": DURATION}[kind]


def _survives_as_double(text: str) -> bool:
    exact = DECIMAL.decode(DECIMAL.parse(text))
    return exact == Decimal(repr(float(text)))


def _no_match(call: Call, candidates: Sequence[Function]) -> InvalidRequest:
    return InvalidRequest(
        f"Invalid call to function {call.spelling}, none of its type signatures match "
        f"(known type signatures: {', '.join(map(str, candidates))})"
    )
