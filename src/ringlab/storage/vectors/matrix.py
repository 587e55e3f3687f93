"""Holds many vectors, and scores them all at once."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np

from ringlab.model.vectors.floats import LARGEST_INDEXED_ELEMENT
from ringlab.model.vectors.similarity import WIRE_FLOAT, Floats, as_columns, similarities, squares_of
from ringlab.ring.ranges import TokenRange
from ringlab.storage.merge import token_at

_FIRST_RANKED: Final = 16  # This many candidates are sorted at first, and four times as many each time after.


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
        numbers, elements = [self._numbers[place] for place in vectors], as_columns([*vectors.values()])
        is_run = numbers == [*range(numbers[0], numbers[0] + len(numbers))]
        self._elements[:, slice(numbers[0], numbers[-1] + 1) if is_run else numbers] = elements
        self._facts["token"][numbers] = list(map(token_at, vectors))
        self._facts["square"][numbers] = squares_of(elements)
        self._facts["in_bounds"][numbers] = (np.abs(elements) <= LARGEST_INDEXED_ELEMENT).all(axis=0)
        self._facts["is_zero"][numbers] = ~elements.any(axis=0)

    def vector_at(self, place: bytes) -> bytes:
        return self._elements[:, self._numbers[place]].astype(WIRE_FLOAT).tobytes()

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
    scores: list[float] = _scores(as_columns(vectors), None, vector, similarity).tolist() if vectors else []
    return scores


def _scores(elements: Floats, squares: Floats | None, vector: bytes, similarity: str) -> Floats:
    """A score that is not a number becomes the worst of all."""
    scores: Floats = np.fmax(similarities(elements, as_columns([vector]), similarity, squares), -np.inf)
    return scores
