"""What the system tables hold: computed from the node's state when read, and never stored.

The tables of features that ringlab lacks are empty, and so is `prepared_statements`, which leads a driver to
prepare again. So are the size estimates, as Cassandra's are until it first computes them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Final
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from ringlab.cql.describe.create_statements import index_target
from ringlab.model.cells import Cell, Elements, Partition, Row
from ringlab.model.endpoint import Endpoint
from ringlab.model.multi_cell import cells_of
from ringlab.model.schema.tables import Keyspace, Schema, Table
from ringlab.model.types import CqlType, UserType
from ringlab.ring.token import token_of

RELEASE_VERSION: Final = "5.0.0"  # cqlsh warns of any other.
CQL_VERSION: Final = "3.4.7"

# A row's values by column, less its partition key. Bytes are taken as already encoded.
_Record = Mapping[str, object]


class ClusterView(Struct, frozen=True):
    cluster_name: str
    schema: Schema
    local: Endpoint
    generation: int
    endpoints: Sequence[Endpoint]  # The local one too.
    schema_versions: Mapping[str, bytes]  # By node name. Empty if it is not known.


def partitions(table: Table, view: ClusterView, key: bytes | None) -> list[Partition]:
    """All of a system table in ring order, or only the partition with this key."""
    source = _node_partitions if table.keyspace == "system" else _schema_partitions
    found = [partition for partition in source(table, view, key) if partition.rows]
    return sorted(found, key=lambda partition: (token_of(partition.key), partition.key))


def _row(table: Table, record: _Record) -> Row:
    values = {
        name: value if isinstance(value, bytes) else table.columns[name].type.encode(value)
        for name, value in record.items()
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


def _rows(table: Table, records: Iterable[_Record]) -> list[Row]:
    return sorted((_row(table, record) for record in records), key=attrgetter("position"))


# The nodes.


def _node_partitions(table: Table, view: ClusterView, wanted: bytes | None) -> Iterable[Partition]:
    found: Iterable[Partition] = ()
    if table.name == "local":
        found = [
            _with_version(_local(table, view.local, view.cluster_name, view.generation), view, view.local)
        ]
    elif table.name in ("peers", "peers_v2"):
        peers = (peer for peer in view.endpoints if peer.name != view.local.name)
        found = (_with_version(_peer(table, peer), view, peer) for peer in peers)
    elif table.name == "IndexInfo":
        found = (_index_info(table, keyspace) for keyspace in view.schema.user_keyspaces)
    return (partition for partition in found if wanted in (None, partition.key))


def _index_info(table: Table, keyspace: Keyspace) -> Partition:
    """Its `table_name` is a keyspace's. An index here serves reads at once."""
    indexes = (index for indexed in keyspace.tables.values() for index in indexed.indexes)
    return Partition(keyspace.name.encode(), _rows(table, ({"index_name": index.name} for index in indexes)))


def _with_version(partition: Partition, view: ClusterView, endpoint: Endpoint) -> Partition:
    """Drivers poll for a node's schema version, and the rest of its row stays as it is."""
    if not (version := view.schema_versions.get(endpoint.name)):
        return partition
    (row,) = partition.rows
    cells = {**row.cells, "schema_version": Cell.written(version, 0, 0)}
    return Partition(partition.key, [replace(row, cells=cells)])


@lru_cache(maxsize=1024)
def _peer(table: Table, peer: Endpoint) -> Partition:
    record: _Record
    if table.name == "peers":
        record = {"rpc_address": peer.address}
    else:
        record = {"peer_port": peer.storage_port, "native_address": peer.address, "native_port": peer.port}
    return _node(table, peer.broadcast_address, peer, record)


@lru_cache(maxsize=64)
def _local(table: Table, local: Endpoint, cluster_name: str, generation: int) -> Partition:
    record = {
        "bootstrapped": "COMPLETED",
        "broadcast_address": local.broadcast_address,
        "broadcast_port": local.storage_port,
        "cluster_name": cluster_name,
        "cql_version": CQL_VERSION,
        "gossip_generation": generation,
        "listen_address": local.address,
        "listen_port": local.storage_port,
        "native_protocol_version": "5",
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "rpc_address": local.address,
        "rpc_port": local.port,
    }
    return _node(table, "local", local, record)


def _node(table: Table, key: str, endpoint: Endpoint, record: _Record) -> Partition:
    common = {
        "data_center": endpoint.member.datacenter,
        "host_id": endpoint.host_id,
        "rack": endpoint.member.rack,
        "release_version": RELEASE_VERSION,
        "tokens": [str(token) for token in endpoint.member.tokens] or None,
    }
    return Partition(table.partition_key[0].type.encode(key), [_row(table, {**common, **record})])


# The schema.


def _schema_partitions(table: Table, view: ClusterView, wanted: bytes | None) -> Iterator[Partition]:
    virtual = view.schema.keyspaces[table.keyspace].virtual
    for keyspace in view.schema.keyspaces.values():
        key = keyspace.name.encode()
        if keyspace.virtual != virtual or wanted not in (None, key):
            continue
        if table.name == "keyspaces":
            yield Partition(key, [_row(table, {} if virtual else _keyspace(keyspace))])
        elif table.name == "types":
            yield Partition(key, _rows(table, map(_type, keyspace.types.values())))
        elif (table.keyspace, table.name) in _DESCRIBERS:
            # Tables stand in order of name, which is the first clustering column.
            subjects = keyspace.tables.values()
            yield Partition(key, [row for subject in subjects for row in _rows_about(subject, table)])


def _rows_about(subject: Table, table: Table) -> list[Row]:
    known = _ROWS.setdefault(subject, {})
    if table not in known:
        records = _DESCRIBERS[table.keyspace, table.name](subject)
        known[table] = _rows(table, ({"table_name": subject.name, **record} for record in records))
    return known[table]


def _keyspace(keyspace: Keyspace) -> _Record:
    replication = keyspace.replication
    replication["class"] = "org.apache.cassandra.locator." + replication["class"]
    return {"durable_writes": keyspace.durable_writes, "replication": replication}


def _type(type: UserType) -> _Record:
    field_types = [field.name for field in type.parameters]
    return {"type_name": type.type_name, "field_names": list(type.fields), "field_types": field_types}


def _table(table: Table) -> Iterator[_Record]:
    options = table.options
    yield {
        **vars(options),
        # Cassandra leaves these three null at their defaults.
        "allow_auto_snapshot": None if options.allow_auto_snapshot else False,
        "incremental_backups": None if options.incremental_backups else False,
        "memtable": None if options.memtable == "default" else options.memtable,
        "dclocal_read_repair_chance": 0.0,
        "read_repair_chance": 0.0,
        "extensions": {},
        "flags": ["compound", "counter"] if table.is_counter else ["compound"],
        "id": table.shown_id,
    }


def _virtual_table(table: Table) -> Iterator[_Record]:
    yield {"comment": table.options.comment}


def _columns(table: Table) -> Iterator[_Record]:
    for column in table.columns.values():
        order = "desc" if column.descending else "asc"
        yield {
            "column_name": column.name,
            "clustering_order": order if column.kind == "clustering" else "none",
            "column_name_bytes": column.name.encode(),
            "kind": column.kind,
            "position": column.position,
            "type": column.type.name,
        }


def _indexes(table: Table) -> Iterator[_Record]:
    for index in table.indexes:
        custom = {"class_name": index.class_name, **index.options} if index.sai else {}
        options = {"target": index_target(index), **custom}
        yield {"index_name": index.name, "kind": "CUSTOM" if index.sai else "COMPOSITES", "options": options}


def _dropped_columns(table: Table) -> Iterator[_Record]:
    for dropped in table.last_dropped.values():
        column, millis = dropped.column, dropped.timestamp // 1000
        yield {
            "column_name": column.name,
            "dropped_time": millis,
            "kind": column.kind,
            "type": column.type.name,
        }


_DESCRIBERS: Final[dict[tuple[str, str], Callable[[Table], Iterator[_Record]]]] = {
    ("system_schema", "tables"): _table,
    ("system_schema", "columns"): _columns,
    ("system_schema", "dropped_columns"): _dropped_columns,
    ("system_schema", "indexes"): _indexes,
    ("system_virtual_schema", "tables"): _virtual_table,
    ("system_virtual_schema", "columns"): _columns,
}

# Drivers reread the schema after each change, which leaves most tables the objects they were.
_ROWS: Final[WeakKeyDictionary[Table, dict[Table, list[Row]]]] = WeakKeyDictionary()
