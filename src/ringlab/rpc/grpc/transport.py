"""The transport between real processes. Each node subscribes to each peer's messages on one gRPC stream.

Messages therefore flow from the gRPC server to its caller, which has two benefits. That direction is faster
in a process that calls `read_replies_directly`. And a server can refuse large requests, while messages
between nodes may still be of any length.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

import grpc

from ringlab.host.transport import MAX_QUEUED_BYTES, OnMessage
from ringlab.model.endpoint import Endpoint
from ringlab.rpc.grpc.server import ChannelOptions, ClusterAccess, admit
from ringlab.rpc.internode_pb2 import Batch, Subscription

_BATCH_BYTES = 1 << 20  # A batch ends with the message that takes it past this.
# A batch costs as much CPU as several requests, and small batches would queue at a busy peer without ever
# merging. So once this many are unacknowledged, the next is held back to grow, for a limited time.
_MAX_UNACKED, _MAX_HOLD_S = 3, 0.01
# A batch of this many messages shows that the node is under load. The next waits for its acknowledgement.
_CROWDED = 4
_GATHERING_TURNS = 2  # In so many turns of the loop, most of what a batch has set off reaches the queue.
_MIN_BACKOFF_S, _MAX_BACKOFF_S = 0.1, 1.0
_CLOSE_TIMEOUT_S = 0.5
_PING_INTERVAL_MS = 5_000
_PING_TIMEOUT_MS = 900_000

_Stream = grpc.aio.ServicerContext[Subscription, Batch]


def _pings(user_timeout_s: float) -> ChannelOptions:
    """A subscriber only reads, so without pings it would never learn that the peer's machine has gone.

    gRPC makes its keepalive timeout the socket's TCP_USER_TIMEOUT, which ends a connection whose packets go
    unacknowledged. A paused peer's kernel does acknowledge them, so that peer has the longer ping timeout.
    """
    return [
        ("grpc.keepalive_time_ms", _PING_INTERVAL_MS),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.keepalive_timeout_ms", round(user_timeout_s * 1_000)),
        ("grpc.http2.ping_timeout_ms", _PING_TIMEOUT_MS),
    ]


def _weight(messages: int) -> int:
    """Returns what a batch of so many messages counts toward `_MAX_UNACKED`."""
    return _MAX_UNACKED if messages >= _CROWDED else min(messages, 1)


class GrpcTransport:
    """The Transport of a node that runs as a real process. It keeps one _Link to each other node."""

    def __init__(
        self, local: Endpoint, server: grpc.aio.Server, access: ClusterAccess, user_timeout_s: float
    ) -> None:
        self._pings = _pings(user_timeout_s)
        self._local = local
        self._server = server
        self._access = access
        self._links: dict[str, _Link] = {}  # Also holds links to subscribers that are not yet peers.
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

    async def await_first_attempts(self) -> None:
        """Waits until each peer has accepted or refused this node's first subscription.

        A peer that found this node's port closed drops its messages for it until that subscription arrives.
        """
        for link in list(self._peers.values()):
            await link.attempted.wait()

    def add_peer(self, peer: Endpoint) -> None:
        self._peers[peer.name] = self._link(peer.name, peer.storage_address)

    def remove_peer(self, name: str) -> None:
        if link := self._peers.pop(name, None):
            link.outbox.clear()
            self._prune(name)

    def send(self, peer: str, message: bytes) -> None:
        if (link := self._peers.get(peer)) and not link.refusing:
            link.outbox.put(message)

    def is_refusing(self, peer: str) -> bool:
        return peer not in self._peers or self._peers[peer].refusing

    async def close(self) -> None:
        self._closing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT_S):
                await asyncio.gather(*(link.outbox.close() for link in self._links.values()))
        await self._server.stop(None)
        for link in self._links.values():
            link.abandon()
        self._peers.clear()

    async def _serve(self, subscription: Subscription, stream: _Stream) -> None:
        await admit(stream, self._access.secret)
        name, address = subscription.subscriber, subscription.address
        # A removed node may still be running after another node has taken its name or its address.
        is_other_node = name in self._peers and self._peers[name].address != address
        if is_other_node or subscription.sender != self._local.name:
            await stream.abort(grpc.StatusCode.NOT_FOUND, "this node has no messages for that one")
        if self._closing and not (name in self._links and self._links[name].outbox.queue):
            await stream.abort(grpc.StatusCode.UNAVAILABLE, "this node is stopping")
        # An unknown subscriber gets a link too, so that a joining node can be heard.
        link = self._link(name, address)
        link.reconnect_now()
        try:
            await link.outbox.serve(stream)
        finally:
            self._prune(name)

    def _link(self, name: str, address: str) -> "_Link":
        link = self._links.get(name)
        if link is None or link.address != address:
            if link:
                link.abandon()
            local = self._local
            subscription = Subscription(sender=name, subscriber=local.name, address=local.storage_address)
            link = self._links[name] = _Link(address, subscription, self._access, self._pings, self._receiver)
        return link

    def _prune(self, name: str) -> None:
        """Drops the link to a node that is neither a peer nor a subscriber any more."""
        if name not in self._peers and name in self._links and not self._links[name].outbox.stream:
            self._links.pop(name).abandon()


class _Outbox:
    """The messages that wait for one other node, and the stream on which that node receives them."""

    def __init__(self) -> None:
        self.queue: deque[bytes] = deque()
        self.stream: _Stream | None = None
        self._queued_bytes = 0
        self._unacked = 0  # The weight of the batches sent that the other node has not acknowledged.
        self._acks_owed = 0  # The weight of the batches received that this node has not acknowledged.
        self._closing = False
        self._wake = asyncio.Event()
        self._settled = asyncio.Event()  # The stream has ended, or the queue was thrown away.

    def put(self, message: bytes) -> None:
        if self._queued_bytes < MAX_QUEUED_BYTES and not self._closing:
            if not self.queue:
                self._wake.set()
            self.queue.append(message)
            self._queued_bytes += len(message)

    def note_arrival(self, messages: int, taken: int) -> None:
        """Records a batch from the other node, which acknowledges a weight of `taken`."""
        self._unacked = max(0, self._unacked - taken)
        self._acks_owed += _weight(messages)
        if self._is_due():
            self._wake.set()

    def clear(self) -> None:
        self.queue.clear()
        self._queued_bytes = 0
        self._settled.set()

    def set_stream(self, stream: _Stream | None) -> None:
        self.stream = stream
        self._wake.set()

    async def close(self) -> None:
        self._closing = True
        self._wake.set()
        while self.queue or self.stream:
            self._settled.clear()
            await self._settled.wait()

    async def serve(self, stream: _Stream) -> None:
        """Writes batches to a subscriber's stream.

        Returns if a newer stream replaces it. If the subscriber disconnects, gRPC cancels this call.
        """
        self.set_stream(stream)
        try:
            # The subscriber has disconnected, and gRPC is about to cancel this call.
            with suppress(grpc.aio.InternalError):
                await self._pump(stream)
            if self.stream is stream:
                await asyncio.Future()
        finally:
            if self.stream is stream:
                self.stream = None
                self._settled.set()

    async def _pump(self, stream: _Stream) -> None:
        """Writes batches, each of the messages that were queued since the last.

        An empty batch is a signal: the first accepts the subscription, and a later one says that this node is
        stopping.
        """
        await stream.write(Batch())
        while self.stream is stream:
            if self._acks_owed >= _MAX_UNACKED:  # The other node is busy, so a fuller batch is worth a wait.
                for _ in range(_GATHERING_TURNS):
                    await asyncio.sleep(0)
                if self.stream is not stream:
                    return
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
        return self._acks_owed >= _MAX_UNACKED or (
            bool(self.queue) and (self._unacked < _MAX_UNACKED or self._closing)
        )

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(_MAX_HOLD_S):
                while not self._is_due():
                    self._wake.clear()
                    await self._wake.wait()
        except TimeoutError:
            # The other node is distant or paused, or its acknowledgement was lost with a stream.
            self._unacked = 0

    def _next_batch(self) -> Batch:
        queue, batch, size = self.queue, Batch(), 0
        batch.taken, self._acks_owed = self._acks_owed, 0
        append = batch.envelopes.append
        while queue and size < _BATCH_BYTES:
            append(message := queue.popleft())
            size += len(message)
        self._queued_bytes -= size
        self._unacked += _weight(len(batch.envelopes))
        return batch


class _Link:
    """Both directions between this node and another. It keeps resubscribing until it is abandoned."""

    def __init__(
        self,
        address: str,
        subscription: Subscription,
        access: ClusterAccess,
        pings: ChannelOptions,
        receiver: asyncio.Future[OnMessage],
    ) -> None:
        self.address = address
        self.outbox = _Outbox()
        self.refusing = False
        self.attempted = asyncio.Event()  # A subscription has been accepted, or has failed.
        self._subscription = subscription
        self._access = access
        self._pings = pings
        self._peer_is_listening = asyncio.Event()
        self._task = asyncio.create_task(self._run(receiver))

    def reconnect_now(self) -> None:
        """Skips the back-off. The other node has just subscribed to this one, so it must be listening."""
        self.refusing = False
        self._peer_is_listening.set()

    def abandon(self) -> None:
        self._task.cancel()
        self.attempted.set()
        self.outbox.set_stream(None)

    async def _run(self, listening: asyncio.Future[OnMessage]) -> None:
        # Waits until this node listens, because the other node will subscribe in return.
        receiver = await asyncio.shield(listening)
        backoff = _MIN_BACKOFF_S
        while True:
            self._peer_is_listening.clear()
            with suppress(grpc.RpcError):
                async with self._access.aio_channel(self.address, self._pings) as channel:
                    subscribe = channel.unary_stream(
                        "/ringlab.Internode/Subscribe", Subscription.SerializeToString, Batch.FromString
                    )
                    call = subscribe(self._subscription, metadata=[self._access.header])
                    await call.read()
                    self.refusing, backoff = False, _MIN_BACKOFF_S
                    self.attempted.set()
                    self._peer_is_listening.clear()
                    await self._deliver(call, receiver)
            if not self._peer_is_listening.is_set():
                self.refusing = True
                self.attempted.set()
                self.outbox.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(backoff):
                        await self._peer_is_listening.wait()
                backoff = min(2 * backoff, _MAX_BACKOFF_S)

    async def _deliver(self, call: grpc.aio.UnaryStreamCall[Any, Batch], receiver: OnMessage) -> None:
        sender = self._subscription.sender
        while isinstance(batch := await call.read(), Batch):
            # Slicing is faster than iterating over a repeated field, which ends by raising an exception.
            messages, taken = batch.envelopes[:], batch.taken
            if not messages and not taken:
                return  # The sender is stopping.
            for message in messages:
                try:
                    receiver(sender, message)
                except Exception as error:  # One handler's bug must not take the stream down.
                    asyncio.get_running_loop().call_exception_handler(
                        {"message": f"Cannot handle a message from {sender}", "exception": error}
                    )
            # This comes last, so that the acknowledgement can share a batch with the replies.
            self.outbox.note_arrival(len(messages), taken)
