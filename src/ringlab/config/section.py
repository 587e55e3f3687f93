"""Reads the mappings of an experiment, whose values are text from a file or Python values from a program."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ringlab.config.values import (
    KeyPath,
    SpecError,
    as_boolean,
    as_choice,
    as_integer,
    as_mapping,
    as_number,
    expected,
)
from ringlab.util.quantities import seconds, share
from ringlab.util.text import suggestion

T = TypeVar("T")
D = TypeVar("D")
Convert = Callable[[Any, KeyPath], T]


class Section:
    """One mapping with known keys. A mistake in it raises a SpecError that names the key's path."""

    def __init__(self, written: object, key: KeyPath, names: Collection[str]) -> None:
        self.key = key
        self._values = as_mapping(written, key, f"a mapping with keys such as {next(iter(names))}")
        for name in self._values:
            if name not in names:
                raise SpecError(f"unknown key; {suggestion(name, names)}", (*key, name))

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def need(self, name: str, convert: Convert[T]) -> T:
        if name not in self._values:
            raise SpecError(f"`{name}` is missing", self.key)
        return convert(self._values[name], (*self.key, name))

    def get(self, name: str, convert: Convert[T], default: D) -> T | D:
        return self.need(name, convert) if name in self._values else default

    def all(self, name: str, convert: Convert[T]) -> list[T]:
        return each(convert)(self._values.get(name), (*self.key, name))

    def error(self, name: str, problem: str) -> SpecError:
        return SpecError(problem, (*self.key, name) if name in self._values else self.key)


@contextmanager
def blamed_on(key: KeyPath) -> Iterator[None]:
    """Adds a key's path to any mistake that the block raises."""
    try:
        yield
    except SpecError as error:
        raise (error if error.location else SpecError(error.problem, (*key, *error.key))) from None
    except ValueError as error:
        raise SpecError(str(error), key) from None


def text(value: object, key: KeyPath) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise expected("text", value, key)
    return str(value)


def duration(value: object, key: KeyPath, signed: bool = False) -> float:
    written = value if isinstance(value, int | float) else text(value, key)
    with blamed_on(key):
        return seconds(written, signed)


def duration_range(value: object, key: KeyPath, signed: bool = False) -> tuple[float, float]:
    """Reads a duration such as `5s`, or a range such as `1s..10s`, as its two ends."""
    ends = [
        duration(end, key, signed) for end in (value.split("..", 1) if isinstance(value, str) else [value])
    ]
    return min(ends), max(ends)


def fraction(value: object, key: KeyPath) -> float:
    written = text(value, key)
    with blamed_on(key):
        return share(written)


def rate(value: object, key: KeyPath, least: float = 0.001) -> float:
    """Reads a rate per second, written as `50` or `50/s`."""
    return as_number(
        value.removesuffix("/s").strip() if isinstance(value, str) else value, key, least, 100_000_000
    )


flag = as_boolean


def integer(least: int, most: int) -> Convert[int]:
    return lambda value, key: as_integer(value, key, least, most)


def one_of(choices: Collection[str]) -> Convert[str]:
    """Returns a reader that accepts a choice in any letter case, and with hyphens or underscores."""
    spelled = {_plain(choice): choice for choice in choices}
    return lambda value, key: spelled.get(_plain(str(value))) or as_choice(value, key, choices)


def each(convert: Convert[T]) -> Convert[list[T]]:
    """Returns a reader of a list, which also accepts one item on its own."""

    def items(value: object, key: KeyPath) -> list[T]:
        if isinstance(value, list | tuple):
            return [convert(item, (*key, position)) for position, item in enumerate(value)]
        return [] if value is None else [convert(value, key)]

    return items


def _plain(word: str) -> str:
    return word.strip().lower().replace("-", "_").replace(" ", "_")
