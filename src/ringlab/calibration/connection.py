"""A client's connection to one node. Unlike a driver, it never dials another, and sends frames ready-made."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from ssl import SSLContext
from typing import Any, Final, cast

from ringlab.config.addresses import DEFAULT_PORT
from ringlab.host.tls import trusting
from ringlab.model.consistency import Consistency
from ringlab.model.credentials import Credentials
from ringlab.model.errors import ProtocolError
from ringlab.native import wire
from ringlab.native.requests import write_parameters
from ringlab.native.wire import HEADER, Frame, Opcode, Reader
from ringlab.util.user_errors import ClientTimeout, ClusterError, ConnectionLost, UsageError

PATIENCE_S: Final = 30
_LONGEST_ANSWER: Final = 16 << 20
_ROWS: Final = 2  # The kind of a result.
_NO_METADATA: Final = 0x04


class NodeRefusal(ClusterError):
    """The node answered a request with an error."""


@dataclass(frozen=True)
class Contact:
    """Where a node is, and what it takes to get in."""

    host: str
    port: int
    credentials: Credentials | None = None
    tls: SSLContext | None = None
    address: str | None = None  # Of the addresses that `host` may stand for, the one to keep to.

    @classmethod
    def parse(cls, text: str, credentials: Credentials | None, ca: Path | None) -> "Contact":
        match = re.fullmatch(r"(?:([\w.-]+)|\[([\da-fA-F:.]+)\])(?::(\d{1,5}))?", text, re.ASCII)
        if not match or not 0 < (port := int(match[3] or DEFAULT_PORT)) < 65_536:
            raise UsageError(f"write the node as HOST, HOST:PORT or [IPv6]:PORT, not {text!r:.80}")
        return cls(match[1] or match[2], port, credentials, trusting(ca) if ca else None)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def request(opcode: Opcode, body: bytes, stream: int = 0) -> bytes:
    return HEADER.pack(wire.V4, 0, stream, opcode, len(body)) + body


def execution(prepared: bytes, values: Sequence[int | bytes], level: Consistency, stream: int) -> bytes:
    encoded = [value if isinstance(value, bytes) else wire.integer(value) for value in values]
    return request(Opcode.EXECUTE, wire.short_bytes(prepared) + write_parameters(level, encoded), stream)


class NodeConnection(asyncio.Protocol):
    """Hands each burst of answers to `on_answers`. The first error of any kind ends it, through `failure`."""

    transport: asyncio.Transport

    def __init__(self, contact: Contact) -> None:
        self.contact = contact
        self.on_answers: Callable[[list[Frame]], object] = lambda answers: None
        self.failure: asyncio.Future[ClusterError] = asyncio.get_running_loop().create_future()
        self._unread = b""

    @classmethod
    async def open(cls, contact: Contact) -> "NodeConnection":
        connection = cls(contact)
        try:
            async with asyncio.timeout(PATIENCE_S):
                await asyncio.get_running_loop().create_connection(
                    lambda: connection,
                    contact.address or contact.host,
                    contact.port,
                    ssl=contact.tls,
                    server_hostname=contact.host if contact.tls else None,
                )
        except (OSError, UnicodeError) as error:
            raise ConnectionLost(f"cannot connect to {contact}: {str(error) or 'no answer'}") from None
        try:
            await connection._start()
        except BaseException:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        self.transport.abort()

    async def query(self, cql: str) -> list[list[bytes | None]]:
        """Returns the rows, if the statement has any."""
        sent = wire.nullable_bytes(cql.encode()) + write_parameters(Consistency.ONE, [])
        body = _body(await self._ask(Opcode.QUERY, sent))
        if body.integer() != _ROWS:
            return []
        flags, columns = body.integer(), body.integer()
        if flags & ~1 != _NO_METADATA or columns < 1:
            raise ProtocolError("rows came in a form that was not asked for")
        return [[body.nullable_bytes() for _ in range(columns)] for _ in range(body.integer())]

    async def prepare(self, cql: str) -> bytes:
        body = _body(await self._ask(Opcode.PREPARE, wire.nullable_bytes(cql.encode())))
        body.integer()
        return body.short_bytes()

    async def _start(self) -> None:
        options = wire.short(1) + wire.string("CQL_VERSION") + wire.string("3.0.0")
        if (await self._ask(Opcode.STARTUP, options)).opcode == Opcode.AUTHENTICATE:
            if not (login := self.contact.credentials):
                raise UsageError(f"{self.contact} asks for a login; give --username and --password-file")
            token = f"\0{login.username}\0{login.password}".encode()
            await self._ask(Opcode.AUTH_RESPONSE, wire.nullable_bytes(token))

    async def _ask(self, opcode: Opcode, body: bytes) -> Frame:
        answers: list[Frame] = []
        answered = asyncio.Event()

        def hear(burst: list[Frame]) -> None:
            answers.extend(burst)
            answered.set()

        self.on_answers = hear
        self.send(request(opcode, body))
        await wait_for(answered, [self], PATIENCE_S)
        return answers[0]

    def send(self, frames: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(frames)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        hint = "" if self.contact.tls else "; if it speaks TLS, give --ca"
        self._fail(ConnectionLost(f"{self.contact} closed the connection{hint}"))

    def data_received(self, data: bytes) -> None:
        data = self._unread + data
        answers, start = [], 0
        while len(data) - start >= HEADER.size:
            version, flags, stream, opcode, length = HEADER.unpack_from(data, start)
            if version & ~wire.RESPONSE not in wire.VERSIONS or length > _LONGEST_ANSWER:
                return self._fail(ClusterError(f"{self.contact} does not speak CQL's native protocol"))
            if (end := start + HEADER.size + length) > len(data):
                break
            answer = Frame(flags, stream, opcode, data[start + HEADER.size : end])
            if opcode == Opcode.ERROR:
                return self._fail(_refusal(answer))
            answers.append(answer)
            start = end
        self._unread = data[start:]
        if answers:
            self.on_answers(answers)
        return None

    def _fail(self, error: ClusterError) -> None:
        if not self.failure.done():
            self.failure.set_result(error)
            self.close()


async def wait_for(event: asyncio.Event, connections: Sequence[NodeConnection], seconds: float) -> None:
    """Raises the error of a connection that fails first, or ClientTimeout."""
    waiting = asyncio.ensure_future(event.wait())
    failures = [connection.failure for connection in connections]
    try:
        endings: list[asyncio.Future[Any]] = [waiting, *failures]
        await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()
    if event.is_set():
        return
    for failure in failures:
        if failure.done():
            raise failure.result()
    raise ClientTimeout(f"{connections[0].contact} did not answer within {seconds:.0f}s")


def _refusal(answer: Frame) -> NodeRefusal:
    try:
        body = _body(answer)
        body.integer()
        return NodeRefusal(f"the node answered with an error: {body.string()!r:.300}")
    except ProtocolError:
        return NodeRefusal("the node answered with an error that cannot be read")


def _body(answer: Frame) -> Reader:
    body = Reader(answer.body)
    if answer.flags & wire.WARNING:
        for _ in range(body.short()):
            body.string()
    return body
