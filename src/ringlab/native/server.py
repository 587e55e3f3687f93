"""Listens on the client port, and pushes schema, topology and status events to clients."""

import asyncio
import socket
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

from ringlab.host.host import Host
from ringlab.model.credentials import Credentials
from ringlab.model.errors import Overloaded
from ringlab.model.schema.changes import changes
from ringlab.model.schema.tables import Schema
from ringlab.model.topology.membership import Membership
from ringlab.native import responses, wire
from ringlab.native.admission import AdmissionControl
from ringlab.native.connection import Connection
from ringlab.native.login import LOGIN_DEADLINE, LOGIN_FRAME_SIZE, Login
from ringlab.node.node import Node

if TYPE_CHECKING:
    import ssl

# This many connections over the limit get an error message. Any more are simply closed.
_MAX_TURNED_AWAY = 128
_LEAVING_POLL_S = 0.1
# The node logs these when its port opens and closes.
SERVING, NOT_SERVING = "Serving clients on %s:%d", "Closed the port for clients"


class NativeServer:
    """Accepts one node's client connections, and tells the drivers on them when the cluster changes."""

    def __init__(self, node: Node, credentials: Credentials | None = None) -> None:
        self._node = node
        self._services = services = node.services
        self._login = Login(node, credentials) if credentials or services.config.settings.has_roles else None
        self._admission = AdmissionControl(services.config.settings, has_stage=bool(services.host.capacity))
        self._connections: dict[Connection, None] = {}  # A dict, because it keeps its order.
        self._turned_away: set[_TurnedAway] = set()
        self._server: asyncio.AbstractServer | None = None
        self._serving: dict[str, int] = {}  # The generation of each peer that clients were last told is up.

    def subscribe(self) -> None:
        """Starts to push changes of schema, liveness and topology to the clients that ask for them."""
        services = self._services
        self._serving = {
            name: peer.state.generation
            for name, peer in services.gossiper.peers.items()
            if peer.serving and name in services.topology.ring.members
        }
        self._node.monitor.list_clients = lambda: [each.report() for each in self._connections]
        services.schema.observers.append(self._on_schema)
        services.gossiper.observers.append(self._on_peer)
        services.topology.observers.append(self._on_membership)

    async def start(self, bound: socket.socket, tls: "ssl.SSLContext | None" = None) -> None:
        """Serves on the bound socket, and from then on follows the node's `binary` switch."""
        self.subscribe()
        self._node.switches.on_binary = partial(self._switch, bound.getsockname(), tls)
        await self._listen(bound, tls)
        self._node.announce_serving()

    def _switch(self, address: tuple[str, int], tls: "ssl.SSLContext | None", on: bool) -> None:
        if on:
            self._services.host.spawn(self._listen(socket.create_server(address), tls))
            self._services.host.log.info(SERVING, *address[:2])
        else:
            self.close()

    async def _listen(self, bound: socket.socket, tls: "ssl.SSLContext | None") -> None:
        self._server = await self._services.host.loop.create_server(
            lambda: _Arrival(self.receive),
            sock=bound,
            backlog=1_024,
            ssl=tls,
            ssl_handshake_timeout=LOGIN_DEADLINE if tls else None,
        )
        if not self._node.switches.binary:  # It was switched off meanwhile.
            self.close()

    async def let_clients_leave(self) -> None:
        """Waits for drivers to hang up on a node that has left, for as long as Cassandra would go on serving.

        They act on that news only after a delay. A connection that closes sooner makes them report it down.
        """
        host = self._services.host
        deadline = host.clock.monotonic() + self._services.config.settings.ring_delay
        while self._connections and host.clock.monotonic() < deadline:
            await host.sleep(_LEAVING_POLL_S)

    def close(self) -> None:
        """Also closes the open connections, since drivers ignore a DOWN event while they hold one."""
        if self._server:
            self._server.close()
            self._server = None
            self._services.host.log.info(NOT_SERVING)
        for connection in list(self._connections):
            connection.close()

    def receive(self, transport: asyncio.Transport) -> None:
        """Takes a client's new connection."""
        peer = transport.get_extra_info("peername")  # None if the client is gone already.
        limit = self._services.config.settings.native_transport_max_concurrent_connections
        if peer and len(self._connections) < limit:
            transport.set_protocol(
                Connection(self._node, transport, peer[0], self._connections, self._admission, self._login)
            )
        elif peer and len(self._turned_away) < _MAX_TURNED_AWAY:
            transport.set_protocol(_TurnedAway(self._services.host, transport, limit, self._turned_away))
        else:
            transport.abort()

    def _on_schema(self, before: Schema, after: Schema) -> None:
        for change in changes(before, after):
            self._push("SCHEMA_CHANGE", responses.schema_change(change))

    def _on_membership(self, previous: Membership) -> None:
        topology = self._services.topology
        before, after = previous.serving().by_name, topology.membership.serving().by_name
        for name, endpoint in after.items():
            if name not in before:
                self._push("TOPOLOGY_CHANGE", responses.node_event("NEW_NODE", endpoint))
                self._on_peer(name)
            elif endpoint.member.tokens != before[name].member.tokens:
                self._push("TOPOLOGY_CHANGE", responses.node_event("MOVED_NODE", endpoint))
        for name, endpoint in before.items():
            if name not in after:
                self._serving.pop(name, None)
                self._push("TOPOLOGY_CHANGE", responses.node_event("REMOVED_NODE", endpoint))

    def _on_peer(self, name: str) -> None:
        if name == self._services.host.name or name not in self._services.topology.ring.members:
            return
        peer, endpoint = self._services.gossiper.peers[name], self._services.topology.endpoints[name]
        generation = peer.state.generation if peer.serving else None
        if self._serving.get(name) == generation:
            return
        if self._serving.pop(name, None) is not None:
            self._push("STATUS_CHANGE", responses.node_event("DOWN", endpoint))
        if generation is not None:
            self._serving[name] = generation
            self._push("STATUS_CHANGE", responses.node_event("UP", endpoint))

    def _push(self, event_type: str, body: bytes) -> None:
        for connection in self._connections:
            connection.push(event_type, body)


class _Arrival(asyncio.Protocol):
    """Holds a new connection until the server has chosen a Connection or a _TurnedAway for it."""

    def __init__(self, receive: Callable[[asyncio.Transport], None]) -> None:
        self._receive = receive

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._receive(cast(asyncio.Transport, transport))


class _TurnedAway(asyncio.Protocol):
    """A connection over the limit. It answers the first request with the reason, and then closes."""

    def __init__(
        self, host: Host, transport: asyncio.Transport, limit: int, others: set["_TurnedAway"]
    ) -> None:
        self._transport = transport
        self._limit = limit
        self._others = others
        self._frames = wire.FrameDecoder(LOGIN_FRAME_SIZE)
        self._deadline = host.call_later(LOGIN_DEADLINE, transport.abort)
        others.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._others.discard(self)
        self._deadline.cancel()

    def data_received(self, data: bytes) -> None:
        self._frames.feed(data)
        if first := next(iter(self._frames), None):
            error = Overloaded(
                f"Exceeded maximum native connection limit of {self._limit} "
                "(see native_transport_max_concurrent_connections)"
            )
            version = self._frames.version
            cause = first.error if isinstance(first, wire.Refusal) else error
            self._transport.write(wire.frame(version, first.stream, responses.error(cause, version)))
            self._transport.close()
