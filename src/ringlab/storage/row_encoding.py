"""How a chunk of a partition is encoded, and how a read can avoid decoding it.

A chunk is *all-live* if it has only live rows of live cells, and no deletion, collection or static row. Most
chunks are, and a read need only count their rows. If such a chunk will never expire, it is held behind a
*live header* that gives its size, so that a replica can send its rows on without decoding them.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import TypeGuard, cast

from msgspec import Raw, Struct, msgpack

from ringlab.model.cells import EXPIRING, Partition, Row
from ringlab.model.codec import encode, encode_by_name


class EncodedRows(Struct, frozen=True, gc=False):
    """An all-live chunk that will never expire, from a memtable that holds each row encoded apart.

    It looks its rows up only when they are needed, so it must be used before the memtable's next write.
    """

    key: bytes
    positions: list[bytes]
    held: Mapping[bytes, bytes]  # Rows by position. Each has its cells in the order of their names.
    live_bytes: Mapping[bytes, int]

    @property
    def rows(self) -> list[bytes]:
        return list(map(self.held.__getitem__, self.positions))

    def measure(self) -> int:
        """Returns the `all_live_bytes`."""
        return sum(map(self.live_bytes.__getitem__, self.positions))


class Sifted(Struct, frozen=True, gc=False):
    """An all-live chunk that has not been read, although it is known which of its rows may pass a filter.

    It is the rows from `first` up to and not including `beyond`, of some that were sifted together.
    """

    key: bytes
    first: int
    beyond: int
    survivors: list[int]  # Of all those rows, the numbers of the ones that may pass, in order.
    read: Callable[[Sequence[int]], list[Row]]  # Returns the rows with these numbers.


LiveChunk = bytes | EncodedRows  # An all-live chunk that is still encoded. As bytes, it has a live header.
StoredChunk = Partition | bytes | EncodedRows  # A chunk, decoded or as a memtable or an SSTable holds it.

LIVE_MARK = 0xC1  # The first byte of a live header. No MessagePack value begins with it.
_LIVE_HEADER = struct.Struct(">BI")
_HEADER_SIZE = _LIVE_HEADER.size
_END_OF_TIME = 1 << 63  # A cell that is live at this time has no TTL, and so is always live.
_TWO_FIELDS = b"\x92"  # This begins a MessagePack array of two values.
_FIVE_FIELDS = 0x95  # This begins a Partition in the current format.
# An all-live chunk ends in these: no deletion, range or static row.
_EMPTY_FIELDS = encode(Partition(b""))[-3:]
# The bytes of an array's length, by its first byte. A short array has the length in that byte's low bits.
_ARRAY_LENGTH_SIZES = {0xDC: 2, 0xDD: 4}
_BIN_LENGTH_SIZES = {0xC4: 1, 0xC5: 2, 0xC6: 4}
_FEW_ROWS = 8  # More rows of a chunk are found sooner all together than one by one.
_LONG_ARRAY = b"\xdd"  # This begins an array whose length is in the next four bytes.


class _PartitionOfRaws(Partition, frozen=True):
    rows: list[Raw] = []  # type: ignore[assignment]  # noqa: RUF012


_decode = msgpack.Decoder(Partition).decode
_decode_without_rows = msgpack.Decoder(_PartitionOfRaws).decode
_decode_row = msgpack.Decoder(Row).decode
_decode_rows = msgpack.Decoder(list[Row]).decode
_without_header = itemgetter(slice(_HEADER_SIZE, None))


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
            # The first two tests spare most cells the call.
            if cell.kind and not (cell.kind == EXPIRING and now < cell.dies_at) and not cell.is_live(now):
                return 0
            size += 24 + len(cell.value)
    return size


def lasting_bytes(chunk: Partition) -> int:
    """Returns the `all_live_bytes` of a chunk that will never expire, and otherwise zero."""
    return all_live_bytes(chunk, _END_OF_TIME)


def encode_chunk(chunk: Partition, encoded: bytes = b"") -> bytes:
    """Encodes the chunk, with a live header if it may have one. If not, it reuses any `encoded` form."""
    if size := lasting_bytes(chunk):
        return _LIVE_HEADER.pack(LIVE_MARK, size) + encode_by_name(chunk)
    return encoded or encode(chunk)


def joined(chunk: EncodedRows) -> bytes:
    """Returns the chunk as bytes with a live header."""
    return _LIVE_HEADER.pack(LIVE_MARK, chunk.measure()) + as_msgpack(chunk)


class ChunkJoiner:
    """Joins consecutive chunks of a partition that have live headers, without decoding their rows."""

    def __init__(self, key: bytes) -> None:
        self._key = encode(key)
        self._parts: list[bytes] = []
        self.rows = self.live_bytes = 0

    def add(self, chunk: bytes) -> bool:
        """Returns False, and adds nothing, if the chunk is not all-live or is in an earlier format."""
        if not (chunk[0] == LIVE_MARK and _is_in_current_format(chunk)):
            return False
        at = _HEADER_SIZE + 1 + len(self._key)  # The array of rows begins here.
        if extra := _ARRAY_LENGTH_SIZES.get(chunk[at], 0):
            self.rows += int.from_bytes(chunk[at + 1 : at + 1 + extra])
        else:
            self.rows += chunk[at] & 0x0F
        self._parts.append(chunk[at + 1 + extra : -len(_EMPTY_FIELDS)])
        self.live_bytes += _LIVE_HEADER.unpack_from(chunk)[1]
        return True

    def joined(self) -> bytes:
        header = _LIVE_HEADER.pack(LIVE_MARK, self.live_bytes)
        return b"".join([header, _TWO_FIELDS, self._key, _LONG_ARRAY, self.rows.to_bytes(4), *self._parts])


def has_live_header(encoded: bytes) -> bool:
    return encoded[0] == LIVE_MARK


def size_without_header(encoded: bytes) -> int:
    return len(encoded) - _HEADER_SIZE if encoded[0] == LIVE_MARK else len(encoded)


def live_bytes_of(chunks: Sequence[bytes]) -> list[int]:
    """Returns the size that each chunk's live header gives."""
    return [size for _, size in map(_LIVE_HEADER.unpack_from, chunks)]


def is_live_chunk(chunk: StoredChunk) -> TypeGuard[LiveChunk]:
    return chunk[0] == LIVE_MARK if isinstance(chunk, bytes) else isinstance(chunk, EncodedRows)


def as_msgpack(chunk: LiveChunk) -> bytes:
    """Returns the chunk as the MessagePack of a Partition, whose empty fields may be left out."""
    if isinstance(chunk, bytes):
        return chunk[_HEADER_SIZE:]
    return _TWO_FIELDS + encode(chunk.key) + _array(chunk.rows)


def as_msgpack_list(chunks: Sequence[LiveChunk]) -> bytes:
    """Returns the MessagePack of a list of the chunks, so that one call can decode them all."""
    return _array([each[_HEADER_SIZE:] if type(each) is bytes else as_msgpack(each) for each in chunks])


def _array(encoded: Sequence[bytes]) -> bytes:
    return b"".join([_LONG_ARRAY, len(encoded).to_bytes(4), *encoded])


def decoded(chunk: StoredChunk | Sifted) -> Partition:
    if isinstance(chunk, bytes):
        return _decode(chunk[_HEADER_SIZE:] if chunk[0] == LIVE_MARK else chunk)
    if isinstance(chunk, Partition):
        return chunk
    if isinstance(chunk, Sifted):
        return Partition(chunk.key, chunk.read(range(chunk.first, chunk.beyond)))
    return _decode(as_msgpack(chunk))


def decoded_key(chunk: LiveChunk) -> bytes:
    """Returns the partition's key. It is a MessagePack `bin`, whose length takes 1 to 4 bytes."""
    if isinstance(chunk, EncodedRows):
        return chunk.key
    length_at = _HEADER_SIZE + 2
    key_at = length_at + _BIN_LENGTH_SIZES[chunk[length_at - 1]]
    return chunk[key_at : key_at + int.from_bytes(chunk[length_at:key_at])]


def decoded_rows(rows: Sequence[bytes | Raw | Row]) -> list[Row]:
    """Decodes rows that were left as bytes, all in one call. Rows that are already decoded stay so."""
    if not rows or isinstance(rows[0], Row):
        return cast("list[Row]", rows)
    return _decode_rows(_array(cast("list[bytes]", rows)))


def row_sizes(chunk: bytes) -> bytes:
    """Returns the size of each row of a chunk with a live header, a byte for each. It may return none."""
    sizes = list(map(len, _decode_without_rows(chunk[_HEADER_SIZE:]).rows))
    return bytes(sizes) if max(sizes) < 256 and _is_in_current_format(chunk) else b""


def _is_in_current_format(chunk: bytes) -> bool:
    return chunk[_HEADER_SIZE] == _FIVE_FIELDS and chunk.endswith(_EMPTY_FIELDS)


def rows_at(chunk: LiveChunk, indexes: Sequence[int], count: int, sizes: bytes = b"") -> list[Row]:
    """Decodes only some of a chunk's `count` rows. With its `row_sizes`, it need not step over the others."""
    if isinstance(chunk, EncodedRows):
        return decoded_rows([chunk.held[chunk.positions[index]] for index in indexes])
    if sizes and len(indexes) <= _FEW_ROWS:
        rows = []
        for index in indexes:
            start = len(chunk) - len(_EMPTY_FIELDS) - sum(sizes[index:])
            rows.append(_decode_row(chunk[start : start + sizes[index]]))
        return rows
    if 3 * len(indexes) >= count:  # Stepping over a row takes a third as long as decoding it.
        return list(map(_decode(chunk[_HEADER_SIZE:]).rows.__getitem__, indexes))
    raws = _decode_without_rows(chunk[_HEADER_SIZE:]).rows
    return [_decode_row(raws[index]) for index in indexes]


def decode_and_measure(chunk: StoredChunk, now: int, keep_encoded: bool) -> tuple[Partition, int]:
    """Returns the decoded chunk, and its `all_live_bytes`.

    With `keep_encoded`, the rows of a LiveChunk stay as bytes, although they are typed as Rows. They can only
    be counted, encoded again, and passed to `decoded_rows`.
    """
    if isinstance(chunk, bytes):
        if chunk[0] == LIVE_MARK:
            size, encoded = _LIVE_HEADER.unpack_from(chunk)[1], chunk[_HEADER_SIZE:]
            return _decode_without_rows(encoded) if keep_encoded else _decode(encoded), size
        chunk = _decode(chunk)
    elif isinstance(chunk, EncodedRows):
        return _with_raws(chunk) if keep_encoded else decoded(chunk), chunk.measure()
    return chunk, all_live_bytes(chunk, now)


def decode_each(chunks: Sequence[bytes], keep_encoded: bool) -> list[Partition]:
    """Decodes chunks that have live headers. `keep_encoded` is as in `decode_and_measure`."""
    return list(map(_decode_without_rows if keep_encoded else _decode, map(_without_header, chunks)))


def _with_raws(chunk: EncodedRows) -> Partition:
    return _PartitionOfRaws(chunk.key, list(map(Raw, chunk.rows)))
