"""Version 5's outer layer: checksummed segments, each with several whole frames or a slice of one.

A segment is a header, its CRC-24, the payload and its CRC-32, all little-endian. The header has 17 bits for
the payload's length, under LZ4 17 more for its original length, and then a bit for "self-contained".
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from zlib import crc32

from ringlab.model.errors import ProtocolError
from ringlab.native.compression import compress, decompress

_LENGTH_BITS = 17
_MAX_LENGTH = (1 << _LENGTH_BITS) - 1
# Outgoing payloads are always compressed, even if they grow, because the Python driver miscounts an
# uncompressed segment on an LZ4 connection. This limit leaves room for the growth.
_MAX_OUTGOING_BYTES = _MAX_LENGTH - 1_024
_CRC32_START = crc32(bytes.fromhex("fa2d55ca"))


class Segments:
    """Unwraps the segments that arrive on one connection, and wraps the frames that leave."""

    def __init__(self, compressed: bool) -> None:
        self._compressed = compressed
        self._header_size = 5 if compressed else 3
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    @property
    def buffered(self) -> int:
        return len(self._buffer)

    def take(self) -> bytes | None:
        """Returns the next payload, or None if it is incomplete. A ProtocolError ends the connection."""
        buffer, start = self._buffer, self._header_size + 3
        if len(buffer) < start:
            return None
        header = bytes(buffer[: self._header_size])
        if buffer[self._header_size : start] != _crc24(header):
            raise ProtocolError("CRC mismatch in the header of a segment")
        fields = int.from_bytes(header, "little")
        end = start + (fields & _MAX_LENGTH)
        if len(buffer) < end + 4:
            return None
        payload = bytes(buffer[start:end])
        if buffer[end : end + 4] != _crc32(payload):
            raise ProtocolError("CRC mismatch in the payload of a segment")
        del buffer[: end + 4]
        original_size = fields >> _LENGTH_BITS & _MAX_LENGTH if self._compressed else 0
        return decompress(payload, original_size) if original_size else payload

    def wrap(self, frames: Iterable[bytes]) -> Iterator[bytes]:
        """Packs small frames together, and splits a frame that is too large for one segment."""
        together = bytearray()
        for frame in frames:
            if together and len(together) + len(frame) > _MAX_OUTGOING_BYTES:
                yield self._segment(bytes(together), self_contained=True)
                together.clear()
            if len(frame) <= _MAX_OUTGOING_BYTES:
                together += frame
                continue
            for start in range(0, len(frame), _MAX_OUTGOING_BYTES):
                yield self._segment(frame[start : start + _MAX_OUTGOING_BYTES], self_contained=False)
        if together:
            yield self._segment(bytes(together), self_contained=True)

    def _segment(self, payload: bytes, self_contained: bool) -> bytes:
        fields = self_contained << _LENGTH_BITS | len(payload)
        if self._compressed:
            payload = compress(payload)
            fields = fields << _LENGTH_BITS | len(payload)
        header = fields.to_bytes(self._header_size, "little")
        return b"".join((header, _crc24(header), payload, _crc32(payload)))


@lru_cache(maxsize=2_048)
def _crc24(header: bytes) -> bytes:
    crc = 0x875060
    for byte in header:
        crc ^= byte << 16
        for _ in range(8):
            crc <<= 1
            if crc & 1 << 24:
                crc ^= 0x1974F0B
    return crc.to_bytes(3, "little")


def _crc32(payload: bytes) -> bytes:
    return crc32(payload, _CRC32_START).to_bytes(4, "little")
