"""A *plain* piece has live rows of live cells, and no deletion, collection or static row.

Most pieces are plain, and a read has nothing to do to their rows but count them. One that will never expire
is *marked* in its SSTable with its weight, so that no read need look at its rows at all.
"""

import struct
from typing import cast

from msgspec import Raw, Struct, msgpack

from ringlab.model.cells import Partition, Row
from ringlab.model.codec import encode, encode_by_name

Stored = Partition | bytes  # A piece, perhaps still as a memtable or an SSTable holds it.

_MARK = 0xC1  # Begins nothing in MessagePack.
_HEAD = struct.Struct(">BI")
_END_OF_TIME = 1 << 63

_decode = msgpack.Decoder(Partition).decode


class _Packed(Struct, array_like=True, gc=False):
    key: bytes
    rows: list[Raw]


_decode_packed = msgpack.Decoder(_Packed).decode


def plain_weight(piece: Partition, now: int) -> int:
    """The weight of a plain piece's rows, or else zero."""
    if piece.deletion or piece.range_tombstones or piece.static:
        return 0
    weight = 0
    for row in piece.rows:
        if row.deletion is not None or row.collections:
            return 0
        if (marker := row.liveness) is None:
            if not row.cells:
                return 0
        elif marker.kind and not marker.is_live(now):
            return 0
        weight += 20 + 2 * len(row.position)
        for cell in row.cells.values():
            if cell.kind and not cell.is_live(now):
                return 0
            weight += 24 + len(cell.value)
    return weight


def encode_piece(piece: Partition) -> bytes:
    weight = plain_weight(piece, _END_OF_TIME)
    return _HEAD.pack(_MARK, weight) + encode_by_name(piece) if weight else encode(piece)


def is_marked(encoded: bytes) -> bool:
    return encoded[0] == _MARK


def decoded(piece: Stored) -> Partition:
    if isinstance(piece, bytes):
        return _decode(piece[_HEAD.size :] if piece[0] == _MARK else piece)
    return piece


def weighed(piece: Stored, now: int, packed: bool) -> tuple[Partition, int]:
    """The piece, and its plain weight.

    With `packed`, a marked piece's rows stay in their canonical bytes: fit only to be counted and encoded.
    """
    if isinstance(piece, bytes):
        if piece[0] == _MARK:
            weight, encoded = _HEAD.unpack_from(piece)[1], piece[_HEAD.size :]
            if not packed:
                return _decode(encoded), weight
            shell = _decode_packed(encoded)
            return Partition(shell.key, cast("list[Row]", shell.rows)), weight
        piece = _decode(piece)
    return piece, plain_weight(piece, now)
