"""The transport of real processes: one gRPC stream to each peer.

A server takes only small requests. So a long message goes in pieces, each but the last announced by an
empty batch.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

import grpc

from ringlab.host.transport import MAX_QUEUED_BYTES, Receiver
from ringlab.model.endpoint import Endpoint
from ringlab.rpc.grpc_server import Access, admit
from ringlab.rpc.internode_pb2 import Batch

_SENDER_HEADER = "ringlab-sender"
_BATCH_BYTES = 1 << 20
_FIRST_BACKOFF, _LAST_BACKOFF = 0.1, 1.0
_CLOSE_TIMEOUT = 0.5


class GrpcTransport:
    def __init__(self, name: str, server: grpc.aio.Server, access: Access) -> None:
        self._server = server
        self._access = access
        self._name = name
        self._links: dict[str, _Link] = {}
        self._listening = asyncio.Event()

    async def listen(self, receiver: Receiver) -> None:
        async def exchange(
            batches: AsyncIterator[Batch], context: grpc.aio.ServicerContext[Batch, Batch]
        ) -> None:
            sender = str((await admit(context, self._access.secret))[_SENDER_HEADER])
            if sender in self._links:
                self._links[sender].invite()
            await context.write(Batch())
            loop = asyncio.get_running_loop()
            pieces: list[bytes] = []
            async for batch in batches:
                if not batch.envelopes:
                    pieces += (await anext(batches, batch)).envelopes
                for message in batch.envelopes:
                    if pieces:
                        message, pieces = b"".join([*pieces, message]), []
                    # Each on its own, so that one handler's bug does not take the stream down.
                    loop.call_soon(receiver, sender, message)

        handler = grpc.stream_stream_rpc_method_handler(exchange, Batch.FromString, Batch.SerializeToString)
        service = grpc.method_handlers_generic_handler("ringlab.Internode", {"Exchange": handler})
        self._server.add_generic_rpc_handlers([service])
        await self._server.start()
        self._listening.set()

    def add_peer(self, peer: Endpoint) -> None:
        address = f"{peer.peer_host}:{peer.storage_port}"
        if link := self._links.get(peer.name):
            link.address = address
        else:
            self._links[peer.name] = _Link(address, self._name, self._access, self._listening)

    def remove_peer(self, name: str) -> None:
        self._links.pop(name).abandon()

    def send(self, peer: str, message: bytes) -> None:
        if link := self._links.get(peer):
            link.send(message)

    def is_refusing(self, peer: str) -> bool:
        return peer not in self._links or self._links[peer].refusing

    async def close(self) -> None:
        links, self._links = self._links, {}
        await asyncio.gather(*(link.close() for link in links.values()))
        await self._server.stop(None)


class _Link:
    """The way to one peer. It reconnects for as long as the node runs."""

    def __init__(self, address: str, sender: str, access: Access, listening: asyncio.Event) -> None:
        self.address = address
        self.refusing = False
        self._access = access
        self._headers = ((_SENDER_HEADER, sender), access.header)
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._closing = False
        self._wake = asyncio.Event()
        self._invited = asyncio.Event()
        self._task = asyncio.create_task(self._run(listening))

    def send(self, message: bytes) -> None:
        if not self.refusing and self._queued_bytes < MAX_QUEUED_BYTES:
            self._queue.append(message)
            self._queued_bytes += len(message)
            self._wake.set()

    def invite(self) -> None:
        """The peer has connected to this node, so it is listening: skip the back-off."""
        self.refusing = False
        self._invited.set()

    def abandon(self) -> None:
        self._task.cancel()

    async def close(self) -> None:
        self._closing = True
        self._wake.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, 0 if self.refusing else _CLOSE_TIMEOUT)

    async def _run(self, listening: asyncio.Event) -> None:
        await listening.wait()  # The peer takes a connection as an invitation.
        backoff = _FIRST_BACKOFF
        while self._queue or not self._closing:
            self._invited.clear()
            # A broken stream raises the first while it is in use, and the second afterwards.
            with suppress(grpc.RpcError, asyncio.InvalidStateError):
                async with self._access.aio_channel(self.address) as channel:
                    exchange = channel.stream_stream(
                        "/ringlab.Internode/Exchange", Batch.SerializeToString, Batch.FromString
                    )
                    call = exchange(metadata=self._headers)
                    await call.read()
                    self.refusing, backoff = False, _FIRST_BACKOFF
                    self._invited.clear()
                    await self._pump(call)
            if self._closing:
                return
            if not self._invited.is_set():
                self.refusing = True
                self._queue.clear()
                self._queued_bytes = 0
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._invited.wait(), backoff)
                backoff = min(2 * backoff, _LAST_BACKOFF)

    async def _pump(self, call: grpc.aio.StreamStreamCall[Any, Batch]) -> None:
        """No timer before sending: what piles up during one write is the next batch."""
        call.add_done_callback(lambda _: self._wake.set())
        while not call.done():
            if self._queue:
                for batch in self._next_batches():
                    await call.write(batch)
            elif self._closing:
                await call.done_writing()
                await call.code()
            else:
                self._wake.clear()
                await self._wake.wait()

    def _next_batches(self) -> Iterator[Batch]:
        queue = self._queue
        first, start = queue.popleft(), 0
        self._queued_bytes -= len(first)
        while len(first) - start > _BATCH_BYTES:
            yield Batch()
            yield Batch(envelopes=[first[start : (start := start + _BATCH_BYTES)]])
        messages, size = [first[start:]], 0
        while queue and size + len(queue[0]) <= _BATCH_BYTES:
            messages.append(queue.popleft())
            size += len(messages[-1])
        self._queued_bytes -= size
        yield Batch(envelopes=messages)
