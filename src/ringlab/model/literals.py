"""Spells values for people to read. Control characters are escaped, so that data cannot drive a terminal."""

import math
from datetime import datetime

from ringlab.model.types import Composite, CqlDuration, CqlType, MapOf, SetOf, TupleOf, UserType
from ringlab.model.types.names import identifier
from ringlab.util.text import printable


def show(type: CqlType, data: bytes) -> str:
    if isinstance(type, Composite) and data:
        return _composite(type, data)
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
            return value.isoformat(" ", "milliseconds").replace("+00:00", "Z")
        case float():
            return _float(type, value, data)
        case CqlDuration():
            parts = [f"{abs(n)}{unit}" for n, unit in zip(value, ("mo", "d", "ns"), strict=True) if n]
            return ("-" if min(value) < 0 else "") + ("".join(parts) or "0s")
    return printable(str(value))


def _composite(type: Composite, data: bytes) -> str:
    items = ["null" if element is None else show(inner, element) for inner, element in type.typed(data)]
    return enclosed(type, items)


def enclosed(type: Composite, items: list[str]) -> str:
    """Joins the spelled elements of a value as CQL does. Those of a map are its keys and values in turn."""
    if isinstance(type, MapOf):
        items = list(map("{}: {}".format, items[::2], items[1::2]))
    elif isinstance(type, UserType):
        items = list(map("{}: {}".format, (printable(identifier(name)) for name in type.fields), items))
    opening, closing = (
        "{}" if isinstance(type, MapOf | SetOf | UserType) else "()" if isinstance(type, TupleOf) else "[]"
    )
    return opening + ", ".join(items) + closing


def _float(type: CqlType, value: float, data: bytes) -> str:
    """Uses the fewest digits that give these bytes back, so that a 32-bit 0.1 is shown as 0.1."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    spellings = (repr(float(f"{value:.{digits}g}")) for digits in range(1, 17))
    return next((text for text in spellings if "inf" not in text and type.parse(text) == data), repr(value))
