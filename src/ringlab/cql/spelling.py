"""Writes the values of options and of masks' arguments as CQL literals."""

import re
from collections.abc import Mapping

from ringlab.model.literals import enclosed
from ringlab.model.types import (
    ASCII,
    BLOB,
    DATE,
    INET,
    TEXT,
    TIME,
    TIMESTAMP,
    Composite,
    CqlType,
    Scalar,
    TupleOf,
    UserType,
)
from ringlab.model.types.java import java_double


def literal(value: object) -> str:
    """Returns the value of a table's or keyspace's option, in a form that CQL can read back."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return java_double(value)
    return str(value).lower()


def value_literal(type: CqlType, data: bytes | None) -> str:
    """Returns a value of any type, in a form that CQL can read back."""
    if data is None:
        return "null"
    if isinstance(type, Composite):
        return enclosed(type, [value_literal(*element) for element in type.typed(data)])
    text = value_text(type, data)
    if type is BLOB:
        return f"0x{text}"
    return literal(text) if type in (ASCII, TEXT, INET, DATE, TIME, TIMESTAMP) else text


def value_text(type: CqlType, data: bytes) -> str:
    """Returns a value as `system_schema` shows it: without quotes, and a collection in hexadecimal."""
    if isinstance(type, TupleOf | UserType):
        return ":".join(
            "@" if field is None else re.sub("[:@]", r"\\\g<0>", value_text(inner, field))
            for inner, field in type.typed(data)
        )
    return type.to_text(data) if isinstance(type, Scalar) and type is not BLOB else data.hex()
