"""Adds up what partitions put on their replicas."""

from collections import defaultdict
from collections.abc import Iterable

from ringlab.model.literals import show
from ringlab.modelling.tables.keys import KeyChoice
from ringlab.modelling.tables.results import HotPartition, NodeWrites, Traffic
from ringlab.placement.key_load import skew_of
from ringlab.placement.layout import Layout
from ringlab.ring.token import split_key, token_of

HOTTEST = 3


class NodeSums:
    """An amount, such as bytes, for each node."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._by_replicas: dict[tuple[str, ...], float] = defaultdict(float)
        self._scattered = 0.0

    def add(self, key: bytes, amount: float) -> None:
        self._by_replicas[self._layout.placement.replicas(token_of(key))] += amount

    def scatter(self, amount: float) -> None:
        """Adds the amount of so many partitions that each node gets the share of the ring that it holds."""
        self._scattered += amount

    def by_node(self) -> dict[str, float]:
        totals = {node.name: node.effective * self._scattered for node in self._layout.ownership.nodes}
        for replicas, amount in self._by_replicas.items():
            for name in replicas:
                totals[name] += amount
        return totals


def traffic(
    layout: Layout,
    key: KeyChoice,
    rate: float | None,
    shares: NodeSums,
    bytes_per_write: NodeSums,
    hottest: Iterable[tuple[bytes, float]],
) -> Traffic:
    """`shares` and `hottest` hold shares of the writes. `bytes_per_write` holds each share times its size."""

    def per_second(amount: float) -> float | None:
        return None if rate is None else amount * rate

    def shown(serialised: bytes) -> str:
        parts = zip(key.partition, split_key(serialised, len(key.partition)), strict=True)
        return ", ".join(show(column.type, value) for column, value in parts)

    by_node, sizes = shares.by_node(), bytes_per_write.by_node()
    return Traffic(
        [
            NodeWrites(name, share, per_second(share), per_second(sizes[name]))
            for name, share in by_node.items()
        ],
        max(by_node, key=by_node.__getitem__),
        skew_of(layout, by_node),
        [
            HotPartition(shown(each), share, per_second(share), layout.placement.replicas(token_of(each)))
            for each, share in hottest
        ],
    )
