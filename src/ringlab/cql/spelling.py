"""Options, written so that CQL reads them back."""

from collections.abc import Mapping

from ringlab.model.types.java import java_double


def literal(value: object) -> str:
    """Of a table's or keyspace's option."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return java_double(value)
    return str(value).lower()
