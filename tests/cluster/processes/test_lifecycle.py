"""Starting and ending clusters from the command line, and all that can go wrong with it."""

import re
import signal
import socket
import subprocess
import sys

import pytest

from ringlab import Cluster
from tests.support.processes import keyspace, until

UP = ("up", "--port", "0", "-n", "1")


def test_up_kill_stop_start_down(ringlab):
    def states():
        return [(node["up"], node["pid"] is not None) for node in ringlab.json("status")["nodes"]]

    nodes = ringlab.json("up", "--port", "0")["nodes"]
    assert [node["name"] for node in nodes] == ["n1", "n2", "n3"]
    assert set(nodes[0]) >= {"name", "address", "port", "pid", "datacenter", "rack", "up", "tokens", "owns"}
    assert {node["pid"] for node in nodes} == {process.pid for process in ringlab.node_processes()}
    assert sum(node["owns"] for node in nodes) == pytest.approx(1)

    ringlab("kill", "n1")
    ringlab("stop", "n2")
    assert states() == [(False, False), (False, False), (True, True)]
    assert "n1 is not running" in ringlab.refusal(1, "kill", "n1")
    assert "`ringlab start n1 n2`" in ringlab.refusal(1, "up", "--port", "0")
    ringlab("start", "n1", "n2")
    assert states() == [(True, True)] * 3

    ringlab("down")
    assert not ringlab.node_processes()
    assert states() == [(False, False)] * 3
    log = ringlab.json("logs")["lines"]
    assert sum("Serving clients" in line for line in log) == 5
    assert all(re.match(r"\S+ \S+ n\d INFO ", line) for line in log), log
    assert ringlab("logs", "n2", "-n", "1").endswith(" n2 INFO Stopped\n")
    ringlab("down", "--wipe")
    assert ringlab.left_nothing()


def test_with_no_cluster(ringlab):
    assert "start one with `ringlab up`" in ringlab.refusal(1, "status")
    assert "no cluster" in ringlab("down")
    assert ringlab.left_nothing()


def test_a_taken_port(ringlab):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = str(squatter.getsockname()[1])
        assert f"port {port} on 127.0.0.1 is taken" in ringlab.refusal(1, "up", "-n", "2", "--port", port)
    assert ringlab.left_nothing()


def test_of_two_ups_at_once_one_wins(ringlab):
    racers = [ringlab.spawn(*UP) for _ in range(2)]
    complaints = sorted(racer.communicate()[1] for racer in racers)
    assert sorted(racer.returncode for racer in racers) == [0, 1]
    assert complaints[0] == ""
    assert re.fullmatch("ringlab: a cluster is already running .*\n", complaints[1])
    assert len(ringlab.node_processes()) == 1


def test_ctrl_c_during_up(ringlab):
    up = ringlab.spawn("up", "--port", "0")
    pid_file = ringlab.state / "n3" / "pid"
    until(lambda: pid_file.exists() and pid_file.read_text())
    up.send_signal(signal.SIGINT)
    assert up.communicate() == ("", "ringlab: interrupted; no node was left running\n")
    assert up.returncode == 130
    assert ringlab.left_nothing()


def test_a_stale_pid_is_never_signalled(ringlab):
    ringlab(*UP)
    ringlab("kill", "n1")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        (ringlab.state / "n1" / "pid").write_text(str(stranger.pid))
        assert "n1 is not running" in ringlab.refusal(1, "kill", "n1")
        ringlab("down")
        ringlab("up")
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name: x\nnum_token: 4\n", r"cluster\.yaml.*2.*num_token\b.*num_tokens"),
        ("nodes: [\n", r"cluster\.yaml"),
        ("nodes: 101\nnum_tokens: 1\n", "the limit is 100"),
    ],
)
def test_a_bad_file(ringlab, text, words):
    (ringlab.home / "cluster.yaml").write_text(text)
    assert re.search(words, ringlab.refusal(2, "up", "--port", "0"))
    assert ringlab.left_nothing()


def test_up_says_where_the_password_is(ringlab):
    (ringlab.home / "cluster.yaml").write_text("authentication: true\n")
    assert "`ringlab env`" in ringlab(*UP)
    assert ringlab("down").endswith(f"stays in {ringlab.state}.\n")


def test_up_and_down_import_nothing_that_only_nodes_and_other_commands_need(ringlab):
    script = "import sys; from ringlab.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    for arguments in UP, ("down", "--wipe"):
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments],
            cwd=ringlab.home,
            env=ringlab.environment,
            capture_output=True,
            text=True,
            check=True,
        )
        assert {"grpc", "google.protobuf", "rich", "ringlab.model.schema.tables"}.isdisjoint(
            done.stdout.split()
        )


def test_grpc_says_nothing_while_cqlsh_takes_over_the_process(ringlab):
    """Its real complaint needs a race, so a certificate that it cannot read stands in."""
    script = """
import contextlib, os
from ringlab.cli import main
def provoke(*_):
    import grpc
    with contextlib.suppress(RuntimeError):
        grpc.server(None).add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(b"no", b"no")]))
    print("provoked")
os.execv = provoke
main()"""
    ringlab(*UP)
    ringlab.environment["GRPC_VERBOSITY"] = "ERROR"
    command = [sys.executable, "-c", script, "cqlsh"]
    done = subprocess.run(command, env=ringlab.environment, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("provoked\n", "")


def test_a_missing_file(ringlab):
    assert "nowhere.yaml" in ringlab.refusal(2, "up", "--port", "0", "-f", "nowhere.yaml")


def test_over_old_data_settings_may_change_and_nodes_may_not(ringlab):
    file = ringlab.home / "cluster.yaml"
    file.write_text("nodes: 1\nport: 0\n")
    ringlab("up")
    ringlab("cqlsh", "-e", keyspace("kept", 1))
    ringlab("down")

    file.write_text("nodes: 2\nport: 0\n")
    assert "`ringlab down --wipe`" in ringlab.refusal(1, "up")
    assert not ringlab.node_processes()

    file.write_text("nodes: 1\nport: 0\nstrict: true\n")
    ringlab("up")
    assert Cluster.attach(ringlab.state).folder.load().spec.strict
    assert ringlab.json("status", "kept")["nodes"][0]["owns"] == 1


def test_wipe_leaves_the_users_own_files(ringlab):
    ringlab(*UP)
    own = [ringlab.state / "n1" / "notes.txt", ringlab.state / "notes.txt"]
    for file in own:
        file.write_text("mine")
    ringlab("down", "--wipe")
    assert sorted(ringlab.state.rglob("*")) == [ringlab.state / "n1", *own]
    assert not ringlab.node_processes()


@pytest.mark.parametrize("name", ["n1/data/thesis.txt", "n1"])
def test_up_takes_over_no_file_of_the_users(ringlab, name):
    file = ringlab.state / name
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    assert str(ringlab.state / "n1") in ringlab.refusal(1, *UP)
    assert [path for path in ringlab.state.rglob("*") if path.is_file()] == [file]


def test_help_has_panels_with_cluster_first(ringlab):
    assert re.findall(r"╭─ (.+?) ─", ringlab("--help")) == [
        "Options",
        "Cluster",
        "Faults",
        "Upkeep",
        "Looking inside",
        "Where data lives",
        "Experiments",
        "Testing your application",
        "Deployment",
    ]


def test_demo_runs_and_cleans_up(ringlab):
    scratch = ringlab.home / "scratch"
    scratch.mkdir()
    ringlab.environment["TMPDIR"] = str(scratch)
    output = ringlab("demo")
    assert "Wrote 3,600 rows" in output
    assert re.search(r"writetime\(celsius\)\n21 ", output)
    assert len(re.findall(r"^\w+ +720 ", output, re.MULTILINE)) == 5
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("program", "unused"),
    [
        ("ringlab.cli", {"pathlib", "typing"}),  # The fork server waits for these imports.
        ("ringlab.cluster.processes.node_main", {"ringlab.cql.describe", "ringlab.cql.functions.times"}),
    ],
)
def test_a_start_waits_for_no_import_that_it_can_do_without(program, unused):
    script = f"import sys; before = set(sys.modules); import {program}; print(*sys.modules.keys() - before)"
    assert unused.isdisjoint(subprocess.check_output([sys.executable, "-c", script], text=True).split())
