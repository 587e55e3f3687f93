"""Checks one relation of a WHERE against the schema, and merges two that restrict the same column."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, cast

from msgspec import Struct

from ringlab.cql.expressions.receivers import (
    contained_receiver,
    holder_of_durations,
    key_receiver,
    value_receiver,
)
from ringlab.cql.expressions.terms import Receiver, Scope, Term
from ringlab.cql.parse.syntax import Expression, Marker, Parentheses, Relation
from ringlab.cql.plans import Binding, Value
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import Operator
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import BIGINT, BLOB, ListOf, MapOf, UserType

Comparison = Literal["<", "<=", ">", ">="]
TupleTerm = Callable[[Binding], Sequence[Value]]  # A value for each column of a relation.


class Equality(Struct, frozen=True, eq=False):
    """A restriction by = or IN, of one column or a tuple of columns."""

    columns: tuple[ColumnMetadata, ...]
    on_tuple: bool
    is_in: bool
    choices: Callable[[Binding], list[Sequence[Value]]]
    term: Term | None = None  # A fast path for = on one column, which saves building the lists of `choices`.


class Bound(Struct, frozen=True):
    """One side of an inequality."""

    operator: Comparison
    values: TupleTerm


class Inequality(Struct, frozen=True, eq=False):
    """A restriction by <, <=, > or >=, which Cassandra calls a slice restriction."""

    columns: tuple[ColumnMetadata, ...]
    on_tuple: bool
    bounds: tuple[Bound, ...]  # A lower bound, an upper bound, or both.


class ContainedElement(Struct, frozen=True):
    """A value, key or map entry that a collection must contain."""

    operator: Operator  # CONTAINS, CONTAINS KEY or ENTRY.
    terms: tuple[Term, ...]  # One term or, for ENTRY, the key and the value.


class Containment(Struct, frozen=True, eq=False):
    """A restriction that a collection must contain all of `members`."""

    columns: tuple[ColumnMetadata, ...]
    members: tuple[ContainedElement, ...]


class Likeness(Struct, frozen=True, eq=False):
    """A restriction by LIKE, which only a SASI index can answer."""

    columns: tuple[ColumnMetadata, ...]
    pattern: Term


class Nearness(Struct, frozen=True, eq=False):
    """ORDER BY ... ANN OF, which Cassandra counts among the restrictions."""

    columns: tuple[ColumnMetadata, ...]
    vector: Term


Restriction = Equality | Inequality | Containment | Likeness | Nearness


def names(columns: Iterable[ColumnMetadata]) -> str:
    return ", ".join(column.name for column in columns)


def has_inequality(restrictions: Iterable[Restriction]) -> bool:
    return any(isinstance(restriction, Inequality) for restriction in restrictions)


def has_in(restrictions: Iterable[Restriction]) -> bool:
    return any(isinstance(restriction, Equality) and restriction.is_in for restriction in restrictions)


def has_containment(restrictions: Iterable[Restriction]) -> bool:
    return any(isinstance(restriction, Containment) for restriction in restrictions)


def equal_to(column: ColumnMetadata, term: Term) -> Equality:
    return Equality((column,), False, False, lambda binding: [(term(binding),)], term)


def compile_relation(scope: Scope, relation: Relation) -> Restriction:
    operator, operand = relation.operator, relation.operand
    if operator == "!=":
        raise InvalidRequest(f'Unsupported "!=" relation: {relation}')
    if operator == "IS NOT":
        raise InvalidRequest(f"Unsupported restriction: {relation}")
    columns = tuple(map(scope.column, relation.columns))
    if operator == "LIKE":
        if columns[0].type.multi_cell:
            _check_column(columns[0], operator)
        return Likeness(columns, scope.term(operand, columns[0]))
    if relation.on_token:
        _check_token(columns, scope.table.partition_key)
    elif relation.on_tuple:
        _check_tuple(columns, relation)
    elif relation.element is not None or operator.startswith("CONTAINS"):
        return Containment(columns, (_member(scope, columns[0], relation),))
    else:
        _check_column(columns[0], operator)

    if operator == "IN" and isinstance(operand, Parentheses):
        if len(operand.items) != 1:
            tuples = [_tuple(scope, relation, columns, item) for item in operand.items]
            return Equality(columns, relation.on_tuple, True, lambda b: [each(b) for each in tuples])
        operator, operand = "=", operand.items[0]
    if operator == "IN":
        assert isinstance(operand, Marker)
        choices = scope.choices(operand, columns, relation.on_tuple)
        return Equality(columns, relation.on_tuple, True, choices)
    if operator == "=" and not (relation.on_tuple or relation.on_token):
        return equal_to(columns[0], scope.term(operand, columns[0]))
    values = _tuple(scope, relation, columns, operand)
    if operator == "=":
        return Equality(columns, relation.on_tuple, False, lambda binding: [values(binding)])
    return Inequality(columns, relation.on_tuple, (Bound(cast(Comparison, operator), values),))


def _tuple(
    scope: Scope, relation: Relation, columns: tuple[ColumnMetadata, ...], operand: Expression
) -> TupleTerm:
    if relation.on_token:
        terms = [scope.term(operand, Receiver("partition key token", BIGINT))]
    elif not relation.on_tuple:
        terms = [scope.term(operand, columns[0])]
    elif isinstance(operand, Parentheses):
        if len(operand.items) != len(columns):
            raise InvalidRequest(
                f"Expected {len(columns)} elements in value tuple, but got {len(operand.items)}: {operand}"
            )
        terms = list(map(scope.term, operand.items, columns))
    else:
        assert isinstance(operand, Marker)
        return scope.fields(operand, columns)
    return lambda binding: [term(binding) for term in terms]


def _member(scope: Scope, column: ColumnMetadata, relation: Relation) -> ContainedElement:
    # Cassandra wraps a descending column's type, and so misses that it is a collection.
    subject = Receiver(column.name, BLOB) if column.descending else column
    if relation.element is None:
        receiver = contained_receiver(subject, relation.operator)
        return ContainedElement(cast(Operator, relation.operator), (scope.term(relation.operand, receiver),))
    if isinstance(subject.type, ListOf):
        raise InvalidRequest(
            f"Indexes on list entries ({column.name}[index] = value) are not currently supported."
        )
    if not isinstance(subject.type, MapOf):
        raise InvalidRequest(f"Column {column.name} cannot be used as a map")
    if not column.type.multi_cell:
        raise InvalidRequest(
            f"Map-entry equality predicates on frozen map column {column.name} are not supported"
        )
    if relation.operator != "=":
        raise InvalidRequest("Only EQ relations are supported on map entries")
    key = scope.term(relation.element, key_receiver(column))
    return ContainedElement("ENTRY", (key, scope.term(relation.operand, value_receiver(column))))


def _check_column(column: ColumnMetadata, operator: str) -> None:
    type = column.type
    if type.has_duration and operator not in ("=", "IN"):
        holder = holder_of_durations(type)
        what = f"{holder} containing durations" if holder else "duration columns"
        raise InvalidRequest(f"Slice restrictions are not supported on {what}")
    if type.multi_cell and isinstance(type, UserType):
        raise InvalidRequest(
            f"Non-frozen UDT column '{column.name}' ({type.name}) cannot be restricted by any relation"
        )
    if type.multi_cell:
        raise InvalidRequest(
            f"Collection column '{column.name}' ({type.name}) cannot be restricted by a '{operator}' relation"
        )


def _check_token(columns: tuple[ColumnMetadata, ...], partition_key: tuple[ColumnMetadata, ...]) -> None:
    if columns == partition_key:
        return
    given = {column.name for column in columns}
    if any(column.name not in given for column in partition_key):
        raise InvalidRequest(
            "The token() function must be applied to all partition key components or none of them"
        )
    if len(given) < len(columns):
        raise InvalidRequest("The token() function contains duplicate partition key components")
    if len(given) > len(partition_key):
        raise InvalidRequest("The token() function must contains only partition key components")
    raise InvalidRequest(
        f"The token function arguments must be in the partition key order: {names(partition_key)}"
    )


def _check_tuple(columns: tuple[ColumnMetadata, ...], relation: Relation) -> None:
    for offset, column in enumerate(columns):
        if column.kind != "clustering":
            raise InvalidRequest(
                "Multi-column relations can only be applied to clustering "
                f"columns but was applied to: {column.name}"
            )
        if 0 <= column.position - columns[0].position < offset:
            raise InvalidRequest(f'Column "{column.name}" appeared twice in a relation: {relation}')
        if column.position != columns[0].position + offset:
            raise InvalidRequest(
                "Clustering columns must appear in the PRIMARY KEY "
                f"order in multi-column relations: {relation}"
            )


def merge(old: Restriction, new: Restriction, on_token: bool = False) -> Restriction:
    """Combines two restrictions of the same column, or raises if they cannot be combined.

    A column may have one lower and one upper bound, or any number of CONTAINS, but nothing else twice.
    """
    separator = ", " if on_token else " ,"  # Cassandra's message has the space before the comma.
    shared = separator.join(column.name for column in old.columns if column in new.columns)
    if isinstance(old, Equality):
        kind = "a IN" if old.is_in else "an Equal"
        raise InvalidRequest(f"{shared} cannot be restricted by more than one relation if it includes {kind}")
    if isinstance(old, Likeness):
        raise InvalidRequest(f"{shared} cannot be restricted by more than one relation if it includes a LIKE")
    if isinstance(old, Containment):
        if not isinstance(new, Containment):
            raise InvalidRequest(
                f"Collection column {shared} can only be restricted by "
                "CONTAINS, CONTAINS KEY, or map-entry equality"
            )
        return Containment(old.columns, old.members + new.members)
    assert isinstance(old, Inequality)
    if not isinstance(new, Inequality):
        noun = "Columns" if on_token else "Column"
        raise InvalidRequest(
            f'{noun} "{shared}" cannot be restricted by both an equality and an inequality relation'
        )
    if old.columns[0] is not new.columns[0]:
        later = max(old.columns[0], new.columns[0], key=lambda column: column.position)
        raise InvalidRequest(
            f'Column "{later.name}" cannot be restricted by two '
            "inequalities not starting with the same column"
        )
    side = new.bounds[0].operator[0]
    if any(bound.operator[0] == side for bound in old.bounds):
        which = "start" if side == ">" else "end"
        raise InvalidRequest(f"More than one restriction was found for the {which} bound on {shared}")
    return Inequality(
        max(old.columns, new.columns, key=len), old.on_tuple or new.on_tuple, old.bounds + new.bounds
    )
