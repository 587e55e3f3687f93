"""Counters. A counter's value is the sum of its shards, and each replica owns one shard.

The coordinator passes an increment to one replica, the leader. The leader reads its own shard, adds the
increment, and sends the new shard to the other replicas as an ordinary write.
"""

from collections.abc import Awaitable, Iterator

from msgspec.structs import replace

from ringlab.host.events import CounterLed
from ringlab.model.cells import AFTER, COUNTER, INCREMENT, Cell, Partition, PartitionUpdate, Row, Slice
from ringlab.model.consistency import Consistency
from ringlab.model.counters import shard, with_shard
from ringlab.model.errors import InvalidRequest, Unavailable, WriteTimeout
from ringlab.model.read_command import ReadCommand
from ringlab.node.hints.service import Hints
from ringlab.node.reads.ranges import outcome_of
from ringlab.node.replica import STORAGE_ERRORS, failure, store_all
from ringlab.node.services import Services
from ringlab.node.writes.locks import Locks
from ringlab.node.writes.mutations import EncodedUpdate, Mutation, decoded_update, mutations_of
from ringlab.node.writes.response_handler import WriteResponseHandler, plan_write, write_error
from ringlab.rpc.internode_pb2 import CounterWrite, Envelope, Failure
from ringlab.rpc.messenger import DONE, Request, failed


class Counters:
    """Plays both roles in a counter write: the coordinator (`write`) and the leader (`on_counter`)."""

    def __init__(self, services: Services, hints: Hints) -> None:
        self._services = services
        self._host = services.host
        self._hints = hints
        self._timeout = services.config.settings.counter_timeout_s
        self._locks = Locks()

    async def write(self, mutations: list[Mutation], level: Consistency, trace: int) -> None:
        """Starts every mutation, and then raises the error of the first that failed."""
        tasks = [self._host.spawn(outcome_of(self._send(mutation, level, trace))) for mutation in mutations]
        for task in tasks:
            if error := await task:
                raise error

    def _send(self, mutation: Mutation, level: Consistency, trace: int) -> Awaitable[None]:
        leader = self._leader(mutation, level)
        if leader == self._host.name:
            return self._lead(mutation, level, trace)
        return self._forward(leader, mutation, level, trace)

    def _leader(self, mutation: Mutation, level: Consistency) -> str:
        """Picks a live replica at random, even if this node is one, to spread the reads that leaders make."""
        services = self._services
        block_for = plan_write(services, mutation, level).requirement.block_for
        replicas = services.replica_plans.replicas(mutation[0].table, mutation[0].partition.key)
        alive = services.snitch.sort_by_proximity(replicas)
        datacenter = services.topology.local.member.datacenter
        if nearby := [name for name in alive if services.topology.member(name).datacenter == datacenter]:
            return self._host.random.choice(nearby)
        if not alive:
            raise Unavailable(f"Cannot achieve consistency level {level.name}", level, block_for, 0)
        return alive[0]

    async def _forward(self, leader: str, mutation: Mutation, level: Consistency, trace: int) -> None:
        """The coordinator waits for one answer, the leader's. So its errors name ONE, as Cassandra's do."""
        write = CounterWrite(mutations=[part.encoded for part in mutation], consistency=level)
        reply = await self._services.messenger.ask(
            leader, Envelope(counter=write, trace=trace), self._timeout
        )
        if failed(reply):
            raise write_error(self._services, Consistency.ONE, 0, 1, "COUNTER", {leader: reply.failure})

    async def on_counter(self, request: Request) -> None:
        write = request.envelope.counter
        try:
            mutation = [decoded_update(self._services, encoded) for encoded in write.mutations]
        except InvalidRequest:
            reply = Envelope(failure=Failure(reason=Failure.INCOMPATIBLE_SCHEMA))
        else:
            error = await outcome_of(self._lead(mutation, Consistency(write.consistency), request.trace))
            reason = Failure.TIMEOUT if isinstance(error, WriteTimeout) else Failure.UNKNOWN
            reply = Envelope(failure=Failure(reason=reason)) if error else Envelope(done=DONE)
        self._services.messenger.reply(request, reply)

    async def _lead(self, mutation: Mutation, level: Consistency, trace: int) -> None:
        """Turns the increments into shards, and replicates those.

        The shards are stored on this node before they are sent, because the next increment must find them.
        """
        services, host = self._services, self._host
        deadline = host.clock.monotonic() + self._timeout
        block_for = plan_write(services, mutation, level).requirement.block_for
        try:
            async with self._locks.holding(_counters_in(mutation)):
                if host.clock.monotonic() >= deadline:
                    raise write_error(services, level, 0, block_for, "COUNTER", {})
                [shards] = mutations_of(services, map(self._sharded, mutation))
                plan = plan_write(services, shards, level)  # Replicas may have gone down during the wait.
                await store_all(services, [part.encoded for part in shards])
        except STORAGE_ERRORS as error:
            failures = {host.name: failure(services, error)}
            raise write_error(services, level, 0, block_for, "COUNTER", failures) from None
        host.emit(CounterLed(trace, mutation[0].partition.key.hex()))
        handler = WriteResponseHandler(services, self._hints, plan, shards, "COUNTER", trace)
        handler.send_or_hint(host.clock.time_until(deadline), stored_here=True)
        await handler.wait()

    def _sharded(self, part: EncodedUpdate) -> PartitionUpdate:
        """Replaces each increment by this node's shard of that counter, with the increment added to it."""
        table, update = part.table, part.partition
        slices = tuple(Slice(row.position, row.position + AFTER) for row in update.rows)
        command = ReadCommand(table.id, update.key, self._host.clock.now(), slices)
        fragments = self._services.store.read(command).result.fragments
        held = fragments[0].partition if fragments else Partition(update.key)
        id, now_us = self._services.store.counter_id(table.id), self._host.clock.now_us()
        held_rows = {row.position: row for row in held.rows}
        rows = [_add(row, held_rows.get(row.position), id, now_us) for row in update.rows]
        static = update.static and _add(update.static, held.static, id, now_us)
        return PartitionUpdate(table.id, replace(update, rows=rows, static=static))


def _add(update: Row, held: Row | None, id: bytes, now_us: int) -> Row:
    cells = dict(update.cells)
    for name, cell in update.cells.items():
        if cell.kind == INCREMENT:
            before = held.cells.get(name) if held else None
            clock, count = shard(before.value, id) if before and before.kind == COUNTER else (0, 0)
            count += int.from_bytes(cell.value, signed=True)
            cells[name] = Cell(cell.timestamp, COUNTER, 0, 0, with_shard(id, max(now_us, clock + 1), count))
    return replace(update, cells=cells)


def _counters_in(mutation: Mutation) -> Iterator[tuple[bytes, bytes, bytes, str]]:
    for part in mutation:
        for row in part.partition.all_rows():
            for name in row.cells:
                yield part.table.id, part.partition.key, row.position, name
