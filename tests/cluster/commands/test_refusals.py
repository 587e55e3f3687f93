"""A fault that makes no sense, or could have no effect, is refused in one line and leaves no trace."""

import math

import pytest

from ringlab import ClusterError, Simulation
from ringlab.util.user_errors import UsageError


@pytest.fixture(scope="module")
def cluster():
    with Simulation(datacenters={"east": {"r1": 1, "r2": 1}, "west": {"r1": 1}}) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("command", "arguments", "options", "message"),
    [
        ("kill", [], {}, "name at least one"),
        ("kill", ["n9"], {}, "the nodes are n1, n2, n3"),
        ("kill", [2], {}, "targets: expected text"),
        ("kill", ["n1", "eastt"], {}, "did you mean east?"),
        ("kill", ["r1"], {}, "such as east/r1"),
        ("kill", ["client"], {}, "named 'client'"),
        ("partition", [], {}, "name at least one"),
        ("partition", ["all"], {}, "other side"),
        ("partition", ["east", "n2"], {}, "n2 is on two sides"),
        ("link", ["n1", "n2"], {}, "say what happens"),
        ("link", ["n1", "n2"], {"loss": 0, "next": 1}, "say what happens"),
        ("link", ["n1", "n1"], {"loss": 1}, "two different ends"),
        ("link", ["n1", "n2"], {"loss": 30}, "no share"),
        ("link", ["n1", "n2"], {"loss": 1, "kind": "write"}, "no kind of message"),
        ("link", ["n1", "n2"], {"loss": 1, "next": 0}, "from 1 to"),
        ("link", ["n1", "n2"], {"loss": 1, "next": 1.5}, "a whole number"),
        ("link", ["n1", "n2"], {"loss": 1, "next": 10**30}, "from 1 to"),
        ("link", ["n1", "n2"], {"loss": 1, "hold": True}, "none is left"),
        ("link", ["n1", "n2"], {"delay": 0}, "delays nothing"),
        ("link", ["n1", "n2"], {"delay": "exp(0ms)"}, "delays nothing"),
        ("link", ["n1", "n2"], {"delay": ""}, "no duration"),
        ("link", ["n1", "n2"], {"delay": -1}, "negative"),
        ("link", ["n1", "n2"], {"reset": True}, "`client` at one end"),
        ("link", ["n1", "client"], {"reset": True, "delay": "1s"}, "no other effect"),
        ("link", ["n1", "client"], {"duplicate": 1}, "cannot duplicate"),
        ("link", ["n1", "client"], {"loss": 1, "kind": "mutation"}, "only ack and read_reply"),
        ("clock", ["n1"], {"skew": "5"}, "no duration"),
        ("clock", ["n1"], {"skew": math.nan}, "no duration"),
        ("clock", ["n1"], {"skew": "-30000d"}, "before 1970"),
        ("clock", ["n1"], {"drift": "-101%"}, "no share"),
        ("disk", ["n1"], {}, "say what happens"),
        ("disk", ["n1"], {"corrupt": True, "wipe": True}, "choose one"),
        ("disk", ["n1"], {"corrupt": "no\nsuch\x1b"}, r"no\nsuch\x1b"),
        ("advance", ["0s"], {}, "how far"),
        ("advance", ["-1d"], {}, "negative"),
        ("advance", [None], {}, "a number or text"),
        ("advance", [10**400], {}, "100 years"),
        ("heal", ["7\n"], {}, "no fault"),
    ],
)
def test_wrong_usage(cluster, command, arguments, options, message):
    with pytest.raises(UsageError) as refusal:
        getattr(cluster, command)(*arguments, **options)
    assert message in str(refusal.value)
    assert str(refusal.value).isprintable()
    assert (cluster.faults(), cluster.advanced) == ([], 0)


@pytest.mark.parametrize(
    ("command", "message"),
    [("start", "already running"), ("resume", "not paused"), ("release", "no messages are being held")],
)
def test_a_command_with_nothing_to_act_on_fails(cluster, command, message):
    with pytest.raises(ClusterError, match=message):
        getattr(cluster, command)("n1")


def test_targets(cluster):
    for targets, nodes in [
        (["east/r1"], ["n1"]),
        (["r2", "west"], ["n2", "n3"]),
        ([["n3, east", "n1"]], ["n3", "n1", "n2"]),
    ]:
        assert cluster.pause(*targets) == cluster.resume(*targets) == nodes
