"""Writes measured figures, with enough digits that rounding never crosses a threshold.

Each function takes `bounds`: the thresholds that a reader will hold the figure against. What it writes is
under, equal to or over each bound just as the figure is. So 0.9997 is 99.97% and never 100.0%.
"""

from collections.abc import Iterable
from decimal import Decimal

Bounds = Iterable[float]


def exact(value: float) -> Decimal:
    """Drops the error of binary fractions, so that 999 of 1,000 equals 99.9 / 100."""
    return Decimal(f"{value:.14g}")


def percentage(share: float, bounds: Bounds = (), decimals: int = 1) -> str:
    """Writes a share of some operations. Only none of them is 0%, and only all of them is 100%."""
    return f"{_rounded(share, decimals, [0, 1, *bounds], 100):f}%"


def busy_share(share: float, bounds: Bounds = ()) -> str:
    """Writes the utilisation of a resource, in whole percent if the bounds allow."""
    return f"{_rounded(share, 0, bounds, 100):f}%"


def span(seconds: float, bounds: Bounds = ()) -> str:
    """Writes a length of time in milliseconds or in seconds, whichever is easier to read."""
    if abs(seconds) < 0.9995:
        return f"{_significant(seconds, 3, bounds, 1_000):f} ms"
    return f"{_rounded(seconds, 1, bounds, 1):f} s"


def per_second(rate: float) -> str:
    return f"{_significant(rate, 2, (), 1):,f}/s"


def amount(value: float, bounds: Bounds = ()) -> str:
    """Writes a count, or a mean of counts."""
    return f"{_significant(value, 3, bounds, 1):,f}"


def _significant(value: float, digits: int, bounds: Bounds, unit: int) -> Decimal:
    decimals = max(0, digits - 1 - (exact(value) * unit).adjusted())
    return _rounded(value, decimals, bounds, unit).normalize()


def _rounded(value: float, decimals: int, bounds: Bounds, unit: int) -> Decimal:
    """Returns `value` times `unit`, with the fewest decimals from `decimals` up that keep to the bounds."""
    true, limits = exact(value) * unit, [exact(bound) * unit for bound in bounds]
    while True:
        shown = Decimal(f"{true:.{decimals}f}")
        if all(shown.compare(limit) == true.compare(limit) for limit in limits):
            return shown
        decimals += 1
