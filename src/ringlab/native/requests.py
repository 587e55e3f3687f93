"""Decodes the bodies of QUERY, EXECUTE, PREPARE and BATCH requests."""

import struct
from collections.abc import Sequence
from typing import Final, Literal

from msgspec import Struct

from ringlab.cql.plans import Value
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ProtocolError
from ringlab.native.wire import V4, V5, VERSIONS, Reader, nullable_bytes, short
from ringlab.node.statements import QueryOptions

_VALUES, _SKIP_METADATA, _PAGE_SIZE, _PAGING_STATE, _SERIAL, _TIMESTAMP, _NAMES, _KEYSPACE, _NOW = (
    1 << bit for bit in range(9)
)
_PREPARE_IN_KEYSPACE = 0x01
_LEVEL_AND_FLAGS = {version: struct.Struct(">Hi" if version >= V5 else ">HB") for version in VERSIONS}
_LEVELS = tuple(Consistency)
_BATCH_KINDS: Final = ("logged", "unlogged", "counter")
_NO_TIMESTAMP = -(2**63)


class Parameters(Struct, gc=False):
    """The protocol's <query_parameters>: the coordinator's options, and what only the dispatcher needs."""

    options: QueryOptions
    skip_metadata: bool  # The client has the result's metadata already.
    named_values: dict[str, Value] | None = None  # Set if the client bound its values by name.
    keyspace: str | None = None  # Overrides the connection's keyspace.


class BatchRequest(Struct, gc=False):
    """A decoded BATCH request."""

    kind: Literal["logged", "unlogged", "counter"]
    statements: list[tuple[str | bytes, list[Value]]]  # Each is CQL or a prepared id, with its values.
    parameters: Parameters


def read_parameters(body: Reader, version: int) -> Parameters:
    level, flags = body.unpack(_LEVEL_AND_FLAGS[version])
    options = QueryOptions(_consistency(level))
    parameters = Parameters(options, flags & _SKIP_METADATA != 0)
    if flags & _VALUES and flags & _NAMES:
        parameters.named_values = {body.string(): body.values(version, 1)[0] for _ in range(body.short())}
    elif flags & _VALUES:
        options.values = body.values(version)
    if flags & _PAGE_SIZE:
        options.page_size = body.integer()
        if options.page_size == 0:
            raise ProtocolError("The page size cannot be 0")
    if flags & _PAGING_STATE:
        options.paging_state = body.nullable_bytes()
    if flags & _SERIAL:
        options.serial_consistency = _consistency(body.short())
    if flags & _TIMESTAMP:
        options.timestamp = body.long()
        if options.timestamp == _NO_TIMESTAMP:
            raise ProtocolError(
                f"Out of bound timestamp, must be in [{_NO_TIMESTAMP + 1}, {-_NO_TIMESTAMP - 1}] "
                f"(got {_NO_TIMESTAMP})"
            )
    if flags & _KEYSPACE and version >= V5:
        parameters.keyspace = body.string()
    if flags & _NOW:
        options.now = body.integer() % 2**32  # The field is unsigned.
    return parameters


def write_parameters(level: Consistency, values: Sequence[bytes]) -> bytes:
    """Encodes parameters as a client of version 4 does. They ask for rows without their metadata."""
    start = _LEVEL_AND_FLAGS[V4].pack(_LEVELS.index(level), _VALUES | _SKIP_METADATA)
    return start + short(len(values)) + b"".join(map(nullable_bytes, values))


def read_prepare(body: Reader, version: int) -> tuple[str, str | None]:
    """Returns the CQL, and the keyspace that overrides the connection's if the client sent one."""
    cql = body.long_string()
    return cql, body.string() if version >= V5 and body.integer() & _PREPARE_IN_KEYSPACE else None


def read_batch(body: Reader, version: int) -> BatchRequest:
    kind = body.byte()
    if kind >= len(_BATCH_KINDS):
        raise ProtocolError(f"Invalid BATCH message type {kind}")
    statements = [(_text_or_id(body), body.values(version)) for _ in range(body.short())]
    return BatchRequest(_BATCH_KINDS[kind], statements, read_parameters(body, version))


def _text_or_id(body: Reader) -> str | bytes:
    kind = body.byte()
    if kind > 1:
        raise ProtocolError(f"Invalid query kind in BATCH messages. Must be 0 or 1 but got {kind}")
    return body.short_bytes() if kind else body.long_string()


def _consistency(code: int) -> Consistency:
    if code >= len(_LEVELS):
        raise ProtocolError(f"Unknown code {code} for a consistency level")
    return _LEVELS[code]
