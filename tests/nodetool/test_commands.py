"""What nodetool's commands do, and that their figures are the node's own."""

import json
import re
from dataclasses import replace

import pytest

from ringlab import Simulation
from ringlab.config import addresses
from ringlab.nodetool import nodetool
from ringlab.nodetool.invocation import shown_address
from ringlab.util.user_errors import ConnectionLost
from tests.support.simulated import held_by, launch


def run(cluster, line, node="n1"):
    stdout, stderr, status = nodetool(cluster, node, line.split())
    assert (status, stderr) == (0, ""), stdout
    return stdout


def states(cluster, node="n1"):
    return re.findall(r"^([UD][NLJM])  ", run(cluster, "status", node), re.M)


def fill(cluster, keys, value=0):
    for key in keys:
        cluster.execute(
            f"INSERT INTO t (k, c, v) VALUES ({key}, 0, {value})", node="n1", consistency="QUORUM"
        )


def stats(cluster, node="n1"):
    return json.loads(run(cluster, "tablestats -F json ks.t", node))["ks"]["tables"]["t"]


@pytest.fixture(scope="module")
def three():
    cluster = Simulation(nodes=3)
    cluster.disable("binary", "n2")
    cluster.kill("n3")
    return cluster


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("statusbinary", "running"),
        ("-h localhost -p 7199 -u admin -pw secret statusbinary", "running"),
        ("-h ::FFFF:127.0.0.1 statusbinary", "running"),
        ("-h n2 statusbinary", "not running"),
        ("statusbinary --host=127.0.0.2", "not running"),
        ("-h localhost -p 7200 statusbinary", "not running"),
    ],
)
def test_the_options_choose_the_node(three, line, answer):
    assert run(three, line, None) == f"{answer}\n"


@pytest.mark.parametrize("options", ["-h n3", "-h elsewhere", "-p 7400", "-h n2 -p 7100"])
def test_a_node_that_is_not_there_refuses_the_connection(three, options):
    stdout, stderr, status = nodetool(three, None, [*options.split(), "status"])
    assert (stdout, status) == ("", 1)
    assert re.fullmatch(
        r"nodetool: Failed to connect to '.+' - ConnectException: 'Connection refused'.\n", stderr
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("scrub", "ringlab does not support the command scrub"),
        ("repair -st 1 -et 2", "ringlab does not support the option -st"),
        ("removenode force", "ringlab does not support removenode force"),
        ("status a b", "Found unexpected parameters: [b]"),
        ("describering", "Required parameters are missing"),
        ("status -h", "Required values for option '-h' not provided"),
        ("-p x status", 'For input string: "x"'),
        ("tpstats -F xml", "json,yaml only"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(three, line, complaint):
    stdout, _, status = nodetool(three, None, line.split())
    assert status == 1
    assert complaint in stdout


def test_status_is_one_nodes_opinion():
    cluster = launch()
    fill(cluster, [1])
    cluster.flush()
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")  # This makes each node gossip its load.
    load = re.search(r"127.0.0.3 +(\d+) bytes", run(cluster, "status"))[1]
    assert int(load) == cluster.sstables(node="n3")[0].bytes
    cluster.partition("n3")
    cluster.sleep(40)
    assert (states(cluster), states(cluster, "n3")) == (["UN", "UN", "DN"], ["DN", "DN", "UN"])
    assert f"DN  127.0.0.3  {load} bytes" in run(cluster, "status")
    assert "UNREACHABLE: [127.0.0.3]" in run(cluster, "describecluster")


def test_a_drained_node_has_flushed_serves_nobody_and_is_healed_by_a_restart():
    cluster = launch()
    fill(cluster, [1])
    run(cluster, "drain", "n3")
    assert [each.partitions for each in cluster.sstables(node="n3")] == [1]
    assert states(cluster) == ["UN", "UN", "DN"]
    with pytest.raises(ConnectionLost):
        cluster.execute("SELECT * FROM t", node="n3")
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)", node="n1")
    cluster.sleep(5)
    assert "u" not in cluster.schema(["n3"]).keyspaces["ks"].tables
    assert [str(fault) for fault in cluster.faults()] == ["n3 is drained"]
    cluster.heal()
    assert (states(cluster), cluster.faults()) == (["UN"] * 3, [])
    assert len(held_by(cluster, "n3", "SELECT * FROM t")) == 1


def test_a_tables_figures_are_what_was_done_to_it():
    cluster = launch(replication=1, nodes=1)
    for keys in (range(10), range(5)):
        fill(cluster, keys)
        run(cluster, "flush ks t")
    cluster.execute("DELETE FROM t WHERE k = 1 AND c = 0")
    for key in (1, 7):
        cluster.execute(f"SELECT * FROM t WHERE k = {key}")
    expected = {
        "sstable_count": 2,
        "space_used_live": str(sum(each.bytes for each in cluster.sstables())),
        "number_of_partitions_estimate": 16,
        "memtable_cell_count": 1,
        "memtable_switch_count": 2,
        "local_read_count": 2,
        "local_write_count": 16,
        "average_live_cells_per_slice_last_five_minutes": 0.5,
        "maximum_tombstones_per_slice_last_five_minutes": 1,
    }
    assert {key: value for key, value in stats(cluster).items() if key in expected} == expected
    spread = {
        line.split()[0]: line.split() for line in run(cluster, "tablehistograms ks t").splitlines() if line
    }
    assert (spread["Min"][3], spread["Max"][3], spread["Max"][5]) == ("1.00", "2.00", "1")

    run(cluster, "snapshot -t before ks")
    assert stats(cluster)["space_used_by_snapshots_total"] == "0"
    held = sum(each.bytes for each in cluster.sstables())
    run(cluster, "compact")
    assert stats(cluster)["space_used_by_snapshots_total"] == str(held)
    assert re.search(rf"completed +1 *\ndata compacted +{held} ", run(cluster, "compactionstats"))


def test_a_compaction_is_seen_while_it_runs():
    cluster = launch(replication=1, nodes=1)
    fill(cluster, [1])
    cluster.flush()
    cluster.disk("n1", slow="1s")
    seen = []
    cluster.later(0.5, lambda: seen.append(run(cluster, "compactionstats")))
    cluster.later(0.5, lambda: seen.extend(cluster.execute("SELECT kind FROM system_views.sstable_tasks")))
    cluster.compact()
    assert re.search(r"pending tasks +1 .*Compaction +ks +t ", "".join(map(str, seen)), re.S)
    assert ("compaction",) in seen
    assert re.search(r"pending tasks +0", run(cluster, "compactionstats"))


def test_a_stream_is_seen_at_both_ends():
    cluster = launch(replication=2, nodes=2)
    fill(cluster, [1])
    cluster.link("n1", "n2", kind="stream", delay="1s")
    seen = []
    for tenths in range(5, 60, 5):
        cluster.later(tenths / 10, lambda: seen.extend(run(cluster, "netstats", n) for n in cluster.nodes))
    run(cluster, "rebuild", "n2")
    assert re.search(r"Rebuild \S+\n    /127.0.0.2\n +Sending 1 files", "".join(seen))
    assert re.search(r"Rebuild \S+\n    /127.0.0.1\n +Receiving 1 files", "".join(seen))
    assert "Not sending any streams." in run(cluster, "netstats", "n2")


def test_dropped_messages_and_mismatches_are_counted():
    cluster = launch()
    cluster.link("n1", "n3", kind="mutation", delay="3s")
    fill(cluster, [1])
    cluster.sleep(4)
    assert json.loads(run(cluster, "tpstats -F json", "n3"))["DroppedMessage"]["MUTATION_REQ"] == 1
    cluster.execute("SELECT * FROM t WHERE k = 1", node="n1", consistency="ALL")
    assert "Mismatch (Blocking): 1\n" in run(cluster, "netstats")


def test_the_ring_is_changed():
    cluster = launch(replication=2, nodes=4, num_tokens=1)
    fill(cluster, range(8))
    run(cluster, "move -- -5", "n2")
    assert cluster.membership.by_name["n2"].member.tokens == (-5,)
    run(cluster, "decommission", "n4")
    cluster.stop("n3")
    run(cluster, f"removenode {cluster.endpoints['n3'].host_id}")
    run(cluster, "cleanup")
    assert states(cluster) == ["UN", "UN"]
    assert len(held_by(cluster, "n1", "SELECT * FROM t")) == 8


@pytest.mark.parametrize(
    ("hosts", "shown"),
    [
        (["172.17.0.2", "172.17.0.3"], ["172.17.0.2", "172.17.0.3"]),
        (["172.17.0.2", "172.17.0.2"], ["127.0.1.1", "127.0.1.2"]),
        (["n1", "n2"], ["127.0.1.1", "127.0.1.2"]),
    ],
)
def test_a_deployed_node_is_shown_at_an_address_that_is_its_alone(three, hosts, shown):
    ring = [
        replace(addresses.endpoint(each.member, 0, 0, shared=True), internal_host=host, keeper_port=7042)
        for each, host in zip(three.endpoints.values(), hosts, strict=False)
    ]
    assert [shown_address(each, ring) for each in ring] == shown
