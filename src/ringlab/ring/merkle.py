"""Merkle trees over a token range, by which replicas find where they differ without sending their data."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate
from operator import xor

from ringlab.ring.ranges import TokenRange

DEPTH = 16


def leaf_of(span: TokenRange, token: int) -> int:
    """Returns the number of the token's leaf. The leaves divide `span`, which must not wrap, equally."""
    return ((token - span.left - 1) << DEPTH) // (span.right - span.left)


class MerkleTree:
    """A tree of digests of one replica's data in a token range.

    A leaf is the XOR of its partitions' digests, and an inner node is the XOR of its children. Only the
    running XORs of the non-empty leaves are stored. Any node is the XOR of two of those, so a deep tree costs
    no more memory than a shallow one.
    """

    def __init__(self, span: TokenRange, leaves: Mapping[int, int]) -> None:
        self._span = span
        self._leaves = array("I", sorted(leaves))
        self._running = array("Q", accumulate(map(leaves.__getitem__, self._leaves), xor, initial=0))

    def difference(self, other: "MerkleTree") -> list[TokenRange]:
        """Returns the ranges in which the two trees differ.

        Differing leaves are joined into one range if no data lies between them.
        """
        ranges: list[TokenRange] = []
        joinable = False
        for leaf, differs in self._compare(other, 0, 1 << DEPTH):
            if differs:
                left, right = self._range_of(leaf)
                ranges.append(TokenRange(ranges.pop().left if joinable else left, right))
            joinable = differs
        return ranges

    def _compare(self, other: "MerkleTree", start: int, end: int) -> Iterator[tuple[int, bool]]:
        """Yields (first leaf, differs) from left to right, for each matching subtree and differing leaf."""
        ours = self._digest(start, end)
        if ours == other._digest(start, end):
            if ours is not None:
                yield start, False
        elif end - start == 1:
            yield start, True
        else:
            yield from self._compare(other, start, (start + end) // 2)
            yield from self._compare(other, (start + end) // 2, end)

    def _digest(self, start: int, end: int) -> int | None:
        """Returns the digest of the leaves in [start, end), or None if they are all empty."""
        first, last = bisect_left(self._leaves, start), bisect_left(self._leaves, end)
        return self._running[first] ^ self._running[last] if first < last else None

    def _range_of(self, leaf: int) -> TokenRange:
        left, right = self._span
        start, end = (left - (-number * (right - left) >> DEPTH) for number in (leaf, leaf + 1))
        return TokenRange(start, end)
