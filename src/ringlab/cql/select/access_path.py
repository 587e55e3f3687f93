"""Decides how a SELECT finds its rows (by key, by a scan or by an index) and what is left to filter.

The rules are Cassandra's. Without ALLOW FILTERING, it refuses a query that may read many more rows than it
returns.
"""

from itertools import takewhile
from typing import Final

from ringlab.cql.where.index_support import needs_no_filtering, supporting
from ringlab.cql.where.relations import Equality, Inequality, Nearness, has_containment, has_in
from ringlab.cql.where.restrictions import Restrictions
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import FLOAT, VectorOf

NEEDS_FILTERING: Final = (
    "Cannot execute this query as it might involve data filtering "
    "and thus may have unpredictable performance. "
    "If you want to execute this query despite the performance unpredictability, use ALLOW FILTERING"
)


def is_partial_key_lookup(where: Restrictions) -> bool:
    """Returns whether the WHERE has only = or IN on a prefix of the partition key, with no index to use."""
    restrictions = where.partition_key
    return (
        0 < len(restrictions) < len(where.table.partition_key)
        and restrictions[-1].columns[0].position == len(restrictions) - 1
        and all(isinstance(restriction, Equality) for restriction in restrictions)
        and not (where.token or where.clustering or where.others)
        and not needs_no_filtering(where.indexes, restrictions)
    )


def _refuse_indexed_vector(where: Restrictions) -> None:
    indexed = {index.column for index in where.table.indexes}
    for restriction in where.others:
        if isinstance((column := restriction.columns[0]).type, VectorOf) and column.name in indexed:
            raise InvalidRequest("Vector indexes only support ANN queries")


def _check_nearness(where: Restrictions, nearness: Nearness, scans: bool) -> None:
    """A vector search needs an index on its column, and on each other column that it filters by."""
    type = nearness.columns[0].type
    if not (isinstance(type, VectorOf) and type.element is FLOAT):
        raise InvalidRequest("ANN ordering is only supported on float vector indexes")
    if not where.has_index(nearness):
        raise InvalidRequest("ANN ordering by vector requires the column to be indexed")
    is_sliced = not scans and len(where.sliceable()) == len(where.clustering)
    filtered = where.others + ([] if is_sliced else where.clustering)
    indexed = {index.column for index in where.table.indexes}
    if (scans and where.partition_key) or any(
        column.name not in indexed for each in filtered for column in each.columns
    ):
        raise InvalidRequest("ANN ordering by vector requires all restricted column(s) to be indexed")


class AccessPath:
    """How a SELECT finds its rows. The constructor raises if Cassandra would refuse the query.

    `scans` means that it reads a token range, not listed keys. `index` is the index to look in, if any.
    `filtered` holds the restrictions that each row is tested against.
    """

    def __init__(self, where: Restrictions, *, filtering: bool, partial_key: bool, only_static: bool) -> None:
        """`partial_key` is ringlab's extension: it filters on the partition key without ALLOW FILTERING.

        `only_static` means that the query selects static columns, and no clustering or regular ones.
        """
        by_key, clustering, others = where.partition_key, where.clustering, where.others
        filtering |= partial_key
        has_index = not partial_key and any(map(where.has_index, by_key + clustering + others))
        sliced = where.sliceable()

        self.scans = bool(where.unrestricted(where.table.partition_key)) or not all(
            isinstance(each, Equality) for each in by_key
        )
        self.has_key_in = not (self.scans and where.token) and has_in(by_key)
        if self.scans and by_key and not (filtering or has_index):
            raise InvalidRequest(NEEDS_FILTERING)
        on_token_alone = where.token and not by_key
        self.uses_index = self.scans and (
            any(map(where.has_index, clustering)) if on_token_alone else has_index
        )

        if only_static and clustering:
            raise InvalidRequest("Cannot restrict clustering columns when selecting only static columns")
        if has_containment(clustering) and not (has_index or filtering):
            raise InvalidRequest(
                "Clustering columns can only be restricted with CONTAINS with a secondary index or filtering"
            )
        beyond_slices = len(sliced) < len(clustering)
        if beyond_slices and has_index:
            self.uses_index = True
        elif beyond_slices and not filtering:
            where.refuse_clustering_gap()

        # These are the restrictions that Cassandra counts as filters. They can include clustering
        # restrictions that the slices already express, which ringlab need not test again.
        counted = (
            (by_key if self.scans else []) + (clustering if self.uses_index or beyond_slices else []) + others
        )
        unfiltered = list(takewhile(lambda restriction: not where.has_index(restriction), sliced))
        self.filtered = [restriction for restriction in counted if restriction not in unfiltered]

        if where.nearness:
            _check_nearness(where, where.nearness, self.scans)
            self.filtered.remove(where.nearness)
        else:
            _refuse_indexed_vector(where)
        if others and has_index:
            self.uses_index = True
        elif others and not filtering:
            raise InvalidRequest(NEEDS_FILTERING)
        if self.uses_index and self.has_key_in:
            raise InvalidRequest(
                "Select on indexed columns and with IN clause for the PRIMARY KEY are not supported"
            )

        needs_filtering = not needs_no_filtering(where.indexes, counted) if counted else bool(clustering)
        # The caller raises this error, because Cassandra reports it after any in the selection or the
        # ordering.
        self.is_refused = needs_filtering and not filtering and (self.scans or self.uses_index)
        # A lookup of one value is likely to find fewer rows than a range.
        narrowest_first = sorted(self.filtered, key=lambda each: isinstance(each, Inequality))
        self.index = next(
            (index for each in narrowest_first for index in supporting(where.indexes, each)), None
        )
        on_rows = clustering or any(each.columns[0].kind == "regular" for each in others)
        # Cassandra's SASI indexes and vector searches find no partition that has only static columns.
        needs_rows = on_rows or where.nearness or (self.index and self.index.sasi)
        self.static_rows = where.table.has_static and not needs_rows
