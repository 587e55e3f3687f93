"""The panels of the overview that show load: the clients' as lines, and a strip of bars for each node."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ringlab.lab.load.bottleneck import SATURATED, utilisation
from ringlab.lab.load.series import Load, NodeInterval
from ringlab.lab.report.charts import Scale, line, round_up
from ringlab.util.rounding import Bounds

MOST_NODES = 40  # Of utilisation, and in the table.
MOST_TROUBLED_NODES = 10  # Of queues, drops and hints.

_ROWS_HEIGHT = 200  # The strips of a panel share this height, within the next limits.
_LOWEST_STRIP, _HIGHEST_STRIP = 15, 34
_GAP = 3


class LoadLines(NamedTuple):
    """Offered load, served load and retries, in operations a second."""

    scale: Scale
    paths: dict[str, str]


class NodeStrip(NamedTuple):
    """One measure of one node over time. Its bars are SVG paths."""

    node: str
    top: float
    floor: float
    bars: str
    alarming: str  # The bars that show saturation or drops.
    down: str  # The times when the node was not running.
    peak: str


class NodePanel(NamedTuple):
    """One measure, with a strip for each node that has something to show. The strips share one scale."""

    name: str
    note: str
    strips: list[NodeStrip]


def load_lines(load: Load, x: Scale, top: float, floor: float) -> LoadLines:
    series = {"offered": load.offered, "served": load.served}
    series |= {"retries": load.retries} if any(load.retries) else {}
    high = max(map(max, series.values())) / load.interval
    step = round_up(high / 4)
    y = Scale(0, step * (high // step + 1), floor, top)
    return LoadLines(
        y,
        {
            name: line(
                (x(load.time(at) + load.interval / 2), y(n / load.interval)) for at, n in enumerate(ns)
            )
            for name, ns in series.items()
        },
    )


def node_panels(
    load: Load, x: Scale, open_panel: Callable[[str, float], float], bounds: Bounds
) -> Iterator[NodePanel]:
    """`open_panel` is given each panel's name and height, and returns its top.

    `bounds` are those that utilisation is held against.
    """
    measures: list[tuple[str, str, Callable[[NodeInterval], float]]] = [
        ("utilisation", "of each node's busiest resource", lambda each: each.fullness),
        ("queued", "requests that wait for a thread", lambda each: each.queued),
        ("dropped", "expired messages a second", lambda each: each.dropped / load.interval),
        ("shed", "clients' requests refused a second", lambda each: each.shed / load.interval),
        ("hints", "not yet delivered, by the node that keeps them", lambda each: each.hints),
    ]
    for name, note, measure in measures:
        is_share = name == "utilisation"
        values = {node: list(map(measure, intervals)) for node, intervals in load.nodes.items()}
        worthy = [node for node in values if is_share or any(values[node])]
        if not worthy:
            continue
        most = MOST_NODES if is_share else MOST_TROUBLED_NODES
        shown = set(sorted(worthy, key=lambda node: -max(values[node]))[:most])
        high = 1.0 if is_share else max(max(values[node]) for node in shown)
        height = max(_LOWEST_STRIP, min(_HIGHEST_STRIP, _ROWS_HEIGHT // len(shown)))
        top, strips = open_panel(name, height * len(shown)), []
        for node in filter(shown.__contains__, values):
            y = Scale(0, high, top + height - _GAP, top)
            alarm = SATURATED if is_share else 0.0 if name in ("dropped", "shed") else high + 1
            peak = utilisation(round(max(values[node]), 9), bounds) if is_share else _short(max(values[node]))
            paths = (
                _bars(load, x, y, [value if value < alarm else 0 for value in values[node]]),
                _bars(load, x, y, [value if value >= alarm else 0 for value in values[node]]),
                _bars(load, x, y, [0 if each.is_running else high for each in load.nodes[node]]),
            )
            strips.append(NodeStrip(node, y.end, y.start, *paths, peak))
            top += height
        if is_share:
            note += f"; red is {SATURATED:.0%} or more, and grey is down or starting"
        if len(worthy) > len(shown):
            note += f"; the highest {len(shown)} of {len(worthy):,} nodes"
        yield NodePanel(name, note, strips)


def _bars(load: Load, x: Scale, y: Scale, values: list[float]) -> str:
    """Any value above zero is given a pixel, so that it shows."""
    edges = pairwise(x(load.time(at)) for at in range(len(values) + 1))
    return "".join(
        f"M{left:g} {y.start:g}V{min(y(value), y.start - 1):g}H{right:g}V{y.start:g}z"
        for (left, right), value in zip(edges, values, strict=True)
        if value > 0
    )


def _short(value: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
