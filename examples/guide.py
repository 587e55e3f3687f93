"""The cluster that the chapters of docs/guide share, and the function that prints their traces."""

from contextlib import contextmanager

import ringlab

HIDDEN_DETAILS = {"trace", "key", "table", "timestamp", "timestamps", "ballot", "replicas", "bytes", "stored"}


def three_nodes(**settings):
    """Returns a simulation of three nodes. Each is a replica of every row of `shop.stock`.

    Each link has its own fixed delay and no jitter, and work takes no time. So the times in a trace can be
    worked out by hand.
    """
    cluster = ringlab.Simulation(
        nodes=3, num_tokens=1, seed=1, latency=0, capacity="unlimited", settings=settings
    )
    replication = {"class": "SimpleStrategy", "replication_factor": 3}
    cluster.execute(f"CREATE KEYSPACE shop WITH replication = {replication}")
    cluster.execute(
        "CREATE TABLE shop.stock (item text PRIMARY KEY, count int, price int)"
        " WITH speculative_retry = 'NEVER'"
    )
    cluster.link("n1", "n2", delay="10ms", both_ways=True)
    cluster.link("n2", "n3", delay="20ms", both_ways=True)
    cluster.link("n1", "n3", delay="30ms", both_ways=True)
    return cluster


@contextmanager
def trace(cluster, *kinds, node=None, gossip=False, unit="ms"):
    """Prints the events of these kinds that happen inside the block, timed from its start."""
    start_us, unit_us = cluster.now_us(), {"ms": 1_000, "s": 1_000_000}[unit]
    with cluster.events(gossip=gossip) as heard:
        yield
    for event in heard:
        if event.kind in kinds and node in (None, event.node):
            print(f"{round((event.time_us - start_us) / unit_us):>4} {unit}  {event.node} {describe(event)}")


def describe(event):
    if event.kind == "sent":
        return f"-> {event.to} {event.verb}"
    details = [f"{name}={value}" for name, value in event.details.items() if name not in HIDDEN_DETAILS]
    return " ".join([event.kind, *details])


def show_replicas(cluster, item):
    """Prints each version of each cell of a row of `shop.stock`, and the replicas that hold it."""
    for cell in cluster.replicas("shop.stock", item).items:
        for version in cell.versions:
            print(f"{cell.column}: {version.value or version.state} on {', '.join(sorted(version.nodes))}")
