"""ccm's nodes as real processes. They take free ports, and not 9042."""

import re
import sys

import pytest

from ringlab.ccm.ccmlib.cluster_factory import ClusterFactory
from ringlab.ccm.ccmlib.node import NodeError
from ringlab.config import addresses
from ringlab.config.spec import ClusterSpec
from tests.support.processes import Shell


def free_ports():
    spec = ClusterSpec.build(nodes=3, num_tokens=1, port=0, addresses="loopbacks")
    first = addresses.assign(spec, spec.members)[0]
    return {"native_transport_port": first.port, "storage_port": first.storage_port}


def test_the_life_of_a_cluster(ccm, clusters):
    ports = free_ports()
    ccm("create test -n 2")
    ccm("updateconf", *(f"{key}: {port}" for key, port in ports.items()))
    ccm("start --wait-for-binary-proto --jvm_arg=-Xmx1g")
    assert ccm("liveset") == "127.0.0.1,127.0.0.2\n"
    assert re.search(
        r"(?m)^INFO  \[main\] [-\d]{10} [:,\d]{12} \S+:\d+ - Starting listening for CQL clients on "
        rf"/127.0.0.2:{ports['native_transport_port']} ",
        ccm("node2 showlog"),
    )

    ccm("add node3 -i 127.0.0.3 -b")
    cluster = ClusterFactory.load(clusters, "test")
    node1, node2, node3 = cluster.nodelist()
    mark = node1.mark_log()
    node2.stop(gently=False)
    cluster.start()
    assert node1.grep_log("127.0.0.2.* has restarted, now UP", from_mark=mark)
    node1.watch_log_for(f"Node /127.0.0.3:{ports['storage_port']} state jump to NORMAL", timeout=60)
    assert node3.grep_log("JOINING: Starting to bootstrap")
    assert ccm("node1 status").count("\nUN ") == 3
    cluster.wait_for_compactions(timeout=60)

    ccm("node3 decommission --force")
    assert node3.grep_log("DECOMMISSIONED") and node3.is_running() and not node3.is_live()
    node2.drain()
    assert node2.grep_log("Stop listening for CQL clients") and node2.grep_log("DRAINED")
    node1.watch_log_for_death([node2, node3], timeout=60)
    ccm("node2 stop")
    assert ccm("status").splitlines()[2:] == ["node1: UP", "node2: DOWN", "node3: DECOMMISSIONED"]
    ccm("node3 stop")
    with pytest.raises(NodeError, match="decommissioned"):
        node3.start()

    node2.clear()
    with pytest.raises(NodeError, match="already exists"):
        node2.start()
    assert ccm("checklogerror") == ""
    pid = node1.pid
    ccm("remove")
    assert pid and not node1.pid and list(clusters.iterdir()) == []


_SUITE = """
import subprocess, sys
from ccmlib.cluster import Cluster
subprocess.run(["ccm", "create", "temporary"], check=True)
cluster = Cluster(sys.argv[1], "kept").set_configuration_options({ports}).populate(1)
cluster.start()
print(cluster.nodes["node1"].status)
sys.exit(3)
"""


def test_exec_lends_the_names_and_stops_the_nodes_in_any_folder(clusters, tmp_path):
    shell, temporary = Shell(tmp_path), tmp_path / "temporary"
    temporary.mkdir()
    shell.environment["TMPDIR"] = str(temporary)
    suite = sys.executable, "-c", _SUITE.format(ports=free_ports()), str(clusters)
    assert shell.run("exec", "--ccm", "--", *suite) == (3, "Current cluster is now: temporary\nUP\n", "")
    assert ClusterFactory.load(clusters, "kept").nodes["node1"].status == "DOWN"
    assert [each.name for each in clusters.iterdir()] == ["kept"]
    assert list(temporary.iterdir()) == []
