"""Compiles each term of a statement to a function that takes a Binding and returns the term's bytes."""

from collections.abc import Callable, Sequence
from functools import partial

from ringlab.cql.expressions.collection_literals import LiteralLayout, Receiver, is_grouping, layout_of
from ringlab.cql.expressions.inference import Inference, column_of
from ringlab.cql.expressions.lifting import Compiler, LiftedTerms
from ringlab.cql.functions.signature import fit
from ringlab.cql.parse.parser import Constant
from ringlab.cql.parse.syntax import (
    Container,
    Expression,
    FunctionCall,
    Marker,
    Null,
    OperatorCall,
    Parentheses,
    TypeHint,
)
from ringlab.cql.plans import UNSET, Binding, Plan, Term, Value
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import ColumnSpec
from ringlab.model.schema.tables import ColumnMetadata, Keyspace, Table
from ringlab.model.types import BLOB, COUNTER, TINYINT, Collection, CqlType, TupleOf, UserType
from ringlab.model.types.collections import InValues

__all__ = ["BoundCollection", "Receiver", "Scope", "Term"]


class _Fixed:
    """A term whose value is known when the statement is planned."""

    __slots__ = ("value",)

    def __init__(self, value: bytes | None) -> None:
        self.value = value

    def __call__(self, _: Binding) -> Value:
        return self.value


class BoundCollection:
    """The marker of a collection that has a cell for each element."""

    __slots__ = ("_index", "_type")

    def __init__(self, index: int, type: Collection) -> None:
        self._index = index
        self._type = type

    def __call__(self, binding: Binding) -> Value:
        value = binding.values[self._index]
        return value if value is None or value is UNSET else self._type.accept(value)

    def elements(self, binding: Binding) -> list[bytes] | Value:
        """Returns the value unpacked, as a write needs it, unless it is null or unset."""
        value = binding.values[self._index]
        return value if value is None or value is UNSET else self._type.accepted_elements(value)


class Scope:
    """The table that a statement's names refer to. It compiles terms, and collects their bind variables."""

    def __init__(
        self,
        table: Table,
        keyspace: Keyspace,
        owner: tuple[str, str] | None = None,
        lifted: LiftedTerms | None = None,
    ) -> None:
        self._lifted = lifted
        self.table = table
        self.keyspace = keyspace
        self._inference = Inference(table, keyspace, selecting=False)
        self._owner = owner or (table.keyspace, table.name)  # Reported as the variables' table.
        self._variables: dict[int, ColumnSpec] = {}
        self._tables = {table.id: table}
        self._routing: dict[int, int] = {}  # Maps each partition key column's position to its last marker.

    def for_batch_member(self, table: Table, keyspace: Keyspace) -> "Scope":
        """Returns a scope for one statement of this batch. The two share their variables and tables."""
        scope = Scope(table, keyspace, lifted=self._lifted)
        scope._variables, scope._tables = self._variables, self._tables
        self._tables[table.id] = table
        if table is self.table:
            scope._routing = self._routing
        return scope

    def declare(self, plan: Plan) -> None:
        """Records the tables and the variables on the plan. Call it after all terms are compiled."""
        plan.tables = tuple(self._tables.values())
        plan.variables = tuple(self._variables[index] for index in range(len(self._variables)))
        if len(self._tables) == 1 and len(self._routing) == len(self.table.partition_key):
            plan.partition_key_indexes = tuple(self._routing[position] for position in sorted(self._routing))

    def spec(self, name: str, type: CqlType) -> ColumnSpec:
        return ColumnSpec(*self._owner, name, type)

    def column(self, name: str) -> ColumnMetadata:
        return column_of(self.table, name)

    def _fits(self, expression: Expression, type: CqlType) -> bool:
        return bool(self._inference.fit(expression, type))

    def term(self, expression: Expression, receiver: ColumnMetadata | Receiver) -> Term:
        """Compiles a term. Its values will be valid for the receiver's type, with sets and maps sorted."""
        lifted = self.lift(expression, partial(self.term_without_markers, receiver), receiver.type)
        return lifted or self._term(expression, receiver)

    def lift(self, expression: Expression, compile: Compiler, type: CqlType | None = None) -> Term | None:
        """Lifts a term out of the plan, if the plan is to be shared and the term can be lifted."""
        return self._lifted.lift(expression, compile, type) if self._lifted else None

    def would_lift(self, expression: Expression) -> bool:
        return bool(self._lifted and self._lifted.would_lift(expression))

    def term_without_markers(self, receiver: ColumnMetadata | Receiver, expression: Expression) -> Term:
        """Compiles a term without lifting it, and leaves nothing of it in this scope's caches."""
        if isinstance(expression, Constant):
            return _constant(expression, receiver)
        return Scope(self.table, self.keyspace)._term(expression, receiver)

    def _term(self, expression: Expression, receiver: ColumnMetadata | Receiver) -> Term:
        match expression:
            case Constant():
                return _constant(expression, receiver)
            case Null():
                if receiver.type is COUNTER:
                    raise InvalidRequest("Invalid null value for counter increment/decrement")
                return _Fixed(None)
            case Marker():
                return self._marker(expression, receiver)
            case FunctionCall():
                return self._call(expression, receiver)
            case TypeHint(hint, operand):
                type, hint = self._inference.required_type(expression), self._inference.spelled(hint)
                if not self._fits(operand, type):
                    raise InvalidRequest(f"Cannot cast value {operand} to type {hint}")
                if not self._fits(expression, receiver.type):
                    raise InvalidRequest(
                        f"Cannot assign value ({hint}){operand} "
                        f"to {receiver.name} of type {receiver.type.name}"
                    )
                return self._term(operand, receiver)
            case Parentheses([item]) if is_grouping(expression, receiver.type):
                return self._term(item, receiver)
        assert isinstance(expression, Container)
        return self._container(layout_of(expression, receiver, selecting=False), receiver)

    def _container(self, layout: LiteralLayout, receiver: ColumnMetadata | Receiver) -> Term:
        type, invalid = receiver.type, f"Invalid {layout.kind} literal for {receiver.name}"
        for expression, target, label in layout.slots:
            if not self._fits(expression, target.type):
                shown = label if " " in label else f"{label or 'value'} {expression}"
                raise InvalidRequest(f"{invalid}: {shown} is not of type {target.type.name}")
        markers = len(self._variables)
        terms = [self._term(slot.expression, slot.receiver) for slot in layout.slots]
        if isinstance(type, Collection) and len(self._variables) > markers:
            raise InvalidRequest(f"{invalid}: bind variables are not supported inside collection literals")
        fixed = [term.value for term in terms if isinstance(term, _Fixed)]
        if len(fixed) == len(terms):
            return _Fixed(layout.pack(fixed))

        def packed(binding: Binding) -> Value:
            values: list[bytes | None] = []
            for number, term in enumerate(terms):
                if (value := term(binding)) is UNSET:
                    _check_unset(layout, number, type)
                    value = None
                values.append(value)
            return layout.pack(values)

        return packed

    def fields(
        self, marker: Marker, columns: Sequence[ColumnMetadata]
    ) -> Callable[[Binding], Sequence[Value]]:
        """Compiles a marker that stands for a whole tuple, as in `(a, b) > ?`."""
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
        self, marker: Marker, columns: Sequence[ColumnMetadata], on_tuple: bool
    ) -> Callable[[Binding], list[Sequence[Value]]]:
        """Compiles the marker of `IN ?`. Each choice has one value for each of `columns`."""
        name = f"in({','.join(column.name for column in columns)})"
        tuple_type = TupleOf(*(column.type for column in columns))
        type = InValues(tuple_type if on_tuple else columns[0].type)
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

    def _marker(self, marker: Marker, receiver: ColumnMetadata | Receiver) -> Term:
        index, type = marker.index, receiver.type
        self._variables[index] = self.spec(marker.name or receiver.name, type)
        if isinstance(receiver, ColumnMetadata) and receiver.kind == "partition_key":
            self._routing[receiver.position] = index
        if isinstance(type, Collection) and type.multi_cell:
            return BoundCollection(index, type)
        # Cassandra wraps a descending column's type, misses that it is a collection, and so does not sort it.
        as_sent = isinstance(receiver, ColumnMetadata) and receiver.descending
        validate, accept = type.validate, None if as_sent or not type.parameters else type.accept

        def bound(binding: Binding) -> Value:
            value = binding.values[index]
            if value is None or value is UNSET:
                return value
            if accept:
                return accept(value)
            validate(value)
            return value

        return bound

    def _call(self, call: FunctionCall, receiver: ColumnMetadata | Receiver) -> Term:
        function = self._inference.function(call, receiver.type)
        if not function.body:
            raise InvalidRequest("Aggregation function are not supported in the where clause")
        if not fit(function.result, receiver.type) or receiver.type.multi_cell > function.result.multi_cell:
            binary = isinstance(call, OperatorCall) and len(call.arguments) == 2
            what = f"operation {call.name}" if binary else f"function system.{function.name}"
            raise InvalidRequest(
                f"Type error: cannot assign result of {what} "
                f"(type {function.result.name}) to {receiver.name} (type {receiver.type.name})"
            )
        terms = [
            self._term(call.arguments[number], Receiver(f"arg{number}(system.{function.name})", type))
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


def _check_unset(layout: LiteralLayout, number: int, type: CqlType) -> None:
    """Refuses an unset value inside a tuple or a frozen user-defined type."""
    if layout.kind == "tuple":
        raise InvalidRequest(f"Invalid unset value for tuple field number {number}")
    if isinstance(type, UserType) and not type.multi_cell:
        field = layout.slots[number].label.removeprefix("field ")
        raise InvalidRequest(f"Invalid unset value for field '{field}' of user defined type {type.type_name}")


def _constant(constant: Constant, receiver: ColumnMetadata | Receiver) -> Term:
    kind, text, type = constant.kind, constant.text, receiver.type
    if kind == "HEX" and (type is TINYINT or isinstance(type, TupleOf)):
        # For these types, Cassandra accepts a blob literal as the value's raw bytes.
        return _refused_when_used(type, BLOB.parse(text[2:]))
    if kind not in type.literals:
        raise InvalidRequest(f'Invalid {kind} constant ({text}) for "{receiver.name}" of type {type.name}')
    if type.parameters and isinstance(type, TupleOf):
        return _refused_when_used(type, type.parse_unchecked(text))
    return _Fixed(type.parse(text[2:] if kind == "HEX" else text))


def _refused_when_used(type: CqlType, value: bytes) -> Term:
    """Cassandra does not check such bytes while it prepares, so other mistakes are reported first."""

    def checked(_: Binding) -> Value:
        type.validate(value)
        return value

    try:
        type.validate(value)
    except InvalidRequest:
        return checked
    return _Fixed(value)
