"""A histogram with the buckets of Cassandra's EstimatedHistogram."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from math import ceil, nan
from typing import Final

from msgspec import Struct

# The largest value of each bucket is a fifth above that of the one before.
_BOUNDS: Final = tuple(
    accumulate(range(240), lambda last, _: max(last + 1, int(last * 1.2 + 0.5)), initial=0)
)
# Every request adds to several histograms, and a look-up is quicker than a search.
_LOOKED_UP: Final = 2_048
_BOUND_OF: Final = tuple(_BOUNDS[bisect_left(_BOUNDS, value)] for value in range(_LOOKED_UP))


class Histogram(Struct, gc=False):
    """Counts values that are not negative. The names of these fields are stored."""

    counts: dict[int, int] = {}  # By the largest value of the bucket.
    total: float = 0  # The exact sum of the values.

    def add(self, value: float) -> None:
        whole, counts = ceil(value), self.counts
        bound = _BOUND_OF[whole] if whole < _LOOKED_UP else _BOUNDS[bisect_left(_BOUNDS, whole)]
        counts[bound] = counts[bound] + 1 if bound in counts else 1
        self.total += value

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    @property
    def mean(self) -> float:
        return self.total / self.count if self.counts else nan

    @property
    def least(self) -> int:
        """The smallest whole number of the first bucket that is in use, or 0."""
        first = min(self.counts, default=0)
        return _BOUNDS[_BOUNDS.index(first) - 1] + 1 if first else 0

    @property
    def most(self) -> int:
        return max(self.counts, default=0)

    def percentile(self, share: float) -> int:
        """Returns the top of the bucket that this share of the values do not exceed, or 0 if it has none."""
        wanted = ceil(self.count * share)
        for bound, count in sorted(self.counts.items()):
            if (wanted := wanted - count) <= 0:
                return bound
        return 0


def merged_histogram(histograms: Iterable[Histogram]) -> Histogram:
    merged = Histogram()
    for each in histograms:
        merged.total += each.total
        for bound, count in each.counts.items():
            merged.counts[bound] = merged.counts.get(bound, 0) + count
    return merged
