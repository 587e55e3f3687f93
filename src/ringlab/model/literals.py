"""Values as people read them. Users' text stays text: nothing in it can drive a terminal."""

from datetime import datetime

from ringlab.model.types import CqlType


def show(type: CqlType, data: bytes) -> str:
    value = type.decode(data)
    match value:
        case None:
            return "0x"  # The empty value, which is not null.
        case bool():
            return str(value).lower()
        case str():
            return "'" + printable(value.replace("'", "''")) + "'"
        case bytes():
            return f"0x{value.hex()}"
        case int() if value.bit_length() > 10_000:
            return f"0x{data.hex()}"
        case datetime():
            return value.isoformat(" ", "milliseconds")
    return printable(str(value))


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
