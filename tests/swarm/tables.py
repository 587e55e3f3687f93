"""A table as one node knows it, and the few keys and rows that every table uses."""

from dataclasses import dataclass
from functools import cached_property

from ringlab.model.types import UserType
from ringlab.ring.token import join_key
from tests.swarm.values import COUNTER, FROZEN_USER_TYPE, MARKER, TYPES, USER_TYPE, Type, stem

KEYS = range(4)
STATIC = -1  # The number of the static row.


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    static: bool
    identity: tuple  # The same on every node and under every name. Two types make two columns.
    fields: tuple[str, ...] = ()


class Table:
    def __init__(self, keyspace, table):
        self.keyspace_id, self.id, self.options = keyspace.id, table.id, table.options
        self.name = f"{keyspace.name}.{table.name}"
        self.stem = f"{stem(keyspace.name)}.{stem(table.name)}"
        self.is_counter = table.is_counter
        self.compact = table.compact
        self.indexes = table.indexes
        self.partition_key = [column.name for column in table.partition_key]
        self.clustering = [column.name for column in table.clustering]
        self.rows = range(4 if self.clustering else 1)
        self._table = table

    @cached_property
    def columns(self):
        """Those outside the primary key, by name."""
        columns = self._table.columns.values()
        return {each.name: _column(each) for each in columns if each.kind in ("static", "regular")}

    @cached_property
    def facts(self):
        """What a schema must still say for the table's values to be readable."""
        columns = self.columns.values()
        return {
            self.keyspace_id,
            self.id,
            *((self.id, column.identity) for column in columns),
            *((self.id, column.identity, stem(name)) for column in columns for name in column.fields),
        }

    def key_values(self, key):
        return [f"{MARKER}{key}", key][: len(self.partition_key)]

    def key_bytes(self, key):
        return join_key([f"{MARKER}{key}".encode(), key.to_bytes(4)][: len(self.partition_key)])

    def row_values(self, row):
        numbers = divmod(row, 2) if len(self.clustering) == 2 else [row]
        return [TYPES[c.type.name].value(n) for c, n in zip(self._table.clustering, numbers, strict=False)]

    def where(self, key, row=STATIC):
        """The relations that name a partition or a row, and their values."""
        names, values = self.partition_key, self.key_values(key)
        if row != STATIC:
            names, values = names + self.clustering, values + self.row_values(row)
        return " AND ".join(f"{name} = ?" for name in names), values

    def locate(self, primary_key):
        """The numbers of the key and the row with these values. None for one that no statement uses."""
        width = len(self.partition_key)
        key = next((key for key in KEYS if self.key_values(key) == primary_key[:width]), None)
        if self.clustering and all(value is None for value in primary_key[width:]):
            return key, STATIC
        return key, next((row for row in self.rows if self.row_values(row) == primary_key[width:]), None)


def _column(column):
    name, static = column.name, column.kind == "static"
    if isinstance(column.type, UserType):
        kind, fields = USER_TYPE if column.type.multi_cell else FROZEN_USER_TYPE, tuple(column.type.fields)
        type_name = stem(column.type.name.removeprefix("frozen<").removesuffix(">"))
        return Column(name, kind, static, (stem(name), kind.cql, type_name, stem(fields[0])), fields)
    kind = COUNTER if column.type.name == "counter" else TYPES[column.type.name]
    return Column(name, kind, static, (stem(name), kind.cql))
