"""How fast a simulation runs on one core, and how large it can be."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import ringlab
from bench import command, report
from bench.report import Figure, Target, expect

RUNS = 3
MINUTE = 60
PAIRS_A_SECOND = 10  # Of a write and a read, in the large cluster.


def create_table(cluster: ringlab.Simulation) -> None:
    cluster.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    cluster.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")


def write_and_read(cluster: ringlab.Simulation, key: int, writer: str, reader: str) -> None:
    cluster.execute("UPDATE ks.t SET v = ? WHERE k = ?", [key, key], consistency="QUORUM", node=writer)
    rows = cluster.execute("SELECT v FROM ks.t WHERE k = ?", [key], consistency="QUORUM", node=reader)
    expect("a key's value", rows, [(key,)])


def cost_of_the_model() -> float:
    """The percentage of the speed of requests that the model of capacity takes. The two sides take turns."""
    clusters = [ringlab.Simulation(nodes=3, capacity=capacity) for capacity in ("unlimited", "medium")]
    for cluster in clusters:
        create_table(cluster)

    def timed(cluster: ringlab.Simulation, first: int) -> float:
        started = time.perf_counter()
        for key in range(first, first + 50):
            write_and_read(cluster, key, "n1", "n1")
        return time.perf_counter() - started

    turns = [[timed(cluster, first) for cluster in clusters] for first in range(0, 4_000, 50)]
    return 100 * (1 - median(without / modelled for without, modelled in turns))


def idle(nodes: int, seconds: int) -> float:
    cluster = ringlab.Simulation(nodes=nodes)
    started = time.perf_counter()
    cluster.sleep(seconds)
    speed = seconds / (time.perf_counter() - started)
    expect("what healthy nodes logged", cluster.logs(), [])
    return speed


def large(nodes: int) -> tuple[float, float]:
    """The seconds and the peak gigabytes that it takes to build a cluster and use it for a virtual minute."""
    started = time.perf_counter()
    cluster = ringlab.Simulation(nodes=nodes)
    create_table(cluster)
    names, epoch = cluster.nodes, cluster.time
    for key in range(MINUTE * PAIRS_A_SECOND):
        write_and_read(cluster, key, names[2 * key % nodes], names[(2 * key + 1) % nodes])
        cluster.sleep(max(0, epoch + (key + 1) / PAIRS_A_SECOND - cluster.time))
    seconds = time.perf_counter() - started
    expect("what healthy nodes logged", cluster.logs(), [])
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=command.positive, default=1_000, help="of the large cluster")
    nodes = parser.parse_args().nodes
    with ProcessPoolExecutor(1) as fresh:  # So that the peak is its own.
        seconds, gigabytes = fresh.submit(large, nodes).result()
    runs = range(RUNS)
    figures = [
        Figure(
            "Speed that the model of capacity takes",
            [cost_of_the_model() for _ in runs],
            "%",
            Target("15%", most=15),
        ),
        Figure("Three idle nodes", [idle(3, 3_600) for _ in runs], "times real time"),
        Figure("200 idle nodes", [idle(200, 30) for _ in runs], "times real time"),
        Figure(f"{nodes:,} nodes for a virtual minute", [seconds], "s", Target("120 s", most=120)),
        Figure(f"{nodes:,} nodes, peak memory", [gigabytes], "GB", Target("4 GB", most=4)),
    ]
    report.publish("simulation", figures)


if __name__ == "__main__":
    command.run(main)
