"""The charts of a sweep's page: one for each measure, with a bar for each combination."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from ringlab.lab.report.charts import Scale, text_width, time_label
from ringlab.lab.sweeps.combination import Combination, Measure

_RIGHT = 830  # Where the axis ends, in pixels. The figures are written to the right of it.
_FONT_SIZE = 14

_TICK_LABELS: dict[str, Callable[[float], str]] = {
    "count": "{:,g}".format,
    "share": lambda share: f"{share * 100:g}%",
    "p99": time_label,
}


class PlotBar(NamedTuple):
    """The mean and the range of one measure over the runs of one combination."""

    label: str
    mean: float
    least: float
    most: float


class Chart(NamedTuple):
    """One measure, with a bar for each combination."""

    measure: Measure
    scale: Scale
    tick_label: Callable[[float], str]
    bars: list[PlotBar]


def chart_of(combinations: list[Combination], measure: Measure) -> Chart | None:
    """Returns the chart of one measure, or None if no run has anything to draw."""
    bars = [
        PlotBar(" · ".join(each.values.values()) or "all seeds", fmean(samples), min(samples), max(samples))
        for each in combinations
        if (samples := each.samples(measure))
    ]
    high = 1.0 if bars and measure.figure == "share" else max((bar.most for bar in bars), default=0)
    if not high:
        return None
    left = min(360, 24 + max(text_width(bar.label, _FONT_SIZE) * 1.25 for bar in bars))  # Capitals are wide.
    return Chart(measure, Scale(0, high, round(left), _RIGHT), _TICK_LABELS[measure.figure], bars)
