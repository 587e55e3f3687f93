"""How a chunk of a partition is encoded, and how a read can avoid decoding it.

A chunk is *all-live* if it has only live rows of live cells, and no deletion, collection or static row. Most
chunks are, and a read need only count their rows. If such a chunk will never expire, its SSTable stores it
behind a *live header* that gives its size, so that a replica can send its rows on without decoding them.
"""

import struct
from typing import cast

from msgspec import Raw, Struct, msgpack

from ringlab.model.cells import Partition, Row
from ringlab.model.codec import encode, encode_by_name

StoredChunk = Partition | bytes  # A chunk, either decoded or as a memtable or an SSTable holds it.

_MARK = 0xC1  # The first byte of a live header. No MessagePack value begins with it.
_LIVE_HEADER = struct.Struct(">BI")
_END_OF_TIME = 1 << 63  # A cell that is live at this time has no TTL, and so is always live.

_decode = msgpack.Decoder(Partition).decode


class _EncodedRows(Struct, array_like=True, gc=False):
    key: bytes
    rows: list[Raw]


_decode_without_rows = msgpack.Decoder(_EncodedRows).decode


def all_live_bytes(chunk: Partition, now: int) -> int:
    """Returns the estimated bytes of the chunk's rows if it is all-live, and otherwise zero."""
    if chunk.deletion or chunk.range_tombstones or chunk.static:
        return 0
    size = 0
    for row in chunk.rows:
        if row.deletion is not None or row.collections:
            return 0
        if (marker := row.liveness) is None:
            if not row.cells:
                return 0
        elif marker.kind and not marker.is_live(now):
            return 0
        size += 20 + 2 * len(row.position)
        for cell in row.cells.values():
            if cell.kind and not cell.is_live(now):
                return 0
            size += 24 + len(cell.value)
    return size


def encode_chunk(chunk: Partition) -> bytes:
    size = all_live_bytes(chunk, _END_OF_TIME)
    return _LIVE_HEADER.pack(_MARK, size) + encode_by_name(chunk) if size else encode(chunk)


def has_live_header(encoded: bytes) -> bool:
    return encoded[0] == _MARK


def decoded(chunk: StoredChunk) -> Partition:
    if isinstance(chunk, bytes):
        return _decode(chunk[_LIVE_HEADER.size :] if chunk[0] == _MARK else chunk)
    return chunk


def decode_and_measure(chunk: StoredChunk, now: int, keep_encoded: bool) -> tuple[Partition, int]:
    """Returns the decoded chunk, and its `all_live_bytes`.

    With `keep_encoded`, the rows behind a live header stay as bytes, although they are typed as Rows. They
    can only be counted and encoded again.
    """
    if isinstance(chunk, bytes):
        if chunk[0] == _MARK:
            size, encoded = _LIVE_HEADER.unpack_from(chunk)[1], chunk[_LIVE_HEADER.size :]
            if not keep_encoded:
                return _decode(encoded), size
            shell = _decode_without_rows(encoded)
            return Partition(shell.key, cast("list[Row]", shell.rows)), size
        chunk = _decode(chunk)
    return chunk, all_live_bytes(chunk, now)
