"""Spells values as cqlsh does, for every page, table and display that shows one.

Characters that cannot be printed are escaped, so that data cannot drive a terminal. Timestamps are in UTC.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from ipaddress import IPv6Address

from ringlab.model.types import (
    DATE,
    DURATION,
    INET,
    TIME,
    TIMESTAMP,
    Composite,
    CqlType,
    MapOf,
    SetOf,
    TupleOf,
    UserType,
)
from ringlab.model.types.names import identifier
from ringlab.util.text import printable

_FLOAT_PRECISION = 5  # cqlsh's default, for both `float` and `double`.
_MOST_DIGITS = 17  # So many tell any two doubles apart.
_LONGEST_INTEGER_BITS = 10_000  # Python refuses to spell one much longer.


def cell_text(type: CqlType, data: bytes | None) -> str:
    """Returns what cqlsh prints in a cell of a result. Text has no quotes, and floats are rounded."""
    return _spelled(type, data, quoted=False, exact=False)


def show(type: CqlType, data: bytes) -> str:
    """Returns a value for a sentence, a key or a comparison, in which two values must not look the same.

    It is spelled as cqlsh spells the element of a list, so text has quotes. A float has all the digits that
    it needs, and the two values that cqlsh leaves blank are `0x` (the empty value) and `0s`.
    """
    return _spelled(type, data, quoted=True, exact=True)


def enclosed(type: Composite, items: list[str], spell_name: Callable[[str], str] = identifier) -> str:
    """Joins the spelled elements of a value as CQL does. Those of a map are its keys and values in turn."""
    if isinstance(type, MapOf):
        items = list(map("{}: {}".format, items[::2], items[1::2]))
    elif isinstance(type, UserType):
        items = list(map("{}: {}".format, (printable(spell_name(name)) for name in type.fields), items))
    opening, closing = (
        "{}" if isinstance(type, MapOf | SetOf | UserType) else "()" if isinstance(type, TupleOf) else "[]"
    )
    return opening + ", ".join(items) + closing


def _spelled(type: CqlType, data: bytes | None, quoted: bool, exact: bool) -> str:
    if data is None:
        return "null"
    if isinstance(type, Composite) and data:
        items = [_spelled(inner, element, True, exact) for inner, element in _elements(type, data)]
        return enclosed(type, items, str)
    value = type.decode(data)
    if value is None:
        return "0x" if exact else ""
    if isinstance(value, float):
        return _exact_float(type, value, data) if exact else _rounded(value, _FLOAT_PRECISION)
    text = _scalar(type, value, data)
    if quoted and (isinstance(value, str) or type is TIMESTAMP):
        return "'" + text.replace("'", "''") + "'"
    return "0s" if exact and not text else text


def _scalar(type: CqlType, value: object, data: bytes) -> str:
    match value:
        case _ if type is TIME:
            return TIME.to_text(data)
        case _ if type is DURATION:
            return DURATION.to_text(data)
        case datetime():
            return f"{value.year}-{value:%m-%d %H:%M:%S.%f%z}"
        case date():
            return value.isoformat()
        case int() if type is DATE:  # Its year is out of Python's range, so cqlsh counts days from 1970.
            return str(value - 2**31)
        case int() if value.bit_length() > _LONGEST_INTEGER_BITS:
            return f"0x{data.hex()}"
        case bytes():
            return f"0x{value.hex()}"
        case str() if type is INET and len(data) == 16 and (mapped := IPv6Address(data).ipv4_mapped):
            return f"::ffff:{mapped}"
    return printable(str(value).replace("\\", "\\\\"))


def _elements(type: Composite, data: bytes) -> list[tuple[CqlType, bytes | None]]:
    """cqlsh sorts sets and maps by their Python values, so a timeuuid sorts by its digits, not its time."""
    elements = list(type.typed(data))
    if not isinstance(type, SetOf | MapOf):
        return elements
    width = len(type.parameters)
    entries = [elements[at : at + width] for at in range(0, len(elements), width)]
    with suppress(TypeError):  # Some values have no order in Python.
        entries = sorted(entries, key=lambda entry: type.parameters[0].decode(entry[0][1] or b""))
    return [element for entry in entries for element in entry]


def _rounded(value: float, precision: int) -> str:
    """Keeps `precision` decimal places, or that many digits in all if the number needs an exponent."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value and -4 <= (exponent := int(math.log10(abs(value)))) < precision:
        precision += exponent + 1
    return f"{value:.{precision}g}"


def _exact_float(type: CqlType, value: float, data: bytes) -> str:
    """Uses the fewest digits that give these bytes back, so that a 32-bit 0.1 is shown as 0.1."""
    if not math.isfinite(value):
        return _rounded(value, _FLOAT_PRECISION)
    spellings = (f"{value:.{digits}g}" for digits in range(_FLOAT_PRECISION, _MOST_DIGITS + 1))
    return next(text for text in spellings if type.parse(text) == data)
