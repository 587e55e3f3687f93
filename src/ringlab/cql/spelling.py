"""Names and values, written so that CQL reads them back."""

import re
from collections.abc import Mapping
from decimal import Decimal

from ringlab.cql.parser import RESERVED


def identifier(name: str) -> str:
    # Cassandra leaves `true` and `false` bare, and then cannot read what it wrote.
    if re.fullmatch(r"(?!true$|false$)[a-z][a-z0-9_]*", name) and name.upper() not in RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """Of a table's or keyspace's option."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return _java_double(value)
    return str(value).lower()


def _java_double(number: float) -> str:
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    exact = Decimal(repr(number)).normalize()
    if not exact.is_finite():
        return str(exact)
    digits, _, exponent = f"{exact:E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"
