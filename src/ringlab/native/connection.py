"""One client's connection: its framing and its pace."""

import asyncio
from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from ringlab.host.faults.kinds import CLIENT
from ringlab.model.errors import ProtocolError, RequestError, ServerError
from ringlab.native import responses, wire
from ringlab.native.admission import REQUEST_WEIGHT, SMALL_WEIGHT, AdmissionControl, overloaded, weight_of
from ringlab.native.compression import compress_body, decompress_body
from ringlab.native.dispatcher import Dispatcher
from ringlab.native.handshake import ABOUT_THE_CONNECTION, Handshake
from ringlab.native.login import LOGIN_DEADLINE, LOGIN_FRAME_SIZE, Login
from ringlab.native.segments import Segments
from ringlab.native.wire import Frame, FrameDecoder, Opcode, Reader, Refusal, Response
from ringlab.node.client_links import Lost
from ringlab.node.node import Node

_TURN = 8 << 20  # Having taken this weight of frames, a connection lets the others have a turn.
_WORTH_COMPRESSING = 512
_WORTH_A_WRITE = 16 << 10


class Connection(asyncio.Protocol):
    def __init__(
        self,
        node: Node,
        transport: asyncio.Transport,
        address: str,
        connections: set["Connection"],
        traffic: AdmissionControl,
        login: Login | None,
    ) -> None:
        self._node = node
        self._host = node.services.host
        self._settings = node.services.config.settings
        self._transport = transport
        self._address = address
        self._connections = connections
        self._traffic = traffic
        self._login = login
        self._handshake = Handshake(login, address)
        self._deadline = login and self._host.call_later(LOGIN_DEADLINE, transport.abort)
        self._frames = FrameDecoder(
            LOGIN_FRAME_SIZE if login else self._settings.native_transport_max_frame_size
        )
        self._segments: Segments | None = None
        self._compresses_bodies = False
        self._dispatcher: Dispatcher | None = None  # Once the handshake is done.
        self._waiting: Frame | None = None  # For room among the node's requests.
        self._put_back: deque[Frame] = deque()  # For the client to catch up with its responses.
        self._admitted: list[tuple[Frame, int]] = []  # Not started where they are admitted: that nests.
        self._outgoing: list[bytes] = []
        self._in_flight = 0
        self._turn = _TURN
        self._buffered = 0  # As `traffic` knows it.
        self._client_is_slow = False
        self._throttled = False
        connections.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)
        self._traffic.forget(self)
        if self._deadline:
            self._deadline.cancel()
        # Requests may outlive their connection, and must not keep its buffers alive.
        self._frames.clear()
        self._put_back.clear()
        self._segments = self._waiting = None

    def data_received(self, data: bytes) -> None:
        (self._segments or self._frames).feed(data)
        if not self._throttled:
            self._take_frames()
            self._start_admitted()

    def pause_writing(self) -> None:
        self._client_is_slow = True

    def resume_writing(self) -> None:
        self._client_is_slow = False
        self._report_buffers()
        self._unthrottle()

    def push(self, event_type: str, body: bytes) -> None:
        if event_type in self._handshake.event_types:
            self._send(wire.EVENT_STREAM, Response(Opcode.EVENT, wire.string(event_type) + body))

    def close(self) -> None:
        self._write()
        self._transport.close()

    def proceed(self) -> None:
        if self._waiting and self._admit(self._waiting):
            self._host.loop.call_soon(self._unthrottle)

    def shed(self) -> None:
        """A request can be refused. Responses cannot be taken back, so their connection goes."""
        self._buffered = 0
        stream = self._waiting.stream if self._waiting else self._frames.skip_unfinished()
        if stream is None or self._client_is_slow:
            self._host.log.warning("Dropped the client at %s, which does not keep up", self._address)
            self._transport.abort()
        else:
            self._waiting = None
            self._refuse(stream, overloaded("bytes in flight", "native_transport_max_buffered_data"))

    def _take_frames(self) -> None:
        for frame in self._arrivals():
            if isinstance(frame, Frame):
                self._admit(frame)
            else:
                self._turn -= SMALL_WEIGHT
                self._refuse(frame.stream, frame.error)
                if frame.fatal:
                    self.close()
                    break
            if self._turn <= 0 or self._is_busy():
                self._throttle()
                if self._turn <= 0:
                    self._turn = _TURN
                    self._host.loop.call_soon(self._unthrottle)
                break
        self._report_buffers()

    def _arrivals(self) -> Iterator[Frame | Refusal]:
        while self._put_back:
            yield self._put_back.popleft()
        if self._segments:
            yield from self._unwrapped(self._segments)
            return
        for frame in self._frames:
            yield (
                self._decompressed(frame)
                if isinstance(frame, Frame) and frame.flags & wire.COMPRESSED
                else frame
            )

    def _unwrapped(self, segments: Segments) -> Iterator[Frame | Refusal]:
        """One segment at a time, so that those which must wait stay compressed."""
        yield from self._frames
        try:
            while (payload := segments.take()) is not None:
                self._frames.feed(payload)
                yield from self._frames
        except ProtocolError as error:
            yield Refusal(0, error, fatal=True)

    def _decompressed(self, frame: Frame) -> Frame | Refusal:
        try:
            if not self._compresses_bodies:
                raise ProtocolError("Received compressed frame, but no compression was agreed")
            return replace(frame, body=decompress_body(frame.body, self._frames.max_frame_size))
        except RequestError as error:
            return Refusal(frame.stream, error, fatal=False)

    def _admit(self, request: Frame) -> bool:
        """Run it, refuse it, or keep it waiting. Whether it runs."""
        weight = weight_of(request) if self._dispatcher else REQUEST_WEIGHT
        alone, self._waiting = not self._in_flight, None
        self._turn -= weight
        if self._traffic.admit(weight, alone):
            self._in_flight += 1
            if not self._admitted:
                self._host.loop.call_soon(self._start_admitted)
            self._admitted.append((request, weight))
            return True
        throws = self._handshake.throws_on_overload or self._settings.native_transport_throw_on_overload
        if throws or (alone and weight <= SMALL_WEIGHT):
            self._refuse(request.stream, self._traffic.refusal())
        else:
            self._waiting = request
            self._traffic.enqueue(self)
        return False

    def _is_busy(self) -> bool:
        """Until the handshake is done, each request may change how the next is read."""
        most = self._traffic.share if self._dispatcher else 1
        return self._client_is_slow or self._in_flight >= most or self._waiting is not None

    def _throttle(self) -> None:
        self._throttled = True
        self._transport.pause_reading()

    def _unthrottle(self) -> None:
        if self._throttled and not self._is_busy() and not self._transport.is_closing():
            self._throttled = False
            self._take_frames()
            if not self._throttled and not self._transport.is_closing():
                self._transport.resume_reading()

    def _report_buffers(self) -> None:
        size = self._frames.buffered
        if self._segments:
            size += self._segments.buffered
        if self._waiting:
            size += len(self._waiting.body)
        if self._client_is_slow:
            size += self._transport.get_write_buffer_size() + sum(map(weight_of, self._put_back))
        if size or self._buffered:
            self._buffered = size
            self._traffic.buffer(self, size)

    def _start_admitted(self) -> None:
        admitted, self._admitted = self._admitted, []
        for request, weight in admitted:
            self._host.drive(self._serve(request, weight))

    async def _serve(self, request: Frame, weight: int) -> None:
        response, links = None, self._host.links
        try:
            if self._client_is_slow:
                self._postpone(request)  # A small request can have a large answer.
            elif links.faulty and links.is_cut(CLIENT, self._host.name):
                raise Lost(reset=False)
            elif self._dispatcher and request.opcode not in ABOUT_THE_CONNECTION:
                response = await self._dispatcher.respond(request.opcode, request.flags, Reader(request.body))
            else:
                await self._negotiate(request)
        except Exception as error:
            response = self._answer_to(error)
        self._in_flight -= 1
        self._traffic.release(weight)
        if response is None:
            self._unthrottle()
        elif self._in_flight or self._throttled:
            self._send(request.stream, response)
        else:  # There is no other to wait for.
            self._outgoing.append(self._framed(request.stream, response))
            self._write()

    def _postpone(self, request: Frame) -> None:
        if not self._transport.is_closing():
            self._put_back.append(request)
            self._throttle()
            self._report_buffers()

    def _answer_to(self, error: Exception) -> Response | None:
        if isinstance(error, Lost):
            if error.reset:
                self._transport.abort()
            return None
        if not isinstance(error, RequestError):
            self._host.log.error("A request met a bug", exc_info=error)
            error = ServerError(f"ringlab has a bug; see `ringlab logs {self._host.name}`: {error!r}")
        return responses.error(error, self._frames.version)

    async def _negotiate(self, request: Frame) -> None:
        handshake, version = self._handshake, self._frames.version
        if self._login and request.opcode == Opcode.AUTH_RESPONSE:
            await self._login.turn(self._address)
        if self._transport.is_closing():
            return
        self._send(request.stream, handshake.respond(request.opcode, Reader(request.body)))
        if request.opcode == Opcode.STARTUP:
            self._write()  # The answer to STARTUP is the last frame to go bare.
            if version >= wire.V5:
                self._segments = Segments(handshake.compressed)
            else:
                self._compresses_bodies = handshake.compressed
        if handshake.ready and not self._dispatcher:
            self._dispatcher = Dispatcher(self._node, version, self._address, self._traffic.pages)
            self._frames.max_frame_size = self._settings.native_transport_max_frame_size
            if self._deadline:
                self._deadline.cancel()

    def _refuse(self, stream: int, error: RequestError) -> None:
        self._send(stream, responses.error(error, self._frames.version))

    def _send(self, stream: int, response: Response) -> None:
        """Small responses that are ready together share one write."""
        if not self._outgoing:
            self._host.loop.call_soon(self._flush)
        self._outgoing.append(framed := self._framed(stream, response))
        if len(framed) >= _WORTH_A_WRITE:
            self._write()

    def _framed(self, stream: int, response: Response) -> bytes:
        if self._compresses_bodies and len(response.body) >= _WORTH_COMPRESSING:
            compressed = compress_body(response.body)
            response = Response(response.opcode, compressed, response.flags | wire.COMPRESSED)
        return wire.frame(self._frames.version, stream, response)

    def _flush(self) -> None:
        self._write()
        self._unthrottle()

    def _write(self) -> None:
        frames, self._outgoing, links = self._outgoing, [], self._host.links
        is_cut = links.faulty and links.is_cut(self._host.name, CLIENT)
        if frames and not is_cut and not self._transport.is_closing():
            self._transport.write(b"".join(self._segments.wrap(frames) if self._segments else frames))
            if self._client_is_slow:
                self._report_buffers()
