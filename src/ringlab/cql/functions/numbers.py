"""Numbers as Java holds them: integers that wrap around, and conversions that never overflow."""

import math
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_DOWN, Context, Decimal
from typing import Any, Final

from ringlab.model.errors import Unsupported
from ringlab.model.types import (
    BIGINT,
    COUNTER,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INT,
    SMALLINT,
    TINYINT,
    VARINT,
    CqlType,
)

MAX_DIGITS: Final = 20_000  # Limits an operand or a quotient, because dividing takes quadratic time.

NUMBERS: Final = (TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL, VARINT, COUNTER)
INTEGER_SIZES: Final[dict[CqlType, int]] = {TINYINT: 1, SMALLINT: 2, INT: 4, BIGINT: 8, COUNTER: 8}
EXACT: Final = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


def check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise Unsupported(f"arithmetic on numbers of more than {MAX_DIGITS} digits")


def read(type: CqlType, data: bytes) -> Any:
    """Decodes a number to an int, a float or a Decimal, unless it has too many digits."""
    check_digits(len(data) * math.log10(256))
    return type.decode(data)


def write(type: CqlType, number: Any) -> bytes:
    """Encodes a number of the type's kind. An integer that is out of range wraps around."""
    if size := INTEGER_SIZES.get(type):
        wrapped: int = number % (1 << 8 * size)
        return wrapped.to_bytes(size)
    return type.encode(math.nan if isinstance(number, float) and math.isnan(number) else number)


def quotient(dividend: int, divisor: int) -> int:
    """Divides as Java does, rounding toward zero."""
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def to_integer(number: int | float | Decimal, size: int) -> int:
    """Converts as a Java cast does, but leaves it to `write` to wrap the result to `size` bytes.

    A float is first clamped to the range of that size, or of four bytes if that is more.
    """
    if isinstance(number, float):
        limit = 1 << 8 * max(size, 4) - 1
        return 0 if math.isnan(number) else int(max(-limit, min(number, limit - 1)))
    if isinstance(number, Decimal):
        whole = number.to_integral_value(ROUND_DOWN)
        return 0 if exponent(whole) >= 64 else int(whole)  # 2 ** 64 divides 10 ** 64.
    return number


def to_float(type: CqlType, number: int | float | Decimal) -> float:
    """Returns the nearest value that a `float` or a `double` can hold."""
    if isinstance(number, Decimal) or (abs(number) > 1 << 53 and isinstance(number, int)):
        data = type.parse(str(Decimal(number)))  # Going through a double would round it twice.
    else:
        data = type.encode(number)
    nearest: float = type.decode(data)
    return nearest


def to_decimal(number: float, type: CqlType = DOUBLE) -> Decimal:
    """Returns the decimal whose digits Java prints for the number."""
    if not math.isfinite(number):
        what = "A NaN" if math.isnan(number) else "An infinite number"
        raise ArithmeticError(f"{what} cannot be converted into a decimal")
    return Decimal(type.to_json(type.encode(number)))


def exponent(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
