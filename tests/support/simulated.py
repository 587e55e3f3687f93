"""What the simulated tests share."""

from contextlib import contextmanager

from ringlab import Simulation

LEVELS = {1: "ONE", 2: "TWO", 3: "THREE"}
KEY_VALUE = "(k int, c int, v int, PRIMARY KEY (k, c))"

QUICK_START = {"hardware": {"start_time": 0}}  # A `capacity` for tests that count on the length of an outage.


def launch(replication=3, table=KEY_VALUE, settings=None, **keys):
    """A cluster using keyspace ks, with one table, t. Hints are off, so a missed write stays missed.

    `replication` is a factor, or one for each datacenter.
    """
    cluster = Simulation(settings={"hinted_handoff_enabled": False, **(settings or {})}, **keys)
    if isinstance(replication, int):
        options = {"class": "SimpleStrategy", "replication_factor": replication}
    else:
        options = {"class": "NetworkTopologyStrategy", **replication}
    cluster.execute(f"CREATE KEYSPACE ks WITH replication = {options}")
    cluster.execute("USE ks")
    cluster.execute(f"CREATE TABLE t {table}")
    return cluster


@contextmanager
def without(cluster, *nodes, how="stop"):
    """The nodes are away for the block: "stop" tells their peers, and "kill" does not."""
    for node in nodes:
        getattr(cluster, how)(node)
    yield
    if nodes:
        cluster.start(*nodes)


def running(cluster):
    return list(filter(cluster.is_running, cluster.nodes))


def held_by(cluster, node, query):
    """What one replica answers with no other to ask."""
    with without(cluster, *(other for other in running(cluster) if other != node)):
        return cluster.execute(query, node=node, consistency="ONE")


def of_kind(events, kind):
    return [event for event in events if event.kind == kind]


def sent(events, message):
    return [event for event in of_kind(events, "sent") if event.details["message"] == message]
