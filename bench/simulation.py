"""How fast a simulation runs, on one core."""

import time
from collections.abc import Callable
from statistics import median

import ringlab
from ringlab import lab

RUNS = 3


def statements() -> float:
    """QUORUM writes and reads, in turn, through `execute`."""
    count = 10_000
    cluster = ringlab.Simulation(nodes=3)
    cluster.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    cluster.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
    started = time.perf_counter()
    for key in range(count // 2):
        cluster.execute("UPDATE ks.t SET v = ? WHERE k = ?", [key, key], consistency="QUORUM")
        assert cluster.execute("SELECT v FROM ks.t WHERE k = ?", [key], consistency="QUORUM") == [(key,)]
    return count / (time.perf_counter() - started)


def experiment() -> float:
    """The same through a whole experiment: script, ten clients, history and every checker."""
    described = lab.Experiment(
        clients={"count": 10, "rate": 100},
        workload={"keys": 100},
        duration=10,
        expect={"stale_reads": "none"},
    )
    started = time.perf_counter()
    outcome = lab.run(described, explain=False)
    assert outcome.passed
    return len(outcome.history.workload) / (time.perf_counter() - started)


def idle(nodes: int, seconds: int) -> float:
    cluster = ringlab.Simulation(nodes=nodes)
    started = time.perf_counter()
    cluster.sleep(seconds)
    speed = seconds / (time.perf_counter() - started)
    assert not cluster.logs(), "gossip convicted a healthy node"
    return speed


MEASURES: dict[str, Callable[[], float]] = {
    "QUORUM operations a second, by execute": statements,
    "QUORUM operations a second, in an experiment": experiment,
    "3 idle nodes, times real time": lambda: idle(3, 3_600),
    "200 idle nodes, times real time": lambda: idle(200, 30),
}


def main() -> None:
    for name, measure in MEASURES.items():
        runs = [measure() for _ in range(RUNS)]
        print(f"{name:46} median {median(runs):8,.1f}  ({min(runs):,.1f} to {max(runs):,.1f})", flush=True)


if __name__ == "__main__":
    main()
