"""The one encoding of stored data, so that the bytes a replica is sent are the bytes it logs."""

from msgspec import Raw, msgpack
from msgspec.structs import replace

from ringlab.model.cells import Elements, Mutation, Partition, Row
from ringlab.model.reads import Fragment, ReadCommand, ReadResult

encode = msgpack.Encoder().encode
decode_mutation = msgpack.Decoder(Mutation).decode
decode_read_command = msgpack.Decoder(ReadCommand).decode
decode_read_result = msgpack.Decoder(ReadResult).decode

encode_by_name = msgpack.Encoder(order="deterministic").encode


def canonical(value: Mutation | ReadResult) -> bytes:
    """The same encoding with cells in order, so that equal data has equal bytes and equal digests.

    A row may already be in these bytes, as a `Raw`.
    """
    if isinstance(value, Mutation):
        return encode_by_name(Mutation(value.table_id, _by_path(value.partition)))
    for fragment in value.fragments:
        for row in fragment.partition.all_rows():
            if isinstance(row, Row) and row.collections:
                fragments = [Fragment(_by_path(each.partition), each.cut) for each in value.fragments]
                return encode_by_name(ReadResult(fragments, value.more))
    return encode_by_name(value)


def _by_path(partition: Partition) -> Partition:
    """msgspec sorts names but not paths, so collections are encoded beforehand."""
    for row in partition.all_rows():
        if isinstance(row, Row) and row.collections:
            rows = [_row_by_path(each) if isinstance(each, Row) else each for each in partition.rows]
            static = partition.static and _row_by_path(partition.static)
            return replace(partition, rows=rows, static=static)
    return partition


def _row_by_path(row: Row) -> Row:
    collections = {
        name: Raw(encode(Elements(dict(sorted(elements.cells.items())), elements.deletion)))
        for name, elements in row.collections.items()
    }
    return replace(row, collections=collections)
