"""Spreads an aggregate over the cluster: each span goes to one of its replicas, which returns partial states.

That replica, the span's *leader*, first reconciles the rows at the query's consistency level. So each row is
counted once, whatever the replication factor, and a stale replica does not change a count.

A leader plans the query again from its text, so it must have the coordinator's schema. If it has another, the
coordinator reads the span's rows as it would for a plain SELECT, and folds them itself.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from msgspec import msgpack
from msgspec.structs import replace

from ringlab.cql.plans import UNSET, Binding
from ringlab.cql.select.bound_queries import bind_again
from ringlab.cql.select.statement import Select
from ringlab.host.events import RangeAggregated
from ringlab.model.codec import decode_read_command, encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import (
    FunctionFailure,
    InvalidRequest,
    Overloaded,
    ReadFailure,
    ReadTimeout,
    RequestError,
    Unavailable,
)
from ringlab.model.read_command import ReadCommand
from ringlab.node.page_budget import PageMemory
from ringlab.node.reads.aggregate_partial import PartialAggregator, PartialGroups
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.paging.slice_windows import FEWEST_SLICES
from ringlab.node.reads.ranges import Span
from ringlab.node.reads.resolver import Resolver
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement, Statements
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.internode_pb2 import Envelope, Failure, Fold, FoldReply
from ringlab.rpc.messenger import OnReply, Request, failed

_SPECULATION_SHARE = 0.25  # After this share of the range timeout, another leader is asked too.
# A leader gets this share of the time left. It must time out first, as only it knows which replicas answered.
_LEADERS_SHARE = 0.95
_LONGEST_LIST_SENT = 1024  # An IN's list of more bytes is left out of the requests that do not need it.

_decode_folded = msgpack.Decoder(PartialGroups).decode


class AggregateScatter:
    """The coordinator's side of one aggregate: it chooses each span's leader, and waits for its states."""

    def __init__(
        self,
        context: ReadContext,
        statement: PlannedStatement,
        binding: Binding,
        page_size: int,
        local: PartialAggregator,
    ) -> None:
        self._context = context
        self._services = context.services
        self._fold_locally = local.fold
        plan = statement.plan
        assert isinstance(plan, Select)
        self._can_bind_again = plan.has_constant_in
        # Each key of an IN has its own request. So a long list goes only to a leader that must bind it.
        lists = {at: binding.values[at] for at in plan.list_variables}
        self._lists = {
            at: v for at, v in lists.items() if isinstance(v, bytes) and len(v) > _LONGEST_LIST_SENT
        }
        values = [UNSET if at in self._lists else v for at, v in enumerate(binding.values)]
        self._slow: set[str] = set()  # Leaders that were slow to answer. They are asked last from then on.
        self._load: dict[str, int] = defaultdict(int)  # How many tokens each leader is folding.
        self._request = Fold(
            cql=statement.cql,
            keyspace=statement.keyspace,
            values=[Fold.Value(unset=True) if v is UNSET else Fold.Value(data=v) for v in values],
            consistency=context.requirement.consistency,
            page_size=page_size,
            masks=binding.masks,
        )
        # The table may have changed since the statement was planned. Then no leader can share its plan.
        schema = self._services.schema
        if schema.current.replicated_tables.get(context.table.id) is context.table:
            self._request.schema_version = schema.catalog.version.bytes

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        """Cuts a range wherever its replicas change, so that one leader holds all of each subrange."""
        placement = self._services.replica_plans.placement(self._context.table)
        return (subrange for subrange, _ in placement.split(span))

    async def fold(self, command: ReadCommand) -> PartialGroups:
        sent = command
        if command.after and self._can_bind_again and len(command.slices) > FEWEST_SLICES:
            sent = replace(command, slices=())  # The leader makes them from the values, once for all pages.
        reply = await self._ask(sent) if self._request.schema_version else None
        return _decode_folded(reply.folded) if reply else await self._fold_locally(command)

    def _leaders(self, span: Span) -> list[str]:
        """Returns the replicas in the order to try. For a range, the least busy nearby one is first."""
        services, table = self._services, self._context.table
        leaders = list(self._context.plan_for(span).candidates)
        if isinstance(span, TokenRange):
            datacenter = services.topology.member(leaders[0]).datacenter
            in_ring_order = services.replica_plans.placement(table).replicas(span.right)
            leaders.sort(
                key=lambda name: (
                    self._context.services.host.is_refusing(name),
                    services.topology.member(name).datacenter != datacenter,
                    self._load[name],
                    in_ring_order.index(name),
                )
            )
        return sorted(leaders, key=self._slow.__contains__)

    async def _ask(self, command: ReadCommand) -> FoldReply | None:
        """Asks one leader, and the next if that one is slow or cannot lead, and returns the first reply.

        Returns None if a leader has another schema.
        """
        services = self._services
        delay = _SPECULATION_SHARE * services.config.settings.range_request_timeout
        replies: asyncio.Queue[tuple[str, Envelope] | None] = asyncio.Queue()
        untried, awaited = self._leaders(command.span), 0
        while True:
            if untried:
                leader, awaited = untried.pop(0), awaited + 1
                self._send(leader, command, lambda *reply: replies.put_nowait(reply))
            timer = services.host.call_later(delay, lambda: replies.put_nowait(None))
            answer = await replies.get()
            timer.cancel()
            if answer is None:
                self._slow.add(leader)
                continue
            if answer[1].failure.reason == Failure.INCOMPATIBLE_SCHEMA:
                return None
            error, awaited = self._error(*answer), awaited - 1
            if error is None:
                return answer[1].fold_reply
            cannot_lead = isinstance(error, Unavailable | ReadFailure | Overloaded)
            if not (cannot_lead and (untried or awaited)):
                raise error

    def _send(self, leader: str, command: ReadCommand, on_reply: OnReply) -> None:
        time_left = self._services.host.clock.time_until(self._context.deadline)
        envelope = Envelope(fold=self._request, trace=self._context.trace)
        envelope.fold.MergeFrom(Fold(command=encode(command), timeout=_LEADERS_SHARE * time_left))
        if not command.slices:
            for at, data in self._lists.items():
                envelope.fold.values[at].CopyFrom(Fold.Value(data=data))
        tokens = 0 if isinstance(command.span, bytes) else command.span.right - command.span.left
        self._load[leader] += tokens

        def unload(name: str, reply: Envelope) -> None:
            self._load[leader] -= tokens
            on_reply(name, reply)

        self._services.messenger.request([leader], envelope, time_left, unload)

    def _error(self, leader: str, reply: Envelope) -> RequestError | None:
        if failed(reply):
            if reply.failure.reason == Failure.TIMEOUT:
                return self._context.timed_out(0, data_present=False)
            return self._context.failed(0, {leader: reply.failure}, data_present=False)
        if not reply.fold_reply.HasField("error"):
            return None
        return _decode_error(reply.fold_reply.error)


class AggregateVerbHandler:
    """The leader's side of an aggregate: it reads a span at the query's level, and folds the rows."""

    def __init__(self, services: Services, statements: Statements) -> None:
        self._services = services
        self._statements = statements
        self._memory = PageMemory()  # All the folds that this node leads share one budget.

    async def on_fold(self, request: Request) -> None:
        fold = request.envelope.fold
        if fold.schema_version != self._services.schema.catalog.version.bytes:
            envelope = Envelope(failure=Failure(reason=Failure.INCOMPATIBLE_SCHEMA))
        else:
            try:
                envelope = Envelope(fold_reply=await self._fold(fold, request.envelope.trace))
            except RequestError as error:
                envelope = Envelope(fold_reply=FoldReply(error=_encode_error(error)))
        self._services.messenger.reply(request, envelope)

    async def _fold(self, fold: Fold, trace: int) -> FoldReply:
        statement = self._statements.parse(fold.cql, fold.keyspace or None)
        plan = statement.plan
        assert isinstance(plan, Select) and plan.aggregation is not None
        services, host = self._services, self._services.host
        command, level = decode_read_command(fold.command), Consistency(fold.consistency)
        by_key = isinstance(command.span, bytes)
        context = ReadContext.begin(
            services,
            plan.table,
            level,
            by_key=by_key,
            timeout_s=fold.timeout,
            cql=fold.cql,
            trace=trace,
            is_aggregate=True,
        )
        # The leader must test whole rows against any filters, and ColumnRows only ascend.
        if not (command.filters or command.reversed):
            context.columns = plan.aggregation.columns
        values = [UNSET if v.unset else v.data if v.HasField("data") else None for v in fold.values]
        binding = Binding(
            values, 0, command.now, host.clock.unique_us, host.random, services.config.settings, fold.masks
        )
        binding.lifted = statement.lifted
        if not command.slices:  # The coordinator left out those of a long IN.
            command = replace(command, slices=bind_again(plan, binding).slices)
        aggregator = PartialAggregator(
            Resolver(context), plan.aggregation, binding, fold.page_size, self._memory
        )
        folded = await aggregator.fold(command)
        host.emit(RangeAggregated(trace, len(folded.groups)))
        return FoldReply(folded=encode(folded))


def _encode_error(error: RequestError) -> FoldReply.Error:
    return FoldReply.Error(code=error.code, fields=msgpack.encode(asdict(error)))


def _decode_error(error: FoldReply.Error) -> RequestError:
    """Rebuilds a leader's error from its fields, by name, so that the client gets the same error."""
    fields = msgpack.decode(error.fields)
    del fields["warnings"]  # The coordinator adds those of its own plan.
    if "consistency" in fields:
        fields["consistency"] = Consistency(fields["consistency"])
    for kind in FunctionFailure, Overloaded, Unavailable, ReadTimeout, ReadFailure:
        if kind.code == error.code:
            return kind(**fields)
    return InvalidRequest(fields["message"])
