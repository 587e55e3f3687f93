"""A folder from a later release is refused, and every byte of it is left as it was."""

import json
import sys

import pytest

from ringlab.cli import main
from ringlab.storage.files.header import FORMAT_VERSION, HEADER_SIZE, header
from ringlab.util.user_errors import ClusterError
from tests.stored.folders import CURRENT, copy, disk_of, files_in, simulated
from tests.support.deployment import free_port

COMMANDS = [
    *("up", "up --nodes 3", "down", "down --wipe", "status", "logs", "cqlsh", "env", "metrics", "ui"),
    *("kill n1", "stop n1", "start n1", "pause n1", "resume n1", "partition n1", "link n1 n2 --loss 5%"),
    *("clock n1 --skew 1s", "disk n1 --wipe", "advance 1s", "faults", "heal"),
    *("flush", "compact", "repair", "cleanup", "add", "decommission n1", "remove n1", "replace n1"),
    *("replicas both.kinds 1", "ring", "where both.kinds 1", "plan"),
    *("columns put a.b k c=v", "columns get a.b k", "columns remove a.b k", "columns export a.b"),
]
# The last is of a kind that only the later release knows.
FILES = "schema", "commitlog-*", "*.manifest", "*.db", "hints-*", "batchlog", "novelty"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RINGLAB_DIR", str(copied := copy(CURRENT, tmp_path)))
    return copied


@pytest.fixture
def refusal(folder, monkeypatch, capsys):
    def refusal(command):
        before = files_in(folder)
        monkeypatch.setattr(sys, "argv", ["ringlab", *command.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        assert exit.value.code == 1
        assert files_in(folder) == before
        return capsys.readouterr().err

    return refusal


def make_newer(data, pattern):
    """Returns the file's name. Beside it goes a draft, which this version's recovery would delete."""
    path = max(data.glob(pattern), default=data / pattern)
    content = path.read_bytes() if path.exists() else header(b"RNEW")
    path.write_bytes(header(content[:4], FORMAT_VERSION + 1) + content[HEADER_SIZE:])
    (data / f"{min(data.glob('*.db')).name}.tmp").write_bytes(b"draft")
    return path.name


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_refuses_a_newer_description(folder, refusal, command):
    path = folder / "cluster.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"format_version": manifest["format_version"] + 1, "spec": "new"}))
    assert "written by a newer ringlab" in refusal(command)


@pytest.mark.parametrize("pattern", FILES)
def test_a_node_refuses_any_newer_file_before_it_recovers(folder, pattern):
    name = make_newer(data := folder / "n1" / "data", pattern)
    with simulated(n1=files_in(data)) as cluster:
        with pytest.raises(ClusterError, match=f"{name} has format version {FORMAT_VERSION + 1}"):
            cluster.start("n1")
        disk = disk_of(cluster, "n1")
        assert {name: disk.read(name) for name in disk.names()} == files_in(data)


@pytest.mark.parametrize("command", ["up", "start n1", "down --wipe", "disk n2 --wipe"])
@pytest.mark.parametrize("pattern", FILES)
def test_nothing_starts_or_is_wiped_beside_a_newer_file(folder, refusal, pattern, command):
    name = make_newer(folder / "n2" / "data", pattern)
    assert f"{name} has format version {FORMAT_VERSION + 1}" in refusal(command)


@pytest.mark.parametrize("pattern", ["schema", "novelty"])
def test_a_keeper_refuses_a_newer_file(folder, refusal, pattern):
    path = folder / "cluster.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"kept": {"name": "n2", "listen": "127.0.0.1"}})
    )
    (folder / "secret").write_text("x" * 32)
    (folder / "secret").chmod(0o600)
    name = make_newer(folder / "n2" / "data", pattern)
    assert f"{name} has format version" in refusal(f"node --port {free_port()}")


@pytest.mark.parametrize("damage", [{"name": ".."}, {"name": "n2"}, {"tokens": [7, 7]}])
def test_a_description_with_impossible_nodes_is_refused(folder, refusal, damage):
    path = folder / "cluster.json"
    manifest = json.loads(path.read_text())
    manifest["membership"]["endpoints"][0]["member"] |= damage
    path.write_text(json.dumps(manifest))
    assert "cluster.json is damaged" in refusal("up")
