"""The protocol's frames, and the notations that their bodies are written in."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from ringlab.cql.plans import UNSET, Value
from ringlab.model.errors import InvalidRequest, ProtocolError, RequestError

VERSION = 4
RESPONSE = 0x80
EVENT_STREAM = -1

COMPRESSED, TRACED, CUSTOM_PAYLOAD, WARNING = 0x01, 0x02, 0x04, 0x08

HEADER = struct.Struct(">BBhBI")
_BYTE, _SHORT, _INT, _LONG = map(struct.Struct, (">B", ">H", ">i", ">q"))
_NULL = _INT.pack(-1)
_LONGEST_STRING = 0xFFFF


class Opcode(IntEnum):
    ERROR = 0x00
    STARTUP = 0x01
    READY = 0x02
    OPTIONS = 0x05
    SUPPORTED = 0x06
    QUERY = 0x07
    RESULT = 0x08
    PREPARE = 0x09
    EXECUTE = 0x0A
    REGISTER = 0x0B
    EVENT = 0x0C
    BATCH = 0x0D


class Frame(NamedTuple):
    flags: int
    stream: int
    opcode: int
    body: bytes


class Refusal(NamedTuple):
    """A frame that cannot be read."""

    stream: int
    error: RequestError
    fatal: bool  # There is no telling where the next frame starts.


class FrameDecoder:
    def __init__(self, max_frame_size: int) -> None:
        self._max_frame_size = max_frame_size
        self._buffer = bytearray()
        self._skipping = 0  # Bytes of an oversized frame that are yet to arrive.

    def feed(self, data: bytes) -> None:
        skipped = min(self._skipping, len(data))
        self._skipping -= skipped
        self._buffer += data[skipped:]

    def __iter__(self) -> Iterator[Frame | Refusal]:
        """The frames that have arrived whole. Those not taken wait for the next iteration."""
        buffer = self._buffer
        while buffer:
            if buffer[0] != VERSION:
                # Drivers step down a version on these very words.
                words = (
                    f"Invalid or unsupported protocol version ({buffer[0]}); supported versions are (4/v4)"
                )
                buffer.clear()
                yield Refusal(0, ProtocolError(words), fatal=True)
                return
            if len(buffer) < HEADER.size:
                return
            _, flags, stream, opcode, length = HEADER.unpack_from(buffer)
            end = HEADER.size + length
            if end > self._max_frame_size:
                self._skipping = max(0, end - len(buffer))
                del buffer[:end]
                words = (
                    f"Request is too big: length {end} exceeds maximum allowed length {self._max_frame_size}."
                )
                yield Refusal(stream, InvalidRequest(words), fatal=False)
            elif len(buffer) < end:
                return
            else:
                body = bytes(buffer[HEADER.size : end])
                del buffer[:end]
                yield Frame(flags, stream, opcode, body)


class Reader:
    """A request's body, from front to back."""

    __slots__ = ("_body", "_offset", "payload")

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._offset = 0
        self.payload: dict[str, bytes | None] = {}  # The custom payload that came before it.

    def byte(self) -> int:
        return self._number(_BYTE)

    def short(self) -> int:
        return self._number(_SHORT)

    def integer(self) -> int:
        return self._number(_INT)

    def long(self) -> int:
        return self._number(_LONG)

    def short_bytes(self) -> bytes:
        return self._take(self.short())

    def string(self) -> str:
        return _text(self.short_bytes())

    def long_string(self) -> str:
        return _text(self._take(self.integer()))

    def nullable_bytes(self) -> bytes | None:
        size = self.integer()
        return None if size < 0 else self._take(size)

    def value(self) -> Value:
        size = self.integer()
        if size < -2:
            raise ProtocolError(f"Invalid ByteBuf length {size}")
        return self._take(size) if size >= 0 else None if size == -1 else UNSET

    def _number(self, layout: struct.Struct) -> int:
        number: int = layout.unpack(self._take(layout.size))[0]
        return number

    def _take(self, size: int) -> bytes:
        start, self._offset = self._offset, self._offset + size
        if size < 0 or self._offset > len(self._body):
            raise ProtocolError("Not enough bytes to read the request")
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
    """Cut to fit, since messages quote what users sent."""
    data = text.encode()
    if len(data) > _LONGEST_STRING:
        data = data[:_LONGEST_STRING].decode(errors="ignore").encode()
    return short_bytes(data)


def string_list(texts: Sequence[str]) -> bytes:
    return short(len(texts)) + b"".join(map(string, texts))


def string_multimap(lists: Mapping[str, Sequence[str]]) -> bytes:
    return short(len(lists)) + b"".join(string(key) + string_list(texts) for key, texts in lists.items())


def frame(stream: int, opcode: Opcode, body: bytes = b"", warnings: Sequence[str] = ()) -> bytes:
    if warnings:
        body = string_list(warnings) + body
    return HEADER.pack(RESPONSE | VERSION, WARNING if warnings else 0, stream, opcode, len(body)) + body
