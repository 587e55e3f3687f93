"""The back end whose nodes all run in this process, in virtual time."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from ringlab.cluster.backend import Backend, OnProgress
from ringlab.cluster.event_list import EventList
from ringlab.cluster.processes.folder.node import STOP_TIMEOUT
from ringlab.cluster.processes.lifecycle import nodes_to_start
from ringlab.cluster.simulated.client import BoundValues, Pending, SimulatedConnection, SimulatedRequest
from ringlab.cluster.simulated.client_ports import ClientPorts
from ringlab.cluster.simulated.machine import Launch, Machine, Work
from ringlab.cluster.targets import one_node
from ringlab.config import addresses
from ringlab.config.arguments import require
from ringlab.config.spec import ClusterSpec
from ringlab.host.capacity.resources import ClusterResources
from ringlab.host.events import Event, Listener, listener_to
from ringlab.host.faults.kinds import CLIENT, Faults, StandingFault
from ringlab.model.capacity.usage import NodeUsage
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import ServerError
from ringlab.model.settings import Overrides, Settings
from ringlab.model.switches import Switched
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Membership
from ringlab.node.config import NodeConfig
from ringlab.node.node import Node
from ringlab.ring.ring import Member
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.rpc.admin_pb2 import Progress
from ringlab.rpc.grpc.keepalive import PING_INTERVAL, PING_TIMEOUT
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import EPOCH_US
from ringlab.sim.loop import VirtualLoop
from ringlab.sim.network import Network
from ringlab.storage.errors import StorageError
from ringlab.storage.files.names import RING_FILE, SCHEMA_FILE
from ringlab.util.user_errors import ClusterError

if TYPE_CHECKING:
    from ringlab.patching.driver.requests import RequestObserver
    from ringlab.patching.program import Program

_STORAGE_PORT = 7000
_SETTLE = 0.01  # A command takes this many virtual seconds, so that the messages that it causes arrive.


class SimulatedBackend(Backend):
    """Runs each node on a `Machine`, all on one virtual loop. The cluster's state is kept in memory."""

    def __init__(self, spec: ClusterSpec, seed: int, latency_s: float, first: Sequence[str] = ()) -> None:
        self._spec = spec
        self._seed = seed
        self.loop = VirtualLoop()
        self.network = Network(self.loop, seed, latency_s)
        self._listeners: list[Listener] = []
        self._faults = Faults()
        self._added_settings: dict[str, Overrides] = {}
        self._connection = SimulatedConnection()
        self._resources = ClusterResources(spec.capacity) if spec.capacity else None
        self.machines: dict[str, Machine] = {}
        self.client_ports = ClientPorts(self.network, spec, seed)
        self.program: Program | None = None  # The user's program, while one runs.
        self.request_observers: list[RequestObserver] = []  # These hear of each request of its drivers.
        self._runs = count(1)
        self._trace_numbers = count(1)
        self._last_action_at = 0.0
        self._inventory = Inventory()
        endpoints = list(map(self.new_endpoint, spec.members))
        founders = nodes_to_start(spec.members, first)
        inventory = self.change_inventory(lambda _: Inventory.of_new_cluster(endpoints, founders))
        self.start(list(inventory.founders), founding=True)

    def send(self, request: SimulatedRequest, node: str | None, timeout_s: float) -> Pending:
        """Sends a client's statement to a coordinator: by default, the first node that is awake."""
        if node is None:
            machine = self._first_awake()
        else:
            machine = self.machines.get(node) or self.machines[one_node(self, node)]
        request.keyspace = self._connection.keyspace
        # The values are copied, since the caller may change them before the statement arrives.
        if not isinstance(values := request.values, (list, tuple)):
            require("values", values, BoundValues)
        request.values = tuple(values) if isinstance(values, (list, tuple, Sequence)) else dict(values)
        work = partial(self._connection.run, request)
        return Pending(self.loop, machine.call(work, timeout_s, from_client=True))

    def run_program(self, main: Callable[[], Any], limit_s: float, stall_s: float) -> Any:
        # The driver is slow to import.
        from ringlab.patching.driver.requests import RequestLog
        from ringlab.patching.program import Program

        seed = f"{self._seed}/program/{next(self._runs)}"
        requests = RequestLog(self.loop, self.request_observers, self._trace_numbers)
        self.program = Program(self.loop, seed, self.client_ports, requests)
        try:
            self.program.expect_action(self._last_action_at)
            return self.program.run(main, limit_s, stall_s)
        finally:
            self.program = None
            self.client_ports.hang_up(self.nodes)

    def later(self, delay_s: float, action: Callable[[], object]) -> None:
        self.loop.call_later(delay_s, self._act, action)
        self._last_action_at = max(self._last_action_at, self.loop.now + delay_s)
        if self.program:
            self.program.expect_action(self._last_action_at)

    def _act(self, action: Callable[[], object]) -> None:
        """A user's function may wait. While a program runs, it therefore gets a thread of its own."""
        if self.program:
            self.program.start_thread(action)
        else:
            action()

    def down(self, wipe: bool) -> None:
        self._reset_connections(self.nodes)
        self.stop(self.nodes)
        if wipe:
            self._faults = Faults(last_number=self._faults.last_number)
            for node in self.nodes:
                self.wipe(node)

    def sleep(self, duration_s: float) -> None:
        self.loop.run(asyncio.sleep(duration_s))

    @contextmanager
    def events(self, gossip: bool) -> Iterator[list[Event]]:
        heard = EventList()
        with self.reporting_to(heard.append, gossip):
            yield heard

    @contextmanager
    def reporting_to(self, keep: Listener, gossip: bool) -> Iterator[None]:
        """Gives each event to `keep` as it happens, until the block ends."""
        self._listeners.append(listener := listener_to(keep, gossip))
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @property
    def spec(self) -> ClusterSpec:
        return self._spec

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    def view(self, node: str) -> Membership:
        return self.machines[node].view

    def is_running(self, node: str) -> bool:
        return node in self.machines and self.machines[node].alive

    def is_paused(self, node: str) -> bool:
        return self.is_running(node) and self.machines[node].host.paused

    def now_us(self) -> int:
        return EPOCH_US + int(self.loop.now * 1e6)

    def _first_awake(self) -> Machine:
        """Prefers a node that takes clients, as a driver would."""
        refusing = None
        for machine in self.machines.values():
            if machine.alive and not machine.host.paused:
                if machine.node.takes_clients:
                    return machine
                refusing = refusing or machine
        if refusing:
            return refusing
        raise ClusterError("no node is running")

    def start(self, nodes: list[str], founding: bool = False) -> None:
        """Only a restart takes time. A new machine is taken to be ready when it is told to join."""
        endpoints = self.endpoints
        # Time may have passed since the caller chose the nodes, and another command may have started or
        # removed some.
        nodes = [name for name in nodes if name in endpoints and not self.is_running(name)]
        self._reset_connections(nodes)
        ends = {}
        for name in nodes:
            machine, model = self.machines[name], self._spec.capacity
            if not machine.launch:
                wait_s = (
                    model.hardware_of(endpoints[name].member).start_time if model and machine.has_run else 0
                )
                # A timer builds the node, so that it comes up on time whatever else the caller waits for.
                timer = self.loop.call_later(wait_s, self._boot, name, founding)
                machine.launch = Launch(timer, self.loop.create_future())
            ends[name] = machine.launch.ended
        refusals = {name: self._wait_for_start(name, ended) for name, ended in ends.items()}
        self.sleep(_SETTLE)
        for name, refusal in refusals.items():
            if refusal:
                raise ClusterError(f"{name} cannot start: {refusal}")

    def _wait_for_start(self, name: str, ended: asyncio.Future[Any]) -> str | None:
        with suppress(ConnectionError):  # The node was killed or paused meanwhile.
            return cast(str | None, self._wait_for(name, ended, None))
        return None

    def _boot(self, name: str, founding: bool) -> None:
        spec, machine, endpoint = self._spec, self.machines[name], self.endpoints[name]
        assert machine.launch
        ended, machine.launch = machine.launch.ended, None
        config = NodeConfig(
            spec.name,
            endpoint,
            self._inventory,
            self.settings_of(endpoint.member),
            spec.strict,
            founding,
            allows_default_password=not spec.authentication,
            bcrypt_cost=4,  # The least, which takes a millisecond of real time.
        )
        try:
            machine.boot(config, self._faults, self._resources)
        except (StorageError, OSError) as error:
            machine.kill(power_loss=False)
            ended.set_result(str(error))
            return
        die = partial(self.loop.call_soon, self._die, name, machine.node)
        machine.node.services.store.failures.on_die = die

        async def start(node: Node) -> str | None:
            try:
                await node.start(
                    partial(self.client_ports.open, node), partial(self.client_ports.close, [name])
                )
            except (ServerError, OSError) as error:
                node.services.host.log.error("Cannot start: %s", error)
                die()
                return str(error)
            return None

        machine.call(start, None, outcome=ended)

    def is_starting(self, node: str) -> bool:
        return node in self.machines and self.machines[node].launch is not None

    def _call_off_starts(self, nodes: list[str]) -> None:
        for machine in map(self.machines.__getitem__, nodes):
            if launch := machine.launch:
                machine.launch = None
                launch.timer.cancel()
                launch.ended.set_result(None)

    def stop(self, nodes: list[str]) -> None:
        self._call_off_starts(nodes)
        nodes = list(filter(self.is_running, nodes))
        self.resume(nodes)
        self.client_ports.close(nodes)
        self._on_each(nodes, Node.stop, STOP_TIMEOUT)
        self.kill(nodes)

    def kill(self, nodes: list[str], power_loss: bool = False) -> None:
        self._call_off_starts(nodes)
        if not power_loss:
            self.client_ports.close(nodes)
        for name in nodes:
            if self.is_running(name):
                self.machines[name].kill(power_loss)
            elif power_loss:
                self.network.powerless.add(name)
        self.sleep(_SETTLE)

    def usage(self) -> dict[str, NodeUsage]:
        """How much of its capacity each node has used. It takes no time, and is empty without a model."""
        return {name: self.machines[name].usage() for name in self.nodes} if self._resources else {}

    def _reset_connections(self, nodes: list[str]) -> None:
        """Resets the sockets that a power loss has left hanging on any of these nodes."""
        for name in filter(self.network.powerless.__contains__, nodes):
            self.client_ports.close([name])
            self.machines[name].reset_connections()

    def _die(self, name: str, node: Node) -> None:
        """Ends a node that its failure policy has told to exit, unless it has been killed since."""
        if self.is_running(name) and self.machines[name].node is node:
            self.client_ports.close([name])
            self.machines[name].kill(power_loss=False)

    def pause(self, nodes: list[str]) -> None:
        for name in nodes:
            self.machines[name].host.pause()

    def resume(self, nodes: list[str]) -> None:
        for name in nodes:
            self.machines[name].host.resume()
        self.sleep(_SETTLE)

    def wipe(self, node: str, identity: bool = False) -> None:
        machine = self.machines[node]
        old, machine.disk = machine.disk, MemoryDisk()
        if RING_FILE in old.names() and not identity:
            machine.disk.append(RING_FILE, old.read(RING_FILE))

    def discard(self, node: str) -> None:
        self._call_off_starts([node])
        self._reset_connections([node])
        self.wipe(node, identity=True)

    def log(self, node: str) -> list[str]:
        return self.machines[node].log_lines

    def schema_file(self, node: str) -> bytes:
        disk = self.machines[node].disk
        return disk.read(SCHEMA_FILE) if SCHEMA_FILE in disk.names() else b""

    @property
    def faults(self) -> Faults:
        return self._faults

    def change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        """Applies the faults to every running host, even a paused one. The rest get them at `boot`."""
        self._faults = change(self._faults)
        for machine in self.machines.values():
            machine.apply(self._faults)
        standing = [fault for fault in self._faults.active.values() if isinstance(fault, StandingFault)]
        self.network.set_unheard(
            node for node in self.machines if any(each.packets_lost(node, CLIENT) == 1 for each in standing)
        )
        return self._faults

    def match_counts(self, node: str) -> dict[str, int]:
        return self.machines[node].match_counts

    def switched(self, node: str) -> Switched:
        return self.machines[node].node.switches.switched

    def settings_of(self, member: Member) -> Settings:
        return self._spec.settings_of(member).overridden(self._added_settings.get(member.name, {}))

    def store_settings(self, node: str, overrides: Overrides) -> None:
        self._added_settings[node] = overrides

    def change_inventory(self, change: Callable[[Inventory], Inventory]) -> Inventory:
        self._inventory = change(self._inventory)
        for name in self.nodes:
            if name not in self.machines:
                self.machines[name] = Machine(name, self.network, self._seed, self._listeners)
        return self._inventory

    def new_endpoint(self, member: Member) -> Endpoint:
        port = self._spec.port or addresses.DEFAULT_PORT
        return addresses.endpoint(member, port, _STORAGE_PORT, shared=self._spec.addresses == "ports")

    def call(
        self,
        node: str,
        call: AdminCall[Request, Reply],
        request: Request,
        timeout: float | None,
        report: OnProgress | None,
    ) -> Reply:
        def relay(to: OnProgress, progress: Progress) -> None:
            if outcome.done():
                raise ServerError("the command that asked for this has gone")
            # The user's callback may give commands, so it must run outside the node's task.
            self.loop.call_soon(self._act, partial(to, copy(progress)))

        arguments = (request, partial(relay, report)) if report else (request,)
        outcome = self.machines[node].call(lambda on: getattr(on.admin, call.name)(*arguments), timeout)
        return cast(Reply, self._wait_for(node, outcome, timeout))

    def _wait_for(self, node: str, outcome: asyncio.Future[Any], timeout: float | None) -> Any:
        """Lets time pass until a call ends.

        A real caller pings the node during a lengthy call, and gives up if a ping is not answered. This does
        the same, so that a command gives up on a paused node at the same moment in both worlds.
        """
        machine = self.machines[node]
        is_lengthy = timeout is None or timeout > PING_TIMEOUT
        while is_lengthy and not self._any_done([outcome], PING_INTERVAL):
            if self.is_paused(node):
                pong = self.loop.create_future()
                machine.host.on_resume(pong.set_result, None)
                if not self._any_done([outcome, pong], PING_TIMEOUT):
                    machine.give_up(outcome)
        return Pending(self.loop, outcome).result()

    def _any_done(self, futures: list[asyncio.Future[Any]], timeout: float) -> bool:
        return bool(
            self.loop.run(asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED))[0]
        )

    def _on_each(self, nodes: list[str], work: Work, timeout: float | None = None) -> None:
        """Runs the work on all the nodes side by side, and waits for it."""
        for name, outcome in [(name, self.machines[name].call(work, timeout)) for name in nodes]:
            with suppress(ConnectionError):  # The node was killed or paused meanwhile, or was too slow.
                self._wait_for(name, outcome, timeout)
        self.sleep(_SETTLE)
