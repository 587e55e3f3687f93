"""Every folder that a release wrote opens in this one, with nothing lost."""

import json
import time

import pytest
from cassandra import ConsistencyLevel

import ringlab
from ringlab.storage.files.header import FORMAT_VERSION
from tests.stored import contents
from tests.stored.folders import CURRENT, FOLDERS, copy, disk_of, files_in
from tests.stored.write import statement

# The nodes were killed, and only a clean stop leaves the file `counter-id`.
KINDS = "schema", "ring", "commitlog-*", "*.manifest", "*.db", "hints-*", "batchlog"


def test_this_version_has_a_folder_with_every_kind_of_file():
    assert CURRENT.is_dir(), "run `python -m tests.stored.write`, and keep the older folders"
    assert [kind for kind in KINDS if not any(CURRENT.glob(f"*/data/{kind}"))] == []
    assert (CURRENT / "n1/data/schema").read_bytes()[4:6] == FORMAT_VERSION.to_bytes(2)
    assert not [name for name, content in files_in(CURRENT).items() if b"tests/stored" in content]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_real_nodes_open_it_and_serve_every_value(folder, tmp_path):
    with ringlab.Cluster(directory=copy(folder, tmp_path), port=0) as cluster:

        def ask(cql, level=ConsistencyLevel.ONE):
            return [tuple(row) for row in session.execute(statement(cql, level))]

        session = cluster.connect(node="n1")
        [fault] = cluster.faults()
        assert fault.kind == "link" and "1ms" in fault.description
        assert cluster.settle()
        assert ask("SELECT v FROM single.notes WHERE k IN (2, 4)") == [("logged",), ("logged too",)]
        assert ask("SELECT v FROM single.notes WHERE k IN (1, 100)") == []
        assert ask("SELECT v FROM single.notes WHERE k = 1", ConsistencyLevel.SERIAL) == [("proposed",)]

        for node, other in ("n2", "n1"), ("n1", "n2"):  # Alone, so that neither mends the other.
            cluster.disconnect()
            cluster.stop(other)
            session = cluster.connect(node=node)
            for cql, rows in contents.answers(int(folder.name.removeprefix("format-"))):
                assert ask(cql) == rows, f"{node}: {cql}"
            [(left,)] = ask("SELECT ttl(t) FROM both.kinds WHERE k = 2")
            assert time.time() + left == pytest.approx(
                contents.WRITTEN.timestamp() + contents.LASTING, abs=600
            )
            cluster.start(other)

        ask("UPDATE both.counts SET n = n + 1 WHERE k = 1", ConsistencyLevel.ALL)
        cluster.flush()
        cluster.compact()
        assert ask("SELECT n FROM both.counts", ConsistencyLevel.ALL) == [(14,)]
        assert not [line for line in cluster.logs("all") if " ERROR " in line]


def test_a_node_of_format_1_that_an_insert_under_a_vector_index_stopped_for_good_opens_with_that_row():
    cluster = ringlab.Simulation(nodes=1)
    cluster.down(wipe=True)
    for name, content in files_in(CURRENT.with_name("unapplied-write")).items():
        disk_of(cluster, "n1").append(name, content)
    cluster.up()
    assert cluster.execute("SELECT id, look FROM ks.pics WHERE tag = 'plum'") == [(1, [1.0, 0.5])]


@pytest.mark.parametrize(
    ("change", "remaining"),
    [
        ({"joining": "n2"}, ["n1"]),
        ({"leaving": "n2", "streamed": True}, ["n1"]),
        ({"leaving": "n2"}, ["n1", "n2"]),
    ],
)
def test_a_change_that_format_2_left_unfinished_is_undone_unless_reads_had_moved(change, remaining, tmp_path):
    folder = copy(CURRENT.with_name("format-2"), tmp_path)
    stored = json.loads((folder / "cluster.json").read_text())
    stored["membership"] |= change
    (folder / "cluster.json").write_text(json.dumps(stored))
    with ringlab.Cluster(directory=folder, port=0) as cluster:
        assert [(node.name, node.status) for node in cluster.status(node="n1")] == [
            (name, "normal") for name in remaining
        ]
        assert (folder / "n2").exists() == ("n2" in remaining)


def test_a_description_without_datacenters_still_starts_a_cluster_that_was_stored_in_dc1(tmp_path):
    folder = copy(FOLDERS[0], tmp_path)
    stored = json.loads((folder / "cluster.json").read_text())["spec"]
    tokens = {member["name"]: member["tokens"] for member in stored["members"]}
    with pytest.raises(ringlab.ClusterError, match="other nodes"):
        ringlab.Cluster(directory=folder, datacenters={"datacenter1": {"rack1": 2}}, tokens=tokens).up()
    with ringlab.Cluster(directory=folder, nodes=2, tokens=tokens, port=0) as cluster:
        assert cluster.connect().execute("SELECT data_center FROM system.local").one() == ("dc1",)
