"""Finds partitions by the values of their keys' first columns, for GROUP BY on a part of the partition key.

Such groups are returned in the order of those values, which has nothing to do with ring order. So each
source's keys are listed in that order once, and each later page reads only the partitions of its own groups.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice, takewhile

from ringlab.model.read_command import KeyWindow, key_prefix
from ringlab.model.schema.tables import Table
from ringlab.ring.ranges import TokenRange
from ringlab.storage.finding.kept_orders import KeptOrders
from ringlab.storage.merge import SortedTable, bounds_of, undecorate_key

# An item of a list is a key's prefix, a zero byte, the decorated key, and the length of the prefix.
_LENGTH_SIZE = 4
_BEYOND = b"\1"  # A prefix with this byte follows every item of that prefix, and precedes all later items.


class KeysByPrefix:
    """The decorated keys of one token range of a table, in the order of their prefixes."""

    def __init__(
        self, table: Table, sources: Sequence[SortedTable], span: TokenRange, orders: KeptOrders
    ) -> None:
        self._table = table
        self._sources = sources
        self._span = span
        self._orders = orders

    def within(self, window: KeyWindow) -> list[bytes]:
        """Returns the decorated keys in the window, in ring order."""
        items = self._items_after(window.columns, window.after)
        if window.last is not None:
            items = takewhile((window.last + _BEYOND).__gt__, items)
        return sorted({item[_prefix_size(item) + 1 : -_LENGTH_SIZE] for item in items})

    def window_of(self, columns: int, after: bytes, count: int) -> KeyWindow:
        """Returns the window of the next `count` distinct prefixes. It is open if no more follow those."""
        prefixes = (item[: _prefix_size(item)] for item in self._items_after(columns, after))
        last_and_next = [prefix for prefix, _ in islice(groupby(prefixes), count - 1, count + 1)]
        return KeyWindow(columns, after, last_and_next[0] if len(last_and_next) == 2 else None)

    def _items_after(self, columns: int, after: bytes) -> Iterator[bytes]:
        name = columns, self._span
        lists = [
            self._orders.items_from(source, name, after + _BEYOND, partial(self._find, source, columns))
            for source in self._sources
        ]
        return heapq.merge(*lists)

    def _find(self, source: SortedTable, columns: int, start: bytes) -> Iterator[bytes]:
        for decorated_keys, _ in source.batches(*bounds_of(self._span)):
            for decorated_key in decorated_keys:
                prefix = key_prefix(self._table, undecorate_key(decorated_key), columns)
                if (item := prefix + b"\0" + decorated_key + len(prefix).to_bytes(_LENGTH_SIZE)) >= start:
                    yield item


def _prefix_size(item: bytes) -> int:
    return int.from_bytes(item[-_LENGTH_SIZE:])
