"""One client's connection: its opening, its framing and its pace."""

import asyncio
from collections.abc import Iterator
from typing import cast

from ringlab.host.faults import CLIENT
from ringlab.model.errors import ProtocolError, RequestError, ServerError
from ringlab.native import responses, wire
from ringlab.native.compression import compress_body, decompress_body
from ringlab.native.dispatcher import Dispatcher
from ringlab.native.login import AUTHENTICATOR, LOGIN_DEADLINE, LOGIN_FRAME_SIZE, Login
from ringlab.native.segments import Segments
from ringlab.native.wire import Frame, FrameDecoder, Opcode, Reader, Refusal, Response
from ringlab.node.client_links import Lost
from ringlab.node.node import Node

_SUPPORTED = {
    "CQL_VERSION": ["3.4.7"],
    "COMPRESSION": ["lz4"],
    "PROTOCOL_VERSIONS": [*wire.VERSIONS.values()],
}
_EVENT_TYPES = ("TOPOLOGY_CHANGE", "STATUS_CHANGE", "SCHEMA_CHANGE")
_ABOUT_THE_CONNECTION = (Opcode.OPTIONS, Opcode.STARTUP, Opcode.AUTH_RESPONSE, Opcode.REGISTER)
_IN_FLIGHT = 1_024  # Further requests wait in the socket.
_WORTH_COMPRESSING = 512


class Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, node: Node, connections: set["Connection"], login: Login | None) -> None:
        self._node = node
        self._host = node.services.host
        self._connections = connections
        self._max_frame_size = node.services.config.settings.native_transport_max_frame_size
        self._login = login
        self._frames = FrameDecoder(LOGIN_FRAME_SIZE if login else self._max_frame_size)
        self._dispatcher: Dispatcher | None = None  # Once the client is let in.
        # STARTUP decides these three.
        self._started = False
        self._segments: Segments | None = None
        self._compresses_bodies = False
        self._event_types: set[str] = set()
        self._outgoing: list[bytes] = []
        self._in_flight = 0
        self._client_is_slow = False
        self._throttled = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        if self._login:
            self._host.call_later(LOGIN_DEADLINE, self._drop_if_stranger)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)

    def data_received(self, data: bytes) -> None:
        (self._segments or self._frames).feed(data)
        self._take_frames()

    def pause_writing(self) -> None:
        self._client_is_slow = True

    def resume_writing(self) -> None:
        self._client_is_slow = False
        self._unthrottle()

    def push(self, event_type: str, body: bytes) -> None:
        if event_type in self._event_types:
            self._send(wire.EVENT_STREAM, Response(Opcode.EVENT, wire.string(event_type) + body))

    def close(self) -> None:
        self._write()
        self._transport.close()

    def _drop_if_stranger(self) -> None:
        if not self._dispatcher:
            self._transport.abort()

    def _take_frames(self) -> None:
        for frame in self._unwrapped(self._segments) if self._segments else self._frames:
            if isinstance(frame, Refusal):
                self._send(frame.stream, responses.error(frame.error, self._frames.version))
                if frame.fatal:
                    self.close()
                    return
                continue
            self._in_flight += 1
            self._host.spawn(self._serve(frame))
            if self._is_busy():
                self._throttled = True
                self._transport.pause_reading()
                return

    def _unwrapped(self, segments: Segments) -> Iterator[Frame | Refusal]:
        """One segment at a time, so that those which must wait stay compressed."""
        yield from self._frames
        try:
            while (payload := segments.take()) is not None:
                self._frames.feed(payload)
                yield from self._frames
        except ProtocolError as error:
            yield Refusal(0, error, fatal=True)

    def _is_busy(self) -> bool:
        return self._client_is_slow or self._in_flight >= (_IN_FLIGHT if self._dispatcher else 1)

    def _unthrottle(self) -> None:
        if self._throttled and not self._is_busy() and not self._transport.is_closing():
            self._throttled = False
            self._transport.resume_reading()
            self._take_frames()

    async def _serve(self, request: Frame) -> None:
        response = None
        try:
            if self._host.links.is_cut(CLIENT, self._host.name):
                raise Lost(reset=False)
            body = self._body(request)
            if self._dispatcher and request.opcode not in _ABOUT_THE_CONNECTION:
                response = await self._dispatcher.respond(request.opcode, request.flags, body)
            else:
                await self._negotiate(request, body)
        except Lost as lost:
            if lost.reset:
                self._transport.abort()
        except RequestError as error:
            response = responses.error(error, self._frames.version)
        except Exception as error:
            self._host.log.exception("A request met a bug")
            bug = ServerError(f"ringlab has a bug; see `ringlab logs {self._host.name}`: {error!r}")
            response = responses.error(bug, self._frames.version)
        self._in_flight -= 1
        if response:
            self._send(request.stream, response)
        else:
            self._unthrottle()

    def _body(self, request: Frame) -> Reader:
        if not request.flags & wire.COMPRESSED or self._segments:
            return Reader(request.body)
        if not self._compresses_bodies:
            raise ProtocolError("Received compressed frame, but no compression was agreed")
        return Reader(decompress_body(request.body, self._frames.max_frame_size))

    async def _negotiate(self, request: Frame, body: Reader) -> None:
        match request.opcode:
            case Opcode.OPTIONS:
                self._send(request.stream, Response(Opcode.SUPPORTED, wire.string_multimap(_SUPPORTED)))
            case Opcode.STARTUP if not self._started:
                self._start(request.stream, {body.string(): body.string() for _ in range(body.short())})
            case Opcode.REGISTER if self._dispatcher:
                self._register([body.string() for _ in range(body.short())])
                self._send(request.stream, Response(Opcode.READY))
            case Opcode.AUTH_RESPONSE if self._login and self._started and not self._dispatcher:
                await self._log_in(self._login, request.stream, body.nullable_bytes() or b"")
            case _:
                name = next((known.name for known in Opcode if known == request.opcode), request.opcode)
                if self._dispatcher:
                    raise ProtocolError(f"Unexpected message {name}, the connection is already initialized")
                expected = "SASL_RESPONSE" if self._started else "STARTUP or OPTIONS"
                raise ProtocolError(f"Unexpected message {name}, expecting {expected}")

    def _start(self, stream: int, options: dict[str, str]) -> None:
        if "CQL_VERSION" not in options:
            raise ProtocolError("Missing value CQL_VERSION in STARTUP message")
        compressed = "COMPRESSION" in options
        if compressed and options["COMPRESSION"].lower() != "lz4":
            raise ProtocolError(f"ringlab does not support {options['COMPRESSION']} compression; use lz4")
        self._started = True
        if self._login:
            self._send(stream, Response(Opcode.AUTHENTICATE, wire.string(AUTHENTICATOR)))
        else:
            self._let_in(stream, Response(Opcode.READY))
        self._write()  # The answer to STARTUP is the last frame to go bare.
        if self._frames.version >= wire.V5:
            self._segments = Segments(compressed)
        else:
            self._compresses_bodies = compressed

    async def _log_in(self, login: Login, stream: int, token: bytes) -> None:
        await login.turn(self._address())
        login.check(self._address(), token)
        self._let_in(stream, Response(Opcode.AUTH_SUCCESS, wire.nullable_bytes(None)))

    def _let_in(self, stream: int, welcome: Response) -> None:
        self._dispatcher = Dispatcher(self._node, self._frames.version, self._address())
        self._frames.max_frame_size = self._max_frame_size
        self._send(stream, welcome)

    def _address(self) -> str:
        peer = None if self._transport.is_closing() else self._transport.get_extra_info("peername")
        if peer is None:
            raise Lost(reset=True)  # The client is gone already.
        return str(peer[0])

    def _register(self, event_types: list[str]) -> None:
        for event_type in event_types:
            if event_type not in _EVENT_TYPES:
                raise ProtocolError(f"Invalid value '{event_type}' for Type")
        self._event_types.update(event_types)

    def _send(self, stream: int, response: Response) -> None:
        """Responses that are ready together share one write."""
        opcode, body, flags = response
        if self._compresses_bodies and len(body) >= _WORTH_COMPRESSING:
            body, flags = compress_body(body), flags | wire.COMPRESSED
        if not self._outgoing:
            self._host.loop.call_soon(self._flush)
        header = wire.HEADER.pack(wire.RESPONSE | self._frames.version, flags, stream, opcode, len(body))
        self._outgoing.append(header + body)

    def _flush(self) -> None:
        self._write()
        self._unthrottle()

    def _write(self) -> None:
        frames, self._outgoing = self._outgoing, []
        if not self._transport.is_closing() and not self._host.links.is_cut(self._host.name, CLIENT):
            self._transport.write(b"".join(self._segments.wrap(frames) if self._segments else frames))
