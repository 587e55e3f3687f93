"""The chart of a whole run: faults, requests, latency, load and anomalies, on one axis of time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import ceil, inf
from statistics import median
from typing import NamedTuple

from ringlab.lab.checks.service_level import served_share
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.history import Op
from ringlab.lab.report.cases import Case
from ringlab.lab.report.charts import BOLD, LogScale, Scale, line, round_up, shortened, text_width, told_apart
from ringlab.lab.report.load_panels import load_lines, node_panels
from ringlab.lab.running.record import RunRecord
from ringlab.lab.workload.clients import described_together
from ringlab.util.rounding import percentage

WIDTH, LEFT, RIGHT = 1056, 170, 1010
MOST_SERIES = 8  # The style sheet can tell so many apart. More groups are drawn as one.
MOST_FAULT_ROWS = 40

_FONT = 14
_HEADING, _FAULT_ROW, _TRAFFIC_ROW, _LATENCY, _ANOMALY_ROW = 42, 24, 76, 130, 28
_LOAD, _NAME, _LEGEND_ROW = 120, 22, 20
_LONGEST_NAME = 640  # In pixels.
_MOST_SLICES = 100
_FEW_FAULTS = 10  # With more faults than this, they are numbered and their labels are cut to fit.


class FaultBar(NamedTuple):
    """One fault, as a bar from its start to its end."""

    left: float
    right: float
    y: float
    label: str
    label_x: float
    title: str


class TrafficRow(NamedTuple):
    """The requests of one group of clients, as stacked bars."""

    group: str
    share: str  # The share of its requests that succeeded.
    scale: Scale  # In requests a second.
    bars: dict[str, str]  # An SVG path for each status.
    waits: str  # An SVG path under the times when clients waited for requests that did not succeed.


class Latency(NamedTuple):
    """The latency of one group of clients, as two SVG paths."""

    group: str
    legend: tuple[float, float]  # Where its name is.
    medians: str
    outliers: str


class Marks(NamedTuple):
    """The anomalies of one check: a tick for each, and the numbers of those that have diagrams."""

    check: str
    y: float
    ticks: str
    figures: list[tuple[float, int]]


class Overview:
    """The chart of a whole run. It lays out its panels from the top down, adding to `height`."""

    def __init__(self, outcome: RunRecord, cases: Mapping[str, list[Case]]) -> None:
        self.x = Scale(0, outcome.experiment.duration, LEFT, RIGHT)
        self.width, self.height = WIDTH, 0.0
        self.headings: dict[str, float] = {}
        self._scale = outcome.experiment.scale
        self._bounds = outcome.experiment.bounds("availability")
        self.merges_groups = len(described_together(outcome.experiment.clients)) > MOST_SERIES
        groups = _by_group(outcome)
        names = told_apart(groups, _LONGEST_NAME, _FONT * BOLD)
        self.slice = self._slice_length(groups)
        sliced = {names[name]: self._sliced(ops) for name, ops in groups.items()}

        numbered = enumerate(outcome.incidents, start=1)
        happened = [(n, each) for n, each in numbered if not each.closing and each.status != "failed"]
        self.few_faults = len(happened) <= _FEW_FAULTS
        self.faults = self._place_faults(happened)
        self.faults_left_out = len(happened) - len(self.faults)
        depth = max((sum(b.left <= a.left < b.right for b in self.faults) for a in self.faults), default=0)
        self.shade = round(min(0.13, 0.3 / max(depth, 1)), 3)

        self._open("requests")
        self.traffic = [self._traffic(name, slices) for name, slices in sliced.items()]

        self._open("latency")
        legends = self._legends(list(sliced))
        top, self.height = self.height, self.height + _LATENCY
        waits = [_latency(op) for ops in groups.values() for op in ops if op.status == "ok"]
        self.y = LogScale.covering(waits or [1e-3], self.height, top + 4)
        self.latency = [self._latency(name, legends[name], slices) for name, slices in sliced.items()]

        top = self._open("load", _LOAD)
        self.load = load_lines(outcome.load, self.x, top + 4, self.height)
        self.node_panels = list(
            node_panels(outcome.load, self.x, self._open, outcome.experiment.bounds("utilisation"))
        )

        if cases:
            self._open("anomalies")
        self.marks = [self._marks(check, each) for check, each in cases.items()]

    def _open(self, panel: str, height: float = 0.0) -> float:
        """Returns the top of a new panel. One whose height is not known yet adds to `height` later."""
        self.height += _HEADING if self.headings else _HEADING - 16
        self.headings[panel] = self.height - 14
        self.height += height
        return self.height - height

    def _legends(self, names: list[str]) -> dict[str, tuple[float, float]]:
        """Places the names beside the latest heading, in as many lines as they need."""
        places, x = {}, float(LEFT)
        for name in names:
            width = text_width(name, _FONT) + 60
            if x > LEFT and x + width > WIDTH:
                x, self.height = LEFT, self.height + _LEGEND_ROW
            places[name] = x, self.height - 14
            x += width
        return places

    def _slice_length(self, groups: Mapping[str, list[Op]]) -> float:
        """Returns the seconds that one bar covers: enough for a few operations of the busiest group."""
        most = max(map(len, groups.values()), default=0)
        return round_up(self.x.high / min(_MOST_SLICES, max(12, most / 3)))

    def _sliced(self, ops: list[Op]) -> list[list[Op]]:
        slices: list[list[Op]] = [[] for _ in range(ceil(self.x.high / self.slice - 1e-9))]
        for op in ops:
            slices[min(int(op.start / self.slice), len(slices) - 1)].append(op)
        return slices

    def _place_faults(self, incidents: list[tuple[int, Incident]]) -> list[FaultBar]:
        if not incidents:
            return []
        top = self._open("faults")
        bars, ends = [], [-inf] * MOST_FAULT_ROWS
        for number, incident in incidents:
            if incident.start > self.x.high:
                break
            left, right = self.x(incident.start), self.x(inf if incident.end is None else incident.end)
            label, room = str(incident.step), float(WIDTH)
            if not self.few_faults:
                label, room = f"{number}. {label}", max(right - left - 13, 100)
            most = (
                max(right - left, WIDTH - right - 4, left - 8) - 12
            )  # Inside the bar, after it or before it.
            label = shortened(label, min(room, most), _FONT)
            width = text_width(label, _FONT) + 12
            label_x = (
                left if width <= right - left else right + 3 if right + width < WIDTH else left - width - 6
            )
            row = next((row for row, end in enumerate(ends) if end + 6 <= min(left, label_x)), None)
            if row is not None:
                ends[row] = max(right, label_x + width)
                y = top + row * _FAULT_ROW
                bars.append(FaultBar(left, right, y, label, round(label_x + 6, 1), str(incident.step)))
                self.height = max(self.height, y + _FAULT_ROW)
        return bars

    def _traffic(self, group: str, slices: list[list[Op]]) -> TrafficRow:
        floor = self.height + _TRAFFIC_ROW - 14
        rate = self._scale / self.slice  # What one operation in a slice stands for, in requests a second.
        scale = Scale(0, max(map(len, slices)) * rate, floor, self.height + _NAME)
        self.height += _TRAFFIC_ROW
        bars = dict.fromkeys(["ok", "unknown", "failed"], "")
        for number, ops in enumerate(slices):
            left, right = self.x(number * self.slice) + 0.5, self.x((number + 1) * self.slice) - 0.5
            counts: Counter[str] = Counter(op.status for op in ops)
            below = 0
            for status in filter(counts.get, bars):
                bottom, below = scale(below * rate), below + counts[status]
                top = min(scale(below * rate), bottom - 2)  # One failure among thousands still shows.
                bars[status] += f"M{left:g} {bottom:g}V{top:g}H{right:g}V{bottom:g}z"
        ops = [op for each in slices for op in each]
        waits = "".join(f"M{left:g} {floor + 5}H{right:g}" for left, right in self._waits(ops))
        return TrafficRow(group, percentage(served_share(ops), self._bounds), scale, bars, waits)

    def _waits(self, ops: list[Op]) -> Iterator[tuple[float, float]]:
        """Yields the stretches, in pixels, in which clients waited for requests that did not succeed.

        A waiting client sends nothing, so the bars alone would show a long outage as one failed request.
        """
        left = right = 0.0
        for op in (op for op in ops if op.status != "ok"):
            if self.x(op.start) > right + 1:
                if right > left:
                    yield left, right
                left = self.x(op.start)
            right = max(right, self.x(op.end))
        if right > left:
            yield left, right

    def _latency(self, group: str, legend: tuple[float, float], slices: list[list[Op]]) -> Latency:
        medians: list[tuple[float, float] | None] = []
        outliers: list[tuple[float, float] | None] = []
        for number, ops in enumerate(slices):
            waits = [_latency(op) for op in ops if op.status == "ok"]
            x = self.x((number + 0.5) * self.slice)
            edges = self.x((number + 0.3) * self.slice), self.x((number + 0.7) * self.slice)
            medians += [(edge, self.y(median(waits))) if waits else None for edge in edges]
            if waits and max(waits) > 3 * median(waits):
                outliers += [(x, self.y(max(waits))), None]
        return Latency(group, legend, line(medians), line(outliers))

    def _marks(self, check: str, cases: list[Case]) -> Marks:
        y = self.height + _ANOMALY_ROW / 2 - 4
        self.height += _ANOMALY_ROW
        ticks = "".join(f"M{x} {y - 8:g}v16" for x in sorted({round(self.x(case.at)) for case in cases}))
        figures: list[tuple[float, int]] = []
        for case in cases:
            if case.figure and (not figures or self.x(case.at) - figures[-1][0] >= 20):
                figures.append((self.x(case.at), case.figure))
        return Marks(check, y, ticks, figures)


def _latency(op: Op) -> float:
    return round(op.end - op.start, 6)


def _by_group(outcome: RunRecord) -> dict[str, list[Op]]:
    entries = described_together(outcome.experiment.clients)
    names = {
        client.name: name if len(entries) <= MOST_SERIES else "all clients"
        for name, clients in entries.items()
        for client in clients
    }
    groups: dict[str, list[Op]] = {name: [] for name in names.values()}
    for op in outcome.history.workload:
        groups[names[op.client]].append(op)
    return {name: ops for name, ops in groups.items() if ops}
