"""The published staleness figures come out of the real read and write paths."""

import pytest

from bench.staleness import CASES, fresh_share


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_share_of_fresh_reads_is_within_two_points_of_the_paper(case):
    assert fresh_share(case, trials=3_000) == pytest.approx(case.published, abs=0.02)
