"""Marks hosts down and up, and follows the ring, from what a client can hear on its connections."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterator
from functools import partial
from random import Random
from typing import Any

from ringlab.lab.running.backend import RunBackend
from ringlab.lab.running.driver.connection import HostConnection
from ringlab.lab.running.driver.routing import KnownHost, Router
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.model.endpoint import Endpoint
from ringlab.model.schema.tables import Schema
from ringlab.model.topology.membership import Membership
from ringlab.native import wire

# These four are the Python driver's.
_CONNECT_TIMEOUT_S = 5.0
_CONTROL_TIMEOUT_S = 2.0
_STATUS_WINDOW_S = 2.0  # An UP event is acted on after a random wait of up to this long.
_RECONNECT_JITTER = 0.15

_REFRESH_DELAY_S = 1.0  # Changes of the ring and the schema that come within this time are read together.


class HostMonitor:
    """Keeps a connection to each host of one group of clients, and a control connection to any node.

    A host is up while its connection is open. So a DOWN event changes nothing, as in the Python and Java
    drivers: only the node itself, or a heartbeat that it does not answer, closes the connection.
    """

    def __init__(self, backend: RunBackend, router: Router, client: WorkloadClient, random: Random) -> None:
        self._backend, self._router, self._client, self._random = backend, router, client, random
        self._nodes: dict[str, Endpoint] = {}  # The whole ring, as the control connection last told it.
        self._control: HostConnection | None = None
        self._control_node = ""
        self._is_stale = False  # Whether an event has come since the ring and the schema were read.
        self._is_closed = False
        self._reconnections: dict[KnownHost, asyncio.Task[None]] = {}
        self._connecting: dict[KnownHost, asyncio.Task[None]] = {}
        self._tasks: dict[asyncio.Task[None], None] = {}
        router.connect = partial(self._connect, timeout=client.timeout)

    async def start(self, membership: Membership, schema: Schema) -> None:
        """Returns when each host has been tried once."""
        self._nodes = membership.serving().by_name
        self._router.learn(membership, schema)
        await asyncio.gather(self._connect_control(is_first=True), *map(self._connect, self._hosts))
        self._connect_new_hosts()
        if not self._control:
            self._spawn(self._reconnect_control())
        if self._client.heartbeat:
            self._spawn(self._send_heartbeats())

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        for connection in self._connections():
            connection.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @property
    def _hosts(self) -> list[KnownHost]:
        return list(self._router.hosts.values())

    def _connections(self) -> list[HostConnection]:
        return list(filter(None, [*(host.connection for host in self._hosts), self._control]))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks[task := asyncio.create_task(work)] = None
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            task.result()  # This hands a bug to the loop.

    def _delays(self) -> Iterator[float]:
        first, longest = self._client.reconnect
        delay = first
        while True:
            jitter = self._random.uniform(1 - _RECONNECT_JITTER, 1 + _RECONNECT_JITTER)
            yield min(max(first, delay * jitter), longest)
            delay = min(2 * delay, longest)

    async def _open(self, endpoint: Endpoint) -> HostConnection | None:
        async def handshake() -> None:
            await self._backend.dial(endpoint, connection)
            await connection.start(self._backend.cluster.credentials)

        connection = HostConnection()
        return connection if await _completes(connection, handshake(), _CONNECT_TIMEOUT_S) else None

    # The hosts' connections.

    async def _connect(self, host: KnownHost, timeout: float | None = None) -> None:
        """Tries once, unless the host is up. All who ask meanwhile wait for the same attempt."""
        if not host.is_up:
            if host not in self._connecting:
                self._connecting[host] = self._spawn(self._try_to_connect(host))
            await asyncio.wait([self._connecting[host]], timeout=timeout)

    async def _try_to_connect(self, host: KnownHost) -> None:
        connection = await self._open(host.endpoint)
        del self._connecting[host]
        if connection:
            host.connection, connection.on_close = connection, partial(self._on_host_lost, host)
            self._router.mark(host, is_up=True)

    def _on_host_lost(self, host: KnownHost) -> None:
        host.connection = None
        if self._is_closed:
            return
        self._router.mark(host, is_up=False)
        host.fail_attempts()
        self._reconnect(host, at_once=False)
        if self._control and self._control_node == host.name:
            self._control.close()

    def _reconnect(self, host: KnownHost, at_once: bool) -> None:
        """Begins the schedule of attempts anew."""

        async def keep_trying() -> None:
            delays = self._delays()
            if at_once:
                await self._connect(host)
            while not host.is_up:
                await asyncio.sleep(next(delays))
                await self._connect(host)

        if earlier := self._reconnections.pop(host, None):
            earlier.cancel()
        if self._router.hosts.get(host.name) is host:
            self._reconnections[host] = self._spawn(keep_trying())

    def _connect_new_hosts(self) -> None:
        for host in self._hosts:
            if not host.is_up and host not in self._reconnections:
                self._reconnect(host, at_once=True)

    async def _send_heartbeats(self) -> None:
        """In each round, asks every connection that has been silent since the round before."""
        client, loop = self._client, asyncio.get_running_loop()
        began = loop.time()
        while True:
            await asyncio.sleep(max(0.0, began + client.heartbeat - loop.time()))
            began, connections = loop.time(), self._connections()
            idle = [each for each in connections if not each.was_heard]
            for connection in connections:
                connection.was_heard = False
            await asyncio.gather(*map(self._send_heartbeat, idle))

    async def _send_heartbeat(self, connection: HostConnection) -> None:
        await _completes(connection, connection.heartbeat(), self._client.heartbeat_timeout)
        connection.was_heard = False

    # The control connection.

    async def _connect_control(self, is_first: bool = False) -> None:
        """Tries the hosts that are up, then the nodes that the clients do not use, and then the rest."""
        hosts = self._router.hosts
        for name in sorted(self._nodes, key=lambda name: 2 * (not hosts[name].is_up) if name in hosts else 1):
            if not (connection := await self._open(self._nodes[name])):
                continue
            connection.on_event = self._on_event
            if await _completes(connection, connection.register(), _CONTROL_TIMEOUT_S):
                self._control, self._control_node = connection, name
                connection.on_close = self._on_control_lost
                if not is_first:
                    self._refresh_after(0.0)
                return

    async def _reconnect_control(self) -> None:
        delays = self._delays()
        await self._connect_control()
        while not self._control:
            await asyncio.sleep(next(delays))
            await self._connect_control()

    def _on_control_lost(self) -> None:
        self._control = None
        if not self._is_closed:
            self._spawn(self._reconnect_control())

    def _on_event(self, body: wire.Reader) -> None:
        if body.string() != "STATUS_CHANGE":
            if not self._is_stale:
                self._refresh_after(_REFRESH_DELAY_S)
        elif body.string() == "UP":
            address = body.inet()
            for host in self._hosts:
                if (host.endpoint.address, host.endpoint.port) == address:
                    self._spawn(self._on_up_event(host))

    async def _on_up_event(self, host: KnownHost) -> None:
        await asyncio.sleep(self._random.random() * _STATUS_WINDOW_S)
        if not host.is_up:
            self._reconnect(host, at_once=True)

    def _refresh_after(self, delay: float) -> None:
        self._is_stale = True
        self._spawn(self._refresh(delay))

    async def _refresh(self, delay: float) -> None:
        """Reads the control node's ring and schema, if it answers. A new control connection does so again."""

        async def read(connection: HostConnection, node: str) -> None:
            await connection.heartbeat()
            self._learn(*await self._backend.metadata(node))

        await asyncio.sleep(delay)
        self._is_stale = False
        if self._control:
            await _completes(self._control, read(self._control, self._control_node), _CONTROL_TIMEOUT_S)

    def _learn(self, membership: Membership, schema: Schema) -> None:
        before = self._hosts
        self._nodes = membership.serving().by_name or self._nodes
        self._router.learn(membership, schema)
        for host in before:
            if host.name not in self._router.hosts:
                self._drop(host)
        self._connect_new_hosts()
        if self._control and self._control_node not in self._nodes:
            self._control.close()

    def _drop(self, host: KnownHost) -> None:
        """Forgets a host that has left the ring. It may still answer what it has been sent."""
        for task in filter(None, [self._reconnections.pop(host, None), self._connecting.pop(host, None)]):
            task.cancel()
        if connection := host.connection:
            host.connection, connection.on_close = None, lambda: None
            connection.close()
        host.is_up = False


async def _completes(connection: HostConnection, request: Awaitable[None], timeout: float) -> bool:
    """Waits for a request, and closes its connection unless it succeeds in time."""
    try:
        async with asyncio.timeout(timeout):
            await request
    except OSError:  # TimeoutError is one.
        connection.close()
    except asyncio.CancelledError:
        connection.close()
        raise
    return connection.is_open
