from random import Random
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringlab.util.quantities import distribution, seconds, share, spell


@pytest.mark.parametrize(
    ("text", "value"),
    [("0s", 0), ("7us", 7e-6), ("1.5ms", 0.0015), ("-1.5s", -1.5), ("10s", 10), ("11d1m30s", 950_490)],
)
def test_durations(text, value):
    assert seconds(text, signed=True) == pytest.approx(value)
    assert spell(value) == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-(10**14), 10**14))
def test_a_spelled_duration_reads_back(microseconds):
    assert round(seconds(spell(microseconds / 1e6), signed=True) * 1e6) == microseconds


def test_shares():
    assert [share(each) for each in (0.3, "0.3", "30%", 1)] == [0.3, 0.3, 0.3, 1]


@pytest.mark.parametrize(
    ("text", "least", "average"),
    [
        ("20ms", 0.02, 0.02),
        ("10ms..50ms", 0.01, 0.03),
        ("exp(20ms)", 0, 0.02),
        ("Normal(20ms, 5ms)", 0, 0.02),
        ("pareto(10ms, 3)", 0.01, 0.015),
        ("75% 10ms + 25% exp(50ms)", 0, 0.02),
    ],
)
def test_distributions(text, least, average):
    random = Random(1)
    samples = [distribution(text)(random) for _ in range(5_000)]
    assert min(samples) >= least
    assert mean(samples) == pytest.approx(average, rel=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "20",
        "-1s",
        "5s..1s",
        "1s..",
        "exp(1s",
        "1s)",
        "exp,1s",
        "normal(1s)",
        "pareto(1s, 0)",
        "50% 1s",
        "100%",
    ],
)
def test_bad_distributions(text):
    with pytest.raises(ValueError, match=r"no delay|no duration|negative|add up"):
        distribution(text)
