"""LZ4 block compression. Version 4 applies it to the body of each frame, and version 5 to each segment."""

import lz4.block

from ringlab.model.errors import ProtocolError
from ringlab.native.wire import too_big

_SIZE_BYTES = 4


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


def compress_body(body: bytes) -> bytes:
    return len(body).to_bytes(_SIZE_BYTES) + compress(body)


def decompress_body(body: bytes, max_frame_size: int) -> bytes:
    size = int.from_bytes(body[:_SIZE_BYTES])
    if size > max_frame_size:
        raise too_big(size, max_frame_size)
    return decompress(body[_SIZE_BYTES:], size)
