"""A connection of the native protocol, on which a client sends heartbeats and hears a node's events."""

import asyncio
from collections.abc import Callable

from ringlab.model.credentials import Credentials
from ringlab.native import wire
from ringlab.native.wire import HEADER, Opcode, Reader

_STARTUP = wire.short(1) + wire.string("CQL_VERSION") + wire.string("3.0.0")
_EVENTS = wire.string_list(["TOPOLOGY_CHANGE", "STATUS_CHANGE", "SCHEMA_CHANGE"])


class HostConnection(asyncio.Protocol):
    """Has one request in flight at a time. Statements do not travel on it, but they share its fate.

    A request that fails, or whose caller stops waiting, leaves it unusable, and the caller must close it.
    """

    def __init__(self) -> None:
        self.is_open = True
        self.was_heard = False  # Whether the node has sent anything since the last round of heartbeats.
        self.on_close: Callable[[], None] = lambda: None
        self.on_event: Callable[[Reader], None] = lambda _: None
        self._send: Callable[[bytes], None] = lambda _: None
        self._hang_up: Callable[[], None] = lambda: None
        self._unread = b""
        self._answers: asyncio.Queue[int] = asyncio.Queue()  # The opcode of each.
        self._turn = asyncio.Lock()

    def attach(self, send: Callable[[bytes], None], hang_up: Callable[[], None]) -> None:
        self._send, self._hang_up = send, hang_up

    async def start(self, credentials: Credentials | None) -> None:
        answer = await self._ask(Opcode.STARTUP, _STARTUP)
        if answer == Opcode.AUTHENTICATE and credentials:
            token = f"\0{credentials.username}\0{credentials.password}".encode()
            answer = await self._ask(Opcode.AUTH_RESPONSE, wire.nullable_bytes(token))
        if answer == Opcode.AUTHENTICATE:
            raise ConnectionError("the node asks for a password")

    async def register(self) -> None:
        await self._ask(Opcode.REGISTER, _EVENTS)

    async def heartbeat(self) -> None:
        await self._ask(Opcode.OPTIONS, b"")

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._hang_up()
            self._answers.put_nowait(Opcode.ERROR)
            self.on_close()

    def connection_lost(self, error: Exception | None = None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        self.was_heard = True
        self._unread += data
        while self.is_open and len(self._unread) >= HEADER.size:
            _, _, stream, opcode, length = HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := HEADER.size + length):
                return
            body, self._unread = self._unread[HEADER.size : end], self._unread[end:]
            if stream == wire.EVENT_STREAM:
                self.on_event(Reader(body))
            else:
                self._answers.put_nowait(opcode)

    async def _ask(self, opcode: Opcode, body: bytes) -> int:
        async with self._turn:
            if not self.is_open:
                raise ConnectionError("the connection is closed")
            self._send(HEADER.pack(wire.V4, 0, 0, opcode, len(body)) + body)
            if (answer := await self._answers.get()) == Opcode.ERROR or not self.is_open:
                raise ConnectionError("the node has refused the request, or closed the connection")
            return answer
