"""Token allocation for one replica: take from the nodes that own most, out of their widest ranges."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ringlab.ring.allocation.arithmetic import cut, size
from ringlab.ring.ranges import TokenRange

# Each side of a split keeps at least a tenth of the range.
_MOST_TAKEN = 0.9
_LEAST_TAKEN = 1 - _MOST_TAKEN


class _Node(NamedTuple):
    load: float
    ranges: list[TokenRange]  # Widest first.


def take_from_largest(owners: Mapping[int, str], count: int) -> list[int]:
    """Chooses `count` tokens. `owners` maps each existing token to its node, and has at least `count`."""
    nodes = _largest_first(owners)
    donors, fair_share = _donors(nodes[:count])

    # Donors are left slightly unequal, which gives a better balance when more nodes join later.
    spread = fair_share * min(1.0, (count + 1) / (len(nodes) + 1)) * 2 / (2 * count + 1)
    target = fair_share + spread / 2
    each, extra = divmod(count, len(donors))
    chosen: list[int] = []
    for position, donor in enumerate(donors):
        ranges = donor.ranges[: each + (position < extra)]
        ratio = min(max((donor.load - target) / _total_size(ranges), _LEAST_TAKEN), _MOST_TAKEN)
        chosen += [cut(left, right, ratio) for left, right in ranges]
        target -= spread / len(donors)
    return chosen


def _largest_first(owners: Mapping[int, str]) -> list[_Node]:
    tokens = sorted(owners)
    owned = defaultdict(list)
    for index, token in enumerate(tokens):
        owned[owners[token]].append(TokenRange(tokens[index - 1], token))
    nodes = [
        _Node(_total_size(ranges), sorted(ranges, key=lambda span: -size(*span))) for ranges in owned.values()
    ]
    return sorted(nodes, key=lambda node: -node.load)


def _donors(nodes: list[_Node]) -> tuple[list[_Node], float]:
    """Returns the nodes that give up data, and the share that each would own after an equal split.

    A node is a donor if it owns more than an equal split among the donors and the new node would leave it.
    """
    donors: list[_Node] = []
    total = fair_share = 0.0
    for node in nodes:
        total += node.load
        share = total / (len(donors) + 2)
        if node.load <= share:
            break
        donors.append(node)
        fair_share = share
    return donors, fair_share


def _total_size(ranges: list[TokenRange]) -> float:
    # sum() is avoided because, from Python 3.12, it rounds differently from Java's plain addition.
    total = 0.0
    for left, right in ranges:
        total += size(left, right)
    return total
