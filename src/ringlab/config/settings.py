"""Reads `settings`, written as in cassandra.yaml, by the annotations of the fields of `Settings`."""

from typing import Any, Literal, get_args, get_origin, get_type_hints

from ringlab.config.section import each
from ringlab.config.values import (
    BYTES,
    NANOSECONDS,
    KeyPath,
    SpecError,
    as_boolean,
    as_choice,
    as_integer,
    as_mapping,
    as_name,
    as_number,
    as_quantity,
)
from ringlab.model.settings import Between, Names, Overrides, Settings
from ringlab.util.text import suggestion

SETTING_TYPES = get_type_hints(Settings, include_extras=True)

# cassandra.yaml's names for what cluster.yaml says at its top level.
TOP_LEVEL_NAMES = {
    "allocate_tokens_for_local_replication_factor": "allocate_tokens_for_local_replication_factor",
    "cluster_name": "name",
    "endpoint_snitch": "datacenters",
    "initial_token": "tokens",
    "listen_address": "addresses",
    "native_transport_port": "port",
    "num_tokens": "num_tokens",
    "rpc_address": "addresses",
}

# Common settings of Cassandra that ringlab lacks. They are no typing slips, so no similar name is suggested.
_CASSANDRA_ONLY = """
    allocate_tokens_for_keyspace authenticator authorizer auto_bootstrap
    broadcast_address broadcast_rpc_address
    cdc_enabled client_encryption_options column_index_size
    commitlog_compression commitlog_directory commitlog_sync_group_window commitlog_total_space
    compaction_throughput concurrent_compactors concurrent_counter_writes concurrent_reads concurrent_writes
    counter_cache_size data_file_directories
    hints_directory
    incremental_backups internode_compression key_cache_size materialized_views_enabled
    max_hints_delivery_threads max_hints_file_size max_mutation_size memtable_allocation_type
    memtable_cleanup_threshold memtable_flush_writers memtable_offheap_space
    native_transport_idle_timeout native_transport_max_concurrent_connections_per_ip
    native_transport_max_request_data_in_flight_per_ip prepared_statements_cache_size
    partitioner paxos_variant periodic_commitlog_sync_lag_block
    role_manager row_cache_size saved_caches_directory seed_provider
    server_encryption_options slow_query_log_timeout start_native_transport storage_compatibility_mode
    storage_port stream_throughput_outbound user_defined_functions_enabled
"""


def parse_settings(written: object) -> Settings:
    return Settings().overridden(parse_overrides(written, ("settings",)))


def parse_overrides(written: object, key: KeyPath) -> Overrides:
    return {name: _parse(name, value, (*key, name)) for name, value in as_settings(written, key).items()}


def as_settings(written: object, key: KeyPath = ("settings",)) -> dict[str, object]:
    return as_mapping(written, key, "a mapping such as {hinted_handoff_enabled: false}")


def _parse(name: str, value: object, key: KeyPath) -> Any:
    if name not in SETTING_TYPES:
        raise SpecError(_why_unknown(name), key)
    kind = SETTING_TYPES[name]
    if kind is bool:
        return as_boolean(value, key)
    if kind == Names:
        return each(as_name)(value, key)
    if get_origin(kind) is Literal:
        return as_choice(value, key, get_args(kind))
    kind, *notes = get_args(kind)
    least, most = [note for note in notes if isinstance(note, Between)][-1]
    if "duration" in notes:
        return as_quantity(value, key, NANOSECONDS, least, most) / 10**9
    if "size" in notes:
        return as_quantity(value, key, BYTES, least, most)
    return as_integer(value, key, least, most) if kind is int else as_number(value, key, least, most)


def _why_unknown(name: str) -> str:
    if name in TOP_LEVEL_NAMES:
        return f"not under settings; use {TOP_LEVEL_NAMES[name]} at the top level"
    if name in _CASSANDRA_ONLY.split():
        return "a Cassandra setting that ringlab does not support"
    return f"ringlab has no such setting; {suggestion(name, SETTING_TYPES)}"
