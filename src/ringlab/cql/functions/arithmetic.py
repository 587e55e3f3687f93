"""The operators: on numbers, on strings, and on times with durations."""

import math
import operator
from collections.abc import Callable, Iterator
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from functools import partial
from itertools import product
from typing import Any, Final

from ringlab.cql.functions import times
from ringlab.cql.functions.numbers import (
    EXACT,
    INTEGER_SIZES,
    NUMBERS,
    check_digits,
    exponent,
    quotient,
    read,
    to_decimal,
    to_float,
    write,
)
from ringlab.cql.functions.signature import Function, of_values
from ringlab.cql.parse.syntax import OPERATOR_NAMES
from ringlab.cql.plans import Binding
from ringlab.model.errors import FunctionFailure, InvalidRequest, Unsupported
from ringlab.model.types import (
    ASCII,
    BIGINT,
    DATE,
    DECIMAL,
    DOUBLE,
    DURATION,
    FLOAT,
    INT,
    SMALLINT,
    TEXT,
    TIMESTAMP,
    TINYINT,
    VARINT,
    CqlType,
)

_ROUNDED: Final = Context(prec=10_000, rounding=ROUND_HALF_UP, Emax=MAX_EMAX, Emin=MIN_EMIN)
_QUOTIENT_DIGITS: Final = 32  # A quotient has at least this many digits, both in all and after the point.
_MAX_QUOTIENT_SCALE: Final = 1000

BinaryOperation = Callable[[Any, Any], Any]


def operations(symbol: str) -> Iterator[Function]:
    for left, right in product(NUMBERS, repeat=2):
        result = _promoted(left, right)
        yield _operation(symbol, left, right, result, _numeric(symbol, left, right, result))
    if symbol in "+-":
        for type in TIMESTAMP, DATE:
            yield _operation(symbol, type, DURATION, type, partial(times.shift, type, symbol == "-"))
    if symbol == "+":
        for head, tail in product((TEXT, ASCII), repeat=2):
            yield Function("_add", (head, tail), head if head is tail else TEXT, lambda _, a, b: a + b)


def negations() -> Iterator[Function]:
    for type in NUMBERS:
        yield Function("_negate", (type,), type, of_values(partial(_negate, type)))


def _negate(type: CqlType, data: bytes) -> bytes:
    number = read(type, data)
    return write(type, number.copy_negate() if type is DECIMAL else -number)


def _operation(
    symbol: str, left: CqlType, right: CqlType, result: CqlType, compute: Callable[[bytes, bytes], bytes]
) -> Function:
    def body(_: Binding, a: bytes, b: bytes) -> bytes | None:
        try:
            return compute(a, b) if a and b else None
        except Unsupported:
            raise
        except (ArithmeticError, InvalidRequest) as error:
            message = f"the operation '{left.name} {symbol} {right.name}' failed: {error}"
            raise FunctionFailure(
                message, "system", OPERATOR_NAMES[symbol], [left.name, right.name]
            ) from None

    return Function(OPERATOR_NAMES[symbol], (left, right), result, body)


def _promoted(*types: CqlType) -> CqlType:
    """Returns the type of a result: as wide as the wider operand, and fractional if either is."""
    sizes = INTEGER_SIZES | {FLOAT: 4, DOUBLE: 8}
    size = max(sizes.get(type, 9) for type in types)
    if any(type in (FLOAT, DOUBLE, DECIMAL) for type in types):
        return {4: FLOAT, 8: DOUBLE}.get(size, DECIMAL)
    return {1: TINYINT, 2: SMALLINT, 4: INT, 8: BIGINT}.get(size, VARINT)


def _numeric(symbol: str, left: CqlType, right: CqlType, result: CqlType) -> Callable[[bytes, bytes], bytes]:
    operators: tuple[BinaryOperation, ...] = operator.add, operator.sub, operator.mul
    if result is DECIMAL:
        operators = _ROUNDED.add, _ROUNDED.subtract, _ROUNDED.multiply, _divide_decimals, _decimal_remainder
    elif result in (FLOAT, DOUBLE):
        operators += _divide_floats, _float_remainder
    else:
        divide = partial(_divide_integers, "BigInteger divide by zero" if result is VARINT else "/ by zero")
        operators += divide, lambda a, b: a - b * divide(a, b)
    apply = operators["+-*/%".index(symbol)]
    first, second = _reader(left, result), _reader(right, result)
    return lambda a, b: write(result, apply(first(a), second(b)))


def _reader(type: CqlType, result: CqlType) -> Callable[[bytes], Any]:
    """Returns a function that reads an operand as a number of the result's kind."""
    if result is DECIMAL and type is VARINT:
        return lambda data: Decimal(read(type, data))
    if result is DECIMAL and type is not DECIMAL:
        return lambda data: to_decimal(float(type.decode(data)))
    if result in (FLOAT, DOUBLE) and type in INTEGER_SIZES:
        return lambda data: to_float(result, type.decode(data))
    return partial(read, type) if type in (VARINT, DECIMAL) else type.decode


def _divide_integers(by_zero: str, a: int, b: int) -> int:
    if not b:
        raise ArithmeticError(by_zero)
    return quotient(a, b)


def _divide_floats(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _float_remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def _divide_decimals(a: Decimal, b: Decimal) -> Decimal:
    if not b:
        raise ArithmeticError("BigInteger divide by zero")
    lead = a.adjusted() - b.adjusted()
    check_digits(abs(lead))
    scale = max(_QUOTIENT_DIGITS - lead, -exponent(a), -exponent(b), _QUOTIENT_DIGITS)
    scale = min(scale, _MAX_QUOTIENT_SCALE)
    # One extra digit, truncated, is enough to round half up correctly.
    digits = EXACT.divide_int(EXACT.scaleb(a, scale + 1), b)
    return EXACT.normalize(EXACT.scaleb(EXACT.scaleb(digits, -1).to_integral_value(ROUND_HALF_UP), -scale))


def _decimal_remainder(a: Decimal, b: Decimal) -> Decimal:
    if not b:
        raise ArithmeticError("Division by zero" if a else "Division undefined")
    check_digits(abs(a.adjusted() - b.adjusted()))
    times_over, remainder = EXACT.divmod(a, b)
    # Java subtracts a multiple of the divisor, so the zeros that end the quotient decide the scale.
    place = exponent(a)
    if times_over:
        place = min(place, exponent(EXACT.normalize(times_over)) + exponent(b))
    return EXACT.quantize(remainder, EXACT.scaleb(Decimal(1), place))
