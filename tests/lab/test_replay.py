import os
import subprocess
import sys

from ringlab.lab import Experiment, run
from ringlab.lab.experiment.random_faults import KINDS

FILE = """
cluster: {{nodes: 4}}
workload: {{kind: set, keys: zipf(4), deletes: 20%}}
clients: {{count: 3, consistency: ONE, rate: 8, retries: 1, skew: -1s..1s}}
duration: 12s
faults:
  - random: {{every: 500ms, for: 1s..3s, kinds: [{kinds}]}}
"""


def test_a_seed_gives_the_same_bytes_anywhere(tmp_path):
    file = tmp_path / "e.yaml"
    file.write_text(FILE.format(kinds=", ".join(KINDS)))

    def here(seed, explain):
        run(Experiment.load(file), seed, explain=explain).history.save(tmp_path / "here")
        return (tmp_path / "here").read_bytes()

    def elsewhere(hash_seed):
        command = [sys.executable, "-m", "ringlab", "run", file, "--seed", "5", "--out", tmp_path]
        subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True, capture_output=True
        )
        return (tmp_path / "history.jsonl").read_bytes()

    assert here(6, False) != here(5, False) == here(5, True) == elsewhere("1") == elsewhere("2")
