"""`to_json` and `from_json`, and the parsing of JSON text. Each type converts its own values."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Final, NoReturn

from ringlab.cql.functions.generic import ANY, GenericFunction, Types, of_type
from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory, spellings
from ringlab.model.errors import FunctionFailure, InvalidRequest, Unsupported
from ringlab.model.types import ASCII, BLOB, TEXT, CqlType
from ringlab.model.types.duration import InvalidDuration

MAX_DEPTH: Final = 100
_PARSE_ERROR: Final = "com.fasterxml.jackson.core.JsonParseException"


def functions() -> Iterator[FunctionFactory]:
    for name in spellings("to_json"):
        yield GenericFunction(name, [ANY], _make_to_json)
    for name in spellings("from_json"):
        yield GenericFunction(name, [of_type(TEXT, "text")], _make_from_json)


def _make_to_json(name: str, types: Types, _: CallSite) -> Function:
    type = types[0]
    return Function(name, (type,), TEXT, lambda _, value: to_json(type, value).encode(), takes_null=True)


def _make_from_json(name: str, _: Types, site: CallSite) -> Function:
    if (wanted := site.wanted) is None:
        raise InvalidRequest(f"{name}() cannot be used in the selection clause of a SELECT statement")
    return Function(name, (TEXT,), wanted, lambda _, text: from_json(name, wanted, text.decode()))


def parse_json(text: str) -> object:
    """Parses the first value in the text, because Cassandra reads no further. Raises ValueError."""
    try:
        parsed, _ = _DECODER.raw_decode(text.lstrip(" \t\r\n"))
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{_PARSE_ERROR}: {error}") from None
    except RecursionError:
        raise _too_deep() from None
    if text.count("{") + text.count("[") < MAX_DEPTH:
        return parsed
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


_DECODER: Final = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant)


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
