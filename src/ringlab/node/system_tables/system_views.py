"""The `system_views` keyspace: a node's reports on itself, as virtual tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil, nan
from operator import attrgetter
from typing import Final

from ringlab.model.cells import Partition
from ringlab.model.reports.histogram import Histogram
from ringlab.model.reports.storage import TableReport
from ringlab.model.schema.system_keyspaces import ColumnTypes
from ringlab.model.schema.tables import Table
from ringlab.model.types import BIGINT, BOOLEAN, DOUBLE, INET, INT, TEXT, TIMESTAMP, TIMEUUID, UUID, MapOf
from ringlab.node.system_tables.declaration import ClusterView, LocalKeyspace, SystemRow, Wanted, partition_of

SYSTEM_VIEWS: Final = LocalKeyspace("system_views", virtual=True)

_Rows = Iterator[tuple[object, SystemRow]]  # Each row comes with its partition key.
_Source = Callable[[ClusterView], _Rows]

_MIB: Final = 1 << 20
_APPLICATION_STATES: Final = (
    *("status", "load", "schema", "dc", "rack", "release_version", "removal_coordinator", "internal_ip"),
    *("rpc_address", "x_11_padding", "severity", "net_version", "host_id", "rpc_ready", "disk_usage"),
    *("internal_address_and_port", "native_address_and_port", "status_with_port", "sstable_versions"),
    *("index_status", *(f"x{number}" for number in range(1, 11))),
)


def _view(
    name: str, comment: str, key: ColumnTypes, columns: ColumnTypes, partition_columns: int = 1
) -> Callable[[_Source], _Source]:
    """Declares a table whose rows the decorated function yields, in any order."""

    def declare(source: _Source) -> _Source:
        @SYSTEM_VIEWS.table(name, comment, key, columns, partition_columns=partition_columns)
        def partitions(table: Table, view: ClusterView, _: Wanted) -> Iterator[Partition]:
            grouped = defaultdict(list)
            for partition_key, row in source(view):
                grouped[partition_key].append(row)
            return (partition_of(table, *each) for each in grouped.items())

        return source

    return declare


@_view("settings", "current settings", {"name": TEXT}, {"value": TEXT})
def _settings(view: ClusterView) -> _Rows:
    for name, value in view.monitor.settings().items():
        yield name, {"value": value}


@_view("system_properties", "Cassandra relevant system properties", {"name": TEXT}, {"value": TEXT})
def _system_properties(view: ClusterView) -> _Rows:
    """These are the two settings that Cassandra takes as properties of the JVM."""
    settings = view.monitor.settings()
    yield "cassandra.ring_delay_ms", {"value": settings["ring_delay"].removesuffix("ms")}
    yield "cassandra.consistent.rangemovement", {"value": settings["consistent_range_movement"]}


@_view(
    "clients",
    "currently connected clients",
    {"address": INET, "port": INT},
    {
        **dict.fromkeys(["connection_stage", "driver_name", "driver_version", "hostname"], TEXT),
        **dict.fromkeys(["keyspace_name", "ssl_cipher_suite", "ssl_protocol", "username"], TEXT),
        "client_options": MapOf(TEXT, TEXT, frozen=True),
        "protocol_version": INT,
        "request_count": BIGINT,
        "ssl_enabled": BOOLEAN,
    },
)
def _clients(view: ClusterView) -> _Rows:
    for client in view.monitor.clients():
        suite, protocol = client.cipher or (None, None)
        row = {
            "port": client.port,
            "client_options": client.options,
            "connection_stage": client.stage,
            "driver_name": client.options.get("DRIVER_NAME"),
            "driver_version": client.options.get("DRIVER_VERSION"),
            "hostname": client.address,
            "keyspace_name": client.keyspace,
            "protocol_version": client.protocol_version,
            "request_count": client.requests,
            "ssl_cipher_suite": suite,
            "ssl_enabled": client.cipher is not None,
            "ssl_protocol": protocol,
            "username": client.username,
        }
        yield client.address, row


@_view(
    "thread_pools",
    "",
    {"name": TEXT},
    {
        **dict.fromkeys(["active_tasks", "active_tasks_limit", "pending_tasks"], INT),
        **dict.fromkeys(["blocked_tasks", "blocked_tasks_all_time", "completed_tasks"], BIGINT),
    },
)
def _thread_pools(view: ClusterView) -> _Rows:
    for name, stage in view.monitor.node().stages.items():
        counts = {
            "active_tasks": stage.active,
            "active_tasks_limit": stage.threads,
            "pending_tasks": stage.pending,
        }
        yield (
            name,
            {**counts, "completed_tasks": stage.completed, "blocked_tasks": 0, "blocked_tasks_all_time": 0},
        )


_CACHE_COUNTS: Final[ColumnTypes] = {
    **dict.fromkeys(["capacity_bytes", "hit_count", "request_count", "size_bytes"], BIGINT),
    **dict.fromkeys(["recent_hit_rate_per_second", "recent_request_rate_per_second"], BIGINT),
    "entry_count": INT,
}


@_view("caches", "system caches", {"name": TEXT}, {**_CACHE_COUNTS, "hit_ratio": DOUBLE})
def _caches(view: ClusterView) -> _Rows:
    """These are the rows of caches that are switched off."""
    for name in ("counters", "keys", "rows"):
        yield name, {**dict.fromkeys(_CACHE_COUNTS, 0), "hit_ratio": nan}


@_view(
    "sstable_tasks",
    "current sstable tasks",
    {"keyspace_name": TEXT, "table_name": TEXT, "task_id": TIMEUUID},
    {
        **dict.fromkeys(["kind", "target_directory", "unit"], TEXT),
        **dict.fromkeys(["progress", "total", "total_compressed"], BIGINT),
        "completion_ratio": DOUBLE,
        "sstables": INT,
    },
)
def _sstable_tasks(view: ClusterView) -> _Rows:
    for job in view.monitor.node().compactions:
        row = {
            "table_name": job.table,
            "task_id": job.id,
            "completion_ratio": job.completed / job.total if job.total else 1.0,
            "kind": job.kind.lower(),
            "progress": job.completed,
            "sstables": job.sstables,
            "total": job.total,
            "total_compressed": job.total,
            "unit": "bytes",
        }
        yield job.keyspace, row


@_view(
    "gossip_info",
    "lists the gossip information for the cluster",
    {"address": INET, "port": INT},
    {
        **dict.fromkeys(["hostname", *_APPLICATION_STATES], TEXT),
        **dict.fromkeys(["generation", "heartbeat", "tokens_version"], INT),
        **{f"{state}_version": INT for state in _APPLICATION_STATES},
    },
)
def _gossip_info(view: ClusterView) -> _Rows:
    for heard in view.monitor.node().gossip.values():
        endpoint = heard.endpoint
        versioned = [*heard.states, "tokens"] if endpoint.member.tokens else heard.states
        row = {
            "port": endpoint.storage_port,
            "hostname": endpoint.internal_host or endpoint.broadcast_address,
            "generation": _as_int(heard.generation),
            "heartbeat": _as_int(heard.heartbeat),
            **{state.lower(): value for state, value in heard.states.items()},
            **{f"{state.lower()}_version": _as_int(heard.version) for state in versioned},
        }
        yield endpoint.broadcast_address, row


def _as_int(number: int) -> int:
    """Wraps round as Java's int does. A clock that is set far ahead gives a number that large."""
    return (number + 2**31) % 2**32 - 2**31


@_view(
    "pending_hints",
    "Pending hints that this node has for other nodes",
    {"host_id": UUID},
    {
        **dict.fromkeys(["dc", "rack", "status"], TEXT),
        **dict.fromkeys(["newest", "oldest"], TIMESTAMP),
        **dict.fromkeys(["files", "port"], INT),
        "address": INET,
    },
)
def _pending_hints(view: ClusterView) -> _Rows:
    report = view.monitor.node()
    for hints in report.hints:
        if target := report.gossip.get(hints.target):
            row = {
                "address": target.endpoint.broadcast_address,
                "dc": target.endpoint.member.datacenter,
                "files": hints.files,
                "newest": hints.newest_us // 1_000,
                "oldest": hints.oldest_us // 1_000,
                "port": target.endpoint.storage_port,
                "rack": target.endpoint.member.rack,
                "status": "UP" if target.up else "DOWN",
            }
            yield target.endpoint.host_id, row


@_view(
    "snapshots",
    "available snapshots",
    {"name": TEXT, "keyspace_name": TEXT, "table_name": TEXT},
    {
        **dict.fromkeys(["created_at", "expires_at"], TIMESTAMP),
        **dict.fromkeys(["size_on_disk", "true_size"], BIGINT),
        "ephemeral": BOOLEAN,
    },
)
def _snapshots(view: ClusterView) -> _Rows:
    # A table that was dropped and created again may have two snapshots under one tag. The later is shown.
    for each in {(each.tag, each.keyspace, each.table): each for each in view.monitor.snapshots()}.values():
        row = {
            "keyspace_name": each.keyspace,
            "table_name": each.table,
            "created_at": each.created_us // 1_000,
            "ephemeral": False,
            "size_on_disk": each.size,
            "true_size": each.true_size,
        }
        yield each.tag, row


# The remaining tables have one row for each stored table.


def _table_metric(
    name: str, columns: ColumnTypes, describe: Callable[[TableReport, float], SystemRow]
) -> None:
    """`describe` is given a table's report, and the node's uptime."""

    @_view(name, "", {"keyspace_name": TEXT, "table_name": TEXT}, columns, partition_columns=2)
    def rows(view: ClusterView) -> _Rows:
        uptime = view.monitor.node().uptime
        for table in view.monitor.tables():
            yield (table.keyspace, table.name), describe(table, uptime)


def _spread(histogram: Histogram) -> dict[str, int]:
    return {"p50th": histogram.percentile(0.5), "p99th": histogram.percentile(0.99), "max": histogram.most}


def _latency(activity: str, table: TableReport, uptime: float) -> SystemRow:
    histogram: Histogram = getattr(table.activity, activity)
    milliseconds = {f"{name}_ms": micros / 1_000 for name, micros in _spread(histogram).items()}
    return {
        "count": histogram.count,
        "per_second": round(histogram.count / max(uptime, 1), 3),
        **milliseconds,
    }


def _per_read(activity: str, table: TableReport, uptime: float) -> SystemRow:
    histogram: Histogram = getattr(table.activity, activity)
    return {"count": histogram.count, **{name: float(value) for name, value in _spread(histogram).items()}}


def _mebibytes(size: Callable[[TableReport], int], table: TableReport, uptime: float) -> SystemRow:
    return {"mebibytes": ceil(size(table) / _MIB)}


def _declare_table_metrics() -> None:
    columns = {"count": BIGINT, **dict.fromkeys(["max_ms", "p50th_ms", "p99th_ms", "per_second"], DOUBLE)}
    for work in (f"{by}_{kind}" for by in ("local", "coordinator") for kind in ("read", "scan", "write")):
        _table_metric(f"{work}_latency", columns, partial(_latency, f"{work}s"))
    columns = {"count": BIGINT, **dict.fromkeys(["max", "p50th", "p99th"], DOUBLE)}
    for name in ("rows_per_read", "tombstones_per_read"):
        _table_metric(name, columns, partial(_per_read, name))
    sizes: dict[str, Callable[[TableReport], int]] = {
        "disk_usage": attrgetter("disk_bytes"),
        "max_partition_size": attrgetter("partition_sizes.most"),
        "max_sstable_size": lambda table: max(table.sstable_sizes, default=0),
    }
    for name, size in sizes.items():
        _table_metric(name, {"mebibytes": BIGINT}, partial(_mebibytes, size))
    _table_metric(
        "max_sstable_duration",
        {"max_sstable_duration": BIGINT},
        lambda table, _: {"max_sstable_duration": table.longest_sstable_ms},
    )


_declare_table_metrics()
