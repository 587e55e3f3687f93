"""Counts the bytes that rows take in the Data.db of a Cassandra 5.0 SSTable, before compression.

A row is flags, its clustering values, its own size and that of the row before it, a timestamp, a bitmap of
its missing columns, and its cells. Times are stored as differences from the file's earliest, in as few bytes
as they need. The cells of one INSERT share the row's timestamp and TTL.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import COUNTER, Composite, CqlType, ListOf, MapOf, SetOf

Values = Sequence[bytes | None]

_PARTITION_BYTES = 2 + 12 + 1  # The key's length, the partition's deletion time, and the flag at its end.
_COUNTER_HEADER_BYTES, _COUNTER_SHARD_BYTES = 2, 34
_LIST_PATH_BYTES, _FIELD_PATH_BYTES = 1 + 16, 1 + 2  # A timeuuid and a field's number, after their lengths.
_BITMAP_COLUMNS = 64  # With this many columns, a row lists its missing ones instead.


def vint_size(number: int) -> int:
    return min(9, (number.bit_length() + 6) // 7) or 1


def value_size(type: CqlType, value: bytes) -> int:
    """A value of a type without a fixed width follows its length. An empty value is only a flag."""
    size = len(value)
    return size if type.width or not size else vint_size(size) + size


def extents(type: CqlType, values: Values) -> Sequence[object]:
    """Returns what decides each value's size: its length or, if it has a cell for each element, itself."""
    return values if type.multi_cell else [None if value is None else len(value) for value in values]


@dataclass(frozen=True)
class RowSizer:
    """Sizes the rows of one table."""

    span: float  # The seconds between the first and the last write in the SSTable.
    expiring: bool
    shards: int  # A counter has one for each replica that has led a write to it.

    @cached_property
    def _timestamp(self) -> int:
        return vint_size(int(self.span / 2 * 1e6))

    @cached_property
    def _deletion_time(self) -> int:
        return vint_size(int(self.span / 2))

    @cached_property
    def _liveness(self) -> int:
        """The bytes of a timestamp, and of a TTL and its expiry if there is one."""
        return self._timestamp + (1 + self._deletion_time if self.expiring else 0)

    def partition(self, key: bytes, statics: Sequence[ColumnMetadata], values: Values) -> int:
        """Returns the bytes of a partition without its rows, but with its static columns."""
        size = _PARTITION_BYTES + len(key)
        if statics:
            body = 1 + self._cells(statics, values, self._liveness)
            size += 2 + vint_size(body) + body
        return size

    def row(self, clustering: int, columns: Sequence[ColumnMetadata], values: Values) -> int:
        """Returns the bytes of a row whose clustering values take so many, as `clustering` counts them."""
        if columns and columns[0].type is COUNTER:
            body = self._cells(columns, values, self._liveness)
        else:
            body = self._liveness + self._cells(columns, values, 0)
        body += vint_size(clustering + body + 3)  # The row before is taken to be as large as this one.
        return 1 + clustering + vint_size(body) + body

    @staticmethod
    def clustering(types: Sequence[CqlType], values: Sequence[bytes]) -> int:
        return (len(types) + 31) // 32 + sum(map(value_size, types, values))

    def _cells(self, columns: Sequence[ColumnMetadata], values: Values, own_liveness: int) -> int:
        size, missing, cell = 0, 0, 1 + own_liveness
        for index, (column, value) in enumerate(zip(columns, values, strict=True)):
            type = column.type
            if value is None:
                missing |= 1 << index
            elif type is COUNTER:
                context = _COUNTER_HEADER_BYTES + self.shards * _COUNTER_SHARD_BYTES
                size += cell + vint_size(context) + context
            elif type.multi_cell and isinstance(type, Composite):
                size += self._elements(type, value, cell)
            else:
                size += cell + value_size(type, value)
        if missing and len(columns) >= _BITMAP_COLUMNS:
            absent = missing.bit_count()
            return size + vint_size(absent) + min(absent, len(columns) - absent)
        return size + (vint_size(missing) if missing else 0)

    def _elements(self, type: Composite, value: bytes, cell: int) -> int:
        """A collection that is not frozen is a deletion of its earlier elements, and a cell for each."""
        elements = type.unpack(value)
        count = len(elements) // 2 if isinstance(type, MapOf) else len(elements)
        size = self._timestamp + self._deletion_time + vint_size(count) + count * cell
        size += sum(vint_size(len(each)) + len(each) for each in elements if each)
        if isinstance(type, ListOf):
            return size + count * _LIST_PATH_BYTES
        if isinstance(type, SetOf | MapOf):
            return size
        # A null field of a user-defined type is a tombstone.
        return size + count * _FIELD_PATH_BYTES + list(elements).count(None) * self._deletion_time
