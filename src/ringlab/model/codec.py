"""Encodes and decodes data. Messages and files share one encoding, so a replica logs the bytes it is sent."""

from operator import attrgetter

from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from ringlab.model.cells import Elements, Partition, PartitionUpdate, Row, in_order_of_path
from ringlab.model.read_command import Fragment, ReadCommand, ReadResult


class UpdateHead(Struct, frozen=True, array_like=True, gc=False):
    """A `PartitionUpdate` whose partition is left encoded, for code that only needs to know its table."""

    table_id: bytes
    partition: Raw


encode = msgpack.Encoder().encode
decode_head = msgpack.Decoder(UpdateHead).decode
decode_update = msgpack.Decoder(PartitionUpdate).decode
decode_read_command = msgpack.Decoder(ReadCommand).decode
decode_read_result = msgpack.Decoder(ReadResult).decode

# The hook is for ColumnRows, which msgspec does not know.
encode_by_name = msgpack.Encoder(order="deterministic", enc_hook=attrgetter("encoded")).encode

_BEFORE_ID = 3  # The bytes of msgpack headers that come before the table's id.
_TWO_FIELDS = 0x92  # The first byte of an update, except in format 2, which had a third field.


def encoded_partition(mutation: PartitionUpdate, encoded: bytes) -> bytes:
    """Cuts the partition's bytes out of an encoded update, so that it need not be encoded again."""
    if encoded[0] == _TWO_FIELDS:
        return encoded[_BEFORE_ID + len(mutation.table_id) :]
    return bytes(decode_head(encoded).partition)


def canonical(value: PartitionUpdate | ReadResult) -> bytes:
    """Encodes a value with its cells sorted, so that equal data has equal bytes and equal digests.

    A row may already be encoded in this way, as a `Raw`.
    """
    try:
        return encode_by_name(value)
    except TypeError:  # msgspec cannot sort keys that are bytes, so collections are encoded beforehand.
        if isinstance(value, PartitionUpdate):
            return encode_by_name(replace(value, partition=_by_path(value.partition)))
        fragments = [Fragment(_by_path(each.partition), each.cut) for each in value.fragments]
        return encode_by_name(ReadResult(fragments, value.more))


def _by_path(partition: Partition) -> Partition:
    rows = [_row_by_path(row) if isinstance(row, Row) and row.collections else row for row in partition.rows]
    return replace(partition, rows=rows, static=partition.static and _row_by_path(partition.static))


def _row_by_path(row: Row) -> Row:
    collections = {
        name: Raw(encode(Elements(in_order_of_path(elements.cells), elements.deletion)))
        for name, elements in row.collections.items()
    }
    return replace(row, collections=collections)
