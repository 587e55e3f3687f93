import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from ringlab.lab import Experiment, run

FILE = """
cluster: {settings: {write_request_timeout: 300ms, hinted_handoff_enabled: false}}
workload: {keys: 2}
clients:
  - {name: writer, node: n1, reads: 0%, consistency: ONE, timestamps: server}
  - {name: reader, node: n3, reads: 100%, consistency: ONE}
duration: 2500ms
faults:
  - {at: 200ms, partition: n3}
  - {at: 1500ms, kill: n2}
finally: [heal, repair]
expect: {stale_reads: some, lost_writes: none, convergence: holds}
"""


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "e.yaml").write_text(FILE)
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def start(scratch, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "ringlab", "run", "e.yaml", "--backend", "process", "--json", *arguments],
        cwd=scratch.parent,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def nodes(scratch):
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if str(scratch) in " ".join(each.info["cmdline"] or ())
    ]


def test_real_processes_give_the_same_verdict(scratch):
    out, err = start(scratch).communicate()
    real, simulated = json.loads(out), run(Experiment.load(scratch.parent / "e.yaml")).summary()
    assert real["passed"] and not err
    assert [fault["error"] for fault in real["faults"]] == [None] * 4
    for name, check in simulated["checks"].items():
        assert real["checks"][name]["verdict"] == check["verdict"], name
    explanation = real["checks"]["stale_reads"]["anomalies"][-1]["explanation"]
    assert explanation[-1] == "Cause: the read heard only from n3, where the write had not arrived."
    assert not nodes(scratch) and not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("files", "sign"), [("*/n3/pid", rb"\d"), ("*/*.events", b"coordinated")], ids=["starting", "playing"]
)
def test_ctrl_c_leaves_nothing_behind(scratch, files, sign):
    process = start(scratch, "--set", "duration=1m")
    while process.poll() is None and not any(
        re.search(sign, each.read_bytes()) for each in scratch.glob(files)
    ):
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate()
    assert process.returncode == 130 and b"Traceback" not in err, err.decode()
    psutil.wait_procs(nodes(scratch), timeout=20)  # One that was just being launched ends by its tether.
    assert not nodes(scratch) and not list(scratch.iterdir())
