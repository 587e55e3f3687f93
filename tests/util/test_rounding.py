from decimal import Decimal
from random import Random

import pytest

from ringlab.util.rounding import amount, busy_share, per_second, percentage, span

UNITS = {"%": Decimal("0.01"), " ms": Decimal("0.001"), " s": Decimal(1), "": Decimal(1)}


def read(written):
    suffix = next(each for each in UNITS if written.endswith(each))
    return Decimal(written.removesuffix(suffix).replace(",", "")) * UNITS[suffix]


@pytest.mark.parametrize(("write", "most"), [(percentage, 1), (busy_share, 1), (span, 20), (amount, 5_000)])
def test_rounding_never_crosses_or_lands_on_a_bound(write, most):
    random = Random(1)
    for _ in range(3_000):
        bounds = [Decimal(f"{random.uniform(0, most):.{random.randint(1, 4)}g}") for _ in range(3)]
        value = abs(bounds[0] + random.randint(-9, 9) * Decimal(10) ** -random.randint(2, 9))
        shown = read(write(float(value), map(float, bounds)))
        assert [shown.compare(each) for each in bounds] == [value.compare(each) for each in bounds]
        assert abs(shown - value) <= max(value, 10) / 200


def test_digits_are_added_only_where_they_are_needed():
    shares = [percentage(each) for each in (0, 0.00001, 0.5, 0.9997, 1)]
    assert shares == ["0.0%", "0.001%", "50.0%", "99.97%", "100.0%"]
    assert percentage(999 / 1000, [99.9 / 100]) == "99.9%"
    assert (busy_share(0.8996), busy_share(0.8996, [0.9])) == ("90%", "89.96%")
    assert [span(each) for each in (0, 0.000459, 0.1, -0.25, 1.66)] == [
        "0 ms",
        "0.459 ms",
        "100 ms",
        "-250 ms",
        "1.7 s",
    ]
    assert span(0.019996, [0.02]) == "19.996 ms"
    assert [per_second(each) for each in (0, 0.25, 9.94, 22_472.4)] == ["0/s", "0.25/s", "9.9/s", "22,472/s"]
