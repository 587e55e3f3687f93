"""Reads token ranges a chunk at a time, for streams and for Merkle trees, at a throttle's pace."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from ringlab.host.throttle import Throttle
from ringlab.model.cells import PartitionUpdate
from ringlab.model.codec import canonical
from ringlab.node.replica import STORAGE_ERRORS, failure
from ringlab.node.services import Services
from ringlab.ring.ranges import TokenRange
from ringlab.rpc import internode_pb2 as pb
from ringlab.rpc.internode_pb2 import Envelope
from ringlab.rpc.messenger import Request
from ringlab.storage.scan import ScanBatch

_CHUNK_BYTES = 128 << 10  # Chunks are small, since clients wait while a node reads or writes one.
_LONGEST_HOLD_S = 0.2  # A request is held no longer for one throttle, or its sender would take it for lost.


def read_chunk(
    scan: Callable[[TokenRange, bytes], ScanBatch],
    table_id: bytes,
    ranges: Sequence[TokenRange],
    start: pb.Bookmark,
) -> tuple[list[tuple[int, bytes]], pb.Bookmark]:
    """Reads the next chunk of the ranges. Returns its updates with their tokens, and the next bookmark."""
    chunk: list[tuple[int, bytes]] = []
    index, resume = start.range, start.resume
    size = 0
    while index < len(ranges) and size < _CHUNK_BYTES:
        batch, resume = scan(ranges[index], resume)
        for token, partition in batch:
            mutation = canonical(PartitionUpdate(table_id, partition))
            chunk.append((token, mutation))
            size += len(mutation)
        if not resume:
            index += 1
    return chunk, pb.Bookmark(range=index, resume=resume)


def reply_with_chunk(
    services: Services,
    request: Request,
    throttles: Sequence[Throttle],
    read: Callable[[], Envelope],
    put_off: Callable[[], Envelope],
) -> Coroutine[Any, Any, None] | None:
    """A handler that replies with `read` once the throttles allow it.

    If that takes long, it replies with `put_off`: an empty chunk, after which the sender asks again.
    """

    def reply() -> None:
        try:
            envelope = read() if all(throttle.is_ready for throttle in throttles) else put_off()
        except STORAGE_ERRORS as error:
            envelope = Envelope(failure=failure(services, error))
        services.messenger.reply(request, envelope)

    async def wait_and_reply() -> None:
        for throttle in throttles:
            await throttle.wait(_LONGEST_HOLD_S)
        reply()

    if all(throttle.is_ready for throttle in throttles):
        reply()
        return None
    return wait_and_reply()
