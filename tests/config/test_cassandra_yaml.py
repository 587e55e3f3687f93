"""A cassandra.yaml of any release from 3.11 to 5.0 is honoured, named as without effect, or refused."""

import pytest

from ringlab import Simulation
from ringlab.config.cassandra_yaml.names import FIXED, TOP_LEVEL, WITHOUT_EFFECT
from ringlab.config.cassandra_yaml.translation import translate
from ringlab.config.load import describe
from ringlab.config.settings import SETTING_TYPES
from ringlab.config.values import SpecError
from ringlab.lab import Experiment

OF_3_11 = """
cluster_name: 'Test Cluster'
num_tokens: 4
max_hint_window_in_ms: 60000 # A minute.
hinted_handoff_throttle_in_kb: 512
commitlog_segment_size_in_mb: 8
write_request_timeout_in_ms: 300
cross_node_timeout: false
enable_user_defined_functions: false
start_rpc: false
counter_cache_size_in_mb:
key_cache_size_in_mb: 100
compaction_throughput_mb_per_sec: 16
stream_throughput_outbound_megabits_per_sec: 8
native_transport_max_concurrent_connections: -1
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
client_encryption_options: {enabled: false, keystore: conf/.keystore}
replica_filtering_protection: {cached_rows_warn_threshold: 7}
"""
OF_5_0 = """
cluster_name: Test Cluster
num_tokens: 4
max_hint_window: 1m
hinted_handoff_throttle: 512KiB
commitlog_segment_size: 8MiB
write_request_timeout: 300ms
internode_timeout: false
compaction_throughput: 16MiB/s
stream_throughput_outbound: 1000000B/s
commitlog_sync: group
network_authorizer:
  class_name: AllowAllNetworkAuthorizer
replica_filtering_protection:
    cached_rows_warn_threshold: 7
"""


@pytest.fixture
def written(tmp_path):
    def write(text, name="cassandra.yaml"):
        (path := tmp_path / name).write_text(text)
        return path

    return write


def test_old_names_mean_what_new_ones_do(written):
    old, new = (describe(None, {"cassandra_yaml": written(text)}) for text in (OF_3_11, OF_5_0))
    assert old == new
    assert (old.name, len(old.members[0].tokens)) == ("Test Cluster", 4)
    settings = old.settings
    assert (settings.max_hint_window, settings.write_request_timeout) == (60, 0.3)
    assert (settings.commitlog_segment_size, settings.internode_timeout) == (8 << 20, False)
    assert settings.cached_replica_rows_warn_threshold == 7


def test_what_has_no_effect_is_named_once_as_it_was_spelt(written, caplog):
    path = written(OF_3_11)
    for _ in range(2):
        Simulation(nodes=1, cassandra_yaml=path)
    assert caplog.messages == [
        f"In {path}, these have no effect on ringlab: key_cache_size_in_mb, "
        "native_transport_max_concurrent_connections, client_encryption_options."
    ]


def test_a_description_wins_over_its_cassandra_yaml_which_it_finds_beside_it(written):
    written(OF_5_0)
    keys = "{cassandra_yaml: cassandra.yaml, name: own, settings: {max_hint_window: 2m}}"
    experiment = Experiment.load(written(f"cluster: {keys}", "experiment.yaml"))
    for spec in describe(written(keys, "cluster.yaml"), {}), experiment.cluster:
        assert (spec.name, spec.num_tokens) == ("own", 4)
        assert (spec.settings.max_hint_window, spec.settings.write_request_timeout) == (120, 0.3)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("partitioner: org.apache.cassandra.dht.RandomPartitioner", "partitioner: .*set it to Murmur3"),
        ("allow_filtering_enabled: False", "allow_filtering_enabled: .*set it to true"),
        ("tables_fail_threshold: 10", "tables_fail_threshold: .*set it to -1"),
        ("max_mutation_size_in_kb: 10", "max_mutation_size_in_kb: .*leave it out"),
        ("client_encryption_options: {enabled: true}", "client_encryption_options.enabled: .*give `tls`"),
        ("num_token: 4", "num_token: Cassandra .* no such setting; did you mean num_tokens"),
        ("zzz: 4", "zzz: Cassandra .* no such setting; leave it out$"),
        ("num_tokens: many", "num_tokens: expected a whole number"),
        ("cluster_name: [a]", "cluster_name: expected"),
        ("max_hint_window_in_ms: 3h", "max_hint_window_in_ms: "),
        ("write_request_timeout_in_ms: 9000", "write_request_timeout_in_ms: is another name for write_req"),
    ],
)
def test_a_mistake_is_shown_at_its_line(written, line, complaint):
    path = written(f"write_request_timeout: 1s\n{line}\n")
    naming = written("cassandra_yaml: cassandra.yaml", "cluster.yaml")
    for file, keys in (naming, {}), (None, {"cassandra_yaml": path}):
        with pytest.raises(SpecError, match=rf"^\S*cassandra.yaml:2: {complaint}"):
            describe(file, keys)


def test_python_values_are_taken_too():
    translation = translate(
        {"read_request_timeout_in_ms": 100, "start_rpc": False, "concurrent_compactors": 2}
    )
    assert translation.settings == {"read_request_timeout": "100ms"}
    assert translation.without_effect == ["concurrent_compactors"]


@pytest.mark.parametrize("empty", [None, ""])
def test_an_old_name_without_a_value_takes_the_default(empty):
    assert translate({"memtable_heap_space_in_mb": empty, "max_mutation_size_in_kb": empty}) == translate({})


def test_each_key_has_one_fate():
    names = [*SETTING_TYPES, *TOP_LEVEL, *FIXED, *WITHOUT_EFFECT]
    assert [name for name in set(names) if names.count(name) > 1] == []
