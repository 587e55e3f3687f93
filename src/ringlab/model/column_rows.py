"""Live rows of one partition as the values of a few columns, which is all that most queries need."""

from msgspec import Raw

from ringlab.model.schema.tables import ColumnMetadata

# A *vector* is one column's value in each of many consecutive rows.
VectorName = str | int
Vectors = dict[VectorName, list[bytes | None]]

POSITIONS = "\0"  # Names the vector of the rows' positions. Only ColumnRows that were decoded have it.
NO_BYTES = Raw()  # In a list of encoded rows, this holds the place of a row that an earlier item includes.


def vector_name(column: ColumnMetadata) -> VectorName:
    """A column of the primary key can be renamed, so it goes by its position."""
    if column.kind == "regular":
        return column.cell_name
    return column.position if column.kind == "clustering" else -1 - column.position


class ColumnRows:
    """The rows from `first` up to and not including `beyond`, of vectors that other rows may share.

    It stands among the rows of a partition that a node has read for a query of its own.
    """

    __slots__ = ("beyond", "encoded", "first", "vectors")

    def __init__(self, vectors: Vectors, first: int, beyond: int, encoded: Raw = NO_BYTES) -> None:
        self.vectors = vectors
        self.first = first
        self.beyond = beyond
        self.encoded = encoded  # The whole rows, end to end, if they were read.

    def __len__(self) -> int:
        return self.beyond - self.first

    def __getitem__(self, part: slice) -> "ColumnRows":
        """Both ends of the slice must be given, and must lie within the rows."""
        return ColumnRows(self.vectors, self.first + part.start, self.first + part.stop)

    def values(self, name: VectorName) -> list[bytes | None]:
        return self.vectors[name][self.first : self.beyond]
