"""Draws the ring as SVG: one circular band for each replica, and beside it a bar for what each node owns."""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from itertools import groupby
from math import cos, sin, tau
from operator import itemgetter
from typing import NamedTuple

from ringlab.config.arguments import checked
from ringlab.placement.layout import Layout, spelled
from ringlab.placement.report import headline
from ringlab.ring.replication import SimpleStrategy
from ringlab.ring.token import MIN_TOKEN
from ringlab.util.terminal_table import percent
from ringlab.util.text import clipped, counted, printable

_COLOURS = (
    "#2b6cb0", "#e8890c", "#2f9e6e", "#d1495b", "#8a63c7", "#d9b811",
    "#4cb8d9", "#8c5a3c", "#e58bbd", "#87b33a", "#33415c", "#9aa5b1",
)  # fmt: skip
_INK, _FAINT = "#1c2430", "#5d6878"
_WIDTH, _LEAST_HEIGHT = 1200, 720
_CENTRE_X, _CENTRE_Y, _OUTER, _INNER = 350, 385, 255, 115
_PANEL_X, _BAR_X, _BAR_WIDTH, _ROW = 720, 890, 210, 22
_MAX_NODES = 60  # With more nodes than this, there is a bar for each rack instead.
_LONGEST_NAME = 18
_LONGEST_RING_LABEL = 5
_WIDEST_BAND = 44
_MAX_SLICES, _SAMPLES = 1024, 360


class _Slice(NamedTuple):
    start: float  # In turns, clockwise from the top.
    end: float
    replicas: list[str]


@checked
def draw_ring(layout: Layout) -> str:
    """Returns a standalone SVG document. Up to twelve nodes get a colour each; more are coloured by rack."""
    ownership = layout.ownership
    racks = [(rack.datacenter, rack.rack) for rack in ownership.racks]
    by_node = len(ownership.nodes) <= len(_COLOURS) or len(racks) == 1
    colours = {
        node.name: _COLOURS[(index if by_node else racks.index((node.datacenter, node.rack))) % len(_COLOURS)]
        for index, node in enumerate(ownership.nodes)
    }
    rows = list(_rows(layout, colours))
    height = max(_LEAST_HEIGHT, 150 + _ROW * len(rows))
    top = max(120, _CENTRE_Y - _ROW * len(rows) // 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="14" fill="{_INK}">',
        f"<title>{_safe(headline(layout))}</title>",
        f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
        _text(40, 46, "Who holds the ring", 'font-size="24" font-weight="600"'),
        _text(40, 72, headline(layout), f'fill="{_FAINT}"'),
        *_bands(layout, colours),
        *_captions(layout),
        _text(_PANEL_X, top - 12, "Share of all keys held", f'fill="{_FAINT}"'),
        *(
            f'<g transform="translate(0 {top + _ROW * (n + 1)})">{row}</g>'
            for n, row in enumerate(rows)
            if row
        ),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _bands(layout: Layout, colours: dict[str, str]) -> Iterator[str]:
    slices = list(_slices(layout))
    copies = len(slices[0].replicas)
    step = min((_OUTER - _INNER) / max(copies, 1), _WIDEST_BAND)
    wedges = defaultdict(list)
    for band in range(copies):
        outer, label_from = _OUTER - step * band, -1.0
        for name, group in groupby([(each.replicas[band], each) for each in slices], itemgetter(0)):
            run = [each for _, each in group]
            start, end = run[0].start, run[-1].end
            wedges[name].append(_wedge(start, end, outer, outer - step * 0.88))
            middle = (start + end) / 2
            if not band and len(name) <= _LONGEST_RING_LABEL and end - start > 0.006 and middle > label_from:
                label_from = middle + 0.013
                x, y = _point(middle, _OUTER + 17)
                yield _text(x, y + 4, name, 'text-anchor="middle" font-size="12"')
    for name, path in wedges.items():
        yield f'<path d="{"".join(path)}" fill="{colours[name]}"><title>{_safe(name)}</title></path>'


def _slices(layout: Layout) -> Iterator[_Slice]:
    """Yields a slice for each range or, if the ranges are too narrow to see, for evenly spaced samples."""
    ranges, members = layout.ownership.ranges, layout.placement.ring.members
    if len(ranges) <= _MAX_SLICES:
        ends = [(owned.right, owned.share) for owned in ranges]
    else:
        ends = [(MIN_TOKEN + (n << 64) // _SAMPLES, 1 / _SAMPLES) for n in range(_SAMPLES)]
    order = {datacenter: index for index, datacenter in enumerate(layout.datacenters)}
    for token, share in ends:
        replicas = list(layout.placement.replicas(token))
        if not isinstance(layout.strategy, SimpleStrategy):  # Each datacenter's bands lie together.
            replicas.sort(key=lambda name: order[members[name].datacenter])
        end = (token - MIN_TOKEN) / 2**64
        yield _Slice(end - share, end, replicas)


def _wedge(start: float, end: float, outer: float, inner: float) -> str:
    def arc(radius: float, clockwise: bool, to: float) -> str:
        # The arc is drawn in two halves, since one SVG arc cannot be a whole circle.
        shape = f"A{radius:.1f} {radius:.1f} 0 0 {clockwise:d} "
        return shape + _at((start + end) / 2, radius) + shape + _at(to, radius)

    return f"M{_at(start, outer)}{arc(outer, True, end)}L{_at(end, inner)}{arc(inner, False, start)}Z"


def _captions(layout: Layout) -> Iterator[str]:
    centred = f'text-anchor="middle" fill="{_FAINT}" font-size="13"'
    yield _text(_CENTRE_X, _CENTRE_Y - _OUTER - 34, "least token, then clockwise →", centred)
    yield _text(_CENTRE_X, _CENTRE_Y + _OUTER + 44, "token 0", centred)
    copies = counted(len(layout.ownership.ranges[0].replicas), "replica")
    yield _text(_CENTRE_X, _CENTRE_Y - 14, copies, 'text-anchor="middle" font-size="22" font-weight="600"')
    yield _text(_CENTRE_X, _CENTRE_Y + 10, clipped(spelled(layout.strategy), 28), centred)
    yield _text(_CENTRE_X, _CENTRE_Y + 30, "a band each, outermost first", centred)
    if len(layout.ownership.ranges) > _MAX_SLICES:
        yield _text(_CENTRE_X, _CENTRE_Y + 50, f"sampled at {_SAMPLES} tokens", centred)


def _rows(layout: Layout, colours: dict[str, str]) -> Iterator[str]:
    ownership = layout.ownership
    by_node = len(ownership.nodes) <= _MAX_NODES
    fullest = max(each.effective for each in (ownership.nodes if by_node else ownership.racks)) or 1

    def row(depth: int, name: str, share: float, colour: str | None = None) -> str:
        style = "" if colour else 'font-weight="600"' if depth == 0 else f'fill="{_FAINT}"'
        length = _BAR_WIDTH * share / fullest
        bar = f'<rect x="{_BAR_X}" y="-12" width="{length:.1f}" height="14" rx="2" fill="{colour}"/>'
        label = _text(_PANEL_X + 12 * depth, 0, clipped(name, _LONGEST_NAME), style)
        figure = _text(_WIDTH - 36, 0, percent(share), f'text-anchor="end" {style}')
        return label + (bar if colour else "") + figure

    for datacenter in ownership.datacenters:
        yield row(0, datacenter.datacenter, datacenter.effective)
        for rack in (rack for rack in ownership.racks if rack.datacenter == datacenter.datacenter):
            nodes = [n for n in ownership.nodes if (n.datacenter, n.rack) == (rack.datacenter, rack.rack)]
            yield row(1, str(rack.rack), rack.effective, None if by_node else colours[nodes[0].name])
            if by_node:
                yield from (row(2, node.name, node.effective, colours[node.name]) for node in nodes)
        yield ""


def _point(turn: float, radius: float) -> tuple[float, float]:
    return _CENTRE_X + radius * sin(turn * tau), _CENTRE_Y - radius * cos(turn * tau)


def _at(turn: float, radius: float) -> str:
    return "{:.2f} {:.2f}".format(*_point(turn, radius))


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape(printable(text))
