"""Lists a ring's nodes by rack, each with its colour and its share of the data."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from math import ceil
from typing import Final, NamedTuple

from ringlab.placement.ownership import NodeShare
from ringlab.placement.picture.marks import FAINT, Box, fitted, text, width_of
from ringlab.util.terminal_table import percent

_ROW, _ROOMY_ROW, _SWATCH, _GAP = 15, 24, 10, 10
_MOST_NODES: Final = 120  # A ring with more lists only its racks, and the nodes that are singled out.
_WIDEST_NAME: Final = 130
_LEAST_BAR: Final = 90


class _Entry(NamedTuple):
    name: str
    share: float
    is_node: bool


class Legend:
    """Its entries run down columns, as many as fit in a width."""

    def __init__(self, nodes: Sequence[NodeShare], singled_out: Collection[str]) -> None:
        self._singled_out = singled_out
        self._entries: list[_Entry] = []
        places = list(dict.fromkeys((node.datacenter, node.rack) for node in nodes))
        has_datacenters = len({datacenter for datacenter, _ in places}) > 1
        by_place = sorted(nodes, key=lambda node: places.index((node.datacenter, node.rack)))
        for (datacenter, rack), group in groupby(by_place, lambda node: (node.datacenter, node.rack)):
            members = list(group)
            name = f"{datacenter}/{rack}" if has_datacenters else rack
            self._entries.append(_Entry(name, sum(node.effective for node in members), False))
            listed = members if len(nodes) <= _MOST_NODES else [n for n in members if n.name in singled_out]
            self._entries += [_Entry(node.name, node.effective, True) for node in listed]
        self._name_width = (
            min(_WIDEST_NAME, max(width_of(each.name) + _SWATCH * each.is_node for each in self._entries))
            + 10
        )
        self._share_width = max(width_of(percent(each.share)) for each in self._entries)

    def height(self, width: float) -> float:
        """Returns the least height that it needs."""
        return _ROW * ceil(len(self._entries) / self._most_columns(width))

    def drawn(self, box: Box, colours: Mapping[str, str]) -> Iterator[str]:
        """A column is no wider than it must be, unless it has room for bars."""
        count = len(self._entries)
        columns = min(self._most_columns(box.width), ceil(count / max(1, box.height // _ROW)))
        rows = ceil(count / columns)
        step, width = min(_ROOMY_ROW, box.height / rows), box.width / columns
        bar = width - self._name_width - self._share_width - 3 * _GAP
        if bar < _LEAST_BAR:
            bar = 0
        fullest = max((each.share for each in self._entries if each.is_node), default=0) or 1
        for number, (name, share, is_node) in enumerate(self._entries):
            x, y = box.x + width * (number // rows), box.y + step * (number % rows) + 12
            style = 'font-weight="600"' if not is_node or name in self._singled_out else ""
            if is_node and self._singled_out and not style:
                style = f'fill="{FAINT}"'
            indent = _SWATCH + 3 if is_node else 0
            if is_node:
                yield _bar(x, y, _SWATCH, colours[name])
            yield text(x + indent, y, fitted(name, self._name_width - indent), style)
            right = x + self._name_width + self._share_width + 2
            yield text(right, y, percent(share), f'text-anchor="end" {style}')
            if is_node and bar:
                yield _bar(right + _GAP, y, bar * share / fullest, colours[name])

    def _most_columns(self, width: float) -> int:
        return max(1, int(width // (self._name_width + self._share_width + _GAP)))


def _bar(x: float, baseline: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{baseline - 10:.1f}" width="{width:.1f}" height="11" fill="{colour}"/>'
