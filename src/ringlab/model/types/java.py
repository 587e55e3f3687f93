"""Values as Java spells them, which is how they appear in Cassandra's JSON and in its errors."""

import json
import math
import re
from decimal import Decimal

from ringlab.model.errors import InvalidRequest

_ESCAPES = {code: f"\\u{code:04X}" for code in range(32)} | {
    ord(char): f"\\{letter}" for char, letter in zip('\b\t\n\f\r"\\', 'btnfr"\\', strict=True)
}


def quoted(text: str) -> str:
    """Returns the text as a JSON string."""
    needs_no_escape = text.isprintable() and '"' not in text and "\\" not in text  # This test is the quicker.
    return f'"{text if needs_no_escape else text.translate(_ESCAPES)}"'


def java_double(number: float, bits: int = 53) -> str:
    """Spells a number as Java's `toString` does. `bits` is the precision of the number's type."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    shown = Decimal(repr(number))
    # In this range Java 17 prints more digits than are needed. It drops only as many as there are in a
    # quarter of the value of the last bit.
    if 2**bits <= abs(number) < 2**63:
        whole = int(abs(number))
        unit = 10 ** (len(str(1 << max(whole.bit_length() - bits - 2, 0))) - 1)
        shown = Decimal((whole + unit // 2) // unit * unit).copy_sign(shown)
    digits, _, exponent = f"{shown.normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def java_string(parsed: object) -> str:
    """Spells a parsed JSON value as Java would. Any number with a point or an exponent is a double."""
    match parsed:
        case None:
            return "null"
        case bool():
            return str(parsed).lower()
        case Decimal() | float():
            return java_double(float(parsed))
        case list():
            return f"[{', '.join(map(java_string, parsed))}]"
        case dict():
            return "{" + ", ".join(f"{key}={java_string(item)}" for key, item in parsed.items()) + "}"
    return str(parsed)


def java_class(parsed: object) -> str:
    """Returns the name of the Java class that Cassandra would parse a JSON value into."""
    match parsed:
        case bool():
            return "Boolean"
        case int():
            bits = max(parsed, ~parsed).bit_length()
            return "Integer" if bits < 32 else "Long" if bits < 64 else "BigInteger"
        case str():
            return "String"
        case list():
            return "ArrayList"
        case dict():
            return "LinkedHashMap"
    return "Double"


def unexpected(expected: str, parsed: object) -> InvalidRequest:
    return InvalidRequest(f"Expected {expected}, but got a {java_class(parsed)}: {java_string(parsed)}")


def failed_cast(parsed: object) -> InvalidRequest:
    """Returns the error that Cassandra gives when it casts this value to a string."""
    name = java_class(parsed)
    package = "util" if isinstance(parsed, list | dict) else "math" if name == "BigInteger" else "lang"
    name = f"java.{package}.{name}"
    return InvalidRequest(
        f"class {name} cannot be cast to class java.lang.String "
        f"({name} and java.lang.String are in module java.base of loader 'bootstrap')"
    )


def structured(parsed: object) -> object:
    """Parses a list or a map that is given as a string of JSON, as it must be when it is a map's key."""
    if not isinstance(parsed, str):
        return parsed
    try:
        return json.loads(parsed, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        reason = re.split("[:;]", str(error))[0]
        raise InvalidRequest(f"Error decoding JSON string: {reason}") from None
