"""Errors whose bodies differ between the versions."""

import pytest

from ringlab.model.consistency import Consistency
from ringlab.model.errors import CasWriteUnknown, ReadFailure, WriteFailure, WriteTimeout
from ringlab.native.responses import error
from ringlab.native.wire import integer, short, string

COUNTS = Consistency.QUORUM, 1, 2
REASONS = {"127.0.0.2": 1, "127.0.0.3": 0}
REASON_MAP = bytes.fromhex("00000002 04 7f000002 0001 04 7f000003 0000")


def body(code, message, rest):
    return integer(code) + string(message) + short(Consistency.QUORUM) + integer(1) + integer(2) + rest


CAS_TIMEOUT = body(0x1100, "Operation timed out - received only 1 responses.", string("CAS"))


@pytest.mark.parametrize(
    ("cause", "v4", "v5"),
    [
        (
            ReadFailure("no", *COUNTS, 2, True, REASONS),
            body(0x1300, "no", integer(2) + b"\1"),
            body(0x1300, "no", REASON_MAP + b"\1"),
        ),
        (
            WriteFailure("no", *COUNTS, 2, "SIMPLE", REASONS),
            body(0x1500, "no", integer(2) + string("SIMPLE")),
            body(0x1500, "no", REASON_MAP + string("SIMPLE")),
        ),
        (WriteTimeout("no", *COUNTS, "BATCH"), *[body(0x1100, "no", string("BATCH"))] * 2),
        (WriteTimeout("no", *COUNTS, "CAS", 3), CAS_TIMEOUT, body(0x1100, "no", string("CAS") + short(3))),
        (CasWriteUnknown("no", *COUNTS), CAS_TIMEOUT, body(0x1700, "no", b"")),
    ],
    ids=["read failure", "write failure", "timeout", "contention", "unknown"],
)
def test_each_version_gets_its_own_body(cause, v4, v5):
    assert (error(cause, 4).body, error(cause, 5).body) == (v4, v5)
