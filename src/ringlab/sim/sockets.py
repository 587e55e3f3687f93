"""A client's TCP connection to a simulated node."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ringlab.sim.host import SimulatedHost
from ringlab.sim.network import Network

_CLIENT_ADDRESS = "127.0.0.1"
_FIRST_PORT = 32_768


class ClientEnd(NamedTuple):
    """What the simulation's loop calls at the client's end of a connection."""

    on_data: Callable[[bytes], object]
    on_close: Callable[[], object]


class SimulatedSocket(asyncio.Transport):
    """Carries bytes both ways, in order, with the network's latency. To the node it is an asyncio transport.

    What the client sends passes through the node's gate, so it waits while the node is paused.
    """

    def __init__(
        self,
        network: Network,
        host: SimulatedHost,
        number: int,
        client: ClientEnd,
        accept: Callable[[asyncio.Transport], None],
        open_sockets: dict["SimulatedSocket", None],
    ) -> None:
        super().__init__({"peername": (_CLIENT_ADDRESS, _FIRST_PORT + number % _FIRST_PORT)})
        self.node, self.number = host.name, number
        self._network, self._host, self._client, self._open_sockets = network, host, client, open_sockets
        self._protocol: Any = None
        self._last_at_node = self._last_at_client = 0.0
        self._unread: list[bytes] = []
        self._is_reading = True
        open_sockets[self] = None
        self._to_node(partial(accept, self))

    # The client calls these.

    def send(self, data: bytes) -> None:
        self._to_node(partial(self._arrive, data))

    def hang_up(self) -> None:
        self._to_node(self.close)

    # The node calls these.

    def write(self, data: bytes | bytearray | memoryview) -> None:
        if not self.is_closing():
            self._to_client(partial(self._client.on_data, bytes(data)))

    def close(self) -> None:
        if not self.is_closing():
            del self._open_sockets[self]
            self._network.reset_client(self.node, partial(self._to_client, self._client.on_close))
            if self._protocol:
                self._host.call_soon(partial(self._protocol.connection_lost, None))

    abort = close

    def is_closing(self) -> bool:
        return self not in self._open_sockets

    def set_protocol(self, protocol: asyncio.BaseProtocol) -> None:
        self._protocol = protocol

    def pause_reading(self) -> None:
        self._is_reading = False

    def resume_reading(self) -> None:
        self._is_reading = True
        self._host.call_soon(self._read)

    def get_write_buffer_size(self) -> int:
        return 0

    def _arrive(self, data: bytes) -> None:
        self._unread.append(data)
        self._read()

    def _read(self) -> None:
        if self._unread and self._is_reading and not self.is_closing():
            data, self._unread = b"".join(self._unread), []
            self._protocol.data_received(data)

    def _to_node(self, arrive: Callable[[], object]) -> None:
        self._last_at_node = self._network.arrival(self._last_at_node)
        self._host.call_at(self._last_at_node, arrive)

    def _to_client(self, arrive: Callable[[], object]) -> None:
        self._last_at_client = self._network.arrival(self._last_at_client)
        self._network.loop.call_at(self._last_at_client, arrive)
