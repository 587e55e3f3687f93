"""Lays out the plots of a table's sizes. The template `tables.html` draws them."""

import math
from typing import NamedTuple

from ringlab.lab.report.charts import Scale
from ringlab.modelling.tables.display import letter, per_second, shown_nodes
from ringlab.modelling.tables.results import KeySizing, TableSizing
from ringlab.nodetool.formats import file_size
from ringlab.util.terminal_table import percent

_LEFT, _RIGHT, _TOP, _LINE, _GAP = 130, 940, 36, 24, 8
_BAR = 330


class SizeRange(NamedTuple):
    """One line of the plot of partitions. All but the texts are in pixels."""

    y: float
    label: str
    median: float
    p99: float
    largest: float
    largest_text: str
    is_over: bool


class SizePlot(NamedTuple):
    """Each key's partitions at each age, on a logarithmic axis of bytes."""

    keys: list[tuple[int, str, list[SizeRange]]]  # The height of each key's heading, its text and its lines.
    ticks: list[tuple[float, str]]
    limit: tuple[float, str] | None
    bottom: float


class NodeBars(NamedTuple):
    """A node's bars of bytes and of writes: the length of each in pixels, and its text."""

    name: str
    bytes: tuple[float, str]
    writes: tuple[float, str]


def size_plot(sizing: TableSizing) -> SizePlot:
    under = sizing.bucket.under if sizing.bucket else None
    spreads = [size.bytes for key in sizing.keys for size in key.sizes]
    powers = [
        math.log2(n) for n in (under, *(n for each in spreads for n in (each.median, each.largest))) if n
    ] or [0]
    low, high = math.floor(min(powers)) - 1, math.ceil(max(powers)) + 1
    scale = Scale(low, high, _LEFT, _RIGHT)

    def at(size: int) -> float:
        return scale(math.log2(max(size, 1)))

    keys, y = [], _TOP
    for index, key in enumerate(sizing.keys):
        heading, ranges = y, []
        for size in key.sizes:
            y += _LINE
            median, p99, largest = size.bytes.median, size.bytes.p99, size.bytes.largest
            over = under is not None and largest > under
            ranges.append(SizeRange(y, size.when, at(median), at(p99), at(largest), file_size(largest), over))
        y += _LINE + _GAP
        keys.append((heading, (f"Key {letter(index)}: " if len(sizing.keys) > 1 else "") + key.key, ranges))
    step = next((step for step in (1, 2, 5) if (high - low) / step <= 10), 10)
    ticks = [
        (scale(power), file_size(2**power)) for power in range(max(low, 0), high + 1) if not power % step
    ]
    return SizePlot(keys, ticks, (at(under), file_size(under)) if under else None, y - _GAP)


def node_bars(key: KeySizing) -> list[NodeBars]:
    assert key.traffic is not None
    held, writes = key.sizes[-1].node_bytes, {node.name: node for node in key.traffic.nodes}
    fullest, busiest = max(held.values()) or 1, max(node.share for node in writes.values())
    return [
        NodeBars(
            node.name,
            (round(_BAR * held[node.name] / fullest, 1), file_size(held[node.name])),
            (
                round(_BAR * node.share / busiest, 1),
                percent(node.share) if node.writes_per_second is None else per_second(node.writes_per_second),
            ),
        )
        for node in (writes[name] for name in shown_nodes(key))
    ]
