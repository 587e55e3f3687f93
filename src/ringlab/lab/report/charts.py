"""Scales and ticks for charts drawn as SVG. The `axes.html` macros draw them."""

import math
import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

# The widths of characters, as shares of the font size. They are those of a wide sans-serif font.
_WIDTHS = {
    **dict.fromkeys(string.ascii_lowercase + string.digits + string.punctuation + "·", 0.63),
    **dict.fromkeys(string.ascii_uppercase, 0.72),
    **dict.fromkeys("frt-()[]/", 0.41),
    **dict.fromkeys(" ijlI.,:;'|", 0.32),
    **dict.fromkeys("csxz_", 0.55),
    **dict.fromkeys("mwMW%@", 0.96),
}
BOLD = 1.15  # Bold text is so much wider.


class Tick(NamedTuple):
    """A labelled mark on an axis."""

    at: float  # In pixels.
    value: float


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`. Other values are clamped."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = self._share(min(max(value, self.low), self.high)) if self.high > self.low else 0.0
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int = 10) -> list[Tick]:
        """Returns ticks at round values, with at most `most` intervals between them."""
        step = round_up((self.high - self.low) / most)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [Tick(self(n * step), round(n * step, 12)) for n in range(first, last + 1)]

    def _share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class LogScale(Scale):
    """A scale on which each power of ten takes the same room."""

    @classmethod
    def covering(cls, values: Iterable[float], start: float, end: float) -> "LogScale":
        """Returns a scale that holds all the values, and begins and ends at powers of ten."""
        powers = [math.log10(value) for value in values if value > 0] or [0.0]
        low = math.floor(min(powers))
        return cls(10.0**low, 10.0 ** max(low + 1, math.ceil(max(powers))), start, end)

    def ticks(self, most: int = 10) -> list[Tick]:
        first, last = round(math.log10(self.low)), round(math.log10(self.high))
        powers = range(first, last + 1, math.ceil((last - first) / most))
        return [Tick(self(10.0**power), 10.0**power) for power in powers]

    def _share(self, value: float) -> float:
        return math.log(value / self.low) / math.log(self.high / self.low)


def round_up(value: float) -> float:
    """Rounds up to 1, 2 or 5 times a power of ten."""
    if value <= 0:
        return 1.0
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value * (1 - 1e-9))


def line(points: Iterable[tuple[float, float] | None]) -> str:
    """Returns an SVG path with a gap at each None. A lone point shows as a dot if the caps are round."""
    path, joined = [], False
    for point in points:
        if point:
            path.append(f"L{point[0]:g} {point[1]:g}" if joined else f"M{point[0]:g} {point[1]:g}h0")
        joined = point is not None
    return "".join(path)


def text_width(words: str, size: float) -> float:
    """Estimates the width in pixels. The true width depends on the browser's fonts."""
    return round(sum(_WIDTHS.get(each, 1.0) for each in words) * size, 1)


def shortened(words: str, width: float, size: float) -> str:
    return words if text_width(words, size) <= width else _fitting(words, width - size, size) + "…"


def told_apart(names: Iterable[str], width: float, size: float) -> dict[str, str]:
    """Shortens each name to fit. Names that would then read alike are cut before where they differ."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[shortened(name, width, size)].append(name)
    labels = {}
    for label, group in alike.items():
        common = commonprefix(group)  # noqa: RUF071 (These are names, not paths.)
        # They keep the whole of the word in which they differ, if it is short.
        start = len(common.rstrip(string.ascii_letters + string.digits))
        start = start if text_width(common[start:], size) < width / 3 else len(common)
        for name in group:
            tail = shortened(f"…{name[start:]}", width, size)
            labels[name] = _fitting(name, width - text_width(tail, size), size) + tail if group[1:] else label
    if len(set(labels.values())) < len(labels):
        return {name: shortened(f"{n}. {name}", width, size) for n, name in enumerate(labels, start=1)}
    return labels


def _fitting(words: str, width: float, size: float) -> str:
    ends = accumulate(_WIDTHS.get(each, 1.0) * size for each in words)
    return words[: sum(end <= width for end in ends)]


def time_label(seconds: float) -> str:
    return f"{seconds * 1e3:g} ms" if 0 < seconds < 1 else f"{seconds:,g} s"
