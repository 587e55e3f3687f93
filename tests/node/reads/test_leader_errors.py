"""The error that a leader meets while it folds a span is the one that the client gets."""

from dataclasses import asdict

import pytest

from ringlab.model.consistency import Consistency
from ringlab.model.errors import (
    FunctionFailure,
    InvalidRequest,
    Overloaded,
    ReadFailure,
    ReadTimeout,
    Unavailable,
)
from ringlab.node.reads.aggregate_scatter import _decode_error, _encode_error

ERRORS = [
    FunctionFailure("overflow", "system", "sum", ["int"]),
    InvalidRequest("too large"),
    Overloaded("busy"),
    ReadFailure("failed", Consistency.ALL, 1, 3, 2, True, {"127.0.0.2": 1}),
    ReadTimeout("late", Consistency.QUORUM, 1, 2, False),
    Unavailable("down", Consistency.TWO, 2, 1),
]


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: type(error).__name__)
def test_an_error_keeps_its_type_and_fields(error):
    relayed = _decode_error(_encode_error(error))
    assert type(relayed) is type(error)
    assert repr(asdict(relayed)) == repr(asdict(error))  # `repr` tells a Consistency from its number.
