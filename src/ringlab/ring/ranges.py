"""Ranges of tokens, which may wrap around the end of the ring."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

_RING_SIZE = 1 << 64


class TokenRange(NamedTuple):
    """The tokens in (left, right], clockwise. It wraps if left >= right: equal ends mean the whole ring."""

    left: int
    right: int

    def __contains__(self, token: object) -> bool:
        assert isinstance(token, int)
        if self.left < self.right:
            return self.left < token <= self.right
        return token > self.left or token <= self.right

    @property
    def fraction(self) -> float:
        """The share of the ring that this covers."""
        return ((self.right - self.left) % _RING_SIZE or _RING_SIZE) / _RING_SIZE

    def unwrap(self) -> list["TokenRange"]:
        """Returns ranges that do not wrap and together cover the same keys, clockwise from `left`."""
        if self.left < self.right:
            return [self]
        halves = TokenRange(self.left, MAX_TOKEN), TokenRange(MIN_TOKEN, self.right)
        return [half for half in halves if half.left < half.right]


class TokenRanges:
    """A set of tokens, made from ranges that do not wrap."""

    def __init__(self, ranges: Iterable[TokenRange]) -> None:
        self._joined: list[TokenRange] = []
        for left, right in sorted(ranges):
            if self._joined and left <= self._joined[-1].right:
                last = self._joined.pop()
                left, right = last.left, max(last.right, right)
            self._joined.append(TokenRange(left, right))
        self._rights = [each.right for each in self._joined]

    def __iter__(self) -> Iterator[TokenRange]:
        """Yields ranges that neither overlap nor touch, in ring order."""
        return iter(self._joined)

    def __contains__(self, token: int) -> bool:
        return self.meets(token, token)

    def meets(self, first: int, last: int) -> bool:
        """Whether it has any of the tokens from `first` to `last`, both included."""
        index = bisect_left(self._rights, first)
        return index < len(self._joined) and self._joined[index].left < last

    def covers(self, first: int, last: int) -> bool:
        """Whether it has all of those tokens."""
        index = bisect_left(self._rights, last)
        return index < len(self._joined) and self._joined[index].left < first
