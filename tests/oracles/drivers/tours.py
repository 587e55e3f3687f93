"""The judge of the tours. `make drivers` runs it; its name keeps it out of `make test`."""

import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import BatchStatement, BatchType

from ringlab import Cluster
from tests.support.processes import keyspace, until

KEYS, WIDTH = 100, 12_000

# How each is built, how it is run, and the protocol versions that it reports.
PROGRAMS = {
    "java": (
        "mvn --quiet --batch-mode dependency:copy-dependencies",
        "java -cp build/dependency/* Tour.java",
        ["5"],
    ),
    "go": ("go build -o build/tour .", "build/tour", []),
    "node": ("npm install --no-package-lock --no-audit --no-fund", "node tour.js", ["4"]),
}


@pytest.fixture
def cluster():
    with Cluster(nodes=5) as cluster:
        session = cluster.connect()
        session.execute(keyspace("tour", 3))
        session.execute("CREATE TABLE tour.items (k int PRIMARY KEY, tags list<text>)")
        session.execute("CREATE TABLE tour.wide (k int, c int, PRIMARY KEY (k, c))")
        session.execute("CREATE TABLE tour.visits (k int, stage text, PRIMARY KEY (k, stage))")
        fill(
            session,
            "INSERT INTO tour.items (k, tags) VALUES (?, ?)",
            [(k, ["a", f"{k}"]) for k in range(KEYS)],
        )
        fill(session, "INSERT INTO tour.wide (k, c) VALUES (0, ?)", [(c,) for c in range(WIDTH)])
        session.cluster.shutdown()
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())


def fill(session, cql, rows):
    insert = session.prepare(cql)
    for start in range(0, len(rows), 200):
        batch = BatchStatement(BatchType.UNLOGGED, consistency_level=ConsistencyLevel.ALL)
        for row in rows[start : start + 200]:
            batch.add(insert, row)
        session.execute(batch)


def tour(language, cluster):
    """The program's lines, by their first word."""
    folder, (build, run, _) = Path(__file__).parent / language, PROGRAMS[language]
    subprocess.run(build.split(), cwd=folder, check=True)
    contact, said = cluster.endpoints["n1"], defaultdict(list)
    command = [*run.split(), contact.address, str(contact.port), contact.member.datacenter]
    with subprocess.Popen(
        command, cwd=folder, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as program:
        try:
            for word, *rest in map(str.split, program.stdout):
                said[word].append(rest)
                if word == "waiting":
                    cluster.kill("n1")
                    program.stdin.write("\n")
                    program.stdin.close()
            assert program.wait() == 0
        finally:
            program.kill()
    return said


@pytest.mark.parametrize("language", PROGRAMS)
def test_the_tour(cluster, language):
    names = {endpoint.address: name for name, endpoint in cluster.endpoints.items()}
    replicas = [cluster.where("tour.items", key).replicas for key in range(KEYS)]
    said = tour(language, cluster)

    assert [version for (version,) in said["protocol"]] == PROGRAMS[language][2]
    assert {address for (address,) in said["node"]} == set(names)
    assert said["paged"] == [[str(sum(range(WIDTH))), "3"]]
    assert int(said["traced"][0][0]) > 0
    for word in ("read", "reread"):
        assert [(key, tags) for key, tags, _ in said[word]] == [(f"{k}", f"a,{k}") for k in range(KEYS)]
        assert [key for key, _, address in said[word] if names[address] not in replicas[int(key)]] == []
    assert {names[address] for *_, address in said["read"]} == set(names.values())
    assert {names[address] for *_, address in said["reread"]} == set(names.values()) - {"n1"}

    # A scan that asks the killed node times out, until gossip has convicted it.
    until(lambda: [each.name for each in cluster.status(node="n2") if not each.up] == ["n1"])
    session = cluster.connect(node="n2")
    visits = {(0, "batch"), (1, "batch"), *((key, "after") for key in range(KEYS))}
    assert until(lambda: set(session.execute("SELECT k, stage FROM tour.visits")) == visits)
