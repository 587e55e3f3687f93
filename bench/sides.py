"""Starting each side's cluster, and what is done to it other than through the client."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import ringlab
from bench.gocql import Client
from tests.oracles.referee import launcher

NODES = 3

# A JVM that is still compiling must not fail the run.
PATIENCE = {
    "read_request_timeout": "30s",
    "write_request_timeout": "30s",
    "counter_write_request_timeout": "30s",
    "range_request_timeout": "120s",
    "native_transport_timeout": "120s",
}

# Both sides have views off by default.
VIEWS = {"materialized_views_enabled": True}

CASSANDRA_SETTINGS = {
    "auto_snapshot": False,
    "native_transport_timeout": "120s",
    "crypto_provider": [{"class_name": "org.apache.cassandra.security.JREProvider"}],
}
# Besides the launcher's. Assertions are off.
TEST_OPTIONS = (
    "-Dcassandra.allow_unsafe_join=true",  # No shadow round of gossip.
    "-Dcassandra.ring_delay_ms=1000",
    "-Dcassandra.test.flush_local_schema_changes=false",
    "-Dcassandra.unsafesystem=true",  # Nor are the other system tables flushed at each change.
    "-XX:+PerfDisableSharedMem",
)
# No one JVM is best at everything, so Cassandra has one to start quickly and stay small, and one to run fast.
LIGHT_HEAP_MIB, LIGHT_OPTIONS = 512, (launcher.QUICK_START,)
LOADED_HEAP_MIB = 2048
LOADED_OPTIONS = (
    f"-Xms{LOADED_HEAP_MIB}m",
    "-XX:+AlwaysPreTouch",
    "-XX:-UseDynamicNumberOfCompilerThreads",  # Or one that ends would take its account of time along.
    "-XX:+ParallelRefProcEnabled",
    "-XX:G1HeapRegionSize=16m",
    "-XX:G1RSetUpdatingPauseTimePercent=5",
    "-XX:InitiatingHeapOccupancyPercent=70",
    "-XX:MaxGCPauseMillis=300",
    "-XX:MaxTenuringThreshold=1",
)


@dataclass(frozen=True)
class Running:
    launched_at: float  # By `time.time`.
    client: Client
    internode: list[str]  # Each node's ADDRESS:PORT.
    processes: Callable[[], list[psutil.Process]]
    compact: Callable[[str], object]  # Flushes KEYSPACE.TABLE and leaves one SSTable on each node.


@dataclass(frozen=True)
class Side:
    name: str
    # Given the commit log mode, and whether load will follow.
    start: Callable[[str, bool], AbstractContextManager[Running]]
    window_seconds: float  # Of load, between looks at whether it has warmed up.


@contextmanager
def ringlab_up(nodes: int, settings: dict[str, object]) -> Iterator[tuple[Running, ringlab.Cluster]]:
    with tempfile.TemporaryDirectory(prefix="ringlab-bench-") as name:
        home = Path(name).resolve()
        (home / "cluster.yaml").write_text(json.dumps({"nodes": nodes, "settings": PATIENCE | settings}))
        cluster = ringlab.Cluster(directory=home / "state", detached=True)
        command = [sys.executable, "-m", "ringlab", "up", "--port", "0"]
        environment = os.environ | {"RINGLAB_DIR": str(home / "state")}

        def processes() -> list[psutil.Process]:
            """The nodes, and whatever else the command left behind."""
            pids = {cluster.folder.node(node).pid() for node in cluster.nodes}
            return [
                process
                for process in psutil.process_iter(["cwd"])
                if process.pid in pids or Path(process.info["cwd"] or "/").is_relative_to(home)
            ]

        launched_at = time.time()
        try:
            subprocess.run(command, cwd=home, env=environment, stdout=subprocess.DEVNULL, check=True)
            client = Client(cluster.contact_points, cluster.port)
            internode = [f"{each.address}:{each.storage_port}" for each in cluster.endpoints.values()]
            yield Running(launched_at, client, internode, processes, cluster.compact), cluster
        finally:
            if cluster.folder.exists():
                cluster.down(wipe=True)


@contextmanager
def _ringlab(mode: str, loaded: bool) -> Iterator[Running]:
    with ringlab_up(NODES, VIEWS | {"commitlog_sync": mode}) as (running, _):
        yield running


@contextmanager
def _cassandra(mode: str, loaded: bool) -> Iterator[Running]:
    settings = PATIENCE | CASSANDRA_SETTINGS | VIEWS | {"commitlog_sync": mode}
    if mode == "batch":
        settings["commitlog_sync_period"] = "0ms"  # Any other is refused.
    heap_mib, options = (LOADED_HEAP_MIB, LOADED_OPTIONS) if loaded else (LIGHT_HEAP_MIB, LIGHT_OPTIONS)
    launcher.fetch_jars()
    launched_at = time.time()
    with launcher.Cassandra(NODES, settings, heap_mib, (*TEST_OPTIONS, *options)) as cluster:

        def compact(table: str) -> None:
            def on(node: str) -> None:
                for command in ("flush", "compact"):
                    cluster.nodetool(node, command, *table.split("."))

            with ThreadPoolExecutor() as pool:
                list(pool.map(on, cluster.nodes))

        yield Running(
            launched_at,
            Client(cluster.contact_points, cluster.port),
            [f"{address}:{launcher.STORAGE_PORT}" for address in cluster.contact_points],
            lambda: [psutil.Process(node.process.pid) for node in cluster.nodes.values() if node.process],
            compact,
        )


SIDES = {side.name: side for side in (Side("ringlab", _ringlab, 0.2), Side("cassandra", _cassandra, 1))}
