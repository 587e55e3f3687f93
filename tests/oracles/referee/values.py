"""Values as text, both ways. Two different byte strings of one type never look the same."""

import datetime
import ipaddress
import re
import struct
import uuid
from collections import deque
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from itertools import chain, cycle, repeat

from cassandra import cqltypes
from cassandra.marshal import varint_pack, varint_unpack, vints_pack, vints_unpack
from cassandra.protocol import read_int
from cassandra.query import UNSET_VALUE

EPOCH = datetime.datetime(1970, 1, 1)
WIDTHS = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8, "counter": 8}
VECTOR_WIDTHS = {"int": 4, "bigint": 8, "float": 4, "double": 8}
CONSTANTS = {"null": None, "unset": UNSET_VALUE, "true": b"\1", "false": b"\0"}
FLOAT_FORMATS = {"float": ">f", "double": ">d"}


def type_name(kind: type) -> str:
    """All that the protocol says of a type, which does not include whether it is frozen."""
    if issubclass(kind, cqltypes.VectorType):
        return f"vector<{type_name(kind.subtype)}, {kind.vector_size}>"
    parts = [type_name(part) for part in kind.subtypes]
    if issubclass(kind, cqltypes.UserType):
        return f"{kind.typename}({', '.join(map(' '.join, zip(kind.fieldnames, parts, strict=True)))})"
    if parts:
        return f"{kind.typename}<{', '.join(parts)}>"
    return kind.cql_parameterized_type().replace("varchar", "text")


def show(kind: type, raw: bytes | None) -> str:
    """The value in a readable form, or in hex if its bytes are not the usual ones for that form."""
    if raw is None:
        return "null"
    try:
        if issubclass(kind, cqltypes.MapType | cqltypes.SetType | cqltypes.ListType):
            return _show_collection(kind, raw)
        if issubclass(kind, cqltypes.TupleType) and raw:
            return _show_fields(kind, raw)
        if issubclass(kind, cqltypes.VectorType):
            return _show_vector(kind, raw)
        text, usual = _decode(type_name(kind), raw)
    except (ValueError, OverflowError, IndexError, struct.error):
        return f"0x{raw.hex()}"
    return text if usual == raw else f"0x{raw.hex()}"


@lru_cache(maxsize=4096)
def _decode(name: str, raw: bytes) -> tuple[str, bytes]:
    """A value's text, and the bytes which that text stands for."""
    number = int.from_bytes(raw, signed=True)
    match name:
        case "text" | "ascii":
            return repr(raw.decode()), raw
        case "tinyint" | "smallint" | "int" | "bigint" | "counter":
            return str(number), number.to_bytes(WIDTHS[name], signed=True)
        case "varint":
            return str(number), varint_pack(number)
        case "decimal":
            (scale,), unscaled = struct.unpack(">i", raw[:4]), varint_unpack(raw[4:])
            return str(Decimal(f"{unscaled}E{-scale}")), raw[:4] + varint_pack(unscaled)
        case "float" | "double":
            (value,) = struct.unpack(FLOAT_FORMATS[name], raw)
            spellings = [repr(float(f"{value:.{digits}e}")) for digits in range(17)]
            text = next((text for text in spellings if _names_float(name, text, raw)), repr(value))
            return text, struct.pack(FLOAT_FORMATS[name], float(text))
        case "boolean":
            return ("true", b"\1") if number else ("false", b"\0")
        case "uuid" | "timeuuid":
            return str(uuid.UUID(bytes=raw)), raw
        case "inet":
            address = ipaddress.ip_address(raw)
            return (str(address) if address.version == 4 else address.exploded), raw
        case "timestamp":
            moment = EPOCH + datetime.timedelta(milliseconds=number)
            return moment.isoformat(timespec="milliseconds") + "Z", number.to_bytes(8, signed=True)
        case "date":
            (days,) = struct.unpack(">I", raw)
            return (EPOCH + datetime.timedelta(days=days - 2**31)).date().isoformat(), raw
        case "time" if 0 <= number < 86_400 * 10**9:
            seconds, nanoseconds = divmod(number, 10**9)
            clock = (EPOCH + datetime.timedelta(seconds=seconds)).time()
            return f"{clock}.{nanoseconds:09}", number.to_bytes(8)
        case "duration":
            months, days, nanoseconds = vints_unpack(raw)
            return f"{months}mo {days}d {nanoseconds}ns", vints_pack([months, days, nanoseconds])
    return f"0x{raw.hex()}", raw


def _names_float(name: str, text: str, raw: bytes) -> bool:
    try:
        return struct.pack(FLOAT_FORMATS[name], float(text)) == raw
    except OverflowError:  # The largest float, rounded up.
        return False


def _show_collection(kind: type, raw: bytes) -> str:
    stream = BytesIO(raw)
    entries = [
        ": ".join(show(part, _next(stream)) for part in kind.subtypes) for _ in range(read_int(stream))
    ]
    return _enclose("[]" if issubclass(kind, cqltypes.ListType) else "{}", entries, stream)


def _show_fields(kind: type, raw: bytes) -> str:
    """A tuple or a user type. Fields that are left off the end are not shown as null."""
    stream = BytesIO(raw)
    fields = [show(part, _next(stream)) for part in kind.subtypes if stream.tell() < len(raw)]
    if issubclass(kind, cqltypes.UserType):
        named = [f"{name}: {field}" for name, field in zip(kind.fieldnames, fields, strict=False)]
        return _enclose("{}", named, stream)
    return _enclose("()", fields, stream)


def _show_vector(kind: type, raw: bytes) -> str:
    width = VECTOR_WIDTHS.get(type_name(kind.subtype))
    if not width or len(raw) != width * kind.vector_size:
        raise ValueError("not a run of numbers")
    return "[" + ", ".join(show(kind.subtype, raw[at : at + width]) for at in range(0, len(raw), width)) + "]"


def _next(stream: BytesIO) -> bytes | None:
    size = read_int(stream)
    if size == -1:
        return None
    if len(value := stream.read(size)) != size:
        raise ValueError("the value is cut short")
    return value


def _enclose(brackets: str, parts: list[str], stream: BytesIO) -> str:
    if stream.read():
        raise ValueError("bytes follow the last part")
    return brackets[0] + ", ".join(parts) + brackets[1]


def bind(kinds: list[type], values: str) -> list[object]:
    """The wire form of a @bind directive's values. Any past the last marker must be in hex."""
    tokens = deque(re.findall(r"'[^']*'|[][{}()]|[^][{}(),:\s]+", values))
    remaining = chain(kinds, repeat(cqltypes.BytesType))
    encoded = []
    while tokens:
        encoded.append(_encode(next(remaining), tokens))
    return encoded


def _encode(kind: type, tokens: deque[str]) -> object:
    literal = tokens.popleft()
    if literal in CONSTANTS:
        return CONSTANTS[literal]
    if literal.startswith("0x"):
        return bytes.fromhex(literal[2:])
    if literal.startswith("'"):
        return literal[1:-1].encode()
    if literal in "[{(":
        return _encode_parts(kind, tokens)
    parsers = {"float": float, "double": float, "decimal": Decimal, "uuid": uuid.UUID, "timeuuid": uuid.UUID}
    return kind.serialize(parsers.get(type_name(kind), int)(literal), 4)


def _encode_parts(kind: type, tokens: deque[str]) -> bytes:
    """What lies between brackets, as written: neither sorted nor checked."""
    vector = issubclass(kind, cqltypes.VectorType)
    kinds = cycle([kind.subtype] if vector else kind.subtypes)
    parts = []
    while tokens[0] not in "]})":
        parts.append(_encode(next(kinds), tokens))
    tokens.popleft()
    if vector:
        return b"".join(parts)
    body = b"".join(struct.pack(">i", -1) if p is None else struct.pack(">i", len(p)) + p for p in parts)
    if issubclass(kind, cqltypes.TupleType):
        return body
    return struct.pack(">i", len(parts) // len(kind.subtypes)) + body
