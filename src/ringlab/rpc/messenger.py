"""Requests, replies and their timeouts, over any transport."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ringlab.host.faults import Kind
from ringlab.host.host import Host, Timer
from ringlab.host.links import Fate
from ringlab.host.transport import MAX_QUEUED_BYTES
from ringlab.rpc.internode_pb2 import Empty, Envelope, Failure

DONE = Empty()
_TIMED_OUT = Envelope(failure=Failure(reason=Failure.TIMEOUT))
_REFUSAL_POLL = 0.01
_REMEMBERED = 4096
_PENDING_WEIGHT = 2 << 10  # About what a sender keeps for a request, apart from its message.

# Each request's kind of message, and its reply's, as faults and events name them.
_KINDS: dict[str | None, tuple[Kind, Kind]] = {
    **dict.fromkeys(["mutation", "mutations"], ("mutation", "ack")),
    "counter": ("counter", "counter"),
    **dict.fromkeys(["batchlog_store", "batchlog_remove"], ("batchlog", "batchlog")),
    **dict.fromkeys(["paxos_prepare", "paxos_propose", "paxos_commit"], ("paxos", "paxos")),
    **dict.fromkeys(["read", "fold"], ("read", "read_reply")),
    "read_repair": ("read_repair", "read_repair"),
    "hint": ("hint", "hint"),
    **dict.fromkeys(["gossip_syn", "gossip_ack", "gossip_news", "echo"], ("gossip", "gossip")),
    **dict.fromkeys(["schema_push", "schema_pull"], ("schema", "schema")),
    "truncate": ("truncate", "truncate"),
    "validate": ("repair", "repair"),
    **dict.fromkeys(["fetch", "stream"], ("stream", "stream")),
}

OnReply = Callable[[str, Envelope], None]


@dataclass(slots=True)
class Request:
    sender: str
    verb: str
    envelope: Envelope


@dataclass(slots=True)
class _Pending:
    peers: list[str]  # Yet to reply.
    on_reply: OnReply
    timer: Timer
    weight: int


class Messenger:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._handlers: dict[str | None, Callable[[Request], object]] = {}
        self._pending: dict[int, _Pending] = {}
        self._unanswered: defaultdict[str, int] = defaultdict(int)  # The weight of each peer's requests.
        self.backlogged: set[str] = set()  # Peers that have too much of it.
        # A late reply to this node's previous life must match no request of this one.
        self._last_id = host.random.getrandbits(48)

    async def listen(self) -> None:
        await self._host.transport.listen(self._receive)

    def serve(self, verb: str, handler: Callable[[Request], object]) -> None:
        """`verb` names a request among the fields of Envelope."""
        self._handlers[verb] = handler

    def serve_once(self, verb: str, handler: Callable[[Request], object]) -> None:
        """For a request that is not idempotent. Like TCP, this ignores a second copy of a recent one."""
        seen: OrderedDict[tuple[str, int], None] = OrderedDict()

        def unless_seen(request: Request) -> None:
            if (identity := (request.sender, request.envelope.id)) not in seen:
                seen[identity] = None
                if len(seen) > _REMEMBERED:
                    seen.popitem(last=False)
                handler(request)

        self.serve(verb, unless_seen)

    def send(self, peers: Sequence[str], envelope: Envelope) -> None:
        self._transmit(peers, envelope, _KINDS[envelope.WhichOneof("body")][0])

    def reply(self, request: Request, envelope: Envelope) -> None:
        envelope.id, envelope.trace = request.envelope.id, request.envelope.trace
        self._transmit((request.sender,), envelope, _KINDS[request.verb][1])

    def request(self, peers: Sequence[str], envelope: Envelope, timeout: float, on_reply: OnReply) -> None:
        """`on_reply` is called once for each peer, with a TIMEOUT failure if it stays silent."""
        if not peers:
            return
        envelope.id = self._last_id = self._last_id + 1
        envelope.sent_us, envelope.timeout = self._host.clock.true_us(), timeout
        timer = self._host.call_later(timeout, partial(self._expire, envelope.id))
        weight = _PENDING_WEIGHT + self._transmit(peers, envelope, _KINDS[envelope.WhichOneof("body")][0])
        self._pending[envelope.id] = _Pending(list(peers), on_reply, timer, weight)
        for peer in peers:
            self._owe(peer, weight)

    async def ask(self, peer: str, envelope: Envelope, timeout: float) -> Envelope:
        return (await self.ask_all([peer], envelope, timeout))[peer]

    async def ask_all(self, peers: Sequence[str], envelope: Envelope, timeout: float) -> dict[str, Envelope]:
        """Every peer's reply, or its failure."""
        replies, complete = self._collect(peers, envelope, timeout)
        await complete.wait()
        return replies

    async def ask_running(
        self, peers: Sequence[str], envelope: Envelope, timeout: float
    ) -> dict[str, Envelope]:
        """Like `ask_all`, but without waiting for peers that refuse connections."""
        replies, changed = self._collect(peers, envelope, timeout)
        while any(peer not in replies and not self._host.transport.is_refusing(peer) for peer in peers):
            changed.clear()
            timer = self._host.call_later(_REFUSAL_POLL, changed.set)
            await changed.wait()
            timer.cancel()
        return dict(replies)

    def _collect(
        self, peers: Sequence[str], envelope: Envelope, timeout: float
    ) -> tuple[dict[str, Envelope], asyncio.Event]:
        replies: dict[str, Envelope] = {}
        complete = asyncio.Event()

        def on_reply(peer: str, reply: Envelope) -> None:
            replies[peer] = reply
            if len(replies) == len(peers):
                complete.set()

        if not peers:
            complete.set()
        self.request(peers, envelope, timeout, on_reply)
        return replies, complete

    def _transmit(self, peers: Sequence[str], envelope: Envelope, kind: Kind) -> int:
        """The size of the message."""
        host = self._host
        if trace := envelope.trace:
            envelope.kind = kind
        message = envelope.SerializeToString()
        for peer in peers:
            if peer == host.name:
                host.loop.call_soon(self._dispatch, peer, envelope)
                continue
            if trace or host.listeners:
                verb, size = envelope.WhichOneof("body"), len(message)
                host.emit("sent", to=peer, message=kind, verb=verb, id=envelope.id, trace=trace, size=size)
            if host.links.faulty:
                host.links.carry(
                    host.name, peer, kind, partial(self._arrive, peer, message, kind), len(message)
                )
            else:
                host.transport.send(peer, message)
        return len(message)

    def _owe(self, peer: str, weight: int) -> None:
        self._unanswered[peer] = unanswered = self._unanswered[peer] + weight
        if unanswered >= MAX_QUEUED_BYTES and peer != self._host.name:
            self.backlogged.add(peer)
        elif self.backlogged:
            self.backlogged.discard(peer)

    def _arrive(self, peer: str, message: bytes, kind: Kind, fate: Fate) -> None:
        envelope = Envelope.FromString(message)
        if fate == "delivered":
            envelope.sent_us = self._host.clock.true_us()  # What a user holds or delays must still land.
            self._host.transport.send(peer, envelope.SerializeToString())
        else:
            self._host.emit("dropped", to=peer, message=kind, id=envelope.id, trace=envelope.trace)

    def _receive(self, sender: str, message: bytes) -> None:
        envelope = Envelope.FromString(message)
        if envelope.timeout and self._host.clock.true_us() - envelope.sent_us > envelope.timeout * 1e6:
            self._host.emit(
                "expired", source=sender, message=envelope.kind, id=envelope.id, trace=envelope.trace
            )
            return
        if envelope.trace:
            self._host.emit(
                "received", source=sender, message=envelope.kind, id=envelope.id, trace=envelope.trace
            )
        self._dispatch(sender, envelope)

    def _dispatch(self, sender: str, envelope: Envelope) -> None:
        verb = envelope.WhichOneof("body") or ""
        if handler := self._handlers.get(verb):
            handler(Request(sender, verb, envelope))
            return
        pending = self._pending.get(envelope.id)
        if pending is None or sender not in pending.peers:
            return  # Late, or a duplicate.
        pending.peers.remove(sender)
        self._owe(sender, -pending.weight)
        if not pending.peers:
            pending.timer.cancel()
            del self._pending[envelope.id]
        pending.on_reply(sender, envelope)

    def _expire(self, request_id: int) -> None:
        pending = self._pending.pop(request_id)
        for peer in pending.peers:
            self._owe(peer, -pending.weight)
            pending.on_reply(peer, _TIMED_OUT)


def failed(reply: Envelope) -> bool:
    return reply.HasField("failure")
