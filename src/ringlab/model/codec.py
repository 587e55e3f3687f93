"""The one encoding of stored data, so that the bytes a replica is sent are the bytes it logs."""

from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from ringlab.model.cells import Elements, Partition, PartitionUpdate, Row
from ringlab.model.read_command import Fragment, ReadCommand, ReadResult


class UpdateHead(Struct, frozen=True, array_like=True, gc=False):
    """A mutation whose partition is left encoded."""

    table_id: bytes
    partition: Raw
    truncation: int = 0


encode = msgpack.Encoder().encode
decode_head = msgpack.Decoder(UpdateHead).decode
decode_update = msgpack.Decoder(PartitionUpdate).decode
decode_read_command = msgpack.Decoder(ReadCommand).decode
decode_read_result = msgpack.Decoder(ReadResult).decode

encode_by_name = msgpack.Encoder(order="deterministic").encode

_BEFORE_ID = 3  # The bytes that open the array and the id in it.
_TWO_FIELDS = 0x92  # Opens a mutation of format version 1, which names no truncation.


def encoded_partition(mutation: PartitionUpdate, encoded: bytes) -> bytes:
    """The partition's part of an encoded mutation, cut out so that it need not be encoded again."""
    end = None if encoded[0] == _TWO_FIELDS else -len(encode(mutation.truncation))
    return encoded[_BEFORE_ID + len(mutation.table_id) : end]


def canonical(value: PartitionUpdate | ReadResult) -> bytes:
    """The same encoding with cells in order, so that equal data has equal bytes and equal digests.

    A row may already be in these bytes, as a `Raw`.
    """
    try:
        return encode_by_name(value)
    except TypeError:  # msgspec sorts names but refuses paths, so collections must be encoded beforehand.
        if isinstance(value, PartitionUpdate):
            return encode_by_name(replace(value, partition=_by_path(value.partition)))
        fragments = [Fragment(_by_path(each.partition), each.cut) for each in value.fragments]
        return encode_by_name(ReadResult(fragments, value.more))


def _by_path(partition: Partition) -> Partition:
    rows = [_row_by_path(row) if isinstance(row, Row) and row.collections else row for row in partition.rows]
    return replace(partition, rows=rows, static=partition.static and _row_by_path(partition.static))


def _row_by_path(row: Row) -> Row:
    collections = {
        name: Raw(encode(Elements(dict(sorted(elements.cells.items())), elements.deletion)))
        for name, elements in row.collections.items()
    }
    return replace(row, collections=collections)
