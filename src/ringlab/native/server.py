"""The client port, and the events that it pushes."""

import asyncio
import socket
from typing import TYPE_CHECKING

from ringlab.model.catalog import changes
from ringlab.model.credentials import Credentials
from ringlab.model.membership import Membership
from ringlab.model.schema import Schema
from ringlab.native import responses
from ringlab.native.connection import Connection
from ringlab.native.login import LOGIN_DEADLINE, Login
from ringlab.node.node import Node

if TYPE_CHECKING:
    import ssl


class NativeServer:
    _server: asyncio.AbstractServer

    def __init__(self, node: Node, credentials: Credentials | None = None) -> None:
        self._node = node
        self._services = services = node.services
        self._login = Login(services.host, credentials) if credentials else None
        self._connections: set[Connection] = set()
        # The life of each peer that clients were last told is up.
        self._serving = {
            name: peer.state.generation for name, peer in services.gossiper.peers.items() if peer.serving
        }
        services.schema.observers.append(self._on_schema)
        services.gossiper.observers.append(self._on_peer)
        services.topology.observers.append(self._on_membership)

    async def start(self, bound: socket.socket, tls: "ssl.SSLContext | None" = None) -> None:
        self._server = await self._services.host.loop.create_server(
            lambda: Connection(self._node, self._connections, self._login),
            sock=bound,
            backlog=1_024,
            ssl=tls,
            ssl_handshake_timeout=LOGIN_DEADLINE if tls else None,
        )
        self._node.announce_serving()

    def close(self) -> None:
        """Drivers disregard a DOWN event while they hold a connection."""
        self._server.close()
        for connection in list(self._connections):
            connection.close()

    def _on_schema(self, before: Schema, after: Schema) -> None:
        for change in changes(before, after):
            self._push("SCHEMA_CHANGE", responses.schema_change(change))

    def _on_membership(self, previous: Membership) -> None:
        before, after = previous.serving().endpoints, self._services.topology.membership.serving().endpoints
        if self._services.topology.local not in after:
            # Told that the node which it listens to has left, the Python driver keeps that node's tokens.
            # Left to find the connection closed, it reads the ring anew.
            return
        for endpoint in after:
            if endpoint not in before:
                self._push("TOPOLOGY_CHANGE", responses.node_event("NEW_NODE", endpoint))
                self._on_peer(endpoint.name)
        for endpoint in before:
            if endpoint not in after:
                self._serving.pop(endpoint.name, None)
                self._push("TOPOLOGY_CHANGE", responses.node_event("REMOVED_NODE", endpoint))

    def _on_peer(self, name: str) -> None:
        if name == self._services.host.name or name not in self._services.topology.ring.members:
            return
        peer, endpoint = self._services.gossiper.peers[name], self._services.topology.endpoints[name]
        life = peer.state.generation if peer.serving else None
        if self._serving.get(name) == life:
            return
        if self._serving.pop(name, None) is not None:
            self._push("STATUS_CHANGE", responses.node_event("DOWN", endpoint))
        if life is not None:
            self._serving[name] = life
            self._push("STATUS_CHANGE", responses.node_event("UP", endpoint))

    def _push(self, event_type: str, body: bytes) -> None:
        for connection in self._connections:
            connection.push(event_type, body)
