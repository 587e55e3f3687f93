"""No acknowledged write is lost, whenever node processes are killed. `make soak` runs many more rounds."""

import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from threading import Event

from cassandra import ConsistencyLevel, DriverException
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import SimpleStatement

from ringlab import Cluster
from tests.support.processes import keyspace, until

ROUNDS = int(os.environ.get("SOAK_ROUNDS", "3"))
WRITERS = 8
PARTITIONS = 500


def payload(number):
    return Random(number).randbytes(300)


class Load:
    def __init__(self, session):
        self.acknowledged = []
        self.failed = []
        self._session = session
        self._numbers = itertools.count()
        self._stopping = Event()
        self._insert = session.prepare("INSERT INTO ks.t (k, c, v) VALUES (?, ?, ?)")
        self._insert.consistency_level = ConsistencyLevel.QUORUM
        self._insert.retry_policy = FallthroughRetryPolicy()

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(self._write) for _ in range(WRITERS)]
            try:
                yield
            finally:
                self._stopping.set()
        for writer in writers:
            writer.result()

    def await_more(self, count):
        wanted = len(self.acknowledged) + count
        until(lambda: len(self.acknowledged) >= wanted)

    def _write(self):
        while not self._stopping.is_set():
            number = next(self._numbers)
            try:
                self._session.execute(self._insert, (number % PARTITIONS, number, payload(number)))
            except (DriverException, NoHostAvailable, ConnectionException):
                self.failed.append(number)
                time.sleep(0.05)  # Or refusals would take the processor from the nodes that are starting.
            else:
                self.acknowledged.append(number)


def test_no_acknowledged_write_is_lost():
    random = Random(ROUNDS)
    # With no hints, a write that a replica acknowledged and then forgot has nothing to bring it back.
    settings = {"memtable_heap_space": "128KiB", "hinted_handoff_enabled": False}
    with Cluster(nodes=3, num_tokens=4, settings=settings | {"write_request_timeout": "1s"}) as cluster:
        session = cluster.connect()
        session.execute(keyspace("ks", 3))
        session.execute("CREATE TABLE ks.t (k int, c int, v blob, PRIMARY KEY (k, c))")
        load, kills = Load(session), 0
        with load.running():
            for number in range(ROUNDS):
                if number == ROUNDS // 3:
                    cluster.add()
                if number == 2 * ROUNDS // 3:
                    cluster.decommission("n2")
                load.await_more(random.randrange(50, 500))
                count = len(cluster.nodes) if number % 5 == 0 else random.choice([1, 1, 2])
                victims = cluster.kill(random.sample(cluster.nodes, count))
                kills += count
                if count == 1:
                    load.await_more(random.randrange(100))
                cluster.start(victims)
            load.await_more(50)

        scan = SimpleStatement("SELECT c, v FROM ks.t", consistency_level=ConsistencyLevel.QUORUM)
        stored = {row.c: row.v for row in cluster.connect().execute(scan)}
        assert [number for number in load.acknowledged if number not in stored] == []
        assert all(value == payload(number) for number, value in stored.items())
        assert all(node.sstables for node in cluster.status())
        assert [line for line in cluster.logs() if "Traceback" in line or " ERROR " in line] == []
        print(
            f"\n{ROUNDS} rounds, {kills} kills, {len(load.acknowledged):,} writes acknowledged, none lost; "
            f"{len(load.failed):,} failed, of which {len(stored) - len(load.acknowledged):,} landed"
        )
