"""One client's connection."""

import asyncio
from functools import partial
from typing import cast

from ringlab.host.faults import CLIENT
from ringlab.model.errors import InvalidRequest, ProtocolError, RequestError, ServerError, Unsupported
from ringlab.model.results import KeyspaceSet
from ringlab.native import responses, wire
from ringlab.native.requests import read_options
from ringlab.native.wire import Frame, FrameDecoder, Opcode, Reader, Refusal
from ringlab.node.client_links import Lost, over_link
from ringlab.node.node import Node
from ringlab.node.statements import Statement

TRACE_KEY = "ringlab-trace"  # In a custom payload: a number for the request's events to carry.

_SUPPORTED = {"CQL_VERSION": ["3.4.7"], "COMPRESSION": [], "PROTOCOL_VERSIONS": ["4/v4"]}
_EVENT_TYPES = ("TOPOLOGY_CHANGE", "STATUS_CHANGE", "SCHEMA_CHANGE")
_IN_FLIGHT = 1_024  # Further requests wait in the socket.


class Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, node: Node, connections: set["Connection"]) -> None:
        self._node = node
        self._host = node.services.host
        self._connections = connections
        self._frames = FrameDecoder(node.services.config.settings.native_transport_max_frame_size)
        self._started = False
        self._keyspace: str | None = None
        self._event_types: set[str] = set()
        self._outgoing: list[bytes] = []
        self._in_flight = 0
        self._client_is_slow = False
        self._throttled = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)

    def data_received(self, data: bytes) -> None:
        self._frames.feed(data)
        self._take_frames()

    def pause_writing(self) -> None:
        self._client_is_slow = True

    def resume_writing(self) -> None:
        self._client_is_slow = False
        self._unthrottle()

    def push(self, event_type: str, body: bytes) -> None:
        if event_type in self._event_types:
            self._send(wire.frame(wire.EVENT_STREAM, Opcode.EVENT, wire.string(event_type) + body))

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _take_frames(self) -> None:
        for frame in self._frames:
            if isinstance(frame, Refusal):
                self._send(wire.frame(frame.stream, Opcode.ERROR, responses.error(frame.error)))
                if frame.fatal:
                    self.close()
                continue
            self._in_flight += 1
            self._host.spawn(self._serve(frame))
            if self._is_busy():
                self._throttled = True
                self._transport.pause_reading()
                return

    def _is_busy(self) -> bool:
        return self._client_is_slow or self._in_flight >= _IN_FLIGHT

    def _unthrottle(self) -> None:
        if self._throttled and not self._is_busy() and not self._transport.is_closing():
            self._throttled = False
            self._transport.resume_reading()
            self._take_frames()

    async def _serve(self, request: Frame) -> None:
        try:
            response = await self._respond(request)
        except Lost as lost:
            response = b""
            if lost.reset:
                self._transport.abort()
        except RequestError as error:
            response = wire.frame(request.stream, Opcode.ERROR, responses.error(error))
        except Exception as error:
            self._host.log.exception("A request met a bug")
            bug = ServerError(f"ringlab has a bug; see `ringlab logs {self._host.name}`: {error!r}")
            response = wire.frame(request.stream, Opcode.ERROR, responses.error(bug))
        self._in_flight -= 1
        self._send(response)

    async def _respond(self, request: Frame) -> bytes:
        if self._host.links.is_cut(CLIENT, self._host.name):
            raise Lost(reset=False)
        body, stream, statements = _body(request), request.stream, self._node.statements
        match request.opcode:
            case Opcode.OPTIONS:
                return wire.frame(stream, Opcode.SUPPORTED, wire.string_multimap(_SUPPORTED))
            case Opcode.STARTUP:
                self._start({body.string(): body.string() for _ in range(body.short())})
                return wire.frame(stream, Opcode.READY)
            case _ if not self._started:
                raise ProtocolError("Unexpected message, expecting STARTUP or OPTIONS")
            case Opcode.EXECUTE:
                return await self._execute(request, statements.prepared(body.short_bytes()), body)
            case Opcode.QUERY:
                return await self._execute(
                    request, statements.parse(body.long_string(), self._keyspace), body
                )
            case Opcode.PREPARE:
                statement = statements.prepare(body.long_string(), self._keyspace)
                return wire.frame(stream, Opcode.RESULT, responses.prepared(statement))
            case Opcode.REGISTER:
                self._register([body.string() for _ in range(body.short())])
                return wire.frame(stream, Opcode.READY)
            case Opcode.BATCH:
                raise Unsupported("batches")
        raise ProtocolError(f"Unknown opcode {request.opcode}")

    def _start(self, options: dict[str, str]) -> None:
        if self._started:
            raise ProtocolError("Unexpected message STARTUP, the connection is already initialized")
        if "CQL_VERSION" not in options:
            raise ProtocolError("Missing value CQL_VERSION in STARTUP message")
        if "COMPRESSION" in options:
            raise ProtocolError(f"ringlab does not support {options['COMPRESSION']} compression")
        self._started = True

    def _register(self, event_types: list[str]) -> None:
        for event_type in event_types:
            if event_type not in _EVENT_TYPES:
                raise ProtocolError(f"Invalid value '{event_type}' for Type")
        self._event_types.update(event_types)

    async def _execute(self, request: Frame, statement: Statement, body: Reader) -> bytes:
        options, skip_metadata = read_options(body, statement.plan)
        options.trace = int.from_bytes((body.payload.get(TRACE_KEY) or b"")[:8])
        if len(options.values) != (markers := len(statement.plan.variables)):
            counts = f"there were {markers} markers(?) in CQL but {len(options.values)} bound variables"
            raise InvalidRequest(
                counts if request.opcode == Opcode.EXECUTE else "Invalid amount of bind variables"
            )
        result = await over_link(
            self._node.services,
            statement,
            options.trace,
            partial(self._node.coordinator.execute, statement, options),
        )
        if isinstance(result, KeyspaceSet):
            self._keyspace = result.keyspace
        return wire.frame(
            request.stream, Opcode.RESULT, responses.result(result, skip_metadata), result.warnings
        )

    def _send(self, frame: bytes) -> None:
        """Responses that are ready together share one write."""
        if not self._outgoing:
            self._host.loop.call_soon(self._flush)
        self._outgoing.append(frame)

    def _flush(self) -> None:
        frames, self._outgoing = self._outgoing, []
        if not self._transport.is_closing() and not self._host.links.is_cut(self._host.name, CLIENT):
            self._transport.write(b"".join(frames))
        self._unthrottle()


def _body(request: Frame) -> Reader:
    if request.flags & wire.COMPRESSED:
        raise ProtocolError("Received compressed frame, but no compression was agreed")
    if request.flags & wire.TRACED:
        raise Unsupported("query tracing")
    body = Reader(request.body)
    if request.flags & wire.CUSTOM_PAYLOAD:
        body.payload = {body.string(): body.nullable_bytes() for _ in range(body.short())}
    return body
