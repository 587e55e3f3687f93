"""How alike vectors of floats are. Importing this imports NumPy.

Sums are made in 32 bits, element by element, as in Cassandra. So a score is the same on every machine, and
for a vector by itself as for one among many. A matrix product would be quicker, but would not be.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

WIRE_FLOAT: Final = np.dtype(">f4")
_ONE, _TWO = np.float32(1), np.float32(2)
_VECTORS_AT_ONCE: Final = 32_768  # The sums for this many vectors fit in the processor's cache.
_ELEMENTS_AT_ONCE: Final = 4 * _VECTORS_AT_ONCE  # So do this many products.


def as_columns(vectors: Sequence[bytes]) -> Floats:
    """Returns a matrix in which each vector is a column."""
    rows = np.frombuffer(b"".join(vectors), WIRE_FLOAT).reshape(len(vectors), -1)
    return np.ascontiguousarray(rows.T, np.float32)


@np.errstate(all="ignore")
def squares_of(columns: Floats) -> Floats:
    """Returns the sum of the squares of each vector's elements."""
    return _added_up(columns * columns)


@np.errstate(all="ignore")
def similarities(columns: Floats, sought: Floats, similarity: str, squares: Floats | None = None) -> Floats:
    """Returns how like the one column of `sought` each of `columns` is.

    A caller that has kept the `squares_of` the columns may pass them.
    """
    is_euclidean = similarity == "EUCLIDEAN"
    if columns.shape[1] <= _VECTORS_AT_ONCE:
        sums = _sums(columns, sought, is_euclidean)
    else:
        some = np.split(columns, range(_VECTORS_AT_ONCE, columns.shape[1], _VECTORS_AT_ONCE), axis=1)
        sums = np.concatenate([_sums(each, sought, is_euclidean) for each in some])
    if similarity == "COSINE":
        squares = squares_of(columns) if squares is None else squares
        sums = (sums / np.sqrt(squares * squares_of(sought), dtype=np.float64)).astype(np.float32)
    scores: Floats = _ONE / (_ONE + sums) if is_euclidean else (_ONE + sums) / _TWO
    return scores


def _sums(columns: Floats, sought: Floats, of_gaps: bool) -> Floats:
    """Adds up each vector's products with the sought one, or the squares of the gaps between them."""
    sums, step = None, _ELEMENTS_AT_ONCE // columns.shape[1]
    for start in range(0, len(columns), step):
        held, wanted = columns[start : start + step], sought[start : start + step]
        parts = np.square(gaps := held - wanted, out=gaps) if of_gaps else held * wanted
        if sums is not None:
            parts[0] += sums
        sums = _added_up(parts)
    assert sums is not None
    return sums


def _added_up(parts: Floats) -> Floats:
    """Adds the rows one after another.

    NumPy's sum does so too, except along the axis that is adjacent in memory, which it adds in pairs.
    """
    sums: Floats = (
        np.add.reduce(parts) if parts.strides[0] > parts.strides[1] else np.add.accumulate(parts)[-1]
    )
    return sums
