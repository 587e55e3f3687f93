"""A cluster in virtual time."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from typing import Any, Self, TypeVar

from google.protobuf.message import Message

from ringlab.cluster import addresses
from ringlab.cluster.client import ResultSet, run_statement
from ringlab.cluster.controls import Controls, describe
from ringlab.cluster.errors import ClusterError
from ringlab.host.events import Event, Listener
from ringlab.model.endpoint import Endpoint
from ringlab.node.config import NodeConfig
from ringlab.node.node import Node
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import SimulatedHost
from ringlab.sim.loop import VirtualLoop
from ringlab.sim.network import Network
from ringlab.storage.errors import StorageError

T = TypeVar("T")

_STORAGE_PORT = 7000
_SETTLE = 0.01  # A command takes this long, in which the messages that it caused arrive.


class _Machine(logging.Handler):
    """What outlives a node's death: its disk and its log."""

    host: SimulatedHost
    node: Node

    def __init__(self) -> None:
        super().__init__()
        self.disk = MemoryDisk()
        self.lines: list[str] = []
        self.lives = 0

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(self.host.clock.now_us() / 1e6, UTC).strftime("%F %T,%f")[:-3]
        self.lines.append(f"{moment} {record.name} {record.levelname} {record.getMessage()}")


class Simulation(Controls):
    """The same nodes as `Cluster` runs, all in this process. The same seed and calls give the same run.

        cluster = ringlab.Simulation(nodes=3, seed=1)
        cluster.execute("SELECT cluster_name FROM system.local")

    Time passes only inside its methods.
    """

    def __init__(self, file: str | PathLike[str] | None = None, *, seed: int = 0, **keys: Any) -> None:
        self._spec = describe(file, keys)
        self._seed = seed
        self._loop = VirtualLoop()
        self._network = Network(self._loop, seed)
        self._listeners: list[Listener] = []
        self._keyspace: str | None = None
        self._endpoints = {
            member.name: addresses.endpoint(member, addresses.DEFAULT_PORT, _STORAGE_PORT)
            for member in self._spec.members
        }
        self._machines = {name: _Machine() for name in self._endpoints}
        self._start(self.nodes, founding=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._kill(list(filter(self.is_running, self.nodes)))

    def up(self) -> None:
        """Start the nodes that are not running."""
        self._start([node for node in self.nodes if not self.is_running(node)])

    def down(self, wipe: bool = False) -> None:
        self._stop(list(filter(self.is_running, self.nodes)))
        if wipe:
            for machine in self._machines.values():
                machine.disk = MemoryDisk()

    def execute(
        self,
        cql: str,
        values: Sequence[object] = (),
        *,
        node: str | None = None,
        consistency: str = "LOCAL_ONE",
        page_size: int = 5_000,
    ) -> ResultSet:
        """Run a statement, with `values` for its `?` markers, and fetch all its pages.

        `node` coordinates; by default, the first that is running. Raises the errors of `ringlab.errors`.
        """
        running = self._those([node], running=True) if node else filter(self.is_running, self.nodes)
        if (name := next(iter(running), None)) is None:
            raise ClusterError("no node is running")
        try:
            result = self._loop.run(
                self._visit(
                    name, lambda on: run_statement(on, cql, self._keyspace, values, consistency, page_size)
                )
            )
        except ConnectionError as error:
            raise ClusterError(str(error)) from None
        self._keyspace = result.keyspace or self._keyspace
        return result

    def sleep(self, seconds: float) -> None:
        """Let virtual time pass."""
        self._loop.run(asyncio.sleep(seconds))

    @property
    def time(self) -> float:
        """Virtual seconds since the start."""
        return self._loop.time()

    @contextmanager
    def events(self) -> Iterator[list[Event]]:
        """Collects what the nodes report during the block."""
        heard: list[Event] = []
        self._listeners.append(heard.append)
        try:
            yield heard
        finally:
            self._listeners.remove(heard.append)

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        return self._endpoints

    def is_running(self, node: str) -> bool:
        return self._machines[node].host.alive

    def _start(self, nodes: list[str], founding: bool = False) -> None:
        try:
            for name in nodes:
                self._boot(name, founding)
        except StorageError as error:
            self._kill(nodes)
            raise ClusterError(f"{name} cannot start: {error}") from None

        async def start(node: Node) -> None:
            await node.start()
            node.announce_serving()

        self._on_each(nodes, start)

    def _boot(self, name: str, founding: bool) -> None:
        spec, machine = self._spec, self._machines[name]
        machine.lives += 1
        machine.host = SimulatedHost(
            self._loop, name, machine.disk, f"{self._seed}/{machine.lives}", self._network
        )
        machine.host.listeners = self._listeners
        machine.host.log.addHandler(machine)
        everyone = tuple(self._endpoints.values())
        config = NodeConfig(spec.name, self._endpoints[name], everyone, spec.settings, spec.strict, founding)
        machine.node = Node(machine.host, config)

    def _stop(self, nodes: list[str]) -> None:
        self._on_each(nodes, Node.stop)
        self._kill(nodes)

    def _kill(self, nodes: list[str]) -> None:
        for name in nodes:
            self._machines[name].host.kill()
        self.sleep(_SETTLE)

    def _log(self, node: str) -> list[str]:
        return self._machines[node].lines

    def _call(self, node: str, method: str, request: Message, timeout: float | None) -> Any:
        return self._loop.run(self._visit(node, lambda on: getattr(on.admin, method)(request)))

    def _on_each(self, nodes: list[str], work: Callable[[Node], Coroutine[Any, Any, None]]) -> None:
        for visit in [self._loop.create_task(self._visit(name, work)) for name in nodes]:
            self._loop.run(visit)
        self.sleep(_SETTLE)

    async def _visit(self, name: str, work: Callable[[Node], Coroutine[Any, Any, T]]) -> T:
        """Run something as a task of a node's own, which dies with it."""
        machine = self._machines[name]

        async def guarded() -> T | Exception:
            try:
                return await work(machine.node)
            except Exception as error:
                return error

        task = machine.host.spawn(guarded())
        await asyncio.wait([task])
        if task.cancelled():
            raise ConnectionError(f"{name} died before it answered")
        if isinstance(outcome := task.result(), Exception):
            raise outcome
        return outcome
