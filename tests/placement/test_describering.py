"""`nodetool describering` as the source of a ring."""

import textwrap

import pytest

from ringlab import Simulation
from ringlab.nodetool import nodetool
from ringlab.placement import Layout


def described(replication):
    cluster = Simulation(datacenters={"east": {"r1": 2, "r2": 2}, "west": {"r1": 3}}, num_tokens=4)
    cluster.execute(f"CREATE KEYSPACE ks WITH replication = {replication}")
    return cluster, nodetool(cluster, "n1", ["describering", "ks"]).stdout


@pytest.mark.parametrize(
    ("replication", "spelled"),
    [
        ({"class": "NetworkTopologyStrategy", "east": 3, "west": 1}, "east=3,west=1"),
        ({"class": "NetworkTopologyStrategy", "west": 2}, "west=2"),
        ({"class": "SimpleStrategy", "replication_factor": 2}, "simple:2"),
    ],
)
def test_it_gives_the_replication_and_each_nodes_share_even_when_wrapped(replication, spelled):
    cluster, output = described(replication)
    wrapped = "\r\n".join(
        part for line in output.splitlines() for part in textwrap.wrap(line, 80, drop_whitespace=False)
    )
    shares = {node.address: node.owns for node in cluster.status("ks") if node.owns}
    for text in output, f"$ nodetool describering ks\n{wrapped}\n$ ":
        layout = Layout.from_nodetool(text)
        assert layout.headline.endswith(spelled)
        assert {node.name: node.effective for node in layout.ownership.nodes} == pytest.approx(shares)
    assert Layout.from_nodetool(output, "simple:1").headline.endswith("simple:1")


def test_a_cut_or_doubled_output_is_refused():
    _, output = described({"class": "SimpleStrategy", "replication_factor": 2})
    lines = output.splitlines(keepends=True)
    for text, message in (
        ("".join(lines[:-3]), "cut short"),
        (output[:-30], "is cut"),
        (output * 2, "listed twice"),
    ):
        with pytest.raises(ValueError, match=message):
            Layout.from_nodetool(text)
