"""Compose's very commands, and nodes on several machines, with a driver outside them. `make test-deployment`.

Needs root, iproute2, util-linux, docker-compose 2 or later, and a Python that any user may run: IMAGE_PYTHON.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cluster.deploy.namespaces import Engine, Network, sh
from tests.support.paths import ROOT
from tests.support.processes import until

# What an application on the host does, knowing only what `ringlab env` tells it.
CLIENT = """
import json, ssl, sys
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster
env = json.loads(sys.argv[1])
ca = env.get("RINGLAB_CA_FILE")
cluster = Cluster(
    env["RINGLAB_CONTACT_POINTS"].split(",")[:1], int(env["RINGLAB_PORT"]), protocol_version=5,
    auth_provider=PlainTextAuthProvider(env["RINGLAB_USERNAME"], env["RINGLAB_PASSWORD"]),
    ssl_context=ca and ssl.create_default_context(cafile=ca),
)
session = cluster.connect(wait_for_all_pools=True)
for host in cluster.metadata.all_hosts():
    local = session.execute("SELECT host_id FROM system.local", host=host).one()
    print(host.endpoint, local.host_id == host.host_id)
"""
SCHEMA = (
    "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};"
    "CREATE TABLE shop.stock (item int PRIMARY KEY);"
)


@pytest.fixture(scope="module")
def image():
    """The Dockerfile's install, from no more than its build context."""
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (source := folder / "source").mkdir()
        for kept in re.findall(r"^!(.+)", (ROOT / "deploy/Dockerfile.dockerignore").read_text(), re.M):
            (shutil.copytree if (ROOT / kept).is_dir() else shutil.copy)(ROOT / kept, source / kept)
        install = re.search(r"^RUN (python -m venv .*)", dockerfile, re.M)[1]
        install = install.replace("/opt/ringlab", f"{folder}/ringlab").replace(" /source", f" {source}")
        sh("sh", "-c", install.replace("python", os.environ.get("IMAGE_PYTHON", "/usr/bin/python3"), 1))
        yield SimpleNamespace(
            user=int(re.search(r"^USER (\d+)", dockerfile, re.M)[1]),
            environment={"PATH": f"{folder}/ringlab/bin:/usr/bin:/bin"},
            bin=folder / "ringlab/bin",
        )


@pytest.fixture
def network():
    with closing(Network()) as network:
        yield network


class Host:
    def __init__(self, network, image, home):
        self._network, self._bin, self.home = network, image.bin, home

    def __call__(self, *arguments):
        return sh(*self._network.inside("host", self._bin / "ringlab", *arguments), cwd=self.home)

    def states(self):
        return {node["name"]: node["state"] for node in json.loads(self("status", "--json"))["nodes"]}

    def cql(self, node, level, cql):
        command = [self._bin / "ringlab", "cqlsh", "--node", node, "-e", f"CONSISTENCY {level}; {cql}"]
        done = subprocess.run(
            self._network.inside("host", *command), cwd=self.home, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    def coordinators(self):
        """Each place that the driver dials, if the node there is the one that it expects."""
        lines = sh(*self._network.inside("host", self._bin / "python", "-c", CLIENT, self("env", "--json")))
        return sorted(line.removesuffix(" True") for line in lines.splitlines())


@pytest.fixture
def host(network, image, tmp_path):
    return Host(network, image, tmp_path)


def composed(host, network, image, description):
    (host.home / "cluster.yaml").write_text(description)
    attach = host("compose").splitlines()[-1].split()[1:]
    engine = Engine(network, host.home / "deploy/compose.yaml", image, host.home)
    engine.up()
    host(*attach)
    return engine


def test_compose(host, network, image):
    engine = composed(host, network, image, "name: 'a $HOME'\ndatacenters: {dc1: {a: 1, b: 1, c: 1}}\n")
    assert host.coordinators() == [f"127.0.0.{number}:9042" for number in (1, 2, 3)]
    assert "a $HOME" in host.cql("n1", "ONE", SCHEMA + "SELECT cluster_name FROM system.local")

    host("kill", "n2")
    host("pause", "n3")
    assert host.states() == {"n1": "up", "n2": "down", "n3": "paused"}
    assert not engine.is_healthy("n2")
    host("heal")
    host("partition", "n3")
    assert "rror" not in host.cql("n1", "QUORUM", "INSERT INTO shop.stock (item) VALUES (7)")
    assert "(0 rows)" in host.cql("n3", "ONE", "SELECT * FROM shop.stock")

    engine.kill("n3")  # The volume and the partition outlast the container.
    until(lambda: host.states()["n3"] == "down")
    engine.up("n3")
    assert "partition" in host("faults")
    host("heal")
    until(lambda: "(1 rows)" in host.cql("n3", "ALL", "SELECT * FROM shop.stock"))
    host("repair")
    assert "The replicas agree" in host("replicas", "shop.stock", "7")
    assert host("logs", "n3").count("Serving clients") == 2
    assert 'ringlab_up{node="n3"} 1.0' in host("metrics")
    assert engine.execute("n2", "ringlab", "status").stdout.count(" up ") == 3
    host("decommission", "n3", "--force")
    assert host.coordinators() == ["127.0.0.1:9042", "127.0.0.2:9042"]


def test_compose_with_one_address_and_tls(host, network, image):
    host("certs", "certs")
    composed(host, network, image, "nodes: 2\naddresses: ports\ntls: certs\n")
    assert host.coordinators() == ["127.0.0.1:9042", "127.0.0.1:9043"]
    host("kill", "n1")
    assert host.states() == {"n1": "down", "n2": "up"}


def test_three_machines_and_a_pulled_cable(host, network, image):
    def boot(name, *flags):
        address = network.plug(name)
        variables = os.environ | {"RINGLAB_DIR": name}
        network.spawn(
            name, image.bin / "ringlab", "node", "--address", address, *flags, cwd=host.home, env=variables
        )
        health = network.inside("host", image.bin / "ringlab", "health", address)
        until(lambda: subprocess.run(health, capture_output=True).returncode == 0)

    boot("first")
    host("attach", "192.0.2.1", "--secret-file", "first/secret")
    host.cql("n1", "ONE", SCHEMA + "INSERT INTO shop.stock (item) VALUES (7)")
    boot("second", "--seeds", "192.0.2.1", "--secret-file", "first/secret")
    boot("third", "--seeds", "192.0.2.2", "--secret-file", "first/secret")
    assert host.coordinators() == [f"192.0.2.{number}:9042" for number in (1, 2, 3)]
    assert "(1 rows)" in host.cql("n3", "ONE", "SELECT * FROM shop.stock")

    network.ip("host", "link set first nomaster")
    assert host.states() == {"n1": "down", "n2": "up", "n3": "up"}
    host("clock", "n1", "--skew", "1h")
    network.ip("host", "link set first master bridge0")
    until(lambda: json.loads((host.home / "first/cluster.json").read_text())["faults"]["active"])
    until(lambda: "(1 rows)" in host.cql("n1", "ALL", "SELECT * FROM shop.stock"))
