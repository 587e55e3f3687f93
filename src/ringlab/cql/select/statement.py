"""The plan of a SELECT, which says what to read and how to turn the rows into a result."""

from collections.abc import Callable, Iterable
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.expressions.terms import Receiver, Scope
from ringlab.cql.keys import MAX_KEY_BYTES, check_keys
from ringlab.cql.parse.syntax import (
    Cast,
    Expression,
    FunctionCall,
    Marker,
    Ordering,
    Selected,
    SelectStatement,
    parts,
)
from ringlab.cql.permissions import Access, Resource
from ringlab.cql.plans import UNSET, Binding, Plan
from ringlab.cql.select.access_path import NEEDS_FILTERING, AccessPath, is_partial_key_lookup
from ringlab.cql.select.aggregation import Aggregation, DistinctAggregation
from ringlab.cql.select.projection import Projection
from ringlab.cql.select.selection import Selection
from ringlab.cql.where import bounds
from ringlab.cql.where.relations import Equality, Nearness, has_in
from ringlab.cql.where.restrictions import Restrictions
from ringlab.model.cells import Row, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import path_of
from ringlab.model.read_command import NO_LIMIT, Filter, Nearest, PathRange, index_for, queried_cells
from ringlab.model.schema.sasi import LIKE_TESTS
from ringlab.model.schema.tables import ColumnMetadata, Schema, Table
from ringlab.model.types import INT
from ringlab.ring.ranges import TokenRange

PARTIAL_KEY_WARNING: Final = (
    "Cassandra refuses this query without ALLOW FILTERING: it restricts only a part of the partition key"
)
PARTIAL_GROUP_WARNING: Final = "Cassandra refuses this query: it groups by only a part of the partition key"


class Query(Struct, frozen=True):
    """A SELECT with its values bound.

    The fields from `slices` to `static_rows` are those of a ReadCommand.
    """

    spans: list[bytes | TokenRange]  # Keys in the result's order, or one range. Empty if no row can match.
    slices: tuple[Slice, ...]
    reversed: bool
    filters: tuple[Filter, ...]
    index: str
    limit: int  # With aggregation, both limits count groups.
    partition_limit: int
    static_rows: bool
    matches_nothing: (
        bool  # Cassandra would see that nothing can match, and return without asking any replica.
    )


class Select(Plan):
    """A SELECT that has been checked. `bind` says what to read, and `projection` turns rows into output."""

    aggregation: Aggregation | None = None
    projection: Projection  # Only a plan without an `aggregation` has one.
    # With ORDER BY and an IN on the partition key, rows of all partitions are sorted by this key before
    # LIMIT.
    post_order: Callable[[Row], bytes] | None = None
    post_order_descending = False

    def __init__(self, statement: SelectStatement, scope: Scope, strict: bool) -> None:
        self.table = scope.table
        only_static = (
            self.table.has_static and not self.table.compact and _selects_only_static(statement, scope)
        )
        order = {scope.column(ordering.column): ordering.descending for ordering in statement.order_by}
        nearnesses = [_nearness(scope, each) for each in statement.order_by if each.vector is not None]
        where = Restrictions(self.table, self.table.indexes, filtering=statement.allow_filtering)
        for relation in statement.where:
            where.restrict(scope, relation)
        extended = not (strict or statement.allow_filtering or statement.group_by or order)
        if nearnesses:
            _check_sole_ordering(statement.order_by, len(nearnesses))
            where.order_by(nearnesses[0])
            order = {}
        self.where, self.nearness = where, where.nearness
        partial_key = extended and is_partial_key_lookup(where)
        if partial_key:
            self.warnings += (PARTIAL_KEY_WARNING,)
        self.access = access = AccessPath(
            where, filtering=statement.allow_filtering, partial_key=partial_key, only_static=only_static
        )
        selection = Selection(scope, statement)
        self.columns = selection.result_columns()
        self.check_selection = selection.check
        if statement.distinct:
            _check_distinct(statement, selection, where, access)

        if order and access.has_key_in:
            self.post_order = _post_order(list(order))
        if statement.group_by or selection.has_aggregates:
            self.aggregation = self._aggregate(statement, selection, where, strict)
        self._group_function = statement.group_function and str(statement.group_function)
        if not self.aggregation:
            self.projection = Projection(selection)
        self._reversed = bool(order) and _is_reversed(order, where, access)
        self.post_order_descending = self._reversed and access.has_key_in
        if access.is_refused:
            raise InvalidRequest(NEEDS_FILTERING)

        selected_kinds = {self.table.columns[name].kind for name in selection.columns_read}
        self._always_reads = _reads_without_rows(selected_kinds, where)
        self._selects_static = "static" in selected_kinds
        restricted = [each.columns[0].name for each in where.others]
        self.queried = queried_cells(self.table, {*selection.columns_read, *restricted})
        self._element_bounds = {
            self.table.columns[name]: each
            for name, each in selection.element_bounds().items()
            if name not in restricted
        }
        # Only some users may restrict these, since the rows that match give their values away.
        self.restricted_masked = [
            column.name for column in self.table.columns.values() if column.mask and where.restricts(column)
        ]
        self.is_wildcard = not statement.selected
        # The variables that are whole lists of an IN. Nothing but `bind` reads them.
        operands = (each.operand for each in statement.where if each.operator == "IN")
        self.list_variables = {each.index for each in operands if isinstance(each, Marker)}
        # Whether it has an IN on the primary key, and the same values always bind to the same Query.
        self.has_constant_in = has_in(where.partition_key + where.clustering) and not _binds_functions(
            statement
        )
        self._token = where.token
        self._keys = None if access.scans else bounds.compile_keys(where)
        self._slices = bounds.compile_slices(where, deleting=False)
        self._limit = _compile_limit(scope, statement.limit, "[limit]")
        self._partition_limit = _compile_limit(scope, statement.partition_limit, "[per_partition_limit]")
        if statement.distinct and not self.aggregation:
            self._partition_limit = lambda _: 1

    def required(self, schema: Schema) -> list[Access] | None:
        name = self.table.view.base_name if self.table.view else self.table.name
        return [Access("SELECT", Resource.table(self.table.keyspace, name))]

    def bind(self, binding: Binding) -> Query:
        self.check_selection(binding)
        limit = self._limit(binding) if self._limit else NO_LIMIT
        partition_limit = self._partition_limit(binding) if self._partition_limit else NO_LIMIT
        filtered, index = self.access.filtered, self.access.index
        filters = _with_legacy_lookup(self.table, bounds.filters(filtered, binding)) if filtered else ()
        if index and index.is_legacy:
            terms = (each.values for each in filters if each.column == index.column)
            if any(sum(map(len, values)) > MAX_KEY_BYTES for values in terms):
                raise InvalidRequest("Index expression values may not be larger than 64K")
        if filters:
            _check_likes(self.table, filters)
        spans: list[bytes | TokenRange]
        if self._keys:
            spans = [*(keys := self._keys(binding))]
            slices = self._slices(binding) if keys else ()
            if slices or self._always_reads:
                check_keys(keys)
        else:
            slices = self._slices(binding)
            is_scanned = slices or self._always_reads or self._selects_static
            spans = bounds.token_ranges(self._token, binding) if is_scanned else []
        bounds.check_combinations(len(spans) * len(slices))
        return Query(
            spans if slices else [],
            slices,
            self._reversed,
            filters,
            index.column if index else "",
            limit,
            partition_limit,
            self.access.static_rows,
            matches_nothing=not (spans and (slices or self._always_reads)),
        )

    def nearest(self, binding: Binding) -> Nearest:
        """Returns the `nearest` of a ReadCommand, for a plan that has a `nearness`."""
        assert self.nearness
        (column,), vector = self.nearness.columns, self.nearness.vector(binding)
        if vector is None or vector is UNSET:
            raise InvalidRequest(
                f"Unsupported {'unset' if vector else 'null'} value for column {column.name}"
            )
        index = next(each for each in self.table.indexes if each.sai and each.column == column.name)
        return Nearest(column.id, vector, index.similarity)

    def queried_paths(self, binding: Binding) -> tuple[PathRange, ...]:
        """Returns the `queried_paths` of a ReadCommand."""
        ranges = []
        for column, selectors in self._element_bounds.items():
            for ends in selectors:
                keys = ends[0](binding), ends[-1](binding)
                first, last = (path_of(column.type, key) if isinstance(key, bytes) else None for key in keys)
                ranges.append(PathRange(column.cell_name, first, last))
        return tuple(ranges)

    def paging_scope(self, query: Query, binding: Binding) -> object:
        """Returns what two queries must have in common for one to use the other's paging state.

        The values in the WHERE clause are left out, as they may depend on the time and so differ between
        pages.
        """
        aggregation, function = self.aggregation, self._group_function
        return (
            self.table.id,
            self.access.scans,
            [(each.column_id, each.operator) for each in query.filters],
            (query.reversed, self.post_order is not None),
            (query.limit, query.partition_limit),
            aggregation and (aggregation.partition_columns, aggregation.clustering_columns),
            function and (function, [value for value in binding.values if value is not UNSET]),
        )

    def _aggregate(
        self, statement: SelectStatement, selection: Selection, where: Restrictions, strict: bool
    ) -> Aggregation:
        key_columns = len(self.table.partition_key)
        grouped = _grouped_columns(statement.group_by, selection.scope, where)
        if 0 < grouped < key_columns:
            if strict or statement.partition_limit is not None:
                raise InvalidRequest("Group by is not supported on only a part of the partition key")
            self.warnings += (PARTIAL_GROUP_WARNING,)
        if statement.distinct and grouped > key_columns:
            raise InvalidRequest("Grouping on clustering columns is not allowed for SELECT DISTINCT queries")
        if not grouped and statement.partition_limit is not None:
            raise InvalidRequest("PER PARTITION LIMIT is not allowed with aggregate queries.")
        if not (where.partition_key or where.token):
            self.warnings += ("Aggregation query used without partition key",)
        elif self.access.has_key_in:
            self.warnings += ("Aggregation query used on multiple partition keys (IN restriction)",)
        kind = DistinctAggregation if statement.distinct else Aggregation
        return kind(selection, min(grouped, key_columns), max(grouped - key_columns, 0), self.post_order)


def _binds_functions(statement: SelectStatement) -> bool:
    """Returns whether the WHERE or a limit calls a function, whose result may depend on the time."""
    terms = [term for relation in statement.where for term in (relation.operand, relation.element)]
    terms += statement.limit, statement.partition_limit
    return any(isinstance(part, FunctionCall) for term in terms if term is not None for part in parts(term))


def _nearness(scope: Scope, ordering: Ordering) -> Nearness:
    assert ordering.vector is not None
    column = scope.column(ordering.column)
    return Nearness((column,), scope.term(ordering.vector, column))


def _check_sole_ordering(orderings: list[Ordering], by_vector: int) -> None:
    if by_vector > 1:
        raise InvalidRequest("Cannot specify more than one ANN ordering")
    if len(orderings) > 1:
        raise InvalidRequest("ANN ordering does not support any other ordering")
    if orderings[0].descending:
        raise InvalidRequest("Descending ANN ordering is not supported")


def _check_likes(table: Table, filters: Iterable[Filter]) -> None:
    for each in filters:
        if each.operator in LIKE_TESTS and not index_for(table, each):
            raise InvalidRequest(
                f"{each.column} {each.operator} {each.values[0].decode()} "
                "is only supported on properly indexed columns"
            )


def _with_legacy_lookup(table: Table, filters: Iterable[Filter]) -> tuple[Filter, ...]:
    """Marks the first filter that a legacy index answers. In Cassandra, such an index compares raw bytes."""
    marked = list(filters)
    for number, condition in enumerate(marked):
        if (index := index_for(table, condition)) and index.is_legacy:
            marked[number] = replace(condition, by_bytes=True)
            break
    return tuple(marked)


def _selects_only_static(statement: SelectStatement, scope: Scope) -> bool:
    """Returns whether the statement selects static columns and no clustering or regular ones.

    It stops once it knows, because Cassandra reports errors in the later selectors after those in the WHERE
    clause.
    """
    kinds: set[str] = set()
    for selected in statement.selected:
        expression = selected.expression
        while isinstance(expression, Cast):  # A cast is checked later.
            (expression,) = expression.arguments
        alone = Selection(
            scope, replace(statement, selected=[Selected(expression, None)], group_function=None)
        )
        kinds.update(scope.column(name).kind for name in alone.columns_read)
        if "static" in kinds and kinds - {"partition_key", "static"}:
            return False
    return "static" in kinds


def _reads_without_rows(selected_kinds: Iterable[str], where: Restrictions) -> bool:
    """Returns whether Cassandra would still read the static row when an empty IN () matches no other row."""
    table = where.table
    named = sum(len(each.columns) for each in where.sliceable() if isinstance(each, Equality))
    kinds = {*selected_kinds, *(each.columns[0].kind for each in where.others)}
    return (
        table.has_static and named == len(table.clustering) and ("static" in kinds or "regular" not in kinds)
    )


def _grouped_columns(group_by: list[str], scope: Scope, where: Restrictions) -> int:
    """Returns how many leading columns of the primary key identify a group.

    GROUP BY may skip a column that is restricted by =.
    """
    primary_key = scope.table.partition_key + scope.table.clustering
    count = 0
    for column in map(scope.column, group_by):
        if column not in primary_key:
            raise InvalidRequest(
                f"Group by is currently only supported on the columns of the PRIMARY KEY, got {column.name}"
            )
        position = primary_key.index(column)
        if position < count or not all(map(where.fixes, primary_key[count:position])):
            raise InvalidRequest(
                "Group by currently only support groups of columns "
                "following their declared order in the PRIMARY KEY"
            )
        count = position + 1
    return count


def _check_distinct(
    statement: SelectStatement, selection: Selection, where: Restrictions, access: AccessPath
) -> None:
    if statement.partition_limit is not None:
        raise InvalidRequest("PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries")
    if where.clustering or any(each.columns[0].kind == "regular" for each in where.others):
        raise InvalidRequest(
            "SELECT DISTINCT with WHERE clause only supports "
            "restriction by partition key and/or static columns."
        )
    requested = list(selection.columns_read)
    if access.has_key_in:  # Sorting across partitions reads the ORDER BY columns, so they count as requested.
        requested += [ordering.column for ordering in statement.order_by]
    for name in requested:
        if where.table.columns[name].kind not in ("partition_key", "static"):
            raise InvalidRequest(
                "SELECT DISTINCT queries must only request partition key "
                f"columns and/or static columns (not {name})"
            )
    for column in where.table.partition_key if access.scans else ():
        if column.name not in requested:
            raise InvalidRequest(
                f"SELECT DISTINCT queries must request all the partition key columns (missing {column.name})"
            )


def _is_reversed(order: dict[ColumnMetadata, bool], where: Restrictions, access: AccessPath) -> bool:
    """Returns whether ORDER BY is the reverse of the clustering order.

    It must be that order or its reverse.
    """
    if access.uses_index:
        raise InvalidRequest("ORDER BY with 2ndary indexes is not supported, except for ANN queries.")
    if access.scans:
        raise InvalidRequest(
            "ORDER BY is only supported when the partition key is restricted by an EQ or an IN."
        )
    count = 0
    for column in order:
        if column.kind != "clustering":
            raise InvalidRequest(
                "Order by is currently only supported on the clustered "
                f"columns of the PRIMARY KEY, got {column.name}"
            )
        if column.position < count or not all(
            map(where.fixes, where.table.clustering[count : column.position])
        ):
            raise InvalidRequest(
                "Order by currently only supports the ordering of columns following their declared order "
                "in the PRIMARY KEY"
            )
        count = column.position + 1
    against = [descending != column.descending for column, descending in order.items()]
    if any(against) != all(against):
        raise InvalidRequest("Unsupported order by relation")
    return against[0]


def _post_order(columns: list[ColumnMetadata]) -> Callable[[Row], bytes]:
    """Returns a row's sort key. A row of only static columns has no clustering values, and sorts first."""
    return lambda row: b"".join(
        [column.component(row.clustering[column.position]) for column in columns if row.clustering]
    )


def _compile_limit(scope: Scope, expression: Expression | None, name: str) -> Callable[[Binding], int] | None:
    if expression is None:
        return None
    term = scope.term(expression, Receiver(name, INT))

    def limit(binding: Binding) -> int:
        value = term(binding)
        if value is UNSET:
            return NO_LIMIT
        if value is None:
            raise InvalidRequest("Invalid null value of limit")
        number = int.from_bytes(value, signed=True)
        if number <= 0:
            raise InvalidRequest("LIMIT must be strictly positive")
        return number

    return limit
