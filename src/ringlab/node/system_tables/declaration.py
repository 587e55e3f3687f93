"""How a system table is declared, and how its rows are made from Python values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct

from ringlab.model.cells import AFTER, Cell, Elements, Partition, Row, Slice
from ringlab.model.endpoint import Endpoint
from ringlab.model.multi_cell import cells_of
from ringlab.model.reports.node import NodeMonitor
from ringlab.model.schema.system_keyspaces import ColumnTypes, system_table
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import Keyspace, Schema, Table
from ringlab.model.types import CqlType
from ringlab.ring.token import join_key
from ringlab.storage.views.builds import ViewBuild

# A row's values by column name, without its partition key. Bytes are taken to be encoded already.
SystemRow = Mapping[str, object]
_Named = TypeVar("_Named")


class ClusterView(Struct, frozen=True):
    """What a node knows of the cluster at one moment. The system tables are computed from it."""

    cluster_name: str
    schema: Schema
    local: Endpoint
    generation: int  # The local node's gossip generation.
    endpoints: Sequence[Endpoint]  # The local node is among them.
    schema_versions: Mapping[str, bytes]  # By node name. A version that is not known is empty.
    monitor: NodeMonitor
    view_builds: Mapping[bytes, ViewBuild] = {}  # By the id of the materialized view.


class Wanted(Struct, frozen=True):
    """What a query asks of a system table. A source may ignore this, or use it to skip work."""

    table: Table
    key: bytes | None  # The one partition key that it names, if it does.
    slices: Sequence[Slice]

    def keyspaces(self, schema: Schema) -> Iterable[Keyspace]:
        """For a table whose partition key is the name of a keyspace."""
        return _only(self.key, schema.keyspaces)

    def among(self, by_name: Mapping[str, _Named]) -> Iterable[_Named]:
        """For a table whose first clustering column is one of these names."""
        name = None
        if self.slices:
            first = self.table.values_at(self.slices[0].start)[:1]
            start = self.table.position(first)
            if first and start <= self.slices[0].start and self.slices[-1].end <= start + AFTER:
                [name] = first
        return _only(name, by_name)


def _only(name: bytes | None, by_name: Mapping[str, _Named]) -> Iterable[_Named]:
    if name is None:
        return by_name.values()
    text = name.decode(errors="replace")
    return [by_name[text]] if text in by_name else []


# Computes a table's partitions, in any order.
PartitionSource = Callable[[Table, ClusterView, Wanted], Iterable[Partition]]


class LocalKeyspace:
    """Collects the tables of a keyspace that each node answers from its own state."""

    def __init__(self, name: str, gc_grace_seconds: int = 0, virtual: bool = False) -> None:
        self.name = name
        self.sources: dict[str, PartitionSource] = {}  # By table name.
        self._tables: dict[str, Table] = {}
        self._gc_grace_seconds = gc_grace_seconds
        self._virtual = virtual

    def table(
        self, name: str, comment: str, key: ColumnTypes, columns: ColumnTypes, partition_columns: int = 1
    ) -> Callable[[PartitionSource], PartitionSource]:
        """Declares a table whose partitions the decorated function computes.

        `key` has the partition key and then the clustering columns, and `columns` has the rest.
        """
        options = TableOptions(
            comment=comment, gc_grace_seconds=self._gc_grace_seconds, memtable_flush_period_in_ms=3_600_000
        )

        def declare(source: PartitionSource) -> PartitionSource:
            self._tables[name] = system_table(
                self.name, name, key, columns, options, is_local=True, partition_columns=partition_columns
            )
            self.sources[name] = source
            return source

        return declare

    def empty_table(self, name: str, comment: str, key: ColumnTypes, columns: ColumnTypes) -> None:
        """Declares a table that clients expect to find, and that never has rows in ringlab."""
        self.table(name, comment, key, columns)(lambda *_: ())

    def metadata(self) -> Keyspace:
        return Keyspace(self.name, None, dict(sorted(self._tables.items())), virtual=self._virtual)


def partition_of(table: Table, key: object, rows: Iterable[SystemRow]) -> Partition:
    """`key` is a tuple if the partition key has several columns."""
    values = key if isinstance(key, tuple) else (key,)
    parts = [column.type.encode(value) for column, value in zip(table.partition_key, values, strict=True)]
    return Partition(join_key(parts), encoded_rows(table, rows))


def encoded_rows(table: Table, rows: Iterable[SystemRow]) -> list[Row]:
    """Returns the rows as a replica would hold them, in clustering order."""
    return sorted((_encoded_row(table, row) for row in rows), key=attrgetter("position"))


def _encoded_row(table: Table, row: SystemRow) -> Row:
    values = {
        name: value if isinstance(value, bytes) else table.columns[name].type.encode(value)
        for name, value in row.items()
        if value is not None
    }
    clustering = tuple(values.pop(column.name) for column in table.clustering)
    types = {name: table.columns[name].type for name in values}
    cells = {name: Cell.written(value, 0, 0) for name, value in values.items() if not types[name].multi_cell}
    collections = {name: _elements(types[name], value) for name, value in values.items() if name not in cells}
    return Row(
        table.position(clustering), clustering, cells, Cell.written(b"", 0, 0), collections=collections
    )


@lru_cache(maxsize=1024)
def _elements(type: CqlType, value: bytes) -> Elements:
    return Elements({path: Cell.written(element, 0, 0) for path, element in cells_of(type, value)})
