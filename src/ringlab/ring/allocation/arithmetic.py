"""The allocators' arithmetic.

It rounds exactly as Cassandra does, since one bit can change every later token.
"""

import heapq
import math
from collections.abc import Iterable
from fractions import Fraction

from ringlab.ring.allocation.java import random_doubles
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

_LAP = MAX_TOKEN - MIN_TOKEN

# Ranges are split off centre, at a ratio that varies, so that the first ranges come in many sizes.
_LEAST_RATIO = 1 - 1 / math.sqrt(5)
_GREATEST_RATIO = _LEAST_RATIO + 0.075


def size(left: int, right: int) -> float:
    """The share of the ring in (left, right]."""
    length = right - left
    if not 0 < length <= MAX_TOKEN:
        length = (length - MIN_TOKEN & _LAP) + MIN_TOKEN  # It wraps around as a Java long does.
    signed = length * 2.0**-64
    return signed if signed > 0 else signed + 1


def midpoint(left: int, right: int) -> int:
    return _wrapped(left + _length(left, right) // 2)


def cut(left: int, right: int, ratio: float) -> int:
    """The token at this ratio of the way from left to right."""
    # Cassandra multiplies by the ratio as it prints in decimal, not by the exact double.
    return _wrapped(int(left + _length(left, right) * Fraction(repr(ratio))))


def cut_widest(tokens: Iterable[int], count: int, seed: int) -> list[int]:
    """Returns `count` new tokens. Each splits the range that is widest after the earlier splits."""
    if not count:
        return []
    ends = sorted(tokens)
    widest = [(-size(ends[index - 1], right), right, ends[index - 1]) for index, right in enumerate(ends)]
    heapq.heapify(widest)
    draws = random_doubles(seed)
    chosen = []
    for _ in range(count):
        _, right, left = heapq.heappop(widest)
        token = cut(left, right, _LEAST_RATIO + (_GREATEST_RATIO - _LEAST_RATIO) * next(draws))
        heapq.heappush(widest, (-size(left, token), token, left))
        heapq.heappush(widest, (-size(token, right), right, token))
        chosen.append(token)
    return chosen


def _length(left: int, right: int) -> int:
    return right - left if left < right else right - left + _LAP


def _wrapped(token: int) -> int:
    return token if token <= MAX_TOKEN else token - _LAP
