"""Whatever befalls a cluster's folder, its nodes can be stopped, or stop by themselves."""

import json
import shutil
from contextlib import closing, suppress
from dataclasses import replace
from decimal import Decimal

import psutil
import pytest
from msgspec import structs

from ringlab import Cluster, ClusterError
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.host.faults.kinds import DiskFault, Faults
from tests.stored.folders import CURRENT, copy, files_in
from tests.support.processes import Shell, until

DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "not text": lambda path: path.write_bytes(b"\xff\xfe"),
    "another shape": lambda path: path.write_text('{"format_version": 1, "membership": []}'),
    "missing": lambda path: path.unlink(),
}


@pytest.fixture
def ringlab(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        yield shell


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("damage", ["cut short", "missing"])
def test_down_stops_nodes_in_order_without_a_manifest(ringlab, damage):
    with Cluster(nodes=2, port=0, directory=ringlab.state, detached=True) as cluster:
        cluster.pause("n2")
        DAMAGE[damage](ringlab.state / "cluster.json")
        assert "cluster.json is" in ringlab.refusal(1, "up")
        ringlab("down")
        for node in map(cluster.folder.node, ["n1", "n2"]):
            assert node.pid() is None and node.log.read_text().endswith("Stopped\n")
        ringlab("down", "--wipe")
    assert ringlab.left_nothing()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_wipe_needs_no_manifest(tmp_path, damage):
    folder = copy(CURRENT, tmp_path)
    DAMAGE[damage](folder / "cluster.json")
    Cluster.attach(folder).down(wipe=True)
    assert not folder.exists()


def test_the_files_of_another_program_are_not_wiped(tmp_path):
    (tmp_path / "n1").mkdir()
    for name in "cluster.json", "n1/pid", "n1/node.log":
        (tmp_path / name).write_text("mine")
    with pytest.raises(ClusterError, match="is damaged"):
        Cluster.attach(tmp_path).down(wipe=True)
    assert (tmp_path / "cluster.json").exists() and len(files_in(tmp_path / "n1")) == 2


@pytest.mark.parametrize(
    "token", [2**63 / 3, True, Decimal(7), object()], ids=["float", "bool", "decimal", "object"]
)
def test_a_token_that_could_not_be_read_back_is_not_written(tmp_path, token):
    folder = ClusterFolder(copy(CURRENT, tmp_path))
    before = folder.load()
    first, second = before.inventory.endpoints
    second = replace(second, member=replace(second.member, tokens=(token,)))
    with pytest.raises(ClusterError, match="left as it was"):
        folder.save(
            structs.replace(before, inventory=structs.replace(before.inventory, endpoints=(first, second)))
        )
    assert folder.load() == before


def test_a_fault_that_could_not_be_read_back_is_not_written(tmp_path):
    folder = ClusterFolder(copy(CURRENT, tmp_path))
    before = folder.load()
    with pytest.raises(ClusterError, match="left as it was"):
        folder.save(structs.replace(before, faults=Faults({1: DiskFault(("n1",), float("nan"))})))
    assert folder.load() == before


@pytest.mark.parametrize("token", [2**63 / 3, True, "7"])
def test_a_folder_opens_although_an_add_left_a_bad_token_in_it(tmp_path, token):
    folder = ClusterFolder(copy(CURRENT, tmp_path))
    before, path = folder.load().inventory, folder.path / "cluster.json"
    stored = json.loads(path.read_text())
    last = stored["membership"]["endpoints"][-1]
    stored["membership"]["endpoints"] += [
        last | {"member": last["member"] | {"name": "n3", "tokens": [token]}}
    ]
    del stored["membership"]["founders"]
    stored["membership"] |= {"joining": "n3", "names_used": 3}
    path.write_text(json.dumps(stored))
    assert (folder.load().inventory.founders, folder.load().inventory.dropped) == (before.founders, ["n3"])


def test_nodes_exit_when_their_folder_is_deleted_and_a_new_cluster_takes_its_place(ringlab):
    ringlab("up", "-n", "2", "--port", "0")
    ringlab("pause", "n2")
    old, port = ringlab.node_processes(), Cluster.attach(ringlab.state).port
    assert len(old) == 2
    shutil.rmtree(ringlab.state)
    with Cluster(nodes=2, port=port, directory=ringlab.state) as cluster:
        until(lambda: all(map(has_exited, old)))
        assert [node.up for node in cluster.status(node="n1")] == [True, True]


def test_a_node_exits_when_its_pid_file_is_replaced(ringlab):
    with Cluster(nodes=1, port=0, directory=ringlab.state) as cluster:
        node = psutil.Process(cluster.backend.incarnation("n1"))
        (other := ringlab.home / "other").touch()
        other.replace(cluster.folder.node("n1").pid_file)
        until(lambda: has_exited(node))
        assert "was deleted or moved" in cluster.logs()[-1]


def test_nothing_watches_a_node_that_has_resumed():
    def watchdogs():
        return [each for each in psutil.Process().children() if each not in before]

    with Cluster(nodes=1) as cluster:
        before = psutil.Process().children()
        cluster.pause("n1")
        assert len(watchdogs()) == 1
        cluster.resume("n1")
        until(lambda: not watchdogs())
