"""Keeps the column values that reads took from a memtable, until a write may have changed them."""

from collections.abc import Hashable

from ringlab.storage.files.column_blocks import ColumnValues, is_short

_VALUE_HEAP = 42  # The bytes that a value or a plane takes in a list, apart from its data.
_ENTRY_HEAP = 400

CountedValues = tuple[list[int], ColumnValues]  # The number of rows in each of some chunks, and their values.


class KeptValues:
    """A write drops the values of its own 64th of the ring, which is one bucket of the memtable."""

    def __init__(self) -> None:
        self.by_bucket: dict[int, dict[Hashable, CountedValues]] = {}
        self._heap_bytes = 0  # This includes the values that writes have dropped.

    def get(self, key: bytes, name: Hashable) -> CountedValues | None:
        """The key begins with the decorated key of the first row that the values come from."""
        held = self.by_bucket.get(key[0] >> 2)
        return held.get((key, name)) if held else None

    def keep(self, key: bytes, name: Hashable, counted: CountedValues, memtable_bytes: int) -> None:
        """All the kept values together take at most half as much memory as the memtable."""
        counts, values = counted
        if not is_short(values):
            return
        parts = values if isinstance(values, list) else values.planes
        size = _ENTRY_HEAP + len(key) + 8 * len(counts)
        size += _VALUE_HEAP * len(parts) + sum(map(len, filter(None, parts)))
        if 2 * (self._heap_bytes + size) > memtable_bytes:
            self.by_bucket, self._heap_bytes = {}, 0
        if 2 * size <= memtable_bytes:
            self.by_bucket.setdefault(key[0] >> 2, {})[key, name] = counted
            self._heap_bytes += size

    def drop(self, decorated_key: bytes) -> None:
        self.by_bucket.pop(decorated_key[0] >> 2, None)
