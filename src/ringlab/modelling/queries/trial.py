"""Plans a query as a strict node would, and binds it, to learn which partitions it touches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from ringlab.cql.parse.syntax import (
    BatchStatement,
    FunctionCall,
    Marker,
    SelectStatement,
    TruncateStatement,
    WriteStatement,
)
from ringlab.cql.planner import check
from ringlab.cql.plans import Binding, Plan
from ringlab.cql.select.statement import Select
from ringlab.cql.where import bounds
from ringlab.cql.write.bound_write import BatchWrite, BoundWrite, SingleWrite, WritePlan
from ringlab.cql.write.modifications import Modification
from ringlab.model.errors import InvalidRequest, RequestError, Unsupported
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.settings import Settings
from ringlab.modelling.queries.samples import bindings, nodes_in
from ringlab.modelling.queries.verdict import Reads
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

DataStatement = SelectStatement | WriteStatement | BatchStatement | TruncateStatement
WHOLE_RING = TokenRange(MIN_TOKEN, MAX_TOKEN)


class Spans(NamedTuple):
    """What a query touches in one table or keyspace."""

    partitions: int | None  # None for a scan, and for `IN ?`.
    within: Sequence[
        bytes | TokenRange
    ]  # The keys if the query's text gives them, or else where they may be.

    @classmethod
    def of_keys(cls, first: Sequence[bytes], second: Sequence[bytes]) -> "Spans":
        """Takes the keys under each of the two bindings."""
        keys, others = set(first), set(second)
        if keys == others:
            return cls(len(keys), sorted(keys))
        return cls(len(keys) if len(keys) == len(others) else None, [WHOLE_RING])


@dataclass(frozen=True)
class QueryTrial:
    """A query that Cassandra accepts. As it stands, this is a TRUNCATE."""

    plan: Plan
    bindings: tuple[Binding, Binding]

    @property
    def reads(self) -> Reads:
        return "scan"

    @property
    def partitions(self) -> int | None:
        return None


@dataclass(frozen=True)
class ReadTrial(QueryTrial):
    """A SELECT that Cassandra accepts."""

    plan: Select
    spans: Spans
    filters: bool  # Whether it is refused without ALLOW FILTERING.

    @property
    def reads(self) -> Reads:
        if self.plan.access.scans and self.partitions != 0:
            return "index" if self.index else "scan"
        return _by_count(self.partitions)

    @property
    def partitions(self) -> int | None:
        return self.spans.partitions

    @property
    def index(self) -> str | None:
        plan = self.plan
        if plan.nearness:
            return next(
                each.name for each in plan.table.indexes if each.column == plan.nearness.columns[0].name
            )
        return plan.access.index.name if plan.access.index else None


@dataclass(frozen=True)
class WriteTrial(QueryTrial):
    """An INSERT, UPDATE, DELETE or BATCH that Cassandra accepts."""

    parts: list[tuple[WriteStatement, Modification]]
    bound: BoundWrite

    @property
    def reads(self) -> Reads:
        return _by_count(self.partitions)

    @property
    def partitions(self) -> int | None:
        counts = [self.spans([table]).partitions for table in self.plan.tables]
        return None if None in counts else sum(filter(None, counts))

    def spans(self, tables: Sequence[Table]) -> Spans:
        changes = [change for _, change in self.parts if change.table in tables]
        return Spans.of_keys(*([key for each in changes for key in each.keys(b)] for b in self.bindings))


def try_query(
    statement: DataStatement, keyspace: str | None, schema: Schema, settings: Settings
) -> QueryTrial:
    """Raises the RequestError that Cassandra would, or Unsupported if made-up values cannot tell."""
    plan = check(statement, keyspace, schema, strict=True)
    # A conditional batch has one partition, so its markers for the key must agree.
    pair = bindings(statement, plan, settings, alike=isinstance(plan, WritePlan) and plan.is_conditional)
    # A function such as fromJson may refuse a made-up value, and accept the user's.
    calls = (each for each in nodes_in(statement) if isinstance(each, FunctionCall))
    in_doubt = any(isinstance(each, Marker) for call in calls for each in nodes_in(call))
    try:
        if isinstance(statement, SelectStatement):
            assert isinstance(plan, Select)
            return ReadTrial(plan, pair, _spans_read(plan, pair), _filters(statement, keyspace, schema))
        if isinstance(statement, TruncateStatement):
            return QueryTrial(plan, pair)
        assert isinstance(plan, SingleWrite | BatchWrite)
        bound = [plan.bind(binding) for binding in pair]
    except RequestError:
        if in_doubt:
            raise Unsupported("judging this query with a marker inside a function; write a value") from None
        raise
    for each in bound:
        if not (each.reads or in_doubt):
            each.mutations({})
    written = statement.statements if isinstance(statement, BatchStatement) else [statement]
    changes = plan.statements if isinstance(plan, BatchWrite) else [plan.statement]
    return WriteTrial(plan, pair, list(zip(written, changes, strict=True)), bound[0])


def _spans_read(plan: Select, pair: tuple[Binding, Binding]) -> Spans:
    queries = [plan.bind(binding) for binding in pair]
    if all(query.matches_nothing for query in queries):
        return Spans(0, [])
    if not plan.access.scans:
        return Spans.of_keys(*map(bounds.compile_keys(plan.where), pair))
    first, second = (bounds.token_ranges(plan.where.token, binding) for binding in pair)
    return Spans(None, first if first == second else [WHOLE_RING])


def _filters(statement: SelectStatement, keyspace: str | None, schema: Schema) -> bool:
    try:
        check(replace(statement, allow_filtering=False), keyspace, schema, strict=True)
    except InvalidRequest:
        return True
    return False


def _by_count(partitions: int | None) -> Reads:
    return "partition" if partitions in (0, 1) else "partitions"
