"""Collects the restrictions of one WHERE clause."""

from bisect import insort
from collections.abc import Iterable, Sequence

from ringlab.cql.expressions.terms import Scope
from ringlab.cql.parse.syntax import Relation
from ringlab.cql.where.index_support import supporting
from ringlab.cql.where.relations import (
    Equality,
    Inequality,
    Likeness,
    Nearness,
    Restriction,
    compile_relation,
    merge,
)
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMetadata, Index, Table


class Restrictions:
    """A WHERE clause's restrictions, grouped by the kind of column, and each group in column order."""

    def __init__(self, table: Table, indexes: Sequence[Index] = (), *, filtering: bool = False) -> None:
        """`indexes` are those that the statement may use. `filtering` means that it has ALLOW FILTERING."""
        self.table = table
        self.indexes = indexes
        self.token: Restriction | None = None
        self.partition_key: list[Restriction] = []
        self.clustering: list[Restriction] = []
        self.others: list[Restriction] = []  # On regular and static columns.
        self.nearness: Nearness | None = None  # It is also among `others`, whatever its column.
        self._filtering = filtering
        self._by_column: dict[str, Restriction] = {}

    def restrict(self, scope: Scope, relation: Relation) -> None:
        restriction = compile_relation(scope, relation)
        if isinstance(restriction, Likeness) and not self.has_index(restriction):
            raise InvalidRequest(
                f"LIKE restriction is only supported on properly indexed columns. {relation} is not valid."
            )
        if relation.on_token:
            self.token = merge(self.token, restriction, on_token=True) if self.token else restriction
        else:
            self.add(restriction)

    def add(self, restriction: Restriction) -> None:
        kind = restriction.columns[0].kind
        part = {"partition_key": self.partition_key, "clustering": self.clustering}.get(kind, self.others)
        overlapping = (self._by_column.get(column.name) for column in restriction.columns)
        replaced, merged = list(dict.fromkeys(filter(None, overlapping))), restriction
        for existing in replaced:
            merged = merge(existing, merged)
        if kind == "clustering" and part and not self._filtering and not self.has_index(restriction):
            self._check_order(restriction, part[-1])
        for existing in replaced:
            part.remove(existing)
        insort(part, merged, key=lambda each: (each.columns[0].position, each.columns[0].name))
        self._by_column.update((column.name, merged) for column in merged.columns)

    def order_by(self, nearness: Nearness) -> None:
        self.nearness = nearness
        if nearness.columns[0].position < 0:
            self.add(nearness)
        else:
            self.others.append(nearness)

    def has_index(self, restriction: Restriction) -> bool:
        return bool(supporting(self.indexes, restriction))

    def fixes(self, column: ColumnMetadata) -> bool:
        """Returns whether the column is restricted to one value by =."""
        restriction = self._by_column.get(column.name)
        return isinstance(restriction, Equality) and not restriction.is_in

    def restricts(self, column: ColumnMetadata) -> bool:
        return column.name in self._by_column or (self.token is not None and column.kind == "partition_key")

    def unrestricted(self, columns: Iterable[ColumnMetadata]) -> list[ColumnMetadata]:
        return [column for column in columns if column.name not in self._by_column]

    def sliceable(self) -> list[Restriction]:
        """Returns the clustering restrictions that slices can express, and that so need no filter.

        These are equalities on the leading columns, and then at most one inequality.
        """
        found: list[Restriction] = []
        position = 0
        for restriction in self.clustering:
            if restriction.columns[0].position != position or not isinstance(
                restriction, Equality | Inequality
            ):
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
