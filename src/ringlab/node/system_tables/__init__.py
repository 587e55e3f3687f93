"""The system tables, from which drivers and cqlsh learn the ring and the schema.

They have Cassandra 5.0's columns, but nothing is stored in them: a node computes the rows from its own
state each time they are read. Each table is declared together with the function that gives its rows.

- `declaration` has `LocalKeyspace`, with which tables are declared, and turns Python values into rows.
- `system` has the tables that describe the nodes.
- `system_schema` has the tables that describe the schema.
- `system_views` has the tables that report on this node's work.

The tables of features that ringlab lacks are declared to be empty.
"""

from collections.abc import Sequence
from typing import Final

from ringlab.model.cells import ALL_ROWS, Partition, Slice
from ringlab.model.schema.tables import Table
from ringlab.node.system_tables.declaration import ClusterView, Wanted
from ringlab.node.system_tables.system import SYSTEM
from ringlab.node.system_tables.system_schema import SYSTEM_SCHEMA, SYSTEM_VIRTUAL_SCHEMA
from ringlab.node.system_tables.system_views import SYSTEM_VIEWS
from ringlab.ring.token import token_of

__all__ = ["LOCAL_KEYSPACES", "ClusterView", "partitions"]

_DECLARED: Final = {each.name: each for each in (SYSTEM, SYSTEM_SCHEMA, SYSTEM_VIEWS, SYSTEM_VIRTUAL_SCHEMA)}

LOCAL_KEYSPACES: Final = {name: declared.metadata() for name, declared in _DECLARED.items()}


def partitions(
    table: Table, view: ClusterView, key: bytes | None, slices: Sequence[Slice] = (ALL_ROWS,)
) -> list[Partition]:
    """Returns all of a system table in ring order, or only the partition with this key.

    Rows outside the slices may be left out.
    """
    source = _DECLARED[table.keyspace].sources[table.name]
    found = [
        each
        for each in source(table, view, Wanted(table, key, slices))
        if each.rows and key in (None, each.key)
    ]
    return sorted(found, key=lambda partition: (token_of(partition.key), partition.key))
