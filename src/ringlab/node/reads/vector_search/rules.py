"""Cassandra's rules for a vector search: it has a limit, fills one page and reads one replica of each row."""

from typing import Final

from msgspec.structs import replace

from ringlab.cql.select.statement import Query, Select
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import NO_LIMIT
from ringlab.node.statements import QueryOptions

MAX_TOP_K: Final = 1_000
_ONLY_AT_ONE: Final = "Top-K queries can only be run with consistency level ONE"


def options_for_search(
    plan: Select, query: Query, options: QueryOptions, warnings: list[str]
) -> QueryOptions:
    """Returns the options that the search runs with, and adds a warning for each that it overrules."""
    level = options.consistency
    if plan.aggregation:
        raise InvalidRequest("Top-K queries can not be run with aggregation")
    if level in (Consistency.SERIAL, Consistency.LOCAL_SERIAL):
        raise InvalidRequest(f"{_ONLY_AT_ONE}/LOCAL_ONE. Consistency level {level.name} was used.")
    if level not in (Consistency.ONE, Consistency.LOCAL_ONE):
        level = Consistency.LOCAL_ONE if level is Consistency.LOCAL_QUORUM else Consistency.ONE
        warnings.append(
            f"{_ONLY_AT_ONE} / LOCAL_ONE / NODE_LOCAL. Consistency level {options.consistency.name} was "
            f"requested. Downgrading the consistency level to {level.name}."
        )
    if query.partition_limit != NO_LIMIT:
        raise InvalidRequest("Top-K queries do not support per-partition limits")
    if query.limit == NO_LIMIT:
        raise InvalidRequest(
            "Top-K queries must have a limit specified and the limit must be less than the query page size"
        )
    if 0 < options.page_size < query.limit:
        warnings.append(
            f"Top-K queries do not support paging and the page size is set to {options.page_size}, which is "
            f"less than LIMIT {query.limit}. The page size has been set to {query.limit} to match the LIMIT."
        )
    if query.limit > MAX_TOP_K:
        raise InvalidRequest(
            f"Use of ANN OF in an ORDER BY clause requires a LIMIT that is not greater than {MAX_TOP_K}. "
            f"LIMIT was {query.limit}"
        )
    return replace(options, consistency=level, page_size=0, paging_state=None)
