"""How a chunk of a partition is encoded, and how a read can avoid decoding it.

A chunk is *all-live* if it has only live rows of live cells, and no deletion, collection or static row. Most
chunks are, and a read need only count their rows. If such a chunk will never expire, it is held behind a
*live header* that gives its size, so that a replica can send its rows on without decoding them.
"""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeGuard, cast

from msgspec import Raw, Struct, msgpack

from ringlab.model.cells import EXPIRING, NO_BYTES, POSITIONS, ColumnRows, Partition, Row, ValuesByColumn
from ringlab.model.codec import encode, encode_by_name
from ringlab.model.read_command import Fragment, ReadResult
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.storage.column_decoding import can_decode, column_decoder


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


class SiftedRun(Struct, frozen=True, gc=False):
    """Consecutive chunks that a read knows by a few columns. Their all-live rows are numbered from zero."""

    counts: list[int]  # The rows of each chunk, or zero if it is not all-live.
    starts: list[int]  # How many rows come before each chunk, and how many there are in all.
    chunk_at: Callable[[int], "LiveChunk"]
    # A filtered read has these two.
    survivors: list[int] = []  # The numbers of the rows that may pass, in order.
    row_sizes: dict[int, bytes] = {}  # The `row_sizes` of some chunks, by number.
    # A read for an aggregate has these two.
    by_column: ValuesByColumn = {}
    bytes_before: dict[int, int] = {}  # For each of the `starts`, the `all_live_bytes` of the earlier rows.

    def rows(self, numbers: Sequence[int]) -> list[Row]:
        """Reads and decodes the rows with these numbers, which must ascend."""
        rows: list[Row] = []
        while (done := len(rows)) < len(numbers):
            number = bisect_right(self.starts, numbers[done]) - 1
            start, end = self.starts[number], self.starts[number + 1]
            indexes = [each - start for each in numbers[done : bisect_left(numbers, end, done)]]
            rows += _rows_at(self.chunk_at(number), indexes, end - start, self.row_sizes.get(number, b""))
        return rows

    def encoded(self, first: int, beyond: int) -> Raw:
        """Returns the rows between these numbers, end to end. The first must begin a chunk."""
        parts: list[bytes | Raw] = []
        while first < beyond:
            number = bisect_right(self.starts, first) - 1
            chunk, end = self.chunk_at(number), self.starts[number + 1]
            if end <= beyond:
                parts.append(_joined_rows(chunk))
            else:
                parts += _decode_without_rows(as_msgpack(chunk)).rows[: beyond - first]
            first = end
        return Raw(b"".join(parts))


class Sifted(Struct, frozen=True, gc=False):
    """An all-live chunk that has not been read: the rows of a run from `first` up to, but not, `beyond`."""

    key: bytes
    first: int
    beyond: int
    run: SiftedRun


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
_FEWEST_COLUMN_ROWS = 16  # Fewer rows are decoded sooner whole.
_FEW_ROWS = 8  # More rows of a chunk are found sooner all together than one by one.
_LONG_ARRAY = b"\xdd"  # This begins an array whose length is in the next four bytes.


class _PartitionOfRaws(Partition, frozen=True):
    rows: list[Raw] = []  # type: ignore[assignment]  # noqa: RUF012


_decode = msgpack.Decoder(Partition).decode
_decode_without_rows = msgpack.Decoder(_PartitionOfRaws).decode
decode_row = msgpack.Decoder(Row).decode
_decode_rows = msgpack.Decoder(list[Row]).decode
_decode_partitions = msgpack.Decoder(list[Partition]).decode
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
        count, start = _array_at(chunk, _HEADER_SIZE + 1 + len(self._key))
        self.rows += count
        self._parts.append(chunk[start : -len(_EMPTY_FIELDS)])
        self.live_bytes += live_size(chunk)
        return True

    def joined(self) -> bytes:
        header = _LIVE_HEADER.pack(LIVE_MARK, self.live_bytes)
        return b"".join([header, _TWO_FIELDS, self._key, _LONG_ARRAY, self.rows.to_bytes(4), *self._parts])


def _key_at(chunk: bytes) -> tuple[int, int]:
    """Returns where the key of a chunk with a live header begins and ends. The array of rows follows it."""
    length_at = _HEADER_SIZE + 2
    start = length_at + _BIN_LENGTH_SIZES[chunk[length_at - 1]]
    return start, start + int.from_bytes(chunk[length_at:start])


def _array_at(encoded: bytes, at: int) -> tuple[int, int]:
    """Returns the length of the array that begins there, and where its items begin."""
    if extra := _ARRAY_LENGTH_SIZES.get(encoded[at], 0):
        return int.from_bytes(encoded[at + 1 : at + 1 + extra]), at + 1 + extra
    return encoded[at] & 0x0F, at + 1


def row_count(chunk: LiveChunk) -> int:
    return _array_at(chunk, _key_at(chunk)[1])[0] if isinstance(chunk, bytes) else len(chunk.positions)


def live_size(chunk: LiveChunk) -> int:
    """Returns the `all_live_bytes` of the chunk, without decoding it."""
    return _LIVE_HEADER.unpack_from(chunk)[1] if isinstance(chunk, bytes) else chunk.measure()


def _joined_rows(chunk: LiveChunk) -> bytes:
    """Returns the chunk's encoded rows, end to end."""
    if isinstance(chunk, EncodedRows):
        return b"".join(chunk.rows)
    _, start = _array_at(chunk, _key_at(chunk)[1])
    if _is_in_current_format(chunk):
        return chunk[start : -len(_EMPTY_FIELDS)]
    if chunk[_HEADER_SIZE] == _TWO_FIELDS[0]:
        return chunk[start:]
    return b"".join(_decode_without_rows(as_msgpack(chunk)).rows)


def packed_rows(chunk: LiveChunk, count: int) -> list[Row]:
    """Returns the chunk's rows as `decode_and_measure` keeps them encoded, but with all in the first item.

    That saves telling them apart. The list has the right length and encoding, but it must not be cut.
    """
    return padded(Raw(_joined_rows(chunk)), count)


def padded(rows: Raw | ColumnRows, count: int) -> list[Row]:
    """Returns a list of `count` items that is encoded as these rows are."""
    items: list[Any] = [NO_BYTES] * count
    items[0] = rows
    return items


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
        return Partition(chunk.key, chunk.run.rows(range(chunk.first, chunk.beyond)))
    return _decode(as_msgpack(chunk))


def decoded_key(chunk: LiveChunk) -> bytes:
    return chunk[slice(*_key_at(chunk))] if isinstance(chunk, bytes) else chunk.key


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


def _rows_at(chunk: LiveChunk, indexes: Sequence[int], count: int, sizes: bytes) -> list[Row]:
    """Decodes only some of a chunk's `count` rows. With its `row_sizes`, it need not step over the others."""
    if isinstance(chunk, EncodedRows):
        return decoded_rows([chunk.held[chunk.positions[index]] for index in indexes])
    if sizes and len(indexes) <= _FEW_ROWS:
        rows = []
        for index in indexes:
            start = len(chunk) - len(_EMPTY_FIELDS) - sum(sizes[index:])
            rows.append(decode_row(chunk[start : start + sizes[index]]))
        return rows
    if 3 * len(indexes) >= count:  # Stepping over a row takes a third as long as decoding it.
        return list(map(_decode(chunk[_HEADER_SIZE:]).rows.__getitem__, indexes))
    raws = _decode_without_rows(chunk[_HEADER_SIZE:]).rows
    return [decode_row(raws[index]) for index in indexes]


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


def decoded_result(result: ReadResult, columns: Sequence[ColumnMetadata] | None = None) -> ReadResult:
    """Decodes the rows that a read kept encoded. With `columns`, long runs of them become ColumnRows.

    In the result, ColumnRows are one item of a partition's rows, however many they are.
    """
    partitions = [fragment.partition for fragment in result.fragments]
    whole = iter(_decode_partitions(encode([each for each in partitions if type(each) is _PartitionOfRaws])))
    fragments = [
        Fragment(
            next(whole) if type(each) is _PartitionOfRaws else _with_rows_decoded(each, columns), fragment.cut
        )
        for each, fragment in zip(partitions, result.fragments, strict=True)
    ]
    return ReadResult(fragments, result.more)


def _with_rows_decoded(partition: Partition, columns: Sequence[ColumnMetadata] | None) -> Partition:
    items: list[Any] = partition.rows
    if items and type(items[0]) is ColumnRows and len(items[0]) == len(items):
        rows = items[:1]
    else:
        rows, padding = [], 0
        for kind, members in groupby(items, type):
            some = list(members)[padding:]
            if kind is not Raw:
                rows += some
            elif columns is not None and len(some) >= _FEWEST_COLUMN_ROWS and all(map(can_decode, columns)):
                rows.append(_as_column_rows(some, columns))
            else:
                rows += decoded_rows(some)
            padding = len(some[-1]) - 1 if kind is ColumnRows else 0
    return Partition(partition.key, rows, partition.deletion, partition.range_tombstones, partition.static)


def _as_column_rows(encoded: list[bytes], columns: Sequence[ColumnMetadata]) -> ColumnRows:
    decoder = column_decoder(tuple([column.values_name for column in columns]))
    rows = decoder.rows(_array(encoded))
    by_column = decoder.by_column(rows) | {POSITIONS: [row.position for row in rows]}
    return ColumnRows(by_column, 0, len(rows), Raw(b"".join(encoded)))


def _with_raws(chunk: EncodedRows) -> Partition:
    return _PartitionOfRaws(chunk.key, list(map(Raw, chunk.rows)))
