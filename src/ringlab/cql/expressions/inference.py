"""Finds the type of each expression, and the overload that each function call means.

Cassandra has two sets of rules. A selector is typed bottom-up, from its columns and arguments. A term is
typed top-down, from its receiver, so the expected type also helps to choose among overloads.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal

from msgspec.structs import replace

from ringlab.cql.expressions.collection_literals import Receiver, is_grouping, layout_of
from ringlab.cql.functions import functions_for, operators
from ringlab.cql.functions.signature import CallSite, Fit, Function, fit
from ringlab.cql.parse.parser import Constant, QualifiedName
from ringlab.cql.parse.syntax import (
    Cast,
    CellProperty,
    ColumnName,
    Container,
    Element,
    ElementRange,
    Expression,
    Field,
    FunctionCall,
    ListLiteral,
    MapLiteral,
    Marker,
    Null,
    OperatorCall,
    Parentheses,
    SetLiteral,
    TypeHint,
    parts,
)
from ringlab.cql.parse.type_names import WrittenType, resolve_type, within_limits
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMetadata, Keyspace, Table
from ringlab.model.types import (
    ASCII,
    BIGINT,
    BLOB,
    BOOLEAN,
    COUNTER,
    DECIMAL,
    DOUBLE,
    DURATION,
    INT,
    TEXT,
    TIMEUUID,
    TINYINT,
    UUID,
    VARINT,
    Collection,
    CqlType,
    ListOf,
    MapOf,
    SetOf,
    TupleOf,
    UserType,
    VectorOf,
)
from ringlab.model.types.names import identifier
from ringlab.model.types.numbers import parse_integer


def column_of(table: Table, name: str) -> ColumnMetadata:
    if name not in table.visible_columns:
        raise InvalidRequest(f"Undefined column name {identifier(name)} in table {table.cql_name}")
    return table.columns[name]


class Inference:
    """Infers types within one statement. `selecting` chooses the rules for selectors over those for terms."""

    def __init__(self, table: Table, keyspace: Keyspace, selecting: bool) -> None:
        self._table = table
        self._keyspace = keyspace
        self._selecting = selecting
        # Without these caches, a nested expression would be typed again for each overload of each outer call.
        self._functions: dict[tuple[FunctionCall, CqlType | None], Function | str] = {}
        self._types: dict[Expression, CqlType | None] = {}

    def type_of(self, expression: Expression) -> CqlType | None:
        """Returns the type, or None if it depends on the receiver, as that of a constant or marker does."""
        if isinstance(expression, Constant):
            return None
        if expression not in self._types:
            self._types[expression] = self._infer(expression)
        return self._types[expression]

    def required_type(self, selector: Expression) -> CqlType:
        if type := self.type_of(selector):
            return type
        raise InvalidRequest(
            f"Cannot infer type for term {selector} in selection clause (try using a cast to force a type)"
        )

    def whole_type(self, part: Field | Element | ElementRange) -> CqlType:
        """Returns the type of the value that a field, element or slice is taken from."""
        match part:
            case Field(Parentheses([only])):
                return self.required_type(only)
        return self.required_type(part.of)

    def spelled(self, hint: WrittenType) -> WrittenType:
        """Adds the keyspace to each user-defined type in the hint, as Cassandra does when it prints one."""
        name = hint.name and QualifiedName(hint.name.keyspace or self._keyspace.name, hint.name.name)
        return replace(hint, name=name, parameters=tuple(map(self.spelled, hint.parameters)))

    def _infer(self, expression: Expression) -> CqlType | None:
        match expression:
            case ColumnName(name):
                return column_of(self._table, name).type
            case CellProperty(function, of):
                type = INT if function == "ttl" else BIGINT
                return (
                    ListOf(type, frozen=True)
                    if self.required_type(of).multi_cell and function != "maxwritetime"
                    else type
                )
            case FunctionCall():
                found = self._look_up(expression, None)
                if isinstance(found, str) and self._selecting:
                    raise InvalidRequest(found)
                return None if isinstance(found, str) else found.result
            case TypeHint(hint):
                hinted = resolve_type(hint, self._keyspace)
                return hinted.frozen() if self._selecting else hinted
            case Field() | Element() | ElementRange():
                return _type_of_part(expression, self.whole_type(expression))
            case Parentheses() | ListLiteral() | SetLiteral():
                return self._container_type(expression, self.type_of, lambda types: types[0])
        return None

    def _likely_type(self, expression: Expression) -> CqlType | None:
        """Types an argument of a generic function. Here a constant gets its natural type instead of None."""
        if isinstance(expression, Constant):
            return _natural_type(expression)
        if isinstance(expression, Container) and (self._selecting or not isinstance(expression, Parentheses)):
            return self._container_type(expression, self._likely_type, _common_type)
        return self.type_of(expression)

    def _container_type(
        self,
        literal: Container,
        type_of: Callable[[Expression], CqlType | None],
        choose: Callable[[list[CqlType]], CqlType | None],
    ) -> CqlType | None:
        def known(items: list[Expression]) -> list[CqlType]:
            return [type.frozen() for type in map(type_of, items) if type]

        def shared(items: list[Expression]) -> CqlType | None:
            types = known(items)
            return choose(list(dict.fromkeys(types))) if types else None

        match literal:
            case Parentheses(items) if len(items) > 1:
                types = known(items)
                return within_limits(TupleOf(*types)) if len(types) == len(items) else None
            case ListLiteral(items) if self._selecting:
                element = shared(items)
                return element and ListOf(element, frozen=True)
            case SetLiteral(items):
                element = shared(items)
                return element and SetOf(element, frozen=True)
            case MapLiteral(keys, values) if not self._selecting and not isinstance(keys[0], ColumnName):
                key, value = shared(keys), shared(values)
                return MapOf(key, value, frozen=True) if key and value else None
        return None

    def fit(self, expression: Expression, wanted: CqlType) -> Fit:
        """Returns how well the expression fits the wanted type: exactly, weakly or not at all."""
        match expression:
            case Constant():
                if expression.kind not in wanted.literals:
                    return Fit.EXACT if expression.kind == "HEX" and wanted is TINYINT else Fit.NONE
                return Fit.EXACT if _natural_type(expression) is wanted else Fit.WEAK
            case Null():
                return Fit.NONE if wanted is COUNTER else Fit.WEAK
            case Marker():
                return Fit.WEAK
            case Parentheses([item]) if is_grouping(expression, wanted):
                return self.fit(item, wanted)
            case Parentheses() | ListLiteral() | SetLiteral() | MapLiteral():
                return self._fit_container(expression, wanted)
            case TypeHint() if not self._selecting and wanted is not BLOB:
                hinted = self.required_type(expression)
                return fit(hinted, wanted) if hinted.multi_cell == wanted.multi_cell else Fit.NONE
            case FunctionCall() if not self._selecting:
                found = self._look_up(expression, wanted)
                if isinstance(found, str) or found.generic:
                    return Fit.WEAK  # Any error is raised later, when the call is compiled.
                return fit(found.result, wanted)
        return fit(self.required_type(expression), wanted)

    def _fit_container(self, literal: Container, wanted: CqlType) -> Fit:
        if self._selecting and isinstance(literal, ListLiteral) and isinstance(wanted, VectorOf):
            return min([self.fit(item, wanted.element) for item in literal.items], default=Fit.WEAK)
        try:
            layout = layout_of(literal, Receiver("", wanted), self._selecting)
        except InvalidRequest as error:
            if isinstance(literal, ListLiteral) and not isinstance(wanted, VectorOf) and not self._selecting:
                raise
            unknown_field = isinstance(wanted, UserType) and str(error).startswith("Unknown field")
            # An unknown field passes here, so that it gets its own error later.
            return Fit.WEAK if unknown_field else Fit.NONE
        best = Fit.WEAK if isinstance(wanted, TupleOf | UserType) or not layout.slots else Fit.EXACT
        for slot in layout.slots:
            best = min(best, self.fit(slot.expression, slot.receiver.type))
        return best

    def function(self, call: FunctionCall, wanted: CqlType | None = None) -> Function:
        found = self._look_up(call, wanted)
        if isinstance(found, str):
            raise InvalidRequest(found)
        return found

    def _look_up(self, call: FunctionCall, wanted: CqlType | None) -> Function | str:
        """Returns the function that the call means, or the error message if there is none."""
        if (call, wanted) not in self._functions:
            try:
                self._functions[call, wanted] = self._resolve(call, wanted)
            except InvalidRequest as error:
                self._functions[call, wanted] = str(error)
        return self._functions[call, wanted]

    def _resolve(self, call: FunctionCall, wanted: CqlType | None) -> Function:
        """Chooses the first overload that all arguments fit exactly, or else among those that fit weakly."""
        if self._selecting:
            for argument in call.arguments:
                self.type_of(argument)
        if isinstance(call, Cast) and self._selecting:
            (operand,) = call.arguments
            if self.required_type(operand) is call.type and not self._is_descending(operand):
                return Function("", (call.type,), call.type, lambda _, value: value)
        candidates = self._candidates(call, wanted)
        if not candidates:
            if isinstance(call, Cast) and self._selecting:
                subject = next(
                    (part for part in parts(call) if isinstance(part, ColumnName)), call.arguments[0]
                )
                raise InvalidRequest(f"{subject} cannot be cast to {call.type_name}")
            shown = f"'{call.spelling}'" if self._selecting else f"{call.spelling} called"
            raise InvalidRequest(f"Unknown function {shown}")
        if len(candidates) == 1:
            self._check_arguments(call, candidates[0])
            return candidates[0]

        fits: dict[tuple[int, CqlType], Fit] = {}
        weak = []
        for candidate in candidates:
            if len(candidate.parameters) != len(call.arguments):
                continue
            if wanted and not fit(candidate.result, wanted):
                continue
            worst = Fit.EXACT
            for parameter in enumerate(candidate.parameters):
                if parameter not in fits:
                    fits[parameter] = self.fit(call.arguments[parameter[0]], parameter[1])
                worst = min(worst, fits[parameter])
            if worst is Fit.EXACT:
                return candidate
            if worst is Fit.WEAK:
                weak.append(candidate)
        return _choose(call, weak, candidates, wanted)

    def _candidates(self, call: FunctionCall, wanted: CqlType | None) -> Sequence[Function]:
        if isinstance(call, OperatorCall):
            return operators(call.name, len(call.arguments))
        if call.keyspace not in (None, "system"):
            return []
        return functions_for(
            CallSite(call, self._table, wanted, self._selecting, self._likely_type, self._is_descending)
        )

    def _is_descending(self, expression: Expression) -> bool:
        """Cassandra wraps a descending column's type in ReversedType, which some functions do not unwrap."""
        return isinstance(expression, ColumnName) and column_of(self._table, expression.name).descending

    def _check_arguments(self, call: FunctionCall, function: Function) -> None:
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


def _choose(
    call: FunctionCall, weak: list[Function], candidates: Sequence[Function], wanted: CqlType | None
) -> Function:
    """Chooses among the overloads that the arguments fit only weakly, or raises Cassandra's error."""
    if len(weak) == 1:
        return weak[0]
    if isinstance(call, OperatorCall) and len(call.arguments) == 2:
        left, right = call.arguments
        if not weak:
            raise InvalidRequest(f"the '{call.name}' operation is not supported between {left} and {right}")
        if not isinstance(left, Marker) and not isinstance(right, Marker):
            for function in weak:
                if function.parameters == (wanted, wanted):
                    return function
        raise InvalidRequest(
            f"Ambiguous '{call.name}' operation with args {left} and {right}: "
            "use type hint to disambiguate, example '(int) ?'"
        )
    name = "system._negate" if isinstance(call, OperatorCall) else call.spelling
    if not weak:
        raise InvalidRequest(
            f"Invalid call to function {name}, none of its type signatures match "
            f"(known type signatures: {', '.join(map(str, candidates))})"
        )
    if isinstance(call, OperatorCall):
        raise InvalidRequest("Ambiguous negation: use type casts to disambiguate")
    raise InvalidRequest(
        f"Ambiguous call to function {name} (can be matched by following signatures: "
        f"{', '.join(map(str, weak))}): use type casts to disambiguate"
    )


def _type_of_part(part: Field | Element | ElementRange, whole: CqlType) -> CqlType:
    if isinstance(part, Field):
        if not isinstance(whole, UserType):
            raise InvalidRequest(
                f"Invalid field selection: {part.of} of type {whole.name} is not a user type"
            )
        if part.name not in whole.fields:
            raise InvalidRequest(f"{part.of} of type {whole.name} has no field {part.name}")
        return whole.fields[part.name]
    kind, verb = ("element", "is of") if isinstance(part, Element) else ("slice", "of")
    if not isinstance(whole, Collection):
        raise InvalidRequest(
            f"Invalid {kind} selection: {part.of} {verb} type {whole.name} is not a collection"
        )
    if isinstance(whole, ListOf):
        raise InvalidRequest(
            f"{kind.title()} selection is only allowed on sets and maps, but {part.of} is a list"
        )
    return whole.parameters[-1] if isinstance(part, Element) else whole


def _common_type(types: list[CqlType]) -> CqlType | None:
    return next((type for type in types if all(fit(other, type) for other in types)), None)


def _natural_type(constant: Constant) -> CqlType:
    """Returns the type that a constant has when no receiver decides it."""
    kind, text = constant.kind, constant.text
    if kind == "STRING":
        return ASCII if text.isascii() else TEXT
    if kind == "INTEGER":
        if parse_integer(text, 32) is not None:
            return INT
        return VARINT if parse_integer(text, 64) is None else BIGINT
    if kind == "FLOAT":
        return DOUBLE if text[-1].isalpha() or _survives_as_double(text) else DECIMAL
    if kind == "UUID":
        return TIMEUUID if text[14] == "1" else UUID
    return {"BOOLEAN": BOOLEAN, "HEX": BLOB, "DURATION": DURATION}[kind]


def _survives_as_double(text: str) -> bool:
    shortest = repr(float(text))
    return shortest == text or DECIMAL.decode(DECIMAL.parse(text)) == Decimal(shortest)
