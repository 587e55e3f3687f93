"""What compaction knows of its node's place in the ring."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import NamedTuple

from ringlab.model.schema.tables import Table
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN


class PlaceInRing(NamedTuple):
    """The node's answers. The defaults are those for a store that is part of no ring."""

    replicated: Callable[[Table], Iterable[TokenRange]] = lambda _: ()  # These ranges do not wrap.
    is_joining: Callable[[], bool] = lambda: False


class LocalRanges:
    """The ranges that a node replicates, laid end to end. A node that has none takes the whole ring."""

    def __init__(self, ranges: Iterable[TokenRange]) -> None:
        self._ranges = list(TokenRanges(ranges)) or [TokenRange(MIN_TOKEN, MAX_TOKEN)]
        self._rights = [each.right for each in self._ranges]
        self._before = list(accumulate((right - left for left, right in self._ranges), initial=0))
        self.size = self._before[-1]

    def up_to(self, token: int) -> int:
        """Returns how many of their tokens are at most this one."""
        index = bisect_left(self._rights, token)
        if index == len(self._ranges):
            return self.size
        return self._before[index] + max(token - self._ranges[index].left, 0)
