"""Compiles the list after SELECT into selectors: functions that each compute one column of the result."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from ringlab.cql.expressions.collection_literals import is_grouping, layout_of
from ringlab.cql.expressions.inference import Inference
from ringlab.cql.expressions.terms import Receiver, Scope, Term
from ringlab.cql.functions.signature import Function
from ringlab.cql.parse.parser import Constant
from ringlab.cql.parse.syntax import (
    CellProperty,
    ColumnName,
    ColumnPart,
    Container,
    Element,
    ElementRange,
    Expression,
    Field,
    FunctionCall,
    ListLiteral,
    MapLiteral,
    OperatorCall,
    Parentheses,
    Selected,
    SelectStatement,
    SetLiteral,
    TypeHint,
    children,
    in_parentheses,
    listed,
    parts,
)
from ringlab.cql.plans import UNSET, Binding, Value
from ringlab.cql.select.column_selectors import (
    Cells,
    KeyedRow,
    Selector,
    Source,
    cell_property,
    column_cells,
    column_value,
)
from ringlab.cql.select.result_rows import RowMaker, json_rows, plain_rows
from ringlab.model.cells import Cell
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import ColumnSpec
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import DURATION, TEXT, CqlType, ListOf, MapOf, SetOf, UserType

__all__ = ["KeyedRow", "Selection", "Selector"]

Leaf = Callable[[Expression], Selector[Source]]  # Compiles a part of a selector that reads data.
Locator = Callable[[Sequence[bytes | None], Binding], range]  # Finds the elements that a ColumnPart covers.


class Selection:
    """The list after SELECT, checked against the table.

    A selector reads from a *source*, which is a row or, with aggregates, a group's finished values.
    """

    def __init__(self, scope: Scope, statement: SelectStatement) -> None:
        self.scope = scope
        self.is_json = statement.json
        self._selected = statement.selected or [
            Selected(ColumnName(name), None) for name in scope.table.visible_columns
        ]
        self._inference = Inference(scope.table, scope.keyspace, selecting=True)
        self._column_selectors: dict[str, Selector[KeyedRow]] = {}
        self._terms: list[Term] = []  # Terms whose bound values `check` must validate.
        self.has_aggregates = False
        self.columns_read: list[str] = []
        # For each selector such as `m['k']` or `s[1..3]`, by its identity: its column, and its bounds.
        self._element_bounds: dict[int, tuple[str, list[Term]]] = {}
        for each in self._selected:  # An unknown name here is reported before any error in the WHERE.
            self._survey(each.expression)
        self.group_function = self._group_function(statement)

    def _group_function(self, statement: SelectStatement) -> Selector[KeyedRow] | None:
        if (call := statement.group_function) is None:
            return None
        calls = [part for part in parts(call) if isinstance(part, FunctionCall)]
        if not self.function(call).body:
            raise InvalidRequest(
                f"Aggregate functions are not supported within the GROUP BY clause, got: system.{call.name}"
            )
        if self.scope.column(name := statement.group_by[-1]).kind != "clustering":
            raise InvalidRequest(f"Group by functions are only supported on clustering columns, got {name}")
        for each in calls:  # The function must be monotonic, so that each group's rows are adjacent.
            varying = [any(isinstance(part, ColumnName) for part in parts(given)) for given in each.arguments]
            if any(varying[1:]) or (any(varying) and not self.function(each).monotonic):
                raise InvalidRequest(
                    "Only monotonic functions are supported in the GROUP BY clause. "
                    f"Got: {self.function(each).spelled(varying)} "
                )
        group = self.compile(call, self.function(call).result, self.of_row)
        if self.scope.column(name).mask is None:
            return group
        # Cassandra groups by the masked values, whoever asks.
        return lambda row, binding: group(
            row, replace(binding, masks=binding.settings.dynamic_data_masking_enabled)
        )

    def _survey(self, expression: Expression) -> None:
        """Records which columns the expression reads, and whether it has an aggregate."""
        match expression:
            case ColumnName(name):
                self.columns_read.append(self.scope.column(name).name)
            case MapLiteral(keys, values):
                for key in keys:  # A key that is not a column may be a field of a user-defined type.
                    if not isinstance(key, ColumnName) or key.name in self.scope.table.columns:
                        self._survey(key)
                for value in values:
                    self._survey(value)
            case Element(of) | ElementRange(of):
                self._survey(of)
            case _:
                for child in children(expression):
                    self._survey(child)
        if isinstance(expression, FunctionCall) and not self.function(expression).body:
            self.has_aggregates = True

    def result_columns(self) -> tuple[ColumnSpec, ...]:
        columns = self._columns
        return (self.scope.spec("[json]", TEXT),) if self.is_json else columns

    def element_bounds(self) -> dict[str, list[list[Term]]]:
        """Returns, by name, the bounds in each collection of which only some elements are selected."""
        found: dict[str, list[list[Term]]] = {}
        for name, bounds in self._element_bounds.values():
            found.setdefault(name, []).append(bounds)
        return {name: each for name, each in found.items() if len(each) == self.columns_read.count(name)}

    @cached_property
    def _columns(self) -> tuple[ColumnSpec, ...]:
        return tuple(
            self.scope.spec(
                each.alias or self._name(each.expression), self._inference.required_type(each.expression)
            )
            for each in self._selected
        )

    def function(self, call: FunctionCall) -> Function:
        return self._inference.function(call)

    def check(self, binding: Binding) -> None:
        """Refuses bad bound values, even if no row is found."""
        for term in self._terms:
            term(binding)

    def compile_all(self, leaf: Leaf[Source]) -> list[Selector[Source]]:
        """Returns a selector for each item of the list. SELECT JSON then joins their values."""
        return [
            self.compile(each.expression, column.type, leaf)
            for each, column in zip(self._selected, self._columns, strict=True)
        ]

    def row_maker(self) -> RowMaker:
        return json_rows(self._columns) if self.is_json else plain_rows

    def name_lengths(self) -> int:
        return sum(len(column.name) for column in self._columns)

    def stored_column(self, expression: Expression) -> ColumnMetadata | None:
        """Returns the column if the expression is just a column, with no mask and not of several cells."""
        column = self.scope.column(expression.name) if isinstance(expression, ColumnName) else None
        return column if column and not (column.type.multi_cell or column.mask) else None

    def stored_columns(self) -> list[ColumnMetadata | None]:
        """Returns the `stored_column` of each item of the list."""
        return [self.stored_column(each.expression) for each in self._selected]

    def compile(self, expression: Expression, type: CqlType, leaf: Leaf[Source]) -> Selector[Source]:
        """Compiles one selector. `leaf` compiles its columns, write times, TTLs and aggregates."""
        match expression:
            case ColumnName() | CellProperty():
                return leaf(expression)
            case FunctionCall(_, _, arguments):
                function = self.function(expression)
                if not function.body:
                    return leaf(expression)
                selectors = [
                    self.compile(*each, leaf) for each in zip(arguments, function.parameters, strict=True)
                ]
                return lambda source, binding: function(
                    binding, [each(source, binding) for each in selectors]
                )
            case TypeHint(_, operand):
                hint = self._inference.required_type(expression)
                if not self._inference.fit(operand, hint):
                    raise InvalidRequest(
                        f"Cannot assign value {expression} to {expression} of type {hint.name}"
                    )
                return self.compile(operand, hint, leaf)
            case Parentheses([item]) if is_grouping(expression, type):
                return self.compile(item, type, leaf)
            case ListLiteral(items) if all(
                isinstance(each, Constant) for each in items
            ) and self.scope.would_lift(expression):
                pass  # It is a vector of a search, which is compiled as one term.
            case Parentheses() | ListLiteral() | SetLiteral() | MapLiteral():
                return self._container(expression, type, leaf)
            case Field() | Element() | ElementRange():
                return self._part(expression, leaf)
        term = self._term(
            expression, Receiver("[selection]", type), {UNSET: "Invalid unset value in selection clause"}
        )
        return lambda _, binding: value if (value := term(binding)) is not UNSET else None

    def _term(self, expression: Expression, receiver: Receiver, refusals: dict[Value, str]) -> Term:
        term = self.scope.term(expression, receiver)

        def checked(binding: Binding) -> Value:
            value = term(binding)
            if not isinstance(value, bytes) and value in refusals:
                raise InvalidRequest(refusals[value])
            return value

        if not isinstance(expression, Constant):
            self._terms.append(checked)
        return checked

    def _container(self, literal: Container, type: CqlType, leaf: Leaf[Source]) -> Selector[Source]:
        if isinstance(type, SetOf | MapOf) and type.parameters[0] is DURATION:
            place = "inside sets" if isinstance(type, SetOf) else "as map keys"
            raise InvalidRequest(f"Durations are not allowed {place}: {type.name}")
        layout = layout_of(literal, Receiver("[selection]", type), selecting=True)
        selectors = []
        for expression, receiver, _ in layout.slots:
            # Cassandra would return a value of the wrong type, which no driver could decode.
            if self._inference.type_of(expression) and not self._inference.fit(expression, receiver.type):
                raise InvalidRequest(
                    f"Invalid {layout.kind} literal {literal}: "
                    f"{expression} is not of type {receiver.type.name}"
                )
            selectors.append(self.compile(expression, receiver.type, leaf))
        pack = type.pack if isinstance(type, ListOf) else layout.pack  # A selected list may hold nulls.
        return lambda source, binding: pack([each(source, binding) for each in selectors])

    def _part(self, part: ColumnPart, leaf: Leaf[Source]) -> Selector[Source]:
        self._inference.required_type(part)
        type = self._inference.whole_type(part)
        assert isinstance(type, UserType | SetOf | MapOf)
        whole, locate = self.compile(part.of, type, leaf), self._locator(part, type)
        width = 2 if isinstance(type, MapOf) else 1

        def select(source: Source, binding: Binding) -> bytes | None:
            if not (value := whole(source, binding)):
                return None
            elements = type.unpack(value)
            found = locate(elements, binding)
            if not isinstance(part, ElementRange):
                return elements[(found.start + 1) * width - 1] if found else None
            return (
                type.pack(elements[found.start * width : found.stop * width])
                if found or not type.multi_cell
                else None
            )

        return select

    def _locator(self, part: ColumnPart, type: UserType | SetOf | MapOf) -> Locator:
        if isinstance(type, UserType):
            assert isinstance(part, Field)
            number = list(type.fields).index(part.name)
            return lambda *_: range(number, number + 1)
        name, width = self._name(part.of), len(type.parameters)
        receiver = Receiver(f"{'key' if width == 2 else 'value'}({name})", type.parameters[0])
        if isinstance(part, Element):
            refusals: dict[Value, str] = {
                None: f"Invalid null value for element selection on {name}",
                UNSET: f"Invalid unset value for element selection on {name}",
            }
            bounds = [self._term(part.key, receiver, refusals)]
        else:
            assert isinstance(part, ElementRange)
            refusals = {None: f"Invalid null value for slice selection on {name}"}
            bounds = [
                (lambda _: UNSET) if bound is None else self._term(bound, receiver, refusals)
                for bound in (part.first, part.last)
            ]

        if type.multi_cell and isinstance(part.of, ColumnName):
            self._element_bounds[id(part)] = self.scope.column(part.of.name).name, bounds

        def order(key: bytes | None) -> bytes:
            return receiver.type.sort_key(key or b"")

        def locate(elements: Sequence[bytes | None], binding: Binding) -> range:
            keys, values = elements[::width], [bound(binding) for bound in bounds]
            first, last = values[0], values[-1]
            start = 0 if first is UNSET else bisect_left(keys, order(first), key=order)
            return range(start, len(keys) if last is UNSET else bisect_right(keys, order(last), key=order))

        return locate

    def of_row(self, expression: Expression) -> Selector[KeyedRow]:
        """Compiles a column, write time or TTL to read from one row. This is the `leaf` for plain rows."""
        if isinstance(expression, CellProperty):
            as_list = isinstance(self._inference.required_type(expression), ListOf)
            return cell_property(
                expression.function, self._cells(expression.function, expression.of), as_list
            )
        if not isinstance(expression, ColumnName):
            raise InvalidRequest("aggregate functions cannot be used as arguments of aggregate functions")
        column = self.scope.column(expression.name)
        # Each column has a single selector, so that aggregates of the same column can share its values.
        return self._column_selectors.setdefault(
            column.name, column_value(column, len(self.scope.table.partition_key))
        )

    def _cells(self, function: str, of: Expression) -> Cells:
        """Compiles a function that returns the cells of a column, or of a part of one."""
        if isinstance(of, ColumnName):
            column = self.scope.column(of.name)
            if column.kind in ("partition_key", "clustering"):
                raise InvalidRequest(
                    f"Cannot use selection function {function} on PRIMARY KEY part {of.name}"
                )
            return column_cells(column)
        assert isinstance(of, ColumnPart)
        type = self._inference.whole_type(of)
        assert isinstance(type, UserType | SetOf | MapOf)
        cells_of, locate = self._cells(function, of.of), self._locator(of, type)
        whole = self.compile(of.of, type, self.of_row)

        def cells(source: KeyedRow, binding: Binding) -> Sequence[Cell | None]:
            value = whole(source, binding)
            elements = type.unpack(value) if value else []
            found = locate(elements, binding)
            if all(element is None for element in elements[found.start : found.stop]):
                return []
            held = cells_of(source, binding)
            return held[found.start : found.stop] if type.multi_cell else held

        return cells

    def _name(self, expression: Expression) -> str:
        """Returns the name that Cassandra gives to a column of the result that has no alias."""
        name = self._name
        match expression:
            case OperatorCall(_, operator, operands):
                return (
                    f"-{name(operands[0])}"
                    if len(operands) == 1
                    else f" {operator} ".join(map(name, operands))
                )
            case FunctionCall(_, "count_rows"):
                return "count"
            case FunctionCall(_, function, [operand]) if function.startswith("cast_as_"):
                needless = not self.function(expression).name
                return (
                    name(operand)
                    if needless
                    else f"cast({name(operand)} as {function.removeprefix('cast_as_')})"
                )
            case FunctionCall(_, function, arguments):
                return f"system.{function}{in_parentheses(map(name, arguments))}"
            case TypeHint(type, operand):
                return f"({self._inference.spelled(type)}){name(operand)}"
            case Parentheses(items):
                return in_parentheses(map(name, items))
            case ListLiteral(items):
                return f"[{listed(map(name, items))}]"
            case SetLiteral(items):
                return f"{{{listed(map(name, items))}}}"
            case MapLiteral(keys, values):
                return f"{{{listed(map('{}: {}'.format, map(name, keys), map(name, values)))}}}"
            case Field(of) | Element(of) | ElementRange(of):
                return name(of) + str(expression).removeprefix(str(of))
        return str(expression)
