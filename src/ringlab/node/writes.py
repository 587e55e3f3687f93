"""Coordinating a write: send it to every live replica, and wait for as many as the level needs.

A replica that is down, fails or stays silent gets a hint. Nothing is ever undone.
"""

import asyncio

from ringlab.model.cells import Mutation, Partition
from ringlab.model.codec import encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import (
    InvalidRequest,
    RequestError,
    TruncateError,
    Unavailable,
    WriteFailure,
    WriteTimeout,
)
from ringlab.model.schema import Table
from ringlab.node.hints import Hints
from ringlab.node.quota import Quota
from ringlab.node.services import Services, timeout_message
from ringlab.node.statements import Options
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.rpc.messenger import failed


async def write(
    services: Services, hints: Hints, table: Table, mutations: list[Mutation], options: Options
) -> None:
    if options.consistency in (Consistency.SERIAL, Consistency.LOCAL_SERIAL):
        raise InvalidRequest("You must use conditional updates for serializable writes")
    encoded = [encode(mutation) for mutation in mutations]
    limit = services.config.settings.commitlog_segment_size // 2
    if (size := max(map(len, encoded), default=0)) > limit:
        raise InvalidRequest(
            f"Rejected an oversized mutation ({size}/{limit}) for keyspace: {table.keyspace}."
        )

    write_type = "SIMPLE" if len(mutations) == 1 else "UNLOGGED_BATCH"
    writes = [
        _Write(services, hints, table, mutation.partition, data, options, write_type)
        for mutation, data in zip(mutations, encoded, strict=True)
    ]
    for pending in writes:
        if error := await pending.outcome:
            raise error


async def truncate(services: Services, table: Table) -> None:
    """Every node must be up, whatever the consistency level."""
    nodes = list(services.topology.endpoints)
    if (alive := sum(map(services.gossiper.is_up, nodes))) < len(nodes):
        raise Unavailable("Cannot achieve consistency level ALL", Consistency.ALL, len(nodes), alive)
    timeout = services.config.settings.truncate_request_timeout
    replies = await services.messenger.ask_all(nodes, Envelope(truncate=table.id), timeout)
    failures = {name: reply.failure for name, reply in replies.items() if failed(reply)}
    received = len(nodes) - len(failures)
    if any(failure.reason != Failure.TIMEOUT for failure in failures.values()):
        raise TruncateError(f"Error during truncate: {services.failure_message(received, failures)}")
    if failures:
        raise TruncateError(f"Error during truncate: Truncate timed out - received only {received} responses")


class _Write:
    """One mutation on its way. It outlives its outcome, to hint for the replicas that never answer."""

    def __init__(
        self,
        services: Services,
        hints: Hints,
        table: Table,
        partition: Partition,
        mutation: bytes,
        options: Options,
        write_type: str,
    ) -> None:
        placement, token = services.placement(table), token_of(partition.key)
        pending = services.topology.pending(placement.strategy, token)
        replicas = placement.replicas(token) + pending
        quota = Quota(options.consistency, placement.strategy, services.topology, pending)
        alive = list(filter(services.gossiper.is_up, replicas))
        if quota.consistency is not Consistency.ANY:
            quota.require(alive)
        self._services = services
        self._hints = hints
        self._table = table
        self._mutation = mutation
        self._replicas = replicas
        self._quota = quota
        self._write_type = write_type
        self._trace = trace = options.trace
        if services.host.listeners:
            key, timestamp = partition.key.hex(), max(partition.timestamps(), default=None)
            services.host.emit("coordinated", trace=trace, key=key, timestamp=timestamp, replicas=replicas)
        self._acknowledged: list[str] = []
        self._failures: dict[str, Failure] = {}
        self.outcome: asyncio.Future[RequestError | None] = services.host.loop.create_future()

        timeout = services.config.settings.write_request_timeout
        services.messenger.request(alive, Envelope(mutation=mutation, trace=trace), timeout, self._on_reply)
        self._timer = services.host.call_later(timeout, self._time_out)
        for replica in replicas:
            if replica not in alive:
                self._hint(replica)

    def _on_reply(self, replica: str, reply: Envelope) -> None:
        if not failed(reply):
            self._acknowledge(replica)
            return
        self._hint(replica)
        quota = self._quota
        if reply.failure.reason == Failure.TIMEOUT or not quota.counts(replica):
            return
        self._failures[replica] = reply.failure
        hopeless = quota.block_for + len(self._failures) > sum(map(quota.counts, self._replicas))
        if hopeless and quota.consistency is not Consistency.ANY:
            received, failures = self._received(), self._failures
            message = self._services.failure_message(received, failures)
            self._finish(
                WriteFailure(
                    message, quota.consistency, received, quota.block_for, len(failures), self._write_type
                )
            )

    def _hint(self, replica: str) -> None:
        if (
            self._hints.store(replica, self._table, self._mutation, self._trace)
            and self._quota.consistency is Consistency.ANY
        ):
            self._services.host.spawn(self._count_hint(replica))

    async def _count_hint(self, replica: str) -> None:
        await self._hints.sync()
        self._acknowledge(replica)

    def _acknowledge(self, replica: str) -> None:
        if not self.outcome.done():
            self._acknowledged.append(replica)
            if len(self._quota.choose(self._acknowledged)) == self._quota.block_for:
                self._finish(None)

    def _received(self) -> int:
        """For an error. One datacenter's spare acknowledgements count, but must not suggest success."""
        return min(sum(map(self._quota.counts, self._acknowledged)), self._quota.block_for - 1)

    def _time_out(self) -> None:
        quota, received = self._quota, self._received()
        if quota.consistency is Consistency.ANY:
            self._finish(None)  # As Cassandra does, even if no hint could be stored.
        else:
            message = timeout_message(received)
            self._finish(
                WriteTimeout(message, quota.consistency, received, quota.block_for, self._write_type)
            )

    def _finish(self, error: RequestError | None) -> None:
        self._timer.cancel()
        if not self.outcome.done():
            self.outcome.set_result(error)
