"""Reading `capacity`."""

import re
from dataclasses import fields

import pytest

from ringlab.config.cluster_file import load
from ringlab.config.spec import ClusterSpec, SpecError
from ringlab.model.capacity.costs import Costs
from ringlab.model.capacity.hardware import PRESETS, Hardware
from tests.support.paths import ROOT

LAYOUT = {"east": {"r1": 1, "r2": 1}, "west": {"r1": 1}, "south": {"r1": 1}}


def built(capacity):
    return ClusterSpec.build(datacenters=LAYOUT, num_tokens=1, capacity=capacity)


def test_the_narrowest_target_decides_each_part_of_the_hardware():
    by_node = {"n1": {"cores": 7}, "east": "spinning", "west, south": {"network_bandwidth": "2.5Gbit/s"}}
    spec = built({"hardware": {"preset": "Small", "heap": "3GiB"}, "node_hardware": by_node})
    n1, n2, n3, _ = map(spec.capacity.hardware_of, spec.members)
    assert (n1.cores, n1.disk_iops) == (7, 150)
    assert n2 == PRESETS["spinning"]
    assert (n3.cores, n3.heap, n3.network_bandwidth) == (2, 3 << 30, 312.5e6)


def test_a_pair_of_datacenters_changes_only_what_it_gives():
    links = [{"pair": ["west", "east"], "latency": "70ms"}, {"latency": "20ms", "bandwidth": "1MiB/s"}]
    spec = built({"between_datacenters": links})
    n1, _, n3, n4 = spec.members
    found = [spec.capacity.link(*ends) for ends in ((n1, n3), (n3, n1), (n1, n4))]
    assert [(each.latency, each.bandwidth) for each in found] == [(0.07, 2**20), (0.07, 2**20), (0.02, 2**20)]


def test_a_file_of_costs_lies_beside_the_description(tmp_path):
    (tmp_path / "cluster.yaml").write_text("capacity: {costs: fitted.yaml, scale: 1000}")
    (tmp_path / "fitted.yaml").write_text("read: 0.5us\n")
    capacity = load(tmp_path / "cluster.yaml").capacity
    assert capacity.costs.read == pytest.approx(0.5e-6)
    assert (
        str(capacity)
        == "hardware medium; costs from fitted.yaml; each request and partition standing for 1,000"
    )
    (tmp_path / "fitted.yaml").write_text("read: 1us\nrite: 1us\n")
    with pytest.raises(SpecError, match=r"fitted.yaml:2: rite: unknown key; did you mean write"):
        load(tmp_path / "cluster.yaml")


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ("unlimted", "did you mean unlimited"),
        (7, "capacity: expected a mapping"),
        ({"scale": 0}, "capacity.scale: expected a whole number from 1 to 10000"),
        ({"hardware": "huge"}, "capacity.hardware: 'huge' is not supported"),
        ({"hardware": {"cores": 0}}, "capacity.hardware.cores: expected a whole number"),
        ({"hardware": {"gc_interval": "0s"}}, "for no pauses, give `gc_pause: 0s`"),
        ({"hardware": {"start_time": "2h"}}, "at most 1h"),
        ({"hardware": {"disk_bandwidth": "0MiB/s"}}, "expected a bandwidth"),
        ({"hardware": {"cache_hits": "120%"}}, "is no share"),
        ({"node_hardware": {"n9": "small"}}, "no such node, rack or datacenter"),
        ({"between_racks": {"pair": ["east", "west"]}}, "unknown key"),
        ({"between_datacenters": {"pair": ["east", "east"]}}, "expected two datacenters"),
        ({"between_datacenters": {"pair": ["east", "wset"]}}, "did you mean west"),
        ({"between_datacenters": [{"latency": "1ms"}, {"latency": "2ms"}]}, "only one entry may lack"),
        ({"costs": {"read": "-1us"}}, "must not be negative"),
        ({"costs": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_a_mistake_is_named(capacity, message):
    with pytest.raises(SpecError, match=re.escape(message)):
        built(capacity)


def test_the_manual_has_every_key():
    manual = (ROOT / "docs" / "capacity.md").read_text()
    names = [each.name for holder in (Hardware, Costs) for each in fields(holder)]
    assert [name for name in [*names, *PRESETS] if f"`{name}`" not in manual] == []
