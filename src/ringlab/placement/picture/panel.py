"""One ring with its names and its legend: a band for each replica, cut where the replica changes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Final, NamedTuple

from ringlab.placement.ownership import NodeShare
from ringlab.placement.picture.labels import labels, margin, short_names
from ringlab.placement.picture.legend import Legend
from ringlab.placement.picture.marks import FAINT, INK, Box, Circle, fitted, safe, text, turn_of
from ringlab.ring.replication import Placement
from ringlab.ring.token import MIN_TOKEN
from ringlab.util.text import counted

_MOST_RANGES, _SAMPLES = 2_048, 720
_TITLE, _PADDING = 26, 12
_WIDEST_BAND, _HOLE = 40, 0.45
_SMALLEST_RADIUS: Final = 90
_FADED: Final = 0.14


class _Arc(NamedTuple):
    node: str
    band: int
    start: float  # In turns, clockwise from the top.
    end: float
    is_strong: bool


@dataclass(frozen=True)
class Panel:
    """What one ring shows. If anything is singled out, the rest is faded."""

    title: str
    placement: Placement
    nodes: Sequence[NodeShare]  # Those of one datacenter, or all.
    colours: Mapping[str, str]
    singled_out: Collection[str] = ()
    token: int | None = None  # Only the copies of this token's range are singled out.
    other: Placement | None = None  # Only the copies that are elsewhere in this placement are.

    def least_height(self, width: float) -> float:
        ring = 2 * (_SMALLEST_RADIUS + margin(self._names))
        return _TITLE + ring + _PADDING + self._legend.height(width - 2 * _PADDING)

    def drawn(self, box: Box) -> Iterator[str]:
        yield text(
            box.x + _PADDING,
            box.y + 16,
            fitted(self.title, box.width - _PADDING, 16),
            'font-size="16" font-weight="600"',
        )
        box = Box(box.x + _PADDING, box.y + _TITLE, box.width - 2 * _PADDING, box.height - _TITLE)
        beside = box.width - box.height - 2 * _PADDING
        if beside > box.height / 2 and self._legend.height(beside) <= box.height:
            ring, legend = (
                box._replace(width=box.height),
                box._replace(x=box.x + box.width - beside, width=beside),
            )
        else:
            height = self._legend.height(box.width)
            ring = box._replace(height=min(box.width, box.height - height - _PADDING))
            legend = Box(box.x, box.y + ring.height + _PADDING, box.width, height)
        radius = min(ring.width, ring.height) / 2 - margin(self._names)
        yield from self._ring(Circle(ring.x + ring.width / 2, ring.y + ring.height / 2, radius))
        yield from self._legend.drawn(legend, self.colours)

    @cached_property
    def _legend(self) -> Legend:
        return Legend(self.nodes, self.singled_out)

    @cached_property
    def _names(self) -> dict[str, str]:
        return short_names([node.name for node in self.nodes])

    def _ring(self, circle: Circle) -> Iterator[str]:
        tokens = self._tokens()
        is_sampled = len(tokens) > _MOST_RANGES
        arcs = list(
            self._arcs([MIN_TOKEN + (n << 64) // _SAMPLES for n in range(_SAMPLES)] if is_sampled else tokens)
        )
        bands = max((arc.band + 1 for arc in arcs), default=0)
        step = min(circle.radius * (1 - _HOLE) / max(bands, 1), _WIDEST_BAND)
        paths = defaultdict(list)
        for arc in arcs:
            paths[arc.is_strong, arc.node].append(
                _path(circle, arc, circle.radius - step * (arc.band + 0.45))
            )
        for (is_strong, node), parts in sorted(paths.items()):
            style = f'fill="none" stroke="{self.colours[node]}" stroke-width="{step * 0.9:.1f}"'
            opacity = "" if is_strong else f' opacity="{_FADED}"'
            yield f'<path d="{"".join(parts)}" {style}{opacity}><title>{safe(node)}</title></path>'
        # A name stands beside a range whose first replica is that node.
        named = [
            arc for arc in arcs if not arc.band and (not self.singled_out or arc.node in self.singled_out)
        ]
        if self.token is not None:
            turn = turn_of(self.token)
            yield circle.line(
                turn,
                circle.radius - step * bands - 8,
                turn,
                circle.radius + 4,
                f'stroke="{INK}" stroke-width="2"',
            )
            named = [arc._replace(start=turn, end=turn) for arc in named if arc.is_strong]
        yield from labels(circle, [(arc.node, arc.start, arc.end) for arc in named], self._names)
        centred = 'text-anchor="middle"'
        yield text(
            circle.x, circle.y + 4, counted(bands, "replica"), f'{centred} font-size="14" font-weight="600"'
        )
        if self.token is not None:
            holders = ", ".join(
                self._names[name] for name in self.placement.replicas(self.token) if name in self._names
            )
            yield text(circle.x, circle.y + 20, fitted(holders, 2 * circle.radius * _HOLE), centred)
        elif is_sampled:
            yield text(circle.x, circle.y + 20, "sampled", f'{centred} fill="{FAINT}"')

    def _tokens(self) -> list[int]:
        """The tokens at which this ring's replicas can change, here or in the other placement."""
        places = {node.datacenter for node in self.nodes}
        rings = [each.ring for each in (self.placement, self.other) if each]
        members = [
            member for ring in rings for member in ring.members.values() if member.datacenter in places
        ]
        return sorted({token for member in members for token in member.tokens})

    def _arcs(self, tokens: list[int]) -> Iterator[_Arc]:
        keyed = None if self.token is None else tokens[bisect_left(tokens, self.token) % len(tokens)]
        bands: defaultdict[int, list[_Arc]] = defaultdict(list)
        for number, token in enumerate(tokens):
            start, end = turn_of(tokens[number - 1]) - (not number), turn_of(token)
            unmoved = self.other.replicas(token) if self.other else ()
            for band, node in enumerate(
                name for name in self.placement.replicas(token) if name in self._names
            ):
                is_chosen = not self.singled_out or node in self.singled_out
                is_strong = is_chosen and keyed in (None, token) and node not in unmoved
                bands[band].append(_Arc(node, band, start, end, is_strong))
        for arcs in bands.values():
            for _, group in groupby(arcs, lambda arc: (arc.node, arc.is_strong)):
                run = list(group)
                yield run[0]._replace(end=run[-1].end)


def _path(circle: Circle, arc: _Arc, radius: float) -> str:
    """A long arc is drawn in thirds, since one SVG arc cannot be a whole circle."""
    parts = 3 if arc.end - arc.start > 0.3 else 1
    turns = [arc.start + (arc.end - arc.start) * part / parts for part in range(parts + 1)]
    start, *ends = (circle.at(turn, radius) for turn in turns)
    return f"M{start}" + "".join(f"A{radius:.1f} {radius:.1f} 0 0 1 {end}" for end in ends)
