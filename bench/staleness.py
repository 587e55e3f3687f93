"""Probabilistically bounded staleness (Bailis et al., VLDB 2012), out of the real coordinator and replicas.

Three replicas, and a coordinator that is not one of them. A write at ONE is followed, some time after its
acknowledgement, by a read at ONE that goes to all replicas. Each message's delay is drawn from the paper's
fits to LinkedIn's production latencies.
"""

from typing import NamedTuple

import ringlab

SSD = f"91.22% pareto(0.235ms, 10) + 8.78% exp({1 / 1.66}ms)"
DISK = f"38% pareto(1.05ms, 1.51) + 62% exp({1 / 0.183}ms)"


class Case(NamedTuple):
    name: str
    write_delay: str
    gap: float  # Seconds from the acknowledgement to the read.
    published: float  # The share of reads that are fresh.


CASES = [
    Case("LNKD-SSD, t = 0", SSD, 0, 0.974),
    Case("LNKD-DISK, t = 0", DISK, 0, 0.439),
    Case("LNKD-DISK, t = 10 ms", DISK, 0.010, 0.925),
]


def fresh_share(case: Case, trials: int, seed: int = 1) -> float:
    cluster = ringlab.Simulation(
        # The paper draws a delay for each replica. In another datacenter they would share a relay's.
        nodes=4,
        # The paper's delays stand for all of the network, the cores and the disk.
        settings={"read_from_all_replicas": True, "commitlog_sync": "periodic"},
        capacity="unlimited",
        latency=0,
        seed=seed,
    )
    cluster.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    cluster.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int) WITH read_repair = 'NONE'")
    (coordinator,) = set(cluster.nodes) - set(cluster.where("ks.t", 1).replicas)
    cluster.link("all", "all", kind="mutation", delay=case.write_delay)
    for kind in ("ack", "read", "read_reply"):
        cluster.link("all", "all", kind=kind, delay=SSD)
    fresh = 0
    for trial in range(trials):
        cluster.execute("UPDATE ks.t SET v = ? WHERE k = 1", [trial], node=coordinator, consistency="ONE")
        cluster.sleep(case.gap)
        rows = cluster.execute("SELECT v FROM ks.t WHERE k = 1", node=coordinator, consistency="ONE")
        fresh += rows == [(trial,)]
        cluster.sleep(0.1)  # Links keep their order, so a straggler would hold up the next trial.
    return fresh / trials


def main() -> None:
    for case in CASES:
        print(
            f"{case.name:22} {fresh_share(case, 20_000):.1%} fresh; the paper has {case.published:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
