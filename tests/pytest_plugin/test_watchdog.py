"""What the watchdog makes of an owner that died halfway through a step."""

import signal
import subprocess
import sys
import time

import pytest

OWNER = """
import os, signal, ringlab
from ringlab.cluster.processes.folder import files

def die_while_writing(path, content):
    if {draft}:
        files.draft_of(path).write_bytes(content)
    os.kill(os.getpid(), signal.SIGKILL)

cluster = ringlab.Cluster(nodes=1)
if {running}:
    cluster.up()
files.write_private = die_while_writing
cluster.disk("n1", full=True) if {running} else cluster.up()
"""


@pytest.mark.parametrize(("running", "draft"), [(False, False), (False, True), (True, True)])
def test_no_temporary_folder_stays(running, draft, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    owner = subprocess.run([sys.executable, "-c", OWNER.format(running=running, draft=draft)])
    assert owner.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 15
    while list(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert list(tmp_path.iterdir()) == []
