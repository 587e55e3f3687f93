"""The one encoding of stored data, so that the bytes a replica is sent are the bytes it logs."""

from msgspec import msgpack

from ringlab.model.cells import Mutation
from ringlab.model.reads import ReadResult

# Cells are written in name order, so equal data has equal bytes and equal digests.
encode = msgpack.Encoder(order="deterministic").encode
decode_mutation = msgpack.Decoder(Mutation).decode
decode_read_result = msgpack.Decoder(ReadResult).decode
