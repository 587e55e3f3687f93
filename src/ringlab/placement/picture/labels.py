"""Writes the nodes' names around a ring, so that no two touch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from math import tau

from ringlab.placement.picture.marks import FAINT, FONT, Circle, text, width_of
from ringlab.util.text import clipped

_GAP = 9  # Between the ring and a name.
_LONGEST = 15


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Addresses lose the parts that they all share, so `10.0.3.7` may become `.7`."""
    parts = zip(*(name.split(".")[:-1] for name in names), strict=False)
    shared = ".".join(part[0] for part in takewhile(lambda part: len(set(part)) == 1, parts))
    return {name: clipped(name.removeprefix(shared), _LONGEST) for name in names}


def margin(names: Mapping[str, str]) -> float:
    """Returns the room that the names need outside the ring."""
    return _GAP + 3 + max(map(width_of, names.values()), default=0)


def labels(
    circle: Circle, spans: Sequence[tuple[str, float, float]], names: Mapping[str, str]
) -> Iterator[str]:
    """Each span has a node, a start and an end. The names point outward, from places that are evenly spaced.

    Every node is named once, at its widest span that is free. If there are few spans, all are named.
    """
    places = int(tau * (circle.radius + _GAP) / (FONT + 2))
    widest_first = sorted(spans, key=lambda span: span[1] - span[2])
    middles: dict[str, list[float]] = {}
    for name, start, end in widest_first:
        middles.setdefault(name, []).append((start + end) / 2 % 1)
    taken: dict[int, tuple[str, float]] = {}

    def place(name: str, turns: Sequence[float], reach: int) -> bool:
        for distance in range(reach + 1):
            for turn in turns:
                for at in round(turn * places) + distance, round(turn * places) - distance:
                    if at % places not in taken:
                        taken[at % places] = name, turn
                        return True
        return False

    for name in [name for name, turns in middles.items() if not place(name, turns, 0)]:
        place(name, middles[name], places // 2)
    if len(spans) <= places // 2:
        for name, turns in middles.items():
            for turn in (turn for turn in turns if (name, turn) not in taken.values()):
                place(name, [turn], 0)
    for at, (name, turn) in sorted(taken.items()):
        yield circle.line(turn, circle.radius, at / places, circle.radius + _GAP - 2, f'stroke="{FAINT}"')
        x, y = circle.point(at / places, circle.radius + _GAP)
        is_left = at > places / 2
        angle = 360 * at / places + (90 if is_left else -90)
        turned = f'transform="rotate({angle:.1f} {x:.1f} {y:.1f})"'
        yield text(x, y, names[name], f'dy="4" text-anchor="{"end" if is_left else "start"}" {turned}')
