"""Keeps this node's view of the ring on its disk, and in step with the views of the others.

Gossip carries a digest of the sender's view. A node that sees another digest than its own exchanges whole
views with that sender. A node that changes an entry does not wait for that, but tells every peer at once.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from msgspec import msgpack

from ringlab.host.host import Host
from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.membership import GONE, OWNING, Membership, RingEntry, Status, decode_membership
from ringlab.node.config import NodeConfig
from ringlab.node.membership.gossiper import INTERVAL, SEEDS, Gossiper
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.rpc.internode_pb2 import Envelope, Gossip, RingView
from ringlab.rpc.messenger import Messenger, Request, failed
from ringlab.storage.files.ring_file import RingFile

_EXCHANGE_TIMEOUT = 1.0
_GUEST_SECONDS = 10.0  # For this long, messages can be sent to a node that is not a peer.
_POLL = 0.005
_NOT_STORED = "Cannot store the ring, and will learn it again after a restart: %s"
# A node that owns no tokens is forgotten once it has been down for this many ring delays.
_SILENT_RING_DELAYS = {Status.GOSSIP_ONLY: 1, Status.JOINING: 10}


class RingSync:
    """Loads, stores, spreads and merges the view that `TokenMetadata` holds."""

    def __init__(
        self,
        host: Host,
        config: NodeConfig,
        topology: TokenMetadata,
        messenger: Messenger,
        gossiper: Gossiper,
        deliver_hints: Callable[[], Awaitable[None]],
    ) -> None:
        self._host = host
        self._config = config
        self._topology = topology
        self._messenger = messenger
        self._gossiper = gossiper
        self._file = RingFile(host.disk)
        self._exchanging: dict[str, asyncio.Task[object]] = {}  # By peer.
        self._guests: dict[str, float] = {}  # When each may be dropped from the transport.
        self._rejoining: asyncio.Task[None] | None = None
        self._is_watching = False
        self._deliver_hints = deliver_hints

    def open(self) -> None:
        """Reads the stored view. A founder that has none begins with the other founders."""
        host, inventory = self._host, self._config.inventory
        view = self._file.load(lambda error: host.log.error("A part of the stored ring is lost: %s", error))
        if host.name in view.entries:
            self._file.stored = inventory.readdress(view)
            self._topology.change(self._file.stored)
        elif host.name in inventory.founding_ring.entries:
            self._topology.change(inventory.founding_ring)

    async def ask_seeds(self) -> Membership | None:
        """Cassandra's shadow round: learns the ring without entering it. Returns None if no seed answers."""
        host, clock = self._host, self._host.clock
        seeds = [each for each in self._config.inventory.endpoints if each.name != host.name]
        deadline = clock.monotonic() + self._config.settings.ring_delay
        while clock.monotonic() < deadline:
            for start in range(0, len(seeds), SEEDS):
                names = [self._receive_as_guest(seed) for seed in seeds[start : start + SEEDS]]
                replies = await self._messenger.ask_running(names, self._request(), _EXCHANGE_TIMEOUT)
                view = Membership()
                for name, reply in replies.items():
                    if not failed(reply) and reply.ring_reply.entries:
                        view = view.hearing(name, decode_membership(reply.ring_reply.entries))
                if view.entries:
                    return view
            if all(host.is_refusing(seed.name) for seed in seeds):
                break
            await host.sleep(INTERVAL / 10)
        return None

    async def catch_up(self) -> None:
        """Waits for the exchanges that are under way, such as those that the first greeting has caused."""
        if self._topology.membership is not self._file.stored:
            self._store()
            self._host.spawn(self._sync())
        for task in (exchanges := list(self._exchanging.values())):
            await task
        if self._rejoining:
            await self._rejoining
        if exchanges or self._rejoining:
            await self._gossiper.greet_all()  # They may have brought new peers.

    async def adopt(self, *entries: RingEntry, into: Membership | None = None) -> None:
        """Makes a change durable, and then acts on it. Raises OSError."""
        self._file.write((into or self._topology.membership).with_entries(*entries))
        await self._file.sync()
        self._change(self._topology.membership.hearing("", self._file.stored))

    async def announce(self, patience: float, confirm: bool = False) -> None:
        """Tells every peer of this view. Returns when all have it, or after `patience` seconds.

        With `confirm`, a peer answers only when the writes that it planned by its older view have ended.
        A peer that is not running coordinates nothing, and learns of the change when it starts.
        """
        host, topology = self._host, self._topology
        deadline = host.clock.monotonic() + patience
        told = {host.name}
        timeout = _EXCHANGE_TIMEOUT + confirm * self._config.settings.write_request_timeout

        def unaware() -> list[str]:
            # A node that is being removed or replaced is dead, even if its machine refuses no connection.
            dead = {
                each.name if each.status is Status.REMOVING else each.replaces for each in topology.changes
            }
            names = (name for name in topology.endpoints if name not in told and name not in dead)
            return [name for name in names if not host.is_refusing(name)]

        if confirm:
            await self._finish_older_writes()
        while (names := unaware()) and (time_left := deadline - host.clock.monotonic()) > 0:
            told.update(await self._exchange(names, min(timeout, time_left), confirm))
        # After a whole ring delay, gossip would have marked up every node that can answer.
        gossiper = self._gossiper
        if confirm and any(name in gossiper.peers and not gossiper.is_up(name) for name in told):
            await gossiper.greet_all()
        if confirm and names:
            host.log.warning("Going on, although %s may not know of the change", ", ".join(names))

    def on_gossip(self, sender: str, gossip: Gossip) -> None:
        """Is called for a message of gossip whose sender has another view than this node."""
        if self._host.name in self._topology.membership.entries and sender not in self._exchanging:
            if sender not in self._gossiper.peers:
                self._receive_as_guest(msgpack.decode(gossip.sender, type=Endpoint))
            task = self._exchanging[sender] = self._host.spawn(self._exchange([sender], _EXCHANGE_TIMEOUT))
            task.add_done_callback(lambda _: self._exchanging.pop(sender))

    async def on_exchange(self, request: Request) -> None:
        if not self._gossiper.enabled:
            return
        asked = request.envelope.ring_exchange
        self.hear(request.sender, asked.entries)
        if asked.confirm:
            await self._finish_older_writes()
        if request.sender not in self._gossiper.peers:
            self._receive_as_guest(msgpack.decode(asked.sender, type=Endpoint))
        own = self._topology.membership.encoded
        view = RingView(entries=b"" if asked.entries == own else own)
        self._messenger.reply(request, Envelope(ring_reply=view))

    async def _finish_older_writes(self) -> None:
        """The pending replicas get these writes only by stream, so the sources must have them first.

        Cassandra's nodes have the ring delay in which to deliver their hints. Here they do it at once.
        """
        await self._messenger.await_replies(self._config.settings.write_request_timeout)
        await self._deliver_hints()

    def _request(self, confirm: bool = False) -> Envelope:
        entries, sender = self._topology.membership.encoded, self._gossiper.encoded_endpoint
        return Envelope(ring_exchange=RingView(entries=entries, sender=sender, confirm=confirm))

    async def _exchange(self, names: Sequence[str], timeout: float, confirm: bool = False) -> list[str]:
        """Swaps views with these nodes, and returns those that answered."""
        replies = await self._messenger.ask_running(names, self._request(confirm), timeout)
        answered = [name for name, reply in replies.items() if not failed(reply)]
        for name in answered:
            self.hear(name, replies[name].ring_reply.entries)
        return answered

    def hear(self, sender: str, encoded: bytes) -> None:
        """Takes in the news in the view of another node."""
        view = self._topology.membership
        if not encoded or self._host.name not in view.entries or self._topology.has_left:
            return
        merged, own = view.hearing(sender, theirs := decode_membership(encoded)), self._topology.own
        told = merged.entries[own.name]
        if told.status is Status.REMOVED and own.status is not Status.HIBERNATING and self._rejoin(theirs):
            return
        if told.predecessors != own.predecessors:  # This node was removed, and another has taken its name.
            merged = view.with_entries(own.becomes(Status.REMOVED))
        elif told.status is Status.REMOVING:  # This node is alive, and so calls its removal off.
            merged = merged.with_entries(told.becomes(own.status, moving_to=own.moving_to))
        if merged != view:
            self._change(merged)
            self._store()
            self._host.spawn(self._sync())

    async def ask_to_rejoin(self) -> None:
        """Is for a node that had heard of its removal before it restarted."""
        if view := await self.ask_seeds():
            self._rejoin(view)

    def _rejoin(self, theirs: Membership) -> bool:
        """Takes its tokens back, with the data that it has, as a removed node of Cassandra's does.

        It drops its own view, in which it may have removed live nodes while it was cut off.
        """
        view = theirs.rejoined_by(self._topology.own, self._gossiper.local.generation)
        if view:
            self._host.log.info("Rejoining the ring, from which this node was removed")
            self._change(self._config.inventory.readdress(view))
            self._rejoining = self._host.spawn(self._store_and_announce())
        return view is not None

    async def _store_and_announce(self) -> None:
        try:
            await self._file.replace(self._topology.membership)
        except OSError as error:
            self._host.log.error(_NOT_STORED, error)
        await self.announce(INTERVAL)

    def _change(self, view: Membership) -> None:
        previous = self._topology.membership
        for name, entry in view.newer_than(previous).entries.items():
            if previous.entries and entry.status != previous.status(name):
                self._host.log.info("%s is now %s in the ring", name, entry.status.name)
            if entry.status in GONE and name in self._gossiper.peers:
                self._receive_as_guest(entry.endpoint)  # It may still be waiting for replies.
        self._topology.change(view)

    def _store(self) -> None:
        try:
            self._file.write(self._topology.membership)
        except OSError as error:
            self._host.log.error(_NOT_STORED, error)

    async def _sync(self) -> None:
        with suppress(OSError):
            await self._file.sync()

    def _receive_as_guest(self, endpoint: Endpoint) -> str:
        """Lets messages reach a node that is not a peer, for a while. Returns its name."""
        host, name = self._host, endpoint.name

        def drop_when_due() -> None:
            if (time_left := self._guests[name] - host.clock.monotonic()) > _POLL:
                host.call_later(time_left, drop_when_due)
            else:
                del self._guests[name]
                if name not in self._gossiper.peers:
                    host.transport.remove_peer(name)

        if name not in self._guests:
            host.call_later(_GUEST_SECONDS, drop_when_due)
        self._guests[name] = host.clock.monotonic() + _GUEST_SECONDS
        host.transport.add_peer(endpoint)
        return name

    def watch_outsiders(self, *_: object) -> None:
        """Forgets the nodes that died before they owned tokens, until they are heard from again."""
        view, peers = self._topology.membership, self._gossiper.peers
        if len(view.ring.members) == len(view.by_name):
            return
        now_us, delay_us = self._host.clock.now_us(), self._config.settings.ring_delay * 1e6
        down = {
            name: now_us - peers[name].down_since_us > _SILENT_RING_DELAYS[entry.status] * delay_us
            for name, entry in view.entries.items()
            if entry.status not in OWNING and name in peers and not peers[name].up
        }
        self._topology.forget(frozenset(name for name, is_overdue in down.items() if is_overdue))
        if not all(down.values()) and not self._is_watching:
            self._is_watching = True
            self._host.call_later(INTERVAL, self._watch_again)

    def _watch_again(self) -> None:
        self._is_watching = False
        self.watch_outsiders()
