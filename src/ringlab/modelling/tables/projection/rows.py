"""The rows that writes leave in one partition."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

from ringlab.modelling.tables.projection.shares import ValueBand

_EXACT_BELOW = 40  # From this mean on, a Poisson distribution is near enough to a normal one.
_CERTAIN_FROM = 100_000  # From this mean on, chance changes a count by about 1% at most.
_STEP = 0.25
_NORMAL = [
    (z, NormalDist().cdf(-z + _STEP / 2) - NormalDist().cdf(-z - _STEP / 2))
    for z in (step * _STEP for step in range(-20, 29))
]


@dataclass(frozen=True)
class Overwriting:
    """How writes to a partition fall on its clustering keys."""

    bands: list[ValueBand]  # The shares of the clustering values that come from fixed sets.
    in_turn: bool  # Whether no row is overwritten until all have been written. Otherwise they come at random.
    period: float  # If the clustering key has a bucket of time, each such period has its own rows.
    new_rows: float | None = None  # If some clustering column never repeats: the rows that a write adds.

    def rows(self, writes: float, window: float, scale: float) -> float:
        """Returns the rows left by so many writes in `window` seconds, with `scale` times the usual keys."""
        if self.new_rows is not None:
            return max(1.0, writes * self.new_rows)
        if self.period:
            scale *= math.ceil(window / self.period - 1e-9)
        rows = 0.0
        for share, size, _ in self.bands:
            chance = share / scale
            if chance >= 1 or self.in_turn:
                rows += size * scale * min(1.0, chance * writes)
            else:
                rows -= size * scale * math.expm1(writes * math.log1p(-chance))
        return max(1.0, rows)


@lru_cache(maxsize=4096)
def write_counts(mean: float, steady: bool) -> list[tuple[float, float]]:
    """Returns the numbers of writes, other than none, that a partition may get, each with its chance.

    Steady writes, as from machines on timers, vary as little as they can. Others arrive at random.
    """
    if mean >= _CERTAIN_FROM:
        return [(mean, 1.0)]
    if steady:
        whole, part = divmod(mean if mean < 1 else round(mean, 6), 1)
        return [
            (count, chance) for count, chance in ((whole, 1 - part), (whole + 1, part)) if count and chance
        ]
    if mean >= _EXACT_BELOW:
        # The last term gives the normal distribution the skew of a Poisson one.
        return [(mean + z * math.sqrt(mean) + (z * z - 1) / 6, chance) for z, chance in _NORMAL]
    counts: list[tuple[float, float]] = []
    count, chance = 1, mean * math.exp(-mean)
    while count <= mean + 1 or chance > 1e-12 * min(mean, 1):
        counts.append((count, chance))
        count += 1
        chance *= mean / count
    return counts
