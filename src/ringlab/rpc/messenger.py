"""Sends requests to other nodes, pairs each with its replies or its timeout, and serves their requests."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import UNSET, Struct

from ringlab.host.events import FIRST_TRACED, MessageDropped, MessageExpired, MessageReceived, MessageSent
from ringlab.host.faults.kinds import SUBKINDS, MessageKind, Subject
from ringlab.host.faults.packets import Delivery, Route
from ringlab.host.host import Host
from ringlab.host.timers import Timer
from ringlab.host.transport import MAX_QUEUED_BYTES
from ringlab.model.capacity.usage import StageName, Work
from ringlab.model.codec import decode_read_command
from ringlab.model.settings import Settings
from ringlab.rpc import expiry
from ringlab.rpc.internode_pb2 import Empty, Envelope, Failure, Relay

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity
    from ringlab.host.capacity.stage import Job

DONE = Empty()
_TIMED_OUT = Envelope(failure=Failure(reason=Failure.TIMEOUT))
_parse = Envelope.FromString
_REFUSAL_POLL_S = 0.01
_REMEMBERED_REQUESTS = 4096
_LARGE_MESSAGE_BYTES = 64 << 10
_PENDING_BYTES = 2 << 10  # About what a sender keeps for a request, apart from its message.
_LEAST_BACKLOG_BYTES = 1 << 20  # A scale shrinks the backlog that a peer may have, but not below this.
# These kinds do not grow with the load, so the model of capacity neither counts them nor delays them.
_UNMETERED = ("gossip", "schema", "truncate")

OnReply = Callable[[str, Envelope], None]


class Request(Struct, gc=False):
    """A request that has arrived, as its handler sees it."""

    sender: str
    verb: str
    envelope: Envelope
    trace: int  # A copy of `envelope.trace`, because protobuf's fields are slow to read.
    job: "Job | None" = None  # Under a model of capacity, the reply waits until this is done.


class Verb(Struct, frozen=True):
    """How a node serves one kind of request. `Node.verbs` lists them all."""

    # If the handler is a coroutine function, it runs as a task.
    handler: Callable[[Request], Coroutine[Any, Any, None] | None]
    # The names by which faults and events know the request and its reply.
    request_kind: MessageKind
    reply_kind: MessageKind
    # Under a model of capacity: the stage in which the request waits, and the work that it counts as.
    stage: StageName | None = None
    work: Work = "writes"
    # Its thread waits for the commit log, and so is taken until the reply. The handler must always reply.
    waits_for_log: bool = False
    # The request is not idempotent, so a second copy of it is ignored, as TCP would ignore it.
    once: bool = False


class _Pending(Struct):
    peers: list[str]  # The peers that have not yet replied.
    on_reply: OnReply
    timer: Timer
    estimated_bytes: int


class Messenger:
    """Cassandra's MessagingService. It works over any transport, and a node may also send to itself."""

    def __init__(self, host: Host, settings: Settings, tables_of: Callable[[Envelope], list[str]]) -> None:
        """`tables_of` names the tables that a request is about, for the faults that are aimed at a table."""
        self._host = host
        self._settings = settings
        self._tables_of = tables_of
        self._lifetimes: dict[str, float | None] = {}  # By verb.
        self._verbs: Mapping[str, Verb] = {}
        # For each verb that is served once: the senders and ids of its latest requests.
        self._served: defaultdict[str, OrderedDict[tuple[str, int], None]] = defaultdict(OrderedDict)
        self._pending: dict[int, _Pending] = {}
        self._unanswered_bytes: defaultdict[str, int] = defaultdict(int)  # By peer.
        self._most_unanswered = max(
            MAX_QUEUED_BYTES // host.scale, min(MAX_QUEUED_BYTES, _LEAST_BACKLOG_BYTES)
        )
        self._to_self: list[Envelope] = []
        self._acknowledgement = Envelope(done=DONE)
        self._traced_acknowledgement = Envelope(done=DONE)
        self.backlogged: set[str] = set()  # The peers with too many bytes of unanswered requests.
        self.is_shut_down = False  # If so, it neither sends requests to other nodes nor hears from them.
        # These four only count messages, for reports.
        self.served: defaultdict[str, int] = defaultdict(int)  # By verb.
        self.expired: defaultdict[str, int] = defaultdict(int)  # By verb.
        self.sent: defaultdict[str, int] = defaultdict(int)  # By kind, or under `large`.
        self.replies = 0
        self._of_ask_running: set[int] = set()  # The ids of its requests.
        # Ids start at random, so that a late reply from before a restart matches no new request.
        self._last_id = host.random.getrandbits(48)

    async def listen(self, verbs: Mapping[str, Verb]) -> None:
        """Starts to serve requests. Each key of `verbs` is the name of a field of Envelope."""
        self._verbs = verbs
        for name, verb in verbs.items():
            self._lifetimes[name] = expiry.lifetime_s(name, verb.request_kind, self._settings)
        await self._host.transport.listen(self._receive)

    def send(self, peers: Sequence[str], envelope: Envelope) -> None:
        """Sends a message that needs no reply."""
        self._transmit(peers, envelope, self._stamp(envelope, 0.0))

    def reply(self, request: Request, envelope: Envelope) -> None:
        host = self._host
        if (job := request.job) and (capacity := host.capacity):
            request.job = None
            if left_s := capacity.hold_reply(job, request.sender, envelope.ByteSize()):
                host.call_later(left_s, partial(self.reply, request, envelope))
                return
        elif host.capacity and self._verbs[request.verb].reply_kind not in _UNMETERED:
            host.capacity.transmit((request.sender,), envelope.ByteSize())
        request_id = request.envelope.id
        if request.sender == host.name:
            self._take_reply(host.name, request_id, envelope)
            return
        envelope.id = request_id
        kind = self._verbs[request.verb].reply_kind
        if trace := request.trace:
            envelope.trace, envelope.kind = trace, kind
        if trace >= FIRST_TRACED or host.listeners or host.links.faulty:
            size = self._send_with_events_and_faults([request.sender], envelope, kind, request.envelope)
        else:
            size = len(message := envelope.SerializeToString())
            host.transport.send(request.sender, message)
        self.sent["large" if size > _LARGE_MESSAGE_BYTES else kind] += 1

    def acknowledge(self, request: Request) -> None:
        """Replies that the request is done. The envelope is reused, as making one is slower than sending."""
        self.reply(request, self._traced_acknowledgement if request.trace else self._acknowledgement)

    def request(
        self,
        peers: Sequence[str],
        envelope: Envelope,
        timeout: float,
        on_reply: OnReply,
        relays: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Sends a request. `on_reply` is called later for each peer, with a TIMEOUT if it stays silent.

        `relays` maps some of the peers to others, which get the request from them and not from this node.
        """
        if not peers:
            return
        host, unanswered = self._host, self._unanswered_bytes
        envelope.id = self._last_id = request_id = self._last_id + 1
        kind = self._stamp(envelope, timeout)
        timer = host.call_later(timeout, partial(self._expire, request_id))
        if relays:
            size = self._transmit_through(relays, peers, envelope, kind)
        else:
            size = self._transmit(peers, envelope, kind)
        estimated_bytes = _PENDING_BYTES + size
        self._pending[request_id] = _Pending([*peers], on_reply, timer, estimated_bytes)
        for peer in peers:
            unanswered[peer] = owed = unanswered[peer] + estimated_bytes
            if owed >= self._most_unanswered and peer != host.name:
                self.backlogged.add(peer)

    def forward(self, request: Request) -> None:
        """Passes a request on to the peers for which this node is the relay."""
        forwarded = Envelope()
        forwarded.CopyFrom(request.envelope)
        forwarded.relay.CopyFrom(Relay(respond_to=request.sender))
        self._transmit(
            list(request.envelope.relay.forward_to), forwarded, self._verbs[request.verb].request_kind
        )

    async def ask(self, peer: str, envelope: Envelope, timeout: float) -> Envelope:
        answer: asyncio.Future[Envelope] = self._host.loop.create_future()
        self.request(
            [peer], envelope, timeout, lambda _, reply: None if answer.done() else answer.set_result(reply)
        )
        return await answer

    async def ask_all(self, peers: Sequence[str], envelope: Envelope, timeout: float) -> dict[str, Envelope]:
        """Sends a request, and returns every peer's reply. A timeout is a reply that holds a failure."""
        replies, complete = self._collect(peers, envelope, timeout)
        await complete.wait()
        return replies

    async def ask_running(
        self,
        peers: Sequence[str],
        envelope: Envelope,
        timeout: float,
        excused: Callable[[str], bool] = lambda _: False,
    ) -> dict[str, Envelope]:
        """Like `ask_all`, but without waiting for peers that refuse connections, or become `excused`."""
        refusing = self._host.is_refusing
        replies, changed = self._collect(peers, envelope, timeout)
        self._of_ask_running = {
            number for number in (*self._of_ask_running, envelope.id) if number in self._pending
        }
        while not all(peer in replies or refusing(peer) or excused(peer) for peer in peers):
            changed.clear()
            timer = self._host.call_later(_REFUSAL_POLL_S, changed.set)
            await changed.wait()
            timer.cancel()
        return dict(replies)

    async def await_replies(self, timeout: float) -> None:
        """Waits until the requests that are under way have ended, and those that they lead to at once.

        Requests that `ask_running` made are not writes, and are not waited for.
        """
        clock = self._host.clock
        deadline = clock.monotonic() + timeout
        for _ in range(2):
            earlier = [number for number in self._pending if number not in self._of_ask_running]
            while (
                earlier := list(filter(self._pending.__contains__, earlier))
            ) and clock.monotonic() < deadline:
                await self._host.sleep(_REFUSAL_POLL_S)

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

    def _stamp(self, request: Envelope, timeout: float) -> MessageKind:
        """Notes when the request is sent, and how long it lives. Returns its kind."""
        verb = request.WhichOneof("body") or ""
        kind = self._verbs[verb].request_kind
        request.sent_us = expiry.sending_time_us(kind, self._host.clock)
        request.timeout = self._lifetimes[verb] or timeout
        return kind

    def _transmit(self, peers: Sequence[str], envelope: Envelope, kind: MessageKind) -> int:
        """Sends the request to each peer, and returns its size in bytes."""
        host = self._host
        if self.is_shut_down:
            peers = [peer for peer in peers if peer == host.name]
        is_for_self = host.name in peers
        if (capacity := host.capacity) and kind not in _UNMETERED and len(peers) > is_for_self:
            capacity.handle_messages(len(peers) - is_for_self, "hints" if kind == "hint" else "coordination")
            capacity.transmit(peers, envelope.ByteSize())
        if trace := envelope.trace:
            envelope.kind = kind
        if trace >= FIRST_TRACED or host.listeners or host.links.faulty:
            size = self._send_with_events_and_faults(peers, envelope, kind, envelope)
        else:
            size = self._send_fast_path(peers, envelope)
        self.sent["large" if size > _LARGE_MESSAGE_BYTES else kind] += len(peers) - is_for_self
        if is_for_self:  # This node comes last, so that it works while the other messages travel.
            if not self._to_self:
                host.call_soon(self._deliver_to_self)
            self._to_self.append(envelope)
        return size

    def _transmit_through(
        self, relays: Mapping[str, Sequence[str]], peers: Sequence[str], envelope: Envelope, kind: MessageKind
    ) -> int:
        direct = list(peers)
        for relay, others in relays.items():
            envelope.relay.forward_to[:] = others
            self._transmit([relay], envelope, kind)
            direct = [peer for peer in direct if peer != relay and peer not in others]
        envelope.ClearField("relay")
        return self._transmit(direct, envelope, kind)

    def _send_fast_path(self, peers: Sequence[str], envelope: Envelope) -> int:
        """Sends straight to the transport, for when nobody listens for events and no link has a fault."""
        host, message = self._host, envelope.SerializeToString()
        for peer in peers:
            if peer != host.name:
                host.transport.send(peer, message)
        return len(message)

    def _send_with_events_and_faults(
        self, peers: Sequence[str], envelope: Envelope, kind: MessageKind, request: Envelope
    ) -> int:
        """Emits an event for each message, and passes it through the faults of its link.

        `request` is the envelope itself, or the request that it answers.
        """
        host, links = self._host, self._host.links
        trace = envelope.trace
        subject = self._subject(request, trace) if links.faulty else None
        size = len(message := envelope.SerializeToString())
        for peer in peers:
            if peer == host.name:
                continue
            faults = links.select(host.name, peer, kind, subject) if subject else ()
            if trace >= FIRST_TRACED or host.listeners:
                verb, acting = envelope.WhichOneof("body") or "", [*faults]
                if links.packets.is_active:
                    acting += links.packets.culprits(self._route(peer, kind, size))
                host.emit(MessageSent(peer, kind, verb, envelope.id, trace, size, acting or UNSET))
            if links.faulty:
                onward = partial(self._send_packets, peer, message, kind, request.timeout)
                links.carry(host.name, peer, faults, onward, size)
            else:
                host.transport.send(peer, message)
        return size

    def _subject(self, request: Envelope, trace: int) -> Subject:
        tables = self._tables_of(request) if self._host.links.aims_at_tables else ()
        verb: str | None = request.WhichOneof("body")
        # Cassandra's scans ask for no digests, so a fault that picks digests spares a scan's.
        if request.read.digest_only and isinstance(decode_read_command(request.read.command).span, bytes):
            verb = "digest"
        subkind = next((kind for kind in SUBKINDS if kind == verb), None)
        return Subject(trace, tuple((table, "") for table in tables), subkind)

    def _deliver_to_self(self) -> None:
        envelopes, self._to_self = self._to_self, []
        for envelope in envelopes:
            verb = envelope.WhichOneof("body") or ""
            try:
                self._serve(self._verbs[verb], Request(self._host.name, verb, envelope, envelope.trace))
            except Exception as error:  # One handler's bug must not lose the other messages.
                self._host.loop.call_exception_handler({"message": f"A {verb} failed", "exception": error})

    def _route(self, peer: str, kind: MessageKind, size: int) -> Route:
        """Cassandra has several connections to each peer, and lost packets stall each one separately."""
        if kind == "stream":
            connection = "stream"
        elif size > _LARGE_MESSAGE_BYTES:
            connection = "large"
        else:
            connection = "urgent" if kind in ("gossip", "truncate") else "small"
        return Route(self._host.name, peer, connection, self._settings.internode_tcp_user_timeout)

    def _send_packets(
        self, peer: str, message: bytes, kind: MessageKind, lifetime_s: float, delivery: Delivery
    ) -> None:
        """Passes what the faults on whole messages have let through to the faults on packets."""
        packets, size = self._host.links.packets, len(message)
        if delivery == "delivered" and packets.is_active:
            arrive = partial(self._arrive, peer, message, kind)
            packets.send(self._route(peer, kind, size), arrive, size, lifetime_s)
        else:
            self._arrive(peer, message, kind, delivery)

    def _arrive(self, peer: str, message: bytes, kind: MessageKind, delivery: Delivery) -> None:
        if delivery == "delivered":
            self._host.transport.send(peer, message)
        else:
            envelope = _parse(message)
            self._host.emit(MessageDropped(to=peer, message=kind, id=envelope.id, trace=envelope.trace))

    def _receive(self, sender: str, message: bytes) -> None:
        if self.is_shut_down:
            return
        envelope = _parse(message)
        name, trace = envelope.WhichOneof("body") or "", envelope.trace
        verb = self._verbs.get(name)  # None for a reply.
        if verb and expiry.has_expired(envelope, verb.request_kind, self._host.clock, self._settings):
            self._drop(Request(sender, name, envelope, trace))
            return
        if trace and (trace >= FIRST_TRACED or self._host.listeners):
            self._host.emit(MessageReceived(sender, envelope.kind, envelope.id, trace))
        if verb:
            self._serve(verb, Request(sender, name, envelope, trace))
        else:
            self.replies += 1
            self._take_reply(sender, envelope.id, envelope)

    def _serve(self, verb: Verb, request: Request) -> None:
        if verb.once:
            served = self._served[request.verb]
            if (identity := (request.sender, request.envelope.id)) in served:
                return
            served[identity] = None
            if len(served) > _REMEMBERED_REQUESTS:
                served.popitem(last=False)
        if not (verb.stage and (capacity := self._host.capacity)):
            self.served[request.verb] += 1
            if work := verb.handler(request):
                self._host.spawn(work)
        elif job := (stage := capacity.stages[verb.stage]).start():
            self._serve_as(capacity, verb, request, job)
        else:
            envelope = request.envelope
            left_s = expiry.time_left_s(envelope, verb.request_kind, self._host.clock, self._settings)
            serve, drop = partial(self._serve_as, capacity, verb, request), partial(self._drop, request)
            capacity.enqueue(stage, request.verb, serve, drop, left_s, envelope.ByteSize())

    def _serve_as(self, capacity: "NodeCapacity", verb: Verb, request: Request, job: "Job") -> None:
        """Runs the handler on a thread of its stage."""
        self.served[request.verb] += 1
        capacity.job = request.job = job
        job.work = verb.work
        try:
            if request.sender != self._host.name:
                capacity.handle_messages(1, verb.work)
            work = verb.handler(request)
        finally:
            capacity.job = None
        if not verb.waits_for_log:
            job.release()
        if work:
            self._host.spawn(work)

    def _drop(self, request: Request) -> None:
        self.expired[request.verb] += 1
        self._host.emit(
            MessageExpired(request.sender, request.envelope.kind, request.envelope.id, request.trace)
        )

    def _take_reply(self, peer: str, request_id: int, reply: Envelope) -> None:
        pending = self._pending.get(request_id)
        if pending is None or peer not in pending.peers:
            return  # The reply is late, or is a duplicate.
        pending.peers.remove(peer)
        self._unanswered_bytes[peer] -= pending.estimated_bytes
        if self.backlogged and self._unanswered_bytes[peer] < self._most_unanswered:
            self.backlogged.discard(peer)
        if not pending.peers:
            pending.timer.cancel()
            del self._pending[request_id]
        pending.on_reply(peer, reply)

    def _expire(self, request_id: int) -> None:
        for peer in list(self._pending[request_id].peers):
            self._take_reply(peer, request_id, _TIMED_OUT)


def failed(reply: Envelope) -> bool:
    return reply.HasField("failure")
