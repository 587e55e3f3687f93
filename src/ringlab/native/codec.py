"""Turns one connection's bytes into frames and its responses into bytes. Nothing here does I/O.

The caller feeds in whatever the socket gave and iterates over the frames that are complete. The framing
changes once, after STARTUP: version 5 begins to wrap frames in segments, and earlier versions may begin to
compress their bodies.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from ringlab.model.errors import ProtocolError, RequestError
from ringlab.native import wire
from ringlab.native.compression import Compressor
from ringlab.native.segments import Segments
from ringlab.native.wire import Frame, FrameDecoder, Refusal, Response

_MIN_COMPRESSED_BYTES = 512  # A smaller body is not worth compressing.


class FrameCodec:
    """Adds compression and segments, once they are agreed, to a decoder of plain frames."""

    def __init__(self, max_frame_size: int) -> None:
        self.decoder = FrameDecoder(max_frame_size)
        self._segments: Segments | None = None
        self._body_compressor: Compressor | None = None

    def feed(self, data: bytes) -> None:
        (self._segments or self.decoder).feed(data)

    def frames(self) -> Iterator[Frame | Refusal]:
        """Yields the complete frames. The caller may stop early: the rest stay buffered for the next call."""
        for frame in self.decoder:
            if isinstance(frame, Frame) and frame.flags & wire.COMPRESSED and not self._segments:
                frame = self._decompressed(frame)
            yield frame
        try:
            # Segments are opened one at a time, so that requests which have to wait stay compressed.
            while self._segments and (payload := self._segments.take()) is not None:
                self.decoder.feed(payload)
                yield from self.decoder
        except ProtocolError as error:
            yield Refusal(0, error, fatal=True)

    def encode(self, stream: int, response: Response) -> bytes:
        """Returns the frame of one response. Frames go through `join` on their way to the socket."""
        if self._body_compressor and len(response.body) >= _MIN_COMPRESSED_BYTES:
            compressed = self._body_compressor.compress(response.body)
            response = Response(response.opcode, compressed, response.flags | wire.COMPRESSED)
        return wire.frame(self.decoder.version, stream, response)

    def join(self, frames: list[bytes]) -> bytes:
        return b"".join(self._segments.wrap(frames) if self._segments else frames)

    def use_agreed_framing(self, compressor: Compressor | None) -> None:
        if self.decoder.version >= wire.V5:
            self._segments = Segments(compressed=compressor is not None)
        else:
            self._body_compressor = compressor

    @property
    def buffered(self) -> int:
        """The number of bytes that were fed in and have not yet come out as frames."""
        return self.decoder.buffered + (self._segments.buffered if self._segments else 0)

    def clear(self) -> None:
        self.decoder.clear()
        self._segments = None

    def _decompressed(self, frame: Frame) -> Frame | Refusal:
        try:
            if not self._body_compressor:
                raise ProtocolError("Received compressed frame, but no compression was agreed")
            return replace(
                frame, body=self._body_compressor.decompress(frame.body, self.decoder.max_frame_size)
            )
        except RequestError as error:
            return Refusal(frame.stream, error, fatal=False)
