"""Keeps sorted lists from one page of a query to the next, so that no page sorts what an earlier one did.

A list only says where to look in one memtable or SSTable. The rows are read anew for each page, and a list is
made again once its source has grown. So a page never misses a write, and any node can serve it.
"""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from weakref import ref

from msgspec import Struct

from ringlab.storage.merge import END_OF_RING, SortedTable

BUDGET = 32 << 20  # The bytes of memory that all of a node's lists may take.
_ITEM_HEAP = 45  # The bytes that an item takes, apart from its data.
_LIST_HEAP = 600
_IDLE_S = 10.0  # A list that has not been used for this long goes when another comes.


class _Order(Struct):
    items: list[bytes]  # All the items from `start` up to and not including `end`, sorted.
    start: bytes
    end: bytes
    revision: int  # That of the source.
    used_at: float = 0.0
    heap_bytes: int = 0


class KeptOrders:
    """A node's sorted lists, within a budget of memory."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._orders: OrderedDict[Hashable, _Order] = OrderedDict()  # The least recently used is first.
        self.heap_bytes = 0

    def items_from(
        self, source: SortedTable, name: Hashable, start: bytes, find: Callable[[bytes], Iterable[bytes]]
    ) -> Iterator[bytes]:
        """Yields the items of the source's list of this name, in order, from `start` on.

        `find` gives all the items from a start on, in any order.
        """
        key = ref(source), name  # A list must not keep a flushed memtable alive.
        while start < END_OF_RING:
            order = self._orders.get(key)
            if order and order.revision == source.revision and order.start <= start < order.end:
                order.used_at = self._monotonic()
                self._orders.move_to_end(key)
                items, end = order.items, order.end
            else:
                items, end = sorted(find(start)), END_OF_RING
                self._keep(key, _Order(items, start, end, source.revision, self._monotonic()))
            yield from map(items.__getitem__, range(bisect_left(items, start), len(items)))
            start = end

    def _keep(self, key: Hashable, order: _Order) -> None:
        """Makes room by shortening lists, not by dropping them: a query uses all of its lists in turn."""
        orders = self._orders
        if key in orders:
            self._drop(key)
        while orders and orders[oldest := next(iter(orders))].used_at < order.used_at - _IDLE_S:
            self._drop(oldest)
        orders[key] = order
        self._measure(order)
        while self.heap_bytes > BUDGET:
            longest = max(orders.values(), key=lambda each: len(each.items))
            if half := len(longest.items) // 2:
                longest.items, longest.end = longest.items[:half], longest.items[half]
                self._measure(longest)
            else:
                self._drop(next(iter(orders)))

    def _measure(self, order: _Order) -> None:
        size = _LIST_HEAP + len(order.start) + _ITEM_HEAP * len(order.items) + sum(map(len, order.items))
        self.heap_bytes += size - order.heap_bytes
        order.heap_bytes = size

    def _drop(self, key: Hashable) -> None:
        self.heap_bytes -= self._orders.pop(key).heap_bytes
