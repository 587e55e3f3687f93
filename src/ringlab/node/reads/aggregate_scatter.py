"""Scatter and gather: each span goes to one of its replicas, which answers with partial states.

That replica, the span's *leader*, first reconciles the rows at the query's consistency level. So each row is
counted once, whatever the replication factor, and no stale replica leaks into a count.

A leader plans the query again from its text, so it must have the coordinator's schema. If it has another, the
coordinator reads the span's rows as it would for a plain SELECT, and folds them itself.
"""

import asyncio
from collections import defaultdict

from msgspec import msgpack

from ringlab.cql.plans import UNSET, Binding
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
from ringlab.node.reads.aggregate_partial import Folded, PartialAggregator
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.ranges import Span
from ringlab.node.reads.resolver import Resolver
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement, Statements
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.internode_pb2 import Envelope, Failure, Fold, FoldReply
from ringlab.rpc.messenger import OnReply, Request, failed

_COUNTS = ("required", "alive", "received", "block_for", "failures", "data_present")  # An error's, in order.
_PATIENCE = 0.25  # The share of the range timeout after which a second leader is asked.
_LEADERS_SHARE = 0.95  # Of the time left. A leader gives up first, as only it knows which replicas answered.

_decode_folded = msgpack.Decoder(Folded).decode


class Scatter:
    """The coordinator's side, for one request."""

    def __init__(
        self,
        resolver: Resolver,
        statement: PlannedStatement,
        binding: Binding,
        page_size: int,
        here: PartialAggregator,
    ) -> None:
        self._resolver = resolver
        self._context = resolver.context
        self._services = resolver.context.services
        self._fold_here = here.fold
        self._silent: set[str] = set()
        self._load: dict[str, int] = defaultdict(int)  # How many tokens each leader is folding.
        self._request = Fold(
            cql=statement.cql,
            keyspace=statement.keyspace,
            values=[Fold.Value(unset=True) if v is UNSET else Fold.Value(data=v) for v in binding.values],
            consistency=resolver.context.quota.consistency,
            page_size=page_size,
        )
        # The table may have changed since the statement was planned. Then no leader can share its plan.
        schema = self._services.schema
        if schema.current.replicated_tables.get(resolver.table.id) is resolver.table:
            self._request.schema_version = schema.catalog.version.bytes

    async def fold(self, command: ReadCommand) -> Folded:
        reply = await self._ask(command) if self._request.schema_version else None
        return _decode_folded(reply.folded) if reply else await self._fold_here(command)

    def _leaders(self, span: Span) -> list[str]:
        """A range goes to the replica nearby that has the least to do, or else to the first on the ring."""
        services = self._services
        leaders = list(services.routes.for_read(self._context.table, span, self._context.quota).candidates)
        if isinstance(span, TokenRange):
            datacenter = services.topology.member(leaders[0]).datacenter
            in_ring_order = services.placement(self._resolver.table).replicas(span.right)
            leaders.sort(
                key=lambda name: (
                    name != services.host.name and services.host.transport.is_refusing(name),
                    services.topology.member(name).datacenter != datacenter,
                    self._load[name],
                    in_ring_order.index(name),
                )
            )
        return sorted(leaders, key=self._silent.__contains__)

    async def _ask(self, command: ReadCommand) -> FoldReply | None:
        """The first leader's reply, or the next one's if it is silent or cannot lead.

        None if a leader has another schema.
        """
        services = self._services
        patience = _PATIENCE * services.config.settings.range_request_timeout
        replies: asyncio.Queue[tuple[str, Envelope] | None] = asyncio.Queue()
        untried, awaited = self._leaders(command.span), 0
        while True:
            if untried:
                leader, awaited = untried.pop(0), awaited + 1
                self._send(leader, command, lambda *reply: replies.put_nowait(reply))
            timer = services.host.call_later(patience, lambda: replies.put_nowait(None))
            answer = await replies.get()
            timer.cancel()
            if answer is None:
                self._silent.add(leader)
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
        time_left = self._context.time_left()
        envelope = Envelope(fold=self._request, trace=self._context.trace)
        envelope.fold.MergeFrom(Fold(command=encode(command), timeout=_LEADERS_SHARE * time_left))
        tokens = 0 if isinstance(command.span, bytes) else command.span.right - command.span.left
        self._load[leader] += tokens

        def unload(name: str, reply: Envelope) -> None:
            self._load[leader] -= tokens
            on_reply(name, reply)

        self._services.messenger.request([leader], envelope, time_left, unload)

    def _error(self, leader: str, reply: Envelope) -> RequestError | None:
        quota = self._context.quota
        if failed(reply):
            if reply.failure.reason == Failure.TIMEOUT:
                return self._context.timed_out(0, data_present=False)
            return self._context.failed(0, {leader: reply.failure}, data_present=False)
        if not reply.fold_reply.HasField("error"):
            return None
        error = reply.fold_reply.error
        match error.code, *error.counts:
            case (FunctionFailure.code,):
                keyspace, name, *argument_types = error.function
                return FunctionFailure(error.message, keyspace, name, argument_types)
            case (Overloaded.code,):
                return Overloaded(error.message)
            case Unavailable.code, required, alive:
                return Unavailable(error.message, quota.consistency, required, alive)
            case ReadTimeout.code, received, block_for, data:
                return ReadTimeout(error.message, quota.consistency, received, block_for, bool(data))
            case ReadFailure.code, received, block_for, failures, data:
                return ReadFailure(
                    error.message,
                    quota.consistency,
                    received,
                    block_for,
                    failures,
                    bool(data),
                    dict(error.reasons),
                )
        return InvalidRequest(error.message)


class AggregateVerbHandler:
    """The replica's side."""

    def __init__(self, services: Services, statements: Statements) -> None:
        self._services = services
        self._statements = statements
        self._memory = PageMemory()  # For all the folds that this node leads.

    async def on_fold(self, request: Request) -> None:
        fold = request.envelope.fold
        if fold.schema_version != self._services.schema.catalog.version.bytes:
            envelope = Envelope(failure=Failure(reason=Failure.INCOMPATIBLE_SCHEMA))
        else:
            try:
                envelope = Envelope(fold_reply=await self._fold(fold, request.envelope.trace))
            except RequestError as error:
                counts = [int(getattr(error, name)) for name in _COUNTS if hasattr(error, name)]
                relayed = FoldReply.Error(code=error.code, message=error.message, counts=counts)
                if isinstance(error, ReadFailure):
                    relayed.reasons.update(error.reasons)
                elif isinstance(error, FunctionFailure):
                    relayed.function.extend([error.keyspace, error.function, *error.argument_types])
                envelope = Envelope(fold_reply=FoldReply(error=relayed))
        self._services.messenger.reply(request, envelope)

    async def _fold(self, fold: Fold, trace: int) -> FoldReply:
        plan = self._statements.parse(fold.cql, fold.keyspace or None).plan
        assert isinstance(plan, Select) and plan.aggregation is not None
        services, host = self._services, self._services.host
        quota = ReplicaRequirement(
            Consistency(fold.consistency), services.placement(plan.table).strategy, services.topology
        )
        context = ReadContext(
            services, plan.table, quota, host.clock.monotonic() + fold.timeout, fold.cql, trace
        )
        values = [UNSET if v.unset else v.data if v.HasField("data") else None for v in fold.values]
        command = decode_read_command(fold.command)
        binding = Binding(values, 0, command.now, host.clock.unique_us, host.random)
        if isinstance(command.span, bytes):
            context.speculate()
        folder = PartialAggregator(Resolver(context), plan.aggregation, binding, fold.page_size, self._memory)
        folded = await folder.fold(command)
        host.emit(RangeAggregated(trace, len(folded.groups)))
        return FoldReply(folded=encode(folded))
