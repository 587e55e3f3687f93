"""The state that a client sends back to get the next page.

It ends in a checksum of itself and of its *scope*: the parts of the query that give it a meaning, such
as the table and the limits. So a state that is damaged, made up or from another query is refused.
"""

from typing import TypeVar

import mmh3
from msgspec import DecodeError, msgpack

from ringlab.model.errors import ProtocolError

T = TypeVar("T")

_CHECKSUM_BYTES = 8


def encode_state(state: object, scope: object) -> bytes:
    body = msgpack.encode(state)
    return body + _checksum(body, scope)


def decode_state(data: bytes, type: type[T], scope: object) -> T:
    body = data[:-_CHECKSUM_BYTES]
    if data[-_CHECKSUM_BYTES:] != _checksum(body, scope):
        raise invalid_state()
    try:
        return msgpack.decode(body, type=type)
    except DecodeError:
        raise invalid_state() from None


def invalid_state() -> ProtocolError:
    return ProtocolError("Invalid value for the paging state")


def _checksum(body: bytes, scope: object) -> bytes:
    return mmh3.mmh3_x64_128_digest(msgpack.encode((body, scope)))[:_CHECKSUM_BYTES]
