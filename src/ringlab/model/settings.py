"""What cluster.yaml's `settings` may hold: cassandra.yaml's names and defaults, each one honoured."""

from dataclasses import dataclass
from typing import Annotated, Literal

# Users write these as cassandra.yaml does: `2000ms`, `3h`, `32MiB`.
Seconds = Annotated[float, "duration"]
Bytes = Annotated[int, "size"]

KIB = 1 << 10
MIB = 1 << 20


@dataclass(frozen=True)
class Settings:
    read_request_timeout: Seconds = 5.0
    range_request_timeout: Seconds = 10.0
    write_request_timeout: Seconds = 2.0
    counter_write_request_timeout: Seconds = 5.0
    cas_contention_timeout: Seconds = 1.0
    truncate_request_timeout: Seconds = 60.0
    request_timeout: Seconds = 10.0

    phi_convict_threshold: float = 8.0
    dynamic_snitch: bool = True
    read_from_all_replicas: bool = False  # ringlab's own: Dynamo reads so, and Cassandra never does.

    hinted_handoff_enabled: bool = True
    max_hint_window: Seconds = 3 * 3600.0

    # Cassandra's default is periodic, which can lose acknowledged writes.
    commitlog_sync: Literal["batch", "periodic"] = "batch"
    commitlog_sync_period: Seconds = 10.0
    commitlog_segment_size: Bytes = 32 * MIB
    memtable_heap_space: Bytes = 64 * MIB

    tombstone_warn_threshold: int = 1_000
    tombstone_failure_threshold: int = 100_000

    batch_size_warn_threshold: Bytes = 5 * KIB
    batch_size_fail_threshold: Bytes = 50 * KIB
    unlogged_batch_across_partitions_warn_threshold: int = 10

    native_transport_max_frame_size: Bytes = 16 * MIB
    native_transport_max_concurrent_connections: int = 2_048  # Cassandra's default is no limit.
    native_transport_max_threads: int = 512  # Requests at once. Cassandra runs 128.
    native_transport_max_request_data_in_flight: Bytes = 32 * MIB
    native_transport_throw_on_overload: bool = False
    native_transport_max_buffered_data: Bytes = 256 * MIB  # ringlab's own.
