"""Replay what real Cassandra said of two rings. record.py wrote it."""

import json
import re
from pathlib import Path

import pytest

from ringlab.placement import Layout
from ringlab.util.user_errors import UsageError

RECORDED = Path(__file__).parent / "recorded"
PASTED = (RECORDED / "lopsided.ring.txt").read_text()
REPLICATIONS = {"three_two": "dc1=3,dc2=2", "only_dc2": "dc2=4", "simple": "simple:3"}


@pytest.fixture(params=[(ring, name) for ring in ("even", "lopsided") for name in REPLICATIONS], ids="-".join)
def recorded(request):
    ring, keyspace = request.param
    layout = Layout.from_nodetool((RECORDED / f"{ring}.ring.txt").read_text(), REPLICATIONS[keyspace])
    return layout, json.loads((RECORDED / f"{ring}.json").read_text("utf-8"))[keyspace]


def test_keys_have_cassandras_endpoints_in_its_order(recorded):
    layout, said = recorded
    assert len(said["getendpoints"]) == 8
    for types, key, endpoints in said["getendpoints"]:
        assert list(layout.where(*key.split(":"), types=types).replicas) == endpoints


def test_effective_ownership_is_cassandras(recorded):
    layout, said = recorded
    owns = dict(re.findall(r"^(\S+) .* ([0-9.]+)%", "\n".join(said["ring"]), re.MULTILINE))
    ours = {node.name: 100 * node.effective for node in layout.ownership.nodes}
    # Cassandra rounds each range to six places before it adds them, and prints the sum to four.
    assert ours == pytest.approx({name: float(share) for name, share in owns.items()}, abs=0.006)


def test_every_range_has_cassandras_replicas(recorded):
    layout, said = recorded
    pattern = r"start_token:(\S+), end_token:(\S+), endpoints:\[(.*)\]"
    theirs = [re.search(pattern, line).groups() for line in said["describering"]]
    ours = [(str(r.left), str(r.right), ", ".join(r.replicas)) for r in layout.ownership.ranges]
    assert sorted(ours) == sorted(theirs)


def test_output_with_ownership_gives_the_same_ring(recorded):
    layout, said = recorded
    assert Layout.from_nodetool("\n".join(said["ring"])).members == layout.members


def test_a_long_rack_name_runs_into_the_status():
    assert "long-nameDown" in PASTED
    assert "a-rack-with-a-long-name" in {member.rack for member in Layout.from_nodetool(PASTED).members}


@pytest.mark.parametrize(
    "pasted",
    [
        PASTED.replace("\n", "\r\n"),
        re.sub(" +", "\t", PASTED),
        "$ nodetool ring\n```\n" + PASTED.replace("\n", "\n    ") + "\n```\n$ ",
    ],
    ids=["crlf", "tabs", "in a chat"],
)
def test_pasting_does_no_harm(pasted):
    assert Layout.from_nodetool(pasted).members == Layout.from_nodetool(PASTED).members


def test_a_joining_node_is_left_out():
    layout = Layout.from_nodetool(re.sub(r"(127.0.8.5 .*)Normal ", r"\1Joining", PASTED))
    assert (len(layout.members), layout.notes) == (9, ("127.0.8.5 is still joining, and is left out.",))


@pytest.mark.parametrize(
    ("pasted", "words"),
    [
        ("", "found no node"),
        ("\n".join(PASTED.splitlines()[:12]), "cut short: dc1"),
        ("\n".join(line[:70] for line in PASTED.splitlines()), "line 6: .* cut or wrapped"),
        ("\n".join(PASTED.splitlines()[5:]), "no `Datacenter:` line"),
        (PASTED + PASTED, "listed twice"),
        (PASTED.replace("-8209731366176778059", "9" * 38), "Murmur3"),
        ("Datacenter: dc1\nUN  10.0.0.1  1 MiB  16  100.0%  id  rack1", "this is `nodetool status`"),
    ],
    ids=range(7),
)
def test_a_bad_paste_is_refused_with_its_cause(pasted, words):
    with pytest.raises(UsageError, match=words):
        Layout.from_nodetool(pasted)
