"""JSON text to and from values. The types know their own forms."""

import json
from decimal import Decimal
from typing import Final, NoReturn

from ringlab.model.errors import FunctionFailure, InvalidRequest, Unsupported
from ringlab.model.types import ASCII, BLOB, TEXT, CqlType
from ringlab.model.types.duration import InvalidDuration

MAX_DEPTH: Final = 100
_PARSE_ERROR: Final = "com.fasterxml.jackson.core.JsonParseException"


def parse_json(text: str) -> object:
    """The first value in the text: Cassandra reads no further. Raises ValueError."""
    decoder = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant)
    try:
        parsed, _ = decoder.raw_decode(text.lstrip(" \t\r\n"))
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{_PARSE_ERROR}: {error}") from None
    except RecursionError:
        raise _too_deep() from None
    level = [parsed]
    for _ in range(MAX_DEPTH):
        nested = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not (level := [item for items in nested for item in items]):
            return parsed
    raise _too_deep()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"Non-standard token '{name}'")


def _too_deep() -> Unsupported:
    return Unsupported(f"JSON nested more than {MAX_DEPTH} levels deep")


def to_json(type: CqlType, value: bytes | None) -> str:
    if value is None or (not value and type not in (TEXT, ASCII, BLOB)):
        return "null"
    return type.to_json(value)


def from_json(function: str, type: CqlType, text: str) -> bytes | None:
    try:
        parsed = parse_json(text)
    except ValueError as error:
        detail = f"Could not decode JSON string '{text}': {error}"
        message = f"execution of 'system.{function}[text]' failed: {detail}"
        raise FunctionFailure(message, "system", function, ["text"]) from None
    try:
        return None if parsed is None else type.from_json(parsed)
    except (Unsupported, InvalidDuration):
        raise
    except InvalidRequest as error:
        message = f"org.apache.cassandra.serializers.MarshalException: {error}"
        raise FunctionFailure(message, "system", function, ["text"]) from None
