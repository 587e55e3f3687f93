"""Durations: months, days and nanoseconds, none of which converts to another."""

import re
from datetime import timedelta
from typing import NamedTuple

from ringlab.model.errors import InvalidRequest
from ringlab.model.types import vints
from ringlab.model.types.base import Scalar, terminated, unterminated
from ringlab.model.types.numbers import is_integer, parse_integer


class CqlDuration(NamedTuple):
    """The Python value of a `duration`. Its three parts all have the same sign."""

    months: int
    days: int
    nanoseconds: int


class InvalidDuration(InvalidRequest):
    """A duration cannot be read. Unlike other such errors, it keeps its wording inside `fromJson`."""


class _Unit(NamedTuple):
    name: str
    field: str
    size: int


_UNITS = {  # In the order in which they must be written.
    "y": _Unit("years", "months", 12),
    "mo": _Unit("months", "months", 1),
    "w": _Unit("weeks", "days", 7),
    "d": _Unit("days", "days", 1),
    "h": _Unit("hours", "nanoseconds", 3600 * 10**9),
    "m": _Unit("minutes", "nanoseconds", 60 * 10**9),
    "s": _Unit("seconds", "nanoseconds", 10**9),
    "ms": _Unit("milliseconds", "nanoseconds", 10**6),
    "us": _Unit("microseconds", "nanoseconds", 10**3),
    "ns": _Unit("nanoseconds", "nanoseconds", 1),
}
_LIMITS = {"months": 2**31, "days": 2**31, "nanoseconds": 2**63}

_TERM = r"([0-9]++)(mo|ms|us|ns|[ywdhms])"
_ISO_8601 = (
    r"P(?P<w>\d+)W",
    r"P(?P<y>\d{4})-(?P<mo>\d\d)-(?P<d>\d\d)T(?P<h>\d\d):(?P<m>\d\d):(?P<s>\d\d)",
    r"P((?P<y>\d+)Y)?((?P<mo>\d+)M)?((?P<d>\d+)D)?(T((?P<h>\d+)H)?((?P<m>\d+)M)?((?P<s>\d+)S)?)?",
)


def _terms(text: str) -> list[tuple[str, str]]:
    """Returns each number in the text, with its unit's symbol."""
    for pattern in _ISO_8601:
        if match := re.fullmatch(pattern, text, re.ASCII):
            return [(digits, symbol) for symbol, digits in match.groupdict().items() if digits]
    plain = text.lower().replace("\N{MICRO SIGN}", "u")
    if not re.fullmatch(f"(?:{_TERM})++", plain):
        raise InvalidDuration(f"Unable to convert '{text}' to a duration")
    return re.findall(_TERM, plain)


def _total(terms: list[tuple[str, str]]) -> CqlDuration:
    totals = dict.fromkeys(CqlDuration._fields, 0)
    order = list(_UNITS)
    previous = ""
    for digits, symbol in terms:
        unit = _UNITS[symbol]
        if symbol == previous:
            raise InvalidDuration(f"Invalid duration. The {unit.name} are specified multiple times")
        if previous and order.index(symbol) < order.index(previous):
            raise InvalidDuration(
                f"Invalid duration. The {_UNITS[previous].name} should be after {unit.name}"
            )
        previous = symbol
        number = parse_integer(digits, 64)
        if number is None or totals[unit.field] + number * unit.size >= _LIMITS[unit.field]:
            raise InvalidDuration(
                f"Invalid duration. The total number of {unit.field} must be less or equal to {2**31 - 1}"
            )
        totals[unit.field] += number * unit.size
    return CqlDuration(**totals)


def _pack_vint(number: int) -> bytes:
    return vints.pack(number << 1 ^ number >> 63)  # Zigzag-coded.


def _unpack(data: bytes) -> CqlDuration:
    numbers, offset = [], 0
    for _ in CqlDuration._fields:
        try:
            coded, offset = vints.unpack(data, offset)
        except EOFError:
            raise InvalidRequest("Expected 3 integers for a duration") from None
        numbers.append(coded >> 1 ^ -(coded & 1))
    return CqlDuration(*numbers)


class DurationType(Scalar):
    """The type `duration`."""

    sort_key = staticmethod(terminated)  # Durations have no order, but they can be equal.
    from_sort_key = staticmethod(unterminated)
    has_duration = True

    def to_text(self, data: bytes) -> str:
        duration = _unpack(data)
        left = dict(zip(CqlDuration._fields, map(abs, duration), strict=True))
        text = "-" if min(duration) < 0 else ""
        for symbol, unit in _UNITS.items():
            if symbol != "w" and left[unit.field] >= unit.size:
                count, left[unit.field] = divmod(left[unit.field], unit.size)
                text += f"{count}{symbol}"
        return text

    def encode(self, value: object) -> bytes:
        if isinstance(value, timedelta):
            span, sign = abs(value), -1 if value.days < 0 else 1
            value = CqlDuration(0, sign * span.days, sign * (span.seconds * 10**9 + span.microseconds * 1000))
        if not isinstance(value, CqlDuration) or not all(
            is_integer(n) and -(2**63) <= n < 2**63 for n in value
        ):
            raise self._cannot_hold(value)
        data = b"".join(map(_pack_vint, value))
        self.validate(data)
        return data

    def decode(self, data: bytes) -> CqlDuration | None:
        return _unpack(data) if data else None

    def validate(self, data: bytes) -> None:
        if len(data) < 3:
            raise InvalidRequest(f"Expected at least 3 bytes for a duration ({len(data)})")
        duration = _unpack(data)
        for field, number in ("months", duration.months), ("days", duration.days):
            if not -(2**31) <= number < 2**31:
                raise InvalidRequest(f"The duration {field} must be a 32 bits integer but was: {number}")
        if min(duration) < 0 < max(duration):
            raise InvalidRequest(
                f"The duration months, days and nanoseconds must be all of the same sign {tuple(duration)}"
            )

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        sign = -1 if text[0] == "-" else 1
        return b"".join(_pack_vint(sign * number) for number in _total(_terms(text.removeprefix("-"))))


DURATION = DurationType("duration", 0x15, "DURATION", "INTEGER")
