"""How a SELECT reaches its rows: by key, by a scan or by an index, and what is left to filter.

The rules are Cassandra's, which refuses a query that may read many more rows than it returns.
"""

from itertools import takewhile
from typing import Final

from ringlab.cql.restrictions import Equality, Restrictions, has_inequality
from ringlab.model.errors import InvalidRequest

NEEDS_FILTERING: Final = (
    "Cannot execute this query as it might involve data filtering "
    "and thus may have unpredictable performance. "
    "If you want to execute this query despite the performance unpredictability, use ALLOW FILTERING"
)


def is_partial_key_lookup(where: Restrictions) -> bool:
    """Only = or IN, on a leading part of a composite partition key, where no index answers it."""
    restrictions = where.partition_key
    return (
        0 < len(restrictions) < len(where.table.partition_key)
        and restrictions[-1].columns[0].position == len(restrictions) - 1
        and not (has_inequality(restrictions) or where.token or where.clustering or where.regular)
        and not where.is_served_by_one_index(restrictions)
    )


class Access:
    def __init__(self, where: Restrictions, *, filtering: bool, partial_key: bool) -> None:
        """`partial_key` is ringlab's extension: a scan that filters on the partition key unasked."""
        by_key, clustering, regular = where.partition_key, where.clustering, where.regular
        filtering |= partial_key
        has_index = not partial_key and any(map(where.has_index, by_key + clustering + regular))
        sliced = where.sliceable()

        self.scans = bool(where.unrestricted(where.table.partition_key)) or has_inequality(by_key)
        self.has_key_in = not (self.scans and where.token) and any(
            isinstance(restriction, Equality) and restriction.is_in for restriction in by_key
        )
        if self.scans and by_key and not (filtering or has_index):
            raise InvalidRequest(NEEDS_FILTERING)
        self.uses_index = self.scans and has_index

        beyond_slices = len(sliced) < len(clustering)
        if beyond_slices and has_index:
            self.uses_index = True
        elif beyond_slices and not filtering:
            where.refuse_clustering_gap()

        # What Cassandra counts as filtering takes in clustering restrictions that slices already express.
        counted = (
            (by_key if self.scans else [])
            + (clustering if self.uses_index or beyond_slices else [])
            + regular
        )
        unfiltered = list(takewhile(lambda restriction: not where.has_index(restriction), sliced))
        self.filtered = [restriction for restriction in counted if restriction not in unfiltered]

        if regular and has_index:
            self.uses_index = True
        elif regular and not filtering:
            raise InvalidRequest(NEEDS_FILTERING)
        if self.uses_index and self.has_key_in:
            raise InvalidRequest(
                "Select on indexed columns and with IN clause for the PRIMARY KEY are not supported"
            )

        unaided = not where.is_served_by_one_index(counted) if counted else bool(clustering)
        # Cassandra says so last, after any complaint about the selection or the order.
        self.is_refused = unaided and not filtering and (self.scans or self.uses_index)
        self.index = next(filter(None, map(where.indexed_column, self.filtered)), "")
