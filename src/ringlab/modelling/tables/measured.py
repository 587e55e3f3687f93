"""The sample's own partitions under one key."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat, starmap
from typing import TypeVar, cast

from ringlab.model.schema.tables import ColumnMetadata
from ringlab.modelling.tables.keys import KeyChoice
from ringlab.modelling.tables.nodes import HOTTEST, NodeSums, traffic
from ringlab.modelling.tables.results import SizeSpread, TableAtAge, Traffic
from ringlab.modelling.tables.row_sizes import RowSizer, Values, extents
from ringlab.modelling.tables.sample import RowSample
from ringlab.placement.key_load import skew_of
from ringlab.placement.layout import Layout
from ringlab.ring.token import join_key
from ringlab.util.user_errors import UsageError

T = TypeVar("T")
KeyValues = tuple[bytes, ...]


@dataclass(slots=True)
class SamplePartition:
    """A partition of the sample. Of several writes to one row, the last stays."""

    key: KeyValues
    fixed_bytes: int = 0  # Its header and its static columns.
    writes: int = 0
    rows: dict[KeyValues, int] = field(default_factory=dict)  # The bytes of each, by its clustering values.

    @property
    def bytes(self) -> int:
        return self.fixed_bytes + sum(self.rows.values())

    @property
    def write_bytes(self) -> float:
        return self.fixed_bytes + sum(self.rows.values()) / len(self.rows)


def partitions_of(sample: RowSample, key: KeyChoice, sizer: RowSizer) -> list[SamplePartition]:
    """Sorts the rows into partitions. One with an empty key is left out, as Cassandra refuses it."""

    def rows_of(columns: Iterable[Sequence[T]]) -> Iterator[tuple[T, ...]]:
        listed = list(columns)
        return zip(*listed, strict=True) if listed else repeat((), len(sample))

    def stored(kind: str) -> list[ColumnMetadata]:
        moved = {column.name for column in key.partition}
        columns = (
            each for each in key.table.columns.values() if each.kind == kind and each.name not in moved
        )
        # An SSTable has no place for a column that no row sets, and lists collections last.
        used = (each for each in columns if any(value is not None for value in sample.values[each.name]))
        return sorted(used, key=lambda column: column.type.multi_cell)

    regular, static = stored("regular"), stored("static")
    types = [column.type for column in key.clustering]
    found: dict[Values, SamplePartition] = {}
    statics: dict[Values, Values] = {}
    sized = [
        *((each.type, each.values) for each in key.clustering),
        *((each.type, sample.values[each.name]) for each in regular),
    ]
    row_bytes: dict[object, int] = {}  # Most rows are as large as an earlier one.
    for values, position, cells, static_cells, extent in zip(
        rows_of(column.values for column in key.partition),
        rows_of(column.values for column in key.clustering),
        rows_of(sample.values[column.name] for column in regular),
        rows_of(sample.values[column.name] for column in static),
        rows_of(starmap(extents, sized)),
        strict=True,
    ):
        if None in values or None in position:
            continue
        if (partition := found.get(values)) is None:
            partition = found[values] = SamplePartition(cast("KeyValues", values))
        clustering = cast("KeyValues", position)
        partition.writes += 1
        if extent not in row_bytes:
            row_bytes[extent] = sizer.row(sizer.clustering(types, clustering), regular, cells)
        partition.rows[clustering] = row_bytes[extent]
        if static:
            earlier = zip(static_cells, statics.get(values, static_cells), strict=True)
            statics[values] = [old if new is None else new for new, old in earlier]
    if not found:
        raise UsageError(f"no row of {key.table.cql_name} has a value for all of its key, ({key})")
    for partition in found.values():
        partition.fixed_bytes = sizer.partition(
            join_key(partition.key), static, statics.get(partition.key, ())
        )
    return list(found.values())


def sample_size(partitions: Sequence[SamplePartition], layout: Layout) -> TableAtAge:
    nodes = NodeSums(layout)
    for partition in partitions:
        nodes.add(join_key(partition.key), partition.bytes)
    return size_at("sample", [(len(each.rows), each.bytes, 1) for each in partitions], nodes, layout)


def size_at(
    after: str, sizes: Sequence[tuple[float, float, float]], nodes: NodeSums, layout: Layout
) -> TableAtAge:
    """Sums up a table. Each of `sizes` is a partition's rows and bytes, and how many are like it."""
    by_node = nodes.by_node()
    return TableAtAge(
        after,
        round(sum(count for _, _, count in sizes)),
        round(sum(rows * count for rows, _, count in sizes)),
        round(sum(size * count for _, size, count in sizes)),
        SizeSpread.of((rows, count) for rows, _, count in sizes),
        SizeSpread.of((size, count) for _, size, count in sizes),
        {name: round(size) for name, size in by_node.items()},
        skew_of(layout, by_node),
    )


def sample_traffic(partitions: Sequence[SamplePartition], key: KeyChoice, layout: Layout) -> Traffic:
    total = sum(partition.writes for partition in partitions)
    shares = NodeSums(layout)
    for partition in partitions:
        shares.add(join_key(partition.key), partition.writes / total)
    most = heapq.nlargest(HOTTEST, partitions, key=lambda partition: partition.writes)
    hottest = [(join_key(partition.key), partition.writes / total) for partition in most]
    return traffic(layout, key, None, shares, NodeSums(layout), hottest)
