"""Ranges of tokens, which may wrap around the end of the ring."""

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
