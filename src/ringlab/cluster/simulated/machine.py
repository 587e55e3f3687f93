"""A simulated machine: the node that runs on it, and what outlives that node's death."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from ringlab.host.events import Listener
from ringlab.host.faults.kinds import Faults
from ringlab.node.client_links import Lost
from ringlab.node.config import NodeConfig
from ringlab.node.node import Node
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import EPOCH_US, SimulatedHost
from ringlab.sim.loop import ScheduledCall
from ringlab.sim.network import Network
from ringlab.util.user_errors import ClientTimeout, ConnectionLost

Work = Callable[[Node], Awaitable[Any]]


class Machine(logging.Handler):
    host: SimulatedHost
    node: Node

    def __init__(self, name: str, network: Network, seed: int, listeners: list[Listener]) -> None:
        super().__init__()
        self._node_name = name
        self._network = network
        self._seed = seed
        self._listeners = listeners
        self._lives = 0
        self._visits: dict[asyncio.Future[Any], ScheduledCall | None] = {}  # Each with its timeout.
        self.alive = False
        self.disk = MemoryDisk()
        self.lines: list[str] = []
        self.tally: dict[str, int] = {}

    def boot(self, config: NodeConfig, faults: Faults) -> None:
        self._lives += 1
        seed = f"{self._seed}/{self._lives}"
        self.host = SimulatedHost(self._network.loop, self._node_name, self.disk, seed, self._network)
        self.alive = True
        self.host.listeners = self._listeners
        self.host.links.match_counts = self.tally
        self.host.log.addHandler(self)
        self.host.apply(faults)
        self.node = Node(self.host, config)
        self.node.open()

    def kill(self, power_loss: bool) -> None:
        if power_loss:
            self.host.disk.cut_power(self.host.random)
        self.alive = False
        self.host.kill()
        for visit in list(self._visits):
            self._end(visit, ConnectionLost(f"{self._node_name} died before it answered"))

    def visit(self, work: Work, timeout: float | None) -> asyncio.Future[Any]:
        """Run something as a task of the node's own. The future's result may be an exception."""
        loop = self._network.loop
        visit = loop.create_future()
        if self.alive:
            self._visits[visit] = None if timeout is None else loop.call_later(timeout, self.give_up, visit)
            self.host.call_later(self._network.latency, lambda: self.host.spawn(self._serve(visit, work)))
        else:
            visit.set_result(ConnectionLost(f"{self._node_name} is not running"))
        return visit

    def give_up(self, visit: asyncio.Future[Any]) -> None:
        """Stop waiting. The node carries on with the work."""
        self._end(visit, ClientTimeout(f"{self._node_name} does not answer"))

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(EPOCH_US / 1e6 + self._network.loop.time(), UTC)
        self.lines.append(
            f"{moment:%F %T,%f}"[:-3] + f" {record.name} {record.levelname} {record.getMessage()}"
        )

    async def _serve(self, visit: asyncio.Future[Any], work: Work) -> None:
        try:
            self._end(visit, await work(self.node))
        except Lost as lost:
            if lost.reset:
                self._end(visit, ConnectionLost(f"the connection to {self._node_name} was reset"))
        except Exception as error:
            self._end(visit, error)

    def _end(self, visit: asyncio.Future[Any], outcome: object) -> None:
        if timer := self._visits.pop(visit, None):
            timer.cancel()
        if not visit.done():
            visit.set_result(outcome)
