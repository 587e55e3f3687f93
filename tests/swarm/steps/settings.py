"""The shapes and the settings of a cluster."""

from tests.swarm.features import setting


@setting
def other_sizes(random):
    return {"nodes": random.choice((1, 2, 2, 6))}


@setting
def racks(random):
    return {"datacenters": {"dc1": {f"r{n}": random.choice((1, 1, 2)) for n in range(random.choice((2, 3)))}}}


@setting
def two_datacenters(random):
    return {"datacenters": {"dc1": {"r1": random.choice((2, 3))}, "dc2": {"r1": random.choice((1, 2, 3))}}}


@setting
def strict(random):
    return {"strict": True}


@setting
def slower_network(random):
    return {"latency": random.choice((0.0005, 0.002))}


@setting
def no_hints(random):
    return {"settings": {"hinted_handoff_enabled": False}}


@setting
def requests_never_expire(random):
    return {"settings": {"internode_timeout": False}}


@setting
def short_tcp_user_timeout(random):
    return {"settings": {"internode_tcp_user_timeout": "1s", "internode_streaming_tcp_user_timeout": "5s"}}


@setting
def short_hint_window(random):
    return {"settings": {"max_hint_window": "10s"}}


@setting
def slow_hint_replay(random):
    return {"settings": {"hinted_handoff_throttle": random.choice(("16KiB", "64KiB"))}}


@setting
def periodic_commit_log(random):
    return {"settings": {"commitlog_sync": "periodic", "commitlog_sync_period": random.choice(("1s", "10s"))}}


@setting
def small_memtables(random):
    return {"settings": {"memtable_heap_space": random.choice(("1KiB", "4KiB", "16KiB"))}}


@setting
def small_segments(random):
    return {"settings": {"commitlog_segment_size": "32KiB"}}


@setting
def no_dynamic_snitch(random):
    return {"settings": {"dynamic_snitch": False}}


@setting
def eager_snitch(random):
    return {"settings": {"dynamic_snitch_badness_threshold": 0, "dynamic_snitch_reset_interval": "1m"}}


@setting
def few_cached_rows(random):
    return {"settings": {"cached_replica_rows_warn_threshold": 2, "cached_replica_rows_fail_threshold": 8}}


@setting
def read_from_all_replicas(random):
    return {"settings": {"read_from_all_replicas": True}}


@setting
def short_native_transport_timeout(random):
    return {"settings": {"native_transport_timeout": "1500ms"}}


@setting
def short_timeouts(random):
    names = ("read_request_timeout", "counter_write_request_timeout", "truncate_request_timeout")
    return {"settings": dict.fromkeys(names, "500ms")}


@setting
def other_failure_policies(random):
    return {
        "settings": {
            "disk_failure_policy": random.choice(("die", "stop_paranoid", "best_effort", "ignore")),
            "commit_failure_policy": random.choice(("die", "stop_commit", "ignore")),
        }
    }


@setting
def unique_table_ids(random):
    return {"settings": {"use_deterministic_table_id": False}}


@setting
def one_node_with_its_own_settings(random):
    choices = [
        {"commitlog_sync": "periodic", "hints_flush_period": random.choice(("1s", "10s"))},
        {"hinted_handoff_disabled_datacenters": [random.choice(("datacenter1", "dc1", "dc2"))]},
        {"commit_failure_policy": "die"},
    ]
    return {"node_settings": {"n1": random.choice(choices)}}


@setting
def other_capacity(random):
    links = {
        "between_racks": {"latency": "1ms"},
        "between_datacenters": {"latency": "20ms", "bandwidth": "1MB/s"},
    }
    choices = [
        "unlimited",
        {"hardware": {"start_time": "100ms"}, **links},
        {"hardware": "spinning", "node_hardware": {"n1": {"start_time": "1s"}}, "scale": 100},
        {"hardware": {"cores": 1, "gc_interval": "5ms", "gc_pause": "30ms"}, "costs": {"merged_row": "1ms"}},
    ]
    return {"capacity": random.choice(choices)}


@setting
def few_threads_and_slow_throttles(random):
    threads = {"concurrent_reads": 4, "concurrent_writes": 2, "concurrent_counter_writes": 2}
    throttles = dict.fromkeys(("compaction_throughput", "stream_throughput_outbound"), "64KiB/s")
    return {"settings": {"native_transport_max_threads": 4, **threads, **throttles}}
