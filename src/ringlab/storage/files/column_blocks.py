"""An SSTable stores its short values a second time, column by column, so that a scan need not read rows.

A *column block* describes consecutive entries of the run of partitions. It has their keys, and for each
column its value in every row of those entries that are all-live chunks.
"""

from collections.abc import Callable, Sequence

from msgspec import Raw, Struct, msgpack

from ringlab.model.cells import Row, ValuesName
from ringlab.model.codec import encode
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.model.types import COUNTER, CqlType, Scalar
from ringlab.model.types.numbers import Integer
from ringlab.storage.files.blocks import BlockIndex, seal
from ringlab.storage.files.byte_planes import BytePlanes
from ringlab.storage.row_encoding import live_bytes_of, row_sizes

# A column block ends between partitions at this many rows or entries, and within one at three times that.
BLOCK_ROWS = 768
FEWEST_ROWS = 128  # Fewer rows are filtered quickly enough without a column block.
_BLOCK_BYTES = 256 << 10  # It also ends at this many bytes of rows, since the writer holds them in memory.
_MANY_ROWS = 16  # To find one of fewer rows in a chunk, a read steps over the others.
_LONGEST_VALUES = 32  # A column whose values are longer on average is left out.

ColumnValues = BytePlanes | list[bytes | None]  # Integers are in planes, unless one of them is null or empty.


class ColumnBlock(Struct, frozen=True, array_like=True, gc=False):
    """Each column's values are left encoded, since a read needs few of the columns."""

    keys: list[bytes]
    counts: list[int]  # The number of rows in each entry, or zero if it is not an all-live chunk.
    live_bytes: list[int]  # What the live header of each entry says, or else zero.
    by_column: dict[ValuesName, Raw]
    row_sizes: dict[int, bytes]  # By the number of an entry: its `row_sizes`, if it has many rows.


decode_column_block = msgpack.Decoder(ColumnBlock).decode
decode_values: Callable[[Raw], ColumnValues] = msgpack.Decoder(BytePlanes | list[bytes | None]).decode


def has_column_values(column: ColumnMetadata) -> bool:
    """Whether the column's value in a row is one scalar that is stored as it is."""
    return column.kind != "static" and isinstance(column.type, Scalar) and column.type is not COUNTER


def as_column_values(type: CqlType, values: list[bytes | None]) -> ColumnValues:
    if isinstance(type, Integer) and values:
        packed = b"".join(filter(None, values))
        if len(packed) == type.size * len(values):
            return BytePlanes.of(packed, type.size)
    return values


def is_short(values: ColumnValues) -> bool:
    """Whether the values are worth storing or keeping."""
    return isinstance(values, BytePlanes) or sum(map(len, filter(None, values))) <= _LONGEST_VALUES * len(
        values
    )


class ColumnBlockWriter:
    """Is shown every entry of the run of partitions, as that is written."""

    def __init__(self, table: Table, write: Callable[[bytes], int]) -> None:
        """`write` appends bytes to the file, and returns the offset at which they begin."""
        self._write = write
        self._columns = [
            column
            for column in table.columns.values()
            if column.kind != "partition_key" and has_column_values(column)
        ]
        self._index = BlockIndex([], [], [], b"")
        self._keys: list[bytes] = []
        self._counts: list[int] = []
        self._chunks: list[bytes] = []  # An entry that is not all-live has no bytes here.
        self._rows: list[Row] = []
        self._bytes = 0
        self.is_full = False  # If so, `end_block` is to be called before the next partition.

    def add(self, key: bytes, rows: Sequence[Row], encoded: bytes) -> None:
        """Takes an entry, and its rows if it is an all-live chunk."""
        self._keys.append(key)
        self._counts.append(len(rows))
        self._chunks.append(encoded if rows else b"")
        self._rows += rows
        self._bytes += len(key) + len(encoded)
        if len(self._rows) >= BLOCK_ROWS or len(self._keys) >= BLOCK_ROWS or self._bytes >= _BLOCK_BYTES:
            self.is_full = True
            if len(self._rows) >= 3 * BLOCK_ROWS or self._bytes >= _BLOCK_BYTES:
                self.end_block()

    def finish(self) -> BlockIndex | None:
        """In the index, a size of zero stands for entries that have no column block."""
        if self._keys:
            self.end_block()
        return self._index if any(self._index.sizes) else None

    def end_block(self) -> None:
        keys, counts, index = self._keys, self._counts, self._index
        is_useful = len(self._rows) >= FEWEST_ROWS and 2 * counts.count(0) <= len(counts)
        by_column = self._by_column() if is_useful else {}
        sealed = seal(self._block(by_column)) if by_column else b""
        if sealed or not index.sizes or index.sizes[-1]:
            index.offsets.append(self._write(sealed))
            index.sizes.append(len(sealed))
            index.first_keys.append(keys[0])
        self._keys, self._counts, self._chunks, self._rows, self._bytes = [], [], [], [], 0
        self.is_full = False

    def _block(self, by_column: dict[ValuesName, Raw]) -> ColumnBlock:
        counts, chunks = self._counts, self._chunks
        sizes = iter(live_bytes_of(list(filter(None, chunks))))
        live_bytes = [next(sizes) if count else 0 for count in counts]
        many = {
            number: row_sizes(chunks[number]) for number, count in enumerate(counts) if count >= _MANY_ROWS
        }
        return ColumnBlock(self._keys, counts, live_bytes, by_column, many)

    def _by_column(self) -> dict[ValuesName, Raw]:
        """The first row shows which columns are worth storing: those that it has, with short values."""
        by_column = {}
        for column in self._columns:
            first = values_in(column, self._rows[:1])
            if first != [None] and is_short(first):
                values = as_column_values(column.type, values_in(column, self._rows))
                if is_short(values):
                    by_column[column.values_name] = Raw(encode(values))
        return by_column


def values_in(column: ColumnMetadata, rows: list[Row]) -> list[bytes | None]:
    """Returns the value of a regular or clustering column in each of some all-live rows."""
    name, at = column.cell_name, column.position
    if column.kind == "clustering":
        return [row.clustering[at] if row.clustering else None for row in rows]
    return [None if (cell := row.cells.get(name)) is None else cell.value for row in rows]
