"""Decides when one connection's requests may start, and refuses those that have waited too long.

A connection is throttled when the node has no room for its next request, when it already runs its share of
the node's requests, or when its client is not reading the responses. Its socket is still read for a while, to
learn when each request arrived. After that, TCP slows the client down.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterator

from ringlab.host.host import Host
from ringlab.model.errors import Overloaded
from ringlab.native.admission import REQUEST_WEIGHT, SMALL_WEIGHT, AdmissionControl, overloaded, weight_of
from ringlab.native.codec import FrameCodec
from ringlab.native.handshake import Handshake
from ringlab.native.wire import Frame, Refusal

_TURN_WEIGHT = 8 << 20  # After this weight of requests, a connection lets the event loop serve the others.
_BACKLOG_BYTES = 256 << 10  # A throttled connection is read until this much is waiting.
_CHUNK_OVERHEAD = 128  # The bytes that it takes to keep one chunk of the backlog, apart from its data.


class FlowControl:
    """Takes requests from a codec and passes each to `serve`, in a task of its own, or to `refuse`."""

    def __init__(
        self,
        host: Host,
        transport: asyncio.Transport,
        codec: FrameCodec,
        handshake: Handshake,
        admission: AdmissionControl,
        serve: Callable[[Frame, int], Coroutine[object, object, None]],
        refuse: Callable[[Refusal], None],
    ) -> None:
        self._host, self._transport, self._codec = host, transport, codec
        self._handshake, self._admission = handshake, admission
        self._serve, self._refuse = serve, refuse
        self.in_flight = 0
        self.throttled = False
        self.client_is_slow = False  # Unread responses have filled the socket's write buffer.
        self._waiting: Frame | None = None  # The request that the node has no room for yet.
        self._postponed: deque[Frame] = deque()  # Requests that wait for a slow client to catch up.
        self._turn_left = _TURN_WEIGHT
        self._reported_bytes = 0
        self._backlog: deque[tuple[float, bytes]] = deque()  # What arrived while throttled, and when.
        self._backlog_bytes = 0
        self._arrived_at = 0.0  # When the bytes that the codec holds arrived, on the monotonic clock.
        self._caught_up_at = 0.0  # Waiting for a slow client does not count toward a request's timeout.

    def take(self, data: bytes) -> None:
        """Accepts bytes from the socket."""
        if self.throttled:
            self._backlog.append((self._host.clock.monotonic(), data))
            self._backlog_bytes += len(data) + _CHUNK_OVERHEAD
            self._throttle()
            self.report_buffers()
        else:
            self._arrived_at = self._host.clock.monotonic()
            self._codec.feed(data)
            self._start_requests(self._codec.frames())

    def client_caught_up(self) -> None:
        self.client_is_slow, self._caught_up_at = False, self._host.clock.monotonic()
        self.report_buffers()
        self.resume()

    def _start_requests(self, frames: Iterator[Frame | Refusal]) -> None:
        """Starts the requests that have arrived, until none is left or the connection must be throttled."""
        for frame in frames:
            if isinstance(frame, Frame):
                self._admit(frame)
            else:
                self._turn_left -= SMALL_WEIGHT
                self._refuse(frame)
                if frame.fatal:
                    break
            if self._turn_left <= 0 or self._is_busy():
                self._throttle()
                if self._turn_left <= 0:
                    self._turn_left = _TURN_WEIGHT
                    self._host.call_soon(self.resume)
                break
        self.report_buffers()

    def finished(self, weight: int) -> None:
        self.in_flight -= 1
        self._admission.release(weight)

    def postpone(self, request: Frame) -> None:
        """Keeps an admitted request for later, when it will be admitted again."""
        if not self._transport.is_closing():
            self._postponed.append(request)
            self._throttle()
            self.report_buffers()

    def resume(self) -> None:
        """Ends the throttling, unless there is still a reason for it."""
        if self.throttled and not self._is_busy() and not self._transport.is_closing():
            self.throttled = False
            self._start_requests(self._queued())
            if not self.throttled and not self._transport.is_closing():
                self._transport.resume_reading()

    def retry_admission(self) -> None:
        if self._waiting:
            self._admit(self._waiting)
            if self._waiting is None:
                self._host.call_soon(self.resume)

    def drop_for_overload(self) -> None:
        """Refuses the buffered request or, since responses cannot be taken back, drops the connection."""
        self._reported_bytes = 0
        stream = self._waiting.stream if self._waiting else self._codec.decoder.skip_unfinished()
        if stream is None or self.client_is_slow:
            self._host.log.warning(
                "Dropped the client at %s, which does not keep up", self._handshake.address
            )
            self._transport.abort()
        else:
            self._waiting = None
            error = overloaded("bytes in flight", "native_transport_max_buffered_data")
            self._refuse(Refusal(stream, error, fatal=False))

    def report_buffers(self) -> None:
        """Tells admission control how many bytes this connection holds outside of running requests."""
        size = self._codec.buffered + self._backlog_bytes
        if self._waiting:
            size += len(self._waiting.body)
        if self.client_is_slow:
            size += self._transport.get_write_buffer_size() + sum(map(weight_of, self._postponed))
        if size or self._reported_bytes:
            self._reported_bytes = size
            self._admission.set_buffered(self, size)

    def close(self) -> None:
        """Frees the buffers, which running requests would otherwise keep alive after the connection ends."""
        self._admission.forget(self)
        self._codec.clear()
        self._postponed.clear()
        self._backlog.clear()
        self._backlog_bytes = 0
        self._waiting = None

    def _queued(self) -> Iterator[Frame | Refusal]:
        while self._postponed:
            yield self._postponed.popleft()
        yield from self._codec.frames()
        while self._backlog:
            self._arrived_at, data = self._backlog.popleft()
            self._backlog_bytes -= len(data) + _CHUNK_OVERHEAD
            self._codec.feed(data)
            yield from self._codec.frames()

    def _admit(self, request: Frame) -> None:
        """Starts the request, refuses it, or keeps it waiting."""
        weight = weight_of(request) if self._handshake.ready else REQUEST_WEIGHT
        alone, self._waiting = not self.in_flight, None
        self._turn_left -= weight
        waited = self._host.clock.monotonic() - max(self._arrived_at, self._caught_up_at)
        if waited > self._admission.longest_wait:
            error = Overloaded("Query timed out before it could start")
            self._refuse(Refusal(request.stream, error, fatal=False))
            return
        if self._admission.admit(weight, alone):
            self.in_flight += 1
            self._host.spawn(self._serve(request, weight))
            return
        throws = self._handshake.throws_on_overload or self._admission.throws_on_overload
        # A small request from an idle connection gets here only if even the spare places are taken.
        if throws or (alone and weight <= SMALL_WEIGHT):
            self._refuse(Refusal(request.stream, self._admission.refusal(), fatal=False))
        else:
            self._waiting = request
            self._admission.enqueue(self)

    def _is_busy(self) -> bool:
        # The handshake runs one request at a time, because each may change how the next is decoded.
        limit = self._admission.max_per_connection if self._handshake.ready else 1
        return self.client_is_slow or self.in_flight >= limit or self._waiting is not None

    def _throttle(self) -> None:
        self.throttled = True
        if self.client_is_slow or not self._handshake.ready or self._backlog_bytes >= _BACKLOG_BYTES:
            self._transport.pause_reading()
