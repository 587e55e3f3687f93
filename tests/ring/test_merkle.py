"""Two trees name exactly the data in which they differ."""

from random import Random

import pytest

from ringlab.ring.merkle import DEPTH, MerkleTree, leaf_of
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

SPANS = [TokenRange(MIN_TOKEN, MAX_TOKEN), TokenRange(-7, -6), TokenRange(-40, 60), TokenRange(5, 100_003)]


def tree(span, digests):
    leaves = {}
    for token, digest in digests.items():
        leaves[leaf_of(span, token)] = leaves.get(leaf_of(span, token), 0) ^ digest
    return MerkleTree(span, leaves)


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("seed", range(5))
def test_the_difference_covers_the_leaves_that_differ_and_no_other_data(span, seed):
    random = Random(seed)
    tokens = [span.left + 1, span.right, *(random.randint(span.left + 1, span.right) for _ in range(200))]
    ours = {token: random.getrandbits(64) for token in tokens}
    theirs = dict(ours)
    changed = {*random.sample(tokens, 20), tokens[seed % 2]}
    for token in changed:
        theirs[token] += 1 + random.getrandbits(32)
        if random.random() < 0.5:
            del random.choice([ours, theirs])[token]

    ranges = tree(span, ours).difference(tree(span, theirs))

    leaves = {leaf_of(span, token) for token in changed}
    covered = {token for token in tokens if any(left < token <= right for left, right in ranges)}
    assert covered == {token for token in tokens if leaf_of(span, token) in leaves}
    assert ranges == tree(span, theirs).difference(tree(span, ours))
    bounds = [span.left, *(bound for each in ranges for bound in each), span.right]
    assert bounds == sorted(bounds)


@pytest.mark.parametrize("digests", [{}, {1: 10, 70: 11}])
def test_equal_data_has_no_difference(digests):
    assert tree(SPANS[0], digests).difference(tree(SPANS[0], digests)) == []


def test_an_empty_replica_differs_in_one_range():
    span = TokenRange(0, 1 << DEPTH)
    full = tree(span, {token: Random(token).getrandbits(64) for token in range(100, 60_001, 100)})
    assert full.difference(tree(span, {})) == [TokenRange(99, 60_000)]
