"""Counters. A counter's value is the sum of its shards, and each replica owns one shard.

The coordinator passes an increment to one replica, the leader. The leader reads its own shard, adds the
increment, and sends the new shard to the other replicas as an ordinary write.
"""

from collections import OrderedDict
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ringlab.host.events import FIRST_TRACED, CounterLed, CounterUnconfirmed
from ringlab.model.cells import AFTER, COUNTER, INCREMENT, Cell, Partition, PartitionUpdate, Row, Slice
from ringlab.model.consistency import Consistency
from ringlab.model.counters import shard, with_shard, wrapped
from ringlab.model.errors import InvalidRequest, RequestError, Unavailable, WriteTimeout
from ringlab.model.read_command import ReadCommand
from ringlab.node.hints.service import Hints
from ringlab.node.reads.ranges import outcome_of
from ringlab.node.replica import STORAGE_ERRORS, failure, store_all
from ringlab.node.services import Services
from ringlab.node.writes.locks import Locks
from ringlab.node.writes.mutations import EncodedUpdate, Mutation, decoded_update, mutations_of
from ringlab.node.writes.response_handler import WriteResponseHandler, plan_write, write_error
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.rpc.messenger import Request, failed

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity
    from ringlab.host.capacity.stage import Job

_CACHED_SHARDS = 20_000

_Counter = tuple[bytes, bytes, bytes, str]  # A table's id, a partition key, a row's position and a cell name.
_CacheKey = tuple[_Counter, tuple[bytes, int]]  # A counter, and its table's `_epoch`.
_Shards = dict[_CacheKey, tuple[int, int]]  # The clock and the count of this node's shard of each counter.


class Counters:
    """Plays both roles in a counter write: the coordinator (`write`) and the leader (`on_counter`)."""

    def __init__(self, services: Services, hints: Hints) -> None:
        self._services = services
        self._host = services.host
        self._hints = hints
        self._timeout = services.config.settings.counter_timeout_s
        self._locks = Locks()
        # The counter cache has the count that this node last gave its shard. As in Cassandra, a DELETE leaves
        # it alone, so the next increment brings the count back.
        self._cache: OrderedDict[_CacheKey, tuple[int, int]] = OrderedDict()

    async def write(self, mutations: list[Mutation], level: Consistency, trace: int) -> None:
        """Starts every mutation, and then raises the error of the first that failed."""
        if len(mutations) == 1:
            await self._send(mutations[0], level, trace)
            return
        tasks = [self._host.spawn(outcome_of(self._send(mutation, level, trace))) for mutation in mutations]
        for task in tasks:
            if error := await task:
                raise error

    def _send(self, mutation: Mutation, level: Consistency, trace: int) -> Awaitable[None]:
        leader = self._leader(mutation, level)
        if leader == self._host.name:
            return self._lead(mutation, level, trace, is_forwarded=False)
        return self._forward(leader, mutation, level, trace)

    def _leader(self, mutation: Mutation, level: Consistency) -> str:
        """Picks a live replica at random, even if this node is one, to spread the reads that leaders make."""
        services = self._services
        if (plan := plan_write(services, mutation, level)).nearby:
            return self._host.random.choice(plan.nearby)
        replicas = services.replica_plans.replicas(mutation[0].table, mutation[0].partition.key)
        if not (alive := services.snitch.sort_by_proximity(replicas)):
            message = f"Cannot achieve consistency level {level.name}"
            raise Unavailable(message, level, plan.requirement.block_for, 0)
        return alive[0]

    async def _forward(self, leader: str, mutation: Mutation, level: Consistency, trace: int) -> None:
        """The coordinator waits for one answer, the leader's. So its errors name ONE, as Cassandra's do."""
        envelope = Envelope(trace=trace)
        envelope.counter.consistency = level
        envelope.counter.mutations.extend([part.encoded for part in mutation])
        reply = await self._services.messenger.ask(leader, envelope, self._timeout)
        if failed(reply):
            raise write_error(self._services, Consistency.ONE, 0, 1, "COUNTER", {leader: reply.failure})

    async def on_counter(self, request: Request) -> None:
        write, messenger = request.envelope.counter, self._services.messenger
        try:
            mutation = [decoded_update(self._services, encoded) for encoded in write.mutations[:]]
        except InvalidRequest:
            messenger.reply(request, Envelope(failure=Failure(reason=Failure.INCOMPATIBLE_SCHEMA)))
            return
        try:
            await self._lead(mutation, Consistency(write.consistency), request.trace, is_forwarded=True)
        except RequestError as error:
            reason = Failure.TIMEOUT if isinstance(error, WriteTimeout) else Failure.UNKNOWN
            messenger.reply(request, Envelope(failure=Failure(reason=reason)))
        else:
            messenger.acknowledge(request)

    async def _lead(self, mutation: Mutation, level: Consistency, trace: int, is_forwarded: bool) -> None:
        """Turns the increments into shards, and replicates those.

        The shards are stored on this node before they are sent, because the next increment must find them.
        Cassandra's leader sends the coordinator the same answer when too many replicas have failed as when
        enough have acknowledged. So such a forwarded write is reported as a success.
        """
        services, host = self._services, self._host
        deadline = host.clock.monotonic() + self._timeout
        block_for = plan_write(services, mutation, level).requirement.block_for
        capacity = host.capacity
        job = await self._take_thread(capacity, mutation, is_forwarded) if capacity else None
        try:
            if capacity and not job:
                raise write_error(services, level, 0, block_for, "COUNTER", {})
            async with self._locks.holding(_counters_in(mutation)):
                if host.clock.monotonic() >= deadline:
                    raise write_error(services, level, 0, block_for, "COUNTER", {})
                if capacity:
                    await capacity.spend(capacity.costs.counter, "writes")
                led: _Shards = {}
                [shards] = mutations_of(services, [self._sharded(part, led) for part in mutation])
                plan = plan_write(services, shards, level)  # Replicas may have gone down during the wait.
                await store_all(services, [part.encoded for part in shards])
                self._remember(led)
        except STORAGE_ERRORS as error:
            failures = {host.name: failure(services, error)}
            raise write_error(services, level, 0, block_for, "COUNTER", failures) from None
        finally:
            if capacity and job:  # As in Cassandra, the thread does not wait for the other replicas.
                capacity.finish(job)
        if trace >= FIRST_TRACED or host.listeners:
            host.emit(CounterLed(trace, mutation[0].partition.key.hex()))
        handler = WriteResponseHandler(services, self._hints, plan, shards, "COUNTER", trace)
        # The shards travel as ordinary writes, which have a shorter timeout than the counter write.
        timeout = min(host.clock.time_until(deadline), services.config.settings.write_timeout_s)
        handler.send_or_hint(timeout, stored_here=True)
        if (refusal := await outcome_of(handler.wait())) is None:
            return
        if not handler.too_many_failed():
            await host.sleep(host.clock.time_until(deadline))
        elif is_forwarded:
            host.emit(CounterUnconfirmed(trace, mutation[0].partition.key.hex()))
            return
        raise refusal

    async def _take_thread(
        self, capacity: "NodeCapacity", mutation: Mutation, is_forwarded: bool
    ) -> "Job | None":
        capacity.handle_messages(is_forwarded, "writes")
        size = sum(len(part.encoded) for part in mutation)
        if not (job := await capacity.thread("CounterMutationStage", self._timeout, size, "counter")):
            self._services.messenger.expired["counter"] += 1
        return job

    def _epoch(self, table_id: bytes) -> tuple[bytes, int]:
        """Returns this node's counter id and the last TRUNCATE. If either changes, the cache is void."""
        store = self._services.store
        return store.counter_id(table_id), store.truncated_at(table_id)

    def _remember(self, led: _Shards) -> None:
        for key, clock_and_count in led.items():
            self._cache[key] = clock_and_count
            self._cache.move_to_end(key)
        while len(self._cache) > _CACHED_SHARDS:
            self._cache.popitem(last=False)

    def _sharded(self, part: EncodedUpdate, led: _Shards) -> PartitionUpdate:
        """Replaces each increment by this node's shard of that counter, with the increment added to it.

        The new shards are also noted in `led`, for the cache.
        """
        table, update = part.table, part.partition
        slices = tuple([Slice(row.position, row.position + AFTER) for row in update.rows])
        command = ReadCommand(table.id, update.key, self._host.clock.now(), slices)
        fragments = self._services.store.read(command).result.fragments
        held = fragments[0].partition if fragments else Partition(update.key)
        held_rows = {row.position: row for row in held.rows}
        rows = [self._add(part, row, held_rows.get(row.position), led) for row in update.rows]
        static = update.static and self._add(part, update.static, held.static, led)
        return PartitionUpdate(table.id, replace(update, rows=rows, static=static))

    def _add(self, part: EncodedUpdate, update: Row, held: Row | None, led: _Shards) -> Row:
        epoch, now_us = self._epoch(part.table.id), self._host.clock.now_us()
        id, cells = epoch[0], dict(update.cells)
        for name, cell in update.cells.items():
            if cell.kind == INCREMENT:
                before = held.cells.get(name) if held else None
                stored = shard(before.value, id) if before and before.kind == COUNTER else (0, 0)
                key = (part.table.id, part.partition.key, update.position, name), epoch
                clock, count = max(stored, self._cache.get(key, stored))
                led[key] = max(now_us, clock + 1), wrapped(count + int.from_bytes(cell.value, signed=True))
                cells[name] = Cell(cell.timestamp, COUNTER, 0, 0, with_shard(id, *led[key]))
        return replace(update, cells=cells)


def _counters_in(mutation: Mutation) -> list[_Counter]:
    return [
        (part.table.id, part.partition.key, row.position, name)
        for part in mutation
        for row in part.partition.all_rows()
        for name in row.cells
    ]
