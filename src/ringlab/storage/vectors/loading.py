"""Copies one column's vectors out of a memtable or an SSTable."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ringlab.model.cells import AFTER, ALL_ROWS, Slice
from ringlab.model.read_command import value_reader
from ringlab.model.reconcile import without_dropped
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.storage.memtable import Memtable
from ringlab.storage.merge import END_OF_RING, PartitionVersion, SortedTable, merged_chunks, versions_between
from ringlab.storage.vectors.matrix import VectorMatrix

_VECTORS_AT_ONCE = 512  # Vectors go into the matrix this many at a time.


class LoadedVectors:
    """The vectors that one source holds in one column. Some may since have been replaced or deleted."""

    def __init__(self, table: Table, column: ColumnMetadata, source: SortedTable) -> None:
        self._table = table
        self._column = column
        self._source = source
        self._value_in = value_reader(table, column, now=0)  # As of then, no cell has expired.
        self._matrix = VectorMatrix(column.type.width // 4)
        self._matrix.reserve(source.partition_count)
        held = versions_between([source], b"", END_OF_RING)
        self._load((key, version, (ALL_ROWS,)) for key, (version,) in held)
        if isinstance(source, Memtable):
            source.changed[column.id] = defaultdict(set)

    def current(self) -> VectorMatrix:
        """Returns the matrix, after adding the rows that a memtable has taken since the last call."""
        source = self._source
        if isinstance(source, Memtable) and (changed := source.changed[self._column.id]):
            self._load(
                (key, version, [Slice(position, position + AFTER) for position in sorted(positions)])
                for key, positions in changed.items()
                if (version := source.get(key))
            )
            changed.clear()
        return self._matrix

    def _load(self, partitions: Iterable[tuple[bytes, PartitionVersion, Sequence[Slice]]]) -> None:
        vectors = (each for partition in partitions for each in self._vectors_in(*partition))
        while some := dict(islice(vectors, _VECTORS_AT_ONCE)):
            self._matrix.update(some)

    def _vectors_in(
        self, decorated_key: bytes, version: PartitionVersion, slices: Sequence[Slice]
    ) -> Iterator[tuple[bytes, bytes]]:
        table, column = self._table, self._column
        for chunk in merged_chunks([version], slices):
            chunk = without_dropped(chunk, table.dropped, table.added_again)
            for row in chunk.all_rows():
                vector = self._value_in(chunk.key, row)
                if vector and len(vector) == column.type.width:  # A schema conflict may leave another size.
                    yield decorated_key + row.position, vector
