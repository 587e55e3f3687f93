"""Compiles what a SELECT lists into functions that compute each column of the result."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from ringlab.cql.functions import Function
from ringlab.cql.parser import Constant
from ringlab.cql.plans import UNSET, Binding
from ringlab.cql.syntax import (
    Call,
    CellProperty,
    ColumnName,
    Expression,
    Parentheses,
    Selected,
    TypeHint,
    in_parentheses,
)
from ringlab.cql.terms import Receiver, Scope, is_multi_cell
from ringlab.model.cells import EXPIRING, LIVE, Row
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.results import ColumnSpec
from ringlab.model.schema import Column
from ringlab.model.types import CqlType
from ringlab.ring.token import split_key

Source = TypeVar("Source")
Selector = Callable[[Source, Binding], bytes | None]
KeyedRow = tuple[bytes, Row]  # With its partition's key.


class Selection:
    def __init__(self, scope: Scope, selected: list[Selected]) -> None:
        self.scope = scope
        self._column_selectors: dict[str, Selector[KeyedRow]] = {}
        selected = selected or [Selected(ColumnName(name), None) for name in scope.table.columns]
        self._expressions = [_count_constants_as_rows(each.expression) for each in selected]
        self._aliases = [each.alias for each in selected]
        for expression in self._expressions:
            scope.type_of(expression, selecting=True)  # Unknown names are refused before the WHERE is read.
        parts = [part for expression in self._expressions for part in _parts(expression)]
        self.has_aggregates = any(isinstance(part, Call) and not self.function(part).body for part in parts)
        self.columns_read = [part.name for part in parts if isinstance(part, ColumnName)]

    def result_columns(self) -> tuple[ColumnSpec, ...]:
        return tuple(
            self.scope.spec(alias or _name(expression), self._type(expression))
            for expression, alias in zip(self._expressions, self._aliases, strict=True)
        )

    def function(self, call: Call) -> Function:
        return self.scope.function(call, selecting=True)

    def compile_all(self, leaf: Callable[[Expression], Selector[Source]]) -> list[Selector[Source]]:
        return [self.compile(expression, self._type(expression), leaf) for expression in self._expressions]

    def compile(
        self, expression: Expression, type: CqlType, leaf: Callable[[Expression], Selector[Source]]
    ) -> Selector[Source]:
        """`leaf` compiles the parts that depend on data: columns, properties of cells, and aggregates."""
        match expression:
            case ColumnName() | CellProperty():
                return leaf(expression)
            case Call(_, _, arguments):
                function = self.function(expression)
                if not function.body:
                    return leaf(expression)
                selectors = [
                    self.compile(*each, leaf) for each in zip(arguments, function.parameters, strict=True)
                ]
                return lambda source, binding: function(
                    binding, [each(source, binding) for each in selectors]
                )
            case TypeHint(hint, operand):
                if not self.scope.fit(operand, hint):
                    raise InvalidRequest(
                        f"Cannot assign value {expression} to {expression} of type {hint.name}"
                    )
                return self.compile(operand, hint, leaf)
            case Parentheses([item]):
                return self.compile(item, type, leaf)
        term = self.scope.term(expression, Receiver("[selection]", type))

        def constant(_: Source, binding: Binding) -> bytes | None:
            if (value := term(binding)) is UNSET:
                raise InvalidRequest("Invalid unset value in selection clause")
            return value

        return constant

    def of_row(self, expression: Expression) -> Selector[KeyedRow]:
        """The leaf of selectors that read one row."""
        if not isinstance(expression, ColumnName | CellProperty):
            raise InvalidRequest("aggregate functions cannot be used as arguments of aggregate functions")
        column = self.scope.column(str(getattr(expression, "of", expression)))
        if isinstance(expression, CellProperty):
            return _cell_property(expression.function, column)
        # One selector a column, so that aggregates of the same column can share its values.
        return self._column_selectors.setdefault(
            column.name, _value(column, len(self.scope.table.partition_key))
        )

    def _type(self, expression: Expression) -> CqlType:
        if type := self.scope.type_of(expression, selecting=True):
            return type
        raise InvalidRequest(
            f"Cannot infer type for term {expression} in selection clause (try using a cast to force a type)"
        )


def _parts(expression: Expression) -> Iterator[Expression]:
    """The expression, and every one within it."""
    yield expression
    match expression:
        case Call(_, _, inner) | Parentheses(inner):
            for each in inner:
                yield from _parts(each)
        case TypeHint(_, operand):
            yield from _parts(operand)


def _name(expression: Expression) -> str:
    match expression:
        case Call(_, "count_rows"):
            return "count"
        case Call(_, name, arguments):
            return f"system.{name}{in_parentheses(map(_name, arguments))}"
        case TypeHint(type, operand):
            return f"({type.name}){_name(operand)}"
        case Parentheses(items):
            return in_parentheses(map(_name, items))
    return str(expression)


def _count_constants_as_rows(expression: Expression) -> Expression:
    """`count(1)` is another spelling of `count(*)`."""
    match expression:
        case Call(None | "system", "count", [Constant()]):
            return Call(None, "count_rows", [])
        case Call(keyspace, name, arguments):
            return Call(keyspace, name, list(map(_count_constants_as_rows, arguments)))
    return expression


def _value(column: Column, key_columns: int) -> Selector[KeyedRow]:
    name, position = column.name, column.position
    if column.kind == "clustering":
        return lambda source, _: source[1].clustering[position]
    if column.kind == "partition_key" and key_columns == 1:
        return lambda source, _: source[0]
    if column.kind == "partition_key":
        return lambda source, _: split_key(source[0], key_columns)[position]

    def value(source: KeyedRow, binding: Binding) -> bytes | None:
        cell = source[1].cells.get(name)
        return cell.value if cell is not None and (cell.kind == LIVE or cell.is_live(binding.now)) else None

    return value


def _cell_property(function: str, column: Column) -> Selector[KeyedRow]:
    name = column.name
    if column.kind != "regular":
        raise InvalidRequest(f"Cannot use selection function {function} on PRIMARY KEY part {name}")
    if is_multi_cell(column):
        raise Unsupported(f"{function}() of a collection")

    def writetime(source: KeyedRow, binding: Binding) -> bytes | None:
        cell = source[1].cells.get(name)
        return cell.timestamp.to_bytes(8, signed=True) if cell and cell.is_live(binding.now) else None

    def ttl(source: KeyedRow, binding: Binding) -> bytes | None:
        cell = source[1].cells.get(name)
        expiring = cell and cell.kind == EXPIRING and cell.is_live(binding.now)
        return (cell.dies_at - binding.now).to_bytes(4) if cell and expiring else None

    return ttl if function == "ttl" else writetime
