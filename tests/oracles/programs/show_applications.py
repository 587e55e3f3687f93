"""Programs that were written for Cassandra's container. `make programs` runs them."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from cassandra import Unauthorized
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster as Driver
from cassandra.cluster import NoHostAvailable

from ringlab import Cluster
from tests.support.processes import Shell, keyspace

HERE = Path(__file__).parent
FETCH = "mvn --quiet --batch-mode dependency:copy-dependencies"


def lines_of(folder, *commands):
    for command in commands:
        done = subprocess.run(command.split(), cwd=HERE / folder, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def cluster():
    with Cluster(nodes=1, strict=True) as cluster:
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())


def test_spring_data(cluster):
    contact = f"--spring.cassandra.contact-points=127.0.0.1:{cluster.port}"
    cluster.connect().execute(keyspace("shop", 1))
    assert lines_of(
        "spring",
        f"{FETCH} compile",
        f"java -cp build/classes:build/dependency/* shop.Shop {contact}",
    ) == [
        "saved Fruit[name=plum, colour=blue, origin=Origin[country=Serbia, altitude=300], tags=[sweet], "
        "version=0]",
        "stale save refused",
        "indexed 1 0",
        "page 10",
        "page 10",
        "last page 5",
        "counted 5",
        "truncated 0",
    ]


def test_janusgraph(cluster):
    printed = lines_of("janusgraph", FETCH, f"java -cp build/dependency/* Orchard.java {cluster.port}")
    assert printed[-2:] == ["[pear, plum]", "2"]


def test_zipkin():
    with Cluster(nodes=1, strict=True, settings={"sasi_indexes_enabled": True}) as cluster:
        printed = lines_of("zipkin", FETCH, f"java -cp build/dependency/* Traces.java {cluster.port}")
    assert printed == ["[shop]", "2", "{fruit=pear}"]


def test_the_node_driver_with_datacenter1(cluster):
    install = "npm install --no-package-lock --no-audit --no-fund"
    [printed] = lines_of("node", install, f"node shop.js {cluster.port}")
    assert printed == '{"name":"plum","look":null,"tags":["sweet"]}'


def test_init_scripts_that_create_roles(tmp_path):
    settings = "authenticator: PasswordAuthenticator\nauthorizer: CassandraAuthorizer\n"
    (tmp_path / "cassandra.yaml").write_text(settings)
    with closing(Shell(tmp_path)) as ringlab:
        ringlab("up", "-n", "1", "--port", "0", "--cassandra-yaml", "cassandra.yaml", "--init", HERE / "init")
        port = Cluster.attach(ringlab.state).port

        def driver(*login):
            return Driver(port=port, auth_provider=PlainTextAuthProvider(*login))

        with driver("clerk", "till") as clerk:
            session = clerk.connect("shop")
            assert session.execute("SELECT name FROM fruit").all() == [("plum",)]
            with pytest.raises(Unauthorized, match="no MODIFY permission"):
                session.execute("TRUNCATE fruit")
        with driver("cassandra", "cassandra") as superuser:
            assert len(superuser.connect().execute("LIST USERS").all()) == 3
        with driver("clerk", "wrong") as stranger, pytest.raises(NoHostAvailable, match="incorrect"):
            stranger.connect()
