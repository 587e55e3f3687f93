"""Cassandra's native functions and operators, over wire bytes.

Most have fixed signatures, and a name may have several. The rest are *generic*: a signature is made for
the types of each call.

Unlike Cassandra, values that would take too long to compute are refused, the calendar is Gregorian before
1582 too, and where Java would throw, the request is invalid.
"""

from collections.abc import Iterator
from functools import cache, partial

from ringlab.cql.functions import arithmetic, casts, mathematics, times
from ringlab.cql.functions.signature import Function, spellings
from ringlab.cql.keys import partition_key
from ringlab.cql.plans import Binding
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.model.types import (
    BIGINT,
    BLOB,
    COUNTER,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INT,
    SCALARS,
    SMALLINT,
    TINYINT,
    VARINT,
    CqlType,
)
from ringlab.ring.token import token_of


def overloads(name: str, table: Table) -> list[Function]:
    """The functions of fixed signature that go by this name."""
    if name == "token":
        return [Function(name, tuple(column.type for column in table.partition_key), BIGINT, _token)]
    return _catalogue().get(name, [])


@cache
def operators(symbol: str, operands: int) -> list[Function]:
    return list(arithmetic.negations() if operands == 1 else arithmetic.operations(symbol))


@cache
def _catalogue() -> dict[str, list[Function]]:
    catalogue: dict[str, list[Function]] = {}
    for group in _aggregates, _blob_conversions, casts.functions, mathematics.functions, times.functions:
        for function in group():
            catalogue.setdefault(function.name, []).append(function)
    return catalogue


def _aggregates() -> Iterator[Function]:
    yield Function("count", (BLOB,), BIGINT)
    yield Function("count_rows", (), BIGINT)
    for number in INT, FLOAT, DECIMAL, TINYINT, SMALLINT, BIGINT, DOUBLE, VARINT, COUNTER:
        yield Function("sum", (number,), number)
        yield Function("avg", (number,), number)


def _blob_conversions() -> Iterator[Function]:
    for name, scalar in SCALARS.items():
        if scalar is BLOB:
            continue
        for spelling in spellings(f"{name}_as_blob"):
            yield Function(spelling, (scalar,), BLOB, lambda _, value: value)
        for spelling in spellings(f"blob_as_{name}"):
            yield Function(spelling, (BLOB,), scalar, partial(_from_blob, spelling, scalar))


def _token(_: Binding, *components: bytes) -> bytes:
    return BIGINT.encode(token_of(partition_key(components)))


def _from_blob(function: str, type: CqlType, _: Binding, value: bytes) -> bytes:
    try:
        type.validate(value)
    except InvalidRequest:
        raise InvalidRequest(
            f"In call to function system.{function}, value 0x{value.hex()} "
            f"is not a valid binary representation for type {type.name}"
        ) from None
    return value
