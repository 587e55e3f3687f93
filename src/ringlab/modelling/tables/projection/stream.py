"""The writes that a sample stands for, and the partitions that they make under one key."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pvariance
from typing import NamedTuple

from ringlab.modelling.tables.columns import StreamColumn
from ringlab.modelling.tables.keys import KeyChoice, shortest_period
from ringlab.modelling.tables.measured import KeyValues, SamplePartition, size_at
from ringlab.modelling.tables.nodes import HOTTEST, NodeSums, traffic
from ringlab.modelling.tables.projection.rows import Overwriting, write_counts
from ringlab.modelling.tables.projection.shares import ValueBand, combined, is_drawn, merged
from ringlab.modelling.tables.results import TableAtAge, Traffic
from ringlab.placement.layout import Layout
from ringlab.ring.token import join_key

_MAX_SOURCES, _MAX_CLUSTERING_BANDS = 10_000, 40
_MAX_PLACED = 20_000  # So many partitions are hashed, largest first. The rest follow the ring's ownership.


class _Shape(NamedTuple):
    """What sizes a partition, apart from its number of writes."""

    fixed_bytes: float
    row_bytes: float
    scale: float  # It has this many times the usual number of clustering keys.


class _Source(NamedTuple):
    """Values of the partition key without its bucket of time: `keys` of them, each with this `share`."""

    share: float
    keys: float
    key: bytes  # The partition key of one of them, in the sample's latest bucket.
    shape: _Shape


@dataclass(frozen=True)
class WriteStream:
    """Writes at a steady rate, on a ring."""

    layout: Layout
    rate: float
    retention: float | None  # The seconds for which a row is stored, if it expires.
    overwrites: bool  # Whether the sample repeats primary keys.

    def under(
        self, key: KeyChoice, partitions: Sequence[SamplePartition]
    ) -> "NewPartitions | LastingPartitions":
        return (NewPartitions if key.makes_new_partitions else LastingPartitions)(self, key, partitions)

    def stored(self, age: float) -> float:
        """Returns the seconds' worth of writes that a table of this age holds."""
        return age if self.retention is None else min(age, self.retention)


class NewPartitions:
    """Under a key that never repeats, the table is more and more partitions like the sample's."""

    def __init__(self, stream: WriteStream, key: KeyChoice, partitions: Sequence[SamplePartition]) -> None:
        self._stream, self._key = stream, key
        self._sizes = Counter((len(partition.rows), partition.bytes) for partition in partitions)
        self._writes = sum(partition.writes for partition in partitions)
        self._write_bytes = sum(each.write_bytes * each.writes for each in partitions) / self._writes

    def size(self, after: str, age: float) -> TableAtAge:
        samples = self._stream.rate * self._stream.stored(age) / self._writes
        sizes = [(rows, size, count * samples) for (rows, size), count in self._sizes.items()]
        nodes = NodeSums(self._stream.layout)
        nodes.scatter(sum(size * count for _, size, count in sizes))
        return size_at(after, sizes, nodes, self._stream.layout)

    def traffic(self) -> Traffic:
        layout = self._stream.layout
        shares, sizes = NodeSums(layout), NodeSums(layout)
        shares.scatter(1)
        sizes.scatter(self._write_bytes)
        return traffic(layout, self._key, self._stream.rate, shares, sizes, ())


class LastingPartitions:
    """Under a key of fixed sets, a partition keeps its share of the writes until its bucket of time ends."""

    def __init__(self, stream: WriteStream, key: KeyChoice, partitions: Sequence[SamplePartition]) -> None:
        self._stream, self._key = stream, key
        drawn, sampled = self._fixed(key.partition)
        groups: dict[KeyValues, list[SamplePartition]] = defaultdict(list)
        for partition in partitions:
            groups[tuple(partition.key[at] for at in sampled)].append(partition)
        writes = {values: sum(each.writes for each in group) for values, group in groups.items()}
        self._overwriting, scales = self._clustering(groups)
        self._steady = all(map(_in_turn, drawn)) and pvariance(writes.values()) <= fmean(writes.values()) / 2

        names, total = [key.partition[at].name for at in sampled], sum(writes.values())
        more = _unseen(key.partition)
        bands = [
            ValueBand(count / total / more, more, dict(zip(names, values, strict=True)))
            for values, count in writes.items()
        ]
        for column in drawn:
            bands = combined(bands, column, _MAX_SOURCES)
        shapes = {values: _shape(group, scales[values]) for values, group in groups.items()}
        latest = {
            column.name: max({each.key[at] for each in partitions}, key=column.type.sort_key)
            for at, column in enumerate(key.partition)
            if column.holds == "time"
        }
        self._sources = [
            _Source(
                share,
                size,
                join_key([(values | latest)[column.name] for column in key.partition]),
                shapes[tuple(values[name] for name in names)],
            )
            for share, size, values in sorted(bands, key=lambda band: -band.share)
        ]
        # Sources whose shares and sizes differ by under 1% are worked out together.
        self._alike: dict[tuple[int, ...], list[_Source]] = defaultdict(list)
        for source in self._sources:
            self._alike[tuple(round(math.log(n) * 100) for n in (source.share, *source.shape))].append(source)

    def size(self, after: str, age: float) -> TableAtAge:
        stream, nodes = self._stream, NodeSums(self._stream.layout)
        windows = self._windows(age)
        sizes, unplaced = [], _MAX_PLACED
        for sources in self._alike.values():
            share, _, _, (fixed_bytes, row_bytes, scale) = sources[0]
            keys, expected = sum(source.keys for source in sources), []
            for window, buckets in windows:
                mean_bytes = 0.0
                for writes, chance in write_counts(stream.rate * share * window, self._steady):
                    rows = self._overwriting.rows(writes, window, scale)
                    sizes.append((rows, fixed_bytes + rows * row_bytes, keys * buckets * chance))
                    mean_bytes += sizes[-1][1] * chance
                expected.append((mean_bytes, buckets))
            for source in sources:
                placed = 0
                for mean_bytes, buckets in expected:
                    count = source.keys * buckets
                    hashed = int(count) if count <= unplaced else 0
                    for number in range(placed, placed + hashed):
                        nodes.add(_stand_in(source.key, number), mean_bytes)
                    nodes.scatter(mean_bytes * (count - hashed))
                    placed, unplaced = placed + hashed, unplaced - hashed
        return size_at(after, sizes, nodes, stream.layout)

    def traffic(self) -> Traffic:
        layout = self._stream.layout
        shares, sizes, unplaced = NodeSums(layout), NodeSums(layout), _MAX_PLACED
        for share, keys, key, shape in self._sources:
            size = shape.fixed_bytes + shape.row_bytes
            hashed = int(keys) if keys <= unplaced else 0
            unplaced -= hashed
            for totals, amount in (shares, share), (sizes, share * size):
                for number in range(hashed):
                    totals.add(_stand_in(key, number), amount)
                totals.scatter(amount * (keys - hashed))
        hottest = [(source.key, source.share) for source in self._sources[:HOTTEST]]
        return traffic(layout, self._key, self._stream.rate, shares, sizes, hottest)

    def _windows(self, age: float) -> list[tuple[float, int]]:
        """Returns the seconds of writes that a stored bucket holds, each with the number of such buckets."""
        stored, period = self._stream.stored(age), self._key.period
        if not period:
            return [(stored, 1)]
        oldest = min(stored, (stored - age) % period)  # Its first rows have been purged.
        full, newest = divmod(stored - oldest, period)
        return [
            (window, count)
            for window, count in ((period, int(full)), (newest, 1), (oldest, 1))
            if window and count
        ]

    def _fixed(self, columns: list[StreamColumn]) -> tuple[list[StreamColumn], list[int]]:
        """Returns the fixed sets whose shares are known, and the positions of the other fixed sets."""
        fixed = [
            (at, each, is_drawn(each, self._key.clustering))
            for at, each in enumerate(columns)
            if each.holds == "fixed"
        ]
        return [each for _, each, drawn in fixed if drawn], [at for at, _, drawn in fixed if not drawn]

    def _clustering(
        self, groups: dict[KeyValues, list[SamplePartition]]
    ) -> tuple[Overwriting, dict[KeyValues, float]]:
        """Returns how rows are overwritten, and the scale of each group's clustering keys."""
        columns = self._key.clustering
        if any(column.never_repeats for column in columns):
            partitions = [each for group in groups.values() for each in group]
            added = sum(len(each.rows) for each in partitions) / sum(each.writes for each in partitions)
            return Overwriting([], False, 0, added), dict.fromkeys(groups, 1.0)
        drawn, sampled = self._fixed(columns)
        seen = {
            values: Counter(tuple(row[at] for at in sampled) for each in group for row in each.rows)
            for values, group in groups.items()
        }
        everywhere: Counter[KeyValues] = Counter()
        for counts in seen.values():
            everywhere.update(counts)
        # A partition has clustering values of its own, as a country has its cities, or all share one set.
        own = sum(map(len, seen.values())) < 1.5 * len(everywhere) and bool(sampled)
        total, scale = everywhere.total(), _unseen(columns)
        bands = [ValueBand(1, 1, {})] if own else [ValueBand(n / total, 1, {}) for n in everywhere.values()]
        for column in drawn:
            bands = combined(merged(bands, _MAX_CLUSTERING_BANDS), column, _MAX_SOURCES)
        for bucket in self._key.partition:
            if bucket.hashed and any(each.name == bucket.hashed.column for each in columns):
                is_split_already = own and not is_drawn(bucket, columns)
                scale /= 1 if is_split_already else bucket.hashed.modulus or 1
        if drawn:
            in_turn = all(map(_in_turn, drawn))
        else:
            in_turn = not self._stream.overwrites and _unseen([*columns, *self._key.partition]) == 1
        overwriting = Overwriting(merged(bands, _MAX_CLUSTERING_BANDS), in_turn, shortest_period(columns))
        return overwriting, {values: scale * (len(counts) if own else 1) for values, counts in seen.items()}


def _shape(partitions: list[SamplePartition], scale: float) -> _Shape:
    fixed_bytes = fmean([partition.fixed_bytes for partition in partitions])
    return _Shape(fixed_bytes, fmean([size for each in partitions for size in each.rows.values()]), scale)


def _unseen(columns: list[StreamColumn]) -> float:
    """Returns how many values there are for each that the sample shows."""
    return math.prod(column.count / column.distinct for column in columns if column.count)


def _in_turn(column: StreamColumn) -> bool:
    return bool(column.generator and column.generator.source and column.generator.source.in_turn)


def _stand_in(key: bytes, number: int) -> bytes:
    """Returns the key itself first, and then keys in place of unknown ones, such as later days."""
    return key + number.to_bytes(4) if number else key
