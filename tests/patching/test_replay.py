"""One seed gives the same bytes, whatever the process, its hash seed, and what it ran before."""

import os
import subprocess
import sys
from pathlib import Path


def digests(hash_seed, *seeds):
    command = [sys.executable, Path(__file__).with_name("busy_program.py"), *map(str, seeds)]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, text=True)
    return dict(line.split() for line in output.splitlines())


def test_a_seed_gives_the_same_run_in_another_process():
    forwards = digests("1", 1, 2, 3, 4)
    assert len(set(forwards.values())) == 4
    assert digests("2", 4, 3, 2, 1) == forwards
