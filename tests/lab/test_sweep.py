import csv
import io
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ringlab import cli, lab
from ringlab.lab.sweeps import plan, trial
from ringlab.lab.sweeps.results import render
from ringlab.util.user_errors import ClusterError

FILE = Path(__file__).with_name("sweep_levels.yaml")
GRID = {"clients.consistency": ["ONE", "QUORUM"], "schema.replication": [2, 3]}


@pytest.fixture(scope="module")
def experiment():
    return lab.Experiment.load(FILE)


@pytest.fixture(scope="module")
def here(experiment):
    return lab.sweep(experiment, 3, GRID, jobs=1)


@pytest.fixture
def ringlab(monkeypatch, capsys, tmp_path):
    def sweep(*arguments):
        monkeypatch.setattr(sys, "argv", ["ringlab", "sweep", str(FILE), *arguments])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return sweep


def everything(result):
    files = [miss.shrunk.text() for miss in result.misses() if miss.shrunk]
    return result.summary(), result.csv(), render(result), files


def test_each_combination_runs_each_seed_as_run_would(experiment, here):
    assert [list(each.values.values()) for each in here.combinations] == [
        ["ONE", "2"], ["ONE", "3"], ["QUORUM", "2"], ["QUORUM", "3"]
    ]  # fmt: skip
    assert [each.seed for each in here.trials] == [1, 2, 3] * 4
    assert [each.counts()["failed"] > 0 for each in here.combinations[1:]] == [True, False, False]
    alone = lab.run(experiment.vary({"clients.consistency": "ONE"}), 3).findings
    assert here.combinations[1].trials[2].figures == {name: each.figures[""] for name, each in alone.items()}


def test_a_pool_of_processes_gives_the_same_results(experiment, here):
    assert everything(lab.sweep(experiment, 3, GRID, jobs=2)) == everything(here)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_same_results(experiment, here):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "processes": False, "dashboard_address": None}
    # Even with no dashboard, a scheduler serves HTTP, and by default on every interface.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **options) as cluster:
        result = lab.sweep(experiment, 3, GRID, scheduler=cluster.scheduler_address)
    assert everything(result) == everything(here)


def test_a_scheduler_that_is_not_there(experiment, monkeypatch):
    monkeypatch.setattr("ringlab.lab.sweeps.workers._CONNECT_TIMEOUT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="no Dask scheduler answers"):
            lab.sweep(experiment, 1, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_without_dask_it_says_what_to_install(ringlab, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, error = ringlab("--seeds", "1", "--scheduler", "unused")
    assert (status, error) == (2, "ringlab: a scheduler needs Dask: pip install 'ringlab[dask]'\n")


def test_a_crash_is_reported_and_the_rest_go_on(experiment, monkeypatch):
    def run(experiment, seed, explain):
        return lab.run(experiment, seed, explain=explain) if seed != 2 else 1 / 0

    monkeypatch.setattr(trial, "run", run)
    seen = []
    result = lab.sweep(experiment, 3, jobs=1, shrink=False, progress=lambda *now: seen.append(now))
    assert [each.status for each in result.trials] == ["passed", "crashed", "passed"]
    assert result.trials[1].error == "ZeroDivisionError in run (test_sweep.py): division by zero"
    assert not result.passed and result.trials[1].error in result.csv()
    assert seen == [("running", done, 3) for done in range(4)]


def test_users_text_is_no_formula_and_no_markup(experiment):
    names = ["=1+1", "@SUM(A1)", "-2", "\t+3", '<script>,"x"']
    result = lab.sweep(experiment.vary({"duration": "1s"}), 1, {"about": names}, jobs=1)
    rows = list(csv.DictReader(io.StringIO(result.csv())))
    assert [row["about"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2", "'\t+3", '<script>,"x"']
    page = render(result)
    assert "&lt;script&gt;" in page and "<script" not in page and "<svg" in page


def test_the_command_prints_a_table_and_saves_a_file_that_fails(ringlab):
    status, out, _ = ringlab("--seeds", "2", "--grid", "clients.consistency=ONE,QUORUM", "--jobs", "1")
    table = [line.split() for line in out.splitlines()[3:6]]
    assert [row[:4] for row in table] == [
        ["clients.consistency", "PASSED", "FAILED", "CRASHED"],
        ["ONE", "0", "2", "0"],
        ["QUORUM", "2", "0", "0"],
    ]
    folder = Path("ringlab-runs/sweep_levels-sweep")
    assert status == 1 and f"ringlab run {folder}/shrunk-1-seed-1.yaml" in out
    assert sorted(path.name for path in folder.iterdir()) == [
        "shrunk-1-seed-1.yaml",
        "sweep.csv",
        "sweep.html",
    ]
    assert not lab.run(lab.Experiment.load(folder / "shrunk-1-seed-1.yaml")).passed


def test_json_with_set_and_a_comma_in_brackets(ringlab):
    grid = "workload.keys=zipf(9, 2),3"
    status, out, _ = ringlab("--seeds=1", "--set=seed=7", "--grid", grid, "--jobs=1", "--json", "--out=o")
    found = [(each["values"], each["runs"][0]["seed"]) for each in json.loads(out)["combinations"]]
    assert found == [({"workload.keys": "zipf(9, 2)"}, 7), ({"workload.keys": "3"}, 7)]
    assert status == 0 and Path("o/sweep.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid=clients.consistency=ONE,QUORM"], "with clients.consistency=QUORM: clients.consistency"),
        (["--grid=faults.loss=1%,lots"], "with faults.loss=lots"),
        (["--grid=cleints.rate=1"], "unknown key"),
        (["--grid=duration"], "write PATH=A,B,C"),
        (["--grid=duration=2s,2s"], "the same value twice"),
        (["--grid=duration=2s", "--grid=duration=3s"], "given twice"),
        (["--grid=seed=" + ",".join(map(str, range(1001)))], "limit of 1,000 combinations"),
        (["--seeds=100001"], "from 1 to 100,000"),
        (["--jobs=2", "--scheduler=unused"], "either jobs or a scheduler"),
        (["--scheduler=tls://127.0.0.1:1"], "needs certificates"),
        (["--scheduler=tcp://127.0.0.1:x"], "looks like tcp://"),
    ],
)
def test_a_mistake_is_reported_before_anything_runs(ringlab, monkeypatch, arguments, message):
    monkeypatch.setattr(plan, "_run", lambda *_: pytest.fail("something ran"))
    status, out, error = ringlab("--seeds=1", *arguments)
    assert (status, out) == (2, "") and message in error
    assert not Path("ringlab-runs").exists()


@pytest.mark.parametrize("ending", ["ctrl-c", "killed", "worker killed"])
def test_no_worker_outlives_the_command(tmp_path, ending):
    command = [Path(sys.executable).with_name("ringlab"), "sweep", FILE, "--seeds=9", "--jobs=2"]
    screen, terminal = pty.openpty()
    options = {"cwd": tmp_path, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with psutil.Popen(
        [*command, "--set=duration=1h"], stdout=subprocess.DEVNULL, start_new_session=True, **options
    ) as sweep:
        os.close(terminal)
        try:
            while (
                len(workers := [each for each in sweep.children() if "spawn_main" in str(each.cmdline())]) < 2
            ):
                assert sweep.poll() is None
                time.sleep(0.02)
            if ending == "ctrl-c":
                os.killpg(sweep.pid, signal.SIGINT)
            else:
                (sweep if ending == "killed" else workers[0]).kill()
            shown = b""
            with open(screen, "rb", buffering=0) as output, suppress(OSError):  # noqa: PTH123
                while chunk := output.read(4096):  # Ends once no process holds the terminal.
                    shown += chunk
            assert sweep.wait() == {"ctrl-c": 130, "killed": -signal.SIGKILL, "worker killed": 1}[ending]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(sweep.pid, signal.SIGKILL)
    assert b"running" in shown
    assert ending == "killed" or b"Traceback" not in shown
    assert (b"a worker process died" in shown) == (ending == "worker killed")
