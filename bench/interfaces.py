"""What users call other than through a driver: changes of topology, pytest, commands, the API and the page.

`bench.release` runs the first two on the first release too, so they must use only what it had.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

import ringlab
from bench import command, report
from bench.report import Failure, Figure, expect
from tests.support.web import serving

ROWS = 100
SCHEMA = (
    "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
    "CREATE TABLE shop.items (k int PRIMARY KEY, v int)",
)
WRITE, READ = "INSERT INTO shop.items (k, v) VALUES ({0}, {0})", "SELECT v FROM shop.items WHERE k = {}"
ADD, DECOMMISSION = "`add`", "`decommission`"
TEST, FIRST_TEST = "A pytest test with a session and a table", "The first such test, which starts the cluster"

TESTS = 40
TEST_FILE = f"""
import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

@pytest.fixture
def ringlab_schema():
    return "CREATE TABLE items (k int PRIMARY KEY, v int)"

@pytest.mark.parametrize("number", range({TESTS}))
def test_a_row(ringlab_session, number):
    write = "INSERT INTO items (k, v) VALUES (%s, %s)"
    ringlab_session.execute(SimpleStatement(write, consistency_level=ConsistencyLevel.ALL), (number, 1))
    assert list(ringlab_session.execute("SELECT v FROM items WHERE k = %s", (number,))) == [(1,)]
"""
CONFTEST = """
import json, pathlib

seconds = {}

def pytest_runtest_logreport(report):
    seconds[report.nodeid] = seconds.get(report.nodeid, 0) + report.duration

def pytest_sessionfinish():
    pathlib.Path("seconds.json").write_text(json.dumps(list(seconds.values())))
"""


class Timings(defaultdict[str, list[float]]):
    """Milliseconds, by what took them."""

    def __init__(self) -> None:
        super().__init__(list)

    @contextmanager
    def of(self, title: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self[title].append((time.perf_counter() - began) * 1e3)


def at_all(session: Any, cql: str) -> list[Any]:
    return list(session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)))


def fill(cluster: ringlab.Cluster) -> None:
    session = cluster.connect()
    for cql in (*SCHEMA, *map(WRITE.format, range(ROWS))):
        at_all(session, cql)
    cluster.disconnect()


def topology(timings: Timings, runs: int) -> None:
    for _ in range(runs):
        with ringlab.Cluster(nodes=3) as cluster:
            fill(cluster)
            with timings.of(ADD):
                cluster.add()
            with timings.of(DECOMMISSION):
                cluster.decommission("n1")
            expect("the nodes", cluster.nodes, ["n2", "n3", "n4"])
            cluster.stop("n2", "n3")  # So every row that is read was streamed.
            rows = cluster.connect(node="n4").execute("SELECT k FROM shop.items")
            expect("the keys on the new node", sorted(row.k for row in rows), list(range(ROWS)))


def under_pytest(timings: Timings, runs: int) -> None:
    with tempfile.TemporaryDirectory(prefix="ringlab-bench-") as name:
        folder = Path(name)
        (folder / "test_items.py").write_text(TEST_FILE)
        (folder / "conftest.py").write_text(CONFTEST)
        expect("pytest's last line", f"{TESTS} passed" in output(["pytest", "-q"], folder), True)
        # The first test starts the cluster, and the last ends it.
        first, *others, _ = json.loads((folder / "seconds.json").read_text())
    timings[TEST] = [each * 1e3 for each in others]
    timings[FIRST_TEST] = [first * 1e3]


def output(arguments: list[str], folder: Path) -> str:
    """Runs a module of Python in the folder."""
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    environment = os.environ | {
        "RINGLAB_DIR": str(folder / "state"),
        "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in paths if each),
    }
    ended = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if ended.returncode:
        raise Failure(f"{' '.join(arguments)} failed: {ended.stdout}{ended.stderr}")
    return ended.stdout


def command_line(timings: Timings, runs: int) -> None:
    def run(title: str, *arguments: str, prints: str) -> None:
        with timings.of(f"`ringlab {title}`"):
            printed = output(["ringlab", *title.split(), *arguments], folder)
        expect(f"whether `{title}` prints {prints!r}", prints in printed, True)

    for _ in range(runs):
        with tempfile.TemporaryDirectory(prefix="ringlab-bench-") as name:
            folder = Path(name)
            cluster = ringlab.Cluster(directory=folder / "state", detached=True)
            try:
                run("up", "--port", "0", prints="The cluster is up")
                fill(cluster)
                run("status", prints="n3")
                run("where", "shop.items", "7", prints=str(cluster.where("shop.items", 7).token))
                run("nodetool status", prints="UN")
                run("cqlsh -e", READ.format(42), prints=" 42\n")
                run("kill", "n2", prints="n2")
                expect("whether n2 runs after `kill`", cluster.is_running("n2"), False)
                run("start", "n2", prints="n2")
                expect("whether n2 runs after `start`", cluster.is_running("n2"), True)
                run("down", prints="The cluster is down")
            finally:
                if cluster.folder.exists():
                    cluster.down(wipe=True)


def api(timings: Timings, runs: int) -> None:
    for _ in range(runs):
        with ExitStack() as stack:
            with timings.of("`Cluster()`, until it serves"):
                cluster = stack.enter_context(ringlab.Cluster(nodes=3))
            fill(cluster)
            with timings.of("`Cluster.connect`"):
                session = cluster.connect()
            for key in range(ROWS):
                with timings.of("`execute` of that session, at `ALL`"):
                    rows = at_all(session, READ.format(key))
                expect("a row", rows, [(key,)])
            cluster.disconnect()
            with timings.of("`Cluster.status`"):
                expect("the nodes that are up", sum(each.up for each in cluster.status()), 3)
            with timings.of("`Cluster.kill`"):
                expect("the killed nodes", cluster.kill("n2"), ["n2"])
            with timings.of("`Cluster.start`"):
                expect("the started nodes", cluster.start("n2"), ["n2"])
        with timings.of("`Simulation()`"):
            simulation = ringlab.Simulation(nodes=3)
        with simulation:
            for cql in (*SCHEMA, *map(WRITE.format, range(ROWS))):
                simulation.execute(cql, consistency="ALL")
            for key in range(ROWS):
                with timings.of("`Simulation.execute`, at `ALL`"):
                    rows = list(simulation.execute(READ.format(key), consistency="ALL"))
                expect("a row", rows, [(key,)])


def page(timings: Timings, runs: int) -> None:
    def call(name: str, **body: str) -> Any:
        headers = {"Authorization": f"Bearer {url.fragment}"}
        connection.request("POST", f"/api/{name}", json.dumps(body), headers)
        response = connection.getresponse()
        answer = json.load(response)
        expect(f"the status of {name}", (response.status, answer.get("error")), (200, None))
        return answer

    for nodes in 3, 12:
        with ringlab.Cluster(nodes=nodes) as cluster:
            fill(cluster)
            with serving(cluster) as (_, address):
                url = urlsplit(address)
                with closing(HTTPConnection(url.netloc)) as connection:
                    for key in range(min(5 * runs, ROWS)):
                        with timings.of(f"The page's state, {nodes} nodes"):
                            state = call("state", table="shop.items")
                        expect("the states", [each["state"] for each in state["nodes"]], ["up"] * nodes)
                        with timings.of(f"A statement from the page, {nodes} nodes"):
                            told = call("statement", cql=READ.format(key), node="n1", consistency="QUORUM")
                        expect("the rows", told["answer"]["rows"], [[str(key)]])


PARTS = {"topology": topology, "pytest": under_pytest, "commands": command_line, "api": api, "page": page}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=command.positive, default=3)
    arguments = parser.parse_args()
    timings = Timings()
    for name in arguments.only:
        PARTS[name](timings, arguments.runs)
    figures = [Figure(title, samples, "ms") for title, samples in timings.items()]
    report.publish("interfaces", figures)


if __name__ == "__main__":
    command.run(main)
