"""The fault commands as they are typed, against real processes."""

import json
import shlex
import sys
from queue import SimpleQueue

import pytest

from ringlab.cli import main
from tests.support.faults import open_lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab("processes", tmp_path_factory.mktemp("commands"), nodes=2) as lab:
        yield lab


@pytest.fixture
def ringlab(lab, monkeypatch, capsys):
    monkeypatch.setenv("RINGLAB_DIR", str(lab.cluster.folder.path))

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["ringlab", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        output, errors = capsys.readouterr()
        assert (ending.value.code, output if status else errors) == (status, "")
        return (errors if status else output).splitlines()

    yield run
    lab.cluster.heal()


def test_faults_are_listed_and_healed(ringlab):
    for line in (
        "link n1 n2 --kind mutation,hint --kind read --delay '90% 1ms + 10% exp(1s)' --loss 30% --next 5",
        "link n2 client --hold",
        "clock n2 --skew -90s --drift 0.01",
        "disk datacenter1 --slow 1.5s --full",
        "partition n1 --one-way",
        "pause n2",
    ):
        ringlab(line)
    assert ringlab("faults") == [
        "ID  FAULT",
        "n2  n2 is paused",
        "1   link n1 -> n2: loss 30%, delay 90% 1ms + 10% exp(1s) (the next 5 mutation/hint/read)",
        "2   link n2 -> client: hold",
        "3   clock n2: skew -1m30s, drift 1%",
        "4   disk n1,n2: slow by 1.5s, full",
        "5   partition n1 -/-> the rest",
    ]
    assert ringlab("link n2 client --release") == ["Healed: link n2 -> client: hold"]
    assert len(ringlab("heal n2 1 3 4")) == 4
    assert json.loads(*ringlab("faults --json"))["faults"] == [
        {"id": "5", "kind": "partition", "description": "partition n1 -/-> the rest"}
    ]
    ringlab("heal")
    assert ringlab("heal") == ["No fault was active."]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("kill n9", "no node, rack or datacenter named 'n9'"),
        ("link n1 n2", "say what happens to the messages"),
        ("link n1 n2 --delay soon", "delay: 'soon' is no duration"),
        ("link n1 n2 --loss 1 --next 0", "next: must be from 1 to"),
        ("link n1 n2 --release --next 0", "--release takes no other option"),
        ("disk n1 --table ks", "--table goes with --corrupt"),
        ("disk n1 --corrupt --table nowhere", "nowhere"),
        ("advance -1d", "the duration -1d must not be negative"),
        ("heal 99", "there is no fault '99'"),
        ("status --node all", "all is 2 nodes; name one"),
        ("replicas ks.t 'one\ntwo'", r"one\ntwo"),
    ],
)
def test_a_bad_argument_gets_one_line(ringlab, line, words):
    [message] = ringlab(line, status=2)
    assert message.startswith("ringlab: ") and words in message


def test_truthy_options_are_refused_and_leave_the_cluster_readable(lab, ringlab):
    with pytest.raises(ValueError, match="both_ways: expected True or False"):
        lab.cluster.link("n1", "n2", hold=True, both_ways="no")
    lab.cluster.link("n1", "n2", hold=True, both_ways=True)
    assert ringlab("faults")[1].endswith("link n1 <-> n2: hold")


def test_replicas(lab, ringlab):
    lab.execute("CREATE TABLE ks.notes (k int, c timestamp, v text, PRIMARY KEY (k, c))")
    insert = "INSERT INTO ks.notes (k, c, v) VALUES (-1, 0, '{}') USING TTL 86400".format
    lab.until(lambda: lab.outcome(insert("long " * 99), "ALL") == "ok")
    ringlab("partition n1 n2")
    lab.execute(insert("\x1b[2J[bold]"))
    ringlab("advance 36500d")
    lines = ringlab("replicas ks.notes -1")
    assert all(line.isprintable() and len(line) <= 100 for line in lines)
    assert lines[2:4] == ["c='1970-01-01 00:00:00.000000+0000'", "  (row marker): newer timestamp"]
    assert lines[7].split()[:3] == ["wins", "n1", r"'\x1b[2J[bold]'"]
    assert lines[-1] == "The replicas differ."
    versions = json.loads(*ringlab("replicas ks.notes -1 --json"))["items"][1]["versions"]
    assert (versions[1]["value"], versions[1]["state"]) == (repr("long " * 99), "expired")
    ringlab("pause n2")
    assert ringlab("replicas ks.notes 2")[-2:] == [
        "Not read: n2 is paused.",
        "The replicas that were read hold nothing.",
    ]


def test_drivers_hear_that_a_node_is_down_and_up(lab, ringlab):
    driver, heard = lab.session("n1").cluster, SimpleQueue()
    listener = driver.connection_factory(driver.metadata.get_host("127.0.0.1", lab.cluster.port).endpoint)
    listener.register_watcher("STATUS_CHANGE", lambda event: heard.put(event["change_type"]))
    assert ringlab("kill n2") == ["Killed n2."]
    assert [line.split()[1] for line in ringlab("status --node n1")[1:]] == ["up", "up"]
    assert ringlab("heal") == ["Healed: n2 is down"]
    assert [heard.get(timeout=30), heard.get(timeout=30)] == ["DOWN", "UP"]  # A new life implies a death.
    listener.close()


def test_maintenance_and_changes_of_topology_say_what_they_did(ringlab):
    assert ringlab("flush ks --node n2") == ["Flushed n2."]
    assert json.loads(*ringlab("repair ks --json"))["corrupt_blocks"] == 0
    [added] = ringlab("add --rack spare --token 1 --token -2")
    assert added.startswith("n3 has joined. Partitions streamed: ")
    assert ringlab("status")[3].split()[4:6] == ["spare", "2"]
    assert json.loads(*ringlab("decommission n3 --force --json"))["left"] == "n3"
