"""Values as the page shows them: plain text, of bounded length."""

from collections.abc import Iterable, Mapping
from itertools import islice

from cassandra.util import SortedSet

from ringlab.util.text import WIDEST_VALUE, clipped, printable


def cell(value: object) -> str | None:
    """Returns the text for a value from the driver. Strings have no quotes, as in cqlsh."""
    if value is None:
        return None
    return clipped(printable(value[: WIDEST_VALUE + 1]) if isinstance(value, str) else _literal(value))


def _literal(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return "'" + printable(value[:WIDEST_VALUE].replace("'", "''")) + "'"
        case bytes():
            return f"0x{value[:WIDEST_VALUE].hex()}"
        case int() if value.bit_length() > 10_000:  # Python refuses to spell one much longer.
            return f"(an integer of {value.bit_length():,} bits)"
        case Mapping():
            return _joined("{}", (f"{_literal(key)}: {_literal(each)}" for key, each in value.items()))
        case SortedSet():
            return _joined("{}", map(_literal, value))
        case list():
            return _joined("[]", map(_literal, value))
        case tuple() if fields := getattr(value, "_fields", None):
            return _joined("{}", (f"{n}: {_literal(each)}" for n, each in zip(fields, value, strict=True)))
        case tuple():
            return _joined("()", map(_literal, value))
    return printable(str(value))


def _joined(brackets: str, items: Iterable[str]) -> str:
    return clipped(brackets[0] + ", ".join(islice(items, WIDEST_VALUE)) + brackets[1])
