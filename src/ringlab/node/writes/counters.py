"""Counters. Only the leader of an increment reads anything, and only its own shard."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from ringlab.host.events import CounterLed
from ringlab.model.cells import AFTER, COUNTER, INCREMENT, Cell, Partition, PartitionUpdate, Row, Slice
from ringlab.model.codec import decode_head
from ringlab.model.consistency import Consistency
from ringlab.model.counters import shard, with_shard
from ringlab.model.errors import InvalidRequest, RequestError, Unavailable, WriteTimeout
from ringlab.model.read_command import ReadCommand
from ringlab.node.hints.service import Hints
from ringlab.node.replica import STORAGE_ERRORS, failure, store_all
from ringlab.node.services import Services
from ringlab.node.writes.locks import Locks
from ringlab.node.writes.mutations import EncodedUpdate, Mutation, mutations_of, received
from ringlab.node.writes.response_handler import (
    WriteOutcome,
    WriteResponseHandler,
    all_succeed,
    plan_write,
    write_error,
)
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import CounterWrite, Envelope, Failure
from ringlab.rpc.messenger import DONE, Request, failed


class Counters:
    def __init__(self, services: Services, hints: Hints) -> None:
        self._services = services
        self._host = services.host
        self._hints = hints
        self._timeout = services.config.settings.counter_write_request_timeout
        self._locks = Locks()

    async def write(self, bundles: list[Mutation], level: Consistency, trace: int) -> None:
        await all_succeed(self._send(bundle, level, trace) for bundle in bundles)

    def _send(self, bundle: Mutation, level: Consistency, trace: int) -> WriteOutcome:
        leader = self._leader(bundle, level)
        if leader == self._host.name:
            return self._host.spawn(self._lead(bundle, level, trace))
        return self._host.spawn(self._forward(leader, bundle, level, trace))

    def _leader(self, bundle: Mutation, level: Consistency) -> str:
        """A random one, even if this node is a replica: that spreads the reads."""
        services = self._services
        quota = plan_write(services, bundle, level).requirement
        replicas = services.placement(bundle[0].table).replicas(token_of(bundle[0].partition.key))
        alive = services.snitch.sort_by_proximity(replicas)
        datacenter = services.topology.local.member.datacenter
        if nearby := [name for name in alive if services.topology.member(name).datacenter == datacenter]:
            return self._host.random.choice(nearby)
        if not alive:
            raise Unavailable(f"Cannot achieve consistency level {level.name}", level, quota.block_for, 0)
        return alive[0]

    async def _forward(
        self, leader: str, bundle: Mutation, level: Consistency, trace: int
    ) -> RequestError | None:
        """The coordinator waits for one answer, the leader's. So its errors name ONE, as Cassandra's do."""
        write = CounterWrite(mutations=[part.encoded for part in bundle], consistency=level)
        reply = await self._services.messenger.ask(
            leader, Envelope(counter=write, trace=trace), self._timeout
        )
        if not failed(reply):
            return None
        return write_error(self._services, Consistency.ONE, 0, 1, "COUNTER", {leader: reply.failure})

    async def on_counter(self, request: Request) -> None:
        write = request.envelope.counter
        try:
            bundle = [received(self._services, encoded) for encoded in write.mutations]
        except InvalidRequest:
            reply = Envelope(failure=Failure(reason=Failure.INCOMPATIBLE_SCHEMA))
        else:
            error = await self._lead(bundle, Consistency(write.consistency), request.envelope.trace)
            reason = Failure.TIMEOUT if isinstance(error, WriteTimeout) else Failure.UNKNOWN
            reply = Envelope(failure=Failure(reason=reason)) if error else Envelope(done=DONE)
        self._services.messenger.reply(request, reply)

    async def _lead(self, bundle: Mutation, level: Consistency, trace: int) -> RequestError | None:
        """The shards are stored here before anywhere else: a later increment must find them."""
        services, host = self._services, self._host
        deadline = host.clock.monotonic() + self._timeout
        try:
            quota = plan_write(services, bundle, level).requirement
            error_of = partial(write_error, services, level, 0, quota.block_for, "COUNTER")
            async with self._locks.holding(_counters_in(bundle)):
                if host.clock.monotonic() >= deadline:
                    return error_of({})
                if not (bundle := [part for part in bundle if not _is_truncated(services, part)]):
                    return None
                [shards] = mutations_of(services, map(self._sharded, bundle))
                write = WriteResponseHandler(services, self._hints, shards, level, "COUNTER", trace)
                await store_all(services, [part.encoded for part in shards])
        except STORAGE_ERRORS as error:
            return error_of({host.name: failure(services, error)})
        except RequestError as error:
            return error
        host.emit(CounterLed(trace, bundle[0].partition.key.hex()))
        return await write.send(services.time_until(deadline), stored_here=True)

    def _sharded(self, part: EncodedUpdate) -> PartitionUpdate:
        """Each increment becomes this node's shard, as it will be."""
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


def _is_truncated(services: Services, part: EncodedUpdate) -> bool:
    """Whether a TRUNCATE has overtaken the increment on its way to the leader."""
    last = services.schema.current.truncations.get(part.table.id)
    return last is not None and decode_head(part.encoded).truncation < last


def _counters_in(bundle: Mutation) -> Iterator[tuple[bytes, bytes, bytes, str]]:
    for part in bundle:
        for row in part.partition.all_rows():
            for name in row.cells:
                yield part.table.id, part.partition.key, row.position, name
