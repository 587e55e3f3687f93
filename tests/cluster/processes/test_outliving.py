"""No node outlives its owner, no signal reaches a stranger, and a wipe takes only what ringlab made."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from ringlab import Cluster, ClusterError
from ringlab.cluster.processes.forkserver import ForkServer
from ringlab.cluster.processes.launcher import Launcher
from tests.support.processes import keyspace, until

PYTHON = (sys.executable, "-c")
RINGLAB = (sys.executable, "-m", "ringlab")
# Each owner prints its id once the scene is set, and lingers until its input ends.
PRELUDE = """
import os, signal, subprocess, sys, ringlab
def linger(pid=os.getpid()):
    print(pid, flush=True)
    sys.stdin.read()
"""


class Scene:
    """Whatever a test starts inherits a temporary folder of its own, and is known by that."""

    def __init__(self, home):
        self.home = home
        self.scratch = home / "scratch"
        self.scratch.mkdir()
        self._started = []

    def start(self, *command):
        process = subprocess.Popen(
            command,
            cwd=self.home,
            env=os.environ | {"TMPDIR": str(self.scratch), "RINGLAB_DIR": ".ringlab"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def kill_owner(self, *command):
        pid = int(self.start(*command).stdout.readline())
        assert self.running("forkserver")
        os.kill(pid, signal.SIGKILL)

    def running(self, program):
        return [
            process
            for process in psutil.process_iter(["cmdline", "environ"])
            if (process.info["environ"] or {}).get("TMPDIR") == str(self.scratch)
            if any(
                word.startswith(f"ringlab.cluster.processes.{program}")
                for word in process.info["cmdline"] or ()
            )
        ]

    def await_nothing_left(self):
        until(lambda: not self.running(""))
        assert list(self.scratch.glob("ringlab-*")) == []

    def close(self):
        for process in self.running(""):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            with process:
                process.kill()


@pytest.fixture
def scene(tmp_path):
    scene = Scene(tmp_path)
    yield scene
    scene.close()


OWNERS = {
    "with nodes paused and dead": """
cluster = ringlab.Cluster(nodes=3)
cluster.up()
cluster.pause("n1")
cluster.kill("n2")
linger()""",
    "while its nodes start": """
from ringlab.cluster.processes.launcher import Launcher
Launcher._await_ready = lambda *_: linger()
ringlab.Cluster(nodes=2).up()""",
    "whose fork holds its pipes": """
ringlab.Cluster(nodes=1).up()
linger() if os.fork() else sys.stdin.read()
os._exit(0)""",
}


@pytest.mark.parametrize("owner", OWNERS)
def test_a_killed_owner(scene, owner):
    scene.kill_owner(*PYTHON, PRELUDE + OWNERS[owner])
    scene.await_nothing_left()


def test_a_paused_node_that_no_hangup_reaches(scene):
    """As under a subreaper, which keeps the node's group from being orphaned, or under nohup."""
    script = "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n" + OWNERS["with nodes paused and dead"]
    owner = scene.start(*PYTHON, PRELUDE + script)
    owner.stdout.readline()
    os.killpg(owner.pid, signal.SIGKILL)
    scene.await_nothing_left()


def test_a_node_whose_id_was_never_written_does_nothing(scene):
    script = """
from ringlab.cluster.processes.launcher import Launcher
Launcher._begin = lambda *_: linger()
ringlab.Cluster(nodes=1, port=0, directory="kept", detached=True).up()"""
    owner = scene.start(*PYTHON, PRELUDE + script)
    owner.stdout.readline()
    until(lambda: len(scene.running("forkserver")) == 2)  # With its fork.
    owner.kill()
    scene.await_nothing_left()
    assert (scene.home / "kept/n1/node.log").read_text() == ""
    assert not (scene.home / "kept/n1/data").exists()


def test_kept_data_stays_and_a_later_run_is_left_alone(scene):
    script = PRELUDE + "ringlab.Cluster(nodes=1, port=0, directory='kept').up(); linger()"
    scene.kill_owner(*PYTHON, script)
    scene.await_nothing_left()
    cluster = Cluster.attach(scene.home / "kept")
    assert cluster.logs()[-1].endswith("Stopped")

    owner = scene.start(*PYTHON, script)
    owner.stdout.readline()
    cluster.down()
    with cluster:
        owner.kill()
        scene.await_nothing_left()
        assert cluster.is_running("n1")


def test_down_leaves_no_process_behind():
    before = psutil.Process().children()
    with Cluster(nodes=1):
        pass
    assert set(psutil.Process().children()) <= set(before)


def test_a_detached_cluster_is_its_nodes_alone(scene):
    assert scene.start(*RINGLAB, "up", "-n", "2", "--port", "0").wait() == 0
    assert len(scene.running("")) == 2


@pytest.mark.parametrize("arguments", [("up", "--help"), ("up", "-n", "0"), ("start", "n1")])
def test_a_command_that_starts_no_node_leaves_no_fork_server(scene, arguments):
    scene.start(*RINGLAB, *arguments).communicate()
    assert not scene.running("")


def test_a_start_that_fails_harms_no_paused_node():
    with Cluster(nodes=2) as cluster:
        cluster.pause("n1")
        cluster.kill("n2")
        place = cluster.endpoints["n2"].address, cluster.port
        with socket.create_server(place), pytest.raises(ClusterError, match="is taken"):
            cluster.start("n2")
        cluster.start("n2")
        assert cluster.is_paused("n1")


def test_a_killed_fork_server_is_replaced():
    with Cluster(nodes=1) as cluster:
        fork_server = psutil.Process(cluster.backend.incarnation("n1")).parent()
        fork_server.kill()
        until(lambda: fork_server.status() == psutil.STATUS_ZOMBIE)
        assert cluster.is_running("n1")
        cluster.kill("n1")
        cluster.start("n1")
        assert cluster.is_running("n1")


def test_a_fork_server_that_dies_when_asked_is_blamed(monkeypatch):
    with Cluster(nodes=1) as cluster:
        fork_server, send = psutil.Process(cluster.backend.incarnation("n1")).parent(), socket.send_fds
        cluster.stop("n1")
        fork_server.suspend()
        until(lambda: fork_server.status() == psutil.STATUS_STOPPED)
        monkeypatch.setattr(socket, "send_fds", lambda *arguments: (send(*arguments), fork_server.kill()))
        with pytest.raises(ClusterError, match="n1 cannot start: the process that forks nodes has exited"):
            cluster.start("n1")
        monkeypatch.undo()
        cluster.start("n1")


def test_descriptors_are_not_let_go_before_the_fork_server_has_them(tmp_path):
    """macOS can discard a socket whose sender closes it in transit."""
    fork_server = ForkServer(str(tmp_path))
    process = next(each for each in psutil.Process().children() if str(tmp_path) in each.cmdline())
    ours, theirs = socket.socketpair()
    with closing(fork_server), ours, theirs, (tmp_path / "log").open("w") as log:
        descriptors = theirs.fileno(), log.fileno(), log.fileno()
        process.suspend()
        with pytest.raises(TimeoutError):
            fork_server.fork(*descriptors, timeout=0.01)
        process.resume()
        fork_server.fork(*descriptors, timeout=60)
        assert int(ours.makefile().readline()) in [child.pid for child in process.children()]


def test_a_node_killed_as_it_starts_is_not_quoted_from_its_last_life(monkeypatch):
    with Cluster(nodes=1) as cluster:
        cluster.stop("n1")

        def kill_instead_of_ordering(line, orders):
            os.kill(cluster.backend.incarnation("n1"), signal.SIGKILL)

        monkeypatch.setattr(socket.socket, "sendall", kill_instead_of_ordering)
        with pytest.raises(ClusterError, match="n1 cannot start: it exited"):
            cluster.start("n1")


ODD_OWNERS = {
    "whose sockets time out": """
import socket
from ringlab.cluster.processes.launcher import Launcher
socket.setdefaulttimeout(30)
def hear_late(launcher, *arguments, hear=Launcher._read_line):
    said = hear(launcher, *arguments)
    if said.isdecimal():  # Let the node ask for its orders before they are sent.
        while psutil.pid_exists(int(said)) and psutil.Process(int(said)).status() == psutil.STATUS_RUNNING:
            pass
    return said
Launcher._read_line = hear_late""",
    "with no standard error": "os.close(2)",
}


@pytest.mark.parametrize("owner", ODD_OWNERS)
def test_nodes_start_and_log_for_an_owner(scene, owner):
    script = "\nwith ringlab.Cluster(nodes=1) as cluster: print(cluster.logs()[-1])"
    output, _ = scene.start(*PYTHON, PRELUDE + "import psutil\n" + ODD_OWNERS[owner] + script).communicate()
    assert b"Serving clients" in output


@pytest.mark.parametrize("steps", [["close"], ["_await_ready", "kill"]], ids=" and ".join)
def test_ctrl_c_as_a_start_ends_or_is_undone(ringlab, monkeypatch, steps):
    def interrupt_once(step, usual):
        def interrupt(*_):
            monkeypatch.setattr(Launcher, step, usual)
            until(lambda: "Serving clients" in (ringlab.state / "n1/node.log").read_text())
            raise KeyboardInterrupt

        monkeypatch.setattr(Launcher, step, interrupt)

    for step in steps:
        interrupt_once(step, getattr(Launcher, step))
    with pytest.raises(KeyboardInterrupt):
        Cluster(nodes=1, port=0, directory=ringlab.state, detached=True).up()
    assert ringlab.left_nothing()


def test_an_up_on_the_heels_of_a_down_keeps_its_fork_server(tmp_path, monkeypatch):
    with Cluster(nodes=1, port=0, directory=tmp_path) as cluster:
        locked, fork_servers = cluster.folder.locked, []

        @contextmanager
        def awaited_by_another_thread():
            monkeypatch.undo()
            with locked():
                yield
            cluster.up()
            fork_servers.append(psutil.Process(cluster.backend.incarnation("n1")).parent())

        monkeypatch.setattr(cluster.folder, "locked", awaited_by_another_thread)
        cluster.down()
        assert [fork_server.is_running() for fork_server in fork_servers] == [True]
        assert cluster.is_running("n1")


def test_a_node_holds_no_file_of_another():
    with Cluster(nodes=3) as cluster:
        for name in cluster.nodes:
            files = [file.path for file in psutil.Process(cluster.backend.incarnation(name)).open_files()]
            owners = {other for other in cluster.nodes for path in files if f"/{other}/" in path}
            assert owners == {name}


def test_a_fork_server_has_no_thread_to_lose_in_a_fork():
    with Cluster(nodes=1) as cluster:
        assert psutil.Process(cluster.backend.incarnation("n1")).parent().num_threads() == 1


def test_exec_with_nodes_that_its_command_started(scene):
    (scene.home / "cluster.yaml").write_text("nodes: 1\nsettings: {write_request_timeout: 100ms}\n")
    script = """
cluster = ringlab.Cluster.attach()
cluster.kill("n1")
cluster.start("n1")
cluster.add()
cluster.pause("n2")
linger(os.getppid())"""
    scene.kill_owner(*RINGLAB, "exec", "--", *PYTHON, PRELUDE + script)
    scene.await_nothing_left()


def test_exec_whose_own_parent_is_killed(scene):
    command = [*RINGLAB, "exec", "-n", "1", "--", *PYTHON, PRELUDE + "linger()"]
    parent = scene.start(*PYTHON, f"import subprocess; subprocess.run({command!r})")
    assert parent.stdout.readline()
    parent.kill()
    assert parent.stdout.read() == b""  # So exec and its command have ended.
    scene.await_nothing_left()


def test_an_xdist_worker_whose_controller_is_killed(scene):
    (scene.home / "test_app.py").write_text(
        "import pathlib, time\n"
        "def test_for_ever(ringlab_cluster):\n"
        "    ringlab_cluster.pause('n1')\n"
        "    pathlib.Path('begun').touch()\n"
        "    time.sleep(120)\n"
    )
    controller = scene.start(sys.executable, "-m", "pytest", "-n", "1", "-o", "ringlab_nodes=1")
    until((scene.home / "begun").exists)
    controller.kill()
    scene.await_nothing_left()


def test_a_running_nodes_file_that_names_a_stranger(tmp_path):
    with (
        Cluster(nodes=1, port=0, directory=tmp_path / "state") as cluster,
        (file := cluster.folder.node("n1").pid_file).open() as read_by_stranger,
        subprocess.Popen(
            [*PYTHON, "input()"], stdin=subprocess.PIPE, pass_fds=[read_by_stranger.fileno()]
        ) as stranger,
    ):
        own = file.read_text()
        file.write_text(str(stranger.pid))
        with pytest.raises(ClusterError, match=f"process {stranger.pid}, which is not provably n1"):
            cluster.kill("n1")
        file.write_text("nonsense")
        assert not cluster.is_running("n1")
        file.write_text(own)
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_a_cluster_whose_folder_was_renamed_can_be_ended(tmp_path):
    cluster = Cluster(nodes=1, port=0, directory=tmp_path / "old")
    cluster.up()
    (tmp_path / "old").rename(tmp_path / "new")
    Cluster.attach(tmp_path / "new").down(wipe=True)
    assert list(tmp_path.iterdir()) == []


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_wipe_takes_every_kind_of_data_and_nothing_beside_it(tmp_path):
    state, disk = tmp_path / "state", tmp_path / "disk"
    with Cluster(nodes=3, port=0, directory=state) as cluster:
        session = cluster.connect(node="n1")
        session.execute(keyspace("k", 3))
        session.execute("CREATE TABLE k.t (a int PRIMARY KEY)")
        session.execute("CREATE TABLE k.c (a int PRIMARY KEY, n counter)")
        session.execute("UPDATE k.c SET n = n + 1 WHERE a = 1")
        cluster.flush()
        cluster.stop("n3")
        session.execute("INSERT INTO k.t (a) VALUES (1) IF NOT EXISTS")
        session.execute(
            "BEGIN BATCH INSERT INTO k.t (a) VALUES (2) INSERT INTO k.t (a) VALUES (3) APPLY BATCH"
        )
        (state / "n2/data/backup").mkdir()
        (state / "n2/data/backup/schema").touch()
        (state / "n2/data/notes.txt").touch()
        (state / "n3/data").rename(disk)
        (state / "n3/data").symlink_to(disk)
        (disk / "thesis.txt").touch()
        cluster.down(wipe=True)
    assert listing(disk) == ["thesis.txt"]
    assert listing(state) == [
        *("n2", "n2/data", "n2/data/backup", "n2/data/backup/schema", "n2/data/notes.txt"),
        *("n3", "n3/data"),
    ]


@pytest.mark.parametrize("name", ["n1/pid", "n1/node.log", "n1.events", "events.lock", "cqlsh-credentials"])
def test_a_link_of_the_users_is_neither_followed_nor_taken_over(tmp_path, name):
    link = tmp_path / "state" / name
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "elsewhere")
    before = listing(tmp_path)
    with pytest.raises(ClusterError, match="is in the way"):
        Cluster(nodes=1, port=0, directory=tmp_path / "state").up()
    assert listing(tmp_path) == before


def test_a_folder_that_was_there_before_stays(tmp_path):
    with Cluster(nodes=1, port=0, directory=tmp_path) as cluster:
        cluster.down()
        cluster.up()
        cluster.down(wipe=True)
    assert list(tmp_path.iterdir()) == []


def test_a_node_name_cannot_lead_out_of_the_folder(tmp_path):
    with Cluster(nodes=1, port=0, directory=tmp_path / "state") as cluster:
        pass
    manifest = tmp_path / "state/cluster.json"
    manifest.write_text(manifest.read_text().replace('"n1"', '".."'))
    (tmp_path / "node.log").touch()
    with pytest.raises(ClusterError, match="damaged"):
        cluster.up()
    cluster.down(wipe=True)
    assert (tmp_path / "node.log").exists()
