"""Parses durations, shares and distributions as users write them. A mistake raises ValueError."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from random import Random
from typing import Annotated

Sampler = Callable[[Random], float]

_UNITS = {"d": 86_400.0, "h": 3_600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6}
_PART = r"(\d+(?:\.\d*)?|\.\d+)(ms|us|d|h|m|s)"
_MAX_SECONDS = 100 * 365 * _UNITS["d"]


def seconds(duration: float | str, signed: bool = False) -> float:
    """Converts a number of seconds, or text such as `1h30m`, to seconds. Only `signed` allows a negative."""
    if isinstance(duration, str):
        text = "".join(duration.lower().split())
        if not re.fullmatch(rf"[+-]?(?:0|(?:{_PART})+)", text):
            raise ValueError(f"{duration!r} is no duration; write one like 50ms, 5s, 1h30m or 11d")
        value = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
        value = -value if text[0] == "-" else value
    elif isinstance(duration, (int, float)) and duration == duration:  # Only NaN differs from itself.
        value = duration
    else:
        raise ValueError(f"{duration!r} is no duration; give seconds, or text like 50ms, 5s, 1h30m or 11d")
    if abs(value) > _MAX_SECONDS:
        raise ValueError("the duration is more than the limit of 100 years")
    if value < 0 and not signed:
        raise ValueError(f"the duration {spell(value)} must not be negative")
    return float(value)


def spell(duration: float) -> str:
    """Formats seconds to the microsecond, in the form that `seconds` reads: `250ms`, `-1.5s` or `11d1h`."""
    rest_us = round(abs(duration) * 1e6)
    text = "-" if duration < 0 else ""
    if 0 < rest_us < 10**6:
        return text + (f"{rest_us}us" if rest_us < 1_000 else f"{rest_us / 1e3:g}ms")
    for unit in "dhm":
        count, rest_us = divmod(rest_us, round(_UNITS[unit] * 1e6))
        text += f"{count}{unit}" if count else ""
    if rest_us:
        text += f"{rest_us / 1e6:f}".rstrip("0").rstrip(".") + "s"
    return text if text.strip("-") else "0s"


def share(written: float | str, least: float = 0.0) -> float:
    """Converts `0.3` or `30%` to a fraction, which must be from `least` to 1."""
    text = str(written).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not least <= value <= 1:
        raise ValueError(f"{written!r} is no share; write one from {least:g} to 1, such as 0.3 or 30%")
    return value


# Each of these types carries its parser, which the public API uses to check arguments.
Duration = Annotated[float | str, seconds]  # Seconds, or text such as `50ms` or `1h30m`.
SignedDuration = Annotated[float | str, partial(seconds, signed=True)]
Share = Annotated[float | str, share]  # From 0 to 1, or text such as `30%`.
SignedShare = Annotated[float | str, partial(share, least=-1)]


@lru_cache
def distribution(text: str) -> Sampler:
    """Parses a distribution of delays, and returns a function that draws seconds from it.

    The forms are `20ms`, `10ms..50ms`, `exp(MEAN)`, `normal(MEAN, DEVIATION)` and `pareto(MINIMUM, ALPHA)`,
    or a mixture of them such as `90% 1ms + 10% exp(50ms)`.
    """
    if "%" not in text:
        return _simple_distribution(text)
    terms = [term.partition("%") for term in text.split("+")]
    weights = [share(f"{weight}%") for weight, _, _ in terms]
    if not math.isclose(sum(weights), 1):
        raise ValueError(f"the shares in {text!r} must add up to 100%")
    samplers = [_simple_distribution(rest) for _, _, rest in terms]
    return lambda random: random.choices(samplers, weights)[0](random)


def is_instant(text: str) -> bool:
    """Whether a valid distribution only ever gives zero, because each of its durations is zero."""
    return not any(float(number) for number, _ in re.findall(_PART, "".join(text.lower().split())))


def _simple_distribution(text: str) -> Sampler:
    call = re.fullmatch(r"(\w+) *\(([^()]*)\)", text.strip().lower())
    match (call[1], call[2].split(",")) if call else (text, []):
        case fixed, [] if re.fullmatch(r"[^(),]*", fixed):
            bounds = [seconds(bound) for bound in fixed.split("..", 1)]
            low, high = bounds[0], bounds[-1]
            if low > high:
                raise ValueError(f"{text!r} is no delay; put the shorter duration first")
            return (lambda _: low) if low == high else (lambda random: random.uniform(low, high))
        case "exp", [average]:
            mean = seconds(average)
            return lambda random: mean * random.expovariate(1)
        case "normal", [average, spread]:
            mean, deviation = seconds(average), seconds(spread)
            return lambda random: max(0.0, random.gauss(mean, deviation))
        case "pareto", [least, shape] if re.fullmatch(r"\s*\d+(\.\d+)?\s*", shape) and float(shape) >= 0.1:
            minimum, alpha = seconds(least), float(shape)
            return lambda random: min(_MAX_SECONDS, minimum * random.paretovariate(alpha))
    raise ValueError(
        f"{text!r} is no delay; write one like 20ms, 10ms..50ms, exp(20ms), normal(20ms, 5ms) "
        "or pareto(1ms, 1.5)"
    )
