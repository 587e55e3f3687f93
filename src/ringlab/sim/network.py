"""A network of queues, in which each message takes a seeded fraction of a millisecond."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from random import Random

from ringlab.host.transport import MAX_QUEUED_BYTES, OnMessage
from ringlab.model.endpoint import Endpoint
from ringlab.ring.ring import Member
from ringlab.sim.loop import NodeGate, ScheduledCall, VirtualLoop

LATENCY = 0.000_1


class Network:
    """What the transports of one simulation share: the latency, and the list of running nodes."""

    def __init__(self, loop: VirtualLoop, seed: object, latency: float = LATENCY) -> None:
        self.loop = loop
        self.latency = latency  # A message takes at least this many seconds, and less than twice as many.
        self.random = Random(f"{seed}/network")
        self.receivers: dict[str, OnMessage] = {}  # The nodes that are running.
        self.powerless: set[str] = set()  # The nodes whose machines neither answer nor refuse.
        # The nodes whose packets cannot reach the clients, each with the resets that wait to get through.
        self.unheard: dict[str, list[Callable[[], object]]] = {}

    def reset_client(self, node: str, reset: Callable[[], object]) -> None:
        """Tells a client that the node has closed its connection, once no black hole is in the way."""
        if node in self.unheard:
            self.unheard[node].append(reset)
        else:
            reset()

    def set_unheard(self, nodes: Iterable[str]) -> None:
        before, self.unheard = self.unheard, {node: self.unheard.get(node, []) for node in nodes}
        for node, resets in before.items():
            for reset in () if node in self.unheard else resets:
                reset()

    def arrival(self, last: float, distance_s: float = 0.0) -> float:
        """When a message that is sent now arrives. It cannot pass the `last` on its connection."""
        arrival = self.loop.now + distance_s + self.latency * (1 + self.random.random())
        return arrival if arrival > last else last


class SimulatedTransport:
    """The `Transport` of a simulated node. Sending a message schedules a call of the peer's receiver."""

    def __init__(self, network: Network, name: str, gate: NodeGate) -> None:
        self._network = network
        self._name = name
        self._gate = gate
        self._last_arrival: dict[str, float] = {}  # By peer.
        self._former_peers: dict[str, float] = {}
        self.latency_to: Callable[[Member], float] = lambda _: 0.0  # What the way to a peer adds.
        self._distances: dict[str, float] = {}  # The answers of `latency_to` that are not 0, by peer.

    async def listen(self, receiver: OnMessage) -> None:
        gate = self._gate
        queued: defaultdict[str, int] = defaultdict(int)  # Each sender's bytes, while this node is paused.

        def arrive(sender: str, message: bytes) -> None:
            if gate.is_open:
                receiver(sender, message)
            elif queued[sender] < MAX_QUEUED_BYTES:
                queued[sender] += len(message)
                gate.stop(ScheduledCall(take, (sender, message), gate))

        def take(sender: str, message: bytes) -> None:
            queued[sender] -= len(message)
            receiver(sender, message)

        self._network.receivers[self._name] = arrive

    def add_peer(self, peer: Endpoint) -> None:
        self._last_arrival.setdefault(peer.name, 0.0)
        if distance_s := self.latency_to(peer.member):
            self._distances[peer.name] = distance_s

    def remove_peer(self, name: str) -> None:
        self._last_arrival.pop(name, None)

    def send(self, peer: str, message: bytes) -> None:
        network = self._network
        receiver, last = network.receivers.get(peer), self._last_arrival.get(peer)
        if receiver is not None and last is not None:
            self._last_arrival[peer] = arrival = network.arrival(last, self._distances.get(peer, 0.0))
            network.loop.schedule(arrival, ScheduledCall(receiver, (self._name, message)))

    def delay(self, peer: str, seconds: float) -> None:
        """Makes the next message to the peer take so much longer. Later ones cannot pass it."""
        if (last := self._last_arrival.get(peer)) is not None:
            self._last_arrival[peer] = self._network.arrival(last, self._distances.get(peer, 0.0) + seconds)

    def is_refusing(self, peer: str) -> bool:
        return peer not in self._network.receivers and peer not in self._network.powerless

    async def close(self) -> None:
        self.disconnect()

    def disconnect(self) -> None:
        self._network.receivers.pop(self._name, None)
        self._former_peers |= self._last_arrival
        self._last_arrival.clear()

    @contextmanager
    def reconnected(self) -> Iterator[None]:
        """Lets the block send to the peers that this node had when it ended."""
        self._last_arrival = self._former_peers
        try:
            yield
        finally:
            self._last_arrival = {}
