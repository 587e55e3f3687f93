"""Leads every `cassandra.cluster.Cluster` that a program builds to the simulated nodes."""

from collections import namedtuple
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any
from weakref import ref
from zlib import crc32

from cassandra import cluster as driver
from cassandra import cqltypes, query, segment
from cassandra.connection import DefaultEndPoint
from cassandra.pool import HostConnection

from ringlab.patching.driver.connection import Nodes, Reactor, SimulatedDriverConnection
from ringlab.patching.driver.requests import RequestLog
from ringlab.patching.hashes import hash_by, hash_by_age
from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler
from ringlab.patching.threads import DRIVER_THREAD


def is_connected(cluster: Any) -> bool:
    """Whether each open session of a driver has a connection to every node that its policies use."""
    return all(
        host.is_up and (pool := session._pools.get(host)) and not pool.is_shutdown and pool.open_count
        for session in tuple(cluster.sessions)
        if not session.is_shutdown
        for host in cluster.metadata.all_hosts()
        if cluster.profile_manager.distance(host) != driver.HostDistance.IGNORED
    )


_row_class = lru_cache(maxsize=256)(namedtuple)
_crc24 = lru_cache(maxsize=2_048)(segment.compute_crc24)
_new_collection_class = cqltypes.ListType.apply_parameters.__func__
_known_collection_class = lru_cache(maxsize=256)(_new_collection_class)


def _collection_class(kind: type, subtypes: Sequence[type], names: object = None) -> Any:
    if type(subtypes) is tuple and names is None:  # So the driver asks when it reads a result's columns.
        return _known_collection_class(kind, subtypes)
    return _new_collection_class(kind, subtypes, names)


class Drivers:
    """The drivers of one run."""

    def __init__(self, scheduler: Scheduler, nodes: Nodes, requests: RequestLog) -> None:
        self._scheduler = scheduler
        self._nodes = nodes
        self._requests = requests
        self._clusters: list[Any] = []
        self._sessions: list[ref[Any]] = []  # A cluster lists a session only once it has connected.

    def install(self, patches: Patches) -> None:
        patches.callback(self._abandon)
        patches.replace(driver.Cluster, "__init__", self._new_cluster)
        patches.replace(driver.Cluster, "connect", self._connect)
        patches.replace(driver.Cluster, "add_prepared", self._on_prepared)
        patches.replace(driver.Session, "__init__", self._new_session)
        patches.replace(driver.Session, "_on_request", self._on_execute)
        # For each result the driver would build classes for its rows and collections, and work out the
        # header's checksum. These are slow and always give the same result, so they are cached.
        for kind in cqltypes.ListType, cqltypes.SetType, cqltypes.MapType:
            patches.set(kind, "apply_parameters", classmethod(_collection_class))
        patches.set(query, "namedtuple", lambda name, fields: _row_class(name, tuple(fields)))
        patches.set(segment, "compute_crc24", _crc24)
        hash_by_age(patches, driver.Session, HostConnection)
        hash_by(patches, DefaultEndPoint, lambda address, port=9042: crc32(f"{address}:{port}".encode()))

    def are_connected(self) -> bool:
        return all(map(is_connected, self._clusters))

    @cached_property
    def _connection_class(self) -> type:
        shared = {"scheduler": self._scheduler, "nodes": self._nodes, "reactor": Reactor(self._scheduler)}
        shared["requests"] = self._requests
        return type("SimulatedDriverConnection", (SimulatedDriverConnection,), shared)

    def _new_cluster(
        self, scheduler: Scheduler, real: Any, cluster: Any, /, *rest: Any, **options: Any
    ) -> None:
        real(cluster, *rest, **options | {"connection_class": self._connection_class})
        cluster.executor._thread_name_prefix = f"{DRIVER_THREAD} executor {len(self._clusters) + 1}"
        self._clusters.append(cluster)

    def _new_session(
        self, scheduler: Scheduler, real: Any, session: Any, /, *rest: Any, **options: Any
    ) -> None:
        self._sessions.append(ref(session))
        real(session, *rest, **options)

    def _connect(self, scheduler: Scheduler, real: Any, cluster: Any, /, *rest: Any, **options: Any) -> Any:
        self._require_own(cluster)
        cluster.connection_class = self._connection_class  # The program may have set its own meanwhile.
        return real(cluster, *rest, **options)

    def _require_own(self, cluster: Any) -> None:
        if cluster not in self._clusters:
            what = "a driver that was made before this run, with threads of its own"
            raise self._scheduler.refuse(what, "build its `Cluster` inside `run`")

    def _on_prepared(self, scheduler: Scheduler, real: Any, cluster: Any, *id_and_statement: Any) -> None:
        real(cluster, *id_and_statement)
        self._requests.on_prepared(*id_and_statement)

    def _on_execute(self, scheduler: Scheduler, real: Any, session: Any, future: Any) -> None:
        self._require_own(session.cluster)
        real(session, future)
        # A callback may send this from the driver's thread, while all the program's own threads wait.
        scheduler.progress_at = max(scheduler.progress_at, scheduler.loop.now)
        self._requests.on_execute(future)

    def _abandon(self) -> None:
        """Marks the drivers as shut down. Their threads are gone, so `shutdown` would have nothing to do."""
        for cluster in self._clusters:
            cluster.is_shutdown = True
            driver._discard_cluster_shutdown(cluster)
        for session in filter(None, (each() for each in self._sessions)):
            session.is_shutdown, session._pools = True, {}
