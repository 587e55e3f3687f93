"""What ccm's commands and ccmlib do before any node starts."""

from pathlib import Path

import pytest

from ringlab.ccm.ccmlib import common
from ringlab.ccm.ccmlib.cluster import Cluster
from ringlab.ccm.ccmlib.cluster_factory import ClusterFactory
from ringlab.ccm.ccmlib.node import TimeoutError, ToolError


def plans(clusters):
    return [node.plan() for node in ClusterFactory.load(clusters, "test").nodelist()]


def test_clusters_are_listed_switched_and_removed(ccm, clusters):
    assert ccm("create b -v 5.0.2 -n 1") == "Current cluster is now: b\n"
    assert ccm("create a --no-switch") == ""
    assert ccm("list") == "  a\n *b\n"
    assert ccm("status") == "Cluster: 'b'\n------------\nnode1: DOWN (Not initialized)\n"
    assert "       binary=('127.0.0.1', 9042)\n" in ccm("status -v")
    assert "exists" in ccm("create a", status=1)
    ccm("switch a")
    ccm("remove")
    assert "No currently active cluster" in ccm("status", status=1)
    ccm("remove b")
    assert list(clusters.iterdir()) == []


def test_one_datacenter_has_balanced_tokens(ccm, clusters):
    ccm("create test -n 3 -i 127.0.5.")
    assert [(plan.address, plan.location, plan.tokens) for plan in plans(clusters)] == [
        ("127.0.5.1", ("datacenter1", "rack1"), (-9223372036854775808,)),
        ("127.0.5.2", ("datacenter1", "rack1"), (-3074457345618258603,)),
        ("127.0.5.3", ("datacenter1", "rack1"), (3074457345618258602,)),
    ]


def test_several_datacenters_have_their_own_names_and_tokens(ccm, clusters):
    ccm("create test")
    ccm("populate -n 2:1")
    ccm("add node4 -i 127.0.0.4 --binary-itf 127.0.0.4:9999 -b -d dc3 -n -5")
    assert [(plan.location, plan.tokens, plan.port, plan.bootstraps) for plan in plans(clusters)] == [
        (("dc1", "r1"), (-(2**63),), 9042, False),
        (("dc1", "r1"), (0,), 9042, False),
        (("dc2", "r1"), (100 - 2**63,), 9042, False),
        (("dc3", "r1"), (-5,), 9999, True),
    ]


def test_vnodes_seeds_and_the_simple_snitch(ccm, clusters):
    ccm("create test -n 1 --vnodes")
    ccm("add node2 -i 127.0.0.2 -s -b -d dc1")
    described = {
        (plan.location[0], plan.tokens, plan.num_tokens, plan.bootstraps) for plan in plans(clusters)
    }
    assert described == {("datacenter1", (), 256, False)}


def test_a_nodes_settings_win_over_its_clusters(ccm, clusters, caplog):
    ccm("create test -n 2")
    ccm("updateconf --no-hh", "read_request_timeout_in_ms: 700", "concurrent_compactors:2")
    ccm("node2 updateconf -y", "hinted_handoff_enabled: true")
    assert [plan.settings for plan in plans(clusters)] == [
        {"read_request_timeout": "700ms", "hinted_handoff_enabled": hints} for hints in (False, True)
    ]
    assert caplog.messages == ["These have no effect on ringlab: concurrent_compactors."]


def test_an_edit_of_node_conf_is_honoured(ccm, clusters):
    ccm("create test -n 1")
    conf = clusters / "test/node1/node.conf"
    conf.write_text(conf.read_text().replace("9042", "9043"))
    assert plans(clusters)[0].port == 9043


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("stress write", "'stress'"),
        ("node1 scrub", "scrub"),
        ("node9 start", "Unknown node node9"),
        ("node1 stop", "node1 is not running"),
        ("node1 stop --hang-up", "--hang-up"),
        ("start --jvm_arg -Dcassandra.test.fail_writes_ks=a", "fail_writes_ks"),
        ("updateconf cdc_enabled:true", "cdc_enabled"),
        ("updateconf client_encryption_options.enabled:true", "client_encryption_options"),
        ("updateconf endpoint_snitch:Ec2Snitch", "Ec2Snitch"),
        ("updateconf nonsense", "nonsense"),
        ("updateconf -y {1:[2]}", "no such setting"),
        ("node1 nodetool getendpoints ks t it's", "No closing quotation"),
        ("add node1 -i 127.0.0.2", "already has a node named node1"),
        ("add ../up -i 127.0.0.2", "'../up'"),
        ("create ../up", "'../up'"),
        ("create other --install-dir=/opt", "--install-dir"),
        ("create other -v 2.2.19", "2.2.19"),
        ("create other -v git:trunk", "git:trunk"),
        ("create other -p RandomPartitioner", "partitioner"),
        ("create other -n 101", "101"),
        ("create other -n 1 -i 10.0.0.", "10.0.0.1"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(ccm, clusters, words, named):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in clusters.parent.rglob("*")}

    ccm("create test -n 1")
    before = files()
    assert named in ccm(words, status=1)
    assert files() == before


def test_an_older_version_is_told_which_one_answers(clusters, caplog):
    cluster = Cluster(clusters, "test", version="3.11.4")
    assert caplog.messages == ["Cassandra 3.11.4 was asked for, but ringlab answers as 5.0.0."]
    assert "4.1" <= cluster.version() < "10.0"
    with pytest.raises(AttributeError, match=r"does not support Cluster\.stress"):
        cluster.stress([])
    with pytest.raises(ToolError, match="not running"):
        cluster.populate(1).nodes["node1"].flush()


def test_a_real_ccms_clusters_are_left_alone(ccm, tmp_path, monkeypatch):
    for folder in tmp_path / ".ccm", tmp_path / "shared":
        (folder / "test").mkdir(parents=True)
        (folder / "test/cluster.conf").write_text("name: test")
        (folder / "CURRENT").write_text("test")
    before = set(tmp_path.rglob("*"))

    monkeypatch.setenv("CCM_CONFIG_DIR", str(tmp_path / ".ccm"))
    assert "belongs to the real ccm" in ccm("create mine", status=1)
    with pytest.raises(common.ArgumentError, match="belongs to the real ccm"):
        Cluster(tmp_path / ".ccm", "mine")

    shared = f"--config-dir={tmp_path / 'shared'}"
    assert ccm("list", shared) == ""
    for words in "remove", "remove test", "switch test", "create test":
        ccm(words, shared, status=1)
    with pytest.raises(common.LoadError):
        ClusterFactory.load(tmp_path / "shared", "test")
    ccm("create mine -n 1", shared)
    ccm("remove", shared)
    assert set(tmp_path.rglob("*")) == before
    assert (tmp_path / "shared/CURRENT").read_text() == "test"


def test_logs_are_searched_from_a_mark_and_by_whole_lines(clusters):
    [node] = Cluster(clusters, "test").populate(1).nodelist()
    log = Path(node.logfilename())
    log.parent.mkdir()
    log.write_text(early := "ERROR early\n")
    mark = node.mark_log()
    node.mark_log_for_errors()
    log.write_text(early + "WARN  mild\nERROR late\n  cause\nINFO  is 7\nINFO  unfinished")

    assert [line for line, _ in node.grep_log("ERROR", from_mark=mark)] == ["ERROR late\n"]
    assert node.grep_log_for_errors() == [["ERROR late", "  cause"]]
    assert node.watch_log_for(r"is (\d)")[1][1] == "7"
    assert [line for line, _ in node.watch_log_for(["late", "mild"])] == ["WARN  mild\n", "ERROR late\n"]
    with pytest.raises(TimeoutError, match=r"Missing: \['early', 'unfinished'\]"):
        node.watch_log_for(["early", "late", "unfinished"], from_mark=mark, timeout=0)
