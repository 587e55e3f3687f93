"""Checks the relations of a WHERE, and merges those that restrict the same column."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, cast

from msgspec import Struct

from ringlab.cql.plans import Binding, Value
from ringlab.cql.syntax import Expression, Marker, Parentheses, Relation
from ringlab.cql.terms import Receiver, Scope, Term, is_multi_cell
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.schema import Column
from ringlab.model.types import BIGINT, DURATION, MapOf
from ringlab.model.types.composite import Collection

Comparison = Literal["<", "<=", ">", ">="]
TupleTerm = Callable[[Binding], Sequence[Value]]  # A value for each column of a relation.


class Equality(Struct, frozen=True, eq=False):
    """= or IN."""

    columns: tuple[Column, ...]
    on_tuple: bool
    is_in: bool
    choices: Callable[[Binding], list[Sequence[Value]]]
    term: Term | None = None  # Set for = on one column, which needs no lists.


class Bound(Struct, frozen=True):
    operator: Comparison
    values: TupleTerm


class Inequality(Struct, frozen=True, eq=False):
    columns: tuple[Column, ...]
    on_tuple: bool
    bounds: tuple[Bound, ...]  # A lower one, an upper one, or both.


Restriction = Equality | Inequality


def names(columns: Iterable[Column]) -> str:
    return ", ".join(column.name for column in columns)


def has_inequality(restrictions: Iterable[Restriction]) -> bool:
    return any(isinstance(restriction, Inequality) for restriction in restrictions)


class Restrictions:
    """A WHERE, sorted by the part of the row that it restricts, and within each part by column."""

    def __init__(
        self, scope: Scope, relations: Iterable[Relation], *, filtering: bool, indexes: bool
    ) -> None:
        self.table = scope.table
        self.token: Restriction | None = None
        self._scope = scope
        self._indexed = {index.column for index in scope.table.indexes if indexes}
        self._by_column: dict[str, Restriction] = {}
        self._last: Restriction | None = None  # The one on the latest clustering column so far.
        for relation in relations:
            restriction = self._restriction(relation)
            if relation.on_token:
                self.token = _merge(self.token, restriction, on_token=True) if self.token else restriction
            else:
                self._add(restriction, filtering)
        self.partition_key = self._on("partition_key")
        self.clustering = self._on("clustering")
        self.regular = self._on("regular")

    def indexed_column(self, restriction: Restriction) -> str | None:
        """A column whose index can look the restriction up. An index answers only =."""
        columns = restriction.columns if _is_equal(restriction) else ()
        return next((column.name for column in columns if column.name in self._indexed), None)

    def has_index(self, restriction: Restriction) -> bool:
        return self.indexed_column(restriction) is not None

    def is_served_by_one_index(self, restrictions: Sequence[Restriction]) -> bool:
        return (
            len(restrictions) == 1 and len(restrictions[0].columns) == 1 and self.has_index(restrictions[0])
        )

    def fixes(self, column: Column) -> bool:
        """Whether = leaves the column one value."""
        return _is_equal(self._by_column.get(column.name))

    def unrestricted(self, columns: Iterable[Column]) -> list[Column]:
        return [column for column in columns if column.name not in self._by_column]

    def sliceable(self) -> list[Restriction]:
        """The clustering restrictions that positions can express: equalities, then at most one inequality."""
        found: list[Restriction] = []
        position = 0
        for restriction in self.clustering:
            if restriction.columns[0].position != position:
                break
            found.append(restriction)
            if isinstance(restriction, Inequality):
                break
            position += len(restriction.columns)
        return found

    def refuse_clustering_gap(self) -> None:
        restricted = [column for column in self.table.clustering if column.name in self._by_column]
        for column, expected in zip(restricted, self.table.clustering, strict=False):
            if column is not expected:
                raise InvalidRequest(
                    f'PRIMARY KEY column "{column.name}" cannot be restricted '
                    f'as preceding column "{expected.name}" is not restricted'
                )

    def _on(self, kind: str) -> list[Restriction]:
        columns = (self.table.columns[name] for name in self._by_column)
        ordered = sorted((c for c in columns if c.kind == kind), key=lambda c: (c.position, c.name))
        return list(dict.fromkeys(self._by_column[column.name] for column in ordered))

    def _add(self, restriction: Restriction, filtering: bool) -> None:
        merged = restriction
        overlapping = (self._by_column.get(column.name) for column in restriction.columns)
        for existing in dict.fromkeys(filter(None, overlapping)):
            merged = _merge(existing, merged)
        if restriction.columns[0].kind == "clustering":
            if self._last and not filtering and not self.has_index(restriction):
                self._check_order(restriction, self._last)
            if not self._last or merged.columns[-1].position >= self._last.columns[-1].position:
                self._last = merged
        self._by_column.update((column.name, merged) for column in merged.columns)

    def _check_order(self, new: Restriction, last: Restriction) -> None:
        """No clustering column may be restricted after one that has an inequality."""
        start, last_start = new.columns[0], last.columns[0]
        if isinstance(last, Inequality) and start.position > last_start.position:
            raise InvalidRequest(
                f'Clustering column "{start.name}" cannot be restricted '
                f'(preceding column "{last_start.name}" is restricted by a non-EQ relation)'
            )
        if isinstance(new, Inequality) and start.position < last_start.position:
            following = next(
                c for c in self.table.clustering[start.position + 1 :] if c.name in self._by_column
            )
            raise InvalidRequest(
                f'PRIMARY KEY column "{following.name}" cannot be restricted '
                f'(preceding column "{start.name}" is restricted by a non-EQ relation)'
            )

    def _restriction(self, relation: Relation) -> Restriction:
        operator, operand = relation.operator, relation.operand
        if operator == "!=":
            raise InvalidRequest(f'Unsupported "!=" relation: {relation}')
        if operator == "IS NOT":
            raise InvalidRequest(f"Unsupported restriction: {relation}")
        columns = tuple(map(self._scope.column, relation.columns))
        if operator == "LIKE":  # No kind of index that ringlab has would serve it in Cassandra either.
            raise InvalidRequest(
                f"LIKE restriction is only supported on properly indexed columns. {relation} is not valid."
            )
        if relation.on_token:
            _check_token(columns, self.table.partition_key)
        elif relation.on_tuple:
            _check_tuple(columns, relation)
        else:
            _check_column(columns[0], operator)

        if operator == "IN" and isinstance(operand, Parentheses):
            if len(operand.items) != 1:
                tuples = [self._tuple(relation, columns, item) for item in operand.items]
                return Equality(columns, relation.on_tuple, True, lambda b: [each(b) for each in tuples])
            operator, operand = "=", operand.items[0]
        if operator == "IN":
            assert isinstance(operand, Marker)
            choices = self._scope.choices(operand, columns, relation.on_tuple)
            return Equality(columns, relation.on_tuple, True, choices)
        if operator == "=" and not (relation.on_tuple or relation.on_token):
            term = self._scope.term(operand, columns[0])
            return Equality(columns, False, False, lambda binding: [(term(binding),)], term)
        values = self._tuple(relation, columns, operand)
        if operator == "=":
            return Equality(columns, relation.on_tuple, False, lambda binding: [values(binding)])
        return Inequality(columns, relation.on_tuple, (Bound(cast(Comparison, operator), values),))

    def _tuple(self, relation: Relation, columns: tuple[Column, ...], operand: Expression) -> TupleTerm:
        scope = self._scope
        if relation.on_token:
            terms = [scope.term(operand, Receiver("partition key token", BIGINT))]
        elif not relation.on_tuple:
            terms = [scope.term(operand, columns[0])]
        elif isinstance(operand, Parentheses):
            if len(operand.items) != len(columns):
                raise InvalidRequest(
                    f"Expected {len(columns)} elements in value tuple, "
                    f"but got {len(operand.items)}: {operand}"
                )
            terms = list(map(scope.term, operand.items, columns))
        else:
            assert isinstance(operand, Marker)
            return scope.fields(operand, columns)
        return lambda binding: [term(binding) for term in terms]


def _is_equal(restriction: Restriction | None) -> bool:
    return isinstance(restriction, Equality) and not restriction.is_in


def _check_column(column: Column, operator: str) -> None:
    if operator == "CONTAINS KEY" and not isinstance(column.type, MapOf):
        raise InvalidRequest(f"Cannot use CONTAINS KEY on non-map column {column.name}")
    if operator == "CONTAINS" and not isinstance(column.type, Collection):
        raise InvalidRequest(f"Cannot use CONTAINS on non-collection column {column.name}")
    if operator.startswith("CONTAINS"):
        raise Unsupported(operator)
    if column.type is DURATION and operator not in ("=", "IN"):
        raise InvalidRequest("Slice restrictions are not supported on duration columns")
    if is_multi_cell(column):
        raise InvalidRequest(
            f"Collection column '{column.name}' ({column.type.name}) "
            f"cannot be restricted by a '{operator}' relation"
        )


def _check_token(columns: tuple[Column, ...], partition_key: tuple[Column, ...]) -> None:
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


def _check_tuple(columns: tuple[Column, ...], relation: Relation) -> None:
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


def _merge(old: Restriction, new: Restriction, on_token: bool = False) -> Restriction:
    """Only a lower and an upper bound can share a column."""
    separator = ", " if on_token else " ,"  # As Cassandra has it.
    shared = separator.join(column.name for column in old.columns if column in new.columns)
    if isinstance(old, Equality):
        kind = "a IN" if old.is_in else "an Equal"
        raise InvalidRequest(f"{shared} cannot be restricted by more than one relation if it includes {kind}")
    if isinstance(new, Equality):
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
