"""`ringlab demo`: a short tour of a throwaway cluster, through the real driver."""

import logging
import time
from pathlib import Path
from random import Random
from typing import Any

import typer
from cassandra import ConsistencyLevel
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.query import SimpleStatement

from ringlab.cli.common import print_table
from ringlab.cluster.local import Cluster
from ringlab.util.user_errors import UsageError

_CITIES = {"Bangkok": 29, "Lagos": 27, "Lima": 19, "Oslo": 6, "Tokyo": 16}  # Each one's typical temperature.
_DAYS, _HOURS = 30, 24
_KEY = "city = 'Oslo' AND day = 1"


def tour(file: Path | None) -> None:
    logging.getLogger("cassandra").setLevel(logging.ERROR)  # The driver reports the node that the tour kills.
    started = time.monotonic()
    with Cluster(file, port=0) as cluster:
        if len(cluster.nodes) < 3:
            raise UsageError("the demo needs three nodes or more, to keep a quorum when it kills one")
        _heading(f"Started {len(cluster.nodes)} node processes in {time.monotonic() - started:.1f} s")
        print_table(
            ["NODE", "ADDRESS", "PID", "TOKENS"],
            (
                [node.name, f"{node.address}:{node.port}", node.pid, len(node.tokens)]
                for node in cluster.status()
            ),
        )
        session = cluster.connect()
        _load(session)

        _heading("Which nodes hold Oslo's first day?")
        location = cluster.where("weather.readings", "Oslo", 1)
        print(f"token {location.token} is held by {', '.join(location.replicas)}")

        victim = location.replicas[0]
        _heading(f"Kill {victim} with SIGKILL: the other two replicas still make a quorum")
        cluster.kill(victim)
        _run(session, f"SELECT hour, celsius FROM readings WHERE {_KEY} LIMIT 3")

        _heading("Of two conflicting writes the newer timestamp wins, though it arrived first")
        now = time.time_ns() // 1_000
        for timestamp, celsius in ((now + 2, 21), (now + 1, -40)):
            update = f"UPDATE readings USING TIMESTAMP {timestamp} SET celsius = {celsius}"
            _run(session, f"{update} WHERE {_KEY} AND hour = 0")
        _run(session, f"SELECT celsius, writetime(celsius) FROM readings WHERE {_KEY} AND hour = 0")

        _heading("GROUP BY across nodes: replicas fold their token ranges, and the coordinator merges")
        group_by = "city, day LIMIT 5" if cluster.spec.strict else "city"
        columns = (
            "city, count(*) AS readings, min(celsius) AS low, avg(celsius) AS mean, max(celsius) AS high"
        )
        _run(session, f"SELECT {columns} FROM readings GROUP BY {group_by}")
    _heading("Stopped the nodes and deleted their data")
    print("`ringlab up` starts a cluster that stays.")


def _load(session: Any) -> None:
    session.execute(
        "CREATE KEYSPACE weather WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    session.set_keyspace("weather")
    session.execute(
        "CREATE TABLE readings (city text, day int, hour int, celsius int, PRIMARY KEY ((city, day), hour))"
    )
    insert = session.prepare("INSERT INTO readings (city, day, hour, celsius) VALUES (?, ?, ?, ?)")
    insert.consistency_level = ConsistencyLevel.QUORUM
    random = Random(1)
    rows = [
        (city, day, hour, typical + random.randint(-5, 5))
        for city, typical in _CITIES.items()
        for day in range(1, _DAYS + 1)
        for hour in range(_HOURS)
    ]
    started = time.monotonic()
    execute_concurrent_with_args(session, insert, rows)
    _heading(
        f"Wrote {len(rows):,} rows at QUORUM through cassandra-driver in {time.monotonic() - started:.1f} s"
    )
    print("weather.readings has three replicas, and PRIMARY KEY ((city, day), hour)")


def _run(session: Any, cql: str) -> None:
    typer.secho(f"QUORUM> {cql}", fg="cyan")
    result = session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.QUORUM))
    if result.column_names:
        print_table(result.column_names, result)
    for warning in result.response_future.warnings or ():
        typer.secho(f"warning: {warning}", dim=True)


def _heading(text: str) -> None:
    typer.secho(f"\n== {text}", bold=True, fg="green")
