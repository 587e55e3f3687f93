"""The charts of a sweep's page: a bar for each combination under each measure, and curves along a rate."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from ringlab.lab.checks.service_level import PERCENTILES
from ringlab.lab.report.charts import BOLD, LogScale, Scale, line, text_width, time_label, told_apart
from ringlab.lab.sweeps.combination import Combination, Measure
from ringlab.lab.sweeps.knee import Curve

_WIDTH, _LONGEST_LABEL, _GAP = 1056, 340, 12
_FONT_SIZE = 14
_CURVES_TOGETHER = 4  # The style sheet can tell so many series apart.
_CURVE_LEFT, _CURVE_RIGHT, _CURVE_HEIGHT, _CURVE_GAP = 100, 1010, 190, 50

_TICK_LABELS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["count", "amount"], "{:,.10g}".format),
    **dict.fromkeys(["share", "peak", "mean"], lambda share: f"{share * 100:g}%"),
    **dict.fromkeys(PERCENTILES, time_label),
}


class PlotBar(NamedTuple):
    """The mean and the range of one measure over the runs of one combination."""

    label: str
    mean: float
    least: float
    most: float
    figure: str  # The mean, as it is written.
    spread: str  # The range likewise. It is empty if all runs agree.


class Chart(NamedTuple):
    """One measure, with a bar for each combination."""

    measure: Measure
    scale: Scale
    tick_label: Callable[[float], str]
    bars: list[PlotBar]
    labels: dict[str, str]  # Each bar's label, shortened to fit.
    figures_end: float  # The means end here, and the ranges follow.


def chart_of(combinations: list[Combination], measure: Measure) -> Chart | None:
    """Returns the chart of one measure, or None if no run has anything to draw."""
    bars = [_bar(each, measure, samples) for each in combinations if (samples := each.samples(measure))]
    high = 1.0 if bars and measure.is_share else max((bar.most for bar in bars), default=0)
    if not high:
        return None
    labels = told_apart((bar.label for bar in bars), _LONGEST_LABEL, _FONT_SIZE)
    left = 2 * _GAP + max(text_width(label, _FONT_SIZE) for label in labels.values())
    figures_end = _WIDTH - _GAP - max(text_width(bar.spread, _FONT_SIZE) for bar in bars)
    right = figures_end - 2 * _GAP - max(text_width(bar.figure, _FONT_SIZE * BOLD) for bar in bars)
    scale = Scale(0, high, round(left), round(right))
    return Chart(measure, scale, _TICK_LABELS[measure.figure], bars, labels, round(figures_end))


def _bar(combination: Combination, measure: Measure, samples: list[float]) -> PlotBar:
    values = fmean(samples), min(samples), max(samples)
    mean, least, most = (combination.written(measure, value) for value in values)
    label = " · ".join(combination.values.values()) or "all seeds"
    return PlotBar(label, *values, mean, "" if least == most else f"{least} to {most}")


class CurveLine(NamedTuple):
    """One curve in one panel, as SVG paths."""

    path: str
    dots: str
    knee: tuple[float, float] | None


class CurvePanel(NamedTuple):
    """Served load or a percentile of latency, against offered load."""

    name: str
    y: Scale
    lines: list[CurveLine]


class CurveChart(NamedTuple):
    """A few curves, in panels that share the axis of offered load. The first panel shows served load."""

    curves: list[Curve]
    x: Scale
    panels: list[CurvePanel]


def curve_charts(curves: list[Curve]) -> list[CurveChart]:
    return [
        _curve_chart(curves[at : at + _CURVES_TOGETHER]) for at in range(0, len(curves), _CURVES_TOGETHER)
    ]


def _curve_chart(curves: list[Curve]) -> CurveChart:
    points = [point for curve in curves for point in curve.points]
    x = Scale(0, max(point.offered for point in points) * 1.04 or 1, _CURVE_LEFT, _CURVE_RIGHT)
    panels, top = [], 36
    for name, field in ("served load", "served"), ("median latency", "p50"), ("p99 latency", "p99"):
        values = [value for point in points if (value := getattr(point, field)) is not None]
        floor = top + _CURVE_HEIGHT
        y = Scale(0, x.high, floor, top) if field == "served" else LogScale.covering(values, floor, top)
        panels.append(CurvePanel(name, y, [_curve_line(curve, field, x, y) for curve in curves]))
        top = floor + _CURVE_GAP
    return CurveChart(curves, x, panels)


def _curve_line(curve: Curve, field: str, x: Scale, y: Scale) -> CurveLine:
    places = {
        point: None if (value := getattr(point, field)) is None else (x(point.offered), y(value))
        for point in curve.points
    }
    dots = line(each for place in places.values() for each in (place, None))
    return CurveLine(line(places.values()), dots, places[curve.knee] if curve.knee else None)
