"""A simulated machine, on which one node runs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from ringlab.host.capacity.resources import ClusterResources, MachineResources
from ringlab.host.events import Listener
from ringlab.host.faults.kinds import Faults
from ringlab.host.faults.packets import Packets
from ringlab.model.capacity.usage import RESOURCES, STAGES, WORK, NodeUsage
from ringlab.model.topology.membership import Membership
from ringlab.node.clients.links import Lost
from ringlab.node.config import NodeConfig
from ringlab.node.monitoring.stages import dropped_by_verb
from ringlab.node.node import Node
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import EPOCH_US, SimulatedHost
from ringlab.sim.loop import ScheduledCall
from ringlab.sim.network import Network
from ringlab.storage.files.names import RING_FILE
from ringlab.storage.files.ring_file import view_in
from ringlab.util.user_errors import ClientTimeout, ConnectionLost

Work = Callable[[Node], Awaitable[Any]]


class Launch(NamedTuple):
    """A process that is starting. Its node is built when the timer fires."""

    timer: ScheduledCall
    ended: asyncio.Future[Any]  # If the node cannot start, its result is the reason.


class Machine(logging.Handler):
    """Keeps what outlives a node's death: its disk, its log and its match counts.

    A match count says how many messages a link fault with `next` has hit, so a restart does not renew it.
    Each `boot` makes a new host and a new node. The machine is also the handler of that node's log.
    """

    host: SimulatedHost
    node: Node

    def __init__(self, name: str, network: Network, seed: int, listeners: list[Listener]) -> None:
        super().__init__()
        self._node_name = name
        self._network = network
        self._seed = seed
        self._listeners = listeners
        self._incarnation = 0
        # The calls in flight, each with the timer of its timeout.
        self._calls: dict[asyncio.Future[Any], ScheduledCall | None] = {}
        self._client_calls: set[asyncio.Future[Any]] = (
            set()
        )  # Those of them that a power loss leaves hanging.
        self._orphans: list[Packets] = []  # The connections of processes that have ended.
        self._resources: MachineResources | None = None
        self._dropped = self._shed = self._hints = 0  # As of when its last process ended.
        self._hints_throttled = 0.0  # Likewise.
        self.launch: Launch | None = None  # Set while its process starts.
        self.alive = False
        self.disk = MemoryDisk()
        self.log_lines: list[str] = []
        self.match_counts: dict[str, int] = {}

    def boot(self, config: NodeConfig, faults: Faults, resources: ClusterResources | None) -> None:
        self._incarnation += 1
        seed = f"{self._seed}/{self._incarnation}"
        self.host = SimulatedHost(self._network.loop, self._node_name, self.disk, seed, self._network)
        if resources:
            self._resources = resources.of(config.local.member)
            self.host.limit(resources, config.local.member, config.settings, is_cold=not config.founding)
        self.alive = True
        self.host.listeners = self._listeners
        self.host.links.match_counts = self.match_counts
        self.host.log.addHandler(self)
        self.host.apply(faults)
        self.node = Node(self.host, config)
        self.node.open()

    @property
    def has_run(self) -> bool:
        return self._incarnation > 0

    def usage(self) -> NodeUsage:
        now, resources = self._network.loop.now, self._resources
        busy, work = dict.fromkeys(RESOURCES, 0.0), dict.fromkeys(WORK, 0.0)
        if resources:
            share = self.host.scale / resources.hardware.cores
            busy, work = resources.busy(now), {name: each * share for name, each in resources.work.items()}
        if not (self.alive and (capacity := self.host.capacity)):
            totals = self._dropped, self._shed, self._hints, self._hints_throttled
            return NodeUsage(False, busy, work, dict.fromkeys(STAGES, 0), *totals)
        services = self.node.services
        return NodeUsage(
            is_running=True,
            busy=busy,
            work=work,
            pending={name: stage.pending for name, stage in capacity.stages.items()},
            dropped=self._dropped + sum(dropped_by_verb(services).values()),
            shed=self._shed + services.metrics.requests_shed,
            hints=self.node.hints.undelivered * capacity.scale,
            hints_throttled=self._hints_throttled + self.node.hints.throttled_s,
            hidden_use={name: stage.hidden_use_s for name, stage in capacity.stages.items()},
        )

    def apply(self, faults: Faults) -> None:
        if self.alive:
            self.host.apply(faults)
        self._orphans = [packets for packets in self._orphans if packets.is_active]
        for packets in self._orphans:
            packets.apply(faults.conditions_of(self._node_name).packet_faults)

    @property
    def view(self) -> Membership:
        if self.alive:
            return self.node.services.topology.membership
        return view_in(self.disk.read(RING_FILE) if RING_FILE in self.disk.names() else b"")

    def kill(self, power_loss: bool) -> None:
        if self._resources:
            last = self.usage()
            self._dropped, self._shed, self._hints = last.dropped, last.shed, last.hints
            self._hints_throttled = last.hints_throttled
            self._resources.clear(self._network.loop.now)
        if power_loss:
            self.host.disk.cut_power(self.host.random)
            self._network.powerless.add(self._node_name)
        self.alive = False
        self.host.kill(power_loss)
        if self.host.links.packets.is_active:
            self._orphans.append(self.host.links.packets)
        for outcome in list(self._calls):
            end = partial(self._end, outcome, ConnectionLost(f"{self._node_name} died before it answered"))
            if outcome not in self._client_calls:
                end()
            elif not power_loss:
                self._network.reset_client(self._node_name, end)

    def reset_connections(self) -> None:
        """Ends what a power loss left hanging, as a machine does once it has power again."""
        if self._node_name in self._network.powerless:
            self._network.powerless.remove(self._node_name)
            for outcome in list(self._calls):
                self._end(outcome, ConnectionLost(f"the connection to {self._node_name} was reset"))

    def call(
        self,
        work: Work,
        timeout: float | None,
        from_client: bool = False,
        outcome: asyncio.Future[Any] | None = None,
    ) -> asyncio.Future[Any]:
        """Runs work in a task of the node, after the network's latency, as a request from outside would.

        A failure becomes the future's result rather than its exception, so that asyncio does not complain of
        one that nobody waits for.
        """
        loop = self._network.loop
        outcome = outcome or loop.create_future()
        self._calls[outcome] = None if timeout is None else loop.call_later(timeout, self.give_up, outcome)
        if from_client:
            self._client_calls.add(outcome)
        if self.alive:
            self.host.call_later(self._network.latency, lambda: self.host.spawn(self._serve(outcome, work)))
            return outcome
        refuse = partial(self._end, outcome, ConnectionLost(f"{self._node_name} is not running"))
        if not from_client:
            refuse()
        elif self._node_name not in self._network.powerless:
            self._network.reset_client(self._node_name, refuse)
        return outcome

    def give_up(self, outcome: asyncio.Future[Any]) -> None:
        """Ends a call with a timeout. The node carries on with the work."""
        self._end(outcome, ClientTimeout(f"{self._node_name} does not answer"))

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(EPOCH_US / 1e6 + self._network.loop.time(), UTC)
        self.log_lines.append(
            f"{moment:%F %T,%f}"[:-3] + f" {record.name} {record.levelname} {record.getMessage()}"
        )

    async def _serve(self, outcome: asyncio.Future[Any], work: Work) -> None:
        try:
            self._end(outcome, await work(self.node))
        except Lost as lost:
            if lost.reset:
                self._end(outcome, ConnectionLost(f"the connection to {self._node_name} was reset"))
        except Exception as error:
            self._end(outcome, error)

    def _end(self, outcome: asyncio.Future[Any], result: object) -> None:
        self._client_calls.discard(outcome)
        if timer := self._calls.pop(outcome, None):
            timer.cancel()
        if not outcome.done():
            outcome.set_result(result)
