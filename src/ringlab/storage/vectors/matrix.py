"""Holds many vectors, and scores them all at once.

Sums are made in 32 bits, element by element, as `similarity_cosine` and the like make them. So a score is the
same on every machine, wherever the vector is stored. A matrix product would be quicker, but would not be.
"""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ringlab.model.types.vector import LARGEST_INDEXED_ELEMENT
from ringlab.ring.ranges import TokenRange
from ringlab.storage.merge import token_at

Floats = NDArray[np.float32]

_WIRE_FLOAT: Final = np.dtype(">f4")
_VECTORS_AT_ONCE: Final = 32_768  # The sums for this many vectors fit in the processor's cache.
_FIRST_RANKED: Final = 64  # This many candidates are sorted at first, and four times as many each time after.


class VectorMatrix:
    """Vectors of one dimension. Each has a *place*: the decorated key and the position of its row."""

    def __init__(self, dimension: int) -> None:
        self._places: list[bytes] = []
        self._numbers: dict[bytes, int] = {}  # The number of each place's vector.
        self._elements: Floats = np.empty((dimension, 0), np.float32)  # Each vector is a column.
        self._facts = np.empty(0, [("token", "i8"), ("square", "f4"), ("in_bounds", "?"), ("is_zero", "?")])

    def reserve(self, count: int) -> None:
        """Makes room for this many vectors in all."""
        if (held := len(self._facts)) < count:
            room = max(count, held + held // 2) | 1  # Rows of an odd length do not crowd one cache line.
            elements, self._elements = self._elements, np.empty((len(self._elements), room), np.float32)
            self._elements[:, :held] = elements
            self._facts = np.resize(self._facts, room)

    def update(self, vectors: dict[bytes, bytes]) -> None:
        """Adds or replaces the vectors at these places."""
        if not vectors:
            return
        for place in vectors:
            if self._numbers.setdefault(place, len(self._places)) == len(self._places):
                self._places.append(place)
        self.reserve(len(self._places))
        numbers, elements = [self._numbers[place] for place in vectors], _as_columns([*vectors.values()])
        is_run = numbers == [*range(numbers[0], numbers[0] + len(numbers))]
        self._elements[:, slice(numbers[0], numbers[-1] + 1) if is_run else numbers] = elements
        self._facts["token"][numbers] = list(map(token_at, vectors))
        self._facts["square"][numbers] = _squares(elements)
        self._facts["in_bounds"][numbers] = (np.abs(elements) <= LARGEST_INDEXED_ELEMENT).all(axis=0)
        self._facts["is_zero"][numbers] = ~elements.any(axis=0)

    def vector_at(self, place: bytes) -> bytes:
        return self._elements[:, self._numbers[place]].astype(_WIRE_FLOAT).tobytes()

    def ranked(
        self, vector: bytes, similarity: str, ranges: Sequence[TokenRange]
    ) -> Iterator[tuple[float, bytes]]:
        """Yields the negated score and the place of each vector in the ranges, which are in order.

        The best comes first, and equals come in ring order. A vector that an index cannot hold is left out.
        """
        facts = self._facts[: len(self._places)]
        is_wanted = facts["in_bounds"] & (np.searchsorted(np.ravel(ranges), facts["token"]) % 2 == 1)
        if similarity == "COSINE":
            is_wanted &= ~facts["is_zero"]
        if not len(numbers := np.flatnonzero(is_wanted)):
            return
        ranks = -_scores(self._elements[:, : len(facts)], facts["square"], vector, similarity)[numbers]
        count = _FIRST_RANKED
        while len(numbers):
            count = min(count, len(numbers))
            is_next = ranks <= np.partition(ranks, count - 1)[count - 1]
            places = map(self._places.__getitem__, numbers[is_next].tolist())
            yield from sorted(zip(ranks[is_next].tolist(), places, strict=True))
            numbers, ranks, count = numbers[~is_next], ranks[~is_next], 4 * count


def scores_of(vectors: Sequence[bytes], vector: bytes, similarity: str) -> list[float]:
    """Returns how like `vector` each of the others is."""
    if not vectors:
        return []
    elements = _as_columns(vectors)
    return [*map(float, _scores(elements, _squares(elements), vector, similarity))]


def _as_columns(vectors: Sequence[bytes]) -> Floats:
    rows = np.frombuffer(b"".join(vectors), _WIRE_FLOAT).reshape(len(vectors), -1)
    return np.ascontiguousarray(rows.T, np.float32)


def _squares(elements: Floats) -> Floats:
    with np.errstate(all="ignore"):
        squares: Floats = np.cumsum(elements * elements, axis=0)[-1]
    return squares


def _scores(elements: Floats, squares: Floats, vector: bytes, similarity: str) -> Floats:
    sought = _as_columns([vector])
    sums = np.zeros(elements.shape[1], np.float32)
    with np.errstate(all="ignore"):
        for start in range(0, len(sums), _VECTORS_AT_ONCE):
            some = slice(start, start + _VECTORS_AT_ONCE)
            _add_up(sums[some], elements[:, some], sought[:, 0], of_gaps=similarity == "EUCLIDEAN")
        if similarity == "COSINE":
            sums = (sums / np.sqrt(squares * _squares(sought), dtype=np.float64)).astype(np.float32)
        scores = 1 / (1 + sums) if similarity == "EUCLIDEAN" else (1 + sums) / 2
    return np.where(np.isnan(scores), -np.inf, scores).astype(np.float32)


def _add_up(sums: Floats, elements: Floats, sought: Floats, of_gaps: bool) -> None:
    """Adds to each sum a vector's products with the sought one, or the squares of the gaps between them."""
    part = np.empty_like(sums)
    for row, element in zip(elements, sought, strict=True):
        if of_gaps:
            np.square(np.subtract(row, element, out=part), out=part)
        else:
            np.multiply(row, element, out=part)
        sums += part
