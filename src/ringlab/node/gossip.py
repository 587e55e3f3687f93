"""Gossip: each node's own opinion of who is alive, and of what the others say about themselves.

Once a second a node raises its heartbeat and swaps digests with a random peer. A newer heartbeat, even at
second hand, feeds the failure detector; only a direct echo marks a peer up. Broken sockets convict nobody.

Unlike Cassandra, a node tells its peers at once when its own state changes, and greets them all when it
starts, so that neither a schema change nor a restart waits for a round.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from ringlab.host.host import Host
from ringlab.node.config import NodeConfig
from ringlab.node.failure_detector import ArrivalWindow
from ringlab.node.topology import Topology
from ringlab.rpc.internode_pb2 import Envelope, Gossip, NodeState
from ringlab.rpc.messenger import Messenger, Request, failed

INTERVAL = 1.0
_LONGEST_PAUSE = 5.0  # A node that stood still for longer blames itself for the silence.
_TOLD_AT_ONCE = 32  # In a larger cluster, the rest hear the news by gossip.
_SEEDS = 3
_GREETING_TIMEOUT = 1.0
_SHUTDOWN_TIMEOUT = 2.0


@dataclass(slots=True)
class Peer:
    state: NodeState
    up: bool
    arrivals: ArrivalWindow
    down_since_us: int
    heartbeat: int = 0
    version: int = 0  # Of `state`, kept beside it because every digest compares it.

    @property
    def serving(self) -> bool:
        return self.up and self.state.serving


class Gossiper:
    def __init__(
        self, host: Host, config: NodeConfig, topology: Topology, messenger: Messenger, schema_version: UUID
    ) -> None:
        self._host = host
        self._topology = topology
        self._config = config
        self._messenger = messenger
        self.observers: list[Callable[[str], None]] = []  # Told the name of a peer that has changed.

        self.started_at = host.clock.now()
        # Counters start from the clock, so that they outrank those of any earlier life.
        self._heartbeat = start = 0 if config.founding else host.clock.now_us()
        self.local = NodeState(
            name=host.name,
            version=start,
            generation=start,
            schema_version=schema_version.bytes,
            serving=config.founding,
        )
        self.peers: dict[str, Peer] = {}
        self._follow_membership(config.founding)
        topology.observers.append(lambda _: self._follow_membership())
        self._last_round = self._trust_silence_from = host.clock.monotonic()

        messenger.serve("gossip_syn", self._on_syn)
        messenger.serve("gossip_ack", self._on_ack)
        messenger.serve("gossip_news", lambda request: self._merge(request.envelope.gossip_news))
        messenger.serve("echo", self._on_echo)

    async def start(self) -> None:
        host = self._host
        host.call_later(host.random.random() * INTERVAL, lambda: host.every(INTERVAL, self._round))
        if not self._config.founding:
            await self._greet(list(self.peers))
            # Links keep their order, so this returns once the peers have marked this node up in turn.
            await self._greet(self.live())

    def is_up(self, name: str) -> bool:
        peer = self.peers.get(name)
        return peer.up if peer else name == self._host.name

    def live(self) -> list[str]:
        return [name for name, peer in self.peers.items() if peer.up]

    async def announce_shutdown(self) -> None:
        """Returns when the peers have heard, or have had as long as Cassandra gives them."""
        self.local.shutdown = True
        self.local.version += 1
        await self._messenger.ask_running(self.live(), self._echo(), _SHUTDOWN_TIMEOUT)

    def publish(self) -> None:
        """Spread a change made to `local`."""
        self.local.version += 1
        told = self.live()
        if len(told) > _TOLD_AT_ONCE:
            told = self._host.random.sample(told, _TOLD_AT_ONCE)
        self._messenger.send(told, Envelope(gossip_news=Gossip(states=[self.local])))

    def _follow_membership(self, founding: bool = False) -> None:
        host, endpoints = self._host, self._topology.endpoints
        for name in [name for name in self.peers if name not in endpoints]:
            del self.peers[name]
            host.transport.remove_peer(name)
        # Shared and never changed: a peer's state is replaced whole.
        state = NodeState(schema_version=self.local.schema_version, serving=True) if founding else NodeState()
        for name, endpoint in endpoints.items():
            if name != host.name and name not in self.peers:
                self.peers[name] = Peer(
                    state, founding, ArrivalWindow(host.clock.monotonic()), host.clock.now_us()
                )
                host.transport.add_peer(endpoint)

    def _round(self) -> None:
        self._heartbeat += 1
        self._messenger.send(self._partners(), Envelope(gossip_syn=self._digest(self.peers)))
        now = self._host.clock.monotonic()
        if now - self._last_round > _LONGEST_PAUSE:
            self._trust_silence_from = now + _LONGEST_PAUSE
        self._last_round = now
        if now >= self._trust_silence_from:
            threshold = self._config.settings.phi_convict_threshold
            for name, peer in self.peers.items():
                if peer.up and peer.arrivals.phi(now) > threshold:
                    self._mark(name, up=False)

    def _partners(self) -> list[str]:
        """A live peer; sometimes a dead one, to find it again; sometimes a seed, so that no island forms."""
        random = self._host.random
        live = self.live()
        down = [name for name, peer in self.peers.items() if not peer.up]
        seeds = [name for name in islice(self._topology.endpoints, _SEEDS) if name in self.peers]
        partners = [random.choice(live)] if live else []
        needs_seed = not partners or partners[0] not in seeds or len(live) < len(seeds)
        if random.random() < len(down) / (len(live) + 1):
            partners.append(random.choice(down))
        if seeds and needs_seed and random.random() < len(seeds) / len(self.peers):
            partners.append(random.choice(seeds))
        return partners

    def _digest(self, names: Iterable[str], states: Iterable[NodeState] = ()) -> Gossip:
        """This node's counters, and those that it knows of the named peers."""
        peers = [self.peers[name] for name in names]
        return Gossip(
            nodes=[self._host.name, *names],
            heartbeats=[self._heartbeat, *(peer.heartbeat for peer in peers)],
            versions=[self.local.version, *(peer.version for peer in peers)],
            states=states,
        )

    def _newer_than(self, digest: Gossip) -> list[NodeState]:
        theirs = dict(zip(digest.nodes, digest.versions, strict=True))
        newer = [peer.state for name, peer in self.peers.items() if peer.version > theirs.get(name, -1)]
        return [*newer, self.local] if self.local.version > theirs.get(self._host.name, -1) else newer

    def _on_syn(self, request: Request) -> None:
        digest = request.envelope.gossip_syn
        self._merge(digest)
        ack = self._digest(self.peers, self._newer_than(digest))
        self._messenger.send([request.sender], Envelope(gossip_ack=ack))

    def _on_ack(self, request: Request) -> None:
        digest = request.envelope.gossip_ack
        self._merge(digest)
        if newer := self._newer_than(digest):
            self._messenger.send([request.sender], Envelope(gossip_news=Gossip(states=newer)))

    def _merge(self, gossip: Gossip) -> None:
        for state in gossip.states:
            self._adopt(state)
        now = self._host.clock.monotonic()
        for name, heartbeat, version in zip(gossip.nodes, gossip.heartbeats, gossip.versions, strict=True):
            peer = self.peers.get(name)
            if peer is None:
                if name == self._host.name:
                    self._outrank(heartbeat, version)
            elif heartbeat > peer.heartbeat:
                peer.heartbeat = heartbeat
                peer.arrivals.report(now)
                if not peer.up:
                    self._messenger.request([name], self._echo(), _GREETING_TIMEOUT * 10, self._on_echo_reply)

    def _adopt(self, state: NodeState) -> None:
        peer = self.peers.get(state.name)
        if peer is None or state.version <= peer.version:
            return
        if state.generation != peer.state.generation:
            peer.arrivals = ArrivalWindow(self._host.clock.monotonic())
        peer.state, peer.version = NodeState(), state.version
        peer.state.CopyFrom(state)  # Or it would keep the whole message alive.
        if state.shutdown:
            self._mark(state.name, up=False)
        self._notify(state.name)

    def _outrank(self, heartbeat: int, version: int) -> None:
        """Peers remember higher counters from an earlier life if this node's clock has gone back since."""
        if heartbeat > self._heartbeat:
            self._heartbeat = heartbeat + 1
        if version > self.local.version:
            self.local.version = version
            self.publish()

    def _echo(self) -> Envelope:
        return Envelope(echo=self._digest([], [self.local]))

    async def _greet(self, names: list[str]) -> None:
        for name, reply in (
            await self._messenger.ask_running(names, self._echo(), _GREETING_TIMEOUT)
        ).items():
            self._on_echo_reply(name, reply)

    def _on_echo(self, request: Request) -> None:
        self._merge(request.envelope.echo)
        known = [request.sender] if request.sender in self.peers else []
        self._messenger.reply(request, Envelope(echo_reply=self._digest(known, [self.local])))

    def _on_echo_reply(self, name: str, reply: Envelope) -> None:
        if failed(reply):
            return
        self._merge(reply.echo_reply)
        peer = self.peers.get(name)
        if peer and not peer.up and not peer.state.shutdown:
            self._mark(name, up=True)

    def _mark(self, name: str, up: bool) -> None:
        peer = self.peers[name]
        if peer.up != up:
            peer.up, peer.down_since_us = up, self._host.clock.now_us()
            self._host.log.info("%s is now %s", name, "UP" if up else "DOWN")
            self._host.emit("marked_up" if up else "marked_down", peer=name)
            self._notify(name)

    def _notify(self, name: str) -> None:
        for observer in self.observers:
            observer(name)
