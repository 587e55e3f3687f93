"""Gossip: how a node forms its own opinion of who is alive, and learns what the others say of themselves.

`Gossiper._gossip_round` shows the algorithm. A newer heartbeat feeds the failure detector even if it comes at
second hand, but only a direct reply to an echo marks a peer up. A broken connection convicts nobody.

Unlike Cassandra, a node tells its peers at once when its own state changes, and greets them all when it
starts, so that neither a schema change nor a restart waits for a round.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import filterfalse, islice
from uuid import UUID

from msgspec import Struct, msgpack

from ringlab.host.events import MarkedDown, MarkedUp
from ringlab.host.host import Host
from ringlab.model.topology.membership import Membership, Status
from ringlab.node.config import NodeConfig
from ringlab.node.membership.digests import Digest, GossipDigests
from ringlab.node.membership.failure_detector import FailureDetector
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.rpc.internode_pb2 import Envelope, Gossip, NodeState
from ringlab.rpc.messenger import Messenger, Request, failed

INTERVAL = 1.0  # Seconds between rounds of gossip.
MARKED = "%s is now %s"  # This is logged with the name of a peer, and UP or DOWN.
_LONGEST_PAUSE = 5.0  # A node that was itself paused for longer convicts nobody for a while.
_TOLD_AT_ONCE = 32  # In a larger cluster, the rest hear the news by gossip.
SEEDS = 3  # The first nodes of the cluster are its seeds, with which every node gossips now and then.
_GREETING_TIMEOUT = 1.0  # Seconds to wait for peers to answer the echo that greets them.
_SHUTDOWN_TIMEOUT = 2.0  # Seconds that a stopping node waits for its peers to answer its goodbye.


class EndpointState(Struct, frozen=True, gc=False):
    """What a node has said about itself: a decoded NodeState. `generation` changes at each restart."""

    name: str
    version: int
    generation: int
    schema_version: bytes
    serving: bool
    shutdown: bool
    load: int
    encoded: bytes


@lru_cache(maxsize=4096)  # Simulated nodes all hear the same states, and share them.
def _state(encoded: bytes) -> EndpointState:
    state = NodeState.FromString(encoded)
    return EndpointState(
        state.name,
        state.version,
        state.generation,
        state.schema_version,
        state.serving,
        state.shutdown,
        state.load,
        encoded,
    )


class Peer(Struct, frozen=True, gc=False):
    """Another node's last known state, and whether this node takes it to be up."""

    state: EndpointState
    up: bool
    down_since_us: int

    @property
    def serving(self) -> bool:
        return self.up and self.state.serving


class Gossiper:
    """Spreads this node's state, gathers the states of its peers, and marks them up or down."""

    def __init__(
        self,
        host: Host,
        config: NodeConfig,
        topology: TokenMetadata,
        messenger: Messenger,
    ) -> None:
        self._host = host
        self._topology = topology
        self._config = config
        self._messenger = messenger
        self.observers: list[Callable[[str], None]] = []  # Each is called with the name of a changed peer.

        self.enabled = True  # While this is false, the node neither gossips nor changes its opinions.
        # Is called with a sender and its message, if the sender has another view of the ring.
        self.on_other_ring: Callable[[str, Gossip], None]
        self.measure_load: Callable[[], int] = int  # The load is sent with each change of state.
        self.encoded_endpoint = msgpack.encode(config.local.with_tokens(()))
        self._is_started = False

        self.started_at = host.clock.now()
        # The heartbeat and the version start from the clock, so that they exceed those before a restart.
        start = 0 if config.founding else host.clock.now_us()
        self.local = NodeState(
            name=host.name,
            version=start,
            generation=start,
            serving=config.founding,
        )
        self.peers: dict[str, Peer] = {}
        # These two repeat what `peers` holds, in a form that is quick to scan in every round.
        self._down: set[str] = set()
        self._schema_versions: dict[str, bytes] = {}
        self._digests = GossipDigests()
        self._detector = FailureDetector()
        self._last_round = self._trust_silence_from = host.clock.monotonic()

    def open(self, schema_version: UUID) -> None:
        """Takes in the schema version that was read from the disk, and tells the transport of each peer."""
        self.local.schema_version = schema_version.bytes
        self._follow_membership(self._config.founding)
        index = self._own_index
        self._digests.heartbeats[index] = self._digests.versions[index] = self.local.version

    def on_membership_change(self, previous: Membership) -> None:
        self._follow_membership()
        for name in filter(self.peers.__contains__, self._topology.membership.newer_than(previous).entries):
            if self._is_hibernating(name):
                self._mark(name, up=False)
            elif name in self._down and self._is_started:
                self._host.spawn(self._greet([name]))

    def _is_hibernating(self, name: str) -> bool:
        return self._topology.membership.status(name) is Status.HIBERNATING

    async def start(self) -> None:
        """Starts the rounds, and greets every peer, so that both sides know at once who is up."""
        host = self._host
        host.call_later(host.random.random() * INTERVAL, lambda: host.every(INTERVAL, self._gossip_round))
        self._is_started = True
        if not self._config.founding:
            await self.greet_all()

    async def greet_all(self) -> None:
        # A peer that began to listen just after this greeting never gets it, but sends its own.
        await self._greet(list(self.peers), excused=self.is_up)
        # Links keep their order, so this returns once the peers have marked this node up in turn.
        await self._greet(self.live())

    def _gossip_round(self) -> None:
        """Runs once a second: raises the heartbeat, starts an exchange, and convicts the silent peers.

        An exchange is three messages, whose handlers follow this method:

        1. SYN carries this node's digests.
        2. ACK carries the partner's digests, and the states that this node lacks.
        3. ACK2 carries the states that the partner lacks.
        """
        if not self.enabled or self._topology.has_left:
            return
        self._digests.heartbeats[self._own_index] += 1
        self._messenger.send(self._partners(), Envelope(gossip_syn=self._with_ring(self._digests.write())))
        self._convict_silent_peers()

    def on_syn(self, request: Request) -> None:
        if not self.enabled:
            return
        self._compare_rings(request.sender, request.envelope.gossip_syn)
        theirs = self._merge(request.envelope.gossip_syn)
        ack = self._digests.write(self._states_newer_than(theirs))
        self._messenger.send([request.sender], Envelope(gossip_ack=ack))

    def on_ack(self, request: Request) -> None:
        if not self.enabled:
            return
        theirs = self._merge(request.envelope.gossip_ack)
        if states := self._states_newer_than(theirs):
            self._messenger.send([request.sender], Envelope(gossip_news=Gossip(states=states)))

    def on_ack2(self, request: Request) -> None:
        """Takes in the last message of an exchange, or the state that a peer sends with `publish`."""
        if self.enabled:
            self._merge(request.envelope.gossip_news)

    def _with_ring(self, gossip: Gossip) -> Gossip:
        gossip.ring_digest, gossip.sender = self._topology.membership.digest, self.encoded_endpoint
        return gossip

    def _compare_rings(self, sender: str, gossip: Gossip) -> None:
        if self.enabled and gossip.ring_digest != self._topology.membership.digest:
            self.on_other_ring(sender, gossip)

    def _convict_silent_peers(self) -> None:
        now = self._host.clock.monotonic()
        if now - self._last_round > _LONGEST_PAUSE:
            self._trust_silence_from = now + _LONGEST_PAUSE
        self._last_round = now
        if now >= self._trust_silence_from:
            for index in self._detector.suspects(now, self._config.settings.phi_convict_threshold):
                if index != self._own_index:
                    self._mark(self._digests.names[index], up=False)

    def is_up(self, name: str) -> bool:
        peer = self.peers.get(name)
        return peer.up if peer else name == self._host.name

    def live(self) -> list[str]:
        return list(filterfalse(self._down.__contains__, self.peers))

    def known_states(self) -> dict[str, tuple[EndpointState, int]]:
        """Returns the state and the heartbeat of this node, and of each peer."""
        states = {self._host.name: _state(self.local.SerializeToString())}
        states |= {name: peer.state for name, peer in self.peers.items()}
        heartbeats, indexes = self._digests.heartbeats, self._digests.indexes
        return {name: (state, heartbeats[indexes[name]]) for name, state in states.items()}

    def peers_with_other_schema(self) -> list[str]:
        """Returns the live peers whose schema version is not this node's."""
        own, down = self.local.schema_version, self._down
        return [
            name for name, version in self._schema_versions.items() if version != own and name not in down
        ]

    async def announce_shutdown(self) -> None:
        """Returns when the peers have heard, or have had as long as Cassandra gives them."""
        self.local.shutdown = True
        self._raise_version()
        await self._messenger.ask_running(self.live(), self._echo(), _SHUTDOWN_TIMEOUT)

    async def disable(self) -> None:
        """The peers mark this node down, although it still answers their requests and sends its own."""
        self.enabled = False
        await self.announce_shutdown()

    async def enable(self) -> None:
        """Comes back with a new generation, as after a restart."""
        self.enabled, self.local.shutdown = True, False
        self.local.generation += 1
        self._raise_version()
        self._digests.heartbeats[self._own_index] += 1
        await self._greet(list(self.peers))
        await self._greet(self.live())

    def publish(self) -> None:
        """Tells the peers of a change that was made to `local`."""
        self._raise_version()
        told = self.live() if self.enabled else []
        if len(told) > _TOLD_AT_ONCE:
            told = self._host.random.sample(told, _TOLD_AT_ONCE)
        self._messenger.send(told, Envelope(gossip_news=Gossip(states=[self.local.SerializeToString()])))

    def _raise_version(self) -> None:
        self.local.version += 1
        self.local.load = self.measure_load()
        self._digests.versions[self._own_index] = self.local.version

    @property
    def _own_index(self) -> int:
        return self._digests.indexes[self._host.name]

    def _follow_membership(self, founding: bool = False) -> None:
        """Forgets the peers that have left the cluster, and adds those that have joined.

        `RingSync` takes those that have left off the transport, a while later.
        """
        host, digests, endpoints = self._host, self._digests, self._topology.membership.by_name
        for name in [name for name in self.peers if name not in endpoints]:
            self._detector.remove(digests.indexes[name])
            digests.remove(digests.indexes[name])
            del self.peers[name], self._schema_versions[name]
            self._down.discard(name)

        newcomers = [name for name in {**endpoints, host.name: None} if name not in digests.indexes]
        digests.extend(newcomers)
        self._detector.extend(len(newcomers), host.clock.monotonic())
        assumed = (
            NodeState(schema_version=self.local.schema_version, serving=True) if founding else NodeState()
        )
        peer = Peer(_state(assumed.SerializeToString()), founding, host.clock.now_us())
        for name in newcomers:
            if name != host.name:
                self._set_peer(name, peer)
                host.transport.add_peer(endpoints[name])

    def _set_peer(self, name: str, peer: Peer) -> None:
        self.peers[name] = peer
        self._schema_versions[name] = peer.state.schema_version
        (self._down.discard if peer.up else self._down.add)(name)

    def _partners(self) -> list[str]:
        """Chooses whom to gossip with in this round.

        One live peer is always chosen. Sometimes a dead peer is added, to notice its return, and sometimes a
        seed, so that the cluster cannot split into groups that gossip only among themselves.
        """
        random = self._host.random
        live = self.live()
        seeds = [name for name in islice(self._topology.endpoints, SEEDS) if name in self.peers]
        partners = [random.choice(live)] if live else []
        needs_seed = not partners or partners[0] not in seeds or len(live) < len(seeds)
        if random.random() < len(self._down) / (len(live) + 1):
            partners.append(random.choice([name for name in self.peers if name in self._down]))
        if seeds and needs_seed and random.random() < len(seeds) / len(self.peers):
            partners.append(random.choice(seeds))
        return partners

    def _states_newer_than(self, digest: Digest) -> list[bytes]:
        peers = self.peers
        return [
            peers[name].state.encoded if name in peers else self.local.SerializeToString()
            for name in self._digests.newer_than(digest)
        ]

    def _merge(self, gossip: Gossip) -> Digest:
        """Takes in the newer states and heartbeats, and sends an echo to each dead peer that shows life."""
        for encoded in gossip.states:
            self._adopt(_state(encoded))
        digests = self._digests
        digest = digests.read(gossip)
        self._outrank(digest)
        risen = digests.advance(digest)
        self._detector.report(risen, self._host.clock.monotonic())
        if self._down:
            revived = filter(self._down.__contains__, map(digests.names.__getitem__, risen))
            for name in filterfalse(self._is_hibernating, revived):
                self._messenger.request([name], self._echo(), _GREETING_TIMEOUT * 10, self._on_echo_reply)
        return digest

    def _adopt(self, state: EndpointState) -> None:
        peer = self.peers.get(state.name)
        # The first state of a founding node has version zero, but is still news if no state is known.
        if peer is None or (state.version <= peer.state.version and peer.state.schema_version):
            return
        index = self._digests.indexes[state.name]
        self._digests.versions[index] = state.version
        if state.generation != peer.state.generation:
            self._detector.forget(index, self._host.clock.monotonic())
        self._set_peer(state.name, Peer(state, peer.up, peer.down_since_us))
        if state.shutdown:
            self._mark(state.name, up=False)
        self._notify(state.name)

    def _outrank(self, digest: Digest) -> None:
        """Raises this node's heartbeat and version above any that a peer remembers for it.

        A peer can remember higher ones if this node has restarted with its clock set back.
        """
        if self._own_index in digest.indexes:
            position = digest.indexes.index(self._own_index)
            if digest.heartbeats[position] > self._digests.heartbeats[self._own_index]:
                self._digests.heartbeats[self._own_index] = digest.heartbeats[position] + 1
            if digest.versions[position] > self.local.version:
                self.local.version = digest.versions[position]
                self.publish()

    def _introduction(self, *others: str) -> Gossip:
        """Returns this node's state and digest, with the digests that it holds for the named peers."""
        return self._with_ring(
            self._digests.write_some([self._host.name, *others], [self.local.SerializeToString()])
        )

    def _echo(self) -> Envelope:
        return Envelope(echo=self._introduction())

    async def _greet(self, names: list[str], excused: Callable[[str], bool] = lambda _: False) -> None:
        for name, reply in (
            await self._messenger.ask_running(names, self._echo(), _GREETING_TIMEOUT, excused)
        ).items():
            self._on_echo_reply(name, reply)

    def on_echo(self, request: Request) -> None:
        if self.enabled:
            self._compare_rings(request.sender, request.envelope.echo)
            self._merge(request.envelope.echo)
        known = [request.sender] if request.sender in self.peers else []
        self._messenger.reply(request, Envelope(echo_reply=self._introduction(*known)))

    def _on_echo_reply(self, name: str, reply: Envelope) -> None:
        if failed(reply):
            return
        self._compare_rings(name, reply.echo_reply)
        self._merge(reply.echo_reply)
        peer = self.peers.get(name)
        if peer and not peer.up and not peer.state.shutdown and not self._is_hibernating(name):
            self._mark(name, up=True)

    def _mark(self, name: str, up: bool) -> None:
        peer = self.peers[name]
        if peer.up != up:
            self._set_peer(name, Peer(peer.state, up, self._host.clock.now_us()))
            self._host.log.info(MARKED, name, "UP" if up else "DOWN")
            self._host.emit(MarkedUp(name) if up else MarkedDown(name))
            self._notify(name)

    def _notify(self, name: str) -> None:
        for observer in self.observers:
            observer(name)
