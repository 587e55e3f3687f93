"""How writes divide among the values of a fixed set. Values with like shares are handled together."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ringlab.model.types import INT
from ringlab.modelling.tables.columns import StreamColumn

_LISTED = 2_000  # A set's values are taken one by one up to this many.
_RANK_STEP = 1.02  # Past those, the ranks of a Zipf distribution that differ by this factor count as alike.


class ValueBand(NamedTuple):
    """`size` values that each get `share` of the writes. `values` is one of them, by column."""

    share: float
    size: float
    values: dict[str, bytes]


def is_drawn(column: StreamColumn, others: Sequence[StreamColumn]) -> bool:
    """Whether a column's shares are known without the sample. `others` is the rest of the primary key."""
    if column.hashed:
        source = column.hashed.column
        return any(
            each.name == source and (each.never_repeats or each.generator or each.count) for each in others
        )
    return column.generator is not None and column.generator.elements is None


def bands_of(column: StreamColumn) -> list[ValueBand]:
    """Returns the shares of a column for which `is_drawn` holds."""
    if column.hashed and column.hashed.modulus:
        return [
            ValueBand(share, n, {column.name: INT.encode(at)})
            for share, n, at in _ranks(column.hashed.modulus, 0)
        ]
    generator = column.generator
    assert generator and generator.source
    values, texts = generator.source.values, generator.source.texts
    if texts:
        return [ValueBand(1 / texts, texts, {column.name: column.values[0] or b""})]
    assert values is not None
    if not isinstance(values, range):
        counts = Counter(map(generator.value, values))
        return [ValueBand(count / len(values), 1, {column.name: value}) for value, count in counts.items()]
    ranks = _ranks(values.stop - values.start, generator.source.exponent)
    return [
        ValueBand(share, count, {column.name: generator.value(values.start + at)})
        for share, count, at in ranks
    ]


def combined(bands: list[ValueBand], column: StreamColumn, most: int) -> list[ValueBand]:
    """Pairs each of `bands` with each value of an independent column, in about `most` bands."""
    others = merged(bands_of(column), max(16, most // len(bands)))
    return [
        ValueBand(one.share * other.share, one.size * other.size, one.values | other.values)
        for one in bands
        for other in others
    ]


def merged(bands: list[ValueBand], most: int) -> list[ValueBand]:
    """Returns at most so many bands. The greatest shares stay, and the rest merge with their like."""
    if len(bands) <= most:
        return bands
    ordered = sorted(bands, key=lambda band: -band.share)
    kept, rest = ordered[: most // 4], ordered[most // 4 :]
    step = math.log(rest[0].share / rest[-1].share) / (most - len(kept) - 1) or 1
    alike: dict[int, list[ValueBand]] = {}
    for band in rest:
        alike.setdefault(int(math.log(rest[0].share / band.share) / step), []).append(band)
    for group in alike.values():
        count = sum(band.size for band in group)
        kept.append(ValueBand(sum(band.share * band.size for band in group) / count, count, group[0].values))
    return kept


def _ranks(size: int, exponent: float) -> Iterator[tuple[float, int, int]]:
    """Yields the share of a value, how many have that share, and the index of the first."""
    if not exponent and size > _LISTED:
        yield 1 / size, size, 0
        return
    weights, first = [], 0
    while first < size:
        end = min(size, first + 1 if first < _LISTED else int(first * _RANK_STEP))
        weights.append((((first + 1 + end) / 2) ** -exponent, end - first, first))
        first = end
    total = sum(weight * count for weight, count, _ in weights)
    yield from ((weight / total, count, first) for weight, count, first in weights)
