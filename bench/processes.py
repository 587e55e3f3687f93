"""Many node processes on one machine. Needs Linux and Go."""

import argparse
import time

from bench import command, gocql, report
from bench.report import Figure, Target, expect
from bench.sides import ringlab_up

WANTED = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=command.positive, default=WANTED)
    nodes = parser.parse_args().nodes
    gocql.build()
    with ringlab_up(nodes, {}) as (running, cluster):
        seconds = running.client.run("first")["written_at"] - running.launched_at
        time.sleep(1)
        megabytes = sum(process.memory_info().rss for process in running.processes()) / 1e6
        rates = [
            running.client.run("request", workload="write", in_flight=128, seconds=2)["rate"]
            for _ in range(3)
        ]
        metrics = cluster.metrics(timeout=30).values()
        serving = sum(
            bool(each and each.replica_writes and each.live_peers == each.peers) for each in metrics
        )
        expect("the number of nodes that took writes and see all their peers", serving, nodes)
    figures = [
        Figure("Node processes serving", [serving], "", Target(str(WANTED), least=WANTED)),
        Figure("Cold start to first `QUORUM` write", [seconds], "s"),
        Figure("Resident memory, idle", [megabytes], "MB"),
        Figure("`QUORUM` writes, 128 in flight", rates, "a second"),
    ]
    report.publish("processes", figures)


if __name__ == "__main__":
    command.run(main)
