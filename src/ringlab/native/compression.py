"""Versions 3 and 4 compress each frame's body with LZ4 or Snappy, and version 5 each segment with LZ4."""

from collections.abc import Callable
from typing import NamedTuple

import lz4.block

from ringlab.model.errors import ProtocolError
from ringlab.native.wire import too_big

_SIZE_BYTES = 4


class Compressor(NamedTuple):
    """An algorithm, as it applies to the body of a frame."""

    compress: Callable[[bytes], bytes]
    decompress: Callable[[bytes, int], bytes]  # The number is the largest size that a body may have.


def compress(data: bytes) -> bytes:
    block: bytes = lz4.block.compress(data, store_size=False)
    return block


def decompress(block: bytes, size: int) -> bytes:
    """Never produces more than `size` bytes, so a small malicious block cannot exhaust memory."""
    try:
        data: bytes = lz4.block.decompress(block, uncompressed_size=size)
    except lz4.block.LZ4BlockError:
        raise ProtocolError("Cannot decompress the LZ4 block") from None
    if len(data) != size:
        raise ProtocolError(f"An LZ4 block holds {len(data)} bytes, but claims {size}")
    return data


def _compress_lz4(body: bytes) -> bytes:
    return len(body).to_bytes(_SIZE_BYTES) + compress(body)


def _decompress_lz4(body: bytes, max_frame_size: int) -> bytes:
    size = int.from_bytes(body[:_SIZE_BYTES])
    if size > max_frame_size:
        raise too_big(size, max_frame_size)
    return decompress(body[_SIZE_BYTES:], size)


def _compress_snappy(body: bytes) -> bytes:
    from cramjam import snappy  # Few clients ask for Snappy, so a node does not load it at the start.

    return bytes(snappy.compress_raw(body))


def _decompress_snappy(body: bytes, max_frame_size: int) -> bytes:
    from cramjam import DecompressionError, snappy

    try:
        if (size := snappy.decompress_raw_len(body)) > max_frame_size:
            raise too_big(size, max_frame_size)
        return bytes(snappy.decompress_raw(body))
    except DecompressionError:
        raise ProtocolError("Provided frame does not appear to be Snappy compressed") from None


LZ4 = Compressor(_compress_lz4, _decompress_lz4)
SNAPPY = Compressor(_compress_snappy, _decompress_snappy)
COMPRESSORS = {"snappy": SNAPPY, "lz4": LZ4}
