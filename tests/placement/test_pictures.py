"""What a ring's picture shows is read back from its SVG, and held to the layout."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from math import asin, dist, tau
from xml.etree import ElementTree

import pytest

from ringlab.placement import Layout, draw_ring, movement

TWO = {"east": {"r1": 4, "r2": 4, "r3": 4}, "west": {"r1": 6, "r2": 6}}
HUNDRED = {"a": {"r1": 17, "r2": 17}, "b": {"r1": 33}, "c": {"r1": 33}}


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def turns(svg):
    """For each node, the turns of the ring that are drawn in its full colour."""
    found = defaultdict(float)
    for path in elements(svg, "path"):
        for part in path.get("d").split("M")[1:] if not path.get("opacity") else ():
            points = [tuple(map(float, each.split()[-2:])) for each in part.split("A")]
            radius = float(part.split("A")[1].split()[0])
            found[path[0].text] += sum(2 * asin(dist(*ends) / 2 / radius) / tau for ends in pairwise(points))
    return found


@pytest.mark.parametrize(
    "keys", [{"nodes": 3}, {"nodes": 24}, {"datacenters": TWO}, {"datacenters": HUNDRED}]
)
def test_every_node_is_named_has_its_own_colour_and_is_drawn_as_large_as_its_share(keys):
    layout = Layout.build(**keys, num_tokens=2)
    svg = draw_ring(layout)
    assert 'viewBox="0 0 1280 720"' in svg
    assert turns(svg) == pytest.approx(
        {node.name: node.effective for node in layout.ownership.nodes}, abs=0.003
    )
    names = [each for each in elements(svg, "text") if each.get("transform")]
    assert {each.text for each in names} == {member.name for member in layout.members}
    places = [(float(each.get("x")), float(each.get("y"))) for each in names]
    assert min(dist(one, other) for at, one in enumerate(places) for other in places[:at]) > 12
    members = layout.placement.ring.members
    colours = Counter(
        (members[path[0].text].datacenter, path.get("stroke")) for path in elements(svg, "path")
    )
    assert set(colours.values()) == {1}
    assert min(map(int, re.findall(r'font-size="(\d+)"', svg))) >= 12


def test_nodes_and_keys_are_singled_out():
    layout = Layout.build(datacenters=TWO, num_tokens=2)
    assert set(turns(draw_ring(layout, highlight="west/r2"))) == set(layout.named("west/r2"))
    found = layout.where("ada")
    assert set(turns(draw_ring(layout, key=found))) == set(found.replicas)
    with pytest.raises(ValueError, match="another layout"):
        draw_ring(layout.with_replication(1), key=found)


def test_a_change_shows_what_each_node_gives_up_and_gains():
    before = Layout.build(datacenters=TWO, num_tokens=2)
    after = before.remove("n2").add(2, to="west", vnodes=3)
    moved = defaultdict(float)
    for flow in movement(before, after).flows:
        for node in flow.source, flow.target:
            moved[node] += flow.share
    assert turns(draw_ring(before, after)) == pytest.approx(moved, abs=0.003)
