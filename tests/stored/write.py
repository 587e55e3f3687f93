"""Write the folder of a new format version: `python -m tests.stored.write`. Older ones stay as they are."""

import subprocess
import sys
import time
from os import environ
from pathlib import Path

from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement
from msgspec.structs import replace

import ringlab
from ringlab.storage.files.header import FORMAT_VERSION
from tests.stored import contents

# Nothing that is cut short may time out and be finished while the folder is written.
CLUSTER = """\
name: stored
nodes: 2
num_tokens: 1
tokens: {n1: [-9000000000000000000], n2: [0]}
settings: {commitlog_sync: batch, write_request_timeout: 3s}
"""


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def statement(cql, level=ConsistencyLevel.ALL):
    return SimpleStatement(cql, consistency_level=level)


def fill(cluster):
    def holds(node, pattern, text):
        return any(text in file.read_bytes() for file in cluster.folder.node(node).data.glob(pattern))

    cluster.clock("all", skew=contents.WRITTEN.timestamp() - time.time())
    standing = cluster.link("n1", "n2", kind="read", delay="1ms", next=1_000)
    sessions = [cluster.connect(node=node) for node in cluster.nodes]
    for session in sessions:
        session.use_client_timestamp = False
    for stage in contents.SCHEMA + contents.FIRST, contents.SECOND, contents.THIRD:
        cluster.flush()
        for number, cql in enumerate(stage):
            sessions[number % 2].execute(statement(cql))
    for key in 1, 2, 4:
        assert list(cluster.where("single.notes", key).replicas) == ["n2"]

    n1 = sessions[0]
    n1.execute(statement("SELECT * FROM single.notes WHERE k = 1"))  # The standing fault counts this.
    cluster.link("n1", "n2", kind="mutation,hint", loss="100%")
    n1.execute(statement(contents.HINTED, ConsistencyLevel.ONE))
    wait_for(lambda: holds("n1", "hints-*", b"hinted"))
    n1.execute_async(statement(contents.LOGGED))
    wait_for(lambda: holds("n2", "batchlog", b"logged too"))
    cluster.link("n2", "n1", kind="paxos", delay="500ms")  # Time to die between the proposal and the commit.
    n1.execute_async(statement(contents.PROPOSED))
    wait_for(lambda: holds("n2", "commitlog-*", b"proposed"))
    cluster.kill("all")
    cluster.disconnect()
    assert not holds("n1", "hints-*", b"logged")
    cluster.heal(
        *(fault.id for fault in cluster.faults() if fault.kind != "down" and fault.id != standing.id)
    )


def main():
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    (description := folder / "cluster.yaml").write_text(CLUSTER)
    command = [sys.executable, "-m", "ringlab", "up", "--file", description, "--port", "0"]
    subprocess.run(command, env=environ | {"RINGLAB_DIR": str(folder)}, check=True)
    description.unlink()
    cluster = ringlab.Cluster.attach(folder)
    try:
        fill(cluster)
    finally:
        cluster.down()
    cluster.folder.save(replace(cluster.folder.load(), secret="0" * 32))  # Each start makes a new one.


if __name__ == "__main__":
    main()
