from itertools import product

from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

EDGES = [MIN_TOKEN, MIN_TOKEN + 1, -1, 0, 1, MAX_TOKEN - 1, MAX_TOKEN]


def test_a_range_holds_its_right_end_but_not_its_left():
    assert [token for token in EDGES if token in TokenRange(-1, 1)] == [0, 1]
    assert [token for token in EDGES if token not in TokenRange(1, -1)] == [0, 1]


def test_equal_ends_mean_the_whole_ring():
    assert all(token in TokenRange(0, 0) for token in EDGES)
    assert TokenRange(0, 0).fraction == 1


def test_fraction():
    assert TokenRange(0, 2**62).fraction == 0.25
    assert TokenRange(2**62, 0).fraction == 0.75


def test_unwrapping_keeps_each_token_once():
    for left, right in product(EDGES, repeat=2):
        span = TokenRange(left, right)
        pieces = span.unwrap()
        assert all(piece.left < piece.right for piece in pieces)
        for token in EDGES[1:]:
            assert sum(token in piece for piece in pieces) == (token in span)
