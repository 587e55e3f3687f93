"""The least that can run a plan: one node's tables in a dict, read in the plainest way."""

from itertools import count, groupby
from random import Random

from ringlab.cql.planner import plan
from ringlab.cql.plans import Binding
from ringlab.cql.select.aggregation import RowBatch
from ringlab.cql.select.statement import Select
from ringlab.model.cells import Partition
from ringlab.model.read_command import row_test
from ringlab.model.reconcile import clip, merge
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import ColumnMetadata, Index, Keyspace, Schema, Table
from ringlab.model.settings import Settings
from ringlab.model.types import SCALARS
from ringlab.ring.replication import SimpleStrategy
from ringlab.ring.token import split_key, token_of
from tests.support.catalog import KEYSPACE, Lab

NOW = 1_800_000_000


def make_table(partition_key, clustering="", regular="", indexed=(), **options):
    """Table `ks.t`. Each part reads as `a int, b text`, and a clustering column may add `desc`."""
    columns = {}
    for kind, text in ("partition_key", partition_key), ("clustering", clustering), ("regular", regular):
        for position, definition in enumerate(text.split(",") if text else ()):
            name, type, *order = definition.split()
            columns[name] = ColumnMetadata(
                name, SCALARS[type], kind, -1 if kind == "regular" else position, bool(order)
            )
    indexes = tuple(Index(f"t_{name}_idx", name.encode(), name) for name in indexed)
    return Table("ks", "t", b"t", columns, TableOptions(**options), indexes)


def database_of(*statements):
    """With the schema that these statements make in keyspace `ks`."""
    database = Database()
    database.schema = Lab(KEYSPACE, *statements).schema
    return database


class Database:
    def __init__(self, table=None, strict=True):
        self.keyspace, self.strict, self.now = "ks", strict, NOW
        self.schema = Schema({"ks": Keyspace("ks", SimpleStrategy(1), {"t": table} if table else {})})
        self.partitions = {}
        self._clock = count(NOW * 10**6)
        self._random = Random(0)

    def plan(self, text):
        return plan(text, self.keyspace, self.schema, self.strict)

    def binding(self, *values):
        return Binding(values, next(self._clock), self.now, self._clock.__next__, self._random, Settings())

    def mutations(self, text, *values):
        return self.plan(text).bind(self.binding(*values)).mutations({})

    def query(self, text, *values):
        return self.plan(text).bind(self.binding(*values))

    def execute(self, text, *values):
        """The rows of a SELECT or of a conditional write, decoded."""
        planned = self.plan(text)
        rows = self.run(planned, self.binding(*values))
        columns = self.result.columns if rows and not planned.columns else planned.columns
        types = [column.type for column in columns]
        return [
            tuple(
                None if value is None else type.decode(value) for type, value in zip(types, row, strict=True)
            )
            for row in rows
        ]

    def run(self, planned, binding):
        if isinstance(planned, Select):
            return self._select(planned, binding)
        update = planned.bind(binding)
        current = {(table.id, key): self._read(table, key, slices) for table, key, slices in update.reads}
        applies, self.result = update.check(current) if update.conditional else (True, None)
        timestamp = binding.timestamp if update.conditional else None
        for mutation in update.mutations(current, timestamp) if applies else ():
            held, new = self.partitions.setdefault(mutation.table_id, {}), mutation.partition
            held[new.key] = merge([held[new.key], new]) if new.key in held else new
        self.warnings = update.warnings
        return self.result.rows if self.result else []

    def _read(self, table, key, slices):
        return clip(self.partitions.get(table.id, {}).get(key, Partition(key)), slices)

    def rows(self, table, query):
        """Each matching row with its key, whatever the limits."""
        held = self.partitions.get(table.id, {})
        passes = row_test(table, query.filters, self.now)
        ring = sorted(held, key=token_of)
        for span in query.spans:
            for key in [
                key for key in ring if (key == span if isinstance(span, bytes) else token_of(key) in span)
            ]:
                rows = [row for row in clip(held[key], query.slices).rows if row.is_live(self.now)]
                if (static := held[key].static) and static.is_live(self.now):
                    rows = [row.with_static(static) for row in rows] or [static] * query.static_rows
                yield from ((key, row) for row in rows[:: -1 if query.reversed else 1] if passes(key, row))

    def _select(self, select, binding):
        query, aggregation = select.bind(binding), select.aggregation
        rows = list(self.rows(select.table, query))
        if aggregation and not aggregation.partition_columns:
            states = fold(aggregation, [rows], binding) if rows else [aggregation.of_nothing()]
            return list(aggregation.finish(states, binding))
        groups = _groups(select, rows) if aggregation else [[row] for row in rows]
        by_partition = groupby(groups, key=lambda group: group[0][0])
        groups = [group for _, run in by_partition for group in list(run)[: query.partition_limit]]
        if select.post_order:
            groups.sort(
                key=lambda group: select.post_order(group[0][1]), reverse=select.post_order_descending
            )
        if aggregation:
            return list(aggregation.finish(fold(aggregation, groups[: query.limit], binding), binding))
        firsts = [group[0] for group in groups[: query.limit]]
        return list(select.projection.rows([key for key, _ in firsts], [row for _, row in firsts], binding))


def fold(aggregation, runs, binding):
    batch = RowBatch()
    for run in runs:
        for number, (key, row) in enumerate(run):
            batch.add(key, [row], opens=not number)
    return aggregation.fold(batch, binding)


def _groups(select, rows):
    groups = {}
    for key, row in rows:
        leading = split_key(key, len(select.table.partition_key))[: select.aggregation.partition_columns]
        prefix = select.table.position(row.clustering[: select.aggregation.clustering_columns])
        groups.setdefault((leading, prefix), []).append((key, row))
    return list(groups.values())
