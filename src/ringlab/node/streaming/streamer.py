"""Copies token ranges from one node to another.

Data moves in chunks of bounded size, and each reply has a bookmark at which the next request starts. No node
keeps a session, so a lost request is simply sent again. Unlike Cassandra, which ships SSTables, chunks pass
through the write path.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ringlab.host.events import ChunkStreamed
from ringlab.model.cells import PartitionUpdate
from ringlab.model.codec import canonical
from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.node.replica import STORAGE_ERRORS, failure
from ringlab.node.services import Services
from ringlab.ring.ranges import TokenRange
from ringlab.rpc import internode_pb2 as pb
from ringlab.rpc.admin_pb2 import Progress
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.rpc.messenger import Request, failed
from ringlab.storage.scan import NOTHING_PURGED

_RANGES_A_REQUEST = 512  # A longer list of token ranges is split over several scans.
_CHUNK_BYTES = 128 << 10  # Chunks are small, since clients wait while a node reads or applies one.
_ATTEMPT_TIMEOUT_S = 0.5  # A request is sent again after this long, in case a message was lost.


@dataclass
class StreamProgress:
    """Counts the work that a repair or a change of topology has done, and reports each step."""

    report: Callable[[Progress], None]
    totals: Progress = field(default_factory=Progress)

    def step(self, done: int = 0, mutations: Sequence[bytes] = ()) -> None:
        self.totals.done += done
        self.totals.partitions += len(mutations)
        self.totals.size += sum(map(len, mutations))
        self.report(self.totals)


def read_chunk(
    services: Services, scan: pb.Scan, truncation: int = 0
) -> tuple[list[tuple[int, bytes]], pb.Bookmark]:
    """Reads the next chunk of a scan. Returns its encoded updates with their tokens, and the next bookmark.

    Each update carries `truncation` as its truncation time, so that a later TRUNCATE voids it.
    """
    chunk: list[tuple[int, bytes]] = []
    index, resume = scan.start.range, scan.start.resume
    size = 0
    while index < len(scan.ranges) and size < _CHUNK_BYTES:
        span = TokenRange(scan.ranges[index].left, scan.ranges[index].right)
        batch, resume = services.store.scan(scan.table_id, span, scan.now, resume)
        for token, partition in batch:
            mutation = canonical(PartitionUpdate(scan.table_id, partition, truncation))
            chunk.append((token, mutation))
            size += len(mutation)
        if not resume:
            index += 1
    return chunk, pb.Bookmark(range=index, resume=resume)


class Streamer:
    """Fetches data from other nodes or sends it to them, and answers their fetches."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def scans(self, table: Table, ranges: Sequence[TokenRange], now: int) -> Iterable[pb.Scan]:
        for start in range(0, len(ranges), _RANGES_A_REQUEST):
            end = start + _RANGES_A_REQUEST
            some = [pb.TokenRange(left=left, right=right) for left, right in ranges[start:end]]
            yield pb.Scan(table_id=table.id, ranges=some, now=now)

    async def copy(
        self, table: Table, ranges: Sequence[TokenRange], source: str, target: str, progress: StreamProgress
    ) -> None:
        """Copies the ranges from the source to the target. One of those two is this node.

        Tombstones past gc_grace are copied too, because the target may hold the data that they cover.
        """
        for scan in self.scans(table, ranges, NOTHING_PURGED):
            while scan.start.range < len(scan.ranges):
                chunk = (await self.ask(source, Envelope(fetch=scan))).chunk
                if chunk.mutations:
                    await self.ask(target, Envelope(stream=chunk))
                    self._services.host.emit(ChunkStreamed(source, target, len(chunk.mutations)))
                    progress.step(mutations=chunk.mutations)
                scan.start.CopyFrom(chunk.next)

    async def ask(self, peer: str, envelope: Envelope) -> Envelope:
        """Repeats the request until it is answered. Raises ServerError once `request_timeout` has passed."""
        services = self._services
        replies: asyncio.Queue[Envelope | None] = asyncio.Queue()
        is_local = peer == services.host.name  # A request to this node is never lost, so is sent only once.
        deadline = services.host.clock.monotonic() + services.config.settings.request_timeout
        while (time_left := deadline - services.host.clock.monotonic()) > 0 and services.gossiper.is_up(peer):
            services.messenger.request(
                [peer], envelope, time_left, lambda _, reply: replies.put_nowait(reply)
            )
            wait_s = time_left if is_local else _ATTEMPT_TIMEOUT_S
            timer = services.host.call_later(wait_s, lambda: replies.put_nowait(None))
            reply = await replies.get()
            timer.cancel()
            if reply is not None and not failed(reply):
                return reply
            if reply is not None and reply.failure.reason != Failure.TIMEOUT:
                raise ServerError(f"{peer} cannot read or store the data; see `ringlab logs {peer}`")
        if is_local:
            raise ServerError(f"{peer} takes longer than request_timeout to store the data")
        raise ServerError(f"{services.host.name} gets no answer from {peer}")

    def on_fetch(self, request: Request) -> None:
        scan = request.envelope.fetch
        try:
            truncation = self._services.store.truncation(scan.table_id)
            chunk, bookmark = read_chunk(self._services, scan, truncation)
        except STORAGE_ERRORS as error:
            reply = Envelope(failure=failure(self._services, error))
        else:
            mutations = [mutation for _, mutation in chunk]
            reply = Envelope(chunk=pb.Chunk(mutations=mutations, next=bookmark))
        self._services.messenger.reply(request, reply)
