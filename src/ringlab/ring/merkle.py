"""Merkle trees over a token range, by which replicas find where they differ without sending their data."""

from collections.abc import Iterable, Iterator, Mapping

from ringlab.ring.ranges import TokenRange

DEPTH = 16


def leaf_of(span: TokenRange, token: int) -> int:
    """Leaves cut a span that does not wrap into equal parts."""
    return ((token - span.left - 1) << DEPTH) // (span.right - span.left)


class MerkleTree:
    """A leaf is the XOR of its partitions' digests, and an inner node that of its children.

    Nodes are numbered as in a heap, from the root at 1. Those above no data are not stored, so depth is free.
    """

    def __init__(self, span: TokenRange, leaves: Mapping[int, int]) -> None:
        self._span = span
        level = {leaf + (1 << DEPTH): digest for leaf, digest in leaves.items()}
        self._digests = dict(level)
        for _ in range(DEPTH):
            parents: dict[int, int] = {}
            for node, digest in level.items():
                parents[node >> 1] = parents.get(node >> 1, 0) ^ digest
            self._digests |= parents
            level = parents

    def difference(self, other: "MerkleTree") -> list[TokenRange]:
        """The ranges of the leaves that differ, joined wherever no data lies between them."""
        ranges: list[TokenRange] = []
        joinable = False
        for node, differs in self._compare(other, 1):
            if differs:
                left, right = self._range_of(node)
                ranges.append(TokenRange(ranges.pop().left if joinable else left, right))
            joinable = differs
        return ranges

    def _compare(self, other: "MerkleTree", node: int) -> Iterable[tuple[int, bool]]:
        """From left to right: each subtree with equal data, and each leaf that differs."""
        ours, theirs = self._digests.get(node), other._digests.get(node)
        if ours == theirs:
            return [] if ours is None else [(node, False)]
        if node >> DEPTH:
            return [(node, True)]
        return self._compare_children(other, node)

    def _compare_children(self, other: "MerkleTree", node: int) -> Iterator[tuple[int, bool]]:
        yield from self._compare(other, 2 * node)
        yield from self._compare(other, 2 * node + 1)

    def _range_of(self, node: int) -> TokenRange:
        left, right = self._span
        leaf = node - (1 << DEPTH)
        start, end = (left - (-number * (right - left) >> DEPTH) for number in (leaf, leaf + 1))
        return TokenRange(start, end)
