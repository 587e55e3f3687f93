"""CAST, which is one function for each target type, and the conversions to and from blobs."""

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from ringlab.cql.functions import times
from ringlab.cql.functions.numbers import (
    INTEGER_SIZES,
    NUMBERS,
    read,
    to_decimal,
    to_float,
    to_integer,
    write,
)
from ringlab.cql.functions.signature import Function, of_values, spellings
from ringlab.cql.plans import Binding
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import (
    ASCII,
    BLOB,
    BOOLEAN,
    COUNTER,
    DATE,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INET,
    SCALARS,
    TEXT,
    TIME,
    TIMESTAMP,
    TIMEUUID,
    UUID,
    VARINT,
    CqlType,
)
from ringlab.model.types.java import java_double


def functions() -> Iterator[Function]:
    source: CqlType
    target: CqlType
    yield Function("cast_as_text", (ASCII,), TEXT, lambda _, value: value)
    for source in NUMBERS:
        for target in NUMBERS:
            if target is not source and target is not COUNTER:
                yield _cast(source, target, partial(_convert, source, target))
    for source in *NUMBERS, INET, BOOLEAN, TIMEUUID, TIMESTAMP, DATE, TIME, UUID:
        for target in ASCII, TEXT:
            yield _cast(source, target, partial(_spell, source))
    for source, target in (TIMEUUID, DATE), (TIMEUUID, TIMESTAMP), (TIMESTAMP, DATE), (DATE, TIMESTAMP):
        yield _cast(source, target, partial(times.convert, source, target))
    yield from _blob_conversions()


def _blob_conversions() -> Iterator[Function]:
    for name, scalar in SCALARS.items():
        if scalar is BLOB:
            continue
        for spelling in spellings(f"{name}_as_blob"):
            yield Function(spelling, (scalar,), BLOB, lambda _, value: value)
        for spelling in spellings(f"blob_as_{name}"):
            yield Function(spelling, (BLOB,), scalar, partial(_from_blob, spelling, scalar))


def _from_blob(function: str, type: CqlType, _: Binding, value: bytes) -> bytes:
    try:
        type.validate(value)
    except InvalidRequest:
        raise InvalidRequest(
            f"In call to function system.{function}, value 0x{value.hex()} "
            f"is not a valid binary representation for type {type.name}"
        ) from None
    return value


def _cast(source: CqlType, target: CqlType, compute: partial[bytes]) -> Function:
    return Function(f"cast_as_{target.name}", (source,), target, of_values(compute))


def _convert(source: CqlType, target: CqlType, data: bytes) -> bytes:
    number = read(source, data)
    if target in (FLOAT, DOUBLE):
        return write(target, to_float(target, number))
    if target is VARINT:  # Cassandra converts to a long first.
        return target.encode((to_integer(number, 8) + 2**63) % 2**64 - 2**63)
    if target is not DECIMAL:
        return write(target, to_integer(number, INTEGER_SIZES[target]))
    try:
        return target.encode(to_decimal(number, source) if isinstance(number, float) else Decimal(number))
    except ArithmeticError as error:
        raise InvalidRequest(str(error)) from None


def _spell(source: CqlType, data: bytes) -> bytes:
    if source in (FLOAT, DOUBLE) and not math.isfinite(number := source.decode(data)):
        return java_double(number).encode()
    text = source.to_json(data).strip('"')
    return (text.replace(" ", "T") if source is TIMESTAMP else text).encode()
