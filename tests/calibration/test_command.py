"""`ringlab calibrate`, with ringlab's own processes standing in for Cassandra."""

import signal
import socket
import threading
from dataclasses import replace
from datetime import date

import pytest
from typer.testing import CliRunner

import ringlab
from ringlab.calibration import calibration, measure
from ringlab.calibration.workloads import CalibrationWorkload, LoadStatement, reading, writing
from ringlab.cli.app import build
from ringlab.cluster.real.certificates import issue
from ringlab.host.tls import Tls
from ringlab.model.capacity.costs import Costs
from ringlab.util.user_errors import ClusterError, UsageError
from tests.support.processes import Shell, keyspace, until

QUICK = (writing("write"), replace(reading("read"), partitions=4))


class Guarded:
    """A lone node that takes TLS and a password, and has a user's keyspace."""

    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.session = cluster.connect()
        self.session.execute(keyspace("mine", 1))
        self.before = self.keyspaces()
        (password := folder / "password").touch(0o600)
        password.write_text(cluster.credentials.password)
        self.address = f"{cluster.contact_points[0]}:{cluster.port}"
        self.ca, self.login = ["--ca", str(cluster.tls.ca)], ["--password-file", str(password)]
        self.arguments = [self.address, *self.ca, *self.login]

    def keyspaces(self):
        return {row[0] for row in self.session.execute("SELECT keyspace_name FROM system_schema.keyspaces")}

    def is_as_it_was(self):
        return self.keyspaces() == self.before and not self.cluster.snapshots()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrate")
    issue(tls := Tls(folder / "tls"))
    with ringlab.Cluster(
        nodes=1, authentication=True, tls=tls.folder, settings={"auto_snapshot": True}
    ) as cluster:
        yield Guarded(cluster, folder)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command for one round of few workloads, however busy this machine is."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(calibration, "FITTED", QUICK)
    monkeypatch.setattr(measure, "is_steady", bool)
    monkeypatch.setattr(measure, "_BUSIEST_GENERATOR", 2)
    monkeypatch.setattr(measure, "_LEAST_QUEUEING", 0)
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(*arguments):
        command = ["calibrate", "--cores", "1", "--spell", "10ms", *arguments]
        return CliRunner().invoke(build("calibrate"), command, catch_exceptions=False).output

    return run


def test_it_writes_costs_that_a_simulation_reads_and_leaves_nothing_behind(node, run):
    days = {date.today()}
    output = run(*node.arguments)
    assert "in the new keyspace ringlab_calibrate_" in output
    assert "by the node's speed: message, counter, paxos, sstable, merged_row" in output
    costs = ringlab.Simulation(nodes=1, capacity={"costs": "costs.yaml"}).spec.capacity.costs
    assert costs.source.startswith("fitted to Cassandra 5.0")
    assert costs.source.endswith(
        tuple(f"on 1 core, {day}, with messages estimated" for day in days | {date.today()})
    )
    assert costs.request != Costs().request
    assert costs.message != Costs().message
    assert node.is_as_it_was()
    with pytest.raises(UsageError, match="must name a new file"):
        run(*node.arguments)


@pytest.mark.parametrize(
    ("module", "name", "value", "complaint"),
    [
        (measure, "_BUSIEST_GENERATOR", 0, "the load generator was the bottleneck"),
        (measure, "MOST_ROUNDS", 0, "not steady"),
        (
            calibration,
            "FITTED",
            [
                CalibrationWorkload(
                    "wrong",
                    [LoadStatement("SELECT * FROM {table} WHERE k = ? LIMIT ?", lambda key: (key, 0))],
                )
            ],
            "answered with an error.*LIMIT",
        ),
    ],
)
def test_a_failure_writes_no_costs_and_leaves_nothing_behind(
    node, run, tmp_path, monkeypatch, module, name, value, complaint
):
    monkeypatch.setattr(module, name, value)
    with pytest.raises(ClusterError, match=complaint):
        run(*node.arguments)
    assert not list(tmp_path.iterdir())
    assert node.is_as_it_was()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(node, tmp_path, how):
    with Shell(tmp_path).spawn("calibrate", "--cores", "1", *node.arguments) as process:
        try:
            until(lambda: node.keyspaces() != node.before)
        finally:
            process.send_signal(how)
        _, errors = process.communicate()
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert node.is_as_it_was()


def test_a_keyspace_that_exists_is_neither_used_nor_dropped(node, run, monkeypatch):
    monkeypatch.setattr(measure, "random_name", lambda: "mine")
    with pytest.raises(ClusterError, match="existing keyspace"):
        run(*node.arguments)
    assert node.is_as_it_was()


def test_it_names_what_it_lacks_to_get_in(node, run):
    with pytest.raises(UsageError, match="asks for a login"):
        run(node.address, *node.ca)
    with pytest.raises(ClusterError, match="password are incorrect"):
        run(*node.arguments, "--username", "nobody")
    with pytest.raises(ClusterError, match="give --ca"):
        run(node.address, *node.login)


def test_a_node_with_peers_is_refused(run):
    with ringlab.Cluster(nodes=2) as cluster, pytest.raises(UsageError, match="has 1 peer"):
        run(f"{cluster.contact_points[0]}:{cluster.port}")


def test_another_protocol_is_named(run):
    def answer():
        with server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            client.recv(1024)

    with socket.create_server(("127.0.0.1", 0)) as server:
        (thread := threading.Thread(target=answer)).start()
        with pytest.raises(ClusterError, match="does not speak CQL"):
            run(f"127.0.0.1:{server.getsockname()[1]}")
        thread.join()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["127.0.0.1:99999"], "write the node as HOST"),
        (["a b"], "write the node as HOST"),
        (["127.0.0.1:0", "--username", "ada"], "needs --password-file"),
        (["127.0.0.1:0", "--spell", "soon"], "is no duration"),
    ],
)
def test_wrong_usage_is_refused(run, arguments, complaint):
    with pytest.raises(UsageError, match=complaint):
        run(*arguments)
