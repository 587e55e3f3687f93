"""Values as text, both ways. Two different byte strings of one type never look the same."""

import datetime
import ipaddress
import re
import struct
import uuid
from decimal import Decimal
from io import BytesIO

from cassandra import cqltypes
from cassandra.marshal import varint_pack, varint_unpack, vints_pack, vints_unpack
from cassandra.protocol import read_int, read_value
from cassandra.query import UNSET_VALUE

EPOCH = datetime.datetime(1970, 1, 1)
WIDTHS = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8}
FLOAT_FORMATS = {"float": ">f", "double": ">d"}


def type_name(kind: type) -> str:
    return kind.cql_parameterized_type().replace("varchar", "text")


def show(kind: type, raw: bytes | None) -> str:
    """The value in a readable form, or in hex if its bytes are not the usual ones for that form."""
    if raw is None:
        return "null"
    try:
        if issubclass(kind, cqltypes.MapType | cqltypes.SetType | cqltypes.ListType):
            return _show_collection(kind, raw)
        text, usual = _decode(type_name(kind), raw)
    except (ValueError, OverflowError, IndexError, struct.error):
        return f"0x{raw.hex()}"
    return text if usual == raw else f"0x{raw.hex()}"


def _decode(name: str, raw: bytes) -> tuple[str, bytes]:
    """A value's text, and the bytes which that text stands for."""
    number = int.from_bytes(raw, signed=True)
    match name:
        case "text" | "ascii":
            return repr(raw.decode()), raw
        case "tinyint" | "smallint" | "int" | "bigint":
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
        ": ".join(show(part, read_value(stream)) for part in kind.subtypes) for _ in range(read_int(stream))
    ]
    if stream.read():
        raise ValueError("bytes follow the last entry")
    return "{" + ", ".join(entries) + "}"


def bind(kinds: list[type], values: str) -> list[object]:
    """The wire form of a @bind directive's values. Any past the last marker must be in hex."""
    literals = re.findall(r"'[^']*'|\[[^]]*]|[^,\s]+", values)
    padded = kinds + [cqltypes.BytesType] * len(literals)
    return [_encode(kind, literal) for kind, literal in zip(padded, literals, strict=False)]


def _encode(kind: type, literal: str) -> object:
    if literal == "null":
        return None
    if literal == "unset":
        return UNSET_VALUE
    if literal.startswith("0x"):
        return bytes.fromhex(literal[2:])
    if literal.startswith("'"):
        return literal[1:-1].encode()
    if literal.startswith("["):
        items = bind([kind.subtypes[0]] * len(literal), literal[1:-1])
        sized = (struct.pack(">i", -1) if i is None else struct.pack(">i", len(i)) + i for i in items)
        return struct.pack(">i", len(items)) + b"".join(sized)
    parsers = {"float": float, "double": float, "decimal": Decimal, "uuid": uuid.UUID, "timeuuid": uuid.UUID}
    return kind.serialize(parsers.get(type_name(kind), int)(literal), 4)
