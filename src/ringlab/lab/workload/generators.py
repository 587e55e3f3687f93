"""Keys and values drawn from the seed."""

import re
import string
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from random import Random
from uuid import UUID

from ringlab.config.section import text
from ringlab.config.values import KeyPath, SpecError, as_integer, as_number
from ringlab.util.text import suggestion


@dataclass(frozen=True)
class Generator:
    """A source of values, such as `zipf(100)` in an experiment's file."""

    draw: Callable[[Random, int], int | str]  # Its second argument counts the values drawn before.
    extremes: Sequence[int | str]  # If a column's type can hold these, it can hold every value drawn.
    values: Sequence[int | str] | None = None  # All that it can draw, unless they are text or never repeat.
    exponent: float = 0.0  # The Nth of `values` is drawn in proportion to N to the power of minus this.
    in_turn: bool = False  # Whether they are drawn in order, and not at random.
    texts: int | None = None  # For random text that is short enough to repeat, how many there are.


MOST_OPERATIONS = 1_000_000
MOST_KEYS = 1_000_000
_LONGEST_REPEATING_TEXT = 10
_USAGE = {
    "uniform": "uniform(COUNT) or uniform(LOW, HIGH)",
    "zipf": "zipf(COUNT) or zipf(COUNT, EXPONENT)",
    "sequential": "sequential or sequential(COUNT)",
    "text": "text(LENGTH)",
    "uuid": "uuid",
    "choice": "choice(A, B, ...)",
}


def generator(value: object, key: KeyPath) -> Generator:
    written = text(value, key).strip()
    if written.count("(") != written.count(")"):
        raise SpecError(f"{written[:60]!r} lacks a bracket; within [ ] or {{ }}, quote what has a comma", key)
    name, *arguments = [part.strip() for part in re.split(r"[(,]", written.removesuffix(")"))]
    match name.lower(), arguments:
        case "uniform", [count]:
            size = as_integer(count, key, 1, 2**63)
            return Generator(lambda random, _: random.randrange(size), [0, size - 1], range(size))
        case "uniform", [first, last]:
            low = as_integer(first, key, -(2**63), 2**63 - 1)
            high = as_integer(last, key, low, 2**63 - 1)
            return Generator(lambda random, _: random.randint(low, high), [low, high], range(low, high + 1))
        case "zipf", [count, *rest] if len(rest) <= 1:
            size = as_integer(count, key, 1, MOST_KEYS)
            exponent = as_number(rest[0], key, 0, 10) if rest else 1.0
            weights = _zipf(size, exponent)
            return Generator(
                lambda random, _: bisect_left(weights, random.random() * weights[-1]),
                [0, size - 1],
                range(size),
                exponent,
            )
        case "sequential", [] | [_]:
            period = as_integer(arguments[0], key, 1, 2**63) if arguments else 2**63
            extremes = [0, min(period, MOST_OPERATIONS) - 1]
            values = range(period) if arguments else None
            return Generator(lambda _, drawn: drawn % period, extremes, values, in_turn=True)
        case "text", [count]:
            length = as_integer(count, key, 1, 10_000)
            return Generator(
                lambda random, _: "".join(random.choices(string.ascii_lowercase, k=length)),
                ["z" * length],
                texts=len(string.ascii_lowercase) ** length if length <= _LONGEST_REPEATING_TEXT else None,
            )
        case "uuid", []:
            return Generator(
                lambda random, _: str(UUID(int=random.getrandbits(128), version=4)),
                [str(UUID(int=0, version=4))],
            )
        case "choice", [_, *_] if all(arguments):
            return Generator(lambda random, _: random.choice(arguments), arguments, arguments)
    if name.lower() in _USAGE:
        raise SpecError(f"write {_USAGE[name.lower()]}", key)
    raise SpecError(f"{written[:60]!r} is no generator; {suggestion(name, _USAGE)}", key)


def keys(value: object, key: KeyPath) -> Generator:
    """Parses a generator of keys. A bare count stands for `uniform(COUNT)`."""
    written = text(value, key).strip()
    if not written[:1].isalpha():
        written = f"uniform({as_integer(written, key, 1, MOST_KEYS)})"
    made = generator(written, key)
    if not isinstance(made.extremes[0], int):
        raise SpecError("keys are numbers: write a count, uniform, zipf or sequential", key)
    return made


@cache
def _zipf(count: int, exponent: float) -> list[float]:
    return list(accumulate(rank**-exponent for rank in range(1, count + 1)))
