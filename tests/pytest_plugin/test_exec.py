"""`ringlab exec` and `ringlab env`."""

import fcntl
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import termios
from contextlib import closing

import pytest

from ringlab import Cluster
from tests.support.processes import Shell

EXEC = ("exec", "-n", "1", "--")
PYTHON = (sys.executable, "-c")
CLIENT = """
import json, os, ssl, sys, ringlab
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.policies import DCAwareRoundRobinPolicy

given = {name[8:]: value for name, value in os.environ.items() if name.startswith("RINGLAB_")}
session = Cluster(
    given["CONTACT_POINTS"].split(","),
    int(given["PORT"]),
    protocol_version=5,
    execution_profiles={EXEC_PROFILE_DEFAULT: ExecutionProfile(DCAwareRoundRobinPolicy(given["DATACENTER"]))},
    auth_provider=PlainTextAuthProvider(given["USERNAME"], given["PASSWORD"]),
    ssl_context=ssl.create_default_context(cafile=given["CA_FILE"]),
).connect()
print(session.execute("SELECT data_center FROM system.local").one()[0], ringlab.Cluster.attach().spec.strict)
"""


@pytest.fixture
def ringlab(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with closing(Shell(tmp_path)) as shell:
        shell.environment["TMPDIR"] = str(scratch)
        yield shell
    assert list(scratch.iterdir()) == []


def test_a_driver_needs_only_the_variables(ringlab):
    ringlab("certs", "certs")
    (ringlab.home / "cluster.yaml").write_text(
        "datacenters: {east: {r: 1}}\nauthentication: true\ntls: certs\n"
    )
    assert ringlab("exec", "--", *PYTHON, CLIENT) == "east True\n"


def test_the_command_has_the_input_the_output_and_the_last_word(ringlab):
    (ringlab.home / "lax.yaml").write_text("nodes: 1\nstrict: false\n")
    ringlab.environment["RINGLAB_PASSWORD"] = "of another cluster"
    script = """
import os, sys, ringlab
print(input(), sys.argv[1:], ringlab.Cluster.attach().spec.strict, os.environ.get("RINGLAB_PASSWORD"))
sys.exit(7)"""
    outcome = ringlab.run("exec", "-f", "lax.yaml", *PYTHON, script, "-n", "--help", stdin="hello\n")
    assert outcome == (7, "hello ['-n', '--help'] False None\n", "")


def test_a_command_that_cannot_run(ringlab):
    assert ringlab.refusal(127, *EXEC, "./missing") == "ringlab: ./missing: command not found"
    (ringlab.home / "notes.txt").touch()
    assert ringlab.refusal(126, *EXEC, "./notes.txt") == "ringlab: ./notes.txt: Permission denied"
    assert "nodes" in ringlab.refusal(2, "exec", "-n", "0", "true")


def spawn(ringlab, *command, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "ringlab", *EXEC, *command],
        cwd=ringlab.home,
        env=ringlab.environment,
        stdout=subprocess.PIPE,
        start_new_session=True,
        **options,
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_on(ringlab, number):
    with spawn(ringlab, "cat", stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"running\n")
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number


def test_ctrl_c_at_a_terminal_reaches_the_command_once_and_spares_the_nodes(ringlab):
    script = """
import json, os, signal, time, ringlab
heard = []
signal.signal(signal.SIGINT, lambda *_: (heard.append("interrupt"), os.write(1, b"heard\\n")))
print("ready", flush=True)
while not heard:  # A signal that came just before a blocking read would wait for that read.
    time.sleep(0.01)
typed = open("/dev/tty").readline()
print(json.dumps([heard, typed, ringlab.Cluster.attach().status()[0].up]))"""
    keyboard, terminal = pty.openpty()
    with spawn(ringlab, *PYTHON, script, preexec_fn=lambda: take(terminal)) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
        process.stdout.readline()
        os.write(keyboard, b"on\n")
        assert json.loads(process.stdout.read()) == [["interrupt"], "on\n", True]
    assert process.returncode == 0
    os.close(keyboard)
    os.close(terminal)


def take(terminal):
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)


def test_env_is_quoted_for_a_shell(ringlab):
    assert "there is no cluster" in ringlab.refusal(1, "env")
    folder = ringlab.environment["RINGLAB_DIR"] = str(ringlab.home / "it's $HOME; `x`")
    with Cluster(nodes=1, port=0, directory=folder) as cluster:
        assert ringlab.json("env") == {
            "RINGLAB_CONTACT_POINTS": "127.0.0.1",
            "RINGLAB_PORT": str(cluster.port),
            "RINGLAB_DATACENTER": "datacenter1",
            "RINGLAB_DIR": folder,
            "PATH": f"{cluster.folder.tools}:{os.environ['PATH']}",
        }
        script = ringlab("env") + "printenv RINGLAB_DIR; command -v nodetool"
        printed = subprocess.check_output(["sh", "-c", script], text=True)
    assert printed == f"{folder}\n{cluster.folder.tools}/nodetool\n"


def test_chaos_strikes_real_nodes_and_a_signal_leaves_nothing_behind(ringlab):
    line = ["exec", "-n", "1", "--chaos", "7", "--faults", "pause", "--", "sh", "-c", "exec cat # it's $HOME"]
    with ringlab.spawn(*line) as process:
        assert process.stderr.readline() == "chaos: seed 7\n"
        assert "pause n1 for" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        *_, caveat, replay = process.stderr.read().splitlines()
        assert (process.wait(), process.stdout.read()) == (128 + signal.SIGTERM, "")
    assert "not the real timing" in caveat
    assert shlex.split(replay.removeprefix("chaos: To play it again: ")) == ["ringlab", *line]


def test_kinds_need_chaos(ringlab):
    assert ringlab.refusal(2, "exec", "--faults", "kill", "true") == "ringlab: --faults goes with --chaos"
