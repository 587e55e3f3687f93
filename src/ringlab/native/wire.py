"""The protocol's frames, and the basic types (strings, bytes, values) that their bodies are made of."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from ipaddress import ip_address

from msgspec import Struct

from ringlab.cql.plans import UNSET, Value
from ringlab.model.errors import InvalidRequest, ProtocolError, RequestError

V3, V4, V5 = 3, 4, 5
VERSIONS = {V3: "3/v3", V4: "4/v4", V5: "5/v5"}
RESPONSE = 0x80
EVENT_STREAM = -1

COMPRESSED, TRACED, CUSTOM_PAYLOAD, WARNING = 0x01, 0x02, 0x04, 0x08
# A client may send a number under this key of a custom payload. The request's events then carry that number.
TRACE_KEY = "ringlab-trace"

HEADER = struct.Struct(">BBhBI")
_BYTE, _SHORT, _INT, _LONG = map(struct.Struct, (">B", ">H", ">i", ">q"))
_NULL = _INT.pack(-1)
_LONGEST_STRING = 0xFFFF
_TRUNCATED = "Not enough bytes to read the request"


class Opcode(IntEnum):
    """The kind of message that a frame holds."""

    ERROR = 0x00
    STARTUP = 0x01
    READY = 0x02
    AUTHENTICATE = 0x03
    OPTIONS = 0x05
    SUPPORTED = 0x06
    QUERY = 0x07
    RESULT = 0x08
    PREPARE = 0x09
    EXECUTE = 0x0A
    REGISTER = 0x0B
    EVENT = 0x0C
    BATCH = 0x0D
    AUTH_RESPONSE = 0x0F
    AUTH_SUCCESS = 0x10


class Frame(Struct, frozen=True, gc=False):
    """A request from the client. Its response must carry the same stream id."""

    flags: int
    stream: int
    opcode: int
    body: bytes


class Response(Struct, frozen=True, gc=False):
    """A frame for the client, without the version and stream id that the connection adds."""

    opcode: Opcode
    body: bytes = b""
    flags: int = 0


class Refusal(Struct, frozen=True):
    """Stands for a request that is answered with an error instead of being run."""

    stream: int
    error: RequestError
    fatal: bool  # The connection must close, because the start of the next frame is unknown.


class FrameDecoder:
    """Cuts a stream of bytes into frames, and checks their version and size. It does no I/O."""

    def __init__(self, max_frame_size: int) -> None:
        self.version = V5  # The version for responses. The client's first frame decides it.
        self._version_known = False
        self.max_frame_size = max_frame_size
        self._buffer = bytearray()
        self._skipping = 0  # Bytes of a refused frame that are yet to arrive.

    def feed(self, data: bytes) -> None:
        if self._skipping:
            skipped = min(self._skipping, len(data))
            data, self._skipping = data[skipped:], self._skipping - skipped
        self._buffer += data

    @property
    def buffered(self) -> int:
        return len(self._buffer)

    def clear(self) -> None:
        self._buffer.clear()

    def skip_unfinished(self) -> int | None:
        """If the buffer holds only the start of one frame, discards that frame and returns its stream id."""
        if len(self._buffer) < HEADER.size:
            return None
        _, _, stream, _, length = HEADER.unpack_from(self._buffer)
        if (missing := HEADER.size + length - len(self._buffer)) <= 0:
            return None
        self._skipping = missing
        self.clear()
        return int(stream)

    def __iter__(self) -> Iterator[Frame | Refusal]:
        """Yields the complete frames. The caller may stop early: the rest stay buffered."""
        buffer = self._buffer
        while buffer:
            if (buffer[0] != self.version or not self._version_known) and (
                error := self._check_version(buffer[0])
            ):
                # Versions 1 and 2 have a stream id of one byte.
                stream_end = 3 if buffer[0] in (1, 2) else 4
                if len(buffer) >= stream_end:
                    stream = int.from_bytes(buffer[2:stream_end], signed=True)
                    buffer.clear()
                    yield Refusal(stream, error, fatal=True)
                return
            if len(buffer) < HEADER.size:
                return
            _, flags, stream, opcode, length = HEADER.unpack_from(buffer)
            end = HEADER.size + length
            if end > self.max_frame_size:
                self._skipping = max(0, end - len(buffer))
                del buffer[:end]
                yield Refusal(stream, too_big(end, self.max_frame_size), fatal=False)
            elif len(buffer) < end:
                return
            else:
                body = bytes(buffer[HEADER.size : end])
                del buffer[:end]
                yield Frame(flags, stream, opcode, body)

    def _check_version(self, version: int) -> ProtocolError | None:
        if version not in VERSIONS:
            if not self._version_known and version < V3:
                self.version = V3
            # Drivers look for these exact words, and then retry with a lower version.
            return ProtocolError(
                f"Invalid or unsupported protocol version ({version}); "
                f"supported versions are ({', '.join(VERSIONS.values())})"
            )
        if self._version_known:
            return ProtocolError(
                f"Invalid message version. Got {VERSIONS[version]} "
                f"but previous messages on this connection had version {VERSIONS[self.version]}"
            )
        self.version, self._version_known = version, True
        return None


def frame(version: int, stream: int, response: Response) -> bytes:
    body = response.body
    return HEADER.pack(RESPONSE | version, response.flags, stream, response.opcode, len(body)) + body


def too_big(size: int, limit: int) -> InvalidRequest:
    return InvalidRequest(f"Request is too big: length {size} exceeds maximum allowed length {limit}.")


class Reader:
    """Reads the fields of a request's body in order. Raises ProtocolError if the body is too short."""

    __slots__ = ("_body", "_offset", "size")

    def __init__(self, body: bytes) -> None:
        self._body = body
        self.size = len(body)
        self._offset = 0

    def unpack(self, layout: struct.Struct) -> tuple[int, ...]:
        try:
            numbers = layout.unpack_from(self._body, self._offset)
        except struct.error:
            raise ProtocolError(_TRUNCATED) from None
        self._offset += layout.size
        return numbers

    def byte(self) -> int:
        return self.unpack(_BYTE)[0]

    def short(self) -> int:
        return self.unpack(_SHORT)[0]

    def integer(self) -> int:
        return self.unpack(_INT)[0]

    def long(self) -> int:
        return self.unpack(_LONG)[0]

    def short_bytes(self) -> bytes:
        return self._take(self.unpack(_SHORT)[0])

    def string(self) -> str:
        return _text(self.short_bytes())

    def inet(self) -> tuple[str, int]:
        """Returns an address and a port."""
        return str(ip_address(self._take(self.byte()))), self.integer()

    def long_string(self) -> str:
        return _text(self._take(self.integer()))

    def nullable_bytes(self) -> bytes | None:
        size = self.integer()
        return None if size < 0 else self._take(size)

    def values(self, version: int, count: int | None = None) -> list[Value]:
        """Reads `count` bound values. Without a `count`, it first reads their number from the body."""
        body, offset = self._body, self._offset
        values: list[Value] = []
        try:
            if count is None:
                (count,), offset = _SHORT.unpack_from(body, offset), offset + 2
            for _ in range(count):
                (size,), offset = _INT.unpack_from(body, offset), offset + 4
                if size >= 0:
                    values.append(body[offset : (offset := offset + size)])
                elif size == -1 or version == V3:
                    values.append(None)
                elif size == -2:
                    values.append(UNSET)
                else:
                    raise ProtocolError(f"Invalid ByteBuf length {size}")
        except struct.error:
            raise ProtocolError(_TRUNCATED) from None
        if offset > len(body):
            raise ProtocolError(_TRUNCATED)
        self._offset = offset
        return values

    def _take(self, size: int) -> bytes:
        start, self._offset = self._offset, self._offset + size
        if size < 0 or self._offset > len(self._body):
            raise ProtocolError(_TRUNCATED)
        return self._body[start : self._offset]


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise ProtocolError("Cannot decode string as UTF8") from None


short = _SHORT.pack
integer = _INT.pack


def short_bytes(data: bytes) -> bytes:
    return short(len(data)) + data


def nullable_bytes(data: bytes | None) -> bytes:
    return _NULL if data is None else integer(len(data)) + data


def string(text: str) -> bytes:
    """Encodes a [string], truncating it if need be: error messages can quote input of any length."""
    data = text.encode()
    if len(data) > _LONGEST_STRING:
        data = data[:_LONGEST_STRING].decode(errors="ignore").encode()
    return short_bytes(data)


def string_list(texts: Sequence[str]) -> bytes:
    return short(len(texts)) + b"".join(map(string, texts))


def string_multimap(lists: Mapping[str, Sequence[str]]) -> bytes:
    return short(len(lists)) + b"".join(string(key) + string_list(texts) for key, texts in lists.items())


def address(text: str) -> bytes:
    packed = ip_address(text).packed
    return bytes([len(packed)]) + packed
