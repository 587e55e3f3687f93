"""A cluster in virtual time."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import Annotated, Any, Self

from google.protobuf.message import Message

from ringlab.cluster.backend import OnProgress
from ringlab.cluster.commands.inspect import ClusterCommands
from ringlab.cluster.processes.folder import STOP_TIMEOUT
from ringlab.cluster.simulated.client import (
    BoundValues,
    Cql,
    Pending,
    ResultSet,
    SimulatedConnection,
    SimulatedRequest,
)
from ringlab.cluster.simulated.machine import Machine, Work
from ringlab.config import addresses
from ringlab.config.arguments import FilePath, Timestamp, between
from ringlab.config.levels import Level
from ringlab.config.load import describe
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event, Listener, listener_to
from ringlab.host.faults.kinds import Faults
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import ServerError
from ringlab.model.membership import Membership
from ringlab.node.config import NodeConfig
from ringlab.node.node import Node
from ringlab.ring.ring import Member
from ringlab.rpc.admin_pb2 import Progress
from ringlab.rpc.grpc.keepalive import PING_INTERVAL, PING_TIMEOUT
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import EPOCH_US
from ringlab.sim.loop import VirtualLoop
from ringlab.sim.network import LATENCY, Network
from ringlab.storage.errors import StorageError
from ringlab.storage.files.schema_file import SCHEMA_FILE
from ringlab.util.quantities import Duration, seconds
from ringlab.util.user_errors import ClusterError

_STORAGE_PORT = 7000
_SETTLE = 0.01  # A command takes this long, in which the messages that it caused arrive.
_CLIENT_TIMEOUT = 12.0  # Longer than a coordinator waits for a scan, so that its own error gets through.


class Simulation(ClusterCommands):
    """The same nodes as `Cluster` runs, all in this process. The same seed and calls give the same run.

        cluster = ringlab.Simulation(nodes=3, seed=1)
        cluster.execute("SELECT cluster_name FROM system.local")

    Time passes only inside its methods. A message takes between `latency` and twice that.
    """

    def __init__(
        self,
        file: FilePath | ClusterSpec | None = None,
        *,
        seed: int = 0,
        latency: Duration = LATENCY,
        **keys: Any,
    ) -> None:
        self._spec = describe(file, keys)
        self._seed = seed
        self.loop = VirtualLoop()
        self._network = Network(self.loop, seed, seconds(latency))
        self._listeners: list[Listener] = []
        self._connection = SimulatedConnection()
        self._standing = Faults()
        self._changing = False
        self._machines: dict[str, Machine] = {}
        self._store_membership(Membership(tuple(map(self._new_endpoint, self._spec.members))))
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
            self._standing = Faults(last_number=self._standing.last_number)
            for node in self.nodes:
                self._wipe(node)

    def execute(self, cql: Cql, values: BoundValues = (), **options: Any) -> ResultSet:
        """`submit`, and wait for the result."""
        result: ResultSet = self.submit(cql, values, **options).result()
        return result

    def submit(
        self,
        cql: Cql,
        values: BoundValues = (),
        *,
        node: str | None = None,
        consistency: Level = "LOCAL_ONE",
        serial_consistency: Level = "SERIAL",
        page_size: Annotated[int, between(0, 2**31 - 1)] = 5_000,
        timestamp: Timestamp | None = None,
        timeout: Duration = _CLIENT_TIMEOUT,
        trace: Annotated[int, between(0, 2**64 - 1)] = 0,
    ) -> Pending:
        """Send a statement, with `values` for its markers. It runs, to its last page, as time passes.

        `node` coordinates; by default, the first that can. `timestamp` is the client's, in microseconds.
        """
        if node is None:
            machine = self._first_awake()
        else:
            machine = self._machines.get(node) or self._machines[self._one(node)]
        keyspace = self._connection.keyspace
        # A copy, since the caller may change its list before the statement arrives.
        sent = tuple(values) if isinstance(values, Sequence) else dict(values)
        statement = SimulatedRequest(
            cql, keyspace, sent, consistency, page_size, timestamp, trace, serial_consistency
        )
        return Pending(self.loop, machine.visit(partial(self._connection.run, statement), seconds(timeout)))

    def sleep(self, duration: Duration) -> None:
        """Let virtual time pass."""
        self.loop.run(asyncio.sleep(seconds(duration)))

    def later(self, duration: Duration, action: Callable[[], object]) -> None:
        """Run a function once this much time has passed, even in the middle of a command or a statement."""
        self.loop.call_later(seconds(duration), action)

    @property
    def time(self) -> float:
        """Virtual seconds since the start."""
        return self.loop.now

    @contextmanager
    def events(self, gossip: bool = True) -> Iterator[list[Event]]:
        heard: list[Event] = []
        self._listeners.append(listener := listener_to(heard.append, gossip))
        try:
            yield heard
        finally:
            self._listeners.remove(listener)

    @property
    def spec(self) -> ClusterSpec:
        return self._spec

    @property
    def membership(self) -> Membership:
        return self._membership

    def is_running(self, node: str) -> bool:
        return node in self._machines and self._machines[node].alive

    def is_paused(self, node: str) -> bool:
        return self.is_running(node) and self._machines[node].host.paused

    def now_us(self) -> int:
        return EPOCH_US + int(self.loop.now * 1e6)

    def _first_awake(self) -> Machine:
        for machine in self._machines.values():
            if machine.alive and not machine.host.paused:
                return machine
        raise ClusterError("no node is running")

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        return self.execute(cql, values, consistency=consistency)

    def _start(self, nodes: list[str], founding: bool = False) -> None:
        spec, endpoints = self._spec, self.endpoints
        # Time may have passed since the caller chose them, in which another command started or removed some.
        nodes = [name for name in nodes if name in endpoints and not self.is_running(name)]
        try:
            for name in nodes:
                config = NodeConfig(
                    spec.name, endpoints[name], self._membership, spec.settings, spec.strict, founding
                )
                self._machines[name].boot(config, self._standing)
        except (StorageError, OSError) as error:
            self._kill(list(filter(self.is_running, nodes)))
            raise ClusterError(f"{name} cannot start: {error}") from None

        async def start(node: Node) -> None:
            await node.start()
            node.announce_serving()

        self._on_each(nodes, start)

    def _stop(self, nodes: list[str]) -> None:
        self._resume(nodes)
        self._on_each(nodes, Node.stop, STOP_TIMEOUT)
        self._kill(nodes)

    def _kill(self, nodes: list[str], power_loss: bool = False) -> None:
        for name in nodes:
            self._machines[name].kill(power_loss)
        self.sleep(_SETTLE)

    def _pause(self, nodes: list[str]) -> None:
        for name in nodes:
            self._machines[name].host.pause()

    def _resume(self, nodes: list[str]) -> None:
        for name in nodes:
            self._machines[name].host.resume()
        self.sleep(_SETTLE)

    def _wipe(self, node: str) -> None:
        self._machines[node].disk = MemoryDisk()

    def _discard(self, node: str) -> None:
        self._wipe(node)

    def _log(self, node: str) -> list[str]:
        return self._machines[node].lines

    def _schema_file(self, node: str) -> bytes:
        disk = self._machines[node].disk
        return disk.read(SCHEMA_FILE) if SCHEMA_FILE in disk.names() else b""

    def _faults(self) -> Faults:
        return self._standing

    def _change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        self._standing = change(self._standing)
        for node in filter(self.is_running, self.nodes):
            self._machines[node].host.apply(self._standing)
        return self._standing

    def _tally(self, node: str) -> dict[str, int]:
        return self._machines[node].tally

    def _store_membership(self, membership: Membership) -> None:
        self._membership = membership
        for name in self.nodes:
            if name not in self._machines:
                self._machines[name] = Machine(name, self._network, self._seed, self._listeners)
            elif self.is_paused(name):
                machine = self._machines[name]
                machine.host.on_resume(machine.node.services.topology.change, membership)

    def _new_endpoint(self, member: Member) -> Endpoint:
        port = self._spec.port or addresses.DEFAULT_PORT
        return addresses.endpoint(member, port, _STORAGE_PORT, shared=self._spec.addresses == "ports")

    @contextmanager
    def _sole_change(self) -> Iterator[None]:
        if self._changing:
            raise ClusterError("another change of topology is under way")
        self._changing = True
        try:
            yield
        finally:
            self._changing = False

    def _call(
        self, node: str, method: str, request: Message, timeout: float | None, report: OnProgress | None
    ) -> Any:
        def relay(to: OnProgress, progress: Progress) -> None:
            if visit.done():
                raise ServerError("the command that asked for this has gone")
            self.loop.call_soon(
                to, copy(progress)
            )  # It may give commands, so it runs outside the node's task.

        arguments = (request, partial(relay, report)) if report else (request,)
        visit = self._machines[node].visit(lambda on: getattr(on.admin, method)(*arguments), timeout)
        return self._answer(node, visit, timeout)

    def _answer(self, node: str, visit: asyncio.Future[Any], timeout: float | None) -> Any:
        """Waits for as long as the node would answer a real caller's pings."""
        machine = self._machines[node]
        is_lengthy = timeout is None or timeout > PING_TIMEOUT
        while is_lengthy and not self._any_done([visit], PING_INTERVAL):
            if self.is_paused(node):
                pong = self.loop.create_future()
                machine.host.on_resume(pong.set_result, None)
                if not self._any_done([visit, pong], PING_TIMEOUT):
                    machine.give_up(visit)
        return Pending(self.loop, visit).result()

    def _any_done(self, futures: list[asyncio.Future[Any]], timeout: float) -> bool:
        return bool(
            self.loop.run(asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED))[0]
        )

    def _on_each(self, nodes: list[str], work: Work, timeout: float | None = None) -> None:
        for name, visit in [(name, self._machines[name].visit(work, timeout)) for name in nodes]:
            with suppress(ConnectionError):  # Killed or paused meanwhile, or too slow.
                self._answer(name, visit, timeout)
        self.sleep(_SETTLE)
