"""Puts the rings of one or two placements side by side, under a heading."""

from collections.abc import Collection, Iterator, Sequence
from math import ceil
from textwrap import wrap
from typing import Final

from ringlab.placement.ownership import NodeShare, ownership_of
from ringlab.placement.picture.marks import FAINT, INK, Box, colour, safe, text, width_of
from ringlab.placement.picture.panel import Panel
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.util.text import counted

_WIDTH, _HEIGHT, _MARGIN, _LINE = 1280, 720, 24, 18
_MOST_COLUMNS: Final = 4
_KEY: Final = (
    "A ring runs clockwise from the least token, at the top. It has a band for each replica, the first "
    "outermost. A percentage is the share of the data that a node has a copy of, so three replicas add up "
    "to 300%."
)


def slide(
    title: str,
    lines: Sequence[str],
    before: Placement,
    after: Placement | None = None,
    singled_out: Collection[str] = (),
    token: int | None = None,
) -> str:
    """Returns a standalone SVG document. It is higher than a slide only if its rings cannot fit in one."""
    panels = list(_panels(before, after, singled_out, token))
    width = _WIDTH - 2 * _MARGIN
    above, below = _wrapped(lines, 14), _wrapped([_KEY], 12)
    top, foot = 50 + _LINE * len(above), 12 + _LINE * len(below)
    columns = min(len(panels), _MOST_COLUMNS)
    rows, each_width = ceil(len(panels) / columns), width / columns
    each_height = (_HEIGHT - top - foot) / rows
    if columns > 1:
        each_height = max(each_height, *(panel.least_height(each_width) for panel in panels))
    height = round(top + each_height * rows + foot)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="12" fill="{INK}">',
        f"<title>{safe(lines[0])}</title>",
        f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
        text(_MARGIN + 12, 34, title, 'font-size="22" font-weight="600"'),
        *(
            text(_MARGIN + 12, 56 + _LINE * n, line, f'font-size="14" fill="{FAINT}"')
            for n, line in enumerate(above)
        ),
        *(
            text(_MARGIN + 12, height - foot + _LINE * n, line, f'fill="{FAINT}"')
            for n, line in enumerate(below, 1)
        ),
    ]
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        parts += panel.drawn(
            Box(_MARGIN + each_width * column, top + each_height * row, each_width, each_height)
        )
    return "\n".join([*parts, "</svg>", ""])


def _panels(
    before: Placement, after: Placement | None, singled_out: Collection[str], token: int | None
) -> Iterator[Panel]:
    sides = (
        [("", before, None)] if after is None else [("Before: ", before, after), ("After: ", after, before)]
    )
    is_one_ring = any(isinstance(placement.strategy, SimpleStrategy) for _, placement, _ in sides)
    groups = [_by_ring(placement, is_one_ring) for _, placement, _ in sides]
    for ring in dict.fromkeys(ring for group in groups for ring in group):
        names = dict.fromkeys(node.name for group in groups for node in group.get(ring, ()))
        colours = {name: colour(number) for number, name in enumerate(names)}
        for (when, placement, other), group in zip(sides, groups, strict=True):
            if nodes := group.get(ring):
                place = ring or " and ".join(dict.fromkeys(node.datacenter for node in nodes))
                title = f"{when}{place}, {counted(len(nodes), 'node')}" if when else place
                yield Panel(title, placement, nodes, colours, singled_out, token, other)


def _by_ring(placement: Placement, is_one_ring: bool) -> dict[str, list[NodeShare]]:
    """SimpleStrategy pays no heed to datacenters, so under it all nodes are on one ring."""
    rings: dict[str, list[NodeShare]] = {}
    for node in ownership_of(placement).nodes:
        rings.setdefault("" if is_one_ring else node.datacenter, []).append(node)
    return rings


def _wrapped(lines: Sequence[str], size: int) -> list[str]:
    most = int((_WIDTH - 2 * _MARGIN) / width_of("x", size * 0.9))
    return [part for line in lines for part in wrap(line, most, max_lines=3, placeholder=" …")]
