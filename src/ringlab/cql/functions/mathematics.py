"""abs, exp, log, log10 and round. Each returns the type that it is given."""

import math
from collections.abc import Iterator
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Final

from ringlab.cql.functions.numbers import INTEGER_SIZES, NUMBERS, check_digits, read, to_integer, write
from ringlab.cql.functions.signature import Function, of_values
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.types import DECIMAL, FLOAT, VARINT, CqlType

MAX_PRECISION: Final = 1000  # Limits the digits of an exponential or a logarithm, which are slow to compute.
_MIN_PRECISION: Final = 32
_MAX_POWER: Final = 10**9  # A decimal's scale is a Java int.


def functions() -> Iterator[Function]:
    for type in NUMBERS:
        yield Function("abs", (type,), type, of_values(partial(_abs, type)))
        yield Function("round", (type,), type, of_values(partial(_round, type)))
        compute = _to_many_digits if type in (DECIMAL, VARINT) else _as_double
        for name in "exp", "log", "log10":
            yield Function(name, (type,), type, of_values(partial(compute, name, type)))


def _abs(type: CqlType, data: bytes) -> bytes:
    number = read(type, data)
    return write(type, number.copy_abs() if type is DECIMAL else abs(number))


def _round(type: CqlType, data: bytes) -> bytes:
    number = read(type, data)
    if isinstance(number, Decimal):
        check_digits(number.adjusted())
        return type.encode(int(number.to_integral_value(ROUND_HALF_UP)))
    if isinstance(number, float):  # Halves go up, and the result passes through an integer type.
        if math.isfinite(number):
            number = float(math.floor(number) + (number - math.floor(number) >= 0.5))
        return type.encode(to_integer(number, 4 if type is FLOAT else 8))
    return data


def _as_double(name: str, type: CqlType, data: bytes) -> bytes:
    number = float(type.decode(data))
    if name == "exp":
        try:
            result = math.exp(number)
        except OverflowError:
            result = math.inf
    elif number > 0:
        result = math.log(number) if name == "log" else math.log10(number)
    else:
        result = -math.inf if number == 0 else math.nan
    return write(type, to_integer(result, INTEGER_SIZES[type]) if type in INTEGER_SIZES else result)


def _to_many_digits(name: str, type: CqlType, data: bytes) -> bytes:
    number = Decimal(read(type, data))
    precision = max(len(number.as_tuple().digits), _MIN_PRECISION)
    if precision > MAX_PRECISION:
        raise Unsupported(f"{name}() of numbers of more than {MAX_PRECISION} digits")
    context = Context(prec=precision, Emax=MAX_EMAX, Emin=MIN_EMIN)
    if name == "exp":
        if number.copy_abs() > _MAX_POWER:
            raise Unsupported(f"exp() of numbers beyond {_MAX_POWER}")
        result = context.exp(number)
    elif number <= 0:
        raise InvalidRequest(f"{'Natural log' if name == 'log' else 'Log10'} of number zero or less")
    else:
        result = context.ln(number) if name == "log" else context.log10(number)
    if type is DECIMAL:
        return type.encode(result)
    check_digits(result.adjusted())
    return type.encode(int(result))
