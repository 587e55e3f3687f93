"""Integers, floating point, decimals and booleans."""

import math
import re
import struct
from collections.abc import Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any, Final, TypeGuard

from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.types.base import EMPTY, INVERTED, PRESENT, FixedWidth, Scalar
from ringlab.model.types.java import java_class, java_double, java_string, unexpected

# Limits a varint or decimal constant, because converting one takes more than linear time.
MAX_DIGITS: Final = 100_000

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)  # Arithmetic in this context never rounds.
_INTEGER = re.compile(r"[-+]?[0-9]+")
_REAL = re.compile(r"([-+]?(?=\.?[0-9])[0-9]*+)\.?([0-9]*+)(?:[eE]([-+]?[0-9]+))?")
_NOT_FINITE = re.compile(r"[-+]?(NaN|Infinity)")
# The start of a sort key, by the number's first byte. Flipping the sign bit puts negative numbers first.
_SIGN_FLIPPED = [PRESENT + bytes([byte ^ 0x80]) for byte in range(256)]
_pack_double = struct.Struct(">d").pack
_NUMBERS = ("Integer", "Long", "BigInteger", "Double")  # The Java classes of a JSON number.
# By size in bytes: what an error says was expected, and the Java classes of number that are accepted.
_INTEGERS_IN_JSON = {
    1: ("a byte value", _NUMBERS),
    2: ("a short value", _NUMBERS),
    4: ("an int value", _NUMBERS[:1]),
    8: ("a bigint value", _NUMBERS[:2]),
}


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool)


def parse_integer(text: str, bits: int) -> int | None:
    """Returns the number, or None unless the text is a signed integer that fits in so many bits."""
    if not _INTEGER.fullmatch(text):
        return None
    if len(text) > 20:  # `int` refuses thousands of digits, even if they are leading zeros.
        if len(digits := text.lstrip("+-0")) > 19:  # No 64-bit integer has more.
            return None
        text = ("-0" if text[0] == "-" else "0") + digits
    number = int(text)
    return number if -(1 << bits - 1) <= number < 1 << bits - 1 else None


def parse_double(text: str) -> float | None:
    """Returns the number, or None if the text is not one."""
    try:
        return DOUBLE.decode(DOUBLE.parse(text.strip()))
    except InvalidRequest:
        return None


def _parse_varint(text: str) -> int:
    """Does the work of `int`, which refuses more than a few thousand digits."""
    if len(text) <= 600:  # Python's limit cannot be set below 640 digits.
        return int(text)
    if len(text) > MAX_DIGITS:
        raise Unsupported(f"numbers of more than {MAX_DIGITS} digits")
    if text[0] == "-":
        return -_parse_varint(text[1:])
    half = len(text) // 2
    scale: int = 10**half
    return _parse_varint(text[:-half]) * scale + _parse_varint(text[-half:])


def _to_decimal(number: int) -> Decimal:
    """Does the work of `Decimal`, which takes quadratic time for a large number."""
    half = number.bit_length() // 2
    if half < 2048:
        return Decimal(number)
    high, low = _to_decimal(number >> half), _to_decimal(number & (1 << half) - 1)
    return _EXACT.fma(high, _EXACT.power(2, half), low)


def _varint_bytes(number: int) -> bytes:
    return number.to_bytes(max(number, ~number).bit_length() // 8 + 1, signed=True)


class Unquoted(Scalar):
    """A scalar that JSON writes without quotes: a number or a boolean."""

    def to_json(self, data: bytes) -> str:
        return self.to_text(data) if data else '""'


class Integer(Unquoted, FixedWidth):
    """The integer types of a fixed size, from `tinyint` to `bigint`, and `counter`."""

    def encode(self, value: object) -> bytes:
        if not is_integer(value) or (value if value >= 0 else ~value).bit_length() >= 8 * self.size:
            raise self._cannot_hold(value)
        return value.to_bytes(self.size, signed=True)

    def decode(self, data: bytes) -> object:
        return int.from_bytes(data, signed=True) if data else None

    def sort_key(self, data: bytes) -> bytes:
        return _SIGN_FLIPPED[data[0]] + data[1:] if data else EMPTY

    def comparables(self, values: list[bytes]) -> Sequence[Any]:
        return self.as_integers(values) or super().comparables(values)

    def from_sort_key(self, key: bytes) -> bytes:
        return bytes([key[1] ^ 0x80]) + key[2 : 1 + self.size]

    def to_json(self, data: bytes) -> str:
        return str(int.from_bytes(data, signed=True)) if data else '""'

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        number = parse_integer(text, 8 * self.size)
        if number is None:
            java_name = {1: "byte", 2: "short", 4: "int", 8: "long"}[self.size]
            raise InvalidRequest(f"Unable to make {java_name} from '{text}'")
        return number.to_bytes(self.size, signed=True)

    def from_json(self, parsed: object) -> bytes:
        expected, classes = _INTEGERS_IN_JSON[self.size]
        if not isinstance(parsed, str) and java_class(parsed) not in classes:
            raise unexpected(expected, parsed)
        return self.parse(java_string(parsed))


class Varint(Unquoted):
    """The type `varint`: an integer of any size."""

    def encode(self, value: object) -> bytes:
        if not is_integer(value):
            raise self._cannot_hold(value)
        return _varint_bytes(value)

    def decode(self, data: bytes) -> int | None:
        return int.from_bytes(data, signed=True) if data else None

    def validate(self, data: bytes) -> None:
        """Any bytes will do."""

    def sort_key(self, data: bytes) -> bytes:
        """The key is the length and then the bytes.

        The length counts up from 2**31 for a positive number and down for a negative one, so that a longer
        number sorts further from zero.
        """
        if not data:
            return EMPTY
        if data[0] < 0x80:
            digits = data.lstrip(b"\x00")
            return PRESENT + (2**31 + len(digits)).to_bytes(4) + digits
        digits = data.lstrip(b"\xff")
        return PRESENT + (2**31 - 1 - len(digits)).to_bytes(4) + digits

    def from_sort_key(self, key: bytes) -> bytes:
        size = int.from_bytes(key[1:5]) - 2**31
        data = b"\x00" + key[5 : 5 + size] if size >= 0 else b"\xff" + key[5 : 5 + ~size]
        return _varint_bytes(int.from_bytes(data, signed=True))

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        if not _INTEGER.fullmatch(text):
            raise InvalidRequest(f"unable to make int from '{text}'")
        return _varint_bytes(_parse_varint(text))

    def to_text(self, data: bytes) -> str:
        return str(_to_decimal(int.from_bytes(data, signed=True)))

    def from_json(self, parsed: object) -> bytes:
        if not _INTEGER.fullmatch(text := java_string(parsed)):
            raise InvalidRequest(f"Value '{text}' is not a valid representation of a varint value")
        return self.parse(text)


class BigDecimal(Unquoted):
    """The type `decimal`. A value is a four-byte scale, followed by the unscaled value as a varint."""

    def encode(self, value: object) -> bytes:
        if not (is_integer(value) or isinstance(value, Decimal | float)):
            raise self._cannot_hold(value)
        return self.parse(str(_to_decimal(value) if isinstance(value, int) else value))

    def decode(self, data: bytes) -> Decimal | None:
        return self._number(data) if data else None

    def validate(self, data: bytes) -> None:
        if 0 < len(data) < 4:
            raise InvalidRequest(f"Expected 0 or at least 4 bytes ({len(data)})")

    def sort_key(self, data: bytes) -> bytes:
        """The key is the sign, the exponent and then the digits, so 1.0 and 1.00 have the same key.

        The sign is the byte 1, 2 or 3, for negative, zero or positive. Adding 2**39 makes the exponent an
        unsigned number of five bytes.
        """
        if not data:
            return EMPTY
        number = self._number(data)
        if not number:
            return b"\x02"
        digits = f"{number.copy_abs():e}".partition("e")[0].replace(".", "").rstrip("0")
        magnitude = (2**39 + number.adjusted()).to_bytes(5) + digits.encode() + b"\x00"
        return b"\x03" + magnitude if number > 0 else b"\x01" + magnitude.translate(INVERTED)

    def from_sort_key(self, key: bytes) -> bytes:
        if key[0] == 2:
            return self.parse("0")
        sign, magnitude = ("", key[1:]) if key[0] == 3 else ("-", key[1:].translate(INVERTED))
        digits = magnitude[5 : magnitude.index(0, 5)].decode()
        scale = len(digits) - 1 + 2**39 - int.from_bytes(magnitude[:5])
        zeros = max(0, -(2**31) - scale)  # Restore trailing zeros if the scale would overflow without them.
        return (scale + zeros).to_bytes(4, signed=True) + _varint_bytes(
            _parse_varint(sign + digits + "0" * zeros)
        )

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        if match := _REAL.fullmatch(text):
            whole, fraction, exponent = match.groups("0")
            power = parse_integer(exponent, 32)
            if power is not None and len(fraction) - power < 2**31:
                scale = (len(fraction) - power).to_bytes(4, signed=True)
                return scale + _varint_bytes(_parse_varint(whole + fraction))
        raise InvalidRequest(f"unable to make BigDecimal from '{text}'")

    def from_json(self, parsed: object) -> bytes:
        if (text := java_string(parsed)) and not _REAL.fullmatch(text):
            raise InvalidRequest(f"Value '{text}' is not a valid representation of a decimal value")
        return self.parse(text)

    @staticmethod
    def _number(data: bytes) -> Decimal:
        unscaled = _to_decimal(int.from_bytes(data[4:], signed=True))
        return _EXACT.scaleb(unscaled, -int.from_bytes(data[:4], signed=True))


class FloatingPoint(Unquoted, FixedWidth):
    """The types `float` and `double`."""

    def __init__(self, name: str, code: int, layout: str) -> None:
        self._layout = struct.Struct(layout)
        size = self._layout.size
        expected = f"Expected {size} or 0 byte value for a {name}"
        super().__init__(name, code, "INTEGER", "FLOAT", sizes=(size, 0), expected=expected)
        self._sign = 1 << 8 * size - 1
        self._infinity = int.from_bytes(self._layout.pack(math.inf))

    def encode(self, value: object) -> bytes:
        if not (is_integer(value) or isinstance(value, float)):
            raise self._cannot_hold(value)
        try:
            return self._layout.pack(float(value))
        except OverflowError:
            return self._layout.pack(math.inf if value > 0 else -math.inf)

    def decode(self, data: bytes) -> float | None:
        return self._layout.unpack(data)[0] if data else None

    def sort_key(self, data: bytes) -> bytes:
        """Follows Java's order: -0.0 is below 0.0, and all NaNs are one value, above infinity."""
        if not data:
            return EMPTY
        if int.from_bytes(data) & ~self._sign > self._infinity:  # Such bits are a NaN.
            return b"\x02"
        if data[0] < 0x80:
            return _SIGN_FLIPPED[data[0]] + data[1:]
        return PRESENT + data.translate(INVERTED)

    def comparables(self, values: list[bytes]) -> Sequence[Any]:
        """Python orders floats as Java does, unless one is -0.0 or a NaN. A NaN shows in their sum."""
        packed = b"".join(values)
        if len(packed) == self.size * len(values) and self._sign.to_bytes(self.size) not in values:
            numbers = struct.unpack(f">{len(values)}{self._layout.format[-1]}", packed)
            if not math.isnan(sum(numbers)):
                return numbers
        return super().comparables(values)

    def from_sort_key(self, key: bytes) -> bytes:
        if key[0] == 2:
            return self.encode(math.nan)
        data = key[1 : 1 + self.size]
        return bytes([data[0] ^ 0x80]) + data[1:] if data[0] >= 0x80 else data.translate(INVERTED)

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        if not (_REAL.fullmatch(text) or _NOT_FINITE.fullmatch(text)):
            raise InvalidRequest(f"Unable to make {self.name} from '{text}'")
        number = float(text)
        if math.isnan(number):
            return self.encode(math.nan)
        # Rounding twice can go wrong only at a double halfway between two floats, which ends in zeros.
        if self.size == 4 and _pack_double(number).endswith(bytes(3)) and number and math.isfinite(number):
            number = _rounded_to_odd(number, Decimal(text))
        return self.encode(number)

    def to_text(self, data: bytes) -> str:
        """Uses the fewest digits that give these bytes back, so that a 32-bit 0.1 is shown as 0.1."""
        [number] = self._layout.unpack(data)
        if self.size == 4 and 2**24 <= abs(number) < 2**63:
            return java_double(number, bits=24)
        if self.size == 4 and math.isfinite(number):
            rounded = (float(f"{number:.{digits}g}") for digits in range(2, 10))
            number = next(each for each in rounded if self.encode(each) == data)
        return java_double(number)

    def to_json(self, data: bytes) -> str:
        return super().to_json(data) if math.isfinite(self.decode(data) or 0) else "null"

    def from_json(self, parsed: object) -> bytes:
        if isinstance(parsed, str):
            return self.parse(parsed)
        if java_class(parsed) not in _NUMBERS:
            raise unexpected(f"a {self.name} value", parsed)
        return self.encode(float(parsed) if isinstance(parsed, Decimal) else parsed)


def _rounded_to_odd(nearest: float, exact: Decimal) -> float:
    """Returns a double that rounds to the 32-bit float nearest to `exact`.

    The nearest double may not: it can fall exactly between two floats, and then round the wrong way.
    """
    rounded = Decimal(nearest)
    if rounded == exact or struct.pack(">d", nearest)[-1] & 1:
        return nearest
    return math.nextafter(nearest, math.inf if exact > rounded else -math.inf)


class Boolean(Unquoted, FixedWidth):
    """The type `boolean`."""

    _in_json = "a boolean value"

    def encode(self, value: object) -> bytes:
        if not isinstance(value, bool):
            raise self._cannot_hold(value)
        return bytes([value])

    def decode(self, data: bytes) -> bool | None:
        return data != b"\x00" if data else None

    def sort_key(self, data: bytes) -> bytes:
        return bytes([1 + bool(data[0])]) if data else EMPTY

    def from_sort_key(self, key: bytes) -> bytes:
        return bytes([key[0] - 1])

    def parse(self, text: str) -> bytes:
        if text.lower() not in ("true", "false", ""):
            raise InvalidRequest(f"Unable to make boolean from '{text}'")
        return self.encode(text.lower() == "true")

    def to_text(self, data: bytes) -> str:
        return java_string(self.decode(data))

    def from_json(self, parsed: object) -> bytes:
        return self.encode(parsed) if isinstance(parsed, bool) else super().from_json(parsed)


TINYINT = Integer("tinyint", 0x14, "INTEGER", sizes=(1,), expected="Expected 1 byte for a tinyint")
SMALLINT = Integer("smallint", 0x13, "INTEGER", sizes=(2,), expected="Expected 2 bytes for a smallint")
INT = Integer("int", 0x09, "INTEGER", sizes=(4, 0), expected="Expected 4 or 0 byte int")
BIGINT = Integer("bigint", 0x02, "INTEGER", sizes=(8, 0), expected="Expected 8 or 0 byte long")
COUNTER = Integer("counter", 0x05, "INTEGER", sizes=(8, 0), expected="Expected 8 or 0 byte long")
VARINT = Varint("varint", 0x0E, "INTEGER")
DECIMAL = BigDecimal("decimal", 0x06, "INTEGER", "FLOAT")
FLOAT = FloatingPoint("float", 0x08, ">f")
DOUBLE = FloatingPoint("double", 0x07, ">d")
BOOLEAN = Boolean("boolean", 0x04, "BOOLEAN", sizes=(1, 0), expected="Expected 1 or 0 byte value")
