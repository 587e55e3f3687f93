"""The transport of real processes: each node subscribes, on one gRPC stream, to what a peer has for it.

So messages flow from server to caller, the quicker way in a process that calls `read_replies_directly`.
And a server need take only small requests, while a message may be of any length.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

import grpc

from ringlab.host.transport import MAX_QUEUED_BYTES, OnMessage
from ringlab.model.endpoint import Endpoint
from ringlab.rpc.grpc.server import ClusterAccess, admit
from ringlab.rpc.internode_pb2 import Batch, Subscription

_BATCH_BYTES = 1 << 20  # A batch ends with the message that takes it past this.
# A batch costs as much as several requests, and small ones would queue at a busy peer without ever merging.
# So a node that is this many batches ahead of a peer lets the next one grow, for at most so many seconds.
_AHEAD, _LONGEST_HOLD = 3, 0.01
_FIRST_BACKOFF, _LAST_BACKOFF = 0.1, 1.0
_CLOSE_TIMEOUT = 0.5
# A subscriber only reads, so without pings it would never learn that a peer's machine has forgotten the
# connection. A paused peer is only silent, so it has as long to answer as TCP would give it.
_PINGS = [
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_timeout_ms", 900_000),
    ("grpc.http2.ping_timeout_ms", 900_000),
]

_Stream = grpc.aio.ServicerContext[Subscription, Batch]


class GrpcTransport:
    def __init__(self, local: Endpoint, server: grpc.aio.Server, access: ClusterAccess) -> None:
        self._local = local
        self._server = server
        self._access = access
        self._links: dict[str, _Link] = {}  # To peers, and to any other node that has subscribed.
        self._peers: dict[str, _Link] = {}
        self._receiver: asyncio.Future[OnMessage] = asyncio.get_running_loop().create_future()
        self._closing = False

    async def listen(self, receiver: OnMessage) -> None:
        handler = grpc.unary_stream_rpc_method_handler(
            self._serve, Subscription.FromString, Batch.SerializeToString
        )
        service = grpc.method_handlers_generic_handler("ringlab.Internode", {"Subscribe": handler})
        self._server.add_generic_rpc_handlers([service])
        await self._server.start()
        self._receiver.set_result(receiver)

    def add_peer(self, peer: Endpoint) -> None:
        self._peers[peer.name] = self._link(peer.name, peer.storage_place)

    def remove_peer(self, name: str) -> None:
        self._peers.pop(name).outbox.clear()
        self._prune(name)

    def send(self, peer: str, message: bytes) -> None:
        if (link := self._peers.get(peer)) and not link.refusing:
            link.outbox.put(message)

    def is_refusing(self, peer: str) -> bool:
        return peer not in self._peers or self._peers[peer].refusing

    async def close(self) -> None:
        self._closing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT):
                await asyncio.gather(*(link.outbox.close() for link in self._links.values()))
        await self._server.stop(None)
        for link in self._links.values():
            link.abandon()
        self._peers.clear()

    async def _serve(self, subscription: Subscription, stream: _Stream) -> None:
        await admit(stream, self._access.secret)
        name, place = subscription.subscriber, subscription.place
        # A removed node may still run, while another has its name or its address.
        is_namesake = name in self._peers and self._peers[name].place != place
        if is_namesake or subscription.sender != self._local.name:
            await stream.abort(grpc.StatusCode.NOT_FOUND, "this node has no messages for that one")
        if self._closing and not (name in self._links and self._links[name].outbox.queue):
            await stream.abort(grpc.StatusCode.UNAVAILABLE, "this node is stopping")
        link = self._link(name, place)  # Even to a stranger: that is how a new node is heard.
        link.invite()
        try:
            await link.outbox.serve(stream)
        finally:
            self._prune(name)

    def _link(self, name: str, place: str) -> "_Link":
        link = self._links.get(name)
        if link is None or link.place != place:
            if link:
                link.abandon()
            local = self._local
            subscription = Subscription(sender=name, subscriber=local.name, place=local.storage_place)
            link = self._links[name] = _Link(place, subscription, self._access, self._receiver)
        return link

    def _prune(self, name: str) -> None:
        if name not in self._peers and name in self._links and not self._links[name].outbox.stream:
            self._links.pop(name).abandon()


class _Outbox:
    """What waits for one node, and the stream on which it takes that."""

    def __init__(self) -> None:
        self.queue: deque[bytes] = deque()
        self.stream: _Stream | None = None
        self._queued_bytes = 0
        self._ahead = 0  # Batches that the other has not said it has taken.
        self._taken = 0  # Batches of the other's that this node has not said it has taken.
        self._closing = False
        self._wake = asyncio.Event()
        self._settled = asyncio.Event()  # The stream has ended, or the queue was thrown away.

    def put(self, message: bytes) -> None:
        if self._queued_bytes < MAX_QUEUED_BYTES and not self._closing:
            if not self.queue:
                self._wake.set()
            self.queue.append(message)
            self._queued_bytes += len(message)

    def note_arrival(self, has_messages: bool, taken: int) -> None:
        self._ahead = max(0, self._ahead - taken)
        self._taken += has_messages
        if self._is_due():
            self._wake.set()

    def clear(self) -> None:
        self.queue.clear()
        self._queued_bytes = 0
        self._settled.set()

    def hand_to(self, stream: _Stream | None) -> None:
        self.stream = stream
        self._wake.set()

    async def close(self) -> None:
        self._closing = True
        self._wake.set()
        while self.queue or self.stream:
            self._settled.clear()
            await self._settled.wait()

    async def serve(self, stream: _Stream) -> None:
        """Returns if another stream takes over. When the subscriber hangs up, gRPC cancels it."""
        self.hand_to(stream)
        try:
            with suppress(grpc.aio.InternalError):  # It has hung up, and the cancellation is on its way.
                await self._pump(stream)
            if self.stream is stream:
                await asyncio.Future()
        finally:
            if self.stream is stream:
                self.stream = None
                self._settled.set()

    async def _pump(self, stream: _Stream) -> None:
        """What one turn of the loop sends, or what piles up during a write or a hold, is one batch."""
        await stream.write(Batch())
        while self.stream is stream:
            if self._is_due():
                await stream.write(self._next_batch())
            elif self.queue:
                await self._hold()
            elif self._closing:
                await stream.write(Batch())
                return
            else:
                self._wake.clear()
                await self._wake.wait()

    def _is_due(self) -> bool:
        return self._taken >= _AHEAD or (bool(self.queue) and (self._ahead < _AHEAD or self._closing))

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(_LONGEST_HOLD):
                while not self._is_due():
                    self._wake.clear()
                    await self._wake.wait()
        except TimeoutError:
            self._ahead = 0  # The other is far away or paused, or its word was lost with a stream.

    def _next_batch(self) -> Batch:
        queue, batch, size = self.queue, Batch(), 0
        batch.taken, self._taken = self._taken, 0
        self._ahead += bool(queue)
        append = batch.envelopes.append
        while queue and size < _BATCH_BYTES:
            append(message := queue.popleft())
            size += len(message)
        self._queued_bytes -= size
        return batch


class _Link:
    """Both ways between this node and another. It subscribes again and again until it is abandoned."""

    def __init__(
        self,
        place: str,
        subscription: Subscription,
        access: ClusterAccess,
        receiver: asyncio.Future[OnMessage],
    ) -> None:
        self.place = place
        self.outbox = _Outbox()
        self.refusing = False
        self._subscription = subscription
        self._access = access
        self._invited = asyncio.Event()
        self._task = asyncio.create_task(self._run(receiver))

    def invite(self) -> None:
        """The other has subscribed to this node, so it is listening: skip the back-off."""
        self.refusing = False
        self._invited.set()

    def abandon(self) -> None:
        self._task.cancel()
        self.outbox.hand_to(None)

    async def _run(self, listening: asyncio.Future[OnMessage]) -> None:
        receiver = await asyncio.shield(listening)  # The other will subscribe in return.
        backoff = _FIRST_BACKOFF
        while True:
            self._invited.clear()
            with suppress(grpc.RpcError):
                async with self._access.aio_channel(self.place, _PINGS) as channel:
                    subscribe = channel.unary_stream(
                        "/ringlab.Internode/Subscribe", Subscription.SerializeToString, Batch.FromString
                    )
                    call = subscribe(self._subscription, metadata=[self._access.header])
                    await call.read()
                    self.refusing, backoff = False, _FIRST_BACKOFF
                    self._invited.clear()
                    await self._deliver(call, receiver)
            if not self._invited.is_set():
                self.refusing = True
                self.outbox.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(backoff):
                        await self._invited.wait()
                backoff = min(2 * backoff, _LAST_BACKOFF)

    async def _deliver(self, call: grpc.aio.UnaryStreamCall[Any, Batch], receiver: OnMessage) -> None:
        sender = self._subscription.sender
        while isinstance(batch := await call.read(), Batch):
            # A slice, since iterating over a repeated field ends with a costly exception.
            messages, taken = batch.envelopes[:], batch.taken
            if not messages and not taken:
                return  # The sender is stopping.
            self.outbox.note_arrival(bool(messages), taken)
            for message in messages:
                try:
                    receiver(sender, message)
                except Exception as error:  # One handler's bug must not take the stream down.
                    asyncio.get_running_loop().call_exception_handler(
                        {"message": f"Cannot handle a message from {sender}", "exception": error}
                    )
