"""cassio, the library under LangChain's Cassandra vector store. `make programs` runs it."""

import os
import subprocess
import sys
from pathlib import Path

from ringlab import Cluster
from tests.support.processes import keyspace


def test_the_vector_store(tmp_path):
    # cassio also needs the driver and NumPy, which come with ringlab.
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tmp_path]
    subprocess.run([*install, "--no-deps", "cassio==0.1.10"], check=True)
    subprocess.run([*install, "requests"], check=True)
    with Cluster(nodes=3, strict=True) as cluster:
        cluster.connect().execute(keyspace("shop", 1))
        done = subprocess.run(
            [sys.executable, Path(__file__).parent / "cassio_store" / "store.py", str(cluster.port)],
            env={**os.environ, "PYTHONPATH": str(tmp_path)},
            text=True,
            capture_output=True,
        )
        assert "Traceback" not in "\n".join(cluster.logs())
    assert done.stdout.splitlines() == [
        "nearest plum cherry apple",
        "autumn plum apple",
        "autumn pome apple",
        "close plum cherry",
        "citrus lemon",
        "changed lemon cherry",
        "deleted 1",
        "cleared",
        "shelf apple plum",
    ], done.stderr
