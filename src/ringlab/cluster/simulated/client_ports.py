"""The ports on which simulated nodes serve the drivers of a user's program."""

import errno
import os
from functools import cached_property
from itertools import count
from random import Random
from typing import TYPE_CHECKING, cast

from ringlab.config.spec import ClusterSpec
from ringlab.model.credentials import USERNAME, Credentials
from ringlab.node.node import Node
from ringlab.sim.host import SimulatedHost
from ringlab.sim.network import Network
from ringlab.sim.sockets import ClientEnd, SimulatedSocket

if TYPE_CHECKING:
    from ringlab.native.server import NativeServer


class _Port:
    """One node's open port."""

    def __init__(self, node: Node, credentials: Credentials | None) -> None:
        self.node = node
        self.address = node.services.config.local.address, node.services.config.local.port
        self.sockets: dict[SimulatedSocket, None] = {}
        self._credentials = credentials

    @cached_property
    def server(self) -> "NativeServer":
        """It is built for the first client, since most simulations have none."""
        from ringlab.native.server import NativeServer

        server = NativeServer(self.node, self._credentials)
        server.subscribe()
        return server


class ClientPorts:
    """Connects clients to the same protocol server that a node's process runs."""

    def __init__(self, network: Network, spec: ClusterSpec, seed: int) -> None:
        self._network = network
        self._speaks_tls = bool(spec.tls)
        self._ports: dict[str, _Port] = {}  # By the node's name.
        self._names: dict[tuple[str, int], str] = {}  # By address and port. Closed ports stay in it.
        self._numbers = count()
        self.latency_s = network.latency
        self._always_asks = spec.authentication
        self.credentials = Credentials(USERNAME, Random(f"{seed}/password").randbytes(16).hex())

    async def open(self, node: Node) -> None:
        name = node.services.host.name
        asks = self._always_asks or node.services.config.settings.has_roles
        self._ports[name] = _Port(node, self.credentials if asks else None)
        self._names[self._ports[name].address] = name
        node.switches.on_binary = lambda _: self.hang_up([name])
        node.announce_serving()

    def close(self, nodes: list[str]) -> None:
        self.hang_up(nodes)
        for name in nodes:
            self._ports.pop(name, None)

    def is_silent(self, address: str, port: int) -> bool:
        """Whether a connection gets no answer: the machine has no power, or its refusal is lost."""
        name, network = self._names.get((address, port)), self._network
        return name in network.powerless or (name in network.unheard and name not in self._ports)

    def hang_up(self, nodes: list[str]) -> None:
        for name in nodes:
            for socket in list(self._ports[name].sockets if name in self._ports else ()):
                socket.close()

    def dial(self, address: str, port: int, tls: bool, client: ClientEnd) -> SimulatedSocket:
        for each in self._ports.values():
            if each.address == (address, port) and each.node.switches.binary:
                host = cast(SimulatedHost, each.node.services.host)
                if tls != self._speaks_tls:
                    cause = (
                        "the cluster has no `tls`" if tls else "the cluster has `tls`, and the driver none"
                    )
                    raise OSError(errno.ECONNRESET, f"the connection was reset, since {cause}")
                number = next(self._numbers)
                return SimulatedSocket(self._network, host, number, client, each.server.receive, each.sockets)
        raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
