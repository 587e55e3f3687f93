"""Checks for what users write, which comes as text from a file or as Python values from a program."""

import re
from collections.abc import Collection, Mapping
from typing import TypeVar

from msgspec import Struct

from ringlab.util.text import suggestion

KeyPath = tuple[str | int, ...]  # The path to a value: a name for each mapping, and an index for each list.

_Choice = TypeVar("_Choice", bound=str)

_MAX_NAME_LENGTH = 128
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NAME = re.compile(
    rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{_MAX_NAME_LENGTH}}}"
)  # A name has no control characters and no surrogates.
_INTEGER = re.compile(r"[-+]?[0-9](_?[0-9]){0,40}")
_DECIMAL = re.compile(r"[-+]?[0-9]{1,40}(\.[0-9]*)?")
_QUANTITY = re.compile(r"([0-9]{1,40})(\D+)")


class SpecError(ValueError):
    """A mistake in what a user wrote, told in one line: `file:line: key: problem`."""

    def __init__(self, problem: str, key: KeyPath = (), location: str = "") -> None:
        self.problem = problem
        self.key = key
        self.location = location
        names = ".".join(_clipped(step) for step in key if isinstance(step, str))
        super().__init__(": ".join(part for part in (location, names, problem) if part))


class Units(Struct, frozen=True):
    """A kind of quantity, written as in cassandra.yaml: a whole number, then its unit."""

    example: str
    scales: Mapping[str, int]


NANOSECONDS = Units(
    "a duration such as 2000ms",
    {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
    | {"m": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9},
)
BYTES = Units("a size such as 32MiB", {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30})
BYTES_A_SECOND = Units(
    "a throughput such as 64MiB/s", {"B/s": 1, "KiB/s": 1 << 10, "MiB/s": 1 << 20, "Mb/s": 125_000}
)


def expected(what: str, value: object, key: KeyPath) -> SpecError:
    return SpecError(f"expected {what}, found {_described(value)}", key)


def as_mapping(value: object, key: KeyPath, what: str) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise expected(what, value, key)
    return {as_name(name, (*key, str(name))): item for name, item in value.items()}


def as_name(value: object, key: KeyPath) -> str:
    if isinstance(value, str) and value.strip() and _NAME.fullmatch(value):
        return value
    raise expected(f"a name of 1 to {_MAX_NAME_LENGTH} printable characters", value, key)


def as_choice(value: object, key: KeyPath, choices: Collection[_Choice]) -> _Choice:
    for choice in choices:
        if value == choice:
            return choice
    if isinstance(value, str):
        raise SpecError(f"{_described(value)} is not supported; {suggestion(value, choices)}", key)
    raise expected(f"one of {', '.join(choices)}", value, key)


def as_boolean(value: object, key: KeyPath) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    raise expected("true or false", value, key)


def as_integer(value: object, key: KeyPath, least: int, most: int) -> int:
    number = int(value) if isinstance(value, str) and _INTEGER.fullmatch(value) else value
    if isinstance(number, int) and not isinstance(number, bool) and least <= number <= most:
        return number
    raise expected(f"a whole number from {least} to {most}", number, key)


def as_number(value: object, key: KeyPath, least: float, most: float) -> float:
    number = float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else value
    if isinstance(number, int | float) and not isinstance(number, bool) and least <= number <= most:
        return float(number)
    raise expected(f"a number from {least:g} to {most:g}", value, key)


def as_quantity(value: object, key: KeyPath, units: Units, least: str, most: str) -> int:
    """Reads a quantity such as `32MiB`, and returns it in the smallest of the units."""
    amount = _amount(value, key, units)
    if not _amount(least, key, units) <= amount <= _amount(most, key, units):
        raise expected(f"from {least} to {most}", value, key)
    return amount


def _amount(value: object, key: KeyPath, units: Units) -> int:
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value)) and match[2] in units.scales:
        return int(match[1]) * units.scales[match[2]]
    raise expected(f"{units.example} (a whole number, then one of {', '.join(units.scales)})", value, key)


def _described(value: object) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a mapping" if value else "an empty mapping"
    if isinstance(value, list | tuple):
        return "a list" if value else "an empty list"
    return _clipped(repr(value))


def _clipped(text: str) -> str:
    """Shortens and escapes text, so that it fits in a one-line message."""
    short = text if len(text) <= 60 else text[:57] + "..."
    return short if short.isprintable() else repr(short)
