import subprocess
import sys

import msgspec
import pytest

from ringlab.config.settings import parse_settings
from ringlab.config.spec import ClusterSpec, SpecError
from ringlab.model.settings import Settings
from ringlab.ring.replication import NetworkTopologyStrategy, Placement, SimpleStrategy
from ringlab.ring.ring import Ring
from ringlab.ring.token import MIN_TOKEN


def places(spec):
    return [(member.name, member.datacenter, member.rack) for member in spec.members]


def test_the_default_is_cassandras_default_three_node_ring():
    spec = ClusterSpec.build()
    assert places(spec) == [(name, "datacenter1", "rack1") for name in ("n1", "n2", "n3")]
    assert (spec.name, spec.strict, spec.port, spec.addresses) == ("ringlab", False, None, "auto")
    assert spec.settings == Settings()
    ownership = Placement(Ring(spec.members), SimpleStrategy(2)).ownership()
    assert [f"{share:.1%}" for share in ownership.values()] == ["64.7%", "59.3%", "76.0%"]


def test_nodes_are_numbered_in_the_order_written():
    spec = ClusterSpec.build(datacenters={"west": {"b": 2, "a": 1}, "east": {"a": 1}})
    assert places(spec) == [
        ("n1", "west", "b"),
        ("n2", "west", "b"),
        ("n3", "west", "a"),
        ("n4", "east", "a"),
    ]


@pytest.mark.parametrize("racks", ["a", "ab", "abc", "abcd"])
def test_any_number_of_racks_is_balanced(racks):
    spec = ClusterSpec.build(datacenters={"dc1": dict.fromkeys(racks, 12 // len(racks))})
    ownership = Placement(Ring(spec.members), NetworkTopologyStrategy((("dc1", 3),))).ownership()
    assert list(ownership.values()) == pytest.approx([3 / 12] * 12, rel=0.15)


def test_explicit_tokens_are_kept_and_the_rest_allocated():
    spec = ClusterSpec.build(tokens={"n2": [5, MIN_TOKEN]}, num_tokens=4)
    assert spec.members[1].tokens == (MIN_TOKEN, 5)
    assert [len(member.tokens) for member in spec.members] == [4, 2, 4]


def test_the_largest_cluster_gets_all_its_tokens():
    assert len(Ring(ClusterSpec.build(nodes=1000, num_tokens=2).members).tokens) == 2000


def test_another_process_builds_the_same_ring_without_importing_yaml():
    keywords = {"datacenters": {"dc1": {"a": 3, "b": 2}, "dc2": {"a": 2}}}
    program = (
        "import sys; from ringlab.config.spec import ClusterSpec;"
        f"print(ClusterSpec.build(**{keywords}), 'yaml' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == f"{ClusterSpec.build(**keywords)} False\n"


def test_a_spec_survives_json():
    spec = ClusterSpec.build(port=0, tokens={"n1": [MIN_TOKEN]}, settings={"request_timeout": "15ms"})
    assert msgspec.json.decode(msgspec.json.encode(spec), type=ClusterSpec) == spec


@pytest.mark.parametrize(
    ("name", "written", "value"),
    [
        ("write_request_timeout", "1500ms", 1.5),
        ("write_request_timeout", "20000us", 0.02),
        ("max_hint_window", "2m", 120),
        ("max_hint_window", "1d", 86400),
        ("max_hint_window", "0ms", 0),
        ("commitlog_segment_size", "64KiB", 65536),
        ("memtable_heap_space", "4GiB", 2**32),
        ("commitlog_sync", "periodic", "periodic"),
        ("dynamic_snitch", False, False),
        ("dynamic_snitch", "No", False),
        ("phi_convict_threshold", 12, 12.0),
        ("phi_convict_threshold", "5.5", 5.5),
        ("tombstone_warn_threshold", "10_000", 10_000),
    ],
)
def test_settings_are_written_as_in_cassandra_yaml(name, written, value):
    assert ClusterSpec.build(settings={name: written}).settings == Settings(**{name: value})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"nodes": 0}, "nodes: expected a whole number from 1 to 1000, found 0"),
        ({"nodes": True}, "nodes: expected a whole number from 1 to 1000, found True"),
        ({"nodes": 3.0}, "nodes: expected a whole number from 1 to 1000, found 3.0"),
        ({"strict": 1}, "strict: expected true or false, found 1"),
        ({"datacenters": {}}, "datacenters: expected a mapping such as {dc1: {rack1: 3}}, found an empty"),
        ({"datacenters": {1: {"a": 1}}}, "datacenters.1: expected a name"),
        ({"tokens": {"n1": "123"}}, "tokens.n1: expected a list of 1 to 1536 tokens, found '123'"),
        ({"settings": {"request_timeout": 2.0}}, "settings.request_timeout: expected a duration such as"),
        ({"settings": {"phi_convict_threshold": float("nan")}}, "settings.phi_convict_threshold: expected"),
        ({"port": 65534, "addresses": "ports"}, "port: expected a whole number from 0 to 65533, found 65534"),
    ],
)
def test_mistakes_in_python_values(keywords, message):
    with pytest.raises(SpecError) as caught:
        ClusterSpec.build(**keywords)
    assert str(caught.value).startswith(message)


def test_user_defined_functions_cannot_be_turned_on():
    assert parse_settings({"user_defined_functions_enabled": False}) == parse_settings({})
    with pytest.raises(SpecError, match="does not support user-defined functions"):
        parse_settings({"user_defined_functions_enabled": True})
