"""A client's rate over time, with its ramps and spikes, and the times at which its operations fall due."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ringlab.config.section import Section, duration, rate
from ringlab.config.values import KeyPath, SpecError, as_number

MOST_CHANGES = 100
_MOST_MULTIPLE = 10_000


class RateChange(NamedTuple):
    """A ramp, which moves the rate evenly to `to` and leaves it there, or a spike, which holds it there."""

    at: float
    until: float
    to: float


class _Stretch(NamedTuple):
    """A time in which the rate changes evenly, or not at all."""

    start: float
    end: float
    rate: float  # At the start.
    slope: float

    def count_after(self, at: float) -> float:
        return (self.rate + self.slope * ((at + self.end) / 2 - self.start)) * (self.end - at)

    def time_for(self, count: float, at: float) -> float:
        """How long it takes, from `at`, until so many operations have fallen due."""
        now = self.rate + self.slope * (at - self.start)
        if not (self.slope and count):
            return count and count / now
        return 2 * count / (now + math.sqrt(max(0.0, now * now + 2 * self.slope * count)))


@dataclass(frozen=True)
class RateCurve:
    """Operations a second, at each moment of a run."""

    base: float
    ramps: tuple[RateChange, ...] = ()  # In order of time.
    spikes: tuple[RateChange, ...] = ()

    def at(self, time: float) -> float:
        return self._line(time)[0]

    def count(self, start: float, end: float) -> float:
        """How many operations fall due between these times, on average."""
        return sum(each.count_after(each.start) for each in self._stretches(start, end))

    def times(self, start: float, end: float, first: float, gap: Callable[[], float]) -> Iterator[float]:
        """Yields when operations fall due. `first` and each `gap()` are in units of the mean gap."""
        owed = first
        for stretch in self._stretches(start, end):
            at = stretch.start
            while owed < (left := stretch.count_after(at)):
                at += stretch.time_for(owed, at)
                yield at
                owed = gap()
            owed -= left

    def _stretches(self, start: float, end: float) -> list[_Stretch]:
        corners = {time for each in (*self.ramps, *self.spikes) for time in (each.at, each.until)}
        times = [start, *sorted(time for time in corners if start < time < end), end]
        return [_Stretch(one, other, *self._line(one)) for one, other in pairwise(times) if one < other]

    def _line(self, time: float) -> tuple[float, float]:
        """Returns the rate, and how much it grows each second."""
        for spike in self.spikes:
            if spike.at <= time < spike.until:
                return spike.to, 0.0
        level = self.base
        for ramp in self.ramps:
            if time < ramp.at:
                break
            if time < ramp.until:
                slope = (ramp.to - level) / (ramp.until - ramp.at)
                return level + slope * (time - ramp.at), slope
            level = ramp.to
        return level, 0.0


def parse_rates(section: Section, default: float) -> RateCurve:
    """Reads a client's `rate`, `ramp` and `spike`."""
    base = section.get("rate", rate, default)
    return RateCurve(base, _changes(section, "ramp", base), _changes(section, "spike", base))


def _changes(section: Section, name: str, base: float) -> tuple[RateChange, ...]:
    def change(written: object, key: KeyPath) -> RateChange:
        fields = Section(written, key, ("at", "for", "to"))
        at, lasts = fields.get("at", duration, 0.0), fields.need("for", duration)
        if name == "spike" and not lasts:
            raise fields.error("for", "expected more than 0s")
        return RateChange(at, round(at + lasts, 9), fields.need("to", partial(_target, base=base)))

    changes = sorted(section.all(name, change), key=lambda each: (each.at, each.until))
    if len(changes) > MOST_CHANGES:
        raise section.error(name, f"the limit is {MOST_CHANGES} {name}s")
    for one, other in pairwise(changes):
        if other.at < one.until:
            raise SpecError(f"the {name}s at {one.at:g}s and {other.at:g}s overlap", (*section.key, name))
    return tuple(changes)


def _target(value: object, key: KeyPath, base: float) -> float:
    """Reads a rate, which may be 0, or a multiple of the client's `rate`, such as `3x`."""
    if isinstance(value, str) and value.endswith("x"):
        return base * as_number(value.removesuffix("x").strip(), key, 0, _MOST_MULTIPLE)
    return rate(value, key, least=0)
