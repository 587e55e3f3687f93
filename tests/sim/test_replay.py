"""A seed replays a run exactly, in any process."""

import os
import subprocess
import sys

SCRIPT = """
from tests.oracles.naive.test_rows import run_scenario
for event in run_scenario(10):
    print(event.time_us, event)
"""


def test_a_seed_gives_the_same_events_whatever_the_hash_seed(pytestconfig):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        ).splitlines()
        for hash_seed in ("1", "2")
    )
    assert any(b"digest_mismatch" in line for line in first)
    assert first == second
