"""The `settings` of cluster.yaml. They have cassandra.yaml's names, and ringlab acts on every one.

Each is declared once, as a field with its type, range, default and docstring. `config.settings` reads what
users write by the annotations, and a test holds the table in docs/cluster-yaml.md to the fields.
"""

from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

KIB = 1 << 10
MIB = 1 << 20
MAX_INT = 2**31 - 1


class OnlyOff(NamedTuple):
    """Marks the switch of a feature that ringlab lacks, and that Cassandra ships turned off."""

    feature: str


class Between(NamedTuple):
    """A setting's range, as a user would write it. A range on a field overrides the range of its type."""

    least: Any
    most: Any


# Users write durations and sizes as cassandra.yaml does: `2000ms`, `3h`, `32MiB`.
Seconds = Annotated[float, "duration", Between("10ms", "3650d")]
Bytes = Annotated[int, "size", Between("1KiB", "2047MiB")]
Throughput = Annotated[int, "throughput", Between("0B/s", "2147483647MiB/s")]  # In bytes a second.
Threads = Annotated[int, Between(2, 65_536)]
Count = Annotated[int, Between(0, MAX_INT)]
Names = tuple[str, ...]
Validity = Annotated[Seconds, Between("0ms", "3650d")]
AuthLevel = Literal["ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_ONE", "LOCAL_QUORUM", "EACH_QUORUM"]

# Checked values for some of the settings, by name. They are stored as JSON, so names come in a list.
Overrides = dict[str, Any]


class Settings(Struct, frozen=True, dict=True):
    """The settings that a node runs with."""

    read_request_timeout: Seconds = 5.0
    """How long a coordinator waits for replicas to read a partition."""
    range_request_timeout: Seconds = 10.0
    """How long a coordinator waits for replicas to scan a range."""
    write_request_timeout: Seconds = 2.0
    """How long a coordinator waits for replicas to acknowledge a write."""
    counter_write_request_timeout: Seconds = 5.0
    """How long a coordinator waits for a change to a counter."""
    cas_contention_timeout: Seconds = 1.0
    """How long a lightweight transaction tries again when others get in its way."""
    truncate_request_timeout: Seconds = 60.0
    """How long a coordinator waits for `TRUNCATE`."""
    request_timeout: Seconds = 10.0
    """How long a node waits for the answer to any other request."""
    native_transport_timeout: Seconds = 12.0
    """The longest that a client's read or write may take, whatever the timeouts above say."""
    internode_timeout: bool = True
    """Drop a request that is older than its timeout, going by the wall clocks of its sender and receiver."""
    internode_tcp_user_timeout: Annotated[Seconds, Between("10ms", "24d")] = 30.0
    """Give up a connection to another node when what was sent has gone unacknowledged for this long."""
    internode_streaming_tcp_user_timeout: Annotated[Seconds, Between("10ms", "24d")] = 300.0
    """Fail a stream that is under way when its other end has been silent for this long."""

    phi_convict_threshold: Annotated[float, Between(5, 16)] = 8.0
    """The suspicion at which a silent node is marked down, 5 to 16."""
    dynamic_snitch: bool = True
    """Read last from the replicas that have been slow to answer."""
    dynamic_snitch_update_interval: Seconds = 0.1
    """The time between updates of the replicas' scores."""
    dynamic_snitch_reset_interval: Seconds = 600.0
    """The time after which all scores are forgotten, so that an avoided replica is tried again."""
    dynamic_snitch_badness_threshold: Annotated[float, Between(0, 1_000_000)] = 1.0
    """How much slower a nearer replica may be before it is avoided. At 1 it may take twice as long."""
    read_from_all_replicas: bool = False
    """Ask every live replica for data and take the first answers, as Dynamo does. Cassandra has no such
    setting.
    """

    ring_delay: Seconds = 30.0
    """How long a change of topology waits for nodes that have not shown that they know of it. Cassandra
    always waits this long, and sets it with `-Dcassandra.ring_delay_ms`.
    """
    consistent_range_movement: bool = True
    """Bootstrap one node at a time, from the replicas that it succeeds. Cassandra sets this with
    `-Dcassandra.consistent.rangemovement`.
    """

    hinted_handoff_enabled: bool = True
    """Keep the writes that a replica missed, and replay them."""
    hinted_handoff_disabled_datacenters: Names = ()
    """Keep no hints for the nodes of these datacenters."""
    max_hint_window: Annotated[Seconds, Between("0ms", "3650d")] = 3 * 3600.0
    """Stop keeping hints for a node that has been down this long."""
    hinted_handoff_throttle: Annotated[Bytes, Between("0KiB", "2047MiB")] = 1024 * KIB
    """The hints that are replayed to one node each second, divided by the number of other nodes. Zero is no
    limit.
    """
    hints_flush_period: Seconds = 10.0
    """How long a hint may wait in memory, under `commitlog_sync: periodic`."""

    commitlog_sync: Literal["batch", "periodic"] = "batch"
    """`batch` syncs a write before acknowledging it. `periodic`, Cassandra's default, can lose acknowledged
    writes.
    """
    commitlog_sync_period: Annotated[Seconds, Between("1ms", "3650d")] = 10.0
    """The time between syncs under `periodic`."""
    commitlog_segment_size: Bytes = 32 * MIB
    """The size of one commit log file."""
    memtable_heap_space: Annotated[Bytes, Between("1KiB", "1024GiB")] = 64 * MIB
    """Memory for memtables. Cassandra's default is a quarter of its heap."""

    concurrent_reads: Threads = 32
    """The most reads that a replica serves at once. A process serves one at a time."""
    concurrent_writes: Threads = 32
    """The threads of a simulated node's MutationStage. In a process, writes need no thread."""
    concurrent_counter_writes: Threads = 32
    """The threads of a simulated node's CounterMutationStage."""
    compaction_throughput: Throughput = 64 * MIB
    """The most that a node's compactions read. Zero is no limit, here and in the next two."""
    stream_throughput_outbound: Throughput = 24 * MIB
    """The most that a node's streams send."""
    inter_dc_stream_throughput_outbound: Throughput = 24 * MIB
    """The most that they send to other datacenters."""

    auto_snapshot: bool = False
    """Take a snapshot of a table before `TRUNCATE` or `DROP`. Cassandra's default is true."""
    allow_unsafe_aggressive_sstable_expiration: bool = False
    """Let tables set `unsafe_aggressive_sstable_expiration`. In Cassandra this is a system property."""

    disk_failure_policy: Literal["die", "stop_paranoid", "stop", "best_effort", "ignore"] = "stop"
    """What a node does when an SSTable or a hint cannot be written, or an SSTable is corrupt."""
    commit_failure_policy: Literal["die", "stop", "stop_commit", "ignore"] = "stop"
    """What a node does when its commit log cannot be written."""

    use_deterministic_table_id: bool = True
    """The same `CREATE TABLE` on two nodes makes one table. With `false`, Cassandra's default, schema changes
    conflict, and the later wins.
    """

    sasi_indexes_enabled: bool = False
    """Allow new SASI indexes."""
    drop_compact_storage_enabled: bool = False
    """Allow `ALTER TABLE ... DROP COMPACT STORAGE`."""
    user_defined_functions_enabled: Annotated[bool, OnlyOff("user-defined functions")] = False
    """Only `false` is accepted, as such functions are written in Java."""
    materialized_views_enabled: bool = False
    """Allow `CREATE MATERIALIZED VIEW`."""
    materialized_views_on_repair_enabled: bool = True
    """Update a table's views with the rows that repair brings to a replica."""

    authenticator: Literal["AllowAllAuthenticator", "PasswordAuthenticator"] = "AllowAllAuthenticator"
    """With `PasswordAuthenticator`, clients log in as roles."""
    authorizer: Literal["AllowAllAuthorizer", "CassandraAuthorizer"] = "AllowAllAuthorizer"
    """With `CassandraAuthorizer`, a role may do only what it was granted."""
    role_manager: Literal["CassandraRoleManager"] = "CassandraRoleManager"
    """Roles are kept in `system_auth`."""
    roles_validity: Validity = 2.0
    """How long a node keeps a role that it has read. Zero keeps nothing."""
    permissions_validity: Validity = 2.0
    """How long a node keeps a role's permissions on a resource."""
    credentials_validity: Validity = 2.0
    """How long a node keeps the hash of a role's password."""
    auth_read_consistency_level: AuthLevel = "LOCAL_QUORUM"
    """The level at which a node reads `system_auth`. The role `cassandra` is read at `QUORUM`."""
    auth_write_consistency_level: AuthLevel = "EACH_QUORUM"
    """The level at which a node writes `system_auth`. The role `cassandra` is written at `QUORUM`."""
    role_password_update_min_interval: Validity = 5.0
    """Refuse to change a password that is newer than this. In Cassandra this is a system property."""
    dynamic_data_masking_enabled: bool = False
    """Let columns have masks, and apply them for roles that lack `UNMASK`."""

    tombstone_warn_threshold: Count = 1_000
    """Warn about a read that meets more tombstones than this."""
    tombstone_failure_threshold: Count = 100_000
    """Fail a read that meets more tombstones than this."""
    cached_replica_rows_warn_threshold: Count = 2_000
    """Warn about a filtered read for which the replicas together return more rows of one partition."""
    cached_replica_rows_fail_threshold: Count = 32_000
    """Fail a filtered read for which the replicas together return more rows of one partition."""

    batch_size_warn_threshold: Bytes = 5 * KIB
    """Warn about a batch with more data than this, if it spans partitions."""
    batch_size_fail_threshold: Bytes = 50 * KIB
    """Refuse a batch with more data than this, if it spans partitions."""
    unlogged_batch_across_partitions_warn_threshold: Count = 10
    """Warn about an unlogged batch that spans more partitions than this."""

    native_transport_max_frame_size: Bytes = 16 * MIB
    """The largest frame that a client may send."""
    native_transport_max_concurrent_connections: Annotated[int, Between(1, MAX_INT)] = 2_048
    """The most clients that a node serves at once. Cassandra's default is no limit."""
    native_transport_max_threads: Annotated[int, Between(4, MAX_INT)] = 512
    """How many requests a node runs at once, at most a quarter for one connection. Further ones wait.
    Cassandra's default is 128.
    """
    native_transport_max_request_data_in_flight: Bytes = 32 * MIB
    """How much memory the requests that a node runs at once may take. Further ones wait."""
    native_transport_throw_on_overload: bool = False
    """When the node is full, answer `Overloaded` instead of waiting."""
    native_transport_max_buffered_data: Annotated[Bytes, Between("1MiB", "1024GiB")] = 256 * MIB
    """Memory for frames that have yet to run, and responses that clients have yet to read. Cassandra has no
    such setting.
    """

    @property
    def has_roles(self) -> bool:
        return self.authenticator == "PasswordAuthenticator"

    @property
    def contradiction(self) -> str:
        """Says why no node can run with these settings. It is empty if one can."""
        if self.authorizer == "CassandraAuthorizer" and not self.has_roles:
            return "`authorizer: CassandraAuthorizer` requires `authenticator: PasswordAuthenticator`"
        return ""

    # The time that a coordinator really has for each kind of statement.

    @cached_property
    def read_timeout_s(self) -> float:
        return min(self.read_request_timeout, self.native_transport_timeout)

    @cached_property
    def range_timeout_s(self) -> float:
        return min(self.range_request_timeout, self.native_transport_timeout)

    @cached_property
    def write_timeout_s(self) -> float:
        return min(self.write_request_timeout, self.native_transport_timeout)

    @cached_property
    def counter_timeout_s(self) -> float:
        return min(self.counter_write_request_timeout, self.native_transport_timeout)

    def overridden(self, overrides: Overrides) -> Self:
        values: Overrides = {
            name: tuple(value) if isinstance(value, list) else value for name, value in overrides.items()
        }
        return replace(self, **values) if values else self
