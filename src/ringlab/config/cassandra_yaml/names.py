"""The keys of cassandra.yaml that are not among ringlab's settings, and the older names of all keys."""

import re

# These become keys at the top level of cluster.yaml.
TOP_LEVEL = {
    "allocate_tokens_for_local_replication_factor": "allocate_tokens_for_local_replication_factor",
    "cluster_name": "name",
    "native_transport_port": "port",
    "num_tokens": "num_tokens",
}

# Cassandra nests these, and ringlab does not.
NESTED = {
    "replica_filtering_protection.cached_rows_warn_threshold": "cached_replica_rows_warn_threshold",
    "replica_filtering_protection.cached_rows_fail_threshold": "cached_replica_rows_fail_threshold",
}

_ALWAYS_ON = """
    allow_filtering_enabled alter_table_enabled compact_tables_enabled default_secondary_index_enabled
    drop_keyspace_enabled drop_truncate_table_enabled group_by_enabled intersect_filtering_query_enabled
    native_transport_allow_older_protocols non_partition_restricted_index_query_enabled
    read_before_write_list_operations_enabled secondary_indexes_enabled simplestrategy_enabled
    start_native_transport uncompressed_tables_enabled use_statements_enabled user_timestamps_enabled
    vector_type_enabled zero_ttl_on_twcs_enabled autocompaction_on_startup_enabled
    transfer_hints_on_decommission
"""
_ALWAYS_OFF = """
    cdc_enabled client_encryption_options.enabled native_transport_rate_limiting_enabled
    partition_denylist_enabled read_thresholds_enabled reject_out_of_token_range_requests
    scripted_user_defined_functions_enabled start_rpc transient_replication_enabled
    transparent_data_encryption_options.enabled traverse_auth_from_root
"""
# Each of these guardrails has a `_warn_threshold` and a `_fail_threshold`.
_GUARDRAILS = """
    collection_size column_value_size columns_per_table coordinator_read_size data_disk_usage_percentage
    fields_per_udt in_select_cartesian_product items_per_collection keyspaces local_read_size
    materialized_views_per_table maximum_replication_factor maximum_timestamp minimum_replication_factor
    minimum_timestamp page_size partition_keys_in_select partition_size partition_tombstones
    row_index_read_size sai_frozen_term_size sai_sstable_indexes_per_query sai_string_term_size
    sai_vector_term_size secondary_indexes_per_table tables vector_dimensions
"""
_ALWAYS_UNSET = """
    default_compaction initial_token max_mutation_size read_consistency_levels_disallowed
    table_properties_disallowed table_properties_ignored write_consistency_levels_disallowed
"""

# ringlab behaves as Cassandra does with these values. Any other would change answers, or leave data exposed.
FIXED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_ALWAYS_ON.split(), ("true",)),
    **dict.fromkeys(_ALWAYS_OFF.split(), ("false",)),
    **dict.fromkeys(_ALWAYS_UNSET.split(), ()),
    **{f"{name}_fail_threshold": ("-1",) for name in _GUARDRAILS.split()},
    "cidr_authorizer": ("AllowAllCIDRAuthorizer",),
    "default_keyspace_rf": ("1",),
    "default_secondary_index": ("legacy_local_table",),
    "internode_authenticator": ("AllowAllInternodeAuthenticator",),
    "network_authorizer": ("AllowAllNetworkAuthorizer",),
    "partitioner": ("Murmur3Partitioner",),
    "paxos_variant": ("v1", "v2"),
    "sai_frozen_term_size_fail_threshold": ("8KiB",),
    "sai_string_term_size_fail_threshold": ("8KiB",),
    "sai_vector_term_size_fail_threshold": ("32KiB",),
    "server_encryption_options.internode_encryption": ("none",),
    "storage_compatibility_mode": ("CASSANDRA_4",),
}

# These concern addresses, folders, the JVM, tuning or monitoring, so they change no answer.
_WITHOUT_EFFECT = """
    allocate_tokens_for_keyspace allow_extra_insecure_udfs allow_insecure_udfs audit_logging_options
    auth_cache_warming_enabled auto_bootstrap auto_hints_cleanup_enabled auto_optimise_full_repair_streams
    auto_optimise_inc_repair_streams auto_optimise_preview_repair_streams auto_repair auto_snapshot_ttl
    automatic_sstable_upgrade available_processors back_pressure_enabled back_pressure_strategy
    batchlog_endpoint_strategy batchlog_replay_throttle block_for_peers_in_remote_dcs block_for_peers_timeout
    broadcast_address broadcast_rpc_address buffer_pool_use_heap_if_exhausted cache_load_timeout
    cdc_block_writes cdc_free_space_check_interval cdc_on_repair_enabled cdc_raw_directory cdc_total_space
    check_for_duplicate_rows_during_compaction check_for_duplicate_rows_during_reads
    client_encryption_options client_error_reporting_exclusions client_request_size_metrics_enabled
    column_index_cache_size column_index_size commitlog_compression commitlog_directory
    commitlog_disk_access_mode commitlog_max_compression_buffers_in_pool commitlog_periodic_queue_size
    commitlog_sync_batch_window commitlog_sync_group_window commitlog_total_space
    compressed_read_ahead_buffer_size concurrent_compactors
    concurrent_index_builders concurrent_materialized_view_builders concurrent_materialized_view_writes
    concurrent_merkle_tree_requests concurrent_replicates concurrent_validations
    consecutive_message_errors_threshold corrupted_tombstone_strategy
    counter_cache_keys_to_save counter_cache_save_period counter_cache_size cql_start_time
    credentials_cache_active_update credentials_cache_max_entries credentials_update_interval
    crypto_provider data_disk_usage_max_disk_size data_file_directories
    denylist_consistency_level denylist_initial_load_retry denylist_max_keys_per_table denylist_max_keys_total
    denylist_range_reads_enabled denylist_reads_enabled denylist_refresh denylist_writes_enabled
    diagnostic_events_enabled disk_access_mode disk_optimization_estimate_percentile
    disk_optimization_page_cross_chance disk_optimization_strategy dump_heap_on_uncaught_exception
    endpoint_snitch enforce_native_deadline_for_hints entire_sstable_inter_dc_stream_throughput_outbound
    entire_sstable_stream_throughput_outbound failure_detector file_cache_enabled file_cache_round_up
    file_cache_size flush_compression force_new_prepared_statement_behaviour
    force_optimized_index_status_format full_query_logging_options gc_log_threshold gc_warn_threshold
    heap_dump_path hint_window_persistent_enabled hints_compression hints_directory ideal_consistency_level
    incremental_backups index_interval index_summary_capacity index_summary_resize_interval
    initial_range_tombstone_list_allocation_size inter_dc_tcp_nodelay
    internode_application_receive_queue_capacity internode_application_receive_queue_reserve_endpoint_capacity
    internode_application_receive_queue_reserve_global_capacity internode_application_send_queue_capacity
    internode_application_send_queue_reserve_endpoint_capacity
    internode_application_send_queue_reserve_global_capacity internode_compression
    internode_error_reporting_exclusions internode_max_message_size internode_recv_buff_size
    internode_send_buff_size internode_socket_receive_buffer_size internode_socket_send_buffer_size
    internode_tcp_connect_timeout intersect_filtering_query_warned
    invalid_legacy_protocol_magic_no_spam_enabled key_cache_invalidate_after_sstable_deletion
    key_cache_keys_to_save key_cache_migrate_during_compaction key_cache_save_period key_cache_size
    listen_address listen_interface listen_interface_prefer_ipv6 listen_on_broadcast_address
    local_system_data_file_directory log_out_of_token_range_requests
    max_concurrent_automatic_sstable_upgrades max_hints_delivery_threads max_hints_file_size
    max_hints_size_per_host max_space_usable_for_compactions_in_percentage max_streaming_retries
    max_top_size_partition_count max_top_tombstone_partition_count max_value_size memtable
    memtable_allocation_type memtable_cleanup_threshold memtable_flush_writers memtable_offheap_space
    min_free_space_per_drive min_tracked_partition_size min_tracked_partition_tombstone_count
    native_transport_flush_in_batches_legacy native_transport_idle_timeout native_transport_max_auth_threads
    native_transport_max_backoff_on_queue_overload native_transport_max_concurrent_connections_per_ip
    native_transport_max_message_size native_transport_max_negotiable_protocol_version
    native_transport_max_request_data_in_flight_per_ip native_transport_max_requests_per_second
    native_transport_min_backoff_on_queue_overload native_transport_port_ssl
    native_transport_queue_max_item_age_threshold native_transport_receive_queue_capacity
    networking_cache_size otc_backlog_expiration_interval otc_coalescing_enough_coalesced_messages
    otc_coalescing_strategy otc_coalescing_window_us paxos_cache_size paxos_contention_max_wait
    paxos_contention_min_delta paxos_contention_min_wait paxos_contention_wait_randomizer
    paxos_on_linearizability_violations paxos_purge_grace_period paxos_repair_enabled paxos_repair_parallelism
    paxos_repair_race_wait paxos_state_purging paxos_topology_repair_no_dc_checks
    paxos_topology_repair_strict_each_quorum periodic_commitlog_sync_lag_block
    permissions_cache_active_update permissions_cache_max_entries permissions_update_interval
    prepared_statements_cache_size range_tombstone_list_growth_factor
    read_consistency_levels_warned reject_repair_compaction_threshold repair repair_command_pool_full_strategy
    repair_command_pool_size repair_disk_headroom_reject_ratio repair_request_timeout
    repair_session_max_tree_depth repair_session_space repair_state_expires repair_state_size
    repaired_data_tracking_for_partition_reads_enabled repaired_data_tracking_for_range_reads_enabled
    report_unconfirmed_repaired_data_mismatches request_scheduler request_scheduler_id
    request_scheduler_options roles_cache_active_update roles_cache_max_entries roles_update_interval
    row_cache_class_name row_cache_keys_to_save row_cache_save_period row_cache_size
    rpc_address rpc_interface rpc_interface_prefer_ipv6 rpc_keepalive rpc_listen_backlog rpc_max_threads
    rpc_min_threads rpc_port rpc_recv_buff_size rpc_send_buff_size rpc_server_type sai_options
    saved_caches_directory seed_provider server_encryption_options severity_during_decommission
    skip_paxos_repair_on_topology_change skip_paxos_repair_on_topology_change_keyspaces
    skip_stream_disk_space_check slow_query_log_timeout snapshot_before_compaction snapshot_links_per_second
    snapshot_on_duplicate_row_detection snapshot_on_repaired_data_mismatch ssl_storage_port sstable
    sstable_preemptive_open_interval sstable_read_rate_persistence_enabled startup_checks storage_port
    stream_entire_sstables stream_transfer_task_timeout
    streaming_connections_per_host streaming_keep_alive_period streaming_slow_events_log_timeout
    streaming_socket_timeout streaming_state_expires streaming_state_size streaming_stats_enabled
    table_properties_warned thrift_framed_transport_size thrift_max_message_length
    thrift_prepared_statements_cache_size top_partitions_enabled trace_type_query_ttl trace_type_repair_ttl
    transparent_data_encryption_options trickle_fsync trickle_fsync_interval use_creation_time_for_hint_ttl
    use_offheap_merkle_trees user_defined_functions_fail_timeout user_defined_functions_threads_enabled
    user_defined_functions_warn_timeout user_function_timeout_policy uuid_sstable_identifiers_enabled
    validation_preview_purge_head_start windows_timer_interval write_consistency_levels_warned
    zero_ttl_on_twcs_warned
"""
WITHOUT_EFFECT = {*_WITHOUT_EFFECT.split(), *(f"{name}_warn_threshold" for name in _GUARDRAILS.split())}

# Before 4.1, a name ended in its unit. The order matters where one ending holds another.
_UNITS = {
    "_in_ms": "ms", "_ms": "ms", "_in_secs": "s", "_in_sec": "s", "_seconds": "s", "_in_minutes": "m",
    "_in_bytes": "B", "_in_kb": "KiB", "_in_mb": "MiB", "_mb": "MiB",
    "_mb_per_sec": "MiB/s", "_megabits_per_sec": "Mb/s",
}  # fmt: skip
_RENAMED = {
    "compaction_large_partition_warning_threshold": "partition_size_warn_threshold",
    "compaction_tombstone_warning_threshold": "partition_tombstones_warn_threshold",
    "cross_node_timeout": "internode_timeout",
    "encryption_options": "server_encryption_options",
    "keyspace_count_warn_threshold": "keyspaces_warn_threshold",
    "native_transport_max_concurrent_requests": "native_transport_max_request_data_in_flight",
    "native_transport_max_concurrent_requests_in_bytes_per_ip": (
        "native_transport_max_request_data_in_flight_per_ip"
    ),
    "table_count_warn_threshold": "tables_warn_threshold",
    "tracetype_query_ttl": "trace_type_query_ttl",
    "tracetype_repair_ttl": "trace_type_repair_ttl",
    "user_defined_function_fail_timeout": "user_defined_functions_fail_timeout",
    "user_defined_function_warn_timeout": "user_defined_functions_warn_timeout",
}


def modern(name: str) -> tuple[str, str]:
    """Returns a key's name in 5.0, and the unit that its older name implies for the value, if any."""
    ending = next((each for each in _UNITS if name.endswith(each)), "")
    name = re.sub("^enable_(.*)", r"\1_enabled", name.removesuffix(ending))
    return _RENAMED.get(name, name), _UNITS.get(ending, "")
