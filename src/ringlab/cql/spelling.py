"""Writes the values of options as CQL literals."""

from collections.abc import Mapping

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
