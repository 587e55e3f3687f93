"""The `system` keyspace: what a node tells drivers about itself and its peers."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from msgspec.structs import replace

from ringlab.model.cells import Cell, Partition
from ringlab.model.endpoint import Endpoint
from ringlab.model.schema.tables import Table
from ringlab.model.types import BIGINT, BLOB, BOOLEAN, INET, INT, TEXT, UUID, MapOf, SetOf
from ringlab.node.system_tables.declaration import ClusterView, LocalKeyspace, SystemRow, Wanted, partition_of
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

RELEASE_VERSION: Final = "5.0.0"  # cqlsh prints a warning for any other version.
CQL_VERSION: Final = "3.4.7"

SYSTEM: Final = LocalKeyspace("system")

_NODE = {
    "data_center": TEXT,
    "host_id": UUID,
    "rack": TEXT,
    "release_version": TEXT,
    "schema_version": UUID,
    "tokens": SetOf(TEXT),
}


@SYSTEM.table(
    "local",
    "information about the local node",
    {"key": TEXT},
    {
        **_NODE,
        "bootstrapped": TEXT,
        "broadcast_address": INET,
        "broadcast_port": INT,
        "cluster_name": TEXT,
        "cql_version": TEXT,
        "gossip_generation": INT,
        "listen_address": INET,
        "listen_port": INT,
        "native_protocol_version": TEXT,
        "partitioner": TEXT,
        "rpc_address": INET,
        "rpc_port": INT,
        "truncated_at": MapOf(UUID, BLOB),
    },
)
def _local(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
    partition = _local_partition(table, view.local, view.cluster_name, view.generation)
    yield _with_schema_version(partition, view, view.local)


@lru_cache(maxsize=64)
def _local_partition(table: Table, local: Endpoint, cluster_name: str, generation: int) -> Partition:
    row = {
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
    return _node_partition(table, "local", local, row)


@SYSTEM.table(
    "peers",
    "information about known peers in the cluster",
    {"peer": INET},
    {**_NODE, "preferred_ip": INET, "rpc_address": INET},
)
@SYSTEM.table(
    "peers_v2",
    "information about known peers in the cluster",
    {"peer": INET, "peer_port": INT},
    {**_NODE, "native_address": INET, "native_port": INT, "preferred_ip": INET, "preferred_port": INT},
)
def _peers(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
    for peer in view.endpoints:
        if peer.name != view.local.name:
            yield _with_schema_version(_peer_partition(table, peer), view, peer)


@lru_cache(maxsize=1024)
def _peer_partition(table: Table, peer: Endpoint) -> Partition:
    row: SystemRow
    if table.name == "peers":
        row = {"rpc_address": peer.address}
    else:
        row = {"peer_port": peer.storage_port, "native_address": peer.address, "native_port": peer.port}
    return _node_partition(table, peer.broadcast_address, peer, row)


def _node_partition(table: Table, key: str, endpoint: Endpoint, row: SystemRow) -> Partition:
    common = {
        "data_center": endpoint.member.datacenter,
        "host_id": endpoint.host_id,
        "rack": endpoint.member.rack,
        "release_version": RELEASE_VERSION,
        "tokens": [str(token) for token in endpoint.member.tokens] or None,
    }
    return partition_of(table, key, [{**common, **row}])


def _with_schema_version(partition: Partition, view: ClusterView, endpoint: Endpoint) -> Partition:
    """Adds the schema version to a node's cached row. Drivers poll for it, and it alone changes often."""
    if not (version := view.schema_versions.get(endpoint.name)):
        return partition
    (row,) = partition.rows
    cells = {**row.cells, "schema_version": Cell.written(version, 0, 0)}
    return Partition(partition.key, [replace(row, cells=cells)])


@SYSTEM.table("IndexInfo", "built column indexes", {"table_name": TEXT, "index_name": TEXT}, {"value": BLOB})
def _index_info(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
    """Every index is listed as built, because it serves reads at once. `table_name` names a keyspace."""
    for keyspace in view.schema.user_keyspaces:
        indexes = (index for indexed in keyspace.tables.values() for index in indexed.indexes)
        yield partition_of(table, keyspace.name, ({"index_name": index.name} for index in indexes))


@SYSTEM.table(
    "built_views", "built views", {"keyspace_name": TEXT, "view_name": TEXT}, {"status_replicated": BOOLEAN}
)
def _built_views(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
    for keyspace in view.schema.user_keyspaces:
        rows = (
            {"view_name": name, "status_replicated": build.is_announced}
            for name, each in keyspace.tables.items()
            if (build := view.view_builds.get(each.id)) and build.is_built
        )
        yield partition_of(table, keyspace.name, rows)


@SYSTEM.table(
    "view_builds_in_progress",
    "views builds current progress",
    {"keyspace_name": TEXT, "view_name": TEXT, "start_token": TEXT, "end_token": TEXT},
    {"keys_built": BIGINT, "last_token": TEXT},
)
def _view_builds_in_progress(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
    """Each row is a range that is done. The first row of a view has all the keys that were built."""
    for keyspace in view.schema.user_keyspaces:
        rows = (
            {
                "view_name": name,
                "start_token": str(left),
                "end_token": str(right),
                "last_token": str(right),
                "keys_built": 0 if number else build.keys_built,
            }
            for name, each in keyspace.tables.items()
            if (build := view.view_builds.get(each.id))
            for number, (left, right) in enumerate(build.ranges)
        )
        yield partition_of(table, keyspace.name, rows)


# Prepared statements are not stored, so a driver prepares them again after a restart.
SYSTEM.empty_table(
    "prepared_statements",
    "prepared statements",
    {"prepared_id": BLOB},
    {"logged_keyspace": TEXT, "query_string": TEXT},
)

_ESTIMATE = {"mean_partition_size": BIGINT, "partitions_count": BIGINT}


@SYSTEM.table(
    "size_estimates",
    "per-table primary range size estimates, table is deprecated in favor of table_estimates",
    {"keyspace_name": TEXT, "table_name": TEXT, "range_start": TEXT, "range_end": TEXT},
    _ESTIMATE,
)
@SYSTEM.table(
    "table_estimates",
    "per-table range size estimates",
    {"keyspace_name": TEXT, "table_name": TEXT, "range_type": TEXT, "range_start": TEXT, "range_end": TEXT},
    _ESTIMATE,
)
def _estimates(table: Table, view: ClusterView, wanted: Wanted) -> Iterator[Partition]:
    """As in Cassandra, the range that reaches the end of the ring ends at the lowest token."""
    has_types = "range_type" in table.columns
    for name in (keyspace.name for keyspace in wanted.keyspaces(view.schema)):
        rows = (
            {
                "table_name": each.table,
                "range_type": each.range_type if has_types else None,
                "range_start": str(each.span.left),
                "range_end": str(MIN_TOKEN if each.span.right == MAX_TOKEN else each.span.right),
                "mean_partition_size": each.mean_partition_size,
                "partitions_count": each.partitions,
            }
            for each in view.monitor.size_estimates(name)
            if has_types or each.range_type == "primary"
        )
        yield partition_of(table, name, rows)
