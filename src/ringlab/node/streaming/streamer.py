"""Copies token ranges from one node to another, SSTable by SSTable.

The source flushes, and pins the SSTables that hold any of the ranges. The target then fetches those ranges
of each in chunks, and writes them as an SSTable of its own, with the same repair status. So old data is not
mixed with new, and time windows survive a stream. The target's SSTables are added all at once, at the end.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from msgspec import Struct, field

from ringlab.host.events import ChunkStreamed, WriteStored
from ringlab.host.throttle import Throttle
from ringlab.host.timers import Timer
from ringlab.model.codec import decode_update
from ringlab.model.errors import ServerError
from ringlab.model.reports.node import StreamReport
from ringlab.model.schema.system_keyspaces import SYSTEM_DISTRIBUTED
from ringlab.model.schema.tables import Table
from ringlab.model.topology.membership import Status
from ringlab.node.replica import store_all
from ringlab.node.services import Services
from ringlab.node.streaming.chunks import read_chunk, reply_with_chunk
from ringlab.node.streaming.jobs import Patience, RemoteJobs, ask, longest_silence_s
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.rpc import internode_pb2 as pb
from ringlab.rpc.admin_pb2 import Progress
from ringlab.rpc.internode_pb2 import Envelope, JobState
from ringlab.rpc.messenger import DONE, Request
from ringlab.storage.compaction.output import NewSSTables, total_size
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.merge import decorate_key
from ringlab.storage.scan import PinnedSSTables

_RANGES_A_STREAM = 8192  # A longer list of token ranges is split over several streams.


class StreamProgress(Struct):
    """Counts the work that a repair or a change of topology has done, and reports each step."""

    report: Callable[[Progress], None]
    totals: Progress = field(default_factory=Progress)

    def step(self, done: int = 0, partitions: int = 0, size: int = 0) -> None:
        self.totals.done += done
        self.totals.partitions += partitions
        self.totals.size += size
        self.report(self.totals)


class _Outgoing(Struct):
    pinned: PinnedSSTables
    ranges: list[TokenRange]
    expiry: Timer
    stream: pb.Stream
    target: str = ""  # It is known from the first fetch.
    sent: JobState = field(default_factory=JobState)


def to_message(ranges: Iterable[TokenRange]) -> list[pb.TokenRange]:
    return [pb.TokenRange(left=left, right=right) for left, right in ranges]


def from_message(ranges: Iterable[pb.TokenRange]) -> list[TokenRange]:
    return [TokenRange(each.left, each.right) for each in ranges]


def _patience(stream: pb.Stream) -> Patience:
    return Patience.REPAIR_STREAM if stream.is_for_repair else Patience.STREAM


class Streamer:
    """Directs streams between any two nodes, and is the source or the target of those that name this one."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.jobs = RemoteJobs(services)
        host, settings = services.host, services.config.settings
        self._outbound = Throttle(host, settings.stream_throughput_outbound, "streaming")
        self._between_datacenters = Throttle(host, settings.inter_dc_stream_throughput_outbound)
        self._inbound = Throttle(host, work="streaming")
        self._outgoing: dict[bytes, _Outgoing] = {}
        self._incoming: dict[bytes, tuple[pb.Stream, JobState]] = {}

    async def connect(self, peer: str) -> bool:
        """Comes before `copy`. A peer that is silent at the outset is not waited for as long as later.

        Returns the peer's `holds_history`.
        """
        return (await self.ask(peer, Envelope(stream_init=DONE))).job.holds_history

    def on_init(self, request: Request) -> None:
        self._services.messenger.reply(request, Envelope(job=JobState(holds_history=self.holds_history)))

    @property
    def holds_history(self) -> bool:
        """Whether this node has any rows of `system_distributed`."""
        return any(self._services.store.has_data(table.id) for table in SYSTEM_DISTRIBUTED.tables.values())

    def reports(self) -> list[StreamReport]:
        """The streams that this node is sending or receiving."""

        def report(stream: pb.Stream, target: str, done: JobState) -> StreamReport:
            is_sending = stream.source == self._services.host.name
            operation = "Repair" if stream.is_for_repair else self._operation(stream.source, target)
            peer, sizes = target if is_sending else stream.source, (stream.sstables, stream.size)
            return StreamReport(
                UUID(bytes=stream.id), operation, peer, is_sending, *sizes, done.sstables, done.size
            )

        name = self._services.host.name
        sending = [
            report(each.stream, each.target, each.sent) for each in self._outgoing.values() if each.target
        ]
        return sending + [report(stream, name, done) for stream, done in self._incoming.values()]

    def _operation(self, source: str, target: str) -> str:
        """Returns Cassandra's name for the change of topology that the ring shows this stream to serve."""
        membership = self._services.topology.membership
        if membership.status(target) in (Status.JOINING, Status.HIBERNATING):
            return "Bootstrap"
        if membership.status(source) is Status.LEAVING:
            return "Unbootstrap"
        if Status.MOVING in (membership.status(source), membership.status(target)):
            return "Relocation"
        is_removing = any(each.status is Status.REMOVING for each in membership.changes)
        return "Restore replica count" if is_removing else "Rebuild"

    async def copy(
        self, table: Table, ranges: Sequence[TokenRange], source: str, target: str, progress: StreamProgress
    ) -> None:
        """Copies the ranges from the source to the target, where they are durable once this returns."""
        for stream in await self.prepare(table, ranges, source, is_for_repair=False):
            # As in Cassandra, only a node that fetches its own new ranges keeps the levels.
            stream.keeps_levels = target == self._services.host.name
            await self.transfer(stream, target, progress)

    async def prepare(
        self,
        table: Table,
        ranges: Sequence[TokenRange],
        source: str,
        repair_session: bytes = b"",
        is_for_repair: bool = True,
    ) -> list[pb.Stream]:
        """Has the source choose what it will send. It returns no stream if there is nothing."""
        joined, streams = list(TokenRanges(ranges)), []
        for start in range(0, len(joined), _RANGES_A_STREAM):
            stream = pb.Stream(
                id=self._services.host.random.randbytes(16),
                table_id=table.id,
                source=source,
                is_for_repair=is_for_repair,
            )
            some = to_message(joined[start : start + _RANGES_A_STREAM])
            wanted = pb.Stream(id=stream.id, table_id=table.id, ranges=some, repair_session=repair_session)
            wanted.is_for_repair = is_for_repair
            prepared = await self.jobs.run(
                source, Envelope(stream_prepare=wanted), patience=_patience(stream)
            )
            stream.sstables, stream.size = prepared.sstables, prepared.size
            streams.append(stream)
        return [stream for stream in streams if stream.sstables]

    async def transfer(self, stream: pb.Stream, target: str, progress: StreamProgress) -> None:
        """Has the target fetch a stream that was prepared."""
        counted = JobState()

        def report(state: JobState) -> None:
            if state.partitions > counted.partitions:
                progress.step(
                    partitions=state.partitions - counted.partitions, size=state.size - counted.size
                )
                counted.CopyFrom(state)

        await self.jobs.run(target, Envelope(stream_receive=stream), report, _patience(stream))

    async def ask(self, peer: str, envelope: Envelope) -> Envelope:
        return await ask(self._services, peer, envelope)

    # The source's side.

    async def on_prepare(self, request: Request) -> None:
        stream = request.envelope.stream_prepare

        async def prepare(state: JobState) -> None:
            ranges = from_message(stream.ranges)
            pinned = await self._services.store.pin(
                stream.table_id, TokenRanges(ranges), stream.repair_session
            )
            state.sstables, state.size = len(pinned.sstables), total_size(pinned.sstables)
            if pinned.sstables:
                self._forget(stream.id)  # A very late copy of the request starts the job again.
                sending = pb.Stream(
                    id=stream.id, source=self._services.host.name, is_for_repair=stream.is_for_repair
                )
                sending.sstables, sending.size = state.sstables, state.size
                self._outgoing[stream.id] = _Outgoing(pinned, ranges, self._expiry(stream.id), sending)

        await self.jobs.answer(request, ("prepare", stream.id), prepare)

    def on_fetch(self, request: Request) -> Coroutine[Any, Any, None] | None:
        fetch, topology = request.envelope.fetch, self._services.topology
        throttles = [self._outbound]
        target = topology.membership.by_name.get(request.sender)
        if target and target.member.datacenter != topology.local.member.datacenter:
            throttles.append(self._between_datacenters)

        def read() -> Envelope:
            chunk = self._read(fetch, request.sender)
            for throttle in throttles:
                throttle.spend(sum(map(len, chunk.mutations)), len(chunk.mutations))
            return Envelope(chunk=chunk)

        def put_off() -> Envelope:
            self._keep(fetch.stream_id)
            return Envelope(chunk=pb.Chunk(next=fetch.start))

        return reply_with_chunk(self._services, request, throttles, read, put_off)

    def on_complete(self, request: Request) -> None:
        self._forget(request.envelope.stream_complete)

    def _read(self, fetch: pb.Fetch, target: str) -> pb.Chunk:
        if (outgoing := self._keep(fetch.stream_id)) is None:
            return pb.Chunk(is_abandoned=True)
        sstable, ranges = outgoing.pinned.sstables[fetch.sstable], outgoing.ranges
        chunk, bookmark = read_chunk(
            partial(outgoing.pinned.scan, sstable), fetch.table_id, ranges, fetch.start
        )
        outgoing.target, outgoing.sent.sstables = target, fetch.sstable + (bookmark.range == len(ranges))
        outgoing.sent.size += sum(len(mutation) for _, mutation in chunk)
        return pb.Chunk(
            mutations=[mutation for _, mutation in chunk],
            next=bookmark,
            is_last=bookmark.range == len(ranges),
            most_partitions=sstable.partition_count,
            level=sstable.state.level,
            repaired_at=sstable.state.repaired_at,
            pending_repair=sstable.state.pending_repair,
        )

    def _keep(self, stream_id: bytes) -> _Outgoing | None:
        """Puts off the stream's expiry, since its target has just been heard from."""
        if outgoing := self._outgoing.get(stream_id):
            outgoing.expiry.cancel()
            outgoing.expiry = self._expiry(stream_id)
        return outgoing

    def _expiry(self, stream_id: bytes) -> Timer:
        seconds = longest_silence_s(self._services.config.settings)
        return self._services.host.call_later(seconds, partial(self._forget, stream_id))

    def _forget(self, stream_id: bytes) -> None:
        if outgoing := self._outgoing.pop(stream_id, None):
            outgoing.expiry.cancel()
            outgoing.pinned.release()

    # The target's side.

    async def on_receive(self, request: Request) -> None:
        stream = request.envelope.stream_receive
        await self.jobs.answer(request, ("receive", stream.id), partial(self._receive, stream))

    async def _receive(self, stream: pb.Stream, progress: JobState) -> None:
        services = self._services
        updates_views = stream.is_for_repair and services.config.settings.materialized_views_on_repair_enabled
        self._incoming[stream.id] = stream, progress
        try:
            if updates_views and stream.table_id in services.schema.current.views:
                await self._receive_as_writes(stream, progress)
            else:
                await self._receive_as_sstables(stream, progress)
        finally:
            self._incoming.pop(stream.id, None)
            services.messenger.send([stream.source], Envelope(stream_complete=stream.id))

    async def _receive_as_writes(self, stream: pb.Stream, progress: JobState) -> None:
        """Passes the rows through the write path, which updates the views. They count as unrepaired."""
        store = self._services.store
        truncated_at = store.truncated_at(stream.table_id)
        for number in range(stream.sstables):
            async for chunk in self._fetch(stream, number, progress):
                if store.truncated_at(stream.table_id) != truncated_at:
                    return
                await store_all(self._services, chunk.mutations)
            progress.sstables += 1
        await store.flush_if_dirty([stream.table_id])

    async def _receive_as_sstables(self, stream: pb.Stream, progress: JobState) -> None:
        stored: list[WriteStored] = []
        async with self._services.store.receiving(stream.table_id) as new:
            for number in range(stream.sstables):
                await self._receive_sstable(stream, number, new, progress, stored)
                progress.sstables += 1
        table = self._services.schema.current.replicated_tables.get(stream.table_id)
        for event in stored if new.is_added and not (table and table.view) else ():
            self._services.host.emit(event)

    async def _receive_sstable(
        self, stream: pb.Stream, number: int, new: NewSSTables, progress: JobState, stored: list[WriteStored]
    ) -> None:
        host, writer = self._services.host, None
        async for chunk in self._fetch(stream, number, progress):
            if writer is None:
                state = SSTableState(
                    chunk.level * stream.keeps_levels, chunk.repaired_at, chunk.pending_repair
                )
                writer = new.begin(state, len(chunk.mutations) if chunk.is_last else chunk.most_partitions)
            for mutation in chunk.mutations:
                partition = decode_update(mutation).partition
                writer.add(decorate_key(partition.key), partition)
                if host.listeners:
                    stored.append(WriteStored(partition.key.hex(), partition.timestamps()))
        if writer:
            writer.finish(host.clock.now())

    async def _fetch(self, stream: pb.Stream, number: int, progress: JobState) -> AsyncIterator[pb.Chunk]:
        """Yields the chunks of one SSTable, and counts each once the caller has stored it."""
        host = self._services.host
        fetch, chunk = pb.Fetch(stream_id=stream.id, table_id=stream.table_id, sstable=number), pb.Chunk()
        patience = _patience(stream) if number else _patience(stream).at_first
        while not chunk.is_last:
            chunk = (await ask(self._services, stream.source, Envelope(fetch=fetch), patience)).chunk
            patience = _patience(stream)
            if chunk.is_abandoned:
                raise ServerError(f"{stream.source} has restarted, or has given up its stream to {host.name}")
            fetch.start.CopyFrom(chunk.next)
            if chunk.mutations:
                yield chunk
                progress.partitions += len(chunk.mutations)
                progress.size += (size := sum(map(len, chunk.mutations)))
                host.emit(ChunkStreamed(stream.source, host.name, len(chunk.mutations)))
                self._inbound.spend(0, len(chunk.mutations), written=size)
                await self._inbound.wait()
