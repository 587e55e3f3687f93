"""Keeps the vectors that reads have made of a memtable, until a write may have changed them."""

from collections.abc import Hashable

from ringlab.storage.files.column_blocks import Vector, is_short

_VALUE_HEAP = 42  # The bytes that a value or a plane takes in a vector, apart from its data.
_VECTOR_HEAP = 400

CountedVector = tuple[list[int], Vector]  # The number of rows in each of some chunks, and their vector.


class KeptVectors:
    """A write drops the vectors of its own 64th of the ring, which is one bucket of the memtable."""

    def __init__(self) -> None:
        self.by_bucket: dict[int, dict[Hashable, CountedVector]] = {}
        self._heap_bytes = 0  # This includes the vectors that writes have dropped.

    def get(self, key: bytes, name: Hashable) -> CountedVector | None:
        """The key begins with the decorated key of the vector's first row."""
        held = self.by_bucket.get(key[0] >> 2)
        return held.get((key, name)) if held else None

    def keep(self, key: bytes, name: Hashable, counted: CountedVector, memtable_bytes: int) -> None:
        """All the vectors together take at most half as much memory as the memtable."""
        counts, vector = counted
        if not is_short(vector):
            return
        parts = vector if isinstance(vector, list) else vector.planes
        size = _VECTOR_HEAP + 8 * len(counts) + _VALUE_HEAP * len(parts) + sum(map(len, filter(None, parts)))
        if 2 * (self._heap_bytes + size) > memtable_bytes:
            self.by_bucket, self._heap_bytes = {}, 0
        if 2 * size <= memtable_bytes:
            self.by_bucket.setdefault(key[0] >> 2, {})[key, name] = counted
            self._heap_bytes += size

    def drop(self, decorated_key: bytes) -> None:
        self.by_bucket.pop(decorated_key[0] >> 2, None)
