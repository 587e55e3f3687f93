"""Prints a digest of all that a busy program sees under faults. It must be the same in every process."""

import asyncio
import hashlib
import logging
import random
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime

from cassandra.cluster import Cluster

import ringlab


def transcript(seed):
    sim, seen = ringlab.Simulation(nodes=3, seed=seed), []
    sim.backend.request_observers.append(seen.append)

    def sell(session, statement, item):
        time.sleep(random.random())
        try:
            return list(session.execute(statement, (item % 5, uuid.uuid4(), uuid.uuid1(), datetime.now(UTC))))
        except Exception as error:
            return type(error).__name__

    async def audit(session):
        reads = [asyncio.to_thread(lambda: list(session.execute("SELECT * FROM t"))) for _ in range(3)]
        return [await each for each in asyncio.as_completed(reads)]

    def main():
        cluster = Cluster(sim.contact_points, sim.port)
        session = cluster.connect()
        session.execute(
            "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
        )
        session.set_keyspace("ks")
        session.execute("CREATE TABLE t (k int PRIMARY KEY, a uuid, b timeuuid, at timestamp)")
        statement = session.prepare("INSERT INTO t (k, a, b, at) VALUES (?, ?, ?, ?) IF NOT EXISTS")
        other = cluster.connect("ks")
        sim.link("all", "all", loss="5%")
        sim.later(random.uniform(0, 2), lambda: sim.kill(random.choice(sim.nodes)))
        sim.later(3, sim.heal)
        with ThreadPoolExecutor(4) as pool:
            sales = [
                pool.submit(sell, random.choice([session, other]), statement, item) for item in range(30)
            ]
            seen.extend(each.result() for each in as_completed(sales))
        time.sleep(15)
        seen.append(asyncio.run(audit(session)))
        cluster.shutdown()

    with sim.events() as events:
        sim.run(main)
    return repr([seen, sim.time, sim.logs(), list(map(str, events))]).replace(__file__, "")


if __name__ == "__main__":
    logging.disable()
    for seed in map(int, sys.argv[1:]):
        print(seed, hashlib.sha256(transcript(seed).encode()).hexdigest())
