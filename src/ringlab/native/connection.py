"""One client's connection. A request passes through this file from top to bottom:

1. `data_received` gives the socket's bytes to flow control, whose codec cuts them into frames.
2. Flow control starts `_serve` for each frame, as soon as the node has room for it.
3. `_serve` gets the response from the dispatcher or, while the connection is opening, from the handshake.
4. `_send` encodes the response, and `_write` puts it on the socket.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ringlab.host.faults.kinds import CLIENT
from ringlab.host.faults.packets import Delivery, Route
from ringlab.model.errors import RequestError, ServerError
from ringlab.model.reports.node import ClientReport
from ringlab.native import responses, wire
from ringlab.native.admission import AdmissionControl
from ringlab.native.codec import FrameCodec
from ringlab.native.dispatcher import Dispatcher
from ringlab.native.flow_control import FlowControl
from ringlab.native.handshake import HANDSHAKE_OPCODES, Handshake
from ringlab.native.login import LOGIN_DEADLINE, LOGIN_FRAME_SIZE, Login
from ringlab.native.wire import Frame, Opcode, Reader, Refusal, Response
from ringlab.node.clients.links import Lost
from ringlab.node.node import Node

_WRITE_AT_ONCE_BYTES = 16 << 10
_TCP_TIMEOUT_S = 925.0  # By default, Linux sends unacknowledged data again for this long.


class Connection(asyncio.Protocol):
    """Serves the requests of one socket. Many may run at once; a stream id pairs each with its response."""

    def __init__(
        self,
        node: Node,
        transport: asyncio.Transport,
        address: str,
        connections: dict["Connection", None],
        admission: AdmissionControl,
        login: Login | None,
    ) -> None:
        self._node, self._host, self._transport = node, node.services.host, transport
        self._connections, self._admission, self._login = connections, admission, login
        self._max_frame_size = node.services.config.settings.native_transport_max_frame_size
        self._codec = FrameCodec(LOGIN_FRAME_SIZE if login else self._max_frame_size)
        self._handshake = Handshake(login, address)
        self._flow = FlowControl(
            self._host, transport, self._codec, self._handshake, admission, self._serve, self._refuse
        )
        self._login_deadline = self._host.clock.monotonic() + LOGIN_DEADLINE
        self._login_timer = login and self._host.call_later(LOGIN_DEADLINE, self._drop)
        self._dispatcher: Dispatcher | None = None  # Set when the handshake is done.
        self._outgoing: list[bytes] = []
        self._inbound = Route(CLIENT, self._host.name, self, _TCP_TIMEOUT_S)
        self._outbound = Route(self._host.name, CLIENT, self, _TCP_TIMEOUT_S)
        self._requests = 0
        self._port: int = transport.get_extra_info("peername")[1]
        connections[self] = None

    def report(self) -> ClientReport:
        handshake, cipher = self._handshake, self._transport.get_extra_info("cipher")
        return ClientReport(
            address=handshake.address,
            port=self._port,
            stage="ready" if handshake.ready else "authenticating" if handshake.started else "established",
            protocol_version=self._codec.decoder.version,
            options=handshake.options,
            username=handshake.user.name if handshake.user else None if self._login else "anonymous",
            keyspace=self._dispatcher.keyspace if self._dispatcher else None,
            requests=self._requests,
            cipher=cipher[:2] if cipher else None,
        )

    def data_received(self, data: bytes) -> None:
        if self._host.links.faulty:
            self._send_packets(self._inbound, self._flow.take, data)
        else:
            self._flow.take(data)

    def _send_packets(self, route: Route, deliver: Callable[[bytes], None], data: bytes) -> None:
        """Subjects the socket's bytes to the faults that lose packets."""

        def arrive(delivery: Delivery) -> None:
            if delivery != "delivered":
                self._transport.abort()
            elif not self._transport.is_closing():
                deliver(data)

        self._host.links.packets.send(route, arrive, len(data))

    async def _serve(self, request: Frame, weight: int) -> None:
        response, flow, links = None, self._flow, self._host.links
        try:
            if flow.client_is_slow:
                flow.postpone(request)  # Its response could be large, and would only pile up unread.
            elif links.faulty and links.is_cut(CLIENT, self._host.name):
                raise Lost(reset=False)
            elif self._dispatcher and request.opcode not in HANDSHAKE_OPCODES:
                response = await self._dispatcher.respond(request.opcode, request.flags, Reader(request.body))
            else:
                await self._negotiate(request)
        except Exception as error:
            response = self._error_response(error)
        self._requests += 1
        flow.finished(weight)
        if response is None:
            flow.resume()
        elif flow.in_flight or flow.throttled:
            self._send(request.stream, response)
        else:  # Fast path: no other response is coming that could share the write.
            self._outgoing.append(self._codec.encode(request.stream, response))
            self._write()

    async def _negotiate(self, request: Frame) -> None:
        """Answers one step of the handshake, and puts what it agreed into effect."""
        handshake, decoder = self._handshake, self._codec.decoder
        if self._login and request.opcode == Opcode.AUTH_RESPONSE:
            await self._login.wait_after_failure(handshake.address)
        if self._transport.is_closing():
            return
        with self._login_timer_held():
            response = await handshake.respond(request.opcode, Reader(request.body), decoder.version)
        self._send(request.stream, response)
        if request.opcode == Opcode.STARTUP:
            self._write()  # The answer to STARTUP is the last frame in the original framing.
            self._codec.use_agreed_framing(handshake.compressor)
        if handshake.ready and not self._dispatcher:
            self._dispatcher = Dispatcher(
                self._node, decoder.version, handshake.address, self._admission.pages, handshake.user
            )
            decoder.max_frame_size = self._max_frame_size

    @contextmanager
    def _login_timer_held(self) -> Iterator[None]:
        """Lets a client hear how its login ended, even if slow replicas take the check past the deadline."""
        if self._login_timer:
            self._login_timer.cancel()
        try:
            yield
        finally:
            if self._login_timer and not (self._handshake.ready or self._transport.is_closing()):
                left_s = self._login_deadline - self._host.clock.monotonic()
                self._login_timer = self._host.call_later(max(0, left_s), self._drop)

    def _drop(self) -> None:
        self._write()  # The answer to its last attempt may still be queued.
        self._transport.abort()

    def _error_response(self, error: Exception) -> Response | None:
        """Returns None if an injected fault lost the request or its response."""
        if isinstance(error, Lost):
            if error.reset:
                self._transport.abort()
            return None
        if not isinstance(error, RequestError):
            self._host.log.error("A request met a bug", exc_info=error)
            error = ServerError(f"ringlab has a bug; see `ringlab logs {self._host.name}`: {error!r}")
        return responses.error(error, self._codec.decoder.version)

    def _refuse(self, refusal: Refusal) -> None:
        self._send(refusal.stream, responses.error(refusal.error, self._codec.decoder.version))
        if refusal.fatal:
            self.close()

    def _send(self, stream: int, response: Response) -> None:
        """Queues a response, so that small ones which are ready together share one system call."""
        if not self._outgoing:
            self._host.call_soon(self._flush)
        self._outgoing.append(frame := self._codec.encode(stream, response))
        if len(frame) >= _WRITE_AT_ONCE_BYTES:
            self._write()

    def _flush(self) -> None:
        self._write()
        self._flow.resume()

    def _write(self) -> None:
        frames, self._outgoing, links = self._outgoing, [], self._host.links
        if not frames or self._transport.is_closing():
            return
        if not links.faulty:
            self._put(self._codec.join(frames))
        elif not links.is_cut(self._host.name, CLIENT):
            self._send_packets(self._outbound, self._put, self._codec.join(frames))

    def _put(self, data: bytes) -> None:
        self._transport.write(data)
        if self._flow.client_is_slow:
            self._flow.report_buffers()

    # The server calls these two.

    def push(self, event_type: str, body: bytes) -> None:
        if event_type in self._handshake.event_types:
            self._send(wire.EVENT_STREAM, Response(Opcode.EVENT, wire.string(event_type) + body))

    def close(self) -> None:
        self._write()
        self._transport.close()

    # asyncio calls these when the write buffer fills, when it drains, and when the socket closes.

    def pause_writing(self) -> None:
        self._flow.client_is_slow = True

    def resume_writing(self) -> None:
        self._flow.client_caught_up()

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.pop(self, None)
        self._flow.close()
        for route in self._inbound, self._outbound:
            self._host.links.packets.close(route)
        if self._login_timer:
            self._login_timer.cancel()
